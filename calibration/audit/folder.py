"""An audit as files: `summary.json` for scripts, CSV for spreadsheets, and all that loading it again needs."""

import io
import json
from collections.abc import Mapping
from dataclasses import asdict, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import xarray as xr

from calibration.audit.study import Economics
from calibration.checks.base import Check
from calibration.storage import read_summary, stats, write_csv, write_json, write_netcdf, write_summary
from simulators.errors import InputError

if TYPE_CHECKING:
    from calibration.audit.result import Audit, Saving

_TABLES = ("parameters", "bills", "set_aside", "guideline14", "inputs")
_DRAWS = ("theta", "baseline", "end_uses", "heat_losses", "derived")
_STATS = ("mean", "sd", "q05", "q50", "q95")


def summarise(audit: "Audit") -> dict[str, Any]:
    """The content of `summary.json`."""
    return {
        "name": audit.name,
        "seed": audit.seed,
        "units": audit.units,
        "trusted": audit.trusted,
        "parameters": audit.parameters[[*_STATS, "ess", "r_hat", "unit", "prior", "assumed"]].to_dict("index"),
        "derived": _each(audit.derived),
        "baseline": {
            "kwh": stats(audit.baseline.sum(axis=1)),
            "by_fuel": _each(audit.baseline),
            "end_uses": {meter: _each(audit.end_uses[meter]) for meter in audit.end_uses.columns.unique(0)},
        },
        "measures": {name: _saving(saving) for name, saving in audit.measures.items()},
        "package": _saving(audit.package) if audit.package else None,
        "guideline14": audit.guideline14.to_dict("index"),
        "checks": {check.name: {"verdict": check.verdict, "sentence": check.sentence} for check in audit.checks},
        "sampling": {
            "divergences": audit.calibration.divergences,
            "converged": audit.calibration.converged,
            "method": audit.calibration.method,
        },
        "economics": asdict(audit.economics),
        "warnings": audit.warnings,
        "notes": audit.notes,
        "hashes": audit.hashes,
        "versions": audit.versions,
    }


def write(audit: "Audit", folder: Path) -> None:
    """Write every file but the report."""
    audit.calibration.write(folder)
    write_summary(folder, "audit", summarise(audit))
    draws = {name: getattr(audit, name) for name in _DRAWS}
    for number, saving in enumerate(audit.retrofits):
        draws |= {f"by_meter_{number}": saving.by_meter, f"saving_{number}": saving.draws}
    arrays = {name: ((f"{name}_draw", f"{name}_column"), table.to_numpy(float)) for name, table in draws.items()}
    write_netcdf(xr.Dataset(arrays), folder / "draws.nc")
    content = {
        "tables": {name: _to_json(getattr(audit, name)) for name in _TABLES},
        "columns": {name: table.columns.tolist() for name, table in draws.items()},
        "savings": [_fields(saving, "by_meter", "draws") for saving in audit.retrofits],
        "checks": [_fields(check) | {"table": _to_json(check.table)} for check in audit.checks],
    }
    write_json(folder / "audit.json", content)
    write_csv(audit.parameters.reset_index(), folder / "parameters.csv")
    write_csv(audit.savings.reset_index(), folder / "savings.csv")
    for name in ("bills", "set_aside", "inputs"):
        write_csv(getattr(audit, name), folder / f"{name}.csv")


def read(folder: Path) -> dict[str, Any]:
    """The fields of the stored `Audit`."""
    from calibration.audit.result import Saving
    from calibration.koh import Calibration

    summary = read_summary(folder, "audit")
    try:
        content = json.loads((folder / "audit.json").read_bytes())
        arrays = xr.load_dataset(folder / "draws.nc", engine="h5netcdf")
        draws = {name: _from_array(arrays[name], columns) for name, columns in content["columns"].items()}
        savings = [
            Saving(
                **saving | {"includes": tuple(saving["includes"])},
                by_meter=draws[f"by_meter_{n}"],
                draws=draws[f"saving_{n}"],
            )
            for n, saving in enumerate(content["savings"])
        ]
        return {
            **{name: summary[name] for name in ("name", "units", "seed", "hashes", "versions")},
            **{name: tuple(summary[name]) for name in ("notes", "warnings")},
            **{name: _from_json(content["tables"][name]) for name in _TABLES},
            **{name: draws[name] for name in _DRAWS},
            "economics": Economics(**summary["economics"]),
            "calibration": Calibration.load(folder),
            "measures": {saving.name: saving for saving in savings if not saving.includes},
            "package": next((saving for saving in savings if saving.includes), None),
            "checks": tuple(Check(**check | {"table": _from_json(check["table"])}) for check in content["checks"]),
        }
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"{folder} is damaged or incomplete ({error}). Run the study again.") from error


def _each(draws: pd.DataFrame) -> dict[str, dict[str, float]]:
    return {str(name): stats(column) for name, column in draws.items()}


def _saving(saving: "Saving") -> dict[str, Any]:
    return {
        **saving.summary().to_dict("index"),
        "by_fuel": _each(saving.by_meter),
        "chance_of_paying_back": saving.chance_of_paying_back,
        **_fields(saving, "name", "by_meter", "draws"),
    }


def _fields(record: Any, *without: str) -> dict[str, Any]:
    return {field.name: getattr(record, field.name) for field in fields(record) if field.name not in without}


def _to_json(table: pd.DataFrame) -> Any:
    return json.loads(table.to_json(orient="table", double_precision=15))


def _from_json(content: Mapping[str, Any]) -> pd.DataFrame:
    return pd.read_json(io.StringIO(json.dumps(content)), orient="table", precise_float=True)


def _from_array(array: xr.DataArray, columns: list[Any]) -> pd.DataFrame:
    labels = pd.Index([tuple(label) if isinstance(label, list) else label for label in columns])
    return pd.DataFrame(array.to_numpy(), columns=labels)

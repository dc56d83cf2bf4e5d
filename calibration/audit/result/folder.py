"""An audit as files: `summary.json` for scripts, CSV for spreadsheets, and all that loading it again needs."""

import io
import json
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from calibration.audit.savings.saving import Saving
from calibration.audit.study.economics import Economics
from calibration.checks.base import Check
from calibration.storage import read_summary, write_csv, write_json, write_netcdf, write_summary
from simulators.errors import InputError
from simulators.findings import Finding

_TABLES = ("parameters", "bills", "set_aside", "guideline14", "inputs")
_DRAWS = ("theta", "baseline", "end_uses", "heat_losses", "derived")


def write(folder: Path, summary: Mapping[str, Any], audit: Mapping[str, Any], savings: pd.DataFrame) -> None:
    """Write every file but the report, given an audit's summary, its fields by name, and its table of savings."""
    audit["calibration"].write(folder)
    write_summary(folder, "audit", summary)
    retrofits = [*audit["measures"].values(), *filter(None, [audit["package"]])]
    draws = {name: audit[name] for name in _DRAWS}
    for number, saving in enumerate(retrofits):
        draws |= {f"by_meter_{number}": saving.by_meter, f"saving_{number}": saving.draws}
    arrays = {name: ((f"{name}_draw", f"{name}_column"), table.to_numpy(float)) for name, table in draws.items()}
    write_netcdf(xr.Dataset(arrays), folder / "draws.nc")
    content = {
        "tables": {name: _to_json(audit[name]) for name in _TABLES},
        "columns": {name: table.columns.tolist() for name, table in draws.items()},
        "savings": [_fields(saving, "by_meter", "draws") for saving in retrofits],
        "checks": [_fields(check) | {"table": _to_json(check.table)} for check in audit["checks"]],
    }
    write_json(folder / "audit.json", content)
    write_csv(audit["parameters"].reset_index(), folder / "parameters.csv")
    write_csv(savings.reset_index(), folder / "savings.csv")
    for name in ("bills", "set_aside", "inputs"):
        write_csv(audit[name], folder / f"{name}.csv")


def read(folder: Path) -> dict[str, Any]:
    """The fields of the stored `Audit`."""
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
            "findings": _findings(summary),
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


def _findings(summary: Mapping[str, Any]) -> tuple[Finding, ...]:
    """Format 1 has only sentences. If its result is not trusted, the failed checks or else the chains say why."""
    if "findings" in summary:
        return tuple(Finding(**finding) for finding in summary["findings"])
    failed = [check["sentence"] for check in summary["checks"].values() if check["verdict"] == "fail"]
    failed = [] if summary["trusted"] else failed or summary["warnings"][:1] or ["The chains did not converge."]
    return (
        *(Finding("stored", text, "failure") for text in failed),
        *(Finding("stored", text, "warning") for text in summary["warnings"] if text not in failed),
        *(Finding("stored", text) for text in summary["notes"]),
    )


def _fields(record: Any, *without: str) -> dict[str, Any]:
    return {field.name: getattr(record, field.name) for field in fields(record) if field.name not in without}


def _to_json(table: pd.DataFrame) -> Any:
    return json.loads(table.to_json(orient="table", double_precision=15))


def _from_json(content: Mapping[str, Any]) -> pd.DataFrame:
    return pd.read_json(io.StringIO(json.dumps(content)), orient="table", precise_float=True)


def _from_array(array: xr.DataArray, columns: list[Any]) -> pd.DataFrame:
    labels = pd.Index([tuple(label) if isinstance(label, list) else label for label in columns])
    return pd.DataFrame(array.to_numpy(), columns=labels)

"""An audit as files: `summary.json` for scripts, CSV for spreadsheets, and all that loading it again needs."""

import base64
import io
import json
from collections.abc import Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from calibration.audit.savings.quote import Quote
from calibration.audit.savings.saving import Saving
from calibration.audit.study.economics import Economics, Letterhead
from calibration.audit.study.measures import BEST, PACKAGE
from calibration.checks.base import Check
from calibration.economics.appraisal import present_worth, weighted_total
from calibration.economics.search import Overlaps
from calibration.storage import read_summary, write_csv, write_json, write_netcdf, write_summary
from simulators.errors import InputError
from simulators.findings import Finding

_TABLES = ("parameters", "bills", "set_aside", "guideline14", "bpi_2400", "inputs")
_DRAWS = ("theta", "baseline", "end_uses", "heat_losses", "derived")


def write(folder: Path, summary: Mapping[str, Any], audit: Mapping[str, Any], savings: pd.DataFrame) -> None:
    """Write every file but the report, given an audit's summary, its fields by name, and its table of savings."""
    audit["calibration"].write(folder)
    write_summary(folder, "audit", summary)
    quote, head = audit["quote"], audit["letterhead"]
    retrofits = [*audit["measures"].values(), *filter(None, [audit["package"], *quote.packages.values(), quote.best])]
    draws = {name: audit[name] for name in _DRAWS} | {"yearly_bills": quote.bills, "generation": quote.generation}
    for number, saving in enumerate(retrofits):
        draws |= {f"by_meter_{number}": saving.by_meter, f"saving_{number}": saving.draws}
    arrays = {name: ((f"{name}_draw", f"{name}_column"), table.to_numpy(float)) for name, table in draws.items()}
    write_netcdf(xr.Dataset(arrays), folder / "draws.nc")
    content = {
        "tables": {name: _to_json(audit[name]) for name in _TABLES},
        "columns": {name: table.columns.tolist() for name, table in draws.items()},
        "savings": [_fields(saving, "by_meter", "draws") for saving in retrofits],
        "quote": quote.to_json(),
        "exported": list(audit["exported"]),
        "letterhead": _fields(head) | {"logo": base64.b64encode(head.logo).decode()},
        "checks": [_fields(check) | {"table": _to_json(check.table)} for check in audit["checks"]],
    }
    write_json(folder / "audit.json", content)
    for name, data in audit["exported"].items():
        (folder / name).write_bytes(data)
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
        packages = {saving.name: saving for saving in savings if saving.includes}
        exported = content.get("exported", ())
        audit = {
            **{name: summary[name] for name in ("name", "units", "seed", "hashes", "versions")},
            "findings": _findings(summary),
            **{name: _from_json(table) for name, table in content["tables"].items()},
            **{name: draws[name] for name in _DRAWS},
            "economics": Economics(**summary["economics"]),
            "calibration": Calibration.load(folder),
            "measures": {saving.name: saving for saving in savings if not saving.includes},
            "exported": {file.name: file.read_bytes() for file in folder.iterdir() if file.name in exported},
            "package": packages.pop(PACKAGE, None),
            "checks": tuple(Check(**check | {"table": _from_json(check["table"])}) for check in content["checks"]),
        }
        if "quote" not in content:
            return audit | _missing_from_format_1(audit)
        quote = Quote.from_json(
            content["quote"],
            len(audit["baseline"].columns),
            bills=draws["yearly_bills"],
            generation=draws["generation"],
            best=packages.pop(BEST, None),
            packages=packages,
        )
        head = content["letterhead"]
        return audit | {"quote": quote, "letterhead": Letterhead(**head | {"logo": base64.b64decode(head["logo"])})}
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"{folder} is damaged or incomplete ({error}). Run the study again.") from error


def _missing_from_format_1(audit: Mapping[str, Any]) -> dict[str, Any]:
    """It had one price a fuel, no search and no letterhead. All else follows from what it stored."""
    use, economics, measures, package = (audit[name] for name in ("baseline", "economics", "measures", "package"))
    bills = pd.DataFrame({meter: price * use[meter] for meter, price in economics.prices.items()}, use.index)
    before = weighted_total(use, economics.prices)

    def completed(saving: Saving) -> Saving:
        draws = saving.draws.assign(savings_share=saving.draws["savings_kwh"] / use.sum(axis=1))
        if "savings_money" in draws and before is not None:
            draws["bill_after"] = before - draws["savings_money"]
        if "npv" in draws:
            draws["lifetime_savings"] = draws["npv"] + draws["cost"]
        elif "savings_money" in draws and all(measures[name].life == saving.life for name in saving.includes):
            worth = present_worth(saving.life, economics.discount_rate, economics.escalation)
            draws["lifetime_savings"] = worth * draws["savings_money"]
        return replace(saving, draws=draws)

    overlaps = None
    if package:
        alone, together = (
            np.array([one.by_meter.mean() for one in measures.values()]),
            np.isin([*measures], package.includes),
        )
        sizes = np.abs(alone / use.mean().clip(lower=0.1 * use.mean().sum()).to_numpy()).max(axis=1)
        overlaps = Overlaps(sizes, together[None], (package.by_meter.mean().to_numpy() - together @ alone)[None])
    on_site = audit["inputs"].loc[audit["inputs"]["key"].str.startswith("measurements["), "label"]
    return {
        "measures": {name: completed(saving) for name, saving in measures.items()},
        "package": package and completed(package),
        "quote": Quote(bills, use.iloc[:, :0], overlaps=overlaps),
        "letterhead": Letterhead(),
        "bpi_2400": pd.DataFrame(),
        "guideline14": audit["guideline14"].assign(days=audit["bills"].groupby("meter")["days"].sum()),
        "parameters": audit["parameters"].assign(measured=(audit["parameters"]["label"] + ", measured").isin(on_site)),
    }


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

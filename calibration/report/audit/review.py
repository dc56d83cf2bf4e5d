"""A page for a programme's reviewer: each criterion of calibration with its result, every warning, and the checks."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from calibration.audit.guideline14 import MIN_DAYS
from calibration.audit.result import Audit
from calibration.report.audit.display import Display, capitalised
from calibration.report.common import IDENTIFIABILITY, MEASUREMENT, READINGS, VERIFICATION, check_blocks, named
from calibration.report.document import Block, Callout, Heading, Paragraph, Table
from calibration.words import MISSING, number, percent
from simulators.findings import texts

REVIEW_SECTION = "For a reviewer"


def review_page(audit: Audit, show: Display) -> Iterator[Block]:
    """The page, with the checks that stand nowhere else in the report."""
    yield Heading(REVIEW_SECTION, new_page=True)
    yield Paragraph(
        "Both sets of criteria judge the calibrated simulator alone, without its scale ρ and its discrepancy δ, which "
        "could absorb any error. The fit is not tuned to meet them. Meeting them shows that the model follows the "
        "bills, not that its parameters are right."
    )
    yield from _bpi_2400(audit.bpi_2400, show)
    yield from _guideline14(audit)
    if audit.warnings:
        yield Heading("Every warning", 2)
        if failures := texts(audit.findings, "failure"):
            yield Callout("fail", "Why the result cannot be trusted", "\n".join(failures))
        if warnings := texts(audit.findings, "warning"):
            yield Callout("warn", "Warnings", "\n".join(warnings))
    placed = named(audit.checks, IDENTIFIABILITY, MEASUREMENT, READINGS, VERIFICATION)
    if others := [check for check in audit.checks if check not in placed]:
        yield Heading("Checks on the fit", 2)
        yield from check_blocks(others, plot_all=False)


def _bpi_2400(criteria: pd.DataFrame, show: Display) -> Iterator[Block]:
    def row(each: Any) -> list[str]:
        unit = show.energy([each.meter])
        match each.criterion:
            case "cv_rmse":
                cells = (
                    "CV(RMSE) of the bills' regression",
                    percent(each.bills, 1),
                    "",
                    f"at most {percent(each.limit)}",
                )
            case "days":
                cells = "Days of bills", number(each.bills, decimals=0), "", f"at least {each.limit:g}"
            case "age":
                cells = "Days since the newest bill", number(each.bills, decimals=0), "", f"under {each.limit:g}"
            case load:
                billed, model, limit = unit.exact(*np.nan_to_num([each.bills, each.model, each.limit]))
                side = "high" if each.model > each.bills else "low"
                off = f"\n{percent(abs(each.model / each.bills - 1), 1)} {side}" if each.bills > 0 else ""
                cells = f"{capitalised(load)} load, {unit.name}", billed, model + off, f"within {limit}"
        return [capitalised(each.meter), *cells, "Met" if each.meets else "Not met"]

    yield Heading("BPI-2400", 2)
    if criteria.empty:
        yield Paragraph("This result was stored without these criteria. Run its study again to get them.")
        return
    yield Table(
        ["Meter", "Criterion", "Bills", "Model", "Limit", "Result"],
        [row(each) for each in criteria.itertuples()],
        "llrrrl",
        f"{criteria['meets'].sum()} of these {len(criteria)} criteria are met. Loads are for the typical year; the "
        "bills' come from a degree-day regression, which counts winter's extra hot water and lighting as heating. A "
        "load may be off by 5%, or by 500 kWh of electricity or 5 million Btu of fuel if that is more. The age of the "
        "bills is as on the day of the audit. These are the criteria as NREL's OpenStudio-HPXML calibrator applies "
        "them. No others were checked, and this is not a certification.",
        verdicts=["pass" if met else "warn" for met in criteria["meets"]],
    )


def _guideline14(audit: Audit) -> Iterator[Block]:
    def scored(value: float, limit: float, sign: str = "") -> str:
        return percent(value, 1) + (f"\nlimit {sign}{percent(limit)}" if np.isfinite(limit) else "")

    def result(scores: pd.Series) -> str:
        if not np.isfinite([scores["nmbe_limit"], scores["nmbe"]]).all():
            return MISSING
        if scores["days"] < MIN_DAYS:
            return "Not judged\nunder a year of bills"
        return "Met" if scores["meets"] else "Not met"

    rows = [
        [
            capitalised(str(meter)),
            number(scores["n"], decimals=0),
            scored(scores["nmbe"], scores["nmbe_limit"], "±"),
            scored(scores["cv_rmse"], scores["cv_rmse_limit"]),
            result(scores),
        ]
        for meter, scores in audit.guideline14.iterrows()
    ]
    yield Heading("ASHRAE Guideline 14", 2)
    yield Table(
        ["Meter", "Readings", "NMBE", "CV(RMSE)", "Result"],
        rows,
        "lrrrl",
        "With m measured and s simulated, NMBE = Σ(m − s) / ((n − 1) · mean m), which is positive when the simulator "
        "reads low, and CV(RMSE) = √(Σ(m − s)² / (n − 1)) / mean m."
        + " Daily and hourly readings are summed by month here."
        * bool(named(audit.checks, READINGS)),
        verdicts=[{"Met": "pass", "Not met": "warn"}.get(row[-1]) for row in rows],  # type: ignore[misc]
    )

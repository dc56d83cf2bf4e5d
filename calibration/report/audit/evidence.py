"""How well the model matches the bills, and what the bills taught about the building."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from calibration.audit.result import LEARNED, Audit
from calibration.report.audit.display import Display, capitalised
from calibration.report.audit.figures import bills_chart, discrepancy_chart
from calibration.report.common import IDENTIFIABILITY, MEASUREMENT, READINGS, check_blocks, named
from calibration.report.document import Block, Bullets, Heading, Paragraph, Table
from calibration.report.numbers import cell, in_words
from calibration.words import MISSING, counted, percent, period

BILLS_SECTION = "The model against the bills"
_LEARNED = {"learned": "From the bills", "partly": "Partly, from the bills", "not": "No"}


def readings(audit: Audit) -> dict[str, str]:
    """What each meter's fitted rows are: "24 gas bills", or for a daily or hourly meter "12 months of gas readings"."""
    detailed = {check.name.partition(":")[2] for check in named(audit.checks, READINGS)}
    return {
        meter: f"{counted(count, 'month')} of {meter} readings"
        if meter in detailed
        else counted(count, f"{meter} bill")
        for meter, count in audit.bills["meter"].value_counts(sort=False).items()
    }


def bills_section(audit: Audit, show: Display) -> Iterator[Block]:
    """Bills against model, bills set aside, and the discrepancy."""
    meters = {str(meter): bills for meter, bills in audit.bills.groupby("meter", sort=False)}
    yield Heading(BILLS_SECTION)
    for meter, bills in meters.items():
        inside = int(bills["kwh"].between(bills["model_q05"], bills["model_q95"]).sum())
        finding = f"The calibrated model's 90% range holds {inside} of the {readings(audit)[meter]}."
        yield Paragraph(finding)
        aside = audit.set_aside[audit.set_aside["meter"] == meter]
        yield bills_chart(bills, aside, show.energy([meter]), show.degrees).picture(
            f"Daily use of {meter} in each bill against the model, by date and by outdoor temperature. {finding}",
            "The calibrated model is the simulator with its scale ρ and its discrepancy δ."
            + (" A cross on the top edge is off the scale." if len(aside) else ""),
        )
    yield from check_blocks(named(audit.checks, READINGS))
    yield from _set_aside(audit, show)
    yield from _discrepancy(meters, show)


def parameters_section(audit: Audit) -> Iterator[Block]:
    """Each parameter before and after the bills, with the checks that say how much was learned."""
    learned = {
        key: verdict
        for check in named(audit.checks, IDENTIFIABILITY)
        for key, verdict in check.table["verdict"].items()
    }

    def row(key: str, p: pd.Series) -> dict[str, str]:
        return {
            "Parameter": (p["label"] or key) + ("\u00a0*" if p["assumed"] else ""),
            "Unit": p["unit"],
            "Before": cell(in_words([p["prior_q05"], p["prior_q50"], p["prior_q95"]])),
            "After": cell(in_words([p["q05"], p["q50"], p["q95"]])),
            "Learned": "Measured on site" if p["measured"] else _LEARNED.get(learned.get(key, ""), MISSING),
        }

    measured = audit.parameters["measured"].any()
    yield Heading("What the bills and site measurements taught" if measured else "What the bills taught")
    yield Bullets([finding.text for finding in audit.findings if finding.code.startswith(LEARNED)])
    yield Paragraph(
        "Bills pin down a few combinations, such as heat loss over efficiency, far better than any one parameter. "
        "Where a range has hardly narrowed, the figure is still the starting assumption and not a finding."
    )
    assumed = (
        " * The starting range is a default, not one that the study gave." if audit.parameters["assumed"].any() else ""
    )
    rows = [row(str(key), parameter) for key, parameter in audit.parameters.iterrows()]
    yield Table.of(
        rows,
        ["Parameter", "Unit", "Learned"],
        f"Medians before and after calibration, with their 90% ranges under them.{assumed}",
    )
    yield from check_blocks([*named(audit.checks, IDENTIFIABILITY), *named(audit.checks, MEASUREMENT)], plot_all=False)


def _set_aside(audit: Audit, show: Display) -> Iterator[Block]:
    if audit.set_aside.empty:
        yield Paragraph("No bill was merged or left out.")
        return

    def row(bill: pd.Series) -> dict[str, str]:
        unit = show.energy([bill["meter"]])
        return {
            "Meter": capitalised(bill["meter"]),
            "Period": period(bill["start"], bill["end"]),
            "Use": f"{unit.exact(bill['kwh'])[0]} {unit.name}" if pd.notna(bill["kwh"]) else MISSING,
            "Reason": bill["reason"],
        }

    yield Heading("Bills merged or left out", 2)
    yield Table.of([row(bill) for _, bill in audit.set_aside.iterrows()], ["Meter", "Period", "Reason"])


def _discrepancy(meters: dict[str, pd.DataFrame], show: Display) -> Iterator[Block]:
    yield Heading("What the simulator gets wrong", 2)
    modelled = {meter: bills for meter, bills in meters.items() if (bills["delta_q95"] > bills["delta_q05"]).any()}
    if not modelled:
        yield Paragraph("This study allows for no discrepancy, so the parameters absorb any error of the simulator.")
        return
    yield Paragraph(
        "No simulator is exact. The discrepancy δ is the part of the bills that follows the weather or the "
        "calendar but that the simulator does not explain. Allowing for it keeps the parameters from being distorted."
    )
    for meter, bills in modelled.items():
        clear = int(((bills["delta_q05"] > 0) | (bills["delta_q95"] < 0)).sum())
        size = percent(bills["delta"].abs().sum() / bills["kwh"].abs().sum() if bills["kwh"].any() else np.nan)
        where = f"differs clearly from zero in {counted(clear, 'bill')}" if clear else "cannot be told from zero"
        finding = f"For {meter}, δ comes to {size} of the use and {where}."
        if not clear:
            yield Paragraph(finding)
            continue
        yield discrepancy_chart(bills, show.energy([meter]), show.degrees).picture(
            f"The discrepancy by date and by outdoor temperature. {finding}",
            f"{finding} Above zero, the building uses more than the scaled simulator says.",
        )

"""What the work has saved, by the bills from after it."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from calibration.checks.base import Check
from calibration.report.audit.display import Display, capitalised
from calibration.report.audit.figures import later_bills_chart
from calibration.report.bars import Row, bars
from calibration.report.document import Block, Callout, Heading, Paragraph, Table
from calibration.report.numbers import in_words
from calibration.words import period


def verification_section(check: Check, trusted: bool, show: Display) -> Iterator[Block]:
    """The finding, the energy avoided beside the prediction, and each later bill beside its forecast."""
    yield Heading("What the work has saved", new_page=True)
    yield Paragraph(
        "Bills from after the work are set against what the calibrated model says the unchanged building would "
        "have used in the same weather (option D of the IPMVP)."
    )
    yield Callout(check.verdict if trusted else "fail", check.title, check.sentence)
    if check.table.empty:
        return
    unit, total, rows = show.energy(check.table["meter"].unique()), check.table.iloc[-1], []
    for part, name in {"avoided": "Shown by the bills", "predicted": "Predicted by the audit"}.items():
        if f"{part}_q50" in total:
            percentiles = [unit.factor * total[f"{part}_{end}"] for end in ("q05", "q50", "q95")]
            rows.append(Row(name, in_words(percentiles, unit.name)[0], percentiles))
    yield bars(rows, "Energy avoided since the work", "Bars show the best estimate and lines the likely range.")
    for meter, bills in check.table.groupby("meter", sort=False):
        yield later_bills_chart(bills, show.energy([str(meter)])).picture(
            f"Daily use of {meter} in each later bill, against the forecast. The table below gives the figures.",
            "The saving is the distance from the forecast down to each bill.",
        )
    yield _bills(check.table.sort_values("meter", kind="stable"), show)


def _bills(bills: pd.DataFrame, show: Display) -> Table:
    def row(bill: Any) -> list[str]:
        unit = show.energy([bill.meter])
        values = bill.kwh, bill.baseline_q50, bill.baseline_q05, bill.baseline_q95, bill.baseline_q50 - bill.kwh
        billed, forecast, low, high, avoided = unit.exact(*values)
        meter = f"{capitalised(bill.meter)}, {unit.name}"
        return [meter, period(bill.start, bill.end), billed, forecast, f"{low} to {high}", avoided]

    columns = ["Meter", "Period", "Billed", "Without the work", "Its 90% range", "Avoided"]
    caption = "Forecasts are medians, so the energy avoided in each bill does not add up exactly to the total."
    return Table(columns, [row(bill) for bill in bills.itertuples()], "llrrrr", caption)

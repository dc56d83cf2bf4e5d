"""The record behind an audit: method, inputs, priors, assumptions, hashes, seed and versions."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from calibration.audit.result import LEARNED, Audit
from calibration.report.audit.display import Display, capitalised
from calibration.report.common import MODEL, parameter_table, provenance
from calibration.report.document import Block, Bullets, Heading, Paragraph, Table
from calibration.words import number, period
from simulators.findings import texts


def appendix(audit: Audit, show: Display) -> Iterator[Block]:
    """The blocks of the appendix."""
    yield Heading("Appendix", new_page=True)
    yield Heading("Method", 2)
    yield from MODEL
    yield Paragraph(
        "Here z is a bill's use per day and x is its weather. The simulator is run before and after each measure, "
        "over the posterior, and the saving also carries an allowance for the "
        "simulator's error. Figures are medians, and ranges run from the 5th to the 95th percentile. This report is "
        "the calibration and savings part of an energy audit; it is not an ASHRAE 211 audit."
    )
    yield Heading("Priors and posteriors", 2)
    yield parameter_table(audit.parameters, audit.parameters["prior"].to_dict())

    assumed = audit.inputs["source"] != ""
    if len(given := audit.inputs[~assumed & ~audit.inputs["key"].isin(audit.parameters.index)]):
        yield Heading("Given in the study", 2)
        yield _inputs(given)
    if assumed.any():
        yield Heading("Assumed where the study was silent", 2)
        yield _inputs(audit.inputs[assumed])
    yield Heading("The bills as fitted", 2)
    yield _bills(audit.bills, show)
    if notes := texts((finding for finding in audit.findings if not finding.code.startswith(LEARNED)), "note"):
        yield Heading("Notes on the inputs", 2)
        yield Bullets(notes)
    fit = audit.calibration
    yield from provenance(audit.seed, fit.converged, fit.divergences, audit.hashes, audit.versions)


def _bills(bills: pd.DataFrame, show: Display) -> Table:
    units = {meter: show.energy([meter]) for meter in bills["meter"].unique()}

    def row(bill: Any) -> list[str]:
        unit = units[bill.meter]
        billed, simulated, model, low, high = unit.exact(
            bill.kwh, bill.simulator, bill.model, bill.model_q05, bill.model_q95
        )
        days, outdoors = period(bill.start, bill.end), number(bill.temperature, decimals=1)
        return [
            f"{capitalised(bill.meter)}, {unit.name}",
            days,
            outdoors,
            billed,
            simulated,
            model,
            f"{low} to {high}",
        ]

    columns = ["Meter", "Period", f"Outdoors, {show.degrees}", "Billed", "Simulator", "Model", "90% range"]
    return Table(columns, [row(bill) for bill in bills.itertuples()], align="llrrrrr")


def _inputs(inputs: pd.DataFrame) -> Table:
    rows = [
        {"Input": row["label"] or row["key"], "Value": f"{row['value']} {row['unit']}".strip(), "Source": row["source"]}
        for row in inputs.to_dict("records")
    ]
    return Table.of(rows, ["Input", "Value", "Source"])

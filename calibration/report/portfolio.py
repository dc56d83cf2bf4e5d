"""The report over many buildings."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from calibration.audit.portfolio import DONE, ENDS, EVERYTHING, FAILED, MONEY, UNTRUSTED, Portfolio
from calibration.checks.base import Verdict
from calibration.report.bars import Row, bars
from calibration.report.document import Block, Callout, Document, Heading, Key, KeyFigures, Paragraph, Table
from calibration.report.numbers import cell, in_words, payback
from calibration.words import MISSING, chance, counted, listed, number, percent

MAX_ROWS, MAX_BARS, MAX_NAMES = 50, 10, 5
RESULTS: dict[str, tuple[str, Verdict]] = {
    DONE: ("Trusted", "pass"),
    UNTRUSTED: ("Not\u00a0trusted", "warn"),
    FAILED: ("Failed", "fail"),
}
RANGES = "Figures are medians, with any 90% range under them."


def document(portfolio: Portfolio) -> Document:
    """The ranking, the totals and the state of each building."""
    subtitle = f"Retrofit measures over {counted(len(portfolio.buildings), 'building')}"
    return Document("Portfolio", "Calibrated savings", subtitle, _blocks(portfolio))


def _blocks(portfolio: Portfolio) -> Iterator[Block]:
    buildings = portfolio.buildings
    done = buildings[buildings["status"] == DONE]
    ranking = portfolio.ranking[portfolio.ranking["trusted"].astype(bool)]
    for state, title in ((UNTRUSTED, "no result that can be trusted"), (FAILED, "no result")):
        if names := list(buildings.loc[buildings["status"] == state, "building"]):
            yield Callout(
                "warn" if len(done) else "fail",
                f"{len(names)} of {counted(len(buildings), 'building')} {'has' if len(names) == 1 else 'have'} {title}",
                f"Left out of the totals and the ranking: {listed(names, MAX_NAMES)}. The table of buildings says why.",
            )
    yield from _summary(portfolio.totals, ranking, done)
    yield from _totals(portfolio.totals)
    yield from _ranking(ranking, len(portfolio.ranking))
    yield Heading("Buildings")
    yield _buildings(portfolio)


def _buildings(portfolio: Portfolio) -> Table:
    rows, verdicts = [], []
    for row in portfolio.buildings.itertuples():
        folder = "" if row.folder in ("", row.building) else f"In the folder {row.folder}."
        result, verdict = RESULTS[row.status]
        rows.append([f"{row.building}\n{folder} {row.message}".strip(), number(row.use_kwh), result])
        verdicts.append(verdict)
    caption = f"Each result has a report of its own, in the building's folder. The seed was {portfolio.seed}."
    return Table(["Building", "kWh a year", "Result"], rows, "lrl", caption, verdicts=verdicts)


def _summary(totals: pd.DataFrame, ranking: pd.DataFrame, done: pd.DataFrame) -> Iterator[Block]:
    packages, sentences = totals[totals["measure"] == EVERYTHING].to_dict("records"), []
    for package in packages:
        share = percent(package["savings_kwh_q50"] / done["use_kwh"].sum())
        buildings = counted(len(done), "building")
        sentences.append(f"Taken together, the measures would save about {share} of the energy of {buildings}.")
    for first in ranking[np.isfinite(ranking["payback_years_q50"])].head(1).to_dict("records"):
        years = payback(_percentiles(first, "payback_years"))[0]
        sentences.append(f"The quickest to pay back is “{first['measure']}” in {first['building']}, at {years}.")
    yield Paragraph(" ".join(sentences), "lead")
    for package in packages:
        figures = {
            "Energy saved a year": _estimate(package, "savings_kwh", "kWh"),
            "Money saved a year": _estimate(package, "savings_money"),
            "Cost of the measures": _estimate(package, "cost"),
        }
        known = {label: words for label, words in figures.items() if words[0] != MISSING}
        yield KeyFigures([Key(label, median, span and f"likely {span}") for label, (median, span) in known.items()])


def _totals(totals: pd.DataFrame) -> Iterator[Block]:
    if totals.empty:
        return
    has_packages = EVERYTHING in set(totals["measure"])
    packages = (
        " The last takes each building's best package if it has a budget, and otherwise all its measures that can be "
        "combined. Savings overlap, so that is not the sum of the rows above it."
    )
    yield Heading("Totals")
    yield Paragraph(f"Each row adds up a measure over the buildings.{packages if has_packages else ''}")
    yield Table.of(
        [
            {
                "Measure": f"{row['measure']}\nin {counted(row['buildings'], 'building')}",
                "kWh a year": cell(_estimate(row, "savings_kwh")),
                "kg CO₂ a year": cell(_estimate(row, "savings_co2_kg")),
                "Saved a year": cell(_estimate(row, "savings_money")),
                "Cost": _estimate(row, "cost")[0],
                "Net gain": cell(_estimate(row, "npv")),
            }
            for row in totals.to_dict("records")
        ],
        text=("Measure",),
        caption=f"{RANGES} The ranges allow for the model making the same error in every building. The net gain is "
        "the lifetime saving, in today's money, less the cost. Money is stated where every building has it, in one "
        "currency. Each building's own report gives its prices, and marks those that were assumed.",
        total=has_packages,
    )


def _ranking(ranking: pd.DataFrame, size: int) -> Iterator[Block]:
    if ranking.empty:
        return
    yield Heading("Where to start")
    priced = ranking["payback_years_q50"].notna()
    order = "how soon they pay back" + ", then by energy saved" * (not priced.all()) if priced.any() else "energy saved"
    yield Paragraph(f"Measures are ranked by {order}. Each is taken alone.")
    rows = [
        Row(f"{row['measure']}, {row['building']}", _estimate(row, "savings_kwh")[0], _percentiles(row, "savings_kwh"))
        for row in ranking.head(MAX_BARS).to_dict("records")
    ]
    yield bars(rows, "kWh saved a year by the first measures", "Bars show the median and lines the 90% range.")
    terms = (
        " Payback is the cost over the yearly saving. The chance is that of repaying the cost within the measure's "
        "life, with savings discounted."
    )
    yield Table.of(
        [
            {
                "Measure": f"{row['rank']}. {row['measure']}\n{row['building']}",
                "kWh a year": cell(_estimate(row, "savings_kwh")),
                "Saved a year": cell(_estimate(row, "savings_money")),
                "Cost": cell(_estimate(row, "cost")),
                "Payback": cell(payback(_percentiles(row, "payback_years"))),
                "Chance of a gain": MISSING if np.isnan(odds := row["chance_of_paying_back"]) else chance(odds),
            }
            for row in ranking.head(MAX_ROWS).to_dict("records")
        ],
        text=("Measure",),
        caption=f"{RANGES}{terms if priced.any() else ''} ranking.csv lists all {size}.",
    )


def _percentiles(row: dict, name: str) -> list[float]:
    return [row[f"{name}_{end}"] for end in ENDS]


def _estimate(row: dict, name: str, unit: str = "") -> tuple[str, str]:
    return in_words(_percentiles(row, name), unit, prefix=row["currency"] if name in MONEY else "", whole=True)

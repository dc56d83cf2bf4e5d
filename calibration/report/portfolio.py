"""The report over many buildings."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from calibration.audit.portfolio import DONE, ENDS, FAILED, UNTRUSTED, Portfolio
from calibration.plotting import GREEN, figure, plain_numbers, shorten, styled
from calibration.report.document import Block, Callout, Document, Heading, Key, KeyFigures, Paragraph, Picture, Table
from calibration.report.numbers import prefixed
from calibration.words import MISSING, chance, counted, number, percent, rounded

LISTED, PLOTTED, NAMED = 50, 15, 5
RESULTS = {DONE: "Trusted", UNTRUSTED: "Not trusted", FAILED: "Failed"}
RANGES = "Medians, with the 90% range under each."


def document(portfolio: Portfolio) -> Document:
    """The ranking, the totals and the state of each building."""
    subtitle = f"Retrofit measures over {counted(len(portfolio.buildings), 'building')}"
    return Document("Portfolio", "Calibrated savings", subtitle, list(_blocks(portfolio)))


@styled
def plot_ranking(ranking: pd.DataFrame) -> Figure:
    """The yearly saving of each of these ranked measures, with its 90% range."""
    fig, ax = figure(height=0.8 + 0.24 * len(ranking))
    rows = np.arange(len(ranking))
    ax.hlines(rows, ranking["savings_kwh_q05"], ranking["savings_kwh_q95"], color=GREEN)
    ax.plot(ranking["savings_kwh_q50"], rows, "o", color=GREEN)
    ax.set_yticks(
        rows, [f"{row.rank}. {shorten(row.measure)}, {shorten(row.building)}" for row in ranking.itertuples()]
    )
    ax.set(xlabel="kWh saved a year", ylim=(len(rows) - 0.5, -0.5))
    ax.set_xlim(left=min(0, ax.get_xlim()[0]))
    ax.xaxis.set_major_formatter(plain_numbers())
    return fig


def _blocks(portfolio: Portfolio) -> Iterator[Block]:
    buildings = portfolio.buildings
    done = buildings[buildings["status"] == DONE]
    ranking = portfolio.ranking[portfolio.ranking["trusted"].astype(bool)]
    for state, title in ((UNTRUSTED, "no result that can be trusted"), (FAILED, "no result")):
        if names := list(buildings.loc[buildings["status"] == state, "building"]):
            listed = ", ".join(names[:NAMED]) + f" and {len(names) - NAMED} more" * (len(names) > NAMED)
            yield Callout(
                "warn" if len(done) else "fail",
                f"{len(names)} of {counted(len(buildings), 'building')} {'has' if len(names) == 1 else 'have'} {title}",
                f"Left out of the totals and the ranking: {listed}. The table of buildings says why.",
            )
    yield from _summary(portfolio.totals, ranking, done)
    yield from _totals(portfolio.totals)
    yield from _ranking(ranking, len(portfolio.ranking))
    yield Heading("Buildings")
    yield Table.of(
        [
            {
                "Building": row.building + f"\nin the folder {row.folder}" * (row.folder not in ("", row.building)),
                "Result": RESULTS[row.status],
                "Use, kWh a year": number(row.use_kwh),
                "Notes": row.message,
            }
            for row in buildings.itertuples()
        ],
        text=("Building", "Result", "Notes"),
        caption=f"Each result has a report of its own, in the building's folder. The seed was {portfolio.seed}.",
    )


def _summary(totals: pd.DataFrame, ranking: pd.DataFrame, done: pd.DataFrame) -> Iterator[Block]:
    if totals.empty:
        return
    everything, first = totals.to_dict("records")[-1], ranking.to_dict("records")[0]
    share = percent(everything["savings_kwh_q50"] / done["use_kwh"].sum())
    lead = f"Taken together, the measures would save about {share} of the energy of {counted(len(done), 'building')}."
    if np.isfinite(first["payback_years_q50"]):
        years = _cell(first, "payback_years").partition("\n")[0]
        lead += f" The first to pay back is “{first['measure']}” in {first['building']}, in about {years} years."
    yield Paragraph(lead, "lead")
    keys = [Key("Buildings", str(len(done)), "with a trusted result")]
    for name, label, prefix in (
        ("savings_kwh", "kWh saved a year", ""),
        ("savings_money", "Saved a year", everything["currency"]),
        ("cost", "Cost of the measures", everything["currency"]),
    ):
        median, _, between = _cell(everything, name, prefix).partition("\n")
        keys += [Key(label, median, between and f"90% range {between}")] if median != MISSING else []
    yield KeyFigures(keys)


def _totals(totals: pd.DataFrame) -> Iterator[Block]:
    if totals.empty:
        return
    yield Heading("Totals")
    yield Paragraph(
        "Each row adds up a measure over the buildings. The last is for all the measures that can be combined in each "
        "building. Their savings overlap, so it is not the sum of the rows above it."
    )
    yield Table.of(
        [
            {
                "Measure": row["measure"],
                "Buildings": str(row["buildings"]),
                "kWh a year": _cell(row, "savings_kwh"),
                "kg CO₂ a year": _cell(row, "savings_co2_kg"),
                **_money(row),
                "Net present value": _cell(row, "npv", row["currency"]),
            }
            for row in totals.to_dict("records")
        ],
        text=("Measure",),
        caption=f"{RANGES} The ranges allow for the model making the same "
        "error in every building. Money is stated where every building has it, in one currency. "
        "Each building's own report gives its prices, and marks those that were assumed.",
        total=True,
    )


def _ranking(ranking: pd.DataFrame, size: int) -> Iterator[Block]:
    if ranking.empty:
        return
    yield Heading("Where to start")
    priced = ranking["payback_years_q50"].notna()
    order = "how soon they pay back" + ", then by energy saved" * (not priced.all()) if priced.any() else "energy saved"
    yield Paragraph(f"Measures are ranked by {order}. Each is taken alone.")
    yield Picture.of(
        plot_ranking(ranking.head(PLOTTED)),
        "The yearly saving of the first measures in the ranking.",
        "What the first measures save, in order of rank: median and 90% range.",
    )
    payback = (
        " Payback is the cost over the yearly saving. The chance is that of repaying the cost within the measure's "
        "life, with savings discounted."
    )
    yield Table.of(
        [
            {
                "Rank": str(row["rank"]),
                "Measure": f"{row['measure']}\n{row['building']}",
                "kWh a year": _cell(row, "savings_kwh"),
                **_money(row),
                "Payback, years": _cell(row, "payback_years"),
                "Chance of paying back": MISSING if np.isnan(odds := row["chance_of_paying_back"]) else chance(odds),
            }
            for row in ranking.head(LISTED).to_dict("records")
        ],
        text=("Measure",),
        caption=f"{RANGES}{payback * bool(priced.any())} ranking.csv lists all {size}.",
    )


def _money(row: dict) -> dict[str, str]:
    return {"Saved a year": _cell(row, "savings_money", row["currency"]), "Cost": _cell(row, "cost", row["currency"])}


def _cell(row: dict, name: str, prefix: str = "") -> str:
    values = [row[f"{name}_{end}"] for end in ENDS]
    if np.isnan(values[1]):
        return MISSING
    texts = rounded(values, whole=name != "payback_years")
    low, median, high = (
        "never" if np.isinf(v) else prefixed(text, prefix) for v, text in zip(values, texts, strict=True)
    )
    return median if low == high else f"{median}\n{low} to {high}"

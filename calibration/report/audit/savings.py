"""What each measure and package saves in full, and how the best package was chosen."""

from collections.abc import Iterator, Sequence

import pandas as pd

from calibration.audit.result import Audit, Saving
from calibration.report.audit.advice import break_even, common_column, life, rank
from calibration.report.audit.display import PER_CENT, Display
from calibration.report.audit.figures import curve_chart
from calibration.report.bars import bars
from calibration.report.document import Block, Callout, Heading, Paragraph, Table
from calibration.report.numbers import cell, payback
from calibration.storage import quantiles
from calibration.words import MISSING, chance, listed, percent

SAVINGS_SECTION = "What each measure saves"
_RANGES = "Under each figure is its likely range, from the 5th to the 95th percentile."
_AIMS = {
    "money": ("savings_money", "Money saved a year", "leaves the most money over its life, once its cost is paid"),
    "energy": ("savings_kwh", "Energy saved a year", "saves the most energy"),
    "co2": ("savings_co2_kg", "CO₂ avoided a year", "avoids the most CO₂"),
}


def savings_section(audit: Audit, show: Display) -> Iterator[Block]:
    """Every measure's energy by fuel, CO₂ and money, then the packages. Nothing without measures."""
    savings = [*rank(audit), *(saving for saving in audit.retrofits if saving.includes)]
    if not savings:
        return
    yield Heading(SAVINGS_SECTION, new_page=True)
    if not audit.trusted:  # any figure in money would be advice
        yield Callout("fail", "These figures cannot be trusted", "They are shown only to help find what is wrong.")
        yield _energy_table(savings, show)
        return
    yield _chart(savings, show)
    yield _energy_table(savings, show)
    yield _money_table(savings, audit, show)
    yield _rebate_table(savings, show)
    if len(audit.measures) > 1:
        yield from _choice(audit, show)


def _chart(savings: Sequence[Saving], show: Display) -> Block:
    column = common_column(savings)
    in_money = column == "savings_money"
    unit, title = (show.money, "Money") if in_money else (show.energy(), "Energy")
    rows = [unit.row(saving.name, saving.draws[column], break_even(saving) if in_money else None) for saving in savings]
    caption = "Bars show the best estimate and lines the likely range."
    if any(row.target is not None for row in rows):
        caption += (
            " A measure repays its cost if its saving passes the diamond; an arrow means that it lies further on."
        )
    return bars(rows, f"{title} saved in a typical year", caption, unit.prefix)


def _energy_table(savings: Sequence[Saving], show: Display) -> Table:
    changed = [meter for meter in show.meters if any(saving.by_meter[meter].any() for saving in savings)]

    def row(saving: Saving) -> dict[str, str]:
        return {
            "Saved in a typical year": f"{saving.name}\n{listed(saving.includes) or saving.changes}",
            **{show.meter_title(meter): show.energy([meter]).cell(saving.by_meter[meter]) for meter in changed},
            "Share of all energy": PER_CENT.cell(saving.draws["savings_share"]),
            "CO₂": show.co2.cell(saving.draws.get("savings_co2_kg")),
        }

    caption = _RANGES
    if any((saving.by_meter.median() < 0).any() for saving in savings):
        caption += " A negative saving is an increase."
    if any("generation_kwh" in saving.draws for saving in savings):
        caption += " Electricity that is generated counts as saved."
    return Table.of([row(saving) for saving in savings], ["Saved in a typical year"], caption)


def _money_table(savings: Sequence[Saving], audit: Audit, show: Display) -> Table:
    def row(saving: Saving) -> dict[str, str]:
        draws, odds = saving.draws, saving.chance_of_paying_back
        return {
            "In money": f"{saving.name}\nover {life(saving, audit)}",
            "Cost to repay": show.money.cell(draws.get("extra_cost", draws.get("cost"))),
            "Saved over its life": show.money.cell(draws.get("lifetime_savings")),
            "Net gain": show.money.cell(draws.get("npv")),
            "Chance of a gain": MISSING if odds is None else chance(odds),
            "Simple payback": cell(payback(quantiles(draws["payback_years"]))) if "npv" in draws else MISSING,
        }

    economics = audit.economics
    caption = (
        f"Lifetime savings are in today's money, at {_rate(economics.discount_rate)} interest above inflation"
        + (f" and with energy prices changing by {_rate(economics.escalation)} a year" if economics.escalation else "")
        + ". The net gain (net present value) is those savings less the cost. The simple payback is the cost over the "
        "yearly saving. It leaves interest out, so it can be shorter than the life of a measure that makes no gain."
    )
    valued = any("lifetime_savings" in saving.draws or "cost" in saving.draws for saving in savings)
    return Table.of(
        list(map(row, savings if valued else ())),
        ["In money"],
        caption if any("npv" in s.draws for s in savings) else "",
    )


def _rebate_table(savings: Sequence[Saving], show: Display) -> Table:
    def row(saving: Saving) -> dict[str, str]:
        draws = saving.draws
        return {
            "Rebates": saving.name,
            "Full cost": show.money.cell(draws.get("cost_before_rebates", draws.get("cost"))),
            "Rebate": show.money.cell(draws.get("rebate")),
            "You pay": show.money.cell(draws.get("cost")),
            "Due anyway": show.money.cell(draws["cost"] - draws["extra_cost"] if "extra_cost" in draws else None),
            **{f"Chance of saving {percent(step['saving'])}": chance(step["chance"]) for step in saving.rebate_steps},
        }

    def has_rebate_or_replaces(draws: pd.DataFrame) -> bool:
        return "extra_cost" in draws or ("rebate" in draws and draws["rebate"].quantile(0.95) > 0)

    rows = [
        row(saving)
        for saving in savings
        if has_rebate_or_replaces(saving.draws) or (saving.includes and saving.rebate_steps)
    ]
    notes = [
        "Rebates are as the auditor entered them. Confirm them with the programme before you commit.",
        "Steps go by the whole building's energy use, without generation." * any(s.rebate_steps for s in savings),
        "“Due anyway” is the cost of replacing worn-out equipment like for like."
        * any("extra_cost" in saving.draws for saving in savings),
    ]
    return Table.of(rows, ["Rebates"], " ".join(filter(None, notes)))


def _choice(audit: Audit, show: Display) -> Iterator[Block]:
    curve, additions, best, economics = audit.quote.curve, audit.quote.additions, audit.best_package, audit.economics
    if len(curve) < 2 and additions.empty:
        return
    column, label, aim = _AIMS[economics.aim]
    unit = {"money": show.money, "energy": show.energy(), "co2": show.co2}[economics.aim]
    within = (
        "" if economics.budget is None else f" that cost at most {show.exact_money(economics.budget)} after rebates"
    )
    yield Heading("Choosing a package")
    yield Paragraph(
        f"Of the combinations of measures{within}, the best package is the one that {aim}. Combinations were simulated "
        "as a whole, so overlaps count. The figures in this section are expected values, without their ranges."
    )
    money = show.money.about
    if len(curve) > 1:
        marked = curve["includes"].map(tuple) == (best.includes if best else ())
        yield curve_chart(curve["cost"], curve[column], marked, economics.budget, show.money, unit, label).picture(
            f"{label} against cost, for the combinations in the table below.",
            "Each point saves more than any cheaper combination. The numbers are those of the table.",
        )
        rows = [
            {
                "No.": str(place + 1),
                "Measures": listed(row["includes"]) + "\nthe best package" * bool(marked[place]),
                "Cost": money(row["cost"]),
                label: unit.about(row[column]),
                "Net gain": money(row["npv"]),
            }
            for place, row in enumerate(curve.to_dict("records"))
        ]
        yield Table.of(rows, ["No.", "Measures"])

    def addition(name: str, row: pd.Series) -> dict[str, str]:
        instead = f", in place of {listed(row['replaces'])}" if row["replaces"] else ""
        return {
            "Measure": f"{name}\n{'in the package' if row['included'] else f'if added{instead}'}",
            "Cost": money(row["cost"]),
            "Money a year": money(row["savings_money"]),
            "Energy a year": show.energy().about(row["savings_kwh"]),
            "CO₂ a year": show.co2.about(row["savings_co2_kg"]) if economics.aim == "co2" else MISSING,
            "Net gain": money(row["npv"]),
        }

    if len(additions):
        yield Heading("What each measure adds, given the others", 2)
        ordered = additions.sort_values(["included", "npv"], ascending=False)
        caption = "The best package with the measure, less the same package without it. Costs allow for rebates."
        yield Table.of([addition(str(name), row) for name, row in ordered.iterrows()], ["Measure"], caption)


def _rate(share: float) -> str:
    return f"{100 * share:.3g}%"

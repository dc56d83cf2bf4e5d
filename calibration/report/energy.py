"""What each measure saves in full, and where the building's energy goes today."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from calibration.audit.result import Audit, Saving
from calibration.audit.savings.appraisal import weighted_total
from calibration.report.advice import life, rank
from calibration.report.display import Display, Unit, capitalised, payback_cell
from calibration.report.document import Block, Heading, Key, KeyFigures, Paragraph, Table
from calibration.report.figures import Bar, ranges_picture
from calibration.report.numbers import MISSING, chance, number, percent
from calibration.words import listed

SAVINGS_SECTION = "What each measure saves"
_RANGES = "Under each figure is its likely range, from the 5th to the 95th percentile."


def savings_section(audit: Audit, show: Display) -> Iterator[Block]:
    """Every measure's energy by fuel, CO₂ and money. Nothing without measures."""
    savings = [*rank(audit), *filter(None, [audit.package])]
    if not savings:
        return
    yield Heading(SAVINGS_SECTION, new_page=True)
    costed = any("cost" in saving.draws for saving in savings)
    yield _energy_table(savings, audit, show, with_money=not costed)
    if costed:
        yield _money_table(savings, audit, show)


def building_section(audit: Audit, show: Display) -> Iterator[Block]:
    """Today's use by meter and end use, the heat-loss coefficient and the design load."""
    keys = _derived(audit.derived, show)
    yield from (KeyFigures(keys[start : start + 4]) for start in range(0, len(keys), 4))
    yield Paragraph(_explanation(audit.derived, show), "small")
    yield _baseline_table(audit, show)
    if audit.measures and audit.end_uses.shape[1] > 1:  # without measures, page one has it
        yield from end_use_picture(audit, show)
    # Heat is not fuel, so it is never shown in a fuel's unit.
    heat = show.energy(["heat"])
    yield from _shares(dict(audit.heat_losses.items()), heat, "Where heat escapes in a typical year")


def end_use_picture(audit: Audit, show: Display) -> Iterator[Block]:
    """Where a typical year's energy goes, by end use or failing that by meter."""
    unit, several = show.energy(), audit.baseline.any().sum() > 1
    parts = {f"{use} ({meter})" if several else use: kwh for (meter, use), kwh in audit.end_uses.items()}
    yield from _shares(parts or dict(audit.baseline.items()), unit, "Energy used in a typical year")


def _shares(parts: dict[Any, pd.Series], unit: Unit, title: str) -> Iterator[Block]:
    """The parts of a yearly total of energy, largest first, each with its range and share."""
    medians = pd.Series({name: kwh.median() for name, kwh in parts.items()}, dtype=float)
    shares = (medians / medians.sum()).sort_values(ascending=False)
    bars = [Bar(capitalised(name), parts[name], percent(share)) for name, share in shares.items() if share > 0.005]
    if bars:
        yield ranges_picture(bars, unit, title, "Bars show the best estimate and lines the likely range.")


def _energy_table(savings: Sequence[Saving], audit: Audit, show: Display, *, with_money: bool) -> Table:
    total = audit.baseline.sum(axis=1)
    changed = [meter for meter in show.meters if any(saving.by_meter[meter].any() for saving in savings)]

    def row(saving: Saving) -> dict[str, str]:
        fuels = {capitalised(meter): show.energy([meter]).cell(saving.by_meter[meter]) for meter in changed}
        if len(changed) != 1:
            fuels["All fuels"] = show.energy().cell(saving.draws["savings_kwh"])
        return {
            "Saved in a typical year": f"{saving.name}\n{listed(saving.includes) or saving.changes}",
            **fuels,
            "Share of use": Unit("%", 100, whole=True).cell(saving.draws["savings_kwh"] / total),
            "CO₂": show.co2.cell(saving.draws.get("savings_co2_kg")),
            "Money": show.money.cell(saving.draws.get("savings_money") if with_money else None),
        }

    rises = any((saving.by_meter.median() < 0).any() for saving in savings)
    caption = _RANGES + (" A negative saving is an increase." if rises else "")
    return Table.of([row(saving) for saving in savings], ["Saved in a typical year"], caption)


def _money_table(savings: Sequence[Saving], audit: Audit, show: Display) -> Table:
    def row(saving: Saving) -> dict[str, str]:
        draws, odds = saving.draws, saving.chance_of_paying_back
        return {
            "In money": f"{saving.name}\n" + ("each over its life" if saving.includes else f"over {life(saving)}"),
            "Cost": show.money.cell(draws.get("cost")),
            "Saved a year": show.money.cell(draws.get("savings_money")),
            "Time to pay back": payback_cell(draws.get("payback_years")),
            "Net present value": show.money.cell(draws.get("npv")),
            "Chance it pays back": MISSING if odds is None else chance(odds),
        }

    economics = audit.economics
    caption = (
        "Time to pay back is the cost divided by the yearly saving. Net present value is what the savings over the "
        f"measure's life are worth today, less its cost, at {_rate(economics.discount_rate)} interest above inflation"
        + (f" and with energy prices changing by {_rate(economics.escalation)} a year" if economics.escalation else "")
        + ". A measure pays back if that value is positive."
    )
    valued = any("npv" in saving.draws for saving in savings)
    return Table.of([row(saving) for saving in savings], ["In money"], caption if valued else "")


def _rate(share: float) -> str:
    return f"{100 * share:.3g}%"


def _baseline_table(audit: Audit, show: Display) -> Table:
    def row(name: str, meters: list[str]) -> dict[str, str]:
        kwh = audit.baseline[meters]
        return {
            "A typical year": name,
            "Energy": show.energy(meters).cell(kwh.sum(axis=1)),
            "Cost": show.money.cell(weighted_total(kwh, audit.economics.prices)),
            "CO₂": show.co2.cell(weighted_total(kwh, audit.economics.co2)),
        }

    billed = set(audit.bills["meter"])
    used = [meter for meter in show.meters if meter in billed or audit.baseline[meter].any()]
    rows = [row(capitalised(meter) + ("" if meter in billed else "\nsimulated; no bills"), [meter]) for meter in used]
    total = [row("All fuels", used)] if len(used) > 1 else []
    caption = "Only the meters listed are counted. Cost is for energy alone, without standing charges."
    return Table.of(rows + total, ["A typical year"], caption, total=bool(total))


def _derived(derived: pd.DataFrame, show: Display) -> list[Key]:
    known = {
        "heat_loss_coefficient": ("Heat-loss coefficient", show.conductance),
        "design_heat_load": ("Design heat load", show.power),
    }
    keys = []
    for name in derived.columns.drop("design_temperature", errors="ignore"):
        label, unit = known.get(name, (name, Unit()))
        keys.append(unit.key(label, derived[name]))
    return keys


def _explanation(derived: pd.DataFrame, show: Display) -> str:
    design = "the coldest weather that it is sized for"
    if "design_temperature" in derived:
        celsius = derived["design_temperature"].mean()
        design += (
            f", here {number(1.8 * celsius + 32 if show.us else celsius, decimals=0)}\u00a0{show.degrees} outdoors"
        )
    sentences = {
        "heat_loss_coefficient": "The heat-loss coefficient is the heat that escapes for each degree between indoors "
        "and outdoors, through walls, roof, floor, windows and air exchange.",
        "design_heat_load": f"The design heat load is what the heating must deliver in {design}.",
    }
    return " ".join(sentence for name, sentence in sentences.items() if name in derived)

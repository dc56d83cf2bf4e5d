"""Page one of an audit, for the building's owner: what to do, what it saves and how sure that is."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd

from calibration.audit.result import Audit, Saving
from calibration.audit.savings.appraisal import weighted_total
from calibration.report.advice import break_even, life, rank, recommendation, verdict, yardstick
from calibration.report.common import MEASUREMENT, VERIFICATION, named, trust
from calibration.report.display import Display, payback, payback_cell, spaced
from calibration.report.document import Block, Callout, Heading, Key, KeyFigures, Paragraph, Picture, Table
from calibration.report.energy import SAVINGS_SECTION, end_use_picture
from calibration.report.figures import Bar, ranges_picture
from calibration.report.numbers import MISSING, chance, number, percent, prefixed
from calibration.words import counted, listed

_MOST_SHOWN = 5
_UNSURE = "Not at all, for the reasons at the top of this page. The true values may lie well outside the ranges shown."
_SURENESS = (
    "We matched a computer model of the building to its metered use and the weather at the time. Many versions of the "
    "building fit about equally well, so each figure has a likely range: we expect the true value to lie in it nine "
    "times out of ten. Figures are for a typical year's weather, with the building used as it is now."
)


def first_page(audit: Audit, show: Display) -> Iterator[Block]:
    """The blocks of page one."""
    ranked = rank(audit)
    if not audit.trusted:
        yield from trust(False, audit.warnings)
    for done in named(audit.checks, VERIFICATION):
        yield Callout(done.verdict, done.title, done.sentence)
        yield Heading("What was found before the work", 2)
    yield Paragraph(recommendation(audit, show) if ranked else _use_today(audit, show), "lead")
    if audit.trusted:
        yield KeyFigures(_saving_keys(ranked[0], show) if ranked else _baseline_keys(audit, show))
        yield from trust(True, audit.warnings)
    if ranked:
        yield Paragraph(_use_today(audit, show))
        shown = [*ranked[:_MOST_SHOWN], *filter(None, [audit.package])]
        yield _savings_picture(shown, show)
        yield _choices(shown, audit, show)
    else:
        yield from end_use_picture(audit, show)
    yield Heading("How sure is this?", 2)
    yield Paragraph((_SURENESS if audit.trusted else _UNSURE) + _prices(audit, show))
    yield from (Paragraph(check.sentence) for check in named(audit.checks, MEASUREMENT) if check.verdict != "pass")


def _saving_keys(saving: Saving, show: Display) -> list[Key]:
    draws, odds = saving.draws, saving.chance_of_paying_back
    keys = [show.energy().key("Energy it saves a year", draws["savings_kwh"])]
    if "savings_money" in draws:
        keys.insert(0, show.money.key("Money it saves a year", draws["savings_money"]))
    if odds is not None:
        years, between = payback(draws["payback_years"])
        unit = "" if between.endswith("never") else " years"
        keys.append(Key("Time to pay back", years, between and f"likely {between}{unit}"))
        keys.append(Key("Chance it pays back", chance(odds), f"in {life(saving)}, with interest"))
    elif "savings_co2_kg" in draws:
        keys.append(show.co2.key("CO₂ it avoids a year", draws["savings_co2_kg"]))
    return keys


def _baseline_keys(audit: Audit, show: Display) -> list[Key]:
    totals = [
        ("Energy a year", show.energy(), audit.baseline.sum(axis=1)),
        ("Cost a year", show.money, weighted_total(audit.baseline, audit.economics.prices)),
        ("CO₂ a year", show.co2, weighted_total(audit.baseline, audit.economics.co2)),
    ]
    return [unit.key(label, draws) for label, unit, draws in totals if draws is not None]


def _use_today(audit: Audit, show: Display) -> str:
    fuels = [meter for meter in show.meters if audit.baseline[meter].any()] or list(show.meters)
    amounts = [f"{show.energy([fuel]).estimate(audit.baseline[fuel])[0]} of {fuel}" for fuel in fuels]
    cost = weighted_total(audit.baseline, audit.economics.prices)
    text = f"As it stands, the building uses about {listed(amounts)} in a typical year"
    text += "." if cost is None else f", costing about {show.money.estimate(cost)[0]}."
    uses = audit.end_uses.median().groupby(level=1).sum() if audit.end_uses.shape[1] else pd.Series()
    if (uses > 0).sum() > 1:
        text += (
            f" The largest part of that energy, {percent(uses.max() / uses.sum())}, goes on {spaced(uses.idxmax())}."
        )
    return text


def _prices(audit: Audit, show: Display) -> str:
    """The prices behind the money on this page, and which of them are not the owner's own."""
    assumed = set(audit.inputs.loc[audit.inputs["source"] != "", "key"])
    prices = []
    for meter, price in audit.economics.prices.items():
        unit, own = show.energy([meter]), f"bills.{meter}.price" not in assumed
        each = price / unit.factor
        amount = prefixed(
            number(each, decimals=2 if each >= 1 or round(each, 3) == round(each, 2) else 3), show.money.prefix
        )
        prices.append(f"{meter} at {amount} per {unit.name.removesuffix('s')}{'' if own else ' (an assumed average)'}")
    return f" Money is reckoned with {listed(prices)}; the ranges do not allow for other prices." if prices else ""


def _savings_picture(savings: Sequence[Saving], show: Display) -> Picture:
    column = yardstick(savings)
    in_money = column == "savings_money"
    unit, title = (show.money, "Money") if in_money else (show.energy(), "Energy")
    title += " saved in a typical year"
    bars = [
        Bar(saving.name, saving.draws[column], target=break_even(saving) if in_money else None) for saving in savings
    ]
    caption = "Bars show the best estimate and lines the likely range."
    if any(bar.target is not None for bar in bars):
        caption += " A measure pays back if its saving passes the diamond, which allows for interest."
    return ranges_picture(bars, unit, title, caption, for_phones=True)


def _choices(savings: Sequence[Saving], audit: Audit, show: Display) -> Table:
    def row(saving: Saving) -> dict[str, str]:
        draws, odds = saving.draws, saving.chance_of_paying_back
        within = "" if saving.includes else f" in {life(saving)}"
        cells = {
            "Measure": saving.name,
            "Cost": show.money.cell(draws.get("cost")),
            "Energy saved a year": show.energy().cell(draws["savings_kwh"]),
            "Time to pay back": payback_cell(draws.get("payback_years")),
            "Verdict": verdict(saving, audit)[0] + ("" if odds is None else f"\nchance {chance(odds)}{within}"),
        }
        return cells if audit.trusted else cells | {"Verdict": MISSING}

    hidden = len(audit.measures) - _MOST_SHOWN
    notes = [
        f"{counted(hidden, 'more measure')} will be found under “{SAVINGS_SECTION}”." if hidden > 0 else "",
        "Measures overlap, so their savings cannot simply be added up." if len(audit.measures) > 1 else "",
        "Comfort, health and resale value are not counted.",
    ]
    table = Table.of([row(saving) for saving in savings], ("Measure", "Verdict"), " ".join(filter(None, notes)))
    return replace(table, verdicts=[verdict(saving, audit)[1] for saving in savings]) if audit.trusted else table

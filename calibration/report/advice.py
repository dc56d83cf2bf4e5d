"""What to do: the measures in order of merit, a verdict on each, and the recommendation in words."""

from collections.abc import Sequence

import numpy as np

from calibration.audit.result import Audit, Saving
from calibration.audit.savings.appraisal import present_worth
from calibration.checks.base import Verdict
from calibration.report.display import Display, payback
from calibration.report.numbers import chance, number, prefixed
from calibration.words import listed

LIKELY, UNLIKELY = 0.8, 0.4
"""Chances of paying back from which a measure is recommended, and below which it is advised against."""
_VERDICTS: dict[float, tuple[str, Verdict | None]] = {
    LIKELY: ("Worth doing", "pass"),
    0.6: ("Probably worth doing", "note"),
    UNLIKELY: ("Could go either way", "warn"),
    0: ("Unlikely to pay back", "fail"),
}


def rank(audit: Audit) -> list[Saving]:
    """The measures, best first: those likely to pay back by how soon, then the others by their chance of it.

    Measures that cannot be valued come just before those unlikely to pay back, by what they save.
    """
    column = yardstick(list(audit.measures.values()))

    def merit(saving: Saving) -> tuple[float, ...]:
        odds = saving.chance_of_paying_back
        if odds is None:
            return (1, saving.draws[column].median())
        sooner, worth = -saving.draws["payback_years"].median(), saving.draws["npv"].median()
        return (3, sooner, worth) if odds >= LIKELY else (2 if odds >= UNLIKELY else 0, odds, sooner, worth)

    return sorted(audit.measures.values(), key=merit, reverse=True)


def verdict(saving: Saving, audit: Audit) -> tuple[str, Verdict | None]:
    """Whether a measure is worth its cost on energy savings alone, in words and as a colour."""
    odds = saving.chance_of_paying_back
    if odds is not None:
        return next(words for least, words in _VERDICTS.items() if odds >= least)
    if "savings_money" not in saving.draws:
        return "No energy price given", None
    if saving.draws["savings_money"].median() < 0:
        return "Raises the bills", "fail"
    return f"Worth up to {most}" if (most := worth_paying(saving, audit)) else "No cost given", None


def worth_paying(saving: Saving, audit: Audit) -> str:
    """The highest cost at which a measure would be worth doing; empty if there is none, or no one life to value."""
    lives = {audit.measures[name].life for name in saving.includes} or {saving.life}
    most = saving.draws["savings_money"].quantile(1 - LIKELY) * present_worth(saving.life, audit.economics)
    return prefixed(number(most, 2), Display.of(audit).money.prefix) if most >= 10 and len(lives) == 1 else ""


def recommendation(audit: Audit, show: Display) -> str:
    """What to do, in two or three sentences. A fit that cannot be trusted recommends nothing."""
    best, *others = rank(audit)
    odds, name, effect = best.chance_of_paying_back, f"“{best.name}”", _effect(best, show)
    if not audit.trusted:
        return f"No measure can be recommended from this fit. Taken at face value, {name} {effect}."
    if odds is None:
        rivals = [other for other in others if other.chance_of_paying_back is None]
        among = "these measures" if rivals == others else "the measures that could not be valued"
        opening = f"Of {among}, {name} does most. It {effect}." if rivals else f"{name} {effect}."
        if "savings_money" not in best.draws:
            return f"{opening} Without energy prices, we cannot say whether it pays back."
        most = worth_paying(best, audit)
        return f"{opening} It is worth doing if it costs less than about {most}." if most else opening
    if odds >= LIKELY:
        also = [f"“{other.name}”" for other in others if (other.chance_of_paying_back or 0) >= LIKELY]
        named = listed(also) if len(also) <= 3 else f"Another {len(also)} measures"
        rest = f" {named} {'are' if also[1:] else 'is'} worth doing too." if also else ""
        if others and not also and all(other.chance_of_paying_back is not None for other in others):
            rest = " No other measure is as sure to pay back."
        repaid = f"should repay its cost in {_about(best)}" if best.draws["cost"].any() else "costs nothing"
        return f"Start with {name}. It {effect} and {repaid}.{rest}"
    if odds >= UNLIKELY:
        subject = f"No measure is sure to pay back. The best prospect is {name}" if others else f"{name} may pay back"
        return f"{subject}: it {effect}, and its chance of paying back within {life(best)} is {chance(odds)}."
    if others:
        return f"No measure is likely to pay back on energy savings alone. The nearest is {name}, which {effect}."
    return f"{name} is unlikely to pay back on energy savings alone. It {effect}."


def break_even(saving: Saving) -> float | None:
    """The yearly saving at which a measure of median cost just pays back, with discounting, over its life."""
    if "npv" not in saving.draws:
        return None
    draws = saving.draws[saving.draws["savings_money"] != 0]
    worth = ((draws["npv"] + draws["cost"]) / draws["savings_money"]).median()
    return float(saving.draws["cost"].median() / worth) if np.isfinite(worth) and worth > 0 else None


def yardstick(savings: Sequence[Saving]) -> str:
    """The column by which to compare measures: money, if every one of these is known in money; otherwise energy."""
    return "savings_money" if all("savings_money" in saving.draws for saving in savings) else "savings_kwh"


def life(saving: Saving) -> str:
    """The time over which a measure is valued."""
    return f"{saving.life:g} year{'' if saving.life == 1 else 's'}"


def _effect(saving: Saving, show: Display) -> str:
    column = yardstick([saving])
    draws, unit = saving.draws[column], show.money if column == "savings_money" else show.energy()
    if not draws.any():
        return "makes no difference to the energy used"
    if draws.median() < 0:
        return f"adds {unit.phrase(-draws, ' a year')} to the bills"
    return f"saves {unit.phrase(draws, ' a year')}"


def _about(saving: Saving) -> str:
    years = payback(saving.draws["payback_years"])[0]
    return years if years.startswith("under") else f"about {years}"

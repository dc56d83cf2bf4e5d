"""What to do: the measures in order of merit, a verdict on each, and the recommendation in words."""

from collections.abc import Sequence

from calibration.audit.result import Audit, Saving
from calibration.checks.base import Verdict
from calibration.report.audit.display import Display
from calibration.report.numbers import prefixed
from calibration.words import chance, listed, number, percent

LIKELY, PROBABLE, UNLIKELY = 0.8, 0.6, 0.4
MAX_NAMED = 15
_ODDS: dict[float, tuple[str, Verdict, str]] = {
    LIKELY: ("Yes, very likely", "pass", "is very likely to"),
    PROBABLE: ("Probably", "note", "will probably"),
    UNLIKELY: ("Could go either way", "warn", "is about as likely as not to"),
    0: ("Probably not", "fail", "will probably not"),
}
"""By the least chance of repaying: the answer in a table, its colour, and the words in a sentence."""
_AIMS = {"money": "", "energy": "to save the most energy", "co2": "to avoid the most CO₂"}


def rank(audit: Audit) -> list[Saving]:
    """The measures, best first: those likely to repay their cost by how soon, then the others by their chance of it.

    Measures that cannot be valued come just before the unlikely ones, by what they save. If the result is not trusted
    they stay in the study's order, since an order of merit would be advice.
    """
    column = common_column(list(audit.measures.values()))

    def merit(saving: Saving) -> tuple[float, ...]:
        odds = saving.chance_of_paying_back
        if odds is None:
            return (1, saving.draws[column].median())
        sooner, worth = -saving.draws["payback_years"].median(), saving.draws["npv"].median()
        return (3, sooner, worth) if odds >= LIKELY else (2 if odds >= UNLIKELY else 0, odds, sooner, worth)

    return sorted(audit.measures.values(), key=merit, reverse=True) if audit.trusted else [*audit.measures.values()]


def featured(audit: Audit) -> Saving | None:
    """What page one's figures are about: the best package or, where none was sought, the first measure."""
    if audit.quote.searched or not (audit.trusted and audit.measures):
        return audit.best_package
    return rank(audit)[0]


def verdict(saving: Saving, show: Display) -> tuple[str, Verdict | None]:
    """Whether a measure repays its cost on energy savings alone, in words and as a colour."""
    if "savings_money" not in saving.draws:
        return "No energy price given", None
    if saving.draws["savings_money"].median() < 0:
        return "No, it raises the bills", "fail"
    if (odds := saving.chance_of_paying_back) is not None:
        return _odds_in_words(odds)[:2]
    return f"If it costs under {most}" if (most := worth_paying(saving, show)) else "No cost given", None


def _odds_in_words(odds: float) -> tuple[str, Verdict, str]:
    return next(words for least, words in _ODDS.items() if odds >= least)


def worth_paying(saving: Saving, show: Display) -> str:
    """The highest cost that a measure is very likely to repay; empty if there is none."""
    most = saving.draws["lifetime_savings"].quantile(1 - LIKELY) if "lifetime_savings" in saving.draws else 0
    return prefixed(number(most, 2), show.money.prefix) if most >= 10 else ""


def recommendation(audit: Audit, show: Display) -> str:
    """What to do, in two or three sentences, for a trusted result with measures."""
    economics, (first, *others) = audit.economics, rank(audit)
    budget = "" if economics.budget is None else f"within your budget of {show.exact_money(economics.budget)}"
    if best := audit.best_package:
        names = listed((f"“{name}”" for name in best.includes), most=MAX_NAMED)
        purpose = " ".join(filter(None, [_AIMS[economics.aim], budget]))
        sure = economics.aim != "money" or (best.chance_of_paying_back or 0) >= PROBABLE
        opening = f"we recommend {names}" if sure else f"the best prospect is {names}"
        opening = f"{purpose}, {opening}" if purpose else opening
        subject = "Together they" if len(best.includes) > 1 else "It"
        return f"{opening[0].upper()}{opening[1:]}. {subject} {effect(best, show, plural=len(best.includes) > 1)}."
    name, does = f"“{first.name}”", effect(first, show)
    if audit.quote.searched:
        costs = [saving.draws["cost"].median() for saving in audit.measures.values() if "cost" in saving.draws]
        if budget and min(costs, default=0) > (economics.budget or 0):
            return f"No measure is {budget}. The cheapest costs about {show.money.about(min(costs))}."
        if economics.aim != "money":
            gain = "save any energy" if economics.aim == "energy" else "avoid any CO₂"
            return f"No measure {budget or 'here'} would {gain}."
        nearest = f" The nearest is {name}, which {does}." if others and not budget else ""
        subject = f"No measure {budget}".strip()
        return f"{subject} is expected to repay its cost on energy savings alone.{nearest}"
    if (odds := first.chance_of_paying_back) is None:
        return f"Of these measures, {name} does most. It {does}." if others else f"{name} {does}."
    if odds >= LIKELY:
        return f"Start with {name}. It {does}."
    if odds >= UNLIKELY:
        return f"No measure is sure to repay its cost. The best prospect is {name}, which {does}."
    return f"No measure is likely to repay its cost on energy savings alone. The nearest is {name}, which {does}."


def repayment(saving: Saving, audit: Audit, show: Display) -> str:
    """What it saves over its life and whether that repays it, and the chance of each step of a rebate."""
    draws, odds = saving.draws, saving.chance_of_paying_back
    if "lifetime_savings" not in draws:
        return "" if "savings_money" in draws else "Without energy prices, we cannot say whether it repays its cost."
    total = draws["lifetime_savings"]
    does = f"should save {show.money.phrase(total)}" if total.median() >= 0 else f"adds {show.money.phrase(-total)}"
    text = f"Over its life of {life(saving, audit)}, this work {does} in today's money"
    if odds is None:
        most = worth_paying(saving, show)
        return f"{text}. It is very likely to repay a cost of up to {most}." if most else f"{text}."
    cost = "its cost"
    if "extra_cost" in draws:
        extra = show.money.estimate(draws["extra_cost"].clip(lower=0))[0]
        cost = f"the {extra} that it costs over a like-for-like replacement"
    text += f", so it {_odds_in_words(odds)[2]} repay {cost} (chance: {chance(odds)})."
    steps = [f"{percent(step['saving'])} (chance: {chance(step['chance'])})" for step in saving.rebate_steps]
    return text + (f" A rebate depends on cutting the energy used by {' or '.join(steps)}." if steps else "")


def break_even(saving: Saving) -> float | None:
    """The yearly saving at which a measure of median cost just repays it, with discounting, over its life."""
    if "npv" not in saving.draws:
        return None
    draws = saving.draws[saving.draws["savings_money"] != 0]
    worth = (draws["lifetime_savings"] / draws["savings_money"]).median()
    return float(max((draws["lifetime_savings"] - draws["npv"]).median(), 0) / worth) if worth > 0 else None


def common_column(savings: Sequence[Saving]) -> str:
    """The column by which to compare measures: money, if every one of these is known in money; otherwise energy."""
    return "savings_money" if all("savings_money" in saving.draws for saving in savings) else "savings_kwh"


def life(saving: Saving, audit: Audit) -> str:
    """The time over which a measure, or each measure of a package, is valued."""
    lives = sorted({audit.measures[name].life for name in saving.includes} or {saving.life})
    return f"{lives[0]:g} to " * (len(lives) > 1) + f"{lives[-1]:g} year{'' if lives[-1] == 1 else 's'}"


def effect(saving: Saving, show: Display, *, plural: bool = False) -> str:
    """As in "saves about $450 a year (likely $310 to $620)"."""
    column, s = common_column([saving]), "" if plural else "s"
    draws, unit = saving.draws[column], show.money if column == "savings_money" else show.energy()
    if not draws.any():
        return f"make{s} no difference to the bills"
    if draws.median() < 0:
        return f"add{s} {unit.phrase(-draws, ' a year')} to the bills"
    return f"save{s} {unit.phrase(draws, ' a year')}"

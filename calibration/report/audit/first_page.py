"""Page one of an audit, for the building's owner: what to do, what it costs and saves, and how sure that is.

Whatever could grow with the study is cut to a fixed length here and given whole later, so that it stays one page.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd

from calibration.audit.result import Audit, Saving
from calibration.bills.units import fuel_in
from calibration.economics.appraisal import weighted_total
from calibration.plotting import shorten
from calibration.report.audit.advice import featured, life, rank, recommendation, repayment, verdict
from calibration.report.audit.building import end_use_bars
from calibration.report.audit.display import PER_CENT, Display, spaced
from calibration.report.audit.evidence import BILLS_SECTION
from calibration.report.audit.review import REVIEW_SECTION
from calibration.report.audit.savings import SAVINGS_SECTION
from calibration.report.bars import bars
from calibration.report.common import VERIFICATION, named
from calibration.report.document import Block, Bullets, Callout, Heading, Key, KeyFigures, Paragraph, Table
from calibration.report.numbers import prefixed
from calibration.words import counted, listed, number, percent
from simulators.findings import Finding, texts

MAX_ROWS, MAX_WARNINGS, MAX_WARNING_LENGTH = 7, 3, 240
_HOW_SURE = (
    "We matched a computer model of the building to its bills and the weather at the time. Each figure has a likely "
    "range, which should hold the true value nine times out of ten. Figures are for a typical year's weather, with the "
    "building used as it is now."
)
_FOR_OWNERS = {
    "check.prediction": "The model does not follow your bills well.",
    "check.discrepancy": "Your bills differ from what the description of the building would suggest.",
    "check.coverage": "Your bills are outside anything that the building, as it is described, could use.",
    "check.prior_edges": "Your bills suggest that part of the description of the building is wrong. Have it checked.",
    "check.prior_sensitivity": "The savings rest on a guess about the building that the bills cannot check.",
    "check.emulator": "The model was not run often enough to be precise.",
    "fit.not_converged": "The calculation did not settle on an answer.",
    "weather.far_away": "The weather that was used is from a place far from the building.",
    "guideline14": "The model does not follow your bills as closely as the usual standard (ASHRAE Guideline 14) asks.",
    "runs.failed": "Some runs of the model failed, and were left out.",
    "savings.run_failed": "Some runs of the model failed, and were left out.",
}
"""Findings that are written for an auditor, as an owner would say them; by the start of their code."""
_MAKE_ROUGH = ("check.prediction", "check.discrepancy", "check.emulator")


def first_page(audit: Audit, show: Display) -> Iterator[Block]:
    """The blocks of page one."""
    if not audit.trusted:
        yield from _untrusted(audit)
        return
    if done := named(audit.checks, VERIFICATION):
        yield Callout(done[0].verdict, done[0].title, done[0].sentence.partition("\n")[0])
        yield Heading("What was found before the work", 2)
    yield Paragraph(recommendation(audit, show) if audit.measures else _use_today(audit, show), "lead")
    if saving := featured(audit):
        yield KeyFigures(_saving_keys(saving, audit, show))
        yield Paragraph(repayment(saving, audit, show))
    else:
        yield KeyFigures(_baseline_keys(audit, show))
    if warnings := _warnings(audit, "warning"):
        yield Callout("warn", "Before you rely on these results", "\n".join(warnings))
    if audit.measures:
        if saving and "bill_after" in saving.draws and len(audit.measures) + 2 * len(warnings) <= MAX_ROWS:
            bills = {"Now": audit.quote.bills.sum(axis=1), "After the work": saving.draws["bill_after"]}
            yield bars([show.money.row(*bill) for bill in bills.items()], "Your yearly energy bill", "", show.currency)
        yield _measures_table(audit, show)
    else:
        yield end_use_bars(audit, show)
    yield Heading("How sure is this?", 2)
    yield Paragraph(" ".join(filter(None, [_HOW_SURE, _estimated(audit, show), _prices(audit, show)])))


def _untrusted(audit: Audit) -> Iterator[Block]:
    yield Callout("fail", "These results cannot be trusted", "\n".join(_warnings(audit, "failure")))
    yield Paragraph(
        "No measure can be recommended from this assessment." if audit.measures else "No figure can be relied on.",
        "lead",
    )
    yield Paragraph(
        "Take no decision on this report. Your auditor needs to put right what is named above, and run the assessment "
        "again. The pages that follow are there only to help find the cause."
    )
    yield Heading("For your auditor", 2)
    yield Bullets([shorten(text, 2 * MAX_WARNING_LENGTH) for text in texts(audit.findings, "failure")[:MAX_WARNINGS]])
    yield Paragraph(f"See the charts in “{BILLS_SECTION}”. “{REVIEW_SECTION}” gives every warning in full.")


def _for_owner(finding: Finding) -> str:
    """A finding in an owner's words or, failing that, as many of its sentences as there is room for."""
    for code, words in _FOR_OWNERS.items():
        if finding.code.startswith(code):
            rough = finding.level == "warning" and code in _MAKE_ROUGH
            return f"{words[:-1]}, so treat these figures as rough." if rough else words
    text, *more = re.split(r"(?<=[.?]) (?=[A-Z])", finding.text)
    while more and len(text) + len(more[0]) < MAX_WARNING_LENGTH:
        text += f" {more.pop(0)}"
    return shorten(text, MAX_WARNING_LENGTH)


def _warnings(audit: Audit, level: str) -> list[str]:
    lines = list(dict.fromkeys(_for_owner(finding) for finding in audit.findings if finding.level == level))
    if len(lines) > MAX_WARNINGS:
        lines[MAX_WARNINGS:] = [f"“{REVIEW_SECTION}” has {counted(len(lines) - MAX_WARNINGS, 'more ' + level)}."]
    return lines


def _saving_keys(saving: Saving, audit: Audit, show: Display) -> list[Key]:
    draws, keys = saving.draws, []
    if "rebate" in draws:
        key = show.money.key("Cost after rebates", draws["cost"])
        before = f"{show.money.estimate(draws['cost_before_rebates'])[0]} before"
        keys.append(replace(key, note="; ".join(filter(None, [key.note, before]))))
    elif "cost" in draws:
        keys.append(show.money.key("Cost", draws["cost"]))
    changed = [meter for meter in show.meters if saving.by_meter[meter].any()]
    keys.append(_noting_estimates(PER_CENT.key("Energy saved", draws["savings_share"]), show.estimated))
    if "bill_after" in draws:
        now = show.money.key("Yearly bill now", audit.quote.bills.sum(axis=1))
        after = show.money.key("Yearly bill after", draws["bill_after"])
        unbilled = [meter for meter in show.meters if meter in (*show.estimated, *changed) and meter not in show.billed]
        keys += [_noting_estimates(now, show.estimated), _noting_estimates(after, unbilled)]
    if "savings_co2_kg" in draws and (len(keys) < 4 or audit.economics.aim == "co2"):
        keys.append(show.co2.key("CO₂ avoided a year", draws["savings_co2_kg"]))
    return keys


def _noting_estimates(key: Key, estimated: Sequence[str]) -> Key:
    """A figure that counts a fuel with no bills says so."""
    return replace(key, note=f"{key.note}; {listed(estimated, 1)} estimated".lstrip("; ")) if estimated else key


def _baseline_keys(audit: Audit, show: Display) -> list[Key]:
    totals = [
        ("Energy a year", show.energy(), audit.baseline.sum(axis=1)),
        ("Yearly bill", show.money, audit.yearly_bill()),
        ("CO₂ a year", show.co2, weighted_total(audit.bought, audit.economics.co2)),
    ]
    keys = [unit.key(label, draws) for label, unit, draws in totals if draws is not None]
    return [_noting_estimates(key, show.estimated) for key in keys]


def _use_today(audit: Audit, show: Display) -> str:
    fuels = [meter for meter in show.meters if audit.baseline[meter].any()] or list(show.meters)
    amounts = [
        f"{show.energy([fuel]).estimate(audit.baseline[fuel])[0]} of {fuel}"
        + " (estimated)" * (fuel not in show.billed)
        for fuel in fuels
    ]
    text = f"As it stands, the building uses about {listed(amounts)} in a typical year."
    uses = audit.end_uses.median().groupby(level=1).sum() if audit.end_uses.shape[1] else pd.Series()
    if (uses > 0).sum() > 1:
        text += (
            f" The model puts the largest part, {percent(uses.max() / uses.sum())}, down to {spaced(uses.idxmax())}."
        )
    return text


def _estimated(audit: Audit, show: Display) -> str:
    if show.estimated:
        return f"We had no bills for {listed(show.estimated)}, so that part is only the model's estimate."
    if not any(fuel_in(meter) == "electricity" and audit.baseline[meter].any() for meter in show.meters):
        return "The electricity that the building uses today is not counted."
    return ""


def _prices(audit: Audit, show: Display) -> str:
    """The prices behind the money on this page, and which of them are not the owner's own."""
    economics, assumed = audit.economics, set(audit.inputs.loc[audit.inputs["source"] != "", "key"])
    on_tariff = [meter for meter in economics.prices if meter in economics.tariffs]
    prices = [f"your {listed(on_tariff)} tariff{'s' if on_tariff[1:] else ''}"] if on_tariff else []
    for meter in (meter for meter in economics.prices if meter not in on_tariff):
        unit = show.energy([meter])
        each = economics.prices[meter] / unit.factor
        amount = number(each, decimals=2 if each >= 1 or round(each, 3) == round(each, 2) else 3)
        source = " (an assumed average)" if f"bills.{meter}.price" in assumed else ""
        prices.append(f"{meter} at {prefixed(amount, show.currency)} per {unit.name.removesuffix('s')}{source}")
    if not prices:
        return ""
    doubt = "allow for doubt about prices" if economics.uncertain else "do not allow for other prices"
    standing = "" if economics.tariffs else ", without standing charges"
    return f"Money is worked out with {listed(prices, most=4)}{standing}. The ranges {doubt}."


def _reason(name: str, audit: Audit) -> str:
    """Whether a measure is in the best package and, where the search can tell, why not."""
    best, additions, budget = audit.best_package, audit.quote.additions, audit.economics.budget
    assert best
    if name in best.includes:
        return "in the package"
    if name not in additions.index:
        return "left out"
    added = additions.loc[name]
    if added["replaces"]:
        return f"left out: {shorten(added['replaces'][0], 30)} instead"
    if added["npv"] <= 0 and audit.economics.aim == "money":
        return "left out: would not pay"
    over = budget is not None and best.draws["cost"].mean() + added["cost"] > budget
    return "left out: over the budget" if over else "left out"


def _measures_table(audit: Audit, show: Display) -> Table:
    """The measures of the package, and then as many of the others as there is room for."""
    ranked, included = rank(audit), audit.best_package.includes if audit.best_package else ()
    shown = sorted(ranked, key=lambda saving: saving.name not in included)[:MAX_ROWS]

    def row(saving: Saving) -> dict[str, str]:
        draws = saving.draws
        place = f"\n{_reason(saving.name, audit)}" if included else ""
        lifetime = draws.get("lifetime_savings")
        cost = show.money.cell(draws.get("cost"))
        if "extra_cost" in draws:
            whole, extra = (show.money.estimate(draws[name].clip(lower=0))[0] for name in ("cost", "extra_cost"))
            cost = f"{whole}\n{extra} extra"
        return {
            "Each measure by itself": shorten(saving.name, 70) + place,
            "Cost after rebates" if rebated else "Cost": cost,
            "Saves a year": show.money.cell(draws["savings_money"])
            if "savings_money" in draws
            else show.energy().cell(draws["savings_kwh"]),
            "Saves over its life": show.money.cell(None)
            if lifetime is None
            else f"{show.money.estimate(lifetime)[0]}\nin {life(saving, audit)}",
            "Repays its cost?": verdict(saving, show)[0],
        }

    rebated, hidden = any("rebate" in saving.draws for saving in shown), len(ranked) - len(shown)
    notes = [
        f"“{SAVINGS_SECTION}” has {counted(hidden, 'more measure')}." if hidden else "",
        "Measures overlap, so their savings do not simply add up." if len(ranked) > 1 else "",
        "Lifetime savings are in today's money." if "lifetime_savings" in shown[0].draws else "",
        "Comfort, health and resale value are not counted.",
    ]
    table = Table.of(
        list(map(row, shown)), ("Each measure by itself", "Repays its cost?"), " ".join(filter(None, notes))
    )
    return replace(table, verdicts=[verdict(saving, show)[1] for saving in shown])

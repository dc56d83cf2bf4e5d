"""What a study's bills say happened to the building, found before the fit and told in plain words."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import pandas as pd

from calibration.audit.fit.design import Runs
from calibration.audit.fit.errors import HYPERPRIORS, Scale, Timeline, kind_of
from calibration.audit.fit.events import RATES, WRONG_FACTOR, Event, covariances, declared, find_events
from calibration.audit.fit.pilot import Bills, Pilot
from calibration.audit.study.study import Study
from calibration.words import listed
from simulators.errors import InputError
from simulators.findings import Finding

STATUS = {"unusual": "unusual", "moved": "moved", "away": "away", "change": "before change"}
"""What a bill that an event touches is called. The last that applies is shown."""
_SURE = 0.95
_NOTHING = 0.05  # of the least that the building could use: an electricity bill below this is as good as zero
_SOLAR_DIP = 0.5  # of what the runs allow for the sunniest bills, as a share of the darkest


@dataclass(frozen=True, eq=False)
class History:
    """The events on one meter, and the pilot fit that allows for them."""

    events: tuple[Event, ...]
    pilot: Pilot

    @property
    def times(self) -> Timeline:
        return self.pilot.bills.times

    @property
    def scale(self) -> Scale:
        return self.pilot.scale

    @property
    def covariance(self) -> np.ndarray:
        """(n, n), what the events add to that of the bills. A habit is left to the calendar, which forecasts it."""
        return np.sum(covariances([event for event in self.events if event.kind != "habit"], self.pilot), axis=0)

    @property
    def status(self) -> np.ndarray:
        """(n,), one of `STATUS` for each bill, or an empty string for an ordinary one."""
        status = np.full(len(self.times), "", object)
        for kind, word in STATUS.items():
            for event in self.events:
                status[event.touched & (event.kind == kind)] = word
        return status if (status == "").any() else np.full(len(status), "", object)

    @property
    def wrong(self) -> np.ndarray:
        """The positions of the bills that cannot be right."""
        bills = self.pilot.bills
        use, expected = bills.use + bills.generation, self.scale.expected + bills.generation
        far = (use > WRONG_FACTOR * expected) | (WRONG_FACTOR * use < expected)
        return np.flatnonzero(far & (self.status == STATUS["unusual"]))


def find_history(study: Study, runs: Runs, name: str) -> History:
    """The events that the study declares for a meter, and those that its bills show."""
    meter, options = study.meters[name], study.options
    times = Timeline.of(meter.periods, study.weather.mean("temp_air", meter.periods))
    generation = runs.generation[name].mean(axis=0) if name in runs.generation else 0
    use = meter.readings["kwh"].to_numpy()
    bills = Bills(
        times, use / meter.days, runs.kwh[name] / meter.days, generation / meter.days, HYPERPRIORS[kind_of(name)]
    )
    given = [declared("change", times, -np.inf, _number(day)) for day in options.changes]
    given += [declared("away", times, _number(first), _number(last) + 1) for first, last in options.away]
    given = [event for event in given if event.shares.any()]
    if given and np.any([event.touched for event in given], axis=0).all():
        raise InputError(
            f"calibration.changes and calibration.away leave no {name} bill of the building as it is now; the last "
            f"is for {_spans(times, np.array([-1]))}. Check the dates, or add "
            "later bills. To predict the effect of work that is still to come, make it a measure."
        )
    kinds = [kind for kind in RATES if options.find_changes or kind in ("moved", "unusual")]
    # Beside panels that the simulator knows nothing of, no bill can be called odd.
    events, pilot = find_events(bills, given, [] if _solar_signs(study, name, bills) else kinds)
    return History(tuple(events), pilot)


def review_bills(study: Study, runs: Runs) -> tuple[Study, Runs, dict[str, History]]:
    """Find each meter's history, set aside any bill that cannot be right, and add what was found to the study."""
    histories = {}
    for name in study.meters:
        history, findings = find_history(study, runs, name), list(study.findings)
        findings += _net_metering(study, name, history)
        if len(wrong := history.wrong):
            meter = study.meters[name]
            for place in wrong[::-1]:
                reason = f"Out of line with the other bills, which imply about {_implied(history, place)}."
                text = f"{_bill(name, history, place)} was set aside. {reason} Look for a slipped digit or a misread."
                findings.append(Finding("bills.wrong", text, "warning", name))
                meter = meter.without([place], reason)
            study, runs = replace(study, meters={**study.meters, name: meter}), runs.without(name, wrong)
            history = find_history(study, runs, name)
        findings += (finding for event in history.events for finding in _describe(name, event, history))
        meter = replace(study.meters[name], readings=study.meters[name].readings.assign(status=history.status))
        study, histories[name] = replace(study, meters={**study.meters, name: meter}, findings=tuple(findings)), history
    return study, runs, histories


def ordinary_bills(study: Study, histories: Mapping[str, History]) -> Study:
    """The study with only the bills that no event touches."""
    meters = {name: replace(m, readings=m.readings[histories[name].status == ""]) for name, m in study.meters.items()}
    return replace(study, meters=meters)


def _describe(name: str, event: Event, history: History) -> Iterator[Finding]:
    times, pilot, places = history.times, history.pilot, np.flatnonzero(event.touched)
    if not len(places):
        places = np.flatnonzero(event.shares[event.weights.argmax()])
    seems, energy = event.chance < _SURE, pilot.bills.use * times.days
    # Beside the building as it is now, in the same weather.
    now = (pilot.now + pilot.bills.generation)[places] @ times.days[places]
    ratio = (pilot.bills.use + pilot.bills.generation)[places] @ times.days[places] / max(now, 1e-9)
    if event.declared:
        what = "from before a change" if event.kind == "change" else "of a time away"
        text = f"The study marks the {name} bills for {_spans(times, places)} as {what}, so they count for little."
        yield Finding(f"bills.{event.kind}_declared", text, "note", name)
    elif event.kind == "change":
        cuts = np.argsort(days := times.start[(event.shares != 0).sum(axis=1)])
        first, middle, last = (
            _day(day) for day in days[cuts][event.weights[cuts].cumsum().searchsorted([0.05, 0.5, 0.95])]
        )
        when = f"around {middle:%Y-%m-%d}"
        if first != last:
            when = f"between {first:%B %Y} and {last:%B %Y}, {when}"
        size = _percent(1 / max(ratio, 0.01))
        verb = ("fell", "seems to have fallen") if ratio > 1 else ("rose", "seems to have risen")
        text = (
            f"With the weather allowed for, the use of {name} {verb[seems]} by about {size} "
            f"{when}, as after building work or a change of household. Use and savings are for the building as it has "
            "been since. Check that the study describes it as it is now, and offers no work that is already done. If "
            "you know the date, give it as calibration.changes."
        )
        yield Finding("bills.change", text, "warning", name)
    elif event.kind == "away":
        text = (
            f"The {name} bills for {_spans(times, places)} are about {_percent(ratio)} lower than the others imply, "
            "as if nobody was at home. They count for little: use and savings are for a building that is lived in all "
            "year. If it is like this every year, set calibration.find_changes = false."
        )
        yield Finding("bills.away", text, "warning", name)
    elif event.kind == "habit":
        text = f"The {name} bills for {_spans(times, places)} differ from the rest in the same way each year."
        yield Finding("bills.habit", f"{text} That is taken to be a habit, which will go on.", "note", name)
    elif event.kind == "moved":
        text = (
            f"The meter seems to have been read late or estimated on {_day(times.stop[places[0]] - 1):%Y-%m-%d}: the "
            f"{name} bills on either side ({energy[places[0]]:,.0f} and {energy[places[-1]]:,.0f} kWh) are off in "
            "opposite ways. Their sum still counts in full."
        )
        yield Finding("bills.moved", text, "note", name)
    else:
        text = f"{_bill(name, history, places[0])} is unusual: the others imply about {_implied(history, places[0])}."
        yield Finding("bills.unusual", f"{text} It counts for little. Check the figure.", "warning", name)


def _solar_signs(study: Study, name: str, bills: Bills) -> list[str]:
    """What suggests that electricity bills are net of solar panels which the building does not have."""
    meter = study.meters[name]
    if (
        kind_of(name) != "electricity"
        or bills.generation.any()
        or bills.use.mean() > np.median(bills.runs.mean(axis=1))
    ):
        return []
    empty = np.flatnonzero(bills.use < _NOTHING * bills.least)
    signs = ["some are negative"] if (bills.use < 0).any() else []
    # An empty home gives one run of small bills, and panels give them again and again.
    if len(empty) + (meter.set_aside["kwh"] == 0).sum() > 2 and bills.use.mean() < bills.least:
        signs.append("several are next to nothing")
    sun = np.argsort(study.weather.mean("ghi", meter.periods))
    dark, _, sunny = np.array_split(sun, 3)
    if len(sunny) >= 3:
        allowed = np.quantile(bills.runs[:, sunny].mean(axis=1) / bills.runs[:, dark].mean(axis=1).clip(1e-9), 0.01)
        if bills.use[sunny].mean() < min(_SOLAR_DIP * allowed * bills.use[dark].mean(), _SOLAR_DIP * bills.least):
            signs.append("they fall far in the sunniest months")
    return signs


def _net_metering(study: Study, name: str, history: History) -> Iterator[Finding]:
    if signs := _solar_signs(study, name, history.pilot.bills):
        text = (
            f"The {name} bills look net of solar panels ({listed(signs)}), but the building has none. If it does have "
            "panels, describe them: until then its use of electricity, and what any measure saves of it, are too low."
        )
        yield Finding("bills.net_metered", text, "warning", name)


def _number(day: date) -> float:
    return float((day - date(1970, 1, 1)).days)


def _day(number: float) -> pd.Timestamp:
    return pd.Timestamp(number, unit="D")


def _spans(times: Timeline, places: np.ndarray) -> str:
    runs = np.split(places, np.flatnonzero(np.diff(places) > 1) + 1)
    return listed(f"{_day(times.start[run[0]]):%Y-%m-%d} to {_day(times.stop[run[-1]] - 1):%Y-%m-%d}" for run in runs)


def _bill(name: str, history: History, place: int) -> str:
    kwh = history.pilot.bills.use[place] * history.times.days[place]
    return f"The {name} bill for {_spans(history.times, np.array([place]))} ({kwh:,.0f} kWh)"


def _implied(history: History, place: int) -> str:
    return f"{float(f'{history.scale.expected[place] * history.times.days[place]:.2g}'):,.0f} kWh"


def _percent(ratio: float) -> str:
    return f"{5 * round(20 * abs(ratio - 1))}%"

"""Which bills a model is calibrated on, and why the others are merged or left out."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import accumulate, groupby, pairwise
from statistics import median

import numpy as np
import pandas as pd

from calibration.bills.meters import several_meters, with_subject
from calibration.bills.reading import BillRecord, BillTable, split_unusable
from calibration.bills.units import fuel_in
from calibration.readers.clocks import DAY
from calibration.words import counted, listed
from simulators.errors import InputError
from simulators.findings import Finding, Level, texts

MIN_BILL_DAYS = 10
"""Days. A shorter remnant of daily readings says too little to stand as a bill."""


@dataclass(frozen=True, eq=False)
class Bills:
    """One meter's bills, ready to calibrate on.

    Attributes:
        fuel: The meter's name in the study.
        used: `start`, `end` (both included) and `kwh`, oldest first. No two overlap.
        set_aside: `start`, `end`, `kwh`, `action` ("merged" or "left out") and `reason` of every other bill.
        findings: What was assumed.
        step_hours: The length of a reading if the file holds interval data, which `used` sums to calendar months.
        unit: What the file gave the amounts in.
        net: Whether they are import less export, at a building with solar panels.
    """

    fuel: str
    used: pd.DataFrame
    set_aside: pd.DataFrame
    findings: tuple[Finding, ...] = ()
    step_hours: float | None = None
    unit: str | None = None
    net: bool = False

    @property
    def notes(self) -> tuple[str, ...]:
        """The sentences of `findings`."""
        return texts(self.findings)

    @property
    def periods(self) -> np.ndarray:
        """(n, 2) starts and exclusive ends, as simulators take them."""
        return np.column_stack([self.used["start"], self.used["end"] + DAY])


@dataclass(frozen=True, order=True)
class _Bill:
    start: pd.Timestamp
    end: pd.Timestamp
    kwh: float
    estimated: bool = False

    @property
    def days(self) -> int:
        return (self.end - self.start).days + 1

    @property
    def span(self) -> str:
        return f"{self.start:%Y-%m-%d} to {self.end:%Y-%m-%d}"


@dataclass
class _Log:
    """The record of what became of each bill."""

    source: str
    notes: list[Finding]
    entries: list[tuple[pd.Timestamp, pd.Timestamp, float, str, str]] = field(default_factory=list)

    def add(self, bills: Iterable[_Bill], reason: str, action: str = "left out") -> None:
        self.entries += [(bill.start, bill.end, bill.kwh, action, reason) for bill in bills]

    def note(self, code: str, text: str, level: Level = "note") -> None:
        self.notes.append(Finding(code, text, level))

    def without(self, bills: list[_Bill], unwanted: Iterable[bool], reason: str) -> list[_Bill]:
        marked = list(zip(bills, unwanted, strict=True))
        self.add((bill for bill, out in marked if out), reason)
        return [bill for bill, out in marked if not out]


def prepare_bills(
    bills: BillRecord | pd.DataFrame,
    fuel: str,
    exclude: Iterable[tuple[object, object]] = (),
    covered: tuple[object, object] | None = None,
    *,
    solar: bool = False,
) -> Bills:
    """Merge estimated reads, settle overlaps, and leave out what cannot be used.

    Args:
        bills: From `read_bills`, or any table of `start`, `end` (included), `kwh` and optionally `estimated`.
        fuel: The meter's name. A zero is valid unless that is electricity.
        exclude: First and last days of periods to leave out. A bill that touches one is left out whole.
        covered: The first and last day of the weather.
        solar: The building has solar panels, so a bill for electricity may be zero or negative.
    """
    record = _as_record(bills, fuel)
    table, log = record.rows, _Log(record.source, list(record.findings))
    electric = fuel_in(fuel) == "electricity"
    net = electric and (solar or record.net)
    if "meter" in table and table["meter"].nunique() > 1:
        raise several_meters(log.source, list(record.meters))
    log.entries += [(start, end, kwh, "left out", why) for start, end, kwh, why in record.unusable]
    estimated = table.get("estimated", [False] * len(table))
    kept = sorted(set(map(_Bill, table["start"], table["end"], table["kwh"], estimated)))
    step = record.step_hours
    if step is None:
        kept = _close_skipped_days(kept, log)
    kept = _settle_overlaps(kept, log)
    if record.from_read_dates:
        reason = "It is long and low: the bill before it seems to be missing."
        kept = log.without(kept, _follow_missing_bills(kept), reason)
    kept = _merge_estimates(kept, log)
    if step is None:
        kept = _merge_corrections(kept, log)
    for first, last in map(_dates, exclude):
        touching = [bill.start <= last and bill.end >= first for bill in kept]
        kept = log.without(kept, touching, f"The study excludes {first:%Y-%m-%d} to {last:%Y-%m-%d}.")
    if not net:
        kept = _without_negative(kept, electric, log)
    if electric and not net:
        kept = log.without(kept, [not bill.kwh for bill in kept], "No electricity at all is most likely a missed read.")
    if covered is not None:
        first, last = _dates(covered)
        outside = [bill.start < first or bill.end > last for bill in kept]
        kept = log.without(kept, outside, f"The weather covers only {first:%Y-%m-%d} to {last:%Y-%m-%d}.")
    if step is not None:
        kept = _to_months(kept, log)
    aside = pd.DataFrame(log.entries, columns=["start", "end", "kwh", "action", "reason"])
    if not kept:
        reasons = " ".join(aside["reason"].value_counts().index[:2])
        raise InputError(f"{log.source}: no bill is left to calibrate on. {reasons} Check their dates.")
    _note_gaps(kept + [_Bill(*row[:3]) for row in aside.dropna(subset=["start", "end"]).to_numpy()], log)
    used = pd.DataFrame([(bill.start, bill.end, bill.kwh) for bill in kept], columns=["start", "end", "kwh"])
    aside = aside.sort_values("end", kind="stable", ignore_index=True)
    return Bills(fuel, used, aside, with_subject(fuel, log.notes), step, record.unit, net)


def _as_record(bills: BillRecord | pd.DataFrame, fuel: str) -> BillRecord:
    if isinstance(bills, BillRecord):
        return bills
    if missing := [name for name in ("start", "end", "kwh") if name not in bills]:
        raise InputError(f"bills.{fuel}: the table has no column {missing[0]!r}. Pass it through read_bills first.")
    record = (isinstance(bills, BillTable) and bills.record) or BillRecord(bills, f"bills.{fuel}")
    dates = {name: pd.to_datetime(bills[name]) for name in ("start", "end")}
    rows, unusable = split_unusable(bills.assign(**dates))
    if len(wrong := rows.loc[rows["end"] < rows["start"], "start"]):
        raise InputError(f"bills.{fuel}: the bill from {wrong.iloc[0]:%Y-%m-%d} ends before it starts. Correct it.")
    return replace(record, rows=rows, unusable=record.unusable + unusable)


def _dates(span: tuple[object, object]) -> tuple[pd.Timestamp, pd.Timestamp]:
    first, last = map(pd.Timestamp, span)
    if last < first:
        raise InputError(f"The period {first:%Y-%m-%d} to {last:%Y-%m-%d} ends before it starts. Swap its dates.")
    return first, last


def _close_skipped_days(bills: list[_Bill], log: _Log) -> list[_Bill]:
    """Where nearly every bill starts two days after the last one ends, the day between belongs to it."""
    steps = [(after.start - before.end).days for before, after in pairwise(bills)]
    if steps.count(2) < max(2, 0.7 * len(steps)):
        return bills
    log.note("bills.skipped_days", "The file skips a day between bills. That day was counted with the bill after it.")
    return [replace(b, start=b.start - DAY) if step >= 2 else b for b, step in zip(bills, [2, *steps], strict=True)]


def _settle_overlaps(bills: list[_Bill], log: _Log) -> list[_Bill]:
    """A shared read day goes to the earlier bill. Of bills that overlap by more, only actual reads can remain."""
    clusters: list[list[_Bill]] = []
    latest_end, trimmed = pd.Timestamp.min, 0
    for bill in bills:
        if bill.start == latest_end and bill.days > 1 and bill.start > clusters[-1][0].start:
            bill, trimmed = replace(bill, start=bill.start + DAY), trimmed + 1
        if bill.start > latest_end:
            clusters.append([])
        clusters[-1].append(bill)
        latest_end = max(latest_end, bill.end)
    if trimmed:
        text = f"Where a bill starts on the day that another ends ({trimmed}), that day is the earlier's."
        log.note("bills.shared_days", text)
    kept, clashing = [], []
    for cluster in clusters:
        actual = [bill for bill in cluster if not bill.estimated]
        if len(cluster) == 1:
            kept += cluster
        elif actual and all(before.end < after.start for before, after in pairwise(actual)):
            kept += log.without(cluster, [bill.estimated for bill in cluster], "An actual read covers the same days.")
        else:
            clashing += cluster
    if len(clashing) > len(kept):
        raise InputError(
            f"{log.source}: most bills overlap another, from {clashing[0].span}. If they are of several meters, add "
            'a column "meter"; if they are the rates of one meter, add them up.'
        )
    log.add(clashing, "It overlaps another bill, and the file does not say which is right.")
    return kept


def _follow_missing_bills(bills: list[_Bill]) -> list[bool]:
    """With read dates alone, a missing row makes the next bill seem twice as long, at half the daily use."""
    usual, daily = median([bill.days for bill in bills] or [0]), [bill.kwh / bill.days for bill in bills]
    around = [median(daily[max(n - 1, 0) : n] + daily[n + 1 : n + 2] or [0]) for n in range(len(bills))]
    return [b.days > 1.6 * usual and own < 0.75 * near for b, own, near in zip(bills, daily, around, strict=True)]


def _merge_estimates(bills: list[_Bill], log: _Log) -> list[_Bill]:
    """An estimate's error is corrected by the next actual read, so only their sum is known."""
    kept: list[_Bill] = []
    waiting: list[_Bill] = []
    for bill in bills:
        if waiting and bill.start > waiting[-1].end + DAY:
            log.add(waiting, "It is estimated, and a gap comes before the next actual read.")
            waiting = []
        waiting.append(bill)
        if not bill.estimated:
            kept.append(_joined(waiting))
            if len(waiting) > 1:
                log.add(waiting[:-1], f"It is estimated, so it is part of one bill for {kept[-1].span}.", "merged")
                log.add([bill], f"It settles an estimate, so it is part of one bill for {kept[-1].span}.", "merged")
            waiting = []
    log.add(waiting, "It is estimated, and no actual read follows.")
    return kept


def _merge_corrections(bills: list[_Bill], log: _Log) -> list[_Bill]:
    """A bill of a few days that holds weeks of use corrects the one before it, so only their sum is known."""
    highest = max((bill.kwh / bill.days for bill in bills if bill.days >= MIN_BILL_DAYS), default=np.inf)
    kept: list[_Bill] = []
    for bill in bills:
        if kept and kept[-1].end + DAY == bill.start and bill.kwh / bill.days > 3 * highest > 0:
            pair = [kept.pop(), bill]
            kept.append(_joined(pair))
            log.add(pair, f"One seems to correct the other, so they are one bill for {kept[-1].span}.", "merged")
        else:
            kept.append(bill)
    return kept


def _without_negative(bills: list[_Bill], electric: bool, log: _Log) -> list[_Bill]:
    """A negative bill is left out. It also shows that others are not the building's use, which is a failure."""
    if negative := [bill for bill in bills if bill.kwh < 0]:
        cause = (
            "the others are probably net of solar panels, and lower than the use. If there are panels, describe them"
            if electric
            else "an earlier one is probably too high. Enter the two as one, or exclude both"
        )
        log.note("bills.negative", f"The bill for {negative[0].span} is negative, so {cause}.", "failure")
    return log.without(bills, [bill.kwh < 0 for bill in bills], "Its use is negative.")


def _joined(bills: list[_Bill]) -> _Bill:
    return _Bill(bills[0].start, bills[-1].end, sum(bill.kwh for bill in bills))


def _to_months(days: list[_Bill], log: _Log) -> list[_Bill]:
    """Sum each unbroken run of days within a calendar month. Days set aside in a row are listed as one."""
    entries, log.entries = sorted(log.entries, key=lambda entry: (entry[4], entry[1])), []
    for start, end, kwh, *why in entries:
        if log.entries and list((last := log.entries[-1])[3:]) == why and last[1] + DAY == start:
            start, kwh = last[0], kwh + log.entries.pop()[2]
        log.entries.append((start, end, kwh, why[0], why[1]))
    runs = np.cumsum([0] + [after.start > before.end + DAY for before, after in pairwise(days)])
    keyed = groupby(zip(days, runs, strict=False), lambda pair: (pair[0].start.year, pair[0].start.month, pair[1]))
    months = [_joined([day for day, _ in group]) for _, group in keyed]
    log.note("bills.summed_to_months", "Daily readings were summed to calendar months.")
    shortest = min(MIN_BILL_DAYS, median([month.days for month in months] or [0]))
    return log.without(months, [month.days < shortest for month in months], "Too few days to stand as a month.")


def _note_gaps(bills: list[_Bill], log: _Log) -> None:
    starts, ends = zip(*sorted((bill.start, bill.end) for bill in bills), strict=True)
    between = zip(accumulate(ends, max), starts[1:], strict=False)
    if gaps := [_Bill(end + DAY, start - DAY, 0) for end, start in between if start > end + DAY]:
        named = listed((gap.span if gap.days > 1 else f"{gap.start:%Y-%m-%d}" for gap in gaps), most=6)
        log.note("bills.gaps", f"No bill covers {counted(sum(gap.days for gap in gaps), 'day')}: {named}.")

"""Smart-meter data: readings of a day or less, on the site's standard time."""

import logging
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from calibration.bills.meters import Options, Readings, describe_meters, several_meters, with_subject
from calibration.bills.sources import read_meters
from calibration.readers.clocks import DAY, HOUR
from calibration.readers.dates import DateOrder
from calibration.readers.files import Source
from calibration.words import counted, listed
from simulators.errors import InputError
from simulators.findings import Finding


@dataclass(frozen=True, eq=False)
class Intervals:
    """One meter's hours or days: `rows` of `start`, exclusive `end` and `kwh`, and what was left out of them."""

    rows: pd.DataFrame
    findings: tuple[Finding, ...]


def read_intervals(
    path: Source,
    unit: str | None = None,
    fuel: str | None = None,
    *,
    step: Literal["hour", "day"] = "hour",
    timezone: str | None = None,
    utc_offset: float | None = None,
    meter: int | str | None = None,
    column: str | None = None,
    date_order: DateOrder | None = None,
    calorific_value: float | None = None,
    solar: bool = False,
) -> pd.DataFrame:
    """Read interval data from Green Button XML or a table, summed to hours or days.

    A step that is incomplete or holds an estimate is left out. Arguments not listed are those of `read_bills`.

    Args:
        step: What to sum to. It cannot be finer than the file.
        timezone: The IANA zone of stamps that follow daylight saving and state no offset.
        utc_offset: Hours by which the site's standard time is ahead of UTC: that of its weather.

    Returns:
        `start`, exclusive `end` and `kwh`, oldest first, in standard time. What was left out is logged.
    """
    options = Options(unit, fuel, meter, column, date_order, calorific_value, solar)
    intervals = load_intervals(path, options, step, timezone, utc_offset)
    for finding in intervals.findings:
        logging.getLogger(__name__).info("%s", finding.text)
    return intervals.rows


def load_intervals(
    path: Source,
    options: Options,
    step: Literal["hour", "day"] = "hour",
    timezone: str | None = None,
    utc_offset: float | None = None,
) -> Intervals:
    """As `read_intervals`, with the findings."""
    return to_intervals(read_meters(path, options, finest=True), options, step, timezone, utc_offset)


def to_intervals(
    chosen: dict[int, Readings], options: Options, step: str, timezone: str | None, utc_offset: float | None
) -> Intervals:
    """The hours or days of what `read_meters` gave."""
    readings, *others = chosen.values()
    if others:
        raise several_meters(readings.source, describe_meters(chosen))
    if (length := {"hour": HOUR, "day": DAY}.get(step)) is None:
        raise InputError(f'step is {step!r}. It must be "hour" or "day".')
    if readings.step_hours is None or readings.step_hours * HOUR > length:
        raise InputError(f"{readings.source}: its readings are longer than one {step}. Use a coarser resolution.")
    rows = readings.rows
    if readings.stamps:
        standard, _ = readings.stamps.standard(timezone, utc_offset, strict=step == "hour")
        shift = standard - readings.stamps.shown
        rows = rows.assign(start=rows["start"] + shift, end=rows["end"] + shift)
    sums, notes = sum_to_steps(readings, rows[rows["end"] - rows["start"] <= length], length)
    if sums["estimated"].any():
        text = f"Left out {counted(sums['estimated'].sum(), step)} with estimated readings."
        notes.append(Finding("bills.estimates_left_out", text))
    intervals = sums.loc[~sums["estimated"], ["start", "end", "kwh"]].reset_index(drop=True)
    return Intervals(intervals, with_subject(options.fuel, [*readings.findings, *notes]))


def sum_to_steps(readings: Readings, rows: pd.DataFrame, length: pd.Timedelta) -> tuple[pd.DataFrame, list[Finding]]:
    """Add rows up to whole hours or days, with a note if some were incomplete."""
    name = "day" if length == DAY else "hour"
    rows = rows.dropna()
    # On a clock with daylight saving, one Sunday has an hour twice and another has 23 hours.
    sunday = (rows["start"].dt.day_of_week == 6) & rows["start"].dt.month.isin([3, 4, 9, 10, 11]) & (length == DAY)
    twice = sunday & (rows["start"].dt.hour <= 3) & (rows["start"].duplicated().sum() < len(rows) / 10)
    rows = rows.assign(covered=rows["end"] - rows["start"], spare=sunday.astype(int) * HOUR, twice=twice)
    rows = rows[~rows.duplicated() | twice]
    if (clash := rows["start"].duplicated() & ~rows["twice"]).any():
        raise InputError(
            f"{readings.source}, row {clash.idxmax():.0f}: its time repeats an earlier one, with another use. Keep one "
            "meter in the file, or delete one of the two rows."
        )
    steps = rows.groupby(rows["start"].dt.floor(length))
    sums = steps.agg({"kwh": "sum", "estimated": "any", "covered": "sum", "spare": "max"})
    whole = sums[(sums["covered"] - length).abs() <= sums["spare"] + 0.001 * length]
    if whole.empty:
        raise InputError(
            f"{readings.source}: the readings do not cover one whole {name}. Fill in those that are missing, or "
            "download a longer period."
        )
    lost = pd.date_range(sums.index[0], sums.index[-1], freq=length).difference(whole.index)
    days = listed(np.unique(lost.to_numpy("datetime64[D]")).astype(str), most=5)
    text = f"Left out {counted(len(lost), name)} with readings missing: {days}."
    notes = [Finding("bills.readings_missing", text)] if len(lost) else []
    return whole.assign(end=whole.index + length).reset_index()[["start", "end", "kwh", "estimated"]], notes

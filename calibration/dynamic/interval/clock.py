"""Readings by the clock and the calendar."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd


def standard_time(times: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """The same instants on a clock without daylight saving and without a zone. Whole days keep their dates."""
    if times.tz is None or (times == times.normalize()).all():
        return times.tz_localize(None)
    return times.tz_convert(None) + (times[0].utcoffset() - (times[0].dst() or pd.Timedelta(0)))


def means_by(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The mean of the rows of `values` in each of the groups 0, 1, 2, …"""
    sums = [np.bincount(groups, column) for column in np.atleast_2d(values.T)]
    counts = np.bincount(groups)
    return np.reshape(sums, (*values.shape[1:], len(counts))).T / counts.reshape(-1, *[1] * (values.ndim - 1))


def remove_means(groups: np.ndarray, values: np.ndarray) -> None:
    """Take from each row of `values` the mean of its group. It works in place, since years of hours are large."""
    counts = np.bincount(groups)
    for column in np.atleast_2d(values.T):
        column -= (np.bincount(groups, column) / counts)[groups]


def hours_of(times: pd.DatetimeIndex) -> np.ndarray:
    """Hours since 1970, in standard time."""
    return ((standard_time(times) - pd.Timestamp(0)) / pd.Timedelta(hours=1)).to_numpy()


def habits_of(times: pd.DatetimeIndex) -> np.ndarray:
    """For each reading, its hour of the working day or of the weekend; or for daily readings its day of the week."""
    daily = times.normalize().is_unique
    return np.asarray(times.day_of_week if daily else times.hour + 24 * (times.day_of_week >= 5))


class Days(NamedTuple):
    """Readings by their day in standard time.

    Attributes:
        elapsed: The start of each reading, in days since 1970.
        day: For each reading, the position of its day among those below.
        dates: The days that have readings, since 1970.
        first: For each, the position of its first reading.
        counts: For each, its number of readings.
    """

    elapsed: np.ndarray
    day: np.ndarray
    dates: np.ndarray
    first: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, times: pd.DatetimeIndex) -> Self:
        elapsed = hours_of(times) / 24
        dates, first, day, counts = np.unique(np.floor(elapsed), True, True, True)
        return cls(elapsed, day, dates, first, counts)

    @property
    def weekday(self) -> np.ndarray:
        """Of each day; Monday is 0."""
        return (self.dates.astype(int) + 3) % 7


def overview(series: pd.DataFrame) -> pd.DataFrame:
    """Columns of readings by `part`: "day", at days since 1970; and if they are finer "week", at hours of the week."""
    times = pd.DatetimeIndex(series.index)
    by_day = series.groupby((times - pd.Timestamp(0)).days)
    each_day = by_day.size().mode().max()
    parts = {"day": by_day.mean() * each_day}
    if each_day > 1:
        parts["week"] = series.groupby(times.day_of_week * 24 + times.hour).mean()
    return pd.concat(parts, names=["part", "at"]).reset_index()

"""Readings by the clock and the calendar."""

import numpy as np
import pandas as pd


def standard_time(times: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """The same instants on a clock without daylight saving and without a zone. Whole days keep their dates."""
    if times.tz is None or (times == times.normalize()).all():
        return times.tz_localize(None)
    return times.tz_convert(None) + (times[0].utcoffset() - (times[0].dst() or pd.Timedelta(0)))


def means_by(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The mean of the rows of `values` in each of the groups 0, 1, 2, …"""
    return pd.DataFrame(values).groupby(groups).mean().to_numpy().reshape(-1, *values.shape[1:])


def overview(series: pd.DataFrame) -> pd.DataFrame:
    """Columns of readings by `part`: "day", at days since 1970; and if they are finer "week", at hours of the week."""
    times = pd.DatetimeIndex(series.index)
    by_day = series.groupby((times - pd.Timestamp(0)).days)
    each_day = by_day.size().mode().max()
    parts = {"day": by_day.mean() * each_day}
    if each_day > 1:
        parts["week"] = series.groupby(times.day_of_week * 24 + times.hour).mean()
    return pd.concat(parts, names=["part", "at"]).reset_index()

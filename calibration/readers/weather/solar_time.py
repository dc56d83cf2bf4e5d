"""The check of a weather file's clock: its sun must peak at solar noon."""

from dataclasses import replace

import numpy as np
import pandas as pd

from calibration.readers.clocks import HOUR
from calibration.readers.weather.observations import SUN, Observations
from simulators.errors import InputError

MAX_ERROR = 1.75
"""Hours. A stamp at the end of its hour explains one, and a morning's haze a little more."""
MIN_DAYS = 10
WARMEST_AFTER_NOON = 2.75
"""Hours by which the day's cycle of temperature usually peaks after solar noon, give or take one and a half."""
_EQUATION_OF_TIME = np.array([-9, -14, -9, 0, 3, -1, -6, -4, 5, 14, 15, 5]) / 60
"""Hours by which a sundial is ahead of mean time, on average in each month."""


def on_solar_time(part: Observations, longitude: float | None, utc_offset: float, movable: bool) -> Observations:
    """Hourly weather, moved so that its sun peaks at solar noon, or refused if its stated clock cannot be right.

    Args:
        part: The file's weather, by the start of each hour.
        longitude: Degrees east, if known.
        utc_offset: Of the site's standard time.
        movable: Whether the format leaves open what a stamp means, as a table does and an EPW file does not.
    """
    noon = 12 + (0 if longitude is None else (utc_offset - longitude / 15 + 12) % 24 - 12)
    sun = next((name for name in SUN if name in part.values and part.values[name].max() > 50), None)
    if sun is None:
        return part if part.clock_stated or longitude is None else _by_temperature(part, noon, utc_offset)
    late = _hours_late(part.values[sun], noon)
    if late.empty:
        return part
    typical = float(late.median())
    if part.clock_stated and longitude is not None and abs(typical) > MAX_ERROR:
        raise InputError(
            f"{part.source}: its sun peaks {abs(typical):.1f} hours {'after' if typical > 0 else 'before'} solar noon "
            f"at longitude {longitude:g}, so the longitude or the clock that it states is wrong. West is negative. "
            "Correct the longitude, or the time zone in the file or the study."
        )
    if not movable or (longitude is None and abs(typical) < MAX_ERROR):
        return part
    # On a clock with daylight saving, the months fall into two groups an hour apart.
    summer = late > late.quantile([0.2, 0.8]).mean()
    apart = late[summer].median() - late[~summer].median() > 0.7
    halves = (2 * (late.groupby(summer).transform("median") if apart else 0 * late + typical)).round()
    halves = halves.where((halves.abs() > 1) | (abs(typical) > 0.35) | apart, 0).reindex(range(1, 13)).ffill().bfill()
    return _moved(part, halves) if halves.any() else part


def _hours_late(sun: pd.Series, noon: float) -> pd.Series:
    """By month, the hours from solar noon to the middle of the brightest days, from -12 to 12."""
    sun = sun.dropna()
    hours = sun.groupby([sun.index.month, sun.index.hour])
    bright = hours.quantile(0.9).unstack().reindex(columns=range(24))
    bright = bright[(hours.size().groupby(level=0).median() >= MIN_DAYS) & (bright.max(axis=1) > 50)]
    # A file may leave out its nights, but one with a row every three hours says too little.
    bright = bright[(bright > 0).sum(axis=1) >= 6].fillna(0)
    return (_peak(bright) - noon + _EQUATION_OF_TIME[bright.index - 1] + 12) % 24 - 12


def _peak(cycles: pd.DataFrame) -> pd.Series:
    """The hour at which the first harmonic of each row of 24 hourly means peaks."""
    wave = cycles.to_numpy() @ np.exp(2j * np.pi * (np.arange(24) + 0.5) / 24)
    return pd.Series(np.angle(wave) * 12 / np.pi, cycles.index)


def _moved(part: Observations, halves: pd.Series) -> Observations:
    """Take so many half hours off each month's stamps. Half an hour means instants, two of which make a mean."""
    times = pd.DatetimeIndex(part.values.index)
    late = halves.to_numpy()[times.month - 1]
    values = part.values.set_axis(times - pd.to_timedelta(late // 2, unit="h"))
    if (late % 2).any():
        instants = pd.Series(late % 2 == 1, values.index).groupby(level=0).any()
        values = values.groupby(level=0).mean()
        names = [name for name in SUN if name in values]
        following = values[names].reindex(values.index + HOUR).set_axis(values.index).fillna(values[names])
        values[names] = values[names].mask(instants, (values[names] + following) / 2, axis=0)
    amounts = " or ".join(f"{abs(half) / 2:g}" for half in sorted(halves[halves != 0].unique()))
    text = (
        f"The weather's times were moved {amounts} h {'earlier' if halves.sum() > 0 else 'later'}"
        f"{'' if halves.nunique() == 1 else ', by season'}, so that its sun peaks at solar noon."
    )
    return replace(part, values=values).noted("weather.clock_moved", text)


def _by_temperature(part: Observations, noon: float, utc_offset: float) -> Observations:
    """With no sun in the file, the hour of the day's highest temperature shows whether unlabelled stamps are in UTC."""
    air = part.values["temp_air"].dropna()
    hours = air.groupby(pd.DatetimeIndex(air.index).hour)
    if len(hours) < 24 or hours.size().min() < 2 * MIN_DAYS or np.ptp(hours.mean()) < 2:
        return part
    late = _peak(hours.mean().to_frame().T).iloc[0] - noon - WARMEST_AFTER_NOON
    as_local, as_utc = (abs((hours + 12) % 24 - 12) for hours in (late, late + utc_offset))
    if as_local < 3 or as_utc > 2:
        return part
    text = "The weather's times were taken to be in UTC, since its days are then warmest in the afternoon."
    values = part.values.set_axis(part.values.index + round(utc_offset) * HOUR)
    return replace(part, values=values).noted("weather.clock_moved", text)

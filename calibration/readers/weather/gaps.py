"""Filling the holes in hourly weather, and saying so."""

import numpy as np
import pandas as pd

from calibration.readers.clocks import HOUR
from calibration.readers.weather.estimation import estimate, with_humidity
from calibration.readers.weather.observations import POSSIBLE, SUN
from calibration.words import counted, listed
from simulators.findings import Finding

LINE_HOURS = 6
SHORT_HOURS = 72
_WORDS = {
    "temp_dew": "humidity",
    "relative_humidity": "humidity",
    "pressure": "air pressure",
    "wind_speed": "wind",
    "ghi": "sunshine",
    "dni": "direct and diffuse sun",
    "dhi": "direct and diffuse sun",
    "ghi_infrared": "sky radiation",
}


def fill(
    measured: pd.DataFrame, site: dict[str, float]
) -> tuple[pd.DataFrame, list[Finding], tuple[tuple[pd.Timestamp, pd.Timestamp], ...]]:
    """Make hourly values complete.

    A hole of up to six hours is bridged by a line, and one of up to three days from the same hour of the days on
    either side. So is a longer hole in the temperature, which is also returned as a gap that no bill may touch. What
    else is still missing is estimated from the temperature.

    Args:
        measured: Some columns of `Weather.hourly`, sorted, with a temperature in the first and the last row.
        site: `latitude`, `longitude`, `altitude` and `utc_offset`.

    Returns:
        The complete table, notes on what was done, and the long gaps as starts and exclusive ends.
    """
    times = pd.date_range(measured.index[0], measured.index[-1], freq="h", unit="us")
    hourly = measured.reindex(index=times, columns=list(POSSIBLE))
    hourly[SUN] = hourly[SUN].to_numpy().clip(0)
    hourly["wind_direction"] = hourly["wind_direction"].ffill().fillna(0)
    if (hourly["temp_dew"].isna() != hourly["relative_humidity"].isna()).any():
        hourly = with_humidity(hourly)
    holes = hourly.isna()
    if not holes.any(axis=None):
        return hourly, [], ()
    lengths = _run_lengths(holes["temp_air"].to_numpy())
    long, short = lengths > SHORT_HOURS, (lengths > 0) & (lengths <= SHORT_HOURS)
    edges = np.flatnonzero(np.diff(long, prepend=False, append=False)).reshape(-1, 2)
    gaps = tuple((times[first], times[stop - 1] + HOUR) for first, stop in edges)
    partly = holes.columns[holes.any() & ~holes.all()]
    hourly = hourly.assign(**{name: _bridged(hourly[name].to_numpy(), name) for name in partly})
    notes = []
    if short.any():
        text = (
            f"The temperature was filled in for {counted(int(short.sum()), 'hour')}, the first on "
            f"{times[short.argmax()]:%Y-%m-%d}, from the times around. The longest gap was {lengths[short].max()} h."
        )
        notes.append(Finding("weather.temperature_filled", text))
    if (others := (holes[partly] & hourly[partly].notna()).any(axis=1) & ~holes["temp_air"]).any():
        text = f"Missing sun, humidity, pressure or wind was filled in for {counted(others.sum(), 'hour')}."
        notes.append(Finding("weather.values_filled", text))
    if gaps:
        spans = listed((f"{start:%Y-%m-%d} to {end - HOUR:%Y-%m-%d}" for start, end in gaps), most=5)
        notes.append(Finding("weather.long_gaps", f"The weather has long gaps, which no bill may need: {spans}."))
    if (lacking := hourly.isna()).any(axis=None):
        if lacking[~long].any(axis=None):
            notes.append(Finding("weather.estimated", _estimated(lacking[~long])))
        hourly = estimate(hourly, **site)
    return hourly, notes, gaps


def _run_lengths(holes: np.ndarray) -> np.ndarray:
    """For each missing hour, the length of its run; 0 for the others."""
    runs = np.cumsum(~holes)
    return np.bincount(runs, holes).astype(int)[runs] * holes


def _bridged(values: np.ndarray, name: str) -> np.ndarray:
    lengths, line, by_hour = _run_lengths(np.isnan(values)), _interpolated(values), np.empty(len(values))
    for hour in range(24):
        by_hour[hour::24] = _interpolated(values[hour::24])
    by_line = lengths <= (2 if name in SUN else LINE_HOURS)  # a longer line would put sun into the night
    filled = np.where(by_line | np.isnan(by_hour), line, by_hour)
    return filled if name == "temp_air" else np.where(lengths <= SHORT_HOURS, filled, np.nan)


def _interpolated(values: np.ndarray) -> np.ndarray:
    known = np.flatnonzero(~np.isnan(values))
    return np.interp(np.arange(len(values)), known, values[known]) if known.size else values


def _estimated(lacking: pd.DataFrame) -> str:
    names = list(dict.fromkeys(word for name, word in _WORDS.items() if lacking[name].any()))
    if "sunshine" in names:
        names = [name for name in names if name != _WORDS["dni"]]
    share = lacking.any(axis=1).mean()
    part = f" for {share:.0%} of the hours" if 0.005 < share < 0.995 else ""
    return f"{listed(names).capitalize()}: not in the weather{part}, so estimated from the temperature and the site."

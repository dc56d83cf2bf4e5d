"""Filling the holes in hourly weather, and saying so."""

import numpy as np
import pandas as pd

from calibration.readers.clocks import HOUR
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
    hourly[SUN] = hourly[SUN].clip(lower=0)
    hourly["wind_direction"] = hourly["wind_direction"].ffill().fillna(0)
    if (hourly["temp_dew"].isna() != hourly["relative_humidity"].isna()).any():
        from calibration.readers.weather.estimation import with_humidity  # pvlib is slow to import

        hourly = with_humidity(hourly)
    holes = hourly.isna()
    if not holes.any(axis=None):
        return hourly, [], ()
    lengths = _lengths(holes["temp_air"])
    long = pd.Series(lengths > SHORT_HOURS, times)
    starts, ends = times[long & ~long.shift(1, fill_value=False)], times[long & ~long.shift(-1, fill_value=False)]
    gaps = tuple(zip(starts, ends + HOUR, strict=True))
    hourly = hourly.assign(**{name: _bridge(hourly[name]) for name in hourly if holes[name].any()})
    notes = []
    if (short := holes["temp_air"] & ~long).any():
        notes.append(
            Finding(
                "weather.temperature_filled",
                f"The temperature was filled in for {counted(short.sum(), 'hour')}, the first on "
                f"{short.idxmax():%Y-%m-%d}, from the times around. The longest gap was {lengths[short].max()} h.",
            )
        )
    if (others := (holes & hourly.notna()).any(axis=1) & ~holes["temp_air"]).any():
        notes.append(
            Finding(
                "weather.values_filled",
                f"Missing sun, humidity, pressure or wind was filled in for {counted(others.sum(), 'hour')}.",
            )
        )
    if gaps:
        spans = listed((f"{start:%Y-%m-%d} to {end - HOUR:%Y-%m-%d}" for start, end in gaps), most=5)
        notes.append(Finding("weather.long_gaps", f"The weather has long gaps, which no bill may need: {spans}."))
    if hourly.isna().any(axis=None):
        from calibration.readers.weather.estimation import estimate  # pvlib is slow to import

        if (lacking := hourly[~long].isna()).any(axis=None):
            notes.append(Finding("weather.estimated", _estimated(lacking)))
        hourly = estimate(hourly, **site)
    return hourly, notes, gaps


def _lengths(holes: pd.Series) -> np.ndarray:
    """For each missing hour, the length of its run; 0 for the others."""
    return (holes.groupby((~holes).cumsum()).transform("sum") * holes).to_numpy()


def _bridge(values: pd.Series) -> pd.Series:
    if values.isna().all():
        return values
    lengths = _lengths(values.isna())
    line = values.interpolate(limit_direction="both")
    by_hour = values.groupby(pd.DatetimeIndex(values.index).hour).transform(
        lambda same_hour: same_hour.interpolate(limit_direction="both")
    )
    # A line through the night would light it up.
    filled = line.where(lengths <= (2 if values.name in SUN else LINE_HOURS), by_hour.fillna(line))
    return filled if values.name == "temp_air" else filled.where(lengths <= SHORT_HOURS)


def _estimated(lacking: pd.DataFrame) -> str:
    names = list(dict.fromkeys(word for name, word in _WORDS.items() if lacking[name].any()))
    if "sunshine" in names:
        names = [name for name in names if name != _WORDS["dni"]]
    share = lacking.any(axis=1).mean()
    part = f" for {share:.0%} of the hours" if 0.005 < share < 0.995 else ""
    return f"{listed(names).capitalize()}: not in the weather{part}, so estimated from the temperature and the site."

"""Weather from another source, given the same bias as the weather that a model was calibrated in.

Calibration absorbs the bias of estimated sun, wind and sky, which is several per cent of a home's heating. It would
come back in any prediction for weather in which other quantities are estimated.
"""

from collections.abc import Set
from dataclasses import replace

import numpy as np
import pandas as pd

from calibration.readers.weather.estimation import daily_cycle, estimate
from simulators.findings import Finding
from simulators.weather import Weather

_SCALED = ("ghi", "dni", "dhi", "ghi_infrared", "wind_speed", "pressure")
_ESTIMATED = Finding(
    "weather.bias_matched",
    "What the weather of the bills lacks was estimated here in the same way, so that the two compare.",
)
_ADJUSTED = Finding(
    "weather.bias_matched",
    "What is estimated here was scaled, month by month, to agree with the measured weather of the bills.",
)


def match_bias(weather: Weather, reference: Weather) -> Weather:
    """`weather` as the source of `reference` would have given it. If the two are alike, it is returned as it is."""
    ours, theirs = set(weather.estimated), set(reference.estimated)
    if theirs - ours:
        hourly = _with_estimates(weather, ours | theirs)
        estimated = tuple(sorted(ours | theirs))
        weather = replace(weather, hourly=hourly, estimated=estimated, findings=(*weather.findings, _ESTIMATED))
    if names := [name for name in _SCALED if name in ours - theirs]:
        measured, guessed = (
            hours[names].groupby(pd.DatetimeIndex(hours.index).month).mean()
            for hours in (reference.hourly, _with_estimates(reference, ours | theirs))
        )
        ratios = (measured / guessed).clip(0.25, 4).reindex(pd.DatetimeIndex(weather.hourly.index).month).fillna(1)
        hourly = weather.hourly.assign(**{name: weather.hourly[name] * ratios[name].to_numpy() for name in names})
        weather = replace(
            weather, hourly=hourly, estimated=reference.estimated, findings=(*weather.findings, _ADJUSTED)
        )
    return weather


def _with_estimates(weather: Weather, names: Set[str]) -> pd.DataFrame:
    """The hourly values, with these estimated from the others."""
    hourly = weather.hourly.assign(**dict.fromkeys(names, np.nan))
    if "temp_air" in names:
        hourly["temp_air"] = daily_cycle(weather.hourly[["temp_air"]].resample("D").mean())["temp_air"]
    return estimate(hourly, weather.latitude, weather.longitude, weather.altitude, weather.utc_offset)

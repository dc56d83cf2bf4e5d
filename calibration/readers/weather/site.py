"""Where the weather is from."""

import numpy as np
import pandas as pd

from simulators.errors import InputError
from simulators.weather import Weather

MAX_DISTANCE = 250.0
"""km. Typical years are published for stations about 100 km apart, so there is nearly always a nearer one."""
MAX_CLIMATE_GAP = 4.0
"""K, on average over the months. One year differs from its climate by 1 to 2 K in this measure."""
_EARTH_RADIUS = 6371.0


def check_same_place(typical: Weather, billed: Weather, key: str = "weather.typical") -> None:
    """Refuse a typical year of another place than the billed weather, judged by position and by temperature."""
    remedy = (
        "Give a typical year of the building's own town, or leave it out and fetch ten years with `koh weather`. "
        f'If it is meant, add "{key}" to confirm.'
    )
    if (far := distance(typical, billed)) > MAX_DISTANCE:
        raise InputError(
            f"{key} is the weather of another place: {typical.latitude:.2f}, {typical.longitude:.2f} is {far:,.0f} km "
            f"from the billed weather's {billed.latitude:.2f}, {billed.longitude:.2f}. {remedy}"
        )
    gaps = (_monthly(typical) - _monthly(billed)).dropna()
    if len(gaps) >= 6 and abs(gaps.mean()) > MAX_CLIMATE_GAP:
        raise InputError(
            f"{key} is {abs(gaps.mean()):.1f} K {'warmer' if gaps.mean() > 0 else 'colder'} than the billed weather "
            f"in the same months, so it is probably of another place or height. {remedy}"
        )


def distance(one: Weather, other: Weather) -> float:
    """The great-circle distance in km; from north to south only, if a longitude was assumed."""
    north, other_north, east = np.radians([one.latitude, other.latitude, one.longitude - other.longitude])
    if any(finding.code == "weather.longitude_assumed" for finding in (*one.findings, *other.findings)):
        east = 0.0
    haversine = np.sin((north - other_north) / 2) ** 2 + np.cos(north) * np.cos(other_north) * np.sin(east / 2) ** 2
    return float(2 * _EARTH_RADIUS * np.arcsin(np.sqrt(haversine)))


def _monthly(weather: Weather) -> pd.Series:
    months = weather.hourly["temp_air"].groupby(pd.DatetimeIndex(weather.hourly.index).month)
    return months.mean()[months.size() > 20 * 24]

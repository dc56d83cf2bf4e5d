"""Where the weather is from."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from simulators.errors import InputError
from simulators.weather import Weather

type Position = tuple[float | None, float | None]
"""Degrees north and east."""

LIMITS = {"latitude": 90, "longitude": 180, "altitude": 9000, "utc_offset": 14}
MAX_DISTANCE = 250.0
"""km. Typical years are published for stations about 100 km apart, so there is nearly always a nearer one."""
MAX_CLIMATE_GAP = 4.0
"""K, on average over the months. One year differs from its climate by 1 to 2 K in this measure."""
_EARTH_RADIUS = 6371.0


class Place(NamedTuple):
    """A postcode's degrees north and east, its IANA time zone (or ""), and its town."""

    latitude: float
    longitude: float
    timezone: str
    name: str


def locate_postcode(postcode: str) -> Place:
    """The place of a US ZIP code, from a list on this computer."""
    import zipcodes

    code = re.fullmatch(r"\s*([0-9]{5})(-?[0-9]{4})?\s*", str(postcode))
    found = next((one for one in (zipcodes.matching(code[1]) if code else []) if float(one["lat"] or 0)), None)
    if found is None:
        raise InputError(
            f"The postcode {postcode!r:.20} is not a US ZIP code with a known place. Give its five digits or, for any "
            "other country, --latitude and --longitude."
        )
    return Place(float(found["lat"]), float(found["long"]), found["timezone"], f"{found['city']}, {found['state']}")


def check_same_place(typical: Weather, billed: Weather) -> None:
    """Refuse a typical year of another place than the billed weather, judged by position and by temperature."""
    remedy = (
        "Give a typical year of the building's own town, or leave it out and fetch ten years with `koh weather`. "
        'If it is meant, add "weather.typical" to confirm.'
    )
    if (far := distance(position(typical), position(billed))) > MAX_DISTANCE:
        raise InputError(
            f"weather.typical is the weather of another place: {typical.latitude:.2f}, {typical.longitude:.2f} is "
            f"{far:,.0f} km from the billed weather's {billed.latitude:.2f}, {billed.longitude:.2f}. {remedy}"
        )
    gaps = (_monthly(typical) - _monthly(billed)).dropna()
    if len(gaps) >= 6 and abs(gaps.mean()) > MAX_CLIMATE_GAP:
        raise InputError(
            f"weather.typical is {abs(gaps.mean()):.1f} K {'warmer' if gaps.mean() > 0 else 'colder'} than the billed "
            f"weather in the same months, so it is probably of another place or height. {remedy}"
        )


def check_limits(site: Mapping[str, float]) -> None:
    """Refuse a latitude, a longitude or an altitude that no place has."""
    for name, value in site.items():
        if not abs(value) <= LIMITS[name]:
            raise InputError(f"The {name} is {value}. It must lie between -{LIMITS[name]} and {LIMITS[name]}.")


def distance(one: Position, other: Position) -> float:
    """The km between two positions: from north to south only if a longitude is unknown, and 0 if a latitude is."""
    if one[0] is None or other[0] is None:
        return 0.0
    apart = 0.0 if one[1] is None or other[1] is None else one[1] - other[1]
    north, other_north, east = np.radians([one[0], other[0], apart])
    haversine = np.sin((north - other_north) / 2) ** 2 + np.cos(north) * np.cos(other_north) * np.sin(east / 2) ** 2
    return float(2 * _EARTH_RADIUS * np.arcsin(np.sqrt(haversine)))


def position(weather: Weather) -> Position:
    """Where the weather is from, as far as that was stated and not assumed."""
    codes = {finding.code for finding in weather.findings}
    if "weather.latitude_assumed" in codes:
        return None, None
    return weather.latitude, None if "weather.longitude_assumed" in codes else weather.longitude


def _monthly(weather: Weather) -> pd.Series:
    months = weather.hourly["temp_air"].groupby(pd.DatetimeIndex(weather.hourly.index).month)
    return months.mean()[months.size() > 20 * 24]

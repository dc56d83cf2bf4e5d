"""Daily profiles of a home, in thousandths of a day's use, from ANSI/RESNET/ICC 301-2022 and the Building America
House Simulation Protocols as OpenStudio-HPXML tabulates them.

Uses that move alike share a profile, since every further profile costs time in each run.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np

from simulators.building.climate import Climate
from simulators.building.components import Number, Place
from simulators.building.uses.ambient import DAYS_A_YEAR, relative_rise, space_temperature


@dataclass(frozen=True)
class Profile:
    """When something is in use. Only proportions count: the profile is scaled to a yearly mean of 1.

    Attributes:
        weekday: The level in each hour of the day.
        weekend: The same for Saturday and Sunday, if it differs.
        monthly: The level in each month, from January.
        follows: What else moves it. "daylight" is higher in winter; "mains" is fuel for hot water. "warm months" is
            off in months below 17.2 °C and "space temperature" rises with the warmth of its space: for those two, 1
            is the level in season and the level on the energy label.
    """

    weekday: tuple[float, ...] = (1.0,) * 24
    weekend: tuple[float, ...] | None = None
    monthly: tuple[float, ...] | None = None
    follows: Literal["", "daylight", "mains", "warm months", "space temperature"] = ""


@lru_cache(maxsize=128)
def hourly_level(site: Climate, profile: Profile, place: Place) -> np.ndarray:
    """A profile in each of the weather's hours. `place` matters only to one that follows its temperature."""
    days = np.array([profile.weekday, profile.weekend or profile.weekday])
    level = _relative(days, np.array([[5], [2]]))[site.weekend.astype(int), site.hour]
    if profile.monthly:
        level = level * _relative(np.array(profile.monthly), 1.0)[site.month - 1]
    match profile.follows:
        case "daylight":  # a fifth above the mean at midwinter (ANSI/RESNET/ICC 301), and less so in the tropics
            midwinter = np.cos(2 * np.pi * (site.day_of_year + 5) / DAYS_A_YEAR)
            return level * (1 + 0.2 * midwinter * np.clip(site.weather.latitude / 40, -1, 1))
        case "mains":  # three quarters of the fuel warms mains water; the rest is lost whatever the season
            return level * (0.25 + 0.75 * relative_rise(site))
        case "warm months":
            return level * site.warm_months
        case "space temperature":  # the daily mean of ANSI/RESNET/ICC 301-2022 Addendum C, which is in °F
            return level * np.maximum(-0.3362 + 0.01733 * (1.8 * space_temperature(site, place) + 32), 0)
    return level


def _relative(levels: np.ndarray, weights: Number) -> np.ndarray:
    mean = np.average(levels, weights=np.broadcast_to(weights, levels.shape))
    return levels / mean if mean else levels


def _levels(text: str) -> tuple[float, ...]:
    return tuple(map(float, text.split()))


CONSTANT = Profile()
PEOPLE = Profile(_levels("35 35 35 35 35 59 82 55 27 14 14 14 14 14 19 27 41 55 68 82 82 70 53 35"))
LIGHTING = Profile(
    _levels("12 10 10 10 11 18 30 38 41 41 39 37 36 35 37 41 50 65 86 106 110 79 40 18"), follows="daylight"
)
OUTDOOR_LIGHTING = Profile(
    _levels("40 37 37 35 35 39 44 41 31 25 24 24 25 28 30 35 44 56 64 68 70 65 56 47"), follows="daylight"
)
PLUG_LOADS = Profile(_levels("36 36 36 36 36 36 38 41 42 42 42 42 42 42 42 44 47 50 51 50 48 44 40 37"))
TELEVISION = Profile(_levels("14 7 4 3 4 6 10 15 20 25 28 31 33 38 42 46 54 62 80 110 132 125 77 34"))
COOKING = Profile(_levels("8 8 8 8 8 15 23 39 46 46 46 54 62 46 39 54 76 134 114 58 39 31 23 15"))
LAUNDRY = Profile(_levels("10 6 4 2 4 6 16 32 48 68 78 81 74 67 58 61 55 54 51 51 52 54 44 24"))
REFRIGERATOR = Profile(follows="space temperature")
FREEZER = Profile(monthly=_levels("837 835 1084 1084 1084 1096 1096 1096 1096 931 925 837"))
CEILING_FANS = Profile((57.0,) * 7 + (24.0,) * 11 + (52.0,) + (57.0,) * 5, follows="warm months")
EVENING = Profile(_levels("44 23 19 15 16 18 26 33 33 32 33 33 32 32 32 33 45 57 66 76 81 86 75 65"))
POOL = Profile(
    _levels("3 3 3 4 8 15 26 44 84 121 127 121 120 90 75 61 37 23 13 8 4 3 3 3"),
    monthly=_levels("1154 1161 1013 1010 1013 888 883 883 888 978 974 1154"),
)
SPA = Profile(_levels("24 29 24 29 47 67 57 24 24 19 15 14 14 14 24 58 126 122 68 61 51 43 24 24"))
HOT_WATER = Profile(_levels("12 6 4 5 10 34 78 86 80 67 56 47 40 35 33 31 38 51 60 60 55 48 38 26"))

"""The temperatures that loads and water heaters depend on: of the mains, and of the places where they stand."""

from functools import lru_cache

import numpy as np
import pandas as pd

from simulators.building.house import Place
from simulators.weather import Weather

TAP_TEMPERATURE = 40.6  # °C
YEAR = 365.25  # days

# How far each place is from the rooms' temperature towards the outdoor air's; halfway if it is not listed. Our
# judgement, in the manner of the temperature factors of ISO 13789.
_EXPOSURE = {
    Place.LIVING: 0.0,
    Place.NEIGHBOUR: 0.0,
    Place.HEATED_COMMON: 0.1,
    Place.BASEMENT: 0.3,
    Place.UNVENTED_CRAWLSPACE: 0.3,
    Place.UNVENTED_ATTIC: 0.7,
    Place.VENTED_ATTIC: 0.8,
    Place.NON_FREEZING: 0.8,
    Place.OUTSIDE: 1.0,
}


@lru_cache(maxsize=8)
def mains_temperature(weather: Weather) -> tuple[float, np.ndarray]:
    """The yearly mean and the hourly values of the cold water's temperature, °C (Burch and Christensen 2007).

    The correlation damps and delays the air's yearly wave. A wave typical of the latitude, worth a few days of data,
    settles the fit of that wave when the weather spans only a season.
    """
    days = np.asarray((weather.hourly.index - pd.Timestamp("2000-07-20")).total_seconds()) / 86400
    angle, weight = 2 * np.pi * days / YEAR, 10.0
    design = np.vstack([np.column_stack([np.ones_like(angle), np.cos(angle), np.sin(angle)]), weight * np.eye(3)[1:]])
    target = np.append(weather.hourly["temp_air"], [weight * 0.25 * weather.latitude, 0])
    mean, cosine, sine = np.linalg.lstsq(design, target)[0]
    warmth = 1.8 * np.clip(mean, -5, 28) + 32 - 44  # the correlation is in °F
    angle -= 2 * np.pi * (35 - warmth) / YEAR
    middle = float(min(mean, 28) + 6 / 1.8)
    return max(middle, 0), np.maximum(
        middle + (0.4 + 0.01 * warmth) * (cosine * np.cos(angle) + sine * np.sin(angle)), 0
    )


@lru_cache(maxsize=32)
def space_temperature(weather: Weather, place: Place) -> np.ndarray:
    """Roughly how warm it is around a tank or a refrigerator, °C.

    The rooms float some 8 K above the day's mean between usual thermostat settings. An error of 1 K here moves a
    tank's loss by 3% and a refrigerator's use by as much, which is too little to put them in the thermal network.
    """
    air = weather.hourly["temp_air"]
    rooms = np.clip(air.rolling(24, center=True, min_periods=1).mean().to_numpy() + 8, 20, 25)
    return rooms + _EXPOSURE.get(place, 0.5) * (air.to_numpy(float) - rooms)


def relative_rise(weather: Weather) -> np.ndarray:
    """The rise from the mains to the tap in each hour, over its yearly mean."""
    mean, mains = mains_temperature(weather)
    return np.maximum(TAP_TEMPERATURE - mains, 0) / (TAP_TEMPERATURE - mean)

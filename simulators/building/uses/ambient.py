"""The temperatures that loads and water heaters depend on: of the mains, and of the places where they stand."""

from functools import lru_cache

import numpy as np

from simulators.building.climate import Climate
from simulators.building.components import Place

TAP_TEMPERATURE = 40.6  # °C
DAYS_A_YEAR = 365.25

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
def mains_temperature(site: Climate) -> tuple[float, np.ndarray]:
    """The yearly mean and the hourly values of the cold water's temperature, °C (Burch and Christensen 2007).

    The correlation damps and delays the air's yearly wave.
    """
    mean, amplitude = site.air_wave
    warmth = 1.8 * np.clip(mean, -5, 28) + 32 - 44  # the correlation is in °F
    damped = (0.4 + 0.01 * warmth) * amplitude * np.exp(-2j * np.pi * (35 - warmth) / DAYS_A_YEAR)
    middle = min(mean, 28) + 6 / 1.8
    return max(middle, 0), np.maximum(middle + (damped * site.phase).real, 0)


@lru_cache(maxsize=32)
def space_temperature(site: Climate, place: Place) -> np.ndarray:
    """Roughly how warm it is around a tank or a refrigerator, °C.

    The rooms float some 8 K above the day's mean between usual thermostat settings. An error of 1 K here moves a
    tank's loss by 3% and a refrigerator's use by as much, which is too little to put them in the thermal network.
    """
    rooms = np.clip(site.daily_air + 8, 20, 25)
    return rooms + _EXPOSURE.get(place, 0.5) * (site.air - rooms)


def relative_rise(site: Climate) -> np.ndarray:
    """The rise from the mains to the tap in each hour, over its yearly mean."""
    mean, mains = mains_temperature(site)
    return np.maximum(TAP_TEMPERATURE - mains, 0) / (TAP_TEMPERATURE - mean)

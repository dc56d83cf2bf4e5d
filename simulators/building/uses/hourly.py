"""Turns a household into hourly demands: each is a size, which may differ between runs, times a shape that does not."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from simulators.building.uses.parts import HotWater, Household, Number, Profile, WaterHeater
from simulators.weather import Weather

TAP_TEMPERATURE = 40.6  # °C
_DRAIN_TEMPERATURE = 36.1  # °C
_WATER_HEAT = 4165 / 86400  # W/K for a litre a day, at 0.994 kg/l
_MIN_COMPRESSOR_AIR = 5.6  # °C: in colder air a heat-pump water heater uses its elements
_RATING_AIR = 19.7  # °C, in the US test of water heaters
_YEAR = 365.25  # days


@dataclass(frozen=True)
class Demand:
    """`size * shape` is the power drawn from `fuel` in each hour, W. Equal shapes are the same array.

    Attributes:
        fuel: None for heat that is not metered.
        sensible, latent: The shares of that power that are released in `space`; negative where heat is taken.
    """

    end_use: str
    fuel: str | None
    size: Number
    shape: np.ndarray
    space: str
    sensible: Number = 0.0
    latent: Number = 0.0


def demands(household: Household, weather: Weather) -> list[Demand]:
    """Everything that the household draws or gives off, aligned with the weather's rows."""
    found = []
    for load in household.loads:
        exposure = load.exposure if load.profile.follows == "space temperature" else 0.0
        shape = _level(weather, load.profile, exposure)
        found.append(Demand(load.end_use, load.fuel, load.power, shape, load.space, load.sensible, load.latent))
    for heater in household.water_heaters:
        found += _water_heating(heater, household.hot_water, weather)
    return found


@lru_cache(maxsize=8)
def mains_temperature(weather: Weather) -> tuple[float, np.ndarray]:
    """The yearly mean and the hourly values of the cold water's temperature, °C (Burch and Christensen 2007).

    The correlation damps and delays the air's yearly wave. A wave typical of the latitude, worth a few days of data,
    settles the fit of that wave when the weather spans only a season.
    """
    days = np.asarray((weather.hourly.index - pd.Timestamp("2000-07-20")).total_seconds()) / 86400
    angle, weight = 2 * np.pi * days / _YEAR, 10.0
    design = np.vstack([np.column_stack([np.ones_like(angle), np.cos(angle), np.sin(angle)]), weight * np.eye(3)[1:]])
    target = np.append(weather.hourly["temp_air"], [weight * 0.25 * weather.latitude, 0])
    mean, cosine, sine = np.linalg.lstsq(design, target)[0]
    warmth = 1.8 * np.clip(mean, -5, 28) + 32 - 44  # the correlation is in °F
    angle -= 2 * np.pi * (35 - warmth) / _YEAR
    middle = float(min(mean, 28) + 6 / 1.8)
    return max(middle, 0), np.maximum(
        middle + (0.4 + 0.01 * warmth) * (cosine * np.cos(angle) + sine * np.sin(angle)), 0
    )


@lru_cache(maxsize=32)
def space_temperature(weather: Weather, exposure: float) -> np.ndarray:
    """Roughly how warm it is around a tank or a refrigerator, °C.

    The rooms float some 8 K above the day's mean between usual thermostat settings. An error of 1 K here moves a
    tank's loss by 3% and a refrigerator's use by as much, which is too little to put them in the thermal network.
    """
    air = weather.hourly["temp_air"]
    rooms = np.clip(air.rolling(24, center=True, min_periods=1).mean().to_numpy() + 8, 20, 25)
    return rooms + exposure * (air.to_numpy(float) - rooms)


@lru_cache(maxsize=128)
def _level(weather: Weather, profile: Profile, exposure: float = 0.0) -> np.ndarray:
    time = pd.DatetimeIndex(weather.hourly.index)
    days = np.array([profile.weekday, profile.weekend or profile.weekday])
    level = _relative(days, np.array([[5], [2]]))[(time.day_of_week >= 5).astype(int), time.hour]
    if profile.monthly:
        level = level * _relative(np.array(profile.monthly), 1.0)[time.month - 1]
    match profile.follows:
        case "daylight":  # a fifth above the mean at midwinter (ANSI/RESNET/ICC 301), and less so in the tropics
            midwinter = np.cos(2 * np.pi * (time.day_of_year.to_numpy() + 5) / _YEAR)
            return level * (1 + 0.2 * midwinter * np.clip(weather.latitude / 40, -1, 1))
        case "mains":  # three quarters of the fuel warms mains water; the rest is lost whatever the season
            return level * (0.25 + 0.75 * _relative_rise(weather))
        case "warm months":
            return level * (weather.hourly["temp_air"].groupby(time.month).transform("mean").to_numpy() > 17.2)
        case "space temperature":  # the daily mean of ANSI/RESNET/ICC 301-2022 Addendum C, which is in °F
            return level * np.maximum(-0.3362 + 0.01733 * (1.8 * space_temperature(weather, exposure) + 32), 0)
    return level


def _relative(levels: np.ndarray, weights: Number) -> np.ndarray:
    mean = np.average(levels, weights=np.broadcast_to(weights, levels.shape))
    return levels / mean if mean else levels


def _relative_rise(weather: Weather) -> np.ndarray:
    mean, mains = mains_temperature(weather)
    return np.maximum(TAP_TEMPERATURE - mains, 0) / (TAP_TEMPERATURE - mean)


def _water_heating(heater: WaterHeater, water: HotWater, weather: Weather) -> Iterator[Demand]:
    """Fuel for the heat that is drawn and the heat that the tank loses, and what both do to the heater's space."""
    # Water at the setpoint counts as so much more water at the tap's temperature, at the mean of the mains.
    mains, _ = mains_temperature(weather)
    inlet = mains + water.recovered * (_DRAIN_TEMPERATURE - mains)
    tap = min(TAP_TEMPERATURE, heater.setpoint)
    drawn = water.heat + _WATER_HEAT * (water.mixed * max(tap - inlet, 0) + water.hot * max(heater.setpoint - inlet, 0))
    unaided = 1 - heater.solar_share
    for heat, kept, profile in ((drawn * heater.share, 0.0, water.profile), (heater.standby, heater.to_space, None)):
        if not np.any(heat):
            continue
        setpoint = 0.0 if profile else heater.setpoint
        exposure = heater.exposure if heater.heat_pump or not profile else 0.0
        need, pumped, elements = _water_shapes(weather, profile, setpoint, exposure)
        size = heat * unaided * water.distribution
        if not heater.heat_pump:
            sensible = kept * heater.efficiency / water.distribution
            yield Demand("hot_water", heater.fuel, size / heater.efficiency, need, heater.space, sensible)
            continue
        # The compressor's electricity ends up in the water; the rest of the water's heat comes from the space.
        yield Demand("hot_water", heater.fuel, size / heater.efficiency, pumped, heater.space, 1.0)
        yield Demand("hot_water", None, size, need, heater.space, kept - 1.0)
        if elements.any():
            yield Demand("hot_water", heater.fuel, size, elements, heater.space, 1.0)


@lru_cache(maxsize=32)
def _water_shapes(
    weather: Weather, profile: Profile | None, setpoint: float, exposure: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The heat needed, for draws on a profile or else for a tank's loss of 1 W/K; then the parts of it that a heat
    pump meets with its compressor, over its relative COP, and with its elements."""
    air = space_temperature(weather, exposure)
    need = _level(weather, profile) * _relative_rise(weather) if profile else np.maximum(setpoint - air, 0)
    # A fixed share of Carnot's COP, for a coil at 50 °C in the tank and one 10 K below the air.
    relative_cop = (50 - (_RATING_AIR - 10)) / (50 - (np.minimum(air, 35) - 10))
    running = air > _MIN_COMPRESSOR_AIR
    return need, need * running / relative_cop, need * ~running

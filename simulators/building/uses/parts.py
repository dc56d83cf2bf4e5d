"""People, lights, appliances, hot water and solar panels, in SI units. A `Number` may hold one value for each run."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

type Number = float | np.ndarray

ELECTRICITY = "electricity"
LIVING = "living"
HOURS_A_YEAR = 8760.0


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


@dataclass(frozen=True)
class Load:
    """Something that uses energy or gives off heat on a schedule.

    Attributes:
        name: Its identifier in the audit.
        end_use: The heading under which its energy is reported.
        fuel: Its meter; None for heat that nobody is billed for, such as people's.
        power: Its yearly mean, W.
        space: Where its heat is released.
        sensible, latent: The shares of `power` that warm and that moisten that space.
        exposure: How far the temperature there is from the rooms' (0) towards the outdoor air's (1).
        efficacy: For lighting, the lamps' mean efficacy, lm/W.
    """

    name: str
    end_use: str
    fuel: str | None
    power: Number
    profile: Profile = Profile()
    space: str = LIVING
    sensible: Number = 1.0
    latent: Number = 0.0
    exposure: float = 0.0
    efficacy: float | None = None


@dataclass(frozen=True)
class WaterHeater:
    """A tank, a tankless heater, a boiler's coil or tank, or a heat pump.

    Attributes:
        efficiency: Heat into the water for a unit of fuel; for a heat pump, its COP in air at 19.7 °C.
        standby: Heat lost from the tank, W/K.
        share: Of the household's hot water.
        setpoint: °C.
        to_space: The share of the standby loss that stays in `space`; the rest goes up the flue.
        exposure: As for a `Load`.
        solar_share: Of its heat that solar collectors supply.
    """

    name: str
    fuel: str
    efficiency: Number
    standby: Number = 0.0
    share: Number = 1.0
    heat_pump: bool = False
    setpoint: float = 51.7
    space: str = LIVING
    to_space: Number = 1.0
    exposure: float = 0.0
    solar_share: Number = 0.0


@dataclass(frozen=True)
class HotWater:
    """What is drawn from the water heaters.

    Attributes:
        mixed: At taps and showers, at 40.6 °C, with what runs to waste, litres a day.
        hot: By appliances, at the heater's setpoint, litres a day.
        heat: Further heat drawn, as a yearly mean in W, where the use is known only as energy.
        distribution: Fuel with this home's pipes over fuel with usual ones.
        recovered: The share of the way from the mains to the drain (36.1 °C) by which a drain's exchanger warms it.
    """

    mixed: Number = 0.0
    hot: Number = 0.0
    heat: Number = 0.0
    distribution: Number = 1.0
    recovered: float = 0.0
    profile: Profile = Profile()


@dataclass(frozen=True)
class SolarArray:
    """Photovoltaic panels that face one way.

    Attributes:
        power: Rated direct-current power, W.
        azimuth: Degrees clockwise from north; None faces the equator.
        tilt: Degrees from level.
        losses: The share lost to dirt, shade, wiring and age. The default is PVWatts's.
        inverter: Its rated efficiency.
        temperature_coefficient: Change of power with the cells' temperature, 1/K.
    """

    name: str
    power: Number
    azimuth: float | None = None
    tilt: float = 25.0
    losses: Number = 0.14
    inverter: Number = 0.96
    temperature_coefficient: float = -0.0037
    on_roof: bool = True
    tracking: Literal["fixed", "1-axis", "1-axis backtracked", "2-axis"] = "fixed"


@dataclass(frozen=True)
class Household:
    """Everything in a house that uses or makes energy, other than to heat, cool and ventilate it."""

    loads: tuple[Load, ...] = ()
    water_heaters: tuple[WaterHeater, ...] = ()
    hot_water: HotWater = HotWater()
    arrays: tuple[SolarArray, ...] = ()

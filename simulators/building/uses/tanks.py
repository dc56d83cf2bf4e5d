"""A water heater's efficiency and standby loss, from the ratings on its label.

A tank's rating mixes the two. They are told apart by the heat balance of the US test (Maguire and Roberts 2020, as
OpenStudio-HPXML applies it; we have read its source, not the paper).
"""

from math import pi, sqrt

import numpy as np

from simulators.building.components import ELECTRICITY, Number
from simulators.building.uses.water import RATING_AIR, WATER_HEAT, WaterHeater
from simulators.units import BTU, FAHRENHEIT, FOOT, GALLON

TEST_DRAWS = {"very small": 38.0, "low": 144.0, "medium": 208.0, "high": 318.0}
"""Litres a day in the test of the uniform energy factor (UEF), by the label's usage bin."""

_TEST_MAINS = 14.4  # °C
_UEF_TANK, _EF_TANK, _EF_DRAW = 51.7, 57.2, 243.4  # °C, °C and litres a day
_HEIGHT = 4 * FOOT
_STRATIFIED = 0.8  # of an electric tank is hot; the rest, below the element or coil, is at the mains' temperature
_HEAT_PUMP_COP = dict(zip(TEST_DRAWS, [(1.0, -0.079), (1.0, -0.079), (1.091, -0.087), (1.102, -0.088)], strict=True))
_MAX_WITHOUT_CONDENSING = 0.87
_CYCLING = {True: 0.94, False: 0.92}  # a tankless heater in use over its UEF, and over its EF (ANSI/RESNET/ICC 301)


def usual_volume(bedrooms: float, fuel: str) -> float:
    """m³, after Table 8 of the 2014 Building America House Simulation Protocols."""
    gallons = (30, 30, 40, 50, 50, 66, 80) if fuel == ELECTRICITY else (30, 30, 30, 40, 40, 50, 50)
    return GALLON * gallons[min(int(bedrooms), 6)]


def storage(
    name: str,
    fuel: str,
    rating: Number,
    uniform: bool = True,
    usage: str = "medium",
    recovery: float | None = None,
    burner: float = 38_000 * BTU,
) -> WaterHeater:
    """A tank with this UEF, or this energy factor (EF) if not `uniform`. `burner` is in W of fuel."""
    tank, litres = (_UEF_TANK, TEST_DRAWS[usage]) if uniform else (_EF_TANK, _EF_DRAW)
    drawn, warmer = WATER_HEAT * litres * (tank - _TEST_MAINS), tank - RATING_AIR
    if fuel == ELECTRICITY:
        mean_excess = _STRATIFIED * warmer + (1 - _STRATIFIED) * (_TEST_MAINS - RATING_AIR)
        return WaterHeater(name, fuel, 1.0, drawn * np.maximum(1 / rating - 1, 0) / mean_excess)
    ef = energy_factor(rating, uniform)
    usual = np.where(ef < 0.75, 0.252 * ef + 0.608, 0.561 * ef + 0.439)[()]  # a regression on certified heaters
    recovered = np.maximum(usual if recovery is None else recovery, rating)
    standby = (recovered / rating - 1) / (warmer * (1 / drawn - 1 / np.maximum(burner * rating, 2 * drawn)))
    to_place = np.select([ef < 0.64, ef < 0.77], [0.64, 0.91], 0.96)[()]  # natural draught, a fan, or condensing
    return WaterHeater(name, fuel, np.minimum(recovered + standby * warmer / burner, 1), standby, to_place=to_place)


def energy_factor(rating: Number, uniform: bool) -> Number:
    """The older rating of a tank that burns fuel, by RESNET's regression."""
    return 0.9066 * rating + 0.0711 if uniform else rating


def tankless(name: str, fuel: str, rating: Number, uniform: bool = True, in_use: float | None = None) -> WaterHeater:
    """A heater with no tank. Short draws leave it a share `in_use` of its rating."""
    return WaterHeater(name, fuel, rating * (_CYCLING[uniform] if in_use is None else in_use))


def heat_pump(
    name: str, rating: Number, uniform: bool = True, usage: str = "medium", volume: float = 66 * GALLON
) -> WaterHeater:
    """A heat-pump water heater. Its COP is OpenStudio-HPXML's regression on simulations of the test."""
    slope, constant = _HEAT_PUMP_COP[usage] if uniform else (0.9706, 0.5874)
    cop = slope * rating + constant
    standby = _STRATIFIED * float(np.interp(volume / GALLON, [50, 66, 80], [3.6, 4.0, 4.7])) * BTU / FAHRENHEIT
    return WaterHeater(name, ELECTRICITY, cop, standby, heat_pump=True)


def on_boiler(name: str, fuel: str, afue: Number, volume: float = 0.0, cooling: float | None = None) -> WaterHeater:
    """A boiler's coil or, given its `volume`, its tank, which cools by `cooling` K an hour in its test.

    A boiler that makes hot water runs too hot to condense, and starts and stops like a tankless heater.
    """
    efficiency = afue if fuel == ELECTRICITY else np.minimum(afue, _MAX_WITHOUT_CONDENSING) * _CYCLING[True]
    held = 0.95 * volume
    if cooling is None and volume:  # OpenStudio-HPXML's regression on certified tanks, in ft² for a gallon
        area = _side_area(held) + 2 * held / _HEIGHT
        cooling = FAHRENHEIT * max(2.9721 * (area / FOOT**2) / (held / GALLON) - 0.4732, 0.2)
    return WaterHeater(name, fuel, efficiency, (cooling or 0.0) * 1000 * held * 24 * WATER_HEAT / (65 * FAHRENHEIT))


def jacket_saving(volume: float, jacket: float, thin_walled: bool) -> float:
    """W/K that a jacket of this resistance (m²K/W) saves on the side of a tank with 25 or 50 mm of foam."""
    wall = 1.02 if thin_walled else 1.9  # m²K/W, with films
    return _side_area(0.92 * volume) * (1 / wall - 1 / (wall + jacket))


def _side_area(volume: float) -> float:
    return 2 * sqrt(pi * volume * _HEIGHT)

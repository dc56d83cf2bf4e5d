"""Every key that describes a building: its meaning, units, bounds, and what is assumed when it is left out."""

from collections.abc import Mapping
from math import nan
from types import MappingProxyType
from typing import Any

from simulators import units
from simulators.building.components import ELECTRICITY
from simulators.building.ratings import USUAL_LEAK
from simulators.parameters import Parameter, Value
from simulators.priors import Prior

ORIENTATIONS = {"north": 0.0, "east": 90.0, "south": 180.0, "west": 270.0}
WINDOWS = tuple(f"window_area.{side}" for side in ORIENTATIONS)
HEAT_CAPACITIES = {"very light": 80.0, "light": 110.0, "medium": 165.0, "heavy": 260.0, "very heavy": 370.0}

FEATURES = {
    **dict.fromkeys(("ventilation", "heat_recovery", "fan_power"), "ventilation"),
    **dict.fromkeys(("setback.drop", "setback.start", "setback.end"), "setback"),
    **dict.fromkeys(("cooling_setpoint", "cooling_efficiency", "cooled_share"), "cooling"),
    **dict.fromkeys(("electric_heating_share", "lighting", "appliances", "occupant_gains"), ELECTRICITY),
    **dict.fromkeys(("duct_place", "duct_leakage", "duct_insulation"), "ducts"),
    "heating_capacity": "capacity",
    "solar_panels": "solar",
}
"""For some keys, the part of a building without which they do not matter."""

_AUDITS = "about 90 US home audits (NREL's HPXML calibration set)"
_JUDGED = "Our judgement"


def _key(label: str, quantity: units.Quantity, low: float, high: float, value: Value = nan, **rest: Any) -> Parameter:
    """A number. With no default and no prior, it follows from other keys."""
    return Parameter(value, label, quantity, low, high, **rest)


def _word(label: str, value: str, *choices: str, source: str) -> Parameter:
    return Parameter(value, label, source=source, choices=choices)


# fmt: off
KEYS: Mapping[str, Parameter] = MappingProxyType({
    "floor_area": _key("Heated floor area", units.AREA, 1, 1e6),
    "storeys": _key("Storeys", units.RATIO, 1, 200,
        source="Floor area over ground or roof area where one is given; else one storey up to 100 m² and two above"),
    "volume": _key("Heated volume", units.VOLUME, 1, 1e8, source="Floor area × 2.5 m"),
    "ground_area": _key("Ground-floor area", units.AREA, 0, 1e6, source="Floor area over storeys"),
    "roof_area": _key("Roof area", units.AREA, 0, 1e6, source="Floor area over storeys"),
    "window_area": _key("Window area", units.AREA, 0, 1e6, source=f"{_JUDGED}: 15% of the floor area"),
    **{key: _key(f"Window area facing {side}", units.AREA, 0, 1e6,
        source="A quarter of the window area; none if another side's is given")
       for key, side in zip(WINDOWS, ORIENTATIONS, strict=True)},
    "wall_area": _key("Wall area, less windows", units.AREA, 0, 1e6,
        source="A detached box, half as long again as it is wide, less its windows"),
    "internal_area": _key("Area of partitions and inner floors, both faces", units.AREA, 0, 1e7,
        source="ISO 13790: all surfaces that face the rooms add up to 4.5 times the floor area"),
    "wall_u": _key("Wall U-value", units.U_VALUE, 0.02, 5, Prior.lognormal(0.55, 1.8),
        usual=(0.08, 2.5), better="lower",
        source=f"0.33 to 0.76 W/m²K in {_AUDITS}, widened to take in uninsulated walls"),
    "roof_u": _key("Roof U-value", units.U_VALUE, 0.02, 6, Prior.lognormal(0.3, 1.9),
        usual=(0.05, 1.6), better="lower",
        source=f"{_JUDGED}: from 400 mm of insulation to almost none"),
    "floor_u": _key("Ground-floor U-value", units.U_VALUE, 0.02, 4, Prior.lognormal(0.4, 1.7),
        usual=(0.06, 1.6), better="lower",
        source=f"{_JUDGED}: from an insulated floor to a bare slab"),
    "window_u": _key("Window U-value", units.U_VALUE, 0.3, 7.5, Prior.lognormal(2.4, 1.35),
        usual=(0.6, 7), better="lower",
        source=f"1.8 to 3.5 W/m²K in {_AUDITS}, widened"),
    "window_g": _key("Solar heat gain coefficient of the windows", units.RATIO, 0, 1, 0.55,
        source=f"{_JUDGED}: double glazing with its frame"),
    "shading": _key("Share of the sun kept off the windows", units.RATIO, 0, 1, 0.0,
        source="No trees, neighbours, overhangs or blinds"),
    "solar_absorptance": _key("Solar absorptance of walls and roof", units.RATIO, 0, 1, 0.6,
        source="ISO 52016-1: an intermediate colour"),
    "terrain": _word("Surroundings", "suburban", "open", "suburban", "city",
        source="EnergyPlus's default terrain"),
    "thermal_mass": _word("Thermal mass", "medium", *HEAT_CAPACITIES,
        source="The middle class of ISO 13790"),
    "heat_capacity": _key("Heat capacity per floor area", units.HEAT_CAPACITY, 10, 2000,
        source="ISO 13790's figure for the class of thermal mass"),
    "infiltration": _key("Air leakage", units.AIR_CHANGES, 0, 10, Prior.lognormal(0.45, 1.9),
        usual=(0, 3), better="lower",
        source=f"1.5 to 18.9 air changes at 50 Pa in {_AUDITS}, over 20, and a little for doors and extract fans"),
    "ventilation": _key("Mechanical ventilation", units.AIR_CHANGES, 0, 20, Prior.lognormal(0.4, 1.5),
        source=f"{_JUDGED}: a whole-house system"),
    "heat_recovery": _key("Heat recovered from ventilation air", units.RATIO, 0, 1, 0.0,
        source="None unless stated"),
    "fan_power": _key("Ventilation fan power", units.FAN_POWER, 0, 10, 1.0,
        source=f"{_JUDGED}: between extract alone and a balanced system"),
    "airing": _key("Air through open windows when too warm", units.AIR_CHANGES, 0, 50, 2.0,
        source=f"{_JUDGED}: some windows open"),
    "use": _word("Pattern of use", "home", "home", "office", "continuous",
        source="Daily profiles of ANSI/RESNET/ICC 301-2022"),
    "heating_setpoint": _key("Heating thermostat", units.TEMPERATURE, 5, 30, Prior.normal(20.0, 1.6),
        source=f"17.8 to 23.1 °C in {_AUDITS}"),
    "setback.drop": _key("Thermostat setback", units.TEMPERATURE_DIFFERENCE, 0, 20, Prior.uniform(0.0, 5.0),
        source=f"{_JUDGED}: the usual range"),
    "setback.start": _key("Hour at which setback starts", units.HOUR, 0, 24, 23.0, source="Overnight"),
    "setback.end": _key("Hour at which setback ends", units.HOUR, 0, 24, 6.0, source="Overnight"),
    "heating_fuel": _word("Heating fuel", "", "*",
        source="The first billed fuel other than electricity, if there is one"),
    "heating_efficiency": _key("Heating efficiency", units.HEATING_EFFICIENCY, 0.1, 8,
        Prior.triangular(0.55, 0.88, 0.98), usual=(0.1, 5.5), better="higher", keeps_factors=True,
        source=f"0.65 to 0.96 in {_AUDITS}; for electricity, from resistance heaters to a good heat pump"),
    "heating_capacity": _key("Heating capacity", units.POWER, 0, 1e6, 1e6,
        source="Ample unless stated"),
    "electric_heating_share": _key("Share of heat from extra electric heaters", units.RATIO, 0, 1, 0.0,
        source="None unless stated"),
    "hot_water": _key("Hot water", units.DAILY_ENERGY, 0, 1e6, Prior.normal(10.0, 8.0),
        source=f"{_JUDGED}: from none on this meter to a large family's, scaled with the floor area"),
    "hot_water_fuel": _word("Hot-water fuel", "", "*", source="The fuel that heats the building before any measure"),
    "cooling_setpoint": _key("Cooling thermostat", units.TEMPERATURE, 15, 40, Prior.normal(25.0, 1.5),
        source=f"{_JUDGED}: the usual range"),
    "cooling_efficiency": _key("Cooling efficiency (seasonal COP)", units.COOLING_EFFICIENCY, 0.5, 12,
        Prior.lognormal(3.3, 1.3), usual=(0.5, 7.5), better="higher", keeps_factors=True,
        source=f"{_JUDGED}: SEER 7 to 17"),
    "cooled_share": _key("Share of the cooling need that is met", units.RATIO, 0, 1, 1.0,
        source="The whole building is cooled"),
    "lighting": _key("Lighting", units.POWER_DENSITY, 0, 100, Prior.lognormal(0.7, 1.8),
        source=f"{_JUDGED}: 350 to 2,400 kWh a year in a home of 150 m²"),
    "appliances": _key("Appliances", units.POWER_DENSITY, 0, 500, Prior.lognormal(3.0, 2.0),
        source=f"{_JUDGED}: 1,300 to 12,000 kWh a year in a home of 150 m²"),
    "occupant_gains": _key("Heat from people", units.POWER_DENSITY, 0, 100, 1.2,
        source=f"{_JUDGED}: 70 W a person, 60 m² each"),
    "internal_gains": _key("Internal heat gains", units.POWER_DENSITY, 0, 700, Prior.lognormal(4.0, 1.5),
        source=f"{_JUDGED}: 2 to 8 W/m²; where electricity is known, the heat of people, lighting and appliances"),
    "duct_place": _word("Where the ducts run", "inside", "inside", "attic", "crawlspace", "basement",
        source="None outside the heated space unless stated"),
    "duct_leakage": _key("Duct leakage, as a share of the flow", units.RATIO, 0, 0.9,
        Prior.lognormal(2 * USUAL_LEAK, 1.8), better="lower", source=f"{_JUDGED}: untested ducts"),
    "duct_insulation": _key("Duct insulation", units.RESISTANCE, 0, 10, 4 * units.R_VALUE,
        usual=(0, 3.6), source=f"{_JUDGED}: R-4, as in older homes"),
    "solar_panels": _key("Solar panels that are there today", units.PEAK_POWER, 0, 1e4, 0.0,
        source="None unless stated"),
})

UNKNOWN_SHADING = Prior.triangular(0, 0.55, 0.95), f"{_JUDGED}, from real homes' bills: blinds, trees and neighbours"
"""The prior of `shading`, and its source, where `window_g` is left out too."""

_OFFICES = "The US Department of Energy's reference offices"
PRIORS_BY_USE: Mapping[str, Mapping[str, tuple[Prior, str]]] = {
    "office": {
        "lighting": (Prior.lognormal(4.5, 1.8), f"{_OFFICES}: 11 to 17 W/m² installed, on for 40% of the week"),
        "appliances": (Prior.lognormal(6.0, 2.0), f"{_OFFICES}: 11 W/m² installed, at 60% of that on average"),
        "internal_gains": (Prior.lognormal(10.5, 1.7), f"{_OFFICES}: their people, lighting and equipment"),
        "hot_water": (Prior.normal(2.0, 2.0), f"{_JUDGED}: 4 litres a working day for each 19 m², and a tank's losses"),
    },
    "continuous": {
        "lighting": (Prior.lognormal(3.0, 2.8), f"{_JUDGED}: from a home's to an office's that never closes"),
        "appliances": (Prior.lognormal(5.0, 2.3), f"{_JUDGED}: from a home's to an office's that never closes"),
        "internal_gains": (Prior.lognormal(8.0, 2.1), f"{_JUDGED}: from a home's to an office's that never closes"),
    },
}
"""The priors, with their sources, that differ from a home's. Hot water is that of 150 m²."""
# fmt: on


def bounds_for_fuel(key: str, parameter: Parameter, heating_fuel: object) -> tuple[float, float]:
    """A key's physical bounds. Only electric heating can have an efficiency above 1."""
    return parameter.low, 1.0 if key == "heating_efficiency" and heating_fuel != ELECTRICITY else parameter.high

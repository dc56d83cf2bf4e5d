"""The keys that a measure may set, such as `attic.insulate_to`. What follows the dot is an argument of its function."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from math import nan
from typing import Any

import numpy as np

from simulators import units
from simulators.building import totals
from simulators.building.defaults import with_motors
from simulators.building.house import House
from simulators.building.measures import envelope, equipment
from simulators.parameters import Parameter

MEASURES: Mapping[str, Callable[..., House]] = {
    **{name: getattr(envelope, name) for name in ("attic", "roof", "walls", "floor", "foundation", "windows")},
    **{name: getattr(envelope, name) for name in ("air", "ducts", "fresh_air")},
    **{name: getattr(equipment, name) for name in ("thermostat", "furnace", "air_conditioner", "heat_pump")},
    **{name: getattr(equipment, name) for name in ("water_heater", "lights", "cooking", "dryer", "solar")},
}
"""In the order in which they are done: the envelope first, so that new equipment is sized for it."""

BLOWER_DOOR = units.Quantity(units.Unit("ACH50", aliases=("ACH@50", "ACH@50Pa", "n50")))
_SHARE, _DEGREES = units.RATIO, units.TEMPERATURE_DIFFERENCE
_UEF = units.Quantity(units.Unit("", aliases=("UEF",)))


def _number(label: str, part: str, quantity: units.Quantity, low: float, high: float, *usual: float) -> Parameter:
    least, most = usual or (low, high)
    return Parameter(nan, label, quantity, low, high, parts=(part,), usual=(least, most))


def _word(label: str, part: str, *choices: str) -> Parameter:
    return Parameter("", label, parts=(part,), choices=choices)


# The usual ranges tell an R-value from an RSI, in whichever units the study is.
# fmt: off
_KEYS = {
    **{f"{part}.{key}": _number(f"{part.capitalize()}: {label}", part, units.RESISTANCE, 0, 25, least, most)
       for part, most in {"attic": 18, "roof": 12, "walls": 8, "floor": 9, "foundation": 6}.items()
       for key, label, least in (("insulate_to", "insulation", 0.8), ("add", "added insulation", 0.3))},
    "windows.u_value": _number("New windows: U-value", "windows", units.U_VALUE, 0.3, 7.5, 0.6, 3.5),
    "windows.shgc": _number("New windows: solar heat gain coefficient", "window glass", _SHARE, 0, 1),
    "air.seal_to": _number("Air leakage", "air leakage", BLOWER_DOOR, 0, 100, 0.3, 30),
    "air.seal_by": _number("Share of the air leakage that is sealed", "air leakage", _SHARE, 0, 1, 0, 0.9),
    "ducts.seal_to": _number("Duct leakage", "duct leakage", _SHARE, 0, 0.9),
    "ducts.seal_by": _number("Share of the duct leakage that is sealed", "duct leakage", _SHARE, 0, 1),
    "ducts.insulate_to": _number("Ducts: insulation", "duct insulation", units.RESISTANCE, 0, 10, 0.5, 3.6),
    "fresh_air.flow": _number("New ventilation: flow", "ventilation", units.AIR_FLOW, 0, 10, 0.005, 0.5),
    "fresh_air.heat_recovery": _number("New ventilation: heat recovery", "ventilation", _SHARE, 0, 1),
    "thermostat.setback": _number("Heating setback at night", "setback", _DEGREES, 0, 15),
    "thermostat.setup": _number("Cooling setup by day", "setup", _DEGREES, 0, 15),
    "thermostat.lower_heating": _number("Drop in the heating setpoint", "heating_setpoint", _DEGREES, 0, 8),
    "thermostat.raise_cooling": _number("Rise in the cooling setpoint", "cooling_setpoint", _DEGREES, 0, 8),
    "furnace.efficiency": _number("New furnace or boiler: AFUE", "heating", units.HEATING_EFFICIENCY, 0.5, 1),
    "furnace.fuel": _word("New furnace or boiler: fuel", "heating", "*"),
    "air_conditioner.efficiency": _number("New air conditioner: rating", "cooling", units.COOLING_EFFICIENCY, 1.5, 12),
    "heat_pump.efficiency": _number("Heat pump: heating rating", "heating", units.HEATING_EFFICIENCY, 1.5, 6),
    "heat_pump.cooling_efficiency": _number("Heat pump: cooling rating", "cooling", units.COOLING_EFFICIENCY, 1.5, 12),
    "heat_pump.type": _word("Heat pump: type", "heating", "ducted", "ductless", "ground"),
    "heat_pump.capacity": _number("Heat pump: capacity", "heating", units.POWER, 0.5, 1e4, 1.5, 100),
    "heat_pump.share": _number("Heat pump: share of the house", "heating", _SHARE, 0.01, 1),
    "heat_pump.backup": _word("Heat pump: backup", "heating", "electricity", "existing"),
    "heat_pump.switchover": _number("Heat pump: switch-over temperature", "heating", units.TEMPERATURE, -35, 15),
    "water_heater.type": _word("New water heater: type", "water heater", "heat pump", "tank", "tankless"),
    "water_heater.uef": _number("New water heater: UEF", "water heater", _UEF, 0.4, 6),
    "water_heater.fuel": _word("New water heater: fuel", "water heater", "*"),
    "lights.to_led": _number("Share of lamps changed to LEDs", "lighting", _SHARE, 0, 1),
    "cooking.type": _word("New range", "cooking", "induction", "electricity"),
    "dryer.type": _word("New dryer", "dryer", "heat pump", "electricity"),
    "solar.power": _number("New solar panels", "solar", units.PEAK_POWER, 0, 1e4, 0.2, 200),
    "solar.azimuth": _number("New solar panels: direction from north", "solar", units.ANGLE, 0, 360),
    "solar.tilt": _number("New solar panels: tilt", "solar", units.ANGLE, 0, 90),
    "hpxml": _word("The house as proposed", "hpxml", "*"),
}
# fmt: on
NAMES = frozenset(_KEYS)
SHARED_BY_BATCH = ("solar.azimuth", "solar.tilt")
"""The numbers that all the houses of a batch must share."""

PARTS = {
    "roof_u": "attic",
    "wall_u": "walls",
    "floor_u": "floor",
    "window_u": "windows",
    "window_g": "window glass",
    "infiltration": "air leakage",
    "air_leakage": "air leakage",
    "duct_leakage": "duct leakage",
    "setback.drop": "setback",
    "heating_fuel": "heating",
    "heating_efficiency": "heating",
    "cooling_efficiency": "cooling",
    "hot_water_fuel": "water heater",
    "lighting_use": "lighting",
    "heat_pump.efficiency": "cooling",
}
"""What a measure replaces if it sets a key that describes the house, or replaces besides its own key's part."""


def leakage_units(house: House) -> units.Quantity:
    """ACH50, and the flows that come to it in this house."""
    return BLOWER_DOOR.with_units(*units.blower_door(float(np.mean(house.volume)), 1.0)[1:])


def natural_leakage_units(volume: float) -> units.Quantity:
    """Natural air changes, and the blower-door results that come to them in a building of `volume` m³."""
    return units.AIR_CHANGES.with_units(*units.blower_door(volume, 1 / units.N_FACTOR))


def duct_leakage_units(house: House) -> units.Quantity:
    """A share of the air handler's flow, or a flow at 25 Pa."""
    return _SHARE.with_units(units.Unit("CFM25", units.CFM / float(np.mean(totals.air_flow(house))), ("CFM@25",)))


def measure_keys(house: House | None) -> dict[str, Parameter]:
    """Every key, with the units that depend on the house's size if it is known."""
    if house is None:
        return dict(_KEYS)
    sized = {"air.seal_to": leakage_units(house), "ducts.seal_to": duct_leakage_units(house)}
    return _KEYS | {key: replace(_KEYS[key], quantity=quantity) for key, quantity in sized.items()}


def apply_measures(house: House, audited: House, values: Mapping[str, Any]) -> House:
    """The calibrated `house` once these keys are set. `audited` is the house before calibration."""
    before = house
    for name, measure in MEASURES.items():
        own = {key.partition(".")[2]: value for key, value in values.items() if key.startswith(f"{name}.")}
        if own:
            house = measure(house, audited, **own) if measure is envelope.air else measure(house, **own)
    house = with_motors(house)
    return replace(
        house,
        heating=equipment.at_least_as_efficient(house.heating, before.heating, audited.heating),
        cooling=equipment.at_least_as_efficient(house.cooling, before.cooling, audited.cooling),
    )

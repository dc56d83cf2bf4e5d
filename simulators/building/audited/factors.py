"""The keys of a house that is known part by part.

Each summarises a group of parts in one number, such as the mean U-value of its walls. Giving it another value scales or
shifts every part of the group alike, so it acts as a factor or an offset on the audit's values, in the audit's units.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from simulators import units
from simulators.building import totals
from simulators.building.components import ELECTRICITY, Cooler, Heater, HeatPump, Number, Place
from simulators.building.house import House
from simulators.building.keys import KEYS
from simulators.building.measures.catalogue import BLOWER_DOOR
from simulators.building.totals import changed, largest, ratio
from simulators.building.uses import Load
from simulators.building.uses.usual import YEARLY_KWH
from simulators.parameters import Parameter

OTHER_USE = "CalibratedOtherUse"
"""The name of a load that stands for whatever is not modelled."""
YEARLY_ENERGY = units.Quantity(units.Unit("kWh/year", aliases=("kWh/yr", "kWh")))
YEARLY_ENERGY = YEARLY_ENERGY.with_units(units.Unit("therms/year", units.THERM, ("therms/yr", "therms")))
_DAILY_WATER = units.Quantity(units.Unit("l/day"), units.Unit("gal/day", 1000 * units.GALLON))


@dataclass(frozen=True)
class Factor:
    """One key.

    Attributes:
        parameter: Its label, units and bounds.
        read: Its value in a house; None if the house has no such part.
        write: The house with another value.
    """

    parameter: Parameter
    read: Callable[[House], Any]
    write: Callable[[House, Any], House]


def _scaling(parameter: Parameter, read: Callable[[House], Any], scale: Callable[[House, Number], House]) -> Factor:
    return Factor(parameter, read, lambda house, value: scale(house, ratio(value, read(house))))


def _times(parts: tuple, factor: Number, *names: str, where: Callable[[Any], Any] = lambda _: True) -> tuple:
    return changed(parts, where, **{name: lambda part, name=name: getattr(part, name) * factor for name in names})


def _resized(house: House, factor: Number) -> House:
    """A larger house of the same make: its areas, volume, leaks, lights and plug loads all grow."""
    ducts = changed(house.distributions, bool, ducts=lambda network: _times(network.ducts, factor, "area"))
    return replace(
        house,
        floor_area=house.floor_area * factor,
        volume=house.volume * factor,
        surfaces=_times(house.surfaces, factor, "area"),
        windows=_times(house.windows, factor, "area"),
        foundation_walls=_times(house.foundation_walls, factor, "area"),
        slabs=_times(house.slabs, factor, "area", "perimeter"),
        leakage=replace(house.leakage, flow50=house.leakage.flow50 * factor),
        distributions=ducts,
        loads=_times(house.loads, factor, "power", where=lambda load: load.end_use in ("lighting", "plug_loads")),
    )


def _surfaces(group: str, label: str) -> Factor:
    return _scaling(
        replace(KEYS[group], label=label, high=8.0, usual=(KEYS[group].usual[0], 4.0)),
        lambda house: totals.mean_u(own) if (own := totals.members(house, group)) else None,
        lambda house, k: totals.with_u_values(house, totals.members(house, group), lambda each: each.u_value * k),
    )


def _glazing(parameter: Parameter, *names: str) -> Factor:
    def read(house: House) -> Number | None:
        whole = sum(each.area for each in house.windows) * len(names)
        return (
            sum(w.area * getattr(w, name) for w in house.windows for name in names) / whole if house.windows else None
        )

    return _scaling(parameter, read, lambda house, k: replace(house, windows=_times(house.windows, k, *names)))


def _loads(label: str, where: Callable[[Load], bool]) -> Factor:
    return _scaling(
        Parameter(label=label, quantity=YEARLY_ENERGY, low=0, high=1e6),
        lambda house: sum(own) / YEARLY_KWH if (own := [e.power for e in house.loads if where(e)]) else None,
        lambda house, k: replace(house, loads=_times(house.loads, k, "power", where=where)),
    )


def _kind_of_load(load: Load) -> str | None:
    if load.fuel is None or load.end_use == "lighting" or load.name.startswith(OTHER_USE):
        return None
    return "outdoor" if load.place == Place.OUTSIDE else "plug" if load.fuel == ELECTRICITY else "fuel"


def _setpoint(key: str, name: str) -> Factor:
    return Factor(
        replace(KEYS[key], low=5.0, high=45.0),
        lambda house: getattr(house.thermostat, name),
        lambda house, value: replace(house, thermostat=replace(house.thermostat, **{name: value})),
    )


def _setback(name: str, key: str) -> Factor:
    def write(house: House, value: Number) -> House:
        old = house.thermostat.setback
        old = replace(old, start=23.0, end=6.0) if np.all(old.start == old.end) and name == "change" else old
        new: dict[str, Any] = {name: value}
        return replace(house, thermostat=replace(house.thermostat, setback=replace(old, **new)))

    return Factor(KEYS[key], lambda house: getattr(house.thermostat.setback, name), write)


def _with_heating_fuel(house: House, fuel: str) -> House:
    """The main system on another fuel. A change to or from electricity makes it one that is known by its efficiency."""
    main = largest(house.heating)
    if main and totals.fuel_of(main) == fuel:
        return house
    if isinstance(main, Heater) and ELECTRICITY not in (fuel, main.fuel):
        new = replace(main, fuel=fuel)
    else:
        new = Heater(kind="seasonal", fuel=fuel, efficiency=1.0 if fuel == ELECTRICITY else 0.8)
        new = replace(new, share=main.share, distribution=main.distribution) if main else new
    return replace(house, heating=(new, *(each for each in house.heating if each is not main)))


def _with_heating_efficiency(house: House, value: Number) -> House:
    """The main system's, and in proportion that of the others like it."""
    main = largest(house.heating)
    assert main is not None
    factor = value / main.efficiency

    def rated(system: Heater | HeatPump) -> Heater | HeatPump:
        if type(system) is not type(main) or totals.fuel_of(system) != totals.fuel_of(main):
            return system
        efficiency = system.efficiency * factor
        if isinstance(system, HeatPump):
            return replace(system, efficiency=efficiency)
        if system.fuel != ELECTRICITY:
            return replace(system, efficiency=np.minimum(efficiency, 1))
        return replace(system, efficiency=efficiency, kind="seasonal" if np.any(efficiency > 1.001) else system.kind)

    return replace(house, heating=tuple(map(rated, house.heating)))


def _with_cooled_share(house: House, value: Number) -> House:
    if not house.cooling:
        added = Cooler(kind="seasonal", efficiency=3.3, share=value)
        return replace(house, cooling=(added,) if np.any(value) else ())
    factor = value / sum(each.share for each in house.cooling)
    return replace(house, cooling=_times(house.cooling, factor, "share") if np.any(value) else ())


def _with_water_fuel(house: House, fuel: str) -> House:
    """A change to or from electricity brings a usual tank of that kind."""
    from_elements = {"efficiency": 0.78, "standby": 3.5, "heat_pump": False, "to_place": 0.64}
    to_elements = {"efficiency": 1.0, "standby": 1.2, "heat_pump": False, "to_place": 1.0}
    heaters = []
    for heater in house.water_heaters:
        switched = (heater.fuel == ELECTRICITY) != (fuel == ELECTRICITY)
        new: dict[str, Any] = (to_elements if fuel == ELECTRICITY else from_elements) if switched else {}
        heaters.append(replace(heater, fuel=fuel, **new))
    return replace(house, water_heaters=tuple(heaters))


def _with_water_use(house: House, factor: Number) -> House:
    heaters = changed(
        house.water_heaters, bool, water=lambda heater: _times((heater.water,), factor, "mixed", "hot")[0]
    )
    return replace(house, water_heaters=heaters)


def _of_largest(systems: Callable[[House], Any], value: Callable[[Any], Any]) -> Callable[[House], Any]:
    return lambda house: value(main) if (main := largest(systems(house))) else None


def other_use(meter: str) -> Factor:
    """A steady use on a meter, for what the model leaves out."""

    def write(house: House, kwh: Number) -> House:
        load = Load(OTHER_USE, "other", meter, kwh * YEARLY_KWH, sensible=0.0)
        kept = (each for each in house.loads if (each.name, each.fuel) != (load.name, meter))
        return replace(house, loads=(*kept, load))

    def read(house: House) -> Number:
        return sum(e.power for e in house.loads if (e.name, e.fuel) == (OTHER_USE, meter)) / YEARLY_KWH

    return Factor(Parameter(label=f"Other use of {meter}", quantity=YEARLY_ENERGY, low=0, high=1e6), read, write)


FACTORS: Mapping[str, Factor] = {
    "floor_area": _scaling(KEYS["floor_area"], lambda house: house.floor_area, _resized),
    "volume": Factor(KEYS["volume"], lambda house: house.volume, lambda house, value: replace(house, volume=value)),
    "terrain": Factor(
        replace(KEYS["terrain"], choices=("open", "rural", "suburban", "city")),
        lambda house: house.terrain,
        lambda house, value: replace(house, terrain=value),
    ),
    "air_leakage": _scaling(
        Parameter(label="Air leakage", quantity=BLOWER_DOOR, low=0, high=200, usual=(0.2, 60), better="lower"),
        totals.ach50,
        totals.with_leakage,
    ),
    "wall_u": _surfaces("wall_u", "Wall U-value"),
    "roof_u": _surfaces("roof_u", "Attic and roof U-value"),
    "floor_u": _surfaces("floor_u", "U-value of floors over unheated space"),
    "foundation_loss": _scaling(
        Parameter(label="Heat loss of the foundation, over the audit's", quantity=units.FACTOR, low=0.05, high=10),
        lambda house: next((each.loss_factor for each in (*house.foundation_walls, *house.slabs)), None),  # type: ignore[attr-defined]
        lambda house, k: replace(
            house,
            foundation_walls=_times(house.foundation_walls, k, "loss_factor"),
            slabs=_times(house.slabs, k, "loss_factor"),
        ),
    ),
    "window_u": _glazing(replace(KEYS["window_u"], high=12.0), "u_value"),
    "window_g": _glazing(KEYS["window_g"], "shgc"),
    "solar_gain": _glazing(
        Parameter(label="Share of the sun that passes trees and blinds", quantity=units.RATIO, low=0, high=1),
        *("winter_sun", "summer_sun"),
    ),
    "duct_leakage": _scaling(
        KEYS["duct_leakage"],
        lambda house: totals.duct_leakage(house) if any(map(totals.has_ducts, house.distributions)) else None,
        totals.with_duct_leakage,
    ),
    "heating_setpoint": _setpoint("heating_setpoint", "heating"),
    "cooling_setpoint": _setpoint("cooling_setpoint", "cooling"),
    "setback.drop": _setback("change", "setback.drop"),
    "setback.start": _setback("start", "setback.start"),
    "setback.end": _setback("end", "setback.end"),
    "heating_fuel": Factor(KEYS["heating_fuel"], totals.main_fuel, _with_heating_fuel),
    "heating_efficiency": Factor(
        KEYS["heating_efficiency"],
        _of_largest(lambda house: house.heating, lambda main: main.efficiency),
        _with_heating_efficiency,
    ),
    "cooled_share": Factor(
        KEYS["cooled_share"], lambda house: sum(each.share for each in house.cooling), _with_cooled_share
    ),
    "cooling_efficiency": _scaling(
        replace(KEYS["cooling_efficiency"], label="Cooling efficiency", high=20.0, usual=(0.5, 12)),
        _of_largest(lambda house: house.cooling, lambda main: main.efficiency),
        lambda house, k: replace(house, cooling=_times(house.cooling, k, "efficiency")),
    ),
    "hot_water_fuel": Factor(
        KEYS["hot_water_fuel"], _of_largest(lambda house: house.water_heaters, lambda main: main.fuel), _with_water_fuel
    ),
    "hot_water_use": _scaling(
        Parameter(label="Hot water drawn", quantity=_DAILY_WATER, low=0, high=1e4),
        _of_largest(lambda house: house.water_heaters, lambda main: main.water.mixed + main.water.hot),
        _with_water_use,
    ),
    "lighting_use": _loads("Lighting", lambda load: load.end_use == "lighting"),
    "plug_loads": _loads("Appliances and plug loads", lambda load: _kind_of_load(load) == "plug"),
    "fuel_appliances": _loads("Appliances that burn fuel", lambda load: _kind_of_load(load) == "fuel"),
    "outdoor_loads": _loads("Pool, car and other outdoor use", lambda load: _kind_of_load(load) == "outdoor"),
    "solar_panels": Factor(
        KEYS["solar_panels"], lambda house: sum(each.power for each in house.solar) / 1000, totals.with_panels
    ),
}
"""In the order in which they are written into a house."""

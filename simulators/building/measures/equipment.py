"""New heating, cooling, water heaters, thermostats, lights, appliances and solar panels.

New equipment performs as rated: it does not inherit what the bills showed of the old, unless that was better still.
How the household lives, and the ducts that it is joined to, carry over.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from simulators.building import totals
from simulators.building.components import ELECTRICITY, Cooler, Heater, HeatPump, Number, Place, Setback
from simulators.building.defaults import boiler_pump_power
from simulators.building.house import House
from simulators.building.totals import changed, fuel_of, largest
from simulators.building.uses import HotWater, Load, SolarArray, WaterHeater, tanks, usual
from simulators.building.uses.usual import EFFICACY
from simulators.errors import InputError
from simulators.units import BTU, HSPF2_PER_HSPF, SEER2_PER_SEER

USUAL_HSPF, USUAL_SEER = 8.5 * BTU / HSPF2_PER_HSPF, 16 * BTU / SEER2_PER_SEER
"""Of a heat pump whose rating is not given: 8.5 HSPF2 and 16 SEER2."""
USUAL_GROUND_COP = 3.6
_ANY_HOME = usual.Dwelling(100)  # where only the ratio of two uses counts
_UNKNOWN_LAMPS = 30.0  # lm/W: about half are still incandescent
_OLD_TANK = {False: 0.58, True: 0.9}  # the share of its fuel that reaches the tap, for a burner and for elements


def _by_ducts(house: House, systems: tuple[Any, ...], ductless: bool = False) -> dict[str | None, tuple[Any, ...]]:
    """The systems that each new unit replaces, by the ducts that it uses. Those with none join the main ducts."""

    def is_ducted(system: Any) -> bool:
        return bool(system.distribution) and system.kind != "boiler" and not ductless

    main = largest(filter(is_ducted, house.heating)) or largest(filter(is_ducted, house.cooling))
    usual = main.distribution if main else None
    names = [each.distribution if is_ducted(each) else usual for each in systems]
    return {
        name: tuple(each for each, own in zip(systems, names, strict=True) if own == name) for name in names or [usual]
    }


def _total(systems: tuple[Any, ...]) -> Number:
    """The share of the house that is served today, so that new equipment is not charged with more."""
    return sum(each.share for each in systems) if systems else 1.0


def at_least_as_efficient(
    new: tuple[Any, ...], calibrated: tuple[Any, ...], audited: tuple[Any, ...]
) -> tuple[Any, ...]:
    """Systems after the work. A new one with a better rating than its like performs at least as well as that did."""
    old, rated = largest(calibrated), largest(audited)
    if old is None or rated is None:
        return new
    known = {each.name for each in calibrated}
    return changed(
        new,
        lambda each: each.name not in known and (each.kind, fuel_of(each)) == (old.kind, fuel_of(old)),
        efficiency=lambda e: np.maximum(e.efficiency, old.efficiency * (e.efficiency >= rated.efficiency)),
    )


def furnace(house: House, efficiency: Number = 0.96, fuel: str | None = None) -> House:
    """A furnace or a boiler, in place of the main heater. Where that is a heat pump, of its backup if it burns fuel."""
    old = largest(house.heating)
    pump = old if isinstance(old, HeatPump) and old.backup and old.backup.fuel != ELECTRICITY else None
    replaced = pump.backup if pump else old
    if (fuel := fuel or fuel_of(replaced)) == ELECTRICITY:
        raise InputError('the house is heated by electricity. Name the new fuel, as in furnace.fuel = "gas".')
    kind: Any = replaced.kind if replaced and replaced.kind in ("boiler", "seasonal") else "furnace"
    new = Heater(kind=kind, fuel=fuel, efficiency=efficiency, name="new furnace")
    if replaced is None:
        return replace(house, heating=(new,))
    capacity = replaced.capacity if isinstance(replaced, Heater) else None
    new = replace(new, share=replaced.share, capacity=capacity, distribution=replaced.distribution)
    system = replace(pump, backup=new) if pump else new
    water_heaters = changed(
        house.water_heaters,
        lambda each: each.boiler == replaced.name and kind == "boiler",
        fuel=lambda _: new.fuel,
        efficiency=lambda _: tanks.on_boiler("", new.fuel, efficiency).efficiency,
    )
    heating = tuple(system if each is old else each for each in house.heating)
    return replace(house, heating=heating, water_heaters=water_heaters)


def air_conditioner(house: House, efficiency: Number = USUAL_SEER) -> House:
    """In place of all the cooling that there is. In a house with none, it adds to the bills."""
    new = (
        Cooler(
            kind="central" if network else "mini-split",
            efficiency=efficiency,
            share=_total(old),
            capacity=old[0].capacity if len(old) == 1 and old[0].distribution else None,
            distribution=network,
            name="new air conditioner",
        )
        for network, old in _by_ducts(house, house.cooling).items()
    )
    return replace(house, cooling=tuple(new))


def heat_pump(
    house: House,
    efficiency: Number | None = None,
    cooling_efficiency: Number | None = None,
    type: str | None = None,
    capacity: Number | None = None,
    share: Number = 1.0,
    backup: str = "electricity",
    switchover: Number | None = None,
) -> House:
    """A heat pump for a `share` of the heating, and of the cooling if there is any or `cooling_efficiency` is given.

    Each system of ducts gets a unit of its own, and `capacity` is that of them all.
    """
    if backup != "existing" and switchover is not None:
        raise InputError('a switch-over needs the old heater to switch to. Add heat_pump.backup = "existing".')

    def unit(network: str | None, old: tuple[Any, ...], systems: tuple[Any, ...], ducted: str) -> dict[str, Any]:
        return {
            "kind": "ground" if type == "ground" else ducted if network or type == "ducted" else "mini-split",
            "share": share * _total(old),
            "capacity": None if capacity is None else 1000 * capacity * totals.ratio(_total(old), _total(systems)),
            "speeds": "two" if type == "ground" else "variable",
            "distribution": network,
            "name": f"new heat pump on {network}",
        }

    heating, rest = [], _remaining(house.heating, share)
    for network, old in _by_ducts(house, house.heating, type == "ductless").items():
        main = largest(old)
        kept = (main.backup if isinstance(main, HeatPump) else main) if backup == "existing" else None
        if kept:  # its pilot is now counted with the backup
            rest = tuple(replace(e, pilot=0.0) if isinstance(e, Heater) and e.name == kept.name else e for e in rest)
        elif backup == "existing" and main is largest(house.heating):
            raise InputError('the house has no heater to keep as a backup. Set heat_pump.backup = "electricity".')
        lockouts = (switchover, switchover) if kept else (None, None)
        if kept and switchover is None and isinstance(main, HeatPump):
            lockouts = main.compressor_lockout, main.backup_lockout
        strips = Heater(kind="resistance", fuel=ELECTRICITY, efficiency=1.0, distribution=network)
        pump = HeatPump(
            efficiency=(USUAL_GROUND_COP if type == "ground" else USUAL_HSPF) if efficiency is None else efficiency,
            backup=replace(_part_of(kept, share), share=1.0) if kept else strips,
            compressor_lockout=lockouts[0],
            backup_lockout=lockouts[1],
            **unit(network, old, house.heating, "air"),
        )
        heating.append(pump)
    rating = USUAL_SEER if cooling_efficiency is None else cooling_efficiency
    cooling = [
        Cooler(efficiency=rating, **unit(network, old, house.cooling, "central"))
        for network, old in _by_ducts(house, house.cooling, type == "ductless").items()
        if old or cooling_efficiency is not None
    ]
    return replace(house, heating=(*heating, *rest), cooling=(*cooling, *_remaining(house.cooling, share)))


def _remaining(systems: tuple[Any, ...], taken: Number) -> tuple[Any, ...]:
    return tuple(_part_of(each, 1 - taken) for each in systems if np.any(taken < 1))


def _part_of(system: Any, share: Number) -> Any:
    """A system that keeps a share of its work. A boiler is cut to match, or each part would cycle as if oversized."""
    if system.kind == "boiler" and system.capacity is not None:
        pump = boiler_pump_power(system) if system.auxiliary_power is None else system.auxiliary_power
        system = replace(system, capacity=system.capacity * share, auxiliary_power=pump * share)
    return replace(system, share=system.share * share)


def water_heater(house: House, type: str | None = None, uef: Number | None = None, fuel: str | None = None) -> House:
    """One heater in place of all, where the largest stands. The household draws as much hot water as before."""
    old = largest(house.water_heaters) or _implied_heater(house)
    pumped = type == "heat pump" or (
        type is None and (uef is None or bool(np.all(uef > 1))) and fuel in (None, ELECTRICITY)
    )
    if uef is not None and np.any((uef > 1) != pumped):
        raise InputError("a UEF above 1 is a heat pump's, and one below is not. Correct water_heater.uef or its type.")
    fuel = fuel or old.fuel
    if pumped:
        new = tanks.heat_pump("new water heater", 3.5 if uef is None else uef)
    else:
        build = tanks.tankless if type == "tankless" else tanks.storage
        rating = 0.93 if fuel == ELECTRICITY or type == "tankless" else 0.64
        new = build("new water heater", fuel, rating if uef is None else uef)
    share = _total(house.water_heaters)
    new = replace(
        new,
        water=old.water,
        share=share,
        setpoint=old.setpoint,
        place=old.place,
        solar_share=old.solar_share,
        collector=old.collector,
    )
    loads = tuple(load for load in house.loads if load.end_use != "hot_water")
    return replace(house, water_heaters=(new,), loads=loads)


def _implied_heater(house: House) -> WaterHeater:
    """Where hot water is known only as fuel, a usual tank says how much of it reaches the tap."""
    known = [load for load in house.loads if load.end_use == "hot_water" and load.fuel]
    if not known:
        raise InputError("the house has no water heater to replace. Describe it, or remove this measure.")
    heat = sum(load.power * _OLD_TANK[load.fuel == ELECTRICITY] for load in known)
    water = HotWater(heat=heat, profile=replace(known[0].profile, follows=""))
    return WaterHeater("", str(known[0].fuel), 1.0, water=water)


def thermostat(
    house: House,
    setback: Number | None = None,
    setup: Number | None = None,
    lower_heating: Number = 0.0,
    raise_cooling: Number = 0.0,
) -> House:
    """Changes are counted from the temperatures that the bills imply, which need not be those on the dial."""

    def deepened(old: Setback, change: Number | None, start: int, end: int, offsets: tuple[float, ...]) -> Setback:
        if change is None:
            return old
        if offsets:  # an hourly schedule may set these hours back already
            hours = np.arange(start, start + (end - start) % 24) % 24
            change = np.maximum(change - np.abs(np.reshape(offsets, (-1, 24))[0, hours]).mean(), 0)
        if not np.any(old.change) or np.all(old.start == old.end):
            return replace(old, change=change, start=start, end=end)
        return replace(old, change=np.maximum(old.change, change))

    old = house.thermostat
    new = replace(
        old,
        heating=old.heating - lower_heating,
        cooling=old.cooling + raise_cooling,
        setback=deepened(old.setback, setback, 23, 6, old.heating_offsets),
        setup=deepened(old.setup, setup, 9, 15, old.cooling_offsets),
    )
    return replace(house, thermostat=new)


def lights(house: House, to_led: Number = 1.0) -> House:
    """Change a share of the lamps that are not yet LEDs."""
    if not any(load.end_use == "lighting" for load in house.loads):
        raise InputError("the house has no lighting. Add its electricity bills, or give building.lighting.")

    def relamped(load: Load) -> Load:
        before = _UNKNOWN_LAMPS if load.efficacy is None else load.efficacy
        after = 1 / ((1 - to_led) / before + to_led / EFFICACY["led"])
        location = "interior" if load.place == Place.LIVING else "exterior"
        old, new = (usual.lighting(_ANY_HOME, "", location, each).power for each in (before, after))  # type: ignore[arg-type]
        return replace(load, power=load.power * new / old, efficacy=after)

    return replace(house, loads=tuple(relamped(e) if e.end_use == "lighting" else e for e in house.loads))


def cooking(house: House, type: str = "induction") -> House:
    """An electric range in place of the present one, for as much cooking."""
    old, fuel = _appliances(house, "cooking", "range")
    plain = usual.cooking(_ANY_HOME, "", fuel)
    return _swapped(house, old, plain, *usual.cooking(_ANY_HOME, "new range", ELECTRICITY, type == "induction"))


def dryer(house: House, type: str = "heat pump") -> House:
    """An electric dryer in place of the present one, for as much washing. A heat pump's has no vent."""
    old, fuel = _appliances(house, "dryer", "dryer")
    pumped = type == "heat pump"
    [new] = usual.dryer(_ANY_HOME, "new dryer", ELECTRICITY, 6.0 if pumped else 3.73, vented=not pumped)
    house = _swapped(house, old, usual.dryer(_ANY_HOME, "", fuel), new)
    vents = {load.name for load in old} if pumped else set()
    return replace(house, fans=tuple(fan for fan in house.fans if fan.name not in vents))


def _appliances(house: House, end_use: str, name: str) -> tuple[list[Load], str]:
    """The loads of one kind of appliance, and its fuel."""
    if not (old := [load for load in house.loads if load.end_use == end_use]):
        raise InputError(f"the house lists no {name} to replace. Describe it by HPXML or by its parts.")
    return old, next((str(load.fuel) for load in old if load.fuel != ELECTRICITY), ELECTRICITY)


def _swapped(house: House, old: list[Load], usual_old: list[Load], usual_new: Load) -> House:
    """The new appliance does as much work as the old one, which is its energy times its rating."""
    own, usual_work = (sum(load.power * (load.efficacy or 1.0) for load in loads) for loads in (old, usual_old))
    new = replace(usual_new, power=usual_new.power * own / usual_work, profile=old[0].profile, place=old[0].place)
    return replace(house, loads=(*(load for load in house.loads if load.end_use != new.end_use), new))


def solar(house: House, power: Number | None = None, azimuth: Number | None = None, tilt: Number = 25.0) -> House:
    """Panels of `power` kW, beside any that are there."""
    if power is None:
        raise InputError('the panels have no size. Add it, as in solar.power = "6 kW".')
    facing = None if azimuth is None else float(np.max(azimuth))
    return replace(house, solar=(*house.solar, SolarArray("new panels", 1000 * power, facing, float(np.max(tilt)))))

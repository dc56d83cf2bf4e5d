"""New heating, cooling, water heaters, thermostats, lights, appliances and solar panels.

New equipment performs as rated: it does not inherit what the bills showed of the old. How the household lives, and
the ducts that it is joined to, carry over.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from simulators.building import totals
from simulators.building.house import ELECTRICITY, Cooler, Heater, HeatPump, House, Number, Place, Setback
from simulators.building.totals import changed, largest
from simulators.building.uses import HotWater, Load, SolarArray, WaterHeater, tanks, usual
from simulators.building.uses.usual import EFFICACY
from simulators.errors import InputError
from simulators.units import BTU, HSPF2_PER_HSPF, SEER2_PER_SEER

USUAL_HSPF, USUAL_SEER = 8.5 * BTU / HSPF2_PER_HSPF, 16 * BTU / SEER2_PER_SEER
"""Of a heat pump whose rating is not given: 8.5 HSPF2 and 16 SEER2."""
USUAL_GROUND_COP = 3.6
_UNKNOWN_LAMPS = 30.0  # lm/W: about half are still incandescent
_OLD_TANK = {False: 0.58, True: 0.9}  # the share of its fuel that reaches the tap, for a burner and for elements


def _ducts(house: House) -> str | None:
    """The air distribution that new equipment would use."""
    blown = [each for each in house.heating if each.distribution and each.kind != "boiler"]
    system = largest(blown) or largest(each for each in house.cooling if each.distribution)
    return system.distribution if system else None


def _total(systems: tuple[Any, ...]) -> Number:
    """The share of the house that is served today, so that new equipment is not charged with more."""
    return sum(each.share for each in systems) if systems else 1.0


def furnace(house: House, efficiency: Number = 0.96, fuel: str | None = None) -> House:
    """A furnace or a boiler, in place of the main heater. Where that is a heat pump, of its backup if it burns fuel."""
    old = largest(house.heating)
    pump = old if isinstance(old, HeatPump) and old.backup and old.backup.fuel != ELECTRICITY else None
    replaced = pump.backup if pump else old
    if (fuel := fuel or totals.fuel_of(replaced)) == ELECTRICITY:
        raise InputError('the house is heated by electricity. Name the new fuel, as in furnace.fuel = "gas".')
    kind: Any = replaced.kind if replaced and replaced.kind in ("boiler", "seasonal") else "furnace"
    new = Heater(kind=kind, fuel=fuel, efficiency=efficiency, name="new furnace")
    if replaced is None:
        return replace(house, heating=(new,))
    capacity = replaced.capacity if isinstance(replaced, Heater) else None
    new = replace(new, share=replaced.share, capacity=capacity, distribution=replaced.distribution)
    system = replace(pump, backup=new) if pump else new
    return replace(house, heating=tuple(system if each is old else each for each in house.heating))


def air_conditioner(house: House, efficiency: Number = USUAL_SEER) -> House:
    """In place of all the cooling that there is. In a house with none, it adds to the bills."""
    network = _ducts(house)
    old = largest(house.cooling)
    new = Cooler(
        kind="central" if network else "mini-split",
        efficiency=efficiency,
        share=_total(house.cooling),
        capacity=old.capacity if old and len(house.cooling) == 1 and old.distribution else None,
        distribution=network,
        name="new air conditioner",
    )
    return replace(house, cooling=(new,))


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
    """A heat pump for a `share` of the heating, and of the cooling if there is any or `cooling_efficiency` is given."""
    network = None if type == "ductless" else _ducts(house)
    kind: Any = "ground" if type == "ground" else "air" if network or type == "ducted" else "mini-split"
    old = largest(house.heating)
    kept = old.backup if isinstance(old, HeatPump) else old
    if backup == "existing" and kept is None:
        raise InputError('the house has no heater to keep as a backup. Set heat_pump.backup = "electricity".')
    if backup != "existing" or kept is None:
        if switchover is not None:
            raise InputError('a switch-over needs the old heater to switch to. Add heat_pump.backup = "existing".')
        kept = Heater(kind="resistance", fuel=ELECTRICITY, efficiency=1.0, distribution=network)
    watts = None if capacity is None else 1000 * capacity
    common: dict[str, Any] = {"capacity": watts, "distribution": network, "name": "new heat pump"}
    common["speeds"] = "two" if kind == "ground" else "variable"
    new = HeatPump(
        kind=kind,
        efficiency=(USUAL_GROUND_COP if kind == "ground" else USUAL_HSPF) if efficiency is None else efficiency,
        share=share * _total(house.heating),
        backup=replace(kept, share=1.0),
        compressor_lockout=switchover,
        backup_lockout=switchover,
        **common,
    )
    rest = _remaining(house.heating, share)
    if backup == "existing":  # its pilot is now counted with the backup
        rest = changed(rest, lambda each: isinstance(each, Heater) and each.name == kept.name, pilot=lambda _: 0.0)
    house = replace(house, heating=(new, *rest))
    if not house.cooling and cooling_efficiency is None:
        return house
    cooler = Cooler(
        kind="central" if kind == "air" else kind,
        efficiency=USUAL_SEER if cooling_efficiency is None else cooling_efficiency,
        share=share * _total(house.cooling),
        **common,
    )
    return replace(house, cooling=(cooler, *_remaining(house.cooling, share)))


def _remaining(systems: tuple[Any, ...], taken: Number) -> tuple[Any, ...]:
    return tuple(replace(each, share=each.share * (1 - taken)) for each in systems if np.any(taken < 1))


def water_heater(house: House, type: str | None = None, uef: Number | None = None, fuel: str | None = None) -> House:
    """One heater in place of all, where the largest stands. The household draws as much hot water as before."""
    old = largest(totals.water_heaters(house)) or _implied_heater(house)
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
    loads = tuple(load for load in totals.loads(house) if load.end_use != "hot_water")
    return replace(house, water_heaters=(new,), loads=loads)


def _implied_heater(house: House) -> WaterHeater:
    """Where hot water is known only as fuel, a usual tank says how much of it reaches the tap."""
    known = [load for load in totals.loads(house) if load.end_use == "hot_water" and load.fuel]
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

    def eased(old: Setback, change: Number | None, start: float, end: float) -> Setback:
        if change is None:
            return old
        if not np.any(old.change) or np.all(old.start == old.end):
            return replace(old, change=change, start=start, end=end)
        return replace(old, change=np.maximum(old.change, change))

    old = house.thermostat
    new = replace(
        old,
        heating=old.heating - lower_heating,
        cooling=old.cooling + raise_cooling,
        setback=eased(old.setback, setback, 23, 6),
        setup=eased(old.setup, setup, 9, 15),
    )
    return replace(house, thermostat=new)


def lights(house: House, to_led: Number = 1.0) -> House:
    """Change a share of the lamps that are not yet LEDs."""
    if not any(load.end_use == "lighting" for load in totals.loads(house)):
        raise InputError("the house has no lighting. Add its electricity bills, or give building.lighting.")

    def relamped(load: Load) -> Load:
        before = _UNKNOWN_LAMPS if load.efficacy is None else load.efficacy
        after = 1 / ((1 - to_led) / before + to_led / EFFICACY["led"])
        location = "interior" if load.place == Place.LIVING else "exterior"
        old, new = (usual.lighting(usual.Dwelling(100), "", location, each).power for each in (before, after))  # type: ignore[arg-type]
        return replace(load, power=load.power * new / old, efficacy=after)

    return replace(house, loads=tuple(relamped(e) if e.end_use == "lighting" else e for e in totals.loads(house)))


def cooking(house: House, type: str = "induction") -> House:
    """An electric range in place of the present one, for as much cooking."""
    home = usual.Dwelling(100)
    old = [load for load in totals.loads(house) if load.end_use == "cooking"]
    fuel = next((str(load.fuel) for load in old if load.fuel != ELECTRICITY), ELECTRICITY)
    new = usual.cooking(home, "new range", ELECTRICITY, induction=type == "induction")
    return _swapped(house, old, usual.cooking(home, "", fuel), new[0], "range")


def dryer(house: House, type: str = "heat pump") -> House:
    """An electric dryer in place of the present one, for as much washing. A heat pump's has no vent."""
    home = usual.Dwelling(100)
    old = [load for load in totals.loads(house) if load.end_use == "dryer"]
    fuel = next((str(load.fuel) for load in old if load.fuel != ELECTRICITY), ELECTRICITY)
    pumped = type == "heat pump"
    new = usual.dryer(home, "new dryer", ELECTRICITY, 6.0 if pumped else 3.73, vented=not pumped)
    house = _swapped(house, old, usual.dryer(home, "", fuel, 3.73), new[0], "dryer")
    vents = {load.name for load in old} if pumped else set()
    return replace(house, fans=tuple(fan for fan in house.fans if fan.name not in vents))


def _swapped(house: House, old: list[Load], usual_old: list[Load], usual_new: Load, name: str) -> House:
    """The new appliance is as far above or below a usual one of its kind as the old one is."""
    if not old:
        raise InputError(f"the house lists no {name} to replace. Describe it by HPXML or by its parts.")
    use = sum(load.power for load in old) / sum(load.power for load in usual_old)
    new = replace(usual_new, power=usual_new.power * use, profile=old[0].profile, place=old[0].place)
    return replace(house, loads=(*(load for load in totals.loads(house) if load.end_use != new.end_use), new))


def solar(house: House, power: Number | None = None, azimuth: Number | None = None, tilt: Number = 25.0) -> House:
    """Panels of `power` kW, beside any that are there."""
    if power is None:
        raise InputError('the panels have no size. Add it, as in solar.power = "6 kW".')
    facing = None if azimuth is None else float(np.max(azimuth))
    return replace(house, solar=(*house.solar, SolarArray("new panels", 1000 * power, facing, float(np.max(tilt)))))

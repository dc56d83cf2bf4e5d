"""The single numbers by which an auditor summarises a house, and how to change the house so that it has another."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from simulators.building.components import ELECTRICITY, Distribution, Heater, HeatPump, Number, Place, Surface, Window
from simulators.building.defaults import COIL_FLOW
from simulators.building.house import House
from simulators.building.uses import SolarArray
from simulators.units import CFM, FOOT, N_FACTOR

SURFACE_GROUPS = ("wall_u", "roof_u", "floor_u")
_GROUPS = {"wall": "wall_u", "rim joist": "wall_u", "roof": "roof_u", "ceiling": "roof_u", "floor": "floor_u"}
_FLOW_PER_AREA = 0.55 * CFM / FOOT**2  # of an air handler at 650 ft² a ton, where its capacity is not known


def changed[T](parts: Iterable[T], where: Callable[[T], Any], **new: Callable[[T], Any]) -> tuple[T, ...]:
    """The parts, with new values of some fields in those that `where` picks."""
    return tuple(
        replace(part, **{name: value(part) for name, value in new.items()}) if where(part) else part  # type: ignore[type-var]
        for part in parts
    )


def ratio(new: Number, old: Number) -> Number:
    """`new` over `old`; 1 where there is nothing to scale."""
    return np.where(np.asarray(old) > 0, new / np.maximum(old, 1e-30), 1.0)[()]


def group_of(surface: Surface) -> str | None:
    """The key for the mean U-value that a surface of the living space counts in."""
    around = surface.inside == Place.LIVING and surface.outside != Place.NEIGHBOUR
    return _GROUPS.get(surface.kind) if around else None


def members(house: House, group: str) -> list[Surface]:
    """The surfaces of a group. An unvented attic that is insulated at its roof counts with that roof instead."""
    found = [each for each in house.surfaces if group_of(each) == group]
    if group == "roof_u" and house.insulated_deck:
        return [each for each in found if each.outside != Place.UNVENTED_ATTIC] + _deck(house.surfaces)
    return found


def has_insulated_deck(surfaces: tuple[Surface, ...]) -> bool:
    """Whether an unvented attic's roof is insulated, and better than its floor. It is settled before calibration."""
    below = [each for each in surfaces if group_of(each) == "roof_u" and each.outside == Place.UNVENTED_ATTIC]
    return bool((deck := _deck(surfaces)) and below and mean_u(deck) < min(mean_u(below), 0.6))


def _deck(surfaces: tuple[Surface, ...]) -> list[Surface]:
    return [each for each in surfaces if each.kind == "roof" and each.inside == Place.UNVENTED_ATTIC]


def with_u_values(house: House, surfaces: Iterable[Surface], new: Callable[[Surface], Number]) -> House:
    """The house with new U-values for some of its own surfaces."""
    chosen = set(map(id, surfaces))
    return replace(house, surfaces=changed(house.surfaces, lambda each: id(each) in chosen, u_value=new))


def conductance(parts: Iterable[Surface | Window]) -> Number:
    """ΣUA, W/K."""
    return sum(each.area * each.u_value for each in parts)


def mean_u(parts: list[Surface] | tuple[Window, ...]) -> Number:
    return conductance(parts) / np.maximum(sum(each.area for each in parts), 1e-9)


def ach50(house: House) -> Number:
    """Air changes an hour at 50 Pa, by the usual rule where only natural ones are known."""
    return house.leakage.flow50 * 3600 / house.volume + N_FACTOR * house.leakage.air_changes


def with_leakage(house: House, factor: Number) -> House:
    leaks = house.leakage
    return replace(house, leakage=replace(leaks, flow50=leaks.flow50 * factor, air_changes=leaks.air_changes * factor))


def has_ducts(network: Distribution) -> bool:
    return bool(network.ducts) or any(map(np.any, _leaks(network).values()))


def air_flow(house: House) -> Number:
    """m³/s that the air handlers move: the flow of which duct leakage is stated as a share."""
    ducted = {each.name for each in house.distributions if has_ducts(each)}
    sizes = [each.capacity for each in house.cooling if each.distribution in ducted and each.capacity is not None]
    return COIL_FLOW * sum(sizes) if sizes else _FLOW_PER_AREA * house.floor_area


def duct_leakage(house: House) -> Number:
    """Supply and return leakage to outside, as a share of `air_flow`."""
    ducted = [each for each in house.distributions if has_ducts(each)]
    flows = sum(each.supply_leak25 + each.return_leak25 for each in ducted)
    shares = sum(each.supply_leak_share + each.return_leak_share for each in ducted)
    return flows / air_flow(house) + shares / max(len(ducted), 1)


def with_duct_leakage(house: House, factor: Number) -> House:
    def scaled(network: Distribution) -> Distribution:
        leaks: dict[str, Any] = {name: leak * factor for name, leak in _leaks(network).items()}
        return replace(network, **leaks | {name: np.minimum(leaks[name], 0.45) for name in leaks if "share" in name})

    return replace(
        house, distributions=tuple(scaled(each) if has_ducts(each) else each for each in house.distributions)
    )


def _leaks(network: Distribution) -> dict[str, Number]:
    names = ("supply_leak25", "return_leak25", "supply_leak_share", "return_leak_share")
    return {name: getattr(network, name) for name in names}


def largest[T: Any](systems: Iterable[T]) -> T | None:
    """The system with the largest share."""
    return max(systems, key=lambda each: np.mean(each.share), default=None)


def fuel_of(system: Heater | HeatPump | None) -> str:
    return system.fuel if isinstance(system, Heater) else ELECTRICITY


def main_fuel(house: House) -> str:
    """The meter of the main heating system."""
    return fuel_of(largest(house.heating))


def with_panels(house: House, kilowatts: Number) -> House:
    """The house with solar panels of this rating in all. If it has none, they face the equator."""
    if not house.solar:
        return replace(house, solar=(SolarArray("panels", 1000 * kilowatts),) if np.any(kilowatts) else ())
    factor = ratio(1000 * kilowatts, sum(each.power for each in house.solar))
    return replace(house, solar=tuple(replace(each, power=each.power * factor) for each in house.solar))


def meters(house: House) -> set[str]:
    """Every meter that the house draws on."""
    heating = [each for each in house.heating if np.any(each.share)]
    backups = [each.backup for each in heating if isinstance(each, HeatPump) and each.backup]
    fuels = {fuel_of(each) for each in (*heating, *backups)} | {each.fuel for each in house.water_heaters}
    fuels |= {each.fuel for each in house.loads if each.fuel and np.any(each.power)}
    moves_air = any(isinstance(each, HeatPump) or each.kind in ("furnace", "boiler") for each in heating)
    sizes = [each.share for each in house.cooling] + [each.power for each in house.fans]
    sizes += [each.power for each in house.solar]
    return fuels | ({ELECTRICITY} if moves_air or any(map(np.any, sizes)) else set())

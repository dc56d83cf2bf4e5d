"""Builds a `House` from the tables of `parts`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from math import sqrt
from typing import Any

from simulators import units
from simulators.building import totals
from simulators.building.audited.parts import Amount, Heating, Parts
from simulators.building.components import (
    ELECTRICITY,
    Cooler,
    Distribution,
    FoundationWall,
    Heater,
    HeatPump,
    Layer,
    Leakage,
    Origin,
    Place,
    Slab,
    Surface,
    Window,
)
from simulators.building.house import House
from simulators.building.hpxml.vocabulary import DIRECTIONS
from simulators.building.measures.catalogue import duct_leakage_units, leakage_units
from simulators.building.ratings import USUAL_LEAK, USUAL_TILT, assembly_resistance, usual_ducts, usual_roof
from simulators.building.uses import SolarArray, tanks, usual
from simulators.errors import InputError
from simulators.units import BTU, R_VALUE

_CURTAINS = 0.8
_BELOW = {
    "unheated basement": Place.BASEMENT,
    "vented crawlspace": Place.VENTED_CRAWLSPACE,
    "unvented crawlspace": Place.UNVENTED_CRAWLSPACE,
}
_BESIDE = {"outside": Place.OUTSIDE, "garage": Place.EXTERIOR_WALL, "neighbour": Place.NEIGHBOUR}
_PUMPS: dict[str, Any] = {"heat pump": "air", "mini-split": "mini-split", "ground heat pump": "ground"}


@dataclass
class _Reader:
    """Turns amounts into SI, and records which were given."""

    system: units.System
    origins: dict[str, Origin] = field(default_factory=dict)

    def __call__(
        self,
        key: str,
        raw: Amount | None,
        quantity: units.Quantity,
        high: float,
        otherwise: float = 0.0,
        factor: str = "",
    ) -> float:
        if factor and self.origins.get(factor) != "assumed":
            self.origins[factor] = "assumed" if raw is None else "stated"
        if raw is None:
            return otherwise
        try:
            value = quantity.parse(raw, self.system)
        except InputError as error:
            raise InputError(f"parts.{key}: {error}") from None
        if not 0 <= value <= high:
            unit = quantity.unit(self.system)
            raise InputError(f"parts.{key}: {raw} is not from 0 to {unit.write(unit.from_si(high), 2)}. Give its unit.")
        return value

    def shared(self, key: str, raws: Sequence[Amount | None], quantity: units.Quantity, whole: float) -> list[float]:
        """Entries with no amount share what the others leave of the whole."""
        given = [self(key, raw, quantity, 1e5) for raw in raws]
        rest = max(whole - sum(given), 0) / max(raws.count(None), 1)
        return [rest if raw is None else value for raw, value in zip(raws, given, strict=True)]

    def label(self, key: str, raw: Amount | None, high: float, usual_r: float = 0.0, factor: str = "") -> float:
        return self(key, raw, units.RESISTANCE, high * R_VALUE, usual_r * R_VALUE, factor)


def house_from_parts(parts: Parts, system: units.System) -> House:
    """The house. Bare numbers are in the units of `system`."""
    read = _Reader(system)
    area = read("floor_area", parts.floor_area, units.AREA, 1e4)
    height = read("ceiling_height", parts.ceiling_height, units.LENGTH, 7)
    if area < 5 or height < 1.5:
        raise InputError("parts: the floor area or the ceiling's height is too small for a home. Check their units.")
    plan = area / (parts.storeys + (parts.foundation.type == "heated basement"))
    perimeter = 5 * sqrt(plan / 1.5)
    house = House(floor_area=area, volume=area * height, storeys=parts.storeys, bedrooms=parts.bedrooms)
    ach50 = read("blower_door", parts.blower_door, leakage_units(house), 100, 10.0)
    read.origins["air_leakage"] = "assumed" if parts.blower_door is None else "measured"
    windows = tuple(_windows(parts, read, 0.15 * plan * parts.storeys))
    walls = _walls(parts, read, perimeter * height * parts.storeys, sum(float(each.area) for each in windows))
    house = replace(
        house,
        surfaces=(*walls, *_tops(parts, read, plan)),
        windows=windows,
        leakage=Leakage(flow50=ach50 * area * height / 3600),
    )
    house = _with_foundation(house, parts, read, plan, perimeter)
    return replace(_with_household(_with_systems(house, parts, read), parts, read), origins=read.origins)


def _windows(parts: Parts, read: _Reader, usual_area: float) -> Iterator[Window]:
    areas = read.shared("windows.area", [each.area for each in parts.windows], units.AREA, usual_area)
    for each, area in zip(parts.windows, areas, strict=True):
        yield Window(
            area=area,
            u_value=read("windows.u_value", each.u_value, units.U_VALUE, 8, 0.51 / R_VALUE, "window_u"),
            shgc=read("windows.shgc", each.shgc, units.RATIO, 1),
            azimuth=DIRECTIONS.get(each.facing or ""),
            winter_sun=_CURTAINS,
            summer_sun=_CURTAINS,
        )


def _walls(parts: Parts, read: _Reader, usual_area: float, glazed: float) -> Iterator[Surface]:
    areas = read.shared("walls.area", [each.area for each in parts.walls], units.AREA, usual_area)
    outer = sum(area for each, area in zip(parts.walls, areas, strict=True) if each.next_to == "outside")
    if glazed > outer:
        raise InputError("parts.windows: they are larger than the outside walls, whose area includes them. Check both.")
    for each, area in zip(parts.walls, areas, strict=True):
        label = read.label("walls.insulation", each.insulation, 60, 0 if each.masonry else 11, "wall_u")
        yield Surface(
            kind="wall",
            area=area * (1 - glazed / outer) if each.next_to == "outside" and outer else area,
            u_value=1 / (label + 0.55 if each.masonry else assembly_resistance("wall", label)),
            outside=_BESIDE[each.next_to],
            azimuth=DIRECTIONS.get(each.facing or ""),
            construction="masonry" if each.masonry else "frame",
        )


def _tops(parts: Parts, read: _Reader, plan: float) -> Iterator[Surface]:
    areas = read.shared("attic.area", [each.area for each in parts.attic], units.AREA, plan)
    for each, area in zip(parts.attic, areas, strict=True):
        if each.type == "neighbour":
            continue
        label = read.label("attic.insulation", each.insulation, 100, 19, "roof_u")
        if each.type in ("cathedral", "flat roof"):
            yield usual_roof(area, Place.LIVING, label, 0.0 if each.type == "flat roof" else USUAL_TILT)
            continue
        attic = Place.VENTED_ATTIC if each.type == "vented" else Place.UNVENTED_ATTIC
        yield Surface(kind="ceiling", area=area, u_value=1 / assembly_resistance("ceiling", label), outside=attic)
        yield usual_roof(area, attic)


def _with_foundation(house: House, parts: Parts, read: _Reader, plan: float, perimeter: float) -> House:
    below = parts.foundation
    label = read.label("foundation.insulation", below.insulation, 40)
    read.origins["foundation_loss"] = "stated" if "insulation" in below.model_fields_set else "assumed"
    slab = Slab(area=plan, perimeter=perimeter, cover_resistance=1.6 * R_VALUE)
    if below.type == "neighbour":
        return house
    if below.type == "slab":
        return replace(house, slabs=(replace(slab, depth=0.0, edge_resistance=label, edge_depth=0.6),))
    place = _BELOW.get(below.type, Place.LIVING)
    height, depth = (2.44, 2.1) if "basement" in below.type else (1.2, 0.9)
    layers = (Layer(label),) if label else ()
    wall = FoundationWall(area=perimeter * height, height=height, depth=depth, inside=place, insulation=layers)
    rim = assembly_resistance("rim joist", label)
    surfaces = [Surface(kind="rim joist", area=0.24 * perimeter, u_value=1 / rim, inside=place)]
    if place != Place.LIVING:
        slab = replace(slab, inside=place, cover_resistance=0.0, thickness=0.1 * (place == Place.BASEMENT))
        floor = assembly_resistance("floor", read.label("foundation.floor_insulation", below.floor_insulation, 60))
        read.origins["floor_u"] = "stated" if "floor_insulation" in below.model_fields_set else "assumed"
        surfaces.append(Surface(kind="floor", area=plan, u_value=1 / floor, outside=place))
    return replace(house, surfaces=(*house.surfaces, *surfaces), foundation_walls=(wall,), slabs=(slab,))


def _place(house: House, key: str, word: str) -> Place:
    faced = {Place.LIVING, Place.OUTSIDE, *(each.outside for each in house.surfaces)}
    if word == "basement" and any(wall.inside == Place.LIVING for wall in house.foundation_walls):
        return Place.LIVING
    for place in sorted(faced):
        if place.endswith(word):
            return place
    raise InputError(f"parts.{key}: the house has no {word}. Name another place, or describe that one.")


def _shares(read: _Reader, key: str, systems: Sequence[Any]) -> list[float]:
    shares = read.shared(f"{key}.share", [each.share for each in systems], units.RATIO, 1.0)
    if sum(shares) > 1.001:
        raise InputError(f'parts.{key}: the shares add up to {sum(shares):g}. Give fractions of 1, or write "60%".')
    return shares


def _with_systems(house: House, parts: Parts, read: _Reader) -> House:
    shares = _shares(read, "heating", parts.heating)
    heating = tuple(_heating(each, share, read) for each, share in zip(parts.heating, shares, strict=True))
    cooling = tuple(
        Cooler(
            kind=each.type,
            efficiency=read(
                "cooling.efficiency", each.efficiency, units.COOLING_EFFICIENCY, 9, 13 * BTU, "cooling_efficiency"
            ),
            share=share,
            capacity=1000 * read("cooling.capacity", each.capacity, units.POWER, 200) or None,
            distribution="ducts" if each.type in ("central", "ground") else None,
        )
        for each, share in zip(parts.cooling, _shares(read, "cooling", parts.cooling), strict=True)
    )
    if any(each.efficiency < 1 for each in cooling):
        raise InputError('parts.cooling.efficiency: this is below a COP of 1. Give a rating such as "13 SEER".')
    house = replace(house, heating=heating, cooling=cooling, distributions=(Distribution(name="ducts"),))
    if parts.ducts is None or (place := _place(house, "ducts.place", parts.ducts.place)) == Place.LIVING:
        return house
    if not any(each.distribution for each in (*heating, *cooling)):
        raise InputError("parts.ducts: no furnace, heat pump or central air conditioner uses them. Remove them.")
    label = read.label("ducts.insulation", parts.ducts.insulation, 30)
    ducts = usual_ducts(place, house.floor_area, parts.storeys, label)
    house = replace(house, distributions=(Distribution(name="ducts", ducts=ducts),))
    leak = read("ducts.leakage", parts.ducts.leakage, duct_leakage_units(house), 0.8, 2 * USUAL_LEAK, "duct_leakage")
    half = leak / 2 * totals.air_flow(house)
    return replace(house, distributions=(replace(house.distributions[0], supply_leak25=half, return_leak25=half),))


def _heating(table: Heating, share: float, read: _Reader) -> Heater | HeatPump:
    capacity = 1000 * read("heating.capacity", table.capacity, units.POWER, 300) or None
    network = "ducts" if table.type in ("furnace", "heat pump", "ground heat pump") else None
    pump = table.type in _PUMPS
    fuel = table.fuel or (ELECTRICITY if pump or table.type == "baseboard" else "gas")
    if fuel != ELECTRICITY and (pump or table.type == "baseboard"):
        raise InputError(f'parts.heating: a {table.type} runs on electricity. For hot-water heat, use type = "boiler".')
    if pump:
        usual_value, high = 3.5 if table.type == "ground heat pump" else 7.7 * BTU, 6
    else:
        usual_value, high = 1.0 if fuel == ELECTRICITY else 0.8, 1
    rating = units.HEATING_EFFICIENCY
    efficiency = read("heating.efficiency", table.efficiency, rating, high, usual_value, "heating_efficiency")
    if efficiency < (1 if pump else 0.1):
        raise InputError('parts.heating.efficiency: this is too low. Give a rating such as "80 AFUE" or "8.5 HSPF2".')
    common: dict[str, Any] = {"efficiency": efficiency, "share": share, "capacity": capacity, "distribution": network}
    if pump:
        return HeatPump(kind=_PUMPS[table.type], **common)
    kind: Any = table.type.replace("baseboard", "resistance")
    return Heater(kind=kind, fuel=fuel, name=f"{fuel} {kind}", **common)


def _with_household(house: House, parts: Parts, read: _Reader) -> House:
    led = read("led_share", parts.led_share, units.RATIO, 1)
    efficacy = 1 / (led / usual.EFFICACY["led"] + (1 - led) / usual.EFFICACY["incandescent"])
    dwelling = usual.Dwelling(float(house.floor_area), parts.bedrooms, parts.residents)
    loads, water = usual.household(dwelling, parts.cooking_fuel, parts.dryer_fuel, efficacy)
    table = parts.water_heater
    fuel = table.fuel or totals.main_fuel(house)
    if table.uef is not None and (table.uef > 1) != (table.type == "heat pump"):
        raise InputError("parts.water_heater: a UEF above 1 is a heat pump's, and one below is not. Correct one.")
    if table.type == "heat pump":
        heater = tanks.heat_pump("water heater", table.uef or 3.0)
    elif table.type == "tankless":
        heater = tanks.tankless("water heater", fuel, table.uef or 0.82)
    else:
        heater = tanks.storage("water heater", fuel, table.uef or (0.92 if fuel == ELECTRICITY else 0.58))
    read.origins["hot_water_use"] = "assumed" if parts.residents is None else "stated"
    read.origins["solar_panels"] = "stated"
    panels = tuple(
        SolarArray(
            "panels", 1000 * read("solar.power", e.power, units.PEAK_POWER, 500), DIRECTIONS.get(e.facing or ""), e.tilt
        )
        for e in parts.solar
    )
    heater = replace(heater, water=water, place=_place(house, "water_heater.place", table.place))
    return replace(house, loads=tuple(loads), water_heaters=(heater,), solar=panels)

"""Fills in what a `House` leaves as None, for its spaces, its leakage and its heating and cooling equipment.

The values are those of OpenStudio-HPXML 1.11 (docs/source/workflow_inputs.rst and HPXMLtoOpenStudio/resources), which
takes them from ANSI/RESNET/ICC 301 and RESNET's addendum 82. Capacities depend on the weather: see `physics.sizing`.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from simulators.building.components import (
    ATTICS,
    ELECTRICITY,
    UNHEATED,
    Cooler,
    FoundationWall,
    Heater,
    HeatPump,
    Place,
    Slab,
    Space,
)
from simulators.building.house import House
from simulators.units import BTU, CFM, N_FACTOR, TON

STOREY_HEIGHT = 2.44  # m
PLASTERBOARD = 0.079  # m²K/W
LEAK_EXPONENT = 0.65  # of the pressure, in the flow through a leak
LEAK_AREA_PER_FLOW50 = (4 / 50) ** LEAK_EXPONENT * (1.2 / (2 * 4)) ** 0.5  # m² at 4 Pa for each m³/s at 50 Pa
COIL_FLOW, FURNACE_FLOW = 360 * CFM / TON, 240 * CFM / TON  # m³/s of air for each W of capacity
BRUSHLESS_FAN, STOVE_FAN, LOOP_PUMP = 0.375, 40.0, 80 / TON  # W/cfm; W; W for each W of a ground source's capacity
BOILER_HOURS = 2080  # a year, over which the rated energy of its pump is spread
_VENTS = {Place.VENTED_ATTIC: 1 / 300, Place.VENTED_CRAWLSPACE: 1 / 150}  # m² for each m² of floor
_UNVENTED_AIR_CHANGES = 0.1
_MIN_BASEMENT = 1.6  # m: a lower space is a crawlspace
_CRAWLSPACE_HEIGHT = 0.9  # m, where it has no foundation wall


def complete(house: House) -> House:
    """The house with every None filled in, but for capacities and the power of fans and pumps, which follows them."""
    faced = {place for surface in house.surfaces for place in (surface.inside, surface.outside)}
    faced |= {wall.inside for wall in house.foundation_walls} | {slab.inside for slab in house.slabs}
    faced |= {window.inside for window in house.windows}
    house = with_motors(house)
    stated = {space.place: space for space in house.spaces}
    height = np.mean(house.storeys * np.minimum(house.volume / house.floor_area, 2 * STOREY_HEIGHT))
    return replace(
        house,
        spaces=tuple(_space(house, stated.get(place, Space(place=place))) for place in UNHEATED if place in faced),
        foundation_walls=tuple(_foundation_wall(house, wall) for wall in house.foundation_walls),
        slabs=tuple(_slab(house, slab) for slab in house.slabs),
        leakage=_filled(house.leakage, height=float(height)),
        heating=tuple(_heat_pump(each) if isinstance(each, HeatPump) else each for each in house.heating),
    )


def with_motors(house: House) -> House:
    """The house with the compressors' speeds and the fans' motors that its ratings imply, where they are not stated.

    It is called before the bills move the ratings. Otherwise the equipment would change its make from run to run.
    """

    def filled(system: Any) -> Any:
        if isinstance(system, Heater):
            return _filled(system, brushless=bool(np.median(system.efficiency) > 0.9))
        if isinstance(system, HeatPump) and system.backup:
            system = replace(system, backup=filled(system.backup))
        return _filled(system, speeds=_speeds(system))

    return replace(house, heating=tuple(map(filled, house.heating)), cooling=tuple(map(filled, house.cooling)))


def _filled[Part](part: Part, **defaults: Any) -> Part:
    missing = {name: value for name, value in defaults.items() if getattr(part, name) is None}
    return replace(part, **missing) if missing else part  # type: ignore[type-var]


def _wall_mean(house: House, place: Place, dimension: str, otherwise: float) -> float:
    """The height or depth of a place's foundation walls, weighted by their lengths."""
    walls = [wall for wall in house.foundation_walls if wall.inside == place]
    lengths = [np.mean(wall.area) / wall.height + 1e-9 for wall in walls]
    return float(np.average([getattr(wall, dimension) for wall in walls], weights=lengths)) if walls else otherwise


def _foundation_wall(house: House, wall: FoundationWall) -> FoundationWall:
    return _filled(wall, finish=PLASTERBOARD if wall.inside == Place.LIVING and wall.height > _MIN_BASEMENT else 0.0)


def _slab(house: House, slab: Slab) -> Slab:
    gap = 0.88 * (np.greater(slab.under_resistance, 0) & (slab.under_width > 0))
    return _filled(slab, depth=_wall_mean(house, slab.inside, "depth", 0.0), gap_resistance=gap)


def _space(house: House, space: Space) -> Space:
    place = space.place
    slabs = sum(slab.area for slab in house.slabs if slab.inside == place)
    levels = sum(s.area for s in house.surfaces if s.kind in ("floor", "ceiling") and place in (s.inside, s.outside))
    roofs = [s for s in house.surfaces if s.kind == "roof" and s.inside == place]
    covered = sum(roof.area * np.cos(np.radians(roof.tilt)) for roof in roofs)
    space = _filled(space, floor_area=np.maximum(np.where(slabs > 0, slabs, np.where(levels > 0, levels, covered)), 1))
    assert space.floor_area is not None
    if place in ATTICS:  # under a square hip roof
        pitch = np.radians(max((roof.tilt for roof in roofs), default=0.0))
        height = np.maximum(np.sin(pitch) * np.sqrt(space.floor_area) / 6, 0.1)
    else:
        usual = STOREY_HEIGHT if place in (Place.BASEMENT, Place.GARAGE) else _CRAWLSPACE_HEIGHT
        height = usual if place == Place.GARAGE else _wall_mean(house, place, "height", usual)
    space = _filled(space, volume=space.floor_area * height)
    if space.leakage_area is None and space.air_changes is None:
        if place in _VENTS:
            space = replace(space, leakage_area=_VENTS[place])
        elif place == Place.GARAGE:  # as leaky as the house
            flow50 = house.leakage.flow50 + N_FACTOR * house.leakage.air_changes * house.volume / 3600
            space = replace(space, leakage_area=LEAK_AREA_PER_FLOW50 * flow50 / house.volume * STOREY_HEIGHT)
        else:
            space = replace(space, air_changes=_UNVENTED_AIR_CHANGES)
    return _filled(space, leakage_area=0.0, air_changes=0.0)


def _speeds(system: HeatPump | Cooler) -> str:
    """Mini-splits modulate. Other equipment has one speed up to SEER 15 or HSPF 8.5, and two up to 21 or 9.5."""
    if system.kind not in ("air", "central"):
        return "variable" if system.kind == "mini-split" else "single"
    steps = (8.5, 9.5) if isinstance(system, HeatPump) else (15, 21)
    return ("single", "two", "variable")[int(np.searchsorted(steps, round(np.median(system.efficiency) / BTU, 1)))]


def _heat_pump(pump: HeatPump) -> HeatPump:
    variable = pump.speeds == "variable"
    burns = pump.backup is not None and pump.backup.fuel != ELECTRICITY
    lockout = 4.44 if burns else -28.9 if variable else -17.8  # 40, −20 and 0 °F
    pump = _filled(
        pump,
        cold_capacity=0.69 if variable else 0.626,
        compressor_lockout=-np.inf if pump.kind == "ground" else lockout,
    )
    assert pump.compressor_lockout is not None
    backup_lockout = np.maximum(10.0 if burns else 4.44, pump.compressor_lockout)  # 50 and 40 °F
    return _filled(pump, backup_lockout=np.inf if pump.kind == "ground" else backup_lockout)


def fan_efficacy(system: Heater | HeatPump | Cooler) -> float:
    """W for each m³/s of an indoor fan. Efficient furnaces and compressors of several speeds have brushless motors."""
    if system.kind in ("room", "seasonal"):
        watts_per_cfm = 0.0  # it is part of the rating
    elif system.kind == "mini-split":
        watts_per_cfm = 0.18 if system.distribution else 0.07
    elif isinstance(system, Heater):
        watts_per_cfm = (BRUSHLESS_FAN if system.brushless else 0.5) if system.distribution else 0.0
    else:
        watts_per_cfm = 0.5 if system.speeds == "single" else BRUSHLESS_FAN
    return watts_per_cfm / CFM


def boiler_pump_power(boiler: Heater) -> float:
    """W while it fires: ANSI/RESNET/ICC 301's 330 kWh a year for oil and 170 for other fuels."""
    return (330 if boiler.fuel == "oil" else 170) * 1000 / BOILER_HOURS

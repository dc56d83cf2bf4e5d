"""The surfaces of every space, gathered into the kernel's elements.

Surfaces that face the same two places, at the same slope and with the same construction, make one element. A surface
between two spaces makes one in each, and their cores are linked.
"""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from itertools import product
from typing import cast

import numpy as np

from simulators.building.climate import ROOM, Climate, convection
from simulators.building.components import Number, Place, Surface, Window
from simulators.building.house import House
from simulators.building.physics import ground
from simulators.building.physics.network import Part
from simulators.building.physics.section import FLOOR_FILM, OUTSIDE_FILM, WALL_FILM
from simulators.building.physics.signals import Signal, Value, hourly

# The films that a stated U-value includes, m²K/W, are ISO 6946's; a ceiling's are the mean of ASHRAE's for upward and
# downward flow. The model puts hourly ones in their place.
_ROOF_FILM, _CEILING_FILM = 0.10, 0.135
_SUMMER_FILM = 0.048  # outside a window whose SHGC is being rated
_MIN_RESISTANCE = 0.005

_RADIATIVE = 5.7  # W/m²K between black surfaces at room temperature
_GLASS_EMITTANCE, _BARRIER_EMITTANCE = 0.84, 0.05
_INNER_ABSORPTANCE = 0.6  # of the rooms' surfaces, for sunlight
_SINGLE_GLAZING = 3.4, 4.5  # W/m²K, between which a window goes from two panes to one (as in EnergyPlus)
CONVECTIVE_SUN = 0.1  # the share that goes straight to the air (ISO 52016-1)

# The heat capacity within a day's reach of the room, J/m²K, and its effusivity, J/m²K√s.
_LININGS = {
    "frame": (14e3, 330.0),  # 13 mm of plasterboard, and half the studs
    "timber floor": (25e3, 300.0),  # boards and covering
    "masonry": (170e3, 1500.0),  # 100 mm of concrete
    "glass": (0.0, 1.0),
}
_EVEN_EFFUSIVITY = 850.0  # of lightweight masonry, where only the whole capacity is known
_AIR_AND_FURNITURE = 10e3  # J/K for each m² of floor (ISO 52016-1)
# For each m² of floor, as OpenStudio-HPXML has them: m² of partitions' faces, and m² and J/K of furniture.
_PARTITIONS, _FURNITURE_AREA, _FURNITURE_CAPACITY = 1.0, 0.4, 47e3
_AIR_MULTIPLIER = 7  # light things warm up with the air (OpenStudio-HPXML)

_PATH_OF = {"wall": "walls", "rim joist": "walls", "door": "walls", "roof": "roof", "ceiling": "roof", "floor": "floor"}
# How far from the living space towards outside, and the lowest temperature, °C (OpenStudio-HPXML).
_NEARBY = {
    Place.NEIGHBOUR: (0.0, -np.inf),
    Place.HEATED_COMMON: (0.5, 20.0),
    Place.BUFFER: (0.5, 10.0),
    Place.NON_FREEZING: (1.0, 4.4),
    Place.EXTERIOR_WALL: (0.5, -np.inf),
}


@dataclass(eq=False)
class Element:
    """Surfaces of one kind that face one space.

    Attributes:
        path: The name under which its loss is reported; None for partitions.
        tilt: Of its inner face: 0 looks down, 90 is upright and 180 looks up.
        resistance: From its inner face to its outer face, K/W.
        rated: Its conductance from air to air, W/K.
        capacity: Within a day's reach, J/K.
    """

    path: str | None
    outside: Place
    area: Number
    tilt: float
    resistance: Number
    rated: Number
    capacity: Number
    effusivity: float
    emittance: float = 0.9
    cover: Number = 0.0  # m²K/W in front of its mass
    film: Value = 0.0  # outside, K/W
    beyond: Value = 0.0
    twin: "Element | None" = None
    contact: ground.Contact | None = None
    part: Part = field(default_factory=lambda: Part({}))


@dataclass(frozen=True)
class Envelope:
    """The elements and the sun of each space, W; the soils; and the heat capacity of the living space's air, Wh/K."""

    elements: dict[Place, list[Element]]
    sun: dict[Place, Signal]
    soils: list[Part]
    air_capacity: Number


def place_temperature(place: Place, site: Climate) -> Signal:
    """Of a place that has no node of its own."""
    if place == Place.GROUND:  # the air's yearly wave at half its height and a month late
        mean, amplitude = site.air_wave
        return mean + hourly((0.5 * amplitude * np.exp(-2j * np.pi * 30 / 365.25) * site.phase).real)
    way, lowest = _NEARBY.get(place, (1.0, -np.inf))
    return hourly(np.maximum(site.room + way * (site.air - site.room), lowest))


def envelope(house: House, site: Climate) -> Envelope:
    """Build the elements of a completed house."""
    places = [*(space.place for space in house.spaces), Place.LIVING]
    elements: dict[Place, list[Element]] = {place: [] for place in places}
    for inside, element in (*_opaque(house, site), *_glazed(house, site), *_in_ground(house)):
        elements[inside].append(element)
        if element.outside in places:
            element.twin = _other_face(element, inside)
            elements[element.outside].append(element.twin)
    air_capacity = _add_internal_mass(house, elements[Place.LIVING], site)

    soils, sun = [], {}
    for place, own in elements.items():
        opaque = sum(each.area for each in own if each.path != "windows")
        for each in own:
            each.part.values.update(_node_values(each, opaque, sum(other.area for other in own), place))
            if each.contact:
                near = 1 / cast(Number, each.part.values["inner"]) + _film(each.tilt, Place.GROUND) / each.area
                soil, values = ground.soil(each.contact, near, house.soil_conductivity, site)
                each.part.values.update(values)
                soil.link, each.part.link = (each.part, "core"), (soil, "upper")
                soils.append(soil)
        sun[place] = _sun([window for window in house.windows if window.inside == place], opaque, site)
    for each in (each for own in elements.values() for each in own if each.twin):
        assert each.twin is not None
        inner = sum(1 / cast(Number, side.part.values["inner"]) for side in (each, each.twin))
        each.part.values["resistance"], each.part.link = each.resistance - inner, (each.twin.part, "core")
    return Envelope(elements, sun, soils, air_capacity)


def _facings(azimuth: float | None, tilt: float = 90.0) -> tuple[float, ...]:
    return (0.0,) if tilt == 0 else (0.0, 90.0, 180.0, 270.0) if azimuth is None else (float(azimuth),)


def _film(tilt: float, outside: Place) -> float:
    """The rated film on the inner face."""
    if 60 <= tilt <= 120:
        return WALL_FILM
    if tilt > 120:
        return FLOOR_FILM
    return _ROOF_FILM if outside == Place.OUTSIDE else _CEILING_FILM


def _tilt(surface: Surface) -> float:
    return {"roof": surface.tilt, "ceiling": 0.0, "floor": 180.0}.get(surface.kind, 90.0)


def _above_grade(house: House) -> list[Surface]:
    """The bands of foundation walls that stand in the air."""
    return [
        Surface(
            kind="wall",
            area=wall.area * (foot - top) / wall.height,
            u_value=wall.loss_factor / (WALL_FILM + resistance + OUTSIDE_FILM),
            inside=wall.inside,
            construction="masonry",
        )
        for wall in ground.exposed_walls(house)
        for top, foot, resistance in ground.wall_bands(wall)
        if top < 0
    ]


def _opaque(house: House, site: Climate) -> list[tuple[Place, Element]]:
    groups = defaultdict(list)
    for each in (*house.surfaces, *_above_grade(house)):
        if each.outside not in (each.inside, Place.NEIGHBOUR) and np.any(each.area):
            groups[each.inside, each.outside, _PATH_OF[each.kind], each.construction, each.radiant_barrier].append(each)
    elements = []
    for (inside, outside, path, construction, barrier), surfaces in groups.items():
        areas = [np.maximum(each.area, 1e-6) for each in surfaces]
        area, rated = sum(areas), sum(a * each.u_value for a, each in zip(areas, surfaces, strict=True))
        tilt = max(map(_tilt, surfaces))
        films = _film(tilt, outside)
        films += {Place.OUTSIDE: OUTSIDE_FILM, Place.GROUND: 0.0}.get(outside, films)
        capacity, effusivity = _LININGS["timber floor" if (path, construction) == ("floor", "frame") else construction]
        resistance = np.maximum(1 / rated - films / area, _MIN_RESISTANCE / area)
        element = Element(path, outside, area, tilt, resistance, rated, capacity * area, effusivity)
        element.emittance = _BARRIER_EMITTANCE if barrier else 0.9
        if outside == Place.OUTSIDE:
            for a, each in zip(areas, surfaces, strict=True):
                sides = () if each.kind == "floor" else _facings(each.azimuth, _tilt(each))
                outer, weight = site.exposure(_tilt(each), sides, each.emittance), a * each.u_value / rated
                element.film += hourly(outer.film, weight / area)
                element.beyond += hourly(outer.temperature, weight) + hourly(outer.sun, weight * each.absorptance)
        elif outside == Place.GROUND or outside in _NEARBY:
            element.film = 0.0 if outside == Place.GROUND else _film(tilt, outside) / area
            element.beyond = place_temperature(outside, site)
        elements.append((inside, element))
    return elements


def _other_face(element: Element, inside: Place) -> Element:
    """A radiant barrier faces the attic, which is the outside of a ceiling or a knee wall."""
    capacity = _LININGS["frame"][0] * element.area if element.effusivity < 1000 else element.capacity
    twin = replace(element, outside=inside, tilt=180 - element.tilt, capacity=capacity, twin=element, part=Part({}))
    if inside == Place.LIVING:
        element.emittance = 0.9
    twin.path = {"roof": "floor", "floor": "roof"}.get(element.path or "", element.path)
    return twin


def _glazed(house: House, site: Climate) -> list[tuple[Place, Element]]:
    groups = defaultdict(list)
    for window in house.windows:
        groups[window.inside, 90.0 if window.tilt >= 60 else 20.0].append(window)  # skylights are rated at 20°
    elements = []
    for (inside, tilt), windows in groups.items():
        area = sum(np.maximum(each.area, 1e-6) for each in windows)
        rated = sum(np.maximum(each.area, 1e-6) * each.u_value for each in windows)
        films = _film(tilt, Place.OUTSIDE) + OUTSIDE_FILM
        resistance = np.maximum(1 / rated - films / area, _MIN_RESISTANCE / area)
        outer = site.exposure(tilt, (), _GLASS_EMITTANCE, True)
        element = Element("windows", Place.OUTSIDE, area, tilt, resistance, rated, *_LININGS["glass"], _GLASS_EMITTANCE)
        element.film, element.beyond = hourly(outer.film, 1 / area), hourly(outer.temperature)
        elements.append((inside, element))
    return elements


def _in_ground(house: House) -> list[tuple[Place, Element]]:
    capacity, effusivity = _LININGS["masonry"]
    elements = []
    for place in dict.fromkeys(
        [slab.inside for slab in house.slabs] + [wall.inside for wall in house.foundation_walls]
    ):
        slabs = [slab for slab in house.slabs if slab.inside == place]
        floors, bands = ground.contacts(house, place)
        for path, tilt, contacts in ("floor", 180.0, floors), ("foundation_walls", 90.0, bands):
            if contacts:
                c = ground.in_parallel(contacts)
                element = Element(
                    path, Place.GROUND, c.area, tilt, 1 / c.steady, c.steady, capacity * c.area, effusivity
                )
                element.contact = c
                if contacts is floors:
                    element.cover = sum(slab.area * slab.cover_resistance for slab in slabs) / c.area
                elements.append((place, element))
    return elements


def _add_internal_mass(house: House, elements: list[Element], site: Climate) -> Number:
    """Add partitions, inner floors and furniture to the living space. Returns the capacity of its air, Wh/K."""
    shared = [each for each in house.surfaces if each.inside == Place.LIVING]
    party = sum(each.area for each in shared if each.outside in (Place.LIVING, Place.NEIGHBOUR))
    floors = sum(each.area for each in elements if each.tilt == 180)
    floors += sum(each.area for each in shared if each.kind == "floor" and each.outside == Place.NEIGHBOUR)
    inner_floors = np.maximum(house.floor_area - floors, 0)
    walls = _PARTITIONS * house.floor_area + party
    area = walls + 2 * inner_floors + _FURNITURE_AREA * house.floor_area
    capacity = _LININGS["frame"][0] * (walls + inner_floors) + _LININGS["timber floor"][0] * inner_floors
    capacity += _FURNITURE_CAPACITY * house.floor_area
    area = np.maximum(area if house.internal_area is None else house.internal_area, 1e-6)
    elements.append(Element(None, Place.LIVING, area, 90.0, 1e12, 0.0, capacity, _LININGS["frame"][1]))
    if house.heat_capacity is None:
        return _AIR_MULTIPLIER * house.volume * site.air_capacity / 3600

    in_air = np.minimum(_AIR_AND_FURNITURE, house.heat_capacity / 4)
    opaque = [each for each in elements if each.path != "windows"]
    lining = (house.heat_capacity - in_air) * house.floor_area / sum(each.area for each in opaque)
    for each in opaque:
        each.capacity, each.effusivity = lining * each.area, _EVEN_EFFUSIVITY
    return in_air * house.floor_area / 3600


def _node_values(e: Element, opaque: Number, enclosure: Number, place: Place) -> dict[str, Value]:
    """A layer responds like a sixth of its capacity at its face and the rest behind 0.48 of its resistance.

    That matches the first two moments of its response.
    """
    depth = np.maximum(0.48 * e.capacity / e.area / e.effusivity**2, 0.002) + e.cover
    inner = np.minimum(depth / e.area, e.resistance * (0.4 if e.twin else 0.5))
    at_face = 1 / 6 / (1 + e.cover / 0.02)  # a carpet keeps the mass away from the face
    rising, settled = convection(e.tilt)
    # Windows, and the floor or roof of an attic, see none of themselves and so more of the rest (Carroll's network).
    flat = e.path == "windows" or (place != Place.LIVING and e.tilt != 90)
    unseen = flat * np.minimum(e.area / enclosure, 0.5)
    return {
        "beyond": e.beyond,
        "resistance": e.film + (e.resistance - inner),
        "inner": 1 / inner,
        "core_capacity": (1 - at_face) * e.capacity / 3600,
        "face_capacity": at_face * e.capacity / 3600,
        "sun_share": 0.0 if e.path == "windows" else e.area / opaque,
        "colder": e.area * (rising if e.tilt <= 90 else settled),
        "warmer": e.area * (rising if e.tilt >= 90 else settled),
        "radiative": e.area * _RADIATIVE / (1 / e.emittance - unseen),
        "face": ROOM,
        "core": ROOM,
    }


def _sun(windows: list[Window], opaque: Number, site: Climate) -> Signal:
    """W that stay in a space. Reflected light bounces about until a surface absorbs it or it finds a window."""
    openings = sum(each.area * each.shgc for each in windows)
    escaping = (1 - _INNER_ABSORPTANCE) * openings / (openings + _INNER_ABSORPTANCE * opaque + 1e-9)
    sun = Signal()
    for each in windows:
        facings, single = _facings(each.azimuth, each.tilt), np.interp(each.u_value, _SINGLE_GLAZING, (0, 1))
        shgc = each.shgc + (single * _absorbed_gain(each.shgc, site) if np.any(single) else 0.0)
        for facing, (panes, share) in product(facings, ((True, single), (False, 1 - single))):
            if np.any(aperture := each.area * shgc * share / len(facings)):
                winter, summer = site.glazing_sun(each.tilt, facing, each.overhang, panes)
                sun += hourly(winter, aperture * each.winter_sun) + hourly(summer, aperture * each.summer_sun)
    return (1 - escaping) * sun


def _absorbed_gain(shgc: Number, site: Climate) -> Number:
    """What a single pane's SHGC gains because the wind is weaker than in its rating, so more absorbed sun goes in.

    The share that is absorbed follows from the SHGC, as in EnergyPlus's simple glazing (Arasteh and others 2009).
    Behind a second pane the gain is 1 or 2% at most, and is left out.
    """
    through = np.where(shgc < 0.7206, 0.94 * shgc**2 + 0.2033 * shgc, 1.3042 * shgc - 0.3052)
    rated, actual = (film / (film + WALL_FILM) for film in (_SUMMER_FILM, site.sunlit_glass_film))
    return np.maximum(shgc - through, 0) * (actual / rated - 1)

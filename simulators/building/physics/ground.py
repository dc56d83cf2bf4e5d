"""Heat lost through slabs and basement walls.

`section` gives each foundation's conductance, steady and for waves outside. Two layers of soil behind each element
store heat as the indoor temperature changes, and the temperatures beyond them are chosen to give those flows.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from simulators.building.climate import ROOM, YEAR, Climate
from simulators.building.components import FoundationWall, Layer, Number, Place, Slab
from simulators.building.house import House
from simulators.building.physics.network import SOIL_STEP, Part
from simulators.building.physics.section import (
    CONCRETE,
    FLOOR_FILM,
    OUTSIDE_FILM,
    SOIL_CAPACITY,
    WALL_FILM,
    Shape,
    conductances,
)
from simulators.building.physics.signals import Value, hourly

_LAYERS = 0.3, 1.7  # m of soil: about the depths that weeks and seasons reach
_MAX_HALF_WIDTH = 20.0  # m


@dataclass(frozen=True)
class Contact:
    """Where a space meets the ground.

    Attributes:
        steady: W/K from its air to the surface of the ground and to the deep ground together.
        deep: The part of that which goes to the deep ground.
        yearly: W/K for the yearly wave at the surface; its argument is the phase.
        weekly: The same for a wave of a week, which stands for changes in the weather.
        own: The resistance of what lies between the air and the soil, film included, K/W.
    """

    area: Number
    steady: Number
    deep: Number
    yearly: Number
    weekly: Number
    own: Number

    def mean_temperature(self, site: Climate) -> Number:
        """The yearly mean beyond it, °C. The deep ground stays at the air's."""
        return site.ground_wave[0] + self.deep / self.steady * (site.air_wave[0] - site.ground_wave[0])


def exposed_walls(house: House) -> list[FoundationWall]:
    """The foundation walls with their linings as layers, cut to the exposed perimeter of the slabs that they stand on.

    What is longer faces the soil under another part of the house, such as a garage, and loses next to nothing.
    """
    walls = []
    for wall in house.foundation_walls:
        length = sum(each.area / each.height for each in house.foundation_walls if each.inside == wall.inside)
        perimeter = sum(slab.perimeter for slab in house.slabs if slab.inside == wall.inside)
        share = np.where(perimeter > 0, np.minimum(perimeter / (length + 1e-9), 1), 1)
        lining = (Layer(wall.finish, side="interior"),) if wall.finish is not None and np.any(wall.finish) else ()
        walls.append(replace(wall, area=wall.area * share, insulation=wall.insulation + lining))
    return walls


def contacts(house: House, place: Place) -> tuple[list[Contact], list[Contact]]:
    """The floors of a place that lie on the ground, and the parts of its walls that lie in it."""
    floors, walls = [], []
    for slab, wall, length, half in _sections(house, place):
        (steady, yearly, weekly, deep), area = _flows(house, slab, wall, half) * length, length * half
        own = FLOOR_FILM + slab.cover_resistance + slab.thickness / CONCRETE
        own += slab.under_resistance * (slab.under_width >= half)
        if np.any(slab.area):
            floors.append(_contact(area, steady[0], deep[0], yearly[0], weekly[0], own, slab.loss_factor))
        if wall is not None and wall.depth > 0:
            # What stands above grade is a surface of its own, so its one-dimensional flow is taken out.
            bands = [(foot - top, WALL_FILM + resistance, top < 0) for top, foot, resistance in wall_bands(wall)]
            above = length * sum(height / (r + OUTSIDE_FILM) for height, r, exposed in bands if exposed)
            depth = min(wall.depth, wall.height)
            own = depth / sum(height / r for height, r, exposed in bands if not exposed)
            rest = np.maximum(steady[1].real - above, 0.05 * steady[1].real)
            flows = rest, deep[1], yearly[1] - steady[1] + rest, np.maximum(np.abs(weekly[1]) - above, 0)
            walls.append(_contact(length * depth, *flows, own, wall.loss_factor))
    return floors, walls


def _contact(
    area: Number, surface: Number, deep: Number, yearly: Number, weekly: Number, own: Number, factor: Number
) -> Contact:
    flows: list[Number] = [np.asarray(surface + deep).real, np.asarray(deep).real, yearly, np.abs(weekly)]
    steady, deep, yearly, weekly = (factor * each for each in flows)
    return Contact(area, steady, deep, yearly, weekly, own / area / factor)


def _sections(house: House, place: Place) -> Iterator[tuple[Slab, FoundationWall | None, Number, Number]]:
    """Each slab with each wall that stands on it, the length that they share, and the slab's half-width.

    The rest of a slab's exposed perimeter is at grade, as in a walk-out basement.
    """
    slabs = [slab for slab in house.slabs if slab.inside == place and np.any(slab.area)]
    walls = [wall for wall in exposed_walls(house) if wall.inside == place and np.any(wall.area)]
    sunk = [slab for slab in slabs if slab.depth] or slabs
    lengths = [np.maximum(wall.area, 1e-6) / wall.height for wall in walls]
    if not slabs:
        yield from ((Slab(area=0, perimeter=0), wall, n, 3.0) for wall, n in zip(walls, lengths, strict=True))
    for slab in slabs:
        area, walled = np.maximum(slab.area, 1e-6), bool(walls) and any(slab is each for each in sunk)
        share = walled * (slab.perimeter + 1e-6) / sum(each.perimeter + 1e-6 for each in sunk)
        perimeter = np.maximum(np.maximum(slab.perimeter, share * sum(lengths)), area / _MAX_HALF_WIDTH)
        if walled:
            yield from ((slab, wall, share * n, area / perimeter) for wall, n in zip(walls, lengths, strict=True))
        if np.any((rest := perimeter - share * sum(lengths)) > 1e-3 * perimeter):
            yield replace(slab, depth=0.0) if walled else slab, None, np.maximum(rest, 1e-6), area / perimeter


def _flows(house: House, slab: Slab, wall: FoundationWall | None, half: Number) -> np.ndarray:
    """(4, 2, m) W/K for each metre. With no wall, a slab lies on grade or at its stated depth, in a concrete kerb."""
    top = floor = slab.depth or -slab.thickness
    resistance: Number = FoundationWall.resistance
    layers = wall.insulation if wall else ()
    if wall is not None:
        floor, resistance = min(wall.depth, wall.height), wall.resistance
        top = floor - wall.height
    extents = tuple((x.side == "exterior", top + x.top, floor if x.bottom is None else top + x.bottom) for x in layers)
    shape = Shape(top, floor, slab.thickness, slab.under_width, slab.edge_depth, slab.skirt_width, extents)
    gap = 0.0 if slab.gap_resistance is None else slab.gap_resistance
    numbers = [np.maximum(half, 0.1), house.soil_conductivity, resistance, slab.cover_resistance, slab.under_resistance]
    numbers += [slab.edge_resistance, gap, slab.skirt_resistance, *(x.resistance for x in layers)]
    return conductances(shape, np.column_stack(np.broadcast_arrays(*numbers))).transpose(1, 2, 0)


def wall_bands(wall: FoundationWall) -> list[tuple[float, float, Number]]:
    """The depths below grade of the top and foot of each band of even construction, and its resistance, m²K/W."""
    grade = wall.height - min(wall.depth, wall.height)
    return [(top - grade, foot - grade, wall.resistance + added) for top, foot, added in wall.bands(grade)]


def in_parallel(contacts: list[Contact]) -> Contact:
    """Several contacts as one."""
    return Contact(
        sum(each.area for each in contacts),
        sum(each.steady for each in contacts),
        sum(each.deep for each in contacts),
        sum(each.yearly for each in contacts),
        sum(each.weekly for each in contacts),
        1 / sum(1 / each.own for each in contacts),
    )


def soil(contact: Contact, near: Number, conductivity: Number, site: Climate) -> tuple[Part, dict[str, Value]]:
    """The soil behind an element whose core is `near` K/W from the air, and the element's `resistance` and `beyond`."""
    whole = np.maximum(1 / contact.steady, 1.2 * near)
    own = np.clip(contact.own, near, 0.95 * whole)
    metre = np.minimum(1 / (conductivity * contact.area), (whole - own) / sum(_LAYERS))  # K/W; thinner if need be
    first, between = own + metre * _LAYERS[0] / 2, metre * sum(_LAYERS) / 2
    last = whole - first - between
    volume = contact.area**2 * conductivity * metre  # of a metre of such soil
    # Capacities are at least those that keep the explicit steps stable.
    upper = np.maximum(volume * _LAYERS[0] * SOIL_CAPACITY / 3600, SOIL_STEP * (1 / (first - near) + 1 / between))
    lower = np.maximum(volume * _LAYERS[1] * SOIL_CAPACITY / 3600, SOIL_STEP * (1 / between + 1 / last))

    # The yearly wave beyond the soil that sends a unit flow into a space held at zero, by walking out from the space.
    turn = 2j * np.pi * 3600 / YEAR
    flow = 1 + turn * upper * first
    in_lower = first + between * flow
    beyond = in_lower + last * (flow + turn * lower * in_lower)
    mean = contact.mean_temperature(site)
    wave = site.ground_wave[1] * contact.yearly * beyond
    values = {
        "upper": ROOM + (mean - ROOM) * first / whole,
        "lower": ROOM + (mean - ROOM) * (first + between) / whole,
        "upper_rate": 1 / upper,
        "lower_rate": 1 / lower,
        "between": 1 / between,
        "outward": 1 / last,
        "beyond": mean + hourly(site.phase.real, wave.real) + hourly(site.phase.imag, -wave.imag),
    }
    return Part(values), {"resistance": first - near, "beyond": hourly(site.ground_anomaly, contact.weekly * first)}

"""Heat lost through slabs and basement walls, after ISO 13370.

The standard gives a steady conductance, and a periodic one for the yearly wave outside. Two layers of soil behind each
element store heat as the indoor temperature changes, and the temperature beyond them is chosen to give both flows.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from simulators.building.house import FoundationWall, Number, Slab
from simulators.building.physics.climate import ROOM, YEAR, Climate
from simulators.building.physics.network import SOIL_PACE, Part
from simulators.building.physics.signals import hourly

FLOOR_FILM, WALL_FILM, OUTSIDE_FILM = 0.17, 0.13, 0.04  # m²K/W (ISO 6946)
_SOIL_CAPACITY = 2.0e6  # J/m³K, of sand or gravel
_CONCRETE = 1.8  # W/mK
_WALL_THICKNESS = 0.2  # m
_LAYERS = 0.5, 2.0  # m of soil: the depths that weeks and seasons reach


@dataclass(frozen=True)
class Contact:
    """Where a space meets the ground.

    Attributes:
        steady: W/K from its air to the surface of the ground.
        periodic: The same for the yearly wave; its argument is the phase.
        own: The resistance of what lies between the air and the soil, film included, K/W.
    """

    area: Number
    steady: Number
    periodic: Number | complex
    own: Number


def _penetration(conductivity: Number) -> Number:
    """The depth at which the yearly wave has fallen to 1/e, m."""
    return np.sqrt(YEAR * conductivity / (np.pi * _SOIL_CAPACITY))


def _lagged(amplitude: Number, months: Number) -> np.ndarray:
    return np.asarray(amplitude * np.exp(-2j * np.pi * months / 12))


def slab_contact(slab: Slab, conductivity: Number) -> Contact:
    """A floor on the ground, at grade or at the bottom of a basement."""
    area, perimeter = np.maximum(slab.area, 1e-6), np.maximum(slab.perimeter, 1e-3)
    depth, breadth, delta = slab.depth or 0.0, 2 * area / perimeter, _penetration(conductivity)
    whole = slab.under_width >= breadth / 2
    own = FLOOR_FILM + slab.cover_resistance + slab.thickness / _CONCRETE + np.where(whole, slab.under_resistance, 0)
    thickness = _WALL_THICKNESS + conductivity * (own + OUTSIDE_FILM)  # of soil that would resist as much
    buried = thickness + depth / 2
    u_value = conductivity * np.where(
        buried < breadth,
        2 / (np.pi * breadth + buried) * np.log(np.pi * breadth / buried + 1),
        1 / (0.457 * breadth + buried),
    )
    # Of several kinds of edge insulation, the standard counts the one that saves most.
    edge: Number = 0.0
    wave = bare = np.log(delta / thickness + 1)
    for resistance, reach in (
        (np.where(whole, 0, slab.under_resistance), min(slab.under_width, 1e3)),
        (slab.edge_resistance, 2 * slab.edge_depth),
        (slab.skirt_resistance, slab.skirt_width + 2 * slab.edge_depth),
    ):
        added = conductivity * resistance
        edge = np.maximum(edge, np.log(reach / buried + 1) - np.log(reach / (buried + added) + 1))
        uncovered = np.exp(-reach / delta)
        wave = np.minimum(wave, (1 - uncovered) * np.log(delta / (thickness + added) + 1) + uncovered * bare)
    steady = np.maximum(area * u_value - perimeter * conductivity / np.pi * edge, 0.2 * area * u_value)
    periodic = np.minimum(0.37 * perimeter * conductivity * np.exp(-depth / delta) * wave, steady)
    months = 1.5 - 0.42 * np.log(delta / (thickness + 1)) + 6 / np.pi * depth / (2 * delta)
    return Contact(area, slab.loss_factor * steady, slab.loss_factor * _lagged(periodic, months), own / area)


def wall_bands(wall: FoundationWall) -> list[tuple[float, float, Number]]:
    """The depths below grade of the top and foot of each band of even construction, and its resistance, m²K/W."""
    grade = wall.height - min(wall.depth, wall.height)
    layers = [(each.top, wall.height if each.bottom is None else each.bottom, each) for each in wall.insulation]
    edges = np.unique(np.clip([0, grade, wall.height, *(at for layer in layers for at in layer[:2])], 0, wall.height))
    return [
        (a - grade, b - grade, wall.resistance + sum(x.resistance for top, foot, x in layers if top <= a < foot))
        for a, b in pairwise(edges)
    ]


def wall_contacts(wall: FoundationWall, conductivity: Number) -> list[Contact]:
    """The bands below grade. Heat flows from each to the surface along quarter circles."""
    length, delta = np.maximum(wall.area, 1e-6) / wall.height, _penetration(conductivity)
    floor = _WALL_THICKNESS + conductivity * (FLOOR_FILM + OUTSIDE_FILM)
    contacts = []
    for top, foot, resistance in wall_bands(wall):
        if top >= 0:
            thickness = conductivity * (WALL_FILM + resistance + OUTSIDE_FILM)
            least = np.minimum(floor, thickness)
            shape = 2 / np.pi * (1 + 0.5 * least / (least + wall.depth))
            steady = length * conductivity * shape * np.log((foot + thickness) / (top + thickness))
            fall = (top + foot) / 2 / delta  # in the soil beside it, the wave is this much weaker and later
            area, steady = length * (foot - top), wall.loss_factor * steady
            contacts.append(Contact(area, steady, steady * np.exp(-(1 + 1j) * fall), (WALL_FILM + resistance) / area))
    return contacts


def joined(contacts: list[Contact]) -> Contact:
    """Several side by side."""
    return Contact(
        sum(each.area for each in contacts),
        sum(each.steady for each in contacts),
        sum(each.periodic for each in contacts),
        1 / sum(1 / each.own for each in contacts),
    )


def soil(contact: Contact, near: Number, conductivity: Number, site: Climate) -> tuple[Part, Number]:
    """The soil behind an element whose core is `near` K/W from the air, and the K/W from that core to the soil."""
    whole = np.maximum(1 / contact.steady, 1.2 * near)
    own = np.clip(contact.own, near, 0.95 * whole)
    metre = np.minimum(1 / (conductivity * contact.area), (whole - own) / sum(_LAYERS))  # K/W; thinner if need be
    first, between = own + metre * _LAYERS[0] / 2, metre * sum(_LAYERS) / 2
    last = whole - first - between
    volume = contact.area**2 * conductivity * metre  # of a metre of such soil
    # Capacities are at least those that keep the explicit steps stable.
    upper = np.maximum(volume * _LAYERS[0] * _SOIL_CAPACITY / 3600, SOIL_PACE * (1 / (first - near) + 1 / between))
    lower = np.maximum(volume * _LAYERS[1] * _SOIL_CAPACITY / 3600, SOIL_PACE * (1 / between + 1 / last))

    # The yearly wave beyond the soil that sends a unit flow into a space held at zero, by walking out from the space.
    turn = 2j * np.pi * 3600 / YEAR
    flow = 1 + turn * upper * first
    in_lower = first + between * flow
    beyond = in_lower + last * (flow + turn * lower * in_lower)
    mean, amplitude = site.ground_wave
    wave = amplitude * contact.periodic * beyond
    values = {
        "upper": ROOM + (mean - ROOM) * first / whole,
        "lower": ROOM + (mean - ROOM) * (first + between) / whole,
        "upper_rate": 1 / upper,
        "lower_rate": 1 / lower,
        "between": 1 / between,
        "outward": 1 / last,
        "beyond": mean + hourly(site.cosine, wave.real) + hourly(site.sine, -wave.imag),
    }
    return Part(values), first - near

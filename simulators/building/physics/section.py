"""Heat flow through a cross-section of a foundation and its soil, by finite volumes.

As in ISO 13370 and in Kiva, a floor is a strip whose half-width is its area over its exposed perimeter:

      inside   │wall│  outside
               │    │───────── grade, z = 0
    ──slab─────┤    │
       soil    x = 0      soil

Insulation and films are resistances on the faces between cells, with no thickness.
"""

from functools import lru_cache
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from simulators.building.climate import YEAR

FLOOR_FILM, WALL_FILM, OUTSIDE_FILM = 0.17, 0.13, 0.04  # m²K/W (ISO 6946)
SOIL_CAPACITY = 1842 * 419.0  # J/m³K: EnergyPlus's default for Kiva, after ASHRAE 90.1's F-factors
DEEP_GROUND = 15.0  # m, at which the soil stays at the air's yearly mean
CONCRETE = 1.8  # W/mK
WALL_THICKNESS = 0.2  # m
PERIODS = np.inf, YEAR, 7 * 86400.0  # s: the steady state, the seasons, and changes in the weather
_CONCRETE_CAPACITY = 2.0e6  # J/m³K
_FOOTING = 0.2  # m of wall below the slab
_OFFSETS = np.append(0, 0.04 * 1.8 ** np.arange(12))  # m: cells grow away from each corner, out to 25 m
_MAX_SOLVED = 24  # sections in a batch; the rest are interpolated


class Shape(NamedTuple):
    """The lengths of a section, m. Depths are below grade, and negative above it.

    Attributes:
        top, floor: The depths of the top of the wall and of the floor's surface.
        layers: For each layer of insulation on the wall: whether it is outside, and the depths of its top and foot.
    """

    top: float
    floor: float
    thickness: float
    under_width: float
    edge_depth: float
    skirt_width: float
    layers: tuple[tuple[bool, float, float], ...]


def conductances(shape: Shape, numbers: np.ndarray) -> np.ndarray:
    """(m, 4, 2) complex W/K for each metre to the floor and the wall: from outside at `PERIODS`, and from below.

    Args:
        numbers: (m, k): the half-width, the soil's conductivity, and the resistances of the wall, the floor's cover,
            the insulation under the slab, at its edge, between it and the wall, in its skirt, and of each layer.
    """
    distinct, rows = np.unique(numbers, axis=0, return_inverse=True)
    if len(distinct) <= _MAX_SOLVED:
        return np.array([_solve(shape, tuple(each)) for each in distinct])[rows]
    # Solve sections that lie far apart, and join them by a quadratic in logarithms.
    x = np.log(distinct[:, np.ptp(distinct, axis=0) > 0] + 0.2)
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    terms = np.column_stack([np.ones(len(x)), x])
    terms = np.column_stack([a * b for a, b in combinations_with_replacement(terms.T, 2)] + list(x.T**3))
    chosen, distance = [], np.full(len(x), np.inf)
    for _ in range(max(_MAX_SOLVED, 2 * terms.shape[1])):
        chosen.append(int(np.argmax(distance)))
        distance = np.minimum(distance, np.linalg.norm(x - x[chosen[-1]], axis=1))
    solved = np.array([_solve(shape, tuple(each)) for each in distinct[chosen]]).reshape(len(chosen), -1) + 1e-12
    fit = np.linalg.lstsq(terms[chosen], np.log(solved / solved[0]))[0]
    return (solved[0] * np.exp(terms @ fit)).reshape(-1, 4, 2)[rows]


def _lines(exact: list[float], graded: np.ndarray) -> np.ndarray:
    """Grid lines at each of `exact`, and at those of `graded` that lie within them and crowd no other."""
    lines = list(np.unique(np.round(exact, 3)))
    for at in graded[(graded > lines[0]) & (graded < lines[-1])]:
        if np.abs(np.array(lines) - at).min() > 0.03:
            lines.append(at)
    return np.sort(lines)


@lru_cache(maxsize=512)
def _solve(shape: Shape, numbers: tuple[float, ...]) -> np.ndarray:
    from scipy.linalg import solve_banded

    half, soil, wall, cover, under, edge, gap, skirt, *layers = numbers
    floor, base, w, far = shape.floor, shape.floor + shape.thickness, WALL_THICKNESS, _OFFSETS[-1]
    top = min(shape.top, floor - 0.02, -0.02)  # there is a row of air on both sides
    under_width, edge_foot = min(shape.under_width, half), floor + shape.edge_depth
    skirt_depth = max(edge_foot, 0.1)
    xs = _lines([-half, -under_width, 0, w / 2, w, w + shape.skirt_width, far], np.r_[-_OFFSETS, w + _OFFSETS])
    ends = [np.clip(at, top, DEEP_GROUND) for layer in shape.layers for at in layer[1:]]
    near = _OFFSETS[floor / 2 > _OFFSETS]
    graded = np.r_[base + _OFFSETS, near, floor - near, -_OFFSETS]
    zs = _lines([top, shape.top, 0, floor, base, base + _FOOTING, edge_foot, skirt_depth, DEEP_GROUND, *ends], graded)
    x, z = np.meshgrid((xs[1:] + xs[:-1]) / 2, (zs[1:] + zs[:-1]) / 2)
    dx, dz = np.meshgrid(np.diff(xs), np.diff(zs))

    inside, outside = (x < 0) & (z < floor), (x > w) & (z < 0)
    in_wall, in_slab = (x > 0) & (x < w) & (z < base + _FOOTING), (x < 0) & (z > floor) & (z < base)
    solid = ~(inside | outside)
    resistivity = np.select([~solid, in_wall, in_slab], [0, max(wall, 0.02) / w, 1 / CONCRETE], 1 / soil)

    # Resistances of the faces to the right of each cell, and below it.
    right = (resistivity * dx)[:, :-1] / 2 + (resistivity * dx)[:, 1:] / 2
    below = (resistivity * dz)[:-1] / 2 + (resistivity * dz)[1:] / 2
    depth, across = z[:, 0], x[0]
    inner, outer = np.abs(xs[1:-1] - [[0], [w]]).argmin(axis=1)
    right[:, inner] += WALL_FILM * (depth < floor) + gap * in_slab[:, 0] + 1e6 * (depth < shape.top)
    right[:, outer] += OUTSIDE_FILM * (depth < 0) + edge * (depth < edge_foot)
    for (exterior, first, last), resistance in zip(shape.layers, layers, strict=True):
        right[:, outer if exterior else inner] += resistance * ((depth > first) & (depth < last))
    for at, resistance in (
        (floor, (FLOOR_FILM + cover) * (across < 0)),
        (base, under * ((across < 0) & (across > -under_width))),
        (0.0, OUTSIDE_FILM * (across > w)),
        (skirt_depth, skirt * ((across > w) & (across < w + shape.skirt_width))),
    ):
        below[np.abs(zs[1:-1] - at).argmin()] += resistance
    right = np.where(solid[:, :-1] | solid[:, 1:], dz[:, 1:] / np.maximum(right, 1e-9), 0)
    below = np.where(solid[:-1] | solid[1:], dx[1:] / np.maximum(below, 1e-9), 0)

    # The air's cells are pinned by a great conductance: to 1 outside and to 0 inside.
    n, pinned = x.shape[1], 1e9 * ~solid
    east, south = np.pad(right, ((0, 0), (0, 1))).ravel(), np.pad(below, ((0, 1), (0, 0))).ravel()
    bands = np.zeros((2 * n + 1, x.size), complex)
    bands[n + 1], bands[-1], bands[n - 1], bands[0] = -east, -south, -np.roll(east, 1), -np.roll(south, n)
    bottom = np.zeros(x.shape)
    bottom[-1] = 2 * soil * dx[-1] / dz[-1]
    diagonal = (pinned + bottom).ravel() - bands.sum(axis=0)
    capacity = (np.where(in_wall | in_slab, _CONCRETE_CAPACITY, SOIL_CAPACITY) * solid * dx * dz).ravel()
    flows = []
    for period, source in (*((period, pinned * outside) for period in PERIODS), (np.inf, bottom)):
        bands[n] = diagonal + 2j * np.pi / period * capacity
        t = solve_banded((n, n), bands, source.ravel(), check_finite=False).reshape(x.shape)
        flows.append([(below * t[1:])[inside[:-1]].sum(), (right * t[:, 1:])[inside[:, :-1]].sum()])
    return np.array(flows)

"""A network's parameters as the arrays of a state-space model.

Every entry of every array is a sum of products of powers of the parameters. A table of those terms is data, so one
compiled function serves all networks, with or without a latent force.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from calibration.dynamic.greybox.latent import LatentForce
from calibration.dynamic.greybox.likelihood import inputs, patterned
from calibration.dynamic.log import HOUR
from calibration.gp.kalman import StateSpace, Timeline
from simulators.networks import INPUTS, Network

type _Term = tuple[str, tuple[int, ...], float, Mapping[str, int]]  # array, entry, factor, powers

HEATING, HIDDEN = INPUTS.index("heating"), len(INPUTS)
"""Positions among the inputs. The hidden heat is one only with a latent force."""

_START_SD = 10.0  # K, of each node when the log begins or resumes: wide enough to say nothing


class Drive(NamedTuple):
    """The means and rises of the inputs over each step, and their errors, as functions of the parameters.

    Attributes:
        line: The times. Its `drive` gives only the shape.
        signals: (rows, signals), a multiple of four. Each is weighted, and added to a column of the drive.
        variances: (rows, errors). Each is scaled by the square of an sd, and is that of a column of the drive.
        columns: For each signal and then each error, that column.
        sizes: For each, the parameter that is its weight or sd; None stands for 1.
        waves: (rows, pattern). Weighted, they add to the log of the variances of the last two errors, the bursts.
        pattern: The parameters that are those weights.
    """

    line: Timeline
    signals: np.ndarray
    variances: np.ndarray
    columns: np.ndarray
    sizes: Sequence[str | None]
    waves: np.ndarray
    pattern: Sequence[str]


class Equations(NamedTuple):
    """The terms of a system. Its states are the network's nodes, then those of any latent force, of unit variance.

    Attributes:
        shapes: Of the sizes and the pattern of a `Drive`, and then of each array of a `StateSpace`.
        targets: For each term, its entry among all the arrays laid end to end.
        factors: For each term, its constant.
        powers: (terms, parameters).
        drive: The inputs.
    """

    shapes: dict[str, tuple[int, ...]]
    targets: np.ndarray
    factors: np.ndarray
    powers: np.ndarray
    drive: Drive

    @property
    def edges(self) -> np.ndarray:
        return np.cumsum([math.prod(shape) for shape in self.shapes.values()])

    def at(self, values: np.ndarray) -> tuple[StateSpace, Timeline]:
        """What the Kalman filter takes, at one vector of parameters."""
        edges, (line, signals, variances, columns, _, waves, _) = self.edges, self.drive
        flat = np.bincount(self.targets, self.factors * (values**self.powers).prod(axis=1), edges[-1])
        sizes, pattern, *arrays = map(np.reshape, np.split(flat, edges[:-1]), self.shapes.values())
        u, v = inputs(signals, patterned(variances, waves, pattern), columns, sizes, line.drive.shape[1])
        return StateSpace(*arrays), line._replace(drive=u, variance=v)


def equations(
    network: Network, latent: LatentForce | None, drive: Drive, names: Sequence[str], start: float
) -> Equations:
    """The system of a network, given the names of its parameters and the temperature (°C) about which it starts.

    A term whose parameter is not among `names` is zero, as are the apertures of a log without sun.
    """
    n, m = len(network.nodes) + (sum(latent.processes.values()) if latent else 0), drive.line.inputs
    shapes: dict[str, tuple[int, ...]] = {"sizes": (len(drive.sizes),), "pattern": (len(drive.pattern),)}
    shapes |= zip(StateSpace._fields, [(n, n), (n, n), (n,), (1,), (n,), (n, n), (n, m)], strict=True)
    terms = [*_network_terms(network, start), *(_latent_terms(network, latent) if latent else ())]
    for array in "sizes", "pattern":
        terms += [(array, (place,), 1.0, {name: 1} if name else {}) for place, name in enumerate(getattr(drive, array))]
    terms = [term for term in terms if set(term[3]) <= set(names)]
    offsets = dict(zip(shapes, np.cumsum([0, *map(math.prod, shapes.values())]), strict=False))
    return Equations(
        shapes,
        np.array([offsets[array] + np.ravel_multi_index(entry, shapes[array]) for array, entry, _, _ in terms]),
        np.array([term[2] for term in terms], dtype=float),
        np.array([[term[3].get(name, 0) for name in names] for term in terms]),
        drive,
    )


def _network_terms(network: Network, start: float) -> Iterator[_Term]:
    n = len(network.nodes)
    for row, column, factor, powers in network.terms():
        yield ("drift", (row, column), factor, powers) if column < n else ("forcing", (row, column - n), factor, powers)
    for i, node in enumerate(network.nodes):
        yield "diffusion", (i, i), 1 / HOUR, {f"noise_{node}": 2}
        yield "mean", (i,), start, {}
        yield "covariance", (i, i), _START_SD**2, {}
    yield "observation", (network.index(network.indoor),), 1.0, {}
    yield "noise", (0,), 1.0, {"sensor_sd": 2}


def _latent_terms(network: Network, latent: LatentForce) -> Iterator[_Term]:
    from calibration.gp.statespace import matern

    node = latent.node or network.indoor
    row, capacity, first = network.index(node), network.nodes[node], len(network.nodes)
    yield "forcing", (row, HIDDEN), 1.0, {capacity: -1}
    for name, states in latent.processes.items():
        yield "drift", (row, first), 1.0, {f"{name}_sd": 1, capacity: -1}
        unit, per_length = matern(states, HOUR, 1.0), {f"{name}_hours": -1}
        for array, powers in (("drift", per_length), ("diffusion", per_length), ("covariance", {})):
            for (i, j), factor in np.ndenumerate(getattr(unit, array)):
                yield array, (first + i, first + j), factor, powers
        first += states

"""A network's parameters as the arrays of a state-space model, and its likelihood as one compiled function.

Every entry of every array is a sum of products of powers of the parameters. A table of those terms is data, so one
compiled function serves all networks, with or without a latent force.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from calibration.dynamic.greybox.latent import LatentForce
from calibration.dynamic.log import HOUR
from calibration.gp.adjoint import all_gradients
from calibration.gp.kalman import StateSpace, Timeline
from simulators.jit import jit
from simulators.networks import INPUTS, Network

type _Term = tuple[str, tuple[int, ...], float, Mapping[str, int]]  # array, entry, factor, powers

HEATING, HIDDEN = INPUTS.index("heating"), len(INPUTS)
"""Positions among the inputs. The hidden heat is one only with a latent force."""

_START_SD = 10.0  # K, of each node when the log begins or resumes: wide enough to say nothing


class Drive(NamedTuple):
    """The means and rises of the inputs over each step (w columns), and their errors, as functions of the parameters.

    Attributes:
        line: With all parameters at zero, and the variances before they are scaled.
        sds: For a column, the parameter whose square scales its variance.
        weights: For each regressor, the parameter that multiplies it.
        columns: For each, the column to which it adds; or w + the column to the log of whose variance it adds.
        regressors: (regressors, rows).
    """

    line: Timeline
    sds: Mapping[int, str]
    weights: Sequence[str]
    columns: np.ndarray
    regressors: np.ndarray


class Equations(NamedTuple):
    """The terms of a system. Its states are the network's nodes, then those of any latent force, of unit variance.

    Attributes:
        shapes: Of the scales and weights of a `Drive`, and then of each array of a `StateSpace`.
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
        edges, (line, _, _, columns, regressors) = self.edges, self.drive
        flat = np.bincount(self.targets, self.factors * (values**self.powers).prod(axis=1), edges[-1])
        _, _, *arrays = map(np.reshape, np.split(flat, edges[:-1]), self.shapes.values())
        u, v = _inputs(flat, line.drive, line.variance, columns, regressors)
        return StateSpace(*arrays), line._replace(drive=u, variance=v)


def equations(
    network: Network, latent: LatentForce | None, drive: Drive, names: Sequence[str], start: float
) -> Equations:
    """The system of a network, given the names of its parameters and the temperature (°C) about which it starts.

    A term whose parameter is not among `names` is zero, as are the apertures of a log without sun. A parameter
    `feedback_X` multiplies X wherever that stands.
    """
    n, m = len(network.nodes) + (sum(latent.processes.values()) if latent else 0), drive.line.inputs
    n += n in (1, 3)  # an idle state costs less than the likelihood for any number
    shapes: dict[str, tuple[int, ...]] = {"scales": (drive.line.drive.shape[1],), "weights": (len(drive.weights),)}
    shapes |= zip(StateSpace._fields, [(n, n), (n, n), (n,), (1,), (n,), (n, n), (n, m)], strict=True)
    terms = [*_network_terms(network, start), *(_latent_terms(network, latent) if latent else ())]
    terms += [("scales", (column,), 1.0, {name: 2}) for column, name in drive.sds.items()]
    terms += [("weights", (place,), 1.0, {name: 1}) for place, name in enumerate(drive.weights)]
    terms = [term for term in terms if set(term[3]) <= set(names)]
    offsets = dict(zip(shapes, np.cumsum([0, *map(math.prod, shapes.values())]), strict=False))
    return Equations(
        shapes,
        np.array([offsets[array] + np.ravel_multi_index(entry, shapes[array]) for array, entry, _, _ in terms]),
        np.array([term[2] for term in terms], dtype=float),
        np.array([[term[3].get(name.removeprefix("feedback_"), 0) for name in names] for term in terms]),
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


@jit
def _inputs(
    flat: np.ndarray, base: np.ndarray, unscaled: np.ndarray, columns: np.ndarray, regressors: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The inputs and their variances. `flat` starts with the scales and the weights."""
    rows, width = base.shape
    u, v, line = base.copy(), np.zeros(unscaled.shape), np.empty(rows)
    for c in range(2 * width):
        line.fill(0.0)
        used = False
        for r in range(len(columns)):
            if columns[r] == c:
                weight, used = flat[width + r], True
                for t in range(rows):
                    line[t] += weight * regressors[r, t]
        if c < width and used:
            for t in range(rows):
                u[t, c] += line[t]
        elif c >= width and flat[c - width]:
            for t in range(len(v)):
                v[t, c - width] = flat[c - width] * unscaled[t, c - width] * (math.exp(line[t]) if used else 1.0)
    return u, v


def log_likelihood(states: int) -> Any:
    """The likelihood for systems of so many states. The usual networks, of 2 and 4, each have a faster one."""
    return _log_likelihood(states if states in (2, 4) else 0)


@cache
def _log_likelihood(states: int) -> Any:
    def function(
        values: np.ndarray,
        targets: np.ndarray,
        factors: np.ndarray,
        powers: np.ndarray,
        template: np.ndarray,
        sizes: np.ndarray,
        steps: np.ndarray,
        step: np.ndarray,
        base: np.ndarray,
        unscaled: np.ndarray,
        columns: np.ndarray,
        regressors: np.ndarray,
    ) -> tuple[float, np.ndarray]:
        """log p(readings) and its gradient in `values`. `template` is a zero for each entry, then the readings."""
        flat, gradient, first = template.copy(), np.zeros(len(values)), base.shape[1] + len(columns)
        for t in range(len(targets)):
            flat[targets[t]] += factors[t] * _product(values, powers[t], -1)
        u, v = _inputs(flat, base, unscaled, columns, regressors)
        value, d_system, du, dv = all_gradients(states if states else sizes[0], flat[first:], sizes, steps, step, u, v)
        d_drive = _pull_inputs(flat, du, dv, columns, regressors)
        for t in range(len(targets)):
            pull = d_drive[targets[t]] if targets[t] < first else d_system[targets[t] - first]
            for j in range(len(values)):
                if powers[t, j]:
                    gradient[j] += pull * factors[t] * powers[t, j] * _product(values, powers[t], j)
        return value, gradient

    function.__qualname__ = f"log_likelihood_{states}"
    return jit(function)


@jit
def _pull_inputs(
    flat: np.ndarray, du: np.ndarray, dv: np.ndarray, columns: np.ndarray, regressors: np.ndarray
) -> np.ndarray:
    """The adjoint of `_inputs`, where `dv` is the gradient for the log of the variances."""
    width = du.shape[1]
    d_drive, line, last = np.zeros(width + len(columns)), np.zeros(len(du)), -1
    for r in range(len(columns)):
        if columns[r] != last:
            source, last = du if columns[r] < width else dv, columns[r]
            column = last % width
            for t in range(len(line)):
                line[t] = source[t, column] if len(source) else 0.0
        d_drive[width + r] = np.dot(regressors[r], line)
    for c in range(width):
        if flat[c]:
            for t in range(len(dv)):
                d_drive[c] += dv[t, c]
            d_drive[c] /= flat[c]
    return d_drive


@jit
def _product(values: np.ndarray, powers: np.ndarray, lowered: int) -> float:
    """The product of values to their powers, with the power at position `lowered` less one."""
    product = 1.0
    for j in range(len(values)):
        if powers[j]:
            product *= values[j] ** (powers[j] - (j == lowered))
    return product

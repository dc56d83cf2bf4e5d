"""A network's parameters as the arrays of a state-space model, and its likelihood as one compiled function.

Every entry of every array is a sum of products of powers of the parameters. A table of those terms is data, so one
compiled function serves all networks, with or without a latent force.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from calibration.dynamic.greybox.latent import LatentForce
from calibration.dynamic.log import HOUR
from calibration.gp.adjoint import value_and_gradient
from calibration.gp.kalman import StateSpace
from calibration.jit import jit
from simulators.networks import INPUTS, Network

type _Term = tuple[str, tuple[int, ...], float, Mapping[str, int]]  # array, entry, factor, powers

_START_SD = 10.0  # K, of each node when the log begins or resumes: wide enough to say nothing


class Equations(NamedTuple):
    """The terms of a system. Its states are the network's nodes, then those of any latent force, of unit variance.

    Attributes:
        shapes: Of each array of a `StateSpace`.
        targets: For each term, its entry among all the arrays laid end to end.
        factors: For each term, its constant.
        powers: (terms, parameters).
    """

    shapes: dict[str, tuple[int, ...]]
    targets: np.ndarray
    factors: np.ndarray
    powers: np.ndarray

    @property
    def edges(self) -> np.ndarray:
        return np.cumsum([np.prod(shape, dtype=int) for shape in self.shapes.values()])

    def system(self, values: np.ndarray) -> StateSpace:
        """The arrays at one vector of parameters."""
        edges = self.edges
        flat = np.bincount(self.targets, self.factors * (values**self.powers).prod(axis=1), edges[-1])
        return StateSpace(*map(np.reshape, np.split(flat, edges[:-1]), self.shapes.values()))


def equations(network: Network, latent: LatentForce | None, names: Sequence[str], start: float) -> Equations:
    """The system of a network, given the names of its parameters and the temperature (°C) about which it starts.

    A term whose parameter is not among `names` is zero, as are the apertures of a log without sun.
    """
    n = len(network.nodes) + (sum(latent.processes.values()) if latent else 0)
    m = len(INPUTS) + (len(latent.weights) if latent else 0)
    shapes = dict(zip(StateSpace._fields, [(n, n), (n, n), (n,), (1,), (n,), (n, n), (n, m)], strict=True))
    terms = [*_network_terms(network, start), *(_latent_terms(network, latent) if latent else ())]
    terms = [term for term in terms if set(term[3]) <= set(names)]
    sizes = [int(np.prod(shape)) for shape in shapes.values()]
    offsets = dict(zip(shapes, np.cumsum([0, *sizes[:-1]]), strict=True))
    return Equations(
        shapes,
        np.array([offsets[array] + np.ravel_multi_index(entry, shapes[array]) for array, entry, _, _ in terms]),
        np.array([term[2] for term in terms], dtype=float),
        np.array([[term[3].get(name, 0) for name in names] for term in terms]),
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
    for column, weight in enumerate(latent.weights, start=len(INPUTS)):
        yield "forcing", (row, column), 1.0, {weight: 1, capacity: -1}
    for name, states in latent.processes.items():
        yield "drift", (row, first), 1.0, {f"{name}_sd": 1, capacity: -1}
        unit, per_length = matern(states, HOUR, 1.0), {f"{name}_hours": -1}
        for array, powers in (("drift", per_length), ("diffusion", per_length), ("covariance", {})):
            for (i, j), factor in np.ndenumerate(getattr(unit, array)):
                yield array, (first + i, first + j), factor, powers
        first += states


@jit
def log_likelihood(
    values: np.ndarray,
    targets: np.ndarray,
    factors: np.ndarray,
    powers: np.ndarray,
    template: np.ndarray,
    sizes: np.ndarray,
    steps: np.ndarray,
    step: np.ndarray,
    drive: np.ndarray,
) -> tuple[float, np.ndarray]:
    """log p(readings) and its gradient in `values`. `template` is a zero for each entry, and then the readings."""
    flat, gradient = template.copy(), np.zeros(len(values))
    for t in range(len(targets)):
        flat[targets[t]] += factors[t] * _product(values, powers[t], -1)
    value, pull = value_and_gradient(flat, sizes, steps, step, drive)
    for t in range(len(targets)):
        for j in range(len(values)):
            if powers[t, j]:
                gradient[j] += pull[targets[t]] * factors[t] * powers[t, j] * _product(values, powers[t], j)
    return value, gradient


@jit
def _product(values: np.ndarray, powers: np.ndarray, lowered: int) -> float:
    """The product of values to their powers, with the power at position `lowered` less one."""
    product = 1.0
    for j in range(len(values)):
        if powers[j]:
            product *= values[j] ** (powers[j] - (j == lowered))
    return product

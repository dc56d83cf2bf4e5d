"""Coordinates in which the ridges of a network's posterior are straight, so that NUTS can follow them."""

from abc import abstractmethod
from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.logprob.transforms import ChainedTransform, Transform

from calibration.dynamic.greybox.priors import CAPACITY_FACTOR, RESISTANCE_FACTOR, SENSOR_FACTOR
from calibration.dynamic.greybox.problem import Problem
from simulators.networks import OUTDOOR, Network
from simulators.priors import SCORES, Prior

_LOG_SD = np.log(RESISTANCE_FACTOR)
# For `Linear`. The second is about the score of the least value that a log tells from none.
_APERTURE, _SENSOR, _MASS = (1.2, -1.5), (np.log(SENSOR_FACTOR), -1.1), (-np.log(CAPACITY_FACTOR), 0.5)


def coordinates(problem: Problem) -> Transform | None:
    """A map of the normal scores of the free parameters, if the problem has ridges that call for one."""
    network, free, maps = problem.network, list(problem.free), list[Transform]()
    if problem.latent and "gain_mean" in free:
        maps.append(Balance(problem))
    if problem.biases:
        maps.append(Shown(problem))
    outer = [free.index(name) for name, ends in network.resistances.items() if OUTDOOR in ends and name in free]
    if len(outer) == 2:
        maps.append(Parallel(*outer))
    shapes = dict.fromkeys(network.apertures, _APERTURE)
    if problem.latent:
        shapes["sensor_sd"] = _SENSOR
        shapes |= {name: _MASS for node, name in network.nodes.items() if node != network.indoor}
    if places := {free.index(name): shape for name, shape in shapes.items() if name in free}:
        maps.append(Linear(places))
    return ChainedTransform(maps) if maps else None


class _Shear(Transform):
    """Adds to some scores a function of the others. That keeps volumes, so no prior changes."""

    ndim_supp = 0

    @abstractmethod
    def shift(self, value: Any) -> Any:
        """What is added to each score. It depends only on scores to which it adds nothing."""

    def forward(self, value: Any, *_: Any) -> Any:
        return value + self.shift(value)

    def backward(self, value: Any, *_: Any) -> Any:
        return value - self.shift(value)

    def log_jac_det(self, value: Any, *_: Any) -> Any:
        return pt.zeros_like(value)


class Shown(_Shear):
    """Trades the scores of the true values for those of the values that the log shows, which the ridges hold."""

    name = "shown"

    def __init__(self, problem: Problem) -> None:
        free = problem.free
        self.places = [list(free).index(name) for name in problem.biases]
        self.centres = np.log([free[name].quantile(0.5) for name in problem.biases])
        slopes = {name: _log_slope(free[name]) for name in problem.network.parameters if name in free}
        slopes |= dict.fromkeys(problem.network.apertures, _APERTURE[0])
        slopes |= {"gain_mean": free["gain_mean"].sd} if "gain_mean" in free else {}
        self.moves = np.array([[one.get(k, 0) / slopes.get(k, 1) for k in free] for one in problem.biases.values()])

    def shift(self, value: Any) -> Any:
        return (value[self.places] + self.centres) @ self.moves


class Balance(_Shear):
    """Trades the score of the mean hidden heat for the excess of all heat over the loss, which a log fixes well."""

    name = "balance"

    def __init__(self, problem: Problem) -> None:
        free, network = problem.free, problem.network
        self.problem, self.means, self.per_watt = problem, problem.log.table.mean(), np.zeros(len(free))
        self.per_watt[list(free).index("gain_mean")] = 1 / free["gain_mean"].sd
        # A transform cannot hold a table of quantiles. Their logs are nearly a parabola, and a line for a lognormal.
        self.names = [name for name in (*network.resistances, *network.apertures, *problem.biases) if name in free]
        self.places, near = [list(free).index(name) for name in self.names], np.abs(SCORES + 1) < 1.5
        tables = np.reshape([free[name].table[near] for name in self.names], (-1, near.sum()))
        self.parabolas = np.linalg.lstsq(np.vander(SCORES[near], 3), np.log(tables).T)[0]
        self.centre = self.excess(np.zeros(len(self.names)), np)

    def excess(self, scores: Any, algebra: Any) -> Any:
        """Over the whole log and without the hidden heat, in W at the node that it enters."""
        problem, network, means, (a, b, c) = self.problem, self.problem.network, self.means, self.parabolas
        shown = problem.shown(algebra.exp((a * scores + b) * scores + c), self.names, algebra)
        values = {**problem.priors, **{name: shown[place] for place, name in enumerate(self.names)}}
        loss, shares = steady_state(network, values)
        sun = sum(values[name] * shares[node] for name, node in network.apertures.items() if name in values)
        heat = shares[network.heated] * means["heating"] + sun * means.get("solar", 0.0)
        entered = (problem.latent and problem.latent.node) or network.indoor
        return (heat - loss * (means["indoor"] - means["outdoor"])) / shares[entered]

    def shift(self, value: Any) -> Any:
        return (self.excess(value[self.places], pt) - self.centre) * self.per_watt


def _log_slope(prior: Prior) -> float:
    """The sd of the log of a lognormal that is like this prior."""
    low, high = np.interp([-1, 1], SCORES, prior.table)
    return float(np.log(high / low) / 2)


def steady_state(network: Network, values: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
    """The heat-loss coefficient, and the share of each node's heat that reaches indoors, for numbers or tensors.

    One by one, each other node's star of links gives way to a mesh among its neighbours.
    """
    links: dict[frozenset[str], Any] = {}
    for name, ends in network.resistances.items():
        links[frozenset(ends)] = links.get(frozenset(ends), 0.0) + 1 / values[name]
    stars, shares = {}, {network.indoor: 1.0, OUTDOOR: 0.0}
    for node in (node for node in network.nodes if node != network.indoor):
        stars[node] = arms = {min(pair - {node}): links.pop(pair) for pair in list(links) if node in pair}
        for a, b in combinations(arms, 2):
            links[frozenset((a, b))] = links.get(frozenset((a, b)), 0.0) + arms[a] * arms[b] / sum(arms.values())
    for node, arms in reversed(stars.items()):
        shares[node] = sum(arms[end] * shares[end] for end in arms) / sum(arms.values())
    return links[frozenset((network.indoor, OUTDOOR))], shares


class Parallel(Transform):
    """Trades the normal scores of two resistances for those of their parallel sum and their ratio.

    A log fixes 1/R₁ + 1/R₂ well and its split badly, which is a bent ridge in the scores and a straight one here. The
    map keeps volumes, so no prior changes.
    """

    name, ndim_supp = "parallel", 0

    def __init__(self, first: int, second: int) -> None:
        self.first, self.second = first, second

    def forward(self, value: Any, *_: Any) -> Any:
        ratio = value[self.first] - value[self.second]
        return value[self.first].inc(-_ramp(ratio))[self.second].set(ratio)

    def backward(self, value: Any, *_: Any) -> Any:
        total, ratio = value[self.first], value[self.second]
        return value[self.first].inc(_ramp(ratio))[self.second].set(total + _ramp(-ratio))

    def log_jac_det(self, value: Any, *_: Any) -> Any:
        return pt.zeros_like(value)


def _ramp(score: Any) -> Any:
    return pt.softplus(_LOG_SD * score) / _LOG_SD


class Linear(Transform):
    """Trades the scores of positive values for coordinates that are linear in them, and logarithmic only near zero.

    A latent force's daily pattern stands in linearly for the sun's gains and for the reciprocal of a wall's capacity,
    and its fastest swings for the sensor's noise. For each position, `shapes` has the slope of the value's log in its
    score, and the score at which the coordinate turns linear.
    """

    name, ndim_supp = "linear", 0

    def __init__(self, shapes: Mapping[int, tuple[float, float]]) -> None:
        self.places, (self.slopes, self.bends) = list(shapes), np.transpose(list(shapes.values()))

    def forward(self, value: Any, *_: Any) -> Any:
        size = pt.exp(self.slopes * (value[self.places] - self.bends))
        return value[self.places].set(size + pt.log1mexp(-size))

    def backward(self, value: Any, *_: Any) -> Any:
        return value[self.places].set(self.bends + pt.log(pt.softplus(value[self.places])) / self.slopes)

    def log_jac_det(self, value: Any, *_: Any) -> Any:
        part = value[self.places]
        return pt.zeros_like(value)[self.places].set(-pt.softplus(-part) - pt.log(abs(self.slopes) * pt.softplus(part)))

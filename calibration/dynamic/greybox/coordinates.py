"""Coordinates in which the ridges of a network's posterior are straight, so that NUTS can follow them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.logprob.transforms import ChainedTransform, Transform

from calibration.dynamic.greybox.priors import APERTURE_FACTOR, RESISTANCE_FACTOR, SENSOR_FACTOR
from calibration.dynamic.greybox.problem import Problem
from simulators.networks import OUTDOOR

_LOG_SD = np.log(RESISTANCE_FACTOR)
_BEND = 0.3  # of the prior's median: about the least value that a log tells from none


def coordinates(problem: Problem, free: Sequence[str]) -> Transform | None:
    """A map of the normal scores of the `free` parameters, if the problem has ridges that call for one."""
    network, maps = problem.network, list[Transform]()
    outer = [free.index(name) for name, ends in network.resistances.items() if OUTDOOR in ends and name in free]
    if len(outer) == 2:
        maps.append(Parallel(*outer))
    factors = dict.fromkeys(network.apertures, APERTURE_FACTOR) | {"sensor_sd": SENSOR_FACTOR}
    if problem.latent and (places := {free.index(name): factor for name, factor in factors.items() if name in free}):
        maps.append(Linear(places))
    return ChainedTransform(maps) if maps else None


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
    """Trades the normal scores of lognormals for coordinates that are linear in them, and logarithmic only near zero.

    The sun's gains and a latent force's daily pattern stand in for each other watt for watt, and so do the
    sensor's noise and the fastest swings. `factors` has the prior's factor for each position.
    """

    name, ndim_supp = "linear", 0

    def __init__(self, factors: Mapping[int, float]) -> None:
        self.places, self.log_sds = list(factors), np.log(list(factors.values()))

    def forward(self, value: Any, *_: Any) -> Any:
        size = pt.exp(self.log_sds * value[self.places]) / _BEND
        return value[self.places].set(size + pt.log1mexp(-size))

    def backward(self, value: Any, *_: Any) -> Any:
        return value[self.places].set(pt.log(_BEND * pt.softplus(value[self.places])) / self.log_sds)

    def log_jac_det(self, value: Any, *_: Any) -> Any:
        part = value[self.places]
        return pt.zeros_like(value)[self.places].set(-pt.softplus(-part) - pt.log(self.log_sds * pt.softplus(part)))

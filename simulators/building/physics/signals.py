"""Quantities that vary both by the hour and from house to house, without an array of hours × houses."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from simulators.building.components import Number


@dataclass(frozen=True)
class Signal:
    """`constant` + Σ weight × series. Weights differ between the houses of a batch, and series between hours."""

    constant: Number = 0.0
    terms: tuple[tuple[Number, np.ndarray], ...] = ()

    __array_ufunc__ = None  # so that array × signal is a signal

    def __add__(self, other: "Value") -> "Signal":
        other = other if isinstance(other, Signal) else Signal(other)
        return Signal(self.constant + other.constant, self.terms + other.terms)

    def __mul__(self, factor: Number) -> "Signal":
        return Signal(self.constant * factor, tuple((weight * factor, series) for weight, series in self.terms))

    __radd__, __rmul__ = __add__, __mul__

    def __sub__(self, other: "Value") -> "Signal":
        return self + other * -1.0

    def merged(self) -> "Signal":
        """The same signal in the fewest terms: as many as there are independent ways in which its weights vary."""
        terms = [(weight, series) for weight, series in self.terms if np.count_nonzero(weight)]
        if len(terms) < 2:
            return Signal(self.constant, tuple(terms))
        series = np.array([each for _, each in terms], float)
        weights = np.empty((len(terms), max(np.size(weight) for weight, _ in terms)))
        for row, (weight, _) in zip(weights, terms, strict=True):
            row[:] = weight
        sizes = np.abs(weights).max(axis=1, keepdims=True)
        weights /= sizes
        power, mixes = np.linalg.eigh(weights @ weights.T)
        mixes = mixes[:, power > 1e-13 * power[-1]].T
        return Signal(self.constant, tuple(zip(mixes @ weights, (mixes * sizes.T) @ series, strict=True)))

    def mean(self, hours: np.ndarray) -> Number:
        """Its mean for each house, with a weight for each hour."""
        return self.constant + sum(weight * np.average(series, weights=hours) for weight, series in self.terms)


type Value = Number | Signal


def hourly(series: np.ndarray, weight: Number = 1.0) -> Signal:
    """The signal `weight` × `series`."""
    return Signal(0.0, ((weight, series),))


def total(values: Iterable[Value]) -> Signal:
    """The sum of some signals, which may be none."""
    return reduce(Signal.__add__, values, Signal())

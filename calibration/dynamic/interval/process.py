"""The part of δ + e that is a process in time.

It is the sum of a part that fades within hours or days, a daily or weekly cycle that changes shape, a drift over
months, and white noise. The Kalman filter whitens any number of columns against it in linear time.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import linalg, optimize

from calibration.gp import kalman
from simulators.priors import Prior

DRIFT = Prior.lognormal(0.08, 2)
"""On the sd of a year's drift, as a share of the mean use. It lies between what gas and electricity bills show."""

_HARMONICS = np.arange(1, 4)  # all that a week of days has; finer features of a day are left to the habits
_DRIFT_DAYS = np.array([30.0, 365.0])
_DRIFT_SHARES = (_DRIFT_DAYS / 365) ** 0.6 / 2  # two fading parts stand for a change whose variance is years^0.6
_LOG_SDS = np.log([4, 3, 4, 2, 4, 2])  # of the priors on the hyperparameters
_AMPLE = 4000  # readings, about, to which the process is fitted
_SPELL = 4400  # readings that are whitened at once, which bounds the memory
_STEP = 1e-6  # of the finite differences in the scores

type Misfit = Callable[[np.ndarray], tuple[float, np.ndarray]]
"""From a process's scores to minus their log posterior, less a constant, and its gradient."""


@dataclass(frozen=True, eq=False)
class Process:
    """The process, in units of the readings' scale.

    Attributes:
        days: The times.
        line: The same, for the filter.
        period: Of the cycle, in days.
        centre: The medians of the priors on the hyperparameters.
        scores: The hyperparameters as normal scores: the sd and length of the fading part; those of the cycle; the
            sd of the noise; and that of the drift over a year.
    """

    days: np.ndarray
    line: kalman.Timeline
    period: float
    centre: np.ndarray
    scores: np.ndarray

    @classmethod
    def prior(cls, days: np.ndarray, period: float, drift: float) -> Self:
        centre = np.array([0.6, period / 5, 0.3, 10 * period, 0.6, drift])
        return cls(days, kalman.timeline(days), period, centre, np.zeros(len(centre)))

    @cached_property
    def parts(self) -> tuple[np.ndarray, float]:
        """A row for each fading wave, with its variance, rate and frequency; and the noise's variance."""
        sd, length, cycle_sd, cycle_length, noise, drift = self.centre * np.exp(_LOG_SDS * self.scores)
        turns = (2 * np.pi * _HARMONICS / self.period).tolist()
        waves = [(cycle_sd**2 / len(turns), 1 / cycle_length, turn) for turn in turns]
        waves.append((sd**2, 1 / length, 0))
        if drift:
            waves += [(drift**2 * share, 1 / days, 0) for share, days in zip(_DRIFT_SHARES, _DRIFT_DAYS, strict=True)]
        return np.array(waves), noise**2

    @cached_property
    def system(self) -> kalman.StateSpace:
        """Two states for each harmonic of the cycle, and one for each other part."""
        (waves, noise), first = self.parts, 2 * np.arange(len(_HARMONICS))
        variances, rates, turns = waves.repeat(1 + (waves[:, 2] > 0), axis=0).T
        moves, seen = np.diag(-rates), np.ones(len(rates))
        moves[first, first + 1], moves[first + 1, first], seen[first + 1] = -turns[first], turns[first], 0
        return kalman.StateSpace(moves, np.diag(2 * rates * variances), seen, noise, 0 * seen, np.diag(variances))

    def covariance(self, apart: np.ndarray) -> np.ndarray:
        """Between readings that are some days apart."""
        (variances, rates, turns), noise = self.parts[0].T, self.parts[1]
        return np.exp(-np.outer(apart, rates)) * np.cos(np.outer(apart, turns)) @ variances + noise * (apart == 0)

    def whitened(self, *columns: np.ndarray) -> Iterator[np.ndarray]:
        """As `kalman.whiten` for these columns side by side, in spells so long that they can be taken as unrelated."""
        for start in range(0, len(self.days), _SPELL):
            rows = slice(start, start + _SPELL)
            line = self.line if len(self.days) <= _SPELL else kalman.timeline(self.days[rows])
            yield kalman.whiten(self.system, line, np.column_stack([one[rows] for one in columns]))

    def dense_misfit(self, y: np.ndarray, regressors: np.ndarray) -> Misfit:
        """For a short y, NaN where missing, that is this process plus the regressors times standard normals."""
        read = ~np.isnan(y)
        y, known = y[read], regressors[read] @ regressors[read].T
        apart, pairs = np.unique(np.abs(np.subtract.outer(*[self.days[read]] * 2)).round(7), return_inverse=True)

        def misfit(scores: np.ndarray) -> tuple[float, np.ndarray]:
            table, *moved = (one.covariance(apart) for one in self._around(scores))
            root = linalg.cholesky(table[pairs] + known, lower=True, check_finite=False)
            lower = linalg.lapack.dpotri(root, lower=True)[0]
            pull = linalg.cho_solve((root, True), y, check_finite=False)
            slopes = np.bincount(pairs.ravel(), (2 * lower - np.outer(pull, pull)).ravel()) / 2
            slopes[0] -= np.trace(lower) / 2
            value = (scores @ scores + y @ pull) / 2 + np.log(np.diag(root)).sum()
            return value, scores + (moved - table) @ slopes / _STEP

        return misfit

    def filtered_misfit(self, y: np.ndarray) -> Misfit:
        """For a long y that is this process alone. Of a very long one it takes evenly spread fortnights."""
        kept = (self.days - self.days[0]) // 14 % -(-len(y) // _AMPLE) == 0
        line, y = kalman.timeline(self.days[kept]), y[kept]

        def misfit(scores: np.ndarray) -> tuple[float, np.ndarray]:
            system, *moved = (one.system for one in self._around(scores))
            value, slopes, _ = kalman.gradient(system, line, y)
            changes = [sum(np.sum(slopes[i] * (one[i] - system[i])) for i in range(6)) for one in moved]
            return scores @ scores / 2 - value, scores - np.array(changes) / _STEP

        return misfit

    def fitted(self, misfit: Misfit) -> Self:
        """At the least `misfit`."""
        count, least = len(self.days), misfit(self.scores)[0]

        def each(scores: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = misfit(scores)
            return (value - least) / count, gradient / count

        options, bounds = {"ftol": 0.02 / count, "maxfun": 60}, optimize.Bounds(-4, 4)
        return replace(self, scores=optimize.minimize(each, self.scores, jac=True, bounds=bounds, options=options).x)

    def _around(self, scores: np.ndarray) -> list[Self]:
        """At these scores, and then with a small step in each."""
        return [replace(self, scores=scores + step) for step in _STEP * np.eye(len(scores) + 1, len(scores), -1)]


def drift_covariance(days_apart: np.ndarray) -> np.ndarray:
    """The covariance of the drift in `Process`, when its sd is 1."""
    return np.exp(-np.abs(days_apart)[..., None] / _DRIFT_DAYS) @ _DRIFT_SHARES

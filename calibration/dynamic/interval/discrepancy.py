"""δ(t) + e of a series of readings: regressions whose sizes are learned, and a process in time with heavy tails.

The process is the sum of a part that fades within hours or days, a daily or weekly cycle that changes shape, a drift
over months, and white noise. The Kalman filter whitens any number of columns against it in linear time.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import linalg, optimize, special

from calibration.gp import kalman
from simulators.priors import Prior

DEGREES_OF_FREEDOM = (4.0, 8.0, 20.0, 1000.0)
"""Of the Student-t errors, from as heavy as those of monthly bills to normal. The likeliest is taken."""

DRIFT = Prior.lognormal(0.08, 2)
"""On the sd of a year's drift, as a share of the mean use. It lies between what gas and electricity bills show."""

_HARMONICS = 3  # all that a week of days has; finer features of a day are left to the habits
_DRIFT_DAYS = np.array([30.0, 365.0])
_DRIFT_SHARES = (_DRIFT_DAYS / 365) ** 0.6 / 2  # two fading parts stand for a change whose variance is years^0.6
_TURNS = np.pad(np.kron(np.diag(2 * np.pi * np.arange(1, _HARMONICS + 1)), [[0, -1], [1, 0]]), (0, 3))
_SEEN = np.r_[np.tile([1.0, 0.0], _HARMONICS), 1.0, 1.0, 1.0]
_LOG_SDS = np.log([4, 3, 4, 2, 4, 2])  # of the priors on the hyperparameters
_AMPLE = 4000  # readings, about, to which the process is fitted
_MANY = 1000  # readings, beside which the few fitted coefficients can be taken as known


@dataclass(frozen=True, eq=False)
class Process:
    """The process in time, in units of the readings' scale.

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
    def system(self) -> kalman.StateSpace:
        sd, length, cycle_sd, cycle_length, noise, drift = self.centre * np.exp(_LOG_SDS * self.scores)
        rates = 1 / np.r_[np.full(2 * _HARMONICS, cycle_length), length, _DRIFT_DAYS]
        variances = np.r_[np.full(2 * _HARMONICS, cycle_sd**2 / _HARMONICS), sd**2, drift**2 * _DRIFT_SHARES]
        n = len(rates) if drift else -len(_DRIFT_DAYS)
        moves, seen = (_TURNS / self.period - np.diag(rates))[:n, :n], _SEEN[:n]
        diffusion, covariance = np.diag(2 * rates * variances)[:n, :n], np.diag(variances[:n])
        return kalman.StateSpace(moves, diffusion, seen, noise**2, 0 * seen, covariance)

    def whiten(self, columns: np.ndarray) -> np.ndarray:
        """As `kalman.whiten`."""
        return kalman.whiten(self.system, self.line, columns)

    def misfit(self, scores: np.ndarray, y: np.ndarray, regressors: np.ndarray) -> float:
        """Minus the log posterior, where y is this process plus the regressors times standard normal coefficients."""
        moved = replace(self, scores=scores)
        value = 0.5 * scores @ scores - kalman.log_likelihood(moved.system, self.line, y)
        if regressors.size:
            white = moved.whiten(np.column_stack([y, regressors]))
            root = np.linalg.cholesky(white[:, 1:].T @ white[:, 1:] + np.eye(regressors.shape[1]))
            explained = linalg.solve_triangular(root, white[:, 1:].T @ white[:, 0], lower=True)
            value += np.log(np.diag(root)).sum() - 0.5 * explained @ explained
        return float(value)

    def fitted(self, y: np.ndarray, regressors: np.ndarray) -> Self:
        """At the least `misfit`."""
        return self._descended(lambda scores: self.misfit(scores, y, regressors) / len(y), len(y), None)

    def fitted_alone(self, y: np.ndarray) -> Self:
        """The same without regressors, by the filter's gradient. Of a long series it takes evenly spread fortnights."""
        kept = (self.days - self.days[0]) // 14 % -(-len(y) // _AMPLE) == 0
        line, y = kalman.timeline(self.days[kept]), y[kept]

        def misfit(scores: np.ndarray) -> tuple[float, np.ndarray]:
            system, *moved = (replace(self, scores=scores + step).system for step in 1e-6 * np.eye(7, 6, -1))
            value, slopes, _ = kalman.gradient(system, line, y)
            changes = [sum(np.sum(slopes[i] * (one[i] - system[i])) for i in range(6)) / 1e-6 for one in moved]
            return (0.5 * scores @ scores - value) / len(y), (scores - changes) / len(y)

        return self._descended(misfit, len(y), True)

    def _descended(self, misfit: Callable[[np.ndarray], Any], count: int, jac: bool | None) -> Self:
        options, bounds = {"ftol": 0.02 / count, "eps": 1e-5, "maxfun": 300}, optimize.Bounds(-4, 4)
        return replace(self, scores=optimize.minimize(misfit, self.scores, jac=jac, bounds=bounds, options=options).x)


@dataclass(frozen=True, eq=False)
class Discrepancy:
    """The fitted model of a series, in units of its scale.

    Attributes:
        process: The part in time.
        regressors: (N, k), scaled so that their coefficients are standard normal.
        weights: For each reading that is not missing, a factor on its whitened row. It is small for a large error,
            and such that the weighted rows have errors of unit variance.
        tails: The degrees of freedom of the whitened errors.
    """

    process: Process
    regressors: np.ndarray
    weights: np.ndarray
    tails: float

    @classmethod
    def fit(cls, process: Process, y: np.ndarray, known: np.ndarray, groups: Sequence[np.ndarray]) -> Self:
        """Learn the process, the tails, and a variance for the coefficients of each group.

        Args:
            process: From `Process.prior`.
            y: (N,), NaN where missing.
            known: (N, j) regressors whose coefficients are standard normal. They come first in the result.
            groups: Each (N, k), of further regressors.
        """
        read, design = ~np.isnan(y), np.column_stack([y, known, *groups])
        sizes = [known.shape[1], *(group.shape[1] for group in groups)]
        white, weights, tails = design[read], np.ones(read.sum()), DEGREES_OF_FREEDOM[-1]
        for attempt in range(3):
            white *= weights[:, None]
            sds, coefficients = shrunken_regression(white, sizes)
            errors = (white[:, 0] - white[:, 1:] @ coefficients) / weights
            white = white[:0].copy()  # frees a large array before the next is made
            if attempt:
                weights, tails = _robust_weights(errors)
            kept = np.flatnonzero(sds)
            if attempt == 2:
                break
            if read.sum() > _MANY:
                process = process.fitted_alone(y - design[:, 1:] @ coefficients)
            else:
                process = process.fitted(y, design[:, 1 + kept] * sds[kept])
            white = process.whiten(design)
        regressors = design[:, 1 + kept]
        regressors *= sds[kept]
        return cls(process, regressors, weights, tails)

    def whiten(self, columns: np.ndarray) -> np.ndarray:
        """(N, j) columns in coordinates in which δ + e is independent and of unit variance."""
        columns, regressors = self.process.whiten(columns), self.process.whiten(self.regressors)
        columns *= self.weights[:, None]
        regressors *= self.weights[:, None]
        powers, mixtures = np.linalg.eigh(regressors.T @ regressors)
        roots = np.sqrt(1 + powers.clip(0))
        return columns - regressors @ (mixtures / (roots * (roots + 1)) @ mixtures.T @ (regressors.T @ columns))

    def coefficients(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The posterior mean of the regressors' coefficients, and a root C of their covariance C Cᵀ."""
        white = self.process.whiten(np.column_stack([y, self.regressors])) * self.weights[:, None]
        root = np.linalg.inv(np.linalg.cholesky(white[:, 1:].T @ white[:, 1:] + np.eye(white.shape[1] - 1))).T
        return root @ (root.T @ (white[:, 1:].T @ white[:, 0])), root

    def smooth(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and variance of δ at each reading."""
        mean, root = self.coefficients(y)
        system, trend = self.process.system, self.regressors @ mean
        state, seen = kalman.smooth(system, self.process.line, y - trend), system.observation
        variance = state.covariance @ seen @ seen
        # The process takes up most of an error in the regressions, so only the noise's share of that is left.
        variance += (1 - variance / system.noise) ** 2 * ((self.regressors @ root) ** 2).sum(axis=1)
        return trend + state.mean @ seen, variance


def drift_covariance(days_apart: np.ndarray) -> np.ndarray:
    """The covariance of the drift in `Process`, when its sd is 1."""
    return np.exp(-np.abs(days_apart)[..., None] / _DRIFT_DAYS) @ _DRIFT_SHARES


def shrunken_regression(columns: np.ndarray, sizes: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
    """Regress the first column on the rest, which come in groups of these sizes. Returns prior sds and coefficients.

    The sd of the first group is 1. That of each other, and of the noise, is where the marginal likelihood is greatest,
    by MacKay's fixed-point iteration. A group that explains nothing gets 0.
    """
    products, group = columns.T @ columns, np.repeat(np.arange(len(sizes)), sizes)
    total, pulls, gram = products[0, 0], products[1:, 0], products[1:, 1:]
    powers = np.bincount(group, np.diag(gram), len(sizes)) + 1e-300
    noise, variances = total / len(columns), total / powers
    for _ in range(25):
        variances[0] = 1.0
        variances[variances * powers < 1e-3 * noise] = 0.0
        sds = np.sqrt(variances[group])
        inverse = np.linalg.inv(gram * np.outer(sds, sds) / noise + np.eye(len(sds)))
        coefficients, used = sds * (inverse @ (sds * pulls)) / noise, 1 - np.diag(inverse)
        left = total - coefficients @ (2 * pulls - gram @ coefficients)
        noise = max(left / max(len(columns) - used.sum(), 1), 1e-8 * total / len(columns))
        variances = np.bincount(group, coefficients**2, len(sizes)) / np.bincount(group, used, len(sizes)).clip(1e-9)
    return sds, coefficients


def _robust_weights(errors: np.ndarray) -> tuple[np.ndarray, float]:
    """Weights for least squares that give the Student-t estimate and its information, and the degrees of freedom."""
    fits, squares = [], errors**2 + 1e-12
    for nu in DEGREES_OF_FREEDOM:
        variance = squares.mean()
        for _ in range(20):
            weights = (nu + 1) / (nu + squares / variance)
            variance = (weights * squares).mean()
        constant = special.betaln(nu / 2, 0.5) + 0.5 * np.log(nu * variance)
        misfit = constant + (nu + 1) / 2 * np.log1p(squares / variance / nu).mean()
        # The errors' mean square is below 1 by what the regressions fitted, which is no gain in precision.
        fits.append((misfit, np.sqrt(weights * (nu + 1) / (nu + 3) * min(squares.mean(), 1) / variance), nu))
    return min(fits, key=lambda fit: fit[0])[1:]

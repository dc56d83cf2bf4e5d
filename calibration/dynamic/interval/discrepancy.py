"""δ(t) + e of a series of readings: regressions whose sizes are learned, and a process in time with heavy tails."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import optimize, special

from calibration.dynamic.interval.process import Misfit, Process
from calibration.dynamic.interval.regression import shrunken_regression
from calibration.gp import kalman

DEGREES_OF_FREEDOM = (4.0, 8.0, 20.0, 1000.0)
"""Of the Student-t errors, from as heavy as those of monthly bills to normal. The likeliest is taken."""

_MANY = 750  # readings, beside which the few fitted coefficients can be taken as known


@dataclass(frozen=True, eq=False)
class Discrepancy:
    """The fitted model of a series, in units of its scale.

    Attributes:
        process: The part in time.
        misfit: What its hyperparameters minimise.
        regressors: (N, k), scaled so that their coefficients are standard normal.
        weights: For each reading that is not missing, a factor on its whitened row. It is small for a large error,
            and such that the weighted rows have errors of unit variance.
        tails: The degrees of freedom of the whitened errors.
        seen: For each group of regressors, the whitened sum of squares that it alone explains.
    """

    process: Process
    misfit: Misfit
    regressors: np.ndarray
    weights: np.ndarray
    tails: float
    seen: np.ndarray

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
        weights, tails = np.ones(read.sum()), DEGREES_OF_FREEDOM[-1]
        sds, coefficients, seen = shrunken_regression(design if read.all() else design[read], sizes)
        for _ in range(2):
            if read.sum() > _MANY:
                misfit = process.filtered_misfit(y - design[:, 1:] @ coefficients)
            else:
                misfit = process.dense_misfit(y, design[:, 1:] * sds)
            process = process.fitted(misfit)
            white = process.whiten(design)
            white *= weights[:, None]
            sds, coefficients, seen = shrunken_regression(white, sizes)
            weights, tails = _robust_weights((white[:, 0] - white[:, 1:] @ coefficients) / weights)
            del white  # before the next is made
        design[:, 1:] *= sds
        return cls(process, misfit, design[:, 1:], weights, tails, seen[1:])

    def resized(self, factors: np.ndarray) -> Self:
        """With each coefficient's prior sd multiplied by a factor. Regressors that are then nothing are dropped."""
        kept = (factors > 0) & self.regressors.any(axis=0)
        regressors = self.regressors[:, kept]
        regressors *= factors[kept]
        return replace(self, regressors=regressors)

    def products(self, columns: np.ndarray) -> np.ndarray:
        """Xᵀ Σ⁻¹ X for (N, j) columns X, where Σ is the covariance of δ + e."""
        products, j = self._products(columns), columns.shape[1]
        return products[:j, :j] - products[:j, j:] @ np.linalg.solve(products[j:, j:], products[j:, :j])

    def _products(self, columns: np.ndarray) -> np.ndarray:
        """Of the columns and then the regressors, whitened against the process, with the coefficients' prior added."""
        white = self.process.whiten(np.column_stack([columns, self.regressors]))
        white *= self.weights[:, None]
        return white.T @ white + np.diag(np.arange(white.shape[1]) >= white.shape[1] - self.regressors.shape[1])

    def coefficients(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The posterior mean of the regressors' coefficients, and a root C of their covariance C Cᵀ."""
        products = self._products(y)
        root = np.linalg.inv(np.linalg.cholesky(products[1:, 1:])).T
        return root @ (root.T @ products[1:, 0]), root

    def smooth(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and variance of δ at each reading."""
        mean, root = self.coefficients(y)
        system, trend = self.process.system, self.regressors @ mean
        state, seen = kalman.smooth(system, self.process.line, y - trend), system.observation
        variance = state.covariance @ seen @ seen
        # The process takes up most of an error in the regressions, so only the noise's share of that is left.
        variance += (1 - variance / system.noise) ** 2 * ((self.regressors @ root) ** 2).sum(axis=1)
        return trend + state.mean @ seen, variance


def error_scale(y: np.ndarray, known: np.ndarray, groups: Sequence[np.ndarray], level: np.ndarray) -> np.ndarray:
    """The size of what the regressors leave of y, as a + b · level, with a floor so that idle spells do not rule."""
    read = ~np.isnan(y)
    columns = np.column_stack([y, known, *groups])
    columns = columns if read.all() else columns[read]
    coefficients = shrunken_regression(columns, [one.shape[1] for one in (known, *groups)]).coefficients
    terms = np.column_stack([np.ones(len(level)), level])
    size = terms @ optimize.nnls(terms[read], np.abs(columns[:, 0] - columns[:, 1:] @ coefficients))[0]
    return 1.2 * size + 0.1 * size[read].mean() + 1e-4 * level.mean()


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

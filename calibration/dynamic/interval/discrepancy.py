"""δ(t) + e of a series of readings: regressions whose sizes are learned, and a process in time with heavy tails."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import optimize, special

from calibration.dynamic.interval.process import Misfit, Process
from calibration.dynamic.interval.regression import Regression, shrunken_regression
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
    def fit(cls, process: Process, design: np.ndarray, sizes: Sequence[int]) -> Self:
        """Learn the process, the tails, and a variance for the coefficients of each group.

        Args:
            process: From `Process.prior`.
            design: The series, NaN where missing, and then the regressors. These are scaled in place, and kept.
            sizes: Of the regressors' groups. The coefficients of the first are standard normal.
        """
        y, regressors, count = design[:, 0], design[:, 1:], np.isfinite(design[:, 0]).sum()
        weights, tails = np.ones(count), DEGREES_OF_FREEDOM[-1]
        sds, coefficients, seen = _plain_regression(design, sizes)
        for _ in range(2):
            if count > _MANY:
                misfit = process.filtered_misfit(y - regressors @ coefficients)
            else:
                misfit = process.dense_misfit(y, regressors * sds)
            process = process.fitted(misfit)
            sds, coefficients, seen = shrunken_regression(_white_products(process, weights, design), count, sizes)
            weights, tails = _robust_weights(np.vstack([*process.whitened(y - regressors @ coefficients)])[:, 0])
        regressors *= sds
        return cls(process, misfit, regressors, weights, tails, seen[1:])

    def resized(self, factors: np.ndarray) -> Self:
        """With the coefficients' prior sds multiplied by factors, in place. Those that are then nothing are dropped."""
        kept = np.flatnonzero((factors > 0) & self.regressors.any(axis=0))
        for place, column in enumerate(kept):
            self.regressors[:, place] = factors[column] * self.regressors[:, column]
        return replace(self, regressors=self.regressors[:, : len(kept)])

    def products(self, *columns: np.ndarray) -> np.ndarray:
        """Xᵀ Σ⁻¹ X for these columns X side by side, where Σ is the covariance of δ + e."""
        products = self._with_regressors(*columns)
        j = len(products) - self.regressors.shape[1]
        return products[:j, :j] - products[:j, j:] @ np.linalg.solve(products[j:, j:], products[j:, :j])

    def _with_regressors(self, *columns: np.ndarray) -> np.ndarray:
        """The whitened products of the columns and then the regressors, with the coefficients' prior added."""
        products = _white_products(self.process, self.weights, *columns, self.regressors)
        return products + np.diag(np.arange(len(products)) >= len(products) - self.regressors.shape[1])

    def coefficients(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The posterior mean of the regressors' coefficients, and a root C of their covariance C Cᵀ."""
        products = self._with_regressors(y)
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


def divide_by_scale(design: np.ndarray, sizes: Sequence[int], level: np.ndarray) -> np.ndarray:
    """Divide each row of a design for `Discrepancy.fit` by the size of its error, and return those sizes.

    A size is a + b · level, with a floor so that idle spells do not rule.
    """
    errors = np.abs(design[:, 0] - design[:, 1:] @ _plain_regression(design, sizes).coefficients)
    read, terms = ~np.isnan(errors), np.column_stack([np.ones(len(level)), level])
    size = terms @ optimize.nnls(terms[read], errors[read])[0]
    scale = 1.2 * size + 0.1 * size[read].mean() + 1e-4 * level.mean()
    design /= scale[:, None]
    return scale


def _plain_regression(design: np.ndarray, sizes: Sequence[int]) -> Regression:
    rows = design[read] if not (read := np.isfinite(design[:, 0])).all() else design
    return shrunken_regression(rows.T @ rows, len(rows), sizes)


def _white_products(process: Process, weights: np.ndarray, *columns: np.ndarray) -> np.ndarray:
    """The inner products of the columns, once they are whitened and their rows are weighted."""
    products, start = [], 0
    for white in process.whitened(*columns):
        white *= weights[start : start + len(white), None]
        products.append(white.T @ white)
        start += len(white)
    return np.sum(products, axis=0)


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

"""The use on days that have no reading: the calibrated simulator, plus δ and noise as the other days show them."""

from dataclasses import replace
from itertools import product

import numpy as np

from calibration.dynamic.interval.bands import components, error_scale
from calibration.dynamic.interval.clock import Days, means_by
from calibration.dynamic.interval.discrepancy import DRIFT, Discrepancy, Process
from calibration.dynamic.interval.lags import Drivers, strongest
from calibration.gp import kalman

_SETTINGS, _DRAWS = 40, 10  # of the process's hyperparameters, and of the days for each


def daily_draws(
    days: Days, residual: np.ndarray, simulated: np.ndarray, drivers: Drivers, rng: np.random.Generator
) -> np.ndarray:
    """Draws of each day's mean reading, (draws, days), given the days on which most readings were taken.

    Args:
        days: Of T rows.
        residual: (T,) the readings less the posterior mean of ρη, NaN where there is no reading.
        simulated: (some draws, days) of the mean of ρη over each day's rows.
        drivers: The inputs, placed at the rows.
        rng: For the draws.
    """
    share = means_by(days.day, np.isfinite(residual).astype(float))
    read = share * days.counts >= 0.75 * (share * days.counts).max()
    y = np.where(read, means_by(days.day, np.nan_to_num(residual)) / share.clip(1e-9), np.nan)
    expected = simulated.mean(axis=0)
    level = np.abs(expected)

    # The parameters' own uncertainty counts where later days differ from the fitted ones, as summer does from winter.
    spread = (simulated - expected).T / np.sqrt(len(simulated))
    leading = components(spread.T, 20)
    known = np.column_stack([spread @ leading, np.full(len(y), level.mean())])
    weekdays = np.eye(7)[days.weekday]
    each = [
        means_by(days.day, one(np.arange(len(residual)))) for one in drivers.candidates(residual + expected[days.day])
    ]
    fixed = components(weekdays[read], 7)
    chosen = strongest([group[read] for group in each], y[read], fixed, read.sum())
    groups = [expected[:, None], weekdays, *(each[i] for i in chosen)]

    scale = error_scale(y, known, groups, level)
    process = Process.prior(days.dates, 7.0, float(DRIFT.quantile(0.5)) * level[read].mean() / scale[read].mean())
    y /= scale
    fitted = Discrepancy.fit(process, y, known / scale[:, None], [group / scale[:, None] for group in groups])
    draws = []
    for scores in _hyperparameter_draws(fitted, y, rng):
        one = replace(fitted, process=replace(fitted.process, scores=scores))
        (mean, root), system, nu = one.coefficients(y), one.process.system, one.tails
        for _ in range(_DRAWS):
            trend = one.regressors @ (mean + root @ rng.standard_normal(len(mean)))
            noise = np.sqrt(system.noise * (nu - 2) / nu) * rng.standard_t(nu, len(y))
            draws.append(trend + kalman.draw(system, process.line, y - trend, rng, 1, signal=True)[0] + noise)
    return expected + scale * np.array(draws)


def _hyperparameter_draws(fitted: Discrepancy, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """From Laplace's approximation, by differences wide enough to see past a flat top, and no wider than the prior."""
    process, size = fitted.process, len(fitted.process.scores)
    steps, hessian = 0.3 * np.eye(size), np.zeros((size, size))
    for i, j in zip(*np.triu_indices(size), strict=True):
        for first, second in product((1, -1), repeat=2):
            scores = process.scores + first * steps[i] + second * steps[j]
            hessian[i, j] += first * second * process.misfit(scores, y, fitted.regressors) / (4 * 0.3**2)
    curvatures, axes = np.linalg.eigh(hessian, "U")
    return process.scores + rng.standard_normal((_SETTINGS, size)) / np.sqrt(curvatures.clip(1)) @ axes.T

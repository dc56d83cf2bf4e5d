"""The use on days that have no reading: the calibrated simulator, plus δ and noise as the other days show them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from calibration.dynamic.interval.clock import Days, means_by
from calibration.dynamic.interval.discrepancy import Discrepancy, divide_by_scale
from calibration.dynamic.interval.process import DRIFT, Process
from calibration.dynamic.interval.regression import components
from calibration.dynamic.seasons import MONTH, YEAR, unseen_covariance
from calibration.gp import kalman

_SETTINGS, _DRAWS = 40, 10  # of the process's hyperparameters, and of the days for each


def daily_draws(
    days: Days,
    residual: np.ndarray,
    simulated: np.ndarray,
    lag: np.ndarray,
    responses: Sequence[np.ndarray],
    rng: np.random.Generator,
) -> np.ndarray:
    """Draws of each day's mean reading, (draws, days), given the days on which most readings were taken.

    Args:
        days: Of T rows.
        residual: (T,) the readings less the posterior mean of ρη, NaN where there is no reading.
        simulated: (some draws, days) of the mean of ρη over each day's rows.
        lag: (T, k) from `find_lag`.
        responses: Groups of (T, j) further regressors.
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
    known = np.column_stack([spread @ leading, np.full(len(y), level.mean()), means_by(days.day, lag)])
    groups = [expected[:, None], np.eye(7)[days.weekday], *(means_by(days.day, one) for one in responses)]

    design, sizes = np.column_stack([y, known, *groups]), [one.shape[1] for one in (known, *groups)]
    scale = divide_by_scale(design, sizes, level)
    process = Process.prior(days.dates, 7.0, float(DRIFT.quantile(0.5)) * level[read].mean() / scale[read].mean())
    y, fitted = design[:, 0], Discrepancy.fit(process, design, sizes).resized(np.ones(sum(sizes)))
    draws = []
    for scores in _hyperparameter_draws(fitted, rng):
        one = replace(fitted, process=replace(fitted.process, scores=scores))
        (mean, root), system, nu = one.coefficients(y), one.process.system, one.tails
        for _ in range(_DRAWS):
            trend = one.regressors @ (mean + root @ rng.standard_normal(len(mean)))
            noise = np.sqrt(system.noise * (nu - 2) / nu) * rng.standard_t(nu, len(y))
            draws.append(trend + kalman.draw(system, process.line, y - trend, rng, 1, signal=True)[0] + noise)
    return expected + scale * np.array(draws) + level * _unseen_draws(days.dates, read, len(draws), rng)


def _unseen_draws(dates: np.ndarray, read: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """(count, days) of the use in seasons without readings, as a share of the simulator's."""
    months = np.unique((dates[read][-1] - dates[read]) // MONTH, return_inverse=True)[1]
    wanted, places = np.unique((dates % YEAR).round(), return_inverse=True)
    variances, axes = np.linalg.eigh(unseen_covariance(means_by(months, dates[read]), wanted))
    return rng.standard_normal((count, len(wanted))) * np.sqrt(variances.clip(0)) @ axes[places].T


def _hyperparameter_draws(fitted: Discrepancy, rng: np.random.Generator) -> np.ndarray:
    """From Laplace's approximation, by differences wide enough to see past a flat top, and no wider than the prior."""
    mode, width = fitted.process.scores, 0.5
    steps = width * np.eye(len(mode))
    hessian = np.array([fitted.misfit(mode + step)[1] - fitted.misfit(mode - step)[1] for step in steps]) / (2 * width)
    curvatures, axes = np.linalg.eigh((hessian + hessian.T) / 2)
    return mode + rng.standard_normal((_SETTINGS, len(mode))) / np.sqrt(curvatures.clip(1)) @ axes.T

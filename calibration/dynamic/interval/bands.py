"""What daily or hourly readings say beyond their totals, reduced to a few numbers for each time scale.

Readings split into three parts: their totals by month, the days about their month's mean, and the hours about their
day's mean. The last two are the bands. In each, what the simulator misses is δ(t) + e, with

- habits: a lasting offset for each hour of the working day and of the weekend, or for each day of the week;
- responses to the inputs that the simulator lacks or has too early (`lags`);
- a process in time, and noise with heavy tails (`discrepancy`), in proportion to a level that follows the use.

The readings and every run are whitened against that, and projected on the leading principal components of the whitened
runs. The coordinates have independent errors of unit variance. What the projection leaves out is orthogonal to them, so
it cannot bias them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import optimize

from calibration.dynamic.interval.clock import Days, means_by
from calibration.dynamic.interval.discrepancy import Discrepancy, Process, shrunken_regression
from calibration.dynamic.interval.lags import Drivers, strongest

COMPONENTS = 20
MIN_READINGS = 14
"""A band with fewer readings than this, beyond one for each block, cannot show how its errors are correlated."""

_SEARCHED = 2500  # readings, about, on which the lags are chosen
_KEPT = 60  # principal components of the runs that are whitened


@dataclass(frozen=True, eq=False)
class Band:
    """One time scale, with N readings, m runs and q components.

    Attributes:
        name: "day" or "hour".
        observed: (q,) coordinates of the readings.
        runs: (m, q) coordinates of the runs.
        scale: (N,) the size of δ + e at each reading, in the readings' unit.
        block: (N,) the month or the day of each.
        discrepancy: δ + e over `scale`.
    """

    name: str
    observed: np.ndarray
    runs: np.ndarray
    scale: np.ndarray
    block: np.ndarray
    discrepancy: Discrepancy

    def smooth(self, residual: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and sd of δ at each reading, from the (N,) residual within blocks."""
        mean, variance = self.discrepancy.smooth(residual / self.scale)
        variance += self.discrepancy.process.system.noise / np.bincount(self.block)[self.block]  # in the block's mean
        return mean * self.scale, np.sqrt(variance) * self.scale


def find_bands(
    times: pd.DatetimeIndex, blocks: np.ndarray, readings: np.ndarray, runs: np.ndarray, lags: np.ndarray
) -> list[Band]:
    """The bands that hold information, coarsest first.

    Args:
        times: (T,) starts of the readings, rising. Habits follow this clock, and days follow its standard time.
        blocks: (T,) labels of the periods whose totals are fitted elsewhere.
        readings: (T,), with no gaps: leave missing ones out.
        runs: (m, T).
        lags: From `find_lags`.
    """
    days = Days.of(times)
    whole, habits, values = days.counts >= 0.75 * days.counts.max(), _habits(times, days), (readings, runs.T, lags)
    daily = (means_by(days.day, one)[whole] for one in values)
    bands = [_band("day", days.dates[whole], blocks[days.first][whole], days.weekday[whole], *daily)]
    if days.counts.max() > 1:
        bands.append(_band("hour", days.elapsed, days.day, habits, *values))
    return [band for band in bands if band]


def _habits(times: pd.DatetimeIndex, days: Days) -> np.ndarray:
    """For each reading, its hour of the working day or of the weekend; or for daily readings its day of the week."""
    return np.asarray(times.hour + 24 * (times.day_of_week >= 5)) if days.counts.max() > 1 else days.weekday[days.day]


def find_lags(times: pd.DatetimeIndex, readings: np.ndarray, runs: np.ndarray, drivers: Drivers) -> np.ndarray:
    """(T, k) regressors for the lags that the readings show, scaled so that their coefficients are standard normal.

    All time scales are taken together. Within one, a lag can pass for a weaker response, which a change of θ gives too.
    The arguments are as for `find_bands`, with the inputs placed at these readings.
    """
    days = Days.of(times)
    habits = _habits(times, days)
    rows = np.flatnonzero(days.day // 5 % -(-len(readings) // _SEARCHED) == 0)
    y, candidates = readings[rows], list(drivers.candidates(readings))
    offsets = np.eye(habits.max() + 1)[habits[rows]]
    fixed = components(np.hstack([components(runs.T[rows], min(COMPONENTS, len(y) // 5)), offsets]), len(y))
    chosen = strongest([one(rows) for one in candidates], y, fixed, len(y))
    if not chosen or not y.any():
        return np.empty((len(readings), 0))
    groups = [candidates[i](np.arange(len(readings))) for i in chosen]
    sizes = [fixed.shape[1], *(group.shape[1] for group in groups)]
    columns = np.column_stack([y, fixed * np.linalg.norm(y), *(group[rows] for group in groups)])
    errors = y - columns[:, 1:] @ shrunken_regression(columns, sizes)[1]
    memory = errors[1:] @ errors[:-1] / (errors @ errors + 1e-100)  # else an error that lasts would pass for a lag
    sds = shrunken_regression(columns[1:] - memory * columns[:-1], sizes)[0][sizes[0] :]
    return (np.hstack(groups) * sds)[:, sds > 0]


def _band(
    name: str,
    days: np.ndarray,
    blocks: np.ndarray,
    habits: np.ndarray,
    readings: np.ndarray,
    runs: np.ndarray,
    lags: np.ndarray,
) -> Band | None:
    """Reduce (N,) readings and (N, m) runs about their blocks' means. None if either does not vary there."""
    block, habit = (np.unique(labels, return_inverse=True)[1] for labels in (blocks, habits))
    spare, level = len(block) - int(block.max()) - 1, np.abs(means_by(block, readings))[block]
    y, within = _about_means(block, readings), _about_means(block, runs)
    if spare < MIN_READINGS or np.ptp(y) <= 1e-6 * level.max() or np.ptp(within) <= 1e-6 * np.abs(runs[0]).max():
        return None
    count, basis = min(COMPONENTS, spare // 4), components(within, _KEPT)
    loadings = basis.T @ within
    del within

    # δ is fitted to what no combination of runs explains. Its many readings pin it down, so it is then held.
    free = basis[:, :count] * np.linalg.norm(y)
    # A month's mean was taken out, and is unknown. Beside the many hours, the days' means can be ignored.
    means = np.eye(block.max() + 1)[block] * 10 * y.std() if name == "day" else free[:, :0]
    known, offsets = np.hstack([free, means, _about_means(block, lags)]), np.eye(habit.max() + 1)[habit]
    offsets = _about_means(block, offsets)
    scale = error_scale(y, known, [offsets], level)[:, None]
    known /= scale
    offsets /= scale
    process = Process.prior(days, 7.0, 0.3) if name == "day" else Process.prior(days, 1.0, 0.0)
    fitted = Discrepancy.fit(process, y / scale[:, 0], known, [offsets])
    discrepancy = replace(fitted, regressors=fitted.regressors[:, free.shape[1] :])
    del known, offsets, free
    white = discrepancy.whiten(np.column_stack([y, basis]) / scale)
    mixtures = white[:, 1:].T @ white[:, 1:]
    powers, directions = (values[..., ::-1][..., :count] for values in np.linalg.eigh(loadings.T @ mixtures @ loadings))
    real = powers > 1e-11 * powers[0]
    coordinates = white.T @ (white[:, 1:] @ (loadings @ (directions[:, real] / np.sqrt(powers[real]))))
    return Band(name, coordinates[0], loadings.T @ coordinates[1:], scale[:, 0], block, discrepancy)


def _about_means(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    means = means_by(groups, values)[groups]
    return np.subtract(values, means, out=means)


def components(columns: np.ndarray, count: int) -> np.ndarray:
    """Up to `count` orthonormal columns that span most of the given ones, their mean included."""
    powers, mixtures = (part[..., ::-1][..., :count] for part in np.linalg.eigh(columns.T @ columns))
    real = powers > 1e-11 * powers[0]
    return columns @ (mixtures[:, real] / np.sqrt(powers[real]))


def error_scale(y: np.ndarray, known: np.ndarray, groups: Sequence[np.ndarray], level: np.ndarray) -> np.ndarray:
    """The size of what the regressors leave of y, as a + b · level, with a floor so that idle spells do not rule."""
    read = ~np.isnan(y)
    columns = np.column_stack([y, known, *groups])[read]
    coefficients = shrunken_regression(columns, [one.shape[1] for one in (known, *groups)])[1]
    terms = np.column_stack([np.ones(len(level)), level])
    size = terms @ optimize.nnls(terms[read], np.abs(columns[:, 0] - columns[:, 1:] @ coefficients))[0]
    return 1.2 * size + 0.1 * size[read].mean() + 1e-4 * level.mean()

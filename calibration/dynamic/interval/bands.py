"""What daily or hourly readings say beyond their totals, reduced to a few numbers for each time scale.

Readings split into three parts: their totals by month, the days about their month's mean, and the hours about their
day's mean. The last two are the bands. In each, what the simulator misses is δ(t) + e, with

- habits: a lasting offset of any size for each hour of the working day and of the weekend, or for each day of the week;
- a lag that the simulator lacks (`lags`), and other errors in how it answers the weather (`Drivers.responses`);
- a process in time, and noise with heavy tails (`discrepancy`), in proportion to a level that follows the use.

The readings and every run are whitened against that, and projected on the leading principal components of the whitened
runs. What the projection leaves out is orthogonal to these coordinates, so it cannot bias them.

An error that looks just like a change of θ cannot be seen, and does not average out. It is taken to be as large, in
each coordinate, as the errors that can be seen. So a band counts in full only if the simulator shows no fault in it.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from calibration.dynamic.interval.clock import Days, habits_of, means_by, remove_means
from calibration.dynamic.interval.discrepancy import Discrepancy, divide_by_scale
from calibration.dynamic.interval.process import Process
from calibration.dynamic.interval.regression import components, dithered, leading_axes

COMPONENTS = 20
MIN_READINGS = 14
"""A band with fewer readings than this, beyond one for each block, cannot show how its errors are correlated."""

_KEPT = 60  # principal components of the runs that are whitened
_GAIN_SD = 0.1  # of a factor on the runs, which stands for ρ while δ is fitted
_FREE = 10.0  # the prior sd of a habit or of a month's mean, over the readings' sd
_VAGUE = 4.0
"""The factor on the fitted prior sd of the lag's coefficients. Neighbouring pieces of its curve err together. Taken as
independent they would make θ pay for each, so they are left all but free."""


@dataclass(frozen=True, eq=False)
class Band:
    """One time scale, with N readings, m runs and q components.

    Attributes:
        name: "day" or "hour".
        observed: (q,) coordinates of the readings, in which δ + e has unit variance.
        runs: (m, q) coordinates of the runs.
        weight: 1 / (1 + the variance, in each coordinate, of the error that looks like a change of θ).
        scale: (N,) the size of δ + e at each reading, in the readings' unit.
        block: (N,) the month or the day of each.
        discrepancy: δ + e over `scale`.
    """

    name: str
    observed: np.ndarray
    runs: np.ndarray
    weight: float
    scale: np.ndarray
    block: np.ndarray
    discrepancy: Discrepancy

    def smooth(self, residual: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and sd of δ at each reading, from the (N,) residual within blocks."""
        mean, variance = self.discrepancy.smooth(residual / self.scale)
        variance += self.discrepancy.process.system.noise / np.bincount(self.block)[self.block]  # in the block's mean
        return mean * self.scale, np.sqrt(variance) * self.scale


def find_bands(
    times: pd.DatetimeIndex,
    blocks: np.ndarray,
    readings: np.ndarray,
    runs: np.ndarray,
    lag: np.ndarray,
    responses: np.ndarray,
    parameters: int,
    latest: int | None = None,
) -> list[Band]:
    """The bands that hold information, coarsest first.

    Args:
        times: (T,) starts of the readings, rising. Habits follow this clock, and days follow its standard time.
        blocks: (T,) labels of the periods whose totals are fitted elsewhere.
        readings: (T,), with no gaps: leave missing ones out.
        runs: (m, T).
        lag: (T, k) from `find_lag`.
        responses: (T, j) from `Drivers.responses`.
        parameters: How many the runs vary.
        latest: The most readings that the hours' band takes, from the end. The days' band takes all.
    """
    days, values = Days.of(times), (readings, runs.T, lag, responses)
    whole = days.counts >= 0.75 * days.counts.max()
    daily = (means_by(days.day, one)[whole] for one in values)
    found = [_band("day", days.dates[whole], blocks[days.first][whole], days.weekday[whole], parameters, *daily)]
    if days.counts.max() > 1:
        rows = slice(-latest if latest else 0, None)
        labels = days.elapsed[rows], days.day[rows], habits_of(times)[rows]
        found.append(_band("hour", *labels, parameters, *(one[rows] for one in values)))
    return [band for band in found if band]


def _band(
    name: str,
    days: np.ndarray,
    blocks: np.ndarray,
    habits: np.ndarray,
    parameters: int,
    readings: np.ndarray,
    runs: np.ndarray,
    lag: np.ndarray,
    responses: np.ndarray,
) -> Band | None:
    """Reduce (N,) readings and (N, m) runs about their blocks' means. None if either does not vary there."""
    block, habit = (np.unique(labels, return_inverse=True)[1] for labels in (blocks, habits))
    spare, level = len(block) - int(block.max()) - 1, np.abs(means_by(block, readings))[block]
    y, within = readings.copy(), runs.copy("F")
    remove_means(block, y)
    remove_means(block, within)
    if spare < MIN_READINGS or np.ptp(y) <= 1e-6 * level.max() or np.ptp(within) <= 1e-6 * np.abs(runs[0]).max():
        return None
    y, basis = dithered(y), components(within, _KEPT)
    loadings = basis.T @ within
    del within
    mean, spread = _mean_and_root(loadings.T)
    if np.abs(loadings - mean[:, None]).max() <= 1e-6 * np.abs(mean).max():  # θ moves only the blocks' means
        return None

    # δ is fitted with the simulator free to move as far as its runs do. Many readings pin it down, so it is then held.
    # A month's mean was taken out, and is unknown. Beside the many hours, the days' means can be ignored.
    means = np.eye(block.max() + 1)[block] if name == "day" else np.empty((len(y), 0))
    offsets = habit[:, None] == np.unique(habit)
    design = np.column_stack([y - basis @ mean, basis @ spread, means, offsets, lag, responses])
    ends = np.cumsum([1, spread.shape[1], means.shape[1], offsets.shape[1], lag.shape[1], responses.shape[1]])
    design[:, ends[1] : ends[3]] *= _FREE * y.std()
    remove_means(habit, design[:, ends[4] :])
    remove_means(block, design[:, ends[2] :])
    sizes = ends[4] - 1, responses.shape[1]
    scale = divide_by_scale(design, sizes, level)
    process = Process.prior(days, 7.0, 0.3) if name == "day" else Process.prior(days, 1.0, 0.0)
    fitted = Discrepancy.fit(process, design, sizes).resized(np.repeat([0, 1, 1, _VAGUE, 1], np.diff(ends)))

    basis /= scale[:, None]
    products = fitted.products(y / scale, basis)[:, 1:] @ loadings
    coordinates = products @ leading_axes(loadings.T @ products[1:], min(COMPONENTS, spare // 4))
    observed, simulated = coordinates[0], loadings.T @ coordinates[1:]
    seen = fitted.seen[-1] / COMPONENTS + _excess_variance(observed, simulated)
    # The error is one fixed thing, so that of every direction in which θ acts may line up with a single parameter.
    return Band(name, observed, simulated, float(1 / (1 + parameters * seen)), scale, block, fitted)


def _mean_and_root(runs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean of (m, q) runs, and the leading columns of a root of their covariance, to which ρ adds one."""
    mean = runs.mean(axis=0)
    axes, sds, _ = np.linalg.svd((runs - mean).T / np.sqrt(len(runs)), full_matrices=False)
    return mean, np.column_stack([_GAIN_SD * mean, (axes * sds)[:, :COMPONENTS]])


def _excess_variance(observed: np.ndarray, runs: np.ndarray) -> float:
    """The likeliest variance, beyond δ + e, by which the readings' coordinates lie outside the spread of the runs."""
    mean, root = _mean_and_root(runs)
    spreads, axes = np.linalg.eigh(root @ root.T)
    tried = np.r_[0, np.geomspace(1e-2, 1e8, 100)]
    variances = 1 + spreads + tried[:, None]
    return tried[(((observed - mean) @ axes) ** 2 / variances + np.log(variances)).sum(axis=1).argmin()]

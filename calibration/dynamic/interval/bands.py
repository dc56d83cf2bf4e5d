"""What daily or hourly readings say beyond their totals, reduced to a few numbers for each time scale.

Readings split into three parts: their totals by month, the days about their month's mean, and the hours about their
day's mean. The last two are the bands. In each, what the simulator misses is δ(t) + e, with

- a part that fades within hours or days (Matérn 1/2);
- a daily or weekly cycle that drifts (periodic × Matérn 1/2);
- habits: a lasting offset for each hour of the working day and of the weekend, or for each day of the week;
- white noise;

all in proportion to a level that follows the use. One pass of the Kalman filter whitens the readings and every run
against that, and both are projected on the leading principal components of the whitened runs. The coordinates have
independent errors of unit variance. What the projection leaves out is orthogonal to them, so it cannot bias them.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import optimize

from calibration.dynamic.interval.clock import means_by, standard_time
from calibration.gp.kernels import Optimised
from calibration.gp.regression import Regression, regress

COMPONENTS = 20
LEAST_READINGS = 14
"""A band with fewer readings than this, beyond one for each block, cannot show how its errors are correlated."""

_HARMONICS = 3  # all that a week of days has; finer features of a day are left to the habits


@dataclass(frozen=True, eq=False)
class Band:
    """One time scale, with N readings, m runs and q components.

    Attributes:
        name: "day" or "hour".
        observed: (q,) coordinates of the readings.
        runs: (m, q) coordinates of the runs.
        scale: (N,) the size of δ + e at each reading, in the readings' unit.
        block: (N,) the month or the day of each.
        habit: (N,) the group whose offset each reading shares.
        process: δ + e over `scale`, without the habits, in days.
    """

    name: str
    observed: np.ndarray
    runs: np.ndarray
    scale: np.ndarray
    block: np.ndarray
    habit: np.ndarray
    process: Regression

    def smooth(self, residual: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and sd of δ at each reading, from the (N,) residual within blocks."""
        scaled = residual / self.scale
        habits = means_by(self.habit, scaled)[self.habit]
        rest = replace(self.process, y=scaled - habits).predict(self.process.x)
        shares = sum(1 / np.bincount(groups)[groups] for groups in (self.habit, self.block))  # of the noise, in means
        variance = rest["variance"].to_numpy() + shares * self.process.values["noise"] ** 2
        return (habits + rest["mean"].to_numpy()) * self.scale, np.sqrt(variance) * self.scale


def find_bands(times: pd.DatetimeIndex, blocks: np.ndarray, readings: np.ndarray, runs: np.ndarray) -> list[Band]:
    """The bands that hold information, coarsest first.

    Args:
        times: (T,) starts of the readings, rising. Habits follow this clock, and days follow its standard time.
        blocks: (T,) labels of the periods whose totals are fitted elsewhere.
        readings: (T,), with no gaps: leave missing ones out.
        runs: (m, T).
    """
    standard, values = standard_time(times), np.column_stack([readings, runs.T])
    elapsed = ((standard - standard[0].floor("D")) / pd.Timedelta(days=1)).to_numpy()
    dates, first, day, counts = np.unique(np.floor(elapsed), True, True, True)
    whole = counts >= 0.75 * counts.max()
    weekday = standard.day_of_week.to_numpy()[first]
    bands = [_band("day", dates[whole], means_by(day, values)[whole], blocks[first][whole], weekday[whole], 7.0)]
    if counts.max() > 1:
        bands.append(_band("hour", elapsed, values, day, times.hour + 24 * (times.day_of_week >= 5), 1.0))
    return [band for band in bands if band]


def _band(
    name: str, days: np.ndarray, values: np.ndarray, blocks: np.ndarray, habits: np.ndarray, period: float
) -> Band | None:
    """Reduce (N, 1 + m) readings and runs about their blocks' means. None if either does not vary there."""
    block, habit = (np.unique(labels, return_inverse=True)[1] for labels in (blocks, habits))
    spare = len(days) - int(block.max()) - 1
    means = means_by(block, values)[block]
    within, level = values - means, np.abs(means[:, 0])
    varies = np.abs(within).max(axis=0) > 1e-6 * np.abs(values).max(axis=0)
    if spare < LEAST_READINGS or not varies[0] or not varies[1:].any():
        return None
    count = min(COMPONENTS, spare // 4)

    # δ is fitted to what no combination of runs explains. Its many readings pin it down, so it is then held.
    scale = _scale(_unexplained(within, count), level)
    within /= scale[:, None]
    residual = _unexplained(within, count) * np.sqrt(len(days) / (spare - count))  # restores what was fitted away
    process = regress(
        days,
        residual - means_by(habit, residual)[habit],
        "matern12 + periodic * matern12",
        order=_HARMONICS,
        sd_1=Optimised(0.7),
        length_1=Optimised(period / 6),
        sd_2=Optimised(0.4),
        period_2=period,
        length_2=0.25,
        length_3=Optimised(10 * period),
        noise=Optimised(0.7),
        jitter=1e-4,
    )
    columns = np.column_stack([residual, within, np.eye(habit.max() + 1)[habit]])
    white = process.solver.whiten(np.array([*process.values.values()]), process.x, columns)
    white = _without_habits(*np.hsplit(white, [1, 1 + within.shape[1]]))
    coordinates = white.T @ _components(white[:, 1:], count)
    return Band(name, coordinates[0], coordinates[1:], scale, block, habit, process)


def _components(runs: np.ndarray, count: int) -> np.ndarray:
    """Up to `count` orthonormal columns that span most of the (N, m) runs, their mean included."""
    powers, mixtures = (part[..., ::-1][..., :count] for part in np.linalg.eigh(runs.T @ runs))
    real = powers > 1e-11 * powers[0]
    return runs @ (mixtures[:, real] / np.sqrt(powers[real]))


def _unexplained(values: np.ndarray, count: int) -> np.ndarray:
    basis = _components(values[:, 1:], count)
    return values[:, 0] - basis @ (basis.T @ values[:, 0])


def _scale(residual: np.ndarray, level: np.ndarray) -> np.ndarray:
    """The size of the residual as a + b · level, with a floor so that idle spells do not outweigh the rest."""
    terms = np.column_stack([np.ones(len(level)), level])
    size = terms @ optimize.nnls(terms, np.abs(residual))[0]
    return size + 0.1 * size.mean() + 1e-6 * level.mean()


def _without_habits(residual: np.ndarray, columns: np.ndarray, habits: np.ndarray) -> np.ndarray:
    """Whiten `columns` further, against offsets along `habits` whose variance is the likeliest given `residual`."""
    directions, sizes, _ = np.linalg.svd(habits, full_matrices=False)
    variances = 1 + np.geomspace(1e-4, 1e2, 60)[:, None] * sizes**2
    misfit = (np.log(variances) + (residual.T @ directions) ** 2 / variances).sum(axis=1)
    return columns - directions * (1 - variances[misfit.argmin()] ** -0.5) @ (directions.T @ columns)

"""Responses to the weather that come later in the building than in the simulator, as regressors for δ.

If the building answers a lagged input L x where the simulator answers x, it differs by g(L x) − g(x), for the curve g
of use against that input. This is zero in steady weather, so it leaves θ to mean the steady response. g is piecewise
linear, and L is a first-order lag or a plain delay. Which of them matter is found from the readings.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from scipy import signal

from calibration.dynamic.interval.clock import means_by

MAX_LAGS = 4
"""Groups of regressors that δ is given."""
PIECES = 16
TIME_CONSTANTS = 1.5 * 2 ** np.arange(0, 6.5, 0.5)
"""Hours, up to four days."""
DELAYS = (1, 2, 3, 4, 6, 8, 12, 18, 24, 48)
"""Hours."""

type Candidate = Callable[[np.ndarray], np.ndarray]
"""From the positions of some readings to a group of regressors at them, (readings, PIECES)."""


@dataclass(frozen=True, eq=False)
class Drivers:
    """Inputs on an even grid of times that has no gaps.

    Attributes:
        values: (inputs, G).
        step: Of the grid, in hours.
        places: (T,) the position of each reading on it.
    """

    values: np.ndarray
    step: float
    places: np.ndarray

    @classmethod
    def of(cls, inputs: Sequence[tuple[np.ndarray, np.ndarray]], at: np.ndarray) -> Self:
        """From the rising hours and the values of each input, for readings that start `at` some hours.

        The grid has the readings' usual step, to which finer inputs are averaged. Straight lines bridge any gaps.
        """
        step = float(np.median(np.diff(at)))
        places, values = np.round((at - at[0]) / step).astype(int), []
        for hours, given in inputs:
            cells = np.floor((hours - at[0]) / step + 0.02).astype(int)
            known = np.isfinite(given) & (cells >= 0) & (cells <= places[-1])
            if known.any() and np.ptp(given[known]):
                filled, cell = np.unique(cells[known], return_inverse=True)
                values.append(np.interp(np.arange(places[-1] + 1), filled, means_by(cell, given[known])))
        return cls(np.reshape(values, (-1, places[-1] + 1)), step, places)

    def at(self, kept: np.ndarray) -> Self:
        """For some of the readings."""
        return replace(self, places=self.places[kept])

    def candidates(self, readings: np.ndarray) -> Iterator[Candidate]:
        """For each input: g(x) itself, and g(L x) − g(x) for each lag. `readings` is (T,), with NaN where missing.

        Inputs act together, as when sun switches the heating off on a mild day. So g is also taken of the weighted sum
        of the inputs that best predicts the readings, with one of them lagged. The first input, which is the
        simulator's own output, is no part of that sum.
        """
        read = np.flatnonzero(np.isfinite(readings))
        for i, x in enumerate(self.values):
            yield partial(self._regressors, x, None, 0.0, x[None], np.zeros(1))
            others = np.delete(self.values, [0, i], axis=0)
            for lag in self._lags():
                yield partial(self._regressors, x, lag, 1.0, x[None], np.zeros(1))
                if i and len(others):
                    terms = np.vstack([lag(x), others])[:, self.places[read]]
                    terms -= terms.mean(axis=1, keepdims=True)
                    weights = np.linalg.lstsq(terms @ terms.T, terms @ readings[read])[0]
                    yield partial(self._regressors, x, lag, weights[0], others, weights[1:])

    def _lags(self) -> Iterator[Callable[[np.ndarray], np.ndarray]]:
        for keep in np.exp(-self.step / TIME_CONSTANTS[self.step / 2 <= TIME_CONSTANTS]):
            yield lambda x, keep=keep: x[0] + signal.lfilter([1 - keep], [1, -keep], x - x[0])  # type: ignore[misc]
        for shift in sorted({round(delay / self.step) for delay in DELAYS} - {0}):
            yield lambda x, shift=shift: x[(np.arange(len(x)) - shift).clip(0)]  # type: ignore[misc]

    def _regressors(
        self, x: np.ndarray, lag: Any, weight: float, others: np.ndarray, weights: np.ndarray, rows: np.ndarray
    ) -> np.ndarray:
        rest = weights @ others
        now, before = (weight * lag(x) + rest, weight * x + rest) if lag else (x, np.full(len(x), x.mean()))
        low, high = np.quantile(before if lag else x, [0.01, 0.99])
        knots = np.r_[-np.inf, np.linspace(low, high, PIECES + 1)[1:-1], np.inf]
        at = self.places[rows, None]
        return now[at].clip(knots[:-1], knots[1:]) - before[at].clip(knots[:-1], knots[1:])


def strongest(groups: list[np.ndarray], target: np.ndarray, fixed: np.ndarray, free: int) -> list[int]:
    """By forward selection, the groups of columns that best explain `target` beyond the orthonormal columns `fixed`.

    A group is judged by its marginal likelihood, at the best variance for its coefficients. The best is always taken,
    and up to `MAX_LAGS` that explain more than the best of so many would by chance.

    Args:
        groups: Each (N, k).
        target: (N,).
        fixed: (N, j).
        free: The degrees of freedom of `target`: N less any means that were taken out.
    """
    chosen: list[int] = []
    if not groups:
        return chosen
    each = np.stack([group.T for group in groups])
    variances = np.geomspace(1e-2, 1e6, 25)[:, None, None] / ((each**2).sum(axis=(1, 2))[:, None] + 1e-100)
    while len(chosen) < MAX_LAGS and (free := free - fixed.shape[1]) > 1:
        rows = each.reshape(-1, len(target))
        rows -= rows @ fixed @ fixed.T
        target = target - fixed @ (fixed.T @ target)
        powers, mixtures = np.linalg.eigh(each @ each.mT)
        ratios = variances * powers.clip(0)
        explained = (np.vecmat(each @ target, mixtures) ** 2 * variances / (1 + ratios)).sum(axis=2)
        left = (1 - explained / (target @ target + 1e-100)).clip(1e-12)
        evidence = -0.5 * (np.log1p(ratios).sum(axis=2) + free * np.log(left))
        evidence[:, chosen] = -np.inf
        size, best = np.unravel_index(evidence.argmax(), evidence.shape)
        if chosen and evidence.max() < np.log(len(groups)):
            break
        chosen.append(int(best))
        used = ratios[size, best] > 1
        fixed = each[best].T @ (mixtures[best][:, used] / np.sqrt(powers[best, used]))
    return chosen

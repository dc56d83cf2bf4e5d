"""The one lag that best explains why the building answers later than the simulator, as regressors for δ.

If the building answers a lagged input L x where the simulator answers x, it differs by g(L x + r) − g(x + r), where r
is a weighted sum of the other inputs and g is piecewise linear. If its whole output comes late, it differs by L η − η.
Either is zero in steady weather, so θ means the steady response.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import optimize

from calibration.dynamic.interval.clock import Days, habits_of
from calibration.dynamic.interval.drivers import Drivers, delay, first_order, running_mean
from calibration.dynamic.interval.regression import components, dithered

PIECES, FINE_PIECES = 16, 64
"""Of g, in the search and in δ. If δ could not follow a sharp bend in the simulator, θ would move to hide the bend."""
HOURS = {
    first_order: (1.5, 3, 6, 12, 24, 48, 96),
    delay: (*range(1, 13), 15, 18, 24, 36, 48),
    running_mean: (1.5, 2.5, 4, 5.5, 8, 11.5, 23.5),
}
"""The mean delays from which the search starts."""
_SEARCHED = 2500  # readings, about, on which the lag is chosen
_WEIGHT_SD = 0.1  # of a weight in r, which all the readings have set
_STEP = 1e-3  # of the finite differences in a lag's settings


@dataclass(frozen=True, eq=False)
class Lag:
    """One way for the building to be late.

    Attributes:
        drivers: The series.
        shape: L, as a function of a series and of the mean delay in steps.
        source: Which input is lagged, or None for the output.
        settings: The logarithm of the mean delay; the series' value before it starts, less its first, in sds; and the
            weight of each other input in r. Each is uncertain by about 1.
    """

    drivers: Drivers
    shape: Callable[[np.ndarray, float], np.ndarray]
    source: int | None
    settings: np.ndarray

    def regressors(self, rows: np.ndarray | slice, pieces: int = PIECES) -> np.ndarray:
        """At some of the readings, a column for each piece of g or each component of the output."""
        inputs, at = self.drivers.inputs, self.drivers.places[rows]
        x = self.drivers.outputs if self.source is None else inputs[self.source]
        x = x - x[..., :1] - self.settings[1] * x.std(axis=-1, keepdims=True)
        change = (self.shape(x, np.exp(self.settings[0])) - x)[..., at]
        if self.source is None:
            return change.T
        weights = np.insert(self.settings[2:], self.source, 1.0) if len(self.settings) > 2 else None
        index = inputs[self.source] if weights is None else weights @ inputs
        knots = np.linspace(index.min(), index.max(), pieces + 1)[:-1, None]
        ramps = np.maximum(index[at] + change, knots)
        ramps -= np.maximum(index[at], knots)
        ramps[0] = change
        ramps[:-1] -= ramps[1:]
        return ramps.T

    def among_others(self, rows: np.ndarray, y: np.ndarray) -> "Lag":
        """An input's lag, with the weights in r that best predict the readings y at these rows."""
        assert self.source is not None
        x, terms = self.drivers.inputs[self.source], self.drivers.inputs.copy()
        terms[self.source] = self.shape(x - x[0], np.exp(self.settings[0]))
        weights = np.linalg.lstsq(np.column_stack([terms.T[self.drivers.places[rows]], np.ones(len(y))]), y)[0][:-1]
        others = np.delete(weights, self.source) / (weights[self.source] or 1)
        return replace(self, settings=np.r_[self.settings, others.clip(-3, 3)])


def find_lag(times: pd.DatetimeIndex, readings: np.ndarray, runs: np.ndarray, drivers: Drivers) -> np.ndarray:
    """(T, k) regressors whose coefficients are standard normal. There are none if the readings show no lag.

    All time scales are taken together. Within one, a lag can pass for a weaker response, which a change of θ gives too.
    The last columns carry what is unknown of the lag's settings.

    Args:
        times: (T,) starts of the readings, rising.
        readings: (T,), NaN where missing.
        runs: (m, T).
        drivers: Placed at these readings.
    """
    days, read = Days.of(times), np.flatnonzero(np.isfinite(readings))
    rows = read[np.unique(days.day[read], return_inverse=True)[1] // 5 % -(-len(read) // _SEARCHED) == 0]
    y, habits = dithered(readings[rows]), habits_of(times)[rows]
    fixed = np.hstack([components(runs.T[rows], min(20, len(y) // 5)), habits[:, None] == np.unique(habits)])
    lags, plain = list(_candidates(drivers)), _Search(y, fixed, rows, np.ones(1))
    if not lags or plain.spare < 4:
        return np.empty((len(readings), 0))
    chance = np.log(len(lags))  # the evidence that the best of so many has when nothing lags
    # Smooth weather may not tell the shapes apart, and a building's mass is the usual cause.
    lags.sort(key=lambda lag: chance * (lag.shape is not first_order) - plain.evidence(lag)[0])
    search = _Search(y, fixed, rows, _whitener(plain.fit(lags[0], plain.evidence(lags[0])[1])[0]))
    # The output's lag has few coefficients, and can win where an input is what lags. The best input's then stays too.
    chosen = dict.fromkeys([lags[0], *[lag for lag in lags if lag.source is not None][:1]])
    columns = [np.empty((len(readings), 0))]
    for lag in map(search.refined, chosen):
        if lag.source is not None and len(drivers.inputs) > 1:
            # The readings as a whole say how the inputs act together, so only plain evidence sets that aside.
            joined = search.refined(lag.among_others(rows, y))
            lag = joined if search.evidence(joined)[0] > search.evidence(lag)[0] - chance else lag
        if search.evidence(lag)[0] > chance:
            columns.append(search.columns(lag))
    return np.hstack(columns)


def _whitener(errors: np.ndarray) -> np.ndarray:
    """The filter that takes from each error what those before it foretell. Errors that last would pass for a lag."""
    recent = np.lib.stride_tricks.sliding_window_view(errors, 2 + min(len(errors) // 100, 12))[:, ::-1]
    return np.r_[1.0, -np.linalg.lstsq(recent[:, 1:], recent[:, 0])[0]]


def _candidates(drivers: Drivers) -> Iterator[Lag]:
    sources = [*[None][: len(drivers.outputs)], *range(len(drivers.inputs))]
    for shape, hours in HOURS.items():
        for steps in (each / drivers.step for each in hours if each > drivers.step / 5):
            yield from (Lag(drivers, shape, source, np.array([np.log(steps), 0.0])) for source in sources)


class _Search:
    """Judges lags by what they explain of y beyond the `fixed` columns, whose coefficients are free."""

    def __init__(self, y: np.ndarray, fixed: np.ndarray, rows: np.ndarray, whitener: np.ndarray) -> None:
        self.rows, self.whitener = rows, whitener
        self.fixed = components(self._innovations(fixed), len(y))
        self.y = self._beyond(y)
        self.spare = len(self.y) - self.fixed.shape[1]

    def evidence(self, lag: Lag) -> tuple[float, float]:
        """The greatest log Bayes factor against no lag, and the coefficients' variance over the noise's there."""
        columns = self._innovations(lag.regressors(self.rows))
        within = self.fixed.T @ columns
        powers, mixtures = np.linalg.eigh(columns.T @ columns - within.T @ within)
        ratios = np.geomspace(1e-2, 1e7, 28) / (np.vdot(columns, columns) + 1e-100)
        gains = np.outer(ratios, powers.clip(0))
        explained = ((self.y @ columns @ mixtures) ** 2 / (1 + gains)).sum(axis=1) * ratios
        left = (1 - explained / (self.y @ self.y + 1e-100)).clip(1e-12)
        evidence = -0.5 * (np.log1p(gains).sum(axis=1) + self.spare * np.log(left))
        return evidence.max(), ratios[evidence.argmax()]

    def fit(self, lag: Lag, ratio: float) -> tuple[np.ndarray, np.ndarray]:
        """The errors and the coefficients."""
        columns = self._beyond(lag.regressors(self.rows))
        coefficients = np.linalg.solve(columns.T @ columns + np.eye(columns.shape[1]) / ratio, self.y @ columns)
        return self.y - columns @ coefficients, coefficients

    def refined(self, lag: Lag) -> Lag:
        """With its settings at their posterior mode."""
        ratio = self.evidence(lag)[1]
        noise = np.linalg.norm(self.fit(lag, ratio)[0]) / np.sqrt(self.spare) + 1e-100

        def misses(moves: np.ndarray) -> np.ndarray:
            errors, coefficients = self.fit(replace(lag, settings=lag.settings + moves), ratio)
            return np.r_[errors / noise, coefficients / (noise * np.sqrt(ratio)), moves]

        start, tolerance = np.zeros(len(lag.settings)), 0.1 / self.spare
        moves = optimize.least_squares(misses, start, bounds=(-3, 3), ftol=tolerance, max_nfev=15).x
        return replace(lag, settings=lag.settings + moves)

    def columns(self, lag: Lag) -> np.ndarray:
        """At every reading, with standard normal coefficients: the lag's regressors, and its slopes in its settings."""
        ratio, every = self.evidence(lag)[1], slice(None)
        (errors, coefficients), coarse = self.fit(lag, ratio), lag.regressors(every)
        sd, fine = np.sqrt(ratio * (errors @ errors) / self.spare), lag.regressors(every, FINE_PIECES)
        fine *= sd * np.sqrt(fine.shape[1] / coarse.shape[1])
        moved = (replace(lag, settings=lag.settings + step) for step in _STEP * np.eye(len(lag.settings)))
        slopes = [(one.regressors(every) - coarse) / _STEP for one in moved]
        # The weights in r matter only where g bends, which the search hardly sees. So any piece may be the one to move.
        weights = [_WEIGHT_SD * sd * one for one in slopes[2:]]
        return np.column_stack([fine, *(one @ coefficients for one in slopes), *weights])

    def _innovations(self, columns: np.ndarray) -> np.ndarray:
        rows = len(columns) - len(self.whitener) + 1
        first, *rest = (weight * columns[start : start + rows] for start, weight in enumerate(self.whitener[::-1]))
        return sum(rest, first)

    def _beyond(self, columns: np.ndarray) -> np.ndarray:
        columns = self._innovations(columns)
        return columns - self.fixed @ (self.fixed.T @ columns)

"""What the use responds to, on an even grid of times, and the ways in which a response can come late."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import signal

from calibration.dynamic.interval.clock import means_by
from calibration.dynamic.interval.regression import components

OUTPUTS = 16
"""Principal components of the runs that stand for the simulator's output."""
_RESPONSE_HOURS = (4.0, 36.0)  # lags within a day and between days
_HARMONICS = 4  # of the day
_PIECES = 8


def first_order(x: np.ndarray, steps: float) -> np.ndarray:
    """x, (..., G) and zero before it starts, through a mass. Like the two lags below, its mean delay is `steps`."""
    return signal.lfilter([1.0], [1 + steps, -steps], x)


def delay(x: np.ndarray, steps: float) -> np.ndarray:
    whole, part = int(steps), steps % 1
    padded = np.concatenate([np.zeros((*x.shape[:-1], whole + 1)), x], axis=-1)
    return (1 - part) * padded[..., 1 : x.shape[-1] + 1] + part * padded[..., : x.shape[-1]]


def running_mean(x: np.ndarray, steps: float) -> np.ndarray:
    sums = x.cumsum(axis=-1)
    return (sums - delay(sums, 2 * steps + 1)) / (2 * steps + 1)


@dataclass(frozen=True, eq=False)
class Drivers:
    """Series on a grid of G times that has no gaps.

    Attributes:
        inputs: (p, G), each of mean 0 and sd 1. If none is known, the first of `outputs` stands in.
        outputs: (k, G) the runs' leading components, each as large as it is in a run. The first is near their mean.
        step: Of the grid, in hours.
        places: (T,) the position of each reading on it.
    """

    inputs: np.ndarray
    outputs: np.ndarray
    step: float
    places: np.ndarray

    @classmethod
    def of(cls, at: np.ndarray, runs: np.ndarray, inputs: Sequence[tuple[np.ndarray, np.ndarray]]) -> Self:
        """For (m, T) runs of readings that start `at` some hours, and the rising hours and the values of each input.

        The grid has the readings' usual step, to which finer inputs are averaged. Straight lines bridge any gaps.
        """
        step = float(np.median(np.diff(at)))
        places = np.round((at - at[0]) / step).astype(int)
        grid, values = np.arange(places[-1] + 1), []
        for hours, given in inputs:
            cells = np.floor((hours - at[0]) / step + 0.02).astype(int)
            known = np.isfinite(given) & (cells >= 0) & (cells <= places[-1])
            filled, cell = np.unique(cells[known], return_inverse=True)
            if known.any() and np.ptp(means := means_by(cell, given[known])) > 1e-9 * np.abs(means).max():
                values.append(_standard(np.interp(grid, filled, means)))
        leading = components(runs.T, OUTPUTS)
        leading *= np.sqrt(((runs @ leading) ** 2).mean(axis=0))
        outputs = [np.interp(grid, places, one) for one in leading.T]
        values = values or [_standard(one) for one in outputs[:1]]
        return cls(np.reshape(values, (-1, len(grid))), np.reshape(outputs, (-1, len(grid))), step, places)

    def responses(self) -> np.ndarray:
        """(T, k) regressors for any smooth error in how the simulator answers the inputs and the time of day.

        Each input and the output, as they are and lagged, may be answered wrongly at all times, while the plant runs,
        or in proportion to the use. The time of day alone is left to the habits.
        """
        if not len(self.outputs):
            return np.empty((len(self.places), 0))
        use = np.abs(self.outputs[0])
        series = np.vstack([_standard(use), self.inputs])
        series = np.vstack(
            [series, *(_standard(first_order(series, hours / self.step) - series) for hours in _RESPONSE_HOURS)]
        )
        turns = 2 * np.pi * np.outer(np.arange(1, _HARMONICS + 1), np.arange(len(use)) * self.step / 24)
        clock = np.vstack([np.cos(turns), np.sin(turns)]) if self.step < 12 / _HARMONICS else series[:0]
        running = np.tanh((use - use.min()) / (0.3 * use.std() + 1e-100))
        series, both = series[:, self.places], np.vstack([series, clock])[:, self.places]
        gates = (gate[self.places] / np.sqrt(np.mean(gate**2) + 1e-100) for gate in (running, use))
        return np.vstack([series, *(both * gate for gate in gates)]).T

    def curves(self) -> list[np.ndarray]:
        """For each input, (T, k) regressors for a piecewise linear function of it, which is level past its range."""
        low, high = np.quantile(self.inputs, [0.01, 0.99], axis=1)
        knots = [np.linspace(first, last, _PIECES + 1) for first, last in zip(low, high, strict=True)]
        return [x[self.places, None].clip(at[:-1], at[1:]) - at[:-1] for x, at in zip(self.inputs, knots, strict=True)]


def _standard(x: np.ndarray) -> np.ndarray:
    return (x - x.mean(axis=-1, keepdims=True)) / (x.std(axis=-1, keepdims=True) + 1e-100)

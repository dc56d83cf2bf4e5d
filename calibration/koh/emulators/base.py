"""What every emulator offers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from calibration.koh.data import MeterData
from calibration.koh.sites import snap
from calibration.readers.columns import numbers
from simulators.errors import InputError

MAX_POINTS = 2_000

type Values = Mapping[str, np.ndarray]
"""Draws of a meter's variables, without its prefix. Each has a leading axis, of length 1 or one a draw."""


def inputs_of(data: MeterData, x: Any, names: Sequence[str]) -> np.ndarray:
    """The inputs of these names, which begin as `data.inputs` do, from a table of new x."""
    table = pd.DataFrame(x)
    if not 0 < len(table) <= MAX_POINTS:
        raise InputError(f"Predict at 1 to {MAX_POINTS:,} values of x at a time, not {len(table):,}.")
    values = np.array([numbers(table, name) for name in names]).reshape(len(names), len(table)).T
    if data.is_grid:
        data.on_sites(values)[:] = snap(data.on_sites(values), data.sites)
    return values


def changes(rows: np.ndarray) -> np.ndarray:
    """The first row, and each that differs from the one before."""
    return np.flatnonzero(np.r_[True, (rows[1:] != rows[:-1]).any(axis=1)])


@dataclass(frozen=True, eq=False)
class Emulator(ABC):
    """The GP emulator of one meter, with its hyperparameters held at one value.

    Attributes:
        data: The runs.
        hyperparameters: `eta_sd`, `eta_length_theta` and so on, in physical units. A basis has none.
    """

    data: MeterData
    hyperparameters: Mapping[str, np.ndarray]

    @abstractmethod
    def eta(self, theta: np.ndarray, x: np.ndarray, values: Values | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The mean (draws, k) and covariance (draws, k, k) of η given the runs, for θ (draws, q) and k rows of x.

        `values` takes the place of `hyperparameters`.
        """

    @abstractmethod
    def leave_one_out(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean and sd with which the other runs predict each run, in closed form and shaped like `data.y`.

        In a table that is no grid, all the rows that share a θ are left out together.
        """

    @abstractmethod
    def covariance_over(self, theta: np.ndarray) -> np.ndarray:
        """The prior covariance of η between the rows of `theta`, at a typical x and up to a factor."""

    def moments(self, theta: pd.DataFrame, x: pd.DataFrame | None = None) -> tuple[np.ndarray, np.ndarray]:
        """For each row of `theta`, the mean (rows, k) and covariance (rows, k, k) of η over the k rows of `x`.

        By default x is that of the observations or, if there are none, the sites of the runs (`data.sites`).
        """
        return self.eta(*self._arguments(theta, x))

    def predict(self, theta: pd.DataFrame, x: pd.DataFrame | None = None) -> tuple[np.ndarray, np.ndarray]:
        """As `moments`, with the sd (rows, k) in place of the covariance, in bounded memory and time linear in k."""
        values, points = self._arguments(theta, x)
        means, variances = np.empty((2, len(values), len(points)))
        # A group of points costs its size squared, and the number of runs squared whatever its size.
        width = min(len(points), int(np.clip(len(self.data.y) // 2, 24, 256)))
        height = 10**7 // width**2
        for top, left in product(range(0, len(values), height), range(0, len(points), width)):
            rows, columns = slice(top, top + height), slice(left, left + width)
            means[rows, columns], covariance = self.eta(values[rows], points[columns])
            variances[rows, columns] = np.einsum("dii->di", covariance)
        return means, np.sqrt(variances.clip(0))

    def _arguments(self, theta: pd.DataFrame, x: pd.DataFrame | None) -> tuple[np.ndarray, np.ndarray]:
        data = self.data
        if x is None and not len(data.x) and data.run_x.size:
            raise InputError(f"Give x, with the columns {', '.join(data.simulator_inputs)}.")
        points = inputs_of(data, x, data.simulator_inputs) if x is not None else data.x if len(data.x) else data.sites
        return np.column_stack([numbers(theta, name) for name in data.parameters]), points

    def _values(self, values: Values | None) -> Values:
        return values or {name: np.asarray(value)[None] for name, value in self.hyperparameters.items()}


def leave_out_runs(theta: np.ndarray, covariance: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The error and sd with which each zero-mean `y` is predicted from the rows that have another θ."""
    precision = np.linalg.inv(covariance)
    weights, error, sd = precision @ y, np.empty(len(y)), np.empty(len(y))
    run = np.unique(theta, axis=0, return_inverse=True)[1].ravel()
    for rows in (np.flatnonzero(run == one) for one in range(run.max() + 1)):
        block = np.linalg.inv(precision[np.ix_(rows, rows)])
        error[rows], sd[rows] = block @ weights[rows], np.sqrt(np.diag(block))
    return error, sd

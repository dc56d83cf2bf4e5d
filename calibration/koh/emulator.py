"""The emulator η on its own: what the simulator would give at values that were not run."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from calibration.koh.algebra import kernels, moments
from calibration.koh.data import MeterData, emulator_vector
from calibration.koh.tables.layout import snap
from calibration.readers.columns import numbers
from simulators.errors import InputError

MAX_POINTS = 2_000


def inputs_of(data: MeterData, x: pd.DataFrame | Mapping[str, object]) -> np.ndarray:
    """The meter's inputs from a table of new x, (k, p)."""
    table = pd.DataFrame(x)
    if not 0 < len(table) <= MAX_POINTS:
        raise InputError(f"Predict at 1 to {MAX_POINTS:,} values of x at a time, not {len(table):,}.")
    values = np.array([numbers(table, name) for name in data.inputs]).reshape(len(data.inputs), len(table)).T
    return snap(values, data.sites) if data.is_grid else values


def eta_moments(
    data: MeterData, theta: np.ndarray, hyper: Mapping[str, np.ndarray], x: np.ndarray, beta: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """The mean (draws, k) and covariance (draws, k, k) of η(x, θ), given the runs.

    Args:
        data: The meter.
        theta: (draws, q).
        hyper: The emulator's hyperparameters, with a leading axis of length 1 or `draws`.
        x: (k, p).
        beta: Append the q + 1 coefficients of the mean, averaged over x: its value at the centre of the runs, and its
            slope in each parameter.
    """
    vector = np.column_stack(emulator_vector(hyper, data.half_range))
    if (vector == vector[0]).all():
        vector = vector[:1]
    scale, level = data.scale(x), np.full(len(x), data.level)
    unit = np.ascontiguousarray((theta - data.centre) / data.half_range)
    arrays = (*data.emulator_arrays(x).values(), data.options, scale / len(x) if beta else scale[:0])
    mean, covariance = moments.emulator(data.layout)(unit, np.ascontiguousarray(vector), *arrays)
    if beta:
        scale, level = np.r_[scale, 1, 1 / data.half_range], np.r_[level, data.level, np.zeros(theta.shape[1])]
    covariance *= np.outer(scale, scale)
    return level + scale * mean[:, 0], covariance


@dataclass(frozen=True, eq=False)
class Emulator:
    """The GP emulator of one meter, with its hyperparameters held at one value.

    Attributes:
        data: The runs.
        hyperparameters: `eta_sd`, `eta_length_theta` and so on, in physical units.
    """

    data: MeterData
    hyperparameters: Mapping[str, np.ndarray]

    @property
    def vector(self) -> np.ndarray:
        """The hyperparameters as the compiled algebra takes them."""
        return np.hstack(emulator_vector(self.hyperparameters, self.data.half_range))

    def moments(self, theta: pd.DataFrame, x: pd.DataFrame | None = None) -> tuple[np.ndarray, np.ndarray]:
        """For each row of `theta`, the mean (rows, k) and covariance (rows, k, k) of η over the k rows of `x`.

        By default x is that of the observations or, if there are none, the sites of the runs (`data.sites`).
        """
        return eta_moments(self.data, *self._arguments(theta, x))

    def predict(self, theta: pd.DataFrame, x: pd.DataFrame | None = None) -> tuple[np.ndarray, np.ndarray]:
        """As `moments`, with the sd (rows, k) in place of the covariance, in bounded memory and time linear in k."""
        values, hyper, points = self._arguments(theta, x)
        means, variances = np.empty((2, len(values), len(points)))
        # A group of points costs its size squared, and the number of runs squared whatever its size.
        width = min(len(points), int(np.clip(len(self.data.y) // 2, 24, 256)))
        height = 10**7 // width**2
        for top, left in product(range(0, len(values), height), range(0, len(points), width)):
            rows, columns = slice(top, top + height), slice(left, left + width)
            means[rows, columns], covariance = eta_moments(self.data, values[rows], hyper, points[columns])
            variances[rows, columns] = np.einsum("dii->di", covariance)
        return means, np.sqrt(variances.clip(0))

    def _arguments(
        self, theta: pd.DataFrame, x: pd.DataFrame | None
    ) -> tuple[np.ndarray, dict[str, np.ndarray], np.ndarray]:
        """θ, the hyperparameters and x, as `eta_moments` takes them."""
        data = self.data
        points = inputs_of(data, x) if x is not None else data.x if len(data.x) else data.sites
        values = np.column_stack([numbers(theta, name) for name in data.parameters])
        return values, {name: np.asarray(value)[None] for name, value in self.hyperparameters.items()}, points

    def _covariances(self, arrays: Mapping[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """K_t over the runs and K_x over the sites, from `MeterData.emulator_arrays`."""
        vector, options, centre = self.vector, self.data.options, np.zeros(len(self.data.parameters))
        k_t = kernels.over_runs(arrays["runs"], centre, vector, options, 0)[0]
        return k_t[:-1, :-1].copy(), kernels.over_sites(arrays["sites"], vector, options)[0]

    def factored(self) -> dict[str, np.ndarray]:
        """What the held likelihood takes of the emulator."""
        arrays = self.data.emulator_arrays(self.data.x)
        _, state, _ = self.data.layout.factor(*self._covariances(arrays), arrays["y"], arrays["where"], arrays["seen"])
        parts = dict(zip(("root", "weights", "cross_sites", "among"), state, strict=True))
        return {"runs": arrays["runs"], "hyper": self.vector} | parts

    def leave_one_out(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean and sd with which the other runs predict each run, in closed form and shaped like `data.y`.

        In a table that is no grid, all the rows that share a θ are left out together.
        """
        data, m = self.data, len(self.data.y)
        arrays, scale = data.emulator_arrays(data.x[:0]), data.scale(data.sites)
        k_t, k_x = self._covariances(arrays)
        if data.is_grid:
            precision = np.linalg.inv(k_t)
            variance = 1 / np.diag(precision)[:, None]
            return data.y - scale * variance * (precision @ arrays["y"]), scale * np.sqrt(variance * np.diag(k_x))
        precision = np.linalg.inv(k_t * k_x[np.ix_(data.where, data.where)])
        weights, error, sd = precision @ arrays["y"], np.empty((m, 1)), np.empty((m, 1))
        run = np.unique(data.theta, axis=0, return_inverse=True)[1].ravel()
        for rows in (np.flatnonzero(run == one) for one in range(run.max() + 1)):
            covariance = np.linalg.inv(precision[np.ix_(rows, rows)])
            error[rows], sd[rows, 0] = covariance @ weights[rows], np.sqrt(np.diag(covariance))
        return data.y - scale[data.where, None] * error, scale[data.where, None] * sd

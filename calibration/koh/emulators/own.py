"""An emulator with a user's kernel over the inputs and parameters together. Its algebra is dense in the rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pytensor.tensor as pt
from scipy.linalg import solve_triangular

from calibration.koh import own_kernel
from calibration.koh.data import MeterData
from calibration.koh.emulators.base import Emulator, Values, changes, leave_out_runs

JITTER = 1e-8
"""Added to the diagonal over the runs, relative to its size."""


def rows_of(data: MeterData) -> np.ndarray:
    """The inputs and then the parameters of each element of `data.y`."""
    m, n = data.y.shape
    x = np.tile(data.sites, (m, 1)) if data.is_grid else data.sites[data.where]
    return np.hstack([x, data.theta.repeat(n, axis=0)])


def make(given: Any, data: MeterData) -> Any:
    """The kernel, with its variables in the current model."""
    return own_kernel.make_kernel(given, f"{data.prefix}eta", [*data.simulator_inputs, *data.parameters], "η")


def with_jitter(covariance: Any) -> Any:
    return covariance + JITTER * covariance.diagonal().mean() * pt.eye(covariance.shape[0])


@dataclass(frozen=True, eq=False)
class OwnEmulator(Emulator):
    """η = level + f, with the user's kernel for f, in physical units."""

    kernel: Any

    @cached_property
    def _functions(self) -> tuple[list[str], Callable[..., Any], Callable[..., Any]]:
        """The kernel's variables; its covariance among points; and that of points with others, and among them."""
        a, b, data = pt.dmatrix(), pt.dmatrix(), self.data

        def across() -> list[Any]:
            kernel = make(self.kernel, data)
            return [kernel(a, b), kernel(a)]

        names, within = own_kernel.evaluator(lambda: [with_jitter(make(self.kernel, data)(a))], [a])
        return [name.removeprefix(data.prefix) for name in names], within, own_kernel.evaluator(across, [a, b])[1]

    def eta(self, theta: np.ndarray, x: np.ndarray, values: Values | None = None) -> tuple[np.ndarray, np.ndarray]:
        data, rows, (names, within, across) = self.data, rows_of(self.data), self._functions
        hypers = own_kernel.draws_of(names, self._values(values)) if names else []
        fresh = set(changes(np.column_stack([each.reshape(len(each), -1) for each in hypers]))) if hypers else {0}
        mean, covariance = np.empty((len(theta), len(x))), np.empty((len(theta), len(x), len(x)))
        for draw, point in enumerate(theta):
            if draw in fresh:
                hyper = [each[draw] for each in hypers]
                root = np.linalg.cholesky(within(*hyper, rows)[0])
                white_y = solve_triangular(root, data.y.ravel() - data.level, lower=True)
            cross, prior = across(*hyper, np.hstack([data.on_sites(x), np.tile(point, (len(x), 1))]), rows)
            white = solve_triangular(root, cross.T, lower=True, check_finite=False)
            mean[draw], covariance[draw] = data.level + white_y @ white, prior - white.T @ white
        return mean, covariance

    def covariance(self, rows: np.ndarray) -> np.ndarray:
        """The prior covariance between rows of inputs and parameters."""
        names, within, _ = self._functions
        return within(*own_kernel.draws_of(names, self.hyperparameters), rows)[0]

    def covariance_over(self, theta: np.ndarray) -> np.ndarray:
        return self.covariance(np.hstack([np.tile(self.data.sites.mean(axis=0), (len(theta), 1)), theta]))

    def leave_one_out(self) -> tuple[np.ndarray, np.ndarray]:
        data, rows = self.data, rows_of(self.data)
        theta = rows[:, data.sites.shape[1] :]
        error, sd = leave_out_runs(theta, self.covariance(rows), data.y.ravel() - data.level)
        return data.y - error.reshape(data.y.shape), sd.reshape(data.y.shape)

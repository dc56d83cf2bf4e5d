"""The default emulator, whose covariance is a kernel over θ times a kernel over x."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.optimize import minimize

from calibration.koh.algebra import kernels, likelihood, moments
from calibration.koh.data import MeterData, emulator_vector
from calibration.koh.emulators.base import Emulator, Values, changes, leave_out_runs
from simulators.jit import one_blas_thread


def among(points: np.ndarray, hyper: np.ndarray, options: np.ndarray) -> np.ndarray:
    """K_t between the columns of `points`."""
    return kernels.over_runs(np.ascontiguousarray(points), np.zeros(len(points)), hyper, options)[0][:-1, :-1].copy()


def lognormal_mode(
    data: MeterData, arrays: Sequence[np.ndarray], centres: np.ndarray, widths: np.ndarray, starts: Sequence[np.ndarray]
) -> np.ndarray:
    """The logarithm of the compiled algebra's hyperparameters at their mode, with no PyMC model to set up.

    Args:
        data: The meter, for its layout and kernel.
        arrays: The runs, as `MeterData.emulator_arrays` gives them for no x.
        centres: The mean of each logarithm's normal prior.
        widths: Its sd.
        starts: Where searches begin. The best end is kept.
    """
    density, size = likelihood.joint(data.layout), len(arrays[0])
    arrays = [*arrays, *data.without_observations().observation_arrays().values()]

    def descend(logs: np.ndarray) -> tuple[float, np.ndarray]:
        hyper, scores = np.exp(logs), (logs - centres) / widths
        value, gradient = density(np.concatenate([np.zeros(size), hyper, np.ones(3)]), *arrays)
        slopes = scores / widths - gradient[size : size + len(logs)] * hyper
        if not np.isfinite(value + slopes.sum()):
            return 1e12, np.zeros(len(logs))
        return scores @ scores / 2 - value, slopes

    options = {"maxcor": 50, "ftol": 1e-6, "maxfun": 500}  # a long memory halves the steps among many lengths
    with one_blas_thread(), np.errstate(all="ignore"):
        ends = [minimize(descend, start, jac=True, method="L-BFGS-B", options=options) for start in starts]
    return min(ends, key=lambda end: end.fun).x


class KernelEmulator(Emulator):
    """η = level + s(x)·f(x, θ), with cov f = K_t K_x."""

    @property
    def vector(self) -> np.ndarray:
        """The hyperparameters as the compiled algebra takes them."""
        return np.hstack(emulator_vector(self.hyperparameters, self.data.half_range))

    def eta(
        self, theta: np.ndarray, x: np.ndarray, values: Values | None = None, beta: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """With `beta`, the q + 1 coefficients of the mean follow, averaged over x: its value at the centre of the
        runs, and its slope in each parameter."""
        data = self.data
        vectors = np.column_stack(emulator_vector(self._values(values), data.half_range))
        starts = changes(vectors)
        scale, level = data.scale(x), np.full(len(x), data.level)
        unit = np.ascontiguousarray((theta - data.centre) / data.half_range)
        arrays = (*data.emulator_arrays(x).values(), data.options, scale / len(x) if beta else scale[:0])
        hypers = np.ascontiguousarray(vectors[starts])
        mean, covariance = moments.emulator(data.layout)(unit, hypers, np.append(starts, len(theta)), *arrays)
        if beta:
            scale, level = np.r_[scale, 1, 1 / data.half_range], np.r_[level, data.level, np.zeros(theta.shape[1])]
        covariance *= np.outer(scale, scale)
        return level + scale * mean[:, 0], covariance

    def covariance_over(self, theta: np.ndarray) -> np.ndarray:
        return among(((theta - self.data.centre) / self.data.half_range).T, self.vector, self.data.options)

    def leave_one_out(self) -> tuple[np.ndarray, np.ndarray]:
        data = self.data
        arrays, scale = data.emulator_arrays(data.x[:0]), data.scale(data.sites)
        k_t, k_x = self._covariances(arrays)
        if data.is_grid:
            precision = np.linalg.inv(k_t)
            variance = 1 / np.diag(precision)[:, None]
            return data.y - scale * variance * (precision @ arrays["y"]), scale * np.sqrt(variance * np.diag(k_x))
        error, sd = leave_out_runs(data.theta, k_t * k_x[np.ix_(data.where, data.where)], arrays["y"].ravel())
        return data.y - (scale[data.where] * error)[:, None], (scale[data.where] * sd)[:, None]

    def arrays(self) -> dict[str, np.ndarray]:
        """The data of `likelihood.held`."""
        data, arrays = self.data, self.data.emulator_arrays(self.data.x)
        _, state, _ = data.layout.factor(*self._covariances(arrays), arrays["y"], arrays["where"], arrays["seen"])
        parts = dict(zip(("root", "weights", "explained", "among"), state, strict=True))
        return {"runs": arrays["runs"], "hyper": self.vector} | parts | data.observation_arrays()

    def _covariances(self, arrays: Mapping[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """K_t over the runs and K_x over the sites, from `MeterData.emulator_arrays`."""
        vector, options = self.vector, self.data.options
        return among(arrays["runs"], vector, options), kernels.over_sites(arrays["sites"], vector, options)[0]

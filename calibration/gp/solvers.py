"""The algebra of a Gaussian process at given hyperparameters: dense, or by the Kalman filter where x is time."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from scipy import linalg

from calibration.backend.graph import INTERPRETED, log_density
from calibration.backend.kernels import sharpened
from calibration.gp import kalman
from calibration.gp.statespace import NoStateSpaceError, state_space
from simulators.errors import InputError
from simulators.jit import jit

MAX_DENSE = 4000
"""The most points whose covariance matrix is formed."""

type Parts = Callable[[Any, Any], tuple[Any, Any, Any]]
"""From the hyperparameter vector and (N, d) inputs to the PyMC kernel, the mean at the inputs and a noise variance."""


@jit
def _normal_density(flat: np.ndarray) -> tuple[float, np.ndarray]:
    """log N(r | 0, K) and its gradient, where `flat` holds r and then K."""
    n, gradient = int(np.sqrt(len(flat))), np.zeros(len(flat))
    covariance = flat[n:].reshape(n, n)
    try:
        root, precision = np.linalg.cholesky(covariance), np.linalg.inv(covariance)
    except Exception:  # singular; compiled code cannot name the exception
        return -np.inf, gradient
    value = 0.0
    for i in range(n):
        for j in range(n):
            gradient[i] -= precision[j, i] * flat[j]
        value += 0.5 * (flat[i] * gradient[i] - np.log(2 * np.pi)) - np.log(root[i, i])
    for i in range(n):
        for j in range(n):
            gradient[n + i * n + j] = 0.5 * (gradient[i] * gradient[j] - precision[j, i])
    return value, gradient


class Dense:
    """O(N³) algebra, for any kernel. In every method p is the vector of hyperparameters and x is (N, d)."""

    name = "dense"

    def __init__(self, parts: Parts, size: int, inputs: int) -> None:
        self.parts = parts
        self._p = pt.vector(shape=(size,))
        self._a, self._b = (pt.matrix(shape=(None, inputs)) for _ in range(2))

    def _function(self, outputs: Any, *inputs: Any) -> Any:
        return pytensor.function([self._p, self._a, *inputs], outputs, mode=INTERPRETED, on_unused_input="ignore")

    @cached_property
    def marginals(self) -> Callable[[np.ndarray, np.ndarray], list[np.ndarray]]:
        """(p, x) → the prior mean, the prior variance and the noise variance at each x."""
        kernel, mean, noise = self.parts(self._p, self._a)
        signal, total = (sharpened(kernel, noise=white)(self._a, diag=True) for white in (False, True))
        return self._function([mean + pt.zeros_like(signal), signal, total - signal + noise])

    @cached_property
    def _cross(self) -> Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]:
        return self._function(sharpened(self.parts(self._p, self._a)[0], noise=False)(self._a, self._b), self._b)

    def covariance(self, p: np.ndarray, x: np.ndarray) -> np.ndarray:
        """The prior covariance of the function, without noise."""
        _refuse_past_limit(len(x))
        return self._cross(p, x, x)

    def potential(self, p: Any, x: np.ndarray, y: np.ndarray) -> Any:
        """log p(y) as a PyTensor expression of p."""
        _refuse_past_limit(len(x))
        at = pytensor.shared(x, shape=(None, x.shape[1]))
        kernel, mean, noise = self.parts(p, at)
        covariance = sharpened(kernel)(at) + noise * pt.eye(at.shape[0])
        return log_density(_normal_density, [pytensor.shared(y) - mean, covariance])

    def _factor(self, p: np.ndarray, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """L with L Lᵀ = Cov(y), and L⁻¹ (y − mean)."""
        mean, _, noise = self.marginals(p, x)
        root = np.linalg.cholesky(self.covariance(p, x) + np.diag(noise))
        return root, linalg.solve_triangular(root, y - mean, lower=True)

    def log_likelihood(self, p: np.ndarray, x: np.ndarray, y: np.ndarray) -> float:
        """log p(y); −∞ if its covariance is singular."""
        try:
            root, white = self._factor(p, x, y)
        except np.linalg.LinAlgError:
            return -np.inf
        return float(-0.5 * (white @ white + len(y) * np.log(2 * np.pi)) - np.log(np.diag(root)).sum())

    def predict(self, p: np.ndarray, x: np.ndarray, y: np.ndarray, new: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The posterior mean and variance of the function at `new`."""
        root, white = self._factor(p, x, y)
        mean, variance, _ = (np.array(values) for values in self.marginals(p, new))
        for start in range(0, len(new), 1000):
            part = slice(start, start + 1000)
            cross = linalg.solve_triangular(root, self._cross(p, x, new[part]), lower=True)
            mean[part] += cross.T @ white
            variance[part] -= (cross**2).sum(axis=0)
        return mean, variance.clip(0)

    def draw(
        self, p: np.ndarray, x: np.ndarray, y: np.ndarray, new: np.ndarray, rng: np.random.Generator, size: int
    ) -> np.ndarray:
        """(size, M) joint draws of the function at `new`; from the prior if y is empty."""
        mean, covariance = self.marginals(p, new)[0], self.covariance(p, new)
        if len(y):
            root, white = self._factor(p, x, y)
            cross = linalg.solve_triangular(root, self._cross(p, x, new), lower=True)
            mean, covariance = mean + cross.T @ white, covariance - cross.T @ cross
        return rng.multivariate_normal(mean, covariance, size, method="eigh", check_valid="ignore")


class Sequential(Dense):
    """O(N) algebra through the kernel's state-space form. The training inputs come sorted."""

    name = "state-space"

    def __init__(self, parts: Parts, size: int, order: int | None) -> None:
        super().__init__(parts, size, 1)
        self.order = order
        system, mean = self._symbolic(self._p, self._a)
        self._system = self._function([*system[:-1], mean + pt.zeros(self._a.shape[0])])

    def _symbolic(self, p: Any, x: Any) -> tuple[kalman.StateSpace, Any]:
        kernel, mean, noise = self.parts(p, x)
        system = state_space(kernel, x[:, 0], self.order)
        return system._replace(noise=system.noise + noise), mean

    def potential(self, p: Any, x: np.ndarray, y: np.ndarray) -> Any:
        system, mean = self._symbolic(p, pytensor.shared(x, shape=(None, 1)))
        return kalman.potential(system, kalman.timeline(x[:, 0]), pytensor.shared(y) - mean)

    def _merged(self, p: np.ndarray, x: np.ndarray, y: np.ndarray, new: np.ndarray) -> tuple[Any, ...]:
        """The filter's arguments with `new` as unread rows, those rows' positions, and their prior mean."""
        both = np.vstack([x, new])
        order = np.argsort(both[:, 0], kind="stable")
        *system, mean = self._system(p, both[order])
        residual = np.append(y, np.full(len(new), np.nan))[order] - mean
        rows = np.argsort(order)[len(x) :]
        return (kalman.StateSpace(*system), kalman.timeline(both[order, 0]), residual), rows, mean[rows]

    def log_likelihood(self, p: np.ndarray, x: np.ndarray, y: np.ndarray) -> float:
        return kalman.log_likelihood(*self._merged(p, x, y, x[:0])[0])

    def whiten(self, p: np.ndarray, x: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """L⁻¹ · columns, (N, k), where L Lᵀ = Cov(y)."""
        system, line, _ = self._merged(p, x, columns[:, 0], x[:0])[0]
        return kalman.whiten(system, line, columns)

    def predict(self, p: np.ndarray, x: np.ndarray, y: np.ndarray, new: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        arguments, rows, mean = self._merged(p, x, y, new)
        state = kalman.smooth(*arguments)
        h = np.broadcast_to(arguments[0].observation, state.mean.shape)
        variance = np.einsum("ti,tij,tj->t", h, state.covariance, h)
        return mean + (h * state.mean).sum(axis=1)[rows], variance[rows].clip(0)

    def draw(
        self, p: np.ndarray, x: np.ndarray, y: np.ndarray, new: np.ndarray, rng: np.random.Generator, size: int
    ) -> np.ndarray:
        (system, line, residual), rows, mean = self._merged(p, x, y, new)
        return mean + kalman.draw(system, line, residual, rng, size, signal=True)[:, rows]


def choose(parts: Parts, size: int, inputs: int, order: int | None) -> Dense:
    """The linear-time solver where it is exact or an `order` asks for it, and otherwise the dense one."""
    if inputs == 1:
        try:
            return Sequential(parts, size, order)
        except NoStateSpaceError:
            if order is not None:
                raise
    elif order is not None:
        raise InputError(f"order asks for the state-space form, which takes one input, but x has {inputs}.")
    return Dense(parts, size, inputs)


def _refuse_past_limit(points: int) -> None:
    if points > MAX_DENSE:
        raise InputError(
            f"{points:,} points are past the limit of {MAX_DENSE:,} for dense algebra. Use fewer or, with one input, "
            "a Matérn kernel; order=6 puts periodic and squared-exponential kernels in linear time too."
        )

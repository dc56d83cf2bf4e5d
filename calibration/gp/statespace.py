"""PyMC's kernels in time, as state-space models for the Kalman filter.

Matérn, cosine, linear, constant and noise kernels are exact. The periodic kernel is cut after `order` harmonics, and
the squared-exponential's inverse spectrum after `order` terms of its Taylor series. Sums stack their states, and
products take their Kronecker product. Every form here has independent states at any one time, so its covariance P is
diagonal, and stationarity fixes the diffusion: Qc = −(F P + P Fᵀ).
"""

from functools import cache, reduce
from typing import Any, NamedTuple

import numpy as np
import pytensor
import pytensor.tensor as pt
from pymc.gp import cov
from scipy import linalg, special

from calibration.backend.graph import INTERPRETED
from calibration.backend.kernels import factors
from calibration.gp.kalman import StateSpace
from simulators.errors import InputError

MAX_TAYLOR_ORDER = 12
"""Past this, rounding costs the squared-exponential form more than another term gains."""

_MATERN_STATES = {cov.Matern12: 1, cov.Matern32: 2, cov.Matern52: 3}


class NoStateSpaceError(InputError):
    """The kernel has no state-space form, or no exact one."""


class _Form(NamedTuple):
    drift: Any  # (n, n)
    variances: Any  # (n,)
    observation: Any  # (1, n) or (T, n)
    noise: Any = 0.0  # a scalar, (1,) or (T,)


def matern(states: int, length: Any, variance: Any) -> StateSpace:
    """The Matérn kernel of smoothness `states` − 1/2, for numbers or tensors. The first state is the process."""
    drift, identity = _matern_drift(states) / length, np.eye(states)
    return StateSpace(drift, -(drift + drift.T) * variance, identity[0], 0.0, np.zeros(states), identity * variance)


def state_space(kernel: cov.BaseCovariance, times: Any, order: int | None = 6) -> StateSpace:
    """The state-space form of a PyMC kernel of one input, as PyTensor expressions of its hyperparameters.

    Args:
        kernel: Any sum or product of the kernels that the module names, and of scalars.
        times: (T,), which only a linear kernel uses.
        order: Of the periodic and squared-exponential forms; None refuses them.

    Raises:
        NoStateSpaceError: For any other kernel.
    """
    form = _form(kernel, pt.as_tensor(times), order)
    if not isinstance(form, _Form):
        raise NoStateSpaceError(f"{kernel!r} is no kernel. Give one from pm.gp.cov.")
    spread = form.drift * form.variances
    parts = form.drift, -(spread + spread.T), form.observation, form.noise, 0 * form.variances, pt.diag(form.variances)
    return StateSpace(*(pt.as_tensor(part).astype("float64") for part in parts))


def evaluate(system: StateSpace) -> StateSpace:
    """The arrays of a system whose expressions hold no unknown."""
    parts = [pt.as_tensor(part) for part in system if part is not None]
    return StateSpace(*pytensor.function([], parts, mode=INTERPRETED)())


def _form(kernel: Any, times: Any, order: int | None) -> _Form:
    kind = type(kernel)
    if kind in (cov.Add, cov.Prod):
        return reduce(_add if kind is cov.Add else _multiply, [_form(k, times, order) for k in factors(kernel)])
    if kind in _MATERN_STATES:
        return _first_state(_matern_drift(_MATERN_STATES[kind]) / _scalar(kernel.ls))
    if kind is cov.Exponential:
        return _first_state(_matern_drift(1) / (2 * _scalar(kernel.ls)))
    if kind is cov.Cosine:
        return _harmonics(np.ones(1), pt.ones(1), _scalar(kernel.ls))
    if kind is cov.Linear:
        return _constant(1.0)._replace(observation=(times - _scalar(kernel.c))[:, None])
    if kind is cov.WhiteNoise:
        return _constant(0.0)._replace(noise=_scalar(kernel.sigma) ** 2)
    if kind is cov.Constant or not isinstance(kernel, cov.BaseCovariance):
        return _constant(kernel.c if kind is cov.Constant else kernel)
    if kind not in (cov.ExpQuad, cov.Periodic) or order is None:
        raise NoStateSpaceError(f"The {kind.__name__} kernel has no exact state-space form. Use a Matérn kernel.")
    if order < 1 or (kind is cov.ExpQuad and order > MAX_TAYLOR_ORDER):
        raise InputError(
            f"order is {order}. Use at least 1 and, for a squared exponential, at most {MAX_TAYLOR_ORDER}."
        )
    if kind is cov.ExpQuad:
        return _first_state(_taylor_drift(order) / _scalar(kernel.ls))
    weights = kernel.power_spectral_density_approx(np.arange(order + 1.0))
    return _add(_constant(weights[0]), _harmonics(np.arange(1, order + 1), weights[1:], _scalar(kernel.period)))


def _scalar(value: Any) -> Any:
    value = pt.as_tensor(value).astype("float64")
    if any(size not in (1, None) for size in value.type.shape) or value.ndim > 1:
        raise NoStateSpaceError("A kernel in time takes one number for each hyperparameter, not an array.")
    return value.reshape(())


def _constant(variance: Any) -> _Form:
    return _Form(pt.zeros((1, 1)), _scalar(variance)[None], pt.ones((1, 1)))


def _first_state(drift: Any) -> _Form:
    n = drift.type.shape[0]
    return _Form(drift, pt.ones(n), pt.as_tensor(np.eye(1, n)))


def _harmonics(multiples: np.ndarray, variances: Any, period: Any) -> _Form:
    """Undamped oscillators, two states each."""
    turn = np.kron(np.diag(2 * np.pi * multiples), [[0, -1], [1, 0]])
    twice = np.repeat(np.arange(len(multiples)), 2)
    return _Form(turn / period, variances[twice], pt.as_tensor(np.tile([[1.0, 0.0]], len(multiples))))


def _add(a: _Form, b: _Form) -> _Form:
    rows = pt.zeros_like(a.observation[:, :1] + b.observation[:, :1])
    observation = pt.concatenate([a.observation + rows, b.observation + rows], axis=1)
    variances = pt.concatenate([a.variances, b.variances])
    return _Form(pt.linalg.block_diag(a.drift, b.drift), variances, observation, a.noise + b.noise)


def _multiply(a: _Form, b: _Form) -> _Form:
    eye_a, eye_b = pt.identity_like(a.drift), pt.identity_like(b.drift)
    # PyTensor's own kron would be handed to a C compiler even in a graph that is interpreted.
    drift = a.drift[:, None, :, None] * eye_b[:, None] + eye_a[:, None, :, None] * b.drift[:, None]
    observation = a.observation[:, :, None] * b.observation[:, None, :]
    power_a, power_b = ((form.observation**2 * form.variances).sum(axis=1) for form in (a, b))
    return _Form(
        drift.reshape((-1, drift.shape[0] * drift.shape[1])),
        pt.outer(a.variances, b.variances).ravel(),
        pt.join_dims(observation, start_axis=1),
        a.noise * power_b + b.noise * power_a + a.noise * b.noise,
    )


@cache
def _matern_drift(states: int) -> np.ndarray:
    return _all_pole_drift(np.full(states, -np.sqrt(2 * states - 1)))


@cache
def _taylor_drift(order: int) -> np.ndarray:
    """From the stable roots of Σ (−s²/2)ᵏ/k!, which stands for the inverse spectrum exp(ω²/2) at s = iω."""
    squares = np.polynomial.polynomial.polyroots(1 / special.factorial(np.arange(order + 1)))
    return _all_pole_drift(-np.sqrt(-2 * squares.astype(complex)))


def _all_pole_drift(poles: np.ndarray) -> np.ndarray:
    """F for white noise through a filter with these poles, in states of unit covariance; the first is the output."""
    companion = linalg.companion(np.poly(poles).real)[::-1, ::-1] if len(poles) > 1 else poles.real[None]
    last = np.eye(len(poles))[-1]
    root = np.linalg.cholesky(linalg.solve_continuous_lyapunov(companion, -np.outer(last, last)))
    return np.linalg.solve(root, companion @ root)

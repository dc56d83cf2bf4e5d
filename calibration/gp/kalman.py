"""The Kalman filter, its gradient and its smoother, for linear models in continuous time.

    dx = (F x + B u) dt + dw,  Cov(dw) = Qc dt,        y(t) = H x(t) + e,  Var(e) = R

Time and memory are linear in the number of rows. Steps may be uneven, and a missing y is NaN. A row holds one reading:
two sensors are two rows at one time, each with its own H.
"""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from calibration.backend.graph import log_density
from calibration.gp import recursions
from calibration.gp.adjoint import transitions, value_and_gradient
from simulators.errors import InputError

MAX_CELLS = 10**8
"""The most rows × states² that are filtered: 800 MB of covariances."""


class StateSpace(NamedTuple):
    """A model with n states and m inputs over T rows, as NumPy arrays or, for `potential`, PyTensor expressions.

    Attributes:
        drift: F, (n, n), per unit of time.
        diffusion: Qc, (n, n), a covariance per unit of time.
        observation: H, (n,) or (T, n).
        noise: R, a variance: a scalar or (T,).
        mean: Of the state at the first row, (n,).
        covariance: Of the state at the first row, (n, n).
        forcing: B, (n, m), if there are inputs.
    """

    drift: Any
    diffusion: Any
    observation: Any
    noise: Any
    mean: Any
    covariance: Any
    forcing: Any = None


class Timeline(NamedTuple):
    """Times and inputs as `timeline` prepares them.

    Attributes:
        steps: The distinct steps in rising order, after a zero that stands for a fresh start.
        step: For each row, the position in `steps` of the step that leads to it.
        drive: For each row, the inputs' means over that step and then, under a first-order hold, their rises over it.
        variance: Of independent errors in `drive`, in the same shape; or (0, 0) if the inputs are exact.
        inputs: The number of inputs.
    """

    steps: np.ndarray
    step: np.ndarray
    drive: np.ndarray
    variance: np.ndarray
    inputs: int


@dataclass(frozen=True, eq=False)
class Filtered:
    """What is known at each row from the readings so far.

    Attributes:
        mean: Of the state, (T, n), given the readings up to and including the row's own.
        covariance: Of the same, (T, n, n).
        predicted: The mean of each y given the readings before it, (T,).
        variance: Of the same, with the noise, (T,).
        residuals: (y − predicted)/√variance, (T,): independent standard normals if the model is right; NaN in gaps.
        log_likelihood: log p(y).
    """

    mean: np.ndarray
    covariance: np.ndarray
    predicted: np.ndarray
    variance: np.ndarray
    residuals: np.ndarray
    log_likelihood: float


@dataclass(frozen=True, eq=False)
class Smoothed:
    """Given all the readings: the mean (T, n) and covariance (T, n, n) of the state, and the mean errors in `drive`."""

    mean: np.ndarray
    covariance: np.ndarray
    input_errors: np.ndarray


def timeline(
    times: ArrayLike,
    inputs: ArrayLike | None = None,
    hold: Literal["zero", "first"] = "zero",
    restarts: ArrayLike = False,
) -> Timeline:
    """Prepare the times and inputs of a series, once for any number of models.

    Args:
        times: (T,), in any unit, never falling.
        inputs: u, (T, m), with no gaps.
        hold: Whether an input keeps its value until the next row ("zero") or ramps to the next row's ("first").
        restarts: (T,), true where the state starts afresh as at the first row, such as after a gap in the inputs.
    """
    t = np.asarray(times, dtype=float)
    if t.ndim != 1 or not len(t) or not np.isfinite(t).all() or (np.diff(t) < 0).any():
        raise InputError("times must be one column of finite numbers that never fall. Sort the rows by time.")
    u = np.empty((len(t), 0)) if inputs is None else np.column_stack([np.asarray(inputs, dtype=float)])
    if len(u) != len(t) or not np.isfinite(u).all():
        raise InputError(f"inputs must hold a finite value at each of the {len(t)} times. Fill or drop the gaps.")
    if hold not in ("zero", "first"):
        raise InputError(f"hold is {hold!r}. Use 'zero' or 'first'.")

    # Steps that differ only by the rounding of the times are one step.
    gaps = np.diff(t)
    carried = np.flatnonzero(~np.broadcast_to(restarts, t.shape).astype(bool)[1:])
    distinct, position = np.unique(gaps[carried], return_inverse=True)
    is_new = np.diff(distinct, prepend=-np.inf) > 2 * np.spacing(np.abs(t).max())
    group = np.cumsum(is_new)[position] - 1
    steps = np.append(0.0, np.bincount(group, gaps[carried]) / np.bincount(group))
    step = np.zeros(len(t), dtype=np.int64)
    step[carried + 1] = group + 1

    drive = u[:-1]
    if hold == "first":
        drive = np.hstack([(u[:-1] + u[1:]) / 2, np.diff(u, axis=0)])
    return Timeline(steps, step, _floats(np.pad(drive, ((1, 0), (0, 0)))), np.zeros((0, 0)), u.shape[1])


def log_likelihood(system: StateSpace, line: Timeline, y: ArrayLike) -> float:
    """log p(y), or −∞ if a reading has no variance."""
    passes = _Passes(system, line, y)
    return recursions.log_probability(passes.slot, passes.variance, passes.y, passes.forward(passes.y)[1])


def gradient(system: StateSpace, line: Timeline, y: ArrayLike) -> tuple[float, StateSpace, np.ndarray]:
    """log p(y), its gradient with respect to each of the system's arrays, and that with respect to y."""
    parts, y = _checked(system, line, y)
    sizes = np.array([len(parts.mean), line.inputs, len(parts.observation), len(parts.noise)])
    flat = np.concatenate([*(part.ravel() for part in parts), y])
    value, flat = value_and_gradient(flat, sizes, *line[:4])
    *pieces, d_y = np.split(flat, np.cumsum([part.size for part in parts]))
    shaped = (None if given is None else d.reshape(np.shape(given)) for d, given in zip(pieces, system, strict=True))
    return value, StateSpace(*shaped), d_y


def potential(system: StateSpace, line: Timeline, y: Any) -> Any:
    """log p(y) as a PyTensor scalar for `pm.Potential`, differentiable in the system and in y.

    Arrays enter the graph as shared variables, so that a series of another length compiles nothing.
    """
    import pytensor
    import pytensor.tensor as pt

    def tensor(value: Any) -> Any:
        return pytensor.shared(value) if isinstance(value, np.ndarray) else pt.as_tensor(value)

    given = [part for part in (*system, y) if part is not None]
    parts = [tensor(part if isinstance(part, pt.TensorVariable) else _floats(part)).ravel() for part in given]
    n = parts[4].size
    sizes = pt.stack([n, tensor(np.array(line.inputs)), parts[2].size // n, parts[3].size])
    return log_density(value_and_gradient, pt.concatenate(parts), sizes, *map(tensor, line[:4]))


def run_filter(system: StateSpace, line: Timeline, y: ArrayLike) -> Filtered:
    """Filter the series. To forecast, append rows whose y is NaN."""
    passes = _Passes(system, line, y)
    mean, predicted = passes.forward(passes.y)
    value = recursions.log_probability(passes.slot, passes.variance, passes.y, predicted)
    variance = passes.variance[passes.slot]
    residuals = (passes.y - predicted) / np.sqrt(variance)
    return Filtered(mean, passes.filtered[passes.slot], predicted, variance, residuals, value)


def smooth(system: StateSpace, line: Timeline, y: ArrayLike) -> Smoothed:
    """The Rauch–Tung–Striebel smoother: the state at each row given all the readings."""
    p = _Passes(system, line, y)
    covariance = np.empty((len(p.y), *p.q.shape[1:]))
    recursions.backward_covariances(
        p.n, p.a, line.variance, p.h, p.system.noise, line.step, p.slot, p.filtered, p.gain, p.variance, p.y, covariance
    )
    mean, pulls = p.smoothed(p.y)
    if not len(line.variance):
        return Smoothed(mean, covariance, np.zeros_like(line.drive))
    return Smoothed(mean, covariance, line.variance * np.vecmat(pulls, p.a[line.step, :, p.n :]))


def draw(
    system: StateSpace, line: Timeline, y: ArrayLike, rng: np.random.Generator, size: int, *, signal: bool = False
) -> np.ndarray:
    """Joint draws of the state given the readings, (size, T, n), or with `signal` of H x alone, (size, T).

    Each is a simulation from the prior plus the smoothed difference between its readings and the real ones, so a y
    that is all NaN gives draws from the prior.
    """
    p = _Passes(system, line, y)
    rows, n = len(p.y), p.n
    scale = np.sqrt(np.einsum("kii->ki", p.q).clip(np.finfo(float).tiny))[:, :, None]  # states may differ in unit
    values, vectors = np.linalg.eigh(p.q / scale / scale.mT)
    shaken = np.concatenate([p.a, scale * vectors * np.sqrt(values.clip(0))[:, None, :]], axis=2)
    errors = np.sqrt(line.variance) if len(line.variance) else np.zeros_like(line.drive)
    unread = np.full(rows, np.nan)
    draws = np.empty((size, rows) if signal else (size, rows, n))
    for i in range(size):
        shocks = rng.standard_normal((rows, errors.shape[1] + n))
        shocks[:, :-n] *= errors
        path, read = recursions.forward_means(n, shaken, p.h, line.step, shocks, np.zeros(n), p.slot, p.gain, unread)
        path += p.smoothed(p.y - read - np.sqrt(p.system.noise) * rng.standard_normal(rows))[0]
        draws[i] = (path * p.h).sum(axis=1) if signal else path
    return draws


def whiten(system: StateSpace, line: Timeline, columns: np.ndarray) -> np.ndarray:
    """L⁻¹ · columns, where L Lᵀ = Cov(y), for (T, k) columns and a system of mean zero. Rows with a NaN are dropped."""
    gaps = columns.sum(axis=1) * 0.0
    p = _Passes(system, line, gaps)
    read = ~np.isnan(gaps)
    white, sds = np.empty((columns.shape[1], read.sum())), np.sqrt(p.variance[p.slot])
    for row, column in zip(white, columns.T, strict=True):
        row[:] = ((column - p.forward(column + gaps)[1]) / sds)[read]
    return white.T


class _Passes:
    """A system discretised and its covariances filtered, ready for any series with the gaps of y."""

    def __init__(self, system: StateSpace, line: Timeline, y: ArrayLike) -> None:
        s, self.y = _checked(system, line, y)
        self.system, self.line, self.h, self.n = s, line, s.observation, len(s.mean)
        self.a, self.q, _ = transitions(s.drift, s.diffusion, s.forcing, s.covariance, line.steps, line.drive.shape[1])
        self.slot, self.filtered, self.gain, self.variance = recursions.forward_covariances(
            self.n, self.a, self.q, line.variance, self.h, s.noise, line.step, self.y
        )

    def forward(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return recursions.forward_means(
            self.n, self.a, self.h, self.line.step, self.line.drive, self.system.mean, self.slot, self.gain, y
        )

    def smoothed(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The smoothed means, and the gradient of log p(y) in the predicted ones."""
        mean, predicted = self.forward(y)
        pulls, _ = recursions.backward_means(
            self.n,
            self.a,
            self.h,
            self.line.step,
            self.slot,
            self.filtered,
            self.gain,
            self.variance,
            y,
            predicted,
            mean,
        )
        return mean, pulls


def _floats(values: ArrayLike) -> np.ndarray:
    """The one kind of array that the passes are compiled for."""
    return np.require(values, float, ["C", "W", "E"])


def _checked(system: StateSpace, line: Timeline, y: ArrayLike) -> tuple[StateSpace, np.ndarray]:
    """The system with every array present and of full rank, and y. Compiled code does not check its bounds."""
    rows, n = len(line.step), np.size(system.mean)
    if rows * n**2 > MAX_CELLS:
        raise InputError(
            f"{rows:,} rows of {n} states are past the limit of {MAX_CELLS:,} for rows × states². "
            "Use a shorter series, or a model of lower order."
        )
    full = system._replace(
        observation=np.atleast_2d(system.observation),
        noise=np.atleast_1d(system.noise),
        forcing=np.empty((n, 0)) if system.forcing is None else system.forcing,
    )
    square, column = [(n, n)], [(rows,)]
    shapes: list[Any] = [
        square,
        square,
        [(1, n), (rows, n)],
        [(1,), (rows,)],
        [(n,)],
        square,
        [(n, line.inputs)],
        column,
    ]
    for name, part, allowed in zip((*full._fields, "y"), (*full, y), shapes, strict=True):
        if np.shape(part) not in allowed:
            raise InputError(
                f"{name} has shape {np.shape(part)}, but {rows} rows, {n} states and {line.inputs} inputs "
                f"need {' or '.join(map(str, allowed))}."
            )
    return StateSpace(*map(_floats, full)), _floats(y)

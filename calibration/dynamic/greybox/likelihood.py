"""The likelihood of a network's `Equations` and its gradient, as one compiled function of the parameters."""

import math
from typing import Any

import numpy as np

from calibration.backend.blocks import SIZE
from calibration.gp import adjoint, small
from simulators.jit import jit


def log_likelihood(states: int) -> Any:
    """The function for systems of so many states. Its arguments are those of `_any_size`."""
    return _small if states <= SIZE else _any_size


@jit
def _any_size(
    values: np.ndarray,
    targets: np.ndarray,
    factors: np.ndarray,
    powers: np.ndarray,
    template: np.ndarray,
    shape: np.ndarray,
    steps: np.ndarray,
    step: np.ndarray,
    signals: np.ndarray,
    variances: np.ndarray,
    columns: np.ndarray,
    waves: np.ndarray,
) -> tuple[float, np.ndarray]:
    """log p(readings) and its gradient in `values`. `template` is a zero for each entry, and then the readings."""
    flat, count, first = _entries(values, targets, factors, powers, template), signals.shape[1], len(columns)
    end = first + waves.shape[1]
    u, v = inputs(signals, patterned(variances, waves, flat[first:end]), columns, flat, 2 * shape[1])
    value, d_system, du, dv = adjoint.all_gradients(flat[end:], shape, steps, step, u, v)
    d_flat, d_logs = np.zeros(len(flat)), np.empty(variances.shape)
    for t in range(len(step)):
        for j in range(count):
            d_flat[j] += signals[t, j] * du[t, columns[j]]
        for j in range(count, first):
            d_logs[t, j - count] = dv[t, columns[j]]
            d_flat[j] += 2 * dv[t, columns[j]] / flat[j]
    _pull_pattern(waves, d_logs, d_flat[first:end])
    for j in range(len(d_system)):
        d_flat[end + j] = d_system[j]
    return value, _pull_entries(values, targets, factors, powers, d_flat)


@jit
def _small(
    values: np.ndarray,
    targets: np.ndarray,
    factors: np.ndarray,
    powers: np.ndarray,
    template: np.ndarray,
    shape: np.ndarray,
    steps: np.ndarray,
    step: np.ndarray,
    signals: np.ndarray,
    variances: np.ndarray,
    columns: np.ndarray,
    waves: np.ndarray,
) -> tuple[float, np.ndarray]:
    """The same for up to four states. Each signal and error has a response of its own, which its size scales."""
    flat, first, n = _entries(values, targets, factors, powers, template), len(columns), shape[0]
    end, wide, narrow = first + waves.shape[1], SIZE + first, n + 2 * shape[1]
    drift, diffusion, h, noise, start, spread, forcing, y = adjoint.unpack(flat[end:], shape)
    a, q, full = adjoint.transitions(drift, diffusion, forcing, spread, steps, 2 * shape[1])
    moves, gained, fixed = np.zeros((len(a) * wide, SIZE)), np.zeros((len(a) * SIZE, SIZE)), np.zeros((2, SIZE))
    for k in range(len(a)):
        for i in range(n):
            fixed[0, i], fixed[1, i] = h[0, i], start[i]
            for j in range(n):
                moves[k * wide + j, i], gained[k * SIZE + j, i] = a[k, i, j], q[k, i, j]
            for j in range(first):
                moves[k * wide + SIZE + j, i] = flat[j] * a[k, i, n + columns[j]]
    u, v = signals.reshape(signals.size // SIZE, SIZE), patterned(variances, waves, flat[first:end])
    d_logs = np.empty((len(y) if waves.size else 0, v.shape[1]))
    value, d_moves, d_gained, d_noise = small.gradients(moves, gained, fixed, noise[0], step, u, v, y, d_logs)
    d_flat, da, dq = np.zeros(len(flat)), np.zeros((len(a) * narrow, n)), np.empty(q.shape)
    for k in range(len(a)):
        for i in range(n):
            for j in range(n):
                da[k * narrow + j, i], dq[k, i, j] = d_moves[k * wide + j, i], d_gained[k * SIZE + j, i]
            for j in range(first):
                da[k * narrow + n + columns[j], i] += flat[j] * d_moves[k * wide + SIZE + j, i]
                d_flat[j] += a[k, i, n + columns[j]] * d_moves[k * wide + SIZE + j, i]
    _pull_pattern(waves, d_logs, d_flat[first:end])
    adjoint.pull_transitions(full, diffusion, steps, da, dq, d_flat[end:], shape)
    adjoint.unpack(d_flat[end:], shape)[3][0] = d_noise
    return value, _pull_entries(values, targets, factors, powers, d_flat)


@jit
def inputs(
    signals: np.ndarray, variances: np.ndarray, columns: np.ndarray, sizes: np.ndarray, width: int
) -> tuple[np.ndarray, np.ndarray]:
    """The `drive` and `variance` of a timeline."""
    rows, count = signals.shape
    u, v = np.zeros((rows, width)), np.zeros((rows, width) if variances.size else (0, 0))
    for t in range(rows):
        for j in range(count):
            u[t, columns[j]] += sizes[j] * signals[t, j]
        for j in range(count, len(columns)):
            v[t, columns[j]] = sizes[j] ** 2 * variances[t, j - count]
    return u, v


@jit
def patterned(variances: np.ndarray, waves: np.ndarray, pattern: np.ndarray) -> np.ndarray:
    """The variances, with those of the bursts following their daily pattern."""
    if not len(pattern):
        return variances
    scaled = variances.copy()
    for t in range(len(waves)):
        total = 0.0
        for j in range(len(pattern)):
            total += pattern[j] * waves[t, j]
        factor = math.exp(total)
        scaled[t, -2] *= factor
        scaled[t, -1] *= factor
    return scaled


@jit
def _pull_pattern(waves: np.ndarray, d_logs: np.ndarray, d_pattern: np.ndarray) -> None:
    for j in range(len(d_pattern)):
        total = 0.0
        for t in range(len(waves)):
            total += waves[t, j] * (d_logs[t, -2] + d_logs[t, -1])
        d_pattern[j] = total


@jit
def _entries(
    values: np.ndarray, targets: np.ndarray, factors: np.ndarray, powers: np.ndarray, template: np.ndarray
) -> np.ndarray:
    flat = template.copy()
    for t in range(len(targets)):
        flat[targets[t]] += factors[t] * _product(values, powers[t], -1)
    return flat


@jit
def _pull_entries(
    values: np.ndarray, targets: np.ndarray, factors: np.ndarray, powers: np.ndarray, d_flat: np.ndarray
) -> np.ndarray:
    gradient = np.zeros(len(values))
    for t in range(len(targets)):
        pull, product = d_flat[targets[t]] * factors[t], _product(values, powers[t], -1)
        for j in range(len(values)):
            if powers[t, j]:
                gradient[j] += (
                    pull * powers[t, j] * (product / values[j] if product else _product(values, powers[t], j))
                )
    return gradient


@jit
def _product(values: np.ndarray, powers: np.ndarray, lowered: int) -> float:
    """The product of values to their powers, with the power at position `lowered` less one."""
    product = 1.0
    for j in range(len(values)):
        if powers[j]:
            product *= values[j] ** (powers[j] - (j == lowered))
    return product

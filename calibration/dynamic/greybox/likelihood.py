"""The likelihood of a network's `Equations` and its gradient, as one compiled function of the parameters."""

import math
from typing import Any

import numpy as np

from calibration.backend.blocks import SIZE, matrix, outer, store, transpose, vector
from calibration.gp import adjoint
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
    value, d_moves, d_gained, d_noise = _filter_small(moves, gained, fixed, noise[0], step, u, v, y, d_logs)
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
def _filter_small(
    columns: np.ndarray,
    q: np.ndarray,
    fixed: np.ndarray,
    noise: float,
    index: np.ndarray,
    u: np.ndarray,
    v: np.ndarray,
    y: np.ndarray,
    dv: np.ndarray,
) -> tuple[float, np.ndarray, np.ndarray, float]:
    """log p(y), and its gradient with respect to `columns`, `q` and `noise`.

    These are the passes of `gp.recursions` for four states, joined into one loop forwards and one backwards, with the
    matrices in registers. They carry the predicted moments and never form the filtered ones, so the gain is A K, and
    L = A − A K H. A smaller system is padded with zeros. Each matrix is four rows of an array, one step below another.

    Args:
        columns: For each step, the columns of A, then the state's response to each input, then that to each error.
        q: For each step, Q.
        fixed: Two rows: H, and the mean of the state at a fresh start.
        noise: R.
        index: The step that leads to each row, where 0 is a fresh start.
        u: The inputs of each row in turn, four to a line.
        v: The variances of the errors, (T, errors).
        y: The readings.
        dv: Receives the gradient with respect to log v, unless it has no rows.
    """
    rows, lines, errors = len(y), len(u) // len(y), v.shape[1]
    first_error = SIZE * (1 + lines)
    width = first_error + errors
    covariances, vectors, scalars = np.empty((SIZE * rows, SIZE)), np.empty((2 * rows, SIZE)), np.empty((rows, 2))
    h = vector(fixed, 0)
    mean, p, ph, precision, error, total, product = 0.0 * h, 0.0 * outer(h, h), 0.0 * h, 0.0, 0.0, 0.0, 1.0
    for t in range(rows):
        k = index[t] * width
        gained, pushed = matrix(q, SIZE * index[t]), 0.0 * h if k else vector(fixed, 1)
        for j in range(errors):
            response = vector(columns, k + first_error + j)
            gained = gained + outer(response, v[t, j] * response)
        for j in range(lines):
            pushed = pushed + vector(u, t * lines + j) @ matrix(columns, k + SIZE * (1 + j))
        a_t = matrix(columns, k)
        a, moved = transpose(a_t), ph @ a_t
        gain = precision * moved
        mean, p = mean @ a_t + pushed + error * gain, a @ transpose(a @ p) + gained - outer(moved, gain)
        ph, precision, error = h @ p, 0.0, 0.0
        if not math.isnan(y[t]):
            variance = ph @ h + noise
            precision, error = 1.0 / variance, y[t] - mean @ h
            total, product = total + error * error * precision, product * 2.0 * math.pi * variance
            if not 1e-100 < product < 1e100:  # a logarithm for many rows
                total, product = total + math.log(product), 1.0
        store(covariances, SIZE * t, p)
        store(vectors, 2 * t, mean)
        store(vectors, 2 * t + 1, gain)
        scalars[t, 0], scalars[t, 1] = precision, error * precision

    d_columns, dq, d_noise = np.zeros(columns.shape), np.zeros(q.shape), 0.0
    k, gain, r, big_n = 0, 0.0 * h, 0.0 * h, 0.0 * outer(h, h)  # each is that of the row after
    for t in range(rows - 1, -1, -1):
        a_t, p, precision, later = matrix(columns, k), matrix(covariances, SIZE * t), scalars[t, 0], r
        l_t, weight = a_t - outer(h, gain), scalars[t, 1] - gain @ r
        d_noise += 0.5 * (weight * weight - precision - gain @ big_n @ gain)
        ln = l_t @ big_n
        r, big_n = r @ transpose(a_t) + weight * h, l_t @ transpose(ln) + outer(h, precision * h)
        store(d_columns, k, matrix(d_columns, k) + outer(vector(vectors, 2 * t) + r @ p, later) - p @ ln)
        k, gain, twice = index[t] * width, vector(vectors, 2 * t + 1), outer(r, r) - big_n
        store(dq, SIZE * index[t], matrix(dq, SIZE * index[t]) + twice)
        for j in range(errors):
            at = k + first_error + j
            pull = v[t, j] * (vector(columns, at) @ twice)
            store(d_columns, at, vector(d_columns, at) + pull)
            if len(dv):
                dv[t, j] = 0.5 * (pull @ vector(columns, at))
        for j in range(lines):
            at = k + SIZE * (1 + j)
            store(d_columns, at, matrix(d_columns, at) + outer(vector(u, t * lines + j), r))
    for i in range(0, len(dq), SIZE):
        store(dq, i, 0.5 * matrix(dq, i))
    return -0.5 * (total + math.log(product)), d_columns, dq, d_noise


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

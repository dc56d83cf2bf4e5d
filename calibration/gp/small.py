"""The log-likelihood and its gradient for systems of up to four states, whose matrices stay in registers.

These are the passes of `recursions`, joined into one loop forwards and one backwards. They carry the predicted moments
and never form the filtered ones, so that A P Aᵀ need not wait for the gain. The gain is therefore A K, and
L = A − A K H. A smaller system is padded with zeros. Each matrix is four rows of an array, one step below another.
"""

import math

import numpy as np

from calibration.backend.blocks import SIZE, matrix, outer, store, transpose, vector
from simulators.jit import jit


@jit
def gradients(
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

"""The four passes of the Kalman filter and smoother: covariances and means, each forwards and backwards.

Row t moves the state by x ← A[index[t]] · (x, u[t] + N(0, diag v[t])) + N(0, Q[index[t]]) and then reads
y[t] = H[t] · x + N(0, R[t]). H and R have one row, or one for each t; v has none, or one for each t. Index 0 is a
fresh start: A is zero and Q is the starting covariance.

Covariances do not depend on the values read, so one pass over them serves any number of series. Once they have
converged, rows that repeat the one before share its slot, and cost O(n²) in place of O(n³).

The backward passes carry r = ∂log p/∂(predicted mean) and its variance N. They give the Rauch–Tung–Striebel
moments without inverting a covariance (the modified Bryson–Frazier form), and are also the filter's adjoint, since
∂log p/∂(predicted covariance) = (r rᵀ − N)/2.

All arithmetic is on whole rows, so a stack of matrices is viewed as one matrix below another.
"""

import math

import numpy as np

from calibration.backend.rows import add, multiply
from simulators.jit import jit

_TOLERANCE = 1e-14  # change in a step, as a share of the diagonal, below which a recursion has converged


@jit(forceinline=True)
def _dot(left: np.ndarray, i: int, right: np.ndarray, j: int, n: int) -> float:
    total = 0.0
    for m in range(n):
        total += left[np.uintp(i), m] * right[np.uintp(j), m]
    return total


@jit(forceinline=True)
def as_rows(stack: np.ndarray, n: int) -> np.ndarray:
    """A view of an array as rows of n."""
    return stack.reshape(stack.size // n, n)


@jit
def rows_and_columns(a: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows of each A without the inputs' part, and all its columns."""
    count, width = len(a), a.shape[2]
    rows, columns = np.empty((count * n, n)), np.empty((count * width, n))
    for k in range(count):
        for i in range(n):
            for j in range(width):
                columns[k * width + j, i] = a[k, i, j]
            for j in range(n):
                rows[k * n + i, j] = a[k, i, j]
    return rows, columns


@jit(forceinline=True)
def _has_converged(new: np.ndarray, old: np.ndarray, n: int) -> bool:
    """Whether `new` has stopped moving from `old`, which it then replaces."""
    converged = True
    for i in range(n):
        for j in range(i + 1):
            converged &= (new[i, j] - old[i, j]) ** 2 <= _TOLERANCE**2 * new[i, i] * new[j, j]
            old[i, j] = new[i, j]
    return converged


@jit
def forward_covariances(
    n: int,
    a: np.ndarray,
    q: np.ndarray,
    v: np.ndarray,
    h: np.ndarray,
    noise: np.ndarray,
    index: np.ndarray,
    y: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each row's slot, and by slot the filtered covariance, the gain and the variance of y; `y` marks the gaps."""
    rows, width, gained = len(y), a.shape[2], as_rows(q, n)
    a_rows, a_columns = rows_and_columns(a, n)
    slot = np.empty(rows, np.int64)
    filtered, gain, variance = np.empty((rows * n, n)), np.empty((rows, n)), np.empty(rows)  # unused pages are free
    p, previous, pa, ph = np.zeros((n, n)), np.zeros((n, n)), np.zeros((n, n)), np.empty((1, n))
    s, converged = -1, False
    for t in range(rows):
        k, th, tr = index[t], min(t, len(h) - 1), min(t, len(noise) - 1)
        same = t > 0 and len(v) == 0 and k == index[t - 1] and math.isnan(y[t]) == math.isnan(y[t - 1])
        same = same and (len(noise) == 1 or noise[t] == noise[t - 1])
        if same and len(h) > 1:
            for i in range(n):
                same &= h[t, i] == h[t - 1, i]
        if not (same and converged):
            for i in range(n):
                multiply(n, pa, i, False, p, i, a_columns, k * width, n)
            for i in range(n):
                add(n, p, i, False, 1.0, gained, k * n + i)
                multiply(n, p, i, True, a_rows, k * n + i, pa, 0, n)
            for c in range(v.shape[1]):
                if v[t, c]:
                    column = k * width + n + c
                    for i in range(n):
                        add(n, p, i, True, v[t, c] * a_columns[np.uintp(column), i], a_columns, column)
            converged = len(v) == 0 and _has_converged(p, previous, n) and same
            s += 1
            multiply(n, ph, 0, False, h, th, p, 0, n)
            variance[s] = total = noise[tr] + _dot(h, th, ph, 0, n)
            add(n, gain, s, False, 1.0 / total if total > 0.0 and not math.isnan(y[t]) else 0.0, ph, 0)
            for i in range(n):
                add(n, p, i, True, -ph[0, i], gain, s)
                add(n, filtered, s * n + i, False, 1.0, p, i)
        slot[t] = s
    return slot, filtered.reshape(rows, n, n)[: s + 1], gain[: s + 1], variance[: s + 1]


@jit
def forward_means(
    n: int,
    a: np.ndarray,
    h: np.ndarray,
    index: np.ndarray,
    u: np.ndarray,
    start: np.ndarray,
    slot: np.ndarray,
    gain: np.ndarray,
    y: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The filtered means (T, n), and the mean of each y given those before it (T,)."""
    rows, width, a_columns = len(y), a.shape[2], rows_and_columns(a, n)[1]
    mean, predicted, first, gains = np.empty((rows, n)), np.empty(rows), as_rows(start, n), as_rows(gain, n)
    for t in range(rows):
        k = index[t]
        multiply(n, mean, t, False, u, t, a_columns, k * width + n, u.shape[1])
        if k:
            multiply(n, mean, t, True, mean, t - 1, a_columns, k * width, n)
        else:
            add(n, mean, t, True, 1.0, first, 0)
        predicted[t] = total = _dot(h, min(t, len(h) - 1), mean, t, n)
        if not math.isnan(y[t]):
            add(n, mean, t, True, y[t] - total, gains, slot[t])
    return mean, predicted


@jit
def log_probability(slot: np.ndarray, variance: np.ndarray, y: np.ndarray, predicted: np.ndarray) -> float:
    """The sum of log N(y | predicted, variance) over the rows that were read; −∞ for an impossible system."""
    total, constant, last = 0.0, 0.0, -1
    for t in range(len(y)):
        if not math.isnan(y[t]):
            s = slot[t]
            if not variance[s] > 0.0:
                return -math.inf
            if s != last:
                constant, last = math.log(2.0 * math.pi * variance[s]), s
            total -= 0.5 * (constant + (y[t] - predicted[t]) ** 2 / variance[s])
    return -math.inf if math.isnan(total) else total


@jit
def backward_means(
    n: int,
    a: np.ndarray,
    h: np.ndarray,
    index: np.ndarray,
    slot: np.ndarray,
    filtered: np.ndarray,
    gain: np.ndarray,
    variance: np.ndarray,
    y: np.ndarray,
    predicted: np.ndarray,
    mean: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Smooth `mean` in place. Returns r (T, n) and the weights Cov(y)⁻¹ (y − E y) (T,), zero in the gaps."""
    rows, a_rows, covariances, h_rows = len(y), rows_and_columns(a, n)[0], as_rows(filtered, n), as_rows(h, n)
    r, weights, means = np.zeros((rows, n)), np.zeros(rows), as_rows(mean, n)
    for t in range(rows - 1, -1, -1):
        s = slot[t]
        if t < rows - 1:
            multiply(n, r, t, False, r, t + 1, a_rows, index[t + 1] * n, n)
            multiply(n, means, t, True, r, t, covariances, s * n, n)
        if not math.isnan(y[t]) and variance[s] > 0.0:
            weights[t] = (y[t] - predicted[t]) / variance[s] - _dot(gain, s, r, t, n)
            add(n, r, t, True, weights[t], h_rows, min(t, len(h) - 1))
    return r, weights


@jit
def backward_covariances(
    n: int,
    a: np.ndarray,
    v: np.ndarray,
    h: np.ndarray,
    noise: np.ndarray,
    index: np.ndarray,
    slot: np.ndarray,
    filtered: np.ndarray,
    gain: np.ndarray,
    variance: np.ndarray,
    y: np.ndarray,
    smoothed: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The gradient of −½ log|Cov(y)| with respect to the columns of A, the rows of Q, and H, R and log v.

    The smoothed covariances are written to `smoothed`, (T, n, n), unless it has no rows.
    """
    rows, width, out = len(y), a.shape[2], as_rows(smoothed, n)
    (a_rows, a_columns), covariances, h_rows = rows_and_columns(a, n), as_rows(filtered, n), as_rows(h, n)
    da, dq, dh = np.zeros((len(a) * width, n)), np.zeros((len(a) * n, n)), np.zeros((len(h), n))
    dr, dv, gains = np.zeros(len(noise)), np.zeros(v.shape), as_rows(gain, n)
    big_n, previous, an, pan = np.zeros((n, n)), np.zeros((n, n)), np.zeros((n, n)), np.zeros((n, n))
    nk, pull, work = np.zeros((1, n)), np.zeros((1, n)), np.zeros((2, n))
    converged, d = False, 0.0
    for t in range(rows - 1, -1, -1):
        s, th, k, here = slot[t], min(t, len(h) - 1), index[min(t + 1, rows - 1)], index[t]
        same = t < rows - 2 and s == slot[t + 1] and k == index[t + 2]
        if not (same and converged):
            for i in range(n):  # an = Aᵀ N
                multiply(n, an, i, False, a_columns, k * width + i, big_n, 0, n)
            for i in range(n):  # pan = P Aᵀ N, and N ← Aᵀ N A
                multiply(n, pan, i, False, covariances, s * n + i, an, 0, n)
                multiply(n, big_n, i, False, an, i, a_rows, k * n, n)
            multiply(n, nk, 0, False, gains, s, big_n, 0, n)
            d = 1.0 / variance[s] if variance[s] > 0.0 and not math.isnan(y[t]) else 0.0
            d += _dot(gains, s, nk, 0, n)
            add(n, pull, 0, False, -1.0, gains, s)
            multiply(n, pull, 0, True, nk, 0, covariances, s * n, n)
            for i in range(n):  # N ← (I − K H)ᵀ N (I − K H) + Hᵀ H / S
                add(n, big_n, i, True, d * h_rows[th, i] - nk[0, i], h_rows, th)
                add(n, big_n, i, True, -h_rows[th, i], nk, 0)
            converged = len(v) == 0 and _has_converged(big_n, previous, n) and same
        dr[min(t, len(noise) - 1)] -= 0.5 * d
        add(n, dh, th, True, 1.0, pull, 0)
        for i in range(n):
            add(n, da, k * width + i, True, -1.0, pan, i)
            add(n, dq, here * n + i, True, -0.5, big_n, i)
        for c in range(v.shape[1]):
            if v[t, c]:
                column = here * width + n + c
                multiply(n, work, 0, False, a_columns, column, big_n, 0, n)
                add(n, da, column, True, -v[t, c], work, 0)
                dv[t, c] = -0.5 * v[t, c] * _dot(a_columns, column, work, 0, n)
        for i in range(n if len(out) else 0):  # P − P Aᵀ N A P
            multiply(n, work, 0, False, pan, i, a_rows, k * n, n)
            multiply(n, work, 1, False, work, 0, covariances, s * n, n)
            add(n, out, t * n + i, False, 1.0, covariances, s * n + i)
            add(n, out, t * n + i, True, -1.0, work, 1)
    return da, dq, dh, dr, dv

"""The log-likelihood of a state-space model and its gradient, as one compiled function of one flat vector."""

import numpy as np

from calibration.backend.rows import add, multiply
from calibration.gp.discretise import discretise, discretise_adjoint
from calibration.gp.recursions import (
    as_rows,
    backward_covariances,
    backward_means,
    forward_covariances,
    forward_means,
    log_probability,
)
from simulators.jit import jit


@jit
def unpack(flat: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, ...]:
    """Views of F, Qc, H, R, m₀, P₀, B and y, given the numbers of states, of inputs, and of rows of H and of R."""
    n, m = sizes[0], sizes[1]
    h_start = 2 * n * n
    r_start = h_start + sizes[2] * n
    mean_start = r_start + sizes[3]
    b_start = mean_start + n + n * n
    return (
        flat[: n * n].reshape(n, n),
        flat[n * n : h_start].reshape(n, n),
        flat[h_start:r_start].reshape(sizes[2], n),
        flat[r_start:mean_start],
        flat[mean_start : mean_start + n],
        flat[mean_start + n : b_start].reshape(n, n),
        flat[b_start : b_start + n * m].reshape(n, m),
        flat[b_start + n * m :],
    )


@jit
def transitions(
    drift: np.ndarray, diffusion: np.ndarray, forcing: np.ndarray, start: np.ndarray, steps: np.ndarray, width: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A and Q for each step, and the drift of (state, inputs, their slopes), of which `width` columns are inputs.

    Step 0 is a fresh start: it forgets the state, and gains the starting covariance. The columns of A for the inputs
    take their means over a step and then, if `width` has room, their rises over it.
    """
    n, m = forcing.shape
    full = np.zeros((n + width, n + width))
    for i in range(n):
        for j in range(n + m):
            full[i, j] = drift[i, j] if j < n else forcing[i, j - n]
    for j in range(width - m):
        full[n + j, n + m + j] = 1.0
    a, q = discretise(full, diffusion, steps)
    for k in range(1, len(steps)):
        for i in range(n):
            for j in range(n, n + width - m):
                a[k, i, j + m] = a[k, i, j + m] / steps[k] - 0.5 * a[k, i, j] if steps[k] else 0.0
    for i in range(n):
        a[0, i, i] = 0.0
        for j in range(n):
            q[0, i, j] = 0.5 * (start[i, j] + start[j, i])
    return a, q, full


@jit
def value_and_gradient(
    flat: np.ndarray, sizes: np.ndarray, steps: np.ndarray, index: np.ndarray, u: np.ndarray, v: np.ndarray
) -> tuple[float, np.ndarray]:
    """log p(y), and its gradient with respect to `flat`, which holds F, Qc, H, R, m₀, P₀, B and y in that order."""
    value, gradient, _, _ = all_gradients(flat, sizes, steps, index, u, v)
    return value, gradient


@jit
def all_gradients(
    flat: np.ndarray, sizes: np.ndarray, steps: np.ndarray, index: np.ndarray, u: np.ndarray, v: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
    """As `value_and_gradient`, and then the gradients with respect to the inputs u and the log of their variances v."""
    n = sizes[0]
    drift, diffusion, h, noise, start, spread, forcing, y = unpack(flat, sizes)
    a, q, full = transitions(drift, diffusion, forcing, spread, steps, u.shape[1])
    gradient = np.zeros(len(flat))
    _, _, d_h, d_noise, d_start, _, _, d_y = unpack(gradient, sizes)
    slot, filtered, gain, variance = forward_covariances(n, a, q, v, h, noise, index, y)
    mean, predicted = forward_means(n, a, h, index, u, start, slot, gain, y)
    r, weights = backward_means(n, a, h, index, slot, filtered, gain, variance, y, predicted, mean)
    da, dq, dh, dr, dv = backward_covariances(
        n, a, v, h, noise, index, slot, filtered, gain, variance, y, np.zeros((0, n, n))
    )
    width, du, dh_rows = a.shape[2], np.empty(u.shape), as_rows(d_h, n)
    responses = np.empty((len(a) * n, u.shape[1]))
    for i in range(len(responses)):
        for j in range(u.shape[1]):
            responses[i, j] = a[i // n, i % n, n + j]
    for t in range(len(y)):  # add the gradient of the quadratic form to that of the determinant
        k, th, tr = index[t], min(t, len(h) - 1), min(t, len(noise) - 1)
        d_y[t] = -weights[t]
        d_noise[tr] += 0.5 * weights[t] ** 2 + (dr[t] if t == tr else 0.0)
        add(n, dh_rows, th, True, weights[t], mean, t)
        if t == th:
            add(n, dh_rows, th, True, 1.0, dh, t)
        for i in range(n):
            add(n, dq, k * n + i, True, 0.5 * r[t, i], r, t)
            if k:
                add(n, da, k * width + i, True, mean[t - 1, i], r, t)
            else:
                d_start[i] += r[t, i]
        multiply(u.shape[1], du, t, False, r, t, responses, k * n, n)
        for j in range(u.shape[1]):
            smoothed = u[t, j]
            if len(v) and v[t, j]:
                dv[t, j] += 0.5 * v[t, j] * du[t, j] ** 2
                smoothed += v[t, j] * du[t, j]
            add(n, da, k * width + n + j, True, smoothed, r, t)
    value = log_probability(slot, variance, y, predicted)
    if value == -np.inf:
        return value, np.zeros(len(flat)), np.zeros(u.shape), np.zeros(v.shape)
    pull_transitions(full, diffusion, steps, da, dq.reshape(len(a), n, n), gradient, sizes)
    return value, gradient, du, dv


@jit
def pull_transitions(
    full: np.ndarray,
    diffusion: np.ndarray,
    steps: np.ndarray,
    d_columns: np.ndarray,
    dq: np.ndarray,
    gradient: np.ndarray,
    sizes: np.ndarray,
) -> None:
    """The adjoint of `transitions`: from the gradients for the columns of A and for Q, write those for the system."""
    n, m, width = sizes[0], sizes[1], len(full)
    da = np.zeros((len(steps), n, width))
    for k in range(1, len(steps)):
        for i in range(n if steps[k] else 0):
            for j in range(width):
                da[k, i, j] = d_columns[k * width + j, i]
            for j in range(n, width - m):
                da[k, i, j] -= 0.5 * da[k, i, j + m]
                da[k, i, j + m] /= steps[k]
    d_full, d_rate = discretise_adjoint(full, diffusion, steps, da, dq)
    d_drift, d_diffusion, _, _, _, d_spread, d_forcing, _ = unpack(gradient, sizes)
    for i in range(n):
        for j in range(n):
            d_drift[i, j], d_diffusion[i, j], d_spread[i, j] = d_full[i, j], d_rate[i, j], dq[0, i, j]
        for j in range(m):
            d_forcing[i, j] = d_full[i, n + j]

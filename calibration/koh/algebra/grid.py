"""Runs that all report the same periods: cov(Y) = K_t ⊗ K_x, at a cost of O(m³ + n³). The periods are sites 0 to n."""

from typing import Any

import numpy as np

from calibration.backend.simd import WIDTH, load, store
from calibration.koh.algebra.linalg import add, dot, dott, inner, inverse, scatter, solve, take, tdot, whiten, whitener
from calibration.koh.algebra.observations import LOG_TWO_PI
from simulators.jit import jit

type State = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
"""All that prediction needs of the runs, whatever θ is: R_t, K_t⁻¹ Y K_x⁻¹ Kₓₒ, Kₒₓ K_x⁻¹ Kₓₒ and Kₒₒ."""


@jit
def factor(runs: np.ndarray, sites: np.ndarray, y: np.ndarray, where: np.ndarray, seen: np.ndarray) -> Any:
    """log p(Y), the state for the sites `seen`, and the factors that the gradient needs. `where` is empty."""
    m, n = y.shape
    root_t, log_t = whitener(runs, m)
    root_x, log_x = whitener(sites, n)
    half = dot(root_t, y)
    white, among = dott(half, root_x), take(sites, seen, seen)
    left = tdot(root_t, white)
    value = -0.5 * (inner(white, white) + n * log_t + m * log_x + m * n * LOG_TWO_PI)
    if len(sites) == n:  # every site is a period, so K_x⁻¹ Kₓₒ only picks columns
        weights, solved = np.empty((m, len(seen))), tdot(root_t, half)
        for i in range(m):
            for j in range(len(seen)):
                weights[i, j] = solved[i, seen[j]]
        return value, (root_t, weights, among, among), (root_x, white, left, among)
    cross_sites = dot(root_x, take(sites, np.arange(n), seen))
    state = (root_t, dot(left, cross_sites), tdot(cross_sites, cross_sites), among)
    return value, state, (root_x, white, left, cross_sites)


@jit
def predict(rows: np.ndarray, o: int, state: State) -> Any:
    """The mean (a row) and covariance, given the runs, of row 0 at the first `o` sites and each other row at site `o`.

    `rows` holds covariances with the runs and then with each other. For the gradient of a single row, also returns
    `solve`'s pair.
    """
    root, weights, explained, among = state
    m, size = len(root), o + len(rows) - 1
    if len(rows) == 1:
        white, solved = solve(root, rows)
    else:
        white = solved = whiten(root, rows)
    gain, means = dott(white, white), dot(rows, weights)
    mean, covariance = np.empty((np.int64(1), size)), np.empty((size, size))
    for i in range(size):
        a, s = max(i - o + 1, 0), min(i, o)
        mean[0, i] = means[a, s]
        for j in range(0, o, WIDTH):
            store(covariance, i, j, rows[a, m] * load(among, s, j) - gain[a, 0] * load(explained, s, j))
        for b in range(1, len(rows)):
            covariance[i, o + b - 1] = rows[a, m + b] * among[s, o] - gain[a, b] * explained[s, o]
    return mean, covariance, white, solved


@jit
def pull_row(state: State, solved: np.ndarray, mean_bar: np.ndarray, covariance_bar: np.ndarray) -> Any:
    """The adjoint of θ's row of K_t, from those of what `predict` made of it; then what `pull_factors` needs."""
    root, weights, explained, among = state
    m, pulled, shrink = len(root), dott(mean_bar, weights), inner(covariance_bar, explained)
    last_bar = np.empty((len(mean_bar), m + 1))
    for j in range(0, m, WIDTH):
        store(last_bar, 0, j, load(pulled, 0, j) - 2 * shrink * load(solved, 0, j))
    last_bar[0, m] = inner(covariance_bar, among)
    return last_bar, (mean_bar, covariance_bar, shrink)


@jit
def pull_factors(
    runs: np.ndarray, sites: np.ndarray, where: np.ndarray, seen: np.ndarray, steps: Any
) -> tuple[np.ndarray, np.ndarray]:
    """The adjoints of K_t and K_x in log p(Y, z). `steps` holds what the three functions above left."""
    state, (root_x, white_y, left, cross_sites), white, solved, last_bar, (mean_bar, covariance_bar, shrink) = steps
    m, n = white_y.shape
    runs_bar, outer, precision = np.empty((m + 1, m + 1)), dott(left, left), inverse(state[0])
    for j in range(0, m + 1, WIDTH):
        for i in range(m):
            through_theta = (last_bar[0, i] + shrink * solved[0, i]) * load(solved, 0, j)
            store(runs_bar, i, j, 0.5 * (load(outer, i, j) - float(n) * load(precision, i, j)) - through_theta)
        store(runs_bar, m, j, load(last_bar, 0, j))

    right, gain, sites_bar = dot(white_y, root_x), inner(white, white), np.zeros((len(sites), len(sites)))
    outer, precision = tdot(right, right), inverse(root_x)
    for i in range(n):
        for j in range(0, n, WIDTH):
            store(sites_bar, i, j, 0.5 * (load(outer, i, j) - float(m) * load(precision, i, j)))
    if len(sites) == n:
        scatter(sites_bar, seen, seen, runs[m, m] - gain, covariance_bar)
        return runs_bar, sites_bar
    carry = tdot(cross_sites, root_x)
    spread = dot(covariance_bar, carry)
    cross_bar = add(tdot(mean_bar, dot(white, right)), -gain, spread)
    add(sites_bar, -1.0, tdot(carry, cross_bar))
    scatter(sites_bar, seen, np.arange(n), 1.0, add(cross_bar, -gain, spread))
    scatter(sites_bar, seen, seen, runs[m, m], covariance_bar)
    return runs_bar, sites_bar

"""Runs that all report the same periods: cov(Y) = K_t ⊗ K_x, at a cost of O(m³ + n³). The periods are sites 0 to n."""

from typing import Any

import numpy as np

from calibration.jit import jit
from calibration.koh.algebra.lanes import WIDTH, load, store
from calibration.koh.algebra.linalg import add, dot, dott, inner, inverse, scatter, solve, take, tdot, whiten, whitener
from calibration.koh.algebra.observations import LOG_TWO_PI
from calibration.koh.algebra.space import Space, empty, zeros

type State = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
"""All that prediction needs of the runs, whatever θ is: R_t, K_t⁻¹ Y K_x⁻¹ Kₓₒ, Kₒₓ K_x⁻¹ Kₓₒ and Kₒₒ."""


@jit
def factor(
    space: Space, runs: np.ndarray, sites: np.ndarray, y: np.ndarray, where: np.ndarray, seen: np.ndarray
) -> Any:
    """log p(Y), the state for the sites `seen`, and the factors that the gradient needs. `where` is empty."""
    m, n = y.shape
    root_t, log_t = whitener(space, runs, m)
    root_x, log_x = whitener(space, sites, n)
    half = dot(space, root_t, y)
    white, among = dott(space, half, root_x), take(space, sites, seen, seen)
    left = tdot(space, root_t, white)
    value = -0.5 * (inner(white, white) + n * log_t + m * log_x + m * n * LOG_TWO_PI)
    if len(sites) == n:  # every site is a period, so K_x⁻¹ Kₓₒ only picks columns
        weights, solved = empty(space, m, len(seen)), tdot(space, root_t, half)
        for i in range(m):
            for j in range(len(seen)):
                weights[i, j] = solved[i, seen[j]]
        return value, (root_t, weights, among, among), (root_x, white, left, among)
    reach = dot(space, root_x, take(space, sites, np.arange(n), seen))
    state = (root_t, dot(space, left, reach), tdot(space, reach, reach), among)
    return value, state, (root_x, white, left, reach)


@jit
def predict(space: Space, rows: np.ndarray, o: int, state: State) -> Any:
    """The mean (a row) and covariance, given the runs, of row 0 at the first `o` sites and each other row at site `o`.

    `rows` holds covariances with the runs and then with each other. For the gradient of a single row, also returns
    `solve`'s pair.
    """
    root, weights, explained, among = state
    m, size = len(root), o + len(rows) - 1
    if len(rows) == 1:
        white, solved = solve(space, root, rows)
    else:
        white = solved = whiten(space, root, rows)
    gain, means = dott(space, white, white), dot(space, rows, weights)
    mean, covariance = empty(space, np.int64(1), size), empty(space, size, size)
    for i in range(size):
        a, s = max(i - o + 1, 0), min(i, o)
        mean[0, i] = means[a, s]
        for j in range(0, o, WIDTH):
            store(covariance, i, j, rows[a, m] * load(among, s, j) - gain[a, 0] * load(explained, s, j))
        for b in range(1, len(rows)):
            covariance[i, o + b - 1] = rows[a, m + b] * among[s, o] - gain[a, b] * explained[s, o]
    return mean, covariance, white, solved


@jit
def pull_row(space: Space, state: State, solved: np.ndarray, mean_bar: np.ndarray, covariance_bar: np.ndarray) -> Any:
    """The adjoint of θ's row of K_t, from those of what `predict` made of it; then what `pull_factors` needs."""
    root, weights, explained, among = state
    m, pulled, shrink = len(root), dott(space, mean_bar, weights), inner(covariance_bar, explained)
    last_bar = empty(space, len(mean_bar), m + 1)
    for j in range(0, m, WIDTH):
        store(last_bar, 0, j, load(pulled, 0, j) - 2 * shrink * load(solved, 0, j))
    last_bar[0, m] = inner(covariance_bar, among)
    return last_bar, (mean_bar, covariance_bar, shrink)


@jit
def pull_factors(
    space: Space, runs: np.ndarray, sites: np.ndarray, where: np.ndarray, seen: np.ndarray, steps: Any
) -> tuple[np.ndarray, np.ndarray]:
    """The adjoints of K_t and K_x in log p(Y, z). `steps` holds what the three functions above left."""
    state, (root_x, white_y, left, reach), white, solved, last_bar, (mean_bar, covariance_bar, shrink) = steps
    m, n = white_y.shape
    runs_bar, outer, precision = empty(space, m + 1, m + 1), dott(space, left, left), inverse(space, state[0])
    for j in range(0, m + 1, WIDTH):
        for i in range(m):
            through_theta = (last_bar[0, i] + shrink * solved[0, i]) * load(solved, 0, j)
            store(runs_bar, i, j, 0.5 * (load(outer, i, j) - float(n) * load(precision, i, j)) - through_theta)
        store(runs_bar, m, j, load(last_bar, 0, j))

    right, gain, sites_bar = dot(space, white_y, root_x), inner(white, white), zeros(space, len(sites), len(sites))
    outer, precision = tdot(space, right, right), inverse(space, root_x)
    for i in range(n):
        for j in range(0, n, WIDTH):
            store(sites_bar, i, j, 0.5 * (load(outer, i, j) - float(m) * load(precision, i, j)))
    if len(sites) == n:
        scatter(sites_bar, seen, seen, runs[m, m] - gain, covariance_bar)
        return runs_bar, sites_bar
    carry = tdot(space, reach, root_x)
    spread = dot(space, covariance_bar, carry)
    cross_bar = add(tdot(space, mean_bar, dot(space, white, right)), -gain, spread)
    add(sites_bar, -1.0, tdot(space, carry, cross_bar))
    scatter(sites_bar, seen, np.arange(n), 1.0, add(cross_bar, -gain, spread))
    scatter(sites_bar, seen, seen, runs[m, m], covariance_bar)
    return runs_bar, sites_bar

"""Tables that are no grid: each of the m rows has its own θ and site, and cov(y) = K_t ∘ K_x, at a cost of O(m³).

The functions mirror those of `grid`.
"""

from typing import Any

import numpy as np

from calibration.koh.algebra.linalg import add, dot, dott, inner, inverse, scatter, solve, take, tdot, whitener
from calibration.koh.algebra.observations import LOG_TWO_PI
from simulators.jit import jit

type State = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
"""All that prediction needs of the runs, whatever θ is: R, K⁻¹y, K_x between the sites seen and the rows, and Kₒₒ."""


@jit
def factor(runs: np.ndarray, sites: np.ndarray, y: np.ndarray, where: np.ndarray, seen: np.ndarray) -> Any:
    """As `grid.factor`. `where` is each row's site."""
    m = len(y)
    covariance = take(sites, where, where)
    for i in range(m):
        for j in range(m):
            covariance[i, j] *= runs[i, j]
    root, log_determinant = whitener(covariance, m)
    white = dot(root, y)
    state = (root, tdot(root, white), take(sites, seen, where), take(sites, seen, seen))
    return -0.5 * (inner(white, white) + log_determinant + m * LOG_TWO_PI), state, None


@jit
def predict(rows: np.ndarray, o: int, state: State) -> Any:
    """As `grid.predict`."""
    root, alpha, cross_sites, among = state
    m, size = len(root), o + len(rows) - 1
    cross, covariance = np.empty((size, m)), np.empty((size, size))
    for i in range(size):
        a, s = max(i - o + 1, 0), min(i, o)
        for j in range(m):
            cross[i, j] = rows[a, j] * cross_sites[s, j]
        for j in range(size):
            covariance[i, j] = rows[a, m + max(j - o + 1, 0)] * among[s, min(j, o)]
    white, solved = solve(root, cross)
    mean = dot(cross, alpha).reshape(1, size)
    return mean, add(covariance, -1.0, dott(white, white)), white, solved


@jit
def pull_row(state: State, solved: np.ndarray, mean_bar: np.ndarray, covariance_bar: np.ndarray) -> Any:
    """As `grid.pull_row`."""
    _, alpha, cross_sites, among = state
    (o, m), spread = cross_sites.shape, dot(covariance_bar, solved)
    cross_bar, last_bar = np.empty((o, m)), np.zeros((len(mean_bar), m + 1))
    for i in range(o):
        for j in range(m):
            cross_bar[i, j] = mean_bar[0, i] * alpha[j, 0] - 2 * spread[i, j]
            last_bar[0, j] += cross_bar[i, j] * cross_sites[i, j]
    last_bar[0, m] = inner(covariance_bar, among)
    return last_bar, (cross_bar, covariance_bar, spread)


@jit
def pull_factors(
    runs: np.ndarray, sites: np.ndarray, where: np.ndarray, seen: np.ndarray, steps: Any
) -> tuple[np.ndarray, np.ndarray]:
    """As `grid.pull_factors`."""
    (root, alpha, _, _), _, _, solved, last_bar, (cross_bar, covariance_bar, spread) = steps
    m = len(root)
    precision, through_theta = inverse(root), tdot(solved, add(spread, 1.0, cross_bar))
    runs_bar, sites_bar = np.zeros((m + 1, m + 1)), np.zeros((len(sites), len(sites)))
    for i in range(m):
        for j in range(m):
            bar = 0.5 * (alpha[i, 0] * alpha[j, 0] - precision[i, j]) - through_theta[i, j]
            runs_bar[i, j] = bar * sites[where[i], where[j]]
            sites_bar[where[i], where[j]] += bar * runs[i, j]
        for k in range(len(seen)):
            sites_bar[seen[k], where[i]] += cross_bar[k, i] * runs[m, i]
    for j in range(m + 1):
        runs_bar[m, j] = last_bar[0, j]
    scatter(sites_bar, seen, seen, runs[m, m], covariance_bar)
    return runs_bar, sites_bar

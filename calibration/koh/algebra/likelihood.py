"""The log likelihoods of one meter, as `log_density` takes them: one for each kind of emulator.

Each ends in the arguments that `observations.Observed` lists. `joint` and `held` are made for a layout, the module
`grid` or `dense`, so that only the one in use is compiled.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from calibration.koh.algebra.kernels import LENGTHS, over_runs, over_sites, pull_point, pull_runs, pull_sites, with_runs
from calibration.koh.algebra.linalg import add, dot, dott, solve
from calibration.koh.algebra.observations import observe
from simulators.jit import jit, jit_for_module

type Likelihood = Callable[..., tuple[float, np.ndarray]]


@jit_for_module
def joint(layout: Any) -> Likelihood:
    """log p(Y, z) and its gradient. `parameters` is θ, the emulator's hyperparameters, then the observations'."""

    def likelihood(
        parameters: np.ndarray,
        runs: np.ndarray,
        y: np.ndarray,
        where: np.ndarray,
        sites: np.ndarray,
        seen: np.ndarray,
        z: np.ndarray,
        table: np.ndarray,
        inputs: np.ndarray,
        directions: np.ndarray,
        terms: np.ndarray,
        correlation: np.ndarray,
        options: np.ndarray,
    ) -> tuple[float, np.ndarray]:
        (q, m), gradient = runs.shape, np.zeros(len(parameters))
        split = 2 * q + LENGTHS + len(sites)
        hyper, observed = parameters[q:split], (z, table, inputs, directions, terms, correlation, options)
        k_t, points, of_runs = over_runs(runs, parameters, hyper, options)
        of_sites = over_sites(sites, hyper, options)
        of_y, state, factors = layout.factor(k_t, of_sites[0], y, where, seen)
        mean, covariance, white, solved = layout.predict(k_t[m:], len(seen), state)
        of_z, mean_bar, covariance_bar = observe(mean, covariance, parameters[split:], observed, gradient[split:])

        last_bar, pulled = layout.pull_row(state, solved, mean_bar, covariance_bar)
        steps = (state, factors, white, solved, last_bar, pulled)
        runs_bar, sites_bar = layout.pull_factors(k_t, of_sites[0], where, seen, steps)
        of_runs[1][m, m] = 0.0  # θ is at no distance from itself, wherever it moves
        pull_point(runs, parameters, of_runs[1][m:], last_bar, hyper, gradient[:q])
        pull_runs(points, of_runs, runs_bar, hyper, options, gradient[q:])
        pull_sites(of_sites, sites_bar, hyper, gradient[q:])
        return of_y + of_z if np.isfinite(of_y + of_z) else -np.inf, gradient

    return likelihood


@jit_for_module
def held(layout: Any) -> Likelihood:
    """log p(z | Y) and its gradient, for a factored emulator. `parameters` is θ, then the observations'."""

    def likelihood(
        parameters: np.ndarray,
        runs: np.ndarray,
        hyper: np.ndarray,
        root: np.ndarray,
        weights: np.ndarray,
        explained: np.ndarray,
        among: np.ndarray,
        z: np.ndarray,
        table: np.ndarray,
        inputs: np.ndarray,
        directions: np.ndarray,
        terms: np.ndarray,
        correlation: np.ndarray,
        options: np.ndarray,
    ) -> tuple[float, np.ndarray]:
        q, gradient = len(runs), np.zeros(len(parameters))
        state, observed = (root, weights, explained, among), (z, table, inputs, directions, terms, correlation, options)
        last, slope = with_runs(runs, parameters, hyper, options)
        mean, covariance, _, solved = layout.predict(last, len(among), state)
        of_z, mean_bar, covariance_bar = observe(mean, covariance, parameters[q:], observed, gradient[q:])
        last_bar = layout.pull_row(state, solved, mean_bar, covariance_bar)[0]
        pull_point(runs, parameters, slope, last_bar, hyper, gradient[:q])
        return of_z if np.isfinite(of_z) else -np.inf, gradient

    return likelihood


@jit
def basis(
    parameters: np.ndarray,
    runs: np.ndarray,
    hypers: np.ndarray,
    settings: np.ndarray,
    group: np.ndarray,
    weights: np.ndarray,
    root: np.ndarray,
    gaps: np.ndarray,
    spread: np.ndarray,
    between: np.ndarray,
    z: np.ndarray,
    table: np.ndarray,
    inputs: np.ndarray,
    directions: np.ndarray,
    terms: np.ndarray,
    correlation: np.ndarray,
    options: np.ndarray,
) -> tuple[float, np.ndarray]:
    """As `held`, for an emulator with a kernel for each of c components. `Basis.arrays` describes the arguments."""
    (size, m), c, g, o = runs.shape, len(hypers), len(settings), len(z)
    q, gradient = size - settings.shape[1], np.zeros(len(parameters))
    points, rows, slopes = np.empty((g, size)), np.zeros((c, g, m + 1)), np.zeros((c, g, m))
    mean, covariance = np.zeros((1, o)), np.empty((o, o))
    for a in range(g):
        for k in range(size):
            points[a, k] = parameters[k] if k < q else settings[a, k - q]
        for k in range(c):
            last, slope = with_runs(runs, points[a], hypers[k], options)
            add(rows[k, a : a + 1], 1.0, last)
            add(slopes[k, a : a + 1], 1.0, slope)
    for k in range(c):
        means = dott(rows[k], weights[k])
        for i in range(o):
            mean[0, i] += means[group[i], i]
    white, solved = solve(root, rows[0])
    gain = dott(white, white)
    for i in range(o):
        for j in range(o):
            a, b = group[i], group[j]
            unknown = 0.5 * (rows[0, a, m] + rows[0, b, m]) - gaps[a, b] - gain[a, b]
            covariance[i, j] = unknown * spread[i, j] + between[i, j]
    observed = (z, table, inputs, directions, terms, correlation, options)
    of_z, mean_bar, covariance_bar = observe(mean, covariance, parameters[q:], observed, gradient[q:])

    means_bar, unknown_bar = np.zeros((g, o)), np.zeros((g, g))
    for i in range(o):
        means_bar[group[i], i] = mean_bar[0, i]
        for j in range(o):
            unknown_bar[group[i], group[j]] += covariance_bar[i, j] * spread[i, j]
    for k in range(c):
        rows_bar = add(np.zeros((g, m + 1)), 1.0, dot(means_bar, weights[k]))
        if k == 0:
            add(rows_bar, -2.0, dot(unknown_bar, solved))
            for a in range(g):
                for b in range(g):
                    rows_bar[a, m] += unknown_bar[a, b]
        for a in range(g):
            pull_point(runs, points[a], slopes[k, a : a + 1], rows_bar[a : a + 1], hypers[k], gradient[:q])
    return of_z if np.isfinite(of_z) else -np.inf, gradient


@jit
def given(
    parameters: np.ndarray,
    z: np.ndarray,
    table: np.ndarray,
    inputs: np.ndarray,
    directions: np.ndarray,
    terms: np.ndarray,
    correlation: np.ndarray,
    options: np.ndarray,
) -> tuple[float, np.ndarray]:
    """log p(z | Y) and its gradient, where `parameters` is the mean and covariance of f, then the observations'."""
    o, gradient = len(z), np.zeros(len(parameters))
    split, observed = o * (o + 1), (z, table, inputs, directions, terms, correlation, options)
    both, both_bar = parameters[:split].reshape(o + 1, o), gradient[:split].reshape(o + 1, o)
    of_z, mean_bar, covariance_bar = observe(both[:1], both[1:], parameters[split:], observed, gradient[split:])
    add(both_bar, 1.0, mean_bar)
    add(both_bar[1:], 1.0, covariance_bar)
    return of_z if np.isfinite(of_z) else -np.inf, gradient

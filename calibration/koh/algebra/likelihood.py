"""The two log likelihoods of one meter, joint and with the emulator held, as `log_density` takes them.

Each is made for a layout, the module `grid` or `dense`, so that only the one in use is compiled.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from calibration.jit import jit_for_module
from calibration.koh.algebra.kernels import LENGTHS, over_runs, over_sites, pull_runs, pull_sites, pull_theta
from calibration.koh.algebra.observations import observe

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
        table: np.ndarray,
        inputs: np.ndarray,
        directions: np.ndarray,
        options: np.ndarray,
    ) -> tuple[float, np.ndarray]:
        (q, m), gradient = runs.shape, np.zeros(len(parameters))
        split = 2 * q + LENGTHS + len(sites)
        hyper, observed = parameters[q:split], (table, inputs, directions, options)
        k_t, points, of_runs = over_runs(runs, parameters, hyper, options, np.int64(0))
        of_sites = over_sites(sites, hyper, options)
        of_y, state, factors = layout.factor(k_t, of_sites[0], y, where, seen)
        mean, covariance, white, solved = layout.predict(k_t[m:], len(seen), state)
        of_z, mean_bar, covariance_bar = observe(mean, covariance, parameters[split:], observed, gradient[split:])

        last_bar, pulled = layout.pull_row(state, solved, mean_bar, covariance_bar)
        steps = (state, factors, white, solved, last_bar, pulled)
        runs_bar, sites_bar = layout.pull_factors(k_t, of_sites[0], where, seen, steps)
        pull_theta(points, of_runs, runs_bar, hyper, gradient)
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
        cross_sites: np.ndarray,
        among: np.ndarray,
        table: np.ndarray,
        inputs: np.ndarray,
        directions: np.ndarray,
        options: np.ndarray,
    ) -> tuple[float, np.ndarray]:
        (q, m), gradient = runs.shape, np.zeros(len(parameters))
        state, observed = (root, weights, cross_sites, among), (table, inputs, directions, options)
        last, points, of_runs = over_runs(runs, parameters, hyper, options, m)
        mean, covariance, _, solved = layout.predict(last, len(among), state)
        of_z, mean_bar, covariance_bar = observe(mean, covariance, parameters[q:], observed, gradient[q:])
        pull_theta(points, of_runs, layout.pull_row(state, solved, mean_bar, covariance_bar)[0], hyper, gradient)
        return of_z if np.isfinite(of_z) else -np.inf, gradient

    return likelihood

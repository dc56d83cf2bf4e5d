"""Means and covariances for many draws at once, from which every prediction is made."""

from collections.abc import Callable
from typing import Any

import numpy as np

from calibration.koh.algebra.kernels import CONSTANT, LINEAR, correlate, orthogonalise, over_runs, over_sites, with_runs
from calibration.koh.algebra.linalg import add
from simulators.jit import jit, jit_for_module


@jit
def _with_average(k_x: np.ndarray, seen: np.ndarray, average: np.ndarray) -> np.ndarray:
    """K_x with one more site, the sum of those `seen` with the weights `average`."""
    count = len(k_x)
    wider = add(np.zeros((count + 1, count + 1)), 1.0, k_x)
    for k in range(len(average)):
        for i in range(count):
            wider[count, i] += average[k] * k_x[seen[k], i]
    for i in range(count):
        wider[i, count] = wider[count, i]
    for k in range(len(average)):
        wider[count, count] += average[k] * wider[count, seen[k]]
    return wider


@jit_for_module
def emulator(layout: Any) -> Callable[..., tuple[np.ndarray, np.ndarray]]:
    """For each draw, the mean and covariance given the runs of f at the sites `seen`, for `grid` or `dense`.

    Row b of `hypers` serves the draws from `starts[b]` to `starts[b + 1]`. If `average` holds a weight for each site
    seen, the q + 1 coefficients β follow, averaged with those weights.
    """

    def moments(
        thetas: np.ndarray,
        hypers: np.ndarray,
        starts: np.ndarray,
        runs: np.ndarray,
        y: np.ndarray,
        where: np.ndarray,
        sites: np.ndarray,
        seen: np.ndarray,
        options: np.ndarray,
        average: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        (q, m), o, sums = runs.shape, len(seen), min(len(average), 1)
        count, targets = 1 + sums * (q + 1), np.full(o + sums, sites.shape[1])
        for i in range(o):
            targets[i] = seen[i]
        size, rows = o + count - 1, np.zeros((count, m + count))
        means, covariances = np.zeros((len(thetas), 1, size)), np.zeros((len(thetas), size, size))
        for block in range(len(hypers)):
            hyper = hypers[block]
            k_t = over_runs(runs, thetas[0], hyper, options)[0]
            k_x = over_sites(sites, hyper, options)[0]
            k_x = _with_average(k_x, seen, average) if sums else k_x
            state = layout.factor(k_t, k_x, y, where, targets)[1]
            for draw in range(starts[block], starts[block + 1]):
                last = with_runs(runs, thetas[draw], hyper, options)[0]
                for k in range(count):
                    rows[k, m + k] = variance = hyper[CONSTANT if k == 1 else LINEAR] ** 2
                    for j in range(m + 1):
                        term = 1.0 if k < 2 else runs[k - 2, j] if j < m else thetas[draw, k - 2]
                        rows[k, j] = last[0, j] if k == 0 else variance * term
                    rows[0, m + k] = rows[k, m]
                found = layout.predict(rows, o, state)
                add(means[draw], 1.0, found[0])
                add(covariances[draw], 1.0, found[1])
        return means, covariances

    return moments


@jit
def discrepancy(
    sds: np.ndarray, lengths: np.ndarray, inputs: np.ndarray, directions: np.ndarray, code: float
) -> np.ndarray:
    """For each draw, the prior covariance of δ at `inputs`."""
    covariances = np.zeros((len(sds), inputs.shape[1], inputs.shape[1]))
    for draw in range(len(sds)):
        correlation = correlate(inputs, lengths[draw], code, np.int64(0))[0]
        if directions.size:
            correlation = orthogonalise(correlation, directions)[0]
        add(covariances[draw], sds[draw] ** 2, correlation)
    return covariances

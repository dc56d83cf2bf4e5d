"""Savings from a slow simulator: a few paired runs, an emulator of them, and its error in every draw."""

import logging
from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from simulators.errors import InputError
from simulators.findings import Finding

log = logging.getLogger(__name__)

CANDIDATES = 200
"""The paired runs are chosen among this many draws, which keeps them out of the posterior's far tails."""
CURVATURES, NOISES = np.geomspace(0.02, 10, 8), np.geomspace(1e-3, 0.5, 6)
"""The sizes tried for the departure from a plane, and for the simulator's roughness, in sds of the output."""
_CHOICES = np.array(list(product(CURVATURES, NOISES)))


def paired_size(inputs: int) -> int:
    """Enough for a plane through so many inputs, and to judge how far the runs depart from it."""
    return max(12, 3 * inputs // 2 + 4)


def emulate(
    evaluate: Callable[[pd.DataFrame], pd.DataFrame],
    cases: pd.DataFrame,
    seed: int,
    at: pd.DataFrame | None = None,
    size: int | None = None,
) -> tuple[pd.DataFrame, list[Finding]]:
    """What `evaluate(cases)` would give, from a few of its rows, with the emulator's error drawn into each value.

    Args:
        evaluate: Makes the paired runs: a row of results for each row given, NaN where a run failed.
        cases: Posterior draws, one numeric column an input.
        seed: Fixes the draws of error.
        at: The rows to evaluate. By default those of `cases` that lie furthest apart.
        size: How many to choose; by default `paired_size`.

    Returns:
        The table, and a finding on each run that failed.
    """
    inputs = [name for name in cases.columns if cases[name].nunique() > 1]
    if at is None:
        at = cases.iloc[_spread_out(_standard(cases[inputs], cases[inputs]), size or paired_size(len(inputs)))]
    log.info("Running the typical year before and after each measure, at %d sets of values", len(at))
    results = evaluate(at[cases.columns])
    good = results.notna().all(axis=1).to_numpy()
    if good.sum() < min(len(at), len(inputs) + 3):
        raise InputError(
            f"Only {good.sum()} of {len(at)} sets of runs before and after the measures succeeded, which is too few to "
            "state savings. Check that the model can take the values that the measures give it."
        )
    rows = pd.concat([at.loc[good, inputs], cases[inputs]], ignore_index=True)
    logged = rows.apply(lambda column: np.log(column) if column.min() > 0 else column)
    views = [np.split(_standard(view, view[: good.sum()]), [good.sum()]) for view in (rows, logged)]
    solver, rng = _solver(views[0][0]), np.random.default_rng(seed)
    whiteners = np.array([[_whitener(solver, p, x) for p in _CHOICES] for x, _ in views])
    # Equal columns stay equal: a measure that ends a fuel's use saves exactly the baseline.
    distinct, positions = np.unique(results[good].to_numpy(float).T, axis=0, return_inverse=True)
    draws = np.array([_draw(solver, views, whiteners, y, rng) for y in distinct])
    table = pd.DataFrame(draws[positions].T, cases.index, results.columns)
    failed = (", ".join(f"{k} = {v:.4g}" for k, v in row.items()) for row in at.loc[~good, inputs].to_dict("records"))
    text = "A run for the savings failed and was left out, at {}."
    return table, [Finding("runs.failed", text.format(values), "warning") for values in failed]


def _standard(rows: pd.DataFrame, like: pd.DataFrame) -> np.ndarray:
    """Scaled so that a typical point lies at distance 1 from the centre."""
    return ((rows - like.mean()) / like.std()).to_numpy(float) / np.sqrt(like.shape[1])


def _spread_out(points: np.ndarray, size: int) -> np.ndarray:
    """The position of the most central point, then each time of the one furthest from those chosen."""
    candidates = np.unique(np.linspace(0, len(points) - 1, max(CANDIDATES, 2 * size)).astype(int))
    points = points[candidates]
    chosen = [int(np.linalg.norm(points, axis=1).argmin())]
    while len(chosen) < min(size, len(points)):
        chosen.append(int(np.linalg.norm(points[:, None] - points[chosen], axis=2).min(axis=1).argmax()))
    return candidates[chosen]


def _solver(x: np.ndarray) -> Any:
    """The algebra of a Gaussian process about a plane; its hyperparameters are curvature and noise."""
    from pymc.gp import cov

    from calibration.gp.process import GaussianProcess

    def kernel(curvature: Any) -> Any:
        inputs = x.shape[1]
        return curvature**2 * cov.ExpQuad(inputs, ls=2.0) + 4 * cov.Linear(inputs, c=0.0) + 4.0

    return GaussianProcess(kernel, curvature=1.0, noise=1.0).set_up(x).solver


def _whitener(solver: Any, p: np.ndarray, x: np.ndarray) -> np.ndarray:
    """The lower triangle W for which WᵀW is the precision of the runs' results."""
    return np.linalg.inv(np.linalg.cholesky(solver.covariance(p, x) + p[1] ** 2 * np.eye(len(x))))


def _draw(
    solver: Any, views: list[list[np.ndarray]], whiteners: np.ndarray, y: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """One draw at each new point. Energy is often a product of parameters, so logarithms are tried on both sides.

    Each view holds the inputs of the runs and of the new points, on one scale. `whiteners` is by view and choice.
    """
    if np.ptp(y) <= 1e-9 * np.abs(y).max():
        return np.full(len(views[0][1]), y.mean())
    scales = np.array([y, np.log(np.abs(y))] if y.min() * y.max() > 0 else [y])
    scores = stats.zscore(scales, axis=1)
    jacobians = -len(y) * np.log(scales.std(axis=1)) - np.arange(len(scales)) * scales.sum(axis=1)
    determinants = np.log(np.einsum("vcii->vci", whiteners)).sum(axis=2, keepdims=True)
    evidence = determinants - 0.5 * ((whiteners @ scores.T) ** 2).sum(axis=2) + jacobians
    view, choice, logged = np.unravel_index(evidence.argmax(), evidence.shape)
    (x, new), p, z, whitener = views[view], _CHOICES[choice], scores[logged], whiteners[view, choice]

    # A few runs can flatter the emulator: widen it by any excess in its leave-one-out errors, with Student tails.
    precision = whitener.T @ whitener
    excess = max(1.0, np.sqrt(np.mean((precision @ z) ** 2 / np.diag(precision))))
    mean, variance = solver.predict(p, x, z, new)
    sd = np.sqrt(variance + p[1] ** 2)
    errors = stats.t.ppf(rng.uniform(0.002, 0.998, len(new)), max(3, len(x) - x.shape[1] - 1))
    draws = scales[logged].mean() + scales[logged].std() * (mean + excess * sd * errors)
    if logged:
        return np.sign(y[0]) * np.exp(draws)
    return draws.clip(0 if y.min() == 0 else None, 0 if y.max() == 0 else None)

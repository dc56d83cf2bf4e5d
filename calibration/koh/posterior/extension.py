"""Carry draws of η and δ from a few x to many, at a cost that is linear in their number.

Given η at the runs' sites and the observed x, and δ at the observed x, the data say nothing more about either. Both
are then Gaussian processes in x conditioned on known values, and what a smooth kernel leaves unknown has low rank.
"""

from collections.abc import Mapping

import numpy as np
from scipy.linalg import solve_triangular

from calibration.koh.algebra import kernels
from calibration.koh.data import KERNELS, MeterData, emulator_vector
from calibration.koh.sites import locate

MANY = 200
"""Up to this many points, their whole covariance is quicker."""
TOLERANCE = 1e-5
"""The share of the largest unknown variance that is drawn point by point. It is the most by which a covariance errs."""


def applies(data: MeterData) -> bool:
    """Whether η and δ both have one of our kernels over the same x."""
    return data.emulator == "kernel" and not data.own_discrepancy and data.inputs == data.simulator_inputs


def unobserved_sites(data: MeterData) -> np.ndarray:
    """The x at which there are runs but no observation."""
    return data.sites[np.setdiff1d(np.arange(len(data.sites)), locate(data.x, data.sites)[1])]


def extend_eta(
    data: MeterData,
    theta: np.ndarray,
    hyper: Mapping[str, np.ndarray],
    at: np.ndarray,
    known: np.ndarray,
    x: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Draws (d, k) of η at `x`, from its `known` draws `at` points that include all the runs' sites."""
    distinct, first = np.unique(at, axis=0, return_index=True)
    sites, place = locate(x, distinct)
    runs, vectors = data.emulator_arrays(x[:0])["runs"], np.column_stack(emulator_vector(hyper, data.half_range))
    variances = [
        kernels.with_runs(runs, unit, vector, data.options)[0][0, -1]
        for unit, vector in zip(np.ascontiguousarray((theta - data.centre) / data.half_range), vectors, strict=True)
    ]
    values = (known[:, first] - data.level) / data.scale(distinct)
    lengths, nuggets = vectors[:, vectors.shape[1] - len(data.inputs) :], vectors[:, kernels.NUGGET_SITES] + data.jitter
    f = extend(data.site_points(sites), values, np.sqrt(variances), lengths, nuggets, data.kernel, rng)
    return data.level + data.scale(x) * f[:, place]


def extend(
    points: np.ndarray,
    known: np.ndarray,
    sds: np.ndarray,
    lengths: np.ndarray,
    nuggets: np.ndarray,
    kernel: str,
    rng: np.random.Generator,
) -> np.ndarray:
    """Draws (d, k) of processes with covariance sd²(C + nugget·I), each given its values at the first points.

    Args:
        points: (p, k).
        known: (d, a), the values at the first a points.
        sds: (d,).
        lengths: (d, p).
        nuggets: (d,).
        kernel: The name of C.
        rng: The source of randomness.
    """
    count, found = known.shape[1], np.empty((len(known), points.shape[1]))
    for draw, values in enumerate(known):
        if draw == 0 or nuggets[draw] != nuggets[draw - 1] or (lengths[draw] != lengths[draw - 1]).any():
            root, rest = _root(points, count, lengths[draw].copy(), KERNELS[kernel], nuggets[draw])
        given = solve_triangular(root[:count, :count], values, trans="T", check_finite=False)
        white = np.concatenate([given, sds[draw] * rng.standard_normal(len(root) - count)])
        found[draw] = white @ root + sds[draw] * rest * rng.standard_normal(len(rest))
    return found


def _root(
    points: np.ndarray, known: int, lengths: np.ndarray, code: float, nugget: float
) -> tuple[np.ndarray, np.ndarray]:
    """R and s with RᵀR + diag(s²) ≈ C + nugget·I, exactly so on the diagonal and for the first `known` points.

    This is Cholesky's method, pivoting on those points in turn and then on whichever has the most variance left.
    """
    count = points.shape[1]
    root, left = np.empty((known + count // 4, count)), np.ones(count)
    with_pivot = np.ascontiguousarray(np.column_stack([points, points[:, 0]]))
    for step in range(len(root)):
        pivot = step if step < known else left.argmax()
        if step == known:
            enough = TOLERANCE * left[pivot] + 0.01 * nugget
        if step >= known and left[pivot] <= enough:
            return root[:step], np.sqrt(left.clip(0) + nugget) * (np.arange(count) >= known)
        with_pivot[:, -1] = points[:, pivot]
        row = kernels.correlate(with_pivot, lengths, code, count)[0][0, :-1] - root[:step, pivot] @ root[:step]
        row[pivot] += nugget * (step < known)
        root[step] = row / np.sqrt(row[pivot])
        left -= root[step] ** 2
    # A rough kernel, or many inputs: the rank is high, and LAPACK is quicker.
    whole = kernels.correlate(points, lengths, code, 0)[0]
    whole[np.diag_indices(count)] += nugget
    return np.linalg.cholesky(whole).T, np.zeros(count)

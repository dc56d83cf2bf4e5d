"""The covariance over runs (K_t), over sites (K_x) and of the discrepancy, each with its adjoint.

The emulator's hyperparameters are one vector: sd, nugget over runs, nugget over sites, the prior sds of the constant
and linear coefficients, q lengths for θ, then p lengths for x. `options` holds the kernel's code and the jitter.
Points are stored one to a column.
"""

from typing import Any

import numpy as np

from calibration.backend.simd import WIDTH, exp_neg, fill, fma, load, sqrt, store, total
from calibration.koh.algebra.linalg import add, dot, dott, inner, tdot, whitener
from simulators.jit import jit

SD, NUGGET_RUNS, NUGGET_SITES, CONSTANT, LINEAR, LENGTHS = range(6)

type Correlation = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Correlations, their derivatives with respect to the squared distance, and the points divided by their lengths."""


@jit(inline="always")
def _shape(squares: Any, code: float) -> tuple[Any, Any]:
    """The correlation at these squared distances, and its derivative with respect to them."""
    if code == 0:  # squared exponential; the others are Matérn, with code = 2ν
        found = exp_neg(0.5 * squares)
        return found, -0.5 * found
    r = sqrt(code * squares)
    tail = exp_neg(r)
    if code == 5:
        return (1.0 + r + r * r / 3.0) * tail, -5 / 6 * (1.0 + r) * tail
    if code == 3:
        return (1.0 + r) * tail, -1.5 * tail
    return tail, -0.5 * tail / (r + 1e-100)


@jit
def correlate(points: np.ndarray, lengths: np.ndarray, code: float, first: int) -> Correlation:
    """The correlation of each point from `first` on with every point. `first` is 0 or the last point."""
    dimensions, count = points.shape
    scaled = np.empty((dimensions, count))
    for k in range(dimensions):
        for j in range(count):
            scaled[k, j] = points[k, j] * (1 / lengths[k])
    value, slope = np.empty((count - first, count)), np.empty((count - first, count))
    for i in range(first, count):
        for j in range(0, count, WIDTH):
            squares = fill(0.0)
            for k in range(dimensions):
                gap = load(scaled, k, j) - scaled[k, i]
                squares = fma(gap, gap, squares)
            found, rate = _shape(squares, code)
            store(value, i - first, j, found)
            store(slope, i - first, j, rate)
    return value, slope, scaled


@jit
def pull_lengths(parts: Correlation, bar: np.ndarray, factor: float, lengths: np.ndarray, out: np.ndarray) -> None:
    """Write to `out` the gradient for the lengths, where `bar` belongs to `factor` times the correlations."""
    _, slope, scaled = parts
    for k in range(len(scaled)):
        out[k] = 0.0
    for first in range(0, len(bar), 16):  # so many rows stay in the cache from one dimension to the next
        for k in range(len(scaled)):
            sums = fill(0.0)
            for i in range(first, min(first + 16, len(bar))):
                for j in range(0, len(bar), WIDTH):
                    gap = load(scaled, k, j) - scaled[k, i]
                    sums = fma(load(bar, i, j) * load(slope, i, j), gap * gap, sums)
            out[k] -= 2 * factor * total(sums) / lengths[k]


@jit
def over_runs(
    runs: np.ndarray, theta: np.ndarray, hyper: np.ndarray, options: np.ndarray
) -> tuple[np.ndarray, np.ndarray, Correlation]:
    """K_t = σ²(C + νI) + τ₀² + τ₁² tᵀt over the runs and then θ; with the points and C."""
    q, m = runs.shape
    points = np.empty((q, m + 1))
    for k in range(q):
        for j in range(m):
            points[k, j] = runs[k, j]
        points[k, m] = theta[k]
    parts = correlate(points, hyper[LENGTHS:], options[0], np.int64(0))
    variance, constant, linear = hyper[SD] ** 2, hyper[CONSTANT] ** 2, hyper[LINEAR] ** 2
    covariance, correlation = tdot(points, points), parts[0]
    for i in range(m + 1):
        for j in range(0, m + 1, WIDTH):
            store(covariance, i, j, variance * load(correlation, i, j) + constant + linear * load(covariance, i, j))
        covariance[i, i] += variance * hyper[NUGGET_RUNS] + options[1] * (variance + constant + linear)
    return covariance, points, parts


@jit
def with_runs(
    runs: np.ndarray, theta: np.ndarray, hyper: np.ndarray, options: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The last row of `over_runs`, without copying the runs; and the slopes that `pull_point` needs."""
    q, m = runs.shape
    variance, constant, linear = hyper[SD] ** 2, hyper[CONSTANT] ** 2, hyper[LINEAR] ** 2
    last, slope, inverse_lengths, own = np.empty((1, m + 1)), np.empty((1, m)), np.empty(q), 0.0
    for k in range(q):
        inverse_lengths[k] = 1 / hyper[LENGTHS + k]
        own += theta[k] * theta[k]
    for j in range(0, m, WIDTH):
        squares = gram = fill(0.0)
        for k in range(q):
            points = load(runs, k, j)
            gap = (points - theta[k]) * inverse_lengths[k]
            squares, gram = fma(gap, gap, squares), fma(points, theta[k], gram)
        found, rate = _shape(squares, options[0])
        store(last, 0, j, variance * found + constant + linear * gram)
        store(slope, 0, j, rate)
    last[0, m] = variance + constant + linear * own
    last[0, m] += variance * hyper[NUGGET_RUNS] + options[1] * (variance + constant + linear)
    return last, slope


@jit
def pull_point(
    runs: np.ndarray, theta: np.ndarray, slope: np.ndarray, bar: np.ndarray, hyper: np.ndarray, out: np.ndarray
) -> None:
    """Add to `out` the gradient for the first coordinates of θ, where the row `bar` belongs to `with_runs`' row."""
    m = runs.shape[1]
    for k in range(len(out)):
        stationary = linear = fill(0.0)
        for j in range(0, m, WIDTH):
            points, bars = load(runs, k, j), load(bar, 0, j)
            stationary = fma(bars * load(slope, 0, j), theta[k] - points, stationary)
            linear = fma(bars, points, linear)
        out[k] += 2 * (hyper[SD] / hyper[LENGTHS + k]) ** 2 * total(stationary)
        out[k] += hyper[LINEAR] ** 2 * (total(linear) + 2 * bar[0, m] * theta[k])


@jit
def rows_with_runs(runs: np.ndarray, thetas: np.ndarray, hyper: np.ndarray, options: np.ndarray) -> np.ndarray:
    """`with_runs` for each row of `thetas`."""
    rows = np.zeros((len(thetas), runs.shape[1] + 1))
    for i in range(len(thetas)):
        add(rows[i : i + 1], 1.0, with_runs(runs, thetas[i], hyper, options)[0])
    return rows


@jit
def pull_runs(
    points: np.ndarray,
    parts: Correlation,
    bar: np.ndarray,
    hyper: np.ndarray,
    options: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write to `out` the gradient for the hyperparameters of K_t."""
    trace, sums = 0.0, fill(0.0)
    for i in range(len(bar)):
        trace += bar[i, i]
        for j in range(0, len(bar), WIDTH):
            sums = sums + load(bar, i, j)
    jitter = options[1] * trace
    out[SD] = 2 * hyper[SD] * (inner(bar, parts[0]) + hyper[NUGGET_RUNS] * trace + jitter)
    out[NUGGET_RUNS] = hyper[SD] ** 2 * trace
    out[CONSTANT] = 2 * hyper[CONSTANT] * (total(sums) + jitter)
    out[LINEAR] = 2 * hyper[LINEAR] * (inner(dot(points, bar), points) + jitter)
    pull_lengths(parts, bar, hyper[SD] ** 2, hyper[LENGTHS:], out[LENGTHS:])


@jit
def over_sites(sites: np.ndarray, hyper: np.ndarray, options: np.ndarray) -> Correlation:
    """K_x = C + νI, in the place of C."""
    parts = correlate(sites, hyper[len(hyper) - len(sites) :], options[0], np.int64(0))
    for i in range(sites.shape[1]):
        parts[0][i, i] += hyper[NUGGET_SITES] + options[1]
    return parts


@jit
def pull_sites(parts: Correlation, bar: np.ndarray, hyper: np.ndarray, out: np.ndarray) -> None:
    """Write to `out` the gradient for the hyperparameters of K_x."""
    out[NUGGET_SITES] = 0.0
    for i in range(len(bar)):
        out[NUGGET_SITES] += bar[i, i]
    start = len(hyper) - len(parts[2])
    pull_lengths(parts, bar, 1.0, hyper[start:], out[start:])


@jit
def orthogonalise(correlation: np.ndarray, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The correlation C of δ given that Gᵀδ = 0, and the M for which that is M C Mᵀ (Plumlee 2017)."""
    count, rank = directions.shape
    pushed = dot(correlation, directions)
    gram = tdot(directions, pushed)
    for k in range(rank):
        gram[k, k] += 1e-8
    root, _ = whitener(gram, rank)
    white = dott(pushed, root)
    projector = np.zeros((count, count))
    for i in range(count):
        projector[i, i] = 1.0
    conditioned = add(add(np.zeros((count, count)), 1.0, correlation), -1.0, dott(white, white))
    return conditioned, add(projector, -1.0, dott(dot(white, root), directions))

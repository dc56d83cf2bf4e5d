"""The density of the observations, given the emulator's mean and covariance at θ.

Its parameters are one vector: ρ, λ, δ's sd, δ's lengths and, for a user's own kernel, its o × o covariance.
"""

import numpy as np

from calibration.backend.simd import WIDTH, fill, fma, load, store, total
from calibration.jit import jit
from calibration.koh.algebra.kernels import correlate, orthogonalise, pull_lengths
from calibration.koh.algebra.linalg import dot, inner, inverse, solve, tdot, whitener

RHO, LAMBDA, DELTA_SD, DELTA_LENGTHS = range(4)
Z, LEVEL, SCALE, WEIGHT, SIZE = range(5)
LOG_TWO_PI = np.log(2 * np.pi)

type Observed = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
"""Five rows (z, the level and scale with which η = level + scale·f, the weights of the noise and of δ); δ's inputs;
the directions to which δ is orthogonal; and the options."""


@jit
def observe(
    mean: np.ndarray, covariance: np.ndarray, hyper: np.ndarray, observed: Observed, out: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    """log N(z | ρη, ρ² cov η + K_δ + λW²), with its adjoints for `mean` (a row) and `covariance` of f.

    The gradient for `hyper` is written to `out`.
    """
    table, inputs, directions, options = observed
    o, rho, sd, own = table.shape[1], hyper[RHO], hyper[DELTA_SD], DELTA_LENGTHS + len(inputs)
    parts = correlate(inputs, hyper[DELTA_LENGTHS:], options[0], np.int64(0))
    delta = projector = parts[0]
    if directions.size:
        delta, projector = orthogonalise(delta, directions)
    whole, eta, residual = np.empty((o, o)), np.empty((len(mean), o)), np.empty((len(mean), o))
    for j in range(0, o, WIDTH):
        scales, sizes = load(table, SCALE, j), load(table, SIZE, j)
        expected = load(table, LEVEL, j) + scales * load(mean, 0, j)
        store(eta, 0, j, expected)
        store(residual, 0, j, load(table, Z, j) - rho * expected)
        for i in range(o):
            of_eta = rho * rho * table[SCALE, i] * scales * load(covariance, i, j)
            store(whole, i, j, of_eta + sd * sd * table[SIZE, i] * sizes * load(delta, i, j))
    for i in range(o):
        whole[i, i] += hyper[LAMBDA] * table[WEIGHT, i] ** 2
    for k in range(len(hyper) - own):
        whole[k // o, k % o] += hyper[own + k]
    root, log_determinant = whitener(whole, o)
    white, alpha = solve(root, residual)
    precision = inverse(root)

    mean_bar, covariance_bar, delta_bar = np.empty((len(mean), o)), np.empty((o, o)), np.empty((o, o))
    spread = fill(0.0)
    for j in range(0, o, WIDTH):
        scales, sizes, alphas = load(table, SCALE, j), load(table, SIZE, j), load(alpha, 0, j)
        store(mean_bar, 0, j, rho * scales * alphas)
        for i in range(o):
            bar = 0.5 * (alpha[0, i] * alphas - load(precision, i, j))
            store(covariance_bar, i, j, rho * rho * table[SCALE, i] * scales * bar)
            store(delta_bar, i, j, table[SIZE, i] * sizes * bar)
            spread = fma(table[SCALE, i] * scales * bar, load(covariance, i, j), spread)
    out[RHO], out[LAMBDA] = 2 * rho * total(spread) + inner(alpha, eta), 0.0
    for i in range(o):
        out[LAMBDA] += 0.5 * (alpha[0, i] ** 2 - precision[i, i]) * table[WEIGHT, i] ** 2
    for k in range(len(hyper) - own):
        out[own + k] = 0.5 * (alpha[0, k // o] * alpha[0, k % o] - precision[k // o, k % o])
    out[DELTA_SD] = 2 * sd * inner(delta_bar, delta)
    if directions.size:
        delta_bar = tdot(projector, dot(delta_bar, projector))
    pull_lengths(parts, delta_bar, sd * sd, hyper[DELTA_LENGTHS:], out[DELTA_LENGTHS:])
    return -0.5 * (inner(white, white) + log_determinant + o * LOG_TWO_PI), mean_bar, covariance_bar

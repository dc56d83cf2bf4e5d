"""The density of the observations, given the emulator's mean and covariance at θ.

Its parameters are one vector: ρ, λ, δ's sd, δ's lengths, the sd of each further term, each observation's noise factor
if the tails are heavy and, for a user's own kernel, δ's o × o covariance.
"""

import numpy as np

from calibration.backend.simd import WIDTH, fill, fma, load, store, total
from calibration.koh.algebra.kernels import correlate, orthogonalise, pull_lengths
from calibration.koh.algebra.linalg import add, dot, inner, inverse, tdot, whitener
from calibration.koh.algebra.small import solve_row
from simulators.jit import jit

RHO, LAMBDA, DELTA_SD, DELTA_LENGTHS = range(4)
LEVEL, SCALE, WEIGHT, SIZE = range(4)
TERMS, FACTORS = 2, 3
LOG_TWO_PI = np.log(2 * np.pi)

type Observed = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]
"""z; four rows (the level and scale with which η = level + scale·f, the weights of the noise and of δ); δ's inputs; the
directions to which δ is orthogonal; the terms' covariances, of which any beyond the sds has an sd of 1; the noise's
correlation, or nothing; and the options, which after the kernel's give the numbers of sds and of factors."""


@jit
def observe(
    mean: np.ndarray, covariance: np.ndarray, hyper: np.ndarray, observed: Observed, out: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    """log N(z | ρη, ρ² cov η + K_δ + terms + noise), with its adjoints for `mean` (a row) and `covariance` of f.

    The gradient for `hyper` is written to `out`.
    """
    z, table, inputs, directions, terms, correlation, options = observed
    o, rho, sd, sds = len(z), hyper[RHO], hyper[DELTA_SD], DELTA_LENGTHS + len(inputs)
    factors = sds + int(options[TERMS])
    own = factors + int(options[FACTORS])
    parts = correlate(inputs, hyper[DELTA_LENGTHS:], options[0], np.int64(0))
    delta = projector = parts[0]
    if directions.size:
        delta, projector = orthogonalise(delta, directions)
    whole, residual, noise = np.empty((o, o)), np.empty((1, o)), np.empty(o)
    for i in range(o):
        residual[0, i] = z[i] - rho * (table[LEVEL, i] + table[SCALE, i] * mean[0, i])
        noise[i] = table[WEIGHT, i] * (np.sqrt(hyper[factors + i]) if own > factors else 1.0)
        for j in range(0, o, WIDTH):
            of_eta = rho * rho * table[SCALE, i] * load(table, SCALE, j) * load(covariance, i, j)
            store(whole, i, j, of_eta + sd * sd * table[SIZE, i] * load(table, SIZE, j) * load(delta, i, j))
    for i in range(o):
        whole[i, i] += hyper[LAMBDA] * noise[i] ** 2
        for j in range(len(correlation)):
            whole[i, j] += hyper[LAMBDA] * noise[i] * noise[j] * correlation[i, j] * (i != j)
    for k in range(len(terms)):
        add(whole, hyper[sds + k] ** 2 if sds + k < factors else 1.0, terms[k])
    for k in range(len(hyper) - own):
        whole[k // o, k % o] += hyper[own + k]
    root, log_determinant = whitener(whole, o)
    white, alpha = solve_row(root, residual)

    bar, mean_bar, covariance_bar, delta_bar = inverse(root), np.empty((1, o)), np.empty((o, o)), whole
    spread, out[RHO], out[LAMBDA] = fill(0.0), 0.0, 0.0
    for i in range(o):
        for j in range(0, o, WIDTH):
            bars, scales = 0.5 * (alpha[0, i] * load(alpha, 0, j) - load(bar, i, j)), load(table, SCALE, j)
            store(bar, i, j, bars)
            store(covariance_bar, i, j, rho * rho * table[SCALE, i] * scales * bars)
            store(delta_bar, i, j, table[SIZE, i] * load(table, SIZE, j) * bars)
            spread = fma(table[SCALE, i] * scales * bars, load(covariance, i, j), spread)
        mean_bar[0, i] = rho * table[SCALE, i] * alpha[0, i]
        out[RHO] += alpha[0, i] * (table[LEVEL, i] + table[SCALE, i] * mean[0, i])
    out[RHO] += 2 * rho * total(spread)
    for i in range(o):
        row = bar[i, i] * noise[i]
        for j in range(len(correlation)):
            row += bar[i, j] * noise[j] * correlation[i, j] * (i != j)
        out[LAMBDA] += row * noise[i]
        if own > factors:
            out[factors + i] = hyper[LAMBDA] * row * noise[i] / hyper[factors + i]
    for k in range(factors - sds):
        out[sds + k] = 2 * hyper[sds + k] * inner(bar, terms[k])
    for k in range(len(hyper) - own):
        out[own + k] = bar[k // o, k % o]
    out[DELTA_SD] = 2 * sd * inner(delta_bar, delta)
    if directions.size:
        delta_bar = tdot(projector, dot(delta_bar, projector))
    pull_lengths(parts, delta_bar, sd * sd, hyper[DELTA_LENGTHS:], out[DELTA_LENGTHS:])
    return -0.5 * (inner(white, white) + log_determinant + o * LOG_TWO_PI), mean_bar, covariance_bar

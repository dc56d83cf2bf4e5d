"""The engine's model as one dense Gaussian over every run and observation, written with `pm.gp.cov`.

It is the reference for the tests and the baseline for timings, and shares no algebra with the engine.
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

KERNELS = {
    "squared-exponential": pm.gp.cov.ExpQuad,
    "matern52": pm.gp.cov.Matern52,
    "matern32": pm.gp.cov.Matern32,
    "matern12": pm.gp.cov.Matern12,
}


def rows_of(data):
    """The run, θ, x and output of each row of the runs."""
    m, n = data.y.shape
    run = np.repeat(np.arange(m), n)
    return run, data.theta[run], np.tile(data.sites, (m, 1)) if data.is_grid else data.sites[data.where], data.y.ravel()


def eta_covariance(data, v, x):
    """The covariance of η at the rows of the runs and then at (x, θ), with `v` the variables by name."""
    run, run_theta, run_x, _ = rows_of(data)
    run, x = np.r_[run, np.full(len(x), -1)], np.vstack([run_x, x])
    theta = pt.concatenate([run_theta, pt.tile(v["theta"], (len(x) - len(run_x), 1))])
    unit, kernel = (theta - data.centre) / data.half_range, KERNELS[data.kernel]
    variance, (constant, linear) = v["eta_sd"] ** 2, (v["beta_sd"][0] ** 2, v["beta_sd"][1] ** 2)
    nugget = variance * v["eta_nugget_theta"] + data.jitter * (variance + constant + linear)
    over_theta = (
        variance * kernel(len(data.parameters), ls=v["eta_length_theta"])(theta)
        + constant
        + linear * pm.gp.cov.Linear(len(data.parameters), 0)(unit)
        + nugget * (run[:, None] == run)
    )
    over_x = kernel(x.shape[1], ls=v["eta_length_x"])(x)
    over_x += (v["eta_nugget_x"] + data.jitter) * (x[:, None] == x).all(axis=2)
    return over_theta * over_x * np.outer(data.scale(x), data.scale(x))


def delta_covariance(data, v, x, weights):
    """The covariance of δ at `x`, whose first rows are the observed x."""
    covariance = KERNELS[data.kernel](x.shape[1], ls=v["delta_length"])(x)
    if rank := data.directions.shape[1]:
        pushed = covariance[:, : len(data.z)] @ data.directions
        gram = data.directions.T @ pushed[: len(data.z)] + 1e-8 * np.eye(rank)
        covariance -= pushed @ pt.linalg.solve(gram, pushed.T)
    return v["delta_sd"] ** 2 * covariance * np.outer(weights, weights)


def error_covariance(data, v):
    """The covariance of the noise and the further terms."""
    sds = data.noise_weights * (v["noise_factor"] ** 0.5 if data.degrees_of_freedom else 1)
    correlation = data.noise_correlation if data.noise_correlation.size else np.eye(len(data.z))
    covariance = v["lambda"] * sds[:, None] * correlation * sds[None]
    for place, term in enumerate(data.term_covariances):
        covariance += term * (v["term_sd"][place] ** 2 if place < len(data.terms) else 1)
    return covariance


def log_likelihood(data, v):
    """log p(runs, observations)."""
    y = rows_of(data)[-1]
    factor = pt.concatenate([np.ones(len(y)), v["rho"] * np.ones(len(data.z))])
    covariance = eta_covariance(data, v, data.x) * pt.outer(factor, factor)
    error = delta_covariance(data, v, data.x, data.delta_weights) + error_covariance(data, v)
    covariance = covariance[len(y) :, len(y) :].inc(error)
    return pm.logp(pm.MvNormal.dist(data.level * factor, covariance), np.r_[y, data.z])


def log_density_function(model, mode):
    """A function from a one-meter model's unconstrained variables to its log density and each gradient."""
    (likelihood,) = model.replace_rvs_by_values([log_likelihood(model.problem.meter(), model.named_vars)])
    logp = model.logp(vars=model.free_RVs) + likelihood
    return pm.compile(model.value_vars, [logp, *pt.grad(logp, model.value_vars)], mode=mode)

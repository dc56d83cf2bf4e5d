"""The compiled algebra against one dense Gaussian built with `pm.gp.cov`."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytensor
import pytensor.tensor as pt
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import integrate, stats

from benchmarks import dense
from calibration import Meter, Prior, build_model
from calibration.backend.density import Density
from calibration.backend.graph import INTERPRETED
from calibration.koh import Term
from calibration.koh.algebra import likelihood
from calibration.koh.data import KERNELS, OBSERVATIONS, emulator_vector
from calibration.koh.emulators.kernel import KernelEmulator
from calibration.koh.posterior.conditioning import Draws, draw_beta, predict
from calibration.koh.posterior.pointwise import conditionals
from calibration.koh.problem import Problem
from calibration.koh.tables.reading import read_meter


def random_case(seed, layout="grid", kernel="squared-exponential", rank=0, errors=False):
    """A well-conditioned meter, and a value for each variable. `errors` adds every option of the noise."""
    rng = np.random.default_rng(seed)
    q, p, n = rng.integers(1, 4), rng.integers(1, 3), rng.integers(3, 7)
    theta = pd.DataFrame(rng.uniform(1, 4, (q + rng.integers(2, 6), q))).add_prefix("t")
    x = pd.DataFrame(rng.uniform(-5, 5, (n, p))).add_prefix("x")
    runs = theta.merge(x, how="cross")
    if layout == "dense":
        runs = runs.sample(frac=0.6, random_state=seed)
        runs[list(x)] += rng.normal(0, 1, (len(runs), p)) * (rng.random((len(runs), 1)) < 0.5)
        runs[list(theta)] += rng.normal(0, 0.3, (len(runs), q)) * (rng.random((len(runs), 1)) < 0.7)
    seen = x if layout == "grid" else pd.concat([x.iloc[[0, 0, 1]], x.iloc[:2] + 0.7], ignore_index=True)
    observations, runs = (table.assign(y=rng.normal(3, 1, len(table))) for table in (seen, runs))
    weights = dict(zip(("noise_weights", "discrepancy_weights"), rng.uniform(0.5, 2, (2, len(seen))), strict=True))
    if errors:
        known, *terms = (half @ half.T / 4 for half in rng.normal(size=(4, len(seen), len(seen) + 1)))
        named = {
            name: Term(*pair)
            for name, *pair in zip("abc", terms, [Prior.uniform(0, 1), 0.7, Prior.uniform(0, 2)], strict=True)
        }
        weights |= {"noise_weights": None, "covariance": known, "terms": named, "degrees_of_freedom": 4}
    data, _ = read_meter(Meter("z", observations, runs, output="y", basis=False, **weights), "", kernel)
    sizes = {"theta": q, "eta_length_theta": q, "eta_length_x": p, "delta_length": p, "beta_sd": 2}
    sizes |= {"term_sd": 2, "noise_factor": len(seen)} if errors else {}
    names = ("rho", "lambda", "delta_sd", "eta_sd", "eta_nugget_theta", "eta_nugget_x", *sizes)
    values = {
        name: np.asarray(rng.uniform(0.5, 2, sizes.get(name, ()))) / (20 if "nugget" in name else 1) for name in names
    }
    return replace(data, directions=rng.normal(size=(len(seen), rank))), values


def fast_parameters(data, v):
    unit = (v["theta"] - data.centre) / data.half_range
    return [unit], emulator_vector(v, data.half_range), [v[name] for name in OBSERVATIONS if name in v]


@settings(max_examples=8)
@given(
    st.integers(0, 10**6),
    st.sampled_from(["grid", "elsewhere", "dense"]),
    st.sampled_from(["squared-exponential", "matern52", "matern32"]),
    st.integers(0, 2),
    st.booleans(),
)
@example(1, "grid", "matern52", 1, True)
@example(2, "dense", "matern32", 0, True)
@example(3, "elsewhere", "squared-exponential", 0, False)
def test_likelihood_and_gradient_match_dense_algebra(seed, layout, kernel, rank, errors):
    data, values = random_case(seed, layout, kernel, rank, errors)
    v = {name: pt.tensor(shape=value.shape) for name, value in values.items()}
    logp = dense.log_likelihood(data, v)
    reference = pytensor.function(list(v.values()), [logp, *pt.grad(logp, list(v.values()))], mode=INTERPRETED)
    expected, *parts = reference(*values.values())
    gradients = dict(zip(values, parts, strict=True))

    theta, hyper, rest = fast_parameters(data, values)
    arrays = data.emulator_arrays(data.x) | data.observation_arrays()
    value, gradient = likelihood.joint(data.layout)(np.hstack(theta + hyper + rest), *arrays.values())

    in_units = [gradients["theta"] * data.half_range, *emulator_vector(gradients, 1 / data.half_range)]
    wanted = np.hstack([*in_units, *(gradients[name] for name in OBSERVATIONS if name in v)])
    assert value == pytest.approx(expected, rel=1e-7)
    assert np.linalg.norm(gradient - wanted) <= 1e-7 * np.linalg.norm(wanted)


@given(st.integers(0, 10**6), st.sampled_from(["grid", "elsewhere", "dense"]), st.sampled_from(list(KERNELS)))
def test_held_likelihood_is_the_joint_one_less_that_of_the_runs(seed, layout, kernel):
    data, values = random_case(seed, layout, kernel)
    theta, hyper, rest = map(np.hstack, fast_parameters(data, values))
    arrays, observed, alone = data.emulator_arrays(data.x), data.observation_arrays(), data.without_observations()
    joint, gradient = likelihood.joint(data.layout)(np.r_[theta, hyper, rest], *arrays.values(), *observed.values())
    of_runs, _ = likelihood.joint(data.layout)(
        np.r_[theta, hyper, rest[:3]], *(alone.emulator_arrays(alone.x) | alone.observation_arrays()).values()
    )
    factored = KernelEmulator(data, values).arrays()
    held, slope = likelihood.held(data.layout)(np.r_[theta, rest], *factored.values())
    assert held == pytest.approx(joint - of_runs, rel=1e-8)
    np.testing.assert_allclose(slope, np.r_[gradient[: len(theta)], gradient[-len(rest) :]], rtol=1e-7, atol=1e-9)


def test_matern12_matches_dense_algebra_and_finite_differences():
    # PyMC adds 1e-12 under its square root, which moves this kernel's diagonal by 1e-6.
    data, values = random_case(3, "elsewhere", "matern12")
    point = np.hstack([part for group in fast_parameters(data, values) for part in group])
    arrays = (data.emulator_arrays(data.x) | data.observation_arrays()).values()
    value, gradient = likelihood.joint(data.layout)(point, *arrays)
    assert value == pytest.approx(dense.log_likelihood(data, values).eval(mode=INTERPRETED), rel=1e-4)
    steps = 1e-6 * np.eye(len(point))
    slopes = [
        (likelihood.joint(data.layout)(point + h, *arrays)[0] - likelihood.joint(data.layout)(point - h, *arrays)[0])
        / 2e-6
        for h in steps
    ]
    np.testing.assert_allclose(gradient, slopes, rtol=1e-5, atol=1e-6)


def test_the_whole_model_matches_dense_algebra(toy):
    model = build_model(toy.observations(), toy.runs(6))
    point = {value.name: np.asarray(model.initial_point()[value.name]) + 0.3 for value in model.value_vars}
    point |= {"eta_nugget_theta_log__": np.array(-4.0), "eta_nugget_x_log__": np.array(-4.0)}
    expected, *gradients = dense.log_density_function(model, INTERPRETED)(*point.values())
    density = Density(model, point)
    value, gradient = density(density.flatten(point))
    assert value == pytest.approx(expected, rel=1e-7)
    np.testing.assert_allclose(gradient, np.hstack(gradients), rtol=1e-7, atol=1e-7)


def condition(mean, covariance, known, values):
    gain = np.linalg.solve(covariance[:known, :known], covariance[:known, known:]).T
    return mean[known:] + gain @ (values - mean[:known]), covariance[known:, known:] - gain @ covariance[:known, known:]


def repeated(data, values, count):
    problem = Problem({"z": data}, dict.fromkeys(data.parameters), "joint", "gp", ())
    return Draws(problem, data, {name: np.repeat(value[None], count, axis=0) for name, value in values.items()})


@settings(max_examples=10)
@given(st.integers(0, 10**6), st.sampled_from(["grid", "dense"]))
def test_emulator_matches_dense_conditioning(seed, layout):
    data, values = random_case(seed, layout)
    x, y = np.vstack([data.sites[:2], data.sites[:2] + 0.4]), data.y.ravel()
    prior = dense.eta_covariance(data, values, x).eval(mode=INTERPRETED)
    expected = condition(np.full(len(prior), data.level), prior, len(y), y)
    found = KernelEmulator(data, values).eta(values["theta"][None], x)
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours[0], theirs, rtol=1e-7, atol=1e-9)


@pytest.mark.parametrize(
    ("layout", "rank", "errors"), [("grid", 0, True), ("elsewhere", 1, False), ("dense", 0, False)]
)
def test_joint_draws_match_dense_conditioning(layout, rank, errors):
    data, values = random_case(5, layout, rank=rank, errors=errors)
    new, y, o, count = data.sites[:2] + 0.5, data.y.ravel(), len(data.z), 40_000
    x = np.vstack([data.x, new])
    weights = data.delta_weights[np.r_[np.arange(o), data.nearest(new)]]
    eta = dense.eta_covariance(data, values, x).eval(mode=INTERPRETED)
    delta = dense.delta_covariance(data, values, x, weights).eval(mode=INTERPRETED)
    # The sources are η at every row, δ at every x, and the noise; the rest are sums of them.
    sources = pt.linalg.block_diag(eta, delta, dense.error_covariance(data, values)).eval(mode=INTERPRETED)
    of_eta, of_delta, of_noise = np.split(np.eye(len(sources)), [len(eta), len(eta) + len(delta)])
    seen = values["rho"] * of_eta[len(y) : len(y) + o] + of_delta[:o] + of_noise
    sums = np.vstack([of_eta[: len(y)], seen, of_eta[-2:], of_delta[-2:]])
    level = data.level * of_eta.sum(axis=0)
    mean, covariance = condition(sums @ level, sums @ sources @ sums.T, len(y) + o, np.r_[y, data.z])

    drawn = predict(repeated(data, values, count), pd.DataFrame(new, columns=data.inputs), count, seed=0)
    both, sds = np.hstack([drawn.eta, drawn.delta]), np.sqrt(np.diag(covariance))
    np.testing.assert_allclose((both.mean(axis=0) - mean) / sds, 0, atol=0.02)
    np.testing.assert_allclose((np.cov(both.T) - covariance) / np.outer(sds, sds), 0, atol=0.03)
    np.testing.assert_allclose(drawn.process, values["rho"] * drawn.eta + drawn.delta)
    noise = np.sqrt(values["lambda"]) * data.noise_weights[data.nearest(new)]
    quartile = (stats.t(4) if errors else stats.norm).ppf(0.75)
    np.testing.assert_allclose(np.median(abs(drawn.observation - drawn.process), axis=0), quartile * noise, rtol=0.03)


@pytest.mark.parametrize("layout", ["grid", "dense"])
def test_beta_is_the_regression_on_theta_when_the_rest_of_the_gp_vanishes(layout):
    data, values = random_case(2, layout)
    slopes = np.arange(1.0, len(data.parameters) + 1)
    y = np.broadcast_to(7 + ((data.theta - data.centre) @ slopes)[:, None], data.y.shape)
    data = replace(data, y=y, tilt=0 * data.tilt, level=6.0)
    smooth = {"eta_sd": 1e-3, "eta_nugget_x": 1e-6, "eta_length_x": 1e3 * values["eta_length_x"], "lambda": 1e4}
    beta = draw_beta(
        repeated(data, values | {k: np.asarray(v) for k, v in smooth.items()}, 200), np.random.default_rng(0)
    )
    np.testing.assert_allclose(beta.mean(axis=0), [7, *slopes], atol=0.02)


@pytest.mark.parametrize("layout", ["grid", "dense"])
def test_leave_one_out_matches_refitting(layout):
    data, values = random_case(4, layout)
    mean, sd = KernelEmulator(data, values).leave_one_out()
    run = dense.rows_of(data)[1]
    out = (run == run[0]).all(axis=1)
    order = np.argsort(out, kind="stable")
    prior = dense.eta_covariance(data, values, data.x[:1]).eval(mode=INTERPRETED)[np.ix_(order, order)]
    expected, covariance = condition(np.full(len(run), data.level), prior, (~out).sum(), data.y.ravel()[~out])
    np.testing.assert_allclose(mean.ravel()[out], expected, rtol=1e-7)
    np.testing.assert_allclose(sd.ravel()[out], np.sqrt(np.diag(covariance)), rtol=1e-7)


@pytest.mark.parametrize("correlated", [True, False])
def test_each_observation_given_the_others_integrates_out_its_heavy_tail(correlated):
    data, values = random_case(6, errors=True)
    data = replace(data, z=data.z + 30 * (np.arange(len(data.z)) == 1))
    data = data if correlated else replace(data, noise_correlation=np.zeros((0, 0)))
    draws = repeated(data, values, 1)
    parts = (*draws.eta(data.x), draws.delta(data.x, data.delta_weights)(draws))

    def density(log_factor, point):
        factors, others = draws.noise_factors.copy(), np.arange(len(data.z)) != point
        factors[0, point] = np.exp(log_factor)
        (mean,), (covariance,) = draws.observed(*parts, factors)
        rest = stats.multivariate_normal.logpdf(data.z[others], mean[others], covariance[np.ix_(others, others)])
        prior = stats.invgamma.logpdf(factors[0, point], 2, scale=2) + log_factor
        return np.exp(stats.multivariate_normal.logpdf(data.z, mean, covariance) - rest + prior)

    expected = [np.log(integrate.quad(density, -5, 16, (point,), epsabs=0, epsrel=1e-4)[0]) for point in (0, 1)]
    found = conditionals(draws, *draws.observed(*parts)).log_density(data.z)[0, :2]
    np.testing.assert_allclose(found, expected, atol=0.01)

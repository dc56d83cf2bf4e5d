"""The likelihood inside a user's model, and results as ArviZ reads them."""

import pickle

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytensor
import pytest
from scipy import special, stats

import calibration as koh
from calibration import checks
from calibration.backend.graph import INTERPRETED
from calibration.priors import as_prior

X = np.linspace(1, 3, 6)
KNOWN = {"rho": 1, "lambda": 0.5**2, "delta_sd": 0.3, "delta_length": 1.0}
ERRORS = 0.5**2 * np.eye(6) + 0.3**2 * np.exp(-0.5 * np.subtract.outer(X, X) ** 2)


@pytest.fixture(scope="module")
def runs():
    """A linear simulator, so that the posterior of normal priors is known exactly."""
    table = pd.MultiIndex.from_product([np.linspace(-2, 6, 5), [-1, 0, 1], X], names=["loss", "base", "x"]).to_frame(
        False
    )
    return table.assign(use=table["loss"] * table["x"] + table["base"])


def home(loss, seed):
    return pd.DataFrame({"use": np.random.default_rng(seed).multivariate_normal(loss * X, ERRORS), "x": X})


@pytest.fixture(scope="module")
def pooled(runs):
    homes = {"a": home(1.5, 0), "b": home(2.5, 1), "c": home(3, 2)}
    with pm.Model() as model:
        stock = pm.Normal("stock", 2, 1)
        for name, observations in homes.items():
            loss = pm.Normal(f"loss_{name}", stock, 0.5)
            koh.observe(name, observations, runs, output="use", theta={"loss": loss, "base": 0}, priors=KNOWN)
    prior = np.ones((4, 4)) + 0.25 * np.diag([0, 1, 1, 1])
    pull = X @ np.linalg.inv(ERRORS)
    covariance = np.linalg.inv(np.linalg.inv(prior) + pull @ X * np.diag([0, 1, 1, 1]))
    mean = covariance @ (np.linalg.solve(prior, np.full(4, 2.0)) + np.r_[0, *(pull @ h["use"] for h in homes.values())])
    return model, koh.fit(model), mean, covariance


def test_the_pooled_posterior_matches_dense_algebra(pooled):
    _, result, mean, covariance = pooled
    draws, sds = np.column_stack([result.draws("a").own["stock"], result.theta]), np.sqrt(np.diag(covariance))
    assert list(result.theta) == ["loss_a", "loss_b", "loss_c"]
    np.testing.assert_allclose((draws.mean(axis=0) - mean) / sds, 0, atol=0.1)
    np.testing.assert_allclose((np.cov(draws.T) - covariance) / np.outer(sds, sds), 0, atol=0.13)
    assert result.priors["loss_a"].sd == pytest.approx(np.sqrt(1.25), rel=0.03)


def test_a_pooled_result_is_stored_checked_and_scored_as_any_other(pooled, tmp_path):
    result = pooled[1]
    result.save(tmp_path / "result")
    loaded = koh.load(tmp_path / "result")
    assert loaded.predict({"x": [2.0]}, "b").eta.mean() == pytest.approx(2 * result.theta["loss_b"].mean(), rel=0.01)
    assert az.loo(loaded.tree).n_data_points == 18
    assert checks.check_identifiability(loaded).sentence == "Learned from the observations: loss_a, loss_b and loss_c."
    assert pickle.loads(pickle.dumps(result)).theta.equals(result.theta)


@pytest.mark.filterwarnings("ignore")
def test_pymc_samples_and_simulates_with_it(runs):
    observations, pull = home(2.5, 1), X @ np.linalg.inv(ERRORS)
    quiet = {"random_seed": 0, "progressbar": False, "compile_kwargs": {"mode": INTERPRETED}}
    with pm.Model() as model, pytensor.config.change_flags(mode=INTERPRETED):
        koh.observe("z", observations, runs, theta={"loss": pm.Normal("loss", 2, 1), "base": 0}, priors=KNOWN)
        drawn = pm.sample_smc(150, chains=2, cores=1, compute_convergence_checks=False, **quiet)
        with pm.do(model, {"loss": 3.0}):
            simulated = pm.sample_prior_predictive(500, random_seed=0)["prior_predictive"]["z"].values[0]
    loss = koh.from_draws(model, drawn).theta["loss"]
    assert loss.mean() == pytest.approx((2 + pull @ observations["use"]) / (1 + pull @ X), abs=0.04)
    assert loss.std() == pytest.approx((1 + pull @ X) ** -0.5, rel=0.2)
    np.testing.assert_allclose(simulated.mean(axis=0), 3 * X, atol=0.1)
    np.testing.assert_allclose(np.cov(simulated.T), ERRORS, atol=0.07)


def test_random_parents_are_part_of_the_model(runs):
    with pm.Model():
        shared = pm.Normal("shared", 2, 1)
        loss = pm.Normal("loss", shared, 0.3)
    assert as_prior(loss).quantile([0.05, 0.95]) == pytest.approx(2 + np.array([-1.645, 1.645]) * 1.09**0.5, abs=0.04)
    priors = KNOWN | {"lambda": 1e6, "loss": loss, "base": pm.Normal.dist(0.2 * (shared - 2), 0.1)}
    theta = koh.calibrate(home(2, 0), runs, output="use", priors=priors, method="two-stage").theta
    assert theta["loss"].std() == pytest.approx(1.09**0.5, rel=0.1)
    assert theta.corr().iloc[0, 1] == pytest.approx(0.2 / (1.09 * 0.05) ** 0.5, abs=0.04)


def test_a_mixture_is_one_prior_and_not_a_model():
    mixture = pm.Mixture.dist([0.5, 0.5], [pm.Normal.dist(0, 1), pm.Normal.dist(4, 1)])
    assert as_prior(mixture).cdf(1) == pytest.approx(stats.norm.cdf([1, -3]).mean(), abs=1e-3)


def test_build_model_joins_the_current_model_and_do_reaches_the_likelihood(runs):
    observations = home(2.5, 1)
    with pm.Model() as model:
        assert koh.build_model(observations, runs, priors=KNOWN, method="two-stage") is model
    result = koh.fit(pm.do(model, {"base": 1.0}), chains=2)
    pull = X @ np.linalg.inv(ERRORS)
    assert list(result.theta) == ["loss"]
    assert result.theta["loss"].mean() == pytest.approx(pull @ (observations["use"] - 1) / (pull @ X), abs=0.02)


def test_loo_agrees_with_leaving_each_point_out_and_scores_no_added_term(runs):
    observations = home(2.5, 1)
    priors = KNOWN | {"loss": koh.Prior.normal(2, 0.8), "base": 0}
    with koh.build_model(observations, runs, priors=priors, method="two-stage") as model:
        pm.Normal("gauge", model["loss"], 0.6, observed=2.0)
    tree = koh.fit(model).tree
    covariance, z = ERRORS + np.outer(X, X) / (0.8**-2 + 0.6**-2), observations["use"].to_numpy()
    rest = [stats.multivariate_normal.logpdf(z[k], 2 * X[k], covariance[np.ix_(k, k)]) for k in ~np.eye(6, dtype=bool)]
    expected = stats.multivariate_normal.logpdf(z, 2 * X, covariance) - np.array(rest)
    np.testing.assert_allclose(az.loo(tree, pointwise=True).elpd_i, expected, atol=0.05)
    gauge = stats.norm.logpdf(2.0, tree["posterior"]["loss"], 0.6)
    np.testing.assert_allclose(tree["log_prior"]["gauge"], gauge, atol=1e-6)


def test_the_tree_has_every_group_that_arviz_reads(toy, result):
    tree, z = result.tree, toy.observations()["y"].to_numpy()
    assert "log_likelihood" not in result.fit.tree.children
    np.testing.assert_array_equal(tree["observed_data"]["z"], z)
    assert float(tree["prior"]["a"].std()) == pytest.approx(result.priors["a"].sd, rel=0.1)
    spreads = [
        tree[group]["z"].std(["chain", "draw"]).values[-1] for group in ("prior_predictive", "posterior_predictive")
    ]
    assert spreads[0] > 4 * spreads[1]
    np.testing.assert_allclose(tree["posterior_predictive"]["z"].median(["chain", "draw"]), z, atol=1.5)
    assert (az.psense(tree, var_names=["a"], group="likelihood")["a"] > 0).all()


def test_heavy_tails_discount_a_wild_observation_and_a_known_covariance_is_the_noise(runs):
    clean, pull = home(2.5, 1), X @ np.linalg.inv(ERRORS)
    options = {"priors": {"rho": 1, "base": 0}, "discrepancy": "none", "method": "two-stage", "chains": 2}
    exact = koh.calibrate(clean, runs, covariance=ERRORS, **options).theta["loss"]
    assert exact.mean() == pytest.approx(pull @ clean["use"] / (pull @ X), abs=0.02)
    assert exact.std() == pytest.approx((pull @ X) ** -0.5, rel=0.1)

    wild = clean.assign(use=clean["use"] + 10 * (X == 3))
    robust = koh.calibrate(wild, runs, covariance=np.full(6, 0.25), degrees_of_freedom=4, **options)
    grid = np.linspace(0, 6, 600)
    weights = special.softmax(stats.t.logpdf(wild["use"].to_numpy(), 4, np.outer(grid, X), 0.5).sum(axis=1))
    assert robust.theta["loss"].mean() == pytest.approx(weights @ grid, abs=0.02)
    assert np.flatnonzero(checks.check_outliers(robust).table["outlying"]).tolist() == [5]


@pytest.mark.parametrize("method", ["two-stage", "joint"])
def test_an_own_kernel_for_the_emulator_matches_a_dense_gaussian(toy, method):
    def kernel():
        return pm.LogNormal("size", 2, 0.3) ** 2 * pm.gp.cov.Matern52(3, ls=[6, 3, 2])

    observations, runs = toy.observations(toy.x[::3]), toy.runs(5, toy.x[::2])
    priors = {"rho": 1, "lambda": 0.2, "a": 2.0, "b": (0.5, 1.3)}
    model = koh.build_model(observations, runs, kernel=kernel, discrepancy="none", priors=priors, method=method)
    observation = model["z"].owner.op.observation
    size = observation.held.get("eta::size", np.exp(2.0))
    point = {"theta_score_stretched__": np.zeros(1)} | ({"eta::size_log__": np.array(2.0)} if method == "joint" else {})
    found = model.compile_logp([model["z"]], mode=INTERPRETED)(point)

    rows = np.vstack([runs[["x", "a", "b"]], [(x, 2.0, 0.9) for x in observations["x"]]])
    covariance = size**2 * pm.gp.cov.Matern52(3, ls=[6, 3, 2])(rows).eval(mode=INTERPRETED)
    covariance[25:, 25:] += 0.2 * np.eye(3)
    values = np.r_[runs["y"], observations["y"]] - runs["y"].mean()
    whole, of_runs = (stats.multivariate_normal.logpdf(values[:k], cov=covariance[:k, :k]) for k in (28, 25))
    assert found == pytest.approx(whole - of_runs, rel=1e-3)

    emulator = model.problem.emulator(observation.data, {"eta::size": np.asarray(size)})
    mean = emulator.predict(pd.DataFrame({"a": [2.0], "b": [0.9]}))[0][0] - runs["y"].mean()
    np.testing.assert_allclose(
        mean, covariance[25:, :25] @ np.linalg.solve(covariance[:25, :25], values[:25]), atol=1e-3
    )

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy import stats
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as sk

from calibration.gp.kernels import Optimised
from calibration.gp.process import GaussianProcess
from calibration.gp.regression import Regression, regress
from calibration.plotting import to_svg
from simulators.errors import InputError
from simulators.priors import Prior

RNG = np.random.default_rng(0)
X, NEW = RNG.uniform(0, 8, (40, 2)), RNG.uniform(-1, 9, (15, 2))
Y = np.sin(X[:, 0]) + 0.2 * X[:, 1] + 0.2 * RNG.normal(size=40)

CASES = [
    ("squared-exponential", {"sd": 2, "length": 0.9}, 4 * sk.RBF(0.9)),
    ("squared-exponential", {"eta2": 3, "rho2": 2}, 3 * sk.RBF(0.5)),
    ("matern12", {"sd": 2, "length": 0.9}, 4 * sk.Matern(0.9, nu=0.5)),
    ("matern32", {"sd": 2, "length": 0.9}, 4 * sk.Matern(0.9, nu=1.5)),
    ("Matern52 + noise", {"sd": 2, "length": 0.9}, 4 * sk.Matern(0.9, nu=2.5)),
    ("linear", {"sd": 0.5, "centre": 0}, 0.25 * sk.DotProduct(0)),
    (
        "matern12 + linear * matern32",
        {"sd_1": 1, "length_1": 2, "sd_2": 0.5, "centre_2": 0, "length_3": 4},
        sk.Matern(2, nu=0.5) + 0.25 * sk.DotProduct(0) * sk.Matern(4, nu=1.5),
    ),
]
IN_TIME = [("periodic", {"sd": 1, "period": 3, "length": 0.6}, sk.ExpSineSquared(1.2, 3))]
IN_SPACE = [("matern32", {"sd": 1, "length": [0.5, 3]}, sk.Matern([0.5, 3], nu=1.5))]


@pytest.mark.parametrize(
    ("inputs", "kernel", "values", "theirs"),
    [(1, *case) for case in CASES + IN_TIME] + [(2, *case) for case in CASES + IN_SPACE],
)
def test_matches_scikit_learn(inputs, kernel, values, theirs):
    x, new = X[:, :inputs], NEW[:, :inputs]
    expected = GaussianProcessRegressor(theirs, alpha=0.04, optimizer=None).fit(x, Y)
    mean, sd = expected.predict(new, return_std=True)
    result = regress(x, Y, kernel, noise=0.2, **values)
    found = result.predict(new)
    assert result.solver.name == ("state-space" if inputs == 1 and kernel[0] not in "sp" else "dense")
    assert result.log_likelihood == pytest.approx(expected.log_marginal_likelihood_value_, abs=1e-9)
    np.testing.assert_allclose(found[["mean", "variance"]].T, [mean, sd**2], atol=1e-9, rtol=0)
    np.testing.assert_allclose(found["observation_sd"] ** 2, sd**2 + 0.04)
    np.testing.assert_allclose(found["q95"], stats.norm.ppf(0.95, mean, sd))


@pytest.mark.parametrize(("kernel", "theirs"), [("matern32", sk.Matern(nu=1.5)), ("squared-exponential", sk.RBF())])
def test_optimum_matches_scikit_learn(kernel, theirs):
    expected = GaussianProcessRegressor(1.0 * theirs + sk.WhiteKernel(0.1), alpha=0).fit(X[:, :1], Y)
    result = regress(X[:, 0], Y, kernel)
    assert result.log_likelihood == pytest.approx(expected.log_marginal_likelihood_value_, abs=1e-4)
    assert result.values["length"] == pytest.approx(expected.kernel_.k1.k2.length_scale, rel=0.01)
    far = regress(1e9 + 1e4 * X[:, 0], 1e-5 * Y, kernel)
    assert far.values["length"] == pytest.approx(1e4 * result.values["length"], rel=0.01)


@pytest.mark.parametrize("kernel", ["matern52", "squared-exponential"])
def test_draws_have_the_closed_form_moments(kernel):
    process, new = GaussianProcess(kernel, 3.0, sd=1.5, length=1.0, noise=0.3), NEW[:5, 0]
    result = process.fit(X[:, 0], Y)
    draws, expected = result.draws(new, 3000), result.predict(new)
    assert np.abs((draws.mean(axis=0) - expected["mean"]) / expected["sd"]).max() < 0.08
    np.testing.assert_allclose(draws.std(axis=0), expected["sd"], rtol=0.06)
    before = process.prior_draws(new, 3000)
    np.testing.assert_allclose(before.mean(axis=0), 3, atol=0.1)
    np.testing.assert_allclose(np.cov(before.T) + 0.09 * np.eye(5), process.covariance(new), atol=0.2)
    np.testing.assert_array_equal(draws, result.draws(new, 3000))


def test_kernel_and_mean_may_be_code(tmp_path):
    def kernel(length, sd=0.7):
        return sd**2 * pm.gp.cov.Matern32(1, length) + pm.gp.cov.WhiteNoise(0.2)

    def mean(x, slope):
        return 1 + slope * x

    x, new = X[:, 0], NEW[:, 0]
    result = regress(x, Y, kernel, mean, length=2, slope=-0.3)
    plain = regress(x, Y - mean(x, -0.3), "matern32", sd=0.7, length=2, noise=0.2).predict(new)
    np.testing.assert_allclose(result.predict(new)["mean"], plain["mean"] + mean(new, -0.3))
    np.testing.assert_allclose(result.predict(new)["observation_sd"], plain["observation_sd"])
    result.save(tmp_path / "fit")
    with pytest.raises(InputError, match="Pass kernel="):
        Regression.load(tmp_path / "fit")
    loaded = Regression.load(tmp_path / "fit", kernel=kernel, mean=mean)
    pd.testing.assert_frame_equal(loaded.predict(new), result.predict(new))


def test_dates_count_in_days_across_a_change_of_clocks():
    times, y = pd.date_range("2024-03-30", periods=40, freq="2h", tz="Europe/London"), np.where(Y > 2, np.nan, Y)
    fixed = {"sd": 1, "length": 0.5, "noise": 0.2, "level": 1, "slope": 0.4}
    dated, plain = (regress(x, y, mean="linear", **fixed) for x in (times, np.arange(40) / 12))
    np.testing.assert_allclose(dated.predict(times), plain.predict(np.arange(40) / 12), atol=1e-8)
    assert "Apr" in to_svg(dated.plot(size=0))


def test_columns_are_matched_by_name(tmp_path):
    table = pd.DataFrame(X, columns=["sun", "wind"])
    result = regress(table, Y, "matern32", sd=1, length=[1, 4], noise=0.2)
    result.save(tmp_path / "fit")
    shuffled = table[["wind", "sun"]].assign(other=1)
    pd.testing.assert_frame_equal(Regression.load(tmp_path / "fit").predict(shuffled), result.predict(table))


@pytest.fixture(scope="module")
def sampled():
    return regress(X[:12], Y[:12], "matern32", sd=pm.HalfNormal.dist(2), length=Prior.lognormal(2, 2), noise=0.3)


def test_sampled_hyperparameters_match_quadrature(sampled):
    sd, length = np.meshgrid(np.linspace(0.05, 7, 70), np.linspace(0.05, 25, 100))
    shapes = np.array([sk.Matern(value, nu=1.5)(X[:12]) for value in length[:, 0]])
    covariance = sd[..., None, None] ** 2 * shapes[:, None] + 0.09 * np.eye(12)
    weight = np.exp(-0.5 * np.linalg.inv(covariance) @ Y[:12] @ Y[:12]) / np.sqrt(np.linalg.det(covariance))
    weight *= stats.halfnorm(scale=2).pdf(sd) * stats.lognorm(np.log(2), scale=2).pdf(length)
    table = sampled.summary()
    assert sampled.converged and list(table["how"]) == ["sampled", "sampled", "fixed"]
    for name, grid in {"sd": sd, "length": length}.items():
        assert abs(table.loc[name, "mean"] - np.average(grid, weights=weight)) < 0.15 * table.loc[name, "sd"]


def test_sampled_fit_is_stored_and_mixes_its_predictions(sampled, tmp_path):
    sampled.save(tmp_path / "fit")
    loaded, new = Regression.load(tmp_path / "fit"), [[3.0, 1.0], [12.0, 5.0]]
    pd.testing.assert_frame_equal(loaded.predict(new), sampled.predict(new))
    pd.testing.assert_frame_equal(loaded.summary(), sampled.summary())
    draws, found = sampled.draws(new, 4000), sampled.predict(new)
    np.testing.assert_allclose((draws < found["q95"].to_numpy()).mean(axis=0), 0.95, atol=0.015)
    assert "sampled" in loaded._repr_html_() and "dense" in repr(loaded)


def test_plots(sampled):
    process = GaussianProcess("squared-exponential", jitter=1e-4, noise=0, eta2=1, rho2=1)
    x, grid = X[:8, 0], {"eta2": [0.1, 10], "rho2": [1, 3]}
    for fig in (
        process.plot_covariance(x, **grid),
        process.plot_prior(x, **grid),
        process.fit(x, Y[:8]).plot(prior=True, **grid),
    ):
        assert [ax.get_title("left") for ax in fig.axes[1:3]] == ["η² = 0.1,  ρ² = 3", "η² = 10,  ρ² = 1"]
    assert len(sampled.plot_percentiles().axes) == 9
    assert "length" in to_svg(sampled.plot_hyperparameters())


@pytest.mark.parametrize(
    ("x", "y", "settings", "message"),
    [
        (X, Y, {"kernel": "matern"}, "is unknown"),
        (X, Y, {"lenght": 1}, "no hyperparameter"),
        (X, Y, {"length": -1}, "positive"),
        (X, Y, {"length": Optimised(0)}, "Start above 0"),
        (X, Y, {"length": [1, 2, 3]}, "2 columns"),
        (X, Y, {"kernel": pm.gp.cov.ExpQuad(1, 1)}, "input_dim"),
        (X, Y, {"order": 4}, "one input"),
        (X[:, 0], Y, {"kernel": "periodic"}, "period has no default"),
        (X, Y[1:], {}, "each of the 40 rows"),
        ([0, np.nan], [1, 2], {}, "Row 1"),
        ([1, 1], [1, 2], {"noise": 0, "sd": 1, "length": 1}, "singular"),
        (np.arange(5000), np.ones(5000), {"kernel": "squared-exponential"}, "order=6"),
    ],
)
def test_bad_input_is_named(x, y, settings, message):
    with pytest.raises(InputError, match=message):
        regress(x, y, **settings)

from types import SimpleNamespace

import numpy as np
import psutil
import pymc as pm
import pytensor.tensor as pt
import pytest
from scipy import stats

from calibration import InputError, Prior
from calibration.backend.density import Density
from calibration.sampling import Fit, nuts, optimise, sample
from calibration.sampling.modes import find_modes
from calibration.sampling.overlay import Overlay
from calibration.sampling.variables import parameter_vector


def mixture(centres, weights=None, sds=1.0):
    with pm.Model() as model:
        x = pm.Flat("x")
        terms = np.log(weights or [1]) - np.log(sds) - ((x - np.array(centres, float)) / sds) ** 2 / 2
        pm.Potential("modes", terms.max() + pt.log(pt.exp(terms - terms.max()).sum()))
    return model


def codes(fit):
    return [finding.code for finding in fit.findings]


def test_draws_and_mode_are_those_of_a_normal():
    fit = sample(mixture([0]), draws=2000)
    assert fit.converged
    assert not fit.findings
    assert fit.summary().loc["x", ["mean", "sd", "q95"]].tolist() == pytest.approx([0, 1, 1.645], abs=0.08)
    assert optimise(mixture([3]))["x"] == pytest.approx(3, abs=1e-5)


def test_too_few_draws_are_made_up():
    fit = sample(mixture([0]), draws=10, chains=1)
    assert fit.converged
    assert fit.tree["posterior"].sizes["draw"] > 400


@pytest.mark.parametrize("seed", range(3))
def test_separate_modes_are_weighed_by_their_mass_in_every_chain(seed):
    fit = sample(mixture([-30, 30], [0.8, 0.2], np.array([2.0, 1.0])), seed=seed, draws=1000)
    x = fit.tree["posterior"]["x"].values
    assert (fit.converged, codes(fit)) == (True, ["sampling.modes"])
    assert (x > 0).mean(axis=1) == pytest.approx([0.2] * 4, abs=0.05)
    assert [x[x < 0].std(), x[x > 0].std()] == pytest.approx([2, 1], rel=0.12)


def skewed():
    """Two modes that are not normal and differ in shape. Given the sign of a, b is the log of a gamma variable."""
    with pm.Model() as model:
        a, b = pm.Normal("a", 0, 3), pm.Flat("b")
        shape = pt.switch(a > 0, 0.5, 4.0)
        pm.Potential("rest", shape * b - pt.exp(b) - pt.gammaln(shape) - 2 * (a**2 - 4) ** 2)
    return model


def test_the_weights_do_not_rest_on_the_normal_approximation():
    draws = sample(skewed(), draws=3000).tree["posterior"]
    a, b = draws["a"].values.ravel(), draws["b"].values.ravel()
    assert (a > 0).mean() == pytest.approx(0.5, abs=0.02)  # Laplace's approximation gives 0.466
    assert stats.kstest(np.exp(b[a > 0][::6]), stats.gamma(0.5).cdf).pvalue > 0.001


def sheet():
    """Standard normals x, and y within 0.01 of a curved function of them."""
    with pm.Model() as model:
        x = pm.Normal("x", shape=3)
        pm.Normal("y", 0.1 * x[0] * x[1] + 0.1 * x[2] ** 2, 0.01)
    return model


def test_a_thin_curved_sheet_is_sampled_rightly_in_few_steps():
    fit = sample(sheet(), draws=1000)
    assert fit.summary()["sd"].tolist() == pytest.approx([1, 1, 1, 0.1 * np.sqrt(3)], rel=0.08)
    assert (fit.converged, fit.diagnosis.total) == (True, 4000)
    assert fit.tree["sample_stats"]["n_steps"].mean() < 10


@pytest.mark.parametrize(("build", "widening"), [(skewed, 100), (sheet, 1)])
def test_the_overlays_gradient_matches_finite_differences(build, widening):
    density = Density(build())
    modes = find_modes(density, np.random.default_rng(0)).modes
    for mode in modes:
        mode.curvatures /= widening  # so wide that the modes overlap
    entry = Overlay(density.entry, modes).entry
    for point in np.random.default_rng(1).normal(0, 0.7, (6, density.size)):
        slopes = [(entry(point + step)[0] - entry(point - step)[0]) / 2e-6 for step in 1e-6 * np.eye(density.size)]
        np.testing.assert_allclose(entry(point)[1], slopes, rtol=1e-5, atol=1e-6)


def test_an_overlay_fitted_to_draws_has_their_long_tail_and_their_correlation():
    with pm.Model() as model:
        pm.Normal("near", pm.Gumbel("skewed", 3, 2), 0.5)
    rng, density = np.random.default_rng(0), Density(model)
    first = rng.gumbel(3, 2, 20_000)
    draws = np.column_stack([first, rng.normal(first, 0.5)])
    restored = Overlay.of_draws(density.entry, draws).restore(rng.standard_normal(draws.shape), rng)
    levels = [0.5, 0.99]
    np.testing.assert_allclose(np.quantile(restored, levels, axis=0), np.quantile(draws, levels, axis=0), atol=0.2)
    assert np.corrcoef(restored.T)[0, 1] == pytest.approx(np.corrcoef(draws.T)[0, 1], abs=0.02)


def test_a_bend_that_the_ridge_does_not_keep_up_is_shrunk(monkeypatch):
    with pm.Model() as model:
        wide = pm.Normal("wide", shape=3)
        pm.Normal("narrow", 0.3 * pt.tanh(wide[0] ** 2 * 1.5), 0.05)
    density, points = Density(model), np.random.default_rng(1).standard_normal((500, 4))
    modes = find_modes(density, np.random.default_rng(0)).modes[:1]
    shrunk = Overlay(density.entry, modes).entry
    monkeypatch.setattr("calibration.sampling.overlay._SCALES", (1,))
    whole = Overlay(density.entry, modes).entry
    assert np.mean([shrunk(point)[0] - whole(point)[0] for point in points]) > 10


def test_a_mode_is_found_though_most_starts_end_with_a_poor_nuisance():
    with pm.Model() as model:
        a, nuisance = pm.Normal("a"), pm.Normal("nuisance", shape=3)
        pm.Potential("modes", -20 * (a**2 - 1) ** 2 + (15 * pt.exp(-8 * (nuisance - 1.2) ** 2)).sum())
    density = Density(model)
    for seed in range(10):
        modes = find_modes(density, np.random.default_rng(seed)).modes
        assert {round(mode.position[0]) for mode in modes} == {-1, 1}


def test_more_modes_than_can_be_weighed_are_not_trusted_even_when_stored(tmp_path):
    with pm.Model() as model:
        pm.Potential("squares", -20 * (pm.Normal("x", shape=5) ** 2 - 1) ** 2)
    sample(model, draws=100).write(tmp_path)
    fit = Fit.read(tmp_path)
    assert (fit.converged, codes(fit)) == (False, ["sampling.not_converged"])


def test_the_centred_eight_schools_come_with_a_warning():
    with pm.Model() as model:
        effects = pm.Normal("effects", pm.Normal("mean", 0, 5), pm.HalfCauchy("tau", 5), shape=8)
        pm.Normal("y", effects, [15, 10, 16, 11, 9, 11, 10, 18], observed=[28, 8, -3, 7, -1, 1, 18, 12])
    assert sample(model).warnings


def rounds(divergences=0, offset=0.0):
    """Run the rounds on normal draws, of which only the first round's last chain is faulty."""
    rng, runs, targets = np.random.default_rng(0), [], []

    def draw(draws, target_accept, **_):
        run = {"position": rng.normal(size=(4, draws, 2)), "diverging": np.zeros((4, draws), bool)}
        if not runs:
            run["diverging"][-1, :divergences] = True
            run["position"][-1] += offset
        runs.append(run)
        targets.append(target_accept)
        return run

    kept, diagnosis = nuts._until_trusted(draw, 500, 100)
    np.testing.assert_array_equal(kept["position"], np.concatenate([run["position"] for run in runs], axis=1))
    return diagnosis, targets


def test_divergences_bring_smaller_steps_and_stay_on_record():
    diagnosis, targets = rounds(divergences=4)
    assert targets == [0.9, 0.95]
    assert (diagnosis.converged, diagnosis.divergences, diagnosis.total) == (True, 4, 4000)
    assert not rounds(divergences=100)[0].converged


def test_a_chain_that_once_sat_elsewhere_is_not_forgotten():
    diagnosis, _ = rounds(offset=30)
    assert not diagnosis.converged
    assert diagnosis.total <= 2000 + nuts.MAX_ADDED


def test_each_family_of_prior_is_sampled_as_itself():
    priors = {"u": Prior.uniform(2, 5), "t": Prior.triangular(0, 1, 4), "n": Prior.normal(1, 2).cut(0)}
    with pm.Model() as model:
        parameter_vector(priors)
    draws = sample(model, draws=4000).tree["posterior"]["theta"].values[:, ::4].reshape(-1, 3)
    truths = stats.uniform(2, 3), stats.triang(0.25, 0, 4), stats.truncnorm(-0.5, np.inf, 1, 2)
    assert min(stats.kstest(column, truth.cdf).pvalue for column, truth in zip(draws.T, truths, strict=True)) > 0.001


def test_the_seed_fixes_the_draws_whatever_the_cores(monkeypatch):
    def draws(cores):
        monkeypatch.setenv("KOH_CORES", cores)
        return sample(skewed(), seed=3).tree["posterior"]["b"].values

    np.testing.assert_array_equal(draws("1"), draws("3"))


@pytest.mark.parametrize("options", [{"draws": 0}, {"chains": 0}, {"seed": -1}, {"draws": 10**7}])
def test_options_out_of_range_are_refused(options):
    with pytest.raises(InputError, match="Ask for"):
        sample(mixture([0]), **options)


def test_draws_that_would_not_fit_in_memory_are_refused(monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=3e9))
    with pytest.raises(InputError, match=r"need about 3\.6 GB of memory, and 3\.0 GB is free"):
        sample(mixture([0]), chains=64, draws=100_000)

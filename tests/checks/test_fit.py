"""Each check of a fit fires where it should, and stays quiet on a sound one."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from calibration import Prior, checks
from calibration.checks.emulator import error_ratio
from calibration.checks.outliers import find_outliers
from calibration.checks.prediction import leave_one_out
from calibration.plotting import to_svg

NO_EXCUSE = {"lambda": Prior.lognormal(0.01**2, 1.01), "delta_sd": Prior.lognormal(0.001, 1.01)}


def test_a_sound_fit_raises_no_alarm_and_every_check_has_a_figure(sound):
    found = checks.run_checks(sound)
    verdicts = {check.name: check.verdict for check in found}
    assert verdicts == dict.fromkeys(
        ["prediction", "outliers", "discrepancy", "coverage", "prior_edges", "emulator"], "pass"
    ) | {
        "identifiability": "note",
        "prior_sensitivity": "note",
    }
    assert all("<svg" in to_svg(check.plot()) and check.caption for check in found if check.name != "coverage")


def test_a_stored_check_is_drawn_without_pymc(sound, tmp_path):
    for check in filter(lambda check: check.caption, checks.run_checks(sound)):
        check.table.to_json(tmp_path / f"{check.name}.json", orient="table")
    script = """if True:
        import pathlib, sys, pandas
        from calibration.checks import Check
        for path in pathlib.Path(sys.argv[1]).iterdir():
            assert Check(path.stem, "", "pass", "", pandas.read_json(path, orient="table")).plot().axes
        assert not {"pymc", "pytensor", "numba"} & set(sys.modules)"""
    assert subprocess.run([sys.executable, "-c", script, tmp_path], check=False).returncode == 0


def test_a_sum_is_named_and_an_idle_parameter_is_not_learned(sound):
    check = checks.check_identifiability(sound)
    assert "a and b only as a sum (a + b)" in check.sentence
    assert check.table["verdict"][["wave", "idle"]].tolist() == ["learned", "not"]
    assert check.table["acts_as"][["a", "b", "wave", "idle"]].tolist() == ["a + b", "a + b", "", ""]
    assert check.table.loc["a + b", ["kind", "verdict"]].tolist() == ["combination", "learned"]


def test_a_ratio_is_not_taken_for_a_sum(toy):
    def simulate(theta):
        return 1 + (theta["a"] / theta["b"]).to_numpy()[:, None] * toy.x

    grid = pd.MultiIndex.from_product([np.linspace(1, 2, 6)] * 2, names=["a", "b"]).to_frame(False)
    z = 1 + toy.x + toy.noise * (-1) ** np.arange(len(toy.x))
    fitted = toy.fit(z, design=grid, simulate=simulate, priors=dict.fromkeys("ab", Prior.lognormal(1.4, 1.12)))
    assert "only as a ratio (a / b)" in checks.check_identifiability(fitted).sentence


@pytest.fixture(scope="module")
def determined(toy):
    return toy.fit(names=("a", "wave"), design=20, simulate=lambda theta: toy.simulate(theta.assign(b=0.5)))


def test_parameters_that_the_data_determine_pass(determined):
    check = checks.check_identifiability(determined)
    assert (check.verdict, check.sentence) == ("pass", "Learned from the observations: a and wave.")
    assert checks.check_prior_sensitivity(determined).table.query("key in ['a', 'wave']")["shifted"].abs().max() < 0.3


def test_sensitivity_is_quiet_for_an_answer_that_the_data_determine(sound):
    wave = sound.theta[["wave"]]
    assert "that on the scale ρ" in checks.check_prior_sensitivity(sound, answers=wave).sentence
    assert checks.check_prior_sensitivity(sound, answers=wave.mul(sound.draws().own["rho"], axis=0)).verdict == "pass"
    table = checks.check_prior_sensitivity(sound).table.set_index(["answer", "key"])
    assert table.loc[("idle", "idle"), "shifted"] == pytest.approx(1, abs=0.1)


def test_a_prior_at_odds_with_the_data_is_named(toy):
    check = checks.check_prior_sensitivity(toy.fit(priors=NO_EXCUSE | {"wave": Prior.normal(0.56, 0.004)}))
    assert check.verdict == "warn"
    assert "wave" in check.sentence


def test_a_truth_beyond_the_prior_presses_against_its_edge(toy):
    fitted = toy.fit(priors=NO_EXCUSE | {"wave": (0.1, 0.58)})
    check = checks.check_prior_edges(fitted)
    assert check.verdict == "warn"
    assert "for wave (upper end)." in check.sentence
    assert checks.check_prior_edges(fitted, bounds={"wave": (0, 0.58)}).verdict == "note"


def test_a_wild_observation_is_named_though_it_inflates_the_noise(toy):
    z = toy.observe()
    z[5] += 0.5
    check = checks.check_outliers(toy.fit(z))
    assert check.verdict == "warn"
    assert np.flatnonzero(check.table["outlying"]).tolist() == [5]
    assert f"{check.table['row'][5]} (high)" in check.sentence


def test_a_missing_effect_makes_the_discrepancy_too_large(toy):
    fitted = toy.fit(toy.observe() + 0.5 * np.cos(13 * toy.x), priors={"delta_sd": Prior.lognormal(0.3, 2)})
    assert checks.check_discrepancy(fitted, scales={"z": 3}).verdict == "pass"
    failed = checks.check_discrepancy(fitted, scales={"z": 1}).finding
    assert (failed.code, failed.level) == ("check.discrepancy", "failure")
    quiet = {"z": abs(np.cos(13 * toy.x)) < 0.3}
    assert checks.check_discrepancy(fitted, scales={"z": 1}, judged=quiet).verdict == "pass"


def test_observations_beyond_every_run_fail(toy, sound):
    highest = sound.meters["z"].y.max(axis=0)
    for factor, verdict in [(0.95, "pass"), (1.03, "note"), (1.2, "fail")]:
        problem = replace(sound.problem, meters={"z": replace(sound.meters["z"], z=factor * highest)})
        assert checks.check_coverage(replace(sound, problem=problem)).verdict == verdict


def test_too_little_noise_fails_to_predict(toy):
    z = toy.observe() + 0.1 * (-1) ** np.arange(len(toy.x))
    check = checks.check_prediction(toy.fit(z, priors=NO_EXCUSE))
    assert check.verdict == "warn"
    assert "surer than it should be" in check.sentence


def test_leaving_one_out_agrees_with_fitting_again(toy, sound):
    z = toy.observe()
    z[9] = np.nan
    again = toy.fit(z).predict({"x": toy.x[[9]]}).observation
    held = leave_one_out(sound, "z").iloc[9]
    assert held["mean"] == pytest.approx(again.mean(), abs=0.15 * again.std())
    assert held["sd"] == pytest.approx(again.std(), rel=0.15)


def test_too_few_runs_are_noticed_and_chosen_runs_help_more_than_others(toy):
    def simulate(theta):
        return toy.simulate(theta.assign(b=0.5, wave=np.tanh(3 * theta["wave"] - 1.5) + theta["wave"]))

    options = {"z": simulate(pd.DataFrame([toy.truth]))[0], "simulate": simulate, "priors": NO_EXCUSE}
    first = toy.fit(design=6, names=("a", "wave"), **options)
    assert checks.check_emulator(first).alarming
    assert checks.check_emulator(first, scales={"z": 1}).verdict == "fail"
    more = pd.concat([pd.DataFrame(first.meters["z"].theta, columns=["a", "wave"]), checks.next_runs(first, 6)])
    assert len(more.drop_duplicates()) == 12
    chosen, blind = toy.fit(design=more, **options), toy.fit(design=12, names=("a", "wave"), **options)
    assert error_ratio(chosen) < min(error_ratio(blind), error_ratio(first) / 3)


def test_names_stay_text(sound):
    check = checks.check_identifiability(sound, checks.Wording(labels={"wave": "<b>$x$</b>"}))
    assert "&lt;b&gt;$x$" in to_svg(check.plot())
    assert "<b>" not in check._repr_html_()
    assert replace(check, name="unknown").plot() is None


def test_outlier_scores_are_studentised_deleted_residuals():
    import statsmodels.api as sm

    rng = np.random.default_rng(0)
    design = sm.add_constant(rng.standard_normal(15))
    y = design @ [1, 2] + 0.3 * rng.standard_normal(15)
    theirs = sm.OLS(y, design).fit().get_influence().resid_studentized_external
    ours = find_outliers(y, np.eye(15) + 1e7 * design @ design.T, freedom=2)["score"]
    np.testing.assert_allclose(ours, stats.norm.ppf(stats.t.cdf(theirs, 12)), atol=1e-4)


@given(st.sets(st.integers(0, 19), max_size=4), st.floats(1e-3, 1e3))
def test_wild_values_do_not_shield_each_other_at_any_scale(places, scale):
    residual = np.random.default_rng(0).standard_normal(20)
    residual[list(places)] += 40
    assert set(np.flatnonzero(find_outliers(scale * residual, np.eye(20))["outlying"])) == places

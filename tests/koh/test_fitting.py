import json

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from numba.core import event
from scipy.stats import qmc

from benchmarks import problems
from calibration import Calibration, InputError, Prior, build_model, calibrate, emulate, fit, prior_predictive
from calibration.cli import main
from calibration.koh.model import reweighting


def agree(first, second, errors=4.5):
    """Whether two summaries differ by no more than their Monte Carlo error."""
    error = np.hypot(*(table["sd"].to_numpy() / np.sqrt(table["ess"].to_numpy()) for table in (first, second)))
    sizes = {"mean": 1, "q05": 2.1, "q95": 2.1}  # a normal's 5th percentile is 2.1 times as noisy as its mean
    gaps = [abs(first[name].to_numpy() - second[name].to_numpy()) / size for name, size in sizes.items()]
    return (np.array(gaps) < errors * error).all()


def holds(result, **truth):
    table = result.summary()
    return all(table.loc[name, "q05"] < value < table.loc[name, "q95"] for name, value in truth.items())


def test_the_posterior_holds_the_truth_and_is_narrower_than_the_prior(result):
    assert (result.converged, result.method) == (True, "joint")
    assert holds(result, a=2.3, b=0.8)
    assert result.theta["a"].std() < 0.6 * result.priors["a"].sd
    assert {"a", "b", "rho", "lambda", "beta", "eta_length_theta"} <= set(result.tree["posterior"].data_vars)
    assert az.summary(result.tree, var_names=["a", "rho"]).shape[0] == 2


def test_prediction_at_new_x_follows_the_process(toy, result):
    x = pd.DataFrame({"x": [0.6, 4.4, 9.3]}, index=list("pqr"))
    prediction = result.predict(x)
    table = prediction.summary("process")
    assert table.index.tolist() == list("pqr")
    assert (abs(table["mean"] - toy.simulate(x["x"], 2.3, 0.8)) < 3 * table["sd"]).all()
    assert (table["sd"] < prediction.summary("observation")["sd"]).all()


def test_one_seed_fixes_every_number_on_any_number_of_cores(toy, result, monkeypatch):
    monkeypatch.setenv("KOH_CORES", "3")
    assert calibrate(toy.observations(), toy.runs(), seed=1).fit.tree.equals(result.fit.tree)


def test_another_size_and_other_priors_compile_nothing(result):
    priors = {"t1": Prior.normal(0.5, 0.15), "t2": pm.Beta.dist(2, 2), "rho": Prior.lognormal(1, 1.05)}
    with event.install_recorder("numba:compile") as compiled:
        other = calibrate(*problems.simulated(20, 7, 5), priors=priors, kernel="matern52")
    assert other.converged
    assert not compiled.buffer


def test_order_names_and_units_do_not_matter(toy, result):
    def recast(table):
        table = table.sample(frac=1, random_state=0).assign(y=1000 * table["y"], x=32 + 1.8 * table["x"])
        return table.rename(columns={"y": "Wh", "x": "°F", "a": "rho"})

    runs = recast(toy.runs().assign(b=lambda table: 100 * table["b"] - 5))
    table = calibrate(recast(toy.observations()), runs, seed=2).summary()
    table.loc["b", ["mean", "q05", "q95"]] += 5
    table.loc["b", ["mean", "q05", "q95", "sd"]] /= 100
    assert agree(table, result.summary())


def test_many_runs_are_two_stage(toy, result):
    large = calibrate(toy.observations(), toy.runs(160), priors=result.priors, chains=2)
    assert large.method == "two-stage"
    assert holds(large, a=2.3, b=0.8)


@pytest.mark.slow
def test_reweighted_draws_are_those_of_nuts_on_the_joint_model(monkeypatch):
    model = build_model(*problems.simulated(50, 6, 5))
    with model:
        pm.Normal("measured", model["t1"], 0.05, observed=0.5)
    quick = fit(model)
    assert quick.converged and quick.fit.tree["sample_stats"].attrs["importance_efficiency"] > 0.5
    monkeypatch.setattr(reweighting, "MIN_RUNS", 51)
    names = ["theta", "rho", "eta_sd", "eta_length_theta", "eta_length_x"]
    ours, theirs = (each.fit.summary(names) for each in (quick, fit(model)))
    assert agree(ours.assign(ess=ours["ess"].clip(upper=400)), theirs)


def test_a_term_on_the_emulator_is_never_reweighted(toy):
    model = build_model(toy.observations(), toy.runs(60))
    assert reweighting.suits(model) and not reweighting.suits(pm.do(model, {"eta_sd": 1.0}))
    with model:
        pm.Potential("wish", -model["eta_sd"])
    assert not reweighting.suits(model)


def test_noise_far_larger_than_all_that_the_simulator_does_leaves_the_prior(toy):
    runs, noise = toy.runs(), np.random.default_rng(0).normal(0, 0.5, len(toy.x))
    result = calibrate(toy.observations().assign(y=5 + noise), runs.assign(y=5 + runs["y"] / 200), method="two-stage")
    assert result.converged
    assert result.theta["a"].std() == pytest.approx(result.priors["a"].sd, rel=0.1)


def test_a_table_that_is_no_grid(toy):
    runs = pd.DataFrame(np.random.default_rng(0).uniform([0, 1, 0.4], [10, 3, 1.4], (40, 3)), columns=["x", "a", "b"])
    result = calibrate(toy.observations(), runs.assign(y=toy.simulate(**runs)))
    assert not result.meters["z"].is_grid
    assert result.converged
    assert holds(result, a=2.3, b=0.8)


def test_an_extended_model_with_two_meters_fixed_values_and_an_own_kernel(toy, tmp_path):
    def kernel():
        return pm.LogNormal("size", -1.5, 0.5) ** 2 * pm.gp.cov.Matern32(1, ls=4)

    late = np.linspace(4, 12, 5)
    observations = {"gas": toy.observations(), "power": toy.observations(late)}
    runs = {"gas": toy.runs(), "power": toy.runs(12, late)}
    model = build_model(
        observations,
        runs,
        priors={"rho": 1, "gas_lambda": pm.Gamma.dist(2, 10)},
        discrepancy=kernel,
        method="two-stage",
    )
    with model:
        pm.Normal("measured", model["b"], 0.01, observed=0.8)
    result = fit(model, chains=2)
    assert result.converged
    assert holds(result, a=2.3)
    assert result.theta["b"].std() < 0.012
    assert (result.tree["posterior"]["power_rho"] == 1).all()

    result.save(tmp_path / "result")
    with pytest.raises(InputError, match="your own kernel"):
        Calibration.load(tmp_path / "result").predict({"x": [5.0]}, "gas")
    again = Calibration.load(tmp_path / "result", kernel).predict({"x": [5.0]}, "gas", draws=20)
    np.testing.assert_array_equal(again.delta, result.predict({"x": [5.0]}, "gas", draws=20).delta)
    assert again.delta.std() > 0


def test_an_orthogonal_discrepancy_cannot_mimic_the_parameters(toy):
    priors = {"lambda": Prior.lognormal(0.16, 1.2), "rho": Prior.lognormal(1, 1.01)}
    result = calibrate(toy.observations(), toy.runs(), priors=priors, discrepancy="orthogonal", method="two-stage")
    delta = result.fitted().delta
    assert np.abs(delta @ toy.x).max() < 0.01 * np.abs(delta).max() * np.linalg.norm(toy.x)


def test_the_prior_predictive_ignores_the_observations(toy, result):
    prior = prior_predictive(build_model(toy.observations(), toy.runs()), {"x": [10.0]}, draws=200)
    assert prior.eta.mean() == pytest.approx(toy.runs(x=[10.0])["y"].mean(), rel=0.05)
    assert prior.process.std() > 5 * result.predict({"x": [10.0]}).process.std()


def test_an_emulator_alone_predicts_runs_that_it_has_not_seen(toy):
    theta = pd.DataFrame({"a": [1.5, 2.5], "b": [0.6, 1.1]})
    mean, sd = emulate(toy.runs(), "y", ["x"]).predict(theta)
    np.testing.assert_allclose(mean, toy.simulate(toy.x, theta[["a"]].to_numpy(), theta[["b"]].to_numpy()), atol=0.05)
    assert sd.max() < 0.1


def test_a_wiggly_simulator_is_not_taken_for_noise():
    runs = pd.DataFrame(qmc.Sobol(3, rng=0).random(256) * 2 * np.pi - np.pi, columns=["a", "b", "c"])
    runs["y"] = np.sin(runs["a"]) * (1 + 0.1 * runs["c"] ** 4) + 7 * np.sin(runs["b"]) ** 2
    mean, _ = emulate(runs, "y").leave_one_out()
    assert np.std(mean.ravel() - runs.sort_values("a")["y"]) < 0.5  # as noise, the second term would leave 2.5


def test_a_saved_result_predicts_displays_and_plots_as_before(result, tmp_path):
    result.save(tmp_path / "result")
    loaded = Calibration.load(tmp_path / "result")
    pd.testing.assert_frame_equal(loaded.summary(), result.summary())
    np.testing.assert_array_equal(loaded.predict({"x": [3.3]}).observation, result.predict({"x": [3.3]}).observation)
    assert loaded._repr_html_() == result._repr_html_()
    assert [ax.get_title("left") for ax in loaded.plot_parameters().axes] == ["a", "b"]
    assert loaded.plot_pairs().axes[0].get_ylabel() == "b"
    assert loaded.plot_fit().axes[0].get_xlabel() == loaded.plot_discrepancy().axes[0].get_xlabel() == "x"


def run_entrance(data, out, *options, status=0):
    files = [str(data / "entrance_building" / name) for name in ("DATAFIELD.csv", "DATACOMP.csv")]
    assert main(["calibrate", *files, "--out", str(out), *options]) == status
    return json.loads((out / "summary.json").read_text())


def test_the_published_posterior_of_the_entrance_building_is_reproduced(data, tmp_path):
    summary = run_entrance(data, tmp_path / "result", "--preset", "chong2018", "--draws", "1500", status=3)
    assert summary["sampling"]["converged"] and "Add runs" in summary["warnings"][-1]  # the emulator is coarse
    reference = json.loads((data / "entrance_building" / "reference_posterior.json").read_text())
    scaling = reference["model"]["scaling"]
    for k, (low, high) in enumerate(zip(scaling["t_min"], scaling["t_max"], strict=True), start=1):
        ours, theirs = summary["parameters"][f"tc{k}"], reference["posterior"][f"tf.{k}"]
        assert (ours["mean"] - low) / (high - low) == pytest.approx(theirs["mean"], abs=0.02)
        assert ours["sd"] / (high - low) == pytest.approx(theirs["sd"], abs=0.02)


def test_the_entrance_building_converges_with_defaults(data, tmp_path):
    summary = run_entrance(data, tmp_path / "result")
    assert summary["sampling"]["converged"] and summary["trusted"]
    assert any("3 of the 12 observations of 'yf' lie below every run" in warning for warning in summary["warnings"])


def test_the_command_takes_priors_and_refuses_bad_input(toy, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    toy.observations().to_csv("seen.csv", sep=";", decimal=",", index=False)
    toy.runs().to_csv("runs.csv", index=False)
    command = ["calibrate", "seen.csv", "runs.csv", "--out"]
    pd.DataFrame({"variance": np.full(9, 0.16)}).to_csv("noise.csv", index=False)
    options = ["--covariance", "noise.csv", "--degrees-of-freedom", "5", "--method", "two-stage"]
    assert main([*command, "result", "--prior", "b=normal:0.8,0.01", *options]) == 0
    assert json.loads((tmp_path / "result/summary.json").read_text())["parameters"]["b"]["sd"] < 0.012
    assert "with 5 degrees of freedom" in (tmp_path / "result/report.html").read_text()
    np.testing.assert_allclose(Calibration.load("result").meters["z"].noise_weights, 0.4)

    assert main([*command, "result", "--prior", "b=normal:0.8"]) == 2
    assert main([*command, "runs.csv"]) == 2
    assert "not a result folder" in capsys.readouterr().err

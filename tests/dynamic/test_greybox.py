import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy import linalg, stats
from statsmodels.stats.diagnostic import acorr_ljungbox

import calibration as koh
from calibration.backend.density import Density
from calibration.backend.graph import INTERPRETED
from calibration.cli import main
from calibration.dynamic.greybox.model import mode
from calibration.dynamic.greybox.priors import scaled_priors
from calibration.dynamic.greybox.problem import Problem
from calibration.dynamic.greybox.residuals import autocorrelation, whiteness
from simulators.networks import NETWORKS

TRUTH = {"Ro": 0.008, "Ri": 0.002, "Cw": 1.2e7, "Ci": 1.5e6}  # 100 W/K
FREE = koh.Prior.normal(0, 1)
COLUMNS = ["--time", "time", "--indoor", "indoor", "--outdoor", "outdoor", "--heating", "heating"]


def simulated(rows=240, gains=0.0, hold="zero"):
    rng, seconds = np.random.default_rng(1), 3600.0 * np.arange(rows)
    outdoor = 5 + 3 * np.sin(seconds / 13751) + 5 * np.sin(seconds / 70000)
    heating = 3000.0 * rng.integers(0, 2, rows).repeat(4)[:rows]
    indoor = NETWORKS["2R2C"].simulate(TRUTH, seconds, outdoor, heating + gains, start=[17, 20], hold=hold)[:, 1]
    indoor += rng.normal(0, 0.05, rows)
    return pd.DataFrame({"time": seconds, "indoor": indoor, "outdoor": outdoor, "heating": heating})


GAINS = 500 + 400 * np.sin(np.arange(240) * 2 * np.pi / 24) + 600 * (abs(np.arange(240) - 100) < 3)
LOG, FUTURE = koh.read_log(simulated()).split(24)
OCCUPIED, OCCUPIED_FUTURE = koh.read_log(simulated(gains=GAINS)).split(24)


@pytest.fixture(scope="module")
def fit():
    return koh.fit_network(LOG, chains=2)


@pytest.fixture(scope="module")
def latent():
    return koh.fit_network(OCCUPIED, "2R2C", hold="zero", latent_force=koh.LatentForce(harmonics=1), chains=2)


def test_the_likelihood_is_that_of_a_dense_normal():
    log, force = koh.read_log(simulated(30)), koh.LatentForce(harmonics=0)
    network = NETWORKS["2R2C"]
    values = TRUTH | {"noise_wall": 0.1, "sensor_sd": 0.05, "gain_mean": 200.0}
    values |= {"swing_sd": 150.0, "swing_hours": 2.0, "drift_sd": 50.0, "drift_hours": 40.0}
    values |= dict.fromkeys(["burst_sd", "burst_cos1", "burst_cos2", "burst_sin1", "burst_sin2"], 0.0)
    problem = Problem(log, network, "zero", force, scaled_priors(log, network, force, {}, values))

    # By hand, in hours, with the two processes in watts.
    a, b = (3600 * matrix for matrix in network.matrices(TRUTH))
    drift = linalg.block_diag(a, -1 / 2, -1 / 40)
    drift[1, 2:] = b[1, 1]
    diffusion, step = np.diag([0.1**2, 0, 2 * 150**2 / 2, 2 * 50**2 / 40]), linalg.expm(drift)
    stationary = linalg.solve_continuous_lyapunov(drift, -diffusion)
    excess = np.diag([100, 100, 150**2, 50**2]) - stationary
    moves = [np.linalg.matrix_power(step, k) for k in range(30)]
    covariance = [
        [(moves[abs(i - j)] @ stationary + moves[i] @ excess @ moves[j].T)[1, 1] for j in range(30)] for i in range(30)
    ]
    y, (outdoor, heating, _) = problem.readings, log.drivers.T
    mean = network.simulate(TRUTH, log.seconds, outdoor, heating + 200, start=np.median(y))[:, 1]
    expected = stats.multivariate_normal(mean, covariance + 0.05**2 * np.eye(30)).logpdf(y)
    assert problem.filter(np.array([*problem.priors.values()])).log_likelihood == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize(
    ("network", "hold", "force", "priors"),
    [
        ("1R1C", "zero", False, {"radiator_share": koh.Prior.normal(1, 0.2)}),
        ("2R2C", "back", False, {"Ro": 0.01, "timing_duty": FREE, "timing_sd": koh.Prior.lognormal(0.2, 2)}),
        ("3R2C", "first", koh.LatentForce("matern12", 1, "wall"), {"burst_cos1": FREE}),
        ("2R2C", "zero", koh.LatentForce("matern32", 1), {"burst_sin2": FREE, "burst_sd": koh.Prior.lognormal(99, 2)}),
    ],
)
def test_the_compiled_likelihood_is_the_filter_s_and_its_gradient_matches_differences(network, hold, force, priors):
    table = simulated(60).assign(solar=np.arange(60) % 24 * 10.0).drop([7, *range(30, 40)])
    table["heating"] = table["heating"].rolling(2, min_periods=1).mean()
    table.loc[20, "indoor"] = np.nan
    log, priors = koh.read_log(table, solar="solar"), {"radiator_share": 0} | priors
    model = koh.network_model(log, network, hold=hold, latent_force=force, priors=priors)
    density, problem = Density(model), model.problem
    point = density.start + np.random.default_rng(0).normal(0, 0.1, density.size)
    slopes = [(density(point + e)[0] - density(point - e)[0]) / 2e-6 for e in 1e-6 * np.eye(len(point))]
    np.testing.assert_allclose(density(point)[1], slopes, rtol=1e-4, atol=1e-3)

    at = {model.value_vars[0]: point}
    theta, compiled = (v.eval(at, mode=INTERPRETED) for v in model.replace_rvs_by_values([model.theta, model.readings]))
    values = np.array([*(problem.priors | dict(zip(problem.free, theta, strict=True))).values()])
    assert compiled == pytest.approx(problem.filter(values).log_likelihood, rel=1e-8)


def test_a_simulated_house_is_recovered(fit):
    table = fit.summary()
    for name, truth in (TRUTH | {"heat_loss_coefficient": 100}).items():
        assert abs(table.loc[name, "mean"] - truth) < 3 * table.loc[name, "sd"] < 0.2 * truth
    assert (fit.problem.hold, fit.converged, fit.warnings) == ("zero", True, ())
    assert fit.tree["posterior"]["Ro"].size == len(fit.theta) == len(fit.time_constants)


def test_the_hold_is_found():
    table = simulated()
    late = table.assign(heating=table["heating"].shift(fill_value=0), outdoor=table["outdoor"].shift(fill_value=5))
    assert koh.network_model(koh.read_log(late)).problem.hold == "back"
    assert koh.network_model(koh.read_log(simulated(hold="first"))).problem.hold == "first"


def test_a_block_of_flats_needs_no_other_priors():
    large = replace(LOG, table=LOG.table.assign(heating=LOG.table["heating"] * 1000))
    small, large = (mode(koh.network_model(log, hold="zero")) for log in (LOG, large))
    np.testing.assert_allclose(large[:4] / small[:4], [1e-3, 1e-3, 1e3, 1e3], rtol=1e-3)


@pytest.mark.parametrize("rows", [[0], [100], [100, 101], [50, 239]])
def test_wrong_readings_are_set_aside_and_named(rows):
    table = simulated()
    table.loc[rows, "indoor"] += 12
    model = koh.network_model(koh.read_log(table), hold="zero")
    assert list(np.flatnonzero(np.isnan(model.problem.readings))) == rows
    assert f"time {3600 * rows[0]} s" in model.set_aside[0]


def test_a_lasting_leap_is_kept():
    table = simulated(gains=3000.0 * (np.arange(240) == 100))
    assert not koh.network_model(koh.read_log(table), hold="zero").set_aside


def test_heating_that_was_not_logged_in_a_gap_does_no_harm():
    ro, ri, *_ = mode(koh.network_model(koh.read_log(simulated().drop(range(100, 140))), hold="zero"))
    assert 1 / (ro + ri) == pytest.approx(100, rel=0.02)


def test_priors_can_be_replaced_and_measurements_added():
    model = koh.network_model(LOG, hold="zero", priors={"Ci": 1.5e6, "Cw": pm.Uniform.dist(1.2e7, 1.3e7)})
    with model:
        pm.Normal("flux plate", model["Ri"], 1e-6, observed=0.00202)
    theta = koh.fit_model(model, chains=2).theta
    assert (theta["Ci"] == 1.5e6).all() and theta["Cw"].min() >= 1.2e7
    assert theta["Ri"].mean() == pytest.approx(0.00202, rel=0.001)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"heating": 0.0}, {}, "zero throughout"),
        ({"indoor": 20.0}, {}, "never changes"),
        ({"outdoor": 35.0}, {}, "swapped"),
        ({"time": np.arange(240)}, {}, "too short"),
        ({}, {"priors": {"ro": 1}}, "Did you mean 'Ro'"),
        ({}, {"priors": {"Ro": 0}}, "positive"),
        ({}, {"network": "4R4C"}, "no network"),
        ({}, {"latent_force": koh.LatentForce(node="loft")}, "no node"),
    ],
)
def test_what_cannot_be_fitted_is_refused(change, options, message):
    with pytest.raises(koh.InputError, match=message):
        koh.network_model(koh.read_log(simulated().assign(**change)), **options)


def test_a_forecast_holds_the_later_readings_without_seeing_them(fit):
    forecast, measured = fit.forecast(FUTURE), FUTURE.table["indoor"]
    assert measured.between(forecast["q05"], forecast["q95"]).mean() > 0.75
    assert forecast["sd"].max() < 0.15
    pd.testing.assert_frame_equal(fit.forecast(FUTURE.without(slice(None))), forecast)


def test_whiteness_matches_statsmodels_and_finds_what_is_not_white():
    white = np.random.default_rng(0).standard_normal(len(LOG))
    tests = whiteness(white, LOG)
    expected = acorr_ljungbox(white, [len(autocorrelation(white, LOG))]).iloc[0]
    np.testing.assert_allclose(tests.loc["autocorrelation", ["statistic", "p_value"]].astype(float), expected)
    assert set(tests["verdict"]) == {"pass"}
    assert set(whiteness(white + np.roll(white, 1), LOG)["verdict"][:2]) == {"warn"}
    echo = white + LOG.table["heating"].diff().shift(2).fillna(0).to_numpy() / 1000
    assert whiteness(echo, LOG).loc["input: heating", "verdict"] == "warn"


def test_comparison_prefers_the_true_network(fit, latent):
    table = koh.compare_networks([koh.fit_network(LOG, "1R1C", hold="zero", chains=2), fit])
    assert list(table.index) == ["2R2C", "1R1C"]
    assert table.loc["1R1C", "behind"] > 4 * table.loc["1R1C", "se"]
    with pytest.raises(koh.InputError, match="other readings"):
        koh.compare_networks([fit, latent])


def test_a_latent_force_recovers_the_heat_that_biases_a_plain_network(latent):
    low, high = np.quantile(latent.heat_loss_coefficient, [0.01, 0.99])
    assert 80 < low < 100 < high < 120
    heat, gains = latent.hidden_heat(), GAINS[: len(OCCUPIED)]
    assert np.corrcoef(heat["mean"], gains)[0, 1] > 0.9
    assert heat["mean"].iloc[98:103].mean() - heat["mean"].iloc[74:79].mean() == pytest.approx(600, abs=150)
    assert ((heat["mean"] - gains).abs() < 3 * heat["sd"]).mean() > 0.95
    ro, ri, *_ = mode(koh.network_model(OCCUPIED, hold="zero"))
    assert 1 / (ro + ri) < 85


def test_a_stored_result_forecasts_plots_and_reports(latent, tmp_path):
    latent.save(tmp_path / "result")
    stored = koh.load(tmp_path / "result")
    pd.testing.assert_frame_equal(stored.forecast(OCCUPIED_FUTURE), latent.forecast(OCCUPIED_FUTURE))
    assert stored.plot_forecast(OCCUPIED_FUTURE).axes[0].lines
    assert "heat_loss_coefficient" in stored._repr_html_()
    assert "Mean unmeasured heat" in koh.write_report(tmp_path / "result").read_text()


@pytest.mark.parametrize("release", ["0.2.0", "0.3.0"])
def test_a_result_of_an_earlier_release_gives_the_same_figures(release, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name(f"greybox_{release}.zip"), tmp_path)
    stored, summary = koh.load(tmp_path), json.loads((tmp_path / "summary.json").read_text())
    for name, table in ("fitted", stored.fitted()), ("hidden_heat", stored.hidden_heat()):
        np.testing.assert_allclose(table, pd.read_csv(tmp_path / f"{name}.csv", index_col=0), rtol=1e-6, atol=1e-8)
    assert list(stored.problem.log.notes) == summary["notes"]
    assert stored.heat_loss_coefficient.mean() == pytest.approx(summary["derived"]["heat_loss_coefficient"]["mean"])


def test_the_hybrid_predicts_better_than_its_network_and_offers_no_physics(tmp_path):
    hybrid = koh.fit_hybrid(OCCUPIED, hold="zero")
    forecast, measured = hybrid.forecast(OCCUPIED_FUTURE), OCCUPIED_FUTURE.table["indoor"]
    assert (forecast["mean"] - measured).abs().mean() < (forecast["network"] - measured).abs().mean() * 0.9
    assert not {"Ro", "heat_loss_coefficient"} & {*hybrid.summary().index, *dir(hybrid)}
    hybrid.save(tmp_path / "hybrid")
    pd.testing.assert_frame_equal(koh.load(tmp_path / "hybrid").forecast(OCCUPIED_FUTURE), forecast)


def test_the_command_gives_the_published_fit_of_the_test_house(data, tmp_path):
    columns = ["--time", "Time", "--indoor", "T_int", "--outdoor", "T_ext", "--heating", "P_hea"]
    assert main(["greybox", str(data / "test_house" / "armadillo.csv"), *columns, "--out", str(tmp_path)]) == 0
    summary = json.loads((tmp_path / "summary.json").read_text())
    published = {"Ro": (0.01759, 0.00093), "Ri": (0.001984, 7.5e-5), "Cw": (1.465e7, 7.3e5), "Ci": (1.637e6, 8.2e4)}
    for name, (value, sd) in published.items():
        assert summary["parameters"][name]["mean"] == pytest.approx(value, abs=sd)
    loss = summary["derived"]["heat_loss_coefficient"]
    assert loss["q05"] < 51.1 < loss["q95"]
    assert (summary["hold"], summary["set_aside"]) == ("first", ["29.78 °C at time 417600 s"])


def test_the_command_writes_an_untrusted_fit_and_exits_3(tmp_path, monkeypatch):
    monkeypatch.setattr(koh.GreyBox, "converged", False)
    simulated(60).to_csv(tmp_path / "log.csv", index=False)
    options = ["--network", "1r1c", "--hold", "zero", "--chains", "2", "--out", str(tmp_path / "out")]
    assert main(["greybox", str(tmp_path / "log.csv"), *COLUMNS, *options]) == 3
    assert "cannot be trusted" in (tmp_path / "out" / "report.html").read_text()


def test_the_command_names_a_missing_column_and_exits_2(tmp_path, capsys):
    simulated(60).rename(columns={"heating": "heat"}).to_csv(tmp_path / "log.csv", index=False)
    assert main(["greybox", str(tmp_path / "log.csv"), *COLUMNS, "--out", str(tmp_path / "out")]) == 2
    assert "Did you mean 'heat'" in capsys.readouterr().err

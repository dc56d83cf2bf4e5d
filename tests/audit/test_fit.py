"""The fit of the embedded example: wrong bills, a changed building, added runs, the forecast and screening."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import calibration as koh
from calibration.audit.fit.correction import fitted_bills
from calibration.audit.fit.design import first_runs
from calibration.audit.fit.errors import Scale, Timeline, shapes
from calibration.audit.fit.forecast import _terms
from calibration.audit.fit.model import Sampling
from calibration.audit.fit.refinement import calibrate_study
from calibration.audit.study.schema import CalibrationTable
from calibration.checks.emulator import error_ratio
from calibration.cli import main


def spoil(study, factors):
    meter = study.meters["gas"]
    readings = meter.readings.assign(kwh=meter.readings["kwh"] * [factors.get(n, 1) for n in meter.readings.index])
    return replace(study, meters={"gas": replace(meter, readings=readings)})


def test_a_clean_audit_has_every_check_and_no_warning(audit):
    assert not audit.warnings and audit.set_aside.empty
    assert len({check.name for check in audit.checks}) == 9
    assert "wall U-value" in next(check.sentence for check in audit.checks if check.name == "identifiability")


def test_a_slipped_digit_is_named_and_leaves_the_savings_alone(study, audit):
    spoiled = koh.run_study(spoil(study, {1: 10}), chains=2)
    start = study.meters["gas"].readings["start"][1]
    assert spoiled.set_aside["start"].tolist() == [start]
    assert f"{start:%Y-%m-%d}" in spoiled.warnings[0] and spoiled.trusted
    for name, clean in audit.measures.items():
        before, after = clean.draws["savings_kwh"], spoiled.measures[name].draws["savings_kwh"]
        assert abs(after.median() - before.median()) < 0.25 * before.std()


def test_use_and_savings_are_for_the_building_as_it_is_now(study, audit):
    changed = koh.run_study(spoil(study, dict.fromkeys(range(5), 1.6)), chains=2)
    assert changed.trusted and [f.code for f in changed.findings if f.level == "warning"] == ["bills.change"]
    assert changed.baseline["gas"].median() == pytest.approx(audit.baseline["gas"].median(), rel=0.07)
    assert changed.baseline["gas"].std() > audit.baseline["gas"].std()
    np.testing.assert_allclose(changed.savings["savings_kwh"], audit.savings["savings_kwh"], rtol=0.2)
    assert changed.guideline14.loc["gas", "n"] == (changed.bills["status"] == "").sum() < 12


def test_bills_that_hardly_follow_the_weather_are_not_explained_away_by_the_calendar(study):
    flat = koh.run_study(spoil(study, dict(enumerate([0.45, 0.5, 0.8, 1.5, 3, 5, 6, 5, 4, 1.4, 0.7, 0.5]))), chains=2)
    assert flat.guideline14.loc["gas", "cv_rmse"] > 0.5
    assert "check.discrepancy" in [finding.code for finding in flat.findings if finding.level == "failure"]


def test_one_total_for_the_year_is_enough(study):
    meter = study.meters["gas"]
    total = meter.readings.agg({"start": "min", "stop": "max", "kwh": "sum"}).to_frame().T.infer_objects()
    audit = koh.run_study(replace(study, meters={"gas": replace(meter, readings=total)}), chains=2)
    low, high = audit.baseline["gas"].quantile([0.05, 0.95]) / total["kwh"][0]
    assert audit.trusted and 0.75 < low < 1 < high < 1.3


def test_the_discrepancy_leaves_the_level_alone(study, audit):
    model = fitted_bills(study, audit.calibration, "gas")
    assert (audit.calibration.fitted("gas").delta @ study.meters["gas"].days).std() < 1e-3 * audit.bills["kwh"].sum()
    assert model.process.sum(axis=1).mean() == pytest.approx(audit.bills["kwh"].sum(), rel=0.02)


def test_the_forecast_of_the_terms_is_the_normal_conditional(study, audit):
    draws, periods = audit.calibration.draws("gas")[np.zeros(4000, int)], study.periods["gas"]
    data, times = draws.data, Timeline.of(np.vstack([periods, periods[:3] + np.timedelta64(365, "D")]), np.zeros(15))
    old = Scale.behind(data.noise_weights, data.delta_weights, times.days[:12])
    covariances = shapes(times, Scale(np.r_[old.expected, old.expected[:3]], old.level), 12)
    left = np.linspace(-8, 8, 12)
    found = sum(_terms(draws, covariances, np.tile(left, (4000, 1)), np.random.default_rng(0)))
    joint = sum(sd**2 * covariances[name] for name, sd in zip(data.terms, draws.term_sds[0], strict=False))
    gain = np.linalg.solve(draws[:1].errors()[0], joint[:12, 12:]).T
    sds = np.sqrt(np.diag(joint[12:, 12:] - gain @ joint[:12, 12:]))
    np.testing.assert_allclose((found.mean(axis=0) - gain @ left) / sds, 0, atol=0.06)
    np.testing.assert_allclose(found.std(axis=0), sds, rtol=0.05)


def test_a_forecast_widens_with_its_distance_from_the_bills(study, audit):
    widths = []
    for years in (0, 1, 5):
        hourly = study.weather.hourly
        weather = replace(study.weather, hourly=hourly.set_axis(hourly.index + pd.Timedelta(days=365 * years)))
        totals = audit.predict(weather, study.periods["gas"] + np.timedelta64(365 * years, "D")).observation.sum(axis=1)
        assert np.median(totals) == pytest.approx(audit.bills["kwh"].sum(), rel=0.03)
        widths.append(np.ptp(np.quantile(totals, [0.05, 0.95])))
    assert 1.5 * widths[0] < widths[1] < widths[2] / 1.5


def test_runs_are_added_within_the_budget_and_only_if_needed(study, audit):
    def fitted(most):
        return calibrate_study(
            replace(study, options=CalibrationTable(method="two-stage", runs=20, max_runs=most)), Sampling(chains=2)
        )

    first, refined = fitted(20), fitted(27)
    assert (len(first.runs.theta), len(refined.runs.theta)) == (20, 27)
    assert error_ratio(refined.calibration) < 0.8 * error_ratio(first.calibration)
    assert len(audit.calibration.meters["gas"].y) == len(first_runs(study, 0).theta)


def test_koh_screen(tmp_path, capsys):
    assert main(["screen", str(koh.init_study(tmp_path)), "--plot", str(tmp_path / "screen.svg")]) == 0
    assert "air leakage" in capsys.readouterr().out
    assert "Sobol index" in (tmp_path / "screen.svg").read_text("utf-8")
    assert main(["screen", str(tmp_path / "study.toml"), "--plot", str(tmp_path / "study.toml")]) == 2

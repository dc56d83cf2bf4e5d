"""Wrong bills, added runs, verification and screening, on the embedded example."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import calibration as koh
from calibration.audit.fit.design import Runs, first_runs
from calibration.audit.fit.model import Sampling
from calibration.audit.fit.refinement import calibrate_study
from calibration.audit.fit.wrong_bills import set_aside_wrong_bills
from calibration.audit.periods import DAY
from calibration.audit.study.schema import CalibrationTable
from calibration.checks.emulator import error_ratio
from calibration.cli import main

YEAR = pd.Timedelta(days=365)


@pytest.fixture(scope="module")
def study():
    return replace(koh.example_study(), options=CalibrationTable(method="two-stage"))  # quicker than the joint model


@pytest.fixture(scope="module")
def runs(study):
    return first_runs(study, 0)


@pytest.fixture(scope="module")
def audit(study):
    return koh.run_study(study, chains=2)


def spoil(study, factors):
    meter = study.meters["gas"]
    readings = meter.readings.assign(kwh=meter.readings["kwh"] * [factors.get(n, 1) for n in meter.readings.index])
    return replace(study, meters={"gas": replace(meter, readings=readings)})


def set_aside(study, runs):
    starts = study.meters["gas"].readings["start"]
    kept, fewer = set_aside_wrong_bills(study, runs)
    assert fewer.kwh["gas"].shape[1] == len(kept.meters["gas"].readings)
    return set(starts.index[~starts.isin(kept.meters["gas"].readings["start"])])


def test_a_clean_audit_has_every_check_and_no_warning(audit):
    assert not audit.warnings and audit.set_aside.empty
    assert len({check.name for check in audit.checks}) == 8
    assert "wall U-value" in next(check.sentence for check in audit.checks if check.name == "identifiability")


def test_a_slipped_digit_is_named_and_leaves_the_savings_alone(study, audit):
    spoiled = koh.run_study(spoil(study, {1: 10}), chains=2)
    start = study.meters["gas"].readings["start"][1]
    assert spoiled.set_aside["start"].tolist() == [start]
    assert f"{start:%Y-%m-%d}" in spoiled.warnings[0] and spoiled.trusted
    for name, clean in audit.measures.items():
        before, after = clean.draws["savings_kwh"], spoiled.measures[name].draws["savings_kwh"]
        assert abs(after.median() - before.median()) < 0.25 * before.std()


@given(st.dictionaries(st.integers(0, 11), st.sampled_from([10, 1000]), max_size=2), st.sampled_from([1, 0.5, 29.3]))
def test_just_the_wrong_bills_are_set_aside_at_any_level(study, runs, factors, level):
    assert set_aside(spoil(spoil(study, factors), dict.fromkeys(range(12), level)), runs) == set(factors)


@pytest.mark.parametrize("factor", [0, 0.1, 0.4])
def test_a_winter_month_away_is_set_aside(study, runs, factor):
    assert set_aside(spoil(study, {0: factor}), runs) == {0}


def test_what_recurs_every_year_is_no_mistake(study, runs):
    meter = study.meters["gas"]
    years = [
        meter.readings.assign(**{end: meter.readings[end] + n * YEAR for end in ("start", "stop")}) for n in range(3)
    ]
    hourly = pd.concat([study.weather.hourly.set_axis(study.weather.hourly.index + n * YEAR) for n in range(3)])
    longer = {"gas": replace(meter, readings=pd.concat(years, ignore_index=True))}
    study = replace(study, meters=longer, weather=replace(study.weather, hourly=hourly))
    runs = Runs(runs.theta, {"gas": np.tile(runs.kwh["gas"], 3)})
    assert set_aside(spoil(study, {2: 0.6}), runs) == {2}
    assert set_aside(spoil(study, {2: 0.6, 14: 0.6, 26: 0.6}), runs) == set()


def test_one_wrong_bill_of_three(study, runs):
    meter, some = study.meters["gas"], [0, 3, 6]
    few = replace(study, meters={"gas": replace(meter, readings=meter.readings.iloc[some].reset_index(drop=True))})
    their = Runs(runs.theta, {"gas": runs.kwh["gas"][:, some]})
    assert set_aside(few, their) == set()
    assert set_aside(spoil(few, {0: 10}), their) == {0}


def test_runs_are_added_within_the_budget_and_only_if_needed(study, audit):
    def fitted(most):
        return calibrate_study(
            replace(study, options=CalibrationTable(method="two-stage", runs=20, max_runs=most)), Sampling(chains=2)
        )

    first, refined = fitted(20), fitted(27)
    assert (len(first.runs.theta), len(refined.runs.theta)) == (20, 27)
    assert error_ratio(refined.calibration) < 0.8 * error_ratio(first.calibration)
    assert len(audit.calibration.meters["gas"].y) == len(first_runs(study, 0).theta)


@pytest.fixture(scope="module")
def later(study):
    """The next year's weather, 1.5 K colder."""
    data = study.weather.hourly
    return replace(study.weather, hourly=data.assign(temp_air=data["temp_air"] - 1.5).set_axis(data.index + YEAR))


def later_bills(study, audit, weather, **changes):
    """The bills of a house at the posterior mean, changed as given, and the kWh that this truly avoids."""
    periods, theta = study.meters["gas"].periods + YEAR.to_numpy(), audit.theta.mean().to_frame().T
    before, after = (
        study.simulator.simulate(case, weather, {"gas": periods}).kwh["gas"][0]
        for case in (theta, theta.assign(**changes))
    )
    level = audit.bills["model"].sum() / audit.bills["simulator"].sum()
    bills = pd.DataFrame({"start": periods[:, 0], "end": periods[:, 1] - DAY, "kwh": level * after})
    return bills, level * (before - after).sum()


def test_verification_finds_the_energy_avoided(study, audit, later):
    bills, truth = later_bills(study, audit, later, wall_u=0.25)
    widths = []
    for own, part_year in [(None, "note"), (study, "pass")]:
        check = koh.verify(audit, bills, later, study=own, measures="wall insulation").checks[-1]
        total = check.table.iloc[-1]
        assert total["avoided_q05"] < truth < total["avoided_q95"]
        assert total["avoided_q50"] == pytest.approx(truth, rel=0.1)
        assert total["predicted_q50"] == pytest.approx(truth, rel=0.2)
        assert check.verdict == "pass"
        assert (
            koh.verify(audit, bills[:4], later, study=own, measures="Wall insulation").checks[-1].verdict == part_year
        )
        widths.append(total["avoided_q95"] - total["avoided_q05"])
    assert widths[1] < min(0.5 * widths[0], 0.1 * total["avoided_q50"] + 0.1 * bills["kwh"].sum())


def test_work_that_saved_nothing_falls_short(study, audit, later):
    bills = later_bills(study, audit, later)[0]
    check = koh.verify(audit, bills, later, study=study, measures="Wall insulation").checks[-1]
    assert check.verdict == "warn"
    assert check.table["avoided_q05"].iloc[-1] < 0 < check.table["avoided_q95"].iloc[-1]


def test_a_fuel_switch_says_what_is_left_out(study, audit, later):
    check = koh.verify(audit, later_bills(study, audit, later)[0], later, study=study, measures="Heat pump").checks[-1]
    assert "also changes the use of electricity" in check.sentence


def test_later_bills_with_read_dates_alone_are_verified_from_the_second(study, audit, later, caplog):
    bills = later_bills(study, audit, later)[0]
    table = koh.verify(audit, bills[["end", "kwh"]], later).checks[-1].table
    assert list(table["start"]) == list(pd.to_datetime(bills["start"][1:]))
    assert f"bill to {pd.Timestamp(bills['end'].iloc[0]):%Y-%m-%d}" in caplog.text


def test_what_cannot_be_verified_is_refused(study, audit, later):
    bills = later_bills(study, audit, later)[0]
    edited = replace(study, simulator=study.simulator.configured({"wall_u": 0.25}, ()))
    for message, source, weather, options in [
        ("Did you mean 'Wall insulation'", bills, later, {"measures": "wall insulaton"}),
        ("do not add up", bills, later, {"measures": ["Air sealing", "Wall insulation"]}),
        ("no electricity bills", {"electricity": bills}, later, {}),
        ("on or after 2030-01-01", bills, later, {"since": "2030-01-01"}),
        ("differs from the audit's in wall_u", bills, later, {"study": edited}),
        ("weather", bills, study.weather, {}),
    ]:
        with pytest.raises(koh.InputError, match=message):
            koh.verify(audit, source, weather, **options)


def test_koh_verify_adds_a_section_to_the_report(study, audit, later, tmp_path, capsys):
    audit.save(folder := tmp_path / "result")
    later_bills(study, audit, later, wall_u=0.25)[0].to_csv(tmp_path / "later.csv", index=False)
    later.write_epw(tmp_path / "later.epw")
    command = ["verify", folder, f"gas={tmp_path / 'later.csv'}", "--weather", tmp_path / "later.epw"]
    assert main([*map(str, command), "--measure", "Wall insulation", "--since", "2014-03-01"]) == 0
    assert "the work avoided" in capsys.readouterr().out
    assert "the work avoided" in (folder / "report.html").read_text("utf-8")
    assert pd.read_csv(folder / "verification.csv")["start"].min() >= "2014-03-01"
    again = koh.verify(folder, tmp_path / "later.csv", later)
    assert [check.name for check in again.checks].count("verification") == 1
    np.testing.assert_allclose(again.savings["savings_kwh"], audit.savings["savings_kwh"])


def test_koh_screen(tmp_path, capsys):
    assert main(["screen", str(koh.init_study(tmp_path)), "--plot", str(tmp_path / "screen.svg")]) == 0
    assert "air leakage" in capsys.readouterr().out
    assert "Sobol index" in (tmp_path / "screen.svg").read_text("utf-8")
    assert main(["screen", str(tmp_path / "study.toml"), "--plot", str(tmp_path / "study.toml")]) == 2

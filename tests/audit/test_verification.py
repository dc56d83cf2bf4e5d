"""Later bills against the forecast, on the embedded example."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import calibration as koh
from calibration.audit.periods import DAY
from calibration.audit.verification.outcomes import Totals, describe
from calibration.cli import main
from calibration.words import day

YEAR = pd.Timedelta(days=365)
SCORES = stats.norm.ppf((np.arange(1000) + 0.5) / 1000)


@pytest.mark.parametrize(
    ("avoided", "predicted", "outcome", "verdict"),
    [
        (5000, 5000, "saving", "pass"),
        (2000, 8000, "saving", "warn"),
        (-200, 1200, "too small", "note"),
        (-200, 5000, "no saving", "warn"),
        (-200, None, "no saving", "note"),
        (-200, 0, "no saving", "note"),
        (-3000, 1200, "increase", "warn"),
        (-3000, -3000, "increase", "note"),
        (0, -1200, "too small", "note"),
    ],
)
def test_the_outcomes_are_told_apart(avoided, predicted, outcome, verdict):
    errors = 1000 * SCORES
    spread = None if predicted is None else predicted * (1 + 0.1 * np.random.default_rng(0).permutation(SCORES))
    totals = Totals(20_000 + errors, avoided + errors, spread)
    assert (totals.outcome, totals.verdict) == (outcome, verdict)
    assert totals.detectable == pytest.approx(1000 * (stats.norm.ppf(0.95) + stats.norm.ppf(0.8)), rel=0.01)
    assert ("agree" in describe(totals, "gas", ("kWh", 1))) == (avoided == predicted)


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
        part = koh.verify(audit, bills[:4], later, study=own, measures="Wall insulation").checks[-1]
        assert (total["outcome"], part.verdict) == ("saving", part_year)
        widths.append(total["avoided_q95"] - total["avoided_q05"])
    assert widths[1] < min(widths[0], 0.35 * audit.bills["kwh"].sum())


def test_work_that_saved_nothing_falls_short(study, audit, later):
    bills = later_bills(study, audit, later)[0]
    check = koh.verify(audit, bills, later, study=study, measures="Wall insulation").checks[-1]
    assert (check.verdict, check.table["outcome"].iloc[-1]) == ("warn", "no saving")
    assert check.table["avoided_q05"].iloc[-1] < 0 < check.table["avoided_q95"].iloc[-1]


def test_a_fuel_switch_says_what_is_left_out(study, audit, later):
    check = koh.verify(audit, later_bills(study, audit, later)[0], later, study=study, measures="Heat pump").checks[-1]
    assert "also changes the use of electricity" in check.sentence


def test_later_bills_with_read_dates_alone_are_verified_from_the_second(study, audit, later):
    bills = later_bills(study, audit, later)[0]
    check = koh.verify(audit, bills[["end", "kwh"]], later).checks[-1]
    assert list(check.table["start"]) == list(pd.to_datetime(bills["start"][1:]))
    assert f"bill to {day(bills['end'].iloc[0])} is left out" in check.sentence


def test_what_cannot_be_verified_is_refused(study, audit, later):
    bills = later_bills(study, audit, later)[0]
    edited = replace(study, simulator=study.simulator.configured({"wall_u": 0.25}, ()))
    weaker = replace(study, measures=tuple(replace(each, changes="less") for each in study.measures))
    for message, source, weather, options in [
        ("Did you mean .Wall insulation", bills, later, {"measures": "wall insulaton"}),
        ("no electricity bills", {"electricity": bills}, later, {}),
        ("on or after 2030-01-01", bills, later, {"since": "2030-01-01"}),
        ("YYYY-MM-DD", bills, later, {"since": "03/04/2014"}),
        ("differs from the audit's in wall_u", bills, later, {"study": edited}),
        ("the measure 'Wall insulation'", bills, later, {"study": weaker, "measures": "Wall insulation"}),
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
    assert "A saving of gas was detected" in capsys.readouterr().out
    assert "A saving of gas was detected" in (folder / "report.html").read_text("utf-8")
    assert pd.read_csv(folder / "verification.csv")["start"].min() >= "2014-03-01"
    again = koh.verify(folder, tmp_path / "later.csv", later)
    assert [check.name for check in again.checks].count("verification") == 1
    np.testing.assert_allclose(again.savings["savings_kwh"], audit.savings["savings_kwh"])


def test_any_set_of_measures_is_verified_and_the_audit_is_kept(study, audit, later):
    bills, truth = later_bills(study, audit, later, wall_u=0.25, infiltration=0.6 * audit.theta["infiltration"].mean())
    for own in (None, study):
        verified = koh.verify(audit, bills, later, study=own, measures=["air sealing", "Wall insulation"])
        assert verified.checks[-1].table["predicted_q50"].iloc[-1] == pytest.approx(truth, rel=0.15)
        pd.testing.assert_frame_equal(verified.savings, audit.savings)


def test_every_later_bill_has_its_row_and_a_wild_one_is_named(study, audit, later):
    bills = later_bills(study, audit, later)[0].assign(estimated=np.arange(12) == 1)
    bills["kwh"] *= [1, 0.7, 1.3, 1, 1, 1, 1, 1, 1, 1, 10, 0]
    check = koh.verify(audit, bills, later).checks[-1]
    np.testing.assert_allclose(check.table["kwh"], bills["kwh"])
    assert check.verdict == "warn"
    assert "bills from 1 Nov 2014 and 29 Nov 2014 are far out" in check.sentence.replace("\xa0", " ").splitlines()[0]


@pytest.mark.parametrize(("unit", "kwh"), [("m3", 11.2), ("ccf", 11.2 * 2.83168), ("kwh", 1)])
def test_later_bills_are_read_at_the_audits_calorific_value(unit, kwh, study, audit, later):
    inputs = replace(study, meters={"gas": replace(study.meters["gas"], unit="m³", calorific_value=11.2)}).inputs
    bills = later_bills(study, audit, later)[0]
    billed = bills[["start", "end"]].assign(**{unit: bills["kwh"] / kwh})
    check = koh.verify(replace(audit, inputs=inputs), billed, later).checks[-1]
    np.testing.assert_allclose(check.table["kwh"], bills["kwh"], rtol=1e-4)


def test_a_us_audit_speaks_of_therms(study, audit, later):
    bills = later_bills(study, audit, later, wall_u=0.25)[0]
    check = koh.verify(replace(audit, units="US"), bills, later).checks[-1]
    assert f"detected: {round(check.table['avoided_q50'].iloc[-1] / 29.3071, -1):,.0f} therms" in check.sentence

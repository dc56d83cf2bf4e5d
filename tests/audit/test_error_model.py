"""The shapes of δ and e, and the search for events, neither of which samples anything."""

import re
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import calibration as koh
from calibration.audit.fit import events
from calibration.audit.fit.design import Runs, first_runs
from calibration.audit.fit.errors import DRIFT_POWER, YEAR, Scale, Timeline, shapes, unseen_seasons
from calibration.audit.fit.history import find_history, review_bills

LENGTHS = st.lists(st.integers(1, 200), min_size=1, max_size=20)


def timeline(lengths):
    edges = 15_000.0 + np.r_[0, np.cumsum(lengths)]
    return Timeline(edges[:-1], edges[1:], 10 - 12 * np.cos(2 * np.pi * edges[1:] / YEAR))


def scale_of(times):
    return Scale(60 - 4 * times.temperature, 25.0)  # negative in summer, as on a net meter


@given(LENGTHS, LENGTHS)
def test_shapes_are_covariances_that_a_forecast_leaves_unchanged(billed, later):
    n, times, both = len(billed), timeline(billed), timeline(billed + later)
    alone = shapes(times, scale_of(times))
    for name, joint in shapes(both, scale_of(both), n).items():
        assert np.linalg.eigvalsh(joint).min() >= -1e-9 * np.abs(joint).max() - 1e-9
        np.testing.assert_allclose(joint[:n, :n], alone[name], atol=1e-8, err_msg=name)


@given(LENGTHS)
def test_the_scale_is_recovered_from_the_weights_that_are_stored(lengths):
    times = timeline(lengths)
    scale = scale_of(times)
    found = Scale.behind(scale.noise(times.days), scale.discrepancy, times.days)
    assert found.level == pytest.approx(scale.level)
    np.testing.assert_allclose(found.use, scale.use)


def test_drift_adds_nothing_to_the_last_year_and_grows_with_the_distance():
    times = timeline([30.4] * 72)
    drift = shapes(times, Scale(np.ones(72), 0.0), 24)["drift"]
    assert drift[12:24, 12:24].sum() == pytest.approx(0, abs=1e-9)
    assert (np.diff(np.diag(drift)[24:]) > 0).all()
    assert drift[71, 71] + drift[23, 23] - 2 * drift[71, 23] == pytest.approx(
        4**DRIFT_POWER - 2 * (30.4 / YEAR) ** DRIFT_POWER / (DRIFT_POWER + 1) / (DRIFT_POWER + 2), rel=0.01
    )


def test_a_late_read_moves_energy_and_makes_none():
    times = timeline([30, 3, 45, 28])
    energy = shapes(times, Scale(np.full(4, 10.0), 0.0))["reads"] * np.outer(times.days, times.days)
    assert energy[1, 2] == pytest.approx(-(10**2))
    assert energy.sum() == pytest.approx(2 * 10**2)  # the first read and the last


def test_the_calendar_of_a_period_is_the_mean_of_its_days():
    lengths = [31, 90, 12, 200]
    days, periods = timeline([1] * sum(lengths)), timeline(lengths)
    mean = np.repeat(np.eye(4) / lengths, lengths, axis=1)
    daily, whole = (shapes(times, Scale(np.ones(len(times)), 0.0))["calendar"] for times in (days, periods))
    np.testing.assert_allclose(whole, mean @ daily @ mean.T, atol=1e-9)


@pytest.mark.parametrize(("billed", "least", "most"), [([30] * 8, 0.08, 0.15), ([30] * 12, 0, 0.01), ([365], 0, 0.01)])
def test_only_seasons_without_bills_widen_a_forecast(billed, least, most):
    times = timeline(billed + [30] * 4)
    assert least <= np.sqrt(unseen_seasons(times, Scale(np.ones(len(times)), 0.0), len(billed)).mean()) <= most


def test_an_events_likelihood_is_that_of_scipy():
    rng = np.random.default_rng(0)
    axes, precisions, residuals = rng.normal(size=(7, 7)), rng.uniform(0.5, 2, (3, 7)), rng.normal(size=7)
    effects, mean = rng.normal(size=(4, 7, 2)), np.array([0, -2, 1, 0.5])
    found = events._with_effects(axes, residuals @ axes, precisions, np.zeros(3), effects, mean)
    for g, c in np.ndindex(found.shape):
        without = np.linalg.inv(axes * precisions[g] @ axes.T)
        having = stats.multivariate_normal(effects[c].sum(axis=1) * mean[c], without + effects[c] @ effects[c].T)
        assert found[g, c] == pytest.approx(
            having.logpdf(residuals) - stats.multivariate_normal(None, without).logpdf(residuals)
        )


@pytest.fixture(scope="module")
def year():
    study = koh.example_study()
    return study, first_runs(study, 0)


@pytest.fixture(scope="module")
def years(year):
    """The same bills, weather and runs three times over."""
    (study, runs), steps = year, [pd.Timedelta(days=365 * n) for n in range(3)]
    meter, hourly = study.meters["gas"], study.weather.hourly
    readings = pd.concat(
        [
            meter.readings.assign(start=meter.readings["start"] + step, stop=meter.readings["stop"] + step)
            for step in steps
        ],
        ignore_index=True,
    )
    weather = replace(study.weather, hourly=pd.concat([hourly.set_axis(hourly.index + step) for step in steps]))
    study = replace(study, meters={"gas": replace(meter, readings=readings)}, weather=weather)
    return study, Runs(runs.theta, {"gas": np.tile(runs.kwh["gas"], 3)})


def reviewed(case, factors=None, added=None, **options):
    """The study once some bills are multiplied and others added to, and the findings that this brings."""
    study, runs = case
    meter = study.meters["gas"]
    kwh = [kwh * (factors or {}).get(n, 1) + (added or {}).get(n, 0) for n, kwh in enumerate(meter.readings["kwh"])]
    meters = {"gas": replace(meter, readings=meter.readings.assign(kwh=kwh))}
    after, fewer, _ = review_bills(
        replace(study, meters=meters, options=study.options.model_copy(update=options)), runs
    )
    assert fewer.kwh["gas"].shape[1] == len(after.bills)
    return after, {finding.code: finding for finding in after.findings[len(study.findings) :]}


def marked(study, status):
    return np.flatnonzero(study.bills["status"] == status).tolist()


def test_clean_bills_have_no_history(year, years):
    assert not reviewed(year)[1] and not reviewed(years)[1]


@given(st.dictionaries(st.integers(1, 10), st.sampled_from([10, 1000]), max_size=2), st.sampled_from([1, 0.5, 29.3]))
def test_just_the_wrong_bills_are_set_aside_at_any_level(year, factors, level):
    study, findings = reviewed(year, {n: level * factors.get(n, 1) for n in range(12)})
    assert set(study.set_aside["start"]) == set(year[0].bills["start"][list(factors)])
    assert set(findings) == ({"bills.wrong"} if factors else set())


@pytest.mark.parametrize(("factor", "code"), [(0, "wrong"), (0.1, "wrong"), (0.45, "unusual"), (2, "unusual")])
def test_only_a_bill_that_cannot_be_right_leaves_the_fit(year, factor, code):
    study, findings = reviewed(year, {1: factor})
    assert set(findings) == {f"bills.{code}"} and "2013-02-03" in findings[f"bills.{code}"].text
    assert len(study.bills) == 12 - (code == "wrong")


def test_one_wrong_bill_of_three(year):
    (study, runs), some = year, [0, 3, 6]
    meter = study.meters["gas"]
    few = replace(study, meters={"gas": replace(meter, readings=meter.readings.iloc[some].reset_index(drop=True))})
    case = few, Runs(runs.theta, {"gas": runs.kwh["gas"][:, some]})
    assert not reviewed(case)[1]
    assert reviewed(case, {0: 10})[0].set_aside["kwh"].tolist() == [53_650]


def test_an_estimated_read_keeps_both_bills(year):
    study, findings = reviewed(year, added={1: -1800, 2: 1800})
    assert marked(study, "moved") == [1, 2] and study.set_aside.empty
    assert findings["bills.moved"].level == "note" and "2013-02-28" in findings["bills.moved"].text


@pytest.mark.parametrize(("factor", "words"), [(0.6, "fell"), (1.4, "rose")])
def test_a_change_is_dated_and_sized(years, factor, words):
    study, findings = reviewed(years, dict.fromkeys(range(14, 36), factor))
    assert marked(study, "before change") == list(range(14))
    size = re.search(rf"{words} by about (\d+)% around 2014-03-01", findings["bills.change"].text)
    assert set(findings) == {"bills.change"} and abs(int(size[1]) - 40) <= 5  # it is rounded to the nearest 5


def test_a_winter_away_is_found_at_both_ends_of_one_year(year):
    study, findings = reviewed(year, dict.fromkeys([0, 1, 11], 0.45))
    assert marked(study, "away") == [0, 1, 11]
    assert "2013-01-01 to 2013-02-28 and 2013-11-29 to 2013-12-31" in findings["bills.away"].text


def test_what_recurs_every_year_is_a_habit(years):
    assert marked(reviewed(years, {12: 0.5, 13: 0.5})[0], "away") == [12, 13]
    study, findings = reviewed(years, dict.fromkeys([0, 1, 12, 13, 24, 25], 0.5))
    assert set(findings) == {"bills.habit"} and (study.bills["status"] == "").all()


def test_dates_can_be_declared_and_the_search_turned_off(year):
    lower = dict.fromkeys(range(7, 12), 0.6)
    assert set(reviewed(year, lower)[1]) == {"bills.change"}
    assert "bills.change" not in reviewed(year, lower, find_changes=False)[1]
    study, findings = reviewed(
        year, lower, changes=(date(2013, 7, 15),), away=((date(2013, 10, 5), date(2013, 10, 25)),)
    )
    assert (marked(study, "before change"), marked(study, "away")) == (list(range(7)), [9])
    assert {finding.level for finding in findings.values()} == {"note"}
    with pytest.raises(koh.InputError, match="no gas bill of the building as it is now"):
        reviewed(year, changes=(date(2014, 2, 1),))


def test_the_size_of_a_bills_noise_does_not_follow_the_bill(year):
    study, runs = year
    meter, sizes = study.meters["gas"], []
    for factor in (0.85, 1.15):
        readings = meter.readings.assign(kwh=meter.readings["kwh"] * np.where(np.arange(12) == 1, factor, 1))
        sizes.append(
            find_history(replace(study, meters={"gas": replace(meter, readings=readings)}), runs, "gas").scale.use[1]
        )
    assert 1 <= sizes[1] / sizes[0] < 1.1


@pytest.fixture(scope="module")
def electricity(example_weather):
    """A function from the kWh a day that solar panels make for each W/m² of sun, to a study and its runs."""
    bills = koh.example_study().bills[["start", "end", "days"]]
    tables = {"weather": {"files": example_weather}, "building": {"floor_area": 120, "heating_fuel": "gas"}}
    study = koh.load_study(
        tables | {"bills": {"electricity": {"file": bills[["start", "end"]].assign(kwh=14 * bills["days"])}}}
    )
    runs, meter = first_runs(study, 0), study.meters["electricity"]

    def net(size, declared):
        made = size * example_weather.mean("ghi", meter.periods) * meter.days
        meters = {"electricity": replace(meter, readings=meter.readings.assign(kwh=meter.readings["kwh"] - made))}
        own = Runs(runs.theta, {"electricity": runs.kwh["electricity"] - made}, generation={"electricity": made[None]})
        return replace(study, meters=meters), own if declared else runs

    return net


@pytest.mark.parametrize(("size", "declared", "said"), [(0, False, False), (0.05, False, True), (0.09, True, False)])
def test_net_metering_is_named_unless_the_building_has_panels(electricity, size, declared, said):
    before, runs = electricity(size, declared)
    study, _, histories = review_bills(before, runs)
    assert [finding.code for finding in study.findings[len(before.findings) :]] == ["bills.net_metered"] * said
    if declared:  # the meter nets to nothing, and its errors stay those of a house that uses 14 kWh a day
        assert abs(study.bills["kwh"].sum() / 365) < 1 and histories["electricity"].scale.level > 14

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from calibration import example_study, load_study
from calibration.audit.fit.design import aimed_design, run_design, space_filling
from calibration.audit.guideline14 import guideline14, guideline14_findings
from calibration.audit.periods import whole
from calibration.audit.savings.correction import Correction
from calibration.audit.savings.offer import find_savings
from calibration.audit.savings.pairs import TypicalYear
from calibration.audit.savings.retrofits import Retrofits
from calibration.audit.study.measures import PACKAGE, retrofits
from simulators.building import Building
from simulators.priors import Prior

WALLS = {"name": "Walls", "set": {"wall_u": 0.1}, "cost": {"uniform": [8000, 9000]}, "life": 40}
SEALING = {"name": "Sealing", "scale": {"infiltration": 0.6}, "cost": 1000, "life": 10}
BOILER = {"name": "Boiler", "set": {"heating_efficiency": 0.99}}
PUMP = {"name": "Pump", "set": {"heating_fuel": "electricity", "heating_efficiency": 3}}


def meters(gas, electricity):
    return pd.DataFrame({"gas": [gas], "electricity": [electricity]}, dtype=float)


def savings_of(study, size=100):
    year = TypicalYear(study, space_filling(study.priors, size, seed=0, quick=True), seed=0)
    savings, package, *_ = find_savings(Retrofits(year, Correction(year.use, 0 * year.use + 1, 0 * year.use)))
    return year, savings | {PACKAGE: package}


def test_a_small_saving_scales_with_rho_and_leaves_delta():
    correction = Correction(meters(1000, 0), meters(1.2, 1), meters(100, 0))
    assert correction.saved(meters(1, 0), np.array([1.1]))["gas"].item() == pytest.approx(1.2 * 1.1, rel=1e-3)


def test_leaving_a_fuel_saves_its_whole_bill_and_the_moved_load_keeps_its_rho():
    correction = Correction(meters(1000, 500), meters(1.2, 0.8), meters(100, 0))
    saved = correction.saved(meters(1000, -300), np.array([0.9]))
    assert saved.iloc[0].tolist() == pytest.approx([1300, -300 * 1.2 * 0.9])


@given(st.floats(0, 1), st.floats(0.5, 2), st.floats(-2000, 2000), st.floats(0.5, 2))
def test_no_meter_saves_more_than_it_uses(share, rho, delta, error):
    correction = Correction(meters(1000, 0), meters(rho, 1), meters(delta, 0))
    saved = correction.saved(meters(1000 * share, 0), np.array([error]))
    assert 0 <= saved["gas"].item() <= correction.use["gas"].item()
    assert saved["electricity"].item() == 0


def simulated_saving(study, theta):
    def gas(cases, year):
        return study.simulator.simulate(cases, year, {"gas": whole(year)}).kwh["gas"][:, 0]

    before, after = study.cases(theta), study.cases(theta, study.measures)
    return np.mean([gas(before, year) - gas(after, year) for year in study.typical], axis=0)


@pytest.mark.parametrize("warmer", [(0,), (-2, 0.5, 3)])
def test_pairs_are_the_simulator_before_minus_after_in_the_mean_year(tables, warmer):
    study = load_study(tables | {"measures": [SEALING]})
    hourly = study.weather.hourly
    years = [replace(study.weather, hourly=hourly.assign(temp_air=hourly["temp_air"] + more)) for more in warmer]
    study = replace(study, typical=tuple(years))
    theta = space_filling(study.priors, 150, seed=0, quick=True)
    exact, found = simulated_saving(study, theta), TypicalYear(study, theta, seed=0).pairs(study.measures).saved["gas"]
    ends = [0.05, 0.5, 0.95]
    np.testing.assert_allclose(np.quantile(found, ends), np.quantile(exact, ends), rtol=0.03)
    assert np.corrcoef(found, exact)[0, 1] > 0.995


def test_a_package_saves_less_than_its_parts_and_costs_their_sum(tables):
    _, savings = savings_of(load_study(tables | {"measures": [WALLS, SEALING, BOILER | {"cost": 3000}]}))
    package = savings.pop(PACKAGE)
    alone = sum(saving.draws for saving in savings.values())
    assert max(s.draws["savings_kwh"].mean() for s in savings.values()) < package.draws["savings_kwh"].mean()
    assert package.draws["savings_kwh"].mean() < alone["savings_kwh"].mean()
    np.testing.assert_allclose(package.draws["cost"], alone["cost"])


def test_a_measure_does_not_depend_on_the_others(tables):
    alone, among = (savings_of(load_study(tables | {"measures": listed}))[1] for listed in ([WALLS], [PUMP, WALLS]))
    pd.testing.assert_frame_equal(alone["Walls"].draws, among["Walls"].draws)
    assert "npv" not in among[PACKAGE].draws


def test_alternatives_stay_out_of_the_package(tables):
    study = load_study(tables | {"measures": [BOILER, PUMP, WALLS, SEALING | {"package": False}]})
    assert [measure.name for measure in retrofits(study.measures)[PACKAGE]] == ["Boiler", "Walls"]
    assert any("Pump is an alternative" in note for note in study.notes)


@pytest.mark.parametrize("order", [1, -1])
def test_a_factor_on_efficiency_goes_with_a_new_system_and_a_target_ends_a_factor(tables, order):
    ducts = {"name": "Ducts", "scale": {"heating_efficiency": 1.1}}
    target = {"name": "Target", "set": {"infiltration": 0.2}}
    study = load_study(tables | {"measures": [ducts, PUMP, SEALING, target][::order]})
    after = study.cases(space_filling(study.priors, 2, seed=0), retrofits(study.measures)[PACKAGE])
    assert after[["heating_efficiency", "infiltration"]].to_numpy() == pytest.approx(np.array([[3.3, 0.2]] * 2))


def test_a_building_saves_the_same_when_it_is_passed_as_the_simulator(tables):
    tables["measures"] = [{"name": "LED", "scale": {"lighting": 0.4}}, PUMP]
    keys = {"floor_area": 100, "lighting": 3}
    named, passed = load_study(tables | {"building": keys}), load_study(tables | {"building": {}}, Building(keys))
    one, other = (savings_of(study)[1]["LED"].by_meter for study in (named, passed))
    pd.testing.assert_frame_equal(one, other)
    assert -800 > other["gas"].median() > -1600


def test_a_heat_pump_moves_heating_and_leaves_hot_water(tables):
    year, savings = savings_of(load_study(tables | {"measures": [PUMP | {"model_error": 0}]}))
    assert savings["Pump"].by_meter["gas"].mean() == pytest.approx(year.end_uses["gas", "heating"].mean(), rel=0.01)
    ratio = -savings["Pump"].by_meter["electricity"] / savings["Pump"].by_meter["gas"]
    assert 0.2 < ratio.median() < 0.4


def test_a_scaled_value_stops_at_its_bound(tables):
    study = load_study(tables | {"measures": [{"name": "Tune", "scale": {"heating_efficiency": 1.2}}]})
    after = study.cases(space_filling(study.priors, 2, seed=0).assign(heating_efficiency=[0.7, 0.95]), study.measures)
    assert after["heating_efficiency"].tolist() == pytest.approx([0.84, 1])


@pytest.mark.parametrize("quick", [False, True])
def test_a_design_has_one_run_in_each_slice_of_every_prior(quick):
    priors = {"a": Prior.uniform(2, 3), "b": Prior.lognormal(1, 2)}
    design = space_filling(priors, 20, seed=3, quick=quick)
    for key, prior in priors.items():
        assert np.abs(np.sort(prior.cdf(design[key])) - (np.arange(20) + 0.5) / 20).max() < 0.026
    pd.testing.assert_frame_equal(design, space_filling(priors, 20, seed=3, quick=quick))


def test_an_aimed_design_is_mostly_near_the_bills_and_larger_for_wide_priors(tables):
    study = load_study(tables)
    design = aimed_design(study, seed=0)
    error = np.abs(np.log(run_design(study, design).kwh["gas"].sum(axis=1) / study.meters["gas"].readings["kwh"].sum()))
    assert len(design.drop_duplicates()) == 160
    assert error[80:].mean() < error[:30].mean() / 2
    assert len(aimed_design(example_study(), seed=0)) == 63


def test_guideline_14_is_positive_when_the_simulator_is_low():
    bills = pd.DataFrame({"meter": "gas", "kwh": [100.0, 200, 300], "simulator": [90.0, 190, 280]})
    figures = guideline14(bills).loc["gas"]
    assert (figures["nmbe"], figures["cv_rmse"]) == pytest.approx((40 / 400, 300**0.5 / 200))
    assert not figures["meets"]
    assert [finding.level for finding in guideline14_findings(guideline14(bills))] == ["warning"]


@pytest.mark.parametrize(("months", "meets"), [(1, False), (11, False), (12, True)])
def test_guideline_14_is_never_met_on_less_than_a_year(months, meets):
    scores = guideline14(pd.DataFrame({"meter": "gas", "days": [30] * months, "kwh": 100.0, "simulator": 99.0}))
    assert scores.loc["gas", "meets"] == meets
    assert not list(guideline14_findings(scores))

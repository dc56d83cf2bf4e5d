import contextlib
import copy
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from calibration import InputError, init_study, load_study
from calibration.audit.fit.design import run_design, space_filling
from simulators.priors import Prior


def edited(tables, path, value):
    result = inner = copy.copy(tables)
    *steps, last = path.split("/")
    for step in steps:
        inner[step] = dict(inner.get(step, {}))
        inner = inner[step]
    inner[last] = value
    return result


def test_floor_area_alone_gives_priors_and_a_source_for_every_assumption(tables):
    study = load_study(tables)
    assert {"wall_u", "infiltration", "heating_efficiency", "hot_water"} <= study.priors.keys()
    assert [key for key, setting in study.parameters.items() if not setting.source] == ["floor_area"]
    assert all(setting.source for setting in study.assumptions.values())
    assert study.fuels == ("gas",)
    assert "volume: 250 m³  [assumed." in repr(study)


def test_priors_are_cut_at_physical_bounds(tables):
    tables["building"] |= {"heating_efficiency": {"normal": [0.9, 0.2]}, "infiltration": {"normal": [0.3, 0.5]}}
    priors = load_study(tables).priors
    assert priors["heating_efficiency"].high == 1
    assert priors["infiltration"].low == 0


def test_a_pymc_distribution_is_a_prior(tables):
    import pymc as pm

    tables["building"]["wall_u"] = pm.Gamma.dist(mu=0.8, sigma=0.2)
    prior = load_study(tables).priors["wall_u"]
    assert (prior.mean, prior.sd) == pytest.approx((0.8, 0.2), rel=0.01)


def test_us_units_describe_the_same_building(tables):
    si = {"floor_area": 100, "wall_u": {"uniform": [0.5, 1.5]}, "setback": {"drop": 3}}
    us = {"floor_area": 1076.391, "wall_u": {"uniform": [0.0880551, 0.2641653]}, "setback": {"drop": 5.4}}
    studies = load_study(tables | {"building": si}), load_study(tables | {"building": us, "units": "US"})
    metric, customary = (run_design(study, space_filling(study.priors, 8, seed=1)) for study in studies)
    np.testing.assert_allclose(customary.kwh["gas"], metric.kwh["gas"], rtol=1e-4)
    np.testing.assert_allclose(customary.theta["heating_setpoint"], metric.theta["heating_setpoint"] * 1.8 + 32)
    assert studies[1].inputs.set_index("key").loc["heating_setpoint", "unit"] == "°F"


def test_a_loaded_study_travels_without_its_files(tmp_path):
    path = init_study(tmp_path)
    study = load_study(path)
    packed = pickle.dumps(study)
    for file in tmp_path.iterdir():
        file.unlink()
    design = space_filling(study.priors, 4, seed=0)
    assert (run_design(pickle.loads(packed), design).kwh["gas"] == run_design(study, design).kwh["gas"]).all()
    assert str(tmp_path).encode() not in packed


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\n")])
def test_a_study_saved_on_windows_reads_the_same(tmp_path, encoding, newline):
    path = init_study(tmp_path)
    path.write_text(path.read_text("utf-8").replace("Example bungalow", "Café"), "utf-8")
    clean = repr(load_study(path))
    path.write_text(path.read_text("utf-8"), encoding, newline=newline)
    assert repr(load_study(path)) == clean


def test_a_measure_is_described_in_the_units_that_were_typed(tables):
    tables["measures"] = [{"name": "Pump", "set": {"heating_fuel": "Electric", "heating_efficiency": "9  HSPF2"}}]
    tables["measures"][0]["scale"] = {"infiltration": {"uniform": [0.5, 0.7]}}
    [measure] = load_study(tables).measures
    assert re.fullmatch(r".* to electricity; .* to 9 HSPF2; .* × about 0.6 \(probably 0.51 to 0.69\)", measure.changes)


def test_letter_case_of_words_does_not_matter(tables):
    tables["bills"] = {"Gas": tables["bills"]["gas"]}
    tables["building"] |= {"heating_fuel": "GAS", "thermal_mass": "Heavy"}
    tables["measures"] = [{"name": "Pump", "set": {"heating_fuel": "Electric", "heating_efficiency": 3}}]
    assert load_study(tables).fuels == ("gas", "electricity")


@pytest.mark.parametrize(
    "exclude",
    [
        [["2013-07-10", "2013-07-12"]],
        ["2013-07-10", "2013-07-12"],
        [{"start": "2013-07-10", "end": "2013-07-12"}],
    ],
)
def test_excluded_bills_are_set_aside_with_the_reason(tables, exclude):
    meter = load_study(edited(tables, "bills/gas/exclude", exclude)).meters["gas"]
    assert len(meter.readings) == 11
    assert meter.set_aside["reason"].str.contains("excludes").tolist() == [True]


def test_prices_by_the_therm_and_no_dollar_defaults_in_another_currency(tables):
    tables["bills"]["gas"] |= {"price": 1.465355, "price_unit": "therm"}
    tables["measures"] = [{"name": "Pump", "set": {"heating_fuel": "electricity", "heating_efficiency": 3}}]
    assert load_study(tables).economics.prices == pytest.approx({"gas": 0.05, "electricity": 0.16}, rel=1e-3)
    study = load_study(tables | {"economics": {"currency": "€"}})
    assert list(study.economics.prices) == ["gas"]
    assert any("no price for electricity" in note for note in study.notes)


def test_site_measurements(tables):
    tables["measurements"] = [
        {"key": "ach50", "value": 10},
        {"key": "cfm50", "value": 1471.4, "n_factor": 16},
        {"key": "room_temperature", "value": 19.5},
        {"key": "wall_u", "value": 1.1, "sd": 0.1},
    ]
    door, flow, room, wall = load_study(tables).measurements
    assert (door.key, door.value, door.relative) == ("infiltration", 0.5, True)
    assert flow.value == pytest.approx(10 / 16, rel=1e-3)
    assert flow.sd < door.sd
    assert (room.key, wall.sd, wall.relative) == ("heating_setpoint", 0.1, False)


def test_savings_need_a_whole_year_of_weather(tables, example_weather):
    with pytest.raises(InputError, match=r"no whole year.*weather\.typical"):
        load_study(edited(tables, "weather/files", example_weather.between("2013-01-01", "2013-10-01")))


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        ("wether", {}, "Did you mean 'weather'"),
        ("weather/typicl", "x", "weather.typicl: unknown key 'typicl'. Did you mean 'typical'"),
        ("bills/gas/prise", 1, "bills.gas.prise: unknown key 'prise'. Did you mean 'price'"),
        ("bills/gas/price", "0,08", "bills.gas.price"),
        ("bills/gas", {"unit": "therms"}, "bills.gas.file: this is missing"),
        ("bills/GAS", {"price": 1}, "name the same meter"),
        ("building", {}, "floor_area"),
        ("building/wall_U", 1, "Did you mean 'wall_u'"),
        ("building/window_area", {"nort": 3}, "Did you mean 'window_area.north'"),
        ("building/setback", 2, "setback.drop"),
        ("building/wall_u", {"unifrom": [1, 2]}, "wall_u.*Did you mean 'uniform'"),
        ("building/wall_u", {"uniform": [2, 1]}, "wall_u.*low < high"),
        ("building/wall_u", {"triangular": [1, 2]}, r"\[low, mode, high\]"),
        ("building/wall_u", [1, 2], "neither a number nor a prior"),
        ("building/wall_u", True, "neither a number nor a prior"),
        ("building/wall_u", float("nan"), "finite number"),
        ("building/heating_setpoint", 68, 'outside its physical range.*"68 °F"'),
        ("building/heating_setpoint", {"uniform": [64, 72]}, "outside its physical range.*°F"),
        ("building/heating_efficiency", 85, "outside its physical range"),
        ("building/heating_fuel", "oil", "bills.gas: nothing in the building draws"),
        ("economics/discount_rate", 3, "economics.discount_rate"),
        ("calibration/runs", 10**6, "calibration.runs"),
        ("measures", [{"name": "A"}], "changes nothing"),
        ("measures", [{"name": "A", "set": {"wall_u": 0.2}}] * 2, "has this name"),
        ("measures", [{"name": "A", "set": {"wal_u": 0.2}}], "Did you mean 'wall_u'"),
        ("measures", [{"name": "A", "set": {"heating_efficiency": 3}}], "outside its physical range"),
        ("measures", [{"name": "A", "set": {"thermal_mass": "huge"}}], r"measures\[1\].*Choose from"),
        ("measures", [{"name": "A", "scale": {"ventilation": 2}}], "Use set"),
        ("measures", [{"name": "A", "set": {"wall_u": 0.2}, "cost": -1}], "cost"),
        ("measurements", [{"key": "floor_area", "value": 99, "sd": 1}], "is fixed"),
        ("measurements", [{"key": "hot_water", "value": 9}], "add sd"),
        ("measurements", [{"key": "room_temperature", "value": 68}], "far outside the prior"),
    ],
)
def test_a_fault_is_named_with_its_remedy(tables, path, value, message):
    with pytest.raises(InputError, match=message):
        load_study(edited(tables, path, value))


def test_every_error_is_reported_at_once_with_its_key(tables):
    tables["building"] |= {"wall_u": [1, 2], "roof_u": 40, "colour": "red"}
    tables["bills"]["gas"] |= {"prise": 1, "co2": -1}
    tables["measures"] = [{"set": {"wall_u": 0.2}}, {"name": "B", "set": {"wal_u": 0.2}, "cost": -1}]
    with pytest.raises(InputError) as raised:
        load_study(tables | {"economics": {"discount_rate": 3}})
    heading, *lines = str(raised.value).splitlines()
    assert heading == "9 errors:"
    assert {line.split(":")[0].strip() for line in lines} == {
        *("building.wall_u", "building.roof_u", "building.colour", "bills.gas.prise", "bills.gas.co2"),
        *("measures[1].name", "measures[2].set.wal_u", "measures[2].cost", "economics.discount_rate"),
    }


@pytest.mark.parametrize("units", ["SI", "US"])
def test_a_quantity_may_carry_its_own_unit(tables, units):
    tables["building"] = {
        "floor_area": "1,076.391 ft2",
        "wall_u": "R-13",
        "heating_setpoint": {"normal": ["68 F", 1.8]},
    }
    tables["building"] |= {"infiltration": "1471.44 CFM50", "roof_u": {"lognormal": ["RSI 4", 1.5]}}
    tables["measures"] = [{"name": "Pump", "set": {"heating_efficiency": "8.5 HSPF2", "heating_fuel": "Electric"}}]
    study = load_study(tables | {"units": units})
    si = {key: parameter.value for key, parameter in study.parameters.items()}
    assert [si["floor_area"], si["wall_u"], si["infiltration"]] == pytest.approx([100, 0.43679, 0.5], rel=1e-4)
    assert (si["heating_setpoint"].mean, si["heating_setpoint"].sd) == pytest.approx((20, 1), rel=1e-3)
    assert si["roof_u"].quantile(0.5) == pytest.approx(0.25)
    assert study.measures[0].set["heating_efficiency"] == pytest.approx(2.9307, rel=1e-4)


def test_bills_of_other_years_than_the_weather_are_refused(tables):
    bills = tables["bills"]["gas"]["file"].replace("2013", "2021", regex=True)
    with pytest.raises(InputError, match="weather covers only 2013"):
        load_study(edited(tables, "bills/gas/file", bills))


@pytest.mark.parametrize(
    ("path", "value", "words"),
    [
        ("weather/typical", "absent.epw", r"absent\.epw: this cannot be opened"),
        ("bills/gas/file", "~gas.csv", r"~gas\.csv: this cannot be opened"),
        ("calibration/away", ["2013-08-31", "2013-07-01"], r"calibration\.away.*Swap"),
    ],
)
def test_a_missing_file_or_a_reversed_period_is_named(tables, path, value, words):
    with pytest.raises(InputError, match=words):
        load_study(edited(tables, path, value))


def test_a_calorific_value_is_for_the_unit_in_the_file_and_not_that_of_the_price(tables):
    bills = pd.DataFrame({"start": ["2013-01-01"], "end": ["2013-12-31"], "m3": [1500]})
    study = load_study(edited(tables, "bills/gas", {"file": bills, "calorific_value": 11, "price": "1.50 $/ccf"}))
    assert study.economics.prices["gas"] == pytest.approx(1.5 / (11 * 2.831685))
    assert study.inputs.set_index("key").loc["bills.gas.calorific_value", "value"] == "11"


def test_a_file_that_is_not_toml_names_its_line(tmp_path):
    (path := tmp_path / "study.toml").write_text('name = "A"\n[building]\nfloor_area = 1,500\n')
    with pytest.raises(InputError, match=r"study\.toml.*line 3"):
        load_study(path)


NAMES = st.sampled_from(["uniform", "normal", "wall_u", "heating_fuel", "name", "set", "scale", "key", "value", "x"])
ANYTHING = st.recursive(
    st.booleans() | st.integers() | st.floats() | st.dates() | NAMES | st.just(""),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=6,
)
PLACES = "name units bills bills/gas/exclude bills/gas/price bills/gas/price_unit bills/gas/unit building/wall_u \
building/heating_fuel building/setback building/window_area building/model measures measurements economics/life"


@settings(max_examples=50, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(PLACES.split()), ANYTHING)
def test_any_value_is_read_or_refused_with_a_message(tables, path, value):
    with contextlib.suppress(InputError):
        study = load_study(edited(tables, path, value))
        assert all(isinstance(prior, Prior) and np.isfinite(prior.sd) for prior in study.priors.values())
        assert isinstance(study.meters["gas"].readings, pd.DataFrame)

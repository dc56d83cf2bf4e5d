import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree
from pydantic import ValidationError

from simulators.building import Building, totals
from simulators.building.audited import AuditedHouse, Parts, house_from_parts
from simulators.building.audited.factors import FACTORS
from simulators.building.simulator import ONE
from simulators.errors import InputError
from simulators.priors import Prior
from simulators.units import R_VALUE

PANELS = '<Photovoltaics><PVSystem><SystemIdentifier id="PV"/><MaxPowerOutput>8000</MaxPowerOutput></PVSystem>'
PANELS = {"</WaterHeating>": f"</WaterHeating>{PANELS}</Photovoltaics>"}


def priors(model):
    return {key: one.value for key, one in model.parameters.items() if isinstance(one.value, Prior)}


def draws(model, count, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame({key: prior.quantile(rng.uniform(0.02, 0.98, count)) for key, prior in priors(model).items()})


def test_a_key_reads_back_as_it_was_set_and_leaves_the_others(audited):
    cases = draws(audited, 5)
    house = audited.house(cases)
    for key, value in audited.defaults.items():
        if key in FACTORS:
            assert FACTORS[key].read(house) == pytest.approx(cases[key].to_numpy() if key in cases else value), key


def test_only_what_the_bills_or_the_savings_depend_on_is_calibrated(audited, edited):
    gas = priors(AuditedHouse.from_hpxml(edited()).configured({"wall_u": 0.5}, ["gas"]))
    assert len(priors(audited)) == 16
    assert priors(audited).keys() - gas.keys() == {"cooling_efficiency", "lighting_use", "wall_u"}


def test_a_prior_is_as_narrow_as_its_value_was_sure(audited, edited):
    def width(changes):
        return priors(AuditedHouse.from_hpxml(edited(changes)).configured({}, ["gas"]))["air_leakage"].parameters[1]

    unknown = {"</HeatingSystem>": "<Afterburner>3</Afterburner></HeatingSystem>"}
    assert width({}) < width(unknown) < width({"blower door": "estimate"})


def test_a_billed_meter_that_nothing_uses_is_fitted_and_named(edited):
    model = AuditedHouse.from_hpxml(edited()).configured({}, ["gas", "propane"])
    assert "propane" in model.meters(draws(model, 1))
    assert [(each.code, each.subject) for each in model.findings] == [("hpxml.inconsistent", "propane")]


def test_an_override_is_the_same_as_editing_the_file(audited, edited, yearly):
    changes = {"Season>69<": "Season>68<", ">2600<": ">1300<", "<Value>0.8<": "<Value>0.7<"}
    overridden = audited.configured({"heating_setpoint": 20.0, "infiltration": 6.5 / 20, "heating_efficiency": 0.7}, [])
    assert yearly(overridden, ONE) == pytest.approx(yearly(AuditedHouse.from_hpxml(edited(changes)), ONE), rel=1e-5)
    assert "hot_water_use" in audited.unavailable["hot_water"]
    with pytest.raises(InputError, match="measure's key"):
        audited.configured({"attic.add": 1.0}, [])


def test_a_run_does_not_depend_on_its_batch_or_its_process(audited, yearly):
    cases = draws(audited, 9)
    alone = yearly(pickle.loads(pickle.dumps(audited)), cases.iloc[[7]])
    assert yearly(audited, cases)[7] == pytest.approx(alone[0], rel=1e-4)


def test_panels_come_off_the_meter_and_not_off_the_use(audited, edited, weather):
    model = AuditedHouse.from_hpxml(edited(PANELS))
    june = {"electricity": np.array([["2021-06-01", "2021-07-01"]], dtype="datetime64[s]")}
    sunny, plain = (each.simulate(ONE, weather, june) for each in (model, audited))
    assert (model.generates, audited.generates) == (True, False)
    assert sunny.kwh["electricity"] == pytest.approx(plain.kwh["electricity"])
    sun = weather.between("2021-06-01", "2021-07-01").hourly["ghi"].sum() / 1000
    assert (sunny.kwh["electricity"] - sunny.net["electricity"]).item() / (8 * sun) == pytest.approx(0.76, abs=0.06)
    flat = Building({"floor_area": 100, "solar_panels": 8.0}).simulate(ONE, weather, june)
    assert flat.generation["electricity"] == pytest.approx(sunny.generation["electricity"])


@pytest.mark.parametrize(("summer", "panels", "named"), [(20, 0, True), (400, 0, False), (20, 4.0, False)])
def test_bills_that_look_net_metered_are_named(audited, summer, panels, named):
    bills = pd.DataFrame({"kwh": [300] * 6 + [summer] * 6, "days": 30, "temperature": np.arange(12) * 2.0})
    found = audited.configured({"solar_panels": panels}, []).review(ONE, {"electricity": bills})
    assert [each.code for each in found] == ["building.looks_net_metered"] * named


def test_changes_are_told_in_the_auditors_units(audited):
    cases = draws(audited, 400)
    assert [each.code for each in audited.interpret(cases)] == ["calibration.unchanged"]
    cases["roof_u"] = 1 / np.linspace(6.9, 9.1, 400) / R_VALUE
    assert [each.text for each in audited.interpret(cases)] == [
        "The attic performs like R-8, not R-13 (90% range: R-7 to R-9)."
    ]


@settings(max_examples=3)
@given(seed=st.integers(0, 1000), bare=st.booleans())
def test_the_written_file_is_valid_and_simulates_as_the_calibrated_house(edited, schema, yearly, seed, bare):
    left_out = {
        "<BuildingAirLeakage><UnitofMeasure>CFM</UnitofMeasure><AirLeakage>2600</AirLeakage></BuildingAirLeakage>": "",
        "<AnnualHeatingEfficiency><Units>AFUE</Units><Value>0.8</Value></AnnualHeatingEfficiency>": "",
        "<AssemblyEffectiveRValue>6.5</AssemblyEffectiveRValue>": "",
        "<UFactor>0.51</UFactor><SHGC>0.56</SHGC>": "",
        "<SetpointTempHeatingSeason>69</SetpointTempHeatingSeason>": "",
        "<CookingRange>": '<Dehumidifier><SystemIdentifier id="D"/></Dehumidifier><CookingRange>',
    }
    model = AuditedHouse.from_hpxml(edited(left_out | PANELS if bare else {}))
    model = model.configured({"floor_area": 160.0, "setback.drop": 2.0} if bare else {}, ["gas", "electricity"])
    case, path = draws(model, 1, seed), edited()
    path.write_bytes(model.exported(case)["calibrated.xml"])
    schema("v4.2").assertValid(etree.parse(path))
    again = AuditedHouse.from_hpxml(path)
    assert yearly(again, ONE) == pytest.approx(yearly(model, case), rel=0.01, abs=60)
    assert b"could not be written" not in path.read_bytes()
    pd.testing.assert_frame_equal(again.home.bills["gas"], model.home.bills["gas"])


def test_a_house_by_its_parts_is_the_house_of_the_file(audited, yearly):
    tables = {
        "floor_area": 1500,
        "residents": 3,
        "blower_door": "2600 CFM50",
        "attic": {"insulation": "R-12"},
        "walls": {"insulation": 3.5},
        "windows": [
            {"area": area, "facing": side} for side, area in {"north": 60, "East": 30, "south": 80, "west": 30}.items()
        ],
        "foundation": {"type": "unheated basement"},
        "heating": {"efficiency": "80 AFUE", "capacity": "72 kBtu/h"},
        "cooling": {"efficiency": "10 SEER", "capacity": "2.5 tons"},
        "ducts": {"place": "basement", "leakage": "180 CFM25"},
        "water_heater": {"place": "basement"},
        "cooking_fuel": "gas",
        "led_share": "27%",
    }
    house = house_from_parts(Parts.model_validate(tables), "US")
    assert (totals.ach50(house), totals.duct_leakage(house)) == pytest.approx((13, 0.2))
    setpoints = pd.DataFrame([{key: audited.defaults[key] for key in ("heating_setpoint", "cooling_setpoint")}])
    assert yearly(AuditedHouse(house), setpoints) == pytest.approx(yearly(audited, ONE), rel=0.08)


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"atic": {}}, "Did you mean 'attic'"),
        ({"attic": {"insulation": 30}}, "attic.insulation: 30.0 is not from 0 to RSI-18"),
        ({"heating": {"efficiency": 80}}, "heating.efficiency"),
        ({"ducts": {"place": "crawlspace"}}, "no crawlspace"),
        ({"heating": [{"share": 0.7}, {"share": "60%"}]}, "add up to 1.3"),
    ],
)
def test_bad_parts_are_refused(tables, message):
    with pytest.raises((InputError, ValidationError), match=message):
        house_from_parts(Parts.model_validate({"floor_area": 120} | tables), "SI")

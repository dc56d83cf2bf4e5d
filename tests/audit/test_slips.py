"""Likely slips are refused before the fit, with what to type, unless the study confirms them."""

import re
from dataclasses import replace

import pytest

from calibration import InputError, example_study, load_study, run_study
from calibration.audit.fit.level import check_levels


@pytest.fixture(scope="module")
def example():
    return example_study()


@pytest.fixture
def study(example):
    bills, days = example.bills[["start", "end", "kwh"]], example.meters["gas"].days

    def study(price=0.08, per=None, summer=1.0, warmer=0.0, measure=None, currency="$", top=None, **building):
        hourly = example.weather.hourly
        typical = replace(example.weather, hourly=hourly.assign(temp_air=hourly["temp_air"] + warmer))
        electricity = bills.assign(kwh=15 * days * bills["start"].dt.month.isin([7, 8]).map({True: summer, False: 1}))
        gas = {"file": bills, "price": price} | ({"price_unit": per} if per else {})
        tables = {
            "weather": {"files": [example.weather], "typical": typical},
            "bills": {"gas": gas, "electricity": {"file": electricity}},
            "building": {"floor_area": 100} | building,
            "measures": [{"name": "Work"} | (measure or {"scale": {"infiltration": 0.6}})],
            "economics": {"currency": currency},
        }
        return load_study(tables | (top or {}))

    return study


PUMP = {"heating_fuel": "electricity"}


@pytest.mark.parametrize(
    ("change", "key", "words"),
    [
        ({"price": 8}, "bills.gas.price", "divide it by 100"),
        ({"price": 0.88}, "bills.gas.price", 'price_unit = "m3"'),
        ({"per": "therm"}, "bills.gas.price", "leave out price_unit"),
        ({"warmer": 5}, "weather.typical", "5.0 K warmer"),
        ({"floor_area": 1100, "volume": 260}, "building.floor_area", "0.24 m high"),
        ({"volume": 9000}, "building.volume", "90 m high"),
        ({"floor_area": 1100}, "building.floor_area", '"1100 ft2"'),
        ({"infiltration": {"uniform": [5, 9]}}, "building.infiltration", '"7 ACH50"'),
        ({"wall_u": 4.7}, "building.wall_u", '"R-4.7"'),
        ({"roof_u": 1.72}, "building.roof_u", '"RSI-1.72"'),
        ({"window_u": 0.35}, "building.window_u", "0.35 Btu/h"),
        ({"cooling_efficiency": 11}, "building.cooling_efficiency", '"11 SEER"'),
        ({"measure": {"scale": {"infiltration": 40}}}, "measures[1].scale.infiltration", "Type 0.6"),
        ({"measure": {"scale": {"wall_u": 1.4}}}, "measures[1].scale.wall_u", "worse"),
        ({"measure": {"set": {"wall_u": 4.0}}}, "measures[1].set.wall_u", '"R-4"'),
        ({"wall_u": 0.21, "measure": {"set": {"wall_u": 0.25}}}, "measures[1].set.wall_u", "worse than the 0.21"),
        ({"measure": {"set": PUMP | {"heating_efficiency": 7.7}}}, "measures[1].set.heating_efficiency", "7.7 HSPF"),
    ],
)
def test_a_slip_is_refused_with_what_to_type_until_it_is_confirmed(study, change, key, words):
    with pytest.raises(InputError, match=f"^{re.escape(key)}.*{re.escape(words)}.*confirm"):
        study(**change)
    assert study(**change, top={"confirm": [key]}).measures[0].name == "Work"


@pytest.mark.parametrize(
    "change",
    [
        {"price": 15, "currency": "¥"},
        {"price": 1.2, "per": "therm"},
        {"top": {"units": "US"}, "floor_area": 1100, "volume": 9000, "wall_u": 0.21},
        {"wall_u": 2.1, "window_u": 5.8, "measure": {"set": {"wall_u": 0.6}}},
        {"measure": {"set": {"wall_u": 0.6}}},
        {"heating_efficiency": 0.9, "measure": {"set": {"heating_fuel": "wood", "heating_efficiency": 0.7}}},
    ],
)
def test_sound_studies_raise_no_alarm(study, change):
    assert {finding.level for finding in study(**change).findings} == {"note"}


def test_cooling_that_the_bills_show_is_calibrated_unless_the_study_says_there_is_none(study):
    assert "cooling_setpoint" in study(summer=1.6).priors
    assert "cooling_setpoint" not in study().priors
    assert study(summer=1.6, cooled_share=0).parameters["cooled_share"].value == 0


def test_therms_taken_for_kwh_are_refused_by_meter(example):
    meter = example.meters["gas"]
    small = replace(meter, readings=meter.readings.assign(kwh=meter.readings["kwh"] / 29.3))
    with pytest.raises(InputError, match=r"bills\.gas comes to 2\.3 kWh a day.*Check the unit"):
        run_study(replace(example, meters={"gas": small}))


@pytest.mark.parametrize(
    ("bills", "words"), [({"../gas": {}}, "a meter's name"), ({"gas": {"exclude": ["7/1/24", "7/9/24"]}}, "2024-01-31")]
)
def test_a_bad_meter_name_or_date_is_told_how_to_be_written(bills, words):
    with pytest.raises(InputError, match=words):
        load_study({"weather": {"files": ["any.epw"]}, "bills": bills})


@pytest.mark.parametrize(
    ("unit", "factor", "words"),
    [
        ("kWh", 1, ""),
        ("m3", 1 / 10.7, ""),
        ("m3", 1 / 30.4, "in ccf"),
        ("kWh", 1 / 10.7, "in m3"),
        ("kWh", 7, "kWh a day"),
    ],
)
def test_bills_of_a_size_that_the_description_does_not_allow_fail(example, unit, factor, words):
    bills = example.bills[["start", "end"]].assign(**{unit: example.bills["kwh"] * factor})
    building = example.simulator.stated
    study = load_study({"weather": {"files": example.weather}, "bills": {"gas": {"file": bills}}, "building": building})
    found = list(check_levels(study, None, seed=0))
    assert [(each.level, words in each.text) for each in found] == [("failure", True)] * bool(words)

"""Studies of a house in an HPXML file, up to the point where they are fitted."""

import json
import pickle
import re
import tomllib
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import jsonschema
import pandas as pd
import pytest

from calibration import InputError, example_study, init_study, load_study
from calibration.audit.fit.design import space_filling
from calibration.audit.json_schema import FILE, study_schema
from calibration.audit.periods import whole
from calibration.cli import main

EXAMPLE = Path(str(files("calibration") / "example"))
HOME = EXAMPLE / "home.xml"


@pytest.fixture
def tables(example_weather):
    return {"weather": {"files": example_weather}, "building": {"hpxml": HOME}}


def yearly_gas(study, measures=()):
    cases = study.cases(space_filling(study.priors, 8, seed=0, quick=True), measures)
    return study.simulator.simulate(cases, study.weather, {"gas": whole(study.weather)}).kwh["gas"][:, 0]


def test_a_file_alone_is_a_study_of_its_own_bills_in_us_units(example_weather):
    study = load_study(HOME, weather=example_weather)
    therms = re.findall(r"<Consumption>([\d.]+)<", HOME.read_text().split("therms")[1].split("</ConsumptionInfo>")[0])
    assert study.meters["gas"].readings["kwh"].tolist() == pytest.approx([29.3071 * float(one) for one in therms])
    assert (study.units, set(study.meters), study.name) == ("US", {"gas", "electricity"}, "Building")
    assert study.priors["heating_setpoint"].quantile(0.5) == pytest.approx(69)


def test_the_studys_own_bills_and_keys_override_the_files(tables):
    priced = load_study(tables | {"bills": {"gas": {"price": 0.07}}})
    assert (set(priced.meters), priced.economics.prices["gas"]) == ({"gas", "electricity"}, 0.07)
    tables["building"]["heating_setpoint"] = "64 F"
    study = load_study(tables | {"bills": {"gas": {"file": EXAMPLE / "gas.csv"}}})
    assert list(study.meters) == ["gas"] and "heating_setpoint" not in study.priors
    assert yearly_gas(study).mean() < 0.9 * yearly_gas(priced).mean()


def test_a_table_of_temperatures_takes_the_homes_position(example_weather):
    daily = example_weather.hourly["temp_air"].resample("D").mean().rename("temperature (C)").to_frame()
    assert load_study(HOME, weather=daily).weather.latitude == pytest.approx(41.98)
    north = load_study(HOME, weather={"files": daily, "latitude": 42})  # its longitude is unknown, and not 0
    assert "weather.far_away" not in {finding.code for finding in north.findings}


def levels(tables, code, confirm):
    """The level of a finding without and with its key in `confirm`, which its text must name."""
    found = [one for own in ([], [confirm]) for one in load_study(tables | {"confirm": own}).findings]
    first, second = (finding for finding in found if finding.code == code)
    assert f'confirm = ["{confirm}"]' in first.text
    return first.level, second.level


def test_weather_of_another_place_is_a_failure_until_it_is_confirmed(tables, example_weather):
    tables["weather"]["files"] = replace(example_weather, latitude=33.4, longitude=-112)
    assert levels(tables, "weather.far_away", "weather.files") == ("failure", "note")


def test_a_postcode_or_the_studys_position_shows_that_the_weather_is_of_another_place(tables, tmp_path):
    phoenix = re.sub(r"(?s)<GeoLocation>.*</GeoLocation>", "", HOME.read_text()).replace("60656", "85004")
    (home := tmp_path / "home.xml").write_text(phoenix)
    given = tables["weather"] | {"latitude": 33.4, "longitude": -112}
    for change in ({"building": {"hpxml": home}}, {"weather": given}):
        assert [one.code for one in load_study(tables | change).findings if one.level == "failure"] == [
            "weather.far_away"
        ]


def test_a_negative_bill_is_a_failure_until_it_is_confirmed(tables, tmp_path):
    (home := tmp_path / "home.xml").write_text(
        re.sub(r"(?s)(>kWh<.*?<Consumption>)", r"\1-", HOME.read_text(), count=1)
    )
    tables["building"]["hpxml"] = home
    assert levels(tables, "bills.negative", "bills.electricity.negative") == ("failure", "note")


def test_a_proposed_file_is_a_measure_that_travels_without_it(tables, tmp_path):
    proposed = tmp_path / "12 Quince Lane.xml"
    proposed.write_text(re.sub(r"(AFUE</Units>\s*<Value>)[\d.]+", r"\g<1>0.96", HOME.read_text()))
    study = load_study(tables | {"measures": [{"name": "Furnace", "hpxml": proposed}]})
    packed = pickle.dumps(study)
    proposed.unlink()
    study = pickle.loads(packed)
    assert "Quince" not in repr(study) and "measures[1].hpxml" in study.hashes
    assert 0.8 < (yearly_gas(study, study.measures) / yearly_gas(study)).mean() < 0.9


def test_a_house_may_be_described_by_its_parts(tables):
    def study(attic):
        parts = {"floor_area": "1500 ft2", "blower_door": "2400 CFM50", "attic": {"insulation": attic}}
        return load_study(tables | {"building": {"parts": parts}, "bills": {"gas": {"file": EXAMPLE / "gas.csv"}}})

    assert study("R-7").simulator.defaults["air_leakage"] == pytest.approx(12, rel=0.01)
    assert (yearly_gas(study("R-49")) < yearly_gas(study("R-7"))).all()


def test_duct_sealing_goes_with_a_heat_pump():
    assert all(measure.in_package for measure in example_study(whole_house=True).measures)


def test_init_from_a_home_writes_a_study_that_loads_and_fits_the_schema(tmp_path, example_weather, capsys):
    assert main(["init", str(tmp_path), "--from", str(HOME), "--budget", "10000"]) == 0
    assert "koh weather" in capsys.readouterr().out
    study = load_study(tmp_path, weather=example_weather)
    assert {"Air sealing", "Attic insulation", "Heat pump"} < {measure.name for measure in study.measures}
    schema = json.loads((tmp_path / "study.schema.json").read_bytes())
    for file in (tmp_path / "study.toml", *EXAMPLE.glob("*.toml")):
        jsonschema.validate(tomllib.loads(file.read_text("utf-8")), schema)
    with pytest.raises(InputError, match="written over"):
        init_study(tmp_path, HOME)


@pytest.mark.parametrize(
    "wrong", [{"building": {"wal_u": 1}}, {"economics": {"budgt": 1}}, {"building": {"wall_u": True}}]
)
def test_the_shipped_schema_is_current_and_refuses_what_a_study_would(wrong):
    assert FILE.read_text("utf-8") == study_schema(), "run: python -m calibration.audit.json_schema"
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(wrong, json.loads(FILE.read_bytes()))


def test_what_is_missing_or_is_no_hpxml_is_named(tmp_path, capsys):
    assert main(["check", str(HOME)]) == 0
    assert "gas: 12, from 2013-01-01" in capsys.readouterr().out
    assert main(["run", str(HOME), "--out", str(tmp_path / "out")]) == 2
    assert "koh weather" in capsys.readouterr().err
    with pytest.raises(InputError, match=r"absent\.xml"):
        load_study(tmp_path / "absent.xml", weather=pd.DataFrame())
    (other := tmp_path / "other.xml").write_text("<feed/>")
    with pytest.raises(InputError, match="HPXML"):
        load_study(other, weather=pd.DataFrame())
    (bare := tmp_path / "bare.xml").write_text(
        re.sub(r"(?s)<Consumption>\s*<Build.*</Consumption>", "", HOME.read_text())
    )
    with pytest.raises(InputError, match="holds no bills"):
        load_study(bare, weather=EXAMPLE / "weather.epw.xz")

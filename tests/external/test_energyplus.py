import json
import shlex
import sys
from pathlib import Path

import idfkit
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from idfkit.thermal import calculate_r_value

from calibration import load_study
from simulators.errors import InputError
from simulators.external.energyplus import EnergyPlus, engine
from simulators.external.energyplus.model import read_model
from simulators.external.energyplus.thermostats import setpoint
from simulators.external.energyplus.year import whole_year, write_weather

pyenergyplus = pytest.importorskip("pyenergyplus")
OFFICE = Path(pyenergyplus.__file__).parent / "data/model/RefBldgSmallOfficeNew2004_Chicago.idf"
pytestmark = pytest.mark.usefixtures("one_worker")
IDEAL = "HVACTemplate:Zone:IdealLoadsAirSystem,Room,Stat;"


@pytest.fixture(scope="module")
def box(models):
    return EnergyPlus(models / "box.idf")


@pytest.fixture(scope="module")
def office():
    return EnergyPlus(OFFICE, timesteps=1)


@pytest.fixture
def variant(models, tmp_path):
    def write(old, new):
        (tmp_path / "variant.idf").write_text((models / "box.idf").read_text().replace(old, new), "utf-8")
        return tmp_path / "variant.idf"

    return write


def u_value(model, surface, films, folder):
    """By idfkit's arithmetic rather than ours."""
    (folder / "edited.epJSON").write_text(json.dumps(model))
    document = idfkit.load_epjson(str(folder / "edited.epJSON"))
    construction = document["Construction"][model["BuildingSurface:Detailed"][surface]["construction_name"]]
    return 1 / (films + calculate_r_value(construction, include_films=False))


def test_each_year_runs_on_its_own_calendar_and_weather(box, weather, between):
    days = between(*pd.date_range("2012-12-28", "2013-01-08"))
    hours = between(*pd.date_range("2012-12-31", "2013-01-01", freq="h"))
    cases = pd.DataFrame({"lighting_factor": [1, 0.5], "heating_setpoint": [20, 22]})
    energy = box.simulate(
        cases, weather, {"electricity": np.vstack([days, hours]), "district_heating": days, "gas": days}
    )
    lit = [*(10 * (pd.DatetimeIndex(days[:, 0]).day_of_week < 5)), *[0] * 8, *[1] * 10, *[0] * 6]
    np.testing.assert_allclose(energy.kwh["electricity"], np.outer([0.48, 0.24], lit), atol=1e-9)
    np.testing.assert_allclose(energy.end_uses["electricity", "lighting"], energy.kwh["electricity"])
    heat = energy.kwh["district_heating"]
    assert (heat[1] > heat[0]).all() and heat[0, 8] > 1.08 * heat[0, 1]  # two Saturdays, the second 3 K colder
    assert not energy.kwh["gas"].any()


def test_the_reference_office_runs_through_a_leap_day_with_every_ready_made_key(office, weather, between):
    assert office.model_meters == ("electricity", "gas") and not office.unavailable
    cases = pd.DataFrame([{key: 0.95 * value for key, value in office.defaults.items()}])
    energy = office.simulate(cases, weather, dict.fromkeys(office.model_meters, between("2012-02-29", "2012-03-01")))
    for meter, kwh in energy.kwh.items():
        assert kwh.item() == pytest.approx(sum(v.item() for (name, _), v in energy.end_uses.items() if name == meter))
        assert 50 < kwh.item() < 500


@given(u=st.floats(0.05, 3))
def test_wall_u_is_the_mean_by_area_and_spares_the_roof(box, tmp_path_factory, u):
    model, folder = box.edited({"wall_u": u}), tmp_path_factory.getbasetemp()
    walls = [u_value(model, name, 0.17, folder) for name in ("South", "North")]
    assert np.average(walls, weights=[60, 24]) == pytest.approx(u, rel=1e-6)
    assert u_value(model, "Top", 0.14, folder) == pytest.approx(box.defaults["roof_u"])


def test_under_an_attic_the_roof_is_its_floor_and_setbacks_shift_with_the_setpoint(office, tmp_path):
    model = office.edited({"roof_u": 0.1, "heating_setpoint": 19.0})
    for surface in ("Attic_floor_core", "Core_ZN_ceiling"):
        assert u_value(model, surface, 0.14, tmp_path) == pytest.approx(0.1)
    assert u_value(model, "Attic_roof_north", 0.14, tmp_path) > 4
    [name] = {
        stat["heating_setpoint_temperature_schedule_name"] for stat in model["ThermostatSetpoint:DualSetpoint"].values()
    }
    values = {
        round(row["field"], 6) for row in model["Schedule:Compact"][name]["data"] if not isinstance(row["field"], str)
    }
    assert values == {13.6, 19}


def test_fields_are_set_or_scaled_by_wildcard_in_idf_and_epjson(models, tmp_path):
    fields = {
        "k": {"object": "material", "name": "b*", "field": "Conductivity {W/m-K}", "action": "scale"},
        "ach": [{"object": "ZoneInfiltration:*", "field": "Air Changes per Hour"}],
        "use": {"object": "Schedule:Compact", "field": "field", "action": "scale"},
    }
    for file in (models / "box.idf", idfkit.writers.convert_idf_to_epjson(models / "box.idf", tmp_path / "box.epJSON")):
        simulator = EnergyPlus(file, fields)
        model = simulator.edited({"k": 2.0, "ach": 0.9, "use": 0.5})
        assert (simulator.defaults["k"], simulator.defaults["ach"]) == (1, 0.5)
        assert [material["conductivity"] for material in model["Material"].values()] == [1.6, 0.04, 0.32]
        assert model["ZoneInfiltration:DesignFlowRate"]["Leaks"]["air_changes_per_hour"] == 0.9
        assert {"field": 0.5} in model["Schedule:Compact"]["Weekdays"]["data"]


@pytest.mark.parametrize(
    ("pick", "message"),
    [
        ({"object": "Materal", "field": "thickness"}, "Did you mean 'Material'"),
        ({"object": "Material", "name": "Brik", "field": "thickness"}, "Did you mean 'Brick'"),
        ({"object": "Material", "field": "conductivty"}, "Did you mean 'conductivity'"),
        ({"object": "Material", "field": "roughness", "action": "scale"}, "cannot be scaled"),
        ({"object": "Lights", "field": "lighting_level"}, "given by Watts/Area"),
        ({"object": "Lights", "feld": "x"}, "give `object` and `field`"),
    ],
)
def test_a_pick_that_would_change_nothing_is_refused(models, pick, message):
    with pytest.raises(InputError, match=rf"building\.fields\.x: .*{message}"):
        EnergyPlus(models / "box.idf", {"x": pick})


def test_ready_made_keys_in_us_units(box):
    assert box.keys["heating_setpoint"].write(box.defaults["heating_setpoint"], "US") == "68 °F"
    assert box.keys["wall_u"].quantity.parse(0.1, "US") == pytest.approx(0.5678, rel=1e-3)


def test_templates_expand_with_their_defaults_and_a_sizing_simulation_is_not_read(variant, weather, between):
    plant = """
    SimulationControl,Yes,Yes,Yes,No,Yes,Yes,1;
    SizingPeriod:DesignDay,Cold,1,21,WinterDesignDay,-20,0,,,Wetbulb,-20,,,,,101325,3,0,,,,ASHRAEClearSky,,,,,0;
    HVACTemplate:Zone:BaseboardHeat,Room,Stat;
    HVACTemplate:Plant:HotWaterLoop,Loop;
    HVACTemplate:Plant:Boiler,锅炉,HotWaterBoiler,autosize,0.8,NaturalGas;"""
    simulator = EnergyPlus(variant(IDEAL, plant), {"eta": {"object": "*Boiler", "name": "锅炉", "field": "efficiency"}})
    days = weather.between("2013-01-07", "2013-01-09")
    energy = simulator.simulate(pd.DataFrame({"eta": [0.8, 0.4]}), days, {"gas": between(days.start, days.end)})
    good, poor = energy.kwh["gas"][:, 0]
    assert good > 50 and poor == pytest.approx(2 * good)


YEARLY = """
Site:WaterMainsTemperature,CorrelationFromWeatherFile;
Schedule:Constant,Tank,,55;
WaterHeater:Mixed,DHW,0.2,Tank,2,80,Cycle,20000,,,,NaturalGas,0.8,,,,,,,,Schedule,Tank,,,2,,2,,0.000003,Always;
SizingPeriod:WeatherFileDays,Winter,1,10,1,11,WinterDesignDay;
SizingPeriod:WeatherFileConditionType,Coldest,WinterExtreme,WinterDesignDay;
SimulationControl,Yes,Yes,Yes,No,Yes;
HVACTemplate:Zone:BaseboardHeat,Room,Stat,,HotWater,,autosize;
HVACTemplate:Plant:HotWaterLoop,Loop;
HVACTemplate:Plant:Boiler,Main,DistrictHotWater,autosize;"""


def test_mains_sizing_and_district_heat_are_right_with_weather_from_july_to_june(variant, weather, between):
    simulator, year = EnergyPlus(variant(IDEAL, YEARLY)), weather.between("2012-07-01", "2013-07-01")
    assert simulator.model_meters == ("district_heating", "electricity", "gas")
    assert "heating_efficiency" in simulator.unavailable
    periods = dict.fromkeys(["gas", "district_heating"], between("2012-12-01", "2012-12-03"))
    kwh = simulator.simulate(pd.DataFrame(index=[0]), year, periods).kwh
    # Burch and Christensen's correlation gives 10.3 °C for these days, from a mean of 8.5 °C and a range of 26.8 K.
    assert kwh["gas"].item() == pytest.approx(48 * 0.003 * 4.18 * (54 - 10.3) / 0.8, rel=0.03)
    assert kwh["district_heating"].item() == pytest.approx(0.135 * 16 * 48, rel=0.25)  # about 135 W/K, over 16 K
    with pytest.raises(InputError, match="whole year of weather"):
        simulator.simulate(pd.DataFrame(index=[0]), year.between("2012-07-01", "2013-01-01"), periods)


def test_a_year_is_completed_from_the_same_dates_and_its_header_follows_from_it(weather, tmp_path):
    year = whole_year(weather.between("2012-07-01", "2013-07-01"), 2012, "anything")
    air, given = year.hourly["temp_air"], weather.hourly["temp_air"]
    assert len(air) == 8784 and air["2012-07-01":].equals(given["2012-07-01":"2012-12-31"])
    np.testing.assert_array_equal(air["2012-03-01":"2012-06-30"], given["2013-03-01":"2013-06-30"])
    write_weather(whole_year(weather, 2013, None), tmp_path / "year.epw")
    periods, ground = (line.split(",") for line in (tmp_path / "year.epw").read_text().splitlines()[2:4])
    assert periods[8:10] == ["01/12", "01/18"]
    deep = np.array(ground[-12:], float)  # at 4 m the wave of 12 K is damped to a fifth, and three months late
    assert (deep.mean(), np.ptp(deep) / 2, deep.argmin()) == pytest.approx((7, 2.5, 3), abs=0.1)


def test_energy_on_a_meter_that_was_not_foreseen_is_never_dropped(models, weather, between, monkeypatch):
    monkeypatch.setattr("simulators.external.energyplus.model._IMPLIED", {})
    with pytest.raises(InputError, match=r"building\.outputs\.district_heating"):
        EnergyPlus(models / "box.idf").simulate(
            pd.DataFrame(index=[0]), weather, {"electricity": between("2013-01-01", "2013-01-02")}
        )


def test_a_template_offers_only_the_coils_that_it_has(variant):
    electric, gas = (
        EnergyPlus(variant(IDEAL, f"HVACTemplate:{t};")) for t in ("Zone:PTAC,Room", "System:UnitarySystem,S")
    )
    assert "heating_efficiency" in electric.unavailable and electric.model_meters == ("electricity",)
    assert gas.defaults["heating_efficiency"] == 0.8 and "gas" in gas.model_meters


def test_a_program_keeps_its_hold_on_a_shifted_setpoint(variant):
    simulator = EnergyPlus(
        variant(IDEAL, IDEAL + "\nEnergyManagementSystem:Actuator,A,Warm,Schedule:Year,Schedule Value;")
    )
    model = simulator.edited({"heating_setpoint": 21.0})
    assert model["HVACTemplate:Thermostat"]["Stat"]["heating_setpoint_schedule_name"] == "Warm"
    assert setpoint("heating", model).key.value == 21
    assert "model.actuated" in {finding.code for finding in simulator.findings}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_model_reads_alike_however_an_editor_saved_it(variant, tmp_path, encoding):
    idf = variant("Lamps", "Büro – süd")
    expected = read_model(idf)
    assert list(expected["Lights"]) == ["Büro – süd"]
    for file, text in {
        idf: idf.read_text("utf-8"),
        tmp_path / "a.epJSON": json.dumps(expected, ensure_ascii=False),
    }.items():
        file.write_text(text, encoding, newline="\r\n")
        assert read_model(file) == expected


@pytest.mark.parametrize("content", [b"", b"PK\3\4\0\0\x81\xff", b"Version,25.2;\nZoen,Room;"])
def test_a_file_that_is_no_model_is_refused_by_its_own_path(tmp_path, content):
    (file := tmp_path / "other.idf").write_bytes(content)
    with pytest.raises(InputError) as caught:
        read_model(file)
    assert str(caught.value).count(file.name) == str(caught.value).count(str(file)) > 0


def test_what_would_be_misread_is_refused(models, variant, tmp_path):
    with pytest.raises(InputError, match="Run EPMacro"):
        EnergyPlus(variant("Zone,Room;", "##include zones.idf"))
    file = idfkit.writers.convert_idf_to_epjson(models / "box.idf", tmp_path / "box.epJSON")
    file.write_text(file.read_text().replace("Lamps", "Lamps, east"))
    with pytest.raises(InputError, match="'Lamps, east' is run as IDF"):
        EnergyPlus(file)


def test_a_measure_is_told_why_a_ready_made_key_does_not_apply(models):
    building = {"model": "energyplus", "file": models / "box.idf"}
    with pytest.raises(InputError, match="cooling_cop: this key does not apply: the model has no Coil"):
        load_study({"building": building, "measures": [{"name": "Chiller", "set": {"cooling_cop": 5}}]})


def test_heating_pushes_the_cooling_setpoint_up_rather_than_cross_it(office, variant):
    def occupied(case):
        model = office.edited(case)
        [stat, *_] = model["ThermostatSetpoint:DualSetpoint"].values()
        rows = model["Schedule:Compact"][stat["cooling_setpoint_temperature_schedule_name"]]["data"]
        return min(row["field"] for row in rows if not isinstance(row["field"], str))

    assert occupied({"heating_setpoint": 23.0}) == 24
    assert occupied({"heating_setpoint": 25.0, "cooling_setpoint": 23.0}) == pytest.approx(25)
    assert occupied({"heating_setpoint": 25.0, "cooling_setpoint": 27.0}) == 27
    seasons = "Schedule:Year,Warm,,Warm week,1,1,6,30,Warm week,7,1,12,31;"
    seasonal = EnergyPlus(variant("Schedule:Year,Warm,,Warm week,1,1,12,31;", seasons))
    [stat] = seasonal.edited({"heating_setpoint": 25.0, "cooling_setpoint": 23.0})["HVACTemplate:Thermostat"].values()
    assert stat["constant_cooling_setpoint"] == 23


def test_another_version_is_refused(variant, tmp_path):
    with pytest.raises(InputError, match=r"for EnergyPlus 24\.1, but the engine here is .*25\.2"):
        EnergyPlus(variant("Version,25.2", "Version,24.1"))
    for old in ("8.7", "8.9"):
        (tmp_path / "old.idf").write_text(f"Version,{old};\nZone,Room;")
        with pytest.raises(InputError, match=r"9\.0 or later"):
            EnergyPlus(tmp_path / "old.idf")


def test_templates_are_refused_at_once_by_an_engine_that_cannot_expand_them(models, monkeypatch):
    monkeypatch.setattr(engine.Engine, "expander", None)
    with pytest.raises(InputError, match="without ExpandObjects"):
        EnergyPlus(models / "box.idf")


def test_layered_glazing_is_replaced_only_when_asked(variant):
    file = variant(
        "WindowMaterial:SimpleGlazingSystem,Glass,3.0,0.6", "WindowMaterial:Glazing,Glass,SpectralAverage,,0.003"
    )
    assert "built of layers" in EnergyPlus(file).unavailable["window_u"]
    [glazing] = (
        EnergyPlus(file, simple_glazing=True).edited({"window_u": 1.4})["WindowMaterial:SimpleGlazingSystem"].values()
    )
    assert glazing["u_factor"] == pytest.approx(1.4)


def test_a_failed_run_shows_the_severe_lines(variant, weather, between):
    simulator = EnergyPlus(variant("Lamps,Room,Weekdays", "Lamps,Room,Fridays"))
    with pytest.raises(InputError, match=r"(?s)\*\* Severe  \*\*.*FRIDAYS"):
        simulator.simulate(pd.DataFrame(index=[0]), weather, {"electricity": between("2013-01-01", "2013-01-02")})


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in for an installation is a shell script")
def test_an_installation_is_used_and_a_schedule_file_travels_with_the_model(variant, tmp_path, weather, between):
    library = engine.find_engine("25.2")
    (home := tmp_path / "installation").mkdir()
    (home / "energyplus").write_text(f'#!/bin/sh\necho >> {home}/used\nexec {shlex.join(library.command)} "$@"\n')
    (home / "energyplus").chmod(0o755)
    (home / "ExpandObjects").symlink_to(library.home / "ExpandObjects")
    (tmp_path / "use.csv").write_text("0.25\n" * 8760)
    file = variant("Lights,Lamps,Room,Weekdays", "Schedule:File,Use,,use.csv,1,0;\nLights,Lamps,Room,Use")
    simulator = EnergyPlus(file, engine=home)
    (tmp_path / "use.csv").unlink()
    energy = simulator.simulate(pd.DataFrame(index=[0]), weather, {"electricity": between("2013-01-01", "2013-01-02")})
    assert energy.kwh["electricity"].item() == pytest.approx(0.25 * 0.48 * 24)
    assert (home / "used").read_text().count("\n") > 1  # asked its version, then run


PANELS = """
Generator:PVWatts,Panels,5,4000,Standard,FixedOpenRack,0.14,TiltAzimuth,30,180;
ElectricLoadCenter:Generators,Roof,Panels,Generator:PVWatts,4000,Always;
ElectricLoadCenter:Inverter:PVWatts,Inverter,1.1,0.96;
ElectricLoadCenter:Distribution,Board,Roof,Baseload,0,,,DirectCurrentWithInverter,Inverter;
"""


def test_generation_comes_off_the_meter_and_not_off_the_use(variant, weather, between):
    model = EnergyPlus(variant(IDEAL, PANELS), outputs={"other": "ElectricityNet:Facility"})
    days = between("2012-06-04", "2012-06-05", "2012-06-06")
    energy = model.simulate(pd.DataFrame(index=[0]), weather, {"electricity": days, "other": days})
    assert model.generates and energy.generation["electricity"].min() > 1
    np.testing.assert_allclose(energy.kwh["electricity"], 4.8)
    np.testing.assert_allclose(energy.net["electricity"], energy.kwh["other"], rtol=1e-6)


def test_a_repeated_window_counts_as_often_in_the_mean(variant):
    small = "WindowMaterial:SimpleGlazingSystem,New,1.0,0.6;Construction,New,New;Window,Small,New,East,,8,1,1,1,1;"
    assert EnergyPlus(variant(IDEAL, IDEAL + small)).defaults["window_u"] == pytest.approx(2.0)

"""Whole studies through each kind of simulator."""

import shutil

import numpy as np
import pandas as pd
import pytest

from calibration import InputError, load_study, run_study
from calibration.cli import main

UA, BASE = 180.0, 400.0
PRIORS = {"ua": {"uniform": [100, 300]}, "base": {"uniform": [100, 800]}}
BUILDING = "ua = { uniform = [100, 300] }\nbase = { uniform = [100, 800] }"
INSULATE = '[[measures]]\nname = "=Insulate"\nscale = { ua = { uniform = [0.68, 0.72] } }'


def heat(weather, start, end, ua=UA, base=BASE):
    air = weather.hourly["temp_air"][str(start) : f"{end} 23:00"]
    return (base + ua * (19 - air).clip(lower=0)).sum() / 1000


def monthly(kwh):
    starts = pd.date_range("2013-01", periods=12, freq="MS")
    return pd.DataFrame({"start": starts.date, "end": (starts + pd.offsets.MonthEnd()).date}).assign(kWh=kwh)


@pytest.fixture(scope="module")
def year(weather):
    return weather.between("2013-01-01", "2014-01-01")


@pytest.fixture(scope="module")
def bills(year):
    noise = np.random.default_rng(0).normal(1, 0.02, 12)
    return monthly([heat(year, row.start, row.end) for row in monthly(0).itertuples()] * noise)


@pytest.fixture
def study(tmp_path, year, bills, models):
    year.write_epw(tmp_path / "year.epw")
    bills.to_csv(tmp_path / "gas.csv", index=False)
    shutil.copytree(models, tmp_path, dirs_exist_ok=True)

    def write(building, rest=INSULATE):
        head = 'weather.files = ["year.epw"]\nbills.gas.file = "gas.csv"\ncalibration = { runs = 12, max_runs = 12 }'
        (tmp_path / "study.toml").write_text(f"{head}\n[building]\n{building}\n{rest}")
        return tmp_path / "study.toml"

    return write


def assert_finds_the_house(audit, year):
    assert audit.parameters.loc["ua", "q05"] < UA < audit.parameters.loc["ua", "q95"]
    low, high = audit.measures["=Insulate"].draws["savings_kwh"].quantile([0.05, 0.95])
    assert low < 0.3 * heat(year, "2013-01-01", "2013-12-31", base=0) < high < 1.6 * low


def test_a_function_passed_directly(year, bills):
    def house(p, weather):
        return (p["base"] + p["ua"] * (p["balance"] - weather.hourly["temp_air"]).clip(lower=0)) / 1000

    study = {"weather": {"files": [year]}, "bills": {"gas": {"file": bills}}, "building": PRIORS | {"balance": 19}}
    study["measures"] = [{"name": "=Insulate", "scale": {"ua": 0.7}}]
    assert_finds_the_house(run_study(study, simulator=house), year)


@pytest.mark.slow
def test_a_real_fmu(study, fmu, year):
    wiring = 'inputs.outdoor = { weather = "temp_air", unit = "K" }\noutputs.gas = { variable = "power", unit = "W" }'
    assert_finds_the_house(
        run_study(study(f"model = 'fmu'\nfile = '{fmu}'\ntimesteps = 1\n{wiring}\n{BUILDING}")), year
    )


def test_runs_made_elsewhere(study, year, tmp_path, capsys):
    file = study(f'model = "external"\n{BUILDING}\nbalance = 19')
    with pytest.raises(InputError, match="koh design"):
        run_study(file)
    assert [main(["design", str(file)]) for _ in range(2)] == [0, 2]
    assert "written over" in capsys.readouterr().err

    design, outputs = pd.read_csv(tmp_path / "design.csv"), pd.read_csv(tmp_path / "outputs.csv")
    assert set(design["balance"]) == {19}
    rows = outputs.merge(design).itertuples()
    outputs["kwh"] = [np.nan if row.run == 3 else heat(year, row.start, row.end, row.ua, row.base) for row in rows]
    outputs[::-1].to_csv(tmp_path / "outputs.csv", index=False, sep=";", decimal=",")
    design.to_csv(tmp_path / "design.csv", index=False, float_format="%.5g")
    audit = run_study(file)
    assert_finds_the_house(audit, year)
    assert any("run 3" in warning for warning in audit.warnings)

    with pytest.raises(InputError, match="has changed since the design"):
        load_study(study(f'model = "external"\n{BUILDING}\nbalance = 18'))


def test_a_real_energyplus_study(study, year, tmp_path):
    pytest.importorskip("pyenergyplus")
    building = 'model = "energyplus"\nfile = "box.idf"\noutputs.gas = "Heating:DistrictHeatingWater"\n'
    file = study(building + "infiltration_factor = { uniform = [0.5, 5] }", "")
    file.write_text(file.read_text().replace("= 12", "= 5"))
    loaded = load_study(file)
    [truth] = loaded.simulator.simulate(
        pd.DataFrame({"infiltration_factor": [3.0]}), loaded.weather, loaded.periods
    ).kwh["gas"]
    monthly(truth * np.random.default_rng(0).normal(1, 0.02, 12)).to_csv(tmp_path / "gas.csv", index=False)
    audit = run_study(file, tmp_path / "result")
    found = audit.parameters.loc["infiltration_factor"]
    assert found["q05"] < 3 < found["q95"] and found["sd"] < 0.7 * found["prior_sd"]
    assert audit.baseline["electricity"].median() == pytest.approx(261 * 4.8, rel=1e-3)  # ρ keeps its prior
    assert "EnergyPlus 25.2" in (tmp_path / "result/report.html").read_text()


@pytest.mark.parametrize(
    ("building", "message"),
    [
        ('model = "energy plus"', "Did you mean 'energyplus'"),
        ('model = "python"', "building.file"),
        ('model = "python"\nfile = "hose.py"', "does not exist"),
        ('model = "python"\nfile = "house.py"\ntimeout = -1', "building.timeout"),
        ('model = "energyplus"\nfile = "box.idf"\ninfiltration = 1', "Did you mean 'infiltration_factor'"),
        ('model = "energyplus"\nfile = "box.idf"\ncooling_cop = 3', "does not apply"),
        ('model = "energyplus"\nfile = "box.idf"\nwall_u = { uniform = [0.3, 1] }', "nothing in the building draws"),
        (
            'model = "energyplus"\nfile = "box.idf"\nfields.k = { object = "Material", field = "thicknes" }',
            "'thickness'",
        ),
    ],
)
def test_koh_check_names_the_fault(study, capsys, building, message):
    if "box" in building:
        pytest.importorskip("pyenergyplus")
    assert main(["check", str(study(building, ""))]) == 2
    assert message in capsys.readouterr().err

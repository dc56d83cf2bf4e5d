import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from calibration import Audit, init_study, load_study, run_study
from calibration.audit.fit.design import run_design, space_filling
from calibration.audit.fit.model import Sampling, study_model
from calibration.audit.fit.refinement import calibrate_study
from calibration.audit.periods import months
from calibration.cli import main
from simulators.findings import Finding

ACCOUNT, ADDRESS = "9081726354", "Quince Lane"
HOSTILE = "=1+1 <b>../$x$"


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    """The example, run from a private folder and a download with an account number; then the inputs are deleted."""
    folder = tmp_path_factory.mktemp("audit")
    study = init_study(folder / f"12 {ADDRESS}")
    bills = study.with_name("gas.csv")
    study.with_name(f"{ACCOUNT}.csv").write_text(f"Account,{ACCOUNT}\nAddress,12 {ADDRESS}\n\n{bills.read_text()}")
    text = study.read_text("utf-8").replace("gas.csv", f"{ACCOUNT}.csv").replace("Loft insulation", HOSTILE)
    study.write_text(text, "utf-8")
    audit = run_study(study, folder / "result")
    shutil.rmtree(study.parent)
    return audit, folder / "result"


def test_the_summary_has_the_promised_layout(result):
    summary = json.loads((result[1] / "summary.json").read_text("utf-8"))
    stats = {"mean", "sd", "q05", "q50", "q95"}
    assert (summary["format"], summary["seed"], summary["warnings"]) == (2, 0, [])
    assert summary["sampling"]["converged"] is True
    assert len(summary["parameters"]) == 9
    assert all(figures.keys() >= stats | {"ess", "r_hat"} for figures in summary["parameters"].values())
    assert summary["derived"]["heat_loss_coefficient"].keys() == stats
    assert list(summary["measures"]) == ["Air sealing", HOSTILE, "Wall insulation", "Heat pump"]
    assert all(measure["savings_kwh"].keys() == stats for measure in summary["measures"].values())
    assert summary["hashes"].keys() == {"study", "bills.gas", "weather.files[1]", "weather.typical"}


def test_the_typical_year_agrees_with_the_bills_and_with_its_parts(result):
    audit = result[0]
    assert audit.baseline["gas"].median() == pytest.approx(audit.bills["kwh"].sum(), rel=0.03)
    np.testing.assert_allclose(audit.end_uses.sum(axis=1), audit.baseline.sum(axis=1))
    assert audit.bills["kwh"].between(audit.bills["model_q05"], audit.bills["model_q95"]).mean() > 0.8
    pump = audit.measures["Heat pump"].by_meter
    assert (pump["gas"] <= audit.baseline["gas"]).all()
    assert (pump["electricity"] < 0).all()


def test_no_account_number_or_address_is_written(result):
    for file in result[1].iterdir():
        assert not any(secret.encode() in file.read_bytes() for secret in (ACCOUNT, ADDRESS)), file.name


def test_a_name_is_no_formula_in_a_spreadsheet(result):
    assert f"'{HOSTILE}" in pd.read_csv(result[1] / "savings.csv")["measure"].tolist()
    assert "<b>" not in result[0]._repr_html_()


def test_a_stored_audit_loads_whole_and_predicts(result, example_weather):
    audit, loaded = result[0], Audit.load(result[1])
    pd.testing.assert_frame_equal(*(pd.json_normalize(json.loads(json.dumps(a.summary()))) for a in (loaded, audit)))
    assert loaded.findings == audit.findings
    for name in ("theta", "parameters", "bills", "guideline14", "baseline", "end_uses", "derived", "inputs", "savings"):
        pd.testing.assert_frame_equal(getattr(loaded, name), getattr(audit, name), obj=name)
    assert [check.sentence for check in loaded.checks] == [check.sentence for check in audit.checks]
    predicted = loaded.predict(example_weather).process
    np.testing.assert_allclose(predicted, audit.predict(example_weather).process)
    assert predicted.sum(axis=1).mean() == pytest.approx(audit.baseline["gas"].mean(), rel=0.02)
    at_bills = loaded.predict(example_weather, audit.bills).process.mean(axis=0)
    np.testing.assert_allclose(at_bills, audit.bills["model"], rtol=0.02)


def test_a_failed_check_gives_exit_status_3(result, monkeypatch, capsys):
    failed = replace(result[0], findings=(Finding("fit", "No.", "failure"),))
    monkeypatch.setattr("calibration.jobs.audit.run_study", lambda *_, **__: failed)
    assert main(["demo"]) == 3
    assert capsys.readouterr().out.startswith("THIS FIT CANNOT BE TRUSTED")


def test_two_meters_and_a_site_measurement_recover_a_known_building(tables, example_weather):
    truth = {"wall_u": 1.2, "infiltration": 0.35, "appliances": 4.0}
    fixed = dict(floor_area=120, roof_u=0.3, floor_u=0.4, window_u=2.8, heating_setpoint=20, hot_water=9, lighting=1)  # noqa: C408
    priors = {
        "wall_u": {"uniform": [0.3, 2]},
        "infiltration": {"uniform": [0.2, 1.5]},
        "appliances": {"uniform": [1, 8]},
    }
    tables["building"] = fixed | priors | {"heating_efficiency": 0.85, "shading": 0}
    tables["bills"]["electricity"] = tables["bills"]["gas"]
    periods = {
        "gas": months(example_weather),
        "electricity": months(example_weather.between("2013-01-15", "2013-11-01")),
    }
    energy = load_study(tables).simulator.simulate(pd.DataFrame([truth]), example_weather, periods)
    for fuel, (start, stop) in ((fuel, own.T) for fuel, own in periods.items()):
        kwh = energy.kwh[fuel][0] * np.random.default_rng(0).normal(1, 0.02, len(start))
        tables["bills"][fuel] = {
            "file": pd.DataFrame({"start": start, "end": stop - np.timedelta64(1, "D"), "kWh": kwh})
        }
    tables["measurements"] = [{"key": "ach50", "value": 7, "n_factor": 20}]
    found = calibrate_study(load_study(tables), Sampling()).calibration.summary()
    assert (found["q05"] < pd.Series(truth)).all()
    assert (found["q95"] > pd.Series(truth)).all()
    assert (found["sd"] < [0.25, 0.1, 0.7]).all()


def test_a_repeated_weather_year_keeps_every_bill(tables, example_weather):
    hourly, bills = example_weather.hourly.round(), tables["bills"]["gas"]["file"]
    tables["weather"]["files"] = replace(example_weather, hourly=pd.concat([hourly, hourly.shift(365, "D")]))
    tables["bills"]["gas"]["file"] = pd.concat([bills, bills.replace("2013", "2014", regex=True)])
    tables["building"]["use"] = "office"
    study = load_study(tables)
    model = study_model(study, run_design(study, space_filling(study.priors, 20, seed=0, quick=True)))
    assert model.problem.meter().y.shape == (20, 24)


def test_bills_in_the_wrong_unit_are_refused(tables):
    tables["bills"]["gas"]["file"]["kWh"] *= 29.3
    with pytest.raises(ValueError, match="unit"):
        run_study(tables)


def test_init_writes_a_study_that_checks_and_never_overwrites(tmp_path, capsys):
    assert main(["init", str(tmp_path)]) == 0
    assert main(["check", str(tmp_path / "study.toml")]) == 0
    assert "wall_u: uniform from 0.4 to 1.8 W/m²K" in capsys.readouterr().out
    (tmp_path / "study.toml").unlink()
    (tmp_path / "gas.csv").write_text("mine")
    assert main(["init", str(tmp_path)]) == 2
    assert (tmp_path / "gas.csv").read_text() == "mine"
    assert not (tmp_path / "study.toml").exists()


def test_a_folder_that_is_no_result_is_refused_before_any_work(tmp_path, capsys):
    assert main(["run", str(init_study(tmp_path)), "--out", str(tmp_path)]) == 2
    assert "Running" not in capsys.readouterr().err


def test_checking_a_study_and_loading_a_result_need_no_pymc(result):
    code = "import sys, calibration as c; c.example_study(); c.load(sys.argv[1]); sys.exit('pymc' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code, result[1]], check=False).returncode == 0

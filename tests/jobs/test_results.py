"""Stored results keep working.

`format_1.zip` holds the audit of the embedded, simulated home and its calibration, thinned to 100 draws. It stands for
the folders that users already have: when a change breaks these tests, fix the reader and leave the archive alone.
"""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest
from pypdf import PdfReader

import calibration
from calibration.checks import review as reviewing
from calibration.cli import main
from calibration.readers.weather import read_weather
from calibration.report import calibration as calibration_report


@pytest.fixture
def stored(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format_1.zip"), tmp_path)
    return tmp_path


def test_a_stored_audit_opens_and_predicts_its_own_year(stored):
    audit = calibration.load(stored / "audit")
    summary = json.loads((stored / "audit" / "summary.json").read_bytes())
    assert summary["format"] == 1
    for name, saving in audit.measures.items():
        assert saving.draws["savings_kwh"].median() == pytest.approx(summary["measures"][name]["savings_kwh"]["q50"])
    year = audit.predict(read_weather(str(files("calibration") / "example" / "weather.epw.xz"))).process.sum(axis=1)
    assert np.median(year) == pytest.approx(audit.bills["kwh"].sum(), rel=0.03)


def test_koh_report_writes_both_formats_without_pymc_and_changes_nothing_else(stored):
    folder = stored / "audit"
    before = {path: path.read_bytes() for path in folder.iterdir()}
    script = """if True:
        import sys
        from calibration.cli import main, program
        assert program() == 0
        import arviz
        assert "matplotlib" not in sys.modules
        assert main([*sys.argv[1:], "--pdf"]) == 0 and not {"pymc", "pytensor", "numba"} & set(sys.modules)
        assert arviz.from_dict is sys.modules["arviz_base"].from_dict and sys.modules["arviz"].__version__
    """
    subprocess.run([sys.executable, "-c", script, "report", folder], check=True)
    assert set(folder.iterdir()) - set(before) == {folder / "report.html", folder / "report.pdf"}
    assert all(path.read_bytes() == content for path, content in before.items())

    audit, html = calibration.load(folder), (folder / "report.html").read_text(encoding="utf-8")
    assert all(f"<strong>{check.title}</strong>" in html for check in audit.checks)
    first = PdfReader(folder / "report.pdf").pages[0].extract_text()
    assert all(words in first for words in (audit.name, "Start with “Air sealing”", "How sure is this?"))


def test_a_stored_calibration_reports_with_its_checks(stored):
    html = calibration.write_report(stored / "calibration").read_text(encoding="utf-8")
    assert all(words in html for words in ("9 parameters from 12 observations", "wall_u", "Checks on the fit"))
    assert "cannot be trusted" not in html
    assert "building" not in html


def test_a_failed_check_leads_the_report_of_a_calibration(stored, monkeypatch):
    result = calibration.load(stored / "calibration")
    own = {name: replace(data, own_discrepancy=True) for name, data in result.problem.meters.items()}
    (unchecked,) = reviewing.review(replace(result, problem=replace(result.problem, meters=own)))[2]
    assert unchecked.title == "No checks were run"  # the user's own kernel is not stored

    failed = replace(unchecked, verdict="fail", sentence="It is wrong.")
    monkeypatch.setattr(reviewing, "run_checks", lambda _: (failed,))
    first, reasons, *_ = calibration_report.document(result).blocks
    assert first.verdict == "fail"
    assert "It is wrong." in reasons.items


@pytest.mark.parametrize("name", ["audit.json", "draws.nc", "posterior.nc", "model.npz", "summary.json"])
@pytest.mark.parametrize("damage", ["missing", "cut short", "emptied"])
def test_a_damaged_result_is_refused_and_its_report_kept(name, damage, stored, capsys):
    folder = stored / "audit"
    (folder / "report.html").write_text("earlier")
    content = (folder / name).read_bytes()
    (folder / name).unlink()
    if damage != "missing":
        (folder / name).write_bytes(content[: len(content) // 2 if damage == "cut short" else 0])
    assert main(["report", str(folder)]) == 2
    assert str(folder) in capsys.readouterr().err
    assert (folder / "report.html").read_text() == "earlier"


def test_a_folder_that_is_no_result_is_left_alone(tmp_path, capsys):
    assert main(["report", str(tmp_path)]) == 2
    assert "not a result folder" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_an_audit_of_format_2_opens_with_its_findings_and_its_best_package(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format_2.zip"), tmp_path)
    audit, summary = calibration.load(tmp_path / "audit"), json.loads((tmp_path / "audit/summary.json").read_bytes())
    assert (summary["format"], audit.trusted) == (2, True)
    assert [finding.code for finding in audit.findings] == [finding["code"] for finding in summary["findings"]]
    assert list(audit.best_package.includes) == summary["best_package"]["includes"]
    year = audit.predict(read_weather(str(files("calibration") / "example" / "weather.epw.xz"))).process.sum(axis=1)
    assert np.median(year) == pytest.approx(audit.bills["kwh"].sum(), rel=0.03)

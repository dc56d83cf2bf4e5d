"""The tutorial's own commands, from an HPXML file and a budget to a client's PDF."""

import json
import re
import shlex
import shutil
from datetime import date
from importlib.resources import files
from pathlib import Path

import pytest
from pypdf import PdfReader

from calibration.cli import main
from calibration.readers.weather import power, read_weather
from tests.readers.power_service import power_service, repeating

PAGE = Path(__file__).parents[1] / "docs" / "tutorial.md"
EXAMPLE = files("calibration") / "example"


def test_four_commands_lead_to_a_pdf_with_a_package_within_the_budget(tmp_path, monkeypatch):
    commands = "".join(re.findall(r"^```sh\n(.*?)^```", PAGE.read_text("utf-8"), re.DOTALL | re.MULTILINE)).splitlines()
    assert len(commands) <= 4
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(power, "today", lambda: date(2014, 3, 1))
    shutil.copy(EXAMPLE / "home.xml", "home.xml")
    with power_service(monkeypatch, tmp_path / "cache", repeating(read_weather(EXAMPLE / "weather.epw.xz"))):
        for command in commands:
            program, *arguments = shlex.split(command)
            assert (program, main(arguments)) == ("koh", 0)
            if arguments[0] == "init":  # the auditor keeps five measures, and gives each its cost
                study = Path("job/study.toml")
                opening, *measures = study.read_text("utf-8").replace("# cost =", "cost = 2000").split("[[measures]]")
                study.write_text("[[measures]]".join([opening, *measures[:4], measures[-1]]), "utf-8")

    summary = json.loads(Path("job/result/summary.json").read_bytes())
    best = summary["best_package"]
    assert 0 < best["cost"]["q50"] == 2000 * len(best["includes"]) <= 8000
    assert best["npv"]["mean"] >= max(measure["npv"]["mean"] for measure in summary["measures"].values())
    saved = summary["baseline"]["bill"]["mean"] - best["bill_after"]["mean"]
    assert saved == pytest.approx(best["savings_money"]["mean"])
    first = " ".join(PdfReader("job/result/report.pdf").pages[0].extract_text().split())
    expected = [
        "Within your budget of $8,000",
        f"${best['cost']['q50']:,.0f}",
        "Yearly bill after",
        "How sure is this?",
    ]
    assert [words for words in [*expected, *best["includes"]] if words not in first] == []
    assert Path("job/result/calibrated.xml").exists()

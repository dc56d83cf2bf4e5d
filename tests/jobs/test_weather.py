"""`koh weather`, against a stand-in for the service."""

import re
from datetime import date

import numpy as np
import pandas as pd
import pytest

from calibration.audit.study.loading import load_study
from calibration.cli import main
from calibration.jobs.example import EXAMPLE
from calibration.jobs.weather import fetch_weather
from calibration.readers.weather import power, read_weather
from simulators.errors import InputError
from tests.readers.power_service import power_service, simulated

THIS_YEAR = {"latitude": 41.9786, "longitude": -87.9048, "start": "2025-01-05", "years": 0}


@pytest.fixture(autouse=True)
def service(monkeypatch, tmp_path):
    monkeypatch.setattr(power, "today", lambda: date(2025, 2, 20))
    monkeypatch.setattr(power, "PAUSES", (0, 0))
    monkeypatch.chdir(tmp_path)
    with power_service(monkeypatch, tmp_path / "cache") as service:
        service.newest = pd.Timestamp("2025-02-15 23:00")
        yield service


def test_a_study_gets_its_billed_years_and_is_then_ready(tmp_path, service, capsys):
    (tmp_path / "gas.csv").write_text("start,end,therms\n2024-12-05,2025-01-06,150\n2025-01-07,2025-02-04,160\n")
    (tmp_path / "study.toml").write_text(
        '[weather]\nfiles = ["weather.csv"]\nlatitude = 41.9786\nlongitude = -87.9048\n'
        '[bills.gas]\nfile = "gas.csv"\n[building]\nfloor_area = 120\n'
    )
    assert main(["weather", "study.toml", "--out", "weather.csv", "--years", "1"]) == 0
    printed = capsys.readouterr()
    assert printed.out.startswith("weather.csv: 2024-01-01 to 2025-02-14 at 42, -87.9.")
    assert "2025 at 42.0, -87.9 (2 of 2)" in printed.err
    study = load_study("study.toml")
    assert (len(study.meters["gas"].readings), [year.start.year for year in study.typical]) == (2, [2024])
    weather = study.weather
    assert (weather.utc_offset, weather.altitude, "weather.clock_moved" in str(weather.findings)) == (-6, 201, False)
    true = simulated(weather.hourly.index + pd.Timedelta(hours=6), -87.9) * [1, 1, 1000, 1, 1, 1, 1, 1]
    names = ["temp_air", "temp_dew", "pressure", "wind_speed", "ghi_infrared", "ghi", "dhi", "dni"]
    np.testing.assert_allclose(weather.hourly[names], true)
    sent = {key: value for key, value in service.queries[0].items() if any(map(str.isdigit, value))}
    assert sent == {"latitude": "42.0", "longitude": "-87.9", "start": "20231231", "end": "20250101"} | {
        "parameters": ",".join(power.COLUMNS)
    }


@pytest.mark.parametrize(
    ("options", "first", "last"),
    [
        ({}, 2015, 2025),
        ({"start": "2019-11-03", "end": "2021-10-30"}, 2012, 2021),
        ({"start": "2003-01-01", "end": "2003-12-31"}, 2001, 2010),
        ({"start": "2008-01-01", "end": "2030-01-01", "years": 3}, 2008, 2025),
        ({"start": "2019-11-03", "end": "2020-10-30", "years": 0}, 2019, 2020),
    ],
)
def test_which_years_are_asked_for(monkeypatch, options, first, last):
    asked = []

    def two_days(latitude, longitude, year, timeout):
        asked.append(year)
        return simulated(pd.date_range(f"{asked[0]}-01-01", periods=48, freq="h"), 0), 0

    monkeypatch.setattr(power, "fetch_year", two_days)
    fetch_weather("w.csv", latitude=50, longitude=0, **options)
    assert asked == list(range(first, last + 1))


def test_a_study_names_its_building_among_several(tmp_path, service):
    home = (EXAMPLE / "home.xml").read_text("utf-8").replace("2013-", "2023-").replace("2014-", "2024-")
    both = re.sub(r"(?s)<Building>.*</Building>", lambda one: one[0].replace('"Ranch"', '"Other"') + one[0], home)
    (tmp_path / "two.xml").write_text(both, "utf-8")
    (tmp_path / "study.toml").write_text('[building]\nhpxml = "two.xml"\nhpxml_building = "Ranch"\n')
    weather = fetch_weather("w.csv", tmp_path, years=0)
    assert (weather.latitude, weather.start.year, weather.covered[1].year) == (42, 2023, 2023)


def test_a_postcode_is_never_sent_and_gives_the_clock(service):
    assert (
        main(["weather", "--out", "w.epw.gz", "--postcode", "46204-1234", "--from", "2025-01-05", "--years", "0"]) == 0
    )
    weather = read_weather("w.epw.gz")
    assert (weather.latitude, weather.longitude, weather.utc_offset) == (39.8, -86.2, -5)
    assert "46204" not in str(service.queries)


def test_an_hpxml_file_gives_the_place_and_the_days(data, service):
    service.replies = [(422, {"messages": ["Stop."]})]
    with pytest.raises(InputError, match="Stop"):
        fetch_weather("w.csv", data / "audited_homes/house11.xml", years=0)
    query = service.queries[0]
    assert (float(query["latitude"]), float(query["longitude"])) == pytest.approx((45, -92.8))
    assert f"<StartDateTime>{int(query['start'][:4]) + 1}" in (data / "audited_homes/house11.xml").read_text()


def test_fill_values_are_missing_and_late_sun_is_estimated(service, caplog):
    service.newest_sun = pd.Timestamp("2025-02-01")
    weather = fetch_weather("w.csv", **THIS_YEAR, end="2025-02-19")
    assert (weather.end, weather.hourly.min(axis=None) > -50) == (pd.Timestamp("2025-02-15"), True)
    assert weather.hourly.loc["2025-02-10", "ghi"].max() > 100
    assert "weather.estimated" in {finding.code for finding in weather.findings}
    assert "only to 2025-02-14" in caplog.text


def test_the_cache_serves_until_the_service_may_know_more(service, monkeypatch, tmp_path):
    first = fetch_weather("w.csv", **THIS_YEAR).fingerprint
    assert (fetch_weather("w.csv", **THIS_YEAR).fingerprint, len(service.queries)) == (first, 1)
    next((tmp_path / "cache").iterdir()).write_bytes(b"PK\x03\x04 cut short")
    assert (fetch_weather("w.csv", **THIS_YEAR).fingerprint, len(service.queries)) == (first, 2)
    power.fetch_year(42, 0, 2020, 30)
    monkeypatch.setattr(power, "today", lambda: date(2025, 2, 21))
    for year in (2020, 2025):
        power.fetch_year(*((42, 0) if year == 2020 else (42.0, -87.9)), year, 30)
    assert [query["end"] for query in service.queries[2:]] == ["20210101", "20250221"]


def test_a_busy_service_is_tried_again(service):
    service.replies = [(429, {"detail": "Too many requests"}), (503, "<html>Unavailable</html>")]
    assert fetch_weather("w.csv", **THIS_YEAR).start == pd.Timestamp("2025-01-01")


@pytest.mark.parametrize(
    ("replies", "message"),
    [
        ([(422, {"messages": ["Please provide a correct longitude."]})], "refused: Please provide a correct longitude"),
        ([(422, {"detail": [{"loc": ["query"], "msg": "value is not valid"}]})], "refused: value is not valid"),
        ([(429, {"detail": "Too many requests"})] * 3, "busy.*Too many requests.*again later"),
        ([(200, "<html>Sign in</html>")] * 3, "not weather"),
        ([(200, {"type": "Feature"})] * 3, "not weather"),
        (["hang up"] * 3, "could not be reached.*connection"),
        ([None], r"did not answer in 0\.5 s.*--timeout"),
    ],
)
def test_a_failure_is_explained_and_keeps_the_earlier_file(service, tmp_path, replies, message):
    (tmp_path / "w.csv").write_text("by koh weather")
    service.replies = list(replies)
    with pytest.raises(InputError, match=message):
        fetch_weather("w.csv", **THIS_YEAR, timeout=0.5 if replies == [None] else 30)
    assert (service.replies, (tmp_path / "w.csv").read_text()) == ([], "by koh weather")


def test_another_unit_or_nothing_but_fill_values_is_refused(service):
    service.units["ALLSKY_SFC_SW_DWN"] = "MJ/hr"
    with pytest.raises(InputError, match="ALLSKY_SFC_SW_DWN in 'MJ/hr'"):
        fetch_weather("w.csv", **THIS_YEAR)
    service.units["ALLSKY_SFC_SW_DWN"], service.newest = "Wh/m^2", pd.Timestamp("2020-01-01")
    with pytest.raises(InputError, match="no temperatures for 2025"):
        fetch_weather("w.csv", **THIS_YEAR)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--out w.csv", "needs a place"),
        ("--out w.csv --latitude 40", "both a latitude and a longitude"),
        ("--out w.csv --latitude 95 --longitude -5", "between -90 and 90"),
        ("--out w.csv --postcode SW1A1AA", "not a US ZIP code"),
        ("--out w.csv --postcode 02138 --from 01/02/2024", "Write it as 2024-01-31"),
        ("--out w.csv --postcode 02138 --from 1999-01-01", "from 2001-01-01"),
        ("--out w.csv --postcode 02138 --from 2024-01-01 --to 2023-01-01", "ends before it starts"),
        ("--out absent/w.csv --postcode 02138", "folder that exists"),
        ("--out study.toml --postcode 02138", "did not write it"),
        ("study.toml --out w.csv", "does not say where"),
    ],
)
def test_bad_input_is_refused_before_anything_is_sent(service, tmp_path, capsys, arguments, message):
    (tmp_path / "study.toml").write_text("[building]\nfloor_area = 120\n")
    assert main(["weather", *arguments.split()]) == 2
    assert (message in capsys.readouterr().err, service.queries) == (True, [])

"""Weather from two sources is made comparable."""

from importlib.resources import files

import pandas as pd
import pytest

from calibration.audit.study.loading import load_study
from calibration.readers.weather import match_bias, read_weather


@pytest.fixture(scope="module")
def pair():
    full = read_weather(str(files("calibration") / "example" / "weather.epw.xz"))
    means = full.hourly["temp_air"].resample("D").mean().to_frame("Temp (C)")
    return full, read_weather(means, latitude=full.latitude, longitude=full.longitude, altitude=full.altitude)


def test_measured_weather_is_reduced_to_what_the_reference_holds(pair):
    full, daily = pair
    reduced = match_bias(full, daily).hourly.drop(columns="wind_direction")
    pd.testing.assert_frame_equal(reduced, daily.hourly[reduced.columns], atol=1e-6, check_freq=False)


def test_estimates_are_scaled_to_a_measured_reference(pair):
    full, daily = pair
    names = ["ghi", "dni", "wind_speed"]
    scaled, measured = (each.hourly[names].resample("MS").mean() for each in (match_bias(daily, full), full))
    assert scaled.to_numpy() == pytest.approx(measured.to_numpy())


def test_weather_of_the_same_kind_is_left_alone(pair):
    assert all(match_bias(each, each) is each for each in pair)


def test_a_studys_typical_year_is_on_the_footing_of_its_billed_years(pair):
    full, daily = pair
    bills = {"gas": {"file": str(files("calibration") / "example" / "gas.csv")}}
    study = load_study({"weather": {"files": [daily], "typical": full}, "bills": bills, "building": {"floor_area": 99}})
    assert study.typical[0].hourly["ghi"].mean() == pytest.approx(daily.hourly["ghi"].mean())
    assert any("estimated here in the same way" in note for note in study.notes)

"""One year of weather, in the layouts of real downloads, is read as the same year or refused for its true cause."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from calibration.readers.weather import check_same_place, read_weather
from simulators.errors import InputError
from tests.readers.samples import case, epw, hours, saved

CHICAGO = {"latitude": 41.98, "longitude": -87.92, "altitude": 201}
BOSTON = {"latitude": 42.4, "longitude": -71.1, "altitude": 20}


@pytest.fixture(scope="module")
def year():
    return read_weather(case("open_meteo_gmt"))


@pytest.fixture(scope="module")
def sample(year):
    """January and July, which differ in daylight saving."""
    return year.hourly.loc[year.hourly.index.month.isin([1, 7]), ["temp_air", "ghi"]]


def codes(weather):
    return {finding.code for finding in weather.findings}


def test_a_table_in_gmt_with_its_site_above_the_header(year):
    assert (year.latitude, year.longitude, year.altitude, year.utc_offset) == (41.98, -87.92, 201, -6)
    assert (year.start, len(year.hourly)) == (pd.Timestamp("2013-01-01"), 8760)
    assert year.hourly.groupby(year.hourly.index.hour)["ghi"].mean().idxmax() in (11, 12)


def test_it_is_the_epw_file_that_it_was_made_from(year, data):
    names = ["temp_air", "relative_humidity", "wind_speed", "ghi", "dni", "dhi"]
    true = read_weather(data / "weather/chicago_2013.epw")
    np.testing.assert_allclose(year.hourly[names], true.hourly[names], atol=0.02)


def test_nasa_power_by_the_hour_and_by_the_day(year):
    hourly, daily = read_weather(case("power_hourly")), read_weather(case("power_daily"))
    np.testing.assert_allclose(hourly.hourly[["temp_air", "ghi"]], year.hourly[["temp_air", "ghi"]])
    means = [each.hourly["temp_air"].resample("D").mean() for each in (daily, year)]
    np.testing.assert_allclose(*means, atol=0.06)
    assert (daily.latitude, hourly.longitude, "temp_air" in daily.estimated) == (41.98, -87.92, False)


def test_two_stations_are_never_averaged(year):
    with pytest.raises(InputError, match=r"2 stations: 'USW00094846' and 'USC00000001'.*weather\.column"):
        read_weather(case("ghcn_two_stations"), **CHICAGO)
    table = pd.read_csv(case("ghcn_two_stations"))
    placed = table.assign(LATITUDE=np.where(table["STATION"] == "USW00094846", 42.0, 43.0), LONGITUDE=-87.9)
    for chosen in (read_weather(table, "usw00094846", **CHICAGO), read_weather(placed[::-1], **CHICAGO)):
        assert chosen.hourly["temp_air"].mean() == pytest.approx(year.hourly["temp_air"].mean(), abs=0.05)
    with pytest.raises(InputError, match="stand twice"):
        read_weather(table.drop(columns="STATION"), **CHICAGO)


def test_tenths_of_a_degree():
    assert read_weather(case("ghcn-tenths"), **BOSTON).hourly["temp_air"].mean() == pytest.approx(9.70, abs=0.005)


def test_a_month_ten_times_too_large():
    with pytest.raises(InputError, match=r"November 2023.*ten times too large"):
        read_weather(case("nsrdb-times-ten"), **BOSTON)


@pytest.mark.parametrize(("month", "factor", "offset"), [(1, 10, 0), (3, 10, 0), (7, 10, 0), (4, 1.8, 32)])
def test_any_month_in_another_unit(year, month, factor, offset):
    air = year.hourly["temp_air"].resample("D").mean()
    with pytest.raises(InputError, match=f"{pd.Timestamp(2013, month, 1):%B} 2013"):
        read_weather(air.mask(air.index.month == month, air * factor + offset).to_frame("Temp (C)"), **CHICAGO)


@pytest.mark.parametrize("late", [0, 1, 6, 7])
def test_the_sun_shows_the_clock_of_stamps_that_name_none(sample, late):
    weather = read_weather(sample.set_axis(sample.index + pd.Timedelta(hours=late)), unit="C", **CHICAGO)
    np.testing.assert_allclose(weather.hourly.loc[sample.index, list(sample)], sample)
    assert ("weather.clock_moved" in codes(weather)) == bool(late)


def test_the_sun_shows_daylight_saving_and_instants(sample):
    summer = sample.set_axis(sample.index + pd.to_timedelta(1 * (sample.index.month == 7), unit="h"))
    np.testing.assert_allclose(read_weather(summer, unit="C", **CHICAGO).hourly.loc[sample.index, "ghi"], sample["ghi"])
    instants = sample.assign(ghi=(sample["ghi"] + sample["ghi"].shift(fill_value=0)) / 2)
    sun = read_weather(instants, unit="C", **CHICAGO).hourly.loc[sample.index, "ghi"]
    assert np.average(sun.index.hour, weights=sun) == pytest.approx(np.average(sun.index.hour, weights=sample["ghi"]))


def test_the_afternoons_warmth_shows_utc_where_there_is_no_sun(sample):
    for late in (0, 6):
        table = sample[["temp_air"]].set_axis(sample.index + pd.Timedelta(hours=late))
        assert read_weather(table, unit="C", **CHICAGO).start == sample.index[0]


def test_a_stated_clock_that_the_sun_contradicts_is_refused(sample, tmp_path):
    with pytest.raises(InputError, match=r"solar noon at longitude 87\.92"):
        read_weather(sample.tz_localize("Etc/GMT+6"), unit="C", latitude=41.98, longitude=87.92)
    with pytest.raises(InputError, match="solar noon"):
        read_weather(saved(tmp_path, epw(hours("2021-01-01", "2021-01-15"), site="40,-105,0,1600")))


@pytest.mark.parametrize(
    "preamble",
    [
        "Latitude (decimal degrees): 41.98\nLongitude (decimal degrees): -87.92\nElevation (m): 201\nTimes in UTC",
        "Lat,41.98 N\nLon,87.92 W\nAltitude,659.45 ft\nTime zone,0",
        "Source,Latitude,Longitude,Time Zone,Elevation,Local Time Zone\nX,41.98,-87.92,0,201,-6",
    ],
)
def test_a_site_and_a_clock_above_the_table(tmp_path, preamble):
    path = saved(tmp_path, f"{preamble}\n\ntime,Temp (C)\n2013-01-01 06:00,1\n2013-01-01 07:00,2\n2013-01-01 08:00,3\n")
    weather = read_weather(path)
    assert (weather.latitude, weather.longitude, round(weather.altitude)) == (41.98, -87.92, 201)
    assert (weather.start, weather.utc_offset) == (pd.Timestamp("2013-01-01"), -6)
    with pytest.raises(InputError, match="km from the latitude and longitude given"):
        read_weather(path, latitude=41.98, longitude=87.92)


def test_sun_and_pressure_in_other_units(sample):
    table = sample[:240].assign(ghi=sample["ghi"] * 0.0036, pressure=99.1)
    table.columns = ["Temp (°C)", "Global radiation (MJ/m²)", "Stn Press (kPa)"]
    hourly = read_weather(table, **CHICAGO).hourly
    np.testing.assert_allclose(hourly[["ghi", "pressure"]], sample[:240].assign(pressure=99_100)[["ghi", "pressure"]])


def test_an_epw_file_with_a_climate_class_after_its_altitude(tmp_path):
    weather = read_weather(saved(tmp_path, epw(hours("2021-01-01", "2021-01-02"), site="42.4,-71.1,-5.0,20,Dfa")))
    assert (weather.latitude, weather.longitude, weather.utc_offset, weather.altitude) == (42.4, -71.1, -5, 20)


def test_a_typical_year_of_another_place(year):
    check_same_place(replace(year, latitude=43.0), year)
    with pytest.raises(InputError, match=r"another place.* 94\d km.*confirm"):
        check_same_place(replace(year, latitude=38.98, longitude=-77.47), year)
    with pytest.raises(InputError, match=r"5\.0 K warmer"):
        check_same_place(replace(year, hourly=year.hourly.assign(temp_air=year.hourly["temp_air"] + 5)), year)

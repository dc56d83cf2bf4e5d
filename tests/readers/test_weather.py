import numpy as np
import pandas as pd
import pytest
from pvlib.iotools import read_epw

from calibration.readers.weather import read_weather
from simulators.errors import InputError
from tests.readers.samples import epw, hours, saved, temperature, workbook

JANUARY = hours("2021-01-01", "2021-02-01")
PVLIB = {"atmospheric_pressure": "pressure"}
DAYS = pd.date_range("2021-01-01", "2021-12-31")


def periods(*spans):
    return np.array(spans, "datetime64[h]")


@pytest.fixture(scope="module")
def two_years(tmp_path_factory):
    folder = tmp_path_factory.mktemp("weather")
    return [saved(folder, epw(hours(f"{y}-01-01", f"{y + 1}-01-01")), f"{y}.epw") for y in (2021, 2020)]


def test_years_join_in_any_order_with_their_leap_day(two_years):
    weather = read_weather(two_years)
    np.testing.assert_array_equal(weather.hourly["temp_air"], temperature(hours("2020-01-01", "2022-01-01")))
    assert [len(year.hourly) for year in weather.years()] == [8784, 8760]
    assert (weather.latitude, weather.longitude, weather.utc_offset, weather.altitude) == (40, -105, -7, 1600)
    assert weather.notes == ()
    assert weather.between("2020-01-02", "2022-01-01").years()[0].fingerprint == read_weather(two_years[0]).fingerprint
    assert weather.years()[0].fingerprint != weather.years()[1].fingerprint


def test_means_match_pandas(tmp_path):
    weather = read_weather(saved(tmp_path, epw(JANUARY)))
    means = weather.mean("temp_air", periods(["2021-01-01", "2021-01-11"], ["2021-01-31T05", "2021-02-01"]))
    air = weather.hourly["temp_air"]
    np.testing.assert_allclose(means, [air[:"2021-01-10"].mean(), air["2021-01-31 05:00":].mean()])
    with pytest.raises(InputError, match="does not cover 2021-01-20 to 2021-02-01"):
        weather.mean("temp_air", periods(["2021-01-20", "2021-02-02"]))


def test_a_written_file_reads_the_same_in_pvlib(tmp_path):
    weather = read_weather(saved(tmp_path, epw(hours("2020-02-27", "2020-03-03"))))
    weather.write_epw(tmp_path / "out.epw")
    theirs, site = read_epw(tmp_path / "out.epw")
    np.testing.assert_array_equal(theirs.rename(columns=PVLIB)[weather.hourly.columns], weather.hourly)
    assert theirs.index.tz_localize(None).tolist() == weather.hourly.index.tolist()
    assert (site["latitude"], site["TZ"], site["altitude"]) == (40, -7, 1600)


def test_missing_codes_and_a_missing_leap_day_are_filled_and_reported(tmp_path):
    times = hours("2020-02-20", "2020-03-10")
    codes = {(30, 6): 99.9, (31, 6): 99.9, (36, 13): 9999, (40, 9): 999999}
    weather = read_weather(saved(tmp_path, epw(times[times.day != 29], changes=codes)))
    np.testing.assert_allclose(weather.hourly["temp_air"], temperature(times), atol=0.2)
    assert weather.hourly["ghi"].iloc[36] == 400
    assert weather.hourly.loc["2020-02-29", "ghi"].tolist() == weather.hourly.loc["2020-02-28", "ghi"].tolist()
    assert "26 hours" in weather.notes[0]
    assert "2 hours" in weather.notes[1]


def test_a_long_gap_is_refused_only_where_a_bill_needs_it(tmp_path):
    weather = read_weather(saved(tmp_path, epw(JANUARY[(JANUARY.day < 10) | (JANUARY.day > 19)])))
    assert weather.hourly.notna().all(axis=None)
    weather.require(periods(["2021-01-01", "2021-01-10"], ["2021-01-20", "2021-02-01"]))
    with pytest.raises(InputError, match="no temperature from 2021-01-10 to 2021-01-19"):
        weather.require(periods(["2021-01-01", "2021-01-11"]))


def test_a_typical_year_is_only_taken_as_one(tmp_path):
    times = pd.DatetimeIndex([t.replace(year=1990 + t.month % 5) for t in hours("2021-01-01", "2022-01-01")])
    path = saved(tmp_path, epw(times))
    with pytest.raises(InputError, match=r"typical year.*weather\.typical"):
        read_weather(path)
    (year,) = read_weather(path, typical=True).years()
    np.testing.assert_array_equal(year.hourly["temp_air"], temperature(times))
    assert "typical year (TMY3)" in read_weather(saved(tmp_path, epw(JANUARY, "TMY3"))).notes[0]


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (epw(JANUARY[:99], site="52.0,13.0,1,30"), "one place"),
        (epw(JANUARY[:99], changes={(row, 6): 30 for row in range(50)}), "different temperatures"),
        (epw(JANUARY[:99], changes={(3, 6): "warm"}), "row 12, column 'temp_air': 'warm' is not a number"),
        (epw(JANUARY[:99], changes={(3, 2): 32}), "row 12, column 'day'"),
        (epw(JANUARY[:99], site="north"), "LOCATION"),
        (epw(JANUARY[:0]), "no rows"),
    ],
    ids=lambda value: value[:20],
)
def test_faults_of_epw_files(tmp_path, other, message):
    with pytest.raises(InputError, match=message):
        read_weather([saved(tmp_path, epw(JANUARY[:99]), "a.epw"), saved(tmp_path, other, "b.epw")])


def test_an_epw_file_saved_by_a_european_spreadsheet(tmp_path):
    text = epw(JANUARY[:48])
    saved_again = saved(tmp_path, text.replace(",", ";").replace(".", ",").replace("\n", "\r\n"), "a.epw", "utf-16")
    assert read_weather(saved_again).fingerprint == read_weather(saved(tmp_path, text)).fingerprint


@pytest.mark.parametrize(("header", "unit"), [("Temperature (°F)", None), ("KBED", "F"), ("KBED", None)])
def test_daily_means_alone_make_complete_weather(header, unit):
    air = temperature(DAYS)
    weather = read_weather(pd.DataFrame({header: air * 1.8 + 32}, DAYS), None, unit, 39.83, -104.65)
    hourly = weather.hourly
    np.testing.assert_allclose(hourly["temp_air"].resample("D").mean(), air, atol=1e-9)
    assert hourly.notna().all(axis=None)
    assert hourly.groupby(hourly.index.hour)["ghi"].mean().idxmax() in (11, 12)
    assert (hourly.between_time("21:00", "03:00")[["ghi", "dni", "dhi"]] == 0).all(axis=None)
    assert hourly.loc["2021-06", "ghi"].mean() > 2.5 * hourly.loc["2021-12", "ghi"].mean()
    assert hourly["pressure"].mean() == pytest.approx(83_400, rel=0.02)
    assert any("sunshine" in note and "estimated" in note for note in weather.notes)


def test_a_days_range_sets_its_swing_and_its_sun(tmp_path):
    rows = [["YEAR", "DOY", "T2M_MAX (C)", "T2M_MIN (C)", "T2M_RANGE"], [2021, 152, 18, 16, 2], [2021, 153, 28, 10, 18]]
    daily = read_weather(workbook(tmp_path, rows), latitude=45).hourly.resample("D")
    np.testing.assert_allclose(daily["temp_air"].agg(["min", "max"]), [[16, 18], [10, 28]])
    assert daily["ghi"].sum().is_monotonic_increasing


def test_hourly_tables_in_utc_move_to_standard_time_and_keep_what_they_measure():
    air, sun = temperature(JANUARY), 300.0 * (JANUARY.hour == 12)
    table = pd.DataFrame({"Air temp (degC)": air, "Dew point": -9.0, "GHI": sun, "Wind speed (km/h)": 36.0})
    table["time"] = (JANUARY + pd.Timedelta(hours=7)).strftime("%Y-%m-%dT%H:%MZ")
    hourly = read_weather(table, latitude=40, longitude=-105).hourly
    assert hourly.index[0] == JANUARY[0]
    np.testing.assert_allclose(hourly[["temp_air", "ghi"]].T, [air, sun])
    np.testing.assert_allclose(hourly[["temp_dew", "wind_speed"]].mean(), [-9, 10])


def test_a_table_needs_a_latitude_where_the_sun_matters():
    table = pd.DataFrame({"temp": temperature(DAYS)}, DAYS)
    with pytest.raises(InputError, match=r"Set weather\.latitude.*koh weather"):
        read_weather(table)
    assert "weather.latitude_assumed" in {finding.code for finding in read_weather(table, needs_sun=False).findings}


@pytest.mark.parametrize(
    ("columns", "days", "unit", "message"),
    [
        ({"temp": 30}, DAYS[:60], None, "do not show their unit"),
        ({"temp": 70}, DAYS, "C", "cannot be outdoor air in °C"),
        ({"temp": 12}, DAYS, "F", "cannot be outdoor air in °F"),
        ({"temp": 12}, DAYS, "R", "weather.unit"),
        ({"KBED": 12, "KBOS": 13}, DAYS, "C", "weather.column to one of 'KBED', 'KBOS'"),
        ({"HDD 65": 12, "% Estimated": 0}, DAYS, "C", "Degree days.*will not do"),
        ({"temp": 12}, DAYS[::30], "C", "each hour or each day"),
        ({"temp": 12}, DAYS[:9].append(pd.DatetimeIndex(["1912-01-10"])), "C", "limit of 100 years"),
    ],
)
def test_faults_of_tables(columns, days, unit, message):
    with pytest.raises(InputError, match=message):
        read_weather(pd.DataFrame(columns, days), unit=unit, latitude=40)


def test_every_public_weather_file_matches_pvlib(data):
    for path in sorted((data / "weather").glob("*.epw")):
        ours = read_weather(path, typical="typical" in path.name).hourly
        np.testing.assert_allclose(ours, read_epw(path)[0].rename(columns=PVLIB)[ours.columns], err_msg=path.name)


def test_the_massachusetts_temperatures(data):
    weather = read_weather(data / "massachusetts/temperature.csv", "KBOS", "F", 42.36, -71.01)
    assert weather.hourly.loc["2011-01-01", "temp_air"].mean() == pytest.approx((44.3 - 32) / 1.8)
    assert "stop at 70 °F" in weather.notes[0]


@pytest.mark.parametrize("code", ["0", "M"])
def test_a_blank_written_as_zero_or_m_is_filled(code):
    table = pd.DataFrame({"Temp (F)": "68"}, pd.date_range("2024-07-01", periods=9))
    table.iloc[4] = code
    assert read_weather(table, latitude=40).hourly["temp_air"].mean() == pytest.approx(20, abs=0.1)


def test_a_true_zero_is_kept_and_wind_is_no_temperature():
    table = pd.DataFrame({"Temp (C)": [4, 0, 5]}, pd.date_range("2024-01-01", periods=3))
    assert read_weather(table, latitude=40).hourly["temp_air"].mean() == pytest.approx(3, abs=0.3)
    with pytest.raises(InputError, match="which column"):
        read_weather(table.set_axis(["Wind"], axis=1))


def test_the_cache_follows_a_files_content_and_is_safe_from_edits(tmp_path):
    path = saved(tmp_path, epw(hours("2021-01-01", "2021-01-02")))
    first = read_weather(path)
    air = first.hourly["temp_air"].tolist()
    first.hourly.loc[:, "temp_air"] += 5
    assert read_weather(path).hourly["temp_air"].tolist() == air
    path.write_text(epw(hours("2022-01-01", "2022-01-02")))
    assert read_weather(path).start.year == 2022

import pandas as pd
import pytest

from calibration.bills import Options, load_intervals, prepare_bills, read_bills, read_intervals
from simulators.errors import InputError
from tests.readers.samples import green_button, hours, saved

DAY = 86400
WATT_HOURS = "<e:uom>72</e:uom>"
THERMS = "<e:powerOfTenMultiplier>-3</e:powerOfTenMultiplier><e:uom>169</e:uom>"
GAS = (1, THERMS, [("2024-02-20 05:00", 30 * DAY - 3600, 2000, 8), ("2024-03-21 04:00", 29 * DAY, 1000)])
HOURLY = (0, WATT_HOURS, [(time, 3600, 500) for time in hours("2024-01-01 05:00", "2024-01-03 09:00")])


def feed(folder, *series, offset=-18000):
    return saved(folder, green_button(*series, offset=offset), "download.xml")


@pytest.mark.parametrize("offset", [-18000, None])
def test_a_feed_of_two_fuels(tmp_path, offset):
    path = feed(tmp_path, HOURLY, GAS, offset=offset)
    assert read_bills(path, fuel="gas").to_csv(index=False, header=False).split() == [
        "2024-02-20,2024-03-20,58.6142,True",
        "2024-03-21,2024-04-18,29.3071,False",
    ]
    days = read_bills(path, fuel="electricity")
    assert (days["start"].dt.day.tolist(), days["kwh"].tolist(), days.record.step_hours) == ([1, 2], [12, 12], 1)


def test_a_feeds_hours_are_put_on_the_weathers_clock(tmp_path):
    path = feed(tmp_path, HOURLY)
    assert read_intervals(path)["start"][0] == pd.Timestamp("2024-01-01 00:00")
    assert read_intervals(path, utc_offset=-6)["start"][0] == pd.Timestamp("2023-12-31 23:00")


@pytest.mark.parametrize(
    ("series", "message"),
    [
        ([(1, THERMS, [("2024-01-01", 30 * DAY, value) for value in (1, 2, 3)])], "repeat a start time"),
        ([(1, THERMS, [("2024-01-01", 30 * DAY, "")])], "reading 1"),
        ([(1, "", [("2024-01-01", 30 * DAY, 1)])], "no unit"),
        ([HOURLY, (0, WATT_HOURS + "<e:flowDirection>19</e:flowDirection>", HOURLY[2])], "net of generation"),
        ([], "no Green Button readings"),
    ],
)
def test_faults_of_feeds(tmp_path, series, message):
    with pytest.raises(InputError, match=message) as error:
        read_bills(feed(tmp_path, *series))
    assert "987654321" not in str(error.value)


@pytest.mark.parametrize("entity", ['"37"', 'SYSTEM "value.txt"'])
def test_entities_are_not_expanded(tmp_path, entity):
    saved(tmp_path, "37", "value.txt")
    text = green_button((1, THERMS, [("2024-01-01", 30 * DAY, "&use;")]))
    with pytest.raises(InputError, match="entities"):
        read_bills(saved(tmp_path, text.replace("<feed", f"<!DOCTYPE feed [<!ENTITY use {entity}>]><feed")))


@pytest.mark.parametrize(("first", "hours_that_day"), [("2024-03-09", 23), ("2024-11-02", 25)])
def test_quarter_hours_on_a_clock_with_daylight_saving(tmp_path, first, hours_that_day):
    times = pd.date_range(first, pd.Timestamp(first) + pd.Timedelta(days=3), freq="15min", tz="America/Chicago")[:-1]
    text = "TYPE,DATE,START TIME,END TIME,USAGE,UNITS\n" + "".join(
        f"Electric usage,{t:%m/%d/%Y,%H:%M},{t + pd.Timedelta(minutes=14):%H:%M},0.25,kWh\n" for t in times
    )
    path = saved(tmp_path, text)
    assert read_bills(path)["kwh"].tolist() == [24, hours_that_day, 24]
    hourly = read_intervals(path, timezone="America/Chicago")
    assert hourly["kwh"].tolist() == [1] * (48 + hours_that_day)
    assert (hourly["start"].diff().dropna() == pd.Timedelta(hours=1)).all()
    with pytest.raises(InputError, match="timezone"):
        read_intervals(path)


def test_power_stamped_at_the_end_of_each_half_hour_with_a_hole():
    table = pd.DataFrame({"Interval end": pd.date_range("2024-01-01 00:30", periods=6, freq="30min"), "kW": 4.0})
    read = load_intervals(table.drop(index=2), Options())
    hourly = read.rows
    assert (hourly["start"].dt.hour.tolist(), hourly["kwh"].tolist()) == ([0, 2], [4, 4])
    assert "1 hour" in read.findings[0].text


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Date,Hour,kWh", lambda t: f"{t:%Y-%m-%d},{t.hour + 1}"),
        ("Date,Hour,kWh", lambda t: f"{t:%d/%m/%Y},{t.hour}"),
        ("Start date,Start time,End date,End time,kWh", lambda t: f"{t:%m/%d/%Y,%I:%M %p},{t:%m/%d/%Y,%I:59 %p}"),
        ("Start,End,kWh", lambda t: f"{t.isoformat()}+01:00,{(t + pd.Timedelta(hours=1)).isoformat()}+01:00"),
        ("Time (UTC),kWh", lambda t: f"{t - pd.Timedelta(hours=1)}"),
    ],
)
def test_each_layout_of_hours(tmp_path, header, row):
    times = hours("2024-02-01", "2024-02-03")
    path = saved(tmp_path, "\n".join([header, *(f"{row(t)},{t.hour}.5" for t in times)]))
    hourly = read_intervals(path, utc_offset=1)
    assert (hourly["start"].tolist(), hourly["kwh"].tolist()) == (times.tolist(), list(times.hour + 0.5))


def test_daily_readings_are_months_as_bills_and_never_hours():
    table = pd.DataFrame({"kWh": 10.0}, pd.date_range("2024-01-29", "2024-03-31"))
    bills = prepare_bills(read_bills(table), "electricity", exclude=[("2024-03-29", "2024-03-31")])
    assert (bills.used["kwh"].tolist(), bills.step_hours) == ([290, 280], 24)
    assert bills.set_aside["kwh"].tolist() == [30, 30]
    assert len(read_intervals(table, step="day")) == 63
    with pytest.raises(InputError, match="longer than one hour"):
        read_intervals(table)


def test_two_meters_without_names_are_not_added_up():
    table = pd.concat([pd.DataFrame({"kWh": use}, hours("2024-01-01", "2024-01-03")) for use in (1.0, 2.0)])
    with pytest.raises(InputError, match="repeats an earlier one"):
        read_intervals(table)


def test_the_public_school(data):
    hourly = read_intervals(data / "school/school_eload.csv", "kWh")
    assert hourly["kwh"].tolist() == pd.read_csv(data / "school/school_eload.csv")["eload"].dropna().tolist()


def test_days_of_two_series_that_follow_one_another_are_one_meter(tmp_path):
    def days(first):
        return WATT_HOURS, [(f"2021-01-{first + n:02}", DAY, 1000 * (first + n % 2)) for n in range(3)]

    feed = green_button((0, *days(1)), (0, *days(4)), offset=0)
    assert read_intervals(saved(tmp_path, feed), step="day")["kwh"].tolist() == [1, 2, 1, 4, 5, 4]


def test_the_hours_of_a_net_meter_are_read_with_solar():
    table = pd.DataFrame({"net kWh": [1.0, -2.0] * 12}, pd.date_range("2021-06-01", periods=24, freq="h"))
    with pytest.raises(InputError, match="set solar"):
        read_intervals(table)
    assert read_intervals(table, solar=True)["kwh"].tolist() == [1, -2] * 12

from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from calibration.readers.dates import read_dates
from calibration.readers.series import read_series
from simulators.errors import InputError
from tests.readers.samples import saved


def dates(cells, order=None):
    return read_dates(pd.DataFrame({"when": cells}), ["when"], order)[0]["when"].tolist()


def log(folder, stamps, header="time", **options):
    text = f"{header},Ti\n" + "".join(f"{stamp},{n}.5\n" for n, stamp in enumerate(stamps))
    return read_series(saved(folder, text), "time", ["ti"], **options).values


SPELLINGS = ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%m-%d-%y", "%d-%b-%y", "%B %d, %Y", "%Y%m%d"]


@given(st.lists(st.dates(date(1990, 1, 1), date(2040, 1, 1)), max_size=5), st.sampled_from(SPELLINGS))
def test_any_spelling_is_read_once_one_day_is_past_the_twelfth(days, spelling):
    days = [*days, date(2035, 1, 25)]
    assert dates([day.strftime(spelling) for day in days]) == [pd.Timestamp(day) for day in days]


@pytest.mark.parametrize(
    "cell",
    [
        "2024-01-25T15:30:00.000Z",
        "1/25/2024 3:30 PM",
        "Thu, 25 Jan 2024 15:30:00 +0100",
        "25th January 2024, 15:30",
        "20240125:1530",
        45316.645833333,
        202401251530,
        1706196600,
        1706196600000,
    ],
)
def test_times_of_day(cell):
    assert dates([cell]) == [pd.Timestamp("2024-01-25 15:30")]


def test_midnight_as_24_and_as_12_am():
    assert dates(["2024-01-24 24:00", "2024-01-25 12:00 AM"]) == [pd.Timestamp("2024-01-25")] * 2


def test_day_and_month_are_not_guessed():
    with pytest.raises(InputError, match="1 February 2024 if day-first, 2 January 2024 if month-first"):
        dates(["01/02/2024", "01/03/2024"])
    assert dates(["01/02/2024"], "month-first") == [pd.Timestamp("2024-01-02")]
    with pytest.raises(InputError, match="ambiguous"):
        dates(["21/05/26", "21/06/25", "21/07/27"])


@pytest.mark.parametrize("cells", [["25/01/2024", "01/26/2024"], ["2024-02-30"], ["5 Jan"], ["2024-01-01 25:00"], [7]])
def test_what_is_no_date(cells):
    with pytest.raises(InputError, match="is not a date"):
        dates(cells)


def test_numeric_time_is_seconds_unless_its_header_says_otherwise(tmp_path):
    assert log(tmp_path, [1800, 0, 5400]).to_dict() == {"ti": {0: 1.5, 1800: 0.5, 5400: 2.5}}
    assert log(tmp_path, [0, 0.5], "Time (h)").index.tolist() == [0, 1800]
    assert log(tmp_path, [45316.5, 45316.75]).index.tolist() == [0, 21600]


@pytest.mark.parametrize(
    ("header", "seconds"),
    [("time (mins)", 60), ("time [hrs]", 3600), ("Time (d)", 86400), ("time (hours since start)", 3600)],
)
def test_units_of_time_in_any_spelling(tmp_path, header, seconds):
    assert log(tmp_path, [0, 2], header).index.tolist() == [0, 2 * seconds]


def test_an_unknown_unit_of_time_is_refused(tmp_path):
    with pytest.raises(InputError, match="its unit is unknown"):
        log(tmp_path, [0, 2], "time (m)")


def test_date_and_time_in_two_columns_that_run_through_midnight(tmp_path):
    series = log(tmp_path, ["01/02/2024,22:00", "01/02/2024,23:00", "02/02/2024,00:00"], "date,time")
    assert series.index.tolist() == [0, 3600, 7200]
    assert read_series(next(tmp_path.iterdir()), "time", ["ti"]).origin == pd.Timestamp("2024-02-01 22:00")


@pytest.mark.parametrize("start", ["2024-03-09 22:00", "2024-11-02 22:00"])
@pytest.mark.parametrize("direction", [1, -1])
def test_daylight_saving_is_removed_or_asked_about(tmp_path, start, direction):
    clock = pd.date_range(start, periods=16, freq="30min", tz="America/Denver")[::direction]
    naive = clock.tz_localize(None)
    for series in (log(tmp_path, clock), log(tmp_path, naive, timezone="America/Denver")):
        assert (np.diff(series.index) == 1800).all()
        assert (np.diff(series["ti"]) == direction).all()
    with pytest.raises(InputError, match=r"daylight-saving.*timezone"):
        log(tmp_path, naive)


def test_a_wrong_zone(tmp_path):
    with pytest.raises(InputError, match="skipped"):
        log(tmp_path, ["2024-03-10 01:00", "2024-03-10 02:00"], timezone="America/Denver")
    with pytest.raises(InputError, match="no time zone"):
        log(tmp_path, ["2024-03-10 01:00"], timezone="../Denver")


def test_copies_and_codes_are_noted_and_clashes_refused(tmp_path):
    series = read_series(saved(tmp_path, ",a\n0,1\n60,-9999\n120,\n180,2\n180,2\n"), "", ["a"])
    np.testing.assert_array_equal(series.values["a"], [1, np.nan, np.nan, 2])
    assert [finding.code for finding in series.findings] == ["log.duplicates", "log.missing_codes"]
    with pytest.raises(InputError, match=r"row 4.*repeats an earlier time"):
        log(tmp_path, [0, 60, 60])

import subprocess
import sys
from datetime import date

import pandas as pd
import pytest

from calibration.bills import kwh_per, prepare_bills, read_bills
from calibration.cli import main
from simulators.errors import InputError
from tests.readers.samples import saved, workbook

THERM = 29.3071
THREE = [("2024-01-15", "2024-02-13", 100), ("2024-02-14", "2024-03-14", 80), ("2024-03-15", "2024-04-16", 40)]
MONTHS = [("2024-01-01", "2024-01-31", 100), ("2024-02-01", "2024-02-29", 80)]


def rows(bills, unit=1.0):
    return [(f"{b.start:%Y-%m-%d}", f"{b.end:%Y-%m-%d}", round(b.kwh / unit, 6)) for b in bills.itertuples()]


@pytest.fixture
def read(tmp_path):
    return lambda text, *args, **options: read_bills(saved(tmp_path, text.replace("|", "\n")), *args, **options)


@pytest.mark.parametrize(
    "text",
    [
        "start,end,kWh|2024-01-15,2024-02-13,100|2024-02-14,2024-03-14,80|2024-03-15,2024-04-16,40",
        "From,To,Usage (kWh)|3/15/24,4/17/24,40|1/15/24,2/14/24,100|2/14/24,3/15/24,80|2/14/24,3/15/24,80",
        "StartDate;EndDate;MWh|15.01.2024;13.02.2024;0,1|14.02.2024;14.03.2024;0,08|15.03.2024;16.04.2024;0,04",
        "Read Date,Number of Days,kWh per day,kWh|2/13/2024,30,3.3,100|3/14/2024,30,2.7,80|4/16/2024,33,1.2,40",
        "start,days,use|2024-01-15,30,100 kWh|2024-02-14,30,80 kWh|2024-03-15,33,40 kWh",
        "Read date,kWh|2024-01-14,7|2024-02-13,100|2024-03-14,80|2024-04-16,40",
        "Date,Meter reading (kWh)|2024-01-14,900|2024-02-13,1000|2024-03-14,1080|2024-04-16,1120",
        "start,end,Previous read,Current read (kWh)|2024-01-15,2024-02-13,900,1000|2024-02-14,2024-03-14,1000,1080|"
        "2024-03-15,2024-04-16,1080,1120",
        "start,end,Total,Gas,kWh|2024-01-15,2024-02-13,9,$9,100|2024-02-14,2024-03-14,8,$8,80|"
        "2024-03-15,2024-04-16,4,$4,40|,,21,$21,220",
        "Billing period,Cost,kWh|15 Jan 2024 - 13 Feb 2024,$9,100|14 Feb 2024 - 14 Mar 2024,$8,80|"
        "15 Mar 2024 - 16 Apr 2024,$4,40|Total,$21,220",
        "start,end,Peak kWh,Off-peak kWh,Total kWh|45306,45335,60,40,100|45336,45365,50,30,80|45366,45398,30,10,40",
        "start,end,m3,kWh|2024-01-15,2024-02-13,9,100|2024-02-14,2024-03-14,7,80|2024-03-15,2024-04-16,4,40",
        "Meter,start,end,kWh|A,2024-01-15,2024-02-13,100|A,2024-02-14,2024-03-14,80|B,2024-03-15,2024-04-16,40",
        "start,end,Import kWh,Export kWh,Generation kWh|2024-01-15,2024-02-13,90,5,15|2024-02-14,2024-03-14,60,10,30|"
        "2024-03-15,2024-04-16,10,50,80",
    ],
)
def test_each_convention_gives_the_same_bills(read, text):
    assert rows(read(text)) == THREE


@pytest.mark.parametrize(
    "text",
    [
        "Month,kWh|Jan 2024,100|Feb 2024,80",
        "Month,kWh|Jan-24,100|Feb-24,80",
        "Period,kWh|2024-01,100|2024-02,80",
        "Month,kWh|01/01/2024,100|01/02/2024,80",
        "Year,Month,kWh|2024,1,100|2024,2,80",
        "Year,Month,kWh|2024,January,100|2024,February,80",
    ],
)
def test_calendar_months(read, text):
    assert rows(read(text)) == MONTHS


def test_a_day_count_or_an_option_settles_day_and_month(read):
    text = "start,end,kWh|01/01/2024,01/02/2024,100|01/02/2024,01/03/2024,80"
    with pytest.raises(InputError, match=r"ambiguous.*--date-order"):
        read(text)
    assert rows(read(text, date_order="day-first")) == MONTHS
    assert rows(read(text.replace("kWh", "kWh,days").replace("100", "100,31") + ",29")) == MONTHS


@pytest.mark.parametrize(
    ("unit", "fuel", "kwh"),
    [
        ("therms", None, THERM),
        ("K Wh", None, 1),
        ("Dth", None, 293.071),
        ("kBtu (thousand Btu)", None, 0.293071),
        ("MBtu (million Btu)", None, 293.071),
        ("MMBtu", None, 293.071),
        ("GJ", None, 277.778),
        ("CCF", None, 30.4208),
        ("Mcf", None, 304.208),
        ("MCF (million cubic feet)", None, 304_208),
        ("m³", "gas", 10.743),
        ("gallons", "heating oil", 40.590),
        ("Gallons (US)", "propane", 26.816),
        ("Gallons (UK)", None, 48.747),
        ("litres", "oil", 10.723),
    ],
)
def test_units(read, unit, fuel, kwh):
    assert kwh_per(unit, fuel) == pytest.approx(kwh, rel=1e-4)
    bills = read(f"start,end,usage,units|2024-01-01,2024-01-31,2,{unit}", fuel=fuel)
    assert bills["kwh"][0] == pytest.approx(2 * kwh, rel=1e-4)


def test_energy_wins_over_volume(read):
    assert rows(read("End date,Days,CCF,Therms|2024-01-31,31,90,100", "ccf"), THERM) == MONTHS[:1]
    volume = "start,end,usage|2024-01-01,2024-01-31,10"
    assert "1.038" in read(volume, "ccf").record.findings[0].text
    assert rows(read(volume, "m3", calorific_value=10)) == MONTHS[:1]


@pytest.mark.parametrize(
    ("header", "actual", "estimated"),
    [
        ("Read Type", "ACTUAL", "ESTIMATED"),
        ("Reading type", "A", "E"),
        ("Estimation?", "No", "Yes"),
        ("estimated", "false", "true"),
        ("estimated", "0", "1"),
        ("Actual", "yes", "no"),
        ("Notes", "not estimated", "* This data was estimated"),
    ],
)
def test_estimated_reads(read, header, actual, estimated):
    bills = read(f"start,end,kWh,{header}|2024-01-01,2024-01-31,9,{estimated}|2024-02-01,2024-02-29,9,{actual}")
    assert bills["estimated"].tolist() == [True, False]


def test_a_delivery_covers_the_time_since_the_last(read):
    bills = read("Delivery date,Gallons|2024-01-14,150|2024-02-13,60|2024-02-13,40|2024-03-14,80|2024-04-16,40")
    assert rows(bills, kwh_per("gallons")) == THREE
    assert prepare_bills(bills, "oil").set_aside["reason"].tolist() == ["Nothing says when its period began."]


def test_a_long_summer_between_deliveries_is_no_missing_row(read):
    bills = read("Date,Gallons|2024-01-14,150|2024-02-13,150|2024-03-14,150|2024-10-20,90|2024-11-25,150")
    assert len(prepare_bills(bills, "oil").used) == 4


def test_equal_bills_of_different_meters_are_no_duplicates(read):
    assert len(read("meter,month,kWh|A,Jan 2024,5|B,Jan 2024,5|C,Jan 2024,5")) == 3


def test_fuels_side_by_side(read):
    text = "Month,kWh,CCF|Jan 2024,100,50|Feb 2024,80,45"
    assert rows(read(text, fuel="electricity")) == MONTHS
    assert read(text, fuel="gas")["kwh"].tolist() == pytest.approx([50 * 1.038 * THERM, 45 * 1.038 * THERM])


def test_meters_side_by_side_on_their_own_dates(read):
    text = "Start,End,therms,,Start,End,kWh|2024-01-15,2024-02-13,100,,2024-01-01,2024-01-31,100|"
    text += "2024-02-14,2024-03-14,80,,2024-02-01,2024-02-29,80|2024-03-15,2024-04-16,40,,,,"
    assert rows(read(text, fuel="gas"), THERM) == THREE
    assert rows(read(text, fuel="electricity")) == MONTHS


@pytest.mark.parametrize(("supplier", "last"), [("Total Gas", ""), ("Gas", "|Total,2024-01-01,2024-02-29,180,9")])
def test_a_total_is_told_from_a_supplier(read, supplier, last):
    text = f"Supplier,start,end,kWh,cost|{supplier},2024-01-01,2024-01-31,100,9|{supplier},2024-02-01,2024-02-29,80,"
    assert rows(read(text + last)) == MONTHS


def test_a_file_named_after_its_account(tmp_path):
    with pytest.raises(InputError, match=r"gas_…\.csv"):
        read_bills(saved(tmp_path, "Month,usage\nJan 2024,1", "gas_987654321.csv"))


def test_portfolio_manager(tmp_path):
    header = ["Property Name", "Portfolio Manager Meter ID", "Meter Type", "Start Date", "End Date", "Delivery Date"]
    absent, jan, feb, mar = "Not Available", date(2024, 1, 1), date(2024, 2, 1), date(2024, 3, 1)
    sheet = [["My Portfolio"], [], [*header, "Usage/Quantity", "Usage Units"]]
    for meter, kind, unit, ends in [
        (7770001, "Electric - Grid", "kWh (thousand Watt-hours)", (feb, mar)),
        (7770002, "Electric - Grid", "kWh (thousand Watt-hours)", (date(2024, 1, 31), date(2024, 2, 29))),
        (7770003, "Potable Indoor Water", "Gallons (US)", (feb, mar)),
    ]:
        sheet += [
            ["12 Elm St", meter, kind, a, b, absent, use, unit]
            for a, b, use in zip((jan, feb), ends, (100, 80), strict=True)
        ]
    for day in (date(2023, 12, 31), date(2024, 1, 31)):
        sheet.append(["12 Elm St", 7770004, "Fuel Oil (No. 2)", absent, absent, day, 100, "Gallons (US)"])
    path = workbook(tmp_path, [["Cover"]], sheet)
    assert read_bills(path)["meter"].tolist() == [1, 2, 4, 1, 2]
    assert rows(read_bills(path, meter=1)) == rows(read_bills(path, meter="7770002")) == MONTHS
    assert rows(read_bills(path, fuel="electricity", meter="all"), 2) == MONTHS
    assert rows(read_bills(path, fuel="oil"), kwh_per("gallons")) == MONTHS[:1]
    with pytest.raises(InputError, match=r"several meters(.|\n)*meter 2: electricity") as error:
        prepare_bills(read_bills(path, fuel="electricity"), "electricity")
    assert "777000" not in str(error.value).replace(str(path), "")


def test_day_numbers_of_a_workbook_that_counts_from_1904(tmp_path):
    sheet = [["start", "end", "kWh"], [43830, 43860, 100]]
    assert rows(read_bills(workbook(tmp_path, sheet, settings='<workbookPr date1904="1"/>'))) == MONTHS[:1]


def test_a_lone_bill_ends_as_those_of_the_other_meters_do(read):
    text = "meter,start,end,kWh|A,2024-01-01,2024-02-01,1|A,2024-02-01,2024-03-01,1|B,2024-01-01,2024-02-01,100"
    assert rows(read(text, meter="b")) == MONTHS[:1]


def test_a_sheet_for_each_year(tmp_path):
    sheets = ([["start", "end", "kWh"], *map(list, part)] for part in (THREE[:2], THREE[2:]))
    assert rows(read_bills(workbook(tmp_path, *sheets))) == THREE


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("start,end,usage|2024-01-01,2024-01-31,5", {}, "names no unit.*--unit"),
        ("start,end,MBtu|2024-01-01,2024-01-31,5", {}, "unknown or ambiguous"),
        ("start,end,usage (1000 kWh)|2024-01-01,2024-01-31,5", {}, "unknown or ambiguous"),
        ("start,end,usage,unit|2024-01-01,2024-01-31,5,bags", {}, "row 2, column 4.*unknown"),
        ("start,end,usage|2024-01-01,2024-01-31,5", {"unit": "bushels"}, "'bushels' is unknown"),
        ("start,end,kg|2024-01-01,2024-01-31,5", {}, "calorific_value"),
        ("start,end,kW|2024-01-01,2024-01-31,5", {}, "demand"),
        ("start,end,therms|2024-01-01,2024-01-31,5", {"fuel": "electricity"}, "no electricity meter"),
        ("start,end,kWh|2024-01-01,2024-01-31,-5", {}, "row 2: the use is negative"),
        ("start,end,kWh,Exported kWh|2024-01-01,2024-01-31,5,2", {}, "net of generation"),
        ("start,end,kWh|2024-02-01,2024-01-31,5", {}, "before the bill's start"),
        ("start,end,kWh|2024-01-01,2024-01-31,5|2024-02-01,,5", {}, "row 3, column 2.*no date"),
        ("start,end,Day kWh,Economy kWh|2024-01-01,2024-01-31,5,6", {}, "columns 3 and 4"),
        ("start,end,cost|2024-01-01,2024-01-31,5", {}, "no column of energy use"),
        ("start,end,gas|2024-01-01,2024-01-31,$5", {"unit": "therms"}, "no column of energy use"),
        ("bill,kWh|1,5|2,6", {}, "no column of dates"),
        ("date,kWh|2024-01-01,5|2024-02-01,6|2024-03-01,6", {}, '"month" or "read date"'),
        ("date,reading|2024-01-05,9990|2024-02-05,9999|2024-03-05,12", {"unit": "kWh"}, "rolled over"),
    ],
)
def test_faults_get_a_message(read, text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, **options)


@pytest.mark.parametrize(
    "text",
    [
        "Account,987654321|Address,12 Elm St|start,end,kWh|2024-01-01,2024-01-31,5|12 Elm St,987654321,5",
        "start,end,kWh|2024-01-01,2024-01-31,5|2024-02-01,2024-02-29,12 Elm St 987654321",
        "start,end,kWh for 987654321 at 12 Elm St|2024-01-01,2024-01-31,5|2024-02-01,2024-02-29,lost",
        "Elm St,Account 987654321|12,13|14,15",
    ],
)
@pytest.mark.parametrize("column", [None, "absent"])
def test_no_message_holds_an_account_or_an_address(read, text, column):
    with pytest.raises(InputError) as error:
        read(text, column=column)
    assert "987654321" not in str(error.value)
    assert "Elm" not in str(error.value)


def test_the_command_prints_what_it_can_read_again(tmp_path, capsys):
    path = saved(tmp_path, "End,Days,Use,Read type\n2/29/2024,29,2,ESTIMATED\n1/31/2024,31,1,ACTUAL\n")
    assert main(["bills", str(path), "--unit", "therms"]) == 0
    printed = capsys.readouterr().out
    assert (
        printed == "start,end,kwh,estimated\n2024-01-01,2024-01-31,29.3071,false\n2024-02-01,2024-02-29,58.6142,true\n"
    )
    pd.testing.assert_frame_equal(read_bills(path, "therms"), read_bills(saved(tmp_path, printed, "again.csv")))
    assert main(["bills", str(path)]) == 2
    assert "--unit" in capsys.readouterr().err


def test_the_command_imports_nothing_heavy(tmp_path):
    path = saved(tmp_path, "Month,kWh\nJan 2024,1\n")
    code = (
        "import sys; from calibration.cli import main; assert main(sys.argv[1:]) == 0; "
        "assert not {'pymc', 'numba', 'scipy', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, "bills", path], check=True, capture_output=True)


@pytest.mark.parametrize(
    ("name", "options", "count", "first", "unit", "estimated"),
    [
        ("eversource-with-alternate-format.csv", {}, 36, ("2018-07-11", "2018-08-08", 13), THERM, 0),
        ("gas05-eversource.csv", {"unit": "therms"}, 36, ("2019-01-23", "2019-02-19", 200), THERM, 0),
        ("gas07-national-grid.csv", {}, 25, ("2020-10-02", "2020-11-04", 29), THERM, 0),
        ("national-grid-alternate-format.csv", {}, 32, ("2022-08-02", "2022-08-31", 6), THERM, 6),
        ("national-grid-with-m-d-yy-format.csv", {}, 86, ("2015-11-25", "2015-12-07", 18), THERM, 2),
        ("gas_monthly_opower.xml", {}, 35, ("2021-05-26", "2021-06-29", 37), THERM, 0),
        ("TestGBDataHourlyNineDaysBinnedDaily.xml", {}, 9, ("2014-01-01", "2014-01-01", 21.021), 1, 0),
        (
            "example-pm-monthly-meter-usage.xlsx",
            {"meter": 1},
            2,
            ("2016-01-01", "2016-01-31", 597478.9),
            THERM / 100,
            0,
        ),
        (
            "ESPM_BPS_Sample_Meter_Readings.xlsx",
            {"meter": 1},
            36,
            ("2019-01-01", "2019-01-31", 274925.3),
            THERM / 100,
            0,
        ),
    ],
)
def test_public_downloads(data, name, options, count, first, unit, estimated):
    bills = read_bills(data / "bill_formats" / name, **options)
    assert (len(bills), rows(bills, unit)[0], bills["estimated"].sum()) == (count, first, estimated)


def test_the_public_feed_that_repeats_one_start_is_refused(data):
    with pytest.raises(InputError, match="repeat a start time"):
        read_bills(data / "bill_formats/gas_provider_odd_dates.xml")


def test_a_download_agrees_with_the_same_home_in_another_tool(data):
    download, theirs = (
        prepare_bills(read_bills(data / name, "therms"), "gas").used
        for name in ("bill_formats/gas07-national-grid.csv", "massachusetts/gas07.csv")
    )
    pd.testing.assert_frame_equal(download, theirs)

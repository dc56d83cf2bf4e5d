"""Files in the layouts of real exports give their right values, or a refusal that names the cause."""

from xml.etree import ElementTree

import pytest

from calibration.bills import Options, load_bills, load_intervals, prepare_bills, read_bills
from simulators.errors import InputError
from tests.readers.samples import case, saved


@pytest.mark.parametrize(
    ("name", "options", "count", "kwh"),
    [
        ("step-30-to-15", {}, 9, 85.2),
        ("esb-kw", {}, 4, 56.7),
        ("texas", {}, 3, 56.3),
        ("running-total-homewizard", {}, 4, 46.3),
        ("ha-history", {"unit": "kWh"}, 4, 46.3),
        ("n3rgy-gas-error-code", {}, 6, 305.5),
        ("dsmr-reads-gas-column", {"unit": "kWh"}, 3, 74.1),
        ("dsmr-reads-gas-column", {"unit": "m3", "calorific_value": 1}, 3, 7.2),
        ("fluvius-injection-rows", {}, 3, 75.2),
        ("row-a-day-total", {}, 6, 83.6),
        ("nem12", {}, 6, 83.6),
        ("ha-energy-wide", {}, 20, 260.5),
        ("duke-xml", {}, 3, 70.4),
        ("unit-of-measure-header", {}, 12, 22_507.9),
        ("pm-potable-water", {}, 12, 22_507.9),
        ("pm-upload-prefilled", {}, 12, 7_680),
        ("gb-summaries-dropped", {"fuel": "electricity", "unit": "kWh"}, 12, 7_200),
        ("gb-summaries-dropped", {"fuel": "gas"}, 12, 23_416.4),
        ("gb-no-timeperiod", {}, 7, 21 * 29.3071),
    ],
)
def test_totals(name, options, count, kwh):
    bills = read_bills(case(name), **options)
    assert (len(bills), bills["kwh"].sum()) == (count, pytest.approx(kwh, abs=0.051))


@pytest.mark.parametrize(
    ("name", "options", "fuel", "kwh"),
    [
        ("pm-water-as-gas", {"fuel": "gas", "meter": "all"}, "gas", 4_396),
        ("pm-chilled-water", {"fuel": "district cooling"}, "district cooling", 1_407),
        ("pm-chilled-water", {"fuel": "electricity"}, "electricity", 1_000),
        ("pm-heavy-oil", {}, "oil", 43_961),
        ("pm-cords", {"calorific_value": 5860}, "wood", 5_860),
        ("gb-propane", {}, "propane", 737),
    ],
)
def test_fuel_and_first_bill(name, options, fuel, kwh):
    record = load_bills(case(name), Options(**options))
    assert (record.fuel, len(record.rows), round(record.rows["kwh"][0])) == (fuel, 3, kwh)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("esb-kw", {"unit": "kWh"}, "is in kW, but unit .* says kWh"),
        ("consumption-generation-net", {}, "row 12: the meter exports.*--solar"),
        ("consumption-generation-net", {"column": "Consumption"}, "the meter exports"),
        ("consumption-generation-net", {"column": "Net"}, "the meter exports"),
        ("gb-sewer", {}, "water or waste only"),
        ("pm-cords", {}, "cords of wood.*--calorific-value"),
        ("gb-summaries-dropped", {"fuel": "gas", "unit": "ccf"}, "is in therms"),
    ],
)
def test_refusals(name, options, message):
    with pytest.raises(InputError, match=message):
        read_bills(case(name), **options)


def test_the_day_of_an_error_code_is_named():
    record = load_bills(case("n3rgy-gas-error-code"), Options(fuel="gas"))
    (found,) = (finding for finding in record.findings if finding.code == "bills.error_code")
    assert ("2024-01-17" in found.text, "16777.215" in found.text, found.subject) == (True, True, "gas")
    assert 17 not in set(record.rows["start"].dt.day)


def test_summaries_say_which_bills_are_estimated():
    assert list(read_bills(case("gb-summary-estimated")).query("estimated")["start"].dt.month) == [2, 3]


def test_a_feeds_few_readings_are_still_there_for_whoever_asks():
    assert len(load_intervals(case("gb-summaries-dropped"), Options(fuel="electricity"), "day").rows) == 7


def test_with_panels_a_meter_gives_import_less_export():
    lines = case("consumption-generation-net").read_text().splitlines()[1:]
    bills = prepare_bills(read_bills(case("consumption-generation-net"), solar=True), "electricity")
    assert bills.net
    assert bills.used["kwh"].sum() == pytest.approx(sum(float(line.split(",")[3]) for line in lines))


def test_nem12_adds_channels_and_keeps_each_intervals_quality(tmp_path):
    def day(date, value, quality="A"):
        return f"300,{date},{','.join([value] * 48)},{quality},,,20240122010000,"

    lines = ["100,NEM12,202401220100,A,B"]
    for suffix, unit, value in [("E1", "KWH", "1"), ("E2", "WH", "500"), ("Q1", "KVARH", "7"), ("B1", "KWH", "0.25")]:
        lines += [
            f"200,6001,E1E2Q1B1,{suffix},{suffix},N1,01,{unit},30,",
            day(20240115, value),
            day(20240116, value, "V"),
        ]
        lines += ["400,1,47,A,,", "400,48,48,E52,,"]
    path = saved(tmp_path, "\n".join([*lines, "900"]))
    assert read_bills(path, solar=True)[["kwh", "estimated"]].to_numpy().tolist() == [[60, False], [60, True]]
    with pytest.raises(InputError, match="exports"):
        read_bills(path)


def test_an_hpxml_file_gives_the_bills_that_stand_in_it(data):
    path = data / "audited_homes/house01.xml"
    series = ElementTree.parse(path).iterfind(".//{*}ConsumptionInfo")
    amounts = {one.findtext(".//{*}FuelType"): one.findall(".//{*}Consumption") for one in series}
    electricity = read_bills(path, fuel="electricity")["kwh"]
    assert electricity.sum() == pytest.approx(sum(float(amount.text) for amount in amounts["electricity"]))
    assert read_bills(path)["meter"].nunique() == len(amounts)

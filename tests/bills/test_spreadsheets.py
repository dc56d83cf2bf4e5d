"""Sheets that auditors keep by hand, with several fuels or rates side by side."""

import pytest

from calibration.bills import read_bills
from calibration.bills.units import THERM
from simulators.errors import InputError

DATES = "2024-01-01,2024-01-31,"


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "bills.csv").write_text(text.replace("|", "\n"))
        return read_bills(tmp_path / "bills.csv", **options)

    return read


@pytest.mark.parametrize(
    ("text", "gas"),
    [
        (f"start,end,Gas kWh,Electricity kWh,Total kWh|{DATES}3000,500,3500", 3000),
        (f"start,end,Therms,kWh,Total MMBtu|{DATES}100,500,11.7", 100 * THERM),
        (f"start,end,Therms,Total kWh|{DATES}100,500", 100 * THERM),
        (f"start,end,Therms,Day kWh,Night kWh|{DATES}100,200,300", 100 * THERM),
        (f"start,end,Gas kWh,House electricity kWh|{DATES}3000,500", 3000),
        (f",,Gas,,Electricity,|start,end,kWh,£,kWh,£|{DATES}3000,90,500,80", 3000),
        (f"Gas bills,,,Electricity bills,,|start,end,kWh,start,end,kWh|{DATES}3000,{DATES}500", 3000),
    ],
)
def test_each_fuel_takes_its_own_column(read, text, gas):
    assert read(text, fuel="gas")["kwh"].tolist() == [pytest.approx(gas)]
    assert read(text, fuel="electricity")["kwh"].tolist() == [500]


@pytest.mark.parametrize(
    "names", ["Day kWh,Night kWh", "On-peak kWh,Off-peak kWh", "Rate 1 (kWh),Rate 2 (kWh)", "Day rate kWh,Night kWh"]
)
def test_rates_are_added_up(read, names):
    bills = read(f"start,end,{names},Day rate p/kWh,kWh/day|{DATES}200,300,31,16")
    assert bills["kwh"].tolist() == [500]
    assert "rates was added up" in bills.record.findings[0].text


@pytest.mark.parametrize(
    ("name", "marks"), [("A/E", ("A", "E")), ("Basis", ("Actual", "Estimate")), ("", ("", "(est)"))]
)
def test_estimates_are_found_under_any_name(read, name, marks):
    text = f"start,end,kWh,{name}|{DATES}5,{marks[0]}|2024-02-01,2024-02-29,6,{marks[1]}"
    assert read(text)["estimated"].tolist() == [False, True]


@pytest.mark.parametrize("totals", ["2024 total,,11", "YTD,,11|12-month average,,5.5", ",Total,11|,Average,5.5"])
def test_totals_are_no_bills(read, totals):
    assert read(f"start,end,kWh|{DATES}5|2024-02-01,2024-02-29,6|{totals}")["kwh"].tolist() == [5, 6]


def test_a_suppliers_name_is_not_a_fuel(read):
    assert len(read(f"Pacific Gas and Electric|start,end,kWh|{DATES}5", fuel="gas")) == 1


def test_an_estimate_marks_only_its_own_fuel(read):
    text = f"start,end,Gas kWh,Gas read,Electricity kWh|{DATES}3000,Estimated,500"
    assert read(text)["estimated"].tolist() == [True, False]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (f"start,end,kWh,kWh|{DATES}5,6", {}, "columns 3 and 4"),
        (f"start,end,Meter 1 kWh,Meter 2 kWh|{DATES}5,6", {}, "columns 3 and 4"),
        (f"start,end,kWh,Off-peak kWh|{DATES}5,6", {}, "columns 3 and 4"),
        (f"start,end,Heating therms,Hot water therms|{DATES}9,2", {}, "columns 3 and 4"),
        (f"start,end,kWh,kWh|{DATES}5,6", {"column": "kWh"}, "the same as column 3"),
        (f"start,end,therms|{DATES}5|{DATES}6||From,To,kWh|{DATES}7", {}, "row 5: a second table"),
    ],
)
def test_doubtful_sheets_are_refused(read, text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, **options)

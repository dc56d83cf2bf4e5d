import contextlib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from calibration.bills import prepare_bills, read_bills
from simulators.errors import InputError

ORIGIN = pd.Timestamp("2024-01-01")


def day(number):
    return ORIGIN + pd.Timedelta(days=number)


def table(*bills):
    """Each bill is (first day, last day, kWh[, estimated]), in days since the origin."""
    rows = [(day(first), day(last), kwh, any(flag)) for first, last, kwh, *flag in bills]
    return pd.DataFrame(rows, columns=["start", "end", "kwh", "estimated"])


def used(bills):
    return [((b.start - ORIGIN).days, (b.end - ORIGIN).days, b.kwh) for b in bills.used.itertuples()]


def test_estimates_merge_with_the_next_actual_read_or_are_left_out():
    estimates = [(0, 29, 50, True), (30, 59, 50, True), (60, 89, -10), (90, 119, 7, True), (150, 179, 8)]
    bills = prepare_bills(read_bills(table(*estimates, (180, 209, 9, True))), "gas")
    assert used(bills) == [(0, 89, 90), (150, 179, 8)]
    assert bills.set_aside["action"].tolist() == ["merged"] * 3 + ["left out"] * 2
    assert bills.notes == ("No bill covers 30 days: 2024-04-30 to 2024-05-29.",)
    np.testing.assert_array_equal(bills.periods[0], [day(0), day(90)])


def test_a_zero_is_valid_for_gas_and_not_for_electricity():
    bills = table((0, 29, 0), (30, 59, 5))
    assert len(prepare_bills(bills, "gas").used) == 2
    assert used(prepare_bills(bills, "electricity")) == [(30, 59, 5)]


def test_a_day_skipped_between_all_bills_belongs_to_the_later_one():
    assert used(prepare_bills(table((1, 29, 1), (31, 59, 2), (61, 89, 3)), "gas")) == [
        (0, 29, 1),
        (30, 59, 2),
        (60, 89, 3),
    ]
    once = [(0, 29, 1), (31, 59, 2), (60, 89, 3), (90, 119, 4)]
    assert used(prepare_bills(table(*once), "gas")) == once


def test_overlaps():
    rebilled, replaced = [(60, 89, 3), (60, 89, 4)], [(90, 119, 9, True), (90, 119, 5)]
    bills = prepare_bills(table((0, 29, 1), (29, 59, 2), *rebilled, *replaced), "gas")
    assert used(bills) == [(0, 29, 1), (30, 59, 2), (90, 119, 5)]
    assert bills.set_aside["kwh"].tolist() == [3, 4, 9]
    with pytest.raises(InputError, match="most bills overlap"):
        prepare_bills(table(*rebilled), "gas")


def test_exclusions_and_the_weathers_reach():
    bills = table((0, 29, 1), (30, 59, 2), (60, 89, 3))
    ready = prepare_bills(bills, "gas", [("2024-01-30", "2024-01-30")], (day(0), day(88)))
    assert used(ready) == [(30, 59, 2)]
    assert [reason.split()[1] for reason in ready.set_aside["reason"]] == ["study", "weather"]
    with pytest.raises(InputError, match=r"no bill is left.*weather covers only 2013"):
        prepare_bills(bills, "gas", covered=("2013-01-01", "2013-12-31"))


@pytest.mark.parametrize(("use", "count"), [(100, 3), (200, 4)])
def test_a_row_missing_among_read_dates_is_told_from_a_double_bill(use, count):
    reads = pd.DataFrame({"read date": map(day, [4, 34, 64, 124, 154]), "kWh": [100, 100, 100, use, 100]})
    assert len(prepare_bills(read_bills(reads), "gas").used) == count


@given(st.lists(st.tuples(st.sampled_from([1, 1, 1, 0, 2, 9, -9]), st.integers(10, 40), st.booleans()), min_size=1))
def test_every_kwh_is_used_or_listed_and_no_day_counts_twice(steps):
    rows, last = [], 0
    for kwh, (gap, length, estimated) in enumerate(steps, start=1):
        rows.append((last + gap, last := last + gap + length, kwh, estimated))
    with contextlib.suppress(InputError):
        bills = prepare_bills(table(*rows), "gas")
        left_out = bills.set_aside.query("action == 'left out'")
        assert bills.used["kwh"].sum() + left_out["kwh"].sum() == sum(row[2] for row in rows)
        assert (np.diff(bills.periods.ravel()) >= np.timedelta64(0, "D")).all()


@pytest.mark.parametrize(("kwh", "used"), [(2700, [4000, 3000, 2500]), (150, [4000, 300, 150, 2500])])
def test_a_day_that_holds_weeks_of_use_corrects_the_bill_before(kwh, used):
    starts = pd.to_datetime(["2024-01-01", "2024-02-01", "2024-02-29", "2024-03-01", "2024-04-01"])
    table = pd.DataFrame(
        {"start": starts[:-1], "end": starts[1:] - pd.Timedelta(days=1), "kwh": [4000, 300, kwh, 2500]}
    )
    assert prepare_bills(table, "gas").used["kwh"].tolist() == used


def test_a_table_made_by_hand_loses_only_its_empty_rows():
    table = pd.DataFrame({"start": ["2021-01-01", "2021-02-01"], "end": ["2021-01-31", "2021-02-28"], "kwh": [None, 5]})
    bills = prepare_bills(table, "gas")
    assert (bills.used["kwh"].tolist(), bills.set_aside["reason"].tolist()) == ([5], ["The file gives no use for it."])
    with pytest.raises(InputError, match="no column 'kwh'"):
        prepare_bills(table.rename(columns={"kwh": "therms"}), "gas")
    with pytest.raises(InputError, match="2021-02-01 ends before it starts"):
        prepare_bills(table.assign(end="2021-01-31"), "gas")


@pytest.mark.parametrize(("fuel", "words"), [("electricity", "solar panels"), ("gas", "an earlier one")])
def test_a_negative_bill_is_a_failure_unless_it_is_excluded(fuel, words):
    table = pd.DataFrame({"start": ["2021-01-01", "2021-02-01"], "end": ["2021-01-31", "2021-02-28"], "kwh": [9, -5]})
    [finding] = prepare_bills(table, fuel).findings
    assert (finding.code, finding.level, words in finding.text) == ("bills.negative", "failure", True)
    assert not prepare_bills(table, fuel, exclude=[("2021-02-01", "2021-12-31")]).findings

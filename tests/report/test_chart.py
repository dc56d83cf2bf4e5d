from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from calibration.report.chart import Axis, Chart, day_numbers


@given(st.lists(st.integers(-(10**6), 10**6), min_size=1, max_size=4), st.integers(-4, 3))
def test_an_axis_holds_its_values_and_each_tick_says_where_it_is(values, power):
    axis = Axis.over(np.array(values) * 10.0**power)
    assert axis.low <= min(values) * 10.0**power <= max(values) * 10.0**power <= axis.high
    assert 2 <= len(axis.ticks) <= 6
    for value, label in axis.ticks:
        assert float(label.replace(",", "").replace("−", "-")) == pytest.approx(value, abs=1e-9)
        assert -1e-9 <= axis.position(value) <= 1 + 1e-9


@pytest.mark.parametrize("days", [1, 12, 30, 90, 200, 365, 700, 1400, 2900, 9000])
def test_an_axis_of_dates_has_a_few_ticks_and_names_each_year_once(days):
    first = day_numbers([pd.Timestamp("2013-01-20")])[0]
    ticks = Axis.of_dates(np.array([first, first + days])).ticks
    dates = pd.to_datetime([value for value, _ in ticks], unit="D")
    assert 1 <= len(ticks) <= 9
    assert all(f"{date:%b}" in label for date, (_, label) in zip(dates, ticks, strict=True))
    assert [int(label[-4:]) for _, label in ticks if "\n" in label] == list(dates.year.unique())


def test_a_mark_lies_at_the_ticks_of_its_values_and_a_label_stays_text():
    chart = Chart(2, Axis.over([0, 4000], "<b>\x01", "$"), (Axis.over([-1, 1]), 1))
    chart.panels[0].dots([-0.5], [3000], "red")
    svg = ElementTree.fromstring(chart.picture("", "").svg)
    texts, dot = {text.text: text for text in svg.iterfind("{*}text")}, svg.find("{*}circle")
    assert dot.get("cx") == texts["−0.5"].get("x")
    assert float(dot.get("cy")) == pytest.approx(float(texts["$3,000"].get("y")) - 3)
    assert "<b>" in texts

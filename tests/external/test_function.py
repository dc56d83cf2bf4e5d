from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simulators.errors import InputError
from simulators.execution.pool import computing
from simulators.external.function import Function, Source, _hourly
from simulators.external.slow import Span, _sum_over

ONE = pd.DataFrame({"ua": [100.0]})


def test_a_function_in_a_file_is_summed_over_periods_and_split_by_end_use(models, weather, between):
    periods = between("2012-12-15", "2013-01-14", "2013-01-14T07")
    energy = Function(Source.read(models / "house.py")).simulate(
        pd.DataFrame({"ua": [100, 200]}), weather, {"gas": periods}
    )
    cold = (19 - weather.hourly["temp_air"]).clip(lower=0)
    heating = np.outer([0.1, 0.2], [cold[(cold.index >= a) & (cold.index < b)].sum() for a, b in periods])
    np.testing.assert_allclose(energy.end_uses["gas", "heating"], heating)
    np.testing.assert_allclose(energy.kwh["gas"], heating + 0.3 * np.array([720, 7]))


def test_a_closure_is_a_new_model_when_what_it_holds_changes(weather, between):
    def daily(kwh):
        return Function(lambda p, w: np.full(len(w.hourly) // 24, kwh))

    periods = {"oil": between("2013-03-01", "2013-03-11")}
    with computing(1):
        assert [daily(kwh).simulate(ONE, weather, periods).kwh["oil"].item() for kwh in (1, 2)] == pytest.approx(
            [10, 20]
        )
        with pytest.raises(InputError, match=r"one unnamed series, but not 'oil'"):
            daily(1).simulate(ONE, weather, periods | {"gas": periods["oil"]})


def test_a_stored_run_lapses_with_a_helper_a_data_file_or_the_weather(tmp_path, weather, between):
    (tmp_path / "model.py").write_text(
        "import helper\ndef simulate(p, w):\n    return w.hourly.temp_air * helper.A * float(open('b.txt').read())\n"
    )

    def total(a, b, weather=weather):
        (tmp_path / "helper.py").write_text(f"A = {a}")
        (tmp_path / "b.txt").write_text(str(b))
        simulator = Function(Source.read(tmp_path / "model.py"))
        return simulator.simulate(ONE, weather, {"gas": between("2013-07-01", "2013-07-02")}).kwh["gas"].item()

    first = total(1, 1)
    doubled = replace(weather, hourly=weather.hourly * 2)
    assert [total(10, 1), total(10, 3), total(10, 3, doubled)] == pytest.approx([10 * first, 30 * first, 60 * first])


def test_a_machine_without_the_folder_gets_the_listed_files(tmp_path, weather, between):
    (folder := tmp_path / "model").mkdir()
    (folder / "model.py").write_text("def simulate(p, w):\n    return [float(open('b.txt').read())] * len(w.hourly)\n")
    (folder / "b.txt").write_text("2")
    simulator = Function(Source.read(folder / "model.py", files=["*.txt"]))
    folder.rename(tmp_path / "gone")
    assert simulator.simulate(ONE, weather, {"gas": between("2013-07-01", "2013-07-02")}).kwh["gas"].item() == 48


@pytest.mark.parametrize(("code", "message"), [("def run(): 0", r"no `simulate`.*run"), ("\ndef (", "line 2")])
def test_a_bad_file_is_refused_without_being_run(tmp_path, code, message):
    (tmp_path / "model.py").write_text(code)
    with pytest.raises(InputError, match=message):
        Source.read(tmp_path / "model.py")


def test_monthly_results_are_spread_over_their_hours_and_bad_ones_refused(weather):
    span = Span(weather, pd.Timestamp("2013-01-01"), pd.Timestamp("2013-03-01"))
    months = pd.Series([744.0, 2 * 672], pd.date_range("2013-01", periods=2, freq="MS"))
    np.testing.assert_allclose(_hourly(months, span), [1] * 744 + [2] * 672)
    days = pd.Series(1.0, pd.date_range("2013-01", periods=40))
    month_ends = months.set_axis(pd.date_range("2013-01", periods=2, freq="ME"))
    for bad, cause in ((np.ones(12), "shape"), (days, "stop at"), (month_ends, "start"), (months * np.nan, "NaN")):
        with pytest.raises(InputError, match=cause):
            _hourly(bad, span)


@given(st.lists(st.integers(-30, 80), min_size=2, max_size=6, unique=True))
def test_sums_over_periods_match_slicing(cuts):
    start, cuts, kwh = pd.Timestamp("2013-01-01"), np.sort(cuts), np.arange(48.0)
    bounds = np.column_stack([cuts[:-1], cuts[1:]])
    periods = start.to_datetime64() + bounds * np.timedelta64(1, "h")
    summed = _sum_over(kwh, Span(None, start, start + pd.Timedelta(days=2)), periods)
    np.testing.assert_allclose(summed, [kwh[a:b].sum() for a, b in bounds.clip(0)])

"""One simulated house, as four kinds of logger would record it, gives one log."""

import numpy as np
import pandas as pd
import pytest

from calibration.dynamic.reading import read_log
from simulators.errors import InputError
from tests.readers.samples import case

ECOBEE = "Time", "Current Temp", "Outdoor Temp", "Heat Stage 1"


@pytest.fixture(scope="module")
def plain():
    table = pd.read_csv(case("serial-date-and-day-fraction"), sep=";")
    return table[["Ti", "Te", "Q"]].set_axis(["indoor", "outdoor", "heating"], axis=1).assign(time=1800 * table.index)


@pytest.mark.parametrize(
    ("name", "columns", "options"),
    [
        ("serial-date-and-day-fraction", ("Date", "Ti", "Te", "Q"), {}),
        ("serial-date-and-day-fraction", ("Time", "Ti", "Te", "Q"), {}),
        ("campbell-toa5", ("TIMESTAMP", "Tin_Avg", "Tout_Avg", "Heat_Avg"), {}),
        ("hobo-fahrenheit", ("Date Time", "LBL: in", "LBL: out", "Heater"), {}),
        ("ecobee-runtime-seconds", ECOBEE, {"heater_power": 3600}),
    ],
)
def test_each_logger_gives_the_same_log(plain, name, columns, options):
    log = read_log(case(name), *columns, **options)
    assert (log.origin, log.seconds.tolist()) == (pd.Timestamp("2024-01-15"), plain["time"].tolist())
    np.testing.assert_allclose(log.table[["indoor", "outdoor"]], plain[["indoor", "outdoor"]], atol=0.2)
    np.testing.assert_allclose(log.table["heating"], plain["heating"], atol=2)


def test_run_time_is_no_power(plain):
    with pytest.raises(InputError, match=r"how long the heater ran.*--heater-power"):
        read_log(case("ecobee-runtime-seconds"), *ECOBEE)
    switched = plain.assign(heating=plain.index % 2)
    with pytest.raises(InputError, match="--heater-power"):
        read_log(switched)
    assert read_log(switched, heater_power=900).table["heating"].tolist() == (900 * switched["heating"]).tolist()
    with pytest.raises(InputError, match="leave heater_power out"):
        read_log(plain, heater_power=900)


@pytest.mark.parametrize(
    ("unit", "watts"), [("(Btu/h) avg", 0.293071), ("kW_avg", 1000), ("(%)", 0.5), ("(min)", 50 / 30)]
)
def test_a_unit_anywhere_in_a_header(plain, unit, watts):
    table = plain.drop(columns="heating").assign(**{f"heating {unit}": 20.0})
    log = read_log(table, heater_power=50 if unit in ("(%)", "(min)") else None)
    np.testing.assert_allclose(log.table["heating"], 20 * watts)


def test_a_cold_column_does_not_pass_as_celsius_beside_fahrenheit(plain):
    table = plain.assign(**(plain[["indoor", "outdoor"]] * 1.8 + 32)).rename(columns={"indoor": "indoor (°F)"})
    with pytest.raises(InputError, match="'outdoor' names no unit"):
        read_log(table)

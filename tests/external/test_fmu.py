import numpy as np
import pandas as pd
import pytest

from calibration import load_study
from simulators.errors import InputError
from simulators.execution.pool import computing
from simulators.external.fmu import Fmu

INPUTS = {"outdoor": {"weather": "temp_air", "unit": "K"}}
OUTPUTS = {"gas": {"variable": "power", "unit": "W"}, "oil": {"variable": "energy", "unit": "J"}}

pytestmark = pytest.mark.usefixtures("one_worker")


def test_power_and_running_totals_match_the_formula_hour_by_hour(fmu, weather, between):
    simulator = Fmu(fmu, OUTPUTS, INPUTS, timesteps=2)
    assert simulator.defaults == {"ua": 200, "base": 300}
    hours = pd.date_range("2012-12-31", "2013-01-02", freq="h")
    cases = pd.DataFrame({"ua": [100.0, 150, 200, 250, -5]})
    energy = simulator.simulate(cases, weather, dict.fromkeys(OUTPUTS, between(*hours)))
    expected = 0.3 + np.outer(cases["ua"][:4], 19 - weather.hourly["temp_air"][hours[:-1]]) / 1000
    for meter in OUTPUTS:
        np.testing.assert_allclose(energy.kwh[meter][:4], expected)
    assert list(energy.failures) == [4]


@pytest.mark.parametrize(
    ("outputs", "inputs", "message"),
    [
        ({"gas": "powr"}, INPUTS, "Did you mean 'power'"),
        ({"gas": "power"}, INPUTS, "unit of 'power' is not declared"),
        (OUTPUTS, {"outdoor": "temp_air"}, "unit is not declared"),
        (OUTPUTS, {"outdoors": "temp_air"}, "Did you mean 'outdoor'"),
        (OUTPUTS, {"outdoor": "air_temp"}, "the weather has no 'air_temp'"),
    ],
)
def test_bad_wiring_is_refused(fmu, outputs, inputs, message):
    with pytest.raises(InputError, match=message):
        Fmu(fmu, outputs, inputs)


def test_another_kind_of_file_is_refused(fmu, models):
    with pytest.raises(InputError, match="not an FMU"):
        Fmu(models / "box.idf", OUTPUTS)


ROOM = {"gas": "energy", "oil": "power"}, {"outdoor": "temp_air"}
NO_THERMOSTAT = {'numberOfEventIndicators="1"|<EventIndicator .*': ""}


@pytest.fixture(scope="module")
def one_worker():
    with computing(1):
        yield


@pytest.mark.parametrize("kind", ["CoSimulation", "ModelExchange"])
@pytest.mark.parametrize("version", [2, 3])
def test_every_kind_follows_the_weather_hour_by_hour(room, one_worker, weather, between, version, kind):
    """The first days need no heat, which tempts a solver to stride past those that do."""
    simulator = Fmu(room(version, kind, NO_THERMOSTAT), *ROOM, timesteps=2, warm_up=1)
    hours = pd.date_range("2013-09-01", "2013-10-01", freq="h")
    case = pd.DataFrame({"wall.UA": [0.0], "heaters": [0.0], "preheat": [1.0]})
    energy = simulator.simulate(case, weather, dict.fromkeys(ROOM[0], between(*hours)))
    expected = 0.05 * (10 - weather.hourly["temp_air"][hours[:-1]]).clip(lower=0)
    assert not expected[:48].any() and expected.sum() > 10
    for kwh in energy.kwh.values():
        np.testing.assert_allclose(kwh[0], expected, atol=1e-3)


def test_in_model_exchange_the_power_of_plant_that_cycles_is_followed_between_steps(room, one_worker, weather, between):
    simulator = Fmu(room(3, "ModelExchange"), {"gas": "meter", "oil": "power"}, ROOM[1], timesteps=1, warm_up=1)
    days = weather.between("2013-01-10", "2013-01-13")
    energy = simulator.simulate(pd.DataFrame(index=[0]), days, dict.fromkeys(ROOM[0], between(days.start, days.end)))
    assert energy.kwh["gas"].item() == pytest.approx(0.2 * (20 - days.hourly["temp_air"]).sum(), rel=0.01)
    assert energy.kwh["oil"].item() == pytest.approx(energy.kwh["gas"].item(), rel=1e-4)


@pytest.mark.parametrize(
    ("version", "kind", "ua", "message"),
    [
        (2, "ModelExchange", -1.0, "ua is negative"),
        (3, "CoSimulation", -1.0, "ua is negative"),
        (2, "CoSimulation", 2e4, "stopped at .* more `building.timesteps`"),
    ],
)
def test_a_failed_run_ends_at_once_and_says_why(room, one_worker, weather, between, version, kind, ua, message):
    simulator = Fmu(room(version, kind), *ROOM)
    simulator.timeout = 20
    with pytest.raises(InputError, match=message):
        simulator.simulate(pd.DataFrame({"wall.UA": [ua]}), weather, {"gas": between("2013-01-01", "2013-01-02")})


@pytest.mark.parametrize(
    ("kind", "table", "message"),
    [
        ("ScheduledExecution", {}, "scheduled execution only"),
        ("ModelExchange", {"outputs": {"gas": "zones"}}, "'zones' is an array"),
        ("ModelExchange", {"inputs": {"outdoor": "pressure"}}, "its unit is K"),
        ("ModelExchange", {"shares": 1}, "not a single number"),
        ("ModelExchange", {"table": 1}, "not a single number"),
        ("ModelExchange", {"layers": 5}, "structural parameter"),
        ("ModelExchange", {"indoor": 290}, "neither a parameter nor an input"),
        ("ModelExchange", {"outdoor": 290}, "the weather feeds it"),
        ("ModelExchange", {"preheat": 2}, "0 to 1"),
    ],
)
def test_what_cannot_be_run_or_set_is_refused_on_reading(room, kind, table, message):
    file = room(3, kind)
    with pytest.raises(InputError, match=message):
        load_study({"building": {"model": "fmu", "file": file, "outputs": ROOM[0], "inputs": ROOM[1]} | table})


def test_declared_units_are_converted_as_modelica_spells_them(room, one_worker, weather, between):
    units = {'"280" unit="K"': '"280" unit="kPa"', 'start="0" unit="J"': 'start="0" unit="W.h"'}
    simulator = Fmu(room(2, "CoSimulation", units), {"gas": "energy"}, {"outdoor": "pressure"}, 1, 0)
    case = pd.DataFrame({"heaters": [0.0], "preheat": [1.0]})
    energy = simulator.simulate(case, weather, {"gas": between("2013-01-01T00", "2013-01-01T01")})
    assert energy.kwh["gas"].item() == pytest.approx(50 * (283.15 - 101.325) * 3600 / 1000)

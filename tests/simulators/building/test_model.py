import pickle

import numpy as np
import pandas as pd
import pytest

from simulators.building import KEYS, Building
from simulators.errors import InputError
from simulators.parameters import Change

ONE = pd.DataFrame(index=[0])
HOUSE = {"floor_area": 120, "heating_efficiency": 0.8, "hot_water": 10}


def periods(*edges):
    edges = pd.to_datetime(edges, format="ISO8601").to_numpy()
    return np.column_stack([edges[:-1], edges[1:]])


YEAR = periods("2021-01-01", "2022-01-01")
BOTH = {"gas": YEAR, "electricity": YEAR}


def test_periods_may_overlap_come_in_any_order_and_split_an_hour(weather):
    day = periods(*pd.date_range("2021-02-01", "2021-02-02", freq="15min"))
    asked = np.vstack([periods("2021-02-01", "2021-02-02"), day[::-1], YEAR])
    kwh = Building(HOUSE).simulate(ONE, weather, {"gas": asked}).kwh["gas"][0]
    assert kwh[0] == pytest.approx(kwh[1:-1].sum())
    assert kwh[1:5] == pytest.approx(kwh[1])
    assert 0 < kwh[0] < kwh[-1] / 50


def test_warm_up_makes_a_late_start_agree_with_an_early_one(weather):
    heavy = Building(HOUSE | {"thermal_mass": "very heavy", "wall_u": 0.2, "setback.drop": 4})
    months = periods("2021-01-01", "2021-11-01", "2021-12-01")
    early, late = (heavy.simulate(ONE, weather, {"gas": each}).kwh["gas"][0, -1] for each in (months, months[1:]))
    assert late == pytest.approx(early, rel=1e-4)


def test_a_run_does_not_depend_on_its_neighbours(weather):
    rng = np.random.default_rng(0)
    cases = pd.DataFrame(
        {
            "wall_u": rng.uniform(0.2, 2, 200),
            "use": rng.choice(["home", "office"], 200),
            "heating_fuel": rng.choice(["gas", "electricity"], 200),
        }
    )
    together = Building(HOUSE).simulate(cases, weather, BOTH)
    for row in 0, 64, 199:
        alone = pickle.loads(pickle.dumps(Building(HOUSE))).simulate(cases.iloc[[row]], weather, BOTH)
        for meter in BOTH:
            assert together.kwh[meter][row] == pytest.approx(alone.kwh[meter][0], rel=1e-5)


def test_end_uses_add_up_to_their_meter_and_to_what_was_stated(weather):
    stated = {"lighting": 1, "appliances": 3, "ventilation": 0.6, "fan_power": 1.5, "cooling_setpoint": 24}
    building = Building(HOUSE | stated | {"electric_heating_share": 0.2})
    energy = building.simulate(ONE, weather, BOTH | {"oil": YEAR})
    uses = {key: kwh[0, 0] for key, kwh in energy.end_uses.items()}
    flows = {name: kwh[0, 0] for name, kwh in building.heat_balance(ONE, weather, YEAR).items()}
    assert 1.05 < uses.pop(("electricity", "cooling")) / (flows["cooling"] / 3.3) < 1.8  # the moisture costs extra
    assert uses == pytest.approx(
        {
            ("gas", "heating"): 0.8 * flows["heating"] / 0.8,
            ("gas", "hot_water"): 3650,
            ("electricity", "heating"): 0.2 * flows["heating"],
            ("electricity", "fans"): 50 * 1.5 * 8.76,
            ("electricity", "lighting"): 120 * 8.76,
            ("electricity", "appliances"): 360 * 8.76,
        },
        rel=1e-3,
    )
    for meter, kwh in energy.kwh.items():
        assert kwh == pytest.approx(sum(part for (own, _), part in energy.end_uses.items() if own == meter))


def test_a_heat_pump_takes_over_the_heating_and_leaves_hot_water_where_it_was(weather):
    building = Building(HOUSE, ["gas"])
    cases = pd.DataFrame({"heating_fuel": ["gas", "electricity", "electricity"], "heating_efficiency": [0.8, 1, 3]})
    assert (building.meters(cases[:1]), building.meters(cases)) == (["gas"], ["electricity", "gas"])
    seasons = periods("2021-01-01", "2021-03-01", "2021-12-01", "2022-01-01")
    kwh = building.simulate(cases, weather, dict.fromkeys(BOTH, seasons)).kwh
    gas, electricity = kwh["gas"].sum(axis=1), kwh["electricity"].sum(axis=1)
    assert gas[1:] == pytest.approx(3650, rel=1e-3)
    assert electricity[:2] == pytest.approx([0, 0.8 * (gas[0] - gas[1])])
    assert electricity[1] / electricity[2] == pytest.approx(3, rel=0.03)
    winter, rest, _ = kwh["electricity"][1] / kwh["electricity"][2]
    assert winter < 2.9 < 3.1 < rest


@pytest.mark.parametrize(
    ("key", "worse", "better"),
    [
        *((key, 1.5, 0.5) for key in ("wall_u", "roof_u", "floor_u", "window_u", "infiltration", "ventilation")),
        *((key, 0.2, 0.8) for key in ("window_g", "solar_absorptance", "heat_recovery", "heating_efficiency")),
        ("shading", 0.5, 0),
        ("setback.drop", 0, 3),
        ("heating_setpoint", 21, 20),
        ("internal_gains", 2, 4),
        ("terrain", "open", "city"),
        ("thermal_mass", "light", "heavy"),
    ],
)
def test_each_key_moves_the_heating_the_right_way(weather, key, worse, better):
    cases = pd.DataFrame({key: [worse, better]})
    more, less = Building(HOUSE | {"ventilation": 0.3}).simulate(cases, weather, {"gas": YEAR}).kwh["gas"][:, 0]
    assert more > 1.001 * less


def test_an_office_is_set_back_all_weekend(weather):
    days = periods(*pd.date_range("2021-01-04", periods=57))
    gas = Building(HOUSE | {"use": "office", "setback.drop": 6}).simulate(ONE, weather, {"gas": days}).kwh["gas"]
    monday, *_, saturday, _ = gas.reshape(8, 7).mean(axis=0)
    assert saturday < 0.7 * monday


@pytest.mark.parametrize("gains", [{}, {"internal_gains": 5}])
def test_less_lighting_means_less_heat_whether_or_not_the_gains_were_stated(gains):
    building = Building(HOUSE | {"lighting": 2} | gains)
    after = building.apply(ONE, [Change({"lighting": 0.5})])
    assert after["internal_gains"][0] == pytest.approx(building.defaults["internal_gains"] - 1.5)


def test_heat_loss_coefficient_and_design_load(make_weather):
    high = make_weather(0.0, pressure=81060.0, temp_air=-5.0)
    areas = {"volume": 300, "wall_area": 100, "roof_area": 60, "ground_area": 50, "window_area": 10}
    rates = {"wall_u": 1, "roof_u": 0.5, "floor_u": 0.4, "window_u": 3, "infiltration": 0.5, "ventilation": 1}
    derived = Building(HOUSE | areas | rates | {"heat_recovery": 0.75, "heating_setpoint": 20}).derived(ONE, high)
    expected = 100 + 30 + 20 + 30 + 0.75 * 300 * 0.8 * 1.204 * 1006 / 3600
    assert derived["heat_loss_coefficient"] == pytest.approx(expected, rel=1e-4)
    assert derived["design_heat_load"] == pytest.approx(25 * expected, rel=1e-4)


def test_any_key_at_either_bound_gives_a_finite_answer(weather):
    building = Building(HOUSE | {"heating_fuel": "electricity", "cooling_setpoint": 25})
    numeric = {key: spec for key, spec in KEYS.items() if not spec.choices}
    week = periods("2021-04-01", "2021-04-08")
    for key, spec in numeric.items():
        kwh = building.simulate(pd.DataFrame({key: [spec.low, spec.high]}), weather, {"electricity": week}).kwh
        assert (np.isfinite(kwh["electricity"]) & (kwh["electricity"] >= 0)).all(), key


def test_no_runs_and_no_periods_give_empty_results(weather):
    assert Building(HOUSE).simulate(ONE[:0], weather, {"gas": YEAR}).kwh["gas"].shape == (0, 1)
    assert Building(HOUSE).simulate(ONE, weather, {"gas": YEAR[:0]}).kwh["gas"].shape == (1, 0)


@pytest.mark.parametrize(
    ("edges", "message"), [(("2021-12-01", "2022-01-02"), "does not cover"), (("2021-03-01", "2021-02-01"), "before")]
)
def test_impossible_periods_are_refused(weather, edges, message):
    with pytest.raises(InputError, match=message):
        Building(HOUSE).simulate(ONE, weather, {"gas": periods(*edges)})

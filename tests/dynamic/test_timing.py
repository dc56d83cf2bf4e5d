import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, signal

import calibration as koh
from calibration.dynamic.greybox.model import mode
from calibration.dynamic.greybox.timing import Heater, through_radiators
from simulators.networks import NETWORKS

TRUTH = {"Ro": 0.008, "Ri": 0.001, "Cw": 1.8e7, "Ci": 1.5e6}


def thermostat_log(days=12, radiator_minutes=1e-9):
    """Hourly means of a heater that switches within the hour, by the two minutes."""
    move = linalg.expm(np.pad(np.hstack(NETWORKS["2R2C"].matrices(TRUTH)), ((0, 3), (0, 0))) * 120)[:2]
    hours, state, power, rows = np.arange(days * 720) / 30, [18.0, 20.0], 0.0, []
    given_off, keep = 0.0, np.exp(-2 / radiator_minutes)
    for hour, outdoor in zip(hours, 4 + 4 * np.sin(hours / 17) + 2 * np.sin(hours / 3.8), strict=True):
        miss = 20 - 4 * (hour % 24 < 7) - state[1]
        power = 4000.0 * (miss > 0) if abs(miss) > 0.8 else power
        rows.append((3600 * hour, state[1], outdoor, power))
        given_off = keep * given_off + (1 - keep) * power
        state = move @ [*state, outdoor, given_off, 0]
    table = pd.DataFrame(rows, columns=["time", "indoor", "outdoor", "heating"]).groupby(hours // 1)
    table = table.agg({"time": "first", "indoor": "first", "outdoor": "mean", "heating": "mean"}).round({"time": 0})
    return koh.read_log(table.assign(indoor=table["indoor"] + np.random.default_rng(0).normal(0, 0.03, len(table))))


def test_a_heater_that_switches_between_rows_does_not_bias_the_network():
    log = thermostat_log()
    table = koh.fit_network(log, hold="zero", chains=2).summary()
    assert "radiator_share" not in table.index
    for name, truth in TRUTH.items():
        assert abs(table.loc[name, "mean"] - truth) < 3 * table.loc[name, "sd"] < 0.25 * truth
    steady = mode(koh.network_model(log, hold="zero", steady_power=True))[:4]
    assert (abs(steady - [*TRUTH.values()]) / table["sd"][:4]).max() > 4


@given(st.lists(st.booleans(), min_size=2, max_size=40), st.sampled_from([3000.0, -800.0]))
def test_no_switching_gives_a_greater_rise_than_the_limit(on, full):
    power, middles = full * np.array(on), (np.arange(len(on)) + 0.5) / len(on) - 0.5
    limit = Heater(3000, 800).switching(np.array([power.mean()]), np.zeros(1)).limit[0]
    assert abs(12 * np.mean(power * middles)) <= abs(limit) + 1e-6
    assert 12 * np.mean(full * np.sort(on) * middles) == pytest.approx(limit, abs=1e-6)


def test_the_full_power_is_where_the_largest_values_gather():
    partial, indoor = np.linspace(0, 2000, 500), np.zeros(500)
    spiked = np.r_[partial[:449], np.full(50, 3000), 9000]
    assert Heater.of(spiked, indoor).heating == 3000
    assert Heater.of(-spiked, indoor).cooling == 3000
    assert Heater.of(partial**4 / 2000**3, indoor).heating > 2000


def test_radiators_are_found_and_do_not_pass_for_a_heavier_house():
    model = koh.network_model(thermostat_log(radiator_minutes=30), hold="zero")
    found = model.problem.named(mode(model))
    assert found["radiator_share"] == pytest.approx(1, abs=0.4)
    assert found["Ci"] == pytest.approx(TRUTH["Ci"], rel=0.25)


def test_radiators_follow_a_first_order_lag():
    power, keep = np.r_[0, np.random.default_rng(0).uniform(0, 1000, 99)], np.exp(-1 / 1800)
    by_second = signal.lfilter([1 - keep], [1, -keep], power.repeat(600))
    np.testing.assert_allclose(
        through_radiators(600.0 * np.arange(101), power), by_second.reshape(100, -1).mean(1), atol=8
    )

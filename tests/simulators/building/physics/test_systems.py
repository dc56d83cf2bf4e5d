from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from simulators.building import Building
from simulators.building.components import Cooler, Distribution, Duct, Heater, HeatPump, Place, Setback, Thermostat
from simulators.building.simulation import heat_balance, simulate
from simulators.errors import InputError

STRIPS = Heater(kind="resistance", fuel="electricity", efficiency=1.0, capacity=15e3)
PUMP = HeatPump(kind="mini-split", efficiency=10 / 3.412, capacity=12e3)


def heated(house, *heating, **changes):
    return replace(house, heating=heating, cooling=(), loads=(), **changes)


@pytest.mark.parametrize("backup", [None, STRIPS])
@pytest.mark.parametrize("kind", ["mini-split", "ground"])
def test_a_heat_pump_that_is_too_small_delivers_the_same_heat_for_more(house, weather, year, kind, backup):
    pump = replace(PUMP, kind=kind, capacity=np.array([0.0, 1e3, 3e3, 9e3]), backup=backup)
    found = simulate(heated(house, pump, thermostat=Thermostat(setback=Setback(3.0))), weather, year)
    np.testing.assert_allclose(found.loads["heating"], found.loads["heating"][-1, 0], rtol=5e-3)
    assert np.all(np.diff(found.kwh["electricity"][:, 0]) < 0)
    assert found.kwh["electricity"][0] >= 0.999 * found.loads["heating"][0]


@pytest.mark.parametrize(("fuel", "efficiency"), [("gas", 0.8), ("electricity", 3.0)])
def test_a_small_capacity_among_the_flat_keys_saves_nothing(weather, year, fuel, efficiency):
    building = Building({"floor_area": 150, "heating_fuel": fuel, "heating_efficiency": efficiency, "setback.drop": 3})
    small, full = building.simulate(pd.DataFrame({"heating_capacity": [2, 50]}), weather, {fuel: year}).kwh[fuel][:, 0]
    assert small == pytest.approx(full, rel=3e-3) if fuel == "gas" else small > 1.2 * full


def test_capacity_spreads_the_morning_peak_and_keeps_the_total(house, weather, hours):
    heater = replace(STRIPS, capacity=np.array([7e3, 1e5]))
    week = hours(24 * 60, 24 * 7)
    limited, ample = simulate(heated(house, heater, thermostat=Thermostat(setback=Setback(4.0))), weather, week).kwh[
        "electricity"
    ]
    assert limited.max() == pytest.approx(7) and ample.max() > 9
    assert limited.sum() == pytest.approx(ample.sum(), rel=1e-3)


def test_systems_meet_their_shares_and_the_rest_is_not_metered(house, weather, year):
    stove = Heater(kind="stove", fuel="wood", efficiency=0.6, share=0.3, auxiliary_power=0.0, pilot=100.0)
    house = heated(house, stove, replace(STRIPS, share=0.5))
    demand, kwh = heat_balance(house, weather, year)["heating"], simulate(house, weather, year).kwh
    assert kwh["wood"] == pytest.approx(0.3 * demand / 0.6 + 876, rel=1e-4)
    assert kwh["electricity"] == pytest.approx(0.5 * demand, rel=1e-4)


def test_a_switch_over_temperature_divides_the_hours_between_the_fuels(house, weather, hours):
    furnace = Heater(kind="furnace", fuel="gas", efficiency=0.9, capacity=20e3, distribution="ducts")
    pump = HeatPump(kind="air", efficiency=2.6, capacity=15e3, distribution="ducts", backup=furnace)
    pump = replace(pump, compressor_lockout=2.0, backup_lockout=2.0)
    uses = simulate(heated(house, pump), weather, hours(1200, 1200)).end_uses
    cold = weather.hourly["temp_air"].to_numpy()[1200:2400] < 2
    gas, compressor = uses["gas", "heating_backup"][0], uses["electricity", "heating"][0]
    assert gas[cold].sum() > 1000 and not gas[~cold].any()
    assert compressor[~cold].sum() > 100
    np.testing.assert_allclose(compressor[cold], 0.01 * 15e3 / 3516.85, rtol=1e-6)  # the crankcase heater alone


def test_ducts_outside_lose_what_their_leaks_and_walls_let_through(house, still, hours):
    duct = Duct(side="supply", place=Place.OUTSIDE, area=20.0, resistance=1.0)
    ducts = Distribution(name="ducts", ducts=(duct,), supply_leak_share=0.1, return_leak_share=0.1)
    house = heated(house, replace(house.heating[0], auxiliary_power=0.0), distributions=(ducts,))
    hour = hours(3000, 1)
    air = 240 * 4.719e-4 * 18e3 / 3516.85 * 1.204 * 1006  # W/K at 240 cfm a ton
    supply = 0.9 * 20 + 18e3 / air  # °C: the return's leak lets in air at 0 °C
    delivered = 0.9 * air * (supply * np.exp(-20 / air) - 20)
    efficiency = heat_balance(house, still, hour)["heating"] / (0.8 * simulate(house, still, hour).kwh["gas"])
    assert efficiency.item() == pytest.approx(delivered / 18e3, abs=0.012)


def test_ducts_warm_the_space_that_they_run_in(house, weather, year):
    runs = tuple(replace(each, resistance=np.array([0.3, 5.0])) for each in house.distributions[0].ducts)
    house = heated(house, *house.heating, distributions=(replace(house.distributions[0], ducts=runs),))
    (bare, wrapped), (bare_roof, wrapped_roof) = (
        simulate(house, weather, year).kwh["gas"],
        heat_balance(house, weather, year)["roof"],
    )
    assert bare > 1.1 * wrapped and bare_roof < 0.98 * wrapped_roof


@pytest.mark.parametrize(("speeds", "hspf"), [("single", 8.2), ("two", 9.0), ("variable", 11.0)])
def test_a_heat_pump_comes_near_its_rating_and_falls_off_in_the_cold(house, weather, hours, speeds, hspf):
    pump = HeatPump(kind="air", efficiency=hspf / 3.412, capacity=12e3, speeds=speeds)
    found = simulate(heated(house, pump), weather, hours(0, 3000))
    load, used, air = found.loads["heating"][0], found.kwh["electricity"][0], weather.hourly["temp_air"][:3000]
    cold, mild = (load[chosen].sum() / used[chosen].sum() for chosen in (air < -5, air > 5))
    assert 1.3 < cold < 0.85 * mild
    assert load.sum() / used.sum() == pytest.approx(0.85 * hspf / 3.412, rel=0.15)  # HSPF2


def test_moisture_costs_an_air_conditioner_more_than_dry_heat(house, make_weather, hours):
    house = replace(house, cooling=(Cooler(kind="seasonal", efficiency=3.0),), loads=())
    cops = []
    for dew in -5.0, 23.0:
        found = simulate(house, make_weather(temp_air=32.0, temp_dew=dew), hours(4000, 48))
        cops.append(found.loads["cooling"].sum() / found.end_uses["electricity", "cooling"].sum())
    assert cops[0] == pytest.approx(3.0, rel=1e-3) and 0.6 * 3 < cops[1] < 0.9 * 3


def test_heating_stops_outside_its_season(house, weather, hours):
    house = heated(house, STRIPS, thermostat=Thermostat(heating_season=(300, 31)))
    kwh = simulate(house, weather, hours(24 * 30, 48)).kwh["electricity"][0]
    assert kwh[:24].min() > 1 and not kwh[24:].any()


def test_a_missing_distribution_is_named(house, weather, year):
    with pytest.raises(InputError, match="'ducts', which the house lacks"):
        simulate(replace(house, distributions=()), weather, year)

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import fsolve

from benchmarks.bestest import annual_loads
from simulators.building import simulation
from simulators.building.climate import climate
from simulators.building.components import Airing, Fan, Heater, Leakage, Place, Setback, Surface, Thermostat, Window
from simulators.building.house import House
from simulators.building.physics.signals import Signal, hourly
from simulators.building.simulation import heat_balance, heat_loss, heat_losses, simulate

SOURCES = ("heating", "internal_gains", "sun")


def varied(house, seed, size):
    """A batch in which nearly every number of the house takes values far apart."""
    rng = np.random.default_rng(seed)

    def scaled(part, *names):
        return replace(part, **{name: getattr(part, name) * rng.uniform(0.2, 2, size) for name in names})

    return replace(
        house,
        surfaces=tuple(scaled(each, "area", "u_value") for each in house.surfaces),
        windows=tuple(scaled(each, "area", "u_value", "shgc", "summer_sun") for each in house.windows),
        slabs=tuple(scaled(each, "loss_factor") for each in house.slabs),
        leakage=scaled(house.leakage, "flow50"),
        fans=(
            Fan(kind="exhaust", flow=rng.uniform(0, 0.05, size), hours=3, start=18),
            Fan(kind="balanced", flow=0.03, power=40.0, heat_recovery=rng.uniform(0.1, 0.9, size)),
            Fan(kind="cooling", flow=rng.uniform(0, 1, size), power=200.0),
        ),
        airing=Airing(days=rng.uniform(0, 7), air_changes=rng.uniform(0, 3, size)),
        heating=tuple(scaled(each, "capacity") for each in house.heating),
        loads=tuple(scaled(each, "power") for each in house.loads),
        thermostat=Thermostat(
            heating=rng.uniform(15, 23, size),
            cooling=rng.uniform(22, 28, size),
            setback=Setback(rng.uniform(0, 5, size), rng.uniform(0, 24, size), rng.uniform(0, 24, size)),
        ),
    )


def dense_loads(net, rows):
    """Hourly heating and cooling, kWh, by solving every node of every space at once in double precision."""
    zones, elements = list(net.zones.values()), [(z, e) for z, own in enumerate(net.elements.values()) for e in own]
    node = {(zone, "air"): 2 * z for z, zone in enumerate(zones)}
    node |= {(e, "core"): 2 * (len(zones) + k) for k, (_, e) in enumerate(elements)}  # the next is its radiant or face
    temperature, living, loads = np.full(2 * len(node), 20.0), 2 * len(zones) - 2, []
    for t in rows:

        def at(part, name, t=t):
            signal = Signal() + part.values.get(name, 0.0)
            return np.sum(signal.constant + sum(weight * series[t] for weight, series in signal.terms))

        links, (capacity, outward, heat) = np.zeros((len(temperature),) * 2), np.zeros((3, len(temperature)))
        for zone in zones:
            air = node[zone, "air"]
            natural = np.sqrt(at(zone, "stack") * abs(temperature[air] - net.outdoor[t]) + at(zone, "wind"))
            capacity[air], outward[air] = at(zone, "capacity"), natural + at(zone, "balanced")
            heat[air : air + 2] = at(zone, "convected") + outward[air] * net.outdoor[t], at(zone, "radiated")
        for z, e in elements:
            core, face = node[e, "core"], node[e, "core"] + 1
            excess = temperature[face] - temperature[2 * z]
            links[2 * z, face] = at(e, "warmer" if excess > 0 else "colder") * np.cbrt(max(abs(excess), 0.1))
            links[2 * z + 1, face], links[core, face] = at(e, "radiative"), at(e, "inner")
            capacity[[core, face]] = at(e, "core_capacity"), at(e, "face_capacity")
            heat[face] = at(e, "sun_share") * at(zones[z], "sun")
            if e.link:
                links[core, node[e.link]] = 0.5 / at(e, "resistance")  # its twin adds the other half
            else:
                outward[core], heat[core] = 1 / at(e, "resistance"), at(e, "beyond") / at(e, "resistance")
        links += links.T
        matrix = np.diag(capacity + outward + links.sum(axis=1)) - links
        sources = np.column_stack([capacity * temperature + heat, np.eye(len(heat))[living]])
        free, per_watt = np.linalg.solve(matrix, sources).T
        held = np.clip(free[living], at(net.room, "heating_setpoint"), at(net.room, "cooling_setpoint"))
        loads.append((held - free[living]) / per_watt[living])
        temperature = free + loads[-1] * per_watt
    return np.array(loads) / 1000


@pytest.mark.parametrize(("first", "spaces", "kilowatts"), [(2500, False, 0.01), (500, True, 0.04), (4500, True, 0.04)])
def test_compiled_loop_agrees_with_dense_algebra(house, weather, hours, first, spaces, kilowatts):
    surfaces = house.surfaces if spaces else (house.surfaces[0], Surface(kind="roof", area=100.0, u_value=0.4))
    thermostat = Thermostat(setback=Setback(3.0), cooling=24.0)
    house = replace(
        house, surfaces=surfaces, slabs=(), foundation_walls=(), thermostat=thermostat, airing=Airing(days=0)
    )
    house = replace(house, distributions=(replace(house.distributions[0], ducts=(), supply_leak_share=0.04),))
    flows = heat_balance(house, weather, hours(first, 72))
    dense = dense_loads(simulation._model(house, weather).network, range(first - 120, first + 72))[120:]
    assert np.abs(dense).max() > 0.5
    np.testing.assert_allclose(flows["heating"][0] - flows["cooling"][0], dense, rtol=2e-3, atol=kilowatts)


@pytest.mark.parametrize(("seed", "first", "count"), [(0, 120, 1), (1, 2500, 700), (2, 4400, 30), (3, 6500, 300)])
def test_energy_is_conserved(house, weather, hours, seed, first, count):
    flows = heat_balance(varied(house, seed, 64), weather, hours(first, count)[[0, -1], [0, 1]])
    imbalance = sum(kwh if name in SOURCES else -kwh for name, kwh in flows.items())
    assert np.max(np.abs(imbalance) / sum(map(np.abs, flows.values()))) < 5e-4
    assert min(flows["heating"].min(), flows["cooling"].min()) >= 0


def test_a_house_in_a_batch_is_the_house_alone(house, weather, hours):
    def row(part, i):
        if isinstance(part, np.ndarray):
            return float(part[i])
        if isinstance(part, tuple):
            return tuple(row(each, i) for each in part)
        names = getattr(part, "__dataclass_fields__", ())
        return replace(part, **{name: row(getattr(part, name), i) for name in names}) if names else part

    batch, spring = varied(house, 0, 70), hours(2000, 2000)[[0, -1], [0, 1]]
    together = simulate(batch, weather, spring).end_uses
    for i in 0, 69:
        for use, kwh in simulate(row(batch, i), weather, spring).end_uses.items():
            assert together[use][i] == pytest.approx(kwh[0], rel=1e-3), use


def test_hours_add_up_to_the_periods_that_hold_them(house, weather, hours):
    each = hours(700, 48)
    half_past = each[[0, -1], [0, 1]] + np.array([30, -30], "timedelta64[m]")
    gas = simulate(house, weather, np.vstack([each, half_past])).kwh["gas"][0]
    assert gas[-1] == pytest.approx(gas[:-1].sum() - (gas[0] + gas[-2]) / 2)


def test_steady_heating_is_that_of_the_surfaces_heat_balances(still, hours):
    area, u = np.array([120.0, 60, 60, 20, 100]), np.array([1.2, 0.4, 0.6, 2.8])
    house = House(
        floor_area=120.0,
        volume=300.0,
        internal_area=area[4],
        surfaces=(
            Surface(kind="wall", area=area[0], u_value=u[0]),
            Surface(kind="roof", area=area[1], u_value=u[1]),
            Surface(kind="floor", area=area[2], u_value=u[2], outside=Place.GROUND),
        ),
        windows=(Window(area=area[3], u_value=u[3], shgc=0.5),),
        leakage=Leakage(air_changes=0.5),
        heating=(Heater(kind="resistance", fuel="electricity", efficiency=1.0),),
    )
    watts = 1000 * simulate(house, still, hours(2000, 1)).kwh["electricity"].item()

    site = climate(still, "suburban")
    wall, roof, glass = (site.exposure(*each).film[0] for each in [(90, (), 0.9), (0, (), 0.9), (90, (), 0.84, True)])
    outward = np.append(1 / (1 / u - [0.17, 0.14, 0.17, 0.17] + [wall, roof, 0, glass]), 0)

    def imbalance(surface):
        convected = np.array([1.31, 1.52, 0.76, 1.31, 1.31]) * np.abs(20 - surface) ** (4 / 3)
        return convected + 5.13 * (np.average(surface, weights=area) - surface) - outward * surface

    surface = fsolve(imbalance, np.full(5, 15.0))
    assert watts == pytest.approx(area * outward @ surface + 20 * 0.5 * 300 * 1.204 * 1006 / 3600, rel=2e-3)
    # Surfaces are colder than the air that the thermostat holds, so a little less is lost than the rating says.
    assert 0.8 < watts / (20 * heat_loss(house, still).coefficient.item()) < 1


def test_rated_loss_with_unheated_spaces_and_ground_is_near_the_steady_loss(house, still, hours):
    house = replace(
        house, loads=(), distributions=(), cooling=(), heating=(replace(house.heating[0], distribution=None),)
    )
    rated, lost = heat_loss(house, still), heat_losses(house, still, hours(6000, 1))
    for path, conductance in rated.paths.items():
        assert 1000 * lost[path].item() == pytest.approx(20 * conductance.item(), rel=0.25), path
    assert rated.design_load == pytest.approx(20 * rated.coefficient, rel=1e-3)


def test_a_roof_that_gains_over_the_year_still_loses_heat_in_winter(house, make_weather, year):
    sunny = make_weather(30.0)
    sunny = replace(sunny, hourly=sunny.hourly.assign(temp_air=sunny.hourly["temp_air"] + 13, ghi_infrared=420.0))
    assert heat_balance(house, sunny, year)["roof"] < 0
    losses = heat_losses(house, sunny, year)
    assert min(losses[path].item() for path in ("roof", "walls", "windows", "infiltration", "ducts")) > 0
    assert 0.03 < losses["roof"] / sum(losses.values()) < 0.3


def test_merging_a_signal_keeps_its_values_in_fewer_terms():
    rng = np.random.default_rng(0)
    series, (a, b) = rng.normal(size=(5, 40)), rng.uniform(size=(2, 9))
    weights = [a, 1e4 * a, b, 1e-3 * (a + b), 0.0]
    merged = sum(map(hourly, series, weights)).merged()
    assert len(merged.terms) == 2
    whole = sum(np.outer(weight + 0 * a, each) for weight, each in zip(weights, series, strict=True))
    np.testing.assert_allclose(sum(np.outer(*term) for term in merged.terms), whole, atol=1e-8)


def test_bestest_loads_lie_within_the_six_programs_range(data):
    loads = annual_loads(data)
    assert len(loads) == 4
    assert loads["ours"].between(loads["min"], loads["max"]).all(), loads

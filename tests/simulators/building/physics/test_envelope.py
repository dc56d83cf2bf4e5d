from dataclasses import replace

import numpy as np
import pvlib
import pytest

from simulators.building.climate import climate
from simulators.building.components import Fan, FoundationWall, Layer, Leakage, Overhang, Place, Setback, Slab
from simulators.building.defaults import complete
from simulators.building.physics import ground
from simulators.building.physics.air import living_air
from simulators.building.physics.controls import setback_depth
from simulators.building.simulation import heat_balance, heat_loss


def contacts(house, slab, *walls):
    floors, buried = ground.contacts(complete(replace(house, slabs=(slab,), foundation_walls=walls)), Place.LIVING)
    return ground.in_parallel(floors + buried)


@pytest.mark.parametrize(("under", "depth"), [(0.0, 0.0), (2.0, 0.0), (0.0, 2.0), (2.0, 2.0)])
def test_ground_loss_is_near_that_of_iso_13370(house, under, depth):
    area, perimeter, k = 100.0, 40.0, 1.73
    breadth, floor = 2 * area / perimeter, 0.2 + k * (0.21 + 0.1 / 1.8 + under)
    buried, wall = floor + depth / 2, k * (0.17 + 0.11 + 1.5)
    expected = area * 2 * k / (np.pi * breadth + buried) * np.log(np.pi * breadth / buried + 1)
    least = min(floor, wall)
    expected += perimeter * 2 * k / np.pi * (1 + 0.5 * least / (least + depth)) * np.log(depth / wall + 1)
    insulation = (Layer(1.5, side="interior"),)
    walls = [FoundationWall(area=perimeter * depth, height=depth, depth=depth, insulation=insulation, finish=0.0)]
    slab = Slab(area=area, perimeter=perimeter, under_resistance=under, gap_resistance=under)
    found = contacts(house, slab, *walls[: bool(depth)])
    # The standard leaves out the bridge at the slab's edge, and has no cold layer at 15 m.
    assert 0.95 < found.steady.item() / expected < 1.35
    assert 0 < found.weekly < abs(found.yearly) < found.steady and -1.5 < np.angle(found.yearly) < 0


def test_every_kind_of_ground_insulation_saves_and_more_of_it_saves_more(house):
    slab, amounts = Slab(area=100.0, perimeter=40.0, gap_resistance=0.0), np.array([0.0, 1.0, 3.0])
    for changes in (
        {"under_resistance": amounts, "under_width": 1.2},
        {"edge_resistance": amounts, "edge_depth": 0.6},
        {"skirt_resistance": amounts, "skirt_width": 1.0},
        {"gap_resistance": amounts},
        {"cover_resistance": amounts},
    ):
        assert np.all(np.diff(contacts(house, replace(slab, **changes)).steady) < 0), changes


def test_a_large_batch_of_foundations_is_interpolated_closely(house):
    rng = np.random.default_rng(0)
    added, soil = rng.uniform(0, 4, 300), rng.uniform(1, 2.5, 300)

    def steady(rows):
        wall = FoundationWall(area=96.0, height=2.4, depth=2.0, insulation=(Layer(added[rows]),))
        return contacts(replace(house, soil_conductivity=soil[rows]), Slab(area=100.0, perimeter=40.0), wall).steady

    np.testing.assert_allclose(steady(slice(None))[:5], steady(slice(5)), rtol=0.02)


@pytest.mark.parametrize(("storeys", "flue", "stack", "wind"), [(1, False, 0.054, 0.156), (2, True, 0.089, 0.142)])
def test_infiltration_has_the_coefficients_of_ashraes_enhanced_model(house, still, storeys, flue, stack, wind):
    leakage = Leakage(flow50=1.0, height=2.5 * storeys, flue=flue)
    site = climate(still, "suburban")
    zone = living_air(complete(replace(house, storeys=storeys, leakage=leakage)), site)
    flows = [np.sqrt(zone[name].mean(site.heating_season) * k) / 1300 for name, k in (("stack", 20), ("wind", 1))]
    speed = 4 * site.wind_factor(2.5 * storeys) * (0.7 if flue else 0.5)
    assert flows == pytest.approx([stack * 20**0.65 / 50**0.65, wind * speed**1.3 / 50**0.65], rel=0.1)


def test_an_exhaust_fan_adds_less_air_than_a_balanced_one_and_recovery_takes_its_share(house, weather):
    def air(*fans):
        paths = heat_loss(replace(house, fans=fans), weather).paths
        return (paths["infiltration"] + paths["ventilation"]).item()

    whole = 0.03 * 1.204 * 1006
    assert air(Fan(kind="balanced", flow=0.03, heat_recovery=0.75)) - air() == pytest.approx(whole / 4, rel=1e-3)
    assert 0.2 * whole < air(Fan(kind="exhaust", flow=0.03)) - air() < 0.6 * whole


def test_sun_on_a_roof_is_pvlibs(weather):
    time = (weather.hourly.index + np.timedelta64(330, "m")).tz_localize("UTC")
    sun = pvlib.solarposition.get_solarposition(time, weather.latitude, weather.longitude).set_axis(
        weather.hourly.index
    )
    light = (weather.hourly[name] for name in ("dni", "ghi", "dhi"))
    theirs = pvlib.irradiance.get_total_irradiance(
        30, 225, sun["apparent_zenith"], sun["azimuth"], *light, 1367, model="perez", albedo=0.2
    )["poa_global"]
    ours = climate(weather, "open").sunlight(30.0, 225.0).total
    assert ours.sum() == pytest.approx(theirs.sum(), rel=0.005)


def test_an_overhang_keeps_out_the_summer_sun_and_lets_in_the_winters(weather):
    site = climate(weather, "suburban")
    bare, shaded, high = (
        np.sum(site.glazing_sun(90.0, 180.0, each, False), axis=0)
        for each in (None, Overhang(0.8, 0.4, 1.9), Overhang(0.8, 900.0, 901.5))
    )
    june, december = (weather.hourly.index.month == month for month in (6, 12))
    assert shaded[june].sum() < 0.6 * bare[june].sum() and shaded[december].sum() > 0.9 * bare[december].sum()
    assert high.sum() == pytest.approx(bare.sum(), rel=0.02)


def test_a_radiant_barrier_keeps_summer_heat_out_of_the_ceiling(house, weather, hours):
    lined = tuple(replace(each, radiant_barrier=each.kind == "roof") for each in house.surfaces)
    afternoons = hours(4400, 240)[weather.hourly.index.hour[4400:4640].isin(range(12, 17))]
    bare, barrier = (
        -heat_balance(replace(house, surfaces=s), weather, afternoons)["roof"].sum() for s in (house.surfaces, lined)
    )
    assert 0.3 * bare < barrier < 0.8 * bare


@pytest.mark.parametrize(("start", "end", "length"), [(23, 6, 7), (22.5, 6.25, 7.75), (9, 17, 8), (5, 5, 0)])
def test_a_setback_lasts_from_its_start_to_its_end(weather, start, end, length):
    site = climate(weather, "suburban")
    drop = setback_depth(Setback(2.0, np.array([start, 0]), np.array([end, 1])), site)
    np.testing.assert_allclose(24 * drop.mean(np.ones(8760)), [2 * length, 2])


def test_copies_of_a_weather_share_their_climate(weather):
    copy, warmer = (replace(weather, hourly=weather.hourly + change) for change in (0, 1))
    assert climate(copy, "open") is climate(weather, "open")
    assert climate(warmer, "open").air == pytest.approx(climate(weather, "open").air + 1)

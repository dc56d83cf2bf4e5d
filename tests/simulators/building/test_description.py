import pandas as pd
import pytest

from simulators.building import KEYS
from simulators.building.description import describe
from simulators.errors import InputError


def priors(description):
    return {each.key: each.prior for each in description.assumptions if each.prior}


def test_floor_area_alone_gives_a_whole_building_and_every_assumption_has_a_source():
    description = describe({"floor_area": 150}, ["oil"])
    values = description.values
    assert values.keys() == KEYS.keys()
    assert (values["ground_area"], values["volume"], values["window_area.south"]) == (75, 375, 5.625)
    assert values["wall_area"] + 22.5 == pytest.approx(2 * (50**0.5 + 1.5 * 50**0.5) * 5)
    assert values["heating_fuel"] == values["hot_water_fuel"] == "oil"
    assert all(each.source and each.value == values[each.key] for each in description.assumptions)
    assert {"wall_area", "window_g", "wall_u"} <= {each.key for each in description.assumptions}
    assert priors(description).keys() == {
        *("wall_u", "roof_u", "floor_u", "window_u", "infiltration"),
        *("heating_setpoint", "heating_efficiency", "hot_water", "internal_gains", "shading"),
    }


@pytest.mark.parametrize(
    ("given", "meters", "added"),
    [
        ({}, ["electricity", "gas"], {"lighting", "appliances"}),
        ({"lighting": 1}, ["gas"], {"appliances"}),
        ({"cooling_setpoint": 24}, ["gas"], {"cooling_efficiency"}),
        ({"heat_recovery": 0.8}, ["gas"], {"ventilation"}),
        ({"setback.start": 22}, ["gas"], {"setback.drop"}),
    ],
)
def test_a_feature_is_present_once_it_is_declared_or_billed(given, meters, added):
    plain, description = describe({"floor_area": 100}, ["gas"]), describe({"floor_area": 100} | given, meters)
    assert priors(description).keys() - priors(plain).keys() == added
    assert description.values["heating_fuel"] == "gas"
    assert not any(plain.values[key] for key in ("lighting", "appliances", "cooled_share", "ventilation"))


def test_what_is_left_out_follows_each_run():
    description = describe({"floor_area": 150, "ground_area": 50, "lighting": 1, "appliances": 5})
    cases = pd.DataFrame({"floor_area": [150, 200], "appliances": [5, 10], "thermal_mass": ["Very_Light", "heavy"]})
    columns = description.resolve(cases)
    assert columns["storeys"].tolist() == [3, 4]
    assert columns["roof_area"].tolist() == [50, 50]
    assert columns["heat_capacity"].tolist() == [80, 260]
    assert columns["internal_gains"].tolist() == pytest.approx([6.2, 10.2])


def test_a_side_left_out_has_no_window_and_a_total_keeps_the_sides_in_proportion():
    description = describe({"floor_area": 100, "window_area.south": 9, "window_area.east": 3})
    assert (description.values["window_area"], description.values["window_area.north"]) == (12, 0)
    assert description.resolve(pd.DataFrame({"window_area": [8.0]}))["window_area.south"] == 6


def test_only_electricity_can_be_more_than_fully_efficient():
    description = describe({"floor_area": 100}, ["gas"])
    assert description.bounds("heating_efficiency")[1] == 1
    assert description.bounds("heating_efficiency", "electricity")[1] > 5


@pytest.mark.parametrize(
    ("key", "si", "us"),
    [
        ("floor_area", 100, 1076.39),
        ("volume", 10, 353.147),
        ("wall_u", 5.678263, 1),
        ("heating_setpoint", 20, 68),
        ("setback.drop", 5, 9),
        ("hot_water", 29.3071, 100),
        ("heat_capacity", 20.4417, 1),
        ("fan_power", 2.11888, 1),
    ],
)
def test_us_units(key, si, us):
    assert KEYS[key].shown(si, "US") == pytest.approx(us, rel=1e-5)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"wall_uu": 1}, "wall_uu.*Did you mean 'wall_u'"),
        ({"heating_setpoint": 68}, "heating_setpoint: 68 .* 5 to 30 °C"),
        ({"wall_u": float("nan")}, "wall_u: nan"),
        ({"wall_u": "thick"}, "wall_u: thick"),
        ({"heating_efficiency": 3}, "heat pump"),
        ({"thermal_mass": "massive"}, "very light, light, medium"),
        ({"window_area": 10, "window_area.south": 4}, "Keep one"),
    ],
)
def test_bad_input_is_named(given, message):
    with pytest.raises(InputError, match=message):
        describe({"floor_area": 100} | given)


def test_floor_area_is_required():
    with pytest.raises(InputError, match="floor_area"):
        describe({"wall_u": 1})


def test_the_manual_lists_every_key(pytestconfig):
    manual = (pytestconfig.rootpath / "docs" / "building.md").read_text(encoding="utf-8")
    assert [key for key in KEYS if f"`{key}`" not in manual and f"`.{key.rpartition('.')[2]}`" not in manual] == []


def test_an_office_has_an_offices_priors_and_a_stated_window_has_no_unknown_shade():
    home, office = (describe({"floor_area": 300, "use": use}, ["gas", "electricity"]) for use in ("home", "office"))
    # kWh a year for each m²: offices use 20 to 90 for lighting, and homes a tenth of that.
    assert 8.76 * home.values["lighting"] < 10 and 20 < 8.76 * office.values["lighting"] < 90
    assert office.values["internal_gains"] > 2 * home.values["internal_gains"]
    assert office.values["hot_water"] == 4 < home.values["hot_water"] / 3
    assert "offices" in next(each.source for each in office.assumptions if each.key == "lighting")
    assert "shading" in priors(home) and describe({"floor_area": 300, "window_g": 0.5}).values["shading"] == 0


def test_ducts_are_checked_like_any_key_and_calibrated_only_outside_the_heated_space():
    assert "duct_leakage" in priors(describe({"floor_area": 100, "duct_place": "Attic"}))
    assert "duct_leakage" not in priors(describe({"floor_area": 100, "duct_place": "inside"}))
    for given in ({"duct_place": "loft"}, {"duct_leakage": 0.1}):
        with pytest.raises(InputError, match=r"duct_place.*attic"):
            describe({"floor_area": 100, **given})

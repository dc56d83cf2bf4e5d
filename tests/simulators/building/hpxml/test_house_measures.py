import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simulators.building import Building, totals
from simulators.building.measures import suggest_measures
from simulators.building.measures.proposal import same
from simulators.building.simulator import ONE
from simulators.building.uses import tanks
from simulators.errors import InputError
from simulators.parameters import Change
from simulators.units import CFM, R_VALUE

# Each with the sign of what it saves of gas and of electricity; None where either could be right.
MEASURES = [
    ({"attic.insulate_to": "R-49"}, 1, None),
    ({"walls.add": "R-10"}, 1, None),
    ({"foundation.insulate_to": "R-15"}, 1, None),
    ({"floor.insulate_to": "R-30"}, 1, None),
    ({"windows.u_value": "R-4"}, 1, None),
    ({"air.seal_to": "900 CFM50"}, 1, None),
    ({"ducts.seal_by": "60%", "ducts.insulate_to": "R-8"}, 1, 1),
    ({"thermostat.setback": "6 F"}, 1, None),
    ({"furnace.efficiency": "96 AFUE"}, 1, None),
    ({"air_conditioner.efficiency": "18 SEER2"}, 0, 1),
    ({"heat_pump.backup": "existing", "heat_pump.switchover": "30 F"}, 1, -1),
    ({"water_heater.type": "heat pump"}, 1, -1),
    ({"lights.to_led": "100%"}, -1, 1),
    ({"fresh_air.heat_recovery": "80%"}, -1, -1),
    ({"solar.power": "5 kW"}, 0, 1),
]


def change(model, values):
    keys = model.keys
    return Change({key: raw if keys[key].choices else keys[key].quantity.parse(raw) for key, raw in values.items()})


def after(model, cases, *measures):
    [(_, house)] = model.batches(model.apply(cases, [change(model, each) for each in measures]))
    return house


@pytest.fixture(scope="module")
def flat():
    return Building({"floor_area": 140, "duct_place": "attic", "cooled_share": 1.0}, ["gas", "electricity"])


@pytest.mark.parametrize("which", ["audited", "flat"])
def test_each_measure_moves_each_meter_the_right_way_in_any_study(request, which, yearly):
    model = request.getfixturevalue(which)
    tables = [ONE, *(model.apply(ONE, [change(model, values)]) for values, *_ in MEASURES)]
    before, *others = yearly(model, pd.concat(tables, ignore_index=True))
    for (values, *signs), kwh in zip(MEASURES, others, strict=True):
        for sign, saved in zip(signs, before - kwh, strict=True):
            assert sign is None or (abs(saved) < 30 if sign == 0 else sign * saved > 30), (values, saved)


@settings(max_examples=4)
@given(chosen=st.lists(st.sampled_from([values for values, *_ in MEASURES]), min_size=2, unique_by=str))
def test_any_set_can_be_done_in_any_order_and_beside_other_rows(audited, yearly, chosen):
    cases = pd.DataFrame({"wall_u": [0.6, 1.0], "heating_efficiency": [0.7, 0.8]})
    assert same(after(audited, cases, *chosen), after(audited, cases, *chosen[::-1]))
    done = audited.apply(cases, [change(audited, each) for each in chosen])
    mixed = yearly(audited, pd.concat([done[:1], cases, done[1:]]))
    assert mixed[[0, 3]] == pytest.approx(yearly(audited, done), rel=1e-4)


def test_new_insulation_forgets_the_old_error_and_added_insulation_keeps_it(audited):
    cases = pd.DataFrame({"roof_u": 1 / np.array([8, 16, 70]) / R_VALUE})

    def r_values(values):
        return 1 / totals.mean_u(totals.members(after(audited, cases, values), "roof_u")) / R_VALUE

    assert r_values({"attic.insulate_to": "R-49"}) == pytest.approx([49.6, 49.6, 70], abs=0.1)
    assert r_values({"attic.add": "R-30"}) == pytest.approx([38, 46, 100])


def test_a_target_keeps_the_blower_doors_error_only_if_there_was_a_test(audited, flat):
    sealed = after(audited, pd.DataFrame({"air_leakage": [13, 6.5]}), {"air.seal_to": "1800 CFM50"})
    assert sealed.leakage.flow50 / CFM == pytest.approx([1800, 900])
    untested = after(flat, pd.DataFrame({"infiltration": [1.0, 0.5, 0.1]}), {"air.seal_to": "5 ACH50"})
    assert untested.leakage.air_changes == pytest.approx([0.25, 0.25, 0.1])


def test_new_equipment_performs_as_rated_and_serves_the_same_household(audited, yearly):
    cases = pd.DataFrame({"heating_efficiency": [0.6, 0.8], "hot_water_use": [100.0, 300.0]})
    house = after(audited, cases, {"furnace.efficiency": 0.96}, {"water_heater.uef": 3.5})
    assert house.heating[0].efficiency == pytest.approx(0.96)
    assert house.water_heaters[0].water.mixed + house.water_heaters[0].water.hot == pytest.approx([100, 300])
    electric = [{"heat_pump.efficiency": "9 HSPF2"}, {"water_heater.uef": 3.5}, {"cooking.type": "induction"}]
    assert totals.meters(after(audited, cases, *electric)) == {"electricity"}


def test_only_measures_that_replace_the_same_thing_are_alternatives(audited):
    parts = {key: set(one.parts) for key, one in audited.keys.items()}
    rivals = {key for key in parts if parts[key] & parts["heat_pump.efficiency"]}
    assert rivals >= {"furnace.efficiency", "heating_efficiency", "air_conditioner.efficiency"}
    assert not rivals & {"ducts.seal_to", "ducts.insulate_to", "air.seal_to"}
    assert not parts["ducts.seal_to"] & parts["ducts.insulate_to"]


def test_a_proposed_file_changes_only_what_differs(audited, edited, yearly):
    cases = pd.DataFrame(
        {"roof_u": [0.3, 0.6], "wall_u": [0.5, 1.2], "air_leakage": [9.0, 15.0], "plug_loads": [2e3, 6e3]}
    )
    cases["heating_setpoint"] = [19.0, 22.0]

    def proposed(changes):
        return yearly(audited, audited.apply(cases, [Change({"hpxml": str(edited(changes))})]))

    renamed = {'"Walls"': '"W"', '"Ductwork"': '"D"', '"PlugLoads"': '"P"', '"Furnace"': '"F"'}
    assert proposed(renamed) == pytest.approx(yearly(audited, cases))
    work = {"Value>13<": "Value>50<", ">2600<": ">1800<", "Season>69<": "Season>67<"}
    measures = {"roof_u": "R-50", "air.seal_to": "1800 CFM50", "thermostat.lower_heating": "2 F"}
    assert proposed(renamed | work) == pytest.approx(yearly(audited, audited.apply(cases, [change(audited, measures)])))


def test_a_proposal_goes_with_other_measures_and_may_change_equipment(audited, edited):
    tank = {"natural gas</FuelType>\n            <Water": "electricity</FuelType><Water", ">storage": ">heat pump"}
    file = str(edited(tank | {">0.58<": ">3.2<"}))
    house = after(audited, pd.DataFrame({"hot_water_use": [90.0]}), {"hpxml": file}, {"solar.power": 4})
    [heater] = house.water_heaters
    assert (heater.heat_pump, heater.water.mixed + heater.water.hot, len(house.solar)) == (True, pytest.approx(90), 1)


def test_a_measure_with_nothing_to_do_says_so(audited):
    [finding] = audited.review_change(change(audited, {"attic.insulate_to": "R-8"}))
    assert finding.code == "measure.no_effect"
    plain = Building({"floor_area": 100}, ["gas"])
    for values, message in [({"ducts.seal_by": 0.5}, "no ducts"), ({"hpxml": "a.xml"}, "building.hpxml")]:
        with pytest.raises(InputError, match=message):
            after(plain, ONE, values)


def test_suggested_measures_suit_the_house_and_are_not_suggested_again(audited):
    suggested = {each.name: each.set for each in suggest_measures(audited.described)}
    assert suggested["Air sealing"] == {"air.seal_to": "1800 CFM50"}
    assert {"Attic insulation", "Duct work", "Heat pump"} < suggested.keys()
    done = after(audited, ONE, *suggested.values())
    assert totals.meters(done) == {"electricity", "gas"}
    assert 1 / totals.mean_u(totals.members(done, "wall_u")) / R_VALUE > 12


@pytest.mark.parametrize("uef", [0.55, 0.64, 0.8])
def test_a_water_heater_earns_its_rating_in_the_conditions_of_the_test(uef):
    heater = tanks.storage("", "gas", uef)
    drawn = 208 * 4165 * (51.7 - 14.4) / 86400
    assert drawn * heater.efficiency / (drawn + heater.standby * (51.7 - 19.7)) == pytest.approx(uef, rel=0.01)

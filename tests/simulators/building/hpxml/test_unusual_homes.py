"""Files and houses unlike the example's: each is the example with a few of its parts changed."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from simulators.building import totals
from simulators.building.audited import AuditedHouse
from simulators.building.components import Layer, Place
from simulators.building.hpxml import read_hpxml
from simulators.building.measures import apply_measures, suggest_measures
from simulators.building.measures.proposal import as_proposed, same
from simulators.building.physics.ground import wall_bands
from simulators.building.simulator import ONE
from simulators.building.uses.usual import YEARLY_KWH
from simulators.parameters import Change
from simulators.units import BTU, CFM, R_VALUE

NO_ROOF = {"<Roofs>": "<!--", "</Roofs>": "-->"}


def wall(inside, outside):
    sides = f"<ExteriorAdjacentTo>{outside}</ExteriorAdjacentTo><InteriorAdjacentTo>{inside}</InteriorAdjacentTo>"
    rating = "<Insulation><AssemblyEffectiveRValue>5</AssemblyEffectiveRValue></Insulation>"
    return {"</Walls>": f'<Wall><SystemIdentifier id="Extra"/>{sides}<Area>200</Area>{rating}</Wall></Walls>'}


def fan(content):
    element = f'<VentilationFan><SystemIdentifier id="Fan"/>{content}</VentilationFan>'
    return {
        "</HVAC>": f"</HVAC><MechanicalVentilation><VentilationFans>{element}</VentilationFans></MechanicalVentilation>"
    }


def done(house, **values):
    return apply_measures(house, house, {key.replace("__", "."): value for key, value in values.items()})


def use(house, end_use):
    return sum(load.power for load in house.loads if load.end_use == end_use) / YEARLY_KWH


def test_an_attic_with_no_roof_gets_a_usual_one(audited, edited, yearly):
    model = AuditedHouse.from_hpxml(edited(NO_ROOF))
    assert [each.code for each in model.findings] == ["hpxml.assumed"]
    assert yearly(model, ONE) == pytest.approx(yearly(audited, ONE), rel=0.02)
    assert b"could not be written" not in model.exported(pd.DataFrame({"roof_u": [0.3]}))["calibrated.xml"]


def test_a_garage_with_no_walls_is_halfway_to_outside_and_named(edited):
    house = read_hpxml(edited(wall("conditioned space", "garage"))).house
    assert [each.outside for each in house.surfaces if each.name == "Extra"] == [Place.EXTERIOR_WALL]
    assert [("garage" in name, meter) for name, meter in house.not_modelled.items()] == [(True, "gas")]


def test_parts_that_bound_no_space_of_this_dwelling_are_left_out(audited, edited):
    slab = '<Slab><SystemIdentifier id="S"/><InteriorAdjacentTo>other housing unit</InteriorAdjacentTo><Area>9</Area>'
    changes = wall("other multifamily buffer space", "outside") | {"</Slabs>": f"{slab}</Slab></Slabs>"}
    assert same(read_hpxml(edited(changes)).house, audited.home.house)


def test_rare_words_of_the_schema_are_read(audited, edited):
    grill = "<FuelLoad><FuelLoadType>grill</FuelLoadType><Load><Units>Btuh</Units><Value>100</Value></Load></FuelLoad>"
    changes = {
        '<SystemIdentifier id="Washer"/>': '<SystemIdentifier id="Washer"/><Location>laundry room</Location>',
        "single-family detached": "unknown",
        "</MiscLoads>": f"{grill}</MiscLoads>",
    }
    *loads, added = read_hpxml(edited(changes)).house.loads
    assert same(tuple(loads), audited.described.loads)
    assert added.power == pytest.approx(100 * BTU)


def test_a_flat_has_its_share_of_the_buildings_fan_and_panels(edited):
    shared = "<IsSharedSystem>true</IsSharedSystem>"
    ratings = "<FractionRecirculation>0.5</FractionRecirculation><RatedFlowRate>800</RatedFlowRate>"
    own = "<FanPower>240</FanPower><extension><InUnitFlowRate>80</InUnitFlowRate></extension>"
    served = "<extension><NumberofBedroomsServed>18</NumberofBedroomsServed></extension>"
    panels = (
        f"<Photovoltaics><PVSystem>{shared}<MaxPowerOutput>30000</MaxPowerOutput>{served}</PVSystem></Photovoltaics>"
    )
    house = read_hpxml(edited(fan(shared + ratings + own) | {"</Systems>": f"{panels}</Systems>"})).house
    assert (house.fans[0].flow / CFM, house.fans[0].power, house.solar[0].power) == pytest.approx((40, 24, 5000))


def test_a_garages_fan_is_named_and_does_not_air_the_rooms(audited, edited):
    house = read_hpxml(edited(fan("<UsedForGarageVentilation>true</UsedForGarageVentilation>"))).house
    assert (house.fans, list(house.not_modelled.values())) == (audited.described.fans, ["electricity"])


def test_an_attic_insulated_at_its_roof_stays_so_however_poorly_it_performs(edited):
    model = AuditedHouse.from_hpxml(edited({"- vented": "- unvented", "Value>13<": "Value>2.1<", ">2.3<": ">12<"}))
    house = done(model.house(pd.DataFrame({"roof_u": [0.9]})), attic__insulate_to=49 * R_VALUE)
    r_values = {each.name: 1 / each.u_value / R_VALUE for each in house.surfaces}
    assert (r_values["Roof"] > 40, r_values["Ceiling"]) == (True, pytest.approx(2.1))


@pytest.mark.parametrize("measure", [{"heat_pump__efficiency": 3.0}, {"air_conditioner__efficiency": 5.0}])
def test_new_equipment_keeps_every_system_of_ducts(audited, measure):
    house = audited.described

    def halves(system):
        return replace(system, share=0.6), replace(system, share=0.4, distribution="Upstairs", name="Second")

    ducts = (*house.distributions, replace(house.distributions[0], name="Upstairs"))
    house = replace(house, distributions=ducts, heating=halves(*house.heating), cooling=halves(*house.cooling))
    after = done(house, **measure)
    for systems in (after.heating, after.cooling):
        assert [(each.distribution, each.share) for each in systems] == [("Ductwork", 0.6), ("Upstairs", 0.4)]


def test_a_new_boiler_takes_over_the_tank_that_the_old_one_heated(edited):
    changes = {"<Furnace/>": "<Boiler/>", "<HeatingSystemFuel>natural gas": "<HeatingSystemFuel>fuel oil"}
    house = read_hpxml(edited(changes | {"storage water heater": "space-heating boiler with storage tank"})).house
    [old], [new] = house.water_heaters, done(house, furnace__efficiency=0.85, furnace__fuel="gas").water_heaters
    assert (old.fuel, new.fuel, new.efficiency / old.efficiency) == ("oil", "gas", pytest.approx(0.85 / 0.8))


def test_a_new_appliance_saves_by_the_two_ratings(edited):
    def house(rating):
        changes = {'id="Dryer"/>': f'id="Dryer"/><CombinedEnergyFactor>{rating}</CombinedEnergyFactor>'}
        hob = 'id="Range"/><FuelType>electricity</FuelType><IsInduction>true</IsInduction>'
        return read_hpxml(edited(changes | {'id="Range"/>': hob})).house

    for rating in (2.4, 6.0):
        before = house(rating)
        after = done(before, dryer__type="heat pump", cooking__type="induction")
        assert use(after, "dryer") == pytest.approx(use(before, "dryer") * rating / 6)
        assert use(after, "cooking") == pytest.approx(use(before, "cooking"))


def test_a_setback_is_not_added_to_one_in_an_hourly_schedule(audited):
    house = audited.described
    house = replace(
        house, thermostat=replace(house.thermostat, heating_offsets=((-3.0,) * 6 + (0.0,) * 17 + (-3.0,)) * 2)
    )
    assert done(house, thermostat__setback=np.array([2.0, 4.0])).thermostat.setback.change == pytest.approx([0, 1])


def test_a_half_insulated_basement_wall_is_brought_up_to_the_label_and_no_further(audited):
    house = audited.described
    half = replace(house.foundation_walls[0], insulation=(Layer(2.0, 0.0, 1.2),))
    once = done(replace(house, foundation_walls=(half,)), foundation__insulate_to=2.5)
    assert [r - half.resistance for *_, r in wall_bands(*once.foundation_walls)] == pytest.approx([2.5] * 3)
    assert same(done(once, foundation__insulate_to=2.5), once)


def test_a_proposal_and_a_measure_do_not_seal_the_same_leaks_twice(audited, edited):
    work = [Change({"hpxml": str(edited({">2600<": ">1800<"}))}), Change({"air.seal_to": 9.0})]
    [(_, house)] = audited.batches(audited.apply(ONE, work))
    assert house.leakage.flow50 / CFM == pytest.approx(1800)


def test_a_part_that_a_proposal_only_moves_keeps_what_the_bills_showed(audited, edited):
    calibrated = audited.house(pd.DataFrame({"roof_u": [0.25]}))
    house = as_proposed(calibrated, audited.described, read_hpxml(edited({"- vented": "- unvented"})).house)
    [ceiling] = totals.members(house, "roof_u")
    assert (ceiling.outside, ceiling.u_value) == (Place.UNVENTED_ATTIC, pytest.approx([0.25]))


def test_a_proposed_test_result_never_loosens_a_house_whose_leakage_was_an_estimate(edited):
    test = re.search("<UnitofMeasure>CFM<.*?</AirLeakage>", edited().read_text(encoding="utf-8"))[0]
    model = AuditedHouse.from_hpxml(
        edited({test: "<UnitofMeasure>ACHnatural</UnitofMeasure><AirLeakage>1</AirLeakage>"})
    )
    house = model.proposed(model.house(pd.DataFrame({"air_leakage": [8.0, 18.0]})), str(edited()))
    assert totals.ach50(house) == pytest.approx([8, 13])


def test_better_rated_equipment_is_never_worse_than_the_calibrated_old(audited, edited):
    cases = pd.DataFrame({"heating_efficiency": [0.7, 0.9]})
    for change, wanted in (
        ({"furnace.efficiency": 0.85}, [0.85, 0.9]),
        ({"hpxml": str(edited({">0.8<": ">0.85<"}))}, [0.85, 0.9]),
        ({"furnace.efficiency": 0.75}, [0.75, 0.75]),  # below the audit's 0.8
    ):
        [(_, house)] = audited.batches(audited.apply(cases, [Change(change)]))
        assert house.heating[0].efficiency == pytest.approx(wanted)


def test_a_heat_pump_that_never_runs_leaves_a_boilers_fuel_as_it_was(edited, yearly):
    model = AuditedHouse.from_hpxml(edited({"<Furnace/>": "<Boiler/>"}))
    idle = Change({"heat_pump.share": 0.5, "heat_pump.backup": "existing", "heat_pump.switchover": 40.0})
    assert yearly(model, model.apply(ONE, [idle]))[0, 0] == pytest.approx(yearly(model, ONE)[0, 0], rel=0.005)


def test_a_new_heat_pump_switches_to_its_backup_where_the_old_one_did(audited):
    old = done(audited.described, heat_pump__backup="existing", heat_pump__switchover=-5.0)
    [new] = done(old, heat_pump__backup="existing", heat_pump__efficiency=3.5).heating
    assert (new.compressor_lockout, new.backup_lockout, new.backup.fuel) == (-5, -5, "gas")


def test_an_untested_house_is_offered_a_cut_in_leakage_and_no_target(audited):
    first = suggest_measures(replace(audited.described, origins={}))[0]
    assert (first.name, list(first.set)) == ("Air sealing", ["air.seal_by"])


def test_a_value_beyond_what_the_reader_accepts_is_written_at_the_limit(audited):
    assert b"RValue>200<" in audited.exported(pd.DataFrame({"roof_u": [0.02]}))["calibrated.xml"]


def test_the_ducts_of_a_boilers_fan_coil_are_named(edited):
    [(name, meter)] = read_hpxml(edited({"<Furnace/>": "<Boiler/>"})).house.not_modelled.items()
    assert ("ducts" in name, meter) == (True, "gas")


@pytest.mark.parametrize(("value", "share"), [(1.5, 0.0075), (12, 0.06), (0.12, 0.06)])
def test_one_duct_test_in_per_cent_is_shared_by_both_sides(edited, value, share):
    [tests] = re.findall("<DuctLeakageMeasurement>.*</DuctLeakageMeasurement>", edited().read_text("utf-8"), re.DOTALL)
    leak = f"<DuctLeakage><Units>Percent</Units><Value>{value}</Value></DuctLeakage>"
    [ducts] = read_hpxml(
        edited({tests: f"<DuctLeakageMeasurement>{leak}</DuctLeakageMeasurement>"})
    ).house.distributions
    assert (ducts.supply_leak_share, ducts.return_leak_share) == pytest.approx((share, share))


def test_calibration_does_not_change_the_make_of_a_compressor_or_a_fan(audited, yearly):
    """SEER 15 and AFUE 90% are where an unstated make changes."""
    near = pd.DataFrame({"cooling_efficiency": np.array([14.9, 15.1]) * BTU, "heating_efficiency": [0.899, 0.901]})
    together = yearly(audited, near)
    assert together[0] == pytest.approx(together[1], rel=0.003)
    assert yearly(audited, near.iloc[[1]])[0] == pytest.approx(together[1], rel=1e-4)

import json
import re

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from calibration.cli import main
from calibration.jobs.simulate import simulate
from simulators.building import totals
from simulators.building.audited import AuditedHouse
from simulators.building.components import Place
from simulators.building.hpxml import document, read_hpxml
from simulators.building.measures.proposal import same
from simulators.errors import InputError
from simulators.units import BTU, CFM, FOOT, R_VALUE

TEST = "<UnitofMeasure>CFM</UnitofMeasure><AirLeakage>2600</AirLeakage>"
VERSION_3 = {
    '2023/09" schemaVersion="4.2"': '2019/10" schemaVersion="3.1"',
    "conditioned space": "living space",
    '<BuildingID idref="Ranch"/>': '<BuildingID id="Ranch"/>',
    **{f'<SystemIdentifier id="{side}"/>': "" for side in ("Supply", "Return")},
    "<FloorOrCeiling>ceiling</FloorOrCeiling>": "",
    "<FloorOrCeiling>floor</FloorOrCeiling>": "",
    "<FloorType><WoodFrame/></FloorType>": "",
    **{f"<{end}Floor{plural}>": f"<{end}FrameFloor{plural}>" for end in ("", "/") for plural in ("", "s")},
}


def test_the_example_is_valid_and_is_read_in_si(edited, schema):
    path = edited()
    schema("v4.2").assertValid(etree.parse(path))
    home = read_hpxml(path)
    house, surfaces = home.house, {each.name: each for each in home.house.surfaces}
    assert surfaces["Walls"].area == pytest.approx((1280 - 200 - 40) * FOOT**2)
    assert surfaces["Ceiling"].u_value == pytest.approx(5.678 / 13, rel=1e-3)
    assert (surfaces["Ceiling"].kind, surfaces["Ceiling"].outside) == ("ceiling", Place.VENTED_ATTIC)
    assert totals.ach50(house) == pytest.approx(13)
    assert house.cooling[0].efficiency == pytest.approx(2.93, rel=1e-3)
    assert house.distributions[0].ducts[0].area == pytest.approx(0.27 * 1500 * FOOT**2)
    assert house.thermostat.heating == pytest.approx(20.556, abs=1e-3)
    assert [house.origins[key] for key in ("air_leakage", "wall_u", "plug_loads")] == ["measured", "stated", "assumed"]
    assert (house.not_modelled, home.findings) == ({}, ())
    assert (home.site.latitude, home.site.postcode, home.site.weather_file) == (41.98, "60656", "weather.epw")
    assert home.bills["gas"].loc[0, ["start", "end", "unit"]].tolist() == [
        *(pd.Timestamp("2013-01-01"), pd.Timestamp("2013-02-01"), "therms")
    ]


@pytest.mark.parametrize(
    "changes",
    [
        VERSION_3,
        {' xmlns="http://hpxmlonline.com/2023/09"': ""},
        {"natural gas": " Natural  Gas\n", "attic - vented": "Attic - Vented"},
        {TEST: "<UnitofMeasure>ACH</UnitofMeasure><AirLeakage>13</AirLeakage>"},
        {"<HousePressure>50": "<HousePressure>25", ">2600<": f">{2600 * 0.5**0.65}<"},
        {"<Units>SEER</Units><Value>10<": "<Units>SEER2</Units><Value>9.5<"},
        {"<Value>0.8<": "<Value>80<"},
        {"<Azimuth>90</Azimuth>": "<Orientation>east</Orientation>"},
        {'<AttachedToWall idref="Walls"/>': ""},
        {"<FractionHeatLoadServed>1</FractionHeatLoadServed>": ""},
        {"<Units>CFM25</Units><Value>110<": f"<Units>CFM50</Units><Value>{110 * 2**0.65}<"},
    ],
)
def test_other_ways_to_write_the_same_house_give_the_same_house(edited, changes):
    assert same(read_hpxml(edited(changes)).house, read_hpxml(edited()).house)


def test_version_3_is_written_back_as_valid_version_3(edited, schema):
    path = edited(VERSION_3)
    schema("v3.1").assertValid(etree.parse(path))
    model = AuditedHouse.from_hpxml(path).configured({}, ["gas", "propane"])
    case = pd.DataFrame([{"roof_u": 0.2, "duct_leakage": 0.1, "solar_gain": 0.5, "other_use.propane": 900.0}])
    path.write_bytes(model.exported(case)["calibrated.xml"])
    schema("v3.1").assertValid(etree.parse(path))
    assert AuditedHouse.from_hpxml(path).defaults["roof_u"] == pytest.approx(0.2, rel=1e-4)


def test_utf_16_is_read(edited):
    assert same(read_hpxml(edited({"UTF-8": "UTF-16"}, "utf-16")).house, read_hpxml(edited()).house)


def test_what_is_left_out_is_assumed_and_said(edited):
    layer = "<Layer><InstallationType>cavity</InstallationType><NominalRValue>13</NominalRValue></Layer>"
    home = read_hpxml(
        edited(
            {
                f"<BuildingAirLeakage>{TEST}</BuildingAirLeakage>": "",
                "<AssemblyEffectiveRValue>6.5</AssemblyEffectiveRValue>": layer,
                "<UFactor>0.51</UFactor><SHGC>0.56</SHGC>": "<GlassLayers>single-pane</GlassLayers>",
            }
        )
    )
    assert [(each.code, each.subject) for each in home.findings] == [("hpxml.assumed", "air_leakage")]
    assert totals.ach50(home.house) == pytest.approx(14)
    assert 1 / totals.mean_u(totals.members(home.house, "wall_u")) / R_VALUE == pytest.approx(12.6, abs=0.1)
    assert home.house.windows[0].u_value * R_VALUE == pytest.approx(0.89)
    assert home.house.origins["window_u"] == home.house.origins["air_leakage"] == "assumed"


@given(tag=st.integers(0, 10**6).map("Thing{}".format), parent=st.sampled_from(["Systems", "HeatingSystem", "Wall"]))
def test_an_element_that_was_never_seen_is_named(edited, tag, parent):
    left = read_hpxml(edited({f"</{parent}>": f"<{tag}>7</{tag}></{parent}>"})).house.not_modelled
    assert [tag in name for name in left] == [True]
    assert list(left.values()) == ["electricity" if parent == "Systems" else "gas"]


def test_unknown_equipment_is_named_with_its_own_meter_and_a_description_is_not(edited):
    generator = '<Generator><SystemIdentifier id="G"/><FuelType>propane</FuelType></Generator>'
    changes = {
        "</Systems>": f"<extension><Generators>{generator}</Generators></extension></Systems>",
        "</Appliances>": '<Dehumidifier><SystemIdentifier id="D"/></Dehumidifier></Appliances>',
        "</HeatingSystem>": "<Manufacturer>A</Manufacturer><IsSharedSystem>false</IsSharedSystem></HeatingSystem>",
    }
    assert read_hpxml(edited(changes)).house.not_modelled == {
        "Generator 'G'": "propane",
        "Dehumidifier 'D'": "electricity",
    }


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"</HPXML>": ""}, "not well-formed"),
        ({"<HPXML ": "<feed ", "</HPXML>": "</feed>"}, "not HPXML: it begins with <feed>"),
        ({"<HPXML ": '<!DOCTYPE a [<!ENTITY b "c">]><HPXML '}, "DOCTYPE"),
        ({'2023/09" schemaVersion="4.2"': '2014/6" schemaVersion="2.3"'}, "is HPXML 2"),
        ({"<SoftwareInfo/>": "<a>" * 50 + "</a>" * 50}, "nested"),
        ({"<Area>1625<": "<Area>1,625<"}, "Roof 'Roof': Area is '1,625'"),
        ({"<Area>1625<": "<Area>NaN<"}, "Area is 'NaN'"),
        ({"<Area>1625<": "<Area>-1<"}, "must be at least 0"),
        ({"<Area>80<": "<Area>1800<"}, "Wall 'Walls': has 1,960 ft² of openings in 1,280"),
        ({'<DistributionSystem idref="Ductwork"/>': '<DistributionSystem idref="X"/>'}, "no HVACDistribution"),
        ({'id="Floor"': 'id="Ceiling"'}, "shares its id"),
        ({"<HeatingSystemFuel>natural gas": "<HeatingSystemFuel>natrual gas"}, "Did you mean 'natural gas'"),
        ({"<DepthBelowGrade>6.5": "<DepthBelowGrade>9"}, "9 ft below grade but only 8 ft high"),
        ({"<UnitofMeasure>CFM<": "<UnitofMeasure>ACH<"}, "2,600 ACH50"),
        ({"<ConditionedFloorArea>1500</ConditionedFloorArea>": ""}, "has no ConditionedFloorArea"),
        ({"Season>69<": "Season>20.5<"}, "US units"),
    ],
)
def test_a_bad_file_is_refused_with_its_place_and_cause(edited, changes, message):
    path = edited(changes)
    with pytest.raises(InputError, match=f"{path.name}.*{message}"):
        read_hpxml(path)


def test_a_house_with_most_of_its_ceiling_missing_is_named(edited):
    ceiling = "ceiling</FloorOrCeiling>\n            <FloorType><WoodFrame/></FloorType>\n            <Area>150"
    home = read_hpxml(edited({f"{ceiling}0": ceiling}))
    assert [(each.code, each.level) for each in home.findings] == [("hpxml.inconsistent", "warning")]
    assert list(home.house.not_modelled.values()) == ["gas"]


def test_a_file_past_the_limit_is_refused(edited, monkeypatch):
    monkeypatch.setattr(document, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match="too large"):
        read_hpxml(edited())


def test_a_file_with_the_audit_and_the_proposal_serves_as_both(edited):
    audit = re.search("<Building>.*</Building>", edited().read_text(encoding="utf-8"), re.DOTALL)[0]
    second = audit.replace("Ranch", "After").replace(">2600<", ">1500<")
    both = edited({"<Building>": second.replace(">audit<", ">proposed workscope<") + "<Building>"})
    flows = [read_hpxml(both, proposed=proposed).house.leakage.flow50 / CFM for proposed in (False, True)]
    assert flows == pytest.approx([2600, 1500])
    twins = edited({"<Building>": second + "<Building>"})
    with pytest.raises(InputError, match=r"2 buildings \(After, Ranch"):
        read_hpxml(twins)
    assert (read_hpxml(twins, "After").bills, len(read_hpxml(twins, "Ranch").bills["gas"])) == ({}, 12)


@pytest.mark.parametrize("earlier", ["1s", "1D"])
def test_bills_that_end_on_their_last_day_get_an_exclusive_end(edited, earlier):
    bills = read_hpxml(edited()).bills["gas"]
    ends = {
        f"<EndDateTime>{end.isoformat()}": f"<EndDateTime>{(end - pd.Timedelta(earlier)).isoformat()}-06:00"
        for end in bills["end"]
    }
    pd.testing.assert_frame_equal(read_hpxml(edited(ends)).bills["gas"], bills, check_dtype=False)


def test_a_heat_pump_is_both_a_heater_and_a_cooler_with_the_furnace_as_backup(edited):
    text = edited().read_text(encoding="utf-8")
    pump = """<HeatPump><SystemIdentifier id="P"/><HeatPumpType>mini-split</HeatPumpType>
        <BackupSystem idref="Furnace"/><BackupHeatingSwitchoverTemperature>32</BackupHeatingSwitchoverTemperature>
        <AnnualCoolingEfficiency><Units>SEER2</Units><Value>20</Value></AnnualCoolingEfficiency>
        <AnnualHeatingEfficiency><Units>HSPF2</Units><Value>9</Value></AnnualHeatingEfficiency></HeatPump>"""
    house = read_hpxml(edited({re.search("<CoolingSystem>.*</CoolingSystem>", text, re.DOTALL)[0]: pump})).house
    [heater], [cooler] = house.heating, house.cooling
    assert (heater.efficiency, cooler.efficiency) == pytest.approx((10 * BTU, 20 * BTU))
    assert (heater.backup.fuel, heater.compressor_lockout, heater.backup_lockout, heater.share) == ("gas", 0, 0, 1)


def test_the_command_goes_on_after_a_bad_file(edited, tmp_path, weather, capsys):
    weather.write_epw(tmp_path / "weather.epw")
    files = [str(edited({"</HPXML>": ""})), str(edited())]
    assert main(["simulate", *files, "--weather", str(tmp_path), "--json"]) == 2
    bad, good = map(json.loads, capsys.readouterr().out.splitlines())
    assert (bad["file"], list(bad), good["file"]) == (files[0], ["file", "error"], files[1])
    assert good["kwh"]["gas"] == pytest.approx(sum(good["end_uses"]["gas"].values()), abs=1)
    assert good["loads"]["heating"] / good["end_uses"]["gas"]["heating"] == pytest.approx(0.8, abs=0.04)
    assert good["end_uses"]["gas"]["cooking"] == pytest.approx(29.3071 * (22.6 + 2.7 * 4.05), abs=1)


@pytest.mark.parametrize(
    "name",
    ["base", "base-dhw-tank-gas", "base-dhw-tank-heat-pump", "base-dhw-indirect", "base-appliances-gas", "base-pv"],
)
def test_household_uses_agree_with_energyplus(data, name):
    folder = data / "hpxml"
    theirs = pd.read_csv(folder / "energyplus_details.csv").query(f"file == 'samples/{name}.xml'")
    year = simulate(folder / "samples" / f"{name}.xml", folder / "weather")
    uses = {"hot_water": "Hot Water", "lighting": "Lighting", "dryer": "Clothes Dryer", "cooking": "Range"}
    for use, words in (uses | {"plug_loads": "Plug Loads|Television"}).items():
        wanted = theirs.loc[theirs["quantity"].str.match(f"End Use: .*: (?:{words})"), "kwh"].sum()
        assert sum(own.get(use, 0) for own in year.end_uses.values()) == pytest.approx(wanted, rel=0.05), use
    assert year.generation_kwh == pytest.approx(
        -theirs.loc[theirs["quantity"].str.endswith("PV"), "kwh"].sum(), rel=0.05
    )


def test_solar_collectors_supply_about_what_they_do_in_energyplus(data):
    folder, name = data / "hpxml", "samples/base-residents-5-5.xml"
    theirs = pd.read_csv(folder / "energyplus_details.csv", index_col=["file", "quantity"])["kwh"][name]
    ours = simulate(folder / name, folder / "weather").end_uses["electricity"]["hot_water"]
    assert ours == pytest.approx(
        theirs["End Use: Electricity: Hot Water"], abs=0.15 * theirs["Load: Hot Water: Solar Thermal"]
    )


def test_every_audited_home_loads_with_its_bills(data):
    homes = [read_hpxml(path) for path in (data / "audited_homes").rglob("*.xml")]
    assert len(homes) == 53
    assert all(home.bills.keys() <= totals.meters(home.house) | {"gas"} and home.bills for home in homes)

"""Reads an HPXML file into a `House`, its site and its bills."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Any

import pandas as pd

from simulators.building.components import ELECTRICITY, Airing, Cooler, Fan, Heater
from simulators.building.house import House
from simulators.building.hpxml.air import read_fans, read_leakage
from simulators.building.hpxml.bills import read_bills
from simulators.building.hpxml.context import Context
from simulators.building.hpxml.distribution import read_thermostat
from simulators.building.hpxml.document import Document, Node, open_document
from simulators.building.hpxml.enclosure import with_enclosure
from simulators.building.hpxml.hvac import with_systems
from simulators.building.hpxml.loads import read_panels, with_loads
from simulators.building.hpxml.unread import unread
from simulators.building.hpxml.vocabulary import scaled
from simulators.building.hpxml.water import with_water_heating
from simulators.building.totals import main_fuel
from simulators.building.uses.usual import Dwelling
from simulators.errors import InputError
from simulators.findings import Finding
from simulators.suggest import suggest
from simulators.units import BTU, FAHRENHEIT, FOOT

_AS_IT_IS = ("audit", "preconstruction")
_AS_PROPOSED = ("approved workscope", "proposed workscope")
_KINDS: dict[str, Any] = {"single-family detached": "detached", "manufactured home": "manufactured"}
_KINDS |= {"single-family attached": "attached", "multi-family - town homes": "attached"}
_KINDS |= dict.fromkeys(("", "other", "unknown"), "detached")
_TERRAINS: dict[str, Any] = {"rural": "rural", "suburban": "suburban", "urban": "city"}


@dataclass(frozen=True)
class Site:
    """Where the home is, as far as the file says. `weather_file` is the name of a typical year's EPW file."""

    latitude: float | None = None
    longitude: float | None = None
    altitude: float | None = None
    utc_offset: float | None = None
    postcode: str | None = None
    weather_file: str | None = None


@dataclass(frozen=True, eq=False)
class Home:
    """What an HPXML file says about one dwelling.

    Attributes:
        findings: What was assumed for want of a value, and what is inconsistent.
        building_id: Which of the file's buildings it is.
    """

    house: House
    site: Site
    findings: tuple[Finding, ...]
    document: Document
    building_id: str

    @cached_property
    def bills(self) -> dict[str, pd.DataFrame]:
        """For each fuel, the `start`, exclusive `end`, `amount`, `unit` and `estimated` of its bills."""
        root = Node(self.document.root, "Consumption", self.document.source)
        return read_bills(root, self.building_id, len(root.all("Building")) == 1)


def read_hpxml(path: str | Path, building: str | None = None, *, proposed: bool = False) -> Home:
    """Read a file in HPXML 3 or 4.

    Args:
        building: The BuildingID to read, in a file with several.
        proposed: In a file that has the home both as audited and as proposed, read the second.
    """
    return read_document(open_document(path), building, proposed)


def read_document(document: Document, building: str | None, proposed: bool = False) -> Home:
    """The same for a file that is open."""
    root = Node(document.root, "HPXML", document.source)
    node = choose_building(root, building, proposed)
    home = _context(node.one("BuildingDetails"))
    house = _house(home, root.flag("SoftwareInfo/extension/ApplyASHRAE140Assumptions"))
    site = _site(node)
    water = next((heater.fuel for heater in house.water_heaters), ELECTRICITY)
    left = {name: meter or main_fuel(house) for name, meter in home.approximated.items()}
    for section in (home.details, root.one("SoftwareInfo")):
        left |= unread(section, main_fuel(house), water)
    house = replace(house, not_modelled=left, origins=home.origins)
    return Home(house, site, tuple(dict.fromkeys(home.findings)), document, node.reference("BuildingID"))


def choose_building(root: Node, wanted: str | None, proposed: bool = False) -> Node:
    """The Building with this id; with none, the only one at the right stage of the work."""
    buildings = root.all("Building")
    if not buildings:
        raise InputError(f"{root.source}: is HPXML but describes no Building. Export the whole audit.")
    ids = [each.reference("BuildingID") for each in buildings]
    if wanted is None:
        stages = _AS_PROPOSED if proposed else _AS_IT_IS
        chosen = [each for each in buildings if each.word("ProjectStatus/EventType") in stages] or buildings
        if len(chosen) > 1:
            raise InputError(
                f"{root.source}: describes {len(buildings)} buildings ({', '.join(ids[:8]):.200}). Name one with "
                "`hpxml_building` under [building] in a study, or export it alone."
            )
    elif not (chosen := [each for each, name in zip(buildings, ids, strict=True) if name == wanted]):
        raise InputError(f"{root.source}: has no building '{wanted}'. {suggest(wanted, ids)}")
    return replace(chosen[0], where=f"Building '{chosen[0].reference('BuildingID'):.60}'")


def _context(details: Node) -> Context:
    node = details.one("BuildingSummary/BuildingConstruction")
    area = node.required("ConditionedFloorArea", low=50, high=1e5)
    height = node.number("AverageCeilingHeight", 8.0, low=3, high=50)
    volume = node.number("ConditionedBuildingVolume", area * height)
    if not 3 <= volume / area <= 50:
        raise node.error(
            f"has {volume:,.0f} ft³ over {area:,.0f} ft², a ceiling of {volume / area:.2g} ft. Correct one."
        )
    levels = node.number("NumberofConditionedFloors", low=0.5, high=20)
    storeys = node.number("NumberofConditionedFloorsAboveGrade", levels or 1.0, high=20)
    dwelling = Dwelling(
        floor_area=area * FOOT**2,
        bedrooms=node.number("NumberofBedrooms", min(max(round(area / 650), 1), 5), high=30),
        residents=details.number("BuildingSummary/BuildingOccupancy/NumberofResidents", high=50),
        kind=_KINDS.get(node.word("ResidentialFacilityType"), "apartment"),
    )
    return Context(details, dwelling, volume * FOOT**3, max(storeys, 1.0), max(levels or storeys, 1.0))


def _house(home: Context, ideal: bool) -> House:
    """`ideal` is for the test houses of ASHRAE Standard 140, which have loads but no equipment."""
    summary = home.details.one("BuildingSummary")
    soil = summary.number("Site/Soil/Conductivity|Site/extension/GroundConductivity", 1.0, low=0.05, high=5)
    house = House(
        floor_area=home.dwelling.floor_area,
        volume=home.volume,
        storeys=home.storeys,
        bedrooms=home.dwelling.bedrooms,
        terrain=summary.choice("Site/SiteType", _TERRAINS, "suburban"),
        soil_conductivity=soil * BTU / FOOT / FAHRENHEIT,
        fans=tuple(read_fans(home)),
        airing=Airing(days=summary.number("extension/NaturalVentilationAvailabilityDaysperWeek", 3.0, high=7)),
        thermostat=read_thermostat(home),
        solar=tuple(read_panels(home)),
    )
    for add_parts in (with_enclosure, with_systems, with_loads, with_water_heating):
        house = add_parts(house, home)
    running = tuple(fan for fan in house.fans if fan.flow and fan.hours)
    house = replace(house, fans=running, leakage=read_leakage(house, home))
    if ideal and not house.heating and not house.cooling:
        heater = Heater(kind="resistance", fuel=ELECTRICITY, efficiency=1.0)
        house = replace(house, heating=(heater,), cooling=(Cooler(kind="seasonal", efficiency=1.0),))
    if ideal and house.leakage.air_changes:  # the standard holds it constant
        steady = Fan(kind="balanced", flow=house.leakage.air_changes * house.volume / 3600)
        house = replace(house, leakage=replace(house.leakage, air_changes=0.0), fans=(*house.fans, steady))
    return house


def _site(building: Node) -> Site:
    site = building.one("Site")
    postcode = site.text("Address/ZipCode")
    epw = building.text("BuildingDetails/ClimateandRiskZones/WeatherStation/extension/EPWFilePath")
    return Site(
        latitude=site.number("GeoLocation/Latitude", low=-90, high=90),
        longitude=site.number("GeoLocation/Longitude", low=-180, high=180),
        altitude=scaled(site.number("Elevation", low=-1500, high=20_000), FOOT),
        utc_offset=site.number("TimeZone/UTCOffset", low=-12, high=14),
        postcode=postcode.partition("-")[0].zfill(5) if postcode else None,
        weather_file=PureWindowsPath(epw).name or None,
    )

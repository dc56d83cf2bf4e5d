"""Writes a calibrated house into a copy of its HPXML file, each element in the place that the schema gives it."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from simulators.building import totals
from simulators.building.audited.factors import FACTORS, OTHER_USE, other_use
from simulators.building.components import ELECTRICITY, HeatPump
from simulators.building.house import House
from simulators.building.hpxml.air import LEAKAGE_VALUES, chosen_measurement
from simulators.building.hpxml.document import Node, identifier
from simulators.building.hpxml.enclosure import MAX_R_VALUE
from simulators.building.hpxml.glazing import blinds
from simulators.building.hpxml.reading import Home, choose_building, read_document
from simulators.building.hpxml.vocabulary import FUELS
from simulators.units import BTU, CFM, R_VALUE, TEMPERATURE, THERM

_GLAZED = """UFactor SHGC VisibleTransmittance NFRCCertified ThirdPartyCertification WindowFilm ExteriorShading
    InteriorShading InsectScreen StormWindow MoveableInsulation Overhangs WeatherStripping Operable FractionOperable
    LeakinessDescription PerformanceClass WindowType WindowtoWallRatio SolarTube Pitch AttachedToWall AttachedToRoof
    AttachedToFloor AnnualEnergyUse"""
_SYSTEM = "CoolingDetailedPerformanceData HeatingDetailedPerformanceData"
_BUILT_IN = " ".join(f"IntegratedHeatingSystem{name}" for name in ("Fuel", "Capacity", "AnnualEfficiency"))
# For each element that is written to, its children from the first that may be added; `extension` always comes last.
_ORDER = {
    **dict.fromkeys(("Window", "Skylight"), _GLAZED),
    **dict.fromkeys(("Wall", "Roof", "RimJoist", "Floor", "FrameFloor"), "Insulation AnnualEnergyUse"),
    "BuildingDetails": "Systems Appliances Lighting Pools Spas MiscLoads HealthAndSafety",
    "Enclosure": """AirInfiltration Attics Foundations Garages Roofs RimJoists Walls FoundationWalls Floors FrameFloors
        Slabs Windows Skylights Doors""",
    "AirInfiltration": "AirInfiltrationMeasurement AirSealing AnnualEnergyUse",
    "AirInfiltrationMeasurement": """HousePressure FanPressure FanRingUsed LeakinessDescription BuildingAirLeakage
        EffectiveLeakageArea SpecificLeakageArea InfiltrationVolume InfiltrationHeight""",
    "Insulation": "AssemblyEffectiveRValue MisalignedInsulation Layer",
    "InteriorShading": "SummerShadingCoefficient WinterShadingCoefficient",
    "HVAC": "HVACControl HVACDistribution Maintenance AnnualEnergyUse",
    "HVACControl": """SetpointTempHeatingSeason SetbackTempHeatingSeason TotalSetbackHoursperWeekHeating
        SetupTempCoolingSeason SetpointTempCoolingSeason TotalSetupHoursperWeekCooling HotWaterResetControl HeatLowered
        ACAdjusted FractionThermostaticRadiatorValves FractionElectronicZoneValves HVACSystemsServed HeatingSeason
        CoolingSeason""",
    "HeatingSystem": f"""AnnualHeatingEfficiency FractionHeatLoadServed FloorAreaServed ElectricAuxiliaryEnergy
        {_SYSTEM}""",
    "CoolingSystem": f"AnnualCoolingEfficiency SensibleHeatFraction {_SYSTEM} {_BUILT_IN}",
    "HeatPump": f"AnnualCoolingEfficiency AnnualHeatingEfficiency AttachedToGeothermalLoop {_SYSTEM}",
    "AirDistribution": """DuctLeakageMeasurement DuctSystemSizingAppropriate Ducts NumberofReturnRegisters
        TotalExternalStaticPressureMeasurement""",
    "MiscLoads": "PlugLoad PlugLoadControl FuelLoad",
}
_SIZES = ("Area", "Length", "ExposedPerimeter", "DuctSurfaceArea", "ConditionedFloorArea", "ConditionedFloorAreaServed")
_WRITTEN_TOGETHER = ("setback.start", "setback.end", "window_g", "solar_gain")  # only their effect is kept
_MIXED_PER_HOT = 1.38  # litres at the tap's temperature that hold the heat of one at the tank's


def calibrated_hpxml(home: Home, house: House) -> bytes:
    """The file of `home`, with the values of `house`. A comment at its top names any that HPXML could not take."""
    document = replace(home.document, root=deepcopy(home.document.root))
    building = choose_building(Node(document.root, "HPXML", document.source), home.building_id)
    details = building.one("BuildingDetails")
    assert details.element is not None
    parts = {identifier(each): each for each in details.element.iter() if identifier(each)}

    def written() -> House:
        return read_document(document, home.building_id).house

    _resize(details.element, home.house, house)
    before = written()
    _envelope(details, parts, before, house)
    _systems(details.element, parts, before, house)
    _loads(details.element, parts, before, house)
    _hot_water(details.element, written(), house)
    note = " Calibrated on the home's bills by koh-calibration: each value is at its posterior median. "
    if lost := list(_differences(written(), house)):
        note += f"These could not be written, and are as in the audit: {', '.join(lost)}. "
    document.root.insert(0, ElementTree.Comment(note))
    if document.namespace:
        document.root.set("xmlns", document.namespace)
    ElementTree.indent(document.root)
    return ElementTree.tostring(document.root, encoding="UTF-8", xml_declaration=True) + b"\n"


def _differences(written: House, house: House) -> Iterator[str]:
    for key, factor in FACTORS.items():
        have, want = factor.read(written), factor.read(house)
        numbers = not any(each is None or isinstance(each, str) for each in (have, want))
        if not (np.isclose(have, want, rtol=0.1) if numbers else have == want) and key not in _WRITTEN_TOGETHER:
            yield key


def _add(parent: Element, tag: str, name: str | None = None) -> Element:
    """A new child, before those that must follow it."""
    order = [*_ORDER.get(parent.tag, "").split(), "extension"] if parent.tag != "extension" else []
    later = order[order.index(tag) + 1 :] if tag in order else order[-1:]
    child = Element(tag)
    parent.insert(next((at for at, each in enumerate(parent) if each.tag in later), len(parent)), child)
    if name:
        ElementTree.SubElement(child, "SystemIdentifier", id=name)
    return child


def _find_or_add(parent: Element, path: str) -> Element:
    """The element at a path, which is made if it is not there."""
    for tag in path.split("/"):
        found = parent.find(tag)
        named = tag in ("Insulation", "InteriorShading", "HVACControl", "AirInfiltrationMeasurement")
        name = f"{identifier(parent)}Calibrated{tag}" if named else None
        parent = _add(parent, tag, name) if found is None else found
    return parent


def _put(parent: Element, path: str, value: Any) -> None:
    text = value if isinstance(value, str) else np.format_float_positional(value, 5, fractional=False, trim="-")
    (parent if path == "." else _find_or_add(parent, path)).text = text


def _scale(parent: Element, path: str, factor: Any, default: float | None = None) -> None:
    """Multiply the numbers at a path. With a default, one is made if there is none."""
    if np.isclose(factor, 1):
        return
    found = [each for each in parent.iterfind(path) if (each.text or "").strip()]
    for element in found:
        _put(element, ".", float(element.text or "") * factor)
    if not found and default is not None:
        _put(parent, path, default * factor)


def _resize(details: Element, audit: House, house: House) -> None:
    """Where the study overrides the floor area or the volume."""
    size, volume = house.floor_area / audit.floor_area, house.volume / audit.volume
    for tag in _SIZES:
        _scale(details, f".//{tag}", size)
    for tag in ("ConditionedBuildingVolume", "InfiltrationVolume"):
        _scale(details, f".//{tag}", volume)


def _envelope(details: Node, parts: dict[str, Element], before: House, house: House) -> None:
    for old, new in zip(before.surfaces, house.surfaces, strict=True):
        if new.name in parts and not np.isclose(old.u_value, new.u_value) and parts[new.name].tag in _ORDER:
            _put(parts[new.name], "Insulation/AssemblyEffectiveRValue", min(1 / new.u_value / R_VALUE, MAX_R_VALUE))
    for part, was in zip(
        (*house.foundation_walls, *house.slabs), (*before.foundation_walls, *before.slabs), strict=True
    ):
        if part.name in parts:  # type: ignore[attr-defined]
            _scale(parts[part.name], "extension/HeatLossFactor", part.loss_factor / was.loss_factor, 1.0)  # type: ignore[attr-defined]
    for audited, window in zip(before.windows, house.windows, strict=True):
        if (element := parts.get(window.name)) is None:
            continue
        node = Node(element, window.name, details.source)
        passed = {
            season: blinds(node, season, float(audited.shgc))
            * totals.ratio(getattr(window, name), getattr(audited, name))
            for season, name in (("Summer", "summer_sun"), ("Winter", "winter_sun"))
        }
        excess = max(1.0, *map(float, passed.values()))  # more sun than bare glass lets in
        for storm in element.findall("StormWindow"):  # it is in the U-factor and the SHGC now
            element.remove(storm)
        _put(element, "UFactor", window.u_value * R_VALUE)
        _put(element, "SHGC", min(float(window.shgc) * excess, 0.99))
        for season, share in passed.items():
            _put(element, f"InteriorShading/{season}ShadingCoefficient", share / excess)
    test = chosen_measurement(details).element
    if test is not None and any(test.findtext(path, "").strip() for path in LEAKAGE_VALUES):
        for path in LEAKAGE_VALUES:
            _scale(test, path, totals.ratio(totals.ach50(house), totals.ach50(before)))
    else:
        assert details.element is not None
        test = _find_or_add(details.element, "Enclosure/AirInfiltration/AirInfiltrationMeasurement")
        _put(test, "HousePressure", 50.0)
        _put(test, "BuildingAirLeakage/UnitofMeasure", "CFM")
        _put(test, "BuildingAirLeakage/AirLeakage", house.leakage.flow50 / CFM)


def _systems(details: Element, parts: dict[str, Element], before: House, house: House) -> None:
    for load, olds, news in (("Heating", before.heating, house.heating), ("Cooling", before.cooling, house.cooling)):
        audited = {each.name: each for each in olds}
        for system in (each for each in news if each.name in audited and each.name in parts):
            element, path = parts[system.name], f"Annual{load}Efficiency"
            factor = system.efficiency / audited[system.name].efficiency
            if element.tag == "CoolingSystem" and load == "Heating":
                path = "IntegratedHeatingSystemAnnualEfficiency"
            if float(element.findtext(f"{path}/Value", "").strip() or 0):
                _scale(
                    element, f"{path}/Value", 1 / factor if element.findtext(f"{path}/Units") == "kW/ton" else factor
                )
            elif not np.isclose(factor, 1) and path.startswith("Annual"):
                seasonal = system.kind in ("air", "central", "mini-split")
                unit = ("HSPF" if seasonal else "COP") if isinstance(system, HeatPump) else "AFUE"
                unit = ("SEER" if seasonal else "EER") if load == "Cooling" else unit
                _put(element, f"{path}/Units", unit)
                _put(element, f"{path}/Value", system.efficiency / (1 if unit in ("AFUE", "COP") else BTU))
    for network in filter(totals.has_ducts, house.distributions):
        air = parts[network.name].find("DistributionSystemType/AirDistribution") if network.name in parts else None
        if air is None:
            continue
        for test in air.findall("DuctLeakageMeasurement"):
            air.remove(test)
        for side in ("supply", "return"):
            flow, share = getattr(network, f"{side}_leak25"), getattr(network, f"{side}_leak_share")
            test = _add(air, "DuctLeakageMeasurement")
            _put(test, "DuctType", side)
            _put(test, "DuctLeakage/Units", "Percent" if share else "CFM25")
            _put(test, "DuctLeakage/Value", share or flow / CFM)
            _put(test, "DuctLeakage/TotalOrToOutside", "to outside")
    if details.find("Systems/HVAC") is not None:
        _thermostat(_find_or_add(details, "Systems/HVAC/HVACControl"), house)


def _thermostat(control: Element, house: House) -> None:
    new, fahrenheit = house.thermostat, TEMPERATURE.unit("US").from_si
    for load, prefix, level, setback, offsets, sign in (
        ("Heating", "Setback", new.heating, new.setback, new.heating_offsets, -1),
        ("Cooling", "Setup", new.cooling, new.setup, new.cooling_offsets, 1),
    ):
        if offsets:
            for days, own in (("Weekday", offsets[:24]), ("Weekend", offsets[24:])):
                hourly = ", ".join(f"{fahrenheit(level + offset):.2f}" for offset in own)
                _put(control, f"extension/{days}SetpointTemps{load}Season", hourly)
            continue
        _put(control, f"SetpointTemp{load}Season", fahrenheit(level))
        if setback.change or control.find(f"{prefix}Temp{load}Season") is not None:
            _put(control, f"{prefix}Temp{load}Season", fahrenheit(level + sign * setback.change))
        if setback.change:
            _put(control, f"Total{prefix}HoursperWeek{load}", str(round(float(setback.end - setback.start) % 24 * 7)))
            _put(control, f"extension/{prefix}StartHour{load}", str(round(float(setback.start)) % 24))


def _loads(details: Element, parts: dict[str, Element], before: House, house: House) -> None:
    audited = {(load.name, load.fuel): load.power for load in before.loads}
    factors = {}
    for load in sorted(house.loads, key=lambda load: float(load.power)):  # a gas dryer goes by its gas
        if load.fuel and (load.name, load.fuel) in audited:
            factors[load.name, load.end_use] = load.power / audited[load.name, load.fuel]
    for (name, use), factor in factors.items():
        if use == "lighting":
            _scale(_find_or_add(details, "Lighting"), f"extension/{name.title()}UsageMultiplier", factor, 1.0)
        elif name in parts and use != "hot_water_pump":
            _scale(parts[name], "extension/UsageMultiplier", factor, 1.0)
    words = {meter: word for word, meter in reversed(FUELS.items())}
    for meter in sorted(totals.meters(house) & words.keys()):
        if kwh := other_use(meter).read(house):
            tag, unit, size = ("PlugLoad", "kWh", 1.0) if meter == ELECTRICITY else ("FuelLoad", "therm", THERM)
            element = _add(_find_or_add(details, "MiscLoads"), tag, f"{OTHER_USE}{len(parts)}{meter.title()}")
            _put(element, f"{tag}Type", "other")
            _put(element, "Load/Units", f"{unit}/year")
            _put(element, "Load/Value", kwh / size)
            if meter != ELECTRICITY:
                _put(element, "FuelType", words[meter])
            for name in ("FracSensible", "FracLatent"):
                _put(element, f"extension/{name}", 0.0)
    for old, new in zip(before.solar, house.solar, strict=False):
        if new.name in parts:
            _scale(parts[new.name], "MaxPowerOutput", totals.ratio(new.power, old.power))


def _hot_water(details: Element, written: House, house: House) -> None:
    """The washing machines' use has been written already. The rest of the change goes to the taps."""
    if house.water_heaters:
        have, want = (each.water_heaters[0].water for each in (written, house))
        mixed = np.maximum(want.mixed + _MIXED_PER_HOT * (want.hot - have.hot), 0)
        path = "extension/WaterFixturesUsageMultiplier"
        _scale(_find_or_add(details, "Systems/WaterHeating"), path, totals.ratio(mixed, have.mixed), 1.0)

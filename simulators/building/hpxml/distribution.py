"""Reads ducts, pipes and the thermostat. Defaults are OpenStudio-HPXML's unless they say otherwise."""

from dataclasses import replace
from datetime import date
from math import ceil
from typing import Any

from simulators.building.components import Distribution, Duct, Place, Setback, Thermostat
from simulators.building.defaults import LEAK_EXPONENT
from simulators.building.hpxml.context import Context
from simulators.building.hpxml.document import Node
from simulators.building.hpxml.vocabulary import celsius
from simulators.building.ratings import USUAL_LEAK, duct_area, duct_resistance
from simulators.units import CFM, FAHRENHEIT, FOOT, R_VALUE

_SIDES: dict[str, Any] = {"supply": "supply", "return": "return"}
_SHAPES = {"rectangular": 1.0, "round": 0.0, "oval": 0.0}
# The share of the flow that leaks on each side, by what the auditor saw. Our judgement.
_BY_INSPECTION = {
    "connections sealed w mastic": 0.025,
    "no observable leaks": 0.05,
    "some observable leaks": USUAL_LEAK,
    "significant leaks": 0.125,
    "catastrophic leaks": 0.2,
}


def read_distribution(node: Node, home: Context) -> Distribution:
    """One HVACDistribution. Ducts inside the living space lose nothing, and pipes are taken to be there."""
    heating, cooling = (
        node.number(f"Annual{load}DistributionSystemEfficiency", 1.0, low=0.1, high=1)
        for load in ("Heating", "Cooling")
    )
    served = node.number("ConditionedFloorAreaServed", home.dwelling.square_feet) * FOOT**2
    node.ignore("DistributionSystemType/HydronicDistribution|DistributionSystemType/Other")
    air = node.one("DistributionSystemType/AirDistribution")
    ducted = air.word("AirDistributionType") != "fan coil" or air.one("Ducts")
    if not air or not ducted or min(heating, cooling) < 1:
        air.ignore()
        if min(heating, cooling) < 1:
            home.record_origin("duct_leakage", "stated")
        return Distribution(name=node.id, heating_efficiency=heating, cooling_efficiency=cooling)
    ducts = _ducts(air, served, home)
    outer = tuple(duct for duct in ducts if duct.place != Place.LIVING and duct.area > 0)
    found = Distribution(name=node.id, ducts=outer)
    tests = air.all("DuctLeakageMeasurement")
    for side in _SIDES:
        whole = sum(duct.area for duct in ducts if duct.side == side)
        outside = float(sum(duct.area for duct in outer if duct.side == side) / whole) if whole else 0.0
        flow, share = _leak([each for each in tests if each.word("DuctType") in (side, "")], outside, home)
        leaks: dict[str, Any] = {f"{side}_leak25": flow, f"{side}_leak_share": share}
        found = replace(found, **leaks)
    air.ignore("DuctLeakageMeasurement")
    return found


def _ducts(air: Node, served: float, home: Context) -> list[Duct]:
    registers = air.number("NumberofReturnRegisters", ceil(home.levels))
    usual = home.first_of(
        *(Place.BASEMENT, Place.VENTED_CRAWLSPACE, Place.UNVENTED_CRAWLSPACE),
        *(Place.VENTED_ATTIC, Place.UNVENTED_ATTIC, Place.GARAGE),
    )
    if home.levels > home.storeys:  # a conditioned basement
        usual = Place.LIVING
    runs = [(node.choice("DuctType", _SIDES, ""), node) for node in air.all("Ducts")] or [("", air.one("Ducts"))]
    sided: list[tuple[Any, Node]] = [(side, node) for stated, node in runs for side in _SIDES if stated in (side, "")]
    ducts = []
    for side, node in sided:
        share = node.number("FractionDuctArea", 1 / sum(each == side for each, _ in sided), high=1)
        area = node.number("DuctSurfaceArea", share * float(duct_area(side, served, registers)) / FOOT**2) * FOOT**2
        area *= node.number("extension/DuctSurfaceAreaMultiplier", 1.0)
        rectangular = node.number("DuctFractionRectangular", _SHAPES.get(node.word("DuctShape")), high=1)
        label = node.number("DuctInsulationRValue", 3.2 * node.number("DuctInsulationThickness", 0.0), high=100)
        effective = node.number("DuctEffectiveRValue", low=0.1, high=100)
        resistance = effective * R_VALUE if effective else float(duct_resistance(side, label * R_VALUE, rectangular))
        duct = Duct(side=side, place=home.location(node, "DuctLocation", usual), area=area, resistance=resistance)
        if not node.word("DuctLocation") and home.storeys > 1:  # a quarter serves the upper floor from inside
            ducts.append(replace(duct, place=Place.LIVING, area=0.25 * area))
            duct = replace(duct, area=0.75 * area)
        ducts.append(duct)
    return ducts


def _leak(tests: list[Node], outside: float, home: Context) -> tuple[float, float]:
    """One side's leakage to outside, as m³/s at 25 Pa or as a share of the flow. `outside` is the share of its area."""
    measured = [test for test in tests if test.text("DuctLeakage/Value")]
    if not measured:
        seen = next(
            (
                _BY_INSPECTION[word]
                for test in tests
                if (word := test.word("LeakinessObservedVisualInspection")) in _BY_INSPECTION
            ),
            0,
        )
        if outside:
            home.assume("duct_leakage", "The ducts' leakage was not measured. A usual one is assumed.")
        return 0.0, (seen or USUAL_LEAK) * outside
    test = min(measured, key=lambda each: each.word("DuctLeakage/TotalOrToOutside") == "total")
    method = test.word("DuctLeakageTestMethod")
    size = test.choice(
        "DuctLeakage/Units", {"cfm25": CFM, "cfm50": CFM * 0.5**LEAK_EXPONENT, "percent": 0.0, "cfm per std 152": CFM}
    )
    home.record_origin(
        "duct_leakage", "assumed" if method == "visual inspection" else "measured" if method and size else "stated"
    )
    value = test.required("DuctLeakage/Value", high=1e9 if size else 99)
    if not size and value >= 1:  # the schema asks for a fraction, and some programs write the percentage
        value /= 100
    if not test.word("DuctType"):  # it is of both sides
        value /= 2
    if test.word("DuctLeakage/TotalOrToOutside") == "total":
        value *= outside
    return (value * size, 0.0) if size else (0.0, value)


def read_thermostat(home: Context) -> Thermostat:
    """The first HVACControl."""
    node = home.details.one("Systems/HVAC/HVACControl")
    heating, setback, heating_offsets = _setpoints(node, home, "Heating", "Setback", 68.0, 23.0)
    cooling, setup, cooling_offsets = _setpoints(node, home, "Cooling", "Setup", 78.0, 9.0)
    if heating > cooling + 12:  # a little above is usual where the thermostat is set once a season
        raise node.error("heats to well above the temperature that it cools to. Check the two setpoints.")
    offset = node.number("extension/CeilingFanSetpointTempCoolingSeasonOffset", 0.0, high=10) * FAHRENHEIT
    return Thermostat(
        heating=heating,
        cooling=cooling,
        setback=setback,
        setup=setup,
        heating_offsets=heating_offsets,
        cooling_offsets=cooling_offsets,
        heating_season=_season(node.one("HeatingSeason")),
        cooling_season=_season(node.one("CoolingSeason")),
        ceiling_fan_offset=offset * bool(home.details.all("Lighting/CeilingFan")),
    )


def _season(node: Node) -> tuple[int, int]:
    """Its first and last day of the year."""

    def day(end: str, month: float, of_month: float) -> int:
        month = node.number(f"{end}Month", month, low=1, high=12)
        days_before = (date(2001, int(month), 1) - date(2001, 1, 1)).days
        return days_before + int(node.number(f"{end}DayOfMonth", of_month, low=1, high=31))

    first, last = day("Begin", 1, 1), day("End", 12, 31)
    return first, 366 if last == 365 else last


def _setpoints(
    node: Node, home: Context, load: str, prefix: str, usual: float, start: float
) -> tuple[float, Setback, tuple[float, ...]]:
    stated = node.number(f"SetpointTemp{load}Season", low=40, high=110)
    weekday, weekend = (
        node.numbers(f"extension/{days}SetpointTemps{load}Season", 24, 35, 110) for days in ("Weekday", "Weekend")
    )
    home.record_origin(f"{load.lower()}_setpoint", "stated" if stated or weekday else "assumed")
    start = node.number(f"extension/{prefix}StartHour{load}", start, high=24)
    hours = node.number(f"Total{prefix}HoursperWeek{load}", high=168)
    away = node.number(f"{prefix}Temp{load}Season", low=35, high=110)
    if weekday:
        hourly = weekday + (weekend or weekday)
        level = max(hourly) if load == "Heating" else min(hourly)
        return celsius(level), Setback(0.0, start, start), tuple((each - level) * FAHRENHEIT for each in hourly)
    level = stated or usual
    daily = min((49 if hours is None else hours) / 7, 23.99)
    change = 0.0 if away is None else (level - away if load == "Heating" else away - level)
    return celsius(level), Setback(change * FAHRENHEIT, start, (start + daily) % 24), ()

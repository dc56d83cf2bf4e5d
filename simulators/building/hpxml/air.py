"""Reads air leakage and ventilation fans. Defaults are OpenStudio-HPXML's unless they say otherwise."""

from collections.abc import Iterator
from typing import Any

from simulators.building.components import ELECTRICITY, Fan, Leakage, Place
from simulators.building.defaults import LEAK_AREA_PER_FLOW50, LEAK_EXPONENT
from simulators.building.house import House
from simulators.building.hpxml.context import Context
from simulators.building.hpxml.document import Node
from simulators.building.hpxml.vocabulary import scaled
from simulators.building.ratings import usual_ventilation
from simulators.units import CFM, FOOT, INCH, N_FACTOR

MEASUREMENTS = "Enclosure/AirInfiltration/AirInfiltrationMeasurement"
LEAKAGE_VALUES = ("BuildingAirLeakage/AirLeakage", "EffectiveLeakageArea", "SpecificLeakageArea")
MAX_ACH50 = 150

_MIN_STOREY, _RIM_JOIST = 1.8, 9 * INCH  # m
_SHELTER: dict[str, Any] = {"exposed": "exposed", "normal": "normal", "well-shielded": "sheltered"}
# ACH50 by the year of building, and factors for the auditor's impression. Our judgement, from US surveys.
_BY_AGE = ((2010, 4.5), (1990, 7.0), (1960, 10.0), (0, 14.0))
_IMPRESSION = {"very tight": 0.4, "tight": 0.65, "average": 1.0, "leaky": 1.5, "very leaky": 2.2}
_FANS: dict[str, tuple[Any, float]] = {  # the kind, and W/cfm
    "exhaust only": ("exhaust", 0.35),
    "supply only": ("supply", 0.35),
    "central fan integrated supply": ("supply", 0.58),
    "balanced": ("balanced", 0.70),
    "heat recovery ventilator": ("balanced", 1.0),
    "energy recovery ventilator": ("balanced", 1.0),
}
_TEST_HEAT = 1.2 * 1006 * 22  # W for each m³/s in the winter test of a heat exchanger
_TEST_SENSIBLE = 0.34  # the share of the summer test's enthalpy that is sensible


def chosen_measurement(details: Node) -> Node:
    """Of the measurements of leakage, the first at a stated pressure; else the first with a number."""
    details.ignore(MEASUREMENTS)
    return min(
        details.all(MEASUREMENTS),
        key=lambda node: (not node.text("|".join(LEAKAGE_VALUES)), not node.text("HousePressure")),
        default=details.one(MEASUREMENTS),
    )


def read_leakage(house: House, home: Context) -> Leakage:
    """Leakage to outside, once the enclosure and the burners are read."""
    details = home.details
    node = chosen_measurement(details)
    volume = node.number("InfiltrationVolume", home.volume / FOOT**3, low=1) * FOOT**3
    amount = node.number("BuildingAirLeakage/AirLeakage")
    leak_area = scaled(node.number("EffectiveLeakageArea"), INCH**2)
    leak_area = leak_area or scaled(node.number("SpecificLeakageArea", high=0.1), home.dwelling.floor_area)
    flow50 = natural = 0.0
    if amount is not None:
        sizes = {"ach": volume / 3600, "cfm": CFM, "achnatural": volume / 3600, "cfmnatural": CFM}
        flow = amount * node.choice("BuildingAirLeakage/UnitofMeasure", sizes)
        if node.word("BuildingAirLeakage/UnitofMeasure").endswith("natural"):
            natural = flow * 3600 / home.volume
        else:
            flow50 = flow * (50 / node.number("HousePressure", 50.0, low=1, high=300)) ** LEAK_EXPONENT
    elif leak_area is not None:
        flow50 = leak_area / LEAK_AREA_PER_FLOW50
    else:
        year = details.number("BuildingSummary/BuildingConstruction/YearBuilt", 1975)
        ach50 = next(ach for since, ach in _BY_AGE if year >= since) * node.choice(
            "LeakinessDescription", _IMPRESSION, 1
        )
        home.assume("air_leakage", f"The file has no blower-door result. {ach50:.2g} ACH50 is assumed.")
        flow50 = ach50 * volume / 3600
    if (ach50 := flow50 * 3600 / volume + N_FACTOR * natural) > MAX_ACH50:
        raise node.error(f"comes to {ach50:,.0f} ACH50, which no house has. Check UnitofMeasure: CFM or ACH.")
    estimated = node.word("TypeOfInfiltrationMeasurement") in ("estimate", "checklist")
    home.record_origin("air_leakage", "assumed" if estimated else "stated" if natural else "measured")
    share = 1.0
    if node.word("TypeOfInfiltrationLeakage") == "unit total" and home.dwelling.kind != "detached":
        share = node.number("extension/Aext", _outside_share(house), high=1)
    return Leakage(
        flow50=flow50 * share,
        air_changes=natural * share,
        height=scaled(node.number("InfiltrationHeight", low=1, high=200), FOOT) or _height(home, house, volume),
        base_height=max(details.number("BuildingSummary/BuildingConstruction/UnitHeightAboveGrade", 0, low=-50), 0)
        * FOOT,
        shelter=details.choice("BuildingSummary/Site/ShieldingofHome", _SHELTER, "normal"),
        flue=details.flag("Enclosure/AirInfiltration/extension/HasFlueOrChimneyInConditionedSpace", home.flue),
    )


def _height(home: Context, house: House, volume: float) -> float:
    """The storeys above grade, with what shows of a heated basement or crawlspace that is not one of them."""
    walls = [wall for wall in house.foundation_walls if wall.inside == Place.LIVING]
    below = [wall for wall in walls if home.levels > home.storeys or wall.height < _MIN_STOREY]
    # The volume holds a cathedral ceiling's height, but may leave out a basement that the floor area counts.
    ceiling = home.details.number("BuildingSummary/BuildingConstruction/AverageCeilingHeight", 0.0) * FOOT
    height = home.storeys * max(ceiling, volume / home.dwelling.floor_area)
    if not below:
        return height
    rim = any(each.kind == "rim joist" and each.inside == Place.LIVING for each in house.surfaces)
    return height + max(wall.height - wall.depth for wall in below) + rim * _RIM_JOIST


def _outside_share(house: House) -> float:
    """The share of a dwelling's envelope that does not face its neighbours or a garage."""
    shared = (Place.NEIGHBOUR, Place.HEATED_COMMON, Place.BUFFER, Place.NON_FREEZING, Place.GARAGE)
    parts: tuple[Any, ...] = (*house.surfaces, *house.windows, *house.foundation_walls, *house.slabs)
    whole = sum(part.area for part in parts if part.inside == Place.LIVING)
    inner = sum(part.area for part in house.surfaces if part.inside == Place.LIVING and part.outside in shared)
    return float(1 - inner / whole)


def read_fans(home: Context) -> Iterator[Fan]:
    """Whole-house, kitchen, bath and cooling fans."""
    for node in home.details.all("Systems/MechanicalVentilation/VentilationFans/VentilationFan"):
        flow = node.number("TestedFlowRate|CalculatedFlowRate|DeliveredVentilation|RatedFlowRate", high=1e5)
        local, cooling = node.flag("UsedForLocalVentilation"), node.flag("UsedForSeasonalCoolingLoadReduction")
        garage = node.flag("UsedForGarageVentilation")
        if node.flag("UsedForWholeBuildingVentilation", not (local or cooling or garage)):
            yield _whole_house(node, flow, home)
        elif local:
            yield _local(node, flow, home)
        elif cooling:
            flow = 2 * home.dwelling.square_feet if flow is None else flow
            yield Fan(kind="cooling", flow=flow * CFM, power=node.number("FanPower", 0.1 * flow), name=node.id)
            node.ignore()
        else:
            if garage:
                home.approximated[f"{node.where}, which airs the garage"] = ELECTRICITY
            node.ignore()


def _local(node: Node, flow: float | None, home: Context) -> Fan:
    kitchen = node.word("FanLocation") == "kitchen"
    baths = home.details.number(
        "BuildingSummary/BuildingConstruction/NumberofBathrooms", (home.dwelling.bedrooms + 1) // 2
    )
    count = node.number("Count|Quantity", 1 if kitchen else baths)
    flow = (100 if kitchen else 50) if flow is None else flow
    node.ignore("FanType")
    return Fan(
        kind="exhaust",
        flow=count * flow * CFM,
        power=count * node.number("FanPower", 0.3 * flow),
        hours=home.dwelling.occupied * node.number("HoursInOperation", 1.0, high=24),
        start=node.number("extension/StartHour", 18.0 if kitchen else 7.0, high=23),
        name=node.id,
    )


def _whole_house(node: Node, flow: float | None, home: Context) -> Fan:
    kind, efficacy = node.choice("FanType", _FANS, _FANS["exhaust only"])
    name = node.word("FanType")
    if central := name.startswith("central"):
        home.approximated[f"{node.where}: the air handler's extra running to bring in fresh air"] = ELECTRICITY
    usual_flow = float(usual_ventilation(home.dwelling.floor_area, home.dwelling.bedrooms)) / CFM
    hours = node.number("HoursInOperation", 8.0 if central else 24.0, high=24)
    if flow is None:
        flow = usual_flow * 24 / max(hours, 1)
    power = node.number("FanPower", efficacy * flow)
    heat = node.number("AdjustedSensibleRecoveryEfficiency", high=1)
    rated = node.number("SensibleRecoveryEfficiency", 0.65 * name.endswith("ventilator"), high=1)
    if heat is None:  # the unadjusted rating counts the fans' power against the exchanger
        fans = power / 2 / (_TEST_HEAT * max(flow, 1) * CFM)
        heat = min(rated * (1 + fans) + fans, max(rated, 0.95)) if rated else 0.0
    total = node.number(
        "AdjustedTotalRecoveryEfficiency|TotalRecoveryEfficiency", 0.5 * name.startswith("energy"), high=1
    )
    if node.flag("IsSharedSystem"):  # its ratings are those of the whole building's fan
        own = node.number("extension/InUnitFlowRate", min(flow, usual_flow))
        flow, power = own * (1 - node.number("FractionRecirculation", 0.0, high=1)), power * own / max(flow, 1)
    moisture = min(max((total - _TEST_SENSIBLE * heat) / (1 - _TEST_SENSIBLE), 0), 1)
    node.ignore("FanLocation")
    return Fan(
        kind=kind,
        flow=flow * CFM,
        power=power,
        hours=hours,
        heat_recovery=heat,
        moisture_recovery=moisture,
        name=node.id,
    )

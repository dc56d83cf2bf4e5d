"""The measures that suit a house. The thresholds are our judgement of what an auditor would look into."""

from collections.abc import Iterator
from dataclasses import dataclass

from simulators.building import totals
from simulators.building.components import ELECTRICITY, Heater, Place
from simulators.building.house import House
from simulators.units import BTU, CFM, R_VALUE


@dataclass(frozen=True)
class Suggestion:
    """A measure, ready for its cost.

    Attributes:
        set: Its keys and values as a study writes them, each with its unit.
        life: Years.
        reason: What in the audit calls for it.
    """

    name: str
    set: dict[str, str | float]
    life: float
    reason: str


def suggest_measures(house: House) -> list[Suggestion]:
    """For one house, not a batch."""
    return [*_envelope(house), *_systems(house), *_household(house)]


def _envelope(house: House) -> Iterator[Suggestion]:
    if (ach50 := float(totals.ach50(house))) > 5:
        cfm50 = round(max(0.7 * ach50, 4) * float(house.volume) / 3600 / CFM / 50) * 50
        tested = house.origins.get("air_leakage") == "measured"  # else the bills may show a house below the target
        work: dict[str, str | float] = {"air.seal_to": f"{cfm50} CFM50"} if tested else {"air.seal_by": "25%"}
        yield Suggestion("Air sealing", work, 20, f"It leaks {ach50:.1f} ACH50.")
    parts = (
        ("roof_u", "attic", "Attic", 30, 49),
        ("wall_u", "walls", "Wall", 9, 13),
        ("floor_u", "floor", "Floor", 11, 30),
    )
    for group, key, name, enough, target in parts:
        surfaces = [each for each in totals.members(house, group) if each.kind != "rim joist"]
        surfaces = [each for each in surfaces if key != "floor" or each.outside != Place.BASEMENT]
        large = sum(each.area for each in surfaces) > 0.1 * house.floor_area
        if large and (now := 1 / float(totals.mean_u(surfaces)) / R_VALUE) < enough:
            yield Suggestion(f"{name} insulation", {f"{key}.insulate_to": f"R-{target}"}, 40, f"It is R-{now:.0f}.")
    closed = [wall for wall in house.foundation_walls if wall.inside in (Place.LIVING, Place.BASEMENT)]
    if any(sum(layer.resistance for layer in wall.insulation) < 4 * R_VALUE for wall in closed):
        yield Suggestion("Basement wall insulation", {"foundation.insulate_to": "R-15"}, 40, "Its walls are bare.")
    upright = tuple(each for each in house.windows if each.inside == Place.LIVING and each.tilt >= 60)
    if upright and (u_factor := float(totals.mean_u(upright)) * R_VALUE) > 0.48:
        new: dict[str, str | float] = {"windows.u_value": "0.27 Btu/h ft2 F", "windows.shgc": 0.3}
        yield Suggestion("New windows", new, 30, f"Their U-factor is {u_factor:.2f}.")


def _systems(house: House) -> Iterator[Suggestion]:
    ducts = [duct for network in house.distributions for duct in network.ducts]
    leak = float(totals.duct_leakage(house))
    work: dict[str, str | float] = {"ducts.seal_by": "60%"} if ducts and leak > 0.08 else {}
    if any(duct.resistance < 4 * R_VALUE for duct in ducts):
        work["ducts.insulate_to"] = "R-8"
    if work:
        yield Suggestion("Duct work", work, 20, f"Ducts run outside the heated space and leak {leak:.0%} of the flow.")
    main = totals.largest(house.heating)
    if isinstance(main, Heater) and house.thermostat.setback.change <= 0 and not house.thermostat.heating_offsets:
        yield Suggestion("Thermostat setback", {"thermostat.setback": "6 F"}, 10, "It is not turned down at night.")
    burns = isinstance(main, Heater) and main.kind in ("furnace", "boiler") and main.fuel != ELECTRICITY
    if main and burns and main.efficiency < 0.88:
        reason = f"Its AFUE is {main.efficiency:.0%}."
        yield Suggestion(f"Condensing {main.kind}", {"furnace.efficiency": "95 AFUE"}, 20, reason)
    pump: dict[str, str | float] = {"heat_pump.efficiency": "9 HSPF2"}
    if isinstance(main, Heater):
        yield Suggestion("Heat pump", pump, 15, f"It heats with {main.fuel}.")
    elif main and main.kind != "ground" and main.efficiency < 8.2 * BTU:
        yield Suggestion("Heat pump", pump, 15, f"Its HSPF is {main.efficiency / BTU:.1f}.")
    cooler = totals.largest(house.cooling)
    if cooler and cooler.kind == "central" and isinstance(main, Heater) and cooler.efficiency < 12 * BTU:
        reason = f"Its SEER is {cooler.efficiency / BTU:.0f}."
        yield Suggestion("New air conditioner", {"air_conditioner.efficiency": "16 SEER2"}, 15, reason)


def _household(house: House) -> Iterator[Suggestion]:
    if (heater := totals.largest(house.water_heaters)) and not heater.heat_pump:
        new: dict[str, str | float] = {"water_heater.type": "heat pump", "water_heater.uef": 3.5}
        yield Suggestion("Heat-pump water heater", new, 13, f"It heats water with {heater.fuel}.")
    lamps = [load for load in house.loads if load.end_use == "lighting" and load.place == Place.LIVING]
    if any(load.efficacy and load.efficacy < 45 for load in lamps):
        yield Suggestion("LED lighting", {"lights.to_led": "100%"}, 15, "Many lamps are incandescent.")
    if not house.solar and any(each.kind == "roof" for each in house.surfaces):
        yield Suggestion(
            "Solar panels", {"solar.power": "5 kW"}, 25, "It has none. Check the roof's direction and shade."
        )

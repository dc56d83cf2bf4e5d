"""Insulation, windows, air sealing and ducts.

Each takes the calibrated house. What is new does not inherit the error of what it replaces, what is added builds on
what the bills showed, and no measure makes a part worse than it was.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from simulators.building import totals
from simulators.building.components import Fan, FoundationWall, Layer, Number, Place, Surface
from simulators.building.house import House
from simulators.building.ratings import assembly_resistance, duct_resistance, usual_ventilation
from simulators.building.totals import changed, ratio
from simulators.errors import InputError

_SOIL = 1.0  # m²K/W of a floor and the ground beneath it, which its U-value includes
_FAN_POWER = {False: 740.0, True: 2120.0}  # W for each m³/s, without and with heat recovery (0.35 and 1 W/cfm)


def _insulate(house: House, surfaces: list[Surface], name: str, to: Number | None, add: Number) -> House:
    if not surfaces:
        raise InputError(f"the house has no {name} to insulate. Remove this measure.")

    def u_value(surface: Surface) -> Number:
        resistance = 1 / surface.u_value
        if to is not None:
            on_ground = surface.outside == Place.GROUND
            framed = not on_ground and surface.construction == "frame"
            new = assembly_resistance(surface.kind, to) if framed else to + (_SOIL if on_ground else 0.4)
            resistance = np.maximum(resistance, new)
        return 1 / (resistance + add)

    return totals.with_u_values(house, surfaces, u_value)


def attic(house: House, insulate_to: Number | None = None, add: Number = 0.0) -> House:
    """Ceilings under an attic; in a house with none, the roof."""
    surfaces = totals.members(house, "roof_u")
    reachable = [each for each in surfaces if each.kind == "ceiling" or each.inside != Place.LIVING]
    return _insulate(house, reachable or surfaces, "attic or roof", insulate_to, add)


def roof(house: House, insulate_to: Number | None = None, add: Number = 0.0) -> House:
    """Flat roofs and sloping ceilings, which have no attic."""
    surfaces = [each for each in house.surfaces if each.kind == "roof" and each.inside == Place.LIVING]
    return _insulate(house, surfaces, "roof directly over its rooms", insulate_to, add)


def walls(house: House, insulate_to: Number | None = None, add: Number = 0.0) -> House:
    surfaces = [each for each in totals.members(house, "wall_u") if each.kind == "wall"]
    return _insulate(house, surfaces, "outer wall", insulate_to, add)


def floor(house: House, insulate_to: Number | None = None, add: Number = 0.0) -> House:
    name = "floor over an unheated space (for a basement's walls, use foundation.insulate_to)"
    return _insulate(house, totals.members(house, "floor_u"), name, insulate_to, add)


def foundation(house: House, insulate_to: Number | None = None, add: Number = 0.0) -> House:
    """The walls and rim joists of basements and closed crawlspaces; in a house with none, the edge of its slab."""
    closed = (Place.LIVING, Place.BASEMENT, Place.UNVENTED_CRAWLSPACE)
    label = 0.0 if insulate_to is None else insulate_to

    def layers(wall: FoundationWall) -> tuple[Layer, ...]:
        """Each band of the wall is brought up to the label."""
        added = [(np.maximum(label - present, 0) + add, top, foot) for top, foot, present in wall.bands()]
        return (*wall.insulation, *(Layer(more, top, foot, "interior") for more, top, foot in added if np.any(more)))

    if any(wall.inside in closed for wall in house.foundation_walls):
        insulated = changed(house.foundation_walls, lambda wall: wall.inside in closed, insulation=layers)
        house = replace(house, foundation_walls=insulated)
        rims = [each for each in house.surfaces if each.kind == "rim joist" and each.inside in closed]
        return _insulate(house, rims, "", insulate_to, add) if rims else house
    if any(slab.inside == Place.LIVING for slab in house.slabs):
        slabs = changed(
            house.slabs,
            lambda slab: slab.inside == Place.LIVING,
            edge_resistance=lambda slab: np.maximum(slab.edge_resistance, label) + add,
            edge_depth=lambda slab: max(slab.edge_depth, 0.6),
        )
        return replace(house, slabs=slabs)
    grounded = [each for each in house.surfaces if each.kind == "floor" and each.outside == Place.GROUND]
    name = "basement, closed crawlspace or slab (over a vented crawlspace, use floor.insulate_to)"
    return _insulate(house, grounded, name, insulate_to, add)


def windows(house: House, u_value: Number | None = None, shgc: Number | None = None) -> House:
    """New windows in the living space, or a film if only `shgc` is given. Skylights and shade stay as they are."""
    new: dict[str, Callable] = {}
    if u_value is not None:
        new["u_value"] = lambda window: np.minimum(window.u_value, u_value)
    if shgc is not None:
        new["shgc"] = lambda _: shgc
    if not house.windows:
        raise InputError("the house has no windows. Remove this measure.")
    return replace(house, windows=changed(house.windows, lambda w: w.inside == Place.LIVING and w.tilt >= 60, **new))


def air(house: House, audited: House, seal_to: Number | None = None, seal_by: Number = 0.0) -> House:
    """Seal to a blower-door result in ACH50, or by a share.

    If the house was tested before, whatever the bills changed is an error in how that test becomes air flow, which the
    test after the work will share. If it was not, the target itself is the better guide.
    """
    factor = 1 - seal_by
    if seal_to is not None:
        before = audited if house.origins.get("air_leakage") == "measured" else house
        factor = factor * np.minimum(ratio(seal_to, totals.ach50(before)), 1)
    return totals.with_leakage(house, factor)


def ducts(
    house: House, seal_to: Number | None = None, seal_by: Number = 0.0, insulate_to: Number | None = None
) -> House:
    """Seal to a leakage to outside, as a share of the air flow, or by a share; and wrap the ducts."""
    if not any(map(totals.has_ducts, house.distributions)):
        raise InputError(
            "the house has no ducts outside its heated space. Remove this measure, or describe them: in the HPXML "
            "file, or under [building] with duct_place and duct_leakage."
        )
    factor = 1 - seal_by
    if seal_to is not None:
        factor = factor * np.minimum(ratio(seal_to, totals.duct_leakage(house)), 1)
    house = totals.with_duct_leakage(house, factor)
    if insulate_to is None:
        return house
    wrapped = changed(
        house.distributions,
        lambda network: network.ducts,
        ducts=lambda network: tuple(
            replace(duct, resistance=np.maximum(duct.resistance, duct_resistance(duct.side, insulate_to)))
            for duct in network.ducts
        ),
    )
    return replace(house, distributions=wrapped)


def fresh_air(house: House, flow: Number | None = None, heat_recovery: Number | None = None) -> House:
    """Whole-house ventilation, in place of any that runs most of the day. The default flow is ASHRAE 62.2's."""
    rate = usual_ventilation(house.floor_area, house.bedrooms) if flow is None else flow
    fan = Fan(kind="exhaust", flow=rate, power=rate * _FAN_POWER[heat_recovery is not None], name="new ventilation")
    if heat_recovery is not None:
        fan = replace(fan, kind="balanced", heat_recovery=heat_recovery)
    return replace(house, fans=(*(each for each in house.fans if each.kind == "cooling" or each.hours < 8), fan))

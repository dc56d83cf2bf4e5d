"""A proposed house as a measure: only what differs from the audit is done to the calibrated house."""

from dataclasses import fields, is_dataclass, replace
from typing import Any

import numpy as np

from simulators.building import totals
from simulators.building.house import House

# What the bills showed of these lies in the household or the site, and so outlasts the work.
_KEEP_RATIO = {"power", "mixed", "hot", "heat", "winter_sun", "summer_sun", "loss_factor"}
_KEEP_DIFFERENCE = {("Thermostat", "heating"), ("Thermostat", "cooling")}
_LOWER_IS_BETTER = {"u_value", "flow50", "air_changes"} | {
    f"{side}_leak{unit}" for side in ("supply", "return") for unit in ("25", "_share")
}
_MAKE = ("kind", "end_use", "fuel", "side", "heat_pump")
_POSITION = ("inside", "outside", "azimuth")


def as_proposed(house: House, audited: House, proposed: House) -> House:
    """The calibrated `house`, with each value that differs between the audit and the proposal changed."""
    new = _merged(house, audited, replace(proposed, origins=audited.origins, not_modelled=audited.not_modelled))
    now, before, after = map(totals.ach50, (house, audited, proposed))
    if house.origins.get("air_leakage") == "measured":  # as for air sealing: the same test has the same error
        new = totals.with_leakage(new, totals.ratio(now * totals.ratio(after, before), totals.ach50(new)))
    elif after < before:  # the two files may state it in different forms
        new = totals.with_leakage(new, np.minimum(totals.ratio(now, totals.ach50(new)), 1))
    heaters = [each.water_heaters for each in (house, audited, proposed)]
    if all(heaters):  # a new heater serves the same household
        water = _merged(heaters[0][0].water, heaters[1][0].water, heaters[2][0].water)
        new = replace(new, water_heaters=tuple(replace(each, water=water) for each in new.water_heaters))
    return new


def same(one: Any, other: Any) -> bool:
    """Whether two houses or parts are equal, but for names and rounding."""
    if isinstance(one, float | int | np.ndarray) and isinstance(other, float | int | np.ndarray):
        return bool(np.allclose(one, other, rtol=1e-6, atol=1e-12))
    if isinstance(one, tuple) and isinstance(other, tuple):
        return len(one) == len(other) and all(map(same, one, other))
    if is_dataclass(one) and type(one) is type(other):
        return all(same(getattr(one, f.name), getattr(other, f.name)) for f in fields(one) if f.name != "name")
    return bool(one == other) if type(one) is type(other) else False


def _merged(now: Any, before: Any, after: Any, owner: str = "", name: str = "") -> Any:
    if name in ("name", "boiler"):  # others refer to a part by the proposal's name for it
        return after
    if same(before, after) and not (is_dataclass(after) or isinstance(after, tuple)):
        return now
    if is_dataclass(after) and type(now) is type(before) is type(after):
        return _merged_fields(now, before, after)
    if isinstance(after, tuple) and isinstance(before, tuple) and all(map(is_dataclass, (*before, *after))):
        return _merged_parts(now, before, after)
    if not all(isinstance(each, float | int | np.ndarray) for each in (now, before, after)):
        return now if same(before, after) else after
    if (owner, name) in _KEEP_DIFFERENCE:
        return now + after - before
    if name in _KEEP_RATIO and before:
        return now * after / before
    if name in _LOWER_IS_BETTER and after < before:
        return np.minimum(now, after)
    if name == "efficiency" and after > before:
        return np.maximum(now, after)
    return after


def _merged_fields(now: Any, before: Any, after: Any) -> Any:
    def merged(name: str) -> Any:
        return _merged(getattr(now, name), getattr(before, name), getattr(after, name), type(now).__name__, name)

    return replace(now, **{each.name: merged(each.name) for each in fields(now)})


def _merged_parts(now: tuple, before: tuple, after: tuple) -> tuple:
    """Parts that the proposal lacks are removed, and those that only it has are added."""
    ancestors, present = _pairs(after, before), _pairs(before, now)
    kept = [
        part if index not in ancestors else _merged(now[present[old]], before[old], part)
        for index, part in enumerate(after)
        if (old := ancestors.get(index, -1)) in present or index not in ancestors
    ]
    return (*kept, *(part for index, part in enumerate(now) if index not in present.values()))


def _pairs(parts: tuple, others: tuple) -> dict[int, int]:
    """For each part, the other of its make that it stands for.

    Those in the same position come first: the one with its name, else an equal one, else the next. Then comes one
    that has its name and has moved, as a floor does when the crawlspace under it is closed.
    """
    pairs: dict[int, int] = {}
    placed = (*_MAKE, *_POSITION)
    for shared, equal in (((*placed, "name"), False), (placed, True), (placed, False), ((*_MAKE, "name"), False)):
        for index, part in enumerate(parts):
            if index not in pairs:
                free = (i for i, e in enumerate(others) if i not in pairs.values() and _alike(part, e, shared))
                if (match := next((i for i in free if not equal or same(part, others[i])), None)) is not None:
                    pairs[index] = match
    return pairs


def _alike(one: Any, other: Any, names: tuple[str, ...]) -> bool:
    return type(one) is type(other) and all(getattr(one, name, None) == getattr(other, name, None) for name in names)

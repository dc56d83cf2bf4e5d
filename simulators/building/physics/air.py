"""Outdoor air in each space: infiltration, vents, fans and open windows, as conductances in W/K."""

import numpy as np

from simulators.building.climate import AIR_HEAT, KELVIN, ROOM, Climate, as_moisture, relative_to_mean
from simulators.building.components import ATTICS, ELECTRICITY, Fan, Flow, Number, Place, Space
from simulators.building.defaults import LEAK_AREA_PER_FLOW50, LEAK_EXPONENT, STOREY_HEIGHT
from simulators.building.house import House
from simulators.building.physics.signals import Signal, Value, hourly, total

_GRAVITY, _INDOORS = 9.81, KELVIN + 23
_SHELTER = {"exposed": 0.9, "normal": 0.5, "sheltered": 0.3}  # of the wind (Walker and Wilson's classes 2, 4 and 5)
_FLUE = 0.2  # the share of the leakage that an open flue has
# Sherman and Grimsrud's factor and exponent for the wind at a height.
_TERRAINS = {"open": (1.0, 0.15), "rural": (0.85, 0.2), "suburban": (0.67, 0.25), "city": (0.47, 0.35)}
_LEVEL_LEAKS = {Place.GARAGE: 0.4, **dict.fromkeys(ATTICS, 0.75)}  # the share of a space's leaks in floor and ceiling

# Half of an operable window can open, a fifth of that is opened, and its discharge coefficient is 0.6. They stay shut
# in humid air, and are opened on these days of the week first (ANSI/RESNET/ICC 301-2022; OpenStudio-HPXML).
_OPENED, _MAX_HUMIDITY, _DAY_RANKS = 0.5 * 0.2 * 0.6, 0.0115, np.array([0, 4, 1, 5, 2, 3, 6])


def living_air(house: House, site: Climate) -> dict[str, Value]:
    """The living zone's `stack`, `wind`, `supply`, `exhaust` and `balanced`."""
    stack, wind = _aim2(house, site)
    # Where only the air changes are known, they follow Sherman and Grimsrud's form for a two-storey house.
    shape = relative_to_mean(np.sqrt(290 * np.abs(ROOM - site.air) + 137 * site.wind**2), site.heating_season)
    usual = house.leakage.air_changes * house.volume / 3600 * site.air_capacity
    return {
        "stack": stack,
        "wind": wind + hourly(shape**2, usual**2),
        "supply": total(_fan_flow(fan, site) for fan in house.fans if fan.kind == "supply"),
        "exhaust": total(_fan_flow(fan, site) for fan in house.fans if fan.kind == "exhaust"),
        "balanced": total(
            _fan_flow(fan, site) * (1 - fan.heat_recovery) for fan in house.fans if fan.kind == "balanced"
        ),
    }


def _aim2(house: House, site: Climate) -> tuple[Signal, Signal]:
    """The squares of the stack and wind flows, by the AIM-2 model (Walker and Wilson 1998)."""
    leakage, n = house.leakage, LEAK_EXPONENT
    height = max(leakage.height or STOREY_HEIGHT, 1.0)
    flue, on_crawlspace = _FLUE * leakage.flue, any(each.place == Place.VENTED_CRAWLSPACE for each in house.spaces)
    ceiling, floor = (0.15, 0.5) if on_crawlspace else (0.25, 0.25)
    level, tilted = (ceiling + floor) * (1 - flue), (ceiling - floor) * (1 - flue)

    skew = min((tilted + (2 * n + 1) * flue) ** 2 / (2 - level), 1)
    stack = (1 + n * level) / (n + 1) * (0.5 - 0.5 * skew**1.2) ** (n + 1)
    above = 0.5 / np.maximum(house.storeys, 1)  # the flue's top, over the height of the house
    critical = level + 2 * (1 - level - flue) / (n + 1) - 2 * flue * above**n
    stack += n * flue * above ** (n - 1 / 3) * (1 - 1.5 * (critical - tilted) ** 2 * level ** (1 - n) / (above + 2))
    if on_crawlspace:
        lopsided = abs((tilted - (1 - level) / 5 + 1.5 * flue) / (2 - level)) ** 1.5
        wind = 0.19 * (2 - n) * (1 - lopsided) * (1 - level * (n / 2 + 0.2)) * (1 - flue / 4)
    else:
        high = (tilted + level + 2 * flue) / 2
        wind = 0.19 * (2 - n) * (1 - ((tilted + level) / 2) ** (1.5 - flue)) - flue / 4 * (high - 2 * flue * high**4)

    density = site.outdoor_capacity.mean() / AIR_HEAT
    coefficient = LEAK_AREA_PER_FLOW50 * leakage.flow50 * np.sqrt(2 / density) * 4 ** (0.5 - n)  # m³/s at 1 Pa
    stack = coefficient * stack * (density * _GRAVITY * height / _INDOORS) ** n
    shelter = _SHELTER[leakage.shelter] * (1 - flue) + 1.5 * flue
    speed = shelter * site.wind_factor(height + leakage.base_height) * site.wind
    # The kernel multiplies by |ΔT|. The rest of the power 2n is taken at a nominal indoor temperature.
    rest = np.maximum(np.abs(site.room - site.air), 2) ** (2 * n - 1)
    return (
        hourly(rest * site.outdoor_capacity**2, stack**2),
        hourly((density / 2 * speed**2) ** (2 * n) * site.outdoor_capacity**2, (coefficient * wind) ** 2),
    )


def _leak_speed(house: House, level: float, height: Number, top: Number) -> tuple[Number, Number]:
    """a and b in the speed √(a·|ΔT| + b·wind²) through a space's leaks, m/s (Sherman and Grimsrud 1980)."""
    factor, exponent = _TERRAINS[house.terrain]
    wind = _SHELTER[house.leakage.shelter] / 3 * (1 - level) ** (1 / 3) * factor * (top / 10) ** exponent
    return ((1 + level / 2) / 3) ** 2 * _GRAVITY * height / _INDOORS, wind**2


def space_air(house: House, space: Space, site: Climate) -> dict[str, Value]:
    """An unheated zone's `capacity`, `stack`, `wind` and `balanced`."""
    assert space.volume is not None and space.floor_area is not None
    assert space.leakage_area is not None and space.air_changes is not None
    height = top = space.volume / space.floor_area
    if space.place in ATTICS:
        height = 3 * height  # to the ridge
        top = height + house.storeys * STOREY_HEIGHT
    elif walls := [wall for wall in house.foundation_walls if wall.inside == space.place]:
        height = top = max(0.3, *(wall.height - wall.depth for wall in walls))  # its vents are above grade
    stack, wind = _leak_speed(house, _LEVEL_LEAKS.get(space.place, 0.0), height, top)
    vents, capacity = space.leakage_area * space.floor_area * site.air_capacity, space.volume * site.air_capacity / 3600
    return {
        "capacity": capacity,
        "stack": stack * vents**2,
        "wind": hourly(site.wind**2, wind * vents**2),
        "balanced": space.air_changes * capacity,
    }


def room_air(house: House, site: Climate) -> dict[str, Value]:
    """The room's open windows and whole-house fan, and the moisture that balanced fans bring."""
    dry = (site.moisture < as_moisture(_MAX_HUMIDITY)).astype(float)
    height = house.leakage.height or STOREY_HEIGHT
    stack, wind = _leak_speed(house, 0.0, height, height + house.leakage.base_height)
    operable = sum(each.area * each.operable for each in house.windows if each.tilt >= 60)
    squared = (_OPENED * operable * site.air_capacity) ** 2
    allowed = dry * np.clip(house.airing.days - _DAY_RANKS, 0, 1)[site.day_of_week]
    fans = [fan for fan in house.fans if fan.kind == "cooling"]
    balanced = [fan for fan in house.fans if fan.kind == "balanced"]
    return {
        "open_stack": hourly(allowed, squared * stack),
        "open_wind": hourly(allowed * site.wind**2, squared * wind),
        "cooling_fan": hourly(dry, sum(fan.flow for fan in fans) * site.air_capacity),
        "cooling_fan_power": hourly(dry, sum(fan.power for fan in fans)),
        "airing": house.airing.air_changes * house.volume / 3600 * site.air_capacity,
        "unrecovered": total(_fan_flow(fan, site) * (fan.heat_recovery - fan.moisture_recovery) for fan in balanced),
    }


def _hours_on(fan: Fan, site: Climate) -> np.ndarray:
    """The share of each hour in which a fan runs."""
    if fan.start is None:
        return np.full(len(site.hour), fan.hours / 24)
    return np.clip(fan.hours - (site.hour - int(fan.start)) % 24, 0, 1)


def _fan_flow(fan: Fan, site: Climate) -> Signal:
    flow = fan.flow * site.air_capacity
    return Signal(flow * fan.hours / 24) if fan.start is None else hourly(_hours_on(fan, site), flow)


def fan_flows(house: House, site: Climate) -> list[Flow]:
    """The electricity of ventilation fans. A fan that blows in warms the house; heat recovery's rating counts that."""
    warming = {"supply": 1.0, "balanced": 0.5, "exhaust": 0.0}
    return [
        Flow(
            end_use="ventilation",
            scale=fan.power,
            profile=_hours_on(fan, site),
            fuel=ELECTRICITY,
            sensible=warming[fan.kind] * np.equal(fan.heat_recovery, 0),
            radiant=0.0,
        )
        for fan in house.fans
        if fan.kind in warming
    ]

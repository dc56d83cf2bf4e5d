"""What heating and cooling equipment gives and takes at each speed, from its ratings and the weather.

Compressors follow RESNET's addendum 82 to ANSI/RESNET/ICC 301, as OpenStudio-HPXML 1.11 applies it: a seasonal rating
fixes capacity and power at a few outdoor temperatures, and both are linear in between.
"""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from simulators.building.climate import ROOM, Climate, relative_to_mean
from simulators.building.components import ELECTRICITY, Cooler, Heater, HeatPump, Number
from simulators.building.defaults import COIL_FLOW, FURNACE_FLOW, LOOP_PUMP, STOVE_FAN, boiler_pump_power, fan_efficacy
from simulators.building.physics.signals import Signal, Value, hourly, total
from simulators.units import BTU, CFM, DUCTLESS_HSPF2_PER_HSPF, HSPF2_PER_HSPF, SEER2_PER_SEER, TON

_RATED_FLOW, _ROOM_UNIT_FLOW = 400 * CFM / TON, 312 * CFM / TON  # m³/s for each W of capacity
_CYCLING = {"single": 0.08, "two": 0.08, "variable": 0.4, "room": 0.22}
_FAN_LAW = 2.75  # a brushless fan's power grows with its flow to this power
_PAN_HEATER, _CRANKCASE_HEATER = 150.0, 10 / TON  # W; W for each W of capacity

_HEATING_POINTS, _COOLING_POINTS = (-15.0, -8.33, 8.33), (27.78, 35.0)  # °C: 5, 17 and 47 °F; 82 and 95 °F
# The COP at 8.3 °C by HSPF2 (rows) and by the share of capacity kept at −8.3 °C (columns).
# fmt: off
_COP_TABLES = {
    "single": ((5.0, 6.5, 8.0, 9.5, 11.0), (0.5, 0.533, 0.6, 0.7333, 1.0), (
        (1.971, 1.963, 1.946, 1.915, 1.904), (2.844, 2.801, 2.720, 2.589, 2.498), (3.933, 3.819, 3.622, 3.318, 3.102),
        (5.327, 5.085, 4.683, 4.111, 3.718), (7.178, 6.699, 5.951, 4.975, 4.345))),
    "two": ((5.0, 6.5, 8.0, 9.5, 11.0), (0.5, 0.533, 0.6, 0.7333, 1.0), (
        (1.794, 1.779, 1.757, 1.720, 1.659), (2.592, 2.540, 2.456, 2.325, 2.176), (3.583, 3.464, 3.270, 2.980, 2.703),
        (4.852, 4.611, 4.227, 3.691, 3.239), (6.536, 6.073, 5.371, 4.467, 3.785))),
    "variable": ((7.0, 9.25, 11.5, 13.75, 16.0), (0.5, 0.54, 0.62, 0.78, 1.1), (
        (2.762, 2.696, 2.579, 2.467, 2.345), (4.149, 3.941, 3.627, 3.305, 3.091), (5.934, 5.490, 4.821, 4.167, 3.834),
        (8.392, 7.463, 6.190, 5.054, 4.573), (11.948, 10.060, 7.779, 5.967, 5.307))),
}
# fmt: on
_EER2 = {"single": (0.73, 1.47), "two": (0.63, 2.34), "variable": (0.31, 6.45)}  # slope and intercept in SEER2

# A ground loop's water lies this far from the ground's yearly mean, K, and each K changes the COP by this share.
# Our judgement, for a loop of usual length. Units are rated at 0 °C in heating and 25 °C in cooling (ISO 13256-1).
_LOOP_APPROACH, _LOOP_SENSITIVITY = 8.0, 0.02


@dataclass(frozen=True)
class Speed:
    """One step of a unit's output, running all hour. Powers are in W, and `flow` in m³/s of air."""

    output: Value
    power: Value
    flow: Number = 0.0
    auxiliary: Number = 0.0


@dataclass(frozen=True)
class Unit:
    """A unit's speeds from the lowest.

    Attributes:
        cycling: Its loss of efficiency at next to no load.
        standby: W of its crankcase and pan heaters, whether or not it runs.
    """

    speeds: list[Speed]
    cycling: float = 0.0
    standby: Signal = field(default_factory=Signal)


class _Curves(NamedTuple):
    """The hourly weight of each rated point in a compressor's output and power, and of its output in strip heat."""

    output: list[np.ndarray]
    power: list[np.ndarray]
    strips: list[np.ndarray]


def heater(system: Heater, capacity: Number, site: Climate) -> Unit:
    """A furnace, a boiler, a stove or resistance heat, or a heater known only by its seasonal efficiency."""
    fuel = capacity / system.efficiency
    if system.kind == "seasonal":
        # The further the efficiency is above 1, the more of the heat comes from a compressor.
        pumped = np.clip(system.efficiency - 1, 0, 1)
        relative = relative_to_mean(1 / _field_cop(40 - site.air), np.maximum(15 - site.air, 0))
        return Unit([Speed(capacity, hourly(relative - 1, fuel * pumped) + fuel, FURNACE_FLOW * capacity)])
    flow = FURNACE_FLOW * capacity if system.kind == "furnace" else 0.0
    usual = {"boiler": boiler_pump_power(system), "stove": STOVE_FAN}
    auxiliary = _stated_or(system.auxiliary_power, usual.get(system.kind, flow * fan_efficacy(system)))
    if system.kind == "boiler":
        # Two steps that follow OpenStudio-HPXML's curve of a non-condensing boiler's efficiency against its load.
        low = Speed(0.4 * capacity, 0.4 * fuel / 0.983, auxiliary=0.4 * auxiliary)
        return Unit([low, Speed(capacity, fuel / 1.018, auxiliary=auxiliary)], cycling=0.17)
    return Unit([Speed(capacity + auxiliary, fuel, flow, auxiliary)])  # the fan's heat reaches the rooms


def heat_pump(pump: HeatPump, capacity: Number, site: Climate) -> Unit:
    """The compressor of a heat pump, in heating."""
    if pump.kind == "ground":
        return _ground_source(pump, capacity, site, 1)
    assert pump.cold_capacity is not None and pump.speeds is not None and pump.compressor_lockout is not None
    retained, ducted = pump.cold_capacity, pump.kind != "room" and pump.distribution is not None
    hspf2 = pump.efficiency / BTU * (HSPF2_PER_HSPF if ducted or pump.kind == "air" else DUCTLESS_HSPF2_PER_HSPF)
    cop = pump.efficiency if pump.kind == "room" else _rated_cop(pump.speeds, hspf2, retained)
    # For each speed: capacity, and electricity for a unit of heat, at the three points, over those rated at 8.3 °C.
    if pump.speeds == "variable":
        cold = retained / 0.817
        top = (0.866 * cold, cold, 1 / 0.908), (1.164 * 1.351 / 0.902, 1.351 / 0.902, 1 / 0.939)
        ratios = [((0.321, 0.341, 0.272), (0.866, 0.798, 0.73)), ((0.988, 0.817, 0.908), (1.0, 0.902, 0.939))]
        steps = [(_times(top[0], q), _times(top[1], eir)) for q, eir in ratios] + [top]
    else:
        coldest = np.maximum(1.4 * retained - 0.4, 0.05)
        full = (coldest, retained, 1.0), (np.maximum(1.4 * 1.356 * retained - 0.4, 0.1) / coldest, 1.356, 1.0)
        steps = [(_times(full[0], (0.712,) * 3), _times(full[1], (0.85,) * 3))] * (pump.speeds == "two") + [full]

    # Frost takes a share of each hour below 4.4 °C. While it melts, the coil cools the rooms' air.
    frost = np.clip(0.038 - 0.0054 * site.air, 0, 0.08) * (site.air < 4.44)
    basis = _basis(np.clip(site.air, -25, 21), _HEATING_POINTS)
    backup = pump.backup
    has_strips = (
        ducted and backup is not None and (backup.fuel, backup.distribution) == (ELECTRICITY, pump.distribution)
    )
    strips = 0.8 * frost * has_strips  # in the air handler, which make up for the chill
    curves = _Curves(*([each * k for each in basis] for k in (1 - 1.8 * frost + strips, 1 - 0.3 * frost, strips)))
    speeds = [_compressor(pump, capacity, cop, q, eir, q[2], steps[-1][0][2], curves, 1) for q, eir in steps]
    if pump.kind == "room":
        return Unit(speeds, _CYCLING["room"])
    # The pan is kept warm in frost down to the lockout, which may differ between the houses.
    bands = [(top, np.clip((top - pump.compressor_lockout) / 2, 0, 1)) for top in range(0, -40, -2)]
    pan = total(hourly((site.air < top) & (site.air >= top - 2), _PAN_HEATER * share) for top, share in bands)
    return _with_crankcase(Unit(speeds, _CYCLING[pump.speeds], pan.merged()), capacity, site)


def cooler(system: Cooler, capacity: Number, site: Climate, own_compressor: bool) -> Unit:
    """An air conditioner. Its output is heat and moisture together."""
    if system.kind == "seasonal":
        relative = relative_to_mean(1 / _field_cop(site.air), np.maximum(site.air - ROOM, 0))
        return Unit([Speed(capacity, hourly(relative, capacity / system.efficiency), COIL_FLOW * capacity)])
    if system.kind == "ground":
        return _ground_source(system, capacity, site, -1)
    assert system.speeds is not None
    seer2 = system.efficiency / BTU * (SEER2_PER_SEER if system.distribution or system.kind == "central" else 1.0)
    slope, intercept = _EER2[system.speeds]
    eer2 = np.minimum(slope * seer2 + intercept, seer2)
    cop: Number = eer2 * BTU
    # For each speed: capacity, and electricity for a unit of cooling, at the two points, over those rated at 35 °C.
    steps: list[tuple[tuple[Number, Number], tuple[Number, Number]]] = [((1 / 0.936, 1.0), (1 / 1.244, 1.0))]
    if system.kind == "room":
        cop = system.efficiency
    elif system.speeds == "single":
        steps = [(steps[0][0], (eer2 * (1 - _CYCLING["single"] / 2) / seer2, 1.0))]
    elif system.speeds == "two":
        low = cop / (seer2 * np.interp(seer2 / eer2, (1, 2.4), (0.296, 0.351)))
        steps.insert(0, ((0.728 / 0.936, 0.728), (low, 1.244 * low)))
    else:
        low = cop / (seer2 * np.interp(seer2 / eer2, (1, 1.747, 2.12), (0.288, 0.42, 0.95)))
        top = (1 / 0.934 / 0.94, 1 / 0.934), (1 / 0.928 / 1.326, 1 / 0.928)
        least = (0.029 + 0.369 * low / top[1][0]) / 0.934
        steps = [((least / 0.948, least), (low, 1.315 * low)), ((1 / 0.941, 1.0), (1 / 1.326, 1.0)), top]
    basis = _basis(np.clip(site.air, 15, 50), _COOLING_POINTS)
    speeds = [
        _compressor(system, capacity, cop, q, eir, q[1], steps[-1][0][1], _Curves(basis, basis, []), -1)
        for q, eir in steps
    ]
    if system.kind == "room":
        return Unit(speeds, _CYCLING["room"])
    unit = Unit(speeds, _CYCLING[system.speeds])
    return _with_crankcase(unit, capacity, site) if own_compressor else unit


def _compressor(
    system: HeatPump | Cooler,
    capacity: Number,
    cop: Number,
    outputs: tuple[Number, ...],
    inputs: tuple[Number, ...],
    speed: Number,
    top_speed: Number,
    curves: _Curves,
    sign: int,
) -> Speed:
    """One speed, with the fan that its rating includes replaced by the one installed."""
    rated_fan: Number = 0.0
    if system.kind == "room":
        flow = _ROOM_UNIT_FLOW * capacity
    else:
        watts_per_cfm = 0.171 if system.distribution is None else 0.414 if system.speeds == "single" else 0.281
        flow, rated_fan = COIL_FLOW * capacity, watts_per_cfm / CFM * _RATED_FLOW * capacity * speed**_FAN_LAW
    fan = _stated_or(system.auxiliary_power, flow * top_speed * fan_efficacy(system))
    fan = fan * (speed / top_speed) ** _FAN_LAW
    gross = [capacity * output - sign * rated_fan for output in outputs]
    power = [capacity * q * eir / cop for q, eir in zip(outputs, inputs, strict=True)]
    power = [np.maximum(each - rated_fan, each / 2) for each in power]
    output = total(map(hourly, curves.output, gross)) + sign * np.minimum(fan, capacity * speed / 4)
    electricity = total(map(hourly, curves.power, power)) + total(map(hourly, curves.strips, gross))
    return Speed(output, electricity, flow * speed, fan)


def _ground_source(system: HeatPump | Cooler, capacity: Number, site: Climate, sign: int) -> Unit:
    """Its rating leaves out nearly all the power of its fan and its loop's pump."""
    water = site.air_wave[0] - sign * _LOOP_APPROACH
    better = 1 + _LOOP_SENSITIVITY * (water if sign > 0 else 25 - water)
    flow = COIL_FLOW * capacity
    fan = flow * fan_efficacy(system)
    auxiliary = _stated_or(system.auxiliary_power, fan + LOOP_PUMP * capacity)
    output = capacity + sign * np.minimum(fan, auxiliary)
    return Unit([Speed(output, capacity / (system.efficiency * better), flow, auxiliary)], _CYCLING["single"])


def _rated_cop(speeds: str, hspf2: Number, retained: Number) -> Number:
    """Beyond the table, the COP is in proportion to HSPF2."""
    ratings, shares, table = _COP_TABLES[speeds]
    rows = [np.interp(retained, shares, row) / rating for rating, row in zip(ratings, table, strict=True)]
    return hspf2 * sum(np.interp(hspf2, ratings, hat) * row for hat, row in zip(np.eye(5), rows, strict=True))


def _basis(temperature: np.ndarray, points: tuple[float, ...]) -> list[np.ndarray]:
    """The weight of each point in a line through them, which is carried on beyond the first and the last."""
    at = np.array(points)
    i = np.clip(np.searchsorted(at, temperature) - 1, 0, len(at) - 2)
    way = (temperature - at[i]) / (at[i + 1] - at[i])
    return [(1 - way) * (i == k) + way * (i + 1 == k) for k in range(len(at))]


def _times(one: tuple[Number, ...], other: tuple[Number, ...]) -> tuple[Number, ...]:
    return tuple(a * b for a, b in zip(one, other, strict=True))


def _stated_or(value: Number | None, usual: Number) -> Number:
    return usual if value is None else value


def _with_crankcase(unit: Unit, capacity: Number, site: Climate) -> Unit:
    """A heater warms the compressor below 10 °C, except while it runs."""
    heater = hourly(site.air < 10, _CRANKCASE_HEATER * capacity)
    speeds = [replace(speed, power=Signal() + speed.power - heater) for speed in unit.speeds]
    return Unit(speeds, unit.cycling, unit.standby + heater)


def _field_cop(lift: np.ndarray) -> np.ndarray:
    """Of air-source heat pumps, against the temperature lift in K (Staffell and others 2012)."""
    lift = np.clip(lift, 15, 90)
    return 6.81 - 0.121 * lift + 0.00063 * lift**2

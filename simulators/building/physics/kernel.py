"""The compiled time loop: implicit steps of one hour, with houses side by side in the innermost loops.

    beyond ── core ── face ─┬─ air ── infiltration and fans ── outdoor air
                            └─ radiant node

Spaces are solved one after another, the living space last, and each sees the newest temperatures of the others.

It works in single precision, which doubles the houses that fit a vector register and costs about one part in 10⁵.
Every constant is therefore a `float32`: a plain Python number would widen the expression that it stands in.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.extending import intrinsic
from numpy import float32 as real

from simulators.building.physics.records import LANES, VECTOR
from simulators.jit import jit

_ZERO, _ONE, _TINY = real(0), real(1), real(1e-6)
_MIN_DIFFERENCE = real(0.1)  # K: room air is never quite still
_MIN_DEMAND = real(0.01)  # Wh: less is left over from rounding
_MIN_DELIVERED = real(0.2)  # the share of its output that the worst ducts still deliver
_MIN_SENSIBLE = real(0.6)  # the share of a coil's output that is heat, in the dampest air
# A coil's capacity follows the enthalpy of the air, rated at 26.7 °C and 19.4 °C wet-bulb, until the coil runs dry.
_RATED_ENTHALPY, _DRY_ENTHALPY, _WET_ENTHALPY = real(53.8), real(45), real(64)

# Nothing here allocates, so nothing needs reference counts. Fusing multiplies and adds reorders no sums.
_step = jit(_nrt=False, fastmath={"contract"})


@_step
def _vectorised(lanes: int) -> int:
    """`lanes` itself, in a form that tells the compiler that loops over it leave no remainder."""
    return (lanes if lanes < LANES else LANES) & (2 * LANES - VECTOR)


@intrinsic
def _house(_: Any, record: Any, lane: Any) -> Any:
    """The record of the house in a lane, given that of the first."""

    def generate(_: Any, builder: ir.IRBuilder, __: Any, arguments: Any) -> ir.Value:
        first, lane = arguments
        numbers = builder.bitcast(first, ir.FloatType().as_pointer())
        return builder.bitcast(builder.gep(numbers, [lane], inbounds=True), first.type)

    return record(record, lane), generate


# Each is one instruction. Numba's own take three, to handle NaN.
@_step
def _max(one: real, other: real) -> real:
    return other if other > one else one


@_step
def _min(one: real, other: real) -> real:
    return other if other < one else one


@_step
def _set_signals(lanes: int, rows: np.ndarray, signals: tuple, group: int, hour: int) -> None:
    """Each term is a row, its weight, and the row to add to: the signal's constant at first, and then itself."""
    first, terms, series = signals
    for k in range(first[group], first[group + 1]):
        row, weight, base, value = rows[terms[k, 0]], rows[terms[k, 1]], rows[terms[k, 2]], series[hour, k]
        if terms[k, 0] == terms[k, 2]:
            for j in range(_vectorised(lanes)):
                _house(row, j).value += value * _house(weight, j).value
        else:
            for j in range(_vectorised(lanes)):
                _house(row, j).value = _house(base, j).value + value * _house(weight, j).value


@_step
def _add_up(lanes: int, rows: np.ndarray, sums: tuple, group: int, totals: np.ndarray) -> None:
    """Each product is its total, and its two rows."""
    first, products, _ = sums
    for k in range(first[group], first[group + 1]):
        total, one, other = products[k, 0], rows[products[k, 1]], rows[products[k, 2]]
        for j in range(_vectorised(lanes)):
            totals[total, j] += _house(one, j).value * _house(other, j).value


@_step
def _exchange_air(lanes: int, zone: np.record, outdoor: real) -> None:
    """Start the zone's equations. Unbalanced fans displace some infiltration, as in ANSI/RESNET/ICC 301-2022."""
    for j in range(_vectorised(lanes)):
        z = _house(zone, j)
        air, supply, exhaust = z.air, z.supply, z.exhaust + z.duct_exhaust
        squared = abs(z.stack * abs(air - outdoor) + z.wind)  # a signal that is zero may round to just below it
        infiltration = squared / (np.sqrt(squared) + abs(supply - exhaust) + _TINY)
        exchange = infiltration + _max(_max(supply, exhaust), supply - exhaust) + z.balanced
        z.before, z.infiltration, z.exchange = air, infiltration, exchange
        z.aa = z.capacity + exchange + z.duct_conductance
        z.ab = z.capacity * air + exchange * outdoor + z.convected + z.duct_heat
        z.rb = z.radiated
        z.ar = z.rr = z.duct_heat = z.duct_conductance = z.duct_exhaust = _ZERO


@_step
def _eliminate_element(lanes: int, zone: np.record, element: np.record, linked: np.record) -> None:
    """Express an element's two nodes by the zone's, and add it to the zone's equations."""
    for j in range(_vectorised(lanes)):
        e, z = _house(element, j), _house(zone, j)
        inner, capacity, resistance = e.inner, e.core_capacity, e.resistance
        far = _house(linked, j).value
        share = _ONE / (resistance * (capacity + inner) + _ONE)
        c0, c1 = share * (resistance * capacity * e.core + e.beyond + far), share * resistance * inner
        e.c0, e.c1 = c0, c1

        face = e.face
        excess, colder, warmer = face - z.air, e.colder, e.warmer
        # The cube root, to 0.2% from 0.1 to 60, from the fourth root. The library's would not vectorise.
        root = np.sqrt(np.sqrt(_max(abs(excess), _MIN_DIFFERENCE)))
        root = real(-0.076633) + root * (real(0.793994) + root * (real(0.312419) - root * real(0.029928)))
        convective = root * (warmer if excess > _ZERO else colder)

        radiative, capacity = e.radiative, e.face_capacity
        share = _ONE / (capacity + inner * (_ONE - c1) + convective + radiative)
        f0 = share * (capacity * face + inner * c0 + e.sun_share * z.sun)
        f1, f2 = share * convective, share * radiative
        e.f0, e.f1, e.f2 = f0, f1, f2
        z.aa += convective * (_ONE - f1)
        z.ar += convective * f2
        z.rr += radiative * (_ONE - f2)
        z.ab += convective * f0
        z.rb += radiative * f0


@_step
def _eliminate_radiant(lanes: int, zone: np.record) -> None:
    """Eliminate the radiant node, which leaves aa·air = ab + heat and radiant = rb + ar·air; and solve for no heat."""
    for j in range(_vectorised(lanes)):
        z = _house(zone, j)
        inverse, ar, rb = _ONE / z.rr, z.ar, z.rb
        slope, source = z.aa - ar * ar * inverse, z.ab + ar * rb * inverse
        z.aa, z.ab, z.ar, z.rb, z.air = slope, source, ar * inverse, rb * inverse, source / slope


@_step
def _control_room(lanes: int, zone: np.record, room: np.record, outdoor: real) -> None:
    """Open the windows, and find the heating or cooling that holds the living space between its setpoints."""
    for j in range(_vectorised(lanes)):
        z, r = _house(zone, j), _house(room, j)
        slope, source, free, comfort = z.aa, z.ab, z.air, r.comfort
        low = r.heating_setpoint
        high = _max(r.cooling_setpoint, low)
        # Open windows pull the air towards the comfortable temperature, or as near it as the outdoor air is.
        windows = np.sqrt(abs(r.open_stack * abs(comfort - outdoor) + r.open_wind))
        cool, warm, fan = _max(comfort, outdoor), _min(comfort, outdoor), r.cooling_fan
        cooler = _max(fan, windows) if free > cool else _ZERO
        pull, target = (windows, warm) if free < warm else (cooler, cool)
        slope, source = slope + pull, source + pull * target

        heating = r.heated * _max(slope * low - source, _ZERO)
        surplus = _max(source - slope * high, _ZERO)
        aired = _min(surplus, r.airing * _max(high - outdoor, _ZERO))
        cooling = r.cooled * (surplus - aired)
        air = (source + heating - aired - cooling) / slope
        z.air, r.heating, r.cooling = air, heating, cooling
        r.stored = z.capacity * (air - z.before)
        r.heating_on = _ONE if heating > _ZERO else _ZERO

        excess, exchange = air - outdoor, z.exchange
        opened = (air - target) * excess / (excess * excess + _TINY)  # the share of the hour
        r.cooling_fan_use = r.cooling_fan_power * (opened if cooler > _ZERO else _ZERO)
        r.airing_loss = aired + pull * (air - target)
        r.infiltration_loss = z.infiltration * excess
        r.ventilation_loss = (exchange - z.infiltration) * excess

        exchange += r.unrecovered + pull * opened
        capacity = r.moisture_capacity
        held = capacity * r.moisture + exchange * r.outdoor_moisture + r.latent - r.dried
        r.moisture, r.dried = _max(held / (capacity + exchange), _ZERO), _ZERO


@_step
def _substitute(lanes: int, zone: np.record, element: np.record) -> None:
    """Find an element's temperatures from its zone's."""
    for j in range(_vectorised(lanes)):
        z, e = _house(zone, j), _house(element, j)
        air = z.air
        face = e.f0 + e.f1 * air + e.f2 * (z.rb + z.ar * air)
        e.face, e.core = face, e.c0 + e.c1 * face


@_step
def _find_losses(lanes: int, element: np.record) -> None:
    """Find the heat that an element has lost and stored in the hour. It takes time, so it is done only on request."""
    for j in range(_vectorised(lanes)):
        e = _house(element, j)
        face, core = e.face, e.core
        in_core = e.core_capacity * (core - e.last_core)
        e.stored = e.face_capacity * (face - e.last_face) + in_core
        e.loss = e.inner * (face - core) - in_core
        e.last_face, e.last_core = face, core


@_step
def _step_soil(lanes: int, soil: np.record, element: np.record, hours: real) -> None:
    """Step the soil explicitly, by some hours."""
    for j in range(_vectorised(lanes)):
        s, e = _house(soil, j), _house(element, j)
        upper, lower = s.upper, s.lower
        down = s.between * (upper - lower)
        s.upper = upper + hours * s.upper_rate * ((e.core - upper - e.beyond) / e.resistance - down)
        s.lower = lower + hours * s.lower_rate * (down - s.outward * (lower - s.beyond))


@_step
def _has_demand(lanes: int, stage: np.record, system: np.record, outdoor: real) -> bool:
    needed = False
    for j in range(_vectorised(lanes)):
        s = _house(stage, j)
        allowed = (outdoor >= s.min_outdoor) & (outdoor < s.max_outdoor)
        needed |= allowed & (_house(system, j).unmet - s.deferred > _MIN_DEMAND)
    return needed


@_step
def _run_stage(
    lanes: int, stage: np.record, system: np.record, ducts: np.record, zone: np.record, room: np.record, outdoor: real
) -> None:
    """Run a stage for as much of the hour as the system's demand needs."""
    for j in range(_vectorised(lanes)):
        s, z, r, d = _house(stage, j), _house(zone, j), _house(room, j), _house(ducts, j)
        sign, air, conductance = s.sign, z.air, s.conductance
        # A cooling coil takes out heat and moisture along the line from the rooms' air to its saturated surface.
        enthalpy, drop = air + r.moisture, s.coil_drop
        coil = r.saturation + r.saturation_slope * (enthalpy - drop)
        sensible = _min(_max((air - coil) / drop, _MIN_SENSIBLE), _ONE)
        sensible = sensible if sign < _ZERO else _ONE
        scale = _ONE + s.wet_gain * (_min(_max(enthalpy, _DRY_ENTHALPY), _WET_ENTHALPY) - _RATED_ENTHALPY)
        output, kept = scale * sensible * s.output, scale * s.kept

        delivered = _max(sensible * kept - sign * conductance * (air - d.around), _MIN_DELIVERED * output)
        allowed = _ONE if (outdoor >= s.min_outdoor) & (outdoor < s.max_outdoor) else _ZERO
        unmet = _house(system, j).unmet
        use = allowed * _min(_max(unmet - s.deferred, _ZERO) / _max(delivered, _TINY), s.max_use)
        runtime = use / (_ONE - s.cycling * _max(_ONE - use, _ZERO))
        _house(system, j).unmet = unmet - use * delivered
        s.load, s.duct_loss = use * output, use * (output - delivered)
        s.fuel = runtime * s.power
        s.auxiliary_use = runtime * s.auxiliary
        r.dried += use * kept * (_ONE - sensible)
        d.heat = use * (sign * (output - delivered) + conductance * d.around)
        d.conductance = use * conductance
        z.duct_exhaust += use * s.exhaust


@_step
def _find_duct_surroundings(lanes: int, ducts: np.record, zones: np.ndarray, shares: np.ndarray) -> None:
    for j in range(_vectorised(lanes)):
        _house(ducts, j).around = _house(ducts, j).outside
    for i in range(len(zones) - 1):
        zone, share = zones[i], shares[i]
        for j in range(_vectorised(lanes)):
            _house(ducts, j).around += _house(share, j).value * _house(zone, j).air


@_step
def _pass_on_duct_losses(lanes: int, ducts: np.record, zones: np.ndarray, shares: np.ndarray) -> None:
    """Give the spaces what the ducts lost, for the next hour."""
    for i in range(len(zones) - 1):
        zone, share = zones[i], shares[i]
        for j in range(_vectorised(lanes)):
            _house(zone, j).duct_heat += _house(share, j).value * _house(ducts, j).heat
            _house(zone, j).duct_conductance += _house(share, j).value * _house(ducts, j).conductance


@_step
def _share_demand(lanes: int, system: np.record, room: np.record) -> None:
    for j in range(_vectorised(lanes)):
        s, r = _house(system, j), _house(room, j)
        s.unmet += s.heating_share * r.heating + s.cooling_share * r.cooling


@_step
def integrate(
    lanes: int, parts: tuple, links: tuple, signals: tuple, clock: tuple, sums: tuple, totals: np.ndarray
) -> None:
    """Step the first `lanes` houses of a block through some hours.

    Args:
        lanes: A multiple of `VECTOR`, up to `LANES`.
        parts: All rows of memory; then the same memory as zones, elements, soils, the room, systems, ducts, stages,
            and each duct system's shares of the zones.
        links: The first element of each zone, the row linked to each element, the element of each soil, and the
            system and ducts of each stage.
        signals: The first term of each group, the terms, and (hours, terms + 1) values of their series and then of the
            outdoor temperature. Each stage has a group, which is skipped while it is off; the last group is the rest.
        clock: At each step, the weather's row and the soil's step in hours; and the numbers of steps after which to
            record, in increasing order.
        sums: The first product of each group, the products, and the elements whose loss or storage they use.
        totals: (stops, k, `lanes`) zeros, which are filled with the sums since the stop before.
    """
    rows, zones, elements, soils, rooms, systems, ducts, stages, shares = parts
    first_element, linked, soil_element, stage_links = links
    reported = sums[2]
    order, soil_steps, stops = clock
    room, living = rooms[0], zones[len(zones) - 1]
    stop = 0
    for step in range(len(order)):
        hour = order[step]
        outdoor = signals[2][hour, -1]
        _set_signals(lanes, rows, signals, len(stages), hour)
        for i in range(len(zones)):
            zone = zones[i]
            _exchange_air(lanes, zone, outdoor)
            for k in range(first_element[i], first_element[i + 1]):
                _eliminate_element(lanes, zone, elements[k], rows[linked[k]])
            _eliminate_radiant(lanes, zone)
            if i == len(zones) - 1:
                _control_room(lanes, zone, room, outdoor)
            for k in range(first_element[i], first_element[i + 1]):
                _substitute(lanes, zone, elements[k])
        for k in reported:
            _find_losses(lanes, elements[k])
        for k in range(len(soils)):
            _step_soil(lanes, soils[k], elements[soil_element[k]], soil_steps[step])

        for k in range(len(systems)):
            _share_demand(lanes, systems[k], room)
        for k in range(len(stages)):
            system, served = systems[stage_links[k, 0]], stage_links[k, 1]
            if _has_demand(lanes, stages[k], system, outdoor):
                _set_signals(lanes, rows, signals, k, hour)
                _find_duct_surroundings(lanes, ducts[served], zones, shares[served])
                _run_stage(lanes, stages[k], system, ducts[served], living, room, outdoor)
                _pass_on_duct_losses(lanes, ducts[served], zones, shares[served])
                _add_up(lanes, rows, sums, k, totals[stop])

        _add_up(lanes, rows, sums, len(stages), totals[stop])
        if step + 1 == stops[stop]:
            stop += 1

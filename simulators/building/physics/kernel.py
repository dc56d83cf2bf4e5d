"""The compiled time loop: implicit steps of one hour, with houses side by side in the innermost loops.

    beyond ── core ── face ─┬─ air ── infiltration and fans ── outdoor air
                            └─ radiant node

Spaces are solved one after another, the living space last, and each sees the newest temperatures of the others.

It works in single precision, which doubles the houses that fit a vector register and costs about one part in 10⁵.
Every constant is therefore a `float32`: a plain Python number would widen the expression that it stands in.
"""

import numpy as np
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
def _whole(lanes: int) -> int:
    """`lanes` itself, in a form that tells the compiler that loops over it leave no remainder."""
    return min(lanes, LANES) & (2 * LANES - VECTOR)


@_step
def _set_signals(lanes: int, rows: np.ndarray, signals: tuple, group: int, hour: int) -> None:
    """Each term is a row, its series, and the row to add to: the signal's constant at first, and then itself."""
    first, terms, weights, series = signals
    for k in range(first[group], first[group + 1]):
        row, value, weight, base = rows[terms[k, 0]], series[terms[k, 1], hour], weights[k], rows[terms[k, 2]]
        if terms[k, 0] == terms[k, 2]:
            for j in range(_whole(lanes)):
                row[j] += value * weight[j]
        else:
            for j in range(_whole(lanes)):
                row[j] = base[j] + value * weight[j]


@_step
def _add_up(lanes: int, rows: np.ndarray, sums: tuple, group: int, totals: np.ndarray) -> None:
    """Each product is its total, and its two rows."""
    first, products, _ = sums
    for k in range(first[group], first[group + 1]):
        total, one, other = totals[products[k, 0]], rows[products[k, 1]], rows[products[k, 2]]
        for j in range(_whole(lanes)):
            total[j] += one[j] * other[j]


@_step
def _exchange_air(lanes: int, z: np.record, outdoor: real) -> None:
    """Start the zone's equations. Unbalanced fans displace some infiltration, as in ANSI/RESNET/ICC 301-2022."""
    for j in range(_whole(lanes)):
        air, supply, exhaust = z.air[j], z.supply[j], z.exhaust[j] + z.duct_exhaust[j]
        squared = abs(z.stack[j] * abs(air - outdoor) + z.wind[j])  # a signal that is zero may round to just below it
        infiltration = squared / (np.sqrt(squared) + abs(supply - exhaust) + _TINY)
        exchange = infiltration + max(supply, exhaust, supply - exhaust) + z.balanced[j]
        z.before[j], z.infiltration[j], z.exchange[j] = air, infiltration, exchange
        z.aa[j] = z.capacity[j] + exchange + z.duct_conductance[j]
        z.ab[j] = z.capacity[j] * air + exchange * outdoor + z.convected[j] + z.duct_heat[j]
        z.rb[j] = z.radiated[j]
        z.ar[j] = z.rr[j] = z.duct_heat[j] = z.duct_conductance[j] = z.duct_exhaust[j] = _ZERO


@_step
def _eliminate(lanes: int, z: np.record, e: np.record, linked: np.ndarray) -> None:
    """Express an element's two nodes by the zone's, and add it to the zone's equations."""
    for j in range(_whole(lanes)):
        inner, capacity, resistance = e.inner[j], e.core_capacity[j], e.resistance[j]
        share = _ONE / (resistance * (capacity + inner) + _ONE)
        c0, c1 = share * (resistance * capacity * e.core[j] + e.beyond[j] + linked[j]), share * resistance * inner
        e.c0[j], e.c1[j] = c0, c1

        face = e.face[j]
        excess, colder, warmer = face - z.air[j], e.colder[j], e.warmer[j]
        # The cube root, to 0.2% from 0.1 to 60, from the fourth root. The library's would not vectorise.
        root = np.sqrt(np.sqrt(max(abs(excess), _MIN_DIFFERENCE)))
        root = real(-0.076633) + root * (real(0.793994) + root * (real(0.312419) - root * real(0.029928)))
        convective = root * (warmer if excess > _ZERO else colder)

        radiative, capacity = e.radiative[j], e.face_capacity[j]
        share = _ONE / (capacity + inner * (_ONE - c1) + convective + radiative)
        f0 = share * (capacity * face + inner * c0 + e.sun_share[j] * z.sun[j])
        f1, f2 = share * convective, share * radiative
        e.f0[j], e.f1[j], e.f2[j] = f0, f1, f2
        z.aa[j] += convective * (_ONE - f1)
        z.ar[j] += convective * f2
        z.rr[j] += radiative * (_ONE - f2)
        z.ab[j] += convective * f0
        z.rb[j] += radiative * f0


@_step
def _reduce(lanes: int, z: np.record) -> None:
    """Eliminate the radiant node, which leaves aa·air = ab + heat and radiant = rb + ar·air; and solve for no heat."""
    for j in range(_whole(lanes)):
        inverse, ar, rb = _ONE / z.rr[j], z.ar[j], z.rb[j]
        slope, source = z.aa[j] - ar * ar * inverse, z.ab[j] + ar * rb * inverse
        z.aa[j], z.ab[j], z.ar[j], z.rb[j], z.air[j] = slope, source, ar * inverse, rb * inverse, source / slope


@_step
def _control(lanes: int, z: np.record, r: np.record, outdoor: real) -> None:
    """Open the windows, and find the heating or cooling that holds the living space between its setpoints."""
    for j in range(_whole(lanes)):
        slope, source, free, comfort = z.aa[j], z.ab[j], z.air[j], r.comfort[j]
        low = r.heating_setpoint[j]
        high = max(r.cooling_setpoint[j], low)
        # Open windows pull the air towards the comfortable temperature, or as near it as the outdoor air is.
        windows = np.sqrt(abs(r.open_stack[j] * abs(comfort - outdoor) + r.open_wind[j]))
        cool, warm, fan = max(comfort, outdoor), min(comfort, outdoor), r.cooling_fan[j]
        cooler = max(fan, windows) if free > cool else _ZERO
        pull, target = (windows, warm) if free < warm else (cooler, cool)
        slope, source = slope + pull, source + pull * target

        heating = r.heated[j] * max(slope * low - source, _ZERO)
        surplus = max(source - slope * high, _ZERO)
        aired = min(surplus, r.airing[j] * max(high - outdoor, _ZERO))
        cooling = r.cooled[j] * (surplus - aired)
        air = (source + heating - aired - cooling) / slope
        z.air[j], r.heating[j], r.cooling[j] = air, heating, cooling
        r.stored[j] = z.capacity[j] * (air - z.before[j])
        r.heating_on[j] = _ONE if heating > _ZERO else _ZERO

        excess, exchange = air - outdoor, z.exchange[j]
        opened = (air - target) * excess / (excess * excess + _TINY)  # the share of the hour
        r.cooling_fan_use[j] = r.cooling_fan_power[j] * (opened if cooler > _ZERO else _ZERO)
        r.airing_loss[j] = aired + pull * (air - target)
        r.infiltration_loss[j] = z.infiltration[j] * excess
        r.ventilation_loss[j] = (exchange - z.infiltration[j]) * excess

        exchange += r.unrecovered[j] + pull * opened
        capacity = r.moisture_capacity[j]
        held = capacity * r.moisture[j] + exchange * r.outdoor_moisture[j] + r.latent[j] - r.dried[j]
        r.moisture[j], r.dried[j] = max(held / (capacity + exchange), _ZERO), _ZERO


@_step
def _substitute(lanes: int, z: np.record, e: np.record) -> None:
    for j in range(_whole(lanes)):
        air = z.air[j]
        face = e.f0[j] + e.f1[j] * air + e.f2[j] * (z.rb[j] + z.ar[j] * air)
        e.face[j], e.core[j] = face, e.c0[j] + e.c1[j] * face


@_step
def _account(lanes: int, e: np.record) -> None:
    """Find the heat that an element has lost and stored in the hour. It takes time, so it is done only on request."""
    for j in range(_whole(lanes)):
        face, core = e.face[j], e.core[j]
        in_core = e.core_capacity[j] * (core - e.last_core[j])
        e.stored[j] = e.face_capacity[j] * (face - e.last_face[j]) + in_core
        e.loss[j] = e.inner[j] * (face - core) - in_core
        e.last_face[j], e.last_core[j] = face, core


@_step
def _conduct(lanes: int, s: np.record, e: np.record, pace: real) -> None:
    """Step the soil explicitly, by `pace` hours."""
    for j in range(_whole(lanes)):
        upper, lower = s.upper[j], s.lower[j]
        down = s.between[j] * (upper - lower)
        s.upper[j] = upper + pace * s.upper_rate[j] * ((e.core[j] - upper - e.beyond[j]) / e.resistance[j] - down)
        s.lower[j] = lower + pace * s.lower_rate[j] * (down - s.outward[j] * (lower - s.beyond[j]))


@_step
def _is_needed(lanes: int, s: np.record, system: np.record, outdoor: real) -> bool:
    needed = False
    for j in range(_whole(lanes)):
        allowed = (outdoor >= s.min_outdoor[j]) & (outdoor < s.max_outdoor[j])
        needed |= allowed & (system.owed[j] - s.deferred[j] > _MIN_DEMAND)
    return needed


@_step
def _serve(
    lanes: int, s: np.record, system: np.record, d: np.record, z: np.record, r: np.record, outdoor: real
) -> None:
    """Run a stage for as much of the hour as the system's demand needs."""
    for j in range(_whole(lanes)):
        sign, air, conductance = s.sign[j], z.air[j], s.conductance[j]
        # A cooling coil takes out heat and moisture along the line from the rooms' air to its saturated surface.
        enthalpy, drop = air + r.moisture[j], s.coil_drop[j]
        coil = r.saturation[j] + r.saturation_slope[j] * (enthalpy - drop)
        sensible = min(max((air - coil) / drop, _MIN_SENSIBLE), _ONE)
        sensible = sensible if sign < _ZERO else _ONE
        scale = _ONE + s.wet_gain[j] * (min(max(enthalpy, _DRY_ENTHALPY), _WET_ENTHALPY) - _RATED_ENTHALPY)
        output, kept = scale * sensible * s.output[j], scale * s.kept[j]

        delivered = max(sensible * kept - sign * conductance * (air - d.around[j]), _MIN_DELIVERED * output)
        allowed = _ONE if (outdoor >= s.min_outdoor[j]) & (outdoor < s.max_outdoor[j]) else _ZERO
        owed = system.owed[j]
        use = allowed * min(max(owed - s.deferred[j], _ZERO) / max(delivered, _TINY), s.max_use[j])
        runtime = use / (_ONE - s.cycling[j] * max(_ONE - use, _ZERO))
        system.owed[j] = owed - use * delivered
        s.load[j], s.duct_loss[j] = use * output, use * (output - delivered)
        s.fuel[j] = runtime * s.power[j]
        s.auxiliary_use[j] = runtime * s.auxiliary[j]
        r.dried[j] += use * kept * (_ONE - sensible)
        d.heat[j] = use * (sign * (output - delivered) + conductance * d.around[j])
        d.conductance[j] = use * conductance
        z.duct_exhaust[j] += use * s.exhaust[j]


@_step
def _surround(lanes: int, d: np.record, zones: np.ndarray, shares: np.ndarray) -> None:
    """Find the temperature around the ducts."""
    for j in range(_whole(lanes)):
        d.around[j] = d.outside[j]
    for i in range(len(zones) - 1):
        z, share = zones[i], shares[i]
        for j in range(_whole(lanes)):
            d.around[j] += share[j] * z.air[j]


@_step
def _release(lanes: int, d: np.record, zones: np.ndarray, shares: np.ndarray) -> None:
    """Hand the spaces what the ducts lost, for the next hour."""
    for i in range(len(zones) - 1):
        z, share = zones[i], shares[i]
        for j in range(_whole(lanes)):
            z.duct_heat[j] += share[j] * d.heat[j]
            z.duct_conductance[j] += share[j] * d.conductance[j]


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
        signals: The first term of each group, the terms, their weights, and the (k, hours) series, whose first is the
            outdoor temperature. Each stage has a group, which is passed over while it is off; the last is the rest.
        clock: The hour and the soil's pace at each step, and the increasing numbers of steps after which to record.
        sums: The first product of each group, the products, and the elements whose loss or storage they use.
        totals: (stops, k, `lanes`) zeros, which are filled with the sums since the stop before.
    """
    rows, zones, elements, soils, rooms, systems, ducts, stages, shares = parts
    first_element, linked, soil_element, stage_links = links
    accounted = sums[2]
    order, pace, stops = clock
    room, living = rooms[0], zones[len(zones) - 1]
    stop = 0
    for step in range(len(order)):
        hour = order[step]
        outdoor = signals[3][0, hour]
        _set_signals(lanes, rows, signals, len(stages), hour)
        for i in range(len(zones)):
            zone = zones[i]
            _exchange_air(lanes, zone, outdoor)
            for k in range(first_element[i], first_element[i + 1]):
                _eliminate(lanes, zone, elements[k], rows[linked[k]])
            _reduce(lanes, zone)
            if i == len(zones) - 1:
                _control(lanes, zone, room, outdoor)
            for k in range(first_element[i], first_element[i + 1]):
                _substitute(lanes, zone, elements[k])
        for k in accounted:
            _account(lanes, elements[k])
        for k in range(len(soils)):
            _conduct(lanes, soils[k], elements[soil_element[k]], pace[step])

        for k in range(len(systems)):
            s = systems[k]
            for j in range(_whole(lanes)):
                s.owed[j] += s.heating_share[j] * room.heating[j] + s.cooling_share[j] * room.cooling[j]
        for k in range(len(stages)):
            system, served = systems[stage_links[k, 0]], stage_links[k, 1]
            if _is_needed(lanes, stages[k], system, outdoor):
                _set_signals(lanes, rows, signals, k, hour)
                _surround(lanes, ducts[served], zones, shares[served])
                _serve(lanes, stages[k], system, ducts[served], living, room, outdoor)
                _release(lanes, ducts[served], zones, shares[served])
                _add_up(lanes, rows, sums, k, totals[stop])

        _add_up(lanes, rows, sums, len(stages), totals[stop])
        if step + 1 == stops[stop]:
            stop += 1

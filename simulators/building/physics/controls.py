"""The thermostat's setpoints, hour by hour."""

import numpy as np

from simulators.building.climate import Climate
from simulators.building.components import Setback
from simulators.building.house import House
from simulators.building.physics.signals import Signal, Value, hourly, total


def setpoints(house: House, site: Climate) -> dict[str, Value]:
    """The room's setpoints, and whether it is heated and cooled at all."""
    t = house.thermostat
    heating = _offsets(t.heating_offsets, site) + t.heating - setback_depth(t.setback, site)
    cooling = _offsets(t.cooling_offsets, site) + t.cooling + setback_depth(t.setup, site)
    if np.any(t.ceiling_fan_offset):
        cooling += hourly(site.warm_months, t.ceiling_fan_offset)
    return {
        "heating_setpoint": heating,
        "cooling_setpoint": cooling,
        "comfort": (heating + cooling) * 0.5,
        "heated": _season(t.heating_season, site) * (sum(each.share for each in house.heating) > 0),
        "cooled": _season(t.cooling_season, site) * (sum(each.share for each in house.cooling) > 0),
    }


def setback_depth(setback: Setback, site: Climate) -> Signal:
    """K by which a setback moves its setpoint.

    An hour that is partly set back gets that part of the change, so that the result is continuous in the clock times.
    """
    if not np.any(setback.change):
        return Signal()
    start, end = np.broadcast_arrays(np.atleast_1d(setback.start), setback.end)
    hours = np.arange(48.0)[:, None]
    overlap = np.clip(np.minimum(hours + 1, np.where(end < start, end + 24, end)) - np.maximum(hours, start), 0, 1)
    shares = np.vstack([overlap[:24] + overlap[24:], np.ones_like(start)])  # by hour, and then for a closed day
    slot = np.where(setback.weekends & site.weekend, 24, site.hour)
    if not np.ptp(shares, axis=1).any():
        return hourly(shares[slot, 0], setback.change)
    return total(hourly(slot == hour, setback.change * share) for hour, share in enumerate(shares))


def _offsets(offsets: tuple[float, ...], site: Climate) -> Signal:
    if not offsets:
        return Signal()
    return hourly(np.array(offsets)[(site.hour + 24 * site.weekend) % len(offsets)])


def _season(days: tuple[int, int], site: Climate) -> Signal:
    first, last = days
    within = (site.day_of_year - first) % 366 <= (last - first) % 366
    return Signal(1.0) if within.all() else hourly(within)

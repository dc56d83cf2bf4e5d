"""What a building's size and its bills say about each other, before any fit."""

from collections.abc import Iterator, Mapping

import pandas as pd

from simulators.findings import Finding

ROOM_HEIGHTS = (1.8, 20.0)
"""m, volume over floor area."""
LARGE_HOME, MIN_USE = 500.0, 30.0
"""m², and kWh/m² a year: a floor area in ft² makes a home larger than the first, and its use less than the second."""
MILD, HOT, SUMMER_RISE = (10.0, 18.0), 21.0, 0.25
"""°C of a bill's mean temperature, and the rise in use a day from mild to hot that means air conditioning."""


def size_slips(area: float, volume: float, bills: Mapping[str, pd.DataFrame]) -> Iterator[Finding]:
    """A floor area (m²) or a volume (m³) that was probably typed in feet, or in metres in a US study."""
    yearly = sum(365 * own["kwh"].sum() / own["days"].sum() for own in bills.values())
    if not ROOM_HEIGHTS[0] <= volume / area <= ROOM_HEIGHTS[1]:
        text = (
            f"the volume and the floor area make the rooms {volume / area:.2g} m high, so one is probably in another "
            'unit. Type each with its unit, as "1800 ft2" or "450 m3".'
        )
        yield Finding(
            "slip.room_height", text, "failure", "floor_area" if volume / area < ROOM_HEIGHTS[0] else "volume"
        )
    elif area > LARGE_HOME and 0 < yearly < MIN_USE * area and all(own["days"].sum() > 300 for own in bills.values()):
        text = (
            f"the bills come to only {yearly / area:.0f} kWh a year for each m² of floor, so the area is probably in "
            f'ft². Type "{area:.0f} ft2", or set units = "US".'
        )
        yield Finding("slip.floor_area", text, "failure", "floor_area")


def summer_rise(bills: Mapping[str, pd.DataFrame]) -> float:
    """The share by which electricity rises in hot weather, if that is enough to mean air conditioning; else 0."""
    if (own := bills.get("electricity")) is None:
        return 0.0
    daily = own["kwh"] / own["days"]
    hot, mild = daily[own["temperature"] > HOT].median(), daily[own["temperature"].between(*MILD)].median()
    return float(hot / mild - 1) if hot > (1 + SUMMER_RISE) * mild > 0 else 0.0

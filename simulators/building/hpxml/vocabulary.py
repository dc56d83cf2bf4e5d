"""HPXML's words for fuels, places and directions, in versions 3 and 4."""

from collections.abc import Collection, Sequence

import numpy as np

from simulators.building.components import ELECTRICITY, Place
from simulators.building.hpxml.document import Node
from simulators.units import FAHRENHEIT

FUELS = {
    **dict.fromkeys(("electricity", "renewable electricity"), ELECTRICITY),
    **dict.fromkeys(("natural gas", "renewable natural gas"), "gas"),
    **dict.fromkeys(
        ("fuel oil", "fuel oil 1", "fuel oil 2", "fuel oil 4", "fuel oil 5/6", "kerosene", "diesel"), "oil"
    ),
    "propane": "propane",
    **dict.fromkeys(("wood", "wood pellets"), "wood"),
    **dict.fromkeys(("coal", "anthracite coal", "bituminous coal", "coke"), "coal"),
    **dict.fromkeys(("district steam", "district hot water"), "heat"),
    **dict.fromkeys(("district chilled water", "solar hot water", "combination", "other"), "other"),
}
ABSENT = ("none", "not present")

_CONDITIONED = ("attic", "basement", "crawlspace", "garage")
# Where a word leaves it open, the first of its places that the house has; else the first.
_PLACES: dict[str, tuple[Place, ...]] = {
    **dict.fromkeys(("conditioned space", "living space", "other interior", "mechanical closet"), (Place.LIVING,)),
    **dict.fromkeys(("interior", "interstitial space", "laundry room"), (Place.LIVING,)),
    **{f"{space} - conditioned": (Place.LIVING,) for space in _CONDITIONED},
    **dict.fromkeys(("attic", "attic - unconditioned"), (Place.VENTED_ATTIC, Place.UNVENTED_ATTIC)),
    "attic - vented": (Place.VENTED_ATTIC,),
    "attic - unvented": (Place.UNVENTED_ATTIC,),
    **dict.fromkeys(("basement", "basement - unconditioned"), (Place.BASEMENT,)),
    **dict.fromkeys(("crawlspace", "crawlspace - unconditioned"), (Place.VENTED_CRAWLSPACE, Place.UNVENTED_CRAWLSPACE)),
    "crawlspace - vented": (Place.VENTED_CRAWLSPACE,),
    "crawlspace - unvented": (Place.UNVENTED_CRAWLSPACE,),
    **dict.fromkeys(("garage", "garage - unconditioned"), (Place.GARAGE,)),
    **dict.fromkeys(("outside", "exterior", "other exterior", "roof deck"), (Place.OUTSIDE,)),
    "manufactured home underbelly": (Place.OUTSIDE,),
    **dict.fromkeys(("ground", "under slab"), (Place.GROUND,)),
    **{f"other housing unit{side}": (Place.NEIGHBOUR,) for side in ("", " above", " below")},
    **dict.fromkeys(("other heated space", "common area"), (Place.HEATED_COMMON,)),
    **dict.fromkeys(("other multifamily buffer space", "unconditioned space", "other"), (Place.BUFFER,)),
    "other non-freezing space": (Place.NON_FREEZING,),
    **dict.fromkeys(("exterior wall", "manufactured home belly"), (Place.EXTERIOR_WALL,)),
}
_POINTS = ("north", "northeast", "east", "southeast", "south", "southwest", "west", "northwest")
DIRECTIONS = {name: 45.0 * step for step, name in enumerate(_POINTS)}


def place(node: Node, path: str, default: Place | None = None, present: Collection[Place] = ()) -> Place:
    """The place that an element names. `present` settles a word such as "attic", which may be vented or not."""
    options = node.choice(path, _PLACES, (default,) if default else None)
    return next((each for each in options if each in present), options[0])


def azimuth(node: Node, prefix: str = "") -> float | None:
    """Degrees clockwise from north, from an Azimuth or an Orientation."""
    point = node.choice(f"{prefix}Orientation", DIRECTIONS, -1.0)
    degrees = node.number(f"{prefix}Azimuth", point, high=360)
    return None if degrees < 0 else degrees % 360


def load_shares(stated: Sequence[float], owner: Node, tag: str) -> list[float]:
    """Systems' shares of a load. Those with none stated, given as NaN, divide what the others leave."""
    if (total := float(np.nansum(stated))) > 1.02:
        raise owner.error(f"its systems' {tag} add up to {total:.2f}. Make them 1 at most.")
    rest = max(1 - total, 0) / max(np.isnan(stated).sum(), 1)
    return np.nan_to_num(np.divide(stated, max(total, 1)), nan=rest).tolist()


def celsius(fahrenheit: float) -> float:
    return (fahrenheit - 32) * FAHRENHEIT


def scaled(value: float | None, unit: float) -> float | None:
    """A value in SI, unless it is missing."""
    return None if value is None else value * unit

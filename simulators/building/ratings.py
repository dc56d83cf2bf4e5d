"""Assemblies, ducts and ventilation, from what an auditor can see of them."""

import numpy as np

from simulators.building.components import Duct, Number, Place, Surface
from simulators.units import CFM, FOOT, INCH, R_VALUE

USUAL_LEAK = 0.075
"""The share of the air handler's flow that leaks on each side of ducts which were not tested. Our judgement."""
USUAL_TILT = 26.565
"""Degrees: a pitch of 6 in 12."""

# By our judgement: the R-value of films and linings, that of the least framing, and the framing's share of the area.
_FRAMES = {
    "wall": (3.0, 4.4, 0.23),
    "rim joist": (3.7, 4.4, 0.15),
    "roof": (2.3, 6.9, 0.07),
    "ceiling": (1.7, 6.9, 0.07),
    "floor": (3.7, 9.0, 0.13),
}
_WOOD_OVER_BATT = 0.34  # the resistance of framing that is as deep as its insulation
_BARE = 1.53 * R_VALUE  # the films of sheet metal, whose emittance is low
_INNER_FILM, _OUTER_FILM = 0.49 * R_VALUE, 0.667 * R_VALUE
_CONDUCTIVITY = INCH / (2.8 * R_VALUE)  # W/mK, of duct wrap


def assembly_resistance(kind: str, cavity: Number, continuous: Number = 0.0, framed: float | None = None) -> Number:
    """m²K/W from air to air of a timber frame with insulation so labelled, by parallel paths through the two."""
    linings, framing, usual = _FRAMES[kind]
    share = usual if framed is None else framed
    if kind == "ceiling":  # what does not fit between the joists lies over them
        through_frame = framing * R_VALUE + np.maximum(cavity - 19 * R_VALUE, 0)
    else:
        through_frame = np.maximum(framing * R_VALUE, _WOOD_OVER_BATT * cavity)
    if kind in ("wall", "floor"):
        cavity = np.maximum(cavity, R_VALUE)  # an empty cavity
    both = linings * R_VALUE + continuous
    return 1 / (share / (both + through_frame) + (1 - share) / (both + cavity))


def usual_roof(plan: Number, inside: Place, label: float = 0.0, tilt: float = USUAL_TILT) -> Surface:
    """A timber roof of medium shingles over `plan` m², with insulation so labelled."""
    area, u_value = plan / np.cos(np.radians(tilt)), 1 / assembly_resistance("roof", label)
    return Surface(kind="roof", area=area, u_value=u_value, inside=inside, tilt=tilt, absorptance=0.85)


def usual_ventilation(floor_area: Number, bedrooms: float) -> Number:
    """m³/s by ASHRAE 62.2, with no credit for leakage."""
    return CFM * (0.03 * floor_area / FOOT**2 + 7.5 * (bedrooms + 1))


def usual_ducts(place: Place, floor_area: Number, storeys: Number, label: Number) -> tuple[Duct, ...]:
    """Supply and return ducts in one place. In a house of several storeys, a quarter run inside and are left out."""
    served = floor_area * np.where(storeys > 1, 0.75, 1.0)[()]
    return tuple(
        Duct(side=side, place=place, area=duct_area(side, served, storeys), resistance=duct_resistance(side, label))
        for side in ("supply", "return")
    )


def duct_area(side: str, floor_area: Number, registers: Number) -> Number:
    """m² of the "supply" or "return" ducts that serve a floor area (ASHRAE Standard 152)."""
    return floor_area * (0.27 if side == "supply" else np.minimum(0.05 * registers, 0.25))


def duct_resistance(side: str, label: Number, rectangular: float | None = None) -> Number:
    """The effective m²K/W of ducts whose insulation is labelled `label`, of which a share is rectangular.

    Round ducts, of 6 in for supply and 14 in for return, lose more than the label says because their outside is larger
    than their inside. The usual shares are OpenStudio-HPXML's.
    """
    radius, usual = (3 * INCH, 0.25) if side == "supply" else (7 * INCH, 1.0)
    outer = 1 + label * _CONDUCTIVITY / radius
    round_duct = _INNER_FILM + radius * np.log(outer) / _CONDUCTIVITY + _OUTER_FILM / outer
    share = usual if rectangular is None else rectangular
    return np.maximum(1 / (share / (label + R_VALUE) + (1 - share) / round_duct), _BARE)

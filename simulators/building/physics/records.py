"""The records that the kernel works on. Each field is one row of memory, with a number for each of `LANES` houses.

Conductances are in W/K and capacities in Wh/K, so that with a step of an hour they add. Temperatures are in °C and
heat flows in W. Moisture is in K: the rise in the air's temperature that would hold as much heat as its vapour does.
"""

import numpy as np

LANES = 64  # houses in a call: their state stays in the processor's nearest caches
VECTOR = 8  # houses in a vector register


def _record(*names: str) -> np.dtype:
    """The first house's record. Its fields lie a row apart, and each further house's begins one number later."""
    ends = 4 * LANES * np.arange(len(names) + 1)
    layout = {"names": names, "formats": [np.float32] * len(names), "offsets": ends[:-1], "itemsize": ends[-1]}
    return np.dtype(layout, align=True)  # type: ignore[call-overload]


ROW = _record("value")

ZONE = _record(  # the air of one space
    "capacity",
    "convected",  # gains that warm the air
    "radiated",  # gains that the surfaces share
    "sun",  # that falls on its surfaces
    "stack",  # infiltration is √(stack·|ΔT| + wind)
    "wind",
    "supply",  # of fans that blow in
    "exhaust",
    "balanced",  # of balanced fans, less what they recover
    "air",
    # Worked out each hour:
    "duct_heat",  # what ducts gave it in the hour before is duct_heat − duct_conductance·air
    "duct_conductance",
    "duct_exhaust",  # air that leaking ducts drew in from outside in the hour before
    "before",  # the air's temperature an hour ago
    "infiltration",
    "exchange",  # infiltration and fans
    *("aa", "ar", "rr", "ab", "rb"),  # aa·air − ar·radiant = ab + heat, and rr·radiant − ar·air = rb
)

ELEMENT = _record(  # surfaces of one kind, with a node at their inner face and one in their core
    "beyond",  # the temperature on the far side, to which that of a linked node is added
    "resistance",  # from the core to there, K/W
    "inner",  # from the core to the face
    "core_capacity",
    "face_capacity",
    "sun_share",
    "colder",  # natural convection is colder·|ΔT|^⅓ for a face colder than the air
    "warmer",
    "radiative",
    "face",
    "core",
    # Worked out each hour:
    *("f0", "f1", "f2", "c0", "c1"),  # face = f0 + f1·air + f2·radiant, and core = c0 + c1·face
    *("last_face", "last_core", "loss", "stored"),  # only on request
)

SOIL = _record(  # two layers behind an element in the ground
    *("upper", "lower", "upper_rate", "lower_rate"),  # their temperatures, and one over their capacities
    "between",
    "outward",
    "beyond",
)

ROOM = _record(  # the controls and the moisture of the living space
    "outdoor_moisture",
    *("heating_setpoint", "cooling_setpoint"),
    *("heated", "cooled"),  # 1 or 0
    "comfort",  # the temperature that open windows aim at
    *("open_stack", "open_wind"),  # as a zone's stack and wind, for open windows
    *("cooling_fan", "cooling_fan_power"),
    "airing",  # the most that can be let in to hold the cooling setpoint
    "moisture_capacity",
    "latent",  # gains
    "unrecovered",  # the conductance for moisture of balanced fans, beyond that for heat
    "saturation",  # on a coil, air of enthalpy h is saturated at saturation + saturation_slope·h
    "saturation_slope",
    "moisture",
    # Worked out each hour:
    "heating",  # that reaches the rooms
    "cooling",
    "heating_on",  # 1 or 0
    *("infiltration_loss", "ventilation_loss", "airing_loss"),
    "stored",  # in its air
    "cooling_fan_use",
    "dried",  # latent heat that coils take out
)

SYSTEM = _record(  # a heating or cooling system with its backup
    *("heating_share", "cooling_share"),
    "unmet",  # demand that it has yet to meet, Wh
)

DUCTS = _record(
    "outside",  # the temperature around them, to which the zones' shares of theirs are added
    # Worked out each hour:
    "around",
    *("heat", "conductance"),
)

STAGE = _record(  # what one more step of output adds, at full use
    "output",  # heat or cooling at the unit
    "kept",  # the same, less what the ducts would lose in a space as warm as the rooms
    "conductance",  # of the ducts, by which they lose more
    "exhaust",
    "power",
    "auxiliary",  # fans and pumps
    "cycling",  # the loss of efficiency at next to no load
    *("min_outdoor", "max_outdoor"),  # it runs from the first up to the second
    "max_use",  # 1, or no limit for the last stage
    "deferred",  # demand that it leaves for later hours, Wh
    "sign",  # 1 for heating and −1 for cooling
    "coil_drop",  # of enthalpy, from the rooms' air to the coil's surface, K
    "wet_gain",  # of capacity with the enthalpy of the rooms' air, 1/K
    # Worked out each hour:
    *("load", "fuel", "auxiliary_use", "duct_loss"),
)

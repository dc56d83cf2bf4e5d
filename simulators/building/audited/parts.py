"""A house described by its parts in a study file, for an auditor who has no HPXML.

A bare number is in the study's units, and text names its own. What is left out is that of a usual detached home: a
box half as long again as it is wide. Areas of walls include their windows.
"""

from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from simulators.suggest import suggest

type Amount = float | str
_LOWER = BeforeValidator(lambda raw: raw.strip().lower() if isinstance(raw, str) else raw)
_SEVERAL = BeforeValidator(lambda raw: raw if isinstance(raw, list | tuple) else [raw])
type Fuel = Annotated[Literal["electricity", "gas", "oil", "propane", "wood"], _LOWER]
type Facing = Annotated[
    Literal["north", "northeast", "east", "southeast", "south", "southwest", "west", "northwest"], _LOWER
]
type Where = Annotated[Literal["living space", "attic", "basement", "crawlspace", "outside"], _LOWER]


class _Part(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, raw: object) -> object:
        for key in (key for key in raw if key not in cls.model_fields) if isinstance(raw, Mapping) else ():
            raise ValueError(f"unknown key '{key}'. {suggest(str(key), cls.model_fields, most=None)}")
        return raw


class Attic(_Part):
    """What is over the top floor."""

    type: Annotated[Literal["vented", "unvented", "cathedral", "flat roof", "neighbour"], _LOWER] = "vented"
    insulation: Amount | None = None
    """As labelled, such as "R-19"."""
    area: Amount | None = None
    """Of the ceiling. Entries with none share the rest of the footprint."""


class Wall(_Part):
    """Walls above grade."""

    insulation: Amount | None = None
    area: Amount | None = None
    """With its windows. Entries with none share the rest of the box."""
    facing: Facing | None = None
    next_to: Annotated[Literal["outside", "garage", "neighbour"], _LOWER] = "outside"
    masonry: bool = False


class Windows(_Part):
    """Windows of one make that face one way, or every way alike."""

    area: Amount | None = None
    u_value: Amount | None = None
    shgc: Amount = 0.56
    facing: Facing | None = None


class Foundation(_Part):
    """What is under the lowest floor. A heated basement counts in the floor area."""

    type: Annotated[
        Literal[
            "slab", "heated basement", "unheated basement", "vented crawlspace", "unvented crawlspace", "neighbour"
        ],
        _LOWER,
    ] = "slab"
    insulation: Amount = 0.0
    """On its walls, or on a slab's edge."""
    floor_insulation: Amount = 0.0
    """In the floor over it."""


class Heating(_Part):
    """One heating system."""

    type: Annotated[
        Literal["furnace", "boiler", "stove", "baseboard", "heat pump", "mini-split", "ground heat pump"], _LOWER
    ] = "furnace"
    fuel: Fuel | None = None
    efficiency: Amount | None = None
    """Such as "80 AFUE" or "8.5 HSPF2"."""
    share: Amount | None = None
    capacity: Amount | None = None


class Cooling(_Part):
    """One air conditioner, or the cooling side of a heat pump."""

    type: Annotated[Literal["central", "mini-split", "room", "ground"], _LOWER] = "central"
    efficiency: Amount | None = None
    """Such as "13 SEER"."""
    share: Amount | None = None
    capacity: Amount | None = None


class Ducts(_Part):
    """The ducts of the central systems."""

    place: Where = "attic"
    leakage: Amount | None = None
    """To outside, such as "15%" or "180 CFM25"."""
    insulation: Amount = 0.0


class WaterHeating(_Part):
    """The water heater. Its fuel is by default that of the heating."""

    type: Annotated[Literal["tank", "tankless", "heat pump"], _LOWER] = "tank"
    fuel: Fuel | None = None
    uef: float | None = Field(default=None, gt=0.2, le=6)
    place: Where = "living space"


class Panels(_Part):
    """Solar panels."""

    power: Amount
    facing: Facing | None = None
    tilt: float = Field(25.0, ge=0, le=90)


class Parts(_Part):
    """`[building.parts]`."""

    floor_area: Amount
    """Heated, with a heated basement."""
    storeys: int = Field(1, ge=1, le=6)
    """Above grade."""
    ceiling_height: Amount = "8 ft"
    bedrooms: int = Field(3, ge=0, le=30)
    residents: float | None = Field(None, ge=0, le=50)
    blower_door: Amount | None = None
    """Such as "2400 CFM50"; a bare number is ACH50."""
    attic: Annotated[tuple[Attic, ...], _SEVERAL, Field(min_length=1)] = Field(default_factory=lambda: (Attic(),))
    walls: Annotated[tuple[Wall, ...], _SEVERAL, Field(min_length=1)] = Field(default_factory=lambda: (Wall(),))
    windows: Annotated[tuple[Windows, ...], _SEVERAL] = Field(default_factory=lambda: (Windows(),))
    foundation: Foundation = Field(default_factory=Foundation)
    heating: Annotated[tuple[Heating, ...], _SEVERAL] = Field(default_factory=lambda: (Heating(),))
    cooling: Annotated[tuple[Cooling, ...], _SEVERAL] = ()
    ducts: Ducts | None = None
    """Leave out if there are none outside the living space."""
    water_heater: WaterHeating = Field(default_factory=WaterHeating)
    cooking_fuel: Fuel = "electricity"
    dryer_fuel: Fuel = "electricity"
    led_share: Amount = 0.6
    """Of the lamps."""
    solar: Annotated[tuple[Panels, ...], _SEVERAL] = ()

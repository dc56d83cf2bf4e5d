"""The parts of a house, in SI units: m, m², m³/s, W, °C, and degrees clockwise from north.

Any `Number` may be an (m,) array, which makes the house a batch of m houses with the same parts. Factors and measures
are therefore functions from `House` to `House`, written with `dataclasses.replace`. A field that is None follows from
the rest of the house: `defaults.complete` fills it in.

Unless another source is named, a default is that of OpenStudio-HPXML (docs/source/workflow_inputs.rst), which takes
most of its own from ANSI/RESNET/ICC 301.
"""

from dataclasses import dataclass
from enum import StrEnum
from itertools import pairwise
from typing import Literal

import numpy as np

type Number = float | np.ndarray
type Origin = Literal["measured", "stated", "assumed"]
type Speeds = Literal["single", "two", "variable"]
type Terrain = Literal["open", "rural", "suburban", "city"]

ELECTRICITY = "electricity"


class Place(StrEnum):
    """What lies on either side of a surface, or around a duct or an appliance."""

    LIVING = "living space"  # all that is heated, a conditioned basement included
    VENTED_ATTIC = "vented attic"
    UNVENTED_ATTIC = "unvented attic"
    BASEMENT = "unheated basement"
    VENTED_CRAWLSPACE = "vented crawlspace"
    UNVENTED_CRAWLSPACE = "unvented crawlspace"
    GARAGE = "garage"
    OUTSIDE = "outside"
    GROUND = "ground"
    NEIGHBOUR = "neighbouring dwelling"  # as warm as the living space
    HEATED_COMMON = "heated common space"  # halfway to outside, and at least 20 °C
    BUFFER = "unheated common space"  # halfway to outside, and at least 10 °C
    NON_FREEZING = "non-freezing space"  # as outside, but at least 4.4 °C
    EXTERIOR_WALL = "exterior wall"  # halfway to outside


ATTICS = (Place.VENTED_ATTIC, Place.UNVENTED_ATTIC)
UNHEATED = (*ATTICS, Place.BASEMENT, Place.VENTED_CRAWLSPACE, Place.UNVENTED_CRAWLSPACE, Place.GARAGE)
"""The places that have a temperature of their own, if some surface faces them."""


@dataclass(frozen=True, kw_only=True)
class Space:
    """An unheated space. Its vents are given by `leakage_area` or by `air_changes`; the two add."""

    place: Place
    floor_area: Number | None = None
    volume: Number | None = None
    leakage_area: Number | None = None  # of its vents, for each m² of its floor (HPXML's SLA)
    air_changes: Number | None = None  # an hour, whatever the weather


@dataclass(frozen=True, kw_only=True)
class Surface:
    """An opaque part with air on both sides. A "ceiling" has `outside` above it, and a "floor" has it below.

    A floor whose `outside` is the ground has a U-value that includes the ground; `Slab` works that out instead.
    """

    kind: Literal["wall", "rim joist", "door", "roof", "ceiling", "floor"]
    area: Number  # less its windows, skylights and doors
    u_value: Number  # W/m²K from air to air, with framing and both films
    inside: Place = Place.LIVING
    outside: Place = Place.OUTSIDE
    azimuth: float | None = None  # None: a quarter faces each of north, east, south and west
    tilt: float = 0.0  # of a roof, in degrees from level
    absorptance: Number = 0.7  # solar
    emittance: float = 0.9
    construction: Literal["frame", "masonry"] = "frame"  # masonry: concrete, blocks, brick, stone or logs
    radiant_barrier: bool = False  # on the face towards an attic
    name: str = ""


@dataclass(frozen=True)
class Overhang:
    """A level shade as wide as the wall. `top` and `bottom` are the distances from it down to the window's edges."""

    depth: float
    top: float
    bottom: float


@dataclass(frozen=True, kw_only=True)
class Window:
    """A window, or a skylight if its tilt is under 60°. The U-value and SHGC are the rated ones, frame included."""

    area: Number
    u_value: Number
    shgc: Number
    azimuth: float | None = None  # None: a quarter faces each of north, east, south and west
    tilt: float = 90.0
    inside: Place = Place.LIVING
    winter_sun: Number = 1.0  # the share of the sun that blinds, screens and trees let through
    summer_sun: Number = 1.0
    overhang: Overhang | None = None
    operable: Number = 0.67  # the share of the area that is in windows which open
    name: str = ""


@dataclass(frozen=True)
class Layer:
    """Insulation on a foundation wall, from `top` to `bottom` below the top of the wall. None is the wall's foot."""

    resistance: Number  # m²K/W
    top: float = 0.0
    bottom: float | None = None
    side: Literal["exterior", "interior"] = "exterior"


@dataclass(frozen=True, kw_only=True)
class FoundationWall:
    """A wall that stands partly or wholly in the ground. One between two spaces is a masonry `Surface`."""

    area: Number  # above and below grade
    height: float
    depth: float  # of its foot below grade
    inside: Place = Place.LIVING
    resistance: Number = 0.11  # m²K/W of the bare wall, without films or soil: 200 mm of concrete
    finish: Number | None = None  # m²K/W of its lining; None: plasterboard in a heated basement
    insulation: tuple[Layer, ...] = ()
    loss_factor: Number = 1.0  # multiplies the heat that it loses
    name: str = ""

    def bands(self, *cuts: float) -> list[tuple[float, float, Number]]:
        """The top, the foot and the insulation's resistance of each band that is evenly insulated and has no cut."""
        spans = [(each.top, self.height if each.bottom is None else each.bottom, each) for each in self.insulation]
        edges = np.unique(np.clip([0, self.height, *cuts, *(at for span in spans for at in span[:2])], 0, self.height))
        return [
            (top, foot, sum(layer.resistance for first, last, layer in spans if first <= top < last))
            for top, foot in pairwise(edges.tolist())
        ]


@dataclass(frozen=True, kw_only=True)
class Slab:
    """A floor that lies on the ground. Resistances are in m²K/W."""

    area: Number
    perimeter: Number  # the length of its edge that faces outside or the soil
    inside: Place = Place.LIVING
    depth: float | None = None  # below grade; None: that of the foundation walls of its place
    thickness: float = 0.1  # of concrete; 0 for bare earth
    cover_resistance: Number = 0.0  # carpet, averaged over the whole floor
    under_resistance: Number = 0.0
    under_width: float = np.inf  # from the edge inwards
    edge_resistance: Number = 0.0  # upright, around the edge
    edge_depth: float = 0.0
    gap_resistance: Number | None = None  # between its edge and the wall; None: R-5 if it is insulated below
    skirt_resistance: Number = 0.0  # level, in the soil outside
    skirt_width: float = 0.0
    loss_factor: Number = 1.0  # multiplies the heat that it loses
    name: str = ""


@dataclass(frozen=True, kw_only=True)
class Leakage:
    """Air leakage of the living space. Give `flow50` or `air_changes`; the two add."""

    flow50: Number = 0.0  # m³/s to outside at 50 Pa; flow grows with pressure to the power 0.65
    air_changes: Number = 0.0  # an hour in normal use, as a mean over the heating season
    height: float | None = None  # from the lowest to the highest point above grade of the living space
    base_height: float = 0.0  # of a flat's floor above grade
    shelter: Literal["exposed", "normal", "sheltered"] = "normal"
    flue: bool = False  # an open flue or chimney in the living space


@dataclass(frozen=True, kw_only=True)
class Fan:
    """Mechanical ventilation. A "cooling" fan (a whole-house fan) runs only when outside air can cool the house."""

    kind: Literal["exhaust", "supply", "balanced", "cooling"]
    flow: Number  # m³/s while it runs
    power: Number = 0.0  # W while it runs
    hours: float = 24.0  # a day
    start: float | None = None  # the hour at which it starts; None: spread over the day
    heat_recovery: Number = 0.0  # of the temperature difference (HPXML's adjusted sensible recovery efficiency)
    moisture_recovery: Number = 0.0
    name: str = ""


@dataclass(frozen=True, kw_only=True)
class Duct:
    """A run of duct outside the living space. Runs inside it lose nothing, and may be left out."""

    side: Literal["supply", "return"]
    place: Place
    area: Number
    resistance: Number  # m²K/W, effective: with films, and for round ducts less than the insulation's label


@dataclass(frozen=True, kw_only=True)
class Distribution:
    """Ducts or pipes, which systems refer to by `name`. Leaks are those to outside, and the two forms add."""

    name: str
    ducts: tuple[Duct, ...] = ()
    supply_leak25: Number = 0.0  # m³/s at 25 Pa
    return_leak25: Number = 0.0
    supply_leak_share: Number = 0.0  # of the air handler's flow
    return_leak_share: Number = 0.0
    heating_efficiency: Number = 1.0  # a stated distribution system efficiency, for use in place of ducts
    cooling_efficiency: Number = 1.0


@dataclass(frozen=True, kw_only=True)
class Heater:
    """Heat from a fuel or from resistance. "stove" is any heater that stands in the room, or a fireplace.

    A "seasonal" heater is known only by its seasonal efficiency, fans included. Above 1 it is a heat pump.
    """

    kind: Literal["furnace", "boiler", "stove", "resistance", "seasonal"]
    fuel: str  # the meter's name
    efficiency: Number  # AFUE, or heat over fuel
    share: Number = 1.0  # of the house's demand
    capacity: Number | None = None  # W of heat; None: ample
    distribution: str | None = None
    auxiliary_power: Number | None = None  # W of its fan or pump at full output
    brushless: bool | None = None  # the motor of a furnace's fan
    pilot: Number = 0.0  # W of fuel, all year
    name: str = ""


@dataclass(frozen=True, kw_only=True)
class HeatPump:
    """The heating side of a heat pump. If it cools too, the house also has a `Cooler` of the same `name`."""

    kind: Literal["air", "mini-split", "room", "ground"]
    efficiency: Number  # W/W: HSPF (not HSPF2) over 3.412 for "air" and "mini-split", else the rated COP
    share: Number = 1.0
    capacity: Number | None = None  # W at 8.3 °C (47 °F), or as rated for "ground"; None: sized for the design load
    cold_capacity: Number | None = None  # capacity at −8.3 °C (17 °F) over that at 8.3 °C
    speeds: Speeds | None = None
    distribution: str | None = None
    backup: Heater | None = None  # its share is ignored. None: resistance heaters make up any shortfall
    compressor_lockout: Number | None = None  # °C outside, below which the compressor is off
    backup_lockout: Number | None = None  # °C above which the backup is off. A switch-over temperature sets both
    auxiliary_power: Number | None = None  # W of its indoor fan, and of a ground loop's pump, at full output
    name: str = ""


@dataclass(frozen=True, kw_only=True)
class Cooler:
    """An air conditioner, or the cooling side of a heat pump. A "seasonal" one is known only by its seasonal COP."""

    kind: Literal["central", "mini-split", "room", "ground", "seasonal"]
    efficiency: Number  # W/W: SEER (not SEER2) over 3.412 for "central" and "mini-split", else EER over 3.412
    share: Number = 1.0
    capacity: Number | None = None  # W at 35 °C (95 °F); None: sized for the design load
    speeds: Speeds | None = None
    distribution: str | None = None
    auxiliary_power: Number | None = None  # W of its indoor fan, and of a ground loop's pump, at full output
    name: str = ""


@dataclass(frozen=True)
class Setback:
    """A daily period in which a thermostat is moved by `change` K: down for heating, up for cooling."""

    change: Number = 0.0
    start: Number = 23.0
    end: Number = 6.0
    weekends: bool = False  # it also lasts all Saturday and Sunday


@dataclass(frozen=True, kw_only=True)
class Thermostat:
    """The setpoints, °C. Offsets are K added in each hour: 24 numbers, or 48 for weekdays and then weekends."""

    heating: Number = 20.0
    cooling: Number = 25.56
    setback: Setback = Setback()
    setup: Setback = Setback(0.0, 9.0, 15.0)
    heating_offsets: tuple[float, ...] = ()
    cooling_offsets: tuple[float, ...] = ()
    ceiling_fan_offset: Number = 0.0  # K added to `cooling` in months that average over 17.2 °C (63 °F)
    heating_season: tuple[int, int] = (1, 366)  # the first and last day of the year on which the heating may run
    cooling_season: tuple[int, int] = (1, 366)


@dataclass(frozen=True, kw_only=True)
class Airing:
    """Windows opened to cool the house, beside what `Window.operable` allows."""

    days: float = 3.0  # a week, on which operable windows may be opened
    air_changes: Number = 0.0  # an hour at most, on any day, to hold the cooling setpoint


@dataclass(frozen=True, kw_only=True)
class Flow:
    """Power of `scale` × `profile` W, which a meter supplies, or which warms a place, or both.

    Attributes:
        profile: (hours,), aligned with the weather's rows and shared by the whole batch. Power that is no single
            product, such as a + b × mains temperature, is several flows.
        fuel: The meter; None for heat alone, such as that of people.
        sensible, latent: The shares that end in `place` as heat and as moisture. They may be negative.
        radiant: The share of the sensible heat that is radiated.
    """

    end_use: str
    scale: Number
    profile: np.ndarray
    fuel: str | None = None
    sensible: Number = 0.0
    latent: Number = 0.0
    radiant: float = 0.6
    place: Place = Place.LIVING

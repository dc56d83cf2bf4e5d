"""A house, or a batch of houses, made of `components` and `uses`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from simulators.building.components import (
    Airing,
    Cooler,
    Distribution,
    Fan,
    FoundationWall,
    Heater,
    HeatPump,
    Leakage,
    Number,
    Origin,
    Slab,
    Space,
    Surface,
    Terrain,
    Thermostat,
    Window,
)
from simulators.building.uses import Load, SolarArray, WaterHeater


@dataclass(frozen=True, kw_only=True)
class House:
    """One dwelling, or a batch of them.

    Attributes:
        heat_capacity: J/K for each m² of floor, of everything that the rooms' air can reach within a day. None: that
            of the surfaces' constructions, with partitions and furniture.
        internal_area: Both faces of partitions and inner floors.
        insulated_deck: The unvented attic is insulated at its roof, which then counts as the top of the house.
        solar: Their flows are generation, which is kept apart from use.
        not_modelled: For each thing that uses energy and is left out, its name and its meter.
        origins: How values were obtained, by the name of the factor that scales them.
    """

    floor_area: Number
    volume: Number
    storeys: Number = 1.0  # above grade
    bedrooms: float = 3.0
    terrain: Terrain = "suburban"
    soil_conductivity: Number = 1.73  # W/mK
    heat_capacity: Number | None = None
    internal_area: Number | None = None
    insulated_deck: bool = False
    spaces: tuple[Space, ...] = ()
    surfaces: tuple[Surface, ...] = ()
    windows: tuple[Window, ...] = ()
    foundation_walls: tuple[FoundationWall, ...] = ()
    slabs: tuple[Slab, ...] = ()
    leakage: Leakage = field(default_factory=Leakage)
    fans: tuple[Fan, ...] = ()
    airing: Airing = field(default_factory=Airing)
    distributions: tuple[Distribution, ...] = ()
    heating: tuple[Heater | HeatPump, ...] = ()
    cooling: tuple[Cooler, ...] = ()
    thermostat: Thermostat = field(default_factory=Thermostat)
    water_heaters: tuple[WaterHeater, ...] = ()
    loads: tuple[Load, ...] = ()
    solar: tuple[SolarArray, ...] = ()
    not_modelled: Mapping[str, str] = field(default_factory=dict)
    origins: Mapping[str, Origin] = field(default_factory=dict)

    @cached_property
    def size(self) -> int:
        """The number of houses in the batch."""
        return np.broadcast_shapes((1,), *{array.shape for array in _arrays(self)})[0]


def _arrays(part: object) -> Iterator[np.ndarray]:
    """Every array in a part. Parts therefore keep their fixed tables in tuples."""
    for each in part if isinstance(part, tuple) else vars(part).values():
        if each is None or isinstance(each, float | str):
            continue
        if isinstance(each, np.ndarray):
            yield each
        elif hasattr(each, "__dataclass_fields__") or (isinstance(each, tuple) and each and not np.isscalar(each[0])):
            yield from _arrays(each)

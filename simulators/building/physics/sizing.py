"""Steady heat loss, design loads, and the capacity of equipment that states none."""

from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np

from simulators.building.climate import ROOM, Climate
from simulators.building.components import Cooler, Heater, HeatPump, Number, Place
from simulators.building.house import House
from simulators.building.physics.air import living_air, space_air
from simulators.building.physics.envelope import CONVECTIVE_SUN, Element, Envelope, place_temperature
from simulators.building.physics.signals import Signal, Value

PATHS = ("walls", "roof", "floor", "foundation_walls", "windows", "infiltration", "ventilation")
_DESIGN_SHARE = 0.01  # of the hours are colder than the design temperature, and as many warmer in summer
_MARGIN = 1.25  # for ducts and for warming up
_USUAL_GAINS = 5.0  # W/m²


@dataclass(frozen=True)
class HeatLoss:
    """The steady loss of each house of a batch.

    Attributes:
        paths: W/K by path, from the living space to outside. An unheated space is in series with the surfaces that
            face it, and air exchange is its mean over the heating season.
        design_load: W at the heating setpoint with no gains, the ground at its coldest and the air at
            `design_temperature`, which 1% of the weather's hours fall below. Ducts are left out.
    """

    paths: dict[str, np.ndarray]
    design_load: np.ndarray
    design_temperature: float

    @property
    def coefficient(self) -> np.ndarray:
        """The sum of the paths, W/K."""
        return np.sum(list(self.paths.values()), axis=0)


def _infiltration(zone: dict[str, Value], difference: np.ndarray, site: Climate) -> Number:
    """The mean over the heating season, from the mean of each term's own flow."""
    stack, wind = (Signal() + zone[name] for name in ("stack", "wind"))
    terms = [(stack.constant, difference), *((weight, series * difference) for weight, series in stack.terms)]
    means = [w * np.average(np.sqrt(s), weights=site.heating_season) ** 2 for w, s in (*terms, *wind.terms)]
    return np.sqrt(sum(means))


def _mean(zone: dict[str, Value], name: str, site: Climate) -> Number:
    return (Signal() + zone[name]).mean(site.heating_season)


def heat_loss(house: House, site: Climate, envelope: Envelope) -> HeatLoss:
    """Of a completed house."""
    difference, design = np.abs(ROOM - site.air), float(np.quantile(site.air, _DESIGN_SHARE))
    through: dict[Place, Number] = {Place.OUTSIDE: 1.0, Place.GROUND: 1.0, Place.LIVING: 0.0}
    for space in house.spaces:
        air, own = space_air(house, space, site), envelope.elements[space.place]
        outward = _infiltration(air, difference / 3, site) + _mean(air, "balanced", site)
        outward += sum(each.rated for each in own if each.outside != Place.LIVING)
        through[space.place] = outward / (outward + sum(each.rated for each in own if each.outside == Place.LIVING))

    paths: dict[str, Number] = dict.fromkeys(PATHS, 0.0)
    spared: Number = 0.0  # W less are lost because the ground is warmer than the air
    for each in envelope.elements[Place.LIVING]:
        if each.outside not in through:
            beyond = place_temperature(each.outside, site).mean(site.heating_season)
            outdoors = np.average(site.air, weights=site.heating_season)
            through[each.outside] = np.clip((ROOM - beyond) / max(ROOM - outdoors, 1.0), 0, 1)
        if each.path:
            paths[each.path] += each.rated * through[each.outside]
        if each.outside == Place.GROUND:
            spared += each.rated * (_coldest_ground(each, site) - design)

    air = living_air(house, site)
    natural = _infiltration(air, difference, site)
    supply, exhaust = _mean(air, "supply", site), _mean(air, "exhaust", site)
    paths["infiltration"] = natural**2 / (natural + np.abs(supply - exhaust) + 1e-12)
    paths["ventilation"] = np.maximum(supply, exhaust) + _mean(air, "balanced", site)
    load = np.maximum(sum(paths.values()) * (house.thermostat.heating - design) - spared, 0)
    size = house.size
    return HeatLoss({name: w + np.zeros(size) for name, w in paths.items()}, load + np.zeros(size), design)


def _coldest_ground(element: Element, site: Climate) -> Number:
    if (c := element.contact) is None:
        return site.air_wave[0] - 0.5 * abs(site.air_wave[1])
    return c.mean_temperature(site) - np.abs(site.ground_wave[1] * c.yearly) / c.steady


class Sizing:
    """Capacities for a completed house.

    Attributes:
        storage: The heat capacity of the living space, Wh/K.
    """

    def __init__(self, house: House, site: Climate, envelope: Envelope) -> None:
        self._house, self._site, self._envelope = house, site, envelope
        living = envelope.elements[Place.LIVING]
        self.storage = cast(Number, envelope.air_capacity + sum(each.capacity for each in living) / 3600)

    @cached_property
    def _loss(self) -> HeatLoss:
        return heat_loss(self._house, self._site, self._envelope)

    @cached_property
    def _cooling(self) -> Number:
        """The design cooling load, of which a quarter is moisture."""
        house, air = self._house, self._site.air
        hot = float(np.quantile(air, 1 - _DESIGN_SHARE))
        sun = (1 - CONVECTIVE_SUN) * self._envelope.sun[Place.LIVING].mean((air >= hot).astype(float))
        conducted = self._loss.coefficient * np.maximum(hot - house.thermostat.cooling, 0)
        return (conducted + sun + _USUAL_GAINS * house.floor_area) / 0.75

    def capacity(self, system: Heater | HeatPump | Cooler) -> Number:
        """W, as stated or for its share of the design load. A heat pump is sized for the larger of the two loads."""
        if system.capacity is not None:
            return np.maximum(system.capacity, 1.0)
        if system.kind == "seasonal" and system.distribution is None:
            return 1e3 * self._house.floor_area
        if isinstance(system, Heater):
            owner = next((each for each in self._house.heating if getattr(each, "backup", None) is system), system)
            return np.maximum(_MARGIN * owner.share * self._loss.design_load, 1.0)
        pumps = [each for each in self._house.heating if isinstance(each, HeatPump) and each.name == system.name]
        coolers = [each for each in self._house.cooling if each.name == system.name]
        heated = system.share if isinstance(system, HeatPump) else sum(each.share for each in pumps)
        cooled = system.share if isinstance(system, Cooler) else sum(each.share for each in coolers)
        return np.maximum(_MARGIN * np.maximum(heated * self._loss.design_load, cooled * self._cooling), 1.0)

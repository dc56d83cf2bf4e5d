"""Water heaters, and the hot water that is drawn from them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np

from simulators.building.climate import Climate
from simulators.building.components import Flow, Number, Place
from simulators.building.uses.ambient import TAP_TEMPERATURE, mains_temperature, relative_rise, space_temperature
from simulators.building.uses.collectors import Collector
from simulators.building.uses.profiles import HOT_WATER, Profile, hourly_level

WATER_HEAT = 4165 / 86400  # W/K for a litre a day
RATING_AIR = 19.7  # °C around a water heater in the US test
_DRAIN_TEMPERATURE = 36.1  # °C
_SENSIBLE = 0.88  # of the heat that a heat pump takes from the air; the rest is moisture
_MIN_COMPRESSOR_AIR = 5.6  # °C: in colder air a heat-pump water heater uses its elements


@dataclass(frozen=True)
class HotWater:
    """What the household draws from all its water heaters together.

    Attributes:
        mixed: At taps and showers, at 40.6 °C, with what runs to waste, litres a day.
        hot: By appliances, at the heater's setpoint, litres a day.
        heat: Further heat drawn, as a yearly mean in W, where the use is known only as energy.
        distribution: Fuel with this home's pipes over fuel with usual ones.
        recovered: The share of the way from the mains to the drain (36.1 °C) by which a drain's exchanger warms it.
    """

    mixed: Number = 0.0
    hot: Number = 0.0
    heat: Number = 0.0
    distribution: Number = 1.0
    recovered: float = 0.0
    profile: Profile = HOT_WATER


@dataclass(frozen=True)
class WaterHeater:
    """A tank, a tankless heater, a boiler's coil or tank, or a heat pump.

    Attributes:
        efficiency: Heat into the water for a unit of fuel; for a heat pump, its COP in air at `RATING_AIR`.
        standby: Heat lost from the tank, W/K.
        share: Of `water`.
        setpoint: °C.
        to_place: The share of the standby loss that stays in `place`; the rest goes up the flue.
        solar_share: Of its heat that solar collectors supply, where that is stated.
        collector: Solar collectors whose share is to be worked out.
        boiler: The name of the boiler that heats it, if one does.
    """

    name: str
    fuel: str
    efficiency: Number
    standby: Number = 0.0
    heat_pump: bool = False
    water: HotWater = HotWater()
    share: Number = 1.0
    setpoint: float = 51.7
    place: Place = Place.LIVING
    to_place: Number = 1.0
    solar_share: Number = 0.0
    collector: Collector | None = None
    boiler: str | None = None

    def flows(self, site: Climate) -> Iterator[Flow]:
        """Fuel for the heat that is drawn and the heat that the tank loses, and what both do to the heater's place."""
        water = self.water
        mains, _ = mains_temperature(site)
        inlet = mains + water.recovered * (_DRAIN_TEMPERATURE - mains)
        to_tap, to_setpoint = (max(min(end, self.setpoint) - inlet, 0) for end in (TAP_TEMPERATURE, self.setpoint))
        drawn = self.share * (water.heat + WATER_HEAT * (water.mixed * to_tap + water.hot * to_setpoint))
        flow = partial(Flow, end_use="hot_water", place=self.place, radiant=0.0)
        if self.collector:
            yield from self._solar_savings(self.collector, drawn, site)
        for heat, kept, profile in ((drawn, 0.0, water.profile), (self.standby, self.to_place, None)):
            if not np.any(heat):
                continue
            need, pumped, elements = _shapes(site, profile, self.setpoint, self.place)
            size = heat * (1 - self.solar_share) * water.distribution
            kept = kept / water.distribution
            if not self.heat_pump:
                yield flow(scale=size / self.efficiency, profile=need, fuel=self.fuel, sensible=kept * self.efficiency)
                continue
            # The place gives the water all the heat that electricity does not.
            powered: dict[str, Any] = {"fuel": self.fuel, "sensible": _SENSIBLE, "latent": 1 - _SENSIBLE}
            yield flow(scale=size, profile=need, sensible=kept - _SENSIBLE, latent=_SENSIBLE - 1)
            yield flow(scale=size / self.efficiency, profile=pumped, **powered)
            if elements.any():
                yield flow(scale=size, profile=elements, **powered)

    def _solar_savings(self, collector: Collector, drawn: Number, site: Climate) -> Iterator[Flow]:
        """The fuel that the sun saves in each month, as a negative use."""
        draws, losses = (_shapes(site, each, self.setpoint, self.place) for each in (self.water.profile, None))
        for month in np.unique(site.month):
            hours = site.month == month
            share = collector.share(
                month, drawn * draws[0][hours].mean() + self.standby * losses[0][hours].mean(), self.setpoint, site
            )
            for heat, shapes in ((drawn, draws), (self.standby, losses)):
                saved = -share * heat * self.water.distribution / self.efficiency
                yield Flow(end_use="hot_water", scale=saved, profile=hours * shapes[self.heat_pump], fuel=self.fuel)


@lru_cache(maxsize=32)
def _shapes(
    site: Climate, profile: Profile | None, setpoint: float, place: Place
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The heat needed, for draws on a profile or else for a tank's loss of 1 W/K; then the parts of it that a heat
    pump meets with its compressor, over its relative COP, and with its elements."""
    air = space_temperature(site, place)
    need = hourly_level(site, profile, Place.LIVING) * relative_rise(site) if profile else np.maximum(setpoint - air, 0)
    # A fixed share of Carnot's COP, for a coil at 50 °C in the tank and one 10 K below the air.
    relative_cop = (50 - (RATING_AIR - 10)) / (50 - (np.minimum(air, 35) - 10))
    running = air > _MIN_COMPRESSOR_AIR
    return need, need * running / relative_cop, need * ~running

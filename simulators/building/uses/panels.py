"""What solar panels make, by the PVWatts method (Dobos 2014) as pvlib implements it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

import numpy as np

from simulators.building.climate import Climate, Sunlight
from simulators.building.components import ELECTRICITY, Flow, Number

_DC_TO_AC = 1.1  # PVWatts's ratio of the panels' rating to the inverter's


@dataclass(frozen=True)
class SolarArray:
    """Photovoltaic panels that face one way.

    Attributes:
        power: Rated direct-current power, W.
        azimuth: Degrees clockwise from north; None faces the equator.
        tilt: Degrees from level.
        losses: The share lost to dirt, shade, wiring and age. The default is PVWatts's.
        inverter: Its rated efficiency.
        temperature_coefficient: Change of power with the cells' temperature, 1/K.
    """

    name: str
    power: Number
    azimuth: float | None = None
    tilt: float = 25.0
    losses: Number = 0.14
    inverter: Number = 0.96
    temperature_coefficient: float = -0.0037
    on_roof: bool = True
    tracking: Literal["fixed", "1-axis", "1-axis backtracked", "2-axis"] = "fixed"

    def flows(self, site: Climate) -> Iterator[Flow]:
        """Its alternating-current power in each hour."""
        shape = _output(site, replace(self, name="", power=1.0, losses=0.0, inverter=1.0))
        size = self.power * (1 - self.losses) * self.inverter
        yield Flow(end_use="solar", scale=size, profile=shape, fuel=ELECTRICITY)


def light_on(site: Climate, facing: float | None, tilt: float, tracking: str = "fixed") -> Sunlight:
    """The light on a panel. With no `facing`, it faces the equator."""
    from pvlib.tracking import singleaxis

    if facing is None:
        facing = 180.0 if site.weather.latitude >= 0 else 0.0
    if tracking == "fixed":
        return site.sunlight(tilt, facing)
    zenith, azimuth = site.sun_path[:2]
    if tracking == "2-axis":
        return site.sunlight(zenith, azimuth)
    turned = singleaxis(zenith, azimuth, tilt, facing, 45, "backtracked" in tracking, 0.4)
    return site.sunlight(np.nan_to_num(turned["surface_tilt"]), np.nan_to_num(turned["surface_azimuth"]))


@lru_cache(maxsize=16)
def _output(site: Climate, array: SolarArray) -> np.ndarray:
    """For each watt of rating, before the system's losses and the inverter's rated loss."""
    from pvlib import iam, inverter, pvsystem, temperature

    light = light_on(site, array.azimuth, array.tilt, array.tracking)
    mounting = "close_mount_glass_glass" if array.on_roof else "open_rack_glass_polymer"
    heating = temperature.TEMPERATURE_MODEL_PARAMETERS["sapm"][mounting]
    cells = temperature.sapm_cell(light.total, site.air, site.wind, **heating)
    reflected = light.beam * (1 - iam.physical(light.angle))
    dc = pvsystem.pvwatts_dc(light.total - reflected, cells, 1.0, array.temperature_coefficient)
    usual = SolarArray("", 1.0)  # the inverter's curve and limit are taken at the usual losses
    kept = (1 - usual.losses) * usual.inverter
    return np.nan_to_num(inverter.pvwatts(dc * (1 - usual.losses), 1 / _DC_TO_AC / usual.inverter)) / kept

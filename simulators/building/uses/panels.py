"""What solar panels make, by the PVWatts method (Dobos 2014) as pvlib implements it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

import numpy as np

from simulators.building.house import ELECTRICITY, Flow, House, Number
from simulators.building.physics.climate import sun_path
from simulators.weather import Weather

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

    def flows(self, house: House, weather: Weather) -> Iterator[Flow]:
        """Its alternating-current power in each hour."""
        shape = _output(weather, replace(self, name="", power=1.0, losses=0.0, inverter=1.0))
        size = self.power * (1 - self.losses) * self.inverter
        yield Flow(end_use="solar", scale=size, profile=shape, fuel=ELECTRICITY)


def light_on(
    weather: Weather, facing: float | None, slope: float, tracking: str = "fixed"
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The direct and the diffuse sun on a plane (W/m², by the Perez sky), and the direct sun's angle to its normal."""
    from pvlib import irradiance
    from pvlib.tracking import singleaxis

    zenith, bearing, above, airmass = sun_path(weather)
    tilt: Number = slope
    azimuth: Number = (180.0 if weather.latitude >= 0 else 0.0) if facing is None else facing
    if tracking == "2-axis":
        tilt, azimuth = zenith, bearing
    elif tracking != "fixed":
        turned = singleaxis(zenith, bearing, tilt, azimuth, 45, "backtracked" in tracking, 0.4)
        tilt, azimuth = np.nan_to_num(turned["surface_tilt"]), np.nan_to_num(turned["surface_azimuth"])
    light = irradiance.get_total_irradiance(
        *(tilt, azimuth, zenith, bearing, *(weather.hourly[name].to_numpy(float) for name in ("dni", "ghi", "dhi"))),
        dni_extra=above,
        airmass=airmass,
        albedo=0.2,
        model="perez",
    )
    angle = irradiance.aoi(tilt, azimuth, zenith, bearing)
    return np.nan_to_num(light["poa_direct"]), np.nan_to_num(light["poa_diffuse"]), angle


@lru_cache(maxsize=16)
def _output(weather: Weather, array: SolarArray) -> np.ndarray:
    """For each watt of rating, before the system's losses and the inverter's rated loss."""
    from pvlib import iam, inverter, pvsystem, temperature

    direct, diffuse, angle = light_on(weather, array.azimuth, array.tilt, array.tracking)
    mounting = "close_mount_glass_glass" if array.on_roof else "open_rack_glass_polymer"
    air, wind = (weather.hourly[name].to_numpy(float) for name in ("temp_air", "wind_speed"))
    cells = temperature.sapm_cell(
        direct + diffuse, air, wind, **temperature.TEMPERATURE_MODEL_PARAMETERS["sapm"][mounting]
    )
    dc = pvsystem.pvwatts_dc(direct * iam.physical(angle) + diffuse, cells, 1.0, array.temperature_coefficient)
    usual = SolarArray("", 1.0)  # the inverter's curve and limit are taken at the usual losses
    kept = (1 - usual.losses) * usual.inverter
    return np.nan_to_num(inverter.pvwatts(dc * (1 - usual.losses), 1 / _DC_TO_AC / usual.inverter)) / kept

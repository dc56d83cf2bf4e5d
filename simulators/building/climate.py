"""What the weather means for any house: sun, sky and wind on its surfaces, and the air.

None of it depends on a batch's numbers, so it is worked out once for each site and weather, when first needed.
"""

from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from simulators.building.components import Number, Overhang, Terrain
from simulators.weather import Weather

AIR_HEAT = 1006.0  # J/kgK
KELVIN = 273.15
ROOM = 20.0  # °C, where a nominal room temperature is enough
YEAR = 31_556_952.0  # s
_LATENT_HEAT = 2.45e6  # J/kg
_STEFAN_BOLTZMANN = 5.670374e-8
_HEATING_SEASON = 15.0  # °C: days colder than this make up the heating season
_WARM_MONTH = 17.2  # °C: ceiling fans run in months warmer than this (ANSI/RESNET/ICC 301)
_ALBEDO, _GROUND_ABSORPTANCE = 0.2, 0.9  # EnergyPlus's defaults, for light reflected and for the soil beside a house

# Thickness (m) and exponent of the wind's boundary layer; a weather station stands 10 m up in open country.
_TERRAINS = {"open": (270.0, 0.14), "rural": (270.0, 0.14), "suburban": (370.0, 0.22), "city": (460.0, 0.33)}
_WALL_HEIGHT, _ROOF_HEIGHT, _GROUND_HEIGHT = 2.0, 4.0, 0.3  # m, at which each meets the wind
# The factor on forced convection (EnergyPlus Engineering Reference: medium rough, very smooth, very rough).
_ROUGHNESS, _GLASS_ROUGHNESS, _GROUND_ROUGHNESS = 1.52, 1.0, 2.17

# The SHGC of clear single and double glazing by angle of incidence, and last for diffuse light (ASHRAE Fundamentals,
# glazings 1a and 5a). Only their ratios to the first are used.
_ANGLES = (0, 40, 50, 60, 70, 80, 90)
_GAINS = {True: (0.86, 0.84, 0.82, 0.78, 0.67, 0.42, 0.0, 0.78), False: (0.76, 0.74, 0.71, 0.64, 0.5, 0.26, 0.0, 0.66)}


@dataclass(frozen=True)
class Exposure:
    """The outside of a surface, hour by hour.

    Attributes:
        film: Its resistance to convection and radiation together, m²K/W.
        temperature: That it would take in the shade with no heat from inside, °C.
        sun: Warming by the sun at an absorptance of 1, K.
    """

    film: np.ndarray
    temperature: np.ndarray
    sun: np.ndarray


class Sunlight(NamedTuple):
    """W/m² on a plane in each hour, by the Perez sky, and the angle in degrees between the sun and its normal."""

    beam: np.ndarray
    circumsolar: np.ndarray
    sky: np.ndarray
    ground: np.ndarray
    angle: np.ndarray

    @property
    def total(self) -> np.ndarray:
        return self.beam + self.circumsolar + self.sky + self.ground


class Climate:
    """Hourly series at a site, aligned with the weather's rows.

    Attributes:
        air: Its temperature, °C.
        daily_air: Its mean over the day around each hour.
        wind: At the weather station, m/s.
        room: A nominal indoor temperature, which rises in warm weather, °C.
        heating_season: A weight for each hour: 1 in the season, and next to nothing outside it.
        air_capacity: Of room air at the site's mean pressure, J/m³K.
        outdoor_capacity: Of the outdoor air, J/m³K.
        moisture: The outdoor air's latent heat, as the rise in its temperature that would hold as much, K.
        phase: The time of year, as a unit complex number.
    """

    def __init__(self, weather: Weather, terrain: Terrain) -> None:
        self.weather, self.terrain = weather, terrain
        time = pd.DatetimeIndex(weather.hourly.index)
        self.hour, self.day_of_week, self.day_of_year, self.month = (
            each.to_numpy() for each in (time.hour, time.day_of_week, time.day_of_year, time.month)
        )
        self.weekend = self.day_of_week >= 5
        self.air, self.wind, pressure = (self._column(name) for name in ("temp_air", "wind_speed", "pressure"))
        self.daily_air = weather.hourly["temp_air"].rolling(24, center=True, min_periods=1).mean().to_numpy()
        self.room = np.interp(self.daily_air, [10, 22], [ROOM, 25])
        self.heating_season = (self.daily_air < _HEATING_SEASON) + 1e-9
        self.pressure = float(pressure.mean())
        self.air_capacity = self.pressure / (287.05 * (KELVIN + ROOM)) * AIR_HEAT
        self.outdoor_capacity = pressure / (287.05 * (KELVIN + self.air)) * AIR_HEAT
        self.moisture = saturated(self._column("temp_dew"), pressure)
        self.phase = np.exp(2j * np.pi * (time - pd.Timestamp("2000-07-20")).total_seconds().to_numpy() / YEAR)
        self.exposure, self.glazing_sun = cache(self._exposure), cache(self._glazing_sun)
        self._fixed_sunlight = cache(self.sunlight)

    def _column(self, name: str) -> np.ndarray:
        return self.weather.hourly[name].to_numpy(float)

    def wind_factor(self, height: float) -> float:
        """The wind at a height on this site, over that at the weather station."""
        thickness, exponent = _TERRAINS[self.terrain]
        return 27**0.14 * (height / thickness) ** exponent

    @cached_property
    def warm_months(self) -> np.ndarray:
        """Whether each hour lies in a month in which ceiling fans run."""
        return pd.Series(self.air).groupby(self.month).transform("mean").to_numpy() > _WARM_MONTH

    @cached_property
    def summer(self) -> np.ndarray:
        """Whether each hour lies in the half of the year when blinds are drawn: May to October in the north."""
        return np.isin(self.month, range(5, 11)) == (self.weather.latitude >= 0)

    @cached_property
    def air_wave(self) -> tuple[float, complex]:
        """The air's yearly mean, °C, and the amplitude a of its yearly wave, which is Re(a × `phase`)."""
        return self._yearly_wave(self.air)

    @cached_property
    def ground_wave(self) -> tuple[float, complex]:
        """The same for the surface of the ground, which the sun warms and the sky cools."""
        return self._yearly_wave(self._ground_surface)

    @cached_property
    def ground_anomaly(self) -> np.ndarray:
        """K by which the surface of the ground has been above its yearly wave in the last day."""
        mean, amplitude = self.ground_wave
        excess = pd.Series(self._ground_surface - mean - (amplitude * self.phase).real)
        return excess.rolling(24, min_periods=1).mean().to_numpy()

    @cached_property
    def _ground_surface(self) -> np.ndarray:
        surface = self._film(0.0, self._column("ghi"), _GROUND_HEIGHT, _GROUND_ROUGHNESS, 0.9)
        return surface.temperature + _GROUND_ABSORPTANCE * surface.sun

    @cached_property
    def sunlit_glass_film(self) -> float:
        """The outer film of windows, m²K/W, as a mean weighted by the sun that falls on them and warms them."""
        sun = np.array([self._fixed_sunlight(90.0, facing).total for facing in (0.0, 90.0, 180.0, 270.0)])
        outer = self._film(90.0, sun / 3, _WALL_HEIGHT, _GLASS_ROUGHNESS, 0.84)  # glass absorbs a third as much
        return float(np.average(outer.film, weights=sun.sum(axis=0) + 1e-9))

    def _yearly_wave(self, series: np.ndarray) -> tuple[float, complex]:
        """A wave typical of the latitude, worth a few days of data, settles the fit when the weather spans a season."""
        weight = 10.0
        design = np.vstack(
            [np.column_stack([np.ones(len(series)), self.phase.real, self.phase.imag]), weight * np.eye(3)[1:]]
        )
        mean, cosine, sine = np.linalg.lstsq(design, np.append(series, [weight * 0.25 * self.weather.latitude, 0]))[0]
        return float(mean), complex(cosine, -sine)

    @cached_property
    def sun_path(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The sun's zenith and azimuth in each hour, its irradiance above the atmosphere, and the air mass."""
        from pvlib import atmosphere, irradiance, solarposition

        weather = self.weather
        middles = pd.DatetimeIndex(weather.hourly.index + pd.Timedelta(hours=0.5 - weather.utc_offset), tz="UTC")
        position = solarposition.ephemeris(middles, weather.latitude, weather.longitude)
        # In the hours of sunrise and sunset there is light although the sun is down at mid-hour.
        zenith = np.minimum(position["apparent_zenith"].to_numpy(), 89)
        above = irradiance.get_extra_radiation(middles.day_of_year.to_numpy())
        return zenith, position["azimuth"].to_numpy(), above, atmosphere.get_relative_airmass(zenith)

    def sunlight(self, tilt: Number, facing: Number) -> Sunlight:
        """On a plane, which may turn from hour to hour."""
        from pvlib import irradiance

        zenith, azimuth, above, airmass = self.sun_path
        ghi, dni, dhi = (self._column(name) for name in ("ghi", "dni", "dhi"))
        sky = irradiance.perez(tilt, facing, dhi, dni, above, zenith, azimuth, airmass, return_components=True)
        circumsolar, whole = (np.nan_to_num(sky[part]) for part in ("poa_circumsolar", "poa_sky_diffuse"))
        cosine = irradiance.aoi_projection(tilt, facing, zenith, azimuth)
        ground = irradiance.get_ground_diffuse(tilt, ghi, _ALBEDO)
        rest = np.maximum(whole - circumsolar, 0)
        return Sunlight(np.maximum(dni * cosine, 0), circumsolar, rest, ground, np.degrees(np.arccos(cosine)))

    def _glazing_sun(
        self, tilt: float, facing: float, overhang: Overhang | None, single: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """W/m² that glazing with an SHGC of 1 lets in: in winter, and in summer."""
        zenith, azimuth = self.sun_path[:2]
        light = self._fixed_sunlight(tilt, facing)
        beam, sky = light.beam + light.circumsolar, light.sky
        if overhang and overhang.depth > 0 and overhang.bottom > overhang.top:
            depth, top, bottom = overhang.depth, overhang.top, overhang.bottom
            across = np.tan(np.radians(zenith)) * np.cos(np.radians(azimuth - facing))
            beam = beam * np.clip((bottom - depth / np.maximum(across, 1e-6)) / (bottom - top), 0, 1)
            sky = sky * (np.hypot(depth, bottom) - np.hypot(depth, top)) / (bottom - top)  # by crossed strings
        *by_angle, diffuse = np.divide(_GAINS[single], _GAINS[single][0])
        through = np.interp(light.angle, _ANGLES, by_angle) * beam + diffuse * (sky + light.ground)
        return through * ~self.summer, through * self.summer

    def _exposure(self, tilt: float, facings: tuple[float, ...], emittance: float, glass: bool = False) -> Exposure:
        """Of a surface whose area is shared equally among `facings`. With none, it is in the shade."""
        sun = [self._fixed_sunlight(tilt, facing).total for facing in facings] or [np.zeros_like(self.air)]
        height = _WALL_HEIGHT if tilt >= 60 else _ROOF_HEIGHT
        return self._film(tilt, np.array(sun), height, _GLASS_ROUGHNESS if glass else _ROUGHNESS, emittance)

    def _film(self, tilt: float, sun: np.ndarray, height: float, roughness: float, emittance: float) -> Exposure:
        """By the DOE-2 model of the EnergyPlus Engineering Reference, with wind from any side.

        Films depend a little on the surface's temperature, taken as that of a well-insulated one of medium colour.
        """
        air, sun, wind = self.air, np.atleast_2d(sun), self.wind * self.wind_factor(height)
        sky = np.sqrt(np.sqrt(self._column("ghi_infrared") / _STEFAN_BOLTZMANN)) - KELVIN
        sky_view = ((1 + np.cos(np.radians(tilt))) / 2) ** 1.5  # towards the horizon the sky is as warm as the air
        windward, leeward = 3.26 * wind**0.89, 3.55 * wind**0.617
        forced = (windward + leeward) / 2 if tilt > 11.5 else windward
        rising, settled = convection(tilt)
        excess = np.zeros_like(sun)
        for _ in range(4):
            natural = np.cbrt(np.maximum(np.abs(excess), 1)) * np.where(excess > 0, rising, settled)
            to_sky = sky_view * _radiative(air + excess, sky, emittance)
            to_ground = (1 - sky_view) * _radiative(air + excess, air, emittance)
            film = natural + roughness * (np.sqrt(natural**2 + forced**2) - natural) + to_sky + to_ground
            chill = to_sky * (sky - air) / film
            excess = chill + 0.6 * sun / film
        return Exposure(1 / film.mean(axis=0), air + chill.mean(axis=0), (sun / film).mean(axis=0))


@dataclass(frozen=True)
class _Key:
    fingerprint: str
    terrain: Terrain
    weather: Weather = field(compare=False)


@lru_cache(maxsize=8)
def _cached_climate(key: _Key) -> Climate:
    return Climate(key.weather, key.terrain)


def climate(weather: Weather, terrain: Terrain) -> Climate:
    """The series for a house in `terrain`. Copies of the same weather, as in a portfolio, share them."""
    return _cached_climate(_Key(weather.fingerprint, terrain, weather))


def relative_to_mean(series: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """A series over its weighted mean; over its plain mean where the weather lacks the season."""
    series = np.maximum(series, 1e-9)
    return series / np.average(series, weights=weights + 1e-9)


def convection(tilt: float) -> tuple[float, float]:
    """c in h = c·|ΔT|^⅓ W/m²K, where buoyancy carries air away from a surface and where it does not (TARP)."""
    level = abs(np.cos(np.radians(tilt)))
    return 9.482 / (7.238 - level), 1.81 / (1.382 + level)


def saturated(temperature: np.ndarray | float, pressure: np.ndarray | float) -> np.ndarray:
    """The latent heat of saturated air, as the rise in its temperature that would hold as much, K."""
    vapour = 610.94 * np.exp(17.625 * temperature / (temperature + 243.04))
    return as_moisture(0.622 * vapour / (pressure - vapour))


def as_moisture[Ratio: (float, np.ndarray)](humidity_ratio: Ratio) -> Ratio:
    """A humidity ratio, kg/kg, in the unit of `saturated`."""
    return humidity_ratio * _LATENT_HEAT / AIR_HEAT


def _radiative(one: np.ndarray, other: np.ndarray, emittance: float) -> np.ndarray:
    one, other = one + KELVIN, other + KELVIN
    return emittance * _STEFAN_BOLTZMANN * (one**2 + other**2) * (one + other)

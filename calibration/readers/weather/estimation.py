"""Estimates of the weather that a file lacks, from its temperature and the site.

The rules for missing data are those of FAO Irrigation and Drainage Paper 56 (Allen and others, 1998, chapter 3). The
sky's emissivity is that of Clark and Allen (1978) with Walton's (1983) cloud factor, as EnergyPlus uses them.
"""

import numpy as np
import pandas as pd
from pvlib import atmosphere, clearsky, irradiance, solarposition
from scipy.constants import Stefan_Boltzmann, zero_Celsius

USUAL_RANGE = 10.0
"""A day's maximum less its minimum (K) where the file has only means. It gives days that are half sunny."""
OVERCAST, CLEAR = 0.25, 0.75
"""The share of the sun above the atmosphere that reaches the ground, at the two ends of Ångström's formula."""
HARGREAVES = 0.16
WIND_SPEED = 2.0 / 0.748
"""FAO 56's 2 m/s at a height of 2 m, raised to the 10 m of a weather station."""


def daily_cycle(daily: pd.DataFrame) -> pd.DataFrame:
    """Hourly `temp_air` that keeps each day's mean, and swings over its range with a peak at 15:00."""
    swing = daily.get("temp_range", pd.Series(np.nan, daily.index)).fillna(USUAL_RANGE).to_numpy()
    shape = np.cos(2 * np.pi * (np.arange(24) + 0.5 - 15) / 24)
    hours = daily.index.to_numpy()[:, None] + np.arange(24) * np.timedelta64(1, "h")
    temperature = daily["temp_air"].to_numpy()[:, None] + swing[:, None] * shape / np.ptp(shape)
    return pd.DataFrame({"temp_air": temperature.ravel()}, pd.DatetimeIndex(hours.ravel()))


def estimate(
    hourly: pd.DataFrame, latitude: float, longitude: float, altitude: float, utc_offset: float
) -> pd.DataFrame:
    """Fill every NaN of `Weather.hourly`'s columns, given a `temp_air` that has none."""
    times = pd.DatetimeIndex(hourly.index)
    day = times.normalize()
    air = hourly["temp_air"]
    low, high = (air.groupby(day).transform(extreme) for extreme in ("min", "max"))
    from_humidity = atmosphere.tdew_from_rh(air, hourly["relative_humidity"].clip(1, 100))
    dew = hourly["temp_dew"].fillna(from_humidity).fillna(low)

    day_number = times.day_of_year.to_numpy()
    zenith = _zenith(times, latitude, longitude, utc_offset)
    cosine = np.cos(np.radians(zenith)).clip(0)
    above = pd.Series(irradiance.get_extra_radiation(day_number) * cosine, times)
    above_daily = above.groupby(day).transform("sum").clip(lower=1)
    measured = hourly["ghi"].fillna(hourly["dhi"] + hourly["dni"] * cosine)
    clearness = measured.groupby(day).transform("sum", skipna=False) / above_daily
    sunny = ((clearness.fillna(HARGREAVES * np.sqrt(high - low)) - OVERCAST) / (CLEAR - OVERCAST)).clip(0, 1)
    # Each hour is part clear sky and part overcast. An even haze of the same total would starve the windows of beam.
    shape = clearsky.haurwitz(pd.Series(zenith, times))["ghi"]
    clear = CLEAR * above_daily * shape / shape.groupby(day).transform("sum").clip(lower=1)
    ghi = measured.fillna(sunny * clear + (1 - sunny) * OVERCAST * above)
    beam = irradiance.erbs(measured.fillna(clear).to_numpy(), zenith, day_number)["dni"]
    dni = hourly["dni"].fillna(beam * sunny.where(measured.isna(), 1))

    cover = 10 * (1 - sunny)
    cloud = 1 + 0.0224 * cover - 0.0035 * cover**2 + 0.00028 * cover**3
    emissivity = ((0.787 + 0.764 * np.log((dew + zero_Celsius) / 273)) * cloud).clip(upper=1)
    return hourly.fillna(
        {
            "temp_dew": dew,
            "relative_humidity": atmosphere.rh_from_tdew(air, dew).clip(upper=100),
            "pressure": float(atmosphere.alt2pres(altitude)),
            "wind_speed": WIND_SPEED,
            "ghi": ghi,
            "dni": dni,
            "dhi": (ghi - dni * cosine).clip(lower=0),
            "ghi_infrared": emissivity * Stefan_Boltzmann * (air + zero_Celsius) ** 4,
        }
    )


def _zenith(times: pd.DatetimeIndex, latitude: float, longitude: float, utc_offset: float) -> np.ndarray:
    """Degrees, in the middle of each hour."""
    day = times.day_of_year.to_numpy()
    clock = times.hour.to_numpy() + 0.5 - utc_offset
    angle = 15 * (clock - 12) + longitude + solarposition.equation_of_time_spencer71(day) / 4
    declination = solarposition.declination_spencer71(day)
    return np.degrees(solarposition.solar_zenith_analytical(np.radians(latitude), np.radians(angle), declination))

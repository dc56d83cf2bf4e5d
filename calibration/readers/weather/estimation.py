"""Estimates of the weather that a file lacks, from its temperature and the site.

The rules for missing data are those of FAO Irrigation and Drainage Paper 56 (Allen and others, 1998, chapter 3). The
sky's emissivity is that of Clark and Allen (1978) with Walton's (1983) cloud factor, as EnergyPlus uses them.
"""

import numpy as np
import pandas as pd

USUAL_RANGE = 10.0
"""A day's maximum less its minimum (K) where the file has only means. It gives days that are half sunny."""
OVERCAST, CLEAR = 0.25, 0.75
"""The share of the sun above the atmosphere that reaches the ground, at the two ends of Ångström's formula."""
HARGREAVES = 0.16
WIND_SPEED = 3.9
"""m/s at 10 m: the median of 15 typical years (TMY3) of US airports, the kind of station that simulators assume."""


def daily_cycle(daily: pd.DataFrame) -> pd.DataFrame:
    """Hourly `temp_air` that keeps each day's mean, and swings over its range with a peak at 15:00."""
    swing = daily.get("temp_range", pd.Series(np.nan, daily.index)).fillna(USUAL_RANGE).to_numpy()
    shape = np.cos(2 * np.pi * (np.arange(24) + 0.5 - 15) / 24)
    hours = daily.index.to_numpy()[:, None] + np.arange(24) * np.timedelta64(1, "h")
    temperature = daily["temp_air"].to_numpy()[:, None] + swing[:, None] * shape / np.ptp(shape)
    return pd.DataFrame({"temp_air": temperature.ravel()}, pd.DatetimeIndex(hours.ravel()))


def with_humidity(hourly: pd.DataFrame) -> pd.DataFrame:
    """The dew point where only the relative humidity is known, and the other way round."""
    from pvlib import atmosphere  # slow to import, and not needed for complete weather

    air, dew, humidity = (hourly[name].to_numpy() for name in ("temp_air", "temp_dew", "relative_humidity"))
    return hourly.assign(
        temp_dew=_filled(dew, atmosphere.tdew_from_rh(air, humidity.clip(1, 100))),
        relative_humidity=_filled(humidity, atmosphere.rh_from_tdew(air, dew).clip(max=100)),
    )


def estimate(
    hourly: pd.DataFrame, latitude: float, longitude: float, altitude: float, utc_offset: float
) -> pd.DataFrame:
    """Fill every NaN of `Weather.hourly`'s columns, given a whole `temp_air`, and humidity in both forms or none."""
    from pvlib import atmosphere, irradiance
    from scipy.constants import Stefan_Boltzmann, zero_Celsius

    times = pd.DatetimeIndex(hourly.index)
    given = {name: column.to_numpy() for name, column in hourly.items()}
    day = (np.arange(len(times)) + times[0].hour) // 24
    starts = np.flatnonzero(np.diff(day, prepend=-1))

    def daily(values: np.ndarray, combine: np.ufunc = np.add) -> np.ndarray:
        return combine.reduceat(values, starts)[day]

    air = given["temp_air"]
    low, high = daily(air, np.minimum), daily(air, np.maximum)
    dew = _filled(given["temp_dew"], low)

    # The sun's path is the same in every year, so it is worked out for one.
    day_number = times[starts].day_of_year.to_numpy()[day]
    hour_of_year = 24 * (day_number - 1) + (np.arange(len(times)) + times[0].hour) % 24
    zenith, cosine, above, shape = _sun_path(latitude, longitude, utc_offset)[:, hour_of_year]
    above_daily = daily(above).clip(1)
    measured = _filled(given["ghi"], given["dhi"] + given["dni"] * cosine)
    clearness = _filled(daily(measured) / above_daily, HARGREAVES * np.sqrt(high - low))
    sunny = ((clearness - OVERCAST) / (CLEAR - OVERCAST)).clip(0, 1)
    # Each hour is part clear sky and part overcast. An even haze of the same total would give too little beam.
    clear = CLEAR * above_daily * shape / daily(shape).clip(1)
    ghi = _filled(measured, sunny * clear + (1 - sunny) * OVERCAST * above)
    beam, up = np.zeros(len(times)), cosine > 0
    beam[up] = irradiance.erbs(_filled(measured, clear)[up], zenith[up], day_number[up])["dni"]
    dni = _filled(given["dni"], beam * np.where(np.isnan(measured), sunny, 1))

    cover = 10 * (1 - sunny)
    cloud = 1 + cover * (0.0224 + cover * (-0.0035 + 0.00028 * cover))
    emissivity = ((0.787 + 0.764 * np.log((dew + zero_Celsius) / 273)) * cloud).clip(max=1)
    estimates = {
        "temp_dew": dew,
        "relative_humidity": atmosphere.rh_from_tdew(air, dew).clip(max=100),
        "pressure": float(atmosphere.alt2pres(altitude)),
        "wind_speed": WIND_SPEED,
        "ghi": ghi,
        "dni": dni,
        "dhi": (ghi - dni * cosine).clip(0),
        "ghi_infrared": emissivity * Stefan_Boltzmann * (air + zero_Celsius) ** 4,
    }
    return pd.DataFrame(given | {name: _filled(given[name], values) for name, values in estimates.items()}, times)


def _filled(values: np.ndarray, others: np.ndarray | float) -> np.ndarray:
    return np.where(np.isnan(values), others, values)


def _sun_path(latitude: float, longitude: float, utc_offset: float) -> np.ndarray:
    """In the middle of each hour of a leap year: the zenith angle (degrees), its cosine by day, and the sun on the
    horizontal above the atmosphere and under a clear sky (W/m²)."""
    from pvlib import clearsky, irradiance, solarposition

    day, hour = np.divmod(np.arange(366 * 24), 24) + np.array([[1], [0.5]])
    angle = 15 * (hour - utc_offset - 12) + longitude + solarposition.equation_of_time_spencer71(day) / 4
    declination = solarposition.declination_spencer71(day)
    zenith = np.degrees(solarposition.solar_zenith_analytical(np.radians(latitude), np.radians(angle), declination))
    cosine = np.cos(np.radians(zenith)).clip(0)
    clear = clearsky.haurwitz(pd.Series(zenith))["ghi"]
    return np.array([zenith, cosine, irradiance.get_extra_radiation(day) * cosine, clear])

"""The weather of a study: one or more files, joined into complete hourly values."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from calibration.readers.clocks import DAY, HOUR
from calibration.readers.dates import DateOrder
from calibration.readers.files import Source, read_source
from calibration.readers.tables import largest, read_tables
from calibration.readers.weather.epw import is_epw, read_epw
from calibration.readers.weather.gaps import fill
from calibration.readers.weather.observations import Observations
from calibration.readers.weather.site import LIMITS
from calibration.readers.weather.solar_time import on_solar_time
from calibration.readers.weather.stations import TableOptions, read_station
from simulators.errors import InputError
from simulators.findings import Finding
from simulators.text import decode
from simulators.weather import Weather

MAX_YEARS = 100
MIDDLE_LATITUDE = 42.0


def read_weather(
    files: Source | Sequence[Source],
    column: str | None = None,
    unit: str | None = None,
    latitude: float | None = None,
    longitude: float | None = None,
    *,
    altitude: float | None = None,
    timezone: str | None = None,
    date_order: DateOrder | None = None,
    typical: bool = False,
    needs_sun: bool = True,
) -> Weather:
    """Read EPW files, or tables of hourly or daily weather, in any order.

    Short gaps are filled, and whatever the files lack but temperature is estimated. `Weather.notes` says what was done.

    Args:
        files: One or more paths or DataFrames.
        column: A table's column of outdoor temperature, if there could be several; or one of its stations.
        unit: "C", "F" or "K", if neither the header nor the values show it.
        latitude: Degrees north. Needed unless the file states its site, which is then kept.
        longitude: Degrees east.
        altitude: Metres. By default it is looked up from the latitude and the longitude.
        timezone: The IANA zone of hourly stamps that follow daylight saving or are in UTC.
        date_order: How to read 01/02/03, if the file does not settle it.
        typical: Accept a year whose months come from different years, and date it 2017. Otherwise it is refused.
        needs_sun: Whether the sun matters. If not, a table needs no latitude.
    """
    given = {"latitude": latitude, "longitude": longitude, "altitude": altitude}
    site = {name: value for name, value in given.items() if value is not None}
    for name, value in site.items():
        if not abs(value) <= LIMITS[name]:
            raise InputError(f"weather.{name} is {value}. It must lie between -{LIMITS[name]} and {LIMITS[name]}.")
    parts, options = [], TableOptions(column, unit, latitude, longitude, timezone, date_order)
    for file in [files] if isinstance(files, str | Path | pd.DataFrame) else files:
        content, source = read_source(file)
        if epw := is_epw(content):
            part = read_epw(decode(content, source), source, typical)
        else:
            part = read_station(largest(read_tables(content, source)), options)
        part.check_months()
        part = part.without_codes().dated(typical)
        east = part.site.get("longitude", longitude)
        clock = part.site.get("utc_offset", round((east or 0) / 15))
        parts.append(part if part.daily else on_solar_time(part, east, clock, movable=not epw))
    if not parts:
        raise InputError(
            "weather.files is empty. Name an EPW file or a table of temperatures; `koh weather` downloads one."
        )
    measured, notes = _join(parts)
    site |= _stated_site(parts)
    if needs_sun and "latitude" not in site:
        raise InputError(
            f"{parts[0].source}: it does not say where it is from, and the sun depends on that. Set weather.latitude "
            "and weather.longitude (--latitude, --longitude), in degrees north and east; or download the weather with "
            "`koh weather`."
        )
    site, assumed = _complete(site)
    hourly, filled, gaps = fill(measured, site)
    lacking = measured.reindex(columns=hourly.columns.drop("wind_direction")).isna().mean() > 0.75
    lacking[["temp_dew", "relative_humidity"]] = lacking["temp_dew"] and lacking["relative_humidity"]
    lacking["temp_air"] = all(part.daily and "temp_range" not in part.values for part in parts)
    notes = list(dict.fromkeys([*notes, *filled, *assumed]))
    return Weather(hourly, **site, findings=tuple(notes), gaps=gaps, estimated=tuple(lacking.index[lacking]))


def _join(parts: list[Observations]) -> tuple[pd.DataFrame, list[Finding]]:
    """The measured hours of all files. Readings within one hour, or one day of a daily file, are averaged."""
    frames: list[pd.DataFrame] = []
    notes = [note for part in parts for note in part.findings]
    for part in parts:
        values = part.values.groupby(level=0).mean()
        known = values.index[values["temp_air"].notna()]
        if known.empty:
            raise InputError(f"{part.source}: every temperature is missing. Download the file again.")
        if known[-1] - known[0] > MAX_YEARS * 366 * DAY:
            raise _too_long(part.source, known)
        values = values.loc[known[0] : known[-1]]
        if part.daily:
            from calibration.readers.weather.estimation import USUAL_RANGE, daily_cycle  # pvlib is slow to import

            swing = "between its minimum and maximum" if "temp_range" in values else f"of {USUAL_RANGE:g} K"
            notes.append(
                Finding(
                    "weather.daily",
                    f"The temperatures are daily. Each day was given a swing {swing}, warmest at 15:00.",
                )
            )
            values = daily_cycle(values)
        for other, earlier in zip(parts, frames, strict=False):
            differs = (values["temp_air"] - earlier["temp_air"]).abs() > 0.5
            if differs.sum() > DAY / HOUR:
                raise InputError(
                    f"{other.source} and {part.source} give different temperatures for the same hours, from "
                    f"{differs.idxmax():%Y-%m-%d}. Keep one of them for those dates."
                )
        frames.append(values)
    joined = frames[0] if len(frames) == 1 else pd.concat(frames).groupby(level=0).first()
    if joined.index[-1] - joined.index[0] > MAX_YEARS * 366 * DAY:
        raise _too_long("weather.files", joined.index)
    return joined, notes


def _stated_site(parts: list[Observations]) -> dict[str, float]:
    """The site that the files state, which must be one place on one clock."""
    site: dict[str, float] = {}
    for part in parts:
        for name, tolerance in {"latitude": 1, "longitude": 1.5, "utc_offset": 0}.items():
            if name in site and name in part.site and abs(site[name] - part.site[name]) > tolerance:
                raise InputError(
                    f"{part.source}: its {name} is {part.site[name]:g}, but that of the weather before it is "
                    f"{site[name]:g}. Use files from one place."
                )
        site = part.site | site
    return site


def _complete(site: dict[str, float]) -> tuple[dict[str, float], list[Finding]]:
    """Assume what nobody has said about the site."""
    site, notes = dict(site), []
    located = "latitude" in site and "longitude" in site
    if "latitude" not in site:
        site["latitude"] = MIDDLE_LATITUDE
        text = f"No latitude was given, so the sun is that of {MIDDLE_LATITUDE:g}° north."
        notes.append(Finding("weather.latitude_assumed", text))
    elif "longitude" not in site:
        text = "No longitude was given, so the sun is highest at noon by the weather's clock."
        notes.append(Finding("weather.longitude_assumed", text))
    site.setdefault("longitude", 15 * site.get("utc_offset", 0.0))
    site.setdefault("utc_offset", float(round(site["longitude"] / 15)))
    if "altitude" not in site:
        from pvlib.location import lookup_altitude

        site["altitude"] = float(lookup_altitude(site["latitude"], site["longitude"])) if located else 0.0
        side = "west" if site["longitude"] < 0 else "east"
        basis = f"from a coarse map, at longitude {abs(site['longitude']):.0f}° {side}"
        basis = basis if located else "for want of a position"
        notes.append(
            Finding("weather.altitude_assumed", f"The altitude was taken as {site['altitude']:.0f} m, {basis}.")
        )
    return site, notes


def _too_long(source: str, times: pd.Index) -> InputError:
    return InputError(
        f"{source}: the dates run from {times[0]:%Y} to {times[-1]:%Y}, past the limit of {MAX_YEARS} years. Look for "
        "a mistyped year, or keep only the years that you need."
    )

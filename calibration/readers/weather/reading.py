"""The weather of a study: one or more files, joined into complete hourly values."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import pandas as pd

from calibration.readers.clocks import DAY, HOUR
from calibration.readers.dates import DateOrder
from calibration.readers.files import Content, Source, read_source
from calibration.readers.tables import largest_table
from calibration.readers.weather.epw import is_epw, read_epw
from calibration.readers.weather.estimation import USUAL_RANGE, daily_cycle
from calibration.readers.weather.gaps import fill
from calibration.readers.weather.observations import Observations
from calibration.readers.weather.site import check_limits
from calibration.readers.weather.solar_time import on_solar_time
from calibration.readers.weather.stations import TableOptions, read_station
from simulators.errors import InputError
from simulators.findings import Finding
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
    contents = tuple(map(read_source, [files] if isinstance(files, str | Path | pd.DataFrame) else files))
    if not contents:
        raise InputError("weather.files is empty. Name an EPW file or a table; `koh weather` downloads one.")
    options = TableOptions(column, unit, latitude, longitude, timezone, date_order)
    weather = _weather(contents, options, altitude, typical, needs_sun)
    return replace(weather, hourly=weather.hourly.copy(deep=False))  # an edit must not reach the cache


@lru_cache(4)
def _weather(
    contents: tuple[tuple[Content, str], ...], options: TableOptions, altitude: float | None, typical: bool, sun: bool
) -> Weather:
    """The last few are cached by their content, since the homes of a portfolio share their weather."""
    given = {"latitude": options.latitude, "longitude": options.longitude, "altitude": altitude}
    check_limits(site := {name: value for name, value in given.items() if value is not None})
    parts = [_observations(content, source, options, typical) for content, source in contents]
    measured, notes = _join(parts)
    site |= _stated_site(parts)
    if sun and "latitude" not in site:
        raise InputError(
            f"{parts[0].source}: it does not say where it is from, and the sun depends on that. Set weather.latitude "
            "and weather.longitude (--latitude, --longitude), in degrees north and east; or download the weather with "
            "`koh weather`."
        )
    site, assumed = _complete(site)
    hourly, filled, gaps = fill(measured, site)
    lacking = measured.count().reindex(hourly.columns.drop("wind_direction"), fill_value=0) < 0.25 * len(measured)
    lacking[["temp_dew", "relative_humidity"]] = lacking["temp_dew"] and lacking["relative_humidity"]
    lacking["temp_air"] = all(part.daily and "temp_range" not in part.values for part in parts)
    notes = list(dict.fromkeys([*notes, *filled, *assumed]))
    return Weather(hourly, **site, findings=tuple(notes), gaps=gaps, estimated=tuple(lacking.index[lacking]))


def _observations(content: Content, source: str, options: TableOptions, typical: bool) -> Observations:
    """One file's weather, checked, and on the site's standard time."""
    if isinstance(content, str) and is_epw(content):
        part, movable = read_epw(content, source, typical), False
    else:
        part, movable = read_station(largest_table(content, source), options), True
    part.check_months()
    part = part.without_codes().dated(typical)
    east = part.site.get("longitude", options.longitude)
    clock = part.site.get("utc_offset", round((east or 0) / 15))
    return part if part.daily else on_solar_time(part, east, clock, movable)


def _join(parts: list[Observations]) -> tuple[pd.DataFrame, list[Finding]]:
    """The measured hours of all files. Readings within one hour, or one day of a daily file, are averaged."""
    frames: list[pd.DataFrame] = []
    notes = [note for part in parts for note in part.findings]
    for part in parts:
        values = part.values.sort_index() if part.values.index.is_unique else part.values.groupby(level=0).mean()
        known = values.index[values["temp_air"].notna()]
        if known.empty:
            raise InputError(f"{part.source}: every temperature is missing. Download the file again.")
        _check_span(part.source, known)
        values = values.loc[known[0] : known[-1]]
        if part.daily:
            swing = "between its minimum and maximum" if "temp_range" in values else f"of {USUAL_RANGE:g} K"
            text = f"The temperatures are daily. Each day was given a swing {swing}, warmest at 15:00."
            notes.append(Finding("weather.daily", text))
            values = daily_cycle(values)
        for other, earlier in zip(parts, frames, strict=False):
            differs = (values["temp_air"] - earlier["temp_air"]).abs() > 0.5
            if differs.sum() > DAY / HOUR:
                raise InputError(
                    f"{other.source} and {part.source} give different temperatures for the same hours, from "
                    f"{differs.idxmax():%Y-%m-%d}. Keep one of them for those dates."
                )
        frames.append(values)
    joined = pd.concat(frames)
    joined = joined.sort_index() if joined.index.is_unique else joined.groupby(level=0).first()
    _check_span("weather.files", joined.index)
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
        text = f"The altitude was taken as {site['altitude']:.0f} m, {basis if located else 'for want of a position'}."
        notes.append(Finding("weather.altitude_assumed", text))
    return site, notes


def _check_span(source: str, times: pd.Index) -> None:
    if times[-1] - times[0] > MAX_YEARS * 366 * DAY:
        raise InputError(
            f"{source}: the dates run from {times[0]:%Y} to {times[-1]:%Y}, past the limit of {MAX_YEARS} years. Look "
            "for a mistyped year, or keep only the years that you need."
        )

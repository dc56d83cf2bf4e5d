"""Weather from a table of hourly or daily readings, which need hold no more than a temperature."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from calibration.readers import preamble
from calibration.readers.clocks import DAY, HOUR, standard_offset, usual_step
from calibration.readers.columns import Table, find_column, label, name_key, name_words, numbers
from calibration.readers.dates import DateOrder, offset_in
from calibration.readers.stamps import read_stamps, stamp_columns, time_column
from calibration.readers.weather import quantities
from calibration.readers.weather.observations import Observations
from calibration.readers.weather.site import LIMITS, MAX_DISTANCE, distance
from calibration.words import counted, listed
from simulators.errors import InputError
from simulators.findings import Finding
from simulators.units import FOOT

_SITE_KEYS = {"latitude": "latitude|lat", "longitude": "longitude|lon|long|lng", "altitude": "elevation|altitude|elev"}
_NUMBER = r"[-+−]?\d+(?:[.,]\d+)?"
_ELEVATION = re.compile(rf"(?i)^\W*elevation\b.*?({_NUMBER}) ?m(eters)?\b")
_STATION = r"(station|stn|site|location|climate|stations)(id|name|code|number)?|name|wban"
MAX_STATION_GAP = 1.0
"""K. Stations whose temperatures differ by less than this on average count as one."""


@dataclass(frozen=True)
class TableOptions:
    """What the user says about a table of weather. The attributes are the arguments of `read_weather`."""

    column: str | None = None
    unit: str | None = None
    latitude: float | None = None
    longitude: float | None = None
    timezone: str | None = None
    date_order: DateOrder | None = None


def read_station(table: Table, options: TableOptions) -> Observations:
    """Read a table of weather, with the site and the clock that it states."""
    if (dates := time_column(table)) is None:
        raise InputError(f'{table.source}: no column holds dates. Name that column "date" or "time".')
    table, column, notes = _one_station(table, dates, options)
    site = _stated_site(table, options)
    times, clock = _times(table, dates, site.get("longitude", options.longitude), options)
    step = usual_step(times)
    if step > DAY or len(table) < 2:
        raise InputError(
            f"{table.source}: the weather needs a row for each hour or each day. `koh weather` downloads that."
        )
    timing = stamp_columns(table, dates)
    words = {name: quantities.described(table, name) for name in table if name not in timing}
    chosen = [find_column(table, column)] if column else quantities.temperature_columns(table, words)
    readings = np.array([_temperatures(table, name) for name in chosen])
    where, header = f"{table.source}, column {chosen[0]!r}", quantities.described(table, chosen[0])
    scale, more = quantities.scale_of(where, header, readings.mean(axis=0), options.unit, times)
    notes += more
    if (blank := quantities.false_zeros(readings[0], times, scale)).any():
        readings[:, blank] = np.nan
        text = f"Taken as missing: {counted(blank.sum(), 'temperature')} of exactly 0 amid warm weather."
        notes.append(Finding("weather.false_zeros", text))
    top = np.nanmax(readings[0], initial=-np.inf)
    if (readings[0] == top).sum() > 10 + len(table) / 50:
        text = f"The temperatures stop at {top:g} {scale}: warmer days are understated, and so is cooling."
        notes.append(Finding("weather.capped", text))
    values = {"temp_air": quantities.celsius(readings, scale).mean(axis=0)}
    _refuse_mixed(table, times, values["temp_air"])
    if step == DAY and quantities.is_one_site(words) and len(extremes := quantities.extremes(words)) == 2:
        low, high = (quantities.celsius(_temperatures(table, name), scale) for name in extremes)
        values["temp_range"] = np.where((high >= low) & (high - low < 40), high - low, np.nan)
        values["temp_air"] = np.where(np.isnan(values["temp_air"]), (low + high) / 2, values["temp_air"])
    if step < DAY:
        others = {name: text for name, text in words.items() if name not in chosen}
        values |= quantities.other_quantities(table, others, scale, step == HOUR)
    frame = pd.DataFrame(values, pd.DatetimeIndex(times.dt.floor("D" if step == DAY else "h")))
    site |= {} if clock is None else {"utc_offset": clock}
    return Observations(frame, table.source, step == DAY, site, tuple(notes), clock is not None)


def _temperatures(table: Table, name: str) -> np.ndarray:
    """The US weather service writes M for a missing value, and puts an s after a suspect one."""
    if not pd.api.types.is_numeric_dtype(table[name]):
        table = table.assign(**{name: table[name].mask(table[name].str.fullmatch(r"(?i)M|\*+|-?[\d.]+s"), "")})
    return numbers(table, name, missing=True)


def _one_station(table: Table, dates: str, options: TableOptions) -> tuple[Table, str | None, list[Finding]]:
    """The rows of one station, and the column of temperature unless the user's `column` named the station."""
    named = [name for name in table if re.fullmatch(_STATION, name_key(name)) and 1 < table[name].nunique() <= 500]
    if not named or table.duplicated(sorted(stamp_columns(table, dates))).mean() < 0.1:  # stations in turn
        return table, options.column, []
    names = table[named].astype(str).apply(lambda cells: cells.str.removesuffix(".0"))
    if (wanted := (names.map(name_key) == name_key(options.column)).any(axis=1)).any():
        return table[wanted], None, []
    stations = {str(name): rows for name, rows in table.groupby(names[named[0]], sort=False)}
    sites = {name: _site_in_columns(rows) for name, rows in stations.items()}
    if options.latitude is not None and all({"latitude", "longitude"} <= site.keys() for site in sites.values()):
        here = options.latitude, options.longitude
        name = min(sites, key=lambda name: distance(here, (sites[name]["latitude"], sites[name]["longitude"])))
        text = f"Of the weather's {len(stations)} stations, the nearest was used: {name[:40]}."
        return stations[name], options.column, [Finding("weather.station_chosen", text)]
    raise InputError(
        f"{table.source}: it holds the same days for {len(stations)} stations: "
        f"{listed((repr(name[:40]) for name in stations), most=10)}. Set weather.column to the one nearest to the "
        "building, or keep only its rows."
    )


def _refuse_mixed(table: Table, times: pd.Series, air: np.ndarray) -> None:
    """Many times that stand twice with other temperatures are those of two places, which must not be averaged."""
    if times.duplicated().mean() > 0.1:
        same = pd.Series(air, times).groupby(level=0)
        if (differs := same.max() - same.min() > MAX_STATION_GAP).mean() > 0.1:
            raise InputError(
                f"{table.source}: many times stand twice with different temperatures, from {differs.idxmax():%Y-%m-%d}."
                " Keep the rows of one station, or add the time of day if it is missing."
            )


def _site_in_columns(table: Table) -> dict[str, float]:
    site = {}
    for key, pattern in _SITE_KEYS.items():
        for name in table.select_dtypes(float):
            if re.fullmatch(pattern, " ".join(name_words(re.sub(r"\(.*", "", name)))) and table[name].notna().any():
                site[key] = float(table[name].median()) * (FOOT if re.search(r"\(f(ee)?t", label(table, name)) else 1)
    return site


def _stated_site(table: Table, options: TableOptions) -> dict[str, float]:
    """The position that columns or the preamble give, which must be near the one that the user gives."""
    site = _site_in_columns(table)
    for key, pattern in _SITE_KEYS.items():
        text = preamble.stated(table, pattern, rf"{_NUMBER}(?: ?°? ?(?:[NSEW]|ft|feet|m)\b)?")
        if key == "altitude" and text is None:
            text = next((match[1] for match in map(_ELEVATION.search, preamble.lines(table)) if match), None)
        if text:
            size = -1 if text[-1] in "SsWw" else FOOT if text[-1] in "tT" else 1
            site.setdefault(key, size * _number(text))
    site |= {"longitude": site["longitude"] - 360} if 180 < site.get("longitude", 0) <= 360 else {}
    site = {key: value for key, value in site.items() if abs(value) <= LIMITS[key]}
    far = distance((options.latitude, options.longitude), (site.get("latitude"), site.get("longitude")))
    if far > MAX_DISTANCE:
        raise InputError(
            f"{table.source}: its own position is {far:,.0f} km from the latitude and longitude given. West and "
            "south are negative. Correct them, or download the weather of that place with `koh weather`."
        )
    return site


def _number(text: str) -> float:
    return float(re.findall(_NUMBER, text)[0].replace(",", ".").replace("−", "-"))


def _times(table: Table, column: str, longitude: float | None, options: TableOptions) -> tuple[pd.Series, float | None]:
    """The start of each row in the site's standard time, and that clock's UTC offset if the file or the user says."""
    stamps = read_stamps(table, column, options.date_order)
    year, step = stamps.shown.iloc[0].year, usual_step(stamps.shown)
    zone = preamble.stated(table, "time ?zone", r"[A-Za-z]+/[\w/+-]+")
    wanted = standard_offset(options.timezone, year) if options.timezone else None
    if step >= DAY - HOUR:  # a day keeps the date that it shows
        return stamps.shown.dt.floor("D"), wanted
    if stamps.offsets.isna().all() and not np.isnan(offset := _stated_offset(table)):
        stamps = replace(stamps, offsets=stamps.offsets.fillna(offset))
    if wanted is None and (local := preamble.stated(table, "local time zone", _NUMBER)):
        wanted = _number(local)
    elif wanted is None and zone:
        wanted = standard_offset(zone, year)
    elif wanted is None and longitude is not None and (stamps.offsets == 0).all():
        wanted = float(round(longitude / 15))
    times, clock = stamps.standard(options.timezone or zone, wanted, strict=False)
    return times - step if stamps.ends else times, clock


def _stated_offset(table: Table) -> float:
    """The hours by which the preamble says that the stamps are ahead of UTC; NaN if it does not."""
    if seconds := preamble.stated(table, "utc offset seconds", _NUMBER):
        hours = _number(seconds) / 3600
    elif text := preamble.stated(table, "time ?zone|utc offset|tz", _NUMBER):
        hours = _number(text)
    else:
        said = (line for line in preamble.lines(table) if re.search(r"(?i)\b(in|time ?zone|times?)\W+(utc|gmt)", line))
        hours = offset_in(next(said, ""))
    return hours if abs(hours) <= 14 else np.nan

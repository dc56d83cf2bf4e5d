"""Weather from a table of hourly or daily readings, which need hold no more than a temperature."""

import re

import numpy as np
import pandas as pd

from calibration.readers.clocks import DAY, HOUR, read_stamps, standard_offset, time_column, usual_step
from calibration.readers.columns import Table, find_column, label, name_key, name_words, numbers
from calibration.readers.dates import DateOrder
from calibration.readers.weather.observations import Observations
from calibration.words import counted
from simulators.errors import InputError
from simulators.findings import Finding

_TEMPERATURE = r"temperat|\btemp\b|dry ?bulb|\b(t|ta|te|t2m|tavg|tmean|tmax|tmin|tout|text|oat|tmp[cf]|temp[cf])\b"
_NOT_OUTDOOR = (
    r"dew|wet|apparent|feels|soil|ground|water|sky|\b(in|int|indoor|inside|room)\b(?! [°cf]|.*deg)|flag|attrib"
    r"|\b(wind|rain|snow|prcp|precip\w*|pressure)\b"
)
_EXTREMES = (r"\b(t?min|minimum|low)\b|tempmin", r"\b(t?max|maximum|high)\b|tempmax")
_SCALES = {"c": "C", "celsius": "C", "tmpc": "C", "f": "F", "fahrenheit": "F", "tmpf": "F", "k": "K", "kelvin": "K"}
_OTHERS = {
    "temp_dew": r"dew|\bdwp[cft]\b",
    "relative_humidity": r"relative ?humidity|^humidity|\b(rh|relh|rhum)\b",
    "wind_speed": r"wind ?speed|\b(wspd|ws10m)\b",
    "ghi": r"\bghi\b|global|shortwave radiation|solar ?radiation|^g h$",
    "dni": r"\bdni\b|direct normal|^gb n$",
    "dhi": r"\bdhi\b|diffuse|^gd h$",
}
_WIND = {r"\bm s\b|^wind speed$|ws10m": 1, r"km ?h|kph": 1 / 3.6, r"mph": 0.44704, r"\b(knots?|kts?|kn)\b": 0.51444}


def read_station(
    table: Table,
    column: str | None,
    unit: str | None,
    longitude: float | None,
    timezone: str | None,
    date_order: DateOrder | None,
) -> Observations:
    """Read a table of weather. The arguments are those of `read_weather`."""
    source = table.source
    times, utc_offset, clock = _times(table, longitude, timezone, date_order)
    step = usual_step(times)
    if step > DAY or len(table) < 2:
        raise InputError(f"{source}: the weather needs a row for each hour or each day. Download it in more detail.")
    words = {name: " ".join(name_words(label(table, name))) for name in table if name not in clock}
    chosen = [find_column(table, column)] if column else _temperature_columns(table, words)
    table = table.replace({name: {"M": ""} for name in chosen})  # the US weather service's code for a missing value
    readings = np.array([numbers(table, name, missing=True) for name in chosen])
    scale, notes = _scale(table, chosen[0], readings[0], unit, times.max() - times.min())
    if (blank := _false_zeros(readings[0], times, scale)).any():
        readings[:, blank] = np.nan
        notes.append(
            Finding(
                "weather.false_zeros",
                f"Taken as missing: {counted(blank.sum(), 'temperature')} of exactly 0 amid warm weather.",
            )
        )
    values = {"temp_air": _celsius(readings, scale).mean(axis=0)}
    if (
        np.isfinite(top := np.nanmax(readings[0], initial=-np.inf))
        and (readings[0] == top).sum() > 10 + len(table) / 50
    ):
        notes.append(
            Finding(
                "weather.capped",
                f"The temperatures stop at {top:g} °{scale}: warmer days are understated, and so is cooling.",
            )
        )
    alone = sum(bool(re.search(_TEMPERATURE, text)) for text in words.values()) <= 3  # not several stations
    if step == DAY and alone and len(extremes := _extremes(words)) == 2:
        low, high = (_celsius(numbers(table, name, missing=True), scale) for name in extremes)
        values["temp_range"] = np.where((high >= low) & (high - low < 40), high - low, np.nan)
    if step < DAY:
        values |= _other_columns(table, {name: text for name, text in words.items() if name not in chosen}, scale)
    starts = pd.DatetimeIndex(times.dt.floor("D" if step == DAY else "h"))
    site = {} if utc_offset is None else {"utc_offset": utc_offset}
    return Observations(pd.DataFrame(values, starts), source, step == DAY, site, tuple(notes))


def _times(
    table: Table, longitude: float | None, timezone: str | None, order: DateOrder | None
) -> tuple[pd.Series, float | None, set[str]]:
    """Each row's standard time, that clock's UTC offset if known, and the columns that gave them."""
    keys = {name_key(name): name for name in table}
    if {"year", "month", "day"} <= keys.keys():
        parts = {key: numbers(table, keys[key]) for key in ("year", "month", "day", "hour") if key in keys}
        hours = parts.pop("hour", np.zeros(len(table)))
        hours = hours - (hours.max() == 24)
        text = ["{:.0f}-{:.0f}-{:.0f} {:.0f}:00".format(*row) for row in zip(*parts.values(), hours, strict=True)]
        used = {keys[key] for key in ("year", "month", "day", "hour", "minute") if key in keys}
        stamps = read_stamps(table[[keys["day"]]].assign(**{keys["day"]: text}), keys["day"])
    elif name := time_column(table):
        stamps, used = read_stamps(table, name, order), {name}
    else:
        raise InputError(f'{table.source}: no column holds dates. Name that column "date" or "time".')
    wanted = standard_offset(timezone, stamps.shown.iloc[0].year) if timezone else None
    if usual_step(stamps.shown) >= DAY - HOUR:  # a day keeps the date that it shows
        return stamps.shown.dt.floor("D"), wanted, used
    if wanted is None and longitude is not None and (stamps.offsets == 0).all():
        wanted = round(longitude / 15)
    return *stamps.standard(timezone, wanted, strict=False), used


def _temperature_columns(table: Table, words: dict[str, str]) -> list[str]:
    """The one column of outdoor temperature, or a day's minimum and maximum."""
    named = [
        name for name, text in words.items() if re.search(_TEMPERATURE, text) and not re.search(_NOT_OUTDOOR, text)
    ]
    means = [name for name in named if not re.search("|".join(_EXTREMES), words[name]) and table[name].notna().any()]
    unnamed = [
        name
        for name, text in words.items()
        if not re.search("|".join([*_OTHERS.values(), *_EXTREMES, _NOT_OUTDOOR, "hdd|cdd|degree day|^time$"]), text)
    ]
    numeric = [name for name in unnamed if pd.api.types.is_numeric_dtype(table[name])]
    if not means and len(extremes := _extremes(words)) == 2:
        return extremes
    candidates = means or numeric or unnamed
    if len(candidates) != 1:
        names = ", ".join(repr(name[:40]) for name in (candidates or list(table))[:20])
        raise InputError(
            f"{table.attrs['source']}: it is not clear which column is the outdoor temperature. Set weather.column to "
            f"one of {names}."
        )
    return candidates


def _extremes(words: dict[str, str]) -> list[str]:
    """The columns of a day's lowest and highest temperature, as far as each is there just once."""
    outdoor = {
        name: text
        for name, text in words.items()
        if not re.search(_NOT_OUTDOOR, text) and re.search(rf"{_TEMPERATURE}|^temp|^\w+( [cf])?$", text)
    }
    found = ([name for name, text in outdoor.items() if re.search(extreme, text)] for extreme in _EXTREMES)
    return [names[0] for names in found if len(names) == 1]


def _named_scale(text: str) -> str | None:
    return next((_SCALES[key] for word in name_words(text)[::-1] if (key := word.removeprefix("deg")) in _SCALES), None)


def _scale(
    table: Table, column: str, readings: np.ndarray, unit: str | None, span: pd.Timedelta
) -> tuple[str, list[Finding]]:
    """C, F or K: from the header or the option, else from the values if only one fits. The values must agree."""
    where = f"{table.attrs['source']}, column {column!r}"
    if unit is not None and _named_scale(unit) is None:
        raise InputError(f'{where}: weather.unit is {unit!r}. It must be "C", "F" or "K".')
    known = readings[(readings > -90) & (readings < 500) & (readings != 99.9)]
    if not known.size:
        raise InputError(f"{where}: there is no temperature in it. Set weather.column to another column.")
    cold, warm = np.percentile(known, [5, 95])
    fits = {"C": warm < 50, "F": warm < 125 and (warm > 45 or span < 300 * DAY), "K": cold > 200 and warm < 330}
    possible = [scale for scale, fit in fits.items() if fit]
    in_header, given = _named_scale(label(table, column)), _named_scale(unit or "")
    if in_header and given and in_header != given:
        raise InputError(f"{where}: the header says °{in_header}, but weather.unit says °{given}. Correct one of them.")
    stated = in_header or given
    if stated in possible:
        return stated, []
    if stated is None and len(possible) == 1:
        return possible[0], [
            Finding(
                "weather.unit_inferred",
                f"The temperatures have no unit. From their range they were read as °{possible[0]}.",
            )
        ]
    cause = f"cannot be outdoor air in °{stated}" if stated else "do not show their unit"
    raise InputError(
        f"{where}: the temperatures, mostly {cold:.0f} to {warm:.0f}, {cause}. "
        'Check the column and its header, and set weather.unit to "C" or "F".'
    )


def _false_zeros(readings: np.ndarray, times: pd.Series, scale: str) -> np.ndarray:
    """Zeros that a spreadsheet put in empty cells: the readings on both sides are over 20 K warmer."""
    others = pd.Series(np.where(readings == 0, np.nan, readings)).iloc[np.argsort(times.to_numpy())]
    beside = np.minimum(others.ffill(), others.bfill()).sort_index().to_numpy()
    return (readings == 0) & (beside > (36 if scale == "F" else 20))


def _celsius(readings: np.ndarray, scale: str) -> np.ndarray:
    readings = np.where(readings <= -90, np.nan, readings)  # -99 is a code, though -99 °F is within range in °C
    return {"C": readings, "F": (readings - 32) / 1.8, "K": readings - 273.15}[scale]


def _other_columns(table: Table, words: dict[str, str], scale: str) -> dict[str, np.ndarray]:
    """Sun, humidity and wind, where one column has the name and its unit is certain. The rest is estimated later."""
    values = {}
    for quantity, pattern in _OTHERS.items():
        names = [name for name, text in words.items() if re.search(pattern, text) and "clear" not in text]
        if len(names) != 1 or not pd.api.types.is_numeric_dtype(table[names[0]]):
            continue
        text, readings = words[names[0]], numbers(table, names[0], missing=True)
        top = np.nanmax(readings, initial=0)
        if quantity == "temp_dew":
            values[quantity] = _celsius(readings, _named_scale(text) or scale)
        elif quantity == "wind_speed":
            values[quantity] = readings * next((size for unit, size in _WIND.items() if re.search(unit, text)), np.nan)
        elif quantity == "relative_humidity":
            values[quantity] = readings * (100 if top <= 1 else 1)
        elif top > 50 and not re.search(r"\b([km]?j|btu)\b", text):
            values[quantity] = readings
    return values

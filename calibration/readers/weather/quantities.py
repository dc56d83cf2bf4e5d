"""Which column of a weather table holds which quantity, and in what unit."""

import re

import numpy as np
import pandas as pd

from calibration.readers.clocks import DAY
from calibration.readers.columns import Table, label, name_words, numbers
from calibration.readers.preamble import legend
from simulators.errors import InputError
from simulators.findings import Finding
from simulators.units import BTU, FAHRENHEIT, FOOT, INCH_OF_MERCURY, KNOT, MILE_PER_HOUR, TEMPERATURE

TENTHS = "tenths of °C"
_TEMPERATURE = (
    r"temperat|\btemp\b|dry ?bulb|\b(t|ta|te|tg|tt|tmk|t2m|tavg|tmean|tmax|tmin|tout|text|oat|tmp[cf]|temp[cf])\b"
)
_NOT_OUTDOOR = (
    r"dew|wet|apparent|feels|soil|ground|water|sky|\b(in|int|indoor|inside|room)\b(?! [°cf0]|.*deg)|flag|attrib"
    r"|\b(wind|rain|snow|prcp|precip\w*|pressure|quality|source|uncert|station|latitude|longitude|elevation)\b"
    r"|\b(range|anomaly|estimated|id|code|count|[hc]dd\d*|deg(ree)? days?)\b|%"
)
_EXTREMES = (r"\b(t?min|minimum|low)\b|tempmin", r"\b(t?max|maximum|high)\b|tempmax")
_SCALES = {"c": "°C", "celsius": "°C", "tmpc": "°C", "f": "°F", "fahrenheit": "°F", "tmpf": "°F", "k": "K"}
_SCALES |= {"kelvin": "K", "tempc": "°C", "tempf": "°F", "dwpc": "°C", "dwpf": "°F"}
_NAMES = {
    "temp_dew": r"dew|\bdwp[cft]\b",
    "relative_humidity": r"rel(ative)? ?hum|^humidity|\b(rh|rh2m|relh|rhum)\b",
    "wind_speed": r"wind ?spe?e?d|\b(wspd|ws10m|sknt)\b",
    "pressure": r"^((surface|station|stn|air|atmospheric) )?press(ure)?\b|^ps\b",
    "ghi": r"\bghi\b|global|shortwave radiation|solar ?radiation|^g h\b|allsky sfc sw dwn",
    "dni": r"\bdni\b|direct normal|^gb n\b",
    "dhi": r"\bdhi\b|diffuse|^gd h\b|allsky sfc sw diff",
    "ghi_infrared": r"infrared|^ir h\b|allsky sfc lw dwn",
}
_DERIVED = r"clear|tilt|illum|\b(poa|uv|max|min|gusts?|flag|source|uncert|msl|sea|instant|100m)\b"
# The factor to SI, by a pattern of the header's words. Energy is that of one hour.
_WIND = {
    r"\bm s\b|^wind speed$|ws10m": 1,
    r"km ?h|kph": 1 / 3.6,
    "mph": MILE_PER_HOUR,
    r"\b(knots?|kts?|s?knt?)\b": KNOT,
}
_PRESSURE = {r"\bpa\b": 1, r"\b(hpa|mbar|mb)\b": 100, r"\bkpa\b": 1000, r"\bin ?hg\b": INCH_OF_MERCURY}
_SUN = {r"\bmj\b": 1e6 / 3600, r"\bkj\b": 1e3 / 3600, r"\bj cm": 1e4 / 3600, r"\bj\b": 1 / 3600}
_SUN |= {r"\bbtu\b": BTU / FOOT**2, r"\bkwh?\b": 1000}


def described(table: Table, name: str) -> str:
    """The words of a column's name and unit, with a unit that the preamble gives for it."""
    return " ".join(name_words(f"{label(table, name)} {legend(table, name)}"))


def temperature_columns(table: Table, words: dict[str, str]) -> list[str]:
    """The one column of outdoor temperature, or a day's minimum and maximum."""
    named, means = _outdoor(words)
    filled = {name: (table[name].notna() & (table[name] != "")).mean() for name in named}
    # A station's file may have a few rows of daily means among its hours, or a mean on only a few of its days.
    means = [name for name in means if filled[name] > 0.5 * max(filled.values())]
    unnamed = [
        name
        for name, text in words.items()
        if not re.search("|".join([*_NAMES.values(), *_EXTREMES, _NOT_OUTDOOR, "^time$"]), text)
    ]
    numeric = [name for name in unnamed if pd.api.types.is_numeric_dtype(table[name])]
    if not means and len(found := extremes(words)) == 2:
        return found
    candidates = means or numeric or unnamed
    if len(candidates) != 1:
        names = ", ".join(repr(name[:40]) for name in (candidates or list(words))[:20])
        raise InputError(
            f"{table.source}: it is not clear which column is the outdoor temperature. Set weather.column to "
            f"one of {names}. Degree days, or only a day's maximum, will not do; `koh weather` downloads temperatures."
        )
    return candidates


def extremes(words: dict[str, str]) -> list[str]:
    """The columns of a day's lowest and highest temperature, as far as each is there just once."""
    outdoor = {
        name: text
        for name, text in words.items()
        if not re.search(_NOT_OUTDOOR, text) and re.search(rf"{_TEMPERATURE}|^temp|^\w+( [cf])?$", text)
    }
    found = ([name for name, text in outdoor.items() if re.search(extreme, text)] for extreme in _EXTREMES)
    return [names[0] for names in found if len(names) == 1]


def is_one_site(words: dict[str, str]) -> bool:
    """Whether the columns hold at most one mean temperature, and so not those of several stations."""
    return len(_outdoor(words)[1]) <= 1


def _outdoor(words: dict[str, str]) -> tuple[list[str], list[str]]:
    """The columns named as outdoor temperatures, and those of them that are no minimum or maximum."""
    named = [n for n, text in words.items() if re.search(_TEMPERATURE, text) and not re.search(_NOT_OUTDOOR, text)]
    return named, [name for name in named if not re.search("|".join(_EXTREMES), words[name])]


def scale_of(
    where: str, header: str, readings: np.ndarray, unit: str | None, times: pd.Series
) -> tuple[str, list[Finding]]:
    """The temperatures' unit: from the header or the option, else from the values if only one fits. They must agree."""
    if unit is not None and _named_scale(unit) is None:
        raise InputError(f'{where}: weather.unit is {unit!r}. It must be "C", "F" or "K".')
    in_header, given = _named_scale(header), _named_scale(unit or "")
    if in_header and given and in_header != given:
        raise InputError(f"{where}: the header says {in_header}, but weather.unit says {given}. Correct one of them.")
    stated, coded = in_header or given, np.isin(np.abs(readings), (99.9, 999, 999.9)) | (readings == -99)
    known = pd.Series(readings, times)[(np.abs(readings) < 600) & ~coded].sort_index()
    if known.empty:
        raise InputError(f"{where}: there is no temperature in it. Set weather.column to another column.")
    # Medians by month, so that one bad month is named as such later, and does not hide the unit.
    months = known.groupby(12 * known.index.year + known.index.month).median().sort_values()
    cold, warm = months.iloc[[0, -1]] if len(months) < 6 else months.iloc[[1, -2]]
    change = known.groupby(known.index.normalize()).mean().diff().abs().median()
    year = times.max() - times.min() > 300 * DAY
    fits = {
        "°C": cold > -70 and warm < 42,
        "°F": cold > -90 and warm < 110 and (warm > 42 or not year) and not change > 15,
        "K": cold > 200 and warm < 330,
    }
    whole = bool((known % 1 == 0).all())
    if whole and stated in (None, "°C") and (re.search(r"tenth|\b0 1\b", header) or not any(fits.values())):
        fits = {TENTHS: warm < 420}
        stated = stated and TENTHS
    possible = [scale for scale, fit in fits.items() if fit]
    if stated in possible and stated != TENTHS:
        return stated, []
    if stated in (None, TENTHS) and len(possible) == 1:
        text = f"From their range, the temperatures were read as {possible[0]}."
        return possible[0], [Finding("weather.unit_inferred", text)]
    cause = f"cannot be outdoor air in {stated}" if stated else "do not show their unit"
    raise InputError(
        f"{where}: the temperatures, mostly {known.quantile(0.05):.0f} to {known.quantile(0.95):.0f}, {cause}. "
        'Check the column and its header, and set weather.unit to "C" or "F".'
    )


def celsius(readings: np.ndarray, scale: str) -> np.ndarray:
    """Temperatures in °C. -99 is a code, though -99 °F is within range in °C."""
    if scale == TENTHS:
        return readings / 10
    unit = next(unit for unit in TEMPERATURE.units if unit.name == scale)
    return unit.to_si(np.where((readings <= -90) | (readings == 99.9), np.nan, readings))


def false_zeros(readings: np.ndarray, times: pd.Series, scale: str) -> np.ndarray:
    """Zeros that a spreadsheet put in empty cells: the readings on both sides are over 20 K warmer."""
    if not (readings == 0).any():
        return readings == 0
    others = pd.Series(np.where(readings == 0, np.nan, readings)).iloc[np.argsort(times.to_numpy())]
    beside = np.minimum(others.ffill(), others.bfill()).sort_index().to_numpy()
    return (readings == 0) & (beside > 20 / {"°F": FAHRENHEIT, TENTHS: 0.1}.get(scale, 1))


def other_quantities(table: Table, words: dict[str, str], scale: str, hourly: bool) -> dict[str, np.ndarray]:
    """Sun, humidity, pressure and wind, where one column has the name and its unit is certain.

    The rest is estimated later. `hourly` says that each row is an hour, so that an energy gives a mean power.
    """
    values = {}
    for quantity, pattern in _NAMES.items():
        names = [name for name, text in words.items() if re.search(pattern, text) and not re.search(_DERIVED, text)]
        if len(names) != 1 or not pd.api.types.is_numeric_dtype(table[names[0]]):
            continue
        text, readings = words[names[0]], numbers(table, names[0], missing=True)
        if quantity == "temp_dew":
            values[quantity] = celsius(readings, scale if scale == TENTHS else _named_scale(text) or scale)
        elif quantity in ("wind_speed", "pressure"):
            values[quantity] = readings * _factor(_WIND if quantity == "wind_speed" else _PRESSURE, text, np.nan)
        elif quantity == "relative_humidity":
            values[quantity] = readings * (100 if np.nanmax(readings, initial=0) <= 1 else 1)
        else:
            power = readings * _factor(_SUN, text, 1)
            known = power[(power >= 0) & (readings != 9999)]
            energy = re.search(r"\b([km]?j|k?wh)\b", text)
            if known.size and known.max() > 50 and np.percentile(known, 98) < 1400 and (hourly or not energy):
                values[quantity] = power
    return values


def _factor(units: dict[str, float], text: str, default: float) -> float:
    return next((size for pattern, size in units.items() if re.search(pattern, text)), default)


def _named_scale(text: str) -> str | None:
    return next((_SCALES[key] for word in name_words(text)[::-1] if (key := word.removeprefix("deg")) in _SCALES), None)

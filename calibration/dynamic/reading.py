"""From a logger file to a `Log`: units, impossible values, gaps and length."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from calibration.dynamic.log import HOUR, Log, longest_step
from calibration.readers.columns import name_key
from calibration.readers.dates import DateOrder
from calibration.readers.files import Source
from calibration.readers.series import read_series
from simulators.errors import InputError
from simulators.findings import Finding
from simulators.units import BTU, FOOT, TEMPERATURE, Unit

MAX_ROWS = 50_000
"""Rows that are fitted, after any averaging: more than five years of hours."""

_AMPLE_ROWS = 5000  # a longer log is averaged, as far as to hours
_COARSER_MINUTES = (1, 2, 5, 10, 15, 20, 30, 60)
_POSSIBLE = (-70.0, 70.0)  # °C. Outside lie the codes that sensors give for a fault, such as 85 and −127
_MILD = 15.0  # a heating season's outdoor air is usually below this in °C, and above it in °F
_WEATHER_GAP = 3 * HOUR  # weather can be bridged for longer than heating, which switches

_DEGREES = r"(?:[°º]\s*|\bdeg(?:rees?)?[\s_.]*){0}|[(\[]{0}[)\]]|[_\s,]{0}\W*$"
_TEMPERATURES = {
    _DEGREES.format(r"c(?![a-z])") + "|celsius": TEMPERATURE.si,
    _DEGREES.format(r"f(?![a-z])") + "|fahrenheit": TEMPERATURE.units[1],
    _DEGREES.format(r"k(?![a-z])") + "|kelvin": TEMPERATURE.units[2],
}
_UNITS = {
    "indoor": _TEMPERATURES,
    "outdoor": _TEMPERATURES,
    "heating": {
        r"(?<![a-z])(kbtu ?(/|per )?hr?|mbh)(?![a-z])": Unit("kBtu/h", 1000 * BTU),
        r"(?<![a-z])btu ?(/|per )?hr?(?![a-z])": Unit("Btu/h", BTU),
        r"(?<![a-z])(kw|kilowatts?)(?![a-z])": Unit("kW", 1000),
        r"(?<![a-z])(w|watts?)(?![a-z])": Unit("W"),
    },
    "solar": {r"(?<![a-z])kw\W*m": Unit("kW/m²", 1000), r"(?<![a-z])btu": Unit("Btu/h·ft²", BTU / FOOT**2)},
}
"""By role, the units that a header may name anywhere in it."""
_SI = {"indoor": "°C", "outdoor": "°C", "heating": "W", "solar": "W/m²"}
_OTHER_KINDS = {
    "heating": r"(?<![a-z])([kmg]?(wh|j)|k?btus?|therms?|m[3³]|ft[3³]|amps?|volts?|litres?)(?![a-z])|°|[(\[][av][)\]]",
    "solar": r"(?<![a-z])(k?lux|lum|[km]?j)(?![a-z])",
}
_RUN_TIMES = {"secs?|seconds?|s": 1.0, "mins?|minutes?": 60.0, "hours?|hrs?|h": 3600.0}


def read_log(
    source: Source,
    time: str = "time",
    indoor: str | None = "indoor",
    outdoor: str = "outdoor",
    heating: str = "heating",
    solar: str | None = None,
    *,
    others: Sequence[str] = (),
    timezone: str | None = None,
    date_order: DateOrder | None = None,
    heater_power: float | None = None,
) -> Log:
    """Read a logger's file. Steps may be uneven and values missing.

    Args:
        source: A CSV file, a workbook or a DataFrame.
        time: The column of time stamps, or of seconds.
        indoor: The column of indoor temperature, °C; None for the inputs of a forecast.
        outdoor: The column of outdoor temperature, °C.
        heating: The column of heat delivered, W. Cooling is negative.
        solar: The column of irradiance, W/m², if there is one.
        others: Further numeric columns, which only the hybrid's Gaussian process uses.
        timezone: The IANA zone of stamps that follow daylight saving and state no offset.
        date_order: How to read 01/02/03, if the file does not settle it.
        heater_power: The heat that the heater delivers while it runs, W, if `heating` is its run time in each step
            (seconds, minutes or per cent) or whether it is on (1 or 0).
    """
    roles = {"indoor": indoor, "outdoor": outdoor, "heating": heating, "solar": solar}
    if taken := {*roles, "restart"} & set(others):
        raise InputError(f"{min(taken)!r} is the name of a role, so it cannot be among the others. Rename the column.")
    columns = {role: name for role, name in roles.items() if name is not None} | {name: name for name in others}
    if len({name_key(name) for name in (time, *columns.values())}) <= len(columns):
        raise InputError(f"One column is named for two roles: {', '.join([time, *columns.values()])}. Name each once.")
    series = read_series(source, time, list(columns.values()), timezone, date_order)
    where, notes = series.source, list(series.findings)
    table = pd.DataFrame({"indoor": np.nan} | {role: series.values[name] for role, name in columns.items()})
    headers = {role: series.labels[name] for role, name in columns.items() if role in _UNITS}
    units = {role: _unit_in(header, role) for role, header in headers.items()}
    if (
        watts := _from_run_time(table["heating"], headers["heating"], units["heating"], heater_power, where)
    ) is not None:
        table["heating"] = watts
        del headers["heating"]
        text = f"The heating is the share of each step that the heater ran, times its {heater_power:,g} W."
        notes.append(Finding("log.run_time", text))
    for role, header in headers.items():
        table[role] = _in_si(table[role], role, header, units, where, notes)
    table = _bridged(table, notes)
    if table.empty:
        raise InputError(f"{where}: no row has all of {', '.join(columns.values())}. Check the columns.")
    log = Log(table, series.origin, tuple(notes))
    if len(log) > _AMPLE_ROWS and indoor is not None:
        minutes = next((m for m in _COARSER_MINUTES if 60 * m * _AMPLE_ROWS >= len(log) * log.step), 60)
        log = log.averaged(60.0 * minutes) if 60 * minutes > 1.5 * log.step else log
    if len(log) > MAX_ROWS:
        raise InputError(f"{where}: {len(log):,} rows are past the limit of {MAX_ROWS:,}. Fit one season at a time.")
    return log


def _unit_in(header: str, role: str) -> Unit | None:
    return next((unit for pattern, unit in _UNITS[role].items() if re.search(pattern, header, re.IGNORECASE)), None)


def _from_run_time(
    values: pd.Series, header: str, unit: Unit | None, power: float | None, where: str
) -> pd.Series | None:
    """The heating in W, if the column says how long the heater ran and not how hard."""
    text, step = header.lower(), float(np.median(np.diff(values.index))) if len(values) > 1 else 1.0
    named = (size for name, size in _RUN_TIMES.items() if re.search(rf"[(\[]({name})[)\]]|[_\s]({name})$", text))
    full = step / size if (size := next(named, None)) else 100 if re.search("%|percent", text) else None
    timed = unit is None and (full or re.search(r"run\W?_?time|duty", text) or set(values.dropna()) == {0, 1})
    if power is None:
        if timed:
            raise InputError(
                f"{where}: column {header!r} says how long the heater ran, not the heat that it gave. Set heater_power "
                "(--heater-power) to its output in W while it runs."
            )
        return None
    if not 0 < power < float("inf"):
        raise InputError(f"heater_power is {power}. It must be a positive number of W.")
    if unit is not None or not values.dropna().between(0, 1.05 * (full or 1)).all():
        raise InputError(
            f"{where}: column {header!r} is not the share of each step that a heater ran. If it is, end its header "
            "with "
            "(sec), (min) or (%). If it is a power, leave heater_power out."
        )
    return power * values / (full or 1)


def _in_si(
    values: pd.Series, role: str, header: str, units: dict[str, Unit | None], where: str, notes: list[Finding]
) -> pd.Series:
    """A column in °C, W or W/m², converted only if its header names another unit."""
    unit, wanted = units[role], _SI[role]
    if unit is None and role in _OTHER_KINDS and re.search(_OTHER_KINDS[role], header, re.IGNORECASE):
        raise InputError(
            f"{where}: column {header!r} is not in watts. Give the mean power over each step, in {wanted}."
        )
    if unit is not None and unit.name != wanted:
        values = unit.to_si(values)
        notes.append(Finding("log.unit_converted", f"The {role} column was converted from {unit.name} to {wanted}."))
    if wanted != "°C":
        return values
    if unit is None and TEMPERATURE.us in units.values() and (role == "indoor" or values.median() > _MILD):
        raise InputError(
            f"{where}: column {header!r} names no unit, and the other temperature is in °F. End its header with (°F) "
            "or (°C)."
        )
    if values.median() > 50:
        raise InputError(
            f"{where}: column {header!r} is typically {values.median():.4g}, too hot for °C. "
            "Convert it, or end its header with (°F) if it is in Fahrenheit."
        )
    if (impossible := values.notna() & ~values.between(*_POSSIBLE)).any():
        notes.append(
            Finding(
                "log.impossible_values",
                f"{role.capitalize()} temperatures beyond ±70 °C were taken as missing: {impossible.sum():,}.",
            )
        )
    return values.mask(impossible)


def _bridged(table: pd.DataFrame, notes: list[Finding]) -> pd.DataFrame:
    """The rows whose inputs are known or can be interpolated, with `restart` marking those that follow a gap."""
    seconds = table.index.to_series()
    for name in table.columns.drop("indoor"):
        known = seconds.where(table[name].notna())
        longest = max(longest_step(known.dropna().diff().median()), 0 if name == "heating" else _WEATHER_GAP)
        if (short := known.isna() & (known.bfill() - known.ffill() <= longest)).any():
            table = table.assign(**{name: table[name].mask(short, table[name].interpolate("index"))})
            notes.append(Finding("log.interpolated", f"Missing {name} values that were interpolated: {short.sum():,}."))
    complete = table.drop(columns="indoor").notna().all(axis=1)
    if not complete.all():
        notes.append(Finding("log.rows_left_out", f"Rows left out for want of an input: {(~complete).sum():,}."))
    steps = seconds[complete].diff()
    restart = steps.isna() | (steps > longest_step(steps.median())) | ~complete.shift(fill_value=True)[complete]
    if restart.sum() > 1:
        notes.append(
            Finding(
                "log.gaps",
                f"Gaps in the log, after which the temperatures of the network start afresh: {restart.sum() - 1}.",
            )
        )
    return table[complete].assign(restart=restart)

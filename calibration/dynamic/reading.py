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

MAX_ROWS = 50_000
"""Rows that are fitted, after any averaging: more than five years of hours."""

_AMPLE_ROWS = 5000  # a longer log is averaged, as far as to hours
_COARSER_MINUTES = (1, 2, 5, 10, 15, 20, 30, 60)
_POSSIBLE = (-70.0, 70.0)  # °C. Outside lie the codes that sensors give for a fault, such as 85 and −127
_WEATHER_GAP = 3 * HOUR  # weather can be bridged for longer than heating, which switches

_TEMPERATURE = r"(?:°\s*|deg(?:rees)?[\s_]*|[(\[_\s])f(?:ahrenheit)?\W*$", "°F", "°C", 1 / 1.8, -32 / 1.8
_CONVERSIONS = {
    "indoor": _TEMPERATURE,
    "outdoor": _TEMPERATURE,
    "heating": (r"(?<![a-z])kw\W*$", "kW", "W", 1000.0, 0.0),
    "solar": (r"(?<![a-z])kw\W*m", "kW/m²", "W/m²", 1000.0, 0.0),
}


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
    for role in filter(columns.__contains__, _CONVERSIONS):
        table[role] = _in_si(table[role], role, series.labels[columns[role]], where, notes)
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


def _in_si(values: pd.Series, role: str, header: str, where: str, notes: list[Finding]) -> pd.Series:
    """A column in °C, W or W/m², converted only if its header names another unit."""
    pattern, unit, wanted, factor, offset = _CONVERSIONS[role]
    if re.search(pattern, header, re.IGNORECASE):
        values = values * factor + offset
        notes.append(Finding("log.unit_converted", f"The {role} column was converted from {unit} to {wanted}."))
    if role == "heating" and re.search(r"(?<![a-z])([km]?(wh|j)|btu\W*h?r?|therms?)\W*$", header, re.IGNORECASE):
        raise InputError(f"{where}: column {header!r} is not in watts. Give the mean power over each step, in W or kW.")
    if wanted != "°C":
        return values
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

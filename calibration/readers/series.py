"""Logger files: a column of times and columns of measurements."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from calibration.readers.columns import Table, cell_error, find_column, label, name_words, numbers
from calibration.readers.dates import DateOrder
from calibration.readers.files import Source
from calibration.readers.stamps import date_and_clock, date_parts, read_stamps
from calibration.readers.tables import read_table
from calibration.words import counted
from simulators.errors import InputError
from simulators.findings import Finding

_SECONDS_IN = {
    "ms|msec|milliseconds?": 1e-3,
    "s|secs?|seconds?|utc|unix|epoch": 1,
    "mins?|minutes?": 60,
    "h|hrs?|hours?": 3600,
    "d|days?": 86400,
}
_MISSING_CODES = (-999, -999.9, -9999, -99999)


@dataclass(frozen=True, eq=False)
class TimeSeries:
    """Measurements against time.

    Attributes:
        values: The columns under the names asked for, NaN where missing, indexed by increasing seconds: the file's
            own, or since the first stamp.
        source: The file, for messages.
        origin: The first stamp in standard time, if the file has stamps.
        labels: Each column's name with its unit, as the file gives them.
        findings: What was dropped or assumed.
    """

    values: pd.DataFrame
    source: str
    origin: pd.Timestamp | None
    labels: Mapping[str, str]
    findings: tuple[Finding, ...]


def read_series(
    path: Source,
    time: str,
    columns: Sequence[str],
    timezone: str | None = None,
    date_order: DateOrder | None = None,
) -> TimeSeries:
    """Read measurements against time. Steps may be uneven, rows in any order and values missing.

    Args:
        path: A table, as `read_table` takes it.
        time: The column of time stamps, or of numbers: seconds, unless its header gives another unit in brackets.
        columns: The columns of measurements.
        timezone: The IANA zone of stamps that follow daylight saving and state no offset.
        date_order: How to read 01/02/03, if the file does not settle it.
    """
    table = read_table(path)
    time, found = _column(table, time), {name: _column(table, name) for name in columns}
    values = pd.DataFrame({name: numbers(table, found[name], missing=True) for name in columns}, index=table.index)
    coded = values.isin(_MISSING_CODES)
    values = values.mask(coded)
    for name, column in values.items():
        if column.isna().all():
            raise cell_error(table, found[str(name)], column.isna(), "has no value. Choose another column.")
    seconds, origin = _seconds(table, time, timezone, date_order)
    copies = pd.concat([pd.Series(seconds, table.index), values], axis=1).duplicated().to_numpy()
    if (clash := pd.Index(seconds).duplicated() & ~copies).any():
        raise cell_error(table, time, clash, "repeats an earlier time with other values. Delete one of the two rows.")
    notes = [Finding("log.duplicates", f"Dropped {counted(copies.sum(), 'exact duplicate')}.")] if copies.any() else []
    if coded.any(axis=None):
        notes.append(Finding("log.missing_codes", "Codes such as -9999 were taken as missing values."))
    series = values.set_axis(pd.Index(seconds, name="seconds"))[~copies].sort_index()
    units = {name: label(table, found[name]) for name in columns}
    return TimeSeries(series, table.source, origin, units, tuple(notes))


def _column(table: Table, name: str) -> str:
    """A column by its name or, since loggers write long names, by words that only one name has."""
    try:
        return find_column(table, name)
    except InputError:
        words = set(name_words(name))
        if len(found := [column for column in table if words and words <= set(name_words(column))]) != 1:
            raise
        return found[0]


def _is_part_of_stamp(cells: pd.Series) -> bool:
    """Whether numbers are one part of a stamp, and not the time since the start."""
    return not cells.is_unique or cells.max() <= 1


def _seconds(
    table: Table, time: str, timezone: str | None, date_order: DateOrder | None
) -> tuple[np.ndarray, pd.Timestamp | None]:
    cells = table[time]
    shared = time in date_parts(table).values() or date_and_clock(table, time)
    numeric = pd.api.types.is_numeric_dtype(cells)
    if numeric and not _are_dates(cells) and not (shared and _is_part_of_stamp(cells)):
        return numbers(table, time) * _unit_of_time(table, time), None
    if not numeric and cells.str.fullmatch(r"\d+([.,]\d+)?").mean() > 0.5:
        return numbers(table, time), None  # names the cell that is no number
    times, _ = read_stamps(table, time, date_order).standard(timezone)
    return (times - times.min()).dt.total_seconds().to_numpy(), times.min()


def _unit_of_time(table: Table, time: str) -> float:
    """The seconds in the first unit that the header names, as in "hours since start"; one if it names none."""
    header = label(table, time)
    bracketed = name_words(" ".join(re.findall(r"[(\[](.*?)[)\]]", header)))
    words = bracketed + name_words(re.sub(r"(?i)of[\W_]*(day|year)", "", header))
    sizes = (size for word in words for unit, size in _SECONDS_IN.items() if re.fullmatch(unit, word))
    if (size := next(sizes, None)) is None and bracketed:
        raise InputError(f"{table.source}, column {time!r}: its unit is unknown. Give it as (s), (min), (h) or (days).")
    return size or 1


def _are_dates(cells: pd.Series) -> bool:
    """Whether numbers are a spreadsheet's day numbers, a fraction apart, or Unix milliseconds, rather than seconds."""
    return bool(cells.between(30_000, 60_000).all() and 0 < cells.diff().abs().median() < 1) or cells.min() > 1e11

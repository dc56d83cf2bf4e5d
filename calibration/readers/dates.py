"""Dates and times in any spelling. Day and month are never told apart by guessing."""

import re
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Literal, get_args

import numpy as np
import pandas as pd
from dateutil import parser

from calibration.readers.columns import Table, cell_error, label
from calibration.readers.numbers import is_missing
from simulators.errors import InputError

type DateOrder = Literal["day-first", "month-first", "year-first"]

MAX_DAYS = 40_000
_ORDERS = get_args(DateOrder.__value__)
_ZONES = {"z": 0, "utc": 0, "gmt": 0, "bst": 1, "cet": 1, "cest": 2, "est": -5, "edt": -4, "cst": -6, "cdt": -5}
_ZONES |= {"mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
_CLOCK = (
    r"^(?P<hour>\d\d?)(?::(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:[.,]\d+)?))?)? ?(?:(?P<half>[ap])\.?m\.?)? ?"
    rf"(?P<zone>{'|'.join(_ZONES)})? ?(?:(?P<sign>[+-])(?P<hours>[01]?\d):?(?P<minutes>[0-5]\d)?(?: utc)?)?$"
)
_SECOND_TIME = r" ?(?:-|to) ?(\d\d?:\d\d(?::\d\d)? ?(?:[ap]m)?)$"
_DEFAULTS = datetime(2001, 1, 1), datetime(2003, 3, 3)
_SPLIT = r"^(.*?\d)(?:,? +|t|_| at )(\d\d?(?::\d\d.*| ?[ap]\.?m\.?))$"


def read_dates(
    table: pd.DataFrame,
    columns: Sequence[str],
    order: DateOrder | None = None,
    plausible: Callable[[pd.DataFrame], bool] = lambda dates: True,
    missing: bool = False,
    zone_from: str = "",
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Read columns of dates, with or without a time of day, that share one spelling.

    Args:
        table: From `read_table`.
        columns: Their exact names.
        order: How to read 01/02/03. Needed only if every date in the file can be read both ways.
        plausible: Whether a reading agrees with the rest of the file. It settles the order if just one does.
        missing: Whether an empty cell is NaT rather than an error.
        zone_from: Another column's name that may state the UTC offset, as the columns' own may.

    Returns:
        The times as the clock showed them, and the hours by which each says it is ahead of UTC (NaN if it does not).
    """
    if order is not None and order not in _ORDERS:
        raise InputError(f"date_order is {order!r}. It must be one of {', '.join(_ORDERS)}.")
    order = order or _order_in(label(table, columns[0]))
    readings: dict[str, dict[str, np.ndarray]] = {name: {} for name in ([order] if order else _ORDERS)}
    offsets, given = {}, {}
    for column in columns:
        days, offsets[column], given[column] = _column(Table.of(table), column, list(readings))
        offsets[column] = np.where(np.isnan(offsets[column]), offset_in(f"{column} {zone_from}"), offsets[column])
        if not missing and not given[column].all():
            raise cell_error(table, column, ~given[column], "has no date. Fill it in or delete the row.")
        for name, reading in readings.items():
            reading[column] = days[name]
    frames = {name: pd.DataFrame(reading, index=table.index) for name, reading in readings.items()}
    unread = {name: frame.isna() & pd.DataFrame(given, index=table.index) for name, frame in frames.items()}
    valid = {name: frame for name, frame in frames.items() if not unread[name].any(axis=None)}
    if not valid:
        wrong = min(unread.values(), key=lambda marks: marks.sum(axis=None))
        column = wrong.any().idxmax()
        how = f"a {order} date" if order else "a date, or has day and month in another order than the rest"
        raise cell_error(table, column, wrong[column], f"is not {how}. Write it as 2024-01-31.")
    spans = {name: frame.max(axis=None) - frame.min(axis=None) for name, frame in valid.items()}
    if "year-first" in spans and any(span <= spans["year-first"] for span in list(spans.values())[:-1]):
        del valid["year-first"]  # 15/01/20 and 14/02/20 are a month apart, not a year
    first, *others = valid.values()
    if not all(first.equals(other) for other in others):
        fitting = [frame for frame in valid.values() if plausible(frame)]
        if len(fitting) != 1:
            raise _ambiguous(table, valid)
        first = fitting[0]
    return first, pd.DataFrame(offsets, index=table.index)


def offset_in(text: str) -> float:
    """The hours ahead of UTC in a name such as "Time (UTC)" or "Date Time, GMT-05:00"; NaN if it has none."""
    found = re.search(r"(?i)(?<![a-z])(?:utc|gmt)(?![a-z]) ?(?:([+-]) ?([01]?\d)(?::?([0-5]\d))?)?", text)
    if found is None:
        return np.nan
    return (-1 if found[1] == "-" else 1) * (int(found[2] or 0) + int(found[3] or 0) / 60)


def _order_in(header: str) -> DateOrder | None:
    """The order that a header such as "Date (DD/MM/YYYY)" states."""
    found = re.search(r"(?i)(?<![a-z/.-])(dd\Wmm|mm\Wdd)\Wyy", header)
    return found and ("day-first" if found[1][0] in "dD" else "month-first")


def _ambiguous(table: pd.DataFrame, valid: dict[str, pd.DataFrame]) -> InputError:
    (one, first), *_, (other, second) = valid.items()
    differs = (first != second) & first.notna()
    column = differs.any().idxmax()
    a, b = (f"{frame[column][differs[column]].iloc[0]:%d %B %Y}".lstrip("0") for frame in (first, second))
    problem = (
        f"is an ambiguous date: {a} if {one}, {b} if {other}, and nothing in the file settles it. Set date_order "
        f'(--date-order) to "{one}" or "{other}", or write dates as 2024-01-31.'
    )
    return cell_error(table, column, differs[column], problem)


def _column(table: Table, column: str, orders: list[str]) -> tuple[dict[str, np.ndarray], np.ndarray, np.ndarray]:
    """A column's times under each order (NaT where unreadable), its UTC offsets, and which cells are filled."""
    cells = table[column]
    if pd.api.types.is_numeric_dtype(cells):
        values = cells.to_numpy(float)
        times, offsets = _from_numbers(values, 24107 if table.header.from_1904 else 25569)
        return dict.fromkeys(orders, times), offsets, ~np.isnan(values)
    text = cells.astype(str).fillna("").str.slice(0, 80).str.lower()
    if not text.str.isascii().all():
        text = text.str.normalize("NFKC").str.replace("[−–]", "-", regex=True)
    if text.str.match(r"\d{4}-\d\d-\d\d[ t]\d").all():
        day_text, clock_text = text.str.slice(0, 10), text.str.slice(11)
    else:
        marked = text.str.replace(_SPLIT, r"\1@\2", regex=True)
        day_text, clock_text = (marked.str.replace(other, "", regex=True) for other in ("@.*", "^[^@]*@?"))
    # Long series repeat their days and their times of day, so each is parsed once.
    (day_codes, days), (clock_codes, clocks) = day_text.factorize(), clock_text.factorize()
    if len(days) > MAX_DAYS:
        raise InputError(f"{table.source}: the file is past the limit of {MAX_DAYS:,} different days.")
    since_midnight, offsets = _clock(pd.Series(clocks).replace("", "0"))
    times_by_order = {
        order: each[day_codes] + since_midnight[clock_codes] for order, each in _days(days, orders).items()
    }
    return times_by_order, offsets[clock_codes], ~is_missing(text)


def _days(texts: pd.Index, orders: list[str]) -> dict[str, np.ndarray]:
    """Distinct dates under each order."""
    if texts.str.fullmatch(r"(19|20|21)\d\d-\d\d-\d\d").all():
        return dict.fromkeys(orders, pd.to_datetime(texts, format="%Y-%m-%d", errors="coerce").to_numpy("M8[us]"))
    parsed = [_day(text, orders) for text in texts.tolist()]
    return {order: pd.DatetimeIndex([day[n] for day in parsed]).to_numpy("M8[us]") for n, order in enumerate(orders)}


def _day(text: str, orders: list[str]) -> list[datetime | None]:
    """One date under each order."""
    parts = re.fullmatch(r"(?:[a-z]{3,9}\.?,? )?(\d{1,4})[-/. ]+(\d\d?)[-/. ]+(\d{1,4})\.?", text)
    if parts is None:
        return [_named_day(text)] * len(orders)
    one, two, three = parts.groups()
    if len(one) == 4:
        return [_date(one, two, three)] * len(orders)
    by_order = {"day-first": (three, two, one), "month-first": (three, one, two), "year-first": (one, two, three)}
    return [_date(*by_order[order]) for order in orders]


def _date(year: str, month: str, day: str) -> datetime | None:
    """None if there is no such date. A year of two digits is from 1969 to 2068, as in POSIX."""
    century = 0 if len(year) != 2 else 1900 if year >= "69" else 2000
    try:
        return _in_range(datetime(century + int(year), int(month), int(day))) if len(day) <= 2 else None
    except ValueError:
        return None


def _named_day(text: str) -> datetime | None:
    if not re.search(r"[a-z]{3}|^\d{8}(t\d{4,6}|:\d{4})?$", text):
        return None
    try:  # two defaults expose a date that lacks its day or its year
        one, other = (parser.parse(text.replace(":", "t"), default=day, ignoretz=True) for day in _DEFAULTS)
    except (ValueError, ArithmeticError):
        return None
    return _in_range(one) if one == other else None


def _in_range(day: datetime) -> datetime | None:
    return day if 1900 <= day.year < 2200 else None


def _clock(clocks: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    if (clocks == "0").all():
        return np.zeros(len(clocks), "timedelta64[us]"), np.full(len(clocks), np.nan)
    second = clocks.str.extract(_SECOND_TIME, expand=False)
    if second.nunique() > 3:  # 00:30-01:00 is an interval, where an offset would hardly change
        clocks = clocks.str.replace(_SECOND_TIME, "", regex=True)
    parts = clocks.str.extract(_CLOCK)
    hour, minute, hours, minutes = (parts[name].astype(float) for name in ("hour", "minute", "hours", "minutes"))
    hour = hour.where(hour <= 24).mask(parts["half"].notna() & (hour <= 12), hour % 12 + 12 * (parts["half"] == "p"))
    seconds = 3600 * hour + 60 * minute.fillna(0) + parts["second"].str.replace(",", ".").astype(float).fillna(0)
    stated = (hours + minutes.fillna(0) / 60) * np.where(parts["sign"] == "-", -1, 1)
    offsets = stated.fillna(parts["zone"].map(_ZONES).astype(float))
    return (seconds * 1e6).round().to_numpy().astype("timedelta64[us]"), offsets.to_numpy(float)


def _from_numbers(values: np.ndarray, day_of_1970: int) -> tuple[np.ndarray, np.ndarray]:
    """Spreadsheet day numbers, 20240131 with or without hours and minutes, or Unix seconds or milliseconds."""
    middle = np.nanmedian(values) if not np.isnan(values).all() else 0
    none = np.full(len(values), np.nan)
    for scale, spelling in ((1, "%Y%m%d"), (1e2, "%Y%m%d%H"), (1e4, "%Y%m%d%H%M")):
        if 19_500_000 < middle / scale < 21_000_000:
            text = pd.Series(values).map("{:.0f}".format)
            return pd.to_datetime(text, format=spelling, errors="coerce").to_numpy("datetime64[us]"), none
    unix = middle > 1e8
    seconds = values / (1000 if middle > 1e11 else 1) if unix else np.round((values.clip(0, 1e6) - day_of_1970) * 86400)
    seconds = np.where((seconds > 0) & (seconds < 4e9), seconds, np.nan)
    return np.round(seconds * 1e6).astype("datetime64[us]"), np.zeros(len(values)) if unix else none

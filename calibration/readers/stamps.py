"""Time stamps that a table gives in one column or spreads over several."""

import re

import numpy as np
import pandas as pd

from calibration.readers.clocks import DAY, HOUR, Stamps, usual_step
from calibration.readers.columns import cell_error, name_key, name_words, sample, share
from calibration.readers.dates import DateOrder, read_dates

START_WORDS = frozenset({"start", "starting", "from", "begin", "beginning", "von", "van", "debut", "inicio"})
END_WORDS = frozenset({"end", "ending", "to", "until", "till", "bis", "tot", "fin", "ende"})
DATE_WORDS = frozenset(
    {"date", "dates", "day", "time", "timestamp", "datetime", "datum", "zeit", "zeitstempel", "zeitpunkt", "tijd"}
    | {"horodate", "fecha", "yyyymmdd", "changed"}
)
_PARTS = {
    "year": "year|yr|yyyy|jahr|jaar|annee",
    "month": "month|mo|mon|mm|monat|maand|mois",
    "day": "day|dy|dd|dayofmonth|tag|dag|jour",
    "day_of_year": "doy|dayofyear|julianday",
}
_HOUR_WORDS = {"hour", "hr", "hh", "he", "stunde", "uur", "heure", "hora", "ora"}
DAILY_COUNTS = (288, 144, 96, 48, 24)
"""The numbers of intervals into which meters cut a day."""
_CLOCK_ONLY = r"(?i)\d\d?(?::\d\d| ?[ap]\.?m\b)"


def read_stamps(table: pd.DataFrame, column: str, order: DateOrder | None = None) -> Stamps:
    """Read time stamps. `column` may be any one of those that share them: a date, a time of day, a year or a month."""
    parts, pair = date_parts(table), date_and_clock(table, column)
    date, clock = pair or (column, None)
    if date in parts.values():
        table = table.assign(**{date: _joined_parts(table, parts, date)})
    # Numbered intervals are turned into their starts, whatever their column is called.
    numbered = clock is not None and _minutes(table[clock]) is not None and _counts_from_one(table[clock])
    ends = not numbered and _says_end(date, clock)
    if clock is None:
        shown, offsets = read_dates(table, [date], order, runs_through_midnight)
        return Stamps(table, date, shown[date], offsets[date], ends)
    if pd.api.types.is_numeric_dtype(table[date]):
        table = table.assign(**{date: read_dates(table, [date])[0][date]})
    text = table[date].astype(str).str.replace(r"[ T]00:00(:00)?$", "", regex=True)
    table = table.assign(**{date: text + " " + _clock_text(table, clock)})
    shown, offsets = read_dates(table, [date], order, runs_through_midnight, zone_from=clock)
    return Stamps(table, date, _midnights_moved(shown[date]), offsets[date], ends, numbered)


def time_column(table: pd.DataFrame) -> str | None:
    """The column of a table's dates: a part of them, one named for a date or a time, or a first column of text."""
    if parts := date_parts(table):
        return parts["year"]
    named = [column for column in table if (DATE_WORDS | {"start", "valid", "dt"}) & set(name_words(column))]
    text = [column for column in named or table.columns[:1] if not pd.api.types.is_numeric_dtype(table[column])]
    return next(iter(text or named), None)


def date_parts(table: pd.DataFrame) -> dict[str, str]:
    """The columns of the year and of the month and day, or the day of the year; nothing if they make no date."""
    found = {
        part: name
        for name in table.columns[::-1]
        for part, pattern in _PARTS.items()
        if re.fullmatch(pattern, name_key(name)) and (part == "month" or pd.api.types.is_numeric_dtype(table[name]))
    }
    wanted = ["year", "month", "day"] if {"month", "day"} <= found.keys() else ["year", "day_of_year"]
    return {part: found[part] for part in wanted} if set(wanted) <= found.keys() else {}


def date_and_clock(table: pd.DataFrame, column: str) -> tuple[str, str] | None:
    """A column of dates and its column of times of day, if `column` is one of such a pair. Neighbours come first."""
    names = list(table.columns)
    place = names.index(column)
    after, before = names[place + 1 :], names[:place][::-1]
    if _is_clock(table[column]):
        dates = [name for name in [*before, *after] if _is_date(table[name])]
        date = next(iter(dates), None) or date_parts(table).get("year")
        return (date, column) if date else None
    if _has_clock(table[column]):
        return None
    clock = next((name for name in [*after, *before] if _is_clock(table[name])), None)
    return (column, clock) if clock else None


def stamp_columns(table: pd.DataFrame, column: str) -> set[str]:
    """Every column that `read_stamps` takes a stamp from."""
    return {column, *date_parts(table).values(), *(date_and_clock(table, column) or ()), *_minute_column(table)}


def runs_through_midnight(dates: pd.DataFrame) -> bool:
    """Whether readings taken several times a day go on from each day to the next, not to the next month."""
    times = dates.iloc[:, 0]
    return usual_step(times) < DAY - HOUR and usual_step(times.dt.floor("D")) == DAY


def time_of_day(seconds: float) -> str:
    """Seconds since midnight as 09:30:00."""
    return f"{seconds // 3600:02.0f}:{seconds % 3600 // 60:02.0f}:{seconds % 60:02.0f}"


def _says_end(date: str, clock: str | None) -> bool:
    named = (set(name_words(name)) & (START_WORDS | END_WORDS) for name in (clock or "", date))
    words = next(filter(None, named), set())
    return bool(words) and not words & START_WORDS


def _joined_parts(table: pd.DataFrame, parts: dict[str, str], column: str) -> pd.Series:
    year, *others = (table[name] for name in parts.values())
    if not pd.api.types.is_numeric_dtype(others[0]):
        return others[1].map("{:.0f} ".format) + others[0] + year.map(" {:.0f}".format)
    month, day = others if len(others) == 2 else (1, 1)
    days = pd.to_datetime(pd.DataFrame({"year": year, "month": month, "day": day}).clip(0, 9999), errors="coerce")
    if len(others) == 1:
        days += pd.to_timedelta(others[0].where(others[0].between(1, 366)) - 1, unit="D")
    if days.isna().any():
        raise cell_error(table, column, days.isna(), "does not make a date with the rest of its row. Correct the row.")
    return pd.Series(days.to_numpy("datetime64[D]").astype(str), table.index, dtype=str)


def _clock_text(table: pd.DataFrame, column: str) -> pd.Series:
    minutes = _minutes(table[column])
    if minutes is None:
        return table[column]
    if extra := _minute_column(table):
        minutes = minutes + table[extra[0]]
    codes, seconds = (60 * minutes).round().factorize(use_na_sentinel=False)
    return pd.Series(np.array([time_of_day(each) for each in seconds])[codes], table.index, dtype=str)


def _minute_column(table: pd.DataFrame) -> list[str]:
    named = (name for name in table if name_key(name) in ("minute", "min", "mi", "mn"))
    return [name for name in named if table[name].isin(range(60)).all() and table[name].nunique() <= 60][:1]


def _minutes(cells: pd.Series) -> pd.Series | None:
    """The minutes since midnight, if numbers are hours, numbered intervals, 0930 and the like, or shares of a day."""
    words = set(name_words(cells.name))
    timely = words & (_HOUR_WORDS | {"time", "zeit", "uhrzeit", "tijd", "hhmm", "interval", "period", "slot"})
    if not timely or not pd.api.types.is_numeric_dtype(cells) or words & {"kwh", "kw", "wh", "per", "length"}:
        return None
    top, whole = cells.max(), bool((cells.dropna() % 1 == 0).all())
    if not cells.min() >= 0:
        return None
    if not whole:
        return 1440 * cells if top <= 1 and not words & {"h", "hours", "s", "min"} else None
    if 1000 < top <= 2400 and (cells % 100 < 60).all() and not words & {"s", "sec", "min"}:
        return 60 * (cells // 100) + cells % 100
    if words & _HOUR_WORDS and top <= 24:
        return 60 * (cells - _counts_from_one(cells))
    # The day on which clocks go back has an hour more. It is counted as the day's last hour again.
    count = next((n for n in DAILY_COUNTS if top in (n, n + n // 24)), None)
    if count and cells.min() == 1 and cells.nunique() == top:
        return 1440 // count * (cells - 1) - 60 * (cells > count)
    return None


def _counts_from_one(cells: pd.Series) -> bool:
    return bool(cells.min() >= 1 and 24 <= cells.max() <= 300)


def _is_clock(cells: pd.Series) -> bool:
    if pd.api.types.is_numeric_dtype(cells):
        return _minutes(cells) is not None and (cells.nunique() > 1 or len(cells) == 1)
    if set(name_words(cells.name)) & {"duration", "length", "sunrise", "sunset"}:
        return False
    return share(sample(cells, 50), _CLOCK_ONLY) > 0.5


def _is_date(cells: pd.Series) -> bool:
    if pd.api.types.is_numeric_dtype(cells):
        return bool(set(name_words(cells.name)) & DATE_WORDS) and cells.min() > 10_000
    return bool(re.search(r"\d[-/. ]\w+,?[-/. ]\d|[A-Za-z]{3} \d", str(cells.iloc[0]))) and not _has_clock(cells)


def _has_clock(cells: pd.Series) -> bool:
    """Whether dates carry their own time of day. A spreadsheet may add midnight to every one."""
    if pd.api.types.is_numeric_dtype(cells):
        return bool((cells % 1 != 0).any() or cells.max() > 3e7)
    return share(sample(cells.iloc[:200]), r"(?!.*\d[ T]00:00(?::00)?$).*:") > 0


def _midnights_moved(times: pd.Series) -> pd.Series:
    """A midnight that closes the rows of its date, as the last interval's end does, belongs to the next day."""
    day = times.dt.floor("D")
    closing = (times == day) & (day == day.shift()) & (times.shift() - day > 21 * HOUR) & (day != day.shift(-1))
    return times.mask(closing, times + DAY)

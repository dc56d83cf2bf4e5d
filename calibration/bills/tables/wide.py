"""Tables with time across their columns, turned into tables with a row for each reading."""

import re
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from calibration.bills.tables import vocabulary as v
from calibration.bills.units import Unit, unit_in
from calibration.readers.columns import name_words
from calibration.readers.grids import Grid
from calibration.readers.layout import MONTHS
from calibration.readers.numbers import NumberText
from calibration.readers.stamps import DAILY_COUNTS, time_of_day

MAX_TITLE_ROWS = 40
_MONTH = rf"(?:{MONTHS})[a-z]{{0,6}}\.?"
_DATE = re.compile(
    rf"(?i)(?:\d{{4}}[-/.]\d\d?(?:[-/.]\d\d?)?|\d\d?[-/.](?:\d\d?[-/.]\d{{2,4}}|\d{{4}})"
    rf"|(?:\d\d?[ -])?{_MONTH}[-' ]+(?:\d\d?, )?\d{{2,4}})(?:[ T]\d\d?:\d\d.*)?"
)
_CLOCK = re.compile(r"(?i)(?<![\d:])(\d\d?)(?::(\d\d)(?::\d\d)? ?(?:([ap])\.?m\b\.?)?| ?([ap])\.?m\b\.?)")
_NUMBER = re.compile(r"(?i)(?<![\d.,])(\d{1,3})(?![\d.,])")
_YEAR = re.compile(r"(?<!\d)((?:19|20)\d\d)(?!\d)")


def long_form(grid: Grid) -> Grid:
    """A grid with a row for each reading, if it has a column for each date, time of day, month or year."""
    head = grid.cells.iloc[:MAX_TITLE_ROWS].to_numpy(object)
    for place, row in enumerate(head[:-1]):
        names = [cell.strip()[:100] for cell in row]
        if across := _times_of_day(names):
            return _melted(grid, place, *across, "Start time")
        if _has_dates_across(names, head[place + 1 :]):
            transposed = _transposed(grid, place, names)
            across = _times_of_day(list(transposed.cells.iloc[0]))
            return _melted(transposed, 0, *across, "Start time") if across else transposed
        if calendar := _months_and_years(grid, place, names):
            return calendar
    return grid


def _alike_columns(names: list[str], pattern: re.Pattern[str]) -> tuple[dict[int, re.Match[str]], str]:
    """The columns whose names differ only in what the pattern matches, and the words that they share."""
    found = {place: match for place, name in enumerate(names) if (match := pattern.search(name))}
    rest = {place: " ".join(pattern.sub(" ", names[place]).replace("-", " ").split()) for place in found}
    shared = max(rest.values(), key=list(rest.values()).count, default="")
    return {place: match for place, match in found.items() if rest[place] == shared}, shared


def _times_of_day(names: list[str]) -> tuple[dict[int, str], str] | None:
    """The start of each column's interval, if the columns share a day evenly. A column past the day's end gets ""."""
    if len(names) < min(DAILY_COUNTS):
        return None
    for pattern, order in product((_CLOCK, _NUMBER), (1, -1)):
        found, shared = _alike_columns(names, pattern)
        found = dict(list(found.items())[::order])
        count = next((n for n in DAILY_COUNTS if n <= len(found) <= n + n // 24), None)
        if count is None:
            continue
        step = 1440 // count
        marks = np.array([_minutes(match) if pattern is _CLOCK else step * int(match[1]) for match in found.values()])
        if marks[0] in (0, step) and ((marks - marks[0]) % 1440 == step * np.arange(len(marks)) % 1440).all():
            starts = [time_of_day(60 * m) if m < 1440 else "" for m in range(0, step * len(marks), step)]
            return dict(zip(found, starts, strict=True)), shared
    return None


def _minutes(clock: re.Match[str]) -> int:
    hour, half = int(clock[1]), (clock[3] or clock[4] or "").lower()
    return 60 * (hour % 12 + 12 * (half == "p") if half else hour) + int(clock[2] or 0)


def _has_dates_across(names: list[str], below: np.ndarray) -> bool:
    """Whether a row is a label and then dates, where a table of bills would have two or three dates among numbers."""
    dated = [bool(_DATE.fullmatch(name)) for name in names if name]
    return sum(dated) >= 3 and sum(dated) >= len(dated) - dated.index(True) - 1 > 1 and _has_amounts_below(names, below)


def _has_amounts_below(names: list[str], below: np.ndarray) -> bool:
    first = next(place for place, name in enumerate(names) if _DATE.fullmatch(name))
    amounts = (re.fullmatch(r"[-$€£]?[\d.,' ]+", cell) and not _DATE.fullmatch(cell) for cell in below[:6, first])
    return first > 0 and any(amounts)


def _transposed(grid: Grid, place: int, names: list[str]) -> Grid:
    """Each row as a column, named by the cells before its first value."""
    dated = [column for column, name in enumerate(names) if _DATE.fullmatch(name)]
    body = grid.cells.iloc[place:]
    labels = [" ".join(row).strip() for row in body.iloc[:, : dated[0]].to_numpy(object)]
    if not set(name_words(labels[0])) & (v.START | v.END | v.MONTH | v.READ | v.DELIVERY):
        labels[0] = f"Date {getattr(unit_in(labels[0]), 'name', '')}"
    rows = [labels, *body.iloc[:, dated].to_numpy(object).T]
    cells = pd.DataFrame(rows, index=[0, *(column + 1 for column in dated)], dtype=str)
    return replace(grid, cells=cells, source=f"{grid.source} (with its columns read as rows)")


def _months_and_years(grid: Grid, place: int, names: list[str]) -> Grid | None:
    """A column for each month beside a column of years, or for each year beside a column of months."""
    months, shared = _alike_columns(names, re.compile(rf"(?i)\b({_MONTH})(?!\w)"))
    years, label = _alike_columns(names, _YEAR)
    if len(months) >= 6:
        across, key, pattern = months, "Month", _YEAR.pattern
    elif years and not re.search(r"\d", label):
        across, key, pattern, shared = years, "Year", rf"(?i){_MONTH}", label
    else:
        return None
    if min(across) == 0:
        return None
    body = grid.cells.iloc[place + 1 :]
    matches = {column: body[column].str.strip().str.fullmatch(pattern) for column in body.columns[: min(across)]}
    other = next((column for column, fits in matches.items() if fits.iloc[:12].mean() > 0.4), None)
    if other is None or not matches[other].iloc[:2].any() or re.fullmatch(pattern, names[other]):
        return None
    cells = grid.cells.drop(index=body.index[~matches[other]])
    cells.iloc[place, other] = "Year" if key == "Month" else "Month"
    starts = {column: match[1] for column, match in across.items()}
    return _melted(replace(grid, cells=cells), place, starts, shared, key)


def _melted(grid: Grid, place: int, across: dict[int, str], shared: str, key: str) -> Grid:
    """A row for each filled cell of the columns `across`. Its label is the file's row number with a small fraction."""
    titles, names, body = grid.cells.iloc[:place], grid.cells.iloc[place], grid.cells.iloc[place + 1 :]
    body = body[body.iloc[:, min(across)] != names.iloc[min(across)]]
    if len(body) and not re.search(r"\d", "".join(body.iloc[0])):  # a row of units
        names, shared, body = names + " " + body.iloc[0], f"{shared} {body.iloc[0, min(across)]}", body.iloc[1:]
    # A day of 25 hours cannot be put on the clock, so it is left out.
    body = body[(body[[column for column, mark in across.items() if not mark]].isin(["", "0"])).all(axis=1)]
    across = {column: mark for column, mark in across.items() if mark}
    summary = v.words("total sum max min peak average avg mean")
    others = [column for column in body if column not in across and (body[column] != "").any()]
    kept = [column for column in others if not set(name_words(names[column])) & summary]
    values = body[list(across)].to_numpy(object)
    unit = unit_in(shared) or unit_in(names[kept[0]] if kept else "")
    unit = unit or _unit_of_total(body, names, [column for column in others if column not in kept], values)
    rows, slots = np.nonzero(values != "")
    columns = [*body[kept].to_numpy(object)[rows].T, np.array(list(across.values()))[slots], values[rows, slots]]
    header = [*names[kept], key, f"Usage {unit.name if unit else ''}"]
    table = pd.DataFrame(dict(enumerate(columns)), index=body.index[rows] + (slots + 1) / 1000, dtype=str)
    top = pd.DataFrame([header], index=[grid.cells.index[place]], dtype=str)
    return replace(grid, cells=pd.concat([titles.iloc[:, : len(header)], top, table]).fillna(""))


def _unit_of_total(body: pd.DataFrame, names: pd.Series, totals: list[int], values: np.ndarray) -> Unit | None:
    """The unit of a column that is the sum of the row's values. If they were mean powers, it would not be."""
    for column, row in product(totals, range(min(3, len(body)))):
        cells = pd.Series([body[column].iloc[row], *values[row]], dtype=str).str.strip()
        amounts = NumberText.of(cells).read(set(), ",")
        if amounts is not None and amounts[0] > 0 and np.isclose(amounts[0], np.nansum(amounts[1:]), rtol=0.02):
            return unit_in(names[column])
    return None

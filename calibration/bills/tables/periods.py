"""The days that each bill covers, under every convention that utilities use."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from calibration.bills.tables.headers import Headers
from calibration.readers.clocks import DAY, HOUR, Stamps, usual_step
from calibration.readers.columns import Table, cell_error, name_words, numbers
from calibration.readers.dates import DateOrder, read_dates
from calibration.readers.stamps import date_and_clock, date_parts, read_stamps, runs_through_midnight
from simulators.errors import InputError
from simulators.findings import Finding

_CALENDAR_MONTHS = Finding(
    "bills.calendar_months", "The file names only months, so each bill was taken to cover its calendar month."
)
_ENDS_EXCLUDED = Finding("bills.ends_excluded", "Each end date is the next bill's start, so it was not counted.")
_RANGE = r"^(.*?\d) ?(?: - | to | through |[–—]) ?(.*\d.*)$|^(\d+/\d+/\d+)-(\d+/\d+/\d+)$"
_MONTH_ONLY = {
    r"^(\d{4})[-/. ](\d\d?)$": r"\1-\2-01",
    r"^(\d\d?)[-/. ](\d{4})$": r"\2-\1-01",
    r"^([A-Za-z]{3,9})\W*(\d{4})$": r"1 \1 \2",
    r"^([A-Za-z]{3,9})[-' ]+(\d\d)$": r"1 \1 20\2",
    r"^(\d{4})\W*([A-Za-z]{3,9})$": r"1 \2 \1",
}


@dataclass(frozen=True)
class TableDates:
    """The dates of a whole table, by role, before they are turned into one meter's periods.

    Attributes:
        table: The table, with a range of dates split in two and months spelt as days.
        columns: The column of each role that `Headers.dates` names.
        dates: Each role's times, and `days` if the table counts them.
        offsets: Each role's stated UTC offsets.
        joined: The stamps, if several columns make each of them.
    """

    table: Table
    columns: dict[str, str]
    dates: pd.DataFrame
    offsets: pd.DataFrame
    joined: Stamps | None = None

    @classmethod
    def of(cls, headers: Headers, order: DateOrder | None) -> "TableDates":
        """Read the date columns that matter, together, so that one of them can settle the order of day and month."""
        table, columns = _with_whole_dates(headers)
        closing = columns.get("read") or (None if headers.days() else columns.get("date"))
        if "end" not in columns and "start" in columns and closing:
            columns["end"] = closing
        best: list[str] = [role for role in ("start", "end", "delivery") if role in columns]
        best = best or [next(role for role in ("read", "month", "date") if role in columns)]
        days = numbers(table, name, missing=True) if (name := headers.days()) else None
        first, joined = columns[best[0]], None
        clock = (date_and_clock(table, first) or ("", ""))[1]
        if first in date_parts(table).values() or (clock and _several_a_day(table[first], table[clock])):
            best, joined = best[:1], read_stamps(table, first, order)
            dates, offsets = joined.shown.to_frame(), joined.offsets.to_frame()
        else:
            names = [columns[role] for role in best]
            dates, offsets = read_dates(table, names, order, lambda dates: _agrees(dates, best, days), missing=True)
        dates, offsets = dates.set_axis(best, axis=1), offsets.set_axis(best, axis=1)
        if name and usual_step(dates[best[0]]) >= DAY - HOUR:
            dates["days"] = days
            if (wrong := dates["days"].notna() & ~dates["days"].between(1, 2000)).any():
                raise cell_error(table, name, wrong, "is not a number of days from 1 to 2,000. Correct it.")
        return cls(table, columns, dates, offsets, joined)

    def period_numbers(self, rows: pd.Index) -> pd.Series:
        """A number for each row, which rows of the same dates share."""
        keys = pd.concat([self.dates, self.offsets], axis=1, ignore_index=True).loc[rows]
        return keys.groupby(list(keys), sort=False, dropna=False).ngroup()

    def times(self, rows: pd.Index) -> pd.Series:
        """One date or time for each of a meter's rows."""
        return self.dates.loc[rows, self._roles(rows)[0]]

    def stamps(self, rows: pd.Index) -> Stamps | None:
        """The stamps of a meter that is read several times a day. Jitter of a few seconds is removed."""
        role, times = self._roles(rows)[0], self.times(rows)
        if (step := usual_step(times)) >= DAY - HOUR or len(times) <= 2:
            return None
        column = self.columns[role]
        whole = self.joined or Stamps(self.table, column, times, self.offsets[role], role == "end", role == "start")
        rounded = times.dt.round("min")
        jitter = step > HOUR / 15 and (times - rounded).abs().median() < pd.Timedelta(seconds=8)
        return replace(whole.at(rows), shown=rounded if jitter else times)

    def _roles(self, rows: pd.Index) -> list[str]:
        """The roles in which a meter has dates."""
        places = self.dates.index.get_indexer(rows)
        roles = [role for role, days in self.dates.items() if role != "days" and days.notna().to_numpy()[places].any()]
        roles = roles or [self.dates.columns[0]]
        return roles if "delivery" not in roles or {"start", "end"} <= set(roles) else ["delivery"]

    def require(self, rows: pd.Index) -> None:
        """Refuse a row that lacks a date which the meter's others have."""
        for role in self._roles(rows)[:2]:
            if (empty := self.dates.loc[rows, role].isna()).any():
                raise self._error(rows, role, empty, "has no date. Fill it in or delete the row.")

    def periods(self, rows: pd.Index, dial: bool) -> tuple[pd.DataFrame, bool, list[Finding]]:
        """The starts and exclusive ends of bills or days, whether the starts were inferred, and notes.

        `dial` says that the amounts are a running total.
        """
        dates, roles = self.dates.loc[rows].dropna(axis=1, how="all"), self._roles(rows)
        role = roles[min(1, len(roles) - 1)] if dial else roles[0]
        # A local midnight that is written in UTC may fall on the evening before.
        dates = dates.assign(
            **{name: _nearest_midnight(dates[name]) for name in roles if not self.offsets[name].any(skipna=False)}
        )
        times, step = dates[role], usual_step(dates[role])
        if dial and step <= DAY + HOUR and ":" in str(self.table[self.columns[role]].loc[rows[0]]):
            times = times.dt.round("D") - DAY  # a read early in the day closes the day before
        day, inferred = times.dt.floor("D"), False
        notes: list[Finding] = []
        if roles[:2] == ["start", "end"] and not dial:
            start, (end, notes) = day, self._ends(rows, day, dates["end"].dt.floor("D"), dates.get("days"))
        elif "days" in dates and role != "month" and not dial:
            length = pd.to_timedelta(dates["days"].round(), unit="D")
            start, end = (day, day + length) if role == "start" else (day + DAY - length, day + DAY)
        elif step <= DAY + HOUR and len(times) > 2 and role != "delivery" and not dial:
            start, end = day, day + DAY
        elif not dial and (role == "month" or (role == "start" and _months(day))):
            start = day - pd.to_timedelta(day.dt.day - 1, unit="D")
            end = start + pd.DateOffset(months=1)
            notes = [_CALENDAR_MONTHS]
        elif role == "date" and _months(day) and not dial:
            problem = (
                "could be the month of use or the day of a read, since every date is a 1st. Name the column "
                '"month" or "read date".'
            )
            raise self._error(rows, role, day.notna(), problem)
        else:
            distinct = pd.Series(np.unique(day), np.unique(day))
            start, end = (
                (day, day.map(distinct.shift(-1))) if role == "start" else (day.map(distinct.shift()) + DAY, day + DAY)
            )
            inferred = True
        return pd.DataFrame({"start": start, "end": end}), inferred, notes

    def _ends(
        self, rows: pd.Index, start: pd.Series, end: pd.Series, days: pd.Series | None
    ) -> tuple[pd.Series, list[Finding]]:
        """Exclusive ends. The file's are exclusive if more bills start on an end date than on the day after one."""
        if (end < start).any():
            raise self._error(rows, "end", end < start, "is before the bill's start. Correct one of the dates.")
        if (end - start > 2000 * DAY).any():
            raise self._error(rows, "end", end - start > 2000 * DAY, "is years after the bill's start. Correct it.")
        touching, following = end[end > start].isin(start).sum(), (end + DAY).isin(start).sum()
        if touching == following == 0 and days is not None:
            touching = ((end - start).dt.days == days).all()
        elif touching == following == 0:  # a lone bill follows the file's other meters
            starts, ends = (self.dates[role].dropna().dt.floor("D") for role in ("start", "end"))
            touching, following = ends.isin(starts).sum() * (end > start).all(), (ends + DAY).isin(starts).sum()
        if touching > following:
            return end.mask(end == start, end + DAY), [_ENDS_EXCLUDED]
        return end + DAY, []

    def _error(self, rows: pd.Index, role: str, wrong: pd.Series, problem: str) -> InputError:
        return cell_error(self.table.loc[rows], self.columns[role], wrong, problem)


def _with_whole_dates(headers: Headers) -> tuple[Table, dict[str, str]]:
    """Split "1 Jan 2024 - 31 Jan 2024" in two, and give a month its year and a first day."""
    table, columns = headers.table.copy(), headers.dates()
    year, month = headers.named("year"), headers.named("month")
    if not columns and year and month:
        text = table[month].map("{:.0f}".format) if pd.api.types.is_numeric_dtype(table[month]) else table[month]
        table[month], columns = table[year].astype(str).str.removesuffix(".0") + " " + text, {"month": month}
    if not columns and year and table[year].isin(range(1900, 2200)).all():
        text = table[year].map("{:.0f}".format)
        table[year], table[f"{year} (end)"] = text + "-01-01", text + "-12-31"
        columns = {"start": year, "end": f"{year} (end)"}
    if not columns:
        raise InputError(
            f'{table.source}: no column of dates was found. Name them "start" and "end", or "read date", '
            '"delivery date", "month" or "year", and give each date its year.'
        )
    for role, name in list(columns.items()):
        cells = table[name]
        if pd.api.types.is_numeric_dtype(cells) or {"start", "end"} <= columns.keys():
            continue
        if (span := re.match(_RANGE, cells.iloc[0][:80])) and not re.match(r"\d\d?:", span[2] or ""):
            parts = cells.str.slice(0, 80).str.extract(_RANGE).fillna("")
            table[name], table[f"{name} (end)"] = (parts[0] + parts[2]).replace("", "?x"), parts[1] + parts[3]
            del columns[role]
            columns |= {"start": name, "end": f"{name} (end)"}
        elif role in ("month", "date") and cells.str.match("|".join(_MONTH_ONLY)).all():
            for pattern, day in _MONTH_ONLY.items():
                table[name] = table[name].str.replace(pattern, day, regex=True)
            columns["month"] = columns.pop(role)
        elif role == "month" and "month" not in name_words(name):  # a "period" that is given by one date
            columns.setdefault("date", columns.pop(role))
    return table, columns


def _several_a_day(dates: pd.Series, clocks: pd.Series) -> bool:
    return dates.duplicated().mean() >= 0.5 and clocks.nunique() > 1


def _nearest_midnight(times: pd.Series) -> pd.Series:
    """Times that are all on the hour and after noon, as the next midnight. 23:59 closes its own day."""
    return times.dt.ceil("D") if ((times.dt.hour > 12) & (times.dt.minute.isin([0, 30]))).all() else times


def _months(days: pd.Series) -> bool:
    return bool((days.dt.day == 1).all()) and usual_step(days) <= 31 * DAY


def _agrees(dates: pd.DataFrame, roles: list[str], days: np.ndarray | None) -> bool:
    """Whether a reading of the dates fits the rest of the file: no bill ends before it starts, and day counts match."""
    first = dates.iloc[:, 0]
    if roles == ["month"]:
        return first.dt.to_period("M").nunique() == first.nunique()
    if usual_step(first) < DAY - HOUR:
        return runs_through_midnight(dates)
    if roles[:2] == ["start", "end"]:
        lengths = (dates.iloc[:, 1] - first).dt.days
        return not (lengths < 0).any() and (days is None or not (abs(lengths + 0.5 - days) > 2).any())
    return days is not None and abs(usual_step(first) / DAY - np.nanmedian(days)) <= 3

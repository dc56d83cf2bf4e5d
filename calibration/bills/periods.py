"""The days that each bill covers, under every convention that utilities use."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from calibration.bills.headers import Headers
from calibration.readers.clocks import DAY, HOUR, Stamps, date_and_clock, read_stamps, runs_through_midnight, usual_step
from calibration.readers.columns import Table, fault, name_words, numbers
from calibration.readers.dates import DateOrder, read_dates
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
class Calendar:
    """The dates of a whole table, by role, before they are turned into one meter's periods.

    Attributes:
        table: The table, with a range of dates split in two and months spelt as days.
        columns: The column of each role that `Headers.dates` names.
        dates: Each role's times, and `days` if the table counts them.
        offsets: Each role's stated UTC offsets.
    """

    table: Table
    columns: dict[str, str]
    dates: pd.DataFrame
    offsets: pd.DataFrame

    @classmethod
    def of(cls, headers: Headers, order: DateOrder | None) -> "Calendar":
        """Read the date columns that matter, together, so that one of them can settle the order of day and month."""
        table, columns = _spelt_out(headers)
        closing = columns.get("read") or (None if headers.days() else columns.get("date"))
        if "end" not in columns and "start" in columns and closing:
            columns["end"] = closing
        best: list[str] = [role for role in ("start", "end", "delivery") if role in columns]
        best = best or [next(role for role in ("read", "month", "date") if role in columns)]
        days = numbers(table, name, missing=True) if (name := headers.days()) else None
        if date_and_clock(table, columns[best[0]]) and table[columns[best[0]]].duplicated().mean() >= 0.5:
            best, stamps = best[:1], read_stamps(table, columns[best[0]], order)
            dates, offsets = stamps.shown.to_frame(), stamps.offsets.to_frame()
        else:
            names = [columns[role] for role in best]
            dates, offsets = read_dates(table, names, order, lambda dates: _agrees(dates, best, days), missing=True)
        dates, offsets = dates.set_axis(best, axis=1), offsets.set_axis(best, axis=1)
        if name:
            dates["days"] = days
            if (wrong := dates["days"].notna() & ~dates["days"].between(1, 2000)).any():
                raise fault(table, name, wrong, "is not a number of days from 1 to 2,000. Correct it.")
        return cls(table, columns, dates, offsets)

    def periods(self, rows: pd.Index, dial: bool) -> tuple[pd.DataFrame, Stamps | None, bool, list[Finding]]:
        """One meter's starts and exclusive ends, its clock if it reads within the day, whether the starts were
        inferred from the read before, and notes. `dial` says that the amounts are cumulative."""
        dates = self.dates.loc[rows].dropna(axis=1, how="all")
        roles = [role for role in dates if role != "days"] or [self.dates.columns[0]]
        roles = roles if "delivery" not in roles or {"start", "end"} <= set(roles) else ["delivery"]
        for role in roles[:2]:
            if (empty := self.dates.loc[rows, role].isna()).any():
                raise self._fault(rows, role, empty, "has no date. Fill it in or delete the row.")
        role = roles[min(1, len(roles) - 1)] if dial else roles[0]
        times = dates[role]
        if (step := usual_step(times)) < DAY - HOUR and len(times) > 2:
            start = times - step if dial or role == "end" else times
            stamps = Stamps(self.table.loc[rows], self.columns[role], start, self.offsets.loc[rows, role])
            return pd.DataFrame({"start": start, "end": start + step}), stamps, False, []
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
            raise self._fault(rows, role, day.notna(), problem)
        else:
            distinct = pd.Series(np.unique(day), np.unique(day))
            start, end = (
                (day, day.map(distinct.shift(-1))) if role == "start" else (day.map(distinct.shift()) + DAY, day + DAY)
            )
            inferred = True
        return pd.DataFrame({"start": start, "end": end}), None, inferred, notes

    def _ends(
        self, rows: pd.Index, start: pd.Series, end: pd.Series, days: pd.Series | None
    ) -> tuple[pd.Series, list[Finding]]:
        """Exclusive ends. The file's are exclusive if more bills start on an end date than on the day after one."""
        if (end < start).any():
            raise self._fault(rows, "end", end < start, "is before the bill's start. Correct one of the dates.")
        if (end - start > 2000 * DAY).any():
            raise self._fault(rows, "end", end - start > 2000 * DAY, "is years after the bill's start. Correct it.")
        touching, following = end[end > start].isin(start).sum(), (end + DAY).isin(start).sum()
        if touching == following == 0 and days is not None:
            touching = ((end - start).dt.days == days).all()
        elif touching == following == 0:  # a lone bill follows the file's other meters
            starts, ends = (self.dates[role].dropna().dt.floor("D") for role in ("start", "end"))
            touching, following = ends.isin(starts).sum() * (end > start).all(), (ends + DAY).isin(starts).sum()
        if touching > following:
            return end.mask(end == start, end + DAY), [_ENDS_EXCLUDED]
        return end + DAY, []

    def _fault(self, rows: pd.Index, role: str, wrong: pd.Series, problem: str) -> InputError:
        return fault(self.table.loc[rows], self.columns[role], wrong, problem)


def _spelt_out(headers: Headers) -> tuple[Table, dict[str, str]]:
    """Split "1 Jan 2024 - 31 Jan 2024" in two, and give a month its year and a first day."""
    table, columns = headers.table.copy(), headers.dates()
    year, month = headers.named("year"), headers.named("month")
    if not columns and year and month:
        text = table[month].map("{:.0f}".format) if pd.api.types.is_numeric_dtype(table[month]) else table[month]
        table[month], columns = table[year].astype(str).str.removesuffix(".0") + " " + text, {"month": month}
    if not columns:
        raise InputError(
            f'{table.source}: no column of dates was found. Name them "start" and "end", or "read date", '
            '"delivery date" or "month", and give each date its year.'
        )
    for role, name in list(columns.items()):
        cells = table[name]
        if pd.api.types.is_numeric_dtype(cells) or {"start", "end"} <= columns.keys():
            continue
        if re.match(_RANGE, cells.iloc[0][:80]):
            parts = cells.str.slice(0, 80).str.extract(_RANGE).fillna("")
            table[name], table[f"{name} (end)"] = (parts[0] + parts[2]).replace("", "?x"), parts[1] + parts[3]
            columns |= {"start": name, "end": f"{name} (end)"}
        elif role in ("month", "date") and cells.str.match("|".join(_MONTH_ONLY)).all():
            for pattern, day in _MONTH_ONLY.items():
                table[name] = table[name].str.replace(pattern, day, regex=True)
            columns["month"] = columns.pop(role)
        elif role == "month" and "month" not in name_words(name):  # a "period" that is given by one date
            columns.setdefault("date", columns.pop(role))
    return table, columns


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

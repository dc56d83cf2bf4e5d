"""A table's time stamps on one steady clock, whatever their zone and daylight saving."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pandas as pd

from calibration.readers.columns import Table, cell_error
from simulators.errors import InputError

HOUR, DAY = pd.Timedelta(hours=1), pd.Timedelta(days=1)
_ZONE_REMEDY = (
    'Set timezone (--timezone) to the clock\'s zone, such as "America/New_York", or "UTC" if it never changes.'
)


@dataclass(frozen=True)
class Stamps:
    """A table's times.

    Attributes:
        table: Their rows, for messages.
        column: The column that a message names.
        shown: The times as the clock showed them.
        offsets: The hours by which each says that it is ahead of UTC; NaN if it does not.
        ends: Whether the file says that they end their intervals.
        starts: Whether they are known to start them.
    """

    table: Table
    column: str
    shown: pd.Series
    offsets: pd.Series
    ends: bool = False
    starts: bool = False

    @property
    def steady(self) -> pd.Series:
        """The times on the first one's clock, so that stated changes of offset are gone."""
        return self.shown - pd.to_timedelta((self.offsets - self.offsets.iloc[0]).fillna(0), unit="h")

    def at(self, rows: pd.Index) -> Self:
        """The stamps of these rows."""
        return replace(self, table=self.table.loc[rows], shown=self.shown.loc[rows], offsets=self.offsets.loc[rows])

    def resampled(self, times: pd.DatetimeIndex) -> Self:
        """Other times on the `steady` clock, each with the offset of the next of these stamps, which are in order."""
        near = np.searchsorted(self.steady.to_numpy(), times.to_numpy()).clip(max=len(self.shown) - 1)
        offsets, shift = self.offsets.iloc[near], (self.shown - self.steady).to_numpy()[near]
        table, shown = self.table.iloc[near].reset_index(drop=True), pd.Series(times + shift)
        return replace(self, table=table, shown=shown, offsets=offsets.reset_index(drop=True))

    def standard(
        self, timezone: str | None = None, utc_offset: float | None = None, strict: bool = True
    ) -> tuple[pd.Series, float | None]:
        """The times without daylight saving, and that clock's UTC offset in hours if it is known.

        Args:
            timezone: The IANA name of the zone that the clock kept, for stamps that state no offset.
            utc_offset: The standard time wanted. By default that of `timezone`, else the smallest offset stated.
            strict: Refuse stamps that show a clock change when nothing names their zone.
        """
        if self.offsets.notna().all():
            utc = self.shown - pd.to_timedelta(self.offsets, unit="h")
        elif self.offsets.notna().any():
            raise cell_error(self.table, self.column, self.offsets.isna(), "lacks the others' UTC offset. Add it.")
        elif timezone is not None:
            utc = self._localised(timezone)
        else:
            if strict and (changes := self.changes()).any():
                raise cell_error(self.table, self.column, changes, f"follows a daylight-saving change. {_ZONE_REMEDY}")
            return self.shown, None
        if utc_offset is None:
            utc_offset = standard_offset(timezone, utc.iloc[0].year) if timezone else float(self.offsets.min())
        return utc + utc_offset * HOUR, utc_offset

    def _localised(self, timezone: str) -> pd.Series:
        zone = _zone(timezone)
        # Of two equal stamps in the repeated hour, the earlier is daylight time.
        summer = ~self.shown.duplicated(keep="last" if self.shown.iloc[0] > self.shown.iloc[-1] else "first")
        local = self.shown.dt.tz_localize(zone, ambiguous=summer.to_numpy(), nonexistent="NaT")
        if local.isna().any():
            problem = (
                f"is a time that clocks in {timezone} skipped. If this clock keeps standard time, leave timezone out."
            )
            raise cell_error(self.table, self.column, local.isna(), problem)
        return local.dt.tz_convert(None)

    def changes(self) -> pd.Series:
        """Stamps, early on a Sunday in spring or autumn, that are an hour out of step with the row before."""
        step, jump = usual_step(self.shown), self.shown.diff()
        if self.shown.iloc[0] > self.shown.iloc[-1]:
            jump = -jump
        when = self.shown.dt
        night = (when.day_of_week == 6) & (when.hour <= 3) & when.month.isin([3, 4, 9, 10, 11])
        return night & ((jump - step).abs() == HOUR) & (step <= HOUR)


def usual_step(times: pd.Series) -> pd.Timedelta:
    """The median time between one distinct stamp and the next; a day if there is only one."""
    steps = np.diff(np.sort(times.dropna().to_numpy()))
    steps = steps[steps > np.timedelta64(0, "us")]
    return pd.Timedelta(np.sort(steps)[(len(steps) - 1) // 2]) if len(steps) else DAY


def standard_offset(timezone: str, year: int) -> float:
    """Hours by which a zone's winter time is ahead of UTC."""
    offsets = (_zone(timezone).utcoffset(datetime(year, month, 1)) or timedelta() for month in (1, 7))
    return min(offsets) / HOUR


def _zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(f"There is no time zone {name!r}. {_ZONE_REMEDY}") from None

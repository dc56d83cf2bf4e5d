"""Hourly weather at a site, as every simulator takes it."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from simulators.errors import InputError
from simulators.findings import Finding, texts

HOUR = pd.Timedelta(hours=1)

EPW_FIELDS = {
    "temp_air": 6,
    "temp_dew": 7,
    "relative_humidity": 8,
    "pressure": 9,
    "ghi_infrared": 12,
    "ghi": 13,
    "dni": 14,
    "dhi": 15,
    "wind_direction": 20,
    "wind_speed": 21,
}
"""Where each column stands in a row of an EPW file, counting from 0."""

# A row of missing-value codes, except that there is no rain or snow. Sky cover is unused beside infrared.
_EPW_ROW = (
    "0,0,0,0,0,?,99.9,99.9,999,999999,9999,9999,9999,9999,9999,9999,999999,999999,999999,9999,"
    "0,999,5,5,9999,99999,9,999999999,999,0.999,0,99,999,0,99"
)


@dataclass(frozen=True, eq=False)
class Weather:
    """Complete hourly weather: no missing hour and no missing value.

    Attributes:
        hourly: Indexed by the start of each hour, in the site's standard time and without a time zone. Columns:
            `temp_air` and `temp_dew` (°C), `relative_humidity` (%), `pressure` (Pa), `wind_speed` (m/s), the
            hour's mean `ghi`, `dni`, `dhi` and `ghi_infrared` (W/m²) and, optionally, `wind_direction` (degrees).
        latitude: Degrees north.
        longitude: Degrees east.
        altitude: Metres above the sea.
        utc_offset: Hours by which standard time is ahead of UTC.
        findings: What was filled in or assumed.
        gaps: Starts and exclusive ends of long stretches without measurements. Their values only carry a simulation
            across: no metered period may touch them.
        estimated: The columns that are mostly estimates; `temp_air` if only daily means were given.
    """

    hourly: pd.DataFrame
    latitude: float
    longitude: float
    altitude: float
    utc_offset: float
    findings: tuple[Finding, ...] = ()
    gaps: tuple[tuple[pd.Timestamp, pd.Timestamp], ...] = ()
    estimated: tuple[str, ...] = ()

    @property
    def notes(self) -> tuple[str, ...]:
        """The sentences of `findings`."""
        return texts(self.findings)

    @property
    def start(self) -> pd.Timestamp:
        """The start of the first hour."""
        return self.hourly.index[0]

    @property
    def end(self) -> pd.Timestamp:
        """The end of the last hour."""
        return self.hourly.index[-1] + HOUR

    @property
    def covered(self) -> tuple[pd.Timestamp, pd.Timestamp]:
        """The first and the last whole day."""
        return self.start.ceil("D"), self.end.floor("D") - 24 * HOUR

    @cached_property
    def fingerprint(self) -> str:
        """A SHA-256 of the site, the dates and every value: equal for weather that simulates alike."""
        site = np.array([self.latitude, self.longitude, self.altitude, self.utc_offset, self.start.timestamp()])
        return hashlib.sha256(site.tobytes() + self.hourly.sort_index(axis=1).to_numpy(float).tobytes()).hexdigest()

    def between(self, start: object, end: object) -> "Weather":
        """The hours from `start` up to, but without, `end` (dates or times), as far as the weather reaches."""
        first, last = pd.Timestamp(start), pd.Timestamp(end)
        hourly = self.hourly.iloc[slice(*self.hourly.index.searchsorted([first, last]))]
        if hourly.empty:
            raise self._not_covered(first, last)
        return replace(self, hourly=hourly, gaps=tuple((a, b) for a, b in self.gaps if a < last and b > first))

    def years(self) -> list["Weather"]:
        """Each whole calendar year that has no long gap."""
        first, last = (self.start - HOUR).year + 1, self.end.year
        whole = (self.between(f"{year}-01-01", f"{year + 1}-01-01") for year in range(first, last))
        return [year for year in whole if not year.gaps]

    def require(self, periods: np.ndarray) -> None:
        """Refuse (n, 2) starts and exclusive ends that reach past the weather or into a long gap."""
        starts, ends = np.asarray(periods, "datetime64[us]").T
        if (outside := (starts < self.start.to_numpy()) | (ends > self.end.to_numpy())).any():
            raise self._not_covered(starts[outside][0], ends[outside][0])
        for first, last in self.gaps:
            if (inside := (starts < last.to_numpy()) & (ends > first.to_numpy())).any():
                raise InputError(
                    f"The weather has no temperature from {_days(first, last)}, which is too long to fill in, and the "
                    f"metered period {_days(starts[inside][0], ends[inside][0])} needs it. Add weather for those "
                    "days (`koh weather` downloads it), or leave them out with `exclude` in the meter's table."
                )

    def mean(self, column: str, periods: np.ndarray) -> np.ndarray:
        """The mean of a column over each of (n, 2) starts and exclusive ends."""
        self.require(periods)
        hours = (np.asarray(periods) - self.start.to_datetime64()) / np.timedelta64(1, "h")
        return sum_between(self.hourly[column].to_numpy(), hours) / np.diff(hours)[:, 0]

    def write_epw(self, path: str | Path) -> None:
        """Write the whole days as an EnergyPlus weather file, under their own dates."""
        first, last = self.covered
        hourly = self.between(first, last + 24 * HOUR).hourly
        times = pd.DatetimeIndex(hourly.index)
        fields: dict[int, object] = dict(enumerate(_EPW_ROW.split(",")))
        fields |= {0: times.year, 1: times.month, 2: times.day, 3: times.hour + 1}
        fields |= {place: hourly[name].to_numpy().round(2) for name, place in EPW_FIELDS.items() if name in hourly}
        # Dates carry a year only where they must: EnergyPlus then insists that the run period does too.
        spelling = "%m/%d" if first.year == last.year else "%m/%d/%Y"
        header = (
            f"LOCATION,Site,-,-,koh-calibration,0,{self.latitude},{self.longitude},{self.utc_offset},{self.altitude}\n"
            "DESIGN CONDITIONS,0\nTYPICAL/EXTREME PERIODS,0\nGROUND TEMPERATURES,0\n"
            f"HOLIDAYS/DAYLIGHT SAVINGS,{'Yes' if times.is_leap_year.any() else 'No'},0,0,0\nCOMMENTS 1,\nCOMMENTS 2,\n"
            f"DATA PERIODS,1,1,Data,{first.day_name()},{first:{spelling}},{last:{spelling}}\n"
        )
        rows = pd.DataFrame(fields).to_csv(header=False, index=False, lineterminator="\n")
        Path(path).write_text(header + rows, encoding="ascii")

    def _not_covered(self, start: object, end: object) -> InputError:
        return InputError(
            f"The weather runs from {_days(self.start, self.end)}, which does not cover {_days(start, end)}. "
            "Add the weather of those days to weather.files; `koh weather` downloads it."
        )


def sum_between(hourly: np.ndarray, hours: np.ndarray) -> np.ndarray:
    """(n,) sums of an hourly series between (n, 2) times, in hours from its start. Part of an hour counts in part."""
    running = np.append(0.0, np.cumsum(hourly))
    return np.diff(np.interp(hours, np.arange(len(running)), running))[:, 0]


def _days(start: object, end: object) -> str:
    return f"{pd.Timestamp(start):%Y-%m-%d} to {pd.Timestamp(end) - pd.Timedelta(seconds=1):%Y-%m-%d}"

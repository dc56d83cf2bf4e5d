"""What one weather file holds, before files are joined and gaps are filled."""

from dataclasses import dataclass, field, replace

import pandas as pd

from simulators.errors import InputError
from simulators.findings import Finding

TYPICAL_YEAR = 2017
"""The dates that a typical year is given: no leap year, and one that starts on a Sunday, as most EPW files do."""

# Anything outside is a missing-value code, such as 99.9, 999, 9999 or -9999.
POSSIBLE = {
    "temp_air": (-70, 70),
    "temp_dew": (-70, 70),
    "relative_humidity": (0, 110),
    "pressure": (31_000, 120_000),
    "wind_speed": (0, 60),
    "wind_direction": (0, 360),
    "ghi": (-20, 1600),
    "dni": (-20, 1600),
    "dhi": (-20, 1600),
    "ghi_infrared": (40, 700),
}


@dataclass(frozen=True)
class Observations:
    """Weather as a file gives it.

    Attributes:
        values: Some of the columns of `Weather.hourly`, in its units, by the start of each hour or day; NaN where
            missing. Daily values may have a `temp_range`, the maximum less the minimum (K).
        source: The file, for messages.
        daily: Whether a row is a day rather than an hour.
        site: Those of `latitude`, `longitude`, `altitude` and `utc_offset` that the file states.
        findings: What was assumed in reading it. They never name the file.
    """

    values: pd.DataFrame
    source: str
    daily: bool = False
    site: dict[str, float] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()

    def without_codes(self) -> "Observations":
        """The same, with missing-value codes as NaN."""
        known = {name: self.values[name].where(self.values[name].between(*POSSIBLE[name])) for name in self._measured}
        return replace(self, values=self.values.assign(**known))

    def dated(self, typical: bool) -> "Observations":
        """Give a typical year, whose months come from different years, one year's dates; or refuse it."""
        times = pd.DatetimeIndex(self.values.index)
        counts = pd.Series(12 * times.year + times.month).value_counts()
        months = counts.index[counts > counts.max() / 2]
        if not (len(months) == len(set(months % 12)) == 12 and months.max() - months.min() > 11):
            return self
        if not typical:
            raise InputError(
                f"{self.source}: this is a typical year, with months from different years, and not the weather of the "
                "billed years. Give measured weather in weather.files, and this file as weather.typical."
            )
        kept = (12 * times.year + times.month).isin(months) & ~((times.month == 2) & (times.day == 29))
        times = times[kept]
        days = pd.to_datetime(pd.DataFrame({"year": TYPICAL_YEAR, "month": times.month, "day": times.day}))
        return replace(self, values=self.values[kept].set_axis(pd.DatetimeIndex(days + (times - times.normalize()))))

    @property
    def _measured(self) -> list[str]:
        return [name for name in POSSIBLE if name in self.values]

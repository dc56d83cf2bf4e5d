"""What one weather file holds, before files are joined and gaps are filled."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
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
SUN = ["ghi", "dni", "dhi"]
MAX_SWING, MAX_CHANGE, MAX_JUMP = 32.0, 12.0, 18.0
"""K. Limits for a month of any climate: its usual daily range, its usual change from day to day, and the distance of
its mean from those of both its neighbours."""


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
        clock_stated: Whether the file or the user says which clock the times are on.
    """

    values: pd.DataFrame
    source: str
    daily: bool = False
    site: dict[str, float] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()
    clock_stated: bool = True

    def noted(self, code: str, text: str) -> Self:
        """The same, with one more finding."""
        return replace(self, findings=(*self.findings, Finding(code, text)))

    def check_months(self) -> None:
        """Refuse a month whose temperatures are in another unit than the rest, such as ten times too large."""
        air = self.values["temp_air"]
        air = air[(air.abs() < 600) & ~air.abs().round(1).isin([99, 99.9])]  # without missing-value codes
        by_day = air.groupby(air.index.to_numpy("datetime64[D]"))
        mean = by_day.mean()
        days = pd.DataFrame({"mean": mean, "swing": by_day.max() - by_day.min(), "change": mean.diff().abs()})
        months = days.groupby(days.index.to_period("M"))
        usual = months.median()[months.size() >= 15]
        before, after = (usual["mean"] - usual["mean"].reindex(usual.index + n).to_numpy() for n in (-1, 1))
        apart = (np.minimum(before, after) > MAX_JUMP) | (np.maximum(before, after) < -MAX_JUMP)
        erratic = (usual["swing"] > MAX_SWING) | (usual["change"] > MAX_CHANGE)
        if (wrong := apart | erratic | ~usual["mean"].between(-70, 42)).any():
            month = air[air.index.to_period("M") == wrong.idxmax()]
            raise InputError(
                f"{self.source}: the temperatures of {wrong.idxmax().strftime('%B %Y')}, from {month.min():.0f} "
                f"to {month.max():.0f} °C, cannot be weather. They may be ten times too large, or in another "
                "unit than the rest. Correct that month, or download the weather again with `koh weather`."
            )

    def without_codes(self) -> Self:
        """The same, with missing-value codes as NaN."""
        low, high = np.transpose([POSSIBLE.get(name, (-np.inf, np.inf)) for name in self.values])
        values = self.values.to_numpy(float)
        known = np.where((values >= low) & (values <= high), values, np.nan)
        return replace(self, values=pd.DataFrame(known, self.values.index, self.values.columns))

    def dated(self, typical: bool) -> Self:
        """Give a typical year, whose months come from different years, one year's dates; or refuse it."""
        times = pd.DatetimeIndex(self.values.index)
        numbers = 12 * times.year + times.month
        counts = numbers.value_counts()
        months = counts.index[counts > counts.max() / 2]
        if not (len(months) == len(set(months % 12)) == 12 and months.max() - months.min() > 11):
            return self
        if not typical:
            raise InputError(
                f"{self.source}: this is a typical year, with months from different years, and not the weather of the "
                "billed years. Give measured weather in weather.files (`koh weather` downloads it), and this file as "
                "weather.typical."
            )
        kept = numbers.isin(months) & ~((times.month == 2) & (times.day == 29))
        times = times[kept]
        days = pd.to_datetime(pd.DataFrame({"year": TYPICAL_YEAR, "month": times.month, "day": times.day}))
        return replace(self, values=self.values[kept].set_axis(pd.DatetimeIndex(days + (times - times.normalize()))))

"""A logger's record of one building, ready to be fitted."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from simulators.errors import InputError
from simulators.findings import Finding, texts
from simulators.networks import INPUTS

HOUR, DAY = 3600.0, 86400.0


@dataclass(frozen=True, eq=False)
class Log:
    """Temperatures, heating and sun against time. `read_log` makes one.

    Attributes:
        table: Indexed by rising seconds: `indoor` (°C, NaN where not read), `outdoor` (°C), `heating` (W), `solar`
            (W/m², if logged), any other inputs, and `restart`, true on the first row and after each gap.
        origin: The standard time of second 0, if the file had time stamps.
        findings: What was done to the file's rows.
    """

    table: pd.DataFrame
    origin: pd.Timestamp | None = None
    findings: tuple[Finding, ...] = ()

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        return f"<Log of {len(self):,} rows, {self.when(0)} to {self.when(-1)}: {', '.join(['indoor', *self.inputs])}>"

    @property
    def notes(self) -> tuple[str, ...]:
        """The text of each finding."""
        return texts(self.findings)

    @property
    def seconds(self) -> np.ndarray:
        return self.table.index.to_numpy(float)

    @property
    def times(self) -> pd.Index:
        """Time stamps if the file had them, else seconds."""
        if self.origin is None:
            return self.table.index
        return (self.origin + pd.to_timedelta(self.seconds, unit="s")).rename("time")

    @property
    def step(self) -> float:
        """The median step, in seconds."""
        return float(np.median(np.diff(self.seconds)))

    @property
    def inputs(self) -> list[str]:
        """The names of the columns that drive the indoor temperature."""
        return [name for name in self.table.columns if name not in ("indoor", "restart")]

    @property
    def drivers(self) -> np.ndarray:
        """Outdoor temperature, heating and sun (zero if not logged), as (rows, 3)."""
        return self.table.reindex(columns=INPUTS, fill_value=0.0).to_numpy(float)

    def when(self, row: int) -> str:
        """The time of a row, as it can be found in the file."""
        return f"time {self.seconds[row]:.12g} s" if self.origin is None else f"{self.times[row]:%Y-%m-%d %H:%M}"

    def split(self, hours: float) -> tuple[Self, Self]:
        """The log without its last `hours`, and those hours: one to fit and one to forecast."""
        late = self.seconds > self.seconds[-1] - hours * HOUR
        if late.all() or not late.any():
            raise InputError(
                f"The log spans {np.ptp(self.seconds) / HOUR:.4g} hours. Hold back fewer, and more than 0."
            )
        return replace(self, table=self.table[~late]), replace(self, table=self.table[late])

    def without(self, rows: Any) -> Self:
        """The log with the indoor readings at these positions taken as missing."""
        indoor = self.table["indoor"].to_numpy(copy=True)
        indoor[rows] = np.nan
        return replace(self, table=self.table.assign(indoor=indoor))

    def followed_by(self, future: Self) -> Self:
        """This log and then the inputs of `future`, whose indoor readings are not used."""
        if missing := [name for name in self.inputs if name not in future.inputs]:
            raise InputError(f"A forecast needs the same inputs as the fit. Add {', '.join(missing)}.")
        if (self.origin is None) != (future.origin is None):
            raise InputError("Give the times of a forecast as the log gave them: both as stamps, or both as seconds.")
        shift = 0.0 if self.origin is None else (future.origin - self.origin).total_seconds()
        ahead = future.table.set_axis(future.table.index + shift).assign(indoor=np.nan)
        if not 0 < ahead.index[0] - self.seconds[-1] <= longest_step(self.step) or ahead["restart"].iloc[1:].any():
            raise InputError(
                f"A forecast needs inputs without a gap from just after the log's last row ({self.when(-1)}); "
                f"these run from {future.when(0)} to {future.when(-1)}. Start them there, and fill any gap."
            )
        return replace(self, table=pd.concat([self.table, ahead.assign(restart=False)[self.table.columns]]))

    def averaged(self, seconds: float) -> Self:
        """The log at a coarser step: one reading from each, with the inputs averaged up to the next row kept."""
        table, restart = self.table, self.table["restart"].to_numpy()
        last = np.append(restart[1:], True)
        period = (self.seconds - self.seconds[0]) // seconds
        kept = restart | last
        kept[pd.Series(table["indoor"].notna().to_numpy()).groupby(period).idxmax()] = True
        weights = np.where(last, 1.0, np.diff(self.seconds, append=0.0))
        starts = np.flatnonzero(kept)
        sums = np.add.reduceat(table[self.inputs].to_numpy() * weights[:, None], starts)
        coarse = table[kept].copy()
        coarse[self.inputs] = sums / np.add.reduceat(weights, starts)[:, None]
        note = f"The {len(self):,} rows were reduced to one every {seconds / 60:g} minutes, with the inputs averaged."
        return replace(self, table=coarse, findings=(*self.findings, Finding("log.averaged", note)))

    def to_json(self) -> dict[str, Any]:
        origin = None if self.origin is None else self.origin.isoformat()
        notes = [asdict(finding) for finding in self.findings]
        return {"seconds": self.seconds, "table": self.table.to_dict("list"), "origin": origin, "notes": notes}

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> Self:
        table = pd.DataFrame(content["table"], index=pd.Index(content["seconds"], name="seconds"), dtype=float)
        origin = pd.Timestamp(content["origin"]) if content["origin"] else None
        # Release 0.2.0 stored only the text of each note.
        findings = (Finding(**note) if isinstance(note, dict) else Finding("log", note) for note in content["notes"])
        return cls(table.astype({"restart": bool}), origin, tuple(findings))


def longest_step(usual: float) -> float:
    """The longest step, in seconds, over which the inputs count as known. A longer one is a gap."""
    return max(4 * usual, HOUR)

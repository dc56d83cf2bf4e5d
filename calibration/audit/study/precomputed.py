"""Runs that were made elsewhere: a table of their values, and another of their outputs."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from calibration.readers.columns import find_column, numbers
from calibration.readers.dates import read_dates
from calibration.readers.tables import read_table
from calibration.storage import sha256
from simulators.base import Energy, Periods, Simulator
from simulators.errors import InputError
from simulators.findings import Finding
from simulators.parameters import in_words
from simulators.weather import Weather

BILLED, TYPICAL, AS_IT_IS = "billed", "typical", "(as it is)"
ABOUT = ["run", "weather", "retrofit"]
DAY = np.timedelta64(1, "D")
TOLERANCE = 1e-3
"""The relative difference at which a value in the design is still the one asked for, after a spreadsheet's rounding."""
AWAITED = "No runs have been brought back yet: `koh design` writes the tables to fill in."
CHANGED = (
    "The study has changed since the design was written: undo the change, or move both tables away and run "
    "`koh design` again."
)


class PrecomputedRuns(Simulator):
    """The runs in two tables. As a simulator it knows only those.

    Args:
        design: The table of runs.
        outputs: The table of their kWh.

    Attributes:
        files: Where the two tables are, or will be.
        returned: Whether any output has been filled in.
    """

    needs_sun = False

    def __init__(self, design: Path, outputs: Path) -> None:
        self.files, self._runs, self._outputs = (design, outputs), pd.DataFrame(), {}
        if design.exists() and outputs.exists():
            self._runs, self._outputs = _read_design(design), _read_outputs(outputs)
            self.hashes = {"building.design": sha256(design), "building.outputs": sha256(outputs)}
        self.returned = bool(self._outputs)
        self.findings = () if self.returned else (Finding("model.runs_awaited", AWAITED),)

    def design(self, keys: Sequence[str]) -> pd.DataFrame:
        """These columns of the runs on the billed weather."""
        return self._unchanged(keys, BILLED)

    def pairs(self, keys: Sequence[str]) -> pd.DataFrame:
        """These columns of the values around which the runs on the typical year were made."""
        return self._unchanged(keys, TYPICAL)

    def _unchanged(self, keys: Sequence[str], weather: str) -> pd.DataFrame:
        if not self.returned:
            raise InputError(
                f"No runs have been brought back yet. `koh design` writes {self.files[0]} and {self.files[1]}: "
                "make the runs of the first, and fill in the kwh of the second."
            )
        chosen = (self._runs["retrofit"] == AS_IT_IS) & (self._runs["weather"] == weather)
        return self._columns(keys)[chosen].reset_index(drop=True)

    def simulate(self, cases: pd.DataFrame, weather: Weather, periods: Periods) -> Energy:
        """Look up each case. A run whose outputs are blank has failed."""
        # Bills may fill a year too, so for a whole year the values alone say which run is meant.
        whole_year = all(bounds[0, 0] == weather.start and bounds[-1, 1] == weather.end for bounds in periods.values())
        table = self._columns(list(cases.columns))[(self._runs["weather"] == BILLED) | whole_year]
        runs = [self._find(table, case) for case in cases.to_dict("records")]
        kwh = {meter: np.array([self._sum(run, meter, bounds) for run in runs]) for meter, bounds in periods.items()}
        failed = np.flatnonzero(np.isnan(np.hstack(list(kwh.values()))).any(axis=1))
        for values in kwh.values():
            values[failed] = np.nan
        return Energy(kwh, failures={int(row): f"run {runs[row]} has outputs missing or blank" for row in failed})

    def _columns(self, keys: Sequence[str]) -> pd.DataFrame:
        try:
            return pd.DataFrame({key: self._runs[find_column(self._runs, key)] for key in keys})
        except InputError as error:
            raise InputError(f"{error} {CHANGED}") from None

    def _find(self, table: pd.DataFrame, case: Mapping[str, float | str]) -> int:
        distance = np.zeros(len(table))
        for key, value in case.items():
            if isinstance(value, str):
                distance += table[key].astype(str).str.removeprefix("'").to_numpy() != value
            else:
                column = pd.to_numeric(table[key], errors="coerce").to_numpy()
                distance = np.maximum(distance, np.nan_to_num(abs(column - value) / (abs(value) or 1), nan=1))
        if distance.min(initial=1) > TOLERANCE:
            values = ", ".join(f"{key} = {in_words(value)}" for key, value in case.items())
            raise InputError(f"{self.files[0]} has no run with {values}. {CHANGED}")
        return int(table.index[distance.argmin()])

    def _sum(self, run: int, meter: str, periods: np.ndarray) -> np.ndarray:
        """Outputs may be finer than the periods, such as a row a day, if they fill each period exactly."""
        if (run, meter) not in self._outputs:
            return np.full(len(periods), np.nan)
        start, stop, kwh = self._outputs[run, meter]
        inside = (start >= periods[:, :1]) & (stop <= periods[:, 1:])
        days = inside @ ((stop - start) / DAY)
        if (wrong := days != (periods[:, 1] - periods[:, 0]) / DAY).any():
            first, end = periods[wrong][0].astype("M8[D]")
            raise InputError(
                f"{self.files[1]}: the rows of run {run} and meter {meter} do not fill {first} to {end - DAY} exactly "
                "once. Give a row for that period, or for each of its days; both dates are included."
            )
        return np.where(inside, kwh, 0).sum(axis=1)


def _read_design(file: Path) -> pd.DataFrame:
    table = read_table(file)
    runs = table.rename(columns={find_column(table, name): name for name in ABOUT})
    runs = runs.rename(columns=lambda name: name.removeprefix("'")).set_index(
        pd.Index(numbers(table, "run").astype(int))
    )
    if runs.index.has_duplicates:
        raise InputError(f"{file}: run {runs.index[runs.index.duplicated()][0]} is listed twice. Number each run once.")
    return runs.assign(weather=runs["weather"].str.lower())


def _read_outputs(file: Path) -> dict[tuple[int, str], tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Starts, exclusive ends and kWh by run and meter, for those that have any number."""
    table = read_table(file)
    ends = [find_column(table, "start"), find_column(table, "end")]
    dates, _ = read_dates(table, ends, plausible=lambda dates: (dates[ends[0]] <= dates[ends[1]]).all())
    start, end = dates[ends].to_numpy().T
    rows = pd.DataFrame({"run": numbers(table, "run").astype(int), "start": start, "stop": end + DAY})
    rows["meter"] = table[find_column(table, "meter")].astype(str).str.lower().to_numpy()
    rows["kwh"] = numbers(table, "kwh", missing=True)
    return {
        key: (group["start"].to_numpy("M8[s]"), group["stop"].to_numpy("M8[s]"), group["kwh"].to_numpy())
        for key, group in rows.groupby(["run", "meter"])
        if group["kwh"].notna().any()
    }

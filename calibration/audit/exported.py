"""A simulator that is run elsewhere: its design goes out as a table, and its outputs come back as another."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from calibration.audit.design import design_size, space_filling
from calibration.audit.measures import apply, retrofits, uncertain_changes
from calibration.audit.paired import paired_size
from calibration.audit.periods import whole
from calibration.audit.study import Study
from calibration.audit.values import in_words
from calibration.readers.columns import find_column, numbers
from calibration.readers.dates import read_dates
from calibration.readers.tables import read_table
from calibration.storage import sha256
from simulators.base import Energy, Periods, Simulator
from simulators.errors import InputError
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


def design_tables(study: Study, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The runs that a study needs, and the outputs to be filled in for them.

    Runs on the billed weather are for calibration. Those on the typical year come in sets, the building as it is and
    after each retrofit. They span the priors, since the posterior is not known yet, so one round of runs is enough.
    """
    if clash := set(ABOUT) & study.model.settings.keys():
        raise InputError(f"building.{min(clash)}: the design has a column of this name. Rename the key.")
    varied = study.priors | uncertain_changes(study.measures)
    pairs = space_filling(varied, 2 * paired_size(len(varied)), seed + 1)
    parts = [space_filling(study.priors, design_size(study), seed).assign(weather=BILLED, retrofit=AS_IT_IS)]
    parts.append(pairs.assign(weather=TYPICAL, retrofit=AS_IT_IS))
    for name, measures in retrofits(study.measures).items():
        parts.append(apply(measures, pairs, study.model).assign(weather=TYPICAL, retrofit=name))
    design = pd.concat(parts, ignore_index=True)
    design["run"] = design.index + 1
    keys = list(study.model.settings)
    for key in (key for key in keys if key not in study.priors):
        design[key] = (
            design[key].fillna(study.model.settings[key].value) if key in design else study.model.settings[key].value
        )
    design = design[[*ABOUT, *keys, *(name for name in varied if name not in keys)]]

    years = [(year.start.to_datetime64(), year.end.to_datetime64()) for year in study.typical]
    wanted = [(BILLED, meter, *period) for meter, periods in study.periods.items() for period in periods]
    wanted += [(TYPICAL, meter, *year) for meter in study.fuels for year in years]
    outputs = design[ABOUT[:2]].merge(pd.DataFrame(wanted, columns=["weather", "meter", "start", "end"]))
    dates = {"start": outputs["start"].dt.strftime("%Y-%m-%d"), "end": (outputs["end"] - DAY).dt.strftime("%Y-%m-%d")}
    return design, outputs.drop(columns="weather").assign(**dates, kwh=np.nan)


def check_design(study: Study) -> None:
    """Refuse outputs that were brought back for other fixed values or measures than the study now has."""
    if (pairs := study.simulator.pairs) is None or AWAITED in study.simulator.notes:
        return
    if missing := uncertain_changes(study.measures).keys() - set(pairs):
        raise InputError(f"The design has no column '{min(missing)}'. {CHANGED}")
    year = study.typical[0]
    for measures in [(), *retrofits(study.measures).values()]:
        study.simulator.simulate(apply(measures, pairs, study.model), year, dict.fromkeys(study.fuels, whole(year)))


class BroughtBack(Simulator):
    """Answers from the two tables. It knows only the runs in them.

    Args:
        design: The table of runs.
        outputs: The table of their kWh.
        parameters: The study's calibration parameters.
    """

    files: tuple[Path, Path]

    def __init__(self, design: Path, outputs: Path, parameters: list[str]) -> None:
        self.files = design, outputs
        self._runs: pd.DataFrame | None = None
        if design.exists() and outputs.exists():
            self._runs, self._outputs = _read_design(design), _read_outputs(outputs)
            self.hashes = {"building.design": sha256(design), "building.outputs": sha256(outputs)}
            runs = self._runs[self._runs["retrofit"] == AS_IT_IS]
            theta = self._columns(parameters).loc[runs.index]
            changes = runs[[name for name in runs.columns if ": " in name and name not in theta]]
            self.design = theta[runs["weather"] == BILLED].reset_index(drop=True)
            self.pairs = theta.join(changes)[runs["weather"] == TYPICAL].reset_index(drop=True)
        if self._runs is None or not self._outputs:
            self.notes = (AWAITED,)

    @property
    def defaults(self) -> Mapping[str, float | str]:
        """None: the study gives every key."""
        return {}

    def simulate(self, cases: pd.DataFrame, weather: Weather, periods: Periods) -> Energy:
        """Look up each case. A run whose outputs are blank has failed."""
        if self._runs is None or not self._outputs:
            raise InputError(
                f"No runs have been brought back yet. `koh design` writes {self.files[0]} and {self.files[1]}: "
                "make the runs of the first, and fill in the kwh of the second."
            )
        typical = all(np.array_equal(bounds, whole(weather)) for bounds in periods.values())
        table = self._columns(list(cases.columns))[self._runs["weather"] == (TYPICAL if typical else BILLED)]
        runs = [self._find(table, case) for case in cases.to_dict("records")]
        kwh = {meter: np.array([self._sum(run, meter, bounds) for run in runs]) for meter, bounds in periods.items()}
        failed = np.flatnonzero(np.isnan(np.hstack(list(kwh.values()))).any(axis=1))
        for values in kwh.values():
            values[failed] = np.nan
        return Energy(kwh, failures={int(row): f"run {runs[row]} has outputs missing or blank" for row in failed})

    def _columns(self, keys: list[str]) -> pd.DataFrame:
        assert self._runs is not None
        return pd.DataFrame({key: self._runs[find_column(self._runs, key)] for key in keys})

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

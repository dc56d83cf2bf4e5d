"""Kennedy–O'Hagan calibration on daily or hourly readings, for any simulator, at a cost linear in their number."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from calibration import koh
from calibration.dynamic.interval.clock import means_by, overview, standard_time
from calibration.storage import Storable, read_summary, write_json
from simulators.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from calibration.dynamic.interval.bands import Band

log = logging.getLogger(__name__)

MOST_VALUES = 3 * 10**7
"""The most readings × runs."""
_LEAST_BLOCKS = 6
_MEAN = "mean reading"


@dataclass(frozen=True, eq=False, repr=False)
class IntervalCalibration(Storable):
    """The result of `calibrate_intervals`.

    Attributes:
        calibration: The posterior given all the readings. Its observations, predictions and checks are of their means
            by month, week or day.
        fitted: For each reading, by its start in standard time: `measured`; the posterior means of η (`simulator`),
            of ρη (`scaled`) and of δ (`delta`); and `delta_sd`, the sd of δ at those means.
    """

    calibration: koh.Calibration
    fitted: pd.DataFrame

    @property
    def theta(self) -> pd.DataFrame:
        """The draws of the parameters."""
        return self.calibration.theta

    @property
    def converged(self) -> bool:
        return self.calibration.converged

    @property
    def warnings(self) -> tuple[str, ...]:
        return self.calibration.warnings

    def summary(self, hyperparameters: bool = False) -> pd.DataFrame:
        """As `Calibration.summary`. Among the hyperparameters, `detail` holds the misfit at each time scale."""
        return self.calibration.summary(hyperparameters)

    def plot_parameters(self) -> "Figure":
        """Each parameter's prior against its posterior."""
        return self.calibration.plot_parameters()

    def plot_fit(self) -> "Figure":
        """The readings and the simulator, day by day and over the mean week."""
        from calibration.dynamic.interval.plots import plot_overview

        return plot_overview(overview(self.fitted[["measured", "simulator"]]), "Use")

    def plot_discrepancy(self, first: Any = None, last: Any = None) -> "Figure":
        """δ(t), over all the readings or between two dates."""
        from calibration.dynamic.interval.plots import plot_discrepancy

        return plot_discrepancy(self.fitted.loc[first:last])

    def write(self, folder: Path) -> None:
        """Write the calibration's files, and `readings.csv`, into an existing folder."""
        self.calibration.write(folder)
        self.fitted.to_csv(folder / "readings.csv")
        write_json(folder / "summary.json", read_summary(folder) | {"kind": "intervals"})

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """Open a stored result."""
        read_summary(folder, "intervals")
        fitted = pd.read_csv(Path(folder) / "readings.csv", index_col=0, parse_dates=True)
        return cls(koh.Calibration.load(folder), fitted)

    def __repr__(self) -> str:
        return f"{len(self.fitted):,} readings, and their means. {self.calibration!r}"

    def _repr_html_(self) -> str:
        return f"<p>{len(self.fitted):,} readings, and their means.</p>{self.calibration._repr_html_()}"


def calibrate_intervals(
    readings: pd.Series,
    theta: pd.DataFrame,
    simulated: ArrayLike,
    *,
    inputs: pd.DataFrame | None = None,
    priors: Mapping[str, Any] | None = None,
    seed: int = 0,
    draws: int = 500,
    chains: int = 4,
    **options: Any,
) -> IntervalCalibration:
    """Calibrate a simulator on a series of readings, each of a day or less and all of one length.

    Args:
        readings: (T,), indexed by the start of each. Times carry their zone, or else ignore daylight saving. A missing
            reading is NaN or has no row.
        theta: (m, d) parameters of the runs.
        simulated: (m, T) output of each run for each reading.
        inputs: (T, p) known inputs such as outdoor temperature, on whose monthly means the slow part of δ depends. By
            default it depends on time.
        priors: As for `koh.build_model`, where a hyperparameter's unit is that of one reading.
        seed: Fixes every number.
        draws: Draws a chain, at least.
        chains: Number of chains.
        **options: `kernel`, `discrepancy` and `method`, for the means, as for `koh.build_model`.
    """
    from calibration.dynamic.interval.bands import find_bands
    from calibration.dynamic.interval.likelihood import add_bands, mean_simulation

    rows, values, runs = _checked(readings, theta, simulated, inputs)
    times, theta = pd.DatetimeIndex(readings.index[rows]), theta.rename(columns=str)
    standard = standard_time(times)
    blocks = _blocks(standard)
    days = pd.DataFrame({"elapsed days": (standard - standard[0]) / pd.Timedelta(days=1)})
    known = days if inputs is None else pd.DataFrame(inputs).iloc[rows].rename(columns=str)
    x = pd.DataFrame(means_by(blocks, known.to_numpy(float)), columns=known.columns)
    counts = np.bincount(blocks)
    totals = koh.Meter(
        "z",
        x.assign(**{_MEAN: means_by(blocks, values)}),
        theta.merge(x, how="cross").assign(**{_MEAN: means_by(blocks, runs.T).T.ravel()}),
        output=_MEAN,
        noise_weights=np.sqrt(counts.max() / counts),
    )
    model = koh.build_model(totals, priors=priors, **options)
    log.info("Reducing %s readings", f"{len(values):,}")
    bands = find_bands(times, blocks, values, runs)
    add_bands(model, bands, theta)
    calibration = koh.fit(model, seed=seed, draws=draws, chains=chains)

    simulator, scaled = mean_simulation(calibration, None, theta, runs)
    fitted = pd.DataFrame({"measured": values, "simulator": simulator, "scaled": scaled}, standard.rename("start"))
    fitted["delta"], fitted["delta_sd"] = _discrepancy(values - scaled, bands)
    return IntervalCalibration(calibration, fitted)


def _discrepancy(residual: np.ndarray, bands: Sequence["Band"]) -> tuple[np.ndarray, np.ndarray]:
    """The residual less the white noise of the finest band, if that band has a value for each reading."""
    if not bands or len(bands[-1].block) != len(residual):
        return residual, np.zeros(len(residual))
    slow = means_by(bands[-1].block, residual)[bands[-1].block]
    mean, sd = bands[-1].smooth(residual - slow)
    return slow + mean, sd


def _blocks(times: pd.DatetimeIndex) -> np.ndarray:
    """Number the readings by month; or, in a short series, by week or by day."""
    for unit in "MWD":
        labels, blocks = np.unique(times.to_period(unit).asi8, return_inverse=True)
        if len(labels) >= _LEAST_BLOCKS:
            return blocks
    raise InputError(f"The readings fall on {len(labels)} days. Give at least {_LEAST_BLOCKS}.")


def _checked(
    readings: pd.Series, theta: pd.DataFrame, simulated: ArrayLike, inputs: pd.DataFrame | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The positions of the usable readings in order of time, their values, and the runs at them."""
    if not (isinstance(readings, pd.Series) and isinstance(readings.index, pd.DatetimeIndex)):
        raise InputError("readings must be a pandas Series indexed by time. `read_intervals` reads a meter's file.")
    if not isinstance(theta, pd.DataFrame) or np.shape(simulated) != (len(theta), len(readings)):
        raise InputError(
            f"simulated has shape {np.shape(simulated)}. It needs a row for each of the {len(theta)} rows of the "
            f"DataFrame theta, and a column for each of the {len(readings):,} readings."
        )
    if len(theta) * len(readings) > MOST_VALUES:
        raise InputError(f"Readings × runs is past the limit of {MOST_VALUES:,}. Sum the readings to hours or days.")
    if inputs is not None and len(inputs) != len(readings):
        raise InputError(f"inputs has {len(inputs):,} rows. Give one for each of the {len(readings):,} readings.")
    times = readings.index
    if times.has_duplicates or times.hasnans:
        raise InputError(
            f"The time {times[times.duplicated() | times.isna()][0]} is repeated or missing. If the clock follows "
            "daylight saving, give it its zone: readings.tz_localize(zone, ambiguous='infer')."
        )
    values = pd.to_numeric(readings, errors="coerce").to_numpy(float, na_value=np.nan)
    if (bad := ~np.isfinite(values) & readings.notna().to_numpy()).any():
        raise InputError(f"The reading at {times[bad][0]} is no finite number. Correct it, or make it NaN.")
    rows = times.argsort()
    rows = rows[np.isfinite(values[rows])]
    runs = np.asarray(simulated, dtype=float)[:, rows]
    if not len(rows) or not times[rows].diff().min() <= pd.Timedelta(hours=25):
        raise InputError("No two readings start within a day of each other. Give longer periods to `calibrate`.")
    if (failed := ~np.isfinite(runs).all(axis=1)).any():
        raise InputError(f"Run {theta.index[failed][0]} has missing outputs. Drop it from theta and from simulated.")
    return rows, values[rows], runs

"""Kennedy–O'Hagan calibration on daily or hourly readings, for any simulator, at a cost linear in their number."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from calibration import koh
from calibration.dynamic.interval.bands import Band, find_bands
from calibration.dynamic.interval.clock import Days, hours_of, means_by, standard_time
from calibration.dynamic.interval.discrepancy import DEGREES_OF_FREEDOM
from calibration.dynamic.interval.drivers import Drivers
from calibration.dynamic.interval.forecast import daily_draws
from calibration.dynamic.interval.lags import find_lag
from calibration.dynamic.interval.likelihood import add_bands, run_weights
from calibration.dynamic.interval.process import DRIFT, drift_covariance
from calibration.dynamic.interval.result import IntervalCalibration
from simulators.errors import InputError

log = logging.getLogger(__name__)

MAX_VALUES = 3 * 10**7
"""The most readings × runs."""
_MIN_BLOCKS = 6
_DRIFT_FLOOR = 0.7  # of the mean use, which drifts even where the use is low
_MEAN = "mean reading"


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
            reading is NaN or has no row. Days whose readings are all NaN are forecast.
        theta: (m, d) parameters of the runs.
        simulated: (m, T) output of each run for each reading.
        inputs: (T, p) known inputs such as outdoor temperature. δ depends on their monthly means, and may answer them
            with a lag. Without them it depends on time, and may lag the simulator's own output. Gaps are bridged.
        priors: As for `koh.build_model`, where a hyperparameter's unit is that of one reading.
        seed: Fixes every number.
        draws: Draws a chain, at least.
        chains: Number of chains.
        **options: `kernel`, `discrepancy` and `method`, for the means, as for `koh.build_model`. The method is
            "two-stage" unless it is given.
    """
    order, every_value, every_run = _checked(readings, theta, simulated)
    given = _checked_inputs(inputs, readings.index, order)
    every_time, theta = pd.DatetimeIndex(readings.index[order]), theta.rename(columns=str)
    read = np.isfinite(every_value)
    times, values, runs = every_time[read], every_value[read], _columns(every_run, read)
    standard = standard_time(times)
    blocks = _blocks(standard)
    days = pd.DataFrame({"elapsed days": (standard - standard[0]) / pd.Timedelta(days=1)})
    known = given[read] if given.size else days
    x = pd.DataFrame(means_by(blocks, known.to_numpy(float)), columns=known.columns)
    log.info("Reducing %s readings", f"{len(values):,}")
    hours = hours_of(every_time)
    drivers = Drivers.of(hours, every_run, [(hours, one) for one in given.to_numpy().T])
    lag, responses = find_lag(every_time, every_value, every_run, drivers), drivers.responses()
    counts, lagged = np.bincount(blocks), means_by(blocks, lag[read])
    drift = _drift(means_by(blocks, days.to_numpy())[:, 0], means_by(blocks, runs.mean(axis=0)), values)
    totals = koh.Meter(
        "z",
        x.assign(**{_MEAN: means_by(blocks, values)}),
        theta.merge(x, how="cross").assign(**{_MEAN: means_by(blocks, runs.T).T.ravel()}),
        output=_MEAN,
        noise_weights=np.sqrt(counts.max() / counts),
        basis=False,
        degrees_of_freedom=DEGREES_OF_FREEDOM[0],
        terms={"drift": drift, "lags": koh.Term(lagged @ lagged.T)},
    )
    model = koh.build_model(totals, priors=priors, **({"method": "two-stage"} | options))
    bands = find_bands(times, blocks, values, runs, lag[read], responses[read], theta.shape[1])
    add_bands(model, bands, theta)
    calibration = koh.fit(model, seed=seed, draws=draws, chains=chains)

    weights, rho = run_weights(calibration, None, theta)
    simulator, scaled = weights.mean(axis=0) @ runs, rho @ weights / len(rho) @ every_run
    fitted = pd.DataFrame(
        {"measured": values, "simulator": simulator, "scaled": scaled[read]}, standard.rename("start")
    )
    fitted["delta"], fitted["delta_sd"] = _discrepancy(values - scaled[read], bands)

    every_day, weight = Days.of(every_time), {band.name: band.weight for band in bands}
    if not (unread := np.bincount(every_day.day, read) == 0).any():
        return IntervalCalibration(calibration, fitted, weights=weight)
    by_day = (rho[:, None] * weights)[:: len(rho) // 200] @ means_by(every_day.day, every_run.T).T
    rng = np.random.default_rng([seed, 2])
    means = daily_draws(every_day, every_value - scaled, by_day, lag, [responses, *drivers.curves()], rng)
    dates = pd.to_datetime(every_day.dates[unread], unit="D").rename("start")
    return IntervalCalibration(calibration, fitted, pd.DataFrame((means * every_day.counts).T[unread], dates), weight)


def _drift(days: np.ndarray, simulated: np.ndarray, readings: np.ndarray) -> koh.Term:
    """The household's drift in the means of the blocks. It adds nothing to the last year, which θ then describes."""
    level = np.abs(readings).mean()
    sizes = level * (np.abs(simulated) / (np.abs(simulated).mean() or 1) + _DRIFT_FLOOR) / (1 + _DRIFT_FLOOR)
    weights = sizes * (days > days[-1] - 350)
    centred = np.eye(len(days)) - weights / weights.sum()
    covariance = centred @ drift_covariance(np.subtract.outer(days, days)) @ centred.T
    return koh.Term(np.outer(sizes, sizes) * covariance, DRIFT)


def _columns(table: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Without a copy where all are kept, since the runs can fill hundreds of megabytes."""
    return table if kept.all() else table[:, kept]


def _discrepancy(residual: np.ndarray, bands: Sequence[Band]) -> tuple[np.ndarray, np.ndarray]:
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
        if len(labels) >= _MIN_BLOCKS:
            return blocks
    raise InputError(f"The readings fall on {len(labels)} days. Give at least {_MIN_BLOCKS}.")


def _checked_inputs(inputs: pd.DataFrame | None, times: pd.Index, rows: np.ndarray) -> pd.DataFrame:
    """The inputs at these rows, as numbers. Straight lines bridge their gaps."""
    if inputs is None:
        return pd.DataFrame(index=range(len(rows)))
    if len(inputs) != len(times):
        raise InputError(f"inputs has {len(inputs):,} rows. Give one for each of the {len(times):,} readings.")
    given = pd.DataFrame(inputs).rename(columns=str).iloc[rows].set_axis(times[rows])
    table = given.apply(pd.to_numeric, errors="coerce").astype(float)
    for name, bad in (~np.isfinite(table) & (given.notna() | given.isna().all())).items():
        if bad.any():
            raise InputError(f"The input {name!r} at {bad.idxmax()} is no finite number. Correct it, or drop it.")
    return table.interpolate("time", limit_direction="both")


def _checked(readings: pd.Series, theta: pd.DataFrame, simulated: ArrayLike) -> tuple[np.ndarray, ...]:
    """The positions of the rows that were read or simulated, in order of time; their values; and the runs at them."""
    if not (isinstance(readings, pd.Series) and isinstance(readings.index, pd.DatetimeIndex)):
        raise InputError("readings must be a pandas Series indexed by time. `read_intervals` reads a meter's file.")
    if not isinstance(theta, pd.DataFrame) or np.shape(simulated) != (len(theta), len(readings)):
        raise InputError(
            f"simulated has shape {np.shape(simulated)}. It needs a row for each of the {len(theta)} rows of the "
            f"DataFrame theta, and a column for each of the {len(readings):,} readings."
        )
    if len(theta) * len(readings) > MAX_VALUES:
        raise InputError(f"Readings × runs is past the limit of {MAX_VALUES:,}. Sum the readings to hours or days.")
    times = readings.index
    if times.has_duplicates or times.hasnans:
        raise InputError(
            f"The time {times[times.duplicated() | times.isna()][0]} is repeated or missing. If the clock follows "
            "daylight saving, give it its zone: readings.tz_localize(zone, ambiguous='infer')."
        )
    values = pd.to_numeric(readings, errors="coerce").to_numpy(float, na_value=np.nan)
    if (bad := ~np.isfinite(values) & readings.notna().to_numpy()).any():
        raise InputError(f"The reading at {times[bad][0]} is no finite number. Correct it, or make it NaN.")
    runs, rows = np.asarray(simulated, dtype=float), times.argsort()
    read = rows[np.isfinite(values[rows])]
    if not len(read) or not times[read].diff().min() <= pd.Timedelta(hours=25):
        raise InputError("No two readings start within a day of each other. Give longer periods to `calibrate`.")
    finite = np.isfinite(runs)
    if (failed := ~finite[:, read].all(axis=1)).any():
        raise InputError(f"Run {theta.index[failed][0]} has missing outputs. Drop it from theta and from simulated.")
    rows = rows[finite.all(axis=0)[rows]]
    return rows, values[rows], runs if np.array_equal(rows, np.arange(len(values))) else runs[:, rows]

"""Daily and hourly meters in a study. Their monthly sums are fitted as bills, and the rest is added here."""

import logging
from typing import Any

import pandas as pd

from calibration.audit.fit.design import Runs
from calibration.audit.guideline14 import guideline14
from calibration.audit.periods import bill_of
from calibration.audit.study.meters import IntervalMeter
from calibration.audit.study.study import Study
from calibration.checks.base import Check
from calibration.koh import Calibration

log = logging.getLogger(__name__)

MAX_HOURS = 2 * 8760
"""The latest hours whose pattern within the day is fitted. A simulator's faults bound what more could add."""
_WEATHER = ("temp_air", "ghi", "wind_speed")  # to which δ may respond
_HOURLY_LIMITS = 0.10, 0.30  # Guideline 14's, on NMBE and CV(RMSE); it has none for days


def add_detail(model: Any, study: Study, runs: Runs) -> None:
    """Add to the model of a study's bills what its daily and hourly meters say within those bills."""
    for name, meter in study.meters.items():
        if meter.detail:
            _add_meter(model, study, runs, name, meter.detail)


def _add_meter(model: Any, study: Study, runs: Runs, name: str, detail: IntervalMeter) -> None:
    from calibration.dynamic.interval.bands import find_bands
    from calibration.dynamic.interval.clock import hours_of
    from calibration.dynamic.interval.drivers import Drivers
    from calibration.dynamic.interval.lags import find_lag
    from calibration.dynamic.interval.likelihood import add_bands

    bill, weather = bill_of(detail.periods, study.meters[name].periods), study.weather.hourly
    kept = bill >= 0  # a bill that was set aside takes its readings with it
    if kept.sum() < 2:
        return
    log.info("Reducing %s %ss of %s", f"{len(detail.kwh):,}", detail.step, name)
    times, kwh, simulated = detail.clock[kept], detail.kwh[kept], runs.detail[name]
    simulated = simulated if kept.all() else simulated[:, kept]
    inputs = [(hours_of(weather.index), weather[column].to_numpy()) for column in _WEATHER]
    drivers = Drivers.of(hours_of(pd.DatetimeIndex(detail.periods[kept, 0])), simulated, inputs)
    lag = find_lag(times, kwh, simulated, drivers)
    bands = find_bands(times, bill[kept], kwh, simulated, lag, drivers.responses(), len(study.priors), MAX_HOURS)
    add_bands(model, bands, runs.theta, name)


def describe_detail(study: Study, runs: Runs, calibration: Calibration) -> tuple[Check, ...]:
    """For each daily or hourly meter, how well the calibrated simulator follows it without ρ and δ."""
    return tuple(_describe(study, runs, calibration, name, m.detail) for name, m in study.meters.items() if m.detail)


def _describe(study: Study, runs: Runs, calibration: Calibration, name: str, detail: IntervalMeter) -> Check:
    from calibration.dynamic.interval.clock import overview
    from calibration.dynamic.interval.likelihood import run_weights

    simulated = run_weights(calibration, name, runs.theta)[0].mean(axis=0) @ runs.detail[name]
    kept = bill_of(detail.periods, study.meters[name].periods) >= 0
    both = pd.DataFrame({"measured": detail.kwh, "simulator": simulated}, detail.clock.tz_localize(None))[kept]
    nmbe, cv_rmse = guideline14(both.assign(meter=name, kwh=both["measured"])).iloc[0][["nmbe", "cv_rmse"]]
    sentence = (
        f"Against {len(both):,} {detail.step}s of {name}, the simulator without ρ and δ has an NMBE of {nmbe:+.1%} "
        f"and a CV(RMSE) of {cv_rmse:.0%}"
    )
    meets = abs(nmbe) <= _HOURLY_LIMITS[0] and cv_rmse <= _HOURLY_LIMITS[1]
    if detail.step == "hour":
        sentence += f", {'within' if meets else 'outside'} Guideline 14's hourly limits of ±10% and 30%"
    return Check(
        f"readings:{name}",
        f"{'Hourly' if detail.step == 'hour' else 'Daily'} readings of {name}",
        "pass" if meets and detail.step == "hour" else "note",
        f"{sentence}. Misses that last or recur are counted as discrepancy, not as fresh evidence at every reading.",
        overview(both),
        "Where the lines part in the same way every day or week, the building keeps other hours than the model does.",
    )

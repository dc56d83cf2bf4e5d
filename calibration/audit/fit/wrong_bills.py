"""Bills that cannot be right, found before the fit, where they would bend the priors that are scaled by the bills."""

from dataclasses import replace

import numpy as np
import pandas as pd

from calibration.audit.fit.design import Runs
from calibration.audit.study.meters import BilledMeter
from calibration.audit.study.study import Study
from calibration.checks.outliers import find_outliers
from simulators.findings import Finding

MIN_FACTOR = 4 / 3
"""A bill stays unless it is off by this factor, on use per day plus `FLOOR`. The fit's noise absorbs less."""
FLOOR = 0.3
"""The share of the mean use that is added before taking logarithms, so that a zero is not infinitely far off."""
_NOISE, _SEASONAL, _LEVEL = 0.05, 0.1, 0.3  # log sds
_REACH = 10.0  # K of mean temperature over which the simulator's error changes
_SAME_DATES, _HABIT = 20.0, 2.5  # days apart in the calendar, and the largest factor that a habit may explain
_TRUST = 4  # bills' worth of belief in those sds; the other bills' scatter does the rest


def set_aside_wrong_bills(study: Study, runs: Runs) -> tuple[Study, Runs]:
    """The study and its runs without any bill that is far from what the other bills and the runs predict for it."""
    meters, kwh, findings = dict(study.meters), dict(runs.kwh), list(study.findings)
    for name, meter in study.meters.items():
        expected = _contradicted(meter, runs.kwh[name], study.weather.mean("temp_air", meter.periods))
        for place, should_be in expected.sort_index(ascending=False).items():
            bill = meter.readings.iloc[place]
            reason = f"Out of line with the other bills, which imply about {float(f'{should_be:.2g}'):,.0f} kWh."
            text = f"The {name} bill from {bill['start']:%Y-%m-%d} ({bill['kwh']:,.0f} kWh) was set aside. {reason}"
            findings.append(Finding("bills.wrong", text, "warning", name))
            meters[name] = meters[name].without([place], reason)
        kwh[name] = np.delete(kwh[name], expected.index, axis=1)
    return replace(study, meters=meters, findings=tuple(findings)), replace(runs, kwh=kwh)


def _contradicted(meter: BilledMeter, simulated: np.ndarray, temperature: np.ndarray) -> pd.Series:
    """The kWh that each wrong bill should have been, by its position.

    In logarithms the runs are close to normal, so their mean and covariance serve as a prior for the bills. To it are
    added an unknown level, a smooth error in temperature and noise.
    """
    use, simulated = meter.readings["kwh"].to_numpy() / meter.days, simulated / meter.days
    typical = simulated.mean(axis=0)
    # The bills' level, taken where use is high and so that no wrong bill can move it far.
    main = np.argsort(-typical)[: max(3, (typical >= typical.mean()).sum())]
    level = np.median(use[main] / typical[main]) if (typical[main] > 0).all() else 0
    if not level > 0 or simulated.min() < -0.5 * FLOOR * typical.mean():
        return pd.Series(index=pd.Index([], int), dtype=float)
    floor = FLOOR * level * typical.mean()
    logs, observed = np.log(level * simulated + floor), np.log(use + floor)
    seasonal = _SEASONAL**2 * np.exp(-0.5 * (np.subtract.outer(temperature, temperature) / _REACH) ** 2)
    covariance = np.cov(logs.T) + _LEVEL**2 + seasonal + _NOISE**2 * np.eye(len(use))
    found = find_outliers(observed - logs.mean(axis=0), covariance, trust=_TRUST)
    wrong = found["outlying"] & (found["error"].abs() > np.log(MIN_FACTOR))
    wrong &= ~_recurs(meter, found["error"].to_numpy())
    return ((np.exp(observed - found["error"]) - floor).clip(lower=0) * meter.days)[wrong]


def _recurs(meter: BilledMeter, error: np.ndarray) -> np.ndarray:
    """Whether each bill is off much as one is at the same time of another year, which is a habit and no mistake."""
    middle = (meter.periods[:, 0] - meter.periods[0, 0]) / np.timedelta64(1, "D") + meter.days / 2
    years = np.abs(np.subtract.outer(middle, middle)) / 365.25
    anniversary = (years > 0.5) & (365.25 * np.abs(years - years.round()) < _SAME_DATES)
    alike = np.outer(error, error) > 0.5 * error[:, None] ** 2
    return (anniversary & alike).any(axis=1) & (np.abs(error) < np.log(_HABIT))

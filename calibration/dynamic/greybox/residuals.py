"""A model's one-step errors: which readings are wrong, and whether the rest are white, as for a model that is right."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

from calibration.dynamic.greybox.problem import Problem
from calibration.dynamic.log import DAY, Log

LEVEL = 0.01  # the chance that white noise fails any of the tests
_INPUT_LAGS = 6
_SURPRISE = 8  # in robust standard deviations of the one-step error
_MAX_RUN = 3
_MAX_SHARE = 0.02


def find_outliers(problem: Problem, values: np.ndarray) -> dict[int, float]:
    """By position, the outlying readings at these parameters and the temperature expected in their place.

    They leap away from the track, and the next ones are back on it. A leap that persists is heat that the model lacks,
    not a wrong reading, so it is kept.
    """
    filtered = problem.filter(values)
    if not problem.informed.any():
        return {}
    scale = np.quantile(np.abs(filtered.residuals[problem.informed]), 0.9) / 1.645
    resolution = np.diff(np.unique(problem.readings[~np.isnan(problem.readings)])).min()
    settled = problem.log.table["restart"].rolling(_MAX_RUN + 1, min_periods=1).sum().to_numpy() == 0
    excused = 3 * resolution + _mistimed(problem, values) * settled
    found: dict[int, float] = {}
    after = -1
    for _ in range(max(_MAX_RUN, int(_MAX_SHARE * len(problem.log)))):
        errors = np.abs(problem.readings - filtered.predicted)
        suspects = np.flatnonzero((np.abs(filtered.residuals) > _SURPRISE * scale) & (errors > excused))
        if not (suspects := suspects[suspects > after]).size:
            break
        after = suspects[0]
        for rows, following in _runs(problem, after):
            trial = replace(problem, log=problem.log.without(rows))
            cleaned = trial.filter(values)
            left = np.abs(trial.readings - cleaned.predicted)[following]
            if (left < errors[after] / 3).all():
                found |= {int(row): float(cleaned.predicted[row]) for row in rows}
                problem, filtered = trial, cleaned
                break
    return found


def _mistimed(problem: Problem, values: np.ndarray) -> np.ndarray:
    """The error (K) at each row that could come of not knowing when, between rows, the heating switched."""
    heating = problem.log.table["heating"].rolling(5, center=True, min_periods=1)
    capacity = values[list(problem.priors).index(problem.network.nodes[problem.network.heated])]
    return (heating.max() - heating.min()).to_numpy() * problem.log.step / capacity


def _runs(problem: Problem, row: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """The runs of readings that could explain a surprise at `row`, each with the readings that would confirm it."""
    stretch = problem.log.table["restart"].to_numpy().cumsum()
    read = np.flatnonzero(~np.isnan(problem.readings) & (stretch == stretch[row]))
    at = int(np.searchsorted(read, row))
    runs = [(read[at : at + length], read[at + length : at + length + 2]) for length in range(1, _MAX_RUN + 1)]
    # The first readings of a stretch surprise nobody, so a wrong one shows only in those after it.
    early = [(read[:length], read[length + 2 : length + 5]) for length in range(1, at + 1)] if at <= _MAX_RUN else []
    return early + runs


def autocorrelation(residuals: np.ndarray, log: Log) -> np.ndarray:
    """At lags of 1, 2, ... rows, to a little past one day if the log is long enough. NaN residuals are skipped."""
    centred = _centred(residuals)
    lags = int(np.clip(1.25 * DAY / log.step, 10, None).clip(max=max(np.isfinite(residuals).sum() // 5, 1)))
    return np.array([centred[lag:] @ centred[:-lag] for lag in range(1, lags + 1)]) / (centred @ centred)


def cumulative_periodogram(residuals: np.ndarray) -> np.ndarray:
    """The share of the variance up to each Fourier frequency, which for white noise rises in a straight line."""
    values = residuals[np.isfinite(residuals)]
    power = np.abs(np.fft.rfft(values)[1 : (len(values) + 1) // 2]) ** 2
    return power.cumsum() / power.sum()


def whiteness(residuals: np.ndarray, log: Log) -> pd.DataFrame:
    """A row a test: its `statistic`, `p_value`, `verdict` (`pass` or `warn`) and `sentence`.

    Args:
        residuals: Standardised one-step errors, one a row of the log, NaN where there is none.
        log: Gives the step and the inputs.
    """
    n, correlations = np.isfinite(residuals).sum(), autocorrelation(residuals, log)
    ljung_box = n * (n + 2) * (correlations**2 / (n - np.arange(1, len(correlations) + 1))).sum()
    shares = cumulative_periodogram(residuals)
    distance = np.abs(shares - np.arange(1, len(shares) + 1) / len(shares)).max()
    worst = int(np.nanargmax(np.abs(residuals)))
    tests = {
        "autocorrelation": (
            ljung_box,
            special.chdtrc(len(correlations), ljung_box),
            "Errors do not predict later errors.",
            "Errors predict later errors: a capacity or a source of heat is missing.",
        ),
        "periodogram": (
            distance,
            special.kolmogorov(distance * len(shares) ** 0.5),
            "Errors are spread evenly over slow and fast changes.",
            "Errors gather in slow or in fast changes: a time constant is missing.",
        ),
        "largest error": (
            abs(residuals[worst]),
            1 - special.erf(abs(residuals[worst]) / 2**0.5) ** n,
            "No error is larger than chance allows.",
            f"The error at {log.when(worst)} is larger than chance allows: something unlogged happened there.",
        ),
    }
    for name in log.inputs:
        if np.ptp(values := log.table[name].to_numpy()):
            tests[f"input: {name}"] = (
                *_explained(residuals, values),
                f"Changes in {name} do not predict the errors.",
                f"Changes in {name} predict the errors: the response to it is not quite right.",
            )
    level = LEVEL / len(tests)
    rows = {
        name: (statistic, p, "warn" if p < level else "pass", bad if p < level else good)
        for name, (statistic, p, good, bad) in tests.items()
    }
    return pd.DataFrame.from_dict(rows, orient="index", columns=["statistic", "p_value", "verdict", "sentence"])


def _centred(residuals: np.ndarray) -> np.ndarray:
    return np.nan_to_num(residuals - np.nanmean(residuals))


def _explained(residuals: np.ndarray, values: np.ndarray) -> tuple[float, float]:
    """A score test of the errors on earlier changes of an input, and its p-value.

    Later changes are not tried, since a thermostat ties them to the errors. Errors may grow when the input switches.
    """
    changes = pd.Series(values).diff()
    past = np.nan_to_num(np.column_stack([changes.shift(lag) for lag in range(1, _INPUT_LAGS + 1)]))
    scores = past * _centred(residuals)[:, None]
    weights, _, rank, _ = np.linalg.lstsq(scores, np.ones(len(scores)))
    statistic = scores.sum(axis=0) @ weights
    return statistic, special.chdtrc(max(rank, 1), statistic)

"""Indoor readings that no building could give: they leap away from the track, and the next ones are back on it."""

from dataclasses import replace

import numpy as np

from calibration.dynamic.greybox.problem import Problem

_SURPRISE = 8  # in robust standard deviations of the one-step error
_MAX_RUN = 3
_MAX_SHARE = 0.02


def find_outliers(problem: Problem, values: np.ndarray) -> dict[int, float]:
    """By position, the outlying readings at these parameters and the temperature expected in their place.

    A leap that persists is heat that the model lacks, not a wrong reading, so it is kept.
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

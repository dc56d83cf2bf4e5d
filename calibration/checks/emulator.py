"""Whether the emulator is good enough, and where more runs would improve it most."""

import numpy as np
import pandas as pd

from calibration.checks.base import Check
from calibration.checks.moments import by_meter, moments, of_meter
from calibration.checks.wording import PLAIN, Wording
from calibration.koh.algebra import kernels
from calibration.koh.emulator import Emulator
from calibration.koh.prediction import spread_over
from calibration.koh.result import Calibration

SMALL, LARGE = 0.5, 1.0
"""The emulator's error beside the noise and δ. At the first it widens them by 12% at most."""
OVERCONFIDENT = 2.0
"""The root mean square of standardised leave-one-run-out errors past which the emulator's own sd is not believed."""
_CANDIDATES = 300


def check_emulator(calibration: Calibration, words: Wording = PLAIN) -> Check:
    """Predict each run from the others, in closed form, and set the emulator's error beside the noise.

    The table has a row for each run: its mean `output`, the `error` with which the others predict that, their `sd`,
    the run's root-mean-square standardised error `z`, and its meter's `ratio` (see `error_ratio`).
    """
    table = by_meter(calibration, lambda meter: _held_out(calibration, meter))
    meter = table["meter"][table["ratio"].idxmax()]
    own = table[table["meter"] == meter]
    ratio, z = own["ratio"].iloc[0], _rms(own["z"])
    sentence = (
        f"The emulator, which stands in for the simulator, predicts each of the {len(own)} runs from the others to "
        f"within {_rms(own['miss']):.1%} of their spread. Where the posterior lies, its error is {ratio:.0%} of that "
        f"of the {of_meter(calibration, meter)}{words.observation}s (noise and discrepancy)"
    )
    if ratio <= SMALL:
        sentence += ", which is too small to matter."
    elif z > OVERCONFIDENT:
        sentence += f", and {z:.1f} times what it allows for, so the intervals may be too narrow. Add runs."
    else:
        sentence += ". The intervals allow for that; more runs would narrow them."
    return Check(
        "emulator",
        "The emulator against the simulator",
        "pass" if ratio <= SMALL else "warn" if ratio > LARGE or z > OVERCONFIDENT else "note",
        sentence,
        table,
        "Each run as predicted from all the others, with the emulator's own 90% range. Most ranges should reach zero.",
    )


def error_ratio(calibration: Calibration) -> float:
    """The emulator's error over that of noise and δ, at the posterior and for the worst meter.

    The emulator errs in all observations at once, so errors are summed over them: the ratio is √tr(R⁻¹E), with E the
    emulator's covariance and R the rest. It is raised in proportion if the runs show the emulator to be overconfident.
    """
    return max(_held_out(calibration, meter)["ratio"].iloc[0] for meter in calibration.meters)


def next_runs(calibration: Calibration, count: int) -> pd.DataFrame:
    """Where to run the simulator next: posterior draws, each chosen to lower most the emulator's variance at the rest.

    Returns:
        Up to `count` rows, with a column for each parameter.
    """
    theta = calibration.theta.drop_duplicates()
    candidates = theta.iloc[spread_over(len(theta), max(_CANDIDATES, 3 * count))]
    covariances = np.array([_remaining(calibration.emulator(meter), candidates) for meter in calibration.meters])
    weights = np.array([_held_out(calibration, meter)["ratio"].iloc[0] ** 2 for meter in calibration.meters])
    weights /= np.einsum("mii->m", covariances)
    chosen: list[int] = []
    for _ in range(min(count, len(candidates))):
        variances = np.einsum("mii->mi", covariances).clip(1e-300)
        gain = weights @ ((covariances**2).sum(axis=1) / variances)
        gain[chosen] = -1
        chosen.append(best := int(gain.argmax()))
        column = covariances[:, best] / np.sqrt(variances[:, best, None])
        covariances -= column[:, :, None] * column[:, None, :]
    return candidates.iloc[chosen].reset_index(drop=True)


def _remaining(emulator: Emulator, candidates: pd.DataFrame) -> np.ndarray:
    """The emulator's covariance between the candidates, given the runs, at any one x."""
    data = emulator.data
    runs = np.unique(data.theta, axis=0)
    points = np.ascontiguousarray(((np.vstack([runs, candidates[data.parameters]]) - data.centre) / data.half_range).T)
    joint = kernels.over_runs(points, np.zeros(len(points)), emulator.vector, data.options, 0)[0][:-1, :-1]
    root = np.linalg.cholesky(joint)[len(runs) :, len(runs) :]
    return root @ root.T


def _held_out(calibration: Calibration, meter: str) -> pd.DataFrame:
    data, found = calibration.meters[meter], moments(calibration, meter)
    mean, sd = calibration.emulator(meter).leave_one_out()
    error = mean - data.y
    rows = pd.DataFrame({"output": data.y.mean(axis=1), "error": error.mean(axis=1), "sd": sd.mean(axis=1)})
    rows = rows.assign(miss=(error**2).mean(axis=1) / data.spread**2, z=((error / sd) ** 2).mean(axis=1))
    runs = rows.groupby(np.unique(data.theta, axis=0, return_inverse=True)[1].ravel()).mean()
    runs[["miss", "z"]] **= 0.5

    some = spread_over(len(found.mean), 100)
    shares = np.linalg.solve(found.covariance[some] - found.emulator[some], found.emulator[some])
    ratio = np.sqrt(max(np.einsum("dii->d", shares).mean(), 0))
    return runs.assign(ratio=ratio * max(1.0, _rms(runs["z"])))


def _rms(values: pd.Series) -> float:
    return float(np.sqrt(np.mean(values**2)))

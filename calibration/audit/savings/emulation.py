"""What the simulator would give at every draw, from runs at a few of them, with the emulator's error in each value."""

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from simulators.errors import InputError

CANDIDATES = 200
"""The runs are chosen among this many draws, which keeps them out of the posterior's far tails."""
CURVATURES, NOISES = np.geomspace(0.02, 10, 8), np.geomspace(1e-4, 0.5, 7)
"""The sizes tried for the departure from a plane, and for the simulator's roughness, in sds of the output."""


def paired_size(inputs: int) -> int:
    """Enough runs for a plane through so many inputs, and to judge how far they depart from it."""
    return max(12, 3 * inputs // 2 + 4)


def emulate(evaluate: Callable[[pd.DataFrame], pd.DataFrame], draws: pd.DataFrame, seed: int) -> pd.DataFrame:
    """What `evaluate(draws)` would give, from `paired_size` rows. A row of NaN is a failed run, and is left out."""
    results = evaluate(at := spread_out(draws, paired_size(draws.shape[1])))
    good = results.notna().all(axis=1).to_numpy()
    require_runs(good, draws)
    emulator, rng = Emulator(at[good], draws), np.random.default_rng(seed)
    distinct, positions = np.unique(results[good].to_numpy(float).T, axis=0, return_inverse=True)
    return pd.DataFrame(np.array([emulator.draw(y, rng) for y in distinct])[positions].T, draws.index, results.columns)


def require_runs(good: np.ndarray, draws: pd.DataFrame) -> None:
    """Refuse to go on if too few runs succeeded to fit a plane."""
    if good.sum() < min(len(good), draws.shape[1] + 3):
        raise InputError(
            f"Only {good.sum()} of {len(good)} sets of runs before and after the measures succeeded, which is too few "
            "to state savings. Check that the model can take the values that the measures give it."
        )


def spread_out(draws: pd.DataFrame, size: int, by: Sequence[str] = ()) -> pd.DataFrame:
    """The mean of the draws, then each time the draw furthest from those chosen, `by` some columns or else all."""
    rows = draws.iloc[np.unique(np.linspace(0, len(draws) - 1, max(CANDIDATES, 2 * size)).astype(int))]
    points = _standard(*(table[list(by or draws)].to_numpy(float) for table in (rows, draws)))
    between, distance, chosen = cdist(points, points), np.linalg.norm(points, axis=1), []
    for _ in range(min(size - 1, len(rows))):
        chosen.append(distance.argmax())
        distance = np.minimum(distance, between[chosen[-1]])
    return pd.concat([draws.mean().clip(draws.min(), draws.max()).to_frame().T, rows.iloc[chosen]], ignore_index=True)


def nearest(at: pd.DataFrame, draws: pd.DataFrame) -> np.ndarray:
    """For each draw, the position of the row of `at` that is most like it."""
    runs = at[draws.columns].to_numpy(float)
    return cdist(_standard(draws.to_numpy(float), runs), _standard(runs, runs)).argmin(axis=1)


class Emulator:
    """A Gaussian process about a plane. Energy is often a product of parameters, so logarithms are tried too.

    One set of runs serves many outputs, so all that depends only on the inputs is worked out once.

    Args:
        at: The inputs of the runs, a column each.
        draws: Where the outputs are wanted.
    """

    def __init__(self, at: pd.DataFrame, draws: pd.DataFrame) -> None:
        varied = draws.columns[_varies(draws.to_numpy(float))]
        rows, count = np.vstack([at[varied], draws[varied]]).astype(float), len(at)
        logged = np.log(rows, out=rows.copy(), where=rows.min(axis=0) > 0)
        self._views = []
        for view in (rows, logged):
            points = _standard(view, view[:count])
            plane = 4 * (points @ points[:count].T + 1)
            curved = np.exp(-cdist(points, points[:count], "sqeuclidean") / 8)
            self._views.append((plane, curved, 4 * ((points[count:] ** 2).sum(axis=1) + 1)))
        self._choices = list(product(range(2), CURVATURES))
        grams = [self._views[view][0][:count] + size**2 * self._views[view][1][:count] for view, size in self._choices]
        values, self._vectors = np.linalg.eigh(np.array(grams))
        self._variances = values.clip(0)[:, None] + NOISES[:, None] ** 2
        self._size, self._freedom = len(draws), max(3, count - len(varied) - 1)

    def draw(self, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """One value at each draw, given the output `y` of each run."""
        if np.ptp(y) <= 1e-9 * np.abs(y).max():
            return np.full(self._size, y.mean())
        scales = np.array([y, np.log(np.abs(y))] if y.min() * y.max() > 0 else [y])
        sds = scales.std(axis=1)
        rotated = ((scales - scales.mean(axis=1, keepdims=True)) / sds[:, None]) @ self._vectors
        jacobians = -len(y) * np.log(sds) - np.arange(len(scales)) * scales.sum(axis=1)
        misfit = np.log(self._variances).sum(axis=2, keepdims=True) + (1 / self._variances) @ (rotated**2).mT
        choice, noise, logged = np.unravel_index((jacobians - misfit / 2).argmax(), misfit.shape)
        (view, size), vectors, variances = self._choices[choice], self._vectors[choice], self._variances[choice, noise]
        plane, curved, own = self._views[view]
        cross = (plane[len(y) :] + size**2 * curved[len(y) :]) @ vectors
        weights = rotated[choice, logged] / variances
        variance = (own + size**2 - cross**2 @ (1 / variances)).clip(0) + NOISES[noise] ** 2

        # A few runs can flatter the emulator: widen it by any excess in its leave-one-out errors, with Student tails.
        excess = max(1.0, np.mean((vectors @ weights) ** 2 / (vectors**2 @ (1 / variances))))
        errors = rng.standard_t(self._freedom, self._size).clip(-5, 5)
        values = scales[logged].mean() + sds[logged] * (cross @ weights + np.sqrt(excess * variance) * errors)
        if logged:
            return np.sign(y[0]) * np.exp(values)
        # A sign that no run has, rounding aside, is the emulator's own: insulation that is already there saves nothing.
        rounding = 1e-3 * np.abs(y).max()
        return values.clip(0 if y.min() > -rounding else None, 0 if y.max() < rounding else None)


def _varies(rows: np.ndarray) -> np.ndarray:
    return np.ptp(rows, axis=0) > 1e-12 * np.abs(rows).max(axis=0)


def _standard(rows: np.ndarray, like: np.ndarray) -> np.ndarray:
    """Scaled so that a typical row of `like` lies at distance 1 from the centre."""
    varied = _varies(like)
    return (rows - like.mean(axis=0))[:, varied] / like.std(axis=0)[varied] / np.sqrt(max(varied.sum(), 1))

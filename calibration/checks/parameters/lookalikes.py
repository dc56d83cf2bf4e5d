"""Parameters that the simulator uses only through one sum or one product of them, found from the emulator's slopes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage

from calibration.checks.moments import scale_of
from calibration.koh.prediction import spread_over
from calibration.koh.result import Calibration

TOLERANCE = 0.04
"""The angle, in radians, within which two parameters' effects count as proportional."""
_POINTS, _STEP = 12, 0.1
_MIN_EFFECT = 0.02  # of the largest


@dataclass(frozen=True)
class Group:
    """Parameters that act as one: their keys, what they form ("a sum", "a product" and so on), and its formula."""

    keys: tuple[str, ...]
    kind: str
    formula: str


def lookalikes(calibration: Calibration) -> list[Group]:
    """The groups of parameters whose effects are proportional, in every observation and all over the posterior.

    If η depends on a and b only through a + kb, then ∂η/∂b = k ∂η/∂a. For a product, that holds of their logarithms.
    """
    theta = calibration.theta
    points = theta.iloc[spread_over(len(theta), _POINTS)]
    slopes = _slopes(calibration, points)
    effect = np.linalg.norm(slopes, axis=(0, 1)) * [prior.sd for prior in calibration.priors.values()]
    active = effect > _MIN_EFFECT * effect.max()
    linear = pd.DataFrame(np.concatenate(slopes), columns=theta.columns).loc[:, active]
    logged = pd.DataFrame(np.concatenate(slopes * points.to_numpy()[:, None]), columns=theta.columns)
    logged = logged.loc[:, active & (theta > 0).all()]

    found = [(*each, False) for each in _proportional(linear)] + [(*each, True) for each in _proportional(logged)]
    groups: list[Group] = []
    # Over narrow ranges a product looks like a sum too. The closer fit wins.
    for _, weights, is_product in sorted(found, key=lambda each: each[0]):
        if not any(key in group.keys for group in groups for key in weights.index):
            groups.append(_describe(weights, is_product))
    return groups


def weighted_sum(weights: pd.Series) -> str:
    """A formula such as `a + 2.5·b − c`, scaled so that its first weight is 1."""
    terms = (
        f"{'−' if weight < 0 else '+'} {'' if _is_one(weight) else f'{abs(weight):.3g}·'}{key}"
        for key, weight in (weights / weights.iloc[0]).items()
    )
    return " ".join(terms).removeprefix("+ ")


def _slopes(calibration: Calibration, points: pd.DataFrame) -> np.ndarray:
    """(points, observations of all meters, parameters): ∂η/∂θ, in units of each meter's spread."""
    steps = _STEP * np.array([prior.sd for prior in calibration.priors.values()])
    moved = points.to_numpy()[:, None, None] + np.array([np.diag(steps), -np.diag(steps)])
    cases, slopes = moved.reshape(-1, len(steps)), []
    for name, data in calibration.meters.items():
        theta = pd.DataFrame(calibration.problem.meter_theta(data, cases), columns=data.parameters)
        some = spread_over(len(data.z), 36)
        output = (
            calibration.emulator(name).predict(theta, data.observations.iloc[some])[0].reshape(*moved.shape[:3], -1)
        )
        slopes.append((output[:, 0] - output[:, 1]).mT / (2 * steps * scale_of(data, None)[some, None]))
    return np.concatenate(slopes, axis=1)


def _proportional(columns: pd.DataFrame) -> list[tuple[float, pd.Series]]:
    """Each set of columns that are all multiples of one another: their widest angle, and the multiples."""
    if columns.shape[1] < 2:
        return []
    unit = columns / np.linalg.norm(columns, axis=0)
    angles = np.arccos((unit.T @ unit).abs().clip(upper=1))
    tree = linkage(angles.to_numpy()[np.triu_indices(len(angles), 1)], "complete")
    sets = [keys for keys in columns.columns.groupby(fcluster(tree, TOLERANCE, "distance")).values() if len(keys) > 1]
    return [(angles.loc[keys, keys].max(axis=None), unit[keys[0]] @ columns[keys]) for keys in sets]


def _describe(weights: pd.Series, is_product: bool) -> Group:
    weights, keys = weights / weights.iloc[0], tuple(weights.index)
    even, rising = all(map(_is_one, weights)), (weights > 0).all()
    if not is_product:
        kind = "a weighted sum" if not even else "a sum" if rising else "a difference"
        return Group(keys, kind, weighted_sum(weights))
    terms = (
        f"{'/' if power < 0 else '×'} {key}{'' if _is_one(power) else f'^{abs(power):.2g}'}"
        for key, power in weights.items()
    )
    return Group(keys, "a product" if rising else "a ratio", " ".join(terms).removeprefix("× "))


def _is_one(weight: float) -> bool:
    return abs(abs(weight) - 1) < 0.03

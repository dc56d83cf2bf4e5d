"""Regressions whose coefficients are normal, with variances that are learned from the data."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Regression(NamedTuple):
    """A fit by `shrunken_regression`.

    Attributes:
        sds: The prior sd of each coefficient.
        coefficients: Their posterior means.
        seen: For each group, the sum of squares that it explains and no other can, in units of the noise's variance.
    """

    sds: np.ndarray
    coefficients: np.ndarray
    seen: np.ndarray


def dithered(y: np.ndarray) -> np.ndarray:
    """With fixed white noise of 1% of its sd. Without any noise, our own approximations would pass for signal."""
    return y + 0.01 * y.std() * np.random.default_rng(0).standard_normal(len(y))


def components(columns: np.ndarray, count: int) -> np.ndarray:
    """Up to `count` orthonormal columns that span most of the given ones, their mean included."""
    return columns @ leading_axes(columns.T @ columns, count)


def leading_axes(products: np.ndarray, count: int) -> np.ndarray:
    """The mixtures of some columns that give their `components`, from the columns' inner products."""
    powers, mixtures = (part[..., ::-1][..., :count] for part in np.linalg.eigh(products))
    real = powers > 1e-11 * powers[:1]
    return mixtures[:, real] / np.sqrt(powers[real])


def shrunken_regression(products: np.ndarray, count: int, sizes: Sequence[int]) -> Regression:
    """Regress a column on groups of these sizes, from the inner products of it and them over `count` rows.

    The prior sd of the first group is 1. That of each other, and of the noise, is where the marginal likelihood is
    greatest, by MacKay's fixed-point iteration. A group that explains nothing gets 0.
    """
    group = np.repeat(np.arange(len(sizes)), sizes)
    total, pulls, gram = products[0, 0] + 1e-100, products[1:, 0], products[1:, 1:]
    powers = np.bincount(group, np.diag(gram), len(sizes)) + 1e-100
    noise, variances = total / count, total / powers
    for _ in range(25):
        variances[0] = 1.0
        variances[variances * powers < 1e-3 * noise] = 0.0
        sds = np.sqrt(variances[group])
        inverse = np.linalg.inv(gram * np.outer(sds, sds) / noise + np.eye(len(sds)))
        scores, used = inverse @ (sds * pulls) / noise, 1 - np.diag(inverse)
        coefficients = sds * scores
        left = total - coefficients @ (2 * pulls - gram @ coefficients)
        noise = max(left / max(count - used.sum(), 1), 1e-8 * total / count)
        variances = np.bincount(group, coefficients**2, len(sizes)) / np.bincount(group, used, len(sizes)).clip(1e-9)
    members = (group == place for place in range(len(sizes)))
    seen = [scores[i] @ (np.linalg.solve(inverse[np.ix_(i, i)], scores[i]) - scores[i]) for i in members]
    return Regression(sds, coefficients, np.clip(seen, 0, None))

"""Seeded draws of a study's uncertain values that are not calibrated."""

import zlib

import numpy as np
from scipy.stats import qmc

from simulators.priors import Prior


def draw(value: float | Prior, size: int, seed: int, stream: str) -> np.ndarray:
    """Stratified draws. Each `stream` has its own, so that adding or moving a measure leaves the others alone."""
    if not isinstance(value, Prior):
        return np.full(size, value)
    rng = np.random.default_rng([seed, zlib.crc32(stream.encode())])
    return value.quantile(qmc.LatinHypercube(1, rng=rng).random(size)[:, 0])

"""Seeded draws of a study's uncertain values that are not calibrated."""

import zlib

import numpy as np

from simulators.priors import Prior


def generator(seed: int, stream: str) -> np.random.Generator:
    """Each `stream` has its own, so that adding or moving a measure leaves the others alone."""
    return np.random.default_rng([seed, zlib.crc32(stream.encode())])


def draw(value: float | Prior, size: int, seed: int, stream: str) -> np.ndarray:
    """Stratified draws from a stream of their own."""
    if not isinstance(value, Prior):
        return np.full(size, value)
    rng = generator(seed, stream)
    return value.quantile((rng.permutation(size) + rng.random(size)) / size)

"""The insides of PyMC's covariance kernels."""

import copy
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.gp import cov


def factors(kernel: cov.Combination) -> list[Any]:
    """The kernels and scalars that a sum or a product joins."""
    return list(kernel._factor_list)


def leaves(kernel: Any) -> Iterator[Any]:
    """The kernels and scalars that a sum or product is made of."""
    if isinstance(kernel, cov.Combination):
        for factor in factors(kernel):
            yield from leaves(factor)
    else:
        yield kernel


def sharpened(kernel: Any, *, noise: bool = True) -> Any:
    """The same kernel on exact distances, and with or without its white noise.

    PyMC expands (a − b)², which loses every digit on inputs far from zero such as times, and adds 1e-12 under square
    roots, which moves the Matérn 1/2 kernel by 1e-6.
    """
    if isinstance(kernel, cov.Combination):
        return type(kernel)([sharpened(factor, noise=noise) for factor in factors(kernel)])
    if isinstance(kernel, cov.WhiteNoise) and not noise:
        return cov.Constant(0.0)
    if isinstance(kernel, cov.Stationary):
        kernel = copy.copy(kernel)
        kernel.square_dist = partial(_square_distance, kernel.ls * np.ones(kernel.n_dims), kernel.n_dims)
        kernel._sqrt = lambda square: pt.sqrt(square + 1e-200)  # a finite slope at zero
    return kernel


def _square_distance(lengths: Any, inputs: int, a: Any, b: Any) -> Any:
    b = a if b is None else b
    return sum((a[:, i, None] - b[None, :, i]) ** 2 / lengths[i] ** 2 for i in range(inputs))

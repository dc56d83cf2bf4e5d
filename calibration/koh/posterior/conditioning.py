"""Draws of η, δ and β, which sampling integrates out, from their conditional given the observations."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from calibration.jit import one_blas_thread
from calibration.koh.algebra import moments
from calibration.koh.data import KERNELS, MeterData
from calibration.koh.emulator import eta_moments, inputs_of
from calibration.koh.posterior import extension
from calibration.koh.prediction import Prediction, spread_over
from calibration.koh.problem import Problem
from simulators.errors import InputError

_BLOCK = 2_000_000  # elements of covariance held at once
_JITTER = 1e-6  # of a variance, so that a covariance that is singular to within rounding has a Cholesky factor


@dataclass(frozen=True, eq=False)
class Draws:
    """One meter's view of the draws of a model's variables, each with one leading axis."""

    problem: Problem
    data: MeterData
    values: Mapping[str, np.ndarray]

    def __len__(self) -> int:
        return len(self.values["theta"])

    def __getitem__(self, rows: Any) -> "Draws":
        return Draws(self.problem, self.data, {name: value[rows] for name, value in self.values.items()})

    @property
    def own(self) -> dict[str, np.ndarray]:
        """The meter's own variables, without their prefix."""
        prefix = self.data.prefix
        return {name.removeprefix(prefix): value for name, value in self.values.items() if name.startswith(prefix)}

    @property
    def theta(self) -> np.ndarray:
        """(draws, q): the parameters that the meter's runs vary."""
        return self.values["theta"][:, [list(self.problem.priors).index(name) for name in self.data.parameters]]

    @property
    def delta_lengths(self) -> np.ndarray:
        """(draws, inputs of δ)."""
        return self.own["delta_length"] if self.data.delta_inputs else np.zeros((len(self), 0))

    def blocks(self, size: int) -> Iterator["Draws"]:
        """Slices small enough to hold a covariance of that size for each draw."""
        step = max(1, _BLOCK // size**2)
        with one_blas_thread():
            yield from (self[start : start + step] for start in range(0, len(self), step))

    def eta(self, x: np.ndarray, beta: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """As `eta_moments`."""
        return eta_moments(self.data, self.theta, self.own, x, beta)

    def delta(self, x: np.ndarray, weights: np.ndarray) -> Callable[["Draws"], np.ndarray]:
        """A function from a block to δ's prior covariances at `x`, whose first rows are the observed x."""
        data = self.data
        if self.problem.discrepancy == "own":
            if self.problem.own_kernel is None:
                raise InputError("δ has your own kernel, which is not stored. Use Calibration.load(folder, kernel).")
            from calibration.koh.discrepancy import own_covariance_function

            function = own_covariance_function(self.problem.own_kernel, data, x, weights)
            return lambda block: function(block.values, len(block))
        directions = np.zeros((len(x), data.directions.shape[1]))
        directions[: len(data.z)] = data.directions
        points, code = data.as_points(x, data.delta_inputs), KERNELS[data.kernel]

        def covariances(block: Draws) -> np.ndarray:
            arrays = (np.array(values, order="C") for values in (block.own["delta_sd"], block.delta_lengths))
            return moments.discrepancy(*arrays, points, directions, code) * np.outer(weights, weights)

        return covariances

    def observed(self, mean: np.ndarray, eta: np.ndarray, delta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and covariance of z, from those of η and δ at points that begin with the observed x."""
        o, rho = len(self.data.z), self.own["rho"][:, None]
        covariance = rho[..., None] ** 2 * eta[:, :o, :o] + delta[:, :o, :o]
        covariance[:, np.arange(o), np.arange(o)] += self.own["lambda"][:, None] * self.data.noise_weights**2
        return rho * mean[:, :o], covariance


def draw_beta(draws: Draws, rng: np.random.Generator) -> np.ndarray:
    """(draws, q + 1): the coefficients of the emulator's mean, given the runs and the observations."""
    data, o, found = draws.data, len(draws.data.z), []
    delta = draws.delta(data.x, data.delta_weights)
    for block in draws.blocks(o + len(data.parameters) + 1):
        mean, covariance = block.eta(data.x, beta=True)
        expected, total = block.observed(mean, covariance, delta(block))
        cross = block.own["rho"][:, None, None] * covariance[:, :o, o:]
        solved = np.linalg.solve(total, np.concatenate([(data.z - expected)[..., None], cross], axis=2))
        update = cross.mT @ solved
        found.append(mean[:, o:] + update[..., 0] + _normal(covariance[:, o:, o:] - update[..., 1:], rng))
    return np.concatenate(found)


def predict(draws: Draws, x: Any, count: int, seed: int, conditioned: bool = True) -> Prediction:
    """Joint draws at `x`, or else at the observed x, given the runs and, if `conditioned`, the observations."""
    data, o, rng = draws.data, len(draws.data.z), np.random.default_rng(seed)
    if count < 2:
        raise InputError("Ask for at least 2 draws.")
    rows = spread_over(len(draws), count, repeat=True)
    if x is None:
        eta, delta, process, observation = _draw_at(draws[rows], data.x[:0], rng, conditioned)
        return Prediction(data.observations[data.inputs], eta, delta, process, observation, rows)
    new, others = inputs_of(data, x), extension.unobserved_sites(data)
    if len(new) > max(extension.MANY, len(others)) and draws.problem.discrepancy != "own":
        eta, delta, process, observation = _draw_through(draws[rows], others, new, rng, conditioned)
    else:
        eta, delta, process, observation = _draw_at(draws[rows], new, rng, conditioned)[..., o:]
    return Prediction(pd.DataFrame(new, pd.DataFrame(x).index, data.inputs), eta, delta, process, observation, rows)


def _draw_at(
    draws: Draws, new: np.ndarray, rng: np.random.Generator, conditioned: bool, jitter: float = _JITTER
) -> np.ndarray:
    """(4, draws, points): the parts of a `Prediction` at the observed x and then at `new`. `jitter` is for η.

    Each is a draw from the prior (given the runs), moved by its own misfit to the observations if `conditioned`.
    """
    data, o = draws.data, len(draws.data.z)
    points, nearest = np.vstack([data.x, new]), np.r_[np.arange(o), data.nearest(new)]
    delta_covariances, parts = draws.delta(points, data.delta_weights[nearest]), []
    for block in draws.blocks(len(points)):
        rho, noise = block.own["rho"][:, None], np.sqrt(block.own["lambda"])[:, None] * data.noise_weights[nearest]
        (mean, of_eta), of_delta = block.eta(points), delta_covariances(block)
        eta, delta = mean + _normal(of_eta, rng, jitter), _normal(of_delta, rng)
        if conditioned:
            misfit = data.z - (rho * eta + delta + noise * rng.standard_normal(eta.shape))[:, :o]
            weights = np.linalg.solve(block.observed(mean, of_eta, of_delta)[1], misfit[..., None])
            eta += rho * (of_eta[..., :o] @ weights)[..., 0]
            delta += (of_delta[..., :o] @ weights)[..., 0]
        parts.append(_parts(block, eta, delta, nearest, rng))
    return np.concatenate(parts, axis=1)


def _draw_through(
    draws: Draws, others: np.ndarray, new: np.ndarray, rng: np.random.Generator, conditioned: bool
) -> np.ndarray:
    """The parts at many `new` x, by way of the observed x and the runs' `others`."""
    data, own, o, nearest = draws.data, draws.own, len(draws.data.z), draws.data.nearest(new)
    eta, delta = _draw_at(draws, others, rng, conditioned, jitter=0.0)[:2]  # extrapolation would magnify any jitter
    points, nuggets = data.as_points(np.vstack([data.x, new]), data.delta_inputs), np.full(len(draws), _JITTER)
    with one_blas_thread():
        eta = extension.extend_eta(data, draws.theta, own, np.vstack([data.x, others]), eta, new, rng)
        known = delta[:, :o] / data.delta_weights
        delta = extension.extend(points, known, own["delta_sd"], draws.delta_lengths, nuggets, data.kernel, rng)
    return _parts(draws, eta, delta[:, o:] * data.delta_weights[nearest], nearest, rng)


def _parts(
    draws: Draws, eta: np.ndarray, delta: np.ndarray, nearest: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """η, δ, the process and a new observation, whose noise is that of the `nearest` real one."""
    process = draws.own["rho"][:, None] * eta + delta
    noise = np.sqrt(draws.own["lambda"])[:, None] * draws.data.noise_weights[nearest]
    return np.array([eta, delta, process, process + noise * rng.standard_normal(eta.shape)])


def _normal(covariances: np.ndarray, rng: np.random.Generator, jitter: float = _JITTER) -> np.ndarray:
    """A zero-mean draw for each of a stack of covariances, which may be singular to within rounding."""
    sds = np.sqrt(np.einsum("dii->di", covariances).clip(0))
    safe = np.where(sds > 0, sds, 1)
    correlations = covariances / safe[:, :, None] / safe[:, None, :]
    white = rng.standard_normal((*sds.shape, 1))
    try:
        roots = np.linalg.cholesky(correlations + jitter * np.eye(sds.shape[1]))
    except np.linalg.LinAlgError:
        sizes, axes = np.linalg.eigh(correlations)
        roots = axes * np.sqrt(sizes.clip(0))[:, None, :]
    return sds * (roots @ white)[..., 0]

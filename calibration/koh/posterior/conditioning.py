"""Draws of η, δ and β, which sampling integrates out, from their conditional given the observations."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from calibration.koh.algebra import moments
from calibration.koh.data import KERNELS, MeterData
from calibration.koh.emulators.base import Emulator, inputs_of
from calibration.koh.emulators.kernel import KernelEmulator
from calibration.koh.posterior import extension
from calibration.koh.prediction import Prediction, correlated, spread_over
from calibration.koh.problem import Problem
from calibration.koh.sites import locate
from simulators.errors import InputError
from simulators.jit import one_blas_thread

_BLOCK = 2_000_000  # elements of covariance held at once
_JITTER = 1e-6  # of a variance, so that a covariance that is singular to within rounding has a Cholesky factor


@dataclass(frozen=True, eq=False)
class Draws:
    """One meter's view of the draws of a model's variables, each with one leading axis."""

    problem: Problem
    data: MeterData
    values: Mapping[str, np.ndarray]

    @classmethod
    def of_meter(cls, data: MeterData, values: Mapping[str, np.ndarray]) -> "Draws":
        """From draws of a meter's own θ and hyperparameters, with no problem around it."""
        names: Any = dict.fromkeys(data.parameters)
        return cls(Problem({data.name: data}, names, "", ""), data, values)

    def __len__(self) -> int:
        return len(self.values[self.problem.vector])

    def __getitem__(self, rows: Any) -> "Draws":
        return Draws(self.problem, self.data, {name: value[rows] for name, value in self.values.items()})

    @cached_property
    def own(self) -> dict[str, np.ndarray]:
        """The variables, with the meter's own under their names without its prefix."""
        prefix = self.data.prefix
        return {**self.values} | {n.removeprefix(prefix): v for n, v in self.values.items() if n.startswith(prefix)}

    @property
    def theta(self) -> np.ndarray:
        """(draws, q): the parameters that the meter's runs vary."""
        return self.problem.meter_theta(self.data, self.values[self.problem.vector])

    @property
    def delta_lengths(self) -> np.ndarray:
        """(draws, inputs of δ)."""
        return self.own["delta_length"] if self.data.delta_inputs else np.zeros((len(self), 0))

    @property
    def noise_factors(self) -> np.ndarray:
        """(draws, o): by which heavy tails multiply the variance of each observation's noise."""
        return self.own["noise_factor"] if self.data.degrees_of_freedom else np.ones((len(self), len(self.data.z)))

    @property
    def term_sds(self) -> np.ndarray:
        """(draws, terms): for each of `data.term_covariances`."""
        sampled = self.own["term_sd"] if self.data.terms else np.zeros((len(self), 0))
        return np.hstack([sampled, np.ones((len(self), len(self.data.term_covariances) - len(self.data.terms)))])

    def blocks(self, size: int) -> Iterator["Draws"]:
        """Slices small enough to hold a covariance of that size for each draw."""
        step = max(1, _BLOCK // size**2)
        with one_blas_thread():
            yield from (self[start : start + step] for start in range(0, len(self), step))

    @property
    def emulator(self) -> Emulator:
        """The meter's emulator, to which `own` gives the hyperparameters."""
        return self.problem.emulator(self.data, {})

    def eta(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean (draws, k) and covariance (draws, k, k) of η at `x`, given the runs."""
        return self.emulator.eta(self.theta, x, self.own)

    def delta(self, x: np.ndarray, weights: np.ndarray) -> Callable[["Draws"], np.ndarray]:
        """A function from a block to δ's prior covariances at `x`, whose first rows are the observed x."""
        data = self.data
        if data.own_discrepancy:
            if data.name not in self.problem.delta_kernels:
                raise InputError("δ has your own kernel, which is not stored. Use Calibration.load(folder, kernel).")
            from calibration.koh.own_kernel import delta_covariances

            function = delta_covariances(self.problem.delta_kernels[data.name], data, x, weights)
            return lambda block: function(block.values, len(block))
        directions = np.zeros((len(x), data.directions.shape[1]))
        directions[: len(data.z)] = data.directions
        points, code = data.delta_points(x), KERNELS[data.kernel]

        def covariances(block: Draws) -> np.ndarray:
            arrays = (np.array(values, order="C") for values in (block.own["delta_sd"], block.delta_lengths))
            return moments.discrepancy(*arrays, points, directions, code) * np.outer(weights, weights)

        return covariances

    def noise(self, factors: np.ndarray | None = None) -> np.ndarray:
        """(draws, o, o): the covariance of the noise, with the draws' own `noise_factors` or with these."""
        data, factors = self.data, self.noise_factors if factors is None else factors
        sds = np.sqrt(self.own["lambda"][:, None] * factors) * data.noise_weights
        correlation = data.noise_correlation if data.noise_correlation.size else np.eye(len(data.z))
        return sds[:, :, None] * sds[:, None, :] * correlation

    def errors(self, factors: np.ndarray | None = None) -> np.ndarray:
        """As `noise`, with the further terms added."""
        covariance = self.noise(factors)
        if len(self.data.term_covariances):
            covariance += np.tensordot(self.term_sds**2, self.data.term_covariances, 1)
        return covariance

    def observed(
        self, mean: np.ndarray, eta: np.ndarray, delta: np.ndarray, factors: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The mean and covariance of z, from those of η and δ at points that begin with the observed x."""
        o, rho = len(self.data.z), self.own["rho"][:, None]
        return rho * mean[:, :o], rho[..., None] ** 2 * eta[:, :o, :o] + delta[:, :o, :o] + self.errors(factors)

    def log_density(self, mean: np.ndarray, covariance: np.ndarray) -> np.ndarray:
        """Of the observations, less a constant, from what `observed` gives."""
        residual = self.data.z - mean
        solved = np.linalg.solve(covariance, residual[..., None])[..., 0]
        return -0.5 * ((residual * solved).sum(axis=1) + np.linalg.slogdet(covariance)[1])

    def new_factors(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """(draws, count): the noise factors of new observations."""
        freedom = self.data.degrees_of_freedom
        return freedom / rng.chisquare(freedom, (len(self), count)) if freedom else np.ones((len(self), count))

    def draw_errors(self, factors: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """(draws, o): a draw from `errors`, which needs no factor for each draw."""
        data, count, correlation = self.data, len(factors), self.data.noise_correlation
        white = correlated(correlation, count, rng) if correlation.size else rng.standard_normal(factors.shape)
        errors = np.sqrt(self.own["lambda"][:, None] * factors) * data.noise_weights * white
        for sds, covariance in zip(self.term_sds.T, data.term_covariances, strict=True):
            errors += sds[:, None] * correlated(covariance, count, rng)
        return errors


def draw_beta(draws: Draws, rng: np.random.Generator) -> np.ndarray:
    """(draws, q + 1): the coefficients of a `KernelEmulator`'s mean, given the runs and the observations."""
    data, o, found = draws.data, len(draws.data.z), []
    delta, emulator = draws.delta(data.x, data.delta_weights), KernelEmulator(data, {})
    for block in draws.blocks(o + len(data.parameters) + 1):
        mean, covariance = emulator.eta(block.theta, data.x, block.own, beta=True)
        expected, total = block.observed(mean, covariance, delta(block))
        cross = block.own["rho"][:, None, None] * covariance[:, :o, o:]
        solved = np.linalg.solve(total, np.concatenate([(data.z - expected)[..., None], cross], axis=2))
        update = cross.mT @ solved
        found.append(mean[:, o:] + update[..., 0] + normal(covariance[:, o:, o:] - update[..., 1:], rng))
    return np.concatenate(found)


def predict(
    draws: Draws,
    x: Any,
    count: int,
    seed: int,
    conditioned: bool = True,
    noise_weights: ArrayLike | None = None,
    discrepancy_weights: ArrayLike | None = None,
) -> Prediction:
    """Joint draws at `x`, or else at the observed x, given the runs and, if `conditioned`, the observations."""
    data, o, rng = draws.data, len(draws.data.z), np.random.default_rng(seed)
    if count < 2:
        raise InputError("Ask for at least 2 draws.")
    rows = spread_over(len(draws), count, repeat=True)
    draws, new = draws[rows], data.x[:0] if x is None else inputs_of(data, x, data.inputs)
    of_noise = _weights(noise_weights, data.noise_weights[data.nearest(new)], "noise_weights")
    of_delta = _weights(discrepancy_weights, data.delta_weights[data.nearest(new)], "discrepancy_weights")
    if x is None:
        eta, delta = _draw_at(draws, new, of_delta, rng, conditioned)
        table, errors = data.observations[data.inputs], draws.draw_errors(draws.new_factors(o, rng), rng)
    else:
        others = extension.unobserved_sites(data) if extension.applies(data) else new
        if len(new) > max(extension.MANY, len(others)):
            eta, delta = _draw_through(draws, others, new, of_delta, rng, conditioned)
        else:
            eta, delta = _draw_once_each(draws, new, of_delta, rng, conditioned)
        sds = np.sqrt(draws.own["lambda"][:, None] * draws.new_factors(len(new), rng)) * of_noise
        table, errors = pd.DataFrame(new, pd.DataFrame(x).index, data.inputs), sds * rng.standard_normal(sds.shape)
    process = draws.own["rho"][:, None] * eta + delta
    return Prediction(table, eta, delta, process, process + errors, rows)


def _weights(given: ArrayLike | None, nearest: np.ndarray, name: str) -> np.ndarray:
    weights = nearest if given is None else np.asarray(given, dtype=float)
    if weights.shape != nearest.shape or not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError(f"{name} needs a number from 0 up for each of the {len(nearest)} rows of x.")
    return weights


def _draw_at(
    draws: Draws,
    new: np.ndarray,
    weights: np.ndarray,
    rng: np.random.Generator,
    conditioned: bool,
    jitter: float = _JITTER,
) -> np.ndarray:
    """(2, draws, points): η and δ at the observed x and then at `new`, where δ has `weights`. `jitter` is for η.

    Each is a draw from the prior (given the runs), moved by its own misfit to the observations if `conditioned`.
    """
    data, o, parts = draws.data, len(draws.data.z), []
    points, emulator = np.vstack([data.x, new]), draws.emulator
    delta_covariances = draws.delta(points, np.r_[data.delta_weights, weights])
    errors = draws.draw_errors(draws.noise_factors, rng)
    for block in draws.blocks(len(points)):
        rho, of_delta = block.own["rho"][:, None], delta_covariances(block)
        mean, of_eta = emulator.eta(block.theta, points, block.own)
        eta, delta = mean + normal(of_eta, rng, jitter), normal(of_delta, rng)
        if conditioned:
            misfit, errors = data.z - (rho * eta + delta)[:, :o] - errors[: len(block)], errors[len(block) :]
            pull = np.linalg.solve(block.observed(mean, of_eta, of_delta)[1], misfit[..., None])
            eta += rho * (of_eta[..., :o] @ pull)[..., 0]
            delta += (of_delta[..., :o] @ pull)[..., 0]
        parts.append(np.array([eta, delta]))
    return np.concatenate(parts, axis=1)


def _draw_once_each(
    draws: Draws, new: np.ndarray, weights: np.ndarray, rng: np.random.Generator, conditioned: bool
) -> tuple[np.ndarray, np.ndarray]:
    """η and δ at `new`. An x that was observed, or that comes twice, is drawn once, since the cost is cubic."""
    data, o = draws.data, len(draws.data.z)
    if data.own_discrepancy:  # its kernel may hold white noise
        eta, delta = _draw_at(draws, new, weights, rng, conditioned)[..., o:]
        return eta, delta
    points, place = locate(new, data.x)
    eta, delta = _draw_at(draws, points[o:], np.ones(len(points) - o), rng, conditioned)
    delta[:, :o] /= data.delta_weights
    return eta[:, place], delta[:, place] * weights


def _draw_through(
    draws: Draws, others: np.ndarray, new: np.ndarray, weights: np.ndarray, rng: np.random.Generator, conditioned: bool
) -> tuple[np.ndarray, np.ndarray]:
    """η and δ at many `new` x, by way of the observed x and the runs' `others`."""
    data, own, o = draws.data, draws.own, len(draws.data.z)
    # Extrapolation would magnify any jitter.
    eta, delta = _draw_at(draws, others, np.ones(len(others)), rng, conditioned, jitter=0.0)
    points, nuggets = data.delta_points(np.vstack([data.x, new])), np.full(len(draws), _JITTER)
    with one_blas_thread():
        eta = extension.extend_eta(data, draws.theta, own, np.vstack([data.x, others]), eta, new, rng)
        known = delta[:, :o] / data.delta_weights
        delta = extension.extend(points, known, own["delta_sd"], draws.delta_lengths, nuggets, data.kernel, rng)
    return eta, delta[:, o:] * weights


def normal(covariances: np.ndarray, rng: np.random.Generator, jitter: float = _JITTER) -> np.ndarray:
    """A zero-mean draw for each of a stack of covariances, which may be singular to within rounding."""
    sds = np.sqrt(np.einsum("dii->di", covariances).clip(0))
    safe = np.where(sds > 0, sds, 1)
    correlations = covariances / safe[:, :, None] / safe[:, None, :]
    white = rng.standard_normal((*sds.shape, 1))
    try:
        roots = np.linalg.cholesky(correlations + jitter * np.eye(sds.shape[1]))
    except np.linalg.LinAlgError:
        sizes, axes = np.linalg.eigh(correlations)
        roots = axes * np.sqrt(sizes.clip(0))[:, None]
    return sds * (roots @ white)[..., 0]

"""The groups that ArviZ's functions read, beyond the posterior."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from scipy import special, stats

from calibration.koh.data import EMULATOR
from calibration.koh.posterior.conditioning import Draws, draw_beta, predict
from calibration.koh.posterior.pointwise import conditionals
from calibration.koh.prediction import flatten, spread_over
from calibration.koh.problem import Problem

PRIOR_DRAWS = 1_000
_SAMPLE = ("chain", "draw")

type Values = dict[str, np.ndarray]


def with_beta(problem: Problem, posterior: xr.Dataset, seed: int) -> xr.Dataset:
    """The posterior with the coefficients of each emulator's mean."""
    values, rng, found = flatten(posterior), np.random.default_rng([seed, 1]), {}
    for data in problem.meters.values():
        name, dim = f"{data.prefix}beta", f"{data.prefix}coefficient"
        if data.emulator == "kernel" and name not in posterior:
            beta = draw_beta(Draws(problem, data, values), rng).reshape(*(posterior.sizes[d] for d in _SAMPLE), -1)
            found[name] = xr.DataArray(beta, {dim: ["(constant)", *data.parameters]}, (*_SAMPLE, dim))
    return posterior.assign(found)


def complete(problem: Problem, tree: xr.DataTree, of_model: tuple[Values, Values] | None, seed: int) -> xr.DataTree:
    """A tree with every group. The observations of all the meters form the one variable `z`.

    `of_model` holds draws from the model's prior, and its log density at the posterior's. Without them, the prior is
    that of the variables whose priors are stored, and has no predictive.
    """
    posterior, rng = tree["posterior"].to_dataset(), np.random.default_rng([seed, 2])
    values, meters, shape = flatten(posterior), problem.meters.values(), [posterior.sizes[d] for d in _SAMPLE]
    densities, predicted = np.concatenate([_pointwise(Draws(problem, data, values), rng) for data in meters], axis=2)
    labels = {
        "meter": ("observation", [data.name for data in meters for _ in data.rows]),
        "row": ("observation", [row for data in meters for row in data.rows]),
    }

    def of_z(z: np.ndarray, leading: list[int]) -> xr.Dataset:
        dims = (*_SAMPLE[: len(leading)], "observation")
        z = z.reshape(*leading, -1)
        return xr.Dataset({"z": (dims, z)}, dict(zip(dims, map(np.arange, z.shape), strict=True)) | labels)

    groups = {
        "observed_data": of_z(np.concatenate([data.z for data in meters]), []),
        "log_likelihood": of_z(densities, shape),
        "posterior_predictive": of_z(predicted, shape),
    }
    if of_model is None:
        prior, log_prior = _stored_prior(problem, values, rng)
    else:
        prior, log_prior = of_model
        # The runs are known before the observations are, so the emulator's hyperparameters are not drawn blindly.
        rows, both = spread_over(len(values[problem.vector]), PRIOR_DRAWS, repeat=True), dict(prior)
        both |= {name: value[rows] for name, value in values.items() if prior and _of_emulator(name, problem)}
        if prior:
            simulated = [
                predict(Draws(problem, d, both), None, PRIOR_DRAWS, seed + k, False) for k, d in enumerate(meters)
            ]
            groups["prior_predictive"] = of_z(np.hstack([each.observation for each in simulated]), [1, PRIOR_DRAWS])
    if prior:
        groups["prior"] = _like(posterior, prior, [1, PRIOR_DRAWS])
    groups["log_prior"] = xr.Dataset(
        {name: (_SAMPLE, value.reshape(shape)) for name, value in log_prior.items()}, {d: posterior[d] for d in _SAMPLE}
    )
    return xr.DataTree.from_dict({name: group.to_dataset() for name, group in tree.children.items()} | groups)


def _of_emulator(name: str, problem: Problem) -> bool:
    prefixes = [data.prefix for data in problem.meters.values()]
    return any(name.startswith(f"{p}eta::") or name in [p + each for each in EMULATOR] for p in prefixes)


def _pointwise(draws: Draws, rng: np.random.Generator) -> np.ndarray:
    """(2, draws, o): each observation's log density given the others, and a draw from that distribution."""
    data, parts, emulator = draws.data, [], draws.emulator
    delta = draws.delta(data.x, data.delta_weights)
    for block in draws.blocks(len(data.z)):
        found = conditionals(block, *block.observed(*emulator.eta(block.theta, data.x, block.own), delta(block)))
        parts.append(np.array([found.log_density(data.z), found.draw(rng)]))
    return np.concatenate(parts, axis=1)


def _stored_prior(
    problem: Problem, values: Mapping[str, np.ndarray], rng: np.random.Generator
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """Draws from the priors that are stored, and their log densities in their normal scores, where NUTS moves."""
    posterior = {**values, **dict(zip(problem.priors, values[problem.vector].T, strict=True))}
    priors = {**problem.hyperpriors, **problem.priors}
    drawn = {name: prior.quantile(rng.random(PRIOR_DRAWS)) for name, prior in priors.items()}
    scores = {name: special.ndtri(prior.cdf(posterior[name]).clip(1e-9, 1 - 1e-9)) for name, prior in priors.items()}
    drawn[problem.vector] = np.column_stack([drawn[name] for name in problem.priors])
    return drawn, {name: stats.norm.logpdf(score) for name, score in scores.items()}


def _like(posterior: xr.Dataset, values: Mapping[str, np.ndarray], shape: list[int]) -> xr.Dataset:
    """Other draws of the posterior's variables, with the same dimensions."""
    shared = {name: value for name, value in values.items() if name in posterior}
    arrays = {name: (posterior[name].dims, value.reshape(*shape, *value.shape[1:])) for name, value in shared.items()}
    coords: Any = {name: coord for name, coord in posterior.coords.items() if not set(coord.dims) & set(_SAMPLE)}
    return xr.Dataset(arrays, coords | dict(zip(_SAMPLE, map(np.arange, shape), strict=True)))

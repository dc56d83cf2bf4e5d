"""From a model and draws of its variables, by whatever sampler, to the variables that a result needs."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pymc as pm
import xarray as xr
from pymc.model.transform.conditioning import remove_value_transforms
from pytensor.graph.traversal import ancestors

from calibration.backend.graph import evaluate_draws
from calibration.koh.model.distribution import KennedyOHagan, observations_in
from calibration.koh.model.hyperpriors import dimensions
from calibration.koh.problem import Problem
from calibration.priors import draw, is_random_variable
from simulators.errors import InputError


def problem_of(model: pm.Model) -> Problem:
    """The problem of all the meters that a model observes."""
    parts = [each.problem for each, _ in observations_in(model)]
    merged: Any = {
        key: {name: value for part in parts for name, value in getattr(part, key).items()}
        for key in ("meters", "priors", "delta_kernels", "eta_kernels", "hyperpriors", "sources")
    }
    if len(merged["meters"]) < len(parts) or len({part.meter().prefix for part in parts}) < len(parts):
        raise InputError("Two meters of the model have the same name, or nearly. Rename one.")
    return Problem(
        method="joint" if any(part.method == "joint" for part in parts) else "two-stage",
        discrepancy=parts[0].discrepancy if len({part.discrepancy for part in parts}) == 1 else "mixed",
        findings=tuple(dict.fromkeys(finding for part in parts for finding in part.findings)),
        **merged,
    )


def meter_values(model: pm.Model, values: Mapping[str, np.ndarray]) -> dict[str, dict[str, np.ndarray]]:
    """By meter, the draws of its θ and its hyperparameters, from flat draws of the model's variables by name."""
    found = observations_in(model)
    known = {each: values[each.name] for each in [*model.free_RVs, *model.deterministics] if each.name in values}
    vectors = [variable.owner.op.dist_params(variable.owner)[0] for _, variable in found]
    if missing := [v for v in ancestors(vectors, blockers=known) if v not in known and is_random_variable(v)]:
        raise InputError(f"The draws lack the model's variable {missing[0].name!r}. Are they from this model?")
    evaluated = evaluate_draws(vectors, known)
    return {each.data.name: each.unpack(vector) for (each, _), vector in zip(found, evaluated, strict=True)}


def _theta(problem: Problem, meters: Mapping[str, Mapping[str, np.ndarray]]) -> dict[str | float, np.ndarray]:
    return {s: c for name, own in meters.items() for s, c in zip(problem.sources[name], own["theta"].T, strict=True)}


def complete_posterior(
    model: pm.Model, posterior: xr.Dataset, values: Mapping[str, np.ndarray]
) -> tuple[Problem, xr.Dataset]:
    """The model's problem, and the posterior with θ as one vector and every hyperparameter under its usual name.

    `values` holds the posterior's draws, chain after chain.
    """
    problem, meters, added = problem_of(model), meter_values(model, values), {}
    shape, theta = (posterior.sizes["chain"], posterior.sizes["draw"]), _theta(problem, meters)

    def array(draws: np.ndarray, dim: str | None = None, labels: Any = None) -> xr.DataArray:
        dims = [dim] if dim else [f"{name}_dim_{axis}" for axis in range(draws.ndim - 1)]
        return xr.DataArray(
            draws.reshape(*shape, *draws.shape[1:]), {dim: labels} if dim else {}, ("chain", "draw", *dims)
        )

    for data in problem.meters.values():
        for key, draws in meters[data.name].items():
            if key != "theta" and (name := data.prefix + key) not in posterior:
                added[name] = array(draws, *dimensions(data).get(key, ()))
            elif key != "theta" and not np.array_equal(draws, values[name]):
                raise InputError(
                    f"The model's own variable {name!r} hides a hyperparameter of {data.name!r}. Rename it."
                )

    # A parameter that no draw moves has been fixed by `pm.do`, or by a constant tensor.
    fixed: Any = {name: float(theta[name][0]) for name in problem.priors if not np.ptp(theta[name])}
    priors = {name: prior for name, prior in problem.priors.items() if name not in fixed}
    if not priors:
        raise InputError("Every parameter is fixed, so there is nothing to calibrate.")
    matrix, vector = np.column_stack([theta[name] for name in priors]), "theta"
    if not np.array_equal(values.get("theta", ()), matrix):
        vector, dim = (
            ("koh_theta", "koh_parameter")
            if {"theta", "parameter"} & set(posterior.variables)
            else ("theta", "parameter")
        )
        added[vector] = array(matrix, dim, list(priors))
    sources = {name: [fixed.get(source, source) for source in each] for name, each in problem.sources.items()}
    return replace(problem, priors=priors, sources=sources, vector=vector), posterior.assign(added)


def prior_draws(model: pm.Model, problem: Problem, count: int, seed: int) -> dict[str, np.ndarray]:
    """Draws from the priors of all the variables that `complete_posterior` gives; none if a prior is flat."""
    variables = [*model.free_RVs, *model.deterministics]
    try:
        values = {each.name: drawn for each, drawn in zip(variables, draw(variables, count, seed), strict=True)}
    except NotImplementedError:
        return {}
    meters = meter_values(model, values)
    for name, own in meters.items():
        values |= {problem.meters[name].prefix + key: draws for key, draws in own.items() if key != "theta"}
    theta = _theta(problem, meters)
    return values | {problem.vector: np.column_stack([theta[name] for name in problem.priors])}


def log_prior_of(model: pm.Model, values: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The log density of each free variable at each draw, and of whatever the user added: all but the meters' data."""
    plain = remove_value_transforms(model)
    added = [each for each in plain.observed_RVs if not isinstance(each.owner.op, KennedyOHagan)]
    terms = [*plain.free_RVs, *added, *(each for each in plain.potentials if not each.name.endswith("runs_likelihood"))]
    logps = [logp.sum() for logp in plain.logp(terms, sum=False)]
    known = {plain.rvs_to_values[each]: values[each.name] for each in plain.free_RVs}
    found = evaluate_draws(logps, known)
    return {each.name: logp for each, logp in zip(terms, found, strict=True)}

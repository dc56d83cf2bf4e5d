"""From tables to a result, in one call or in two."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
import xarray as xr

from calibration.koh.emulators.base import Emulator
from calibration.koh.emulators.basis import fit_basis
from calibration.koh.meter import Meter
from calibration.koh.model import reweighting
from calibration.koh.model.building import build_model
from calibration.koh.model.distribution import observations_in
from calibration.koh.model.draws import complete_posterior, prior_draws, problem_of
from calibration.koh.model.hyperparameters import fit_kernel
from calibration.koh.model.specification import Tables
from calibration.koh.posterior.conditioning import Draws, predict
from calibration.koh.prediction import Prediction, flatten
from calibration.koh.problem import Problem
from calibration.koh.result import Calibration
from calibration.koh.tables.reading import read_meter
from calibration.sampling import sample
from calibration.sampling.fit import Diagnosis, Fit, check_request
from simulators.errors import InputError


def calibrate(
    observations: Tables | Meter | Sequence[Meter],
    runs: Tables | None = None,
    *,
    seed: int = 0,
    draws: int = 500,
    chains: int = 4,
    **options: Any,
) -> Calibration:
    """Calibrate a simulator on observations, from a table of its runs.

    Args:
        observations: A table of the output (first, unless `output` names it) and the inputs x.
        runs: A table with those columns and one more for each parameter θ.
        seed: Fixes every number.
        draws: Draws a chain, at least. More are taken if the chains need them.
        chains: Number of chains.
        **options: As for `build_model`, which also says how to give several meters.
    """
    check_request(seed, draws, chains)
    with pm.Model(model=None) as model:
        build_model(observations, runs, **options)
    return fit(model, seed=seed, draws=draws, chains=chains)


def fit(model: pm.Model, *, seed: int = 0, draws: int = 500, chains: int = 4) -> Calibration:
    """Sample any model in which `build_model` or `observe` has a part. The other arguments are as for `calibrate`."""
    if not problem_of(model).priors:
        raise InputError("Every parameter is fixed, so there is nothing to calibrate.")
    options = {"seed": seed, "draws": draws, "chains": chains}
    tree = reweighting.sample_joint(model, **options) if reweighting.suits(model) else None
    return _result(model, sample(model, **options).tree if tree is None else tree)


def from_draws(model: pm.Model, draws: xr.DataTree, *, seed: int = 0) -> Calibration:
    """A result from the draws of any sampler, such as `pm.sample` or `pm.sample_smc`, judged as our own are.

    Args:
        model: Any model in which `build_model` or `observe` has a part.
        draws: An ArviZ tree, whose posterior has the model's free variables.
        seed: Fixes the predictions.
    """
    if "posterior" not in getattr(draws, "children", ()):
        raise InputError("Give the draws as an ArviZ tree with a posterior, as pm.sample returns them.")
    posterior = draws["posterior"].to_dataset().transpose("chain", "draw", ...)
    shape = posterior.sizes["chain"], posterior.sizes["draw"]
    record = draws["sample_stats"].to_dataset() if "sample_stats" in draws.children else xr.Dataset()
    record = record[[name for name in record.data_vars if record[name].shape == shape]]
    if "diverging" not in record:
        record["diverging"] = (("chain", "draw"), np.zeros(shape, bool))
    if missing := [each.name for each in model.free_RVs if each.name not in posterior]:
        raise InputError(f"The draws lack the model's variable {missing[0]!r}. Are they from this model?")
    free = np.concatenate([posterior[each.name].values.reshape(*shape, -1) for each in model.free_RVs], axis=2)
    diagnosis = Diagnosis.of(free, record["diverging"].values)
    record.attrs = {"seed": seed, "r_hat": diagnosis.r_hat, "ess": diagnosis.ess}
    return _result(model, xr.DataTree.from_dict({"posterior": posterior, "sample_stats": record}))


def _result(model: pm.Model, tree: xr.DataTree) -> Calibration:
    posterior = tree["posterior"].to_dataset()
    problem, tree["posterior"] = complete_posterior(model, posterior, flatten(posterior))
    return Calibration(problem, Fit(tree), model=model)


def prior_predictive(
    model: pm.Model, x: Any = None, meter: str | None = None, *, draws: int = 500, seed: int = 0
) -> Prediction:
    """What the model expects before it sees the observations: θ, ρ, λ and δ from their priors, and η given the runs.

    Args:
        model: Any model in which `build_model` or `observe` has a part.
        x: A table of inputs. By default those of the observations.
        meter: Which meter, if there are several.
        draws: How many.
        seed: Fixes them.
    """
    problem = replace(problem_of(model), vector="koh_theta")
    data, count = problem.meter(meter), max(draws, 2)
    if not (values := prior_draws(model, problem, count, seed)):
        raise InputError("The model has a flat prior, from which nothing can be drawn.")
    observation = next(each for each, _ in observations_in(model) if each.data.name == data.name)
    if data.emulator == "kernel" and not observation.held:
        mode = fit_kernel(data, observation.hyperpriors)
        values |= {data.prefix + name: np.repeat(value[None], count, axis=0) for name, value in mode.items()}
    return predict(Draws(problem, data, values), x, draws, seed, conditioned=False)


def emulate(
    runs: pd.DataFrame,
    output: str,
    inputs: Sequence[str] = (),
    *,
    kernel: str = "squared-exponential",
    priors: Mapping[str, Any] | None = None,
    basis: bool | None = None,
) -> Emulator:
    """Fit an emulator to runs alone. Every column but `output` and `inputs` is a parameter.

    `basis` is as for a `Meter`. With `priors` on the hyperparameters, none is used.
    """
    meter = Meter("z", runs[[output, *inputs]].iloc[:0], runs, basis=False if priors else basis)
    data, _ = read_meter(meter, "", kernel)
    data, held = (fit_basis(data), {}) if data.emulator == "basis" else (data, fit_kernel(data, priors or {}))
    return Problem({"z": data}, {}, "two-stage", "none").emulator(data, held)

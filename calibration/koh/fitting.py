"""From tables to a result, in one call or in two."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
import xarray as xr

from calibration.compiled import INTERPRETED
from calibration.koh.data import EMULATOR, OBSERVATIONS, read_meter
from calibration.koh.emulator import Emulator
from calibration.koh.meter import Meter
from calibration.koh.model import LENGTHS, KOHModel, build_model, fit_emulator, free_behind
from calibration.koh.posterior.conditioning import Draws, draw_beta, predict
from calibration.koh.prediction import Prediction
from calibration.koh.result import Calibration
from calibration.koh.specification import Tables
from calibration.sampling import sample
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
        **options: `output`, `priors`, `kernel`, `discrepancy`, `method` and `preset`, as for `build_model`, which
            also says how to give several meters.
    """
    return fit(build_model(observations, runs, **options), seed=seed, draws=draws, chains=chains)


def fit(model: KOHModel, *, seed: int = 0, draws: int = 500, chains: int = 4) -> Calibration:
    """Sample a model from `build_model`, with whatever has been added to it. The arguments are as for `calibrate`."""
    if not isinstance(model, KOHModel):
        raise InputError("`fit` takes a model made by `build_model`. Sample any other with `sampling.sample`.")
    problem = model.problem
    # With θ at its priors' centre, the mode has a generous δ and noise, from which chains find their way easily.
    roles = {"settle": EMULATOR + OBSERVATIONS, "lengths": LENGTHS, "nuisance": EMULATOR}
    free = {role: free_behind(model, problem.meters.values(), names) for role, names in roles.items()}
    result = Calibration(problem, sample(model, seed=seed, draws=draws, chains=chains, **free))

    posterior, observed, rng = result.tree["posterior"], {}, np.random.default_rng([seed, 1])
    for name, data in problem.meters.items():
        beta = draw_beta(result.draws(name), rng).reshape(posterior.sizes["chain"], posterior.sizes["draw"], -1)
        dim, labels = f"{data.prefix}coefficient", ["(constant)", *data.parameters]
        posterior[f"{data.prefix}beta"] = xr.DataArray(beta, {dim: labels}, ("chain", "draw", dim))
        observed[f"{data.prefix}z"] = xr.DataArray(data.z, dims=f"{data.prefix}observation")
    result.tree["observed_data"] = xr.Dataset(observed)
    return result


def prior_predictive(
    model: KOHModel, x: Any = None, meter: str | None = None, *, draws: int = 500, seed: int = 0
) -> Prediction:
    """What the model expects before it sees the observations: θ, ρ, λ and δ from their priors, and η given the runs.

    Args:
        model: From `build_model`.
        x: A table of inputs. By default those of the observations.
        meter: Which meter, if there are several.
        draws: How many.
        seed: Fixes them.
    """
    data = model.problem.meter(meter)
    variables = [*model.free_RVs, *model.deterministics]
    drawn = pm.draw(variables, max(draws, 2), random_seed=seed, mode=INTERPRETED)
    values = {variable.name: value for variable, value in zip(variables, drawn, strict=True)}
    if model.problem.method == "joint":
        for name, value in fit_emulator(data, model.hyperpriors[data.name]).hyperparameters.items():
            values[data.prefix + name][:] = value
    return predict(Draws(model.problem, data, values), x, draws, seed, conditioned=False)


def emulate(
    runs: pd.DataFrame,
    output: str,
    inputs: Sequence[str] = (),
    *,
    kernel: str = "squared-exponential",
    priors: Mapping[str, Any] | None = None,
) -> Emulator:
    """Fit an emulator to runs alone. Every column but `output` and `inputs` is a parameter."""
    data, _ = read_meter(Meter("z", runs[[output, *inputs]].iloc[:0], runs), "", kernel)
    return fit_emulator(data, priors or {})

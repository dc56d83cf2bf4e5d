"""A thermal network as a PyMC model, and its fit."""

import logging
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pymc as pm
import pytensor

from calibration.backend.graph import log_density
from calibration.dynamic.greybox.bias import find_biases
from calibration.dynamic.greybox.coordinates import coordinates
from calibration.dynamic.greybox.equations import HEATING
from calibration.dynamic.greybox.latent import BURST_WEIGHTS, LatentForce
from calibration.dynamic.greybox.likelihood import log_likelihood
from calibration.dynamic.greybox.outliers import find_outliers
from calibration.dynamic.greybox.priors import scaled_priors
from calibration.dynamic.greybox.problem import HOLDS, Hold, Problem
from calibration.dynamic.greybox.result import GreyBox
from calibration.dynamic.greybox.timing import Heater, timing_priors
from calibration.dynamic.log import Log
from calibration.sampling import optimise, sample
from calibration.sampling.variables import name_elements, parameter_vector
from simulators.errors import InputError
from simulators.networks import Network, as_network
from simulators.priors import Prior

logger = logging.getLogger(__name__)

_STARTS = 4  # of the search for modes
_ACCEPTANCE = 0.8  # halves the steps that a draw takes; the sampler raises it if any diverge
_SCREENINGS = 3  # a gross outlier can hide a smaller one


class NetworkModel(pm.Model):
    """A `pm.Model` that remembers what it describes. Each parameter that is not fixed is a variable of its name."""

    problem: Problem
    set_aside: tuple[str, ...] = ()


def fit_network(
    log: Log,
    network: Network | str | None = None,
    *,
    hold: Hold | None = None,
    latent_force: LatentForce | bool = False,
    steady_power: bool = False,
    priors: Mapping[str, Any] | None = None,
    seed: int = 0,
    draws: int = 500,
    chains: int = 4,
) -> GreyBox:
    """Fit a thermal network to a log: `network_model`, whose arguments these are, and then `fit_model`."""
    model = network_model(log, network, hold=hold, latent_force=latent_force, steady_power=steady_power, priors=priors)
    return fit_model(model, seed=seed, draws=draws, chains=chains)


def network_model(
    log: Log,
    network: Network | str | None = None,
    *,
    hold: Hold | None = None,
    latent_force: LatentForce | bool = False,
    steady_power: bool = False,
    priors: Mapping[str, Any] | None = None,
) -> NetworkModel:
    """A network as a stochastic state-space model, whose temperatures a Kalman filter integrates out.

    Indoor readings that are plainly wrong are set aside, and the result names them.

    Args:
        log: From `read_log`.
        network: `"1R1C"`, `"2R2C"`, `"3R2C"` or a `Network`. By default 2R2C; with a latent force 3R2C, since the
            heat loss is then learned from the response to the weather, part of which is immediate.
        hold: Whether inputs step (`"zero"`) or ramp (`"first"`) to the next row, or are means over the step before
            their row (`"back"`). By default, whichever predicts the readings best.
        latent_force: Whether to fit unmeasured heat too, or a `LatentForce` that says how.
        steady_power: Whether the inputs follow the hold exactly, as when a heater is switched only as a row is logged.
            By default the heater may switch at any moment.
        priors: In place of the defaults, by name and in physical units: a `Prior`, a PyMC distribution, or a number
            that fixes the parameter.
    """
    if hold is not None and hold not in HOLDS:
        raise InputError(f"There is no hold called {hold!r}. Choose {', '.join(HOLDS)}.")
    latent = LatentForce() if latent_force is True else latent_force or None
    network = as_network(network or ("3R2C" if latent else "2R2C"))
    holds = [hold] if hold else list(HOLDS)
    set_aside: dict[int, str] = {}
    logger.info("Fitting %s to %s rows", network.name, f"{len(log):,}")
    for screening in range(_SCREENINGS + 1):
        timings = {one: {} if steady_power else timing_priors(log, one == "first") for one in holds}
        every = {name: prior for timing in timings.values() for name, prior in timing.items()}
        scaled, models = scaled_priors(log, network, latent, every, priors or {}), []
        for one, timing in timings.items():
            own = {name: prior for name, prior in scaled.items() if name in timing or name not in every}
            problem = Problem(log, network, one, latent, own)
            heater = None if steady_power else Heater.of(problem.inputs[:, HEATING], problem.readings)
            models.append(_model(replace(problem, heater=heater)))
        model, values = max(((one, mode(one)) for one in models), key=lambda pair: _score(pair[0].problem, pair[1]))
        if screening == _SCREENINGS or not (outliers := find_outliers(model.problem, values)):
            break
        for row in outliers:
            set_aside[row] = f"{model.problem.readings[row]:.2f} °C at {log.when(row)}"
        log = log.without(list(outliers))
    if latent or "timing_sd" in model.problem.priors:
        model = _model(_settled(model.problem, values, priors or {}))
    model.set_aside = tuple(set_aside[row] for row in sorted(set_aside))
    return model


def fit_model(model: NetworkModel, *, seed: int = 0, draws: int = 500, chains: int = 4) -> GreyBox:
    """Sample a model from `network_model`, with any variables and measurements that were added to it."""
    fit = sample(model, seed=seed, draws=draws, chains=chains, starts=_STARTS, target_accept=_ACCEPTANCE)
    return GreyBox.of(model.problem, fit, model.set_aside)


def mode(model: NetworkModel) -> np.ndarray:
    """Every parameter, fixed or free, at the posterior mode."""
    free = iter(optimise(model)["theta"])
    return np.array([next(free) if isinstance(one, Prior) else one for one in model.problem.priors.values()])


def _score(problem: Problem, values: np.ndarray) -> float:
    """The log-likelihood, charged for the number of free parameters as in the Bayesian information criterion."""
    return problem.filter(values).log_likelihood - 0.5 * len(problem.free) * np.log(len(problem.log))


def _settled(problem: Problem, values: np.ndarray, given: Collection[str]) -> Problem:
    """The problem to be sampled, given the mode of the one that was searched."""
    # The bursts' size and daily pattern bear little on the rest and are slow to sample, so they stay at their mode.
    at_mode = dict(zip(problem.priors, values.tolist(), strict=True))
    held = {name: at_mode[name] for name in ("burst_sd", *BURST_WEIGHTS) if problem.latent and name not in given}
    problem = replace(problem, priors={**problem.priors, **held})
    factors, biases = find_biases(problem, values)
    return replace(problem, priors={**problem.priors, **factors}, biases=biases)


def _model(problem: Problem) -> NetworkModel:
    if not (free := list(problem.free)):
        raise InputError("Every parameter is fixed, so there is nothing to fit. Give at least one a prior.")
    # A fixed parameter is folded into the constants of its terms.
    equations, is_free = problem.equations, np.isin(list(problem.priors), free)
    fixed = np.array([one for name, one in problem.priors.items() if name not in free], dtype=float)
    drive, shape = equations.drive, equations.shapes["forcing"]
    data = (
        equations.targets,
        equations.factors * (fixed ** equations.powers[:, ~is_free]).prod(axis=1),
        np.ascontiguousarray(equations.powers[:, is_free]),
        np.concatenate([np.zeros(equations.edges[-1]), problem.readings]),
        np.array([*shape, 1, 1]),
        *(drive.line.steps, drive.line.step, drive.signals, drive.variances, drive.columns, drive.waves),
    )
    with NetworkModel() as model:
        theta = parameter_vector(problem.free, transform=coordinates(problem, free))
        name_elements(theta, free)
        shown = problem.shown(theta, free, pytensor.tensor)
        pm.Potential("readings", log_density(log_likelihood(shape[0]), shown, *map(pytensor.shared, data)))
    model.problem = problem
    return model

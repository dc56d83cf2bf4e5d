"""A thermal network as a PyMC model, and its fit."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pymc as pm
import pytensor

from calibration.backend.graph import log_density
from calibration.dynamic.greybox.coordinates import coordinates
from calibration.dynamic.greybox.equations import HEATING, log_likelihood
from calibration.dynamic.greybox.latent import BURST_WEIGHTS, LatentForce
from calibration.dynamic.greybox.outliers import find_outliers
from calibration.dynamic.greybox.priors import scaled_priors
from calibration.dynamic.greybox.problem import HOLDS, Hold, Problem
from calibration.dynamic.greybox.result import GreyBox
from calibration.dynamic.greybox.timing import Heater, feedback_sd, timing_priors
from calibration.dynamic.log import Log
from calibration.gp.adjoint import transitions
from calibration.sampling import optimise, sample
from calibration.sampling.variables import name_elements, parameter_vector
from simulators.errors import InputError
from simulators.networks import OUTDOOR, Network, as_network
from simulators.priors import Prior

logger = logging.getLogger(__name__)

_STARTS = 4  # of the search for modes
_ACCEPTANCE = 0.8  # halves the steps that a draw takes; the sampler raises it if any diverge
_SCREENINGS = 3  # a gross outlier can hide a smaller one
_MIN_FEEDBACK_SD = 0.001  # less than any log can resolve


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
    # The bursts' size and daily pattern bear little on the rest and are slow to sample, so they stay at their mode.
    at_mode = dict(zip(model.problem.priors, values.tolist(), strict=True))
    changes = {name: at_mode[name] for name in ("burst_sd", *BURST_WEIGHTS) if latent and name not in (priors or {})}
    if changes := {**changes, **_feedback_priors(model.problem, values)}:
        model = _model(replace(model.problem, priors={**model.problem.priors, **changes}))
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
    free = sum(isinstance(one, Prior) for one in problem.priors.values())
    return problem.filter(values).log_likelihood - 0.5 * free * np.log(len(problem.log))


def _feedback_priors(problem: Problem, values: np.ndarray) -> dict[str, Prior]:
    """For each free capacity and inner resistance X, the prior of `feedback_X`: the X that the log shows, over X."""
    if "timing_sd" not in problem.priors:
        return {}
    system, line = problem.equations.at(values)
    a = transitions(system.drift, system.diffusion, system.forcing, system.covariance, line.steps, line.drive.shape[1])[
        0
    ]
    responses = (system.observation @ a)[line.step, len(system.mean) :]  # of each reading to the inputs before it
    columns = [column for column, name in problem.equations.drive.sds.items() if name == "timing_sd"]
    timing = (line.variance * responses**2)[:, columns].sum(axis=1) if len(line.variance) else 0
    unexplained = (problem.filter(values).variance - timing - system.noise).clip(0)
    # A watt that reaches the sensor through other nodes shows late, so its size is judged where it enters.
    per_watt = a[line.step, problem.network.index(problem.network.heated), len(system.mean) + HEATING]
    hidden = np.divide(unexplained, per_watt**2, out=np.zeros(len(per_watt)), where=problem.informed & (per_watt > 0))
    power = problem.inputs[:, HEATING]
    switched = np.abs(np.diff(power)) / np.ptp(power) if problem.hold == "first" else problem.switching.switched[:-1]
    sd = feedback_sd(hidden[1:], power[:-1], switched)
    network = problem.network
    names = [*network.nodes.values(), *(name for name, ends in network.resistances.items() if OUTDOOR not in ends)]
    free = [name for name in names if isinstance(problem.priors[name], Prior)]
    return {f"feedback_{name}": Prior.lognormal(1, np.exp(sd)) for name in free if sd > _MIN_FEEDBACK_SD}


def _model(problem: Problem) -> NetworkModel:
    free = {name: one for name, one in problem.priors.items() if isinstance(one, Prior)}
    if not free:
        raise InputError("Every parameter is fixed, so there is nothing to fit. Give at least one a prior.")
    # A fixed parameter is folded into the constants of its terms.
    equations, is_free = problem.equations, np.array([name in free for name in problem.priors])
    fixed = np.array([one for name, one in problem.priors.items() if name not in free], dtype=float)
    data = (
        equations.targets,
        equations.factors * (fixed ** equations.powers[:, ~is_free]).prod(axis=1),
        np.ascontiguousarray(equations.powers[:, is_free]),
        np.concatenate([np.zeros(equations.edges[-1]), problem.readings]),
        np.array([*equations.shapes["forcing"], 1, 1]),
        *equations.drive.line[:4],
        equations.drive.columns,
        equations.drive.regressors,
    )
    with NetworkModel() as model:
        theta = parameter_vector(free, transform=coordinates(problem, list(free)))
        name_elements(theta, list(free))
        pm.Potential(
            "readings", log_density(log_likelihood(*equations.shapes["mean"]), theta, *map(pytensor.shared, data))
        )
    model.problem = problem
    return model

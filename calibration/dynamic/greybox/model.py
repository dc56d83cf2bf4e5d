"""A thermal network as a PyMC model, and its fit."""

import logging
from collections.abc import Mapping
from typing import Any

import numpy as np
import pymc as pm
import pytensor

from calibration.compiled import log_density
from calibration.dynamic.greybox.coordinates import coordinates
from calibration.dynamic.greybox.equations import log_likelihood
from calibration.dynamic.greybox.latent import LatentForce
from calibration.dynamic.greybox.outliers import find_outliers
from calibration.dynamic.greybox.problem import HOLDS, Hold, Problem, scaled_priors
from calibration.dynamic.greybox.result import GreyBox
from calibration.dynamic.log import Log
from calibration.priors import Prior
from calibration.sampling import optimise, sample
from calibration.sampling.variables import name_elements, parameter_vector
from simulators.errors import InputError
from simulators.networks import Network, as_network

logger = logging.getLogger(__name__)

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
    priors: Mapping[str, Any] | None = None,
    seed: int = 0,
    draws: int = 500,
    chains: int = 4,
) -> GreyBox:
    """Fit a thermal network to a log: `network_model`, whose arguments these are, and then `fit_model`."""
    model = network_model(log, network, hold=hold, latent_force=latent_force, priors=priors)
    return fit_model(model, seed=seed, draws=draws, chains=chains)


def network_model(
    log: Log,
    network: Network | str | None = None,
    *,
    hold: Hold | None = None,
    latent_force: LatentForce | bool = False,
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
        scaled = scaled_priors(log, network, latent, priors or {})
        models = [_model(Problem(log, network, one, latent, scaled)) for one in holds]
        model, values = max(
            ((one, mode(one)) for one in models), key=lambda x: x[0].problem.filter(x[1]).log_likelihood
        )
        if screening == _SCREENINGS or not (outliers := find_outliers(model.problem, values)):
            break
        for row in outliers:
            set_aside[row] = f"{model.problem.readings[row]:.2f} °C at {log.when(row)}"
        log = log.without(list(outliers))
    model.set_aside = tuple(set_aside[row] for row in sorted(set_aside))
    return model


def fit_model(model: NetworkModel, *, seed: int = 0, draws: int = 500, chains: int = 4) -> GreyBox:
    """Sample a model from `network_model`, with any variables and measurements that were added to it."""
    fit = sample(model, seed=seed, draws=draws, chains=chains, settle=["theta_score"])
    return GreyBox.of(model.problem, fit, model.set_aside)


def mode(model: NetworkModel) -> np.ndarray:
    """Every parameter, fixed or free, at the posterior mode."""
    free = iter(optimise(model)["theta"])
    return np.array([next(free) if isinstance(one, Prior) else one for one in model.problem.priors.values()])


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
        *problem.timeline[:3],
    )
    with NetworkModel() as model:
        theta = parameter_vector(free, transform=coordinates(problem, list(free)))
        name_elements(theta, list(free))
        pm.Potential("readings", log_density(log_likelihood, theta, *map(pytensor.shared, data)))
    model.problem = problem
    return model

"""A thermal network as a PyMC model, and its fit."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import pymc as pm
import pytensor
from scipy import special

from calibration.backend.graph import log_density
from calibration.dynamic.greybox.bias import with_biases
from calibration.dynamic.greybox.coordinates import coordinates
from calibration.dynamic.greybox.equations import HEATING
from calibration.dynamic.greybox.latent import LatentForce
from calibration.dynamic.greybox.likelihood import log_likelihood
from calibration.dynamic.greybox.priors import scaled_priors
from calibration.dynamic.greybox.problem import HOLDS, WITHIN_STEPS, Hold, Problem
from calibration.dynamic.greybox.residuals import find_outliers
from calibration.dynamic.greybox.result import GreyBox
from calibration.dynamic.greybox.timing import RADIATOR_SHARE, Heater, timing_priors
from calibration.dynamic.log import Log
from calibration.sampling import optimise, sample
from calibration.sampling.variables import name_elements, parameter_vector
from simulators.errors import InputError
from simulators.networks import Network, as_network
from simulators.priors import Prior

logger = logging.getLogger(__name__)

_STARTS = 4  # of the search for modes
_ACCEPTANCE = 0.85  # at which most draws take 7 steps and not 15; the sampler raises it if any diverge
_RADIATOR_EVIDENCE = 10.0  # in log-likelihood, since a thermostat alone can mimic a delay by nearly this much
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
            By default the heater may switch at any moment, and its heat is delayed if that predicts better.
        priors: In place of the defaults, by name and in physical units: a `Prior`, a PyMC distribution, or a number
            that fixes the parameter.
    """
    if hold is not None and hold not in HOLDS:
        raise InputError(f"There is no hold called {hold!r}. Choose {', '.join(HOLDS)}.")
    latent = LatentForce() if latent_force is True else latent_force or None
    network = as_network(network or ("3R2C" if latent else "2R2C"))
    search = _Search(network, latent, [hold] if hold else list(HOLDS), steady_power, priors or {})
    set_aside: dict[int, str] = {}
    logger.info("Fitting %s to %s rows", network.name, f"{len(log):,}")
    for screening in range(_SCREENINGS + 1):
        best = search.best_hold(log)
        if screening == _SCREENINGS or not (outliers := find_outliers(best.model.problem, best.values)):
            break
        for row in outliers:
            set_aside[row] = f"{best.model.problem.readings[row]:.2f} °C at {log.when(row)}"
        log = log.without(list(outliers))
    _, model, values = search.with_radiators(best)
    if latent or "timing_sd" in model.problem.priors:
        held = [name for name in WITHIN_STEPS if name in model.problem.free and name not in search.given]
        model = _model(with_biases(model.problem, values, held), model.problem.named(values))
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


class _Candidate(NamedTuple):
    """A model, its mode, and its log-likelihood there less the Bayesian information criterion's charge."""

    score: float
    model: NetworkModel
    values: np.ndarray


@dataclass(frozen=True)
class _Search:
    """The choice among the models that the arguments of `network_model` leave open."""

    network: Network
    latent: LatentForce | None
    holds: list[Hold]
    steady: bool
    given: Mapping[str, Any]

    def best_hold(self, log: Log) -> _Candidate:
        radiators = bool(self.given.get("radiator_share"))
        return max((self._fit(log, hold, radiators, True, {}) for hold in self.holds), key=attrgetter("score"))

    def with_radiators(self, best: _Candidate) -> _Candidate:
        """The same, or a model with radiators if that predicts clearly better."""
        log, fits = best.model.problem.log, [best]
        if self.steady or "radiator_share" in self.given or self.network.heated != self.network.indoor:
            return best
        for hold in (hold for hold in self.holds if hold in (best.model.problem.hold, "zero")):
            # The switching joins later, or it could take the delay's place and end in a poorer mode.
            first = self._fit(log, hold, True, False, {})
            fit = self._fit(log, hold, True, True, first.model.problem.named(first.values))
            fits.append(fit._replace(score=fit.score - _RADIATOR_EVIDENCE))
        return max(fits, key=attrgetter("score"))

    def _fit(self, log: Log, hold: Hold, radiators: bool, switching: bool, start: Mapping[str, float]) -> _Candidate:
        timings = {one: {} if self.steady else timing_priors(log, one == "first") for one in self.holds}
        optional = {name: prior for timing in timings.values() for name, prior in timing.items()}
        optional["radiator_share"] = RADIATOR_SHARE
        unused = optional.keys() - (timings[hold] if switching else ()) - ({"radiator_share"} if radiators else set())
        scaled = scaled_priors(log, self.network, self.latent, optional, self.given)
        problem = Problem(
            log, self.network, hold, self.latent, {k: one for k, one in scaled.items() if k not in unused}
        )
        if not self.steady:
            problem = replace(problem, heater=Heater.of(problem.inputs[:, HEATING], problem.readings))
        values = mode(model := _model(problem, start))
        score = problem.filter(values).log_likelihood - 0.5 * len(problem.free) * np.log(len(log))
        return _Candidate(score, model, values)


def _model(problem: Problem, start: Mapping[str, float]) -> NetworkModel:
    """The search for its mode begins at `start`, and otherwise at the priors' medians."""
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
        theta = parameter_vector(problem.free, transform=coordinates(problem))
        name_elements(theta, free)
        shown = problem.shown(theta, free, pytensor.tensor)
        pm.Potential("readings", log_density(log_likelihood(shape[0]), shown, *map(pytensor.shared, data)))
    if start:
        levels = [prior.cdf(start[name]) if name in start else 0.5 for name, prior in problem.free.items()]
        model.set_initval(model["theta_score"], special.ndtri(levels).clip(-5, 5))
    model.problem = problem
    return model

"""Calibration straight against a fast simulator: the reference that shows what the emulator costs."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import special

from calibration.checks.importance import BATCH, sample_scores
from calibration.display import Shown
from calibration.koh.data import OBSERVATIONS
from calibration.koh.posterior.conditioning import Draws
from calibration.priors import as_prior, random_inputs
from calibration.storage import stats
from simulators.errors import InputError
from simulators.jit import one_blas_thread
from simulators.priors import Prior

if TYPE_CHECKING:
    import pymc as pm

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False, repr=False)
class DirectPosterior(Shown):
    """The posterior with no emulator.

    Attributes:
        theta: Equally weighted draws of the parameters. Some are repeats.
        hyperparameters: For the same draws, each of ρ, λ and δ's sd and lengths that is not fixed.
        ess: How many independent draws they are worth.
        runs: How often the simulator was run.
        converged: Whether the effective sample size that was asked for was reached.
    """

    theta: pd.DataFrame
    hyperparameters: pd.DataFrame
    ess: float
    runs: int
    converged: bool

    def summary(self, hyperparameters: bool = False) -> pd.DataFrame:
        """Mean, sd and percentiles of each parameter, or of the other variables."""
        draws = self.hyperparameters if hyperparameters else self.theta
        return pd.DataFrame.from_dict({name: stats(column) for name, column in draws.items()}, orient="index")

    def _overview(self) -> tuple[str, pd.DataFrame, tuple[str, ...]]:
        verdict = "" if self.converged else "NOT converged. "
        headline = f"{verdict}{self.runs:,} simulator runs, worth {self.ess:,.0f} independent draws."
        return headline, self.summary(), ()


def calibrate_directly(
    model: "pm.Model",
    simulator: Callable[[pd.DataFrame], Any],
    *,
    ess: int = 2000,
    max_runs: int = 400_000,
    seed: int = 0,
    evidence: Callable[[pd.DataFrame], np.ndarray] | None = None,
) -> DirectPosterior:
    """Sample a model with the simulator itself in the place of η, keeping its priors, δ, noise and observations.

    Args:
        model: From `build_model`. Its runs serve only to scale the default priors, so a few will do.
        simulator: From a table of parameter values to an array (rows, observations), in the order of the observations;
            or to such arrays by meter. It is called with a few thousand rows at a time. A row with NaN is rejected.
        ess: The effective sample size to reach.
        max_runs: The most runs to spend on that.
        seed: Fixes every number.
        evidence: The log likelihood of further data for each row of such a table. It is needed if observed variables
            were added to the model.
    """
    from calibration.koh.model.draws import problem_of

    problem = problem_of(model)
    if evidence is None and (model.potentials or len(model.observed_RVs) > len(problem.meters)):
        raise InputError("Observations were added to this model. Give their log likelihood as `evidence`.")
    if not (ess > 0 and max_runs >= BATCH):
        raise InputError(f"Ask for an ess above 0, and allow at least {BATCH:,} runs.")
    unknowns: dict[str, list[Any]] = {"theta": list(problem.priors.values()), **_hyperpriors(model)}
    priors = [one for each in unknowns.values() for one in each if isinstance(one, Prior)]

    def values_at(scores: np.ndarray) -> dict[str, np.ndarray]:
        ranks, values = iter(special.ndtr(scores.clip(-6, 6)).T), {}
        for name, each in unknowns.items():
            columns = [
                one.quantile(next(ranks)) if isinstance(one, Prior) else np.full(len(scores), one) for one in each
            ]
            values[name] = (
                np.column_stack(columns) if name.endswith(("theta", "length", "term_sd", "factor")) else columns[0]
            )
        return values

    def log_likelihood(scores: np.ndarray) -> np.ndarray:
        values = values_at(scores)
        theta = pd.DataFrame(values["theta"], columns=list(problem.priors))
        outputs, total = simulator(theta), evidence(theta) if evidence else 0.0
        for name, data in problem.meters.items():
            eta = np.asarray(outputs[name] if isinstance(outputs, Mapping) else outputs, dtype=float)
            if eta.shape != (len(theta), len(data.z)):
                raise InputError(f"The simulator gave the shape {eta.shape}, not (rows, {len(data.z)} observations).")
            total = total + _log_density(Draws(problem, data, values | {"simulated": eta}))
        if not np.isfinite(total).any():
            raise InputError(f"The simulator gave no number at any of {len(theta):,} parameter values.")
        return np.where(np.isfinite(total), total, -np.inf)

    log.info("Calibrating on the simulator itself")
    rng = np.random.default_rng(seed)
    with one_blas_thread():
        found = sample_scores(log_likelihood, len(priors), ess, max_runs, rng)
    count = 5 * ess  # systematic resampling, which adds next to no error at this size
    rows = np.searchsorted(found.weights.cumsum()[:-1], (np.arange(count) + rng.uniform()) / count)
    values = values_at(found.points[rng.permutation(rows)])
    theta = pd.DataFrame(values.pop("theta"), columns=list(problem.priors))
    others = {
        name if draws.ndim == 1 else f"{name}[{place}]": column
        for name, draws in values.items()
        for place, column in enumerate(draws.reshape(count, -1).T)
        if np.ptp(column)
    }
    return DirectPosterior(theta, pd.DataFrame(others), found.ess, len(found.points), found.ess >= ess)


def _hyperpriors(model: "pm.Model") -> dict[str, list[Prior | float]]:
    """The priors or fixed values of each element of the hyperparameters of δ and the errors, by the variable's name."""
    from calibration.koh.model.distribution import observations_in

    found = {}
    for observation, variable in observations_in(model):
        data, (vector, matrices) = observation.data, variable.owner.op.dist_params(variable.owner)
        given = {name: observation.hyperpriors[name] for name in OBSERVATIONS if name in observation.shapes}
        ours = tuple(f"{name}{end}" for name in ("theta", *observation.shapes) for end in ("", "_score"))
        others = [each for each in random_inputs([vector]) if not each.name.endswith(ours)]
        if others or any(map(callable, given.values())) or (data.own_discrepancy and random_inputs([matrices])):
            raise InputError(
                "Direct calibration takes no function or variable as a prior or kernel. Give a Prior or a number."
            )
        for name, prior in given.items():
            size, low = int(np.prod(observation.shapes[name])), -np.inf if name == "rho" else 0
            each = list(prior) if isinstance(prior, list | np.ndarray) else [prior]
            each = [float(one) if isinstance(one, Real) else as_prior(one).cut(low) for one in each]
            found[data.prefix + name] = each * (size // len(each))
    return found


def _log_density(draws: Draws) -> np.ndarray:
    """log N(z | ρη, K_δ + errors) for each draw, less a constant."""
    data, parts = draws.data, []
    delta = draws.delta(data.x, data.delta_weights)
    for block in draws.blocks(len(data.z)):
        of_delta = delta(block)
        parts.append(block.log_density(*block.observed(block.values["simulated"], np.zeros_like(of_delta), of_delta)))
    return np.concatenate(parts)

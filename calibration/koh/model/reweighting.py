"""The joint posterior of a model with many runs, by importance resampling.

A joint gradient costs the cube of the runs, yet the observations hardly move the emulator's hyperparameters φ, whose
posterior given many runs is nearly normal. So φ is drawn by importance sampling from the runs alone, and the rest by
NUTS with φ held at its mode. Pairs of the two are then resampled by p(z | φ) / p(z | the mode), which makes them draws
of the joint posterior. If φ has several modes, or either set of weights is too uneven, the caller samples the joint
model directly.
"""

import logging
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pymc as pm
import xarray as xr
from pymc.model.fgraph import fgraph_from_model, model_from_fgraph
from pytensor.graph.traversal import ancestors
from scipy import special, stats

from calibration.backend.density import Density
from calibration.koh.data import EMULATOR, MeterData
from calibration.koh.emulators.base import changes
from calibration.koh.model.distribution import KennedyOHagan, Observation, observations_in
from calibration.koh.model.draws import meter_values, problem_of
from calibration.koh.model.hyperparameters import free_behind, runs_model
from calibration.koh.model.hyperpriors import dimensions
from calibration.koh.posterior.conditioning import Draws
from calibration.koh.prediction import flatten
from calibration.sampling import sample
from calibration.sampling.fit import MIN_ESS, Diagnosis
from calibration.sampling.modes import find_modes, reaches
from simulators.jit import one_blas_thread
from simulators.priors import Prior

log = logging.getLogger(__name__)

MIN_RUNS = 50
"""With fewer, NUTS on the joint model is as quick, and φ is further from normal."""
BATCH, MAX_PROPOSALS = 250, 3_000
MIN_EFFICIENCY = 0.5
"""The share of the draws that the pairs must be worth."""
_STARTS = 4  # of the search for modes
_SCORES = 3.0  # the normal score at which the tails are measured
_FREEDOM = 50  # of the proposal, whose tails must be heavier than the posterior's


def suits(model: pm.Model) -> bool:
    """Whether every emulator is sampled with plain priors, one has many runs, and nothing else depends on them."""
    found = observations_in(model)
    for observation, _ in found:
        priors = [observation.hyperpriors[name] for name in EMULATOR]
        plain = all(
            isinstance(p, Prior | float | int) for each in priors for p in (each if isinstance(each, list) else [each])
        )
        if observation.held or observation.data.emulator != "kernel" or observation.data.own_discrepancy or not plain:
            return False
    if max(len(observation.data.y) for observation, _ in found) < MIN_RUNS:
        return False
    # Each meter's φ must be as `runs_model` has it: neither fixed by `pm.do`, nor used by a term of the user's.
    ours = [free_behind(model, [each.data], EMULATOR) for each, _ in found]
    if any(
        names != [v.name for v in runs_model(each.data, each.hyperpriors).free_RVs] or not names
        for names, (each, _) in zip(ours, found, strict=True)
    ):
        return False
    hyper = {model[name] for names in ours for name in names}
    names = {each.data.prefix + name for each, _ in found for name in EMULATOR}
    others = [v for v in (*model.basic_RVs, *model.potentials, *model.deterministics) if v.name not in names]
    return not hyper & set(
        ancestors([v for v in others if v not in hyper and not isinstance(v.owner.op, KennedyOHagan)])
    )


@dataclass(frozen=True, eq=False)
class _Proposals:
    """One meter's φ given its runs: the variables of `runs_model` at the mode, and at weighted draws."""

    mode: dict[str, np.ndarray]
    values: dict[str, np.ndarray]
    weights: np.ndarray


def _ess(weights: np.ndarray) -> float:
    return float(weights.sum() ** 2 / (weights**2).sum())


def _propose(observation: Observation, rng: np.random.Generator) -> _Proposals | None:
    """Draws of φ that are worth `MIN_ESS`, or None if it has several modes or is too far from normal."""
    density = Density(runs_model(observation.data, observation.hyperpriors))
    modes, complete = find_modes(density, rng, _STARTS)
    if len(modes) != 1 or not complete:
        return None
    covariance = modes[0].power(-1)
    sds = np.sqrt(np.diag(covariance))
    proposal = stats.multivariate_t(None, covariance / np.outer(sds, sds), _FREEDOM)
    # A length that the runs bound on one side only has a long tail on the other, which the proposal must cover.
    below, above = (reaches(density, modes[0], _SCORES) / _SCORES - 1).clip(0) / _SCORES
    points, logs = np.empty((0, density.size)), np.empty(0)
    while len(points) < MAX_PROPOSALS:
        scores = proposal.rvs(BATCH, rng).reshape(BATCH, -1)
        bends = np.where(scores < 0, below, above) * np.abs(scores)
        new = modes[0].position + sds * scores * (1 + bends)
        proposed = proposal.logpdf(scores) - np.log1p(2 * bends).sum(axis=1)
        points, logs = np.vstack([points, new]), np.r_[logs, [density(point)[0] for point in new] - proposed]
        if _ess(weights := special.softmax(logs)) >= MIN_ESS:
            mode = {name: value[0] for name, value in density.variables(modes[0].position[None]).items()}
            return _Proposals(mode, density.variables(points), weights)
    return None


def _held(model: pm.Model, proposals: dict[str, _Proposals]) -> pm.Model:
    """A copy of the model with each φ at its mode."""
    modes = {name: value for each in proposals.values() for name, value in each.mode.items()}
    graph, _ = fgraph_from_model(
        pm.do(
            model, {v.name: modes[v.name] for v in model.free_RVs if v.name in modes}, make_interventions_shared=False
        )
    )
    for node in [node for node in graph.toposort() if isinstance(node.op, KennedyOHagan)]:
        observation, (rng, size, vector, matrices) = node.op.observation, node.inputs
        prefix, sizes = (
            observation.data.prefix,
            {name: int(np.prod(shape)) for name, shape in observation.shapes.items()},
        )
        held = {name: modes[prefix + name] for name in EMULATOR if name in sizes}
        kept = np.flatnonzero(np.repeat([name not in held for name in sizes], list(sizes.values())))
        shapes = {name: shape for name, shape in observation.shapes.items() if name not in held}
        new = KennedyOHagan(replace(observation, held=held, shapes=shapes)).make_node(rng, size, vector[kept], matrices)
        graph.replace_all(list(zip(node.outputs, new.outputs, strict=True)), import_missing=True)
    return model_from_fgraph(graph)


def _log_likelihood(data: MeterData, values: dict[str, np.ndarray]) -> np.ndarray:
    """log p(z | the runs) for each draw of a meter's θ and hyperparameters, less a constant."""
    draws, parts = Draws.of_meter(data, values), []
    delta = draws.delta(data.x, data.delta_weights)
    for block in draws.blocks(len(data.z)):
        parts.append(block.log_density(*block.observed(*block.eta(data.x), delta(block))))
    return np.concatenate(parts)


def _systematic(weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """`count` rows in ascending order, each about as often as its weight calls for."""
    return np.searchsorted(weights.cumsum()[:-1] / weights.sum(), (np.arange(count) + rng.uniform()) / count)


def sample_joint(model: pm.Model, seed: int, draws: int, chains: int) -> xr.DataTree | None:
    """Draws of a model that `suits`, as `sample` gives them; or None if the weights are too uneven."""
    problem, rng, proposals = problem_of(model), np.random.default_rng([seed, 3]), {}
    with one_blas_thread():
        for observation, _ in observations_in(model):
            log.info("Sampling the emulator's hyperparameters on %d runs", len(observation.data.y))
            if (found := _propose(observation, rng)) is None:
                return None
            proposals[observation.data.name] = found
    held = _held(model, proposals)
    tree = sample(held, seed=seed, draws=draws, chains=chains).tree
    posterior = tree["posterior"].to_dataset()
    shape, meters = (posterior.sizes["chain"], posterior.sizes["draw"]), meter_values(held, flatten(posterior))

    # Neighbouring draws share a value of φ, so that whatever is computed from them factorises the runs less often.
    total, logs = shape[0] * shape[1], np.zeros(shape[0] * shape[1])
    paired: dict[str, np.ndarray] = {}
    for name, found in proposals.items():
        data, rows = problem.meters[name], _systematic(found.weights, total, rng)
        groups = [rows[start:end] for start, end in pairwise([*changes(rows[:, None]), total])]
        rows = np.concatenate([groups[place] for place in rng.permutation(len(groups))])
        paired |= {key: value[rows] for key, value in found.values.items()}
        own = {key: paired[data.prefix + key] for key in EMULATOR if data.prefix + key in paired}
        logs += _log_likelihood(data, meters[name] | own) - _log_likelihood(data, meters[name])
    weights = special.softmax(logs).reshape(shape)
    if (efficiency := _ess(weights) / total) < MIN_EFFICIENCY:
        log.info("The emulator's hyperparameters matter too much to be reweighted")
        return None

    dims = {data.prefix + key: pair for data in problem.meters.values() for key, pair in dimensions(data).items()}
    for name, value in paired.items():
        dim, labels = dims.get(name.removesuffix("_score"), (None, None))
        coords = {dim: labels} if dim else {}
        posterior[name] = xr.DataArray(value.reshape(*shape, *value.shape[1:]), coords, ("chain", "draw", *coords))
    chosen = xr.DataArray([_systematic(each, shape[1], rng) for each in weights], dims=("chain", "draw"))
    posterior = posterior.drop_vars("draw").isel(draw=chosen).assign_coords(draw=np.arange(shape[1]))
    # The sampler's statistics stay as they were, so that no divergence is resampled away.
    record, free = (
        tree["sample_stats"].attrs,
        [posterior[each.name].values.reshape(*shape, -1) for each in held.free_RVs],
    )
    after = Diagnosis.of(np.concatenate(free, axis=2), np.zeros(shape, bool))
    least = min(record["ess"], after.ess, *(_ess(each.weights) for each in proposals.values()))
    if record["ess"] >= MIN_ESS > after.ess and draws < 8 * MIN_ESS:
        return sample_joint(model, seed, 2 * shape[1], chains)
    record |= {"ess": least, "importance_efficiency": efficiency}
    tree["posterior"] = posterior
    return tree

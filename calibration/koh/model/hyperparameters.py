"""A meter's hyperparameters as variables of the current model, and the first stage, which fits the emulator's alone."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pytensor.graph import graph_replace
from pytensor.graph.traversal import ancestors

from calibration.backend.graph import INTERPRETED, log_density
from calibration.koh.algebra import kernels, likelihood
from calibration.koh.data import EMULATOR, MeterData, emulator_vector
from calibration.koh.emulators import own
from calibration.koh.emulators.kernel import lognormal_mode
from calibration.koh.model import hyperpriors
from calibration.priors import random_inputs
from calibration.sampling import optimise
from calibration.sampling.variables import is_lognormal, variable
from simulators.errors import InputError

log = logging.getLogger(__name__)

PILOT_RUNS = 200
"""The fewest runs whose emulator is taken as the start for one of twice as many."""

LENGTHS = ("eta_length_theta", "eta_length_x")


def add_hyperparameters(
    data: MeterData, names: Sequence[str], priors: Mapping[str, Any], constant: bool = False
) -> dict[str, Any]:
    """The variables of these names, less any vector that would have no elements. `constant` is as in `Observation`."""
    model, dims, values = pm.modelcontext(None), hyperpriors.dimensions(data), {}
    for name in names:
        dim, labels = dims.get(name, (None, None))
        if labels == []:
            continue
        if dim:
            model.add_coord(dim, labels)
        values[name] = variable(
            data.prefix + name, _with_constants(priors[name], labels) if constant else priors[name], dim
        )
    return values


def _with_constants(prior: Any, labels: Sequence[Any] | None) -> Any:
    """Numbers and lognormal priors in forms that hold no shared variable; any other as it is."""
    shape = (len(labels),) if labels else ()
    each = prior if isinstance(prior, list) else [prior] * int(np.prod(shape))
    if len(each) == np.prod(shape) and all(isinstance(one, Real) for one in each):
        return lambda: pt.constant(np.reshape(each, shape).astype(float))
    if len(each) == np.prod(shape) and all(map(is_lognormal, each)):
        return pm.LogNormal.dist(*np.log([one.parameters for one in each]).T.reshape(2, *shape))
    return prior


def require_in_model(tensors: Sequence[Any], what: str) -> None:
    """Refuse a graph that depends on a random variable which the current model lacks."""
    if not set(random_inputs(tensors)) <= set(pm.modelcontext(None).basic_RVs):
        raise InputError(
            f"{what} depends on a random variable that this model does not sample. Pass a function that makes its "
            "variables and returns it; or, for the emulator, use method='joint'."
        )


def free_behind(model: pm.Model, meters: Iterable[MeterData], names: Sequence[str]) -> list[str]:
    """The free variables on which the meters' hyperparameters of these names depend, other than θ."""
    full = [data.prefix + name for data in meters for name in names]
    behind = set(ancestors([model[name] for name in full if name in model.named_vars]))
    return [free.name for free in model.free_RVs if free in behind and free.name != "theta_score"]


def runs_model(data: MeterData, priors: Mapping[str, Any]) -> pm.Model:
    """The emulator's hyperparameters, given the runs alone. That is the joint model with no observations."""
    data = data.without_observations()
    with pm.Model(model=None) as model:
        values = add_hyperparameters(data, EMULATOR, priors)
        require_in_model(list(values.values()), "A prior on the emulator")
        parameters = [np.zeros(len(data.parameters)), *emulator_vector(values, data.half_range), np.ones(3)]
        arrays = map(pytensor.shared, (data.emulator_arrays(data.x) | data.observation_arrays()).values())
        pm.Potential("runs", log_density(likelihood.joint(data.layout), parameters, *arrays))
    return model


def fit_kernel(data: MeterData, priors: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """The hyperparameters of a `KernelEmulator` at their mode, by name."""
    log.info("Fitting the emulator to %d runs", len(data.y))
    chosen = hyperpriors.defaults(data) | {name: priors[name] for name in EMULATOR if name in priors}
    sizes = {name: len(labels) for name, (_, labels) in hyperpriors.dimensions(data).items()}
    names = [name for name in EMULATOR if sizes.get(name, 1)]
    if not _are_default(chosen, sizes):
        model = runs_model(data, chosen)
        if model.free_RVs:
            mode = optimise(model, free_behind(model, [data], LENGTHS))
        else:
            mode = {fixed.name: fixed.eval(mode=INTERPRETED) for fixed in model.deterministics}
        return {name: mode[data.prefix + name] for name in names}
    centres, widths = np.log([prior.parameters for name in names for prior in np.ravel(chosen[name])]).T
    parts = np.split(np.exp(_search(data, centres, widths)), np.cumsum([sizes.get(name, 1) for name in names])[:-1])
    return {name: part if name in sizes else part.reshape(()) for name, part in zip(names, parts, strict=True)}


def _are_default(priors: Mapping[str, Any], sizes: Mapping[str, int]) -> bool:
    """Whether the emulator's priors have the form of the defaults: an uncut lognormal for each element."""
    lists = [priors[name] if isinstance(priors[name], list) else [priors[name]] for name in EMULATOR]
    return [len(each) for each in lists] == [sizes.get(name, 1) for name in EMULATOR] and all(
        is_lognormal(one) for each in lists for one in each
    )


def _search(data: MeterData, centres: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """The mode of the logarithms, in physical units, whose normal priors have these `centres` and `widths`."""
    # A step costs the cube of the runs, so the search among modes is made on every other one.
    half = replace(data, theta=data.theta[::2], y=data.y[::2], where=data.where[::2].copy())
    if len(half.y) >= PILOT_RUNS and half.half_range.all():
        starts = [_search(half, centres, widths)]
    else:  # from long lengths a search can end in a mode that takes all detail for noise
        starts = [centres, centres - 2 * (np.arange(len(centres)) >= kernels.LENGTHS)]
    units = np.log(np.r_[np.ones(kernels.LENGTHS), data.half_range, np.ones(data.sites.shape[1])])
    arrays = list(data.emulator_arrays(data.x[:0]).values())
    return units + lognormal_mode(data, arrays, centres - units, widths, [start - units for start in starts])


def _most_probable(model: pm.Model) -> dict[str, np.ndarray]:
    found = pm.find_MAP(model=model, jitter=False, return_inferencedata=True, progressbar=False)["posterior"]
    return {free.name: found[free.name].to_numpy()[0, 0] for free in model.free_RVs}


def own_eta(given: Any, data: MeterData, theta: Any, joint: bool) -> tuple[list[Any], dict[str, np.ndarray]]:
    """The mean and covariance of f at the observations under a user's kernel, and its hyperparameters if held."""
    rows, y, held = own.rows_of(data), data.y.ravel() - data.level, {}
    with pm.modelcontext(None) if joint else pm.Model(model=None) as model:
        kernel = own.make(given, data)
        root = pt.linalg.cholesky(own.with_jitter(kernel(rows)))
        require_in_model([root], "η's kernel")
        white_y = pt.linalg.solve_triangular(root, y, lower=True)
        density = -white_y @ white_y / 2 - pt.log(root.diagonal()).sum() - len(y) * np.log(2 * np.pi) / 2
        pm.Potential(f"{data.prefix}runs_likelihood", density)
    points = pt.concatenate([data.on_sites(data.x), pt.tile(theta, (len(data.z), 1))], axis=1)
    cross, prior = kernel(rows, points), kernel(points)
    if not joint:
        with pytensor.config.change_flags(mode=INTERPRETED):  # LAPACK does the work, so compiling would not repay
            mode = _most_probable(model) if model.free_RVs else {}
        held = {free.name.removeprefix(data.prefix): mode[free.name] for free in model.free_RVs}
        fixed = {free: pt.as_tensor(mode[free.name]) for free in model.free_RVs}
        root, white_y, cross, prior = graph_replace([root, white_y, cross, prior], fixed, strict=False)
        root, white_y = (pytensor.shared(each.eval(mode=INTERPRETED)) for each in (root, white_y))
    white = pt.linalg.solve_triangular(root, cross, lower=True)
    return [white_y @ white, prior - white.T @ white], held

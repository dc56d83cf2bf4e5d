"""The Kennedy–O'Hagan model as one `pm.Model`."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pymc as pm
import pytensor
from pytensor.graph.traversal import ancestors

from calibration.compiled import log_density
from calibration.koh import hyperpriors
from calibration.koh.algebra import likelihood
from calibration.koh.data import EMULATOR, OBSERVATIONS, MeterData, emulator_vector
from calibration.koh.discrepancy import own_covariance, parameter_directions
from calibration.koh.emulator import Emulator
from calibration.koh.meter import Meter
from calibration.koh.problem import Problem
from calibration.koh.specification import Tables, as_meters, specify
from calibration.koh.tables.design_coverage import parameter_priors
from calibration.priors import Prior
from calibration.sampling import optimise
from calibration.sampling.variables import name_elements, parameter_vector, variable
from simulators.errors import InputError

log = logging.getLogger(__name__)

JOINT_RUNS, JOINT_PERIODS = 150, 100
"""Above this many runs (rows, in a table that is no grid) or periods, `method="auto"` is two-stage."""

PILOT_RUNS = 200
"""The fewest runs whose emulator is taken as the start for one of twice as many."""

LENGTHS = ("eta_length_theta", "eta_length_x")


class KOHModel(pm.Model):
    """A `pm.Model` that remembers what it was built from. Add to it as to any other, then pass it to `fit`."""

    problem: Problem
    hyperpriors: dict[str, dict[str, Any]]
    """The prior on each hyperparameter, by meter."""


def build_model(
    observations: Tables | Meter | Sequence[Meter],
    runs: Tables | None = None,
    *,
    output: str | None = None,
    priors: Mapping[str, Any] | None = None,
    kernel: str = "squared-exponential",
    discrepancy: Any = "gp",
    method: str = "auto",
    preset: str | None = None,
) -> KOHModel:
    """Build z = ρ·η(x, θ) + δ(x) + e, with both GPs and the mean's coefficients β integrated out.

    Args:
        observations: A table of the output and the inputs x; or such tables by meter; or `Meter`s, without `runs`.
        runs: A table of the output, the inputs and the parameters θ; or such tables by meter.
        output: The output's column. By default the first of `observations`.
        priors: In physical units, by name. A parameter takes a `Prior`, a `(low, high)` pair or a PyMC distribution,
            and is by default uniform over the runs. A hyperparameter (`rho`, `lambda`, `delta_sd`, `delta_length`,
            `eta_sd`, `eta_length_theta`, `eta_length_x`, `eta_nugget_theta`, `eta_nugget_x`, `beta_sd`) also takes a
            number, which fixes it, or a function that builds it from variables of its own.
        kernel: Of η and δ: `"squared-exponential"`, `"matern52"`, `"matern32"` or `"matern12"`.
        discrepancy: `"gp"`; `"orthogonal"`, a GP that cannot mimic θ; `"none"`; a PyMC kernel over the inputs in
            physical units; or a function that makes PyMC variables and returns such a kernel.
        method: `"joint"`; `"two-stage"`, which first fits the emulator to the runs and then holds it; or `"auto"`,
            which is joint up to 150 runs and 100 periods.
        preset: `"chong2018"` for the kernel, scaling and priors of Chong and Menberg (2018).

    Returns:
        The model. It has θ as the vector `theta`, and each parameter under its own name.
    """
    _choose("method", method, ("auto", "joint", "two-stage"))
    _choose("preset", preset, (None, "chong2018"))
    form = discrepancy if isinstance(discrepancy, str) and discrepancy in ("gp", "orthogonal", "none") else "own"
    own = discrepancy if form == "own" else None
    meters, theta_priors, hyper, notes = specify(as_meters(observations, runs, output), priors or {}, kernel, preset)
    if form in ("none", "own"):
        hyper = {name: chosen | {"delta_sd": 0.0, "delta_length": 1.0} for name, chosen in hyper.items()}
    if method == "auto":
        small = all(len(data.y) <= JOINT_RUNS and data.y.shape[1] <= JOINT_PERIODS for data in meters.values())
        method = "joint" if small else "two-stage"

    needed = meters if method == "two-stage" or form == "orthogonal" else {}
    emulators = {name: fit_emulator(data, hyper[name]) for name, data in needed.items()}
    if form == "orthogonal":
        meters = {n: replace(e.data, directions=parameter_directions(e, theta_priors)) for n, e in emulators.items()}

    with KOHModel(model=None) as model:
        theta = parameter_vector(theta_priors)
        for name, data in meters.items():
            places = [list(theta_priors).index(parameter) for parameter in data.parameters]
            mine = theta if places == list(range(len(theta_priors))) else theta[pytensor.shared(np.array(places))]
            _add_meter(data, mine, hyper[name], emulators[name] if method == "two-stage" else None, own)
        name_elements(theta, list(theta_priors), reserved=("beta", "coefficient"))
    errors = {meters[meter].prefix + name: chosen[name] for meter, chosen in hyper.items() for name in OBSERVATIONS}
    plain = {name: prior for name, prior in errors.items() if isinstance(prior, Prior) and "length" not in name}
    model.problem, model.hyperpriors = Problem(meters, theta_priors, method, form, tuple(notes), own, plain), hyper
    return model


def _choose(option: str, value: str | None, known: Sequence[str | None]) -> None:
    if value not in known:
        raise InputError(f"There is no {option} {value!r}. Choose from {', '.join(filter(None, known))}.")


def fit_emulator(data: MeterData, priors: Mapping[str, Any]) -> Emulator:
    """The first stage: the emulator's hyperparameters at their mode, given the runs alone."""
    log.info("Fitting the emulator to %d runs", len(data.y))
    chosen = hyperpriors.defaults(data) | {name: priors[name] for name in EMULATOR if name in priors}
    mode = _emulator_mode(data.without_observations(), chosen)
    return Emulator(data, {name: mode[data.prefix + name] for name in EMULATOR if data.prefix + name in mode})


def _emulator_mode(data: MeterData, priors: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """With no observations the joint model is the emulator's own, and its compiled graph serves."""
    with pm.Model(model=None) as model:
        _add_meter(data, parameter_vector(parameter_priors([data], {})[0]), priors, None, None)
    # A step costs the cube of the runs, so the search among modes is made on every other one.
    half = replace(data, theta=data.theta[::2], y=data.y[::2], where=data.where[::2].copy())
    if len(half.y) < PILOT_RUNS or not half.half_range.all():
        return optimise(model, free_behind(model, [data], LENGTHS))
    start = _emulator_mode(half, priors)
    for name in free_behind(model, [data], EMULATOR):
        model.set_initval(model[name], start[name])
    return optimise(model)


def free_behind(model: pm.Model, meters: Iterable[MeterData], names: Sequence[str]) -> list[str]:
    """The free variables on which the meters' hyperparameters of these names depend, other than θ."""
    full = [data.prefix + name for data in meters for name in names]
    behind = set(ancestors([model[name] for name in full if name in model.named_vars]))
    return [free.name for free in model.free_RVs if free in behind and free.name != "theta_score"]


def _add_meter(data: MeterData, theta: Any, priors: Mapping[str, Any], held: Emulator | None, own: Any) -> None:
    """Add one meter's hyperparameters, data and likelihood to the current model."""
    model, dims, values = pm.modelcontext(None), hyperpriors.dimensions(data), {}
    for name in OBSERVATIONS + EMULATOR:
        dim, labels = dims.get(name, (None, None))
        if labels == []:
            continue
        if dim:
            model.add_coord(dim, labels)
        prior = held.hyperparameters[name][()] if held and name in EMULATOR else priors[name]
        values[name] = variable(data.prefix + name, prior, dim)

    def shared(arrays: Mapping[str, np.ndarray]) -> list[Any]:
        return [pytensor.shared(array, f"{data.prefix}{name}") for name, array in arrays.items()]

    centre, half_range = shared({"centre": data.centre, "half_range": data.half_range})
    unit = (theta - centre) / half_range
    rest = [values[name] for name in OBSERVATIONS if name in values]
    if own is not None:
        rest.append(own_covariance(own, data, data.x, data.delta_weights))
    if held:
        function, parameters, arrays = likelihood.held, [unit, *rest], held.factored()
    else:
        function, parameters = likelihood.joint, [unit, *emulator_vector(values, half_range), *rest]
        arrays = data.emulator_arrays(data.x)
    density = log_density(function(data.layout), parameters, *shared(arrays | data.observation_arrays()))
    pm.Potential(f"{data.prefix}likelihood", density)

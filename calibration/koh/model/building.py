"""`observe` and `build_model`, which add the same likelihood: to the user's model, or to one of its own."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt

from calibration.koh import own_kernel
from calibration.koh.data import EMULATOR, OBSERVATIONS, MeterData
from calibration.koh.emulators.base import Emulator
from calibration.koh.emulators.basis import fit_basis
from calibration.koh.meter import Meter
from calibration.koh.model.distribution import Observation, add_variable, data_tensor, observations_in
from calibration.koh.model.draws import problem_of
from calibration.koh.model.hyperparameters import add_hyperparameters, fit_kernel, own_eta, require_in_model
from calibration.koh.model.parameters import Parameters, add_parameters, adopt
from calibration.koh.model.scale_factor import tied_rho
from calibration.koh.model.specification import Options, Specified, Tables, as_meters, prefix_of, specify
from calibration.koh.problem import Problem
from simulators.errors import InputError
from simulators.priors import Prior

JOINT_RUNS, JOINT_PERIODS = 150, 100
"""Above this many runs (rows, in a table that is no grid) or periods, `method="auto"` is two-stage."""

_RESERVED = ("z", "rho", "rho_score", "beta", "coefficient", "observation", *EMULATOR)


class KOHModel(pm.Model):
    """The `pm.Model` that `build_model` makes. Add to it as to any other, then pass it to `fit`."""

    @property
    def problem(self) -> Problem:
        """What it was built from."""
        return problem_of(self)

    @property
    def hyperpriors(self) -> dict[str, Mapping[str, Any]]:
        """The prior on each hyperparameter, by meter."""
        return {each.data.name: each.hyperpriors for each, _ in observations_in(self)}


def observe(
    name: str,
    observations: pd.DataFrame,
    runs: pd.DataFrame,
    *,
    theta: Mapping[str, Any] | None = None,
    priors: Mapping[str, Any] | None = None,
    kernel: Any = "squared-exponential",
    discrepancy: Any = "gp",
    method: str = "two-stage",
    **meter: Any,
) -> Any:
    """Add z = ρ·η(x, θ) + δ(x) + e to the current PyMC model, as an observed variable.

    Args:
        name: Of that variable. The others are called `{name}_rho` and so on.
        observations: A table of the output and the inputs x.
        runs: A table of the output, the inputs and the parameters.
        theta: By parameter: any scalar tensor of the model, a number, or a prior. The rest are uniform over the runs.
        priors: On the hyperparameters, as for `build_model`. These too may be tensors of the model.
        kernel: As for `build_model`; likewise `discrepancy`.
        method: With `"joint"`, the emulator's hyperparameters are sampled too, and the density includes the runs'.
        **meter: `output`, `covariance` and the other options of a `Meter`.

    Returns:
        The observed variable.
    """
    if pm.Model.get_context(error_if_none=False) is None:
        raise InputError("Call observe inside `with pm.Model():`, or use build_model, which makes a model.")
    if not prefix_of(name).strip("_") or name in pm.modelcontext(None).named_vars:
        raise InputError(f"The name {name!r} is empty or already in the model. Give each call of observe its own.")
    if twice := set(theta or ()) & set(priors or ()):
        raise InputError(f"{twice.pop()!r} is in both theta and priors. Give it once.")
    meters, given = [Meter(name, observations, runs, **meter)], {**(priors or {}), **(theta or {})}
    return _add(
        meters, {name: prefix_of(name)}, prefix_of(name), given, Options(kernel, discrepancy, method, constant=True)
    )[0]


def build_model(
    observations: Tables | Meter | Sequence[Meter],
    runs: Tables | None = None,
    *,
    priors: Mapping[str, Any] | None = None,
    kernel: Any = "squared-exponential",
    discrepancy: Any = "gp",
    method: str = "auto",
    preset: str | None = None,
    **meter: Any,
) -> KOHModel:
    """Build z = ρ·η(x, θ) + δ(x) + e, with both GPs and the mean's coefficients β integrated out.

    Args:
        observations: A table of the output and the inputs x; or such tables by meter; or `Meter`s, without `runs`.
        runs: A table of the output, the inputs and the parameters θ; or such tables by meter.
        priors: In physical units, by name. A parameter takes a `Prior`, a `(low, high)` pair, a PyMC distribution or
            variable, or a number that fixes it, and is by default uniform over the runs. A hyperparameter (`rho`,
            `lambda`, `delta_sd`, `delta_length`, `eta_sd`, `eta_length_theta`, `eta_length_x`, `eta_nugget_theta`,
            `eta_nugget_x`, `beta_sd`) also takes a function that builds it from variables of its own.
        kernel: Of η and δ: `"squared-exponential"`, `"matern52"`, `"matern32"` or `"matern12"`. Or, for η alone, a PyMC
            kernel over the inputs and then the parameters, or a function that makes variables and returns one.
        discrepancy: `"gp"`; `"orthogonal"`, a GP that cannot mimic θ; `"none"`; a PyMC kernel over the inputs in
            physical units; or a function that makes PyMC variables and returns such a kernel.
        method: `"joint"`; `"two-stage"`, which first fits the emulator to the runs and then holds it; or `"auto"`,
            which is joint up to 150 runs and 100 periods, unless the emulator is a basis.
        preset: `"chong2018"` for the kernel, scaling and priors of Chong and Menberg (2018).
        **meter: With tables, `output` (by default the first column) and the other options of a `Meter`.

    Returns:
        The current model if there is one, and otherwise a new one. It has θ as the vector `theta`, and each parameter
        under its own name.
    """
    meters = as_meters(observations, runs, meter)
    prefixes = {each.name: prefix_of(each.name) if len(meters) > 1 else "" for each in meters}
    if len(set(prefixes.values())) < len(meters):
        raise InputError(f"The meters need names that differ: {', '.join(each.name for each in meters)}.")
    current = pm.Model.get_context(error_if_none=False)
    with KOHModel() if current is None else nullcontext(current) as model:
        if taken := {"theta", *(prefix + name for prefix in prefixes.values() for name in ("z", "lambda"))} & {
            name for name in model.named_vars if not model.name and name not in (priors or {})
        }:
            raise InputError(f"The model already has a variable {taken.pop()!r}. Use observe, which takes a name.")
        _add(meters, prefixes, "", priors or {}, Options(kernel, discrepancy, method, preset))
    return model


def _add(
    meters: Sequence[Meter], prefixes: Mapping[str, str], shared: str, priors: Mapping[str, Any], options: Options
) -> list[Any]:
    """Add meters that share θ, whose names start with `shared`, to the current model. Returns their variables."""
    specified = specify(meters, prefixes, priors, options)
    names = {name for each in specified for name in each.data.parameters}
    hyper = {each.data.prefix + name: prior for each in specified for name, prior in each.hyperpriors.items()}
    given = {name: prior for name, prior in priors.items() if name in names}
    linked = adopt({f"{name} ": prior for name, prior in hyper.items()} | given)
    parameters = add_parameters([each.data for each in specified], given, linked, shared)

    small = all(_is_small(each.data) for each in specified)
    joint = options.method == "joint" or (options.method == "auto" and small)
    variables = []
    for each in specified:
        own = {name: prior for name, prior in each.hyperpriors.items() if f"{each.data.prefix}{name} " in linked}
        chosen = each.hyperpriors | {name: lambda tensor=tensor: tensor for name, tensor in own.items()}
        sampled = EMULATOR if joint and each.data.emulator == "kernel" else ()
        values = add_hyperparameters(each.data, OBSERVATIONS[1:] + sampled, chosen, options.constant)
        variables.append((each._replace(hyperpriors=chosen), values))
    parameters.name_elements([prefix + name for prefix in prefixes.values() for name in _RESERVED])
    return [
        _add_meter(each.data.name if shared else f"{each.data.prefix}z", each, values, parameters, options, joint)
        for each, values in variables
    ]


def _is_small(data: MeterData) -> bool:
    rows = data.y.size if data.emulator == "own" else len(data.y)
    return data.emulator != "basis" and rows <= JOINT_RUNS and data.y.shape[1] <= JOINT_PERIODS


def _add_meter(
    name: str, specified: Specified, values: dict[str, Any], parameters: Parameters, options: Options, joint: bool
) -> Any:
    data, hyperpriors, findings = specified
    theta = pt.stack([parameters.tensors[key] for key in data.parameters])
    held: dict[str, np.ndarray] = {}
    matrices: list[Any] = []
    if data.emulator == "own":
        matrices, held = own_eta(options.kernel, data, theta, joint)
    elif data.emulator == "basis":
        data = fit_basis(data)
    elif not joint:
        held = fit_kernel(data, hyperpriors)
    if data.own_discrepancy:
        matrices.append(own_kernel.delta_covariance(options.discrepancy, data, data.x, data.delta_weights))
        require_in_model(matrices[-1:], "δ's kernel")
    rho = tied_rho(hyperpriors["rho"], data, theta, partial(data_tensor, constant=options.constant))
    values |= add_hyperparameters(data, ["rho"], {"rho": rho}, options.constant)
    values = {key: values[key] for key in EMULATOR + OBSERVATIONS if key in values}

    plain = {data.prefix + key: hyperpriors[key] for key in OBSERVATIONS[:3] if isinstance(hyperpriors[key], Prior)}
    problem = Problem(
        meters={data.name: data},
        priors=parameters.priors,
        method="joint" if joint else "two-stage",
        discrepancy=options.form,
        findings=(*parameters.findings, *findings),
        delta_kernels={data.name: options.discrepancy} if data.own_discrepancy else {},
        eta_kernels={data.name: options.kernel} if data.emulator == "own" else {},
        hyperpriors=plain,
        sources={data.name: [parameters.sources[key] for key in data.parameters]},
    )
    if options.form == "orthogonal":
        if data.emulator == "own" and joint:
            raise InputError("An orthogonal discrepancy with your own kernel for η needs method='two-stage'.")
        emulator = problem.emulator(data, fit_kernel(data, hyperpriors) if joint else held)
        directions = np.hstack([data.directions, _parameter_directions(emulator, problem)])
        problem = replace(problem, meters={data.name: replace(data, directions=directions)})
    sizes = {"theta": len(data.parameters)} | {key: len(labels) for key, (_, labels) in specified.dimensions.items()}
    shapes = {key: (sizes[key],) if key in sizes else () for key in ("theta", *values)}
    return add_variable(
        name, Observation(problem, hyperpriors, held, shapes, options.constant), [theta, *values.values()], matrices
    )


def _parameter_directions(emulator: Emulator, problem: Problem) -> np.ndarray:
    """An orthonormal basis (o, r) for the changes that θ can make to the observations, near the priors' centre.

    Plumlee (2017, doi:10.1080/01621459.2016.1211016) makes δ orthogonal to ∂η/∂θ. Directions with under 5% of the
    largest effect are left to δ, as is at least half of the space, since bills are few.
    """
    data = emulator.data
    low, middle, high = np.array([prior.quantile([0.16, 0.5, 0.84]) for prior in problem.priors.values()]).T
    steps = problem.meter_theta(data, np.vstack([middle + np.diag(high - middle), middle + np.diag(low - middle)]))
    up, down = np.split(emulator.eta(steps, data.x)[0], 2)
    basis, sizes, _ = np.linalg.svd(((up - down) * data.delta_weights).T, full_matrices=False)
    return basis[:, sizes > 0.05 * sizes[0]][:, : len(data.z) // 2]

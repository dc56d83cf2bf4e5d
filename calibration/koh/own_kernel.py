"""A user's PyMC kernel, for δ or for η: made inside a model, and evaluated afterwards at draws of its variables."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pymc as pm
import pytensor
from pytensor.graph import graph_replace

from calibration.backend.graph import INTERPRETED
from calibration.koh.data import MeterData
from calibration.priors import random_inputs
from simulators.errors import InputError


def is_kernel(given: Any) -> bool:
    return isinstance(given, pm.gp.cov.BaseCovariance)


def make_kernel(given: Any, scope: str, columns: Sequence[str], part: str) -> Any:
    """The kernel that is given or that a function makes, whose variables then join the current model under `scope`."""
    with pm.Model(name=scope):
        kernel = given if is_kernel(given) or not callable(given) else given()
    if not is_kernel(kernel):
        known = "'gp', 'orthogonal', 'none'" if part == "δ" else "the name of a kernel"
        raise InputError(
            f"The kernel of {part} is {given!r}. Give {known}, a PyMC kernel, or a function that returns one."
        )
    if getattr(kernel, "input_dim", len(columns)) != len(columns):
        raise InputError(f"{part}'s kernel needs input_dim={len(columns)}, for {', '.join(columns)}.")
    return kernel


def evaluator(build: Callable[[], Sequence[Any]], inputs: Sequence[Any] = ()) -> tuple[list[str], Callable[..., Any]]:
    """The names of the variables behind what `build` returns, and a function from them and `inputs` to that."""
    with pm.Model(model=None):
        outputs = list(build())
    variables = {each: each.type(each.name) for each in sorted(random_inputs(outputs), key=lambda each: each.name)}
    graph = graph_replace(outputs, variables, strict=False)
    function = pytensor.function([*variables.values(), *inputs], graph, mode=INTERPRETED, on_unused_input="ignore")
    return [variable.name for variable in variables], function


def draws_of(names: Sequence[str], values: Mapping[str, np.ndarray]) -> list[np.ndarray]:
    if missing := [name for name in names if name not in values]:
        raise InputError(f"This is not the kernel that was fitted: the posterior has no {missing[0]!r}.")
    return [values[name] for name in names]


def delta_covariance(given: Any, data: MeterData, x: np.ndarray, weights: np.ndarray) -> Any:
    """The covariance of δ at `x`, in the current model."""
    kernel = make_kernel(given, data.prefix.removesuffix("_"), data.delta_inputs, "δ")
    return kernel(x[:, data.delta_columns]) * np.outer(weights, weights)


def delta_covariances(given: Any, data: MeterData, x: np.ndarray, weights: np.ndarray) -> Callable[..., np.ndarray]:
    """A function from draws by name, and their number, to the covariances (draws, k, k) of δ at `x`."""
    names, evaluate = evaluator(lambda: [delta_covariance(given, data, x, weights)])

    def covariances(values: Mapping[str, np.ndarray], count: int) -> np.ndarray:
        if not names:
            return np.tile(evaluate()[0], (count, 1, 1))
        return np.array([evaluate(*draw)[0] for draw in zip(*draws_of(names, values), strict=True)])

    return covariances

"""Kernels and means by name. The formulas are PyMC's; this module only names their hyperparameters."""

import inspect
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial, reduce
from numbers import Real
from operator import add, mul
from typing import Any

import numpy as np
from pymc.gp import cov
from pymc.gp.mean import Mean

from simulators.errors import InputError

type Values = Mapping[str, Any]

_KERNELS = {
    "squared-exponential": (cov.ExpQuad, {"length": "ls"}),
    "matern12": (cov.Matern12, {"length": "ls"}),
    "matern32": (cov.Matern32, {"length": "ls"}),
    "matern52": (cov.Matern52, {"length": "ls"}),
    "periodic": (cov.Periodic, {"period": "period", "length": "ls"}),
    "linear": (cov.Linear, {"centre": "c"}),
    "noise": (lambda _: cov.WhiteNoise(1.0), {}),
}


@dataclass(frozen=True)
class Optimised:
    """A hyperparameter to be set where the marginal likelihood is greatest.

    Attributes:
        start: Where the search starts.
        scale: None for a positive quantity, which is searched on a log scale. For one of either sign, its rough size.
    """

    start: float = 1.0
    scale: float | None = None


@dataclass(frozen=True)
class Recipe:
    """How to make a kernel or a mean from hyperparameters, and what each is unless given (None: it must be)."""

    build: Callable[..., Any]
    defaults: Values


def kernel_recipe(kernel: Any, given: Collection[str], x: np.ndarray, size: float, reach: float) -> Recipe:
    """The recipe of a kernel given by name, as a PyMC kernel, or as a function that returns one.

    Args:
        kernel: Names may be joined by + and *. Hyperparameters then end in the position of their kernel: `length_2`.
        given: The hyperparameters that the user named. `eta2` or `rho2` selects the form η²·exp(−ρ²d²).
        x: (N, d) inputs, which scale the starting lengths.
        size: The spread of the output, which scales the starting sds.
        reach: The starting length scale, as a share of each input's range.
    """
    if isinstance(kernel, cov.BaseCovariance):
        return Recipe(lambda _: kernel, {})
    if callable(kernel):
        return _function_recipe(kernel, 0)
    terms = [term.split("*") for term in re.sub(r"\s", "", str(kernel).lower()).split("+") if term != "noise"]
    names = [name for term in terms for name in term]
    if not set(names) - {"noise"} or not set(names) <= set(_KERNELS):
        raise InputError(f"The kernel {kernel!r} is unknown. Join any of {', '.join(_KERNELS)} with + and *.")
    suffixes = iter([f"_{i + 1}" for i in range(len(names))] if len(names) > 1 else [""])
    tagged = [[(name, next(suffixes)) for name in term] for term in terms]
    lengths = reach * np.where(np.ptp(x, axis=0) > 0, np.ptp(x, axis=0), 1.0)

    def each(starts: np.ndarray) -> Any:
        return [Optimised(float(start)) for start in starts] if len(starts) > 1 else Optimised(float(starts[0]))

    defaults: dict[str, Any] = {}
    for term in tagged:
        sd = size / np.prod([np.linalg.norm(lengths / reach) for name, _ in term if name == "linear"])
        for place, (name, tag) in enumerate(term):
            own = {"sd": Optimised(sd), "period": None, "length": each(lengths), "centre": x.mean(axis=0).tolist()}
            keys = ["sd", *_KERNELS[name][1]]
            if name == "periodic":
                own["length"] = Optimised(0.5)
            if name == "squared-exponential" and {f"eta2{tag}", f"rho2{tag}"} & set(given):
                own, keys = {"eta2": Optimised(sd**2), "rho2": each(0.5 / lengths**2)}, ["eta2", "rho2"]
            defaults |= {key + tag: own[key] for key in keys if place == 0 or key not in ("sd", "eta2")}
    return Recipe(partial(_named_kernel, tagged, x.shape[1]), defaults)


def _named_kernel(terms: list[list[tuple[str, str]]], inputs: int, values: Values) -> cov.BaseCovariance:
    def factor(name: str, tag: str) -> Any:
        if f"rho2{tag}" in values:
            return cov.ExpQuad(inputs, ls=(2 * values[f"rho2{tag}"]) ** -0.5)
        kind, arguments = _KERNELS[name]
        return kind(inputs, **{theirs: values[ours + tag] for ours, theirs in arguments.items()})

    def product(term: list[tuple[str, str]]) -> Any:
        tag = term[0][1]
        variance = values[f"eta2{tag}"] if f"eta2{tag}" in values else values[f"sd{tag}"] ** 2
        return reduce(mul, [factor(*named) for named in term]) * variance

    return reduce(add, map(product, terms))


def mean_recipe(mean: Any, x: np.ndarray, y: np.ndarray) -> Recipe:
    """The recipe of a mean: None, a number, "constant", "linear", a PyMC mean or a function."""
    if mean is None or isinstance(mean, Real):
        return Recipe(lambda _, at: mean or 0.0, {})
    if isinstance(mean, Mean):
        return Recipe(lambda _, at: mean(at), {})
    if callable(mean):
        recipe = _function_recipe(mean, 1)
        return Recipe(lambda values, at: recipe.build(values, at if x.shape[1] > 1 else at[:, 0]), recipe.defaults)
    size = float(y.std()) or 1.0
    level = {"level": Optimised(float(y.mean()), size)}
    if mean == "constant":
        return Recipe(lambda values, _: values["level"], level)
    if mean != "linear":
        raise InputError(f"The mean {mean!r} is unknown. Use 'constant', 'linear', a number or a function.")
    slopes = [Optimised(0.0, size / (spread or 1.0)) for spread in x.std(axis=0).tolist()]
    return Recipe(
        lambda values, at: values["level"] + ((at - values["pivot"]) * values["slope"]).sum(axis=1),
        level | {"slope": slopes, "pivot": x.mean(axis=0).tolist()},
    )


def _function_recipe(function: Callable[..., Any], skipped: int) -> Recipe:
    arguments = list(inspect.signature(function).parameters.values())[skipped:]
    defaults = {one.name: None if one.default is one.empty else one.default for one in arguments}
    return Recipe(lambda values, *at: function(*at, **{name: values[name] for name in defaults}), defaults)

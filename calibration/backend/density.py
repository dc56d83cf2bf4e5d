"""A PyMC model's log density and gradient as a C function, which chains call from threads without the GIL.

A graph of scalar operations around compiled likelihoods runs from a tape. Any other is compiled, and stored under the
fingerprint of its graph, so that on a warm cache it is not even differentiated.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, wraps
from typing import Any

import numpy as np
import pymc as pm
import pytensor
from numba.extending import overload
from pymc.initial_point import make_initial_point_expression
from pymc.pytensorf import replace_rng_nodes, rewrite_pregrad
from pytensor.compile import SharedVariable
from pytensor.graph import Variable, graph_replace
from pytensor.graph.traversal import applys_between, graph_inputs
from pytensor.link.numba.dispatch.basic import numba_funcify_and_cache_key

from calibration.backend import tape
from calibration.backend.entry import Entry, wrap
from calibration.backend.fingerprint import fingerprint
from calibration.backend.graph import INTERPRETED, Compiled, evaluate_draws
from simulators.errors import InputError

_loaded: dict[str, Any] = {}


def _without_c[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Keep PyTensor from calling a C compiler to fold each constant, which takes a second apiece."""

    @wraps(function)
    def wrapped(*arguments: P.args, **options: P.kwargs) -> R:
        with pytensor.config.change_flags(cxx="", mode=INTERPRETED, traceback__limit=0):
            return function(*arguments, **options)

    return wrapped


class Density:
    """The log density of a model over one flat vector of its unconstrained variables.

    Args:
        model: Any model with continuous free variables.
        point: A value for each of `model.value_vars`. By default the model's initial point.

    Attributes:
        start: That point as a position.
        entry: The C function.
    """

    @_without_c
    def __init__(self, model: pm.Model, point: dict[str, np.ndarray] | None = None) -> None:
        if model.discrete_value_vars or not model.free_RVs:
            raise InputError("NUTS needs at least one free variable, and all of them continuous.")
        self.model, point = model, point or _points(model, "support_point", 1, 0)[0]
        self.shapes = {value.name: np.shape(point[value.name]) for value in model.value_vars}
        self.start = self.flatten(point)
        self.size = len(self.start)
        self.places = self._split(np.arange(self.size))
        logp, places = model.logp(), {value: self.places[value.name] for value in model.value_vars}
        self.entry = tape.record(logp, places) or _compiled(logp, places)

    def __call__(self, position: np.ndarray) -> tuple[float, np.ndarray]:
        """The log density and its gradient; −inf and zeros where either is not finite."""
        return self.entry(position)

    def flatten(self, point: dict[str, np.ndarray]) -> np.ndarray:
        return np.concatenate([np.ravel(point[name]) for name in self.shapes], dtype=float)

    def prior_positions(self, rng: np.random.Generator) -> Iterator[np.ndarray]:
        """Draws from the priors without end, or none if a prior is improper."""
        with suppress(NotImplementedError):
            while True:
                yield from map(self.flatten, _points(self.model, "prior", 8, int(rng.integers(2**31))))

    @_without_c
    def variables(self, positions: np.ndarray) -> dict[str, np.ndarray]:
        """The model's free and deterministic variables at each row of `positions`."""
        model, values = self.model, self._split(positions)
        variables = [*model.free_RVs, *model.deterministics]
        results = evaluate_draws(model.replace_rvs_by_values(variables), {v: values[v.name] for v in model.value_vars})
        return {each.name: result.copy() for each, result in zip(variables, results, strict=True)}

    def _split(self, positions: np.ndarray) -> dict[str, np.ndarray]:
        """Each variable's part of `positions` (..., size)."""
        parts = np.split(positions, np.cumsum([int(np.prod(shape)) for shape in self.shapes.values()])[:-1], axis=-1)
        batch = positions.shape[:-1]
        return {
            name: part.reshape(batch + shape) for (name, shape), part in zip(self.shapes.items(), parts, strict=True)
        }


@_without_c
def _points(model: pm.Model, strategy: str, count: int, seed: int) -> list[dict[str, np.ndarray]]:
    """Values of `model.value_vars`. PyMC's own function for this spends longer optimising its graph than we sample."""
    expressions = make_initial_point_expression(
        free_rvs=model.free_RVs,
        rvs_to_transforms=model.rvs_to_transforms,
        initval_strategies=model.rvs_to_initial_values,
        default_strategy=strategy,
        return_transformed=True,
    )
    draw = pm.compile([], replace_rng_nodes(expressions), random_seed=seed, mode=INTERPRETED)
    with np.errstate(all="ignore"):
        return [{v.name: value for v, value in zip(model.value_vars, draw(), strict=True)} for _ in range(count)]


def _compiled(logp: Variable, places: dict[Variable, np.ndarray]) -> Entry:
    for node in applys_between([], [logp]):
        if isinstance(node.op, Compiled):
            node.op.link(node)  # cached code calls it by its symbol
    shared = [variable for variable in graph_inputs([logp]) if isinstance(variable, SharedVariable)]
    free = [
        number for index in places.values() for number in (8 * int(index.flat[0]) if index.size else 0, *index.shape)
    ]
    data = [np.array(variable.get_value(borrow=True), order="C") for variable in shared]
    return Entry(_compile(logp, list(places), shared), *free, *data)


def _compile(logp: Variable, values: Sequence[Variable], shared: Sequence[Variable]) -> Any:
    differentiated = cache(lambda: _differentiate(logp, values, shared))
    with pytensor.config.change_flags(numba__fastmath=False):
        key = fingerprint([*values, *shared], [logp])
        if key is None and (exact := differentiated()[1]):
            key = f"{fingerprint([*values, *shared], [])}{exact}"
        if key in _loaded:
            return _loaded[key]

        def graph(*arrays: np.ndarray) -> Any:
            """Stands for the differentiated graph, which is built only if Numba finds no cached code."""

        @overload(graph, strict=False)
        def build(*_: Any) -> Callable[..., Any]:
            inner = differentiated()[0]
            return lambda *arrays: inner(*arrays)

        function = wrap(graph, values, shared, key)
    if key:
        _loaded[key] = function
    return function


def _differentiate(logp: Variable, values: Sequence[Variable], shared: Sequence[Variable]) -> tuple[Any, str | None]:
    """A jitted function from values and data to the log density and each gradient, and PyTensor's key for it."""
    data = [variable.type() for variable in shared]
    logp = rewrite_pregrad(graph_replace(logp, dict(zip(shared, data, strict=True))))
    gradients = pytensor.grad(logp, list(values), disconnected_inputs="ignore")
    function = pm.compile([*values, *data], [logp, *gradients], mode="NUMBA", on_unused_input="ignore")
    return numba_funcify_and_cache_key(function.maker.fgraph)

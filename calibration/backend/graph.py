"""Numba functions with analytic gradients, as nodes of a PyTensor graph."""

from collections.abc import Callable, Mapping, Sequence
from hashlib import sha256
from typing import Any

import numba
import numpy as np
import pytensor
import pytensor.tensor as pt
from llvmlite import binding
from numba.core import cgutils
from numba.extending import intrinsic
from pytensor.compile.mode import Mode
from pytensor.gradient import disconnected_type
from pytensor.graph import Apply, Op
from pytensor.graph.replace import _vectorize_node, vectorize_graph
from pytensor.graph.traversal import ancestors
from pytensor.link.numba.cache import compile_numba_function_src
from pytensor.link.numba.dispatch.basic import numba_njit, register_funcify_and_cache_key
from pytensor.tensor.blockwise import vectorize_node_fallback

from calibration.backend.entry import Entry, wrap
from calibration.backend.fingerprint import BUILD

INTERPRETED = Mode(linker="py", optimizer=None)
"""For graphs that are evaluated once, where compiling would cost more than it saves."""

_entry_points: dict[str, Any] = {}


def evaluate_draws(outputs: Sequence[Any], known: Mapping[Any, np.ndarray]) -> list[np.ndarray]:
    """Each output at every draw of the variables `known`, whose values have one more axis in front."""
    count = len(next(iter(known.values())))
    used = [each for each in ancestors(outputs, blockers=known) if each in known]
    batched = {each: pt.tensor(dtype=each.dtype, shape=(None, *each.type.shape)) for each in used}
    function = pytensor.function(
        list(batched.values()), vectorize_graph(list(outputs), batched), mode=INTERPRETED, on_unused_input="ignore"
    )
    results = function(*(np.asarray(known[each], each.dtype) for each in used))
    return [
        np.broadcast_to(result, (count, *result.shape[result.ndim - output.ndim :]))
        for output, result in zip(outputs, results, strict=True)
    ]


class Compiled(Op):
    """A jitted `function(vector, *data) -> (value, derivative)`, where the value is a scalar or elementwise.

    Graphs call the function through a symbol instead of inlining it. It is therefore compiled once however many
    graphs use it, and a cached graph never holds a stale copy.
    """

    __props__ = ("name", "ndim")

    def __init__(self, function: Any, ndim: int) -> None:
        self.function, self.ndim = function, ndim
        self.name = f"{function.__module__}.{function.__qualname__}"

    def make_node(self, *inputs: Any) -> Apply:
        tensors = [pt.as_tensor(value) for value in inputs]
        return Apply(self, tensors, [pt.tensor(dtype="float64", shape=(None,) * self.ndim), pt.dvector()])

    def perform(self, node: Apply, inputs: list[np.ndarray], outputs: list[list[Any]]) -> None:
        value, derivative = self.function(*(np.require(array, requirements=["C", "W"]) for array in inputs))
        outputs[0][0], outputs[1][0] = np.asarray(value), derivative

    def infer_shape(self, *arguments: Any) -> list[Any]:
        vector = arguments[-1][0]
        return [vector[: self.ndim], vector]

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[position == 0, False] for position in range(len(node.inputs))]

    def pullback(self, inputs: list[Any], outputs: list[Any], cotangents: list[Any]) -> list[Any]:
        return [cotangents[0] * outputs[1], *(disconnected_type() for _ in inputs[1:])]

    def link(self, node: Apply) -> tuple[str, Any]:
        """Compile or load the function for the node's types, and publish its address. Returns symbol and signature."""
        types = tuple(numba.types.Array(numba.from_dtype(np.dtype(v.dtype)), v.ndim, "C") for v in node.inputs)
        self.function.compile(types)
        result = self.function.overloads[types]
        symbol = "koh_" + sha256(f"{self.name}{result.signature}".encode()).hexdigest()[:32]
        binding.add_symbol(symbol, result.library.get_pointer_to_function(result.fndesc.llvm_func_name))
        return symbol, result.signature

    def entry(self, node: Apply, size: int, data: Sequence[Any]) -> Entry:
        """The function as an entry, for a vector of this size and a copy of these data."""
        function, symbol = _call_by_symbol(self, node)
        if symbol not in _entry_points:
            _entry_points[symbol] = wrap(function, node.inputs[:1], node.inputs[1:], f"{symbol}_{BUILD}")
        arrays = [np.array(array, v.dtype, order="C") for array, v in zip(data, node.inputs[1:], strict=True)]
        return Entry(_entry_points[symbol], 0, size, *arrays)


@_vectorize_node.register(Compiled)
def _batch(op: Compiled, node: Apply, vectors: Any, *data: Any) -> Any:
    """An elementwise function takes a whole batch of vectors end to end, in one call."""
    if not op.ndim or any(new.ndim != old.ndim for new, old in zip(data, node.inputs[1:], strict=True)):
        return vectorize_node_fallback(op, node, vectors, *data)
    return [output.reshape(vectors.shape) for output in op(vectors.ravel(), *data)]


def _call_by_symbol(op: Compiled, node: Apply, **_: Any) -> tuple[Callable[..., Any], str]:
    symbol, signature = op.link(node)
    returned, types = signature.return_type, signature.args

    @intrinsic
    def call(_: Any, arrays: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            convention = context.call_conv
            callee = cgutils.get_or_insert_function(
                builder.module, convention.get_function_type(returned, types), symbol
            )
            arguments = cgutils.unpack_tuple(builder, values[0])
            status, result = convention.call_function(builder, callee, returned, types, arguments)
            with cgutils.if_unlikely(builder, status.is_error):
                convention.return_status_propagate(builder, status)
            return result

        return returned(arrays), generate

    names = [f"a{position}" for position in range(len(types))]
    arrays = [f"np.ascontiguousarray({name})" if kind.ndim else name for name, kind in zip(names, types, strict=True)]
    source = (
        f"def compiled({', '.join(names)}):\n"
        f"    value, derivative = call(({', '.join(arrays)},))\n"
        "    return np.asarray(value), derivative"
    )
    return numba_njit(
        compile_numba_function_src(source, "compiled", {"__name__": __name__, "np": np, "call": call})
    ), symbol


register_funcify_and_cache_key(Compiled)(_call_by_symbol)


def log_density(function: Any, parameters: Any, *data: Any) -> Any:
    """A differentiable scalar for `pm.Potential`.

    Args:
        function: A jitted `function(parameters, *data) -> (value, gradient)`, defined at the top of a module. It
            gets C-contiguous arrays, changes none, and returns a float (−inf to reject) and a new vector.
        parameters: A vector, or a list of tensors to be flattened into one.
        data: Arrays. Give them as `pm.Data`, so that other sizes and values compile nothing.
    """
    if isinstance(parameters, list | tuple):
        parameters = pt.concatenate([pt.as_tensor(part).astype("float64").flatten() for part in parameters])
    return Compiled(function, 0)(parameters, *data)[0]

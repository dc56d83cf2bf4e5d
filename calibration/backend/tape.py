"""A PyTensor graph as a tape of scalar instructions, which needs neither differentiating nor compiling.

Around its compiled likelihood, a model is a few hundred scalar operations: priors, transforms and indexing. Compiling
those takes ten seconds for each new graph, and interpreting them takes microseconds. With the sizes and data known,
each tensor that depends on the free variables becomes an array of slots, and everything else is worked out at once.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from pymc.logprob.utils import CheckParameterValue
from pymc.pytensorf import rewrite_pregrad
from pytensor.compile import SharedVariable
from pytensor.compile.builders import OpFromGraph
from pytensor.compile.ops import TypeCastingOp
from pytensor.graph import Apply, Variable, rewrite_graph
from pytensor.graph.traversal import applys_between, io_toposort
from pytensor.tensor import basic, subtensor
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.elemwise import CAReduce, DimShuffle, Elemwise
from pytensor.tensor.math import Dot
from pytensor.tensor.shape import Reshape, Shape, Shape_i, SpecifyShape

from calibration.backend import interpreter as code
from calibration.backend.entry import SIGNATURE, Entry
from calibration.backend.graph import Compiled
from simulators.jit import c_function

MAX_SLOTS = 50_000
"""A larger graph is compiled, since its vectorised loops then repay the wait."""

_MOVES = (DimShuffle, Reshape, SpecifyShape, subtensor.Subtensor, subtensor.AdvancedSubtensor)
_COPIES = (TypeCastingOp, basic.TensorFromScalar, basic.ScalarFromTensor)
_ONE_INSTRUCTION = {
    **{"Sub": code.SUB, "TrueDiv": code.DIV, "LT": code.LT, "LE": code.LE, "EQ": code.EQ, "Exp": code.EXP},
    **{"Log": code.LOG, "Log1p": code.LOG1P, "Expm1": code.EXPM1, "Sqrt": code.SQRT, "Abs": code.ABS},
    **{"Sinh": code.SINH, "Cosh": code.COSH, "Tanh": code.TANH, "ArcSinh": code.ARCSINH, "Sin": code.SIN},
    **{"Cos": code.COS, "Sigmoid": code.SIGMOID, "Softplus": code.SOFTPLUS, "Log1mexp": code.LOG1MEXP},
    **{"Erf": code.ERF, "Erfc": code.ERFC, "Erfcx": code.ERFCX, "GammaLn": code.GAMMALN},
}
_ASSOCIATIVE = {"Add": code.ADD, "Mul": code.MUL, "Maximum": code.MAX, "Minimum": code.MIN}
_LOGICAL = {"AND": code.MIN, "OR": code.MAX}
_ABOVE_ZERO = {"GT": True, "GE": True, "NEQ": True, "LT": False, "LE": False, "EQ": False}


class _UnsupportedError(Exception):
    """The graph is too large for a tape, or has an operation that the interpreter lacks."""


@dataclass(frozen=True)
class _Slots:
    """A tensor that depends on the free variables, as the slot of each element; and its logarithm, if at hand."""

    index: np.ndarray
    log: np.ndarray | None = None


def record(logp: Variable, places: Mapping[Variable, np.ndarray]) -> Entry | None:
    """The entry that evaluates `logp` and its gradient by a tape, or None if the graph must be compiled.

    Args:
        logp: A scalar.
        places: For each free variable, the place in the position of each of its elements.
    """
    if _needs_stabilising(logp):
        logp = rewrite_pregrad(rewrite_graph(logp, include=["stabilize"], clone=True))
    tape = _Tape(sum(index.size for index in places.values()))
    try:
        with np.errstate(all="ignore"):
            (result,) = tape.trace({variable: _Slots(index) for variable, index in places.items()}, [logp])
        return tape.entry(int(tape.slots(result)))
    except _UnsupportedError:
        return None


def _name(node: Apply | None) -> str:
    return type(getattr(node.op, "scalar_op", node.op)).__name__ if node else ""


def _needs_stabilising(logp: Variable) -> bool:
    """Whether PyTensor's rewrites may keep it from overflowing, as in log(sigmoid x). They take longer than tracing."""
    return any(
        _name(node) in ("Sigmoid", "Erf", "Erfc", "Softmax", "LogSumExp")
        or (_name(node) in ("Add", "Sub", "Neg", "Log1p") and any(_name(each.owner) == "Exp" for each in node.inputs))
        for node in applys_between([], [logp])
    )


def _content(value: Any) -> Any:
    """A key that is the same for two inputs only if they are."""
    array = value.index if isinstance(value, _Slots) else value
    if isinstance(array, np.ndarray | np.generic):
        return type(value), array.dtype, array.shape, array.tobytes()
    return repr(value)


def _perform(node: Apply, inputs: Sequence[Any]) -> list[Any]:
    outputs: list[list[Any]] = [[None] for _ in node.outputs]
    node.op.prepare_node(node, None, None, "py")
    node.op.perform(node, list(inputs), outputs)
    return [output[0] for output in outputs]


class _Tape:
    def __init__(self, size: int) -> None:
        self.values: list[np.ndarray] = []
        self.code = [np.empty((0, 4), int)]
        self.calls: list[tuple[Entry, int, int]] = []
        self.count, self.done = 0, dict[Any, list[Any]]()
        self.allocate(np.zeros(size))
        self.zero, self.one = self.allocate(0.0), self.allocate(1.0)

    def entry(self, result: int) -> Entry:
        calls = np.array([(e.function.address, e.table.ctypes.data, *sizes) for e, *sizes in self.calls], np.int64)
        parts = np.concatenate(self.code).astype(np.uint32), np.concatenate(self.values), calls.reshape(-1, 4), result
        return Entry(c_function(code.evaluate, SIGNATURE), *parts, *(entry for entry, *_ in self.calls))

    def allocate(self, values: Any) -> np.ndarray:
        """New slots, one after another, that start with these values."""
        self.count += np.size(values)
        if self.count > MAX_SLOTS:
            raise _UnsupportedError
        self.values.append(np.ravel(values).astype(float))
        return np.arange(self.count - np.size(values), self.count).reshape(np.shape(values))

    def slots(self, tensor: Any) -> np.ndarray:
        return tensor.index if isinstance(tensor, _Slots) else self.allocate(tensor)

    def emit(self, operation: int, a: np.ndarray, b: np.ndarray | None = None) -> np.ndarray:
        """One instruction for each element of the broadcast operands. Returns the slots of the results."""
        a, b = np.broadcast_arrays(a, self.zero if b is None else b)
        out = self.allocate(np.broadcast_to(0.0, a.shape))
        self.code.append(np.column_stack([np.full(out.size, operation), out.ravel(), a.ravel(), b.ravel()]))
        return out

    def trace(self, known: dict[Variable, Any], outputs: Sequence[Variable]) -> list[Any]:
        def value(variable: Any) -> Any:
            if variable in known:
                return known[variable]
            return variable.get_value(borrow=True) if isinstance(variable, SharedVariable) else variable.data

        for node in io_toposort(list(known), outputs):
            inputs = [value(variable) for variable in node.inputs]
            if isinstance(node.op, OpFromGraph):
                results = self.trace(dict(zip(node.op.fgraph.inputs, inputs, strict=True)), node.op.fgraph.outputs)
            elif isinstance(node.op, CheckParameterValue):
                results = [reduce(lambda x, holds: self.elementwise("Switch", [holds, x, -np.inf]), inputs)]
            elif not any(isinstance(each, _Slots) for each in inputs):
                results = _perform(node, inputs)
            elif isinstance(node.op, Shape | Shape_i):
                results = _perform(node, [inputs[0].index])
            else:  # PyMC builds each term on its own copy of the transforms
                key = (node.op, *map(_content, inputs))
                results = self.done[key] = self.done.get(key) or self.apply(node, inputs)
            known |= zip(node.outputs, results, strict=False)
        return [value(variable) for variable in outputs]

    def apply(self, node: Apply, inputs: list[Any]) -> list[Any]:
        """The results of a node that has an input that depends on the free variables."""
        op, name = node.op.core_op if isinstance(node.op, Blockwise) else node.op, _name(node)
        if op is not node.op and not isinstance(op, Dot):
            raise _UnsupportedError
        if node.outputs[0].type.dtype not in ("float64", "bool") and name not in ("Cast", "Switch"):
            raise _UnsupportedError
        if isinstance(op, Elemwise):
            return [self.elementwise(name, inputs, node.inputs[0].type.dtype, node.outputs[0].type.dtype)]
        # The other operations have their data first, and then indices and shapes, which must be known.
        count = 2 if hasattr(op, "set_instead_of_inc") else 1
        count = len(inputs) if isinstance(op, basic.Join | basic.MakeVector | Dot) else count
        data, rest = [self.slots(each) for each in inputs[:count]], inputs[count:]
        if any(isinstance(each, _Slots) for each in rest):
            raise _UnsupportedError
        if isinstance(op, Compiled):
            index = self.call(op.entry(node, len(data[0]), rest), data[0], data[0].shape[: op.ndim])
        elif isinstance(op, CAReduce):
            index = self.reduce(name, data[0], op.axis)
        elif isinstance(op, Dot):
            index = self.reduce("Add", self.emit(code.MUL, data[0][..., None], data[1][..., None, :, :]), (-2,))
        elif isinstance(op, _COPIES):
            index = data[0]
        elif isinstance(op, basic.MakeVector):
            index = np.array(data)
        elif isinstance(op, basic.Join):
            index = np.concatenate(data, axis=op.axis)
        elif isinstance(op, basic.Alloc):
            index = np.broadcast_to(data[0], [int(length) for length in rest])
        elif isinstance(op, _MOVES) or getattr(op, "set_instead_of_inc", False):
            index = _perform(node, [*(np.array(each) for each in data), *rest])[0]
        elif isinstance(op, subtensor.IncSubtensor):
            added = _perform(node, [np.zeros_like(data[0]), data[1] - self.zero, *rest])[0] + self.zero
            index = self.emit(code.ADD, data[0], added)
        else:
            raise _UnsupportedError
        return [_Slots(np.asarray(index))]

    def call(self, entry: Entry, argument: np.ndarray, result_shape: tuple[int, ...]) -> np.ndarray:
        copy, out = self.emit(code.ADD, argument), self.allocate(np.zeros(result_shape))  # a contiguous argument
        if not copy.size:
            raise _UnsupportedError
        self.code.append(np.array([[code.CALL, out.flat[0], copy[0], len(self.calls)]]))
        self.calls.append((entry, copy.size, out.size))
        return out

    def reduce(self, name: str, index: np.ndarray, axes: tuple[int, ...] | None) -> np.ndarray:
        operation = (_ASSOCIATIVE | _LOGICAL).get(name)
        if operation is None or (not index.size and name != "Add"):
            raise _UnsupportedError
        axes = tuple(range(index.ndim)) if axes is None else axes
        moved = np.moveaxis(index, axes, range(len(axes)))
        if not index.size:
            return np.broadcast_to(self.zero, moved.shape[len(axes) :])
        terms = moved.reshape(-1, *moved.shape[len(axes) :])
        while len(terms) > 1:
            half = len(terms) // 2
            terms = np.concatenate([self.emit(operation, terms[:half], terms[half : 2 * half]), terms[2 * half :]])
        return terms[0]

    def elementwise(self, name: str, inputs: list[Any], given: str = "bool", gives: str = "float64") -> Any:
        """An operation by the name of its PyTensor class, from a first input of type `given` to one of `gives`."""
        if name == "Switch" and not isinstance(inputs[0], _Slots):
            if not any(isinstance(each, _Slots) for each in inputs):
                return np.where(*inputs)
            return _Slots(np.where(inputs[0], self.slots(inputs[1]), self.slots(inputs[2])))
        if name == "Second" and not isinstance(inputs[1], _Slots):
            return np.broadcast_arrays(inputs[0].index, inputs[1])[1]
        if name == "Pow" and not isinstance(inputs[1], _Slots) and np.size(inputs[1]) == 1 and np.all(inputs[1] == 2):
            name, inputs = "Sqr", inputs[:1]
        # A scale is sampled as its logarithm, and its density then takes that logarithm and checks the scale's sign.
        if isinstance(inputs[0], _Slots) and (log := inputs[0].log) is not None:
            if name == "Log":
                return _Slots(log)
            if name in _ABOVE_ZERO and not isinstance(inputs[1], _Slots) and not np.any(inputs[1]):
                return np.full(np.broadcast(log, inputs[1]).shape, _ABOVE_ZERO[name])
        x, emit = [self.slots(each) for each in inputs], self.emit

        def negate(truth: np.ndarray) -> np.ndarray:
            return emit(code.EQ, truth)

        forms: dict[str, Callable[[], np.ndarray]] = {
            "Identity": lambda: x[0],
            "Second": lambda: np.broadcast_arrays(*x)[1],
            "Neg": lambda: emit(code.SUB, self.zero, x[0]),
            "Sqr": lambda: emit(code.MUL, x[0], x[0]),
            "Pow": lambda: emit(code.POW, *x),
            "Reciprocal": lambda: emit(code.DIV, self.one, x[0]),
            "GT": lambda: emit(code.LT, x[1], x[0]),
            "GE": lambda: emit(code.LE, x[1], x[0]),
            "NEQ": lambda: negate(emit(code.EQ, *x)),
            "IsNan": lambda: negate(emit(code.EQ, x[0], x[0])),
            "IsInf": lambda: emit(code.EQ, emit(code.ABS, x[0]), self.allocate(np.inf)),
            "Sign": lambda: emit(code.SUB, emit(code.LT, self.zero, x[0]), emit(code.LT, x[0])),
            "Clip": lambda: emit(code.MIN, emit(code.MAX, x[0], x[1]), x[2]),
            "Switch": lambda: emit(code.ADD, emit(code.GATE, x[0], x[1]), emit(code.GATE, negate(x[0]), x[2])),
        }
        if name == "Cast" and (given == "bool" or gives == "float64"):
            return _Slots(x[0])
        if name == "Invert" and given == "bool":
            return _Slots(negate(x[0]))
        if name in _ONE_INSTRUCTION:
            return _Slots(emit(_ONE_INSTRUCTION[name], *x), x[0] if name == "Exp" else None)
        if (operation := (_ASSOCIATIVE | _LOGICAL).get(name)) is not None:
            return _Slots(reduce(lambda a, b: emit(operation, a, b), x))
        if name in forms:
            return _Slots(forms[name]())
        raise _UnsupportedError

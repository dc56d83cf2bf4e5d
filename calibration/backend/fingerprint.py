"""A name for the structure of a graph: equal names mean that the same machine code serves."""

from collections.abc import Sequence
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from pytensor.graph import Constant, Op, Type, Variable
from pytensor.graph.op import HasInnerGraph
from pytensor.graph.traversal import io_toposort
from pytensor.scalar import ScalarOp

from simulators import jit

_KNOWN = ("pytensor.", "pymc.", "calibration.")
_SOURCES = [Path(__file__).with_name(name) for name in ("density.py", "entry.py", "graph.py")] + [Path(jit.__file__)]
_PARTS = [*map(version, ("pymc", "pytensor", "numba", "llvmlite")), *(path.read_bytes() for path in _SOURCES)]
BUILD = sha256(repr(_PARTS).encode()).hexdigest()[:16]
"""Changes with the libraries, and with the code of ours that shapes an entry's machine code."""


class _OpaqueError(Exception):
    """The graph holds something whose behaviour cannot be read off it."""


def fingerprint(inputs: Sequence[Variable], outputs: Sequence[Variable]) -> str | None:
    """A hash of operations, constants, types and wiring, or None for a graph with an operation unknown to us."""
    try:
        return sha256(repr((BUILD, _graph(inputs, outputs))).encode()).hexdigest()
    except _OpaqueError:
        return None


def _graph(inputs: Sequence[Variable], outputs: Sequence[Variable]) -> list[Any]:
    places = {variable: place for place, variable in enumerate(inputs)}

    def refer(variable: Variable) -> Any:
        return (_describe(variable.type), _describe(variable.data)) if variable not in places else places[variable]

    steps: list[Any] = [_describe(variable.type) for variable in inputs]
    for node in io_toposort(inputs, outputs):
        if any(variable not in places and not isinstance(variable, Constant) for variable in node.inputs):
            raise _OpaqueError
        steps.append((_describe(node.op), [refer(v) for v in node.inputs], [_describe(v.type) for v in node.outputs]))
        places |= {variable: len(places) + offset for offset, variable in enumerate(node.outputs)}
    return [*steps, [refer(variable) for variable in outputs]]


def _describe(value: Any) -> Any:
    kind = f"{type(value).__module__}.{type(value).__qualname__}"
    match value:
        case None | bool() | int() | float() | str() | type():
            return repr(value)
        case np.ndarray() | np.generic():
            return value.dtype.str, value.shape, sha256(value.tobytes()).hexdigest()
        case slice():
            return kind, _describe((value.start, value.stop, value.step))
        case tuple() | list():
            return [_describe(item) for item in value]
        case _ if not kind.startswith(_KNOWN) or isinstance(value, HasInnerGraph):
            raise _OpaqueError
        case Type():
            return kind, repr(value)
        case Op() if hasattr(value, "__props__"):
            return kind, [_describe(getattr(value, name)) for name in value.__props__]
        case ScalarOp():
            return kind, str(value)
    if hasattr(value, "items"):
        return [_describe(item) for item in value.items()]
    raise _OpaqueError

"""The one C signature through which nutpie, the tape and compiled code call a function and its gradient.

`entry(size, position, gradient, value, table)` returns 0, or a positive status to reject the position. The table
holds the addresses and sizes of the function's data, so that one compiled function serves data of any size.
"""

import ctypes
from collections.abc import Callable, Sequence
from itertools import batched
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from pytensor import config
from pytensor.link.numba.cache import compile_numba_function_src

from simulators.jit import jit

_DOUBLES = types.CPointer(types.float64)
SIGNATURE = types.int64(types.uint64, _DOUBLES, _DOUBLES, _DOUBLES, types.voidptr)
REJECTED = 3
_PROTOTYPE = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_uint64, *[ctypes.c_void_p] * 4)

_SOURCE = """
def entry(size, position, gradient, value, address):
    table = carray(address, {entries}, np.int64)
    origin = np.int64(carray(position, size).ctypes.data)
    out = carray(gradient, size)
    arguments = {arguments}
    try:
        results = function(*arguments)
    except Exception:
        return REJECTED
    end = min(store(results[0], carray(value, size), 0), 0)
{stores}
    return 0 if end == np.int64(size) else REJECTED
"""


class Entry:
    """A C function of `SIGNATURE`, with its table.

    Args:
        function: From `numba.cfunc`.
        parts: What the table holds, in order. An array stands for its address and shape, and another entry for the
            addresses of its function and table. They are kept alive as long as the entry is.
    """

    def __init__(self, function: Any, *parts: "int | np.ndarray | Entry") -> None:
        self.function, self._parts, self._call = function, parts, _PROTOTYPE(function.address)
        self.table = np.array([number for part in parts for number in _numbers(part)], dtype=np.int64)

    def __call__(self, position: np.ndarray) -> tuple[float, np.ndarray]:
        """The value and its gradient; −inf and zeros where either is not finite."""
        size = len(position)
        work = np.empty(2 * size + 1)
        work[:size], start = position, work.ctypes.data
        if self._call(size, start, start + 8 * size, start + 16 * size, self.table.ctypes.data):
            return -np.inf, np.zeros(size)
        return float(work[-1]), work[size:-1]


def _numbers(part: int | np.ndarray | Entry) -> tuple[int, ...]:
    if isinstance(part, Entry):
        return part.function.address, part.table.ctypes.data
    return (part.ctypes.data, *part.shape) if isinstance(part, np.ndarray) else (part,)


@intrinsic
def pointer(_: Any, address: Any) -> Any:
    """An integer as a pointer, for `numba.carray`."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.inttoptr(values[0], context.get_value_type(types.voidptr))

    return types.voidptr(types.int64), generate


@intrinsic
def call(_: Any, function: Any, size: Any, position: Any, gradient: Any, value: Any, table: Any) -> Any:
    """Call an entry from jitted code. All but `size` are addresses, given as integers."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        kinds = [context.get_value_type(kind) for kind in SIGNATURE.args]
        callee = builder.inttoptr(values[0], ir.FunctionType(ir.IntType(64), kinds).as_pointer())
        return builder.call(callee, [values[1], *map(builder.inttoptr, values[2:], kinds[1:])])

    return types.int64(*[types.int64] * 6), generate


@jit
def _store(part: np.ndarray, out: np.ndarray, start: int) -> int:
    """Copy `part` into `out` at `start`. Returns where it ends, or −1 once anything is not finite."""
    for element in np.ascontiguousarray(part).flat:  # `flat` skips a scalar array that is not typed as contiguous
        if start < 0 or start >= len(out) or not np.isfinite(element):
            return -1
        out[start] = element
        start += 1
    return start


def wrap(function: Callable[..., Any], free: Sequence[Any], data: Sequence[Any], key: str | None) -> Any:
    """A C function around a jitted `function(*free, *data) -> (value, *gradients)`.

    Args:
        function: It is compiled only if nothing is cached under `key`.
        free: PyTensor variables that lie in the position. The table holds each one's offset in bytes, then its shape.
        data: PyTensor variables whose address and shape follow in the table.
        key: A name for the machine code, or None to leave it out of the cache.
    """
    arguments, entry = [], 0
    for place, variable in enumerate([*free, *data]):
        address = f"origin + table[{entry}]" if place < len(free) else f"table[{entry}]"
        shape = "".join(f"table[{entry + 1 + axis}], " for axis in range(variable.ndim))
        arguments.append(f"carray(pointer({address}), ({shape}), np.{np.dtype(variable.dtype).type.__name__})")
        entry += 1 + variable.ndim
    source = _SOURCE.format(
        entries=entry,
        arguments=" + ".join(f"({', '.join(some)},)" for some in batched(arguments, 25)),  # Numba reads none longer
        stores="\n".join(f"    end = store(results[{place + 1}], out, end)" for place in range(len(free))),
    )
    names = {"np": np, "carray": numba.carray, "pointer": pointer, "function": function, "store": _store}
    names |= {"REJECTED": REJECTED, "__name__": __name__}
    entry_point = compile_numba_function_src(source, "entry", names, cache_key=key)
    return numba.cfunc(SIGNATURE, cache=key is not None and config.numba__cache)(entry_point)

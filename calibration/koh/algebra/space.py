"""Room on the stack for the small matrices of one evaluation, which cost more to allocate and count than to fill.

A function of the algebra takes a `Space` first, and puts its new matrices there. They last until the function that
called `reserve` returns or passes that call again, so it must keep none longer. Those made in `HEAP` are ordinary
arrays.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import carray, types
from numba.core import cgutils
from numba.extending import intrinsic

from calibration.jit import jit

type Space = np.int64
"""The address of a block whose first word counts the doubles in use."""

HEAP = np.int64(0)
_CAPACITY, _LARGEST, _LINE = 16_384, 1_024, 8  # in doubles: of a block, of a matrix in it, and of a cache line


@intrinsic
def reserve(_: Any) -> Any:
    """A new, empty space."""

    def generate(_: Any, builder: Any, *__: Any) -> Any:
        word = ir.IntType(64)
        block = cgutils.alloca_once(builder, word, _CAPACITY)
        block.align = 8 * _LINE
        builder.store(word(_LINE), block)
        return builder.ptrtoint(block, word)

    return types.int64(), generate


@intrinsic
def _pointer(_: Any, address: Any) -> Any:
    return types.voidptr(types.int64), lambda _, builder, __, values: builder.inttoptr(values[0], cgutils.voidptr_t)


@jit
def borrow(vector: np.ndarray) -> np.ndarray:
    """A view whose references are not counted, for an argument or a result, which outlive it."""
    return carray(_pointer(np.int64(vector.ctypes.data)), len(vector), np.float64)


@jit
def empty(space: Space, rows: int, columns: int) -> np.ndarray:
    """As `np.empty`. A large matrix, or one for which no room is left, goes to the heap."""
    size = rows * columns
    if space != HEAP and size <= _LARGEST:
        used = carray(_pointer(space), 1, np.int64)
        start = used[0]
        if start + size + _LINE <= _CAPACITY:
            used[0] += (size + _LINE) & -_LINE
            return carray(_pointer(space + 8 * start), (rows, columns), np.float64)
    return np.empty((rows, columns))


@jit
def zeros(space: Space, rows: int, columns: int) -> np.ndarray:
    """As `empty`, filled with zeros."""
    matrix = empty(space, rows, columns)
    for index in range(matrix.size):
        matrix.flat[index] = 0.0
    return matrix

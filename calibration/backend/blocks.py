"""Vectors of four numbers and matrices of four by four, held in registers by jitted code.

They add, subtract, multiply by a number and multiply with `@`, as NumPy's arrays do. In memory, a vector is a row of a
C-contiguous array of four columns, and a matrix is four such rows. Indices are not checked.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

SIZE = 4
_ROW, _INT = ir.VectorType(ir.DoubleType(), SIZE), ir.IntType(32)
_ARRAY, _NUMBER = types.Array(types.float64, 2, "C"), types.float64

type _Rows = list[Any]


class _Block(types.Type):
    def __init__(self, rows: int) -> None:
        self.rows = rows
        super().__init__(f"block{rows}")


@register_model(_Block)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Block) -> None:
        super().__init__(manager, kind, ir.ArrayType(_ROW, kind.rows))


_VECTOR, _MATRIX = _Block(1), _Block(SIZE)


def _code(build: Callable[..., Any]) -> Callable[..., Any]:
    """Numba's form of `build(builder, *operands)`, which takes and gives blocks as lists of rows."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = []
        for kind, value in zip(signature.args, values, strict=True):
            if isinstance(kind, _Block):
                value = cgutils.unpack_tuple(builder, value, kind.rows)
            elif kind == _ARRAY:
                value = builder.bitcast(context.make_array(kind)(context, builder, value).data, _ROW.as_pointer())
            operands.append(value)
        result = build(builder, *operands)
        return cgutils.pack_array(builder, result) if isinstance(result, list) else result

    return generate


def _shuffle(builder: Any, first: Any, second: Any, places: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INT, SIZE), places))


def _spread(builder: Any, row: Any, place: int) -> Any:
    return _shuffle(builder, row, row, [place] * SIZE)


def _scale(builder: Any, number: Any, rows: _Rows) -> _Rows:
    each = _spread(builder, builder.insert_element(ir.Constant(_ROW, None), number, _INT(0)), 0)
    return [builder.fmul(each, row) for row in rows]


def _multiply(builder: Any, left: _Rows, right: _Rows) -> _Rows:
    fma = cgutils.get_or_insert_function(builder.module, ir.FunctionType(_ROW, [_ROW] * 3), "llvm.fmuladd.v4f64")

    def half(row: Any, i: int) -> Any:  # two short chains finish sooner than one long one
        first = builder.fmul(_spread(builder, row, i), right[i])
        return builder.call(fma, [_spread(builder, row, i + 1), right[i + 1], first])

    return [builder.fadd(half(row, 0), half(row, 2)) for row in left]


def _dot(builder: Any, left: _Rows, right: _Rows) -> Any:
    terms = builder.fmul(left[0], right[0])
    for places in [2, 3, 0, 1], [1, 0, 3, 2]:
        terms = builder.fadd(terms, _shuffle(builder, terms, terms, places))
    return builder.extract_element(terms, _INT(0))


def _load(count: int) -> Callable[..., Any]:
    return _code(lambda b, at, row: [b.load(b.gep(at, [b.add(row, row.type(i))]), align=8) for i in range(count)])


@intrinsic
def vector(_: Any, array: Any, row: Any) -> Any:
    """`array[row]`."""
    return _VECTOR(_ARRAY, types.int64), _load(1)


@intrinsic
def matrix(_: Any, array: Any, row: Any) -> Any:
    """`array[row : row + 4]`."""
    return _MATRIX(_ARRAY, types.int64), _load(SIZE)


@intrinsic
def store(_: Any, array: Any, row: Any, block: Any) -> Any:
    """The reverse of `vector` or `matrix`."""

    def build(builder: Any, at: Any, first: Any, rows: _Rows) -> None:
        for i, values in enumerate(rows):
            builder.store(values, builder.gep(at, [builder.add(first, first.type(i))]), align=8)

    return types.void(_ARRAY, types.int64, block), _code(build)


@intrinsic
def outer(_: Any, left: Any, right: Any) -> Any:
    """The matrix of the products of two vectors' elements."""
    return _MATRIX(left, right), _code(lambda b, x, y: [b.fmul(_spread(b, x[0], i), y[0]) for i in range(SIZE)])


@intrinsic
def transpose(_: Any, block: Any) -> Any:
    """Of a matrix."""

    def build(builder: Any, rows: _Rows) -> _Rows:
        pairs = [[_shuffle(builder, a, b, [j, j + 4, j + 2, j + 6]) for a, b in (rows[:2], rows[2:])] for j in (0, 1)]
        return [_shuffle(builder, a, b, [j, j + 1, j + 4, j + 5]) for j in (0, 2) for a, b in pairs]

    return _MATRIX(block), _code(build)


def _operator(function: Any, build: Callable[..., Any], result: Any, *kinds: Any) -> None:
    type_callable(function)(lambda _: lambda left, right: result if (left, right) == kinds else None)
    lower_builtin(function, *kinds)(_code(build))


_operator(operator.matmul, _dot, _NUMBER, _VECTOR, _VECTOR)
for _kind in _VECTOR, _MATRIX:
    _operator(operator.matmul, _multiply, _kind, _kind, _MATRIX)
    _operator(operator.mul, _scale, _kind, _NUMBER, _kind)
    _operator(operator.add, lambda builder, x, y: [*map(builder.fadd, x, y)], _kind, _kind, _kind)
    _operator(operator.sub, lambda builder, x, y: [*map(builder.fsub, x, y)], _kind, _kind, _kind)

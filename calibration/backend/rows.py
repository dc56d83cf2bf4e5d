"""Arithmetic on the rows of small matrices, for jitted loops.

Rows of any length go four numbers at a time. `simd` would mask them, which is slow on AMD's processors. Indices are
not checked.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_DOUBLE, _INT = ir.DoubleType(), ir.IntType(32)
_MATRIX, _INDEX = types.Array(types.float64, 2, "C"), types.int64


def _combination(context: Any, builder: Any, values: Any, count: Any, factor: Callable[[Any], Any]) -> None:
    """Emit out[o] ← keep · out[o] + Σ factor(m) · source[first + m], for m below `count`."""
    length, out, o, keep, source, first = values

    def piece(width: int, column: Any) -> None:
        vector = ir.VectorType(_DOUBLE, width)

        def at(matrix: Any, row: Any) -> Any:
            data = context.make_array(_MATRIX)(context, builder, matrix).data
            return builder.bitcast(
                builder.gep(data, [builder.add(builder.mul(row, length), column)]), vector.as_pointer()
            )

        zero, total = ir.Constant(vector, None), cgutils.alloca_once(builder, vector)
        builder.store(builder.select(keep, builder.load(at(out, o), align=8), zero), total)
        with cgutils.for_range(builder, count) as loop:
            one = builder.insert_element(zero, factor(loop.index), _INT(0))
            each = builder.shuffle_vector(one, zero, ir.Constant(ir.VectorType(_INT, width), None))
            fma = cgutils.get_or_insert_function(
                builder.module, ir.FunctionType(vector, [vector] * 3), f"llvm.fmuladd.v{width}f64"
            )
            row = builder.load(at(source, builder.add(first, loop.index)), align=8)
            builder.store(builder.call(fma, [each, row, builder.load(total)]), total)
        builder.store(builder.load(total), at(out, o), align=8)

    fours = builder.and_(length, length.type(-4))
    for width, start, stop in (4, length.type(0), fours), (1, fours, length):
        with cgutils.for_range_slice(builder, start, stop, length.type(width)) as (column, _):
            piece(width, column)


@intrinsic
def multiply(_: Any, n: Any, out: Any, o: Any, keep: Any, left: Any, i: Any, right: Any, first: Any, count: Any) -> Any:
    """out[o] ← left[i, :count] @ right[first : first + count], plus out[o] if `keep`. Those rows hold n numbers."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        matrix = context.make_array(_MATRIX)(context, builder, values[4])
        row = builder.gep(matrix.data, [builder.mul(values[5], builder.extract_value(matrix.shape, 1))])
        operands = [*values[:4], *values[6:8]]
        _combination(context, builder, operands, values[8], lambda m: builder.load(builder.gep(row, [m])))

    return types.void(_INDEX, _MATRIX, _INDEX, types.boolean, _MATRIX, _INDEX, _MATRIX, _INDEX, _INDEX), generate


@intrinsic
def add(_: Any, n: Any, out: Any, o: Any, keep: Any, scale: Any, other: Any, i: Any) -> Any:
    """out[o] ← scale · other[i], plus out[o] if `keep`. Those rows hold n numbers."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        _combination(context, builder, [*values[:4], *values[5:]], values[0].type(1), lambda _: values[4])

    return types.void(_INDEX, _MATRIX, _INDEX, types.boolean, types.float64, _MATRIX, _INDEX), generate

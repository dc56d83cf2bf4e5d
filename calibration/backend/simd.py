"""Eight doubles at a time, for jitted loops over short rows.

Numba's own vectoriser needs long rows, and without fastmath leaves sums and `exp` scalar. LLVM turns these operations
into whatever vector instructions the machine has. Lanes add, subtract, multiply and divide with lanes and numbers.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 8
_DOUBLES, _INTEGERS = ir.VectorType(ir.DoubleType(), WIDTH), ir.VectorType(ir.IntType(64), WIDTH)
_INT = ir.IntType(32)


class _Vector(types.Type):
    def __init__(self) -> None:
        super().__init__("lanes")


@register_model(_Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        super().__init__(manager, kind, _DOUBLES)


_VECTOR = _Vector()


def _all(number: float) -> ir.Constant:
    return ir.Constant(_DOUBLES, [float(number)] * WIDTH)


def _repeat(builder: Any, value: Any) -> Any:
    empty = ir.Constant(ir.VectorType(value.type, WIDTH), None)
    first = builder.insert_element(empty, value, _INT(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(_INT, WIDTH), None))


def _llvm(builder: Any, name: str, *values: Any, returns: Any = _DOUBLES) -> Any:
    signature = ir.FunctionType(returns, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}"), values)


def _access(context: Any, builder: Any, kind: Any, where: Any, move: Callable[[Any, Any], None]) -> None:
    """Call `move` with the address of an element, and a mask of the lanes from there on that are still in its row."""
    matrix, row, column = where
    array = context.make_array(kind)(context, builder, matrix)
    length = builder.extract_value(array.shape, 1)
    element = builder.gep(array.data, [builder.add(builder.mul(row, length), column)])
    address, left = builder.bitcast(element, _DOUBLES.as_pointer()), builder.sub(length, column)
    inside = builder.icmp_signed("<", ir.Constant(_INTEGERS, list(range(WIDTH))), _repeat(builder, left))
    if "+avx512f" in context.codegen().magic_tuple()[2]:
        move(address, inside)
        return
    # Elsewhere a mask is slow (AVX2 on AMD) or goes lane by lane (Arm), so it is left out where all are inside.
    with builder.if_else(builder.icmp_signed(">=", left, left.type(WIDTH))) as (whole, part):
        with whole:
            move(address, ir.Constant(inside.type, [1] * WIDTH))
        with part:
            move(address, inside)


def _is_matrix(kind: Any) -> bool:
    return isinstance(kind, types.Array) and (kind.dtype, kind.ndim, kind.layout) == (types.float64, 2, "C")


@intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """`matrix[row, column : column + WIDTH]`, with zeros past the end of the row."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        found = cgutils.alloca_once(builder, _DOUBLES)

        def move(address: Any, mask: Any) -> None:
            builder.store(_llvm(builder, f"masked.load.v{WIDTH}f64.p0", address, _INT(8), mask, _all(0)), found)

        _access(context, builder, matrix, values, move)
        return builder.load(found)

    return (_VECTOR(matrix, types.int64, types.int64), generate) if _is_matrix(matrix) else None


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, lanes: Any) -> Any:
    """The reverse of `load`. Lanes past the end of the row are dropped."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        def move(address: Any, mask: Any) -> None:
            _llvm(builder, f"masked.store.v{WIDTH}f64.p0", values[3], address, _INT(8), mask, returns=ir.VoidType())

        _access(context, builder, matrix, values[:3], move)

    return (types.void(matrix, types.int64, types.int64, _VECTOR), generate) if _is_matrix(matrix) else None


def _operation(build: Callable[..., Any], kinds: tuple[Any, ...], result: Any = _VECTOR) -> Any:
    """An intrinsic's signature and code, where a number stands for the same in every lane."""

    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return build(builder, *(value if value.type == _DOUBLES else _repeat(builder, value) for value in values))

    return result(*(_VECTOR if kind == _VECTOR else types.float64 for kind in kinds)), generate


@intrinsic
def fill(_: Any, number: Any) -> Any:
    """The number in every lane."""
    return _operation(lambda _, lanes: lanes, (number,))


def _fma(builder: Any, *values: Any) -> Any:
    return _llvm(builder, f"fmuladd.v{WIDTH}f64", *values)


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c."""
    return _operation(_fma, (a, b, c))


@intrinsic
def sqrt(_: Any, lanes: Any) -> Any:
    """The square root of each lane."""
    return _operation(lambda builder, x: _llvm(builder, f"sqrt.v{WIDTH}f64", x), (lanes,))


@intrinsic
def exp_neg(_: Any, lanes: Any) -> Any:
    """exp(−x) for x ≥ 0, to within rounding. It stops at e⁻³⁰⁰, so that no product of two is subnormal and slow."""

    def build(builder: Any, x: Any) -> Any:
        x = builder.select(builder.fcmp_ordered(">", x, _all(300)), _all(300), x)
        # exp(−x) = 2ᵏ·exp(r). Adding 1.5·2⁵² rounds to a whole k, and leaves it in the low bits, biased as an exponent.
        shift, high, low = _all(1.5 * 2**52 + 1023), 0.6931471803691238, 1.9082149292705877e-10  # ln 2, in two parts
        bits = _fma(builder, x, _all(-1 / math.log(2)), shift)
        k = builder.fsub(bits, shift)
        r = _fma(builder, k, _all(-low), _fma(builder, k, _all(-high), builder.fneg(x)))
        series = _all(1 / math.factorial(13))
        for order in range(12, -1, -1):
            series = _fma(builder, series, r, _all(1 / math.factorial(order)))
        power = builder.shl(builder.bitcast(bits, _INTEGERS), ir.Constant(_INTEGERS, [52] * WIDTH))
        return builder.fmul(series, builder.bitcast(power, _DOUBLES))

    return _operation(build, (lanes,))


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    """The sum of the lanes, always in the same order."""

    def build(builder: Any, x: Any) -> Any:
        for step in (4, 2, 1):
            partners = ir.Constant(ir.VectorType(_INT, WIDTH), [lane ^ step for lane in range(WIDTH)])
            x = builder.fadd(x, builder.shuffle_vector(x, x, partners))
        return builder.extract_element(x, _INT(0))

    return _operation(build, (lanes,), types.float64)


def _arithmetic(function: Any, instruction: str) -> None:
    @type_callable(function)
    def typer(_: Any) -> Any:
        return lambda a, b: _VECTOR if _VECTOR in (a, b) and {a, b} <= {_VECTOR, types.float64} else None

    for kinds in ((_VECTOR, _VECTOR), (_VECTOR, types.float64), (types.float64, _VECTOR)):
        lower_builtin(function, *kinds)(_operation(getattr(ir.IRBuilder, instruction), kinds)[1])


for _pair in ((operator.add, "fadd"), (operator.sub, "fsub"), (operator.mul, "fmul"), (operator.truediv, "fdiv")):
    _arithmetic(*_pair)

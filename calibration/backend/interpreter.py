"""Runs a tape of scalar instructions forwards for its value, and backwards for its gradient.

Every number has a slot. An instruction is (operation, out, a, b), where the last three are slots. For `CALL`, they are
the first slot of the result, the first of the argument, and a row of the table of calls.
"""

import math
from typing import Any

import numpy as np
from numba import carray

from calibration.backend.entry import REJECTED, call, pointer

CALL, ADD, SUB, MUL, DIV, POW, MAX, MIN, LT, LE, EQ, GATE = range(12)
EXP, LOG, LOG1P, EXPM1, SQRT, ABS, SINH, COSH, TANH, ARCSINH, SIN, COS = range(12, 24)
SIGMOID, SOFTPLUS, LOG1MEXP, ERF, ERFC, ERFCX, GAMMALN = range(24, 31)

_ERF_SLOPE = 2 / math.sqrt(math.pi)


def evaluate(size: int, position: Any, gradient: Any, value: Any, address: Any) -> int:
    """An entry, whose table holds the code, the slots' first values, the calls and the slot of the result."""
    table = carray(address, 9, np.int64)
    code = carray(pointer(table[0]), (table[1], table[2]), np.uint32)  # unsigned, so that indexing is unchecked
    first = carray(pointer(table[3]), table[4], np.float64)
    calls = carray(pointer(table[5]), (table[6], table[7]), np.int64)  # function, table, sizes of argument and result
    count, inputs = table[4], np.int64(size)
    work = np.empty((4, count))
    values, adjoints, by_a, by_b = work[0], work[1], work[2], work[3]  # by slot; the last two are slopes in a and b
    start, slopes = np.int64(values.ctypes.data), np.int64(by_b.ctypes.data)
    for slot in range(count):
        values[slot], adjoints[slot] = first[slot], 0.0
    for slot in range(inputs):
        values[slot] = position[slot]

    for step in range(len(code)):
        operation, out, a, b = code[step, 0], code[step, 1], code[step, 2], code[step, 3]
        if operation == CALL:
            if call(calls[b, 0], calls[b, 2], start + 8 * a, slopes + 8 * a, start + 8 * out, calls[b, 1]):
                return REJECTED
            continue
        x, y, dx, dy = values[a], values[b], 0.0, 0.0
        if operation == ADD:
            z, dx, dy = x + y, 1.0, 1.0
        elif operation == SUB:
            z, dx, dy = x - y, 1.0, -1.0
        elif operation == MUL:
            z, dx, dy = x * y, y, x
        elif operation == DIV:
            z, dx, dy = x / y, 1 / y, -x / y / y
        elif operation == POW:
            z = x**y
            dx, dy = y * x ** (y - 1), z * math.log(x) if x > 0 else 0.0
        elif operation == MAX or operation == MIN:  # noqa: SIM109
            z, dx, dy = (x, 1.0, 0.0) if (x >= y) == (operation == MAX) else (y, 0.0, 1.0)
        elif operation == LT:
            z = 1.0 * (x < y)
        elif operation == LE:
            z = 1.0 * (x <= y)
        elif operation == EQ:
            z = 1.0 * (x == y)
        elif operation == GATE:
            z, dy = (y, 1.0) if x != 0 else (0.0, 0.0)
        elif operation == EXP:
            z = dx = math.exp(x)
        elif operation == LOG:
            z, dx = math.log(x), 1 / x
        elif operation == LOG1P:
            z, dx = math.log1p(x), 1 / (1 + x)
        elif operation == EXPM1:
            z, dx = math.expm1(x), math.exp(x)
        elif operation == SQRT:
            z, dx = math.sqrt(x), 0.5 / math.sqrt(x)
        elif operation == ABS:
            z, dx = abs(x), 1.0 * (x > 0) - 1.0 * (x < 0)
        elif operation == SINH:
            z, dx = math.sinh(x), math.cosh(x)
        elif operation == COSH:
            z, dx = math.cosh(x), math.sinh(x)
        elif operation == TANH:
            z, dx = math.tanh(x), 1 - math.tanh(x) * math.tanh(x)
        elif operation == ARCSINH:
            z, dx = math.asinh(x), 1 / math.sqrt(1 + x * x)
        elif operation == SIN:
            z, dx = math.sin(x), math.cos(x)
        elif operation == COS:
            z, dx = math.cos(x), -math.sin(x)
        elif operation == SIGMOID:
            z = 1 / (1 + math.exp(-x))
            dx = z / (1 + math.exp(x))
        elif operation == SOFTPLUS:
            z, dx = 0.5 * (x + abs(x)) + math.log1p(math.exp(-abs(x))), 1 / (1 + math.exp(-x))
        elif operation == LOG1MEXP:
            z, dx = math.log1p(-math.exp(x)) if x < -0.7 else math.log(-math.expm1(x)), -1 / math.expm1(-x)
        elif operation == ERF:
            z, dx = math.erf(x), _ERF_SLOPE * math.exp(-x * x)
        elif operation == ERFC:
            z, dx = math.erfc(x), -_ERF_SLOPE * math.exp(-x * x)
        elif operation == ERFCX:
            r = 0.5 / (x * x)
            z = math.exp(x * x) * math.erfc(x) if x < 25 else _ERF_SLOPE / (2 * x) * (1 - r * (1 - 3 * r * (1 - 5 * r)))
            dx = 2 * x * z - _ERF_SLOPE
        else:  # GAMMALN. Numba has no digamma; a central difference gives it to nine digits.
            z, dx = math.lgamma(x), (math.lgamma(x * (1 + 1e-5)) - math.lgamma(x * (1 - 1e-5))) / (2e-5 * x)
        values[out], by_a[out], by_b[out] = z, dx, dy

    adjoints[table[8]] = 1.0
    for step in range(len(code) - 1, -1, -1):
        operation, out, a, b = code[step, 0], code[step, 1], code[step, 2], code[step, 3]
        weight = adjoints[out]
        if operation == CALL:  # its argument is a copy, whose slopes in b are free to hold the call's derivative
            for i in range(calls[b, 2]):
                adjoints[a + i] += adjoints[out + i % calls[b, 3]] * by_b[a + i]
        elif weight != 0:  # a branch that was not taken may hold NaN
            adjoints[a] += weight * by_a[out]
            adjoints[b] += weight * by_b[out]

    check = values[table[8]]
    value[0] = check
    for slot in range(inputs):
        gradient[slot] = adjoints[slot]
        check += gradient[slot]
    return 0 if math.isfinite(check) else REJECTED

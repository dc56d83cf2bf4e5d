import numba
import numpy as np

from calibration.backend import blocks
from calibration.backend.rows import add, multiply


@numba.njit
def combined(out, left, right, n):
    multiply(n, out, 1, False, left, 2, right, 1, 3)
    add(n, out, 1, True, 2.0, right, 0)


def test_rows_match_numpy_and_leave_their_neighbours_alone():
    rng = np.random.default_rng(0)
    for n in range(1, 11):
        out, left, right = rng.normal(size=(4, n)), rng.normal(size=(3, 5)), rng.normal(size=(4, n))
        expected = out.copy()
        out[1], expected[1] = np.nan, left[2, :3] @ right[1:] + 2 * right[0]
        combined(out, left, right, n)
        np.testing.assert_allclose(out, expected)


@numba.njit
def with_blocks(rows, out):
    a, b, x, y = blocks.matrix(rows, 0), blocks.matrix(rows, 4), blocks.vector(rows, 8), blocks.vector(rows, 9)
    blocks.store(out, 0, a @ blocks.transpose(b) - 2.0 * blocks.outer(x, y) + a)
    blocks.store(out, 4, (x @ y) * (x @ b) + x - y)


def test_blocks_match_numpy():
    rows, out = np.random.default_rng(0).normal(size=(10, 4)), np.zeros((6, 4))
    a, b, (x, y) = rows[:4], rows[4:8], rows[8:]
    with_blocks(rows, out)
    np.testing.assert_allclose(out, [*a @ b.T - 2 * np.outer(x, y) + a, (x @ y) * (x @ b) + x - y, 0 * x])

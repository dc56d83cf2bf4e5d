import numba
import numpy as np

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

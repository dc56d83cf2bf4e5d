"""The jitted products, factors and correlations against NumPy, on both sides of the size at which BLAS takes over."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from benchmarks import problems
from calibration.koh.algebra import kernels, likelihood, linalg
from calibration.koh.meter import Meter
from calibration.koh.tables.reading import read_meter

SIZES = st.integers(0, 20) | st.integers(linalg.SMALL - 2, linalg.SMALL + 9) | st.just(2 * linalg.SMALL + 1)


def close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=1e-10, atol=1e-11)


@given(SIZES, SIZES, SIZES)
@example(1, 70, 13)
@example(70, 70, 70)
def test_products_match_numpy(rows, inner, columns):
    rng = np.random.default_rng([rows, inner, columns])
    a, b = rng.normal(size=(rows, inner)), rng.normal(size=(inner, columns))
    wider = np.hstack([a, np.ones((rows, 3))])
    close(linalg.dot(wider, b), a @ b)
    close(linalg.tdot(a.T.copy(), b), a @ b)
    close(linalg.dott(wider, b.T.copy()), a @ b)
    close(linalg.inner(a, a), np.sum(a * a))
    close(linalg.add(wider.copy(), 2.0, a), np.hstack([3 * a, np.ones((rows, 3))]))


@given(SIZES, st.integers(1, 3))
@example(linalg.SMALL + 3, 1)
@example(linalg.SMALL + 3, 2)
def test_factors_match_numpy(size, count):
    rng = np.random.default_rng([size, count])
    half, rows = rng.normal(size=(size + 1, size + 1)), rng.normal(size=(count, size + 1))
    whole = half @ half.T + np.eye(size + 1)
    covariance = whole[:size, :size]
    root, log_determinant = linalg.whitener(whole, size)
    close(root, np.linalg.inv(np.linalg.cholesky(covariance)))
    close(log_determinant, np.linalg.slogdet(covariance)[1])
    close(linalg.inverse(root), np.linalg.inv(covariance))
    white, solved = linalg.solve(root, rows)
    close(white, rows[:, :size] @ root.T)
    close(solved, np.linalg.solve(covariance, rows[:, :size].T).T)


@pytest.mark.parametrize("size", [5, linalg.SMALL + 1])
@pytest.mark.parametrize("fault", [-1.0, 0.0, np.nan])
def test_a_matrix_with_no_factor_has_no_determinant(size, fault):
    assert np.isnan(linalg.whitener(np.diag([*np.ones(size - 1), fault]), size)[1])


def test_correlations_are_exact_to_rounding_at_every_distance():
    points = np.r_[np.geomspace(1e-9, 24, 5000), 1e9, np.nan, 0][None]
    found = kernels.correlate(points, np.ones(1), 0.0, points.size - 1)[0]
    np.testing.assert_allclose(found, np.exp(-0.5 * points**2), rtol=5e-16, atol=1e-130)


@pytest.mark.parametrize("size", [(30, 31, 5), (70, 67, 5)], ids=["small", "large"])
def test_the_gradient_of_a_larger_grid_matches_finite_differences(size):
    data, _ = read_meter(Meter("z", *problems.simulated(*size)), "", "squared-exponential")
    extents, spread = np.ptp(data.sites, axis=0), data.spread
    point = np.r_[np.full(5, 0.2), spread, 0.01, 0.1, spread, spread, np.ones(5), extents, 1, spread, spread, extents]
    arrays, function = data.emulator_arrays(data.x) | data.observation_arrays(), likelihood.joint(data.layout)
    ends = [[function(point + sign * h, *arrays.values())[0] for h in np.diag(1e-5 * point)] for sign in (1, -1)]
    slopes = function(point, *arrays.values())[1] * point
    np.testing.assert_allclose(slopes, np.subtract(*ends) / 2e-5, rtol=1e-5, atol=1e-3)

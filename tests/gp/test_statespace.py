import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pymc.gp import cov
from scipy import stats
from sklearn.gaussian_process import kernels as sk

from calibration.backend.graph import INTERPRETED
from calibration.gp import kalman, statespace
from simulators.errors import InputError

TIMES = np.sort(np.random.default_rng(0).uniform(0, 6, 25))


def covariance_of(system, times=TIMES):
    """The covariance that the filter implies, from its whitening of the identity."""
    root = np.linalg.inv(kalman.whiten(system, kalman.timeline(times), np.eye(len(times))))
    return root @ root.T


@given(st.integers(1, 3), st.floats(0.05, 30), st.floats(0.1, 10), st.integers(0, 1000))
def test_matern_matches_dense_algebra(states, length, variance, seed):
    rng = np.random.default_rng(seed)
    times, y = np.sort(rng.uniform(0, 10, 40)), rng.normal(size=40)
    y[rng.choice(40, 8)] = np.nan
    seen, line = ~np.isnan(y), kalman.timeline(times)
    prior = variance * sk.Matern(length, nu=states - 0.5)(times[:, None])
    total = prior[np.ix_(seen, seen)] + 0.1 * np.eye(seen.sum())
    weights = np.linalg.solve(total, prior[seen]).T
    system = statespace.matern(states, length, variance)._replace(noise=0.1)
    smoothed = kalman.smooth(system, line, y)
    expected = stats.multivariate_normal(cov=total).logpdf(y[seen])
    assert kalman.log_likelihood(system, line, y) == pytest.approx(expected, abs=1e-9)
    np.testing.assert_allclose(smoothed.mean[:, 0], weights @ y[seen], atol=1e-10)
    np.testing.assert_allclose(smoothed.covariance[:, 0, 0], np.diag(prior - weights @ prior[seen]), atol=1e-10)


@pytest.mark.parametrize(
    ("kernel", "order", "error"),
    [
        (2.0 * cov.Matern32(1, 0.7) + cov.Matern52(1, [3.0]) + 0.5, None, 1e-9),
        (cov.Exponential(1, 2.0) * cov.Cosine(1, 1.3), None, 1e-5),  # PyMC adds 1e-12 under its square roots
        (cov.Linear(1, 1.5) * cov.Matern32(1, 2.0) + cov.Linear(1, 0.0) * cov.Linear(1, 4.0), None, 1e-9),
        ((cov.Matern52(1, 1.0) + cov.WhiteNoise(0.3)) * (cov.Linear(1, 2.0) + cov.WhiteNoise(0.5)), None, 1e-9),
        (cov.Periodic(1, 1.7, 0.5), 3, 1e-2),
        (cov.Periodic(1, 1.7, 0.5) * cov.Matern32(1, 5.0), 9, 1e-9),
        (cov.ExpQuad(1, 0.8), 6, 5e-3),
        (cov.ExpQuad(1, 0.8), 12, 5e-5),
    ],
)
def test_forms_match_pymc(kernel, order, error):
    kernel = kernel + cov.WhiteNoise(0.4)
    system = statespace.evaluate(statespace.state_space(kernel, TIMES, order))
    np.testing.assert_allclose(covariance_of(system), kernel(TIMES[:, None]).eval(mode=INTERPRETED), atol=error, rtol=0)


def test_potential_is_differentiable_in_every_hyperparameter():
    p, y = pt.vector(shape=(7,)), np.sin(TIMES)
    kernel = p[0] * cov.Periodic(1, p[1], p[2]) * cov.Matern32(1, p[3]) + cov.Linear(1, p[4]) + cov.WhiteNoise(p[5])
    value = kalman.potential(statespace.state_space(kernel, TIMES, 2), kalman.timeline(TIMES), y - p[6])
    both = pytensor.function([p], [value, pytensor.grad(value, p)], mode=INTERPRETED)
    at = np.array([1.3, 2.1, 0.8, 4.0, 1.0, 0.3, 0.2])
    differences = [(both(at + step)[0] - both(at - step)[0]) / 2e-6 for step in 1e-6 * np.eye(7)]
    np.testing.assert_allclose(both(at)[1], differences, rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize(
    ("kernel", "order"), [(cov.RatQuad(1, 1.0, 1.0), 6), (cov.ExpQuad(1, 1.0), None), (cov.ExpQuad(1, 1.0), 40)]
)
def test_kernels_without_a_form_are_refused(kernel, order):
    with pytest.raises(InputError):
        statespace.state_space(kernel, TIMES, order)

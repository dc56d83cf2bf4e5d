import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import linalg

from calibration.gp.discretise import discretise, discretise_adjoint

SYSTEMS = given(st.integers(0, 10**6), st.integers(1, 5), st.integers(0, 2), st.integers(-6, 6))


def system(seed, n, inputs, speed):
    """A stable drift with inputs, a diffusion, and steps from nothing to hundreds of time constants."""
    rng, rate = np.random.default_rng(seed), 10.0**speed
    drift, root = np.zeros((n + inputs, n + inputs)), rng.normal(size=(n, n))
    drift[:n] = rng.normal(size=(n, n + inputs))
    drift[:n, :n] -= (np.linalg.eigvals(drift[:n, :n]).real.max() + 0.3) * np.eye(n)
    return rate * drift, rate * root @ root.T, np.r_[0, np.sort(10 ** rng.uniform(-4, 2.5, 12))] / rate


@SYSTEMS
def test_every_length_of_step_matches_scipy(seed, n, inputs, speed):
    drift, diffusion, steps = system(seed, n, inputs, speed)
    stationary = linalg.solve_continuous_lyapunov(drift[:n, :n], -diffusion)
    for step, transition, gained in zip(steps, *discretise(drift, diffusion, steps), strict=True):
        a = linalg.expm(drift * step)[:n]
        assert_allclose(transition, a, atol=1e-10 * max(1, abs(a).max()))
        assert_allclose(gained, stationary - a[:, :n] @ stationary @ a[:, :n].T, atol=1e-10 * stationary.max())


@SYSTEMS
def test_the_adjoint_matches_finite_differences(seed, n, inputs, speed):
    (drift, diffusion, steps), rng = system(seed, n, inputs, speed), np.random.default_rng(seed + 1)
    d_transition, d_gained = (rng.normal(size=part.shape) for part in discretise(drift, diffusion, steps))
    d_gained += d_gained.transpose(0, 2, 1)
    move, spread = (1e-6 * part * rng.normal(size=part.shape) for part in (drift, diffusion))
    move[n:] = 0

    def total(sign):
        transition, gained = discretise(drift + sign * move, diffusion + sign * spread, steps)
        return np.vdot(transition, d_transition) + np.vdot(gained, d_gained)

    d_drift, d_diffusion = discretise_adjoint(drift, diffusion, steps, d_transition, d_gained)
    parts = np.r_[(d_drift * move[:n]).ravel(), (d_diffusion * spread).ravel()]
    assert_allclose(parts.sum(), (total(1) - total(-1)) / 2, atol=1e-6 * abs(parts).sum())


def test_a_random_walk_gains_variance_in_proportion_to_the_step():
    for steps in np.array([0.0]), np.array([0, 1e-9, 3, 1e9]):
        transition, gained = discretise(np.zeros((1, 1)), np.full((1, 1), 2.0), steps)
        assert_allclose(transition, 1)
        assert_allclose(gained.ravel(), 2 * steps)

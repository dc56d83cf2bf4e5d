import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, signal, stats
from statsmodels.tsa.statespace.kalman_smoother import KalmanSmoother

from calibration.gp import kalman
from simulators.errors import InputError


def example(seed, rows=30, n=3, inputs=2, even=False, varying=False):
    rng = np.random.default_rng(seed)
    root, spread = rng.normal(size=(2, n, n))
    system = kalman.StateSpace(
        drift=0.4 * rng.normal(size=(n, n)) - 1.5 * np.eye(n),
        diffusion=root @ root.T,
        observation=rng.normal(size=(rows, n) if varying else n),
        noise=rng.uniform(0.1, 0.5, rows if varying else None),
        mean=rng.normal(size=n),
        covariance=spread @ spread.T,
        forcing=rng.normal(size=(n, inputs)) if inputs else None,
    )
    times = 0.3 * np.arange(rows) if even else np.cumsum(rng.choice([0.0, 0.05, 0.4, 2.0], rows))
    y = rng.normal(size=rows)
    y[rng.choice(rows, 4)] = np.nan
    return system, times, rng.normal(size=(rows, inputs)) if inputs else None, y


def reference(system, times, u, y):
    """statsmodels' smoother on SciPy's discretisation, under a zero-order hold."""
    f, rows, n = system.drift, len(y), len(system.mean)
    stationary = linalg.solve_continuous_lyapunov(f, -system.diffusion)
    a = linalg.expm(f * np.diff(times, append=times[-1])[:, None, None])
    model = KalmanSmoother(1, n, tolerance=0)
    model.bind(y[:, None].copy())
    model["design"] = np.broadcast_to(system.observation, (rows, n)).T[None].copy()
    model["obs_cov"] = np.broadcast_to(system.noise, rows)[None, None].copy()
    model["transition"], model["selection"] = a.transpose(1, 2, 0), np.eye(n)
    model["state_cov"] = (stationary - a @ stationary @ a.mT).transpose(1, 2, 0)
    if u is not None:
        model["state_intercept"] = np.einsum("tij,tj->it", np.linalg.solve(f, a - np.eye(n)) @ system.forcing, u)
    model.initialize_known(system.mean, system.covariance)
    return model.smooth()


@given(st.integers(0, 10**6), st.integers(1, 4), st.integers(0, 2), st.booleans(), st.booleans())
def test_filter_and_smoother_match_statsmodels(seed, n, inputs, even, varying):
    system, times, u, y = example(seed, 400 if even else 30, n, inputs, even, varying)
    line, expected = kalman.timeline(times, u), reference(system, times, u, y)
    filtered, smoothed = kalman.run_filter(system, line, y), kalman.smooth(system, line, y)
    for value in filtered.log_likelihood, kalman.log_likelihood(system, line, y), kalman.gradient(system, line, y)[0]:
        assert value == pytest.approx(expected.llf, rel=1e-11)
    for ours, theirs in [
        (filtered.mean, expected.filtered_state),
        (filtered.covariance, expected.filtered_state_cov),
        (filtered.predicted, expected.forecasts[0]),
        (filtered.variance, expected.forecasts_error_cov[0, 0]),
        (smoothed.mean, expected.smoothed_state),
        (smoothed.covariance, expected.smoothed_state_cov),
    ]:
        np.testing.assert_allclose(ours, theirs.T, atol=1e-10, rtol=1e-10)


@pytest.mark.parametrize("hold", ["zero", "first"])
@pytest.mark.parametrize(("even", "varying"), [(False, False), (False, True), (True, False)])
def test_gradient_matches_finite_differences(hold, even, varying):
    system, times, u, y = example(1, 600 if even else 30, even=even, varying=varying)
    line, rng = kalman.timeline(times, u, hold), np.random.default_rng(0)
    _, slopes, d_y = kalman.gradient(system, line, y)
    for name, part in system._asdict().items():
        way = rng.normal(size=np.shape(part))
        way = way + way.T if name in ("diffusion", "covariance") else way
        up, down = (kalman.log_likelihood(system._replace(**{name: part + e * way}), line, y) for e in (1e-6, -1e-6))
        assert np.sum(getattr(slopes, name) * way) == pytest.approx((up - down) / 2e-6, rel=1e-6, abs=1e-6), name
    way = rng.normal(size=len(y))
    up, down = (kalman.log_likelihood(system, line, y + e * way) for e in (1e-6, -1e-6))
    assert d_y @ way == pytest.approx((up - down) / 2e-6, rel=1e-6)


@pytest.mark.parametrize("hold", ["zero", "first"])
def test_holds_match_scipy(hold):
    system, times, u, y = example(2, even=True)
    plant = system.drift, system.forcing, system.observation[None], np.zeros((1, 2))
    expected = signal.lsim(plant, u, times, system.mean, interp=hold == "first")[1]
    predicted = kalman.run_filter(system, kalman.timeline(times, u, hold), y * np.nan).predicted
    np.testing.assert_allclose(predicted, expected, atol=1e-12)


def test_a_restart_makes_the_two_parts_independent():
    system, times, u, y = example(5)
    whole = kalman.gradient(system, kalman.timeline(times, u, "first", np.arange(30) == 12), y)
    a, b = (kalman.gradient(system, kalman.timeline(times[s], u[s], "first"), y[s]) for s in np.s_[:12, 12:])
    assert whole[0] == pytest.approx(a[0] + b[0], rel=1e-12)
    for total, first, second in zip(whole[1], a[1], b[1], strict=True):
        np.testing.assert_allclose(total, first + second, rtol=1e-9, atol=1e-11)


def test_stiff_system_over_a_long_gap_keeps_its_slow_mode():
    rates = np.array([1e6, 1e-6])
    system = kalman.StateSpace(-np.diag(rates), np.diag(2 * rates), np.ones(2), 1.0, np.ones(2), np.zeros((2, 2)))
    result = kalman.run_filter(system, kalman.timeline([0, 1e6]), [np.nan, np.nan])
    np.testing.assert_allclose(result.mean[1], [0, np.exp(-1)], atol=1e-13)
    np.testing.assert_allclose(np.diag(result.covariance[1]), [1, 1 - np.exp(-2)], rtol=1e-13)


def test_draws_have_the_smoothed_moments():
    system, times, u, y = example(3, rows=12)
    line = kalman.timeline(times, u, "first")
    smoothed, draws = kalman.smooth(system, line, y), kalman.draw(system, line, y, np.random.default_rng(0), 3000)
    scores = (draws - smoothed.mean) / np.sqrt(np.einsum("tii->ti", smoothed.covariance))
    assert np.abs(scores.mean(axis=0)).max() < 0.08
    assert np.abs(scores.std(axis=0) - 1).max() < 0.06


def test_whitening_is_the_inverse_cholesky_factor():
    times, columns = np.array([0.0, 0.5, 0.6, 2.0, 3.0]), np.random.default_rng(0).normal(size=(5, 3))
    columns[2, 1] = np.nan
    system = kalman.StateSpace([[-1.0]], [[2.0]], [1.0], 0.1, [0.0], [[1.0]])
    kept, line = [0, 1, 3, 4], kalman.timeline(times)
    covariance = np.exp(-np.abs(times[kept, None] - times[kept])) + 0.1 * np.eye(4)
    expected = np.linalg.solve(np.linalg.cholesky(covariance), columns[kept])
    np.testing.assert_allclose(kalman.whiten(system, line, columns), expected, atol=1e-12)
    density = stats.multivariate_normal(cov=covariance).logpdf(columns[kept, 1])
    assert kalman.log_likelihood(system, line, columns[:, 1]) == pytest.approx(density)


def test_steps_that_differ_by_rounding_are_one_step():
    assert len(kalman.timeline(1000 + 0.1 * np.arange(10_000)).steps) == 2
    assert len(kalman.timeline([5.0]).steps) == 1


def test_a_reading_without_variance_is_impossible():
    system = kalman.StateSpace([[0.0]], [[0.0]], [1.0], 0.0, [0.0], [[1.0]])
    assert kalman.gradient(system, kalman.timeline([0, 1]), [1.0, 2.0])[0] == -np.inf


def test_bad_input_is_named():
    system, times, u, y = example(4)
    with pytest.raises(InputError, match="Sort the rows"):
        kalman.timeline(times[::-1])
    with pytest.raises(InputError, match="Fill or drop"):
        kalman.timeline(times, u * np.nan)
    with pytest.raises(InputError, match="y has shape"):
        kalman.smooth(system, kalman.timeline(times, u), y[1:])
    with pytest.raises(InputError, match="forcing has shape"):
        kalman.smooth(system, kalman.timeline(times), y)
    with pytest.raises(InputError, match="past the limit"):
        kalman.smooth(system._replace(mean=np.zeros(2000)), kalman.timeline(times), y)


@pytest.mark.parametrize("n", [1, 5])
def test_errors_in_the_inputs_match_a_dense_normal(n):
    system, times, u, y = example(3, 12, n)
    exact, read = kalman.timeline(times, u, "first"), ~np.isnan(y)
    variance = np.random.default_rng(0).uniform(-1, 2, exact.drive.shape).clip(0)

    def mean(drive):
        return kalman.run_filter(system, exact._replace(drive=drive), y * np.nan).predicted

    responses = np.array(
        [mean(exact.drive + e.reshape(variance.shape)) - mean(exact.drive) for e in np.eye(variance.size)]
    )
    root = np.linalg.inv(
        kalman.whiten(system._replace(mean=np.zeros(n), forcing=0 * system.forcing), exact, np.eye(12))
    )
    covariance = root @ root.T + responses.T * variance.ravel() @ responses
    expected = stats.multivariate_normal(mean(exact.drive)[read], covariance[np.ix_(read, read)]).logpdf(y[read])
    assert kalman.log_likelihood(system, exact._replace(variance=variance), y) == pytest.approx(expected, rel=1e-9)

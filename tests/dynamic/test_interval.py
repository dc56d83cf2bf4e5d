import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats
from scipy.stats import qmc
from sklearn.gaussian_process import kernels as sk
from sklearn.linear_model import BayesianRidge

from calibration import load, write_report
from calibration.dynamic.interval import IntervalCalibration, calibrate_intervals
from calibration.dynamic.interval.bands import Band, find_bands
from calibration.dynamic.interval.clock import hours_of, standard_time
from calibration.dynamic.interval.discrepancy import Discrepancy
from calibration.dynamic.interval.drivers import Drivers, delay, first_order, running_mean
from calibration.dynamic.interval.lags import find_lag
from calibration.dynamic.interval.likelihood import coordinates_density, density_arrays
from calibration.dynamic.interval.process import Process, drift_covariance
from calibration.dynamic.interval.regression import shrunken_regression
from calibration.plotting import to_svg
from simulators.errors import InputError

TIMES = pd.date_range("2024-02-19", periods=24 * 56, freq="h", tz="Europe/London")
TRUE = {"loss": 0.21, "balance": 14.0, "sun": 1.6}


def wander(rng, keep, size=TIMES.size):
    return signal.lfilter([np.sqrt(1 - keep**2)], [1, -keep], rng.normal(size=size))


RNG = np.random.default_rng(0)
HOURS = np.arange(len(TIMES))
AIR = 7 + 4 * wander(RNG, 0.99) - 3 * np.cos(2 * np.pi * (HOURS - 3) / 24)
SUN = np.sin(2 * np.pi * (HOURS - 6) / 24).clip(0) * RNG.random(56).repeat(24)
THETA = pd.DataFrame(qmc.scale(qmc.LatinHypercube(3, rng=0).random(40), [0.1, 12, 0], [0.3, 18, 3]), columns=[*TRUE])


def heating(loss, balance, sun, air=AIR):
    return 0.5 + np.logaddexp(0, 4 * (loss * (balance - air) - sun * SUN)) / 4


RUNS = np.array([heating(*row) for row in THETA.to_numpy()])
DRIVERS = Drivers.of(hours_of(TIMES), RUNS, [(hours_of(TIMES), one) for one in (AIR, SUN)])
EVENINGS = 0.5 * np.isin(TIMES.hour, [18, 19, 20]) - 0.0625
READINGS = pd.Series(heating(**TRUE) + EVENINGS + 0.1 * wander(RNG, 0.9) + 0.1 * RNG.normal(size=len(TIMES)), TIMES)


def bands_of(readings, runs=RUNS, lag=None):
    lag = np.empty((len(TIMES), 0)) if lag is None else lag
    return find_bands(TIMES, HOURS // 168, readings, runs, lag, DRIVERS.responses(), len(TRUE))


def slopes_of(function, at):
    return [(function(at + step)[0] - function(at - step)[0]) / 2e-6 for step in 1e-6 * np.eye(len(at))]


def test_density_matches_naive_algebra_and_finite_differences():
    rng = np.random.default_rng(1)
    points, lengths, p = rng.uniform(-1, 1, (2, 15)), np.array([0.9, 1.4]), np.array([0.2, -0.4, 1.1])
    bands = [Band("", rng.normal(size=3), rng.normal(3, 3, (15, 3)), weight, *[None] * 3) for weight in (1, 0.25)]
    arrays = density_arrays(points, np.r_[1.2, 1e-3, 0.0, 0.7, 0.4, lengths], np.zeros(2), bands)

    kernel = 1.44 * sk.RBF(lengths) + 0.49 + 0.16 * sk.DotProduct(1e-12) + sk.WhiteKernel(1.44e-3)
    among, cross = kernel(points.T), kernel(points.T, p[None, :2])[:, 0]
    runs, weights, errors = np.hstack([band.runs for band in bands]), np.linalg.solve(among, cross), []
    centred = runs - runs.mean(axis=0)
    for i, rest in enumerate(~np.eye(15, dtype=bool)):
        w = np.linalg.solve(among[rest][:, rest], among[rest, i])
        errors.append((centred[i] - w @ centred[rest]) / np.sqrt(among[i, i] - w @ among[rest, i]))
    shape = np.transpose(errors) @ errors / 15
    emulator = p[2] ** 2 * (kernel(p[None, :2])[0, 0] - weights @ cross) * (shape + np.diag(np.diag(shape))) / 2
    mean, noise = p[2] * (runs.mean(axis=0) + weights @ centred), np.diag([1, 1, 1, 4, 4, 4])
    expected = stats.multivariate_normal(mean, emulator + noise).logpdf(np.hstack([band.observed for band in bands]))

    value, gradient = coordinates_density(p, *arrays)
    assert value == pytest.approx(expected + 3 * np.log(2), abs=1e-7)
    np.testing.assert_allclose(gradient, slopes_of(lambda p: coordinates_density(p, *arrays), p), rtol=1e-5)


def test_whitening_and_misfits_match_dense_algebra():
    rng, days = np.random.default_rng(2), np.sort(np.random.default_rng(2).uniform(0, 40, 30)).round(2)
    regressors, apart = rng.normal(size=(30, 4)), np.abs(np.subtract.outer(days, days))
    cycle = np.cos(2 * np.pi * apart[..., None] * [1, 2, 3] / 7).mean(axis=2) * np.exp(-apart / 70)
    covariance = 0.36 * np.exp(-apart / 1.4) + 0.09 * cycle + 4 * drift_covariance(apart) + 0.36 * np.eye(30)
    covariance += regressors @ regressors.T
    process, y, scores = Process.prior(days, 7, 2), rng.normal(size=30), rng.normal(size=6)
    products = Discrepancy(process, None, regressors, np.ones(30), 1000, None).products(np.eye(30))
    np.testing.assert_allclose(products, np.linalg.inv(covariance), atol=1e-10)

    misfit, constant = process.dense_misfit(y, regressors), 15 * np.log(2 * np.pi)
    assert -misfit(np.zeros(6))[0] - constant == pytest.approx(stats.multivariate_normal(cov=covariance).logpdf(y))
    np.testing.assert_allclose(misfit(scores)[1], slopes_of(misfit, scores), rtol=1e-3)
    dense, filtered = process.dense_misfit(y, regressors[:, :0])(scores), process.filtered_misfit(y)(scores)
    assert dense[0] + constant == pytest.approx(filtered[0])
    np.testing.assert_allclose(dense[1], filtered[1], rtol=1e-3)


def test_regression_matches_scikit_learn_and_drops_a_group_that_explains_nothing():
    rng = np.random.default_rng(3)
    x, idle = rng.normal(size=(80, 6)), rng.normal(size=(80, 3))
    y = x @ rng.normal(0, 0.3, 6) + rng.normal(size=80)
    both = np.column_stack([y, x])
    idle -= both @ np.linalg.lstsq(both, idle)[0]
    columns = np.hstack([both, idle])
    fit = shrunken_regression(columns.T @ columns, 80, [0, 6, 3])
    theirs = BayesianRidge(fit_intercept=False, tol=1e-9).fit(x, y)
    np.testing.assert_allclose(fit.coefficients, np.r_[theirs.coef_, 0, 0, 0], atol=1e-4)
    np.testing.assert_allclose(fit.seen, [0, theirs.alpha_ * np.sum(theirs.predict(x) ** 2), 0], rtol=1e-3)


@pytest.mark.parametrize("shape", [first_order, delay, running_mean])
@pytest.mark.parametrize("steps", [0.5, 2, 11.3])
def test_a_lag_keeps_the_total_and_has_its_mean_delay(shape, steps):
    answer = shape(np.eye(2, 400), steps)
    np.testing.assert_allclose(answer.sum(axis=1), 1)
    np.testing.assert_allclose(answer @ np.arange(400), [steps, steps + 1], atol=0.07)


@pytest.mark.slow
def test_a_lasting_habit_is_not_evidence_at_every_repeat_and_a_spike_counts_for_little():
    rng, groups = np.random.default_rng(2), np.eye(24)[np.arange(1200) % 24]
    habit, passing, spike = groups @ rng.normal(size=24), rng.normal(size=1200), 30.0 * (np.arange(1200) == 500)
    process = Process.prior(np.arange(1200) / 24, 1, 0)
    design = np.column_stack([habit + passing + spike, groups, rng.normal(size=(1200, 5))])
    fitted = Discrepancy.fit(process, design, [0, 24, 5])
    left = np.diag(fitted.products(habit, passing, spike))
    assert left[0] == pytest.approx(24, rel=0.3)  # of some 1,200 before
    assert left[1] == pytest.approx(1200, rel=0.3)
    assert left[2] < 50  # of 900


@pytest.mark.parametrize(
    "late",
    [
        heating(**TRUE, air=pd.Series(AIR).ewm(alpha=0.035, adjust=False).mean().to_numpy()),
        heating(**TRUE, air=AIR[(HOURS - 5).clip(0)]),
        pd.Series(heating(**TRUE)).rolling(9, min_periods=1).mean().to_numpy(),
    ],
    ids=["air through a mass", "air delayed", "output averaged"],
)
def test_a_lag_that_the_simulator_lacks_is_no_evidence(late):
    readings, runs = late + 0.1 * np.random.default_rng(1).normal(size=len(TIMES)), np.vstack([heating(**TRUE), RUNS])
    bands = bands_of(readings, runs, find_lag(TIMES, readings, runs, DRIVERS))
    assert np.concatenate([band.observed - band.runs[0] for band in bands]).std() < 1.4
    assert bands[-1].weight > 0.2


def test_correlated_errors_and_habits_are_no_lag_and_give_coordinates_of_unit_variance():
    bands = []
    for seed in (1, 2):  # seed 0 made the weather
        rng = np.random.default_rng(seed)
        readings = RUNS[0] + EVENINGS + 0.2 * wander(rng, 0.85) + 0.05 * rng.normal(size=len(TIMES))
        assert find_lag(TIMES, readings, RUNS, DRIVERS).shape == (len(TIMES), 0)
        bands += bands_of(readings)
    assert len(bands) == 4
    assert 0.7 < np.concatenate([band.observed - band.runs[0] for band in bands]).std() < 1.4
    assert np.mean([band.weight for band in bands]) > 0.5


def test_a_simulator_that_shows_a_fault_counts_for_little():
    setback = 1 + 0.3 * np.sin(2 * np.pi * HOURS / 24)
    assert bands_of(RUNS[0] * setback + 0.1 * np.random.default_rng(1).normal(size=len(TIMES)))[-1].weight < 0.1


@pytest.mark.slow
@pytest.mark.parametrize("keep", [0, 0.96])
def test_readings_without_noise_under_smooth_weather_hold_the_truth(keep):
    air = pd.Series(8 + 5 * np.sin(HOURS / 37) - 3 * np.cos(2 * np.pi * HOURS / 24), TIMES)
    readings, theta = 0.5 + 0.21 * (14 - air.ewm(alpha=1 - keep, adjust=False).mean()).clip(0), THETA.iloc[:, :2]
    runs = [0.5 + loss * (balance - air).clip(0) for loss, balance in theta.to_numpy()]
    table = calibrate_intervals(readings, theta, runs, inputs=air.to_frame("air")).summary().loc[theta.columns]
    assert (abs(table["mean"] - [0.21, 14]) < 2.5 * table["sd"]).all()


def test_readings_that_were_spread_evenly_add_nothing():
    assert bands_of(HOURS // 168 + 1.0) == []
    assert [band.name for band in bands_of(RUNS[0, ::24].repeat(24))] == ["day"]


def test_the_hours_can_be_the_latest_alone():
    none = np.empty((len(TIMES), 0))
    days, hours = find_bands(TIMES, HOURS // 168, READINGS.to_numpy(), RUNS, none, none, 3, latest=240)
    assert len(days.scale) == 56
    np.testing.assert_allclose(hours.discrepancy.process.days, hours_of(TIMES)[-240:] / 24)


def test_a_parameter_that_moves_only_the_level_gets_nothing_from_the_bands():
    assert bands_of(READINGS.to_numpy(), RUNS[0] + np.linspace(0, 1, 10)[:, None]) == []


@pytest.mark.parametrize("zone", ["Europe/London", "America/Denver", "Australia/Sydney", "Asia/Kolkata"])
def test_standard_time_has_no_jump(zone):
    hours = pd.date_range("2023-01-01", "2024-01-01", freq="h", tz=zone)
    standard = standard_time(hours)
    assert standard.diff()[1:].nunique() == 1
    winter = hours.month == (7 if "Australia" in zone else 1)
    assert (standard == hours.tz_localize(None))[winter].all()
    assert (standard_time(hours[hours.hour == 0]).hour == 0).all()


@pytest.fixture(scope="module")
def result():
    readings = READINGS.mask((HOURS % 97 == 0) | (HOURS // 24 == 20) | (HOURS // 24 >= 42))
    inputs = pd.DataFrame({"air": AIR, "light": np.where(HOURS % 101 == 0, np.nan, SUN)})
    order = np.random.default_rng(0).permutation(len(TIMES))
    return calibrate_intervals(readings.iloc[order], THETA, RUNS[:, order], inputs=inputs.iloc[order])


def test_parameters_and_discrepancy_are_recovered(result):
    table = result.summary()
    assert result.converged
    for name, value in TRUE.items():
        assert abs(table.loc[name, "mean"] - value) < 2.5 * table.loc[name, "sd"]
        assert table.loc[name, "sd"] < 0.5 * THETA[name].std()
    assert result.fitted["scaled"].mean() == pytest.approx(result.fitted["measured"].mean(), rel=0.02)
    habit = pd.Series(EVENINGS, standard_time(TIMES))[result.fitted.index] > 0
    assert result.fitted["delta"][habit].mean() - result.fitted["delta"][~habit].mean() == pytest.approx(0.5, abs=0.1)


def test_days_without_readings_are_forecast(result):
    days, weeks = result.forecast(), result.forecast("week")
    totals = READINGS.set_axis(standard_time(TIMES)).resample("D").sum()[days.index]
    assert weeks["days"].tolist() == [1, 7, 7]
    assert weeks["mean"].sum() == pytest.approx(days["mean"].sum())
    assert totals.between(days["q05"], days["q95"]).mean() >= 0.75
    assert days["sd"].mean() < 0.3 * totals.std()
    with pytest.raises(InputError, match="day, week, month"):
        result.forecast("year")


def test_result_is_stored_and_drawn(result, tmp_path):
    result.save(tmp_path / "fit")
    loaded = load(tmp_path / "fit")
    assert isinstance(loaded, IntervalCalibration)
    assert write_report(tmp_path / "fit").exists()
    pd.testing.assert_frame_equal(loaded.fitted, result.fitted, check_index_type=False)
    pd.testing.assert_frame_equal(loaded.summary(), result.summary())
    pd.testing.assert_frame_equal(loaded.forecast("week"), result.forecast("week"), check_index_type=False)
    assert loaded.weights == result.weights
    assert "Mon" in to_svg(loaded.plot_fit())
    assert "δ(t)" in to_svg(loaded.plot_discrepancy("2024-03-01", "2024-03-07"))
    assert "balance" in repr(loaded)


@pytest.mark.parametrize(
    ("readings", "runs", "message"),
    [
        (READINGS.to_numpy(), RUNS, "indexed by time"),
        (READINGS, RUNS.T, "a row for each"),
        (READINGS.set_axis(TIMES.floor("D")), RUNS, "daylight saving"),
        (READINGS.astype(object).mask(HOURS == 5, "n/a"), RUNS, "no finite number"),
        (READINGS, np.where(RUNS[3, 7] == RUNS, np.nan, RUNS), "Run 3"),
        (READINGS[::168], RUNS[:, ::168], "within a day"),
        (READINGS[:72], RUNS[:, :72], "3 days"),
    ],
)
def test_bad_input_is_named(readings, runs, message):
    with pytest.raises(InputError, match=message):
        calibrate_intervals(readings, THETA, runs)


def test_an_input_that_is_text_is_named():
    with pytest.raises(InputError, match="'day' at 2024-02-19"):
        calibrate_intervals(READINGS, THETA, RUNS, inputs=pd.DataFrame({"air": AIR, "day": TIMES.day_name()}))

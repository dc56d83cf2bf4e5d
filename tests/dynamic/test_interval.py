import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats
from scipy.stats import qmc
from sklearn.gaussian_process import kernels as sk

from calibration import load, write_report
from calibration.dynamic.interval import IntervalCalibration, calibrate_intervals
from calibration.dynamic.interval.bands import Band, find_bands, find_lags
from calibration.dynamic.interval.clock import hours_of, standard_time
from calibration.dynamic.interval.discrepancy import Discrepancy, Process, drift_covariance
from calibration.dynamic.interval.lags import Drivers
from calibration.dynamic.interval.likelihood import coordinates_density, density_arrays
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
DRIVERS = Drivers.of([(hours_of(TIMES), one) for one in (RUNS.mean(axis=0), AIR, SUN)], hours_of(TIMES))
EVENINGS = 0.5 * np.isin(TIMES.hour, [18, 19, 20]) - 0.0625
READINGS = pd.Series(heating(**TRUE) + EVENINGS + 0.1 * wander(RNG, 0.9) + 0.1 * RNG.normal(size=len(TIMES)), TIMES)


def bands_of(blocks, readings, runs, drivers=DRIVERS):
    return find_bands(TIMES, blocks, readings, runs, find_lags(TIMES, readings, runs, drivers))


def test_density_matches_naive_algebra_and_finite_differences():
    rng = np.random.default_rng(1)
    points, lengths = rng.uniform(-1, 1, (2, 15)), np.array([0.9, 1.4])
    hyper = np.r_[1.2, 1e-3, 0.0, 0.7, 0.4, lengths]
    bands = [Band(name, rng.normal(size=3), rng.normal(3, 3, (15, 3)), *[None] * 3) for name in ("day", "hour")]
    arrays = density_arrays(points, hyper, np.zeros(2), bands)
    p = np.array([0.2, -0.4, 1.1, 0.3, 0.5, 0.1, 0.6, 0.2, 0.05])

    kernel = 1.44 * sk.RBF(lengths) + 0.49 + 0.16 * sk.DotProduct(1e-12) + sk.WhiteKernel(1.44e-3)
    among, cross = kernel(points.T), kernel(points.T, p[None, :2])[:, 0]
    weights, expected = np.linalg.solve(among, cross), 0.0
    for band, (mimicry, decay, gain) in zip(bands, p[3:].reshape(2, 3), strict=True):
        mean, spread, scores = band.runs.mean(axis=0), band.runs.std(axis=0), []
        for i, rest in enumerate(~np.eye(15, dtype=bool)):
            w = np.linalg.solve(among[rest][:, rest], among[rest, i])
            scores.append(
                (band.runs[i] - mean - w @ (band.runs[rest] - mean)) ** 2 / (among[i, i] - w @ among[rest, i])
            )
        variance = 1 + p[2] ** 2 * (kernel(p[None, :2])[0, 0] - weights @ cross) * np.mean(scores, axis=0)
        variance += (mimicry * spread.max() * (spread / spread.max()) ** decay) ** 2 + (gain * mean) ** 2
        normal = stats.norm(p[2] * (mean + weights @ (band.runs - mean)), variance**0.5)
        expected += normal.logpdf(band.observed).sum()

    value, gradient = coordinates_density(p, *arrays)
    assert value == pytest.approx(expected, abs=1e-7)
    steps = 1e-6 * np.eye(len(p))
    slopes = [(coordinates_density(p + e, *arrays)[0] - coordinates_density(p - e, *arrays)[0]) / 2e-6 for e in steps]
    np.testing.assert_allclose(gradient, slopes, rtol=1e-5, atol=1e-7)


def test_whitening_matches_dense_algebra():
    rng, days = np.random.default_rng(2), np.sort(np.random.default_rng(2).uniform(0, 40, 30))
    regressors, apart = rng.normal(size=(30, 4)), np.abs(np.subtract.outer(days, days))
    cycle = np.cos(2 * np.pi * apart[..., None] * [1, 2, 3] / 7).mean(axis=2) * np.exp(-apart / 70)
    covariance = 0.36 * np.exp(-apart / 1.4) + 0.09 * cycle + 4 * drift_covariance(apart) + 0.36 * np.eye(30)
    covariance += regressors @ regressors.T
    process, y = Process.prior(days, 7, 2), rng.normal(size=30)
    white = Discrepancy(process, regressors, np.ones(30), 1000).whiten(np.eye(30))
    np.testing.assert_allclose(white.T @ white, np.linalg.inv(covariance), atol=1e-10)
    assert -process.misfit(np.zeros(6), y, regressors) == pytest.approx(
        stats.multivariate_normal(cov=covariance).logpdf(y)
    )


@pytest.mark.slow
def test_a_lasting_habit_is_not_evidence_at_every_repeat_and_a_spike_counts_for_little():
    rng, groups = np.random.default_rng(2), np.eye(24)[np.arange(1200) % 24]
    habit, passing, spike = groups @ rng.normal(size=24), rng.normal(size=1200), 30.0 * (np.arange(1200) == 500)
    process = Process.prior(np.arange(1200) / 24, 1, 0)
    fitted = Discrepancy.fit(process, habit + passing + spike, groups[:, :0], [groups, rng.normal(size=(1200, 5))])
    left = (fitted.whiten(np.column_stack([habit, passing, spike])) ** 2).sum(axis=0)
    assert left[0] == pytest.approx(24, rel=0.3)  # of some 1,200 before
    assert left[1] == pytest.approx(1200, rel=0.3)
    assert left[2] < 50  # of 900


@pytest.mark.parametrize("felt", [signal.lfilter([0.04], [1, -0.96], AIR - AIR[0]) + AIR[0], AIR[(HOURS - 6).clip(0)]])
def test_a_lag_that_the_simulator_lacks_is_no_evidence(felt):
    readings = heating(**TRUE, air=felt) + 0.1 * np.random.default_rng(1).normal(size=len(TIMES))
    runs, blocks = np.vstack([heating(**TRUE), RUNS]), HOURS // 168
    misses = [
        [band.observed - band.runs[0] for band in bands_of(blocks, readings, runs, drivers)]
        for drivers in (DRIVERS, Drivers.of([], hours_of(TIMES)))
    ]
    assert np.sqrt(np.mean(np.concatenate(misses[0]) ** 2)) < 1.7
    assert np.sqrt(np.mean(np.concatenate(misses[1]) ** 2)) > 3


def test_correlated_errors_give_coordinates_of_unit_variance():
    errors, blocks = [], np.arange(len(TIMES)) // 168
    for seed in (1, 2, 3):  # seed 0 made the weather
        rng = np.random.default_rng(seed)
        readings = RUNS[0] + 0.2 * wander(rng, 0.85) + 0.05 * rng.normal(size=len(TIMES))
        errors += [band.observed - band.runs[0] for band in bands_of(blocks, readings, RUNS)]
    assert len(errors) == 6
    assert 0.7 < np.concatenate(errors).std() < 1.4


def test_readings_that_were_spread_evenly_add_nothing():
    blocks = np.arange(len(TIMES)) // 168
    assert bands_of(blocks, blocks + 1.0, RUNS) == []
    assert [band.name for band in bands_of(blocks, RUNS[0, ::24].repeat(24), RUNS)] == ["day"]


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
    order = np.random.default_rng(0).permutation(len(TIMES))
    return calibrate_intervals(readings.iloc[order], THETA, RUNS[:, order], inputs=pd.DataFrame({"air": AIR[order]}))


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

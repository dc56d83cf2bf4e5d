import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats
from scipy.stats import qmc
from sklearn.gaussian_process import kernels as sk

from calibration import load, write_report
from calibration.dynamic.interval import IntervalCalibration, calibrate_intervals
from calibration.dynamic.interval.bands import Band, _without_habits, find_bands
from calibration.dynamic.interval.clock import standard_time
from calibration.dynamic.interval.likelihood import WEIGHTS, coordinates_density, density_arrays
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


def heating(loss, balance, sun):
    return 0.5 + np.logaddexp(0, 4 * (loss * (balance - AIR) - sun * SUN)) / 4


RUNS = np.array([heating(*row) for row in THETA.to_numpy()])
EVENINGS = 0.5 * np.isin(TIMES.hour, [18, 19, 20]) - 0.0625
READINGS = pd.Series(heating(**TRUE) + EVENINGS + 0.1 * wander(RNG, 0.9) + 0.1 * RNG.normal(size=len(TIMES)), TIMES)


def test_density_matches_naive_algebra_and_finite_differences():
    rng = np.random.default_rng(1)
    points, lengths = rng.uniform(-1, 1, (2, 15)), np.array([0.9, 1.4])
    hyper = np.r_[1.2, 1e-3, 0.0, 0.7, 0.4, lengths]
    bands = [Band(name, rng.normal(size=3), rng.normal(3, 3, (15, 3)), *[None] * 4) for name in WEIGHTS]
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
        expected += WEIGHTS[band.name] * normal.logpdf(band.observed).sum()

    value, gradient = coordinates_density(p, *arrays)
    assert value == pytest.approx(expected, abs=1e-7)
    steps = 1e-6 * np.eye(len(p))
    slopes = [(coordinates_density(p + e, *arrays)[0] - coordinates_density(p - e, *arrays)[0]) / 2e-6 for e in steps]
    np.testing.assert_allclose(gradient, slopes, rtol=1e-5, atol=1e-7)


def test_a_lasting_habit_is_not_evidence_at_every_repeat():
    rng, groups = np.random.default_rng(2), np.eye(24)[np.arange(2400) % 24]
    habit, passing = groups @ rng.normal(size=24), rng.normal(size=2400)
    left = _without_habits((habit + passing)[:, None], np.column_stack([habit, passing]), groups)
    assert (left[:, 0] ** 2).sum() == pytest.approx(24, rel=0.2)  # of some 2,400 before
    assert (left[:, 1] ** 2).sum() == pytest.approx((passing**2).sum(), rel=0.02)


def test_correlated_errors_give_coordinates_of_unit_variance():
    errors, blocks = [], np.arange(len(TIMES)) // 168
    for seed in (1, 2, 3):  # seed 0 made the weather
        rng = np.random.default_rng(seed)
        readings = RUNS[0] + 0.2 * wander(rng, 0.85) + 0.05 * rng.normal(size=len(TIMES))
        errors += [band.observed - band.runs[0] for band in find_bands(TIMES, blocks, readings, RUNS)]
    assert len(errors) == 6
    assert 0.7 < np.concatenate(errors).std() < 1.4


def test_readings_that_were_spread_evenly_add_nothing():
    blocks = np.arange(len(TIMES)) // 168
    assert find_bands(TIMES, blocks, blocks + 1.0, RUNS) == []
    assert [band.name for band in find_bands(TIMES, blocks, RUNS[0, ::24].repeat(24), RUNS)] == ["day"]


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
    readings = READINGS.mask((HOURS % 97 == 0) | (HOURS // 24 == 20))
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


def test_result_is_stored_and_drawn(result, tmp_path):
    result.save(tmp_path / "fit")
    loaded = load(tmp_path / "fit")
    assert isinstance(loaded, IntervalCalibration)
    assert write_report(tmp_path / "fit").exists()
    pd.testing.assert_frame_equal(loaded.fitted, result.fitted, check_index_type=False)
    pd.testing.assert_frame_equal(loaded.summary(), result.summary())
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

"""Long and mixed outputs, and designs that vary inputs as well as parameters."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.stats import qmc

import calibration as koh
from calibration.koh.algebra import likelihood
from calibration.koh.meter import Meter
from calibration.koh.tables.reading import read_meter

TIMES = np.linspace(0, 1, 150)


def swing(time, load, damping, stiffness):
    return 2 + load * np.exp(-2 * damping * time) * np.cos((2 + 3 * stiffness) * time)


def design(count, seed=0):
    cube = qmc.LatinHypercube(3, rng=seed).random(count) + np.array([0.5, 0, 0])
    table = pd.DataFrame(cube, columns=["load", "damping", "stiffness"]).merge(pd.DataFrame({"time": TIMES}), "cross")
    return table.assign(y=swing(**table))


@pytest.fixture(scope="module")
def seen():
    """Two loads that were never run, at times that were never reported, with an effect of the angle on top."""
    table = pd.MultiIndex.from_product([[0.8, 1.3], [0.11, 0.47, 0.83], [0, 1, 2]], names=["load", "time", "angle"])
    table = table.to_frame(False)
    noise = np.random.default_rng(0).normal(0, 0.003, len(table))
    y = swing(table["time"], table["load"], 0.4, 0.6) + 0.03 * (table["angle"] - 1) + noise
    return table.assign(y=y)[["y", "load", "time", "angle"]]


@pytest.fixture(scope="module")
def fitted(seen):
    return koh.calibrate(seen, design(40), extra_inputs=["angle"], priors={"rho": 1}, chains=2)


def test_a_design_that_varies_an_input_is_a_grid_whatever_its_order(seen):
    data, notes = read_meter(
        Meter("z", seen, design(40).sample(frac=1, random_state=0), extra_inputs=["Angle"]), "", "matern52"
    )
    assert (data.y.shape, data.run_x.shape, data.emulator, notes) == ((40, 150), (40, 1), "basis", [])
    assert (data.inputs, data.delta_inputs) == (["time", "load", "angle"], ["load", "time", "angle"])
    np.testing.assert_allclose(data.y, swing(TIMES, data.run_x, *data.theta.T[..., None]))


def test_the_truth_is_found_and_the_discrepancy_takes_the_input_that_only_it_sees(fitted, tmp_path):
    table = fitted.summary()
    assert fitted.converged
    assert (table["q05"] < [0.4, 0.6]).all() and (table["q95"] > [0.4, 0.6]).all() and (table["sd"] < 0.1).all()
    fitted.save(tmp_path / "result")
    delta = koh.load(tmp_path / "result").predict({"load": 1.0, "time": 0.5, "angle": [0, 2]}, draws=200).delta
    assert np.mean(delta @ [-1, 1]) == pytest.approx(0.06, abs=0.01)


def test_runs_that_were_never_seen_are_predicted_with_honest_bands(fitted):
    emulator, scores, errors = fitted.emulator(), [], []
    for _, run in design(30, seed=1).groupby("load"):
        some = run.iloc[10::20].assign(time=lambda table: table["time"] + 0.002)
        mean, sd = emulator.predict(some[:1], some)
        errors.append(mean[0] - swing(**some.drop(columns="y")).to_numpy())
        scores.append(errors[-1] / sd[0])
    assert np.std(errors) < 0.01
    assert 0.8 < np.mean(np.abs(scores) < 1.645) < 0.99


def test_the_compiled_likelihood_matches_scipy_and_finite_differences(fitted):
    emulator, rest = fitted.emulator(), np.array([1.02, 1e-4, 0.05, 0.5, 0.4, 1.5])
    data, arrays, theta = emulator.data, emulator.arrays().values(), np.array([0.3, 0.7])
    point = np.r_[(theta - data.centre) / data.half_range, rest]
    value, gradient = likelihood.basis(point, *arrays)

    (mean,), (covariance,) = emulator.eta(theta[None], data.x)
    x = data.observations[data.delta_inputs].to_numpy() / rest[3:]
    delta = rest[2] ** 2 * np.exp(-0.5 * ((x[:, None] - x) ** 2).sum(axis=2))
    total = rest[0] ** 2 * covariance + delta + rest[1] * np.eye(len(x))
    assert value == pytest.approx(stats.multivariate_normal.logpdf(data.z, rest[0] * mean, total), rel=1e-6)
    ends = [[likelihood.basis(point + sign * h, *arrays)[0] for h in np.diag(1e-3 * point)] for sign in (1, -1)]
    np.testing.assert_allclose(gradient * point, np.subtract(*ends) / 2e-3, rtol=2e-3, atol=2e-3)


def test_mixed_outputs_each_get_an_error_of_their_own_size():
    rng, sizes = np.random.default_rng(0), np.array([1e-3, 40, 0.2, 3e4])
    theta = rng.random((260, 2))
    y = sizes * (np.sin(theta @ [[1, 2, 3, 1], [2, -1, 1, 1]]) + [0.01, 0.1, 0.03, 0.002] * rng.normal(size=(260, 4)))
    table = pd.DataFrame(theta, columns=["a", "b"])
    runs = table[:100].merge(pd.DataFrame({"feature": range(4)}), "cross").assign(y=y[:100].ravel())
    mean, sd = koh.emulate(runs, "y", ["feature"]).predict(table[100:])
    np.testing.assert_allclose(np.std((mean - y[100:]) / sd, axis=0), 1, atol=0.25)


def test_many_runs_are_all_fitted_though_kernels_are_centred_on_few():
    rng = np.random.default_rng(0)
    theta, noise = pd.DataFrame(rng.random((700, 2)), columns=["a", "b"]), rng.normal(0, 0.1, (700, 2))
    clean = np.sin(theta.to_numpy() @ [[3, 1], [1, -2]])
    runs = theta.merge(pd.DataFrame({"x": [0.0, 0.5]}), "cross").assign(y=(clean + noise).ravel())
    emulator = koh.emulate(runs, "y", ["x"], basis=True)
    mean, sd = emulator.predict(theta)
    assert np.std(mean - clean) < 0.02
    assert sd.mean() == pytest.approx(0.1, rel=0.07)

"""Prediction at many x, against the algebra that forms their whole covariance."""

import numpy as np
import pandas as pd
import pymc as pm
import pytest

from calibration.backend.graph import INTERPRETED
from calibration.koh.emulators.kernel import KernelEmulator
from calibration.koh.posterior import extension
from calibration.koh.posterior.conditioning import predict
from tests.koh.test_algebra import random_case, repeated


@pytest.mark.parametrize(
    ("code", "kernel", "nugget", "low_rank"),
    [
        (0.0, pm.gp.cov.ExpQuad, 1e-3, True),
        (0.0, pm.gp.cov.ExpQuad, 1e-9, True),
        (3.0, pm.gp.cov.Matern32, 1e-6, False),
    ],
)
def test_the_root_gives_the_kernel_within_the_tolerance(code, kernel, nugget, low_rank):
    points, lengths = np.random.default_rng(0).random((2, 400)), np.array([0.4, 0.9])
    root, rest = extension._root(points, 10, lengths, code, nugget)
    expected = kernel(2, ls=lengths)(points.T).eval(mode=INTERPRETED) + nugget * np.eye(400)
    found = root.T @ root + np.diag(rest**2)
    assert (len(root) < 100) == low_rank
    np.testing.assert_allclose(found, expected, rtol=0, atol=extension.TOLERANCE + 0.01 * nugget)
    np.testing.assert_allclose(found[:10], expected[:10], rtol=0, atol=1e-9)
    np.testing.assert_allclose(np.diag(found), np.diag(expected), rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    ("layout", "rank", "conditioned"),
    [("grid", 0, True), ("elsewhere", 1, True), ("dense", 0, True), ("grid", 0, False)],
)
def test_extended_draws_have_the_joint_distribution_of_direct_ones(layout, rank, conditioned, monkeypatch):
    data, values = random_case(5, layout, rank=rank)
    spread = np.random.default_rng(0).uniform(-7, 7, (max(len(data.sites), 20), len(data.inputs)))
    x, count = pd.DataFrame(np.vstack([data.sites[:1], spread[:1], spread]), columns=data.inputs), 5000
    # Two halves with hyperparameters of their own, so that a draw given another's would show.
    draws = repeated(data, values, count)
    for name in ("theta", "eta_length_x", "delta_length", "delta_sd", "eta_nugget_x"):
        draws.values[name][count // 2 :] *= 2
    direct = predict(draws, x, count, 0, conditioned)
    monkeypatch.setattr(extension, "MANY", 0)
    extended = predict(draws, x, count, 0, conditioned)

    assert not np.allclose(direct.eta, extended.eta)
    np.testing.assert_allclose(extended.eta[:, 1], extended.eta[:, 2])
    halves = (np.split(np.hstack([each.eta, each.delta, each.observation]), 2) for each in (direct, extended))
    for expected, found in zip(*halves, strict=True):
        sds = expected.std(axis=0)
        np.testing.assert_allclose((found - expected).mean(axis=0) / sds, 0, atol=0.13)
        np.testing.assert_allclose((np.cov(found.T) - np.cov(expected.T)) / np.outer(sds, sds), 0, atol=0.18)


@pytest.mark.parametrize("layout", ["grid", "dense"])
def test_the_emulator_predicts_many_points_as_its_moments_say(layout):
    data, values = random_case(3, layout)
    x = pd.DataFrame(np.random.default_rng(0).uniform(-6, 6, (70, len(data.inputs))), columns=data.inputs)
    emulator, theta = KernelEmulator(data, values), pd.DataFrame(data.theta[:3] + 0.2, columns=data.parameters)
    mean, covariance = emulator.moments(theta, x)
    np.testing.assert_allclose(emulator.predict(theta, x), [mean, np.einsum("dii->di", covariance) ** 0.5])

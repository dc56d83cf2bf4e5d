from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import calibration as koh
from calibration.dynamic.greybox.bias import with_biases
from calibration.dynamic.greybox.model import mode
from calibration.dynamic.greybox.priors import scaled_priors
from calibration.dynamic.greybox.problem import Problem
from simulators.networks import NETWORKS

TRUTH = {"R": 0.01, "C": 4e6, "A": 2.0}
SECONDS = 3600.0 * np.arange(24 * 20)
HOUR, DAY = SECONDS / 3600 % 24, (SECONDS // 86400).astype(int)


def table(gains, power=2500.0):
    rng = np.random.default_rng(0)
    sun = 400 * rng.uniform(0.2, 1, 20)[DAY] * np.cos((HOUR - 12) / 8 * np.pi).clip(0) * (abs(HOUR - 12) < 4)
    outdoor, heating = 5 + 5 * np.sin(SECONDS / 2e5), power * (HOUR >= 6) * (HOUR < 20)
    indoor = NETWORKS["1R1C"].simulate(TRUTH, SECONDS, outdoor, heating + gains(sun), sun, start=20)[:, 0]
    indoor += rng.normal(0, 0.02, len(indoor))
    return pd.DataFrame({"time": SECONDS, "indoor": indoor, "outdoor": outdoor, "heating": heating, "solar": sun})


def fitted(gains, name, power=2500.0):
    """A parameter's log error as the log shows it and as corrected, and the sd of the correction."""
    log = koh.read_log(table(gains, power), solar="solar")
    model = koh.network_model(log, "1R1C", hold="zero", latent_force=True, steady_power=True)
    problem, values = model.problem, mode(model)
    true, shown = problem.named(values), problem.named(problem.shown(values, list(problem.priors)))
    sd = np.linalg.norm([loadings[name] for loadings in problem.biases.values()])
    return np.log(shown[name] / TRUTH[name]), np.log(true[name] / TRUTH[name]), sd


def test_gains_that_start_with_the_heating_widen_the_capacity_s_range():
    shown, corrected, sd = fitted(lambda _: 400.0 * (HOUR >= 6) * (HOUR < 20), "C")
    assert shown < -0.08
    assert abs(corrected) < min(-shown, 3 * sd)


def test_days_at_home_widen_the_aperture_s_range():
    at_home, power = np.random.default_rng(1).normal([0, 2500], [0.5, 500], (20, 2))[DAY].T
    assert fitted(lambda sun: at_home * sun, "A", power)[2] > 0.03 > 3 * fitted(lambda sun: 0 * sun, "A", power)[2]


def test_a_held_parameter_passes_its_uncertainty_to_the_factors():
    log, network = koh.read_log(table(lambda sun: -TRUTH["A"] * sun)), NETWORKS["1R1C"]
    problem = Problem(log, network, "zero", None, scaled_priors(log, network, None, {}, {"noise_indoor": 0}))
    problem = replace(problem, priors={**problem.priors, "radiator_share": koh.Prior.normal(0, 1)})
    values = np.array([TRUTH["R"], TRUTH["C"], 0, 0.02, 0])
    assert not with_biases(problem, values, []).biases

    def log_density(point):
        return problem.filter(np.r_[np.exp(point[:2]), 0, 0.02, point[2]]).log_likelihood

    steps, at = 1e-4 * np.eye(3), np.r_[np.log(values[:2]), 0]
    signs = [(1, 1), (1, -1), (-1, 1), (-1, -1)]
    curvature = -np.array(
        [[sum(i * j * log_density(at + i * a + j * b) for i, j in signs) / 4e-8 for a in steps] for b in steps]
    )
    added = np.linalg.inv(curvature)[1, 1] - np.linalg.inv(curvature[:2, :2])[1, 1]
    held = with_biases(problem, values, ["radiator_share"])
    assert held.priors["radiator_share"] == 0
    assert held.biases["bias_1"]["C"] ** 2 == pytest.approx(added, rel=0.1)

from dataclasses import replace

import numpy as np
import pandas as pd
import pytensor.tensor as pt
import pytest
from hypothesis import given
from hypothesis import strategies as st

import calibration as koh
from calibration.backend.graph import INTERPRETED
from calibration.dynamic.greybox.coordinates import coordinates, steady_state
from calibration.dynamic.greybox.priors import scaled_priors
from calibration.dynamic.greybox.problem import Problem
from simulators.networks import NETWORKS

HOURS = np.arange(48.0)
TABLE = {"time": 3600 * HOURS, "indoor": 20 + np.sin(HOURS), "outdoor": 5.0, "heating": 2000.0, "solar": HOURS}


def problem(name, force=None, solar="solar"):
    log, network = koh.read_log(pd.DataFrame(TABLE), solar=solar), NETWORKS[name]
    return Problem(log, network, "zero", force, scaled_priors(log, network, force, {}, {}))


def test_a_plain_chain_of_resistances_needs_no_map():
    assert coordinates(problem("2R2C", solar=None)) is None


def test_the_map_is_inverted_and_leaves_the_prior_as_it_is():
    plain = problem("3R2C", koh.LatentForce(harmonics=0))
    biases = {"bias_1": {"Ri": 0.1, "Ai": -0.2, "gain_mean": 50.0}}
    biased = replace(plain, priors={**plain.priors, "bias_1": koh.Prior.lognormal(1.2, np.e)}, biases=biases)
    transform, size = coordinates(biased), len(biased.free)
    value, point = pt.tensor(shape=(size,)), np.random.default_rng(0).normal(size=size)
    scores = transform.backward(value)
    outputs = [scores, transform.forward(scores), transform.log_jac_det(value).sum()]
    found, again, log_volume = (output.eval({value: point}, mode=INTERPRETED) for output in outputs)
    jacobian = [(scores.eval({value: point + e}, mode=INTERPRETED) - found) / 1e-7 for e in 1e-7 * np.eye(size)]
    assert {*np.array([*biased.free])[found != point]} == {"Ro", "Ri", "Rv", "Cw", "Aw", "Ai", "sensor_sd", "gain_mean"}
    np.testing.assert_allclose(again, point)
    assert np.linalg.slogdet(jacobian)[1] == pytest.approx(log_volume, abs=1e-5)


@given(st.integers(0, 10**6), st.integers(1, 5))
def test_the_steady_state_solves_the_heat_balance(seed, count):
    rng, nodes = np.random.default_rng(seed), ["outdoor", "indoor", *"abcd"][: count + 1]
    links = [(nodes[k], nodes[rng.integers(k)]) for k in range(1, count + 1)]
    links += [rng.choice(nodes, 2, replace=False).tolist() for _ in range(count)]
    network = koh.Network({node: f"C{node}" for node in nodes[1:]}, {f"R{k}": ends for k, ends in enumerate(links)})
    values = {name: rng.uniform(0.5, 2) for name in network.parameters}
    loss, shares = steady_state(network, values)
    assert loss == pytest.approx(network.heat_loss_coefficient(values))
    for node in network.nodes:
        settled = -np.linalg.solve(*replace(network, heated=node).matrices(values))
        assert shares[node] == pytest.approx(loss * settled[0, 1])

from types import SimpleNamespace

import numpy as np
import pytensor.tensor as pt
import pytest

from calibration.backend.graph import INTERPRETED
from calibration.dynamic.greybox.coordinates import coordinates
from simulators.networks import NETWORKS

FREE = ["Ro", "Ri", "Rv", "Aw", "Ai"]


def test_a_plain_chain_of_resistances_needs_no_map():
    assert coordinates(SimpleNamespace(network=NETWORKS["2R2C"], latent=None), FREE) is None


@pytest.mark.parametrize(
    ("network", "latent", "moved"),
    [("3R2C", False, ["Ro", "Rv"]), ("3R2C", True, ["Ro", "Rv", "Aw", "Ai"]), ("2R2C", True, ["Aw", "Ai"])],
)
def test_the_map_is_inverted_and_leaves_the_prior_as_it_is(network, latent, moved):
    transform = coordinates(SimpleNamespace(network=NETWORKS[network], latent=latent), FREE)
    value, point = pt.tensor(shape=(5,)), np.array([0.3, -1.2, 0.8, -4.0, 9.0])
    scores = transform.backward(value)
    rows = pt.stack([pt.grad(scores[k], value) for k in range(5)])
    outputs = [scores, transform.forward(scores), rows, transform.log_jac_det(value).sum()]
    found, again, jacobian, log_volume = (output.eval({value: point}, mode=INTERPRETED) for output in outputs)
    assert np.array(FREE)[found != point].tolist() == moved
    np.testing.assert_allclose(again, point)
    assert np.linalg.slogdet(jacobian)[1] == pytest.approx(log_volume, abs=1e-12)

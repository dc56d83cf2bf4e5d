import numpy as np
import pytest
from arviz_stats.base import array_stats
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

from calibration.sampling.diagnostics import mixing


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(2, 5), st.integers(8, 301), st.floats(-0.9, 0.99), st.integers(0, 2**31))
def test_diagnostics_are_those_of_arviz(chains, length, memory, seed):
    rng = np.random.default_rng(seed)
    draws = lfilter([1], [1, -memory], rng.standard_normal((chains, length, 4)), axis=1)
    draws[..., 1] = draws[:, np.sort(rng.integers(length, size=length)), 1]  # ties, as rejected steps leave them
    draws[0, :, 2] += 3
    draws[0, :, 3] *= 4
    axes = {"chain_axis": 0, "draw_axis": 1}
    bulk, tail, r_hat = mixing(draws)
    assert bulk == pytest.approx(array_stats.ess(draws, **axes))
    assert tail == pytest.approx(array_stats.ess(draws, method="tail", prob=(0.05, 0.95), **axes))
    assert r_hat == pytest.approx(array_stats.rhat(draws, **axes))


def test_a_stuck_or_missing_variable_has_no_r_hat():
    draws = np.random.default_rng(0).standard_normal((1, 100, 3))
    draws[..., 0], draws[0, 7, 1] = 2.0, np.nan
    assert np.isnan(mixing(draws).r_hat).tolist() == [True, True, False]

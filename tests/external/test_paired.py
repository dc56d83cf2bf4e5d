import numpy as np
import pandas as pd
import pytest

from calibration.audit.savings.emulation import emulate
from simulators.errors import InputError


@pytest.fixture(scope="module")
def cases():
    return pd.DataFrame(np.random.default_rng(0).normal(1, 0.15, (1000, 4)), columns=list("abcd")).assign(fixed=3.0)


def results(rows):
    a, b, c, d = (rows[name] for name in "abcd")
    columns = {"product": 900 * a * b / c, "crossing": 100 * (a - 1) * b, "rough": 50 + np.sin(40 * d), "none": 0 * a}
    return pd.DataFrame(columns | {"same": columns["product"]})


def test_a_dozen_runs_give_the_distribution_of_all_and_own_up_to_what_they_miss(cases):
    asked = []
    emulated, exact = emulate(lambda rows: asked.append(len(rows)) or results(rows), cases, seed=0), results(cases)
    assert asked == [12]
    for name in ("product", "crossing"):
        ends = [0.05, 0.5, 0.95]
        np.testing.assert_allclose(
            emulated[name].quantile(ends), exact[name].quantile(ends), atol=0.15 * exact[name].std()
        )
    assert emulated["rough"].std() > 0.8 * exact["rough"].std()
    assert not emulated["none"].any() and emulated["same"].equals(emulated["product"])
    assert emulated.equals(emulate(results, cases, seed=0))


def test_failed_pairs_are_left_out_and_too_many_stop_the_study(cases):
    def failing(count):
        return lambda rows: results(rows).mask(pd.Series(np.arange(len(rows)) < count, rows.index), axis=0)

    assert emulate(failing(1), cases, seed=0).notna().all(axis=None)
    with pytest.raises(InputError, match="Only 4 of 12"):
        emulate(failing(8), cases, seed=0)


def test_a_saving_that_stops_at_zero_is_never_emulated_below_it(cases):
    def kinked(rows):
        return pd.DataFrame({"saved": 1000 * (rows["a"] - 1).clip(lower=0) - 1e-4 * rows["b"]})

    assert emulate(kinked, cases, seed=0)["saved"].min() == 0

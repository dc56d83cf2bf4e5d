import numpy as np
import pandas as pd
import pytest
from SALib.analyze import morris
from scipy.stats import qmc

from calibration import InputError, Prior, checks, emulate
from calibration.checks.parameters.screening import LEVELS, elementary_effects, trajectories

RANGES = dict.fromkeys("abc", (-np.pi, np.pi))
ISHIGAMI = pd.DataFrame({"first": [0.3139, 0.4424, 0], "total": [0.5576, 0.4424, 0.2437]}, list("abc"))


def ishigami(t):
    return np.sin(t["a"]) + 7 * np.sin(t["b"]) ** 2 + 0.1 * t["c"] ** 4 * np.sin(t["a"])


@pytest.mark.parametrize("emulated", [False, True])
def test_sobol_indices_of_the_ishigami_function(emulated):
    design = pd.DataFrame(np.pi * (2 * qmc.Sobol(3, rng=0).random(256) - 1), columns=list(RANGES))
    check = checks.screen(emulate(design.assign(y=ishigami), "y") if emulated else ishigami, RANGES)
    np.testing.assert_allclose(check.table.loc[list("abc"), ["first", "total"]], ISHIGAMI, atol=0.02)
    assert check.verdict == "pass" and check.table["mu_star"].min() > 0.5


def test_morris_effects_agree_with_salib():
    paths = trajectories(3, np.random.default_rng(0))
    points = paths.reshape(-1, 3)
    output = ishigami(pd.DataFrame(2 * np.pi * points - np.pi, columns=list("abc"))).to_numpy()
    effects = elementary_effects(paths, output.reshape(len(paths), 4, 1))[..., 0]
    problem = {"num_vars": 3, "names": list("abc"), "bounds": [[0, 1]] * 3}
    theirs = morris.analyze(problem, points, output, num_levels=LEVELS, seed=1)
    np.testing.assert_allclose(np.abs(effects).mean(axis=0), theirs["mu_star"])
    np.testing.assert_allclose(effects.std(axis=0, ddof=1), theirs["sigma"])


def test_an_idle_parameter_is_named_and_a_constant_period_does_no_harm():
    def model(t):
        return np.column_stack([2 * t["a"], t["b"], np.ones(len(t))])

    check = checks.screen(model, dict.fromkeys(["a", "b", "idle"], Prior.normal(0, 1)))
    np.testing.assert_allclose(check.table["total"], [0.8, 0.2, 0], atol=0.01)
    assert check.table.loc["a", "mu_star"] == pytest.approx(2 * check.table.loc["b", "mu_star"])
    assert (check.verdict, len(check.plot().axes)) == ("note", 2)
    assert "each of: idle." in check.sentence


def test_one_parameter():
    assert checks.screen(lambda t: t["a"] ** 2, {"a": (0, 1)}).table["total"].iloc[0] == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(
    ("model", "priors", "message"),
    [(ishigami, None, "give a prior"), (lambda t: t["a"] * np.nan, RANGES, "finite"), (lambda t: 0 * t, RANGES, "No ")],
)
def test_what_cannot_be_screened_is_refused(model, priors, message):
    with pytest.raises(InputError, match=message):
        checks.screen(model, priors)

import json

import numpy as np
import pymc as pm
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from calibration.priors import as_prior
from simulators.errors import InputError
from simulators.priors import Prior

LEVELS = np.array([0.001, 0.05, 0.4, 0.9, 0.999])
PAIRS = [
    (Prior.uniform(2, 5), stats.uniform(2, 3)),
    (Prior.triangular(0, 1, 4), stats.triang(0.25, 0, 4)),
    (Prior.triangular(0, 0, 4), stats.triang(0, 0, 4)),
    (Prior.triangular(0, 4, 4), stats.triang(1, 0, 4)),
    (Prior.normal(1, 2).cut(0, 4), stats.truncnorm(-0.5, 1.5, 1, 2)),
    (Prior.lognormal(3, 1.5), stats.lognorm(np.log(1.5), scale=3)),
]


@pytest.mark.parametrize(("prior", "theirs"), PAIRS)
def test_priors_match_scipy(prior, theirs):
    values = theirs.ppf(LEVELS)
    np.testing.assert_allclose(prior.quantile(LEVELS), values)
    np.testing.assert_allclose(prior.cdf(values), LEVELS)
    assert (prior.mean, prior.sd) == pytest.approx((theirs.mean(), theirs.std()), rel=1e-4)
    assert Prior.from_json(json.loads(json.dumps(prior.to_json(), allow_nan=False))) == prior


@given(st.sampled_from([prior for prior, _ in PAIRS]), st.floats(0.01, 0.45), st.floats(0.55, 0.99))
def test_a_cut_keeps_the_shape_between_its_ends(prior, start, stop):
    cut = prior.cut(*prior.quantile([start, stop]))
    np.testing.assert_allclose(cut.quantile(LEVELS), prior.quantile(start + LEVELS * (stop - start)))


@pytest.mark.parametrize(
    ("distribution", "theirs"),
    [(pm.Gamma.dist(2, 4), stats.gamma(2, scale=0.25)), (pm.HalfCauchy.dist(5), stats.halfcauchy(0, 5))],
)
def test_a_pymc_distribution_is_tabulated(distribution, theirs):
    np.testing.assert_allclose(as_prior(distribution).cdf(theirs.ppf(LEVELS)), LEVELS, atol=2e-4)


@pytest.mark.parametrize(
    "make",
    [
        lambda: Prior.uniform(2, 1),
        lambda: Prior.triangular(0, 5, 4),
        lambda: Prior.normal(np.nan, 1),
        lambda: Prior.lognormal(1, 0.3),
        lambda: Prior.uniform(0, 1).cut(2, 3),
        lambda: as_prior(pm.Poisson.dist(2)),
    ],
)
def test_impossible_priors_are_refused(make):
    with pytest.raises(InputError, match="prior"):
        make()


@given(st.sampled_from([prior for prior, _ in PAIRS]), st.floats(0.1, 10), st.sampled_from([0, 32, -17.8]))
def test_a_prior_in_another_unit_has_the_same_quantiles(prior, scale, shift):
    expected = shift + scale * prior.quantile(LEVELS)
    np.testing.assert_allclose(prior.rescaled(scale, shift).quantile(LEVELS), expected, atol=1e-3 * scale)

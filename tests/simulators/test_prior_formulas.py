import numpy as np
import pytest
from scipy import stats

from simulators.priors import Prior


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("prior", "theirs"),
    [
        (Prior.uniform(-1, 3), stats.uniform(-1, 4)),
        (Prior.normal(2, 0.5), stats.norm(2, 0.5)),
        (Prior.lognormal(0.4, 1.8), stats.lognorm(np.log(1.8), scale=0.4)),
        *((Prior.triangular(1, 1 + 4 * c, 5), stats.triang(c, 1, 4)) for c in (0, 0.3, 1)),
    ],
)
def test_each_family_is_scipys(prior, theirs):
    values, levels = np.r_[-np.inf, np.linspace(-2, 6, 33), np.inf], np.r_[0, 1e-9, np.linspace(0.01, 0.99, 15), 1]
    np.testing.assert_allclose(prior.cdf(values), theirs.cdf(values), atol=1e-12)
    np.testing.assert_allclose(prior.quantile(levels), theirs.ppf(levels), rtol=1e-9)
    assert isinstance(prior.quantile(0.5), float) and isinstance(prior.cdf(2), float)

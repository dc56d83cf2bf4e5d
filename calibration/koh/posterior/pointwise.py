"""The distribution of each observation given all the others, for each draw.

Weighting the draws by the inverse of its density takes that observation out of the posterior, with no new fit.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from calibration.koh.posterior.conditioning import Draws

_LOG_FACTORS = np.arange(-3.5, 16, 0.5)
"""The noise factors at which a heavy tail is integrated. The trapezoid rule errs by about 10⁻⁵ for 4 degrees."""


@dataclass(frozen=True, eq=False)
class Conditionals:
    """A mixture of normals for each draw and observation. With normal noise, the mixture has one part.

    Attributes:
        means: (parts, draws, o).
        sds: (parts, draws, o).
        weights: (parts,).
    """

    means: np.ndarray
    sds: np.ndarray
    weights: np.ndarray

    def log_density(self, z: np.ndarray) -> np.ndarray:
        logs = -0.5 * ((z - self.means) / self.sds) ** 2 - np.log(np.sqrt(2 * np.pi) * self.sds)
        return special.logsumexp(logs, axis=0, b=self.weights[:, None, None])

    def cdf(self, z: np.ndarray) -> np.ndarray:
        return np.tensordot(self.weights, special.ndtr((z - self.means) / self.sds), 1)

    @property
    def mean(self) -> np.ndarray:
        return np.tensordot(self.weights, self.means, 1)

    @property
    def variance(self) -> np.ndarray:
        return np.tensordot(self.weights, self.sds**2 + (self.means - self.mean) ** 2, 1)

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        part = rng.choice(len(self.weights), (1, *self.means.shape[1:]), p=self.weights)
        return rng.normal(np.take_along_axis(self.means, part, 0), np.take_along_axis(self.sds, part, 0))[0]


def conditionals(draws: Draws, mean: np.ndarray, covariance: np.ndarray) -> Conditionals:
    """From the moments of z that `Draws.observed` gives. An observation's own noise factor is integrated out, since
    the draws have fitted it to that observation alone."""
    data, precision = draws.data, np.linalg.inv(covariance)
    pull, diagonal = np.einsum("dij,dj->di", precision, data.z - mean), np.einsum("dii->di", precision)
    centre, variance = data.z - pull / diagonal, 1 / diagonal
    if not (freedom := data.degrees_of_freedom):
        return Conditionals(centre[None], np.sqrt(variance)[None], np.ones(1))

    logs = _LOG_FACTORS * min(1, 2 / np.sqrt(freedom))
    weights = special.softmax(-freedom / 2 * (logs + np.exp(-logs)))  # the inverse gamma's density in the logarithm
    growth = np.exp(logs / 2)[:, None, None] / np.sqrt(draws.noise_factors) - 1  # of the noise's sd
    noise = draws.noise()
    own = np.einsum("dii->di", noise).copy()
    centres, variances = np.broadcast_to(centre, growth.shape), (variance - own).clip(0) + own * (1 + growth) ** 2
    if data.noise_correlation.size:  # the covariance with the other observations grows too
        noise *= 1 - np.eye(len(data.z))
        pushed = precision @ noise
        back = np.einsum("dii->di", pushed) / diagonal
        centres = centre + growth * (np.einsum("dji,dj->di", noise, pull) - back * pull)
        explained = np.einsum("dji,dji->di", noise, pushed) - back**2 * diagonal
        variances = variance + own * growth * (2 + growth) + 2 * growth * back - growth**2 * explained
    return Conditionals(centres, np.sqrt(variances), weights)

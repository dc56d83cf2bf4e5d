"""Adaptive importance sampling, for a likelihood that is cheap in batches but has no gradient."""

import logging
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special, stats

log = logging.getLogger(__name__)

BATCH, COMPONENTS = 4096, 4
_FREEDOM = 12  # Student tails keep the weights bounded
_MIN_ESS = 300
"""The effective draws that a proposal is fitted on. The likelihood is tempered until they are reached."""


@dataclass(frozen=True, eq=False)
class Weighted:
    """Points (n, dimensions) and their weights (n,), which sum to 1."""

    points: np.ndarray
    weights: np.ndarray

    @property
    def ess(self) -> float:
        """Kish's effective sample size."""
        return float(1 / (self.weights**2).sum())


def sample_scores(
    log_likelihood: Callable[[np.ndarray], np.ndarray], size: int, ess: float, max_points: int, rng: np.random.Generator
) -> Weighted:
    """Sample a posterior whose prior is standard normal.

    Each batch comes from a mixture of Student distributions fitted to all earlier points. Every point is weighted
    against the average of all the proposals, the prior being the first, so no evaluation is wasted and no weight is
    unbounded (adaptive multiple importance sampling).

    Args:
        log_likelihood: From points (n, size) to (n,); −inf rejects a point.
        size: The number of dimensions.
        ess: The effective sample size at which to stop.
        max_points: The most evaluations to spend on reaching it.
        rng: The source of randomness.
    """
    prior = stats.multivariate_normal(np.zeros(size))
    points = rng.standard_normal((BATCH, size))
    fit, summed = log_likelihood(points), prior.logpdf(points)  # summed: the log of the sum of the proposals' densities
    proposals: list[Callable[[np.ndarray], np.ndarray]] = [prior.logpdf]
    while True:
        base = prior.logpdf(points) - summed
        found = _tempered(points, base, fit, 1.0)
        log.info("  %d runs, worth %.0f draws", len(points), found.ess)
        if found.ess >= ess or len(points) + BATCH > max_points:
            return found
        mixture = _Mixture(_flattened(points, base, fit, max(_MIN_ESS, 20 * size)), rng)
        new = mixture.draw(rng)
        proposals.append(mixture.logpdf)
        at_new = special.logsumexp([density(new) for density in proposals], axis=0)
        summed = np.r_[np.logaddexp(summed, mixture.logpdf(points)), at_new]
        points, fit = np.vstack([points, new]), np.r_[fit, log_likelihood(new)]


def _tempered(points: np.ndarray, base: np.ndarray, fit: np.ndarray, power: float) -> Weighted:
    return Weighted(points, special.softmax(base + power * fit))


def _flattened(points: np.ndarray, base: np.ndarray, fit: np.ndarray, ess: float) -> Weighted:
    """The points weighted by the highest power of the likelihood that leaves them worth `ess` draws."""

    def spare(log_power: float) -> float:
        return _tempered(points, base, fit, np.exp(log_power)).ess - ess

    least = -40.0
    chosen = 0.0 if spare(0) >= 0 else least if spare(least) <= 0 else optimize.brentq(spare, least, 0, xtol=0.01)
    return _tempered(points, base, fit, np.exp(chosen))


class _Mixture:
    """Student distributions fitted to weighted points by a few steps of expectation–maximisation."""

    def __init__(self, target: Weighted, rng: np.random.Generator) -> None:
        kept, counts = np.unique(rng.choice(len(target.points), 2 * BATCH, p=target.weights), return_counts=True)
        points, size = target.points[kept], target.points.shape[1]
        whole = np.atleast_2d(np.cov(points.T, fweights=counts))
        count = int(np.clip(target.ess // (10 * size), 1, COMPONENTS))
        self.shares = np.full(count, 1 / count)
        self.parts = [stats.multivariate_t(centre, whole, _FREEDOM) for centre in rng.choice(points, count)]
        for _ in range(12):
            owned = counts * special.softmax(self._terms(points), axis=0) + 1e-12
            self.shares, self.parts = owned.sum(axis=1) / owned.sum(), []
            for weights, share in zip(owned, self.shares, strict=True):
                own = size / (size + share * target.ess)  # a part with few points borrows the shape of the whole
                shape = (1 - own) * np.cov(points.T, aweights=weights, ddof=0) + own * whole
                self.parts.append(stats.multivariate_t(np.average(points, 0, weights), shape, _FREEDOM))

    def _terms(self, points: np.ndarray) -> np.ndarray:
        return np.log(self.shares)[:, None] + [part.logpdf(points) for part in self.parts]

    def logpdf(self, points: np.ndarray) -> np.ndarray:
        return special.logsumexp(self._terms(points), axis=0)

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        counts = rng.multinomial(BATCH, self.shares)
        return np.vstack([p.rvs(n, rng).reshape(n, p.dim) for p, n in zip(self.parts, counts, strict=True) if n])

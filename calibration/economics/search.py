"""The best set of measures, found with far fewer simulations than there are sets.

A set saves the sum of what its measures save alone, plus their overlap. Only the overlap is unknown, and it is a
Gaussian process over sets. Sets are simulated in rounds, the most promising first, until none that is left could
plausibly beat the best. A set is a row of booleans, one for each measure.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import linalg

MAX_SETS = 2**15
"""With more possible sets than this, only the best at each cost, going by the sums alone, are considered."""
ROUND_SIZE = 4
MARGIN_SDS = 3.0
"""A set is simulated unless it is beaten even when its overlap is this many sds better than predicted."""
CURVE_POINTS = 10


def possible_sets(alternatives: np.ndarray, gains: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """(sets, measures) every set that holds no two alternatives. The first is empty.

    Args:
        alternatives: (measures, measures) whether two measures exclude each other.
        gains: What each measure is worth alone; used only to keep to `MAX_SETS`.
        costs: Likewise, what it costs.
    """
    sets = np.zeros((1, len(gains)), bool)
    for measure in np.argsort(-costs, kind="stable"):
        more = sets[~sets[:, alternatives[measure]].any(axis=1)]
        more[:, measure] = True
        sets = np.vstack([sets, more])
        if len(sets) > MAX_SETS:
            by_cost = np.argsort(sets @ costs, kind="stable")
            gain = (sets @ gains)[by_cost]
            shortfall = np.maximum.accumulate(gain) - gain
            sets = sets[np.sort(by_cost[np.argsort(shortfall, kind="stable")[:MAX_SETS]])]
    return sets


@dataclass
class Overlaps:
    """What sets save beyond the sums of their measures: known where simulated, and interpolated elsewhere.

    If each measure multiplies the use by its own factor, the term that several have in common is the product of the
    shares that they save. That product is the prior sd of each such term, up to one scale for each outcome.

    Attributes:
        sizes: (measures,) the largest share of any meter's energy that each measure moves.
        sets: (simulated, measures).
        values: (simulated, outcomes) their overlaps.
    """

    sizes: np.ndarray
    sets: np.ndarray
    values: np.ndarray

    def known(self, sets: np.ndarray) -> np.ndarray:
        """Whether each set's overlap needs no simulation."""
        return (sets.sum(axis=1) < 2) | np.isin(_codes(sets), _codes(self.sets))

    def add(self, sets: np.ndarray, values: np.ndarray) -> None:
        self.sets, self.values = np.vstack([self.sets, sets]), np.vstack([self.values, values])

    def mean(self, sets: np.ndarray) -> np.ndarray:
        """(sets, outcomes) as best known."""
        _, first, places = np.unique(_codes(sets), return_index=True, return_inverse=True)
        return (self._covariance(sets[first]).T @ linalg.cho_solve((self._root(), True), self.values))[places]

    def predict(self, sets: np.ndarray, scales: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(sets, outcomes) means and sds. `scales` is the building's total of each outcome, the prior scale."""
        squares, root = self._squares, self._root()
        own = np.expm1(sets @ np.log1p(squares)) - sets @ squares
        scores = linalg.solve_triangular(root, self.values, lower=True)
        weights = linalg.solve_triangular(root, self._covariance(sets), lower=True, check_finite=False)
        variance = np.where(self.known(sets), 0, own - np.einsum("ij,ij->j", weights, weights)).clip(0)
        scales = np.sqrt((scales**2 + (scores**2).sum(axis=0)) / (1 + len(scores)))
        return weights.T @ scores, np.sqrt(variance)[:, None] * scales

    @property
    def _squares(self) -> np.ndarray:
        return self.sizes.clip(0.02, 1) ** 2

    def _covariance(self, sets: np.ndarray) -> np.ndarray:
        """(simulated, sets): the sum of the variances of the terms that two sets share."""
        others = sets.T.astype(float)
        return np.expm1((self.sets * np.log1p(self._squares)) @ others) - (self.sets * self._squares) @ others

    def _root(self) -> np.ndarray:
        gram = self._covariance(self.sets)
        return linalg.cholesky(gram + 1e-9 * np.diag(gram.diagonal()), lower=True)


@dataclass(frozen=True)
class Problem:
    """What to search.

    Attributes:
        sets: From `possible_sets`.
        alone: (measures, outcomes) what each measure saves alone, in every outcome that `appraise` needs.
        totals: (outcomes,) the building's own totals.
        simulate: Gives the (sets, outcomes) overlaps of some sets. A row of NaN is a failed run.
        appraise: Gives the worth and the cost of sets from their (sets, outcomes) savings. More of any outcome never
            lowers the worth or raises the cost.
        budget: The most that a set may cost.
        max_runs: The most sets to simulate in looking for the best.
    """

    sets: np.ndarray
    alone: np.ndarray
    totals: np.ndarray
    simulate: Callable[[np.ndarray], np.ndarray]
    appraise: Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]
    budget: float = np.inf
    max_runs: int = 150

    def savings(self, sets: np.ndarray, overlaps: Overlaps) -> np.ndarray:
        """(sets, outcomes) as best known."""
        return sets @ self.alone + overlaps.mean(sets)

    def run(self, sets: np.ndarray, overlaps: Overlaps) -> None:
        """Simulate those of these sets that are not known yet."""
        if len(sets := np.unique(sets[~overlaps.known(sets)], axis=0)):
            values = self.simulate(sets)
            good = np.isfinite(values).all(axis=1)
            overlaps.add(sets[good], values[good])


def search(problem: Problem, overlaps: Overlaps) -> np.ndarray:
    """The simulated sets within the budget, the best first. The empty set is among them. Runs join `overlaps`."""
    sets, tried = problem.sets, 0
    while True:
        mean, sd = overlaps.predict(sets, problem.totals)
        known, saved = overlaps.known(sets), sets @ problem.alone + mean
        worth, cost = problem.appraise(sets, saved)
        most_worth, least_cost = problem.appraise(sets, saved + MARGIN_SDS * sd)
        best = worth[known & (cost <= problem.budget)].max()
        candidates = np.flatnonzero(~known & (most_worth > best) & (least_cost <= problem.budget))
        count = min(ROUND_SIZE + tried // 6, problem.max_runs - tried)
        if not len(candidates) or count <= 0:
            within = np.flatnonzero(known & (cost <= problem.budget))
            return sets[within[np.lexsort((cost[within], -worth[within]))]]
        # Half of a round goes to the likeliest winners, and half to those that could win by most.
        likeliest = candidates[np.lexsort((-worth[candidates], cost[candidates] > problem.budget))[: (count + 1) // 2]]
        others = np.setdiff1d(candidates, likeliest)
        chosen = np.append(likeliest, others[np.argsort(-most_worth[others], kind="stable")[: count // 2]])
        problem.run(sets[chosen], overlaps)
        tried += len(chosen)
        keep = np.ones(len(sets), bool)
        keep[chosen] = overlaps.known(sets[chosen])  # a set whose run failed is given up
        if tried >= 4 * ROUND_SIZE:  # by now the scale is known, and sets that are far behind need no more predictions
            far_worth, far_cost = problem.appraise(sets, saved + 3 * MARGIN_SDS * sd)
            keep &= known | ((far_worth > best) & (far_cost <= problem.budget))
        sets = sets[keep]


def frontier(costs: np.ndarray, savings: np.ndarray) -> np.ndarray:
    """The positions of the sets that save more than any cheaper one, in order of cost."""
    order = np.lexsort((-savings, costs))
    return order[savings[order] > np.maximum.accumulate(np.append(0, savings[order]))[:-1]]


def curve(problem: Problem, overlaps: Overlaps, outcome: int, *, simulate: bool = True) -> np.ndarray:
    """Simulated sets that save more of an outcome than any cheaper one, spread over the range of costs."""

    def best_for_cost(sets: np.ndarray, count: int) -> np.ndarray:
        saved = problem.savings(sets, overlaps)
        costs = problem.appraise(sets, saved)[1]
        found = frontier(costs, saved[:, outcome])
        if len(found) > count:
            along = costs[found] / (costs[found[-1]] or 1) + saved[found, outcome] / saved[found[-1], outcome]
            found = found[np.unique(np.searchsorted(along, np.linspace(along[0], along[-1], count)))]
        return sets[found]

    if simulate:
        problem.run(best_for_cost(problem.sets, CURVE_POINTS), overlaps)
    return best_for_cost(problem.sets[overlaps.known(problem.sets)], CURVE_POINTS + 4)


def _codes(sets: np.ndarray) -> np.ndarray:
    return sets @ (1 << np.arange(sets.shape[1], dtype=np.int64))

"""Money off the cost of the work."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Rebate:
    """A rule that pays the least of the limits that it has.

    Attributes:
        amount: A sum, or the cap on a share.
        share: Of the cost.
        steps: (saving, amount) in rising order. The highest step whose share of the whole building's energy is saved
            is paid, and below the first nothing is.
    """

    amount: float = np.inf
    share: float = 1.0
    steps: tuple[tuple[float, float], ...] = ()

    def paid(self, cost: np.ndarray, saving: np.ndarray) -> np.ndarray:
        """What it pays on `cost`, where the share `saving` of the building's energy is saved. They broadcast."""
        most = np.minimum(self.amount, self.share * cost)
        if not self.steps:
            return most
        needs, amounts = np.transpose(self.steps)
        return np.minimum(most, np.append(0, amounts)[np.searchsorted(needs, saving, side="right")])


def total_rebate(rebates: Iterable[Rebate], cost: np.ndarray, saving: np.ndarray) -> np.ndarray:
    """What several rules pay together, which is never more than the cost."""
    return np.minimum(cost, sum((rebate.paid(cost, saving) for rebate in rebates), np.zeros(())))


def step_chances(rebates: Iterable[Rebate], saving: np.ndarray) -> dict[float, float]:
    """For each step's share of the building's energy, the share of the draws of `saving` that reach it."""
    needs = sorted({need for rebate in rebates for need, _ in rebate.steps})
    return {need: float(np.mean(saving >= need)) for need in needs}

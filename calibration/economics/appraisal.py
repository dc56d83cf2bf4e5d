"""What a set of measures costs, and what its savings are worth over its life."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Self

import numpy as np
import pandas as pd

from calibration.economics.rebates import Rebate, total_rebate


def present_worth(life: float, discount_rate: float, escalation: np.ndarray | float = 0.0) -> np.ndarray:
    """Today's value of one unit of money's worth of energy, saved at the end of each of `life` years."""
    growth = np.log1p(escalation) - np.log1p(discount_rate)
    level = np.abs(growth) < 1e-12
    return np.where(level, life, np.exp(growth) * np.expm1(life * growth) / np.expm1(np.where(level, 1, growth)))


def weighted_total(kwh: pd.DataFrame, factors: Mapping[str, float]) -> pd.Series | None:
    """The sum over meters (columns) of kWh times its factor; None if a meter that matters has no factor."""
    if any(name not in factors and kwh[name].any() for name in kwh.columns):
        return None
    return kwh @ pd.Series({name: factors.get(name, 0.0) for name in kwh.columns})


@dataclass(frozen=True, eq=False)
class Terms:
    """The measures on offer. Arrays are (draws, measures), or (measures,) for their means.

    The methods take `chosen`, which says which measures are done: (measures,), or with means any (..., measures).

    Attributes:
        cost: Before rebates; NaN where it is not known.
        like_for_like: What replacing worn-out equipment would cost anyway.
        life: (measures,) years.
        worth: The `present_worth` over each one's life.
        money: What each saves in a year, alone.
        kwh: Likewise.
        rebates: Each measure's own.
        shared: Rebates on the cost of the whole job.
    """

    cost: np.ndarray
    like_for_like: np.ndarray
    life: np.ndarray
    worth: np.ndarray
    money: np.ndarray
    kwh: np.ndarray
    rebates: Sequence[Sequence[Rebate]]
    shared: Sequence[Rebate] = ()

    def means(self) -> Self:
        """The same terms for the mean draw."""
        drawn = ("cost", "like_for_like", "worth", "money", "kwh")
        return replace(self, **{name: getattr(self, name).mean(axis=0) for name in drawn})

    def rules(self, chosen: np.ndarray) -> list[Rebate]:
        """Every rebate that one set of measures may earn."""
        return [*(rebate for rebates in compress(self.rebates, chosen) for rebate in rebates), *self.shared]

    def price(self, chosen: np.ndarray, share_saved: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The cost before rebates, and the rebates, where this share of the building's energy is saved."""
        cost = _sum(chosen, self.cost)
        paid = total_rebate(self.shared, cost, share_saved)
        for place, rebates in enumerate(self.rebates):
            if rebates:
                own = total_rebate(rebates, np.nan_to_num(self.cost[..., place]), share_saved)
                paid = paid + chosen[..., place] * own
        return cost, np.minimum(paid, cost)

    def unavoidable(self, chosen: np.ndarray) -> np.ndarray:
        """What would be spent even without these measures."""
        return _sum(chosen, self.like_for_like)

    def survivors(self, sets: np.ndarray) -> list[np.ndarray]:
        """What is left of (sets, measures) in the last year of each life, from the shortest."""
        return [sets & (self.life >= life) for life in np.unique(self.life)]

    def lifetime_savings(
        self, chosen: np.ndarray, money: np.ndarray, overlap: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """Today's value of a set's savings. Once a measure's life is over, the rest save what they would without it.

        Args:
            chosen: (measures,), or with means (sets, measures).
            money: What it saves in a year.
            overlap: Gives the mean money that (sets, measures) save beyond the sums of their measures.
        """
        total, so_far, sets = _sum(chosen, self.money * self.worth), np.zeros(()), np.atleast_2d(chosen)
        whole, sizes = money - _sum(chosen, self.money), np.abs(self.kwh) + 1e-9
        for life, left in zip(np.unique(self.life), self.survivors(sets), strict=True):
            worth = self.worth[..., np.argmax(self.life == life)]
            same, later = (left == sets).all(axis=1), np.zeros(len(sets))
            if (wanted := ~same & (left.sum(axis=1) > 1)).any():
                later[wanted] = overlap(left[wanted])
                if sizes.ndim == 2:  # a draw that saves more overlaps more
                    later = later * sizes[:, left[0]].sum(axis=1) / sizes[:, left[0]].sum(axis=1).mean()
            total, so_far = total + np.where(same, whole, later) * (worth - so_far), worth
        return total


def payback_years(cost: np.ndarray, money: np.ndarray) -> np.ndarray:
    """The cost over the yearly saving; infinite if no money is saved."""
    return np.divide(cost.clip(0), money, out=np.full(np.shape(money), np.inf), where=money > 0)


def _sum(chosen: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Over the chosen measures; NaN only if one of them is."""
    if values.ndim == 2:
        return values[:, chosen].sum(axis=1)
    return np.where(chosen[..., np.isnan(values)].any(axis=-1), np.nan, chosen @ np.nan_to_num(values))

"""The record of what one retrofit saves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from calibration.storage import stats


@dataclass(frozen=True, eq=False)
class Saving:
    """What one measure, or the package, saves in a typical year. Rows are posterior draws, as in `Audit.theta`.

    Attributes:
        name: The measure's name.
        changes: What it changes, in words.
        life: Years over which it is valued (the longest, for a package).
        by_meter: kWh less bought, one column a meter; negative where use rises. New generation counts.
        draws: `savings_kwh` (all fuels) and `savings_share` (of today's use). As far as prices and costs are known:
            `savings_money`, `bill_after`, `savings_co2_kg`, `cost` (after rebates), `lifetime_savings` (discounted),
            `payback_years` (simple; infinite if nothing is saved) and `npv`. Where they apply: `generation_kwh`,
            `cost_before_rebates`, `rebate`, and `extra_cost` (over a like-for-like replacement), which is then the
            cost to be repaid. `model_error` is the factor drawn for the simulator's error on the measure.
        includes: For a package, the names of its measures.
        rebate_steps: For each step of a rebate, the whole-building `saving` that it needs and the `chance` of that.
    """

    name: str
    changes: str
    life: float
    by_meter: pd.DataFrame
    draws: pd.DataFrame
    includes: tuple[str, ...] = ()
    rebate_steps: Sequence[Mapping[str, float]] = ()

    def summary(self) -> pd.DataFrame:
        """Mean, sd and percentiles of each figure. A payback that may never come has no mean."""
        figures = self.draws.drop(columns="model_error", errors="ignore")
        with np.errstate(invalid="ignore"):
            table = pd.DataFrame.from_dict({name: stats(draws) for name, draws in figures.items()}, orient="index")
        return table.fillna(np.inf)

    @property
    def chance_of_paying_back(self) -> float | None:
        """The probability that discounted savings over its life exceed its cost; None without a cost or a price."""
        return float(np.mean(self.draws["npv"] > 0)) if "npv" in self.draws else None

    def to_json(self) -> dict[str, Any]:
        """Its entry in `summary.json`."""
        return {
            **self.summary().to_dict("index"),
            "by_fuel": stats_by_column(self.by_meter),
            "chance_of_paying_back": self.chance_of_paying_back,
            **{name: getattr(self, name) for name in ("changes", "life", "includes", "rebate_steps")},
        }


def stats_by_column(draws: pd.DataFrame) -> dict[str, dict[str, float]]:
    """The mean, sd and percentiles of each column."""
    return {str(name): stats(column) for name, column in draws.items()}

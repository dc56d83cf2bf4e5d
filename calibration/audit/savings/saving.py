"""The record of what one retrofit saves."""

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
        by_meter: kWh saved, one column a meter; negative where use rises.
        draws: `savings_kwh` (all fuels) and, where prices, factors and cost are known, `savings_money`,
            `savings_co2_kg`, `cost`, `payback_years` (simple; infinite if nothing is saved) and `npv`.
            `model_error` is the factor drawn for the simulator's error on the measure.
        includes: For a package, the names of its measures.
    """

    name: str
    changes: str
    life: float
    by_meter: pd.DataFrame
    draws: pd.DataFrame
    includes: tuple[str, ...] = ()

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
            **{name: getattr(self, name) for name in ("changes", "life", "includes")},
        }


def stats_by_column(draws: pd.DataFrame) -> dict[str, dict[str, float]]:
    """The mean, sd and percentiles of each column."""
    return {str(name): stats(column) for name, column in draws.items()}

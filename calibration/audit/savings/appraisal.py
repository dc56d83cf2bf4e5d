"""What saved energy is worth: money, CO₂, payback and net present value."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from calibration.audit.study.economics import Economics


def present_worth(life: float, economics: Economics) -> float:
    """Today's value of one unit of money's worth of energy, saved at the end of each of `life` years."""
    ratio = (1 + economics.escalation) / (1 + economics.discount_rate)
    return life if np.isclose(ratio, 1, rtol=0, atol=1e-9) else ratio * (1 - ratio**life) / (1 - ratio)


def weighted_total(kwh: pd.DataFrame, factors: Mapping[str, float]) -> pd.Series | None:
    """The sum over meters (columns) of kWh times its factor; None if a meter that matters has no factor."""
    if any(name not in factors and kwh[name].any() for name in kwh.columns):
        return None
    return kwh @ pd.Series({name: factors.get(name, 0.0) for name in kwh.columns})


def appraise(
    by_meter: pd.DataFrame, cost: np.ndarray | None, worth: float | np.ndarray, economics: Economics
) -> pd.DataFrame:
    """Draws of energy, money, CO₂, payback and net present value, as far as prices and cost are known.

    Args:
        by_meter: Draws of kWh saved a year, one column a meter.
        cost: Draws of what the measure costs.
        worth: Its `present_worth`.
        economics: Prices and emission factors.
    """
    money = weighted_total(by_meter, economics.prices)
    draws = {
        "savings_kwh": by_meter.sum(axis=1),
        "savings_money": money,
        "savings_co2_kg": weighted_total(by_meter, economics.co2),
        "cost": cost,
    }
    if money is not None and cost is not None:
        draws["payback_years"] = (cost / money.where(money > 0)).fillna(np.inf)
        draws["npv"] = worth * money - cost
    return pd.DataFrame({name: values for name, values in draws.items() if values is not None})

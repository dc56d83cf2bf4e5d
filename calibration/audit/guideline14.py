"""ASHRAE Guideline 14's figures of fit."""

import numpy as np
import pandas as pd

NMBE_LIMIT, CV_RMSE_LIMIT = 0.05, 0.15
"""Its limits for monthly data."""


def guideline14(bills: pd.DataFrame) -> pd.DataFrame:
    """NMBE and CV(RMSE), with p = 1, of the simulator without ρ and δ. NMBE is positive when the simulator is low."""
    rows = {}
    for meter, own in bills.groupby("meter", sort=False):
        n, error, mean = len(own), own["kwh"] - own["simulator"], own["kwh"].mean()
        nmbe, cv_rmse = error.sum() / ((n - 1) * mean), np.sqrt((error**2).sum() / (n - 1)) / mean
        meets = bool(abs(nmbe) <= NMBE_LIMIT and cv_rmse <= CV_RMSE_LIMIT)
        rows[meter] = (n, nmbe, cv_rmse, NMBE_LIMIT, CV_RMSE_LIMIT, meets)
    columns = ["n", "nmbe", "cv_rmse", "nmbe_limit", "cv_rmse_limit", "meets"]
    return pd.DataFrame.from_dict(rows, orient="index", columns=columns).rename_axis("meter")

"""ASHRAE Guideline 14's figures of fit."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from calibration.audit.periods import ordinary
from calibration.words import percent
from simulators.findings import Finding

NMBE_LIMIT, CV_RMSE_LIMIT = 0.05, 0.15
"""Its limits for monthly data."""
MIN_DAYS = 350
"""Twelve bills may fall a little short of a year. With fewer days, the limits are never called met."""


def guideline14(bills: pd.DataFrame) -> pd.DataFrame:
    """NMBE and CV(RMSE), with p = 1, of the simulator without ρ and δ. NMBE is positive when the simulator is low.

    Bills that the fit gave little weight, such as those from before a change, are left out.
    """
    rows = {}
    for meter, own in bills[ordinary(bills)].groupby("meter", sort=False):
        n, error, days = len(own), own["kwh"] - own["simulator"], np.sum(own.get("days", np.nan))
        freedom, mean = n - 1 or np.nan, own["kwh"].abs().mean() or np.nan  # bills net of solar may be negative
        nmbe, cv_rmse = error.sum() / (freedom * mean), np.sqrt((error**2).sum() / freedom) / mean
        meets = bool(abs(nmbe) <= NMBE_LIMIT and cv_rmse <= CV_RMSE_LIMIT and days >= MIN_DAYS)
        rows[meter] = (n, days, nmbe, cv_rmse, NMBE_LIMIT, CV_RMSE_LIMIT, meets)
    columns = ["n", "days", "nmbe", "cv_rmse", "nmbe_limit", "cv_rmse_limit", "meets"]
    return pd.DataFrame.from_dict(rows, orient="index", columns=columns).rename_axis("meter")


def guideline14_findings(scores: pd.DataFrame) -> Iterator[Finding]:
    """A warning for each meter that is outside the limits."""
    outside = (scores["nmbe"].abs() > NMBE_LIMIT) | (scores["cv_rmse"] > CV_RMSE_LIMIT)
    for meter, row in scores[outside].iterrows():
        text = (
            f"For {meter}, the simulator alone does not meet ASHRAE Guideline 14: NMBE is {percent(row['nmbe'], 1)} "
            f"(limit ±{NMBE_LIMIT:.0%}) and CV(RMSE) is {row['cv_rmse']:.1%} (limit {CV_RMSE_LIMIT:.0%})."
        )
        yield Finding("guideline14.not_met", text, "warning", str(meter))

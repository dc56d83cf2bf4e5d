"""The criteria of BPI-2400, as NREL's OpenStudio-HPXML calibrator applies them. We have not read the standard itself.

They judge the calibrated simulator alone, without ρ and δ, which could absorb any residual.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from calibration.audit.periods import DAY, ordinary
from calibration.bills.units import fuel_in, kwh_per
from simulators.weather import Weather

LOADS = ("heating", "cooling", "base")
MAX_BIAS, MAX_CV_RMSE, MIN_DAYS, MAX_AGE_DAYS = 0.05, 0.2, 330, 365
MAX_ELECTRIC_ERROR, MAX_FUEL_ERROR = 500.0, 5 * kwh_per("MMBtu")
"""kWh a year by which a load may be off, whatever share of it that is."""
COOLING_COP = 3.0
"""A round figure, used only to share the fans between heating and cooling."""
HEATING_BASES, COOLING_BASES = np.arange(6.0, 23), np.arange(12.0, 27)
"""The balance temperatures that are tried, in °C."""


@dataclass(frozen=True)
class DegreeDays:
    """A regression of use per day on heating and cooling degree days. Slopes are kWh a degree day."""

    base: float
    heating: float
    cooling: float
    heating_base: float
    cooling_base: float
    cv_rmse: float

    def loads(self, years: Sequence[Weather]) -> dict[str, float]:
        """kWh of each of `LOADS` in the mean of these years."""
        daily = np.concatenate([_daily(year).to_numpy() for year in years])
        return {
            "heating": self.heating * (self.heating_base - daily).clip(0).sum() / len(years),
            "cooling": self.cooling * (daily - self.cooling_base).clip(0).sum() / len(years),
            "base": self.base * len(daily) / len(years),
        }


def degree_days(bills: pd.DataFrame, kwh: pd.Series, weather: Weather, cools: bool) -> DegreeDays:
    """The regression with the least BIC among those with no negative term. Bills are weighted by their days."""
    daily = _daily(weather)
    dates, outdoors = daily.index.to_numpy(), daily.to_numpy()[:, None]
    inside = (dates >= bills[["start"]].to_numpy()) & (dates <= bills[["end"]].to_numpy())
    days = inside.sum(axis=1)
    means, use = inside / days[:, None], kwh.to_numpy() / days
    cold, hot = (means @ np.nan_to_num(gap).clip(0) for gap in (HEATING_BASES - outdoors, outdoors - COOLING_BASES))
    pairs = np.array(list(product(range(len(HEATING_BASES)), range(len(COOLING_BASES)))))
    terms = np.stack([np.ones((len(pairs), len(use))), cold.T[pairs[:, 0]], hot.T[pairs[:, 1]]], axis=2)
    root, found = np.sqrt(days / days.mean()), []
    for used in product([1, 0], [0, 1], [0, 1] if cools else [0]):
        count = used[0] + 2 * used[1] + 2 * used[2]
        if not 0 < count < len(use):
            continue
        slopes = np.linalg.pinv(terms * used * root[:, None]) @ (use * root)
        squares = ((((terms * used) @ slopes[..., None])[..., 0] - use) ** 2) @ root**2
        ordered = HEATING_BASES[pairs[:, 0]] <= COOLING_BASES[pairs[:, 1]] if all(used[1:]) else True
        squares[~((slopes >= -1e-9).all(axis=1) & ordered)] = np.inf
        best = squares.argmin()
        mean = np.average(use, weights=days)
        bic = len(use) * np.log(squares[best] + 1e-12 * mean**2 + 1e-300) + count * np.log(len(use))
        bases = HEATING_BASES[pairs[best, 0]], COOLING_BASES[pairs[best, 1]]
        cv_rmse = np.sqrt(squares[best] / (len(use) - count)) / abs(mean) if mean else np.nan
        base, heating, cooling = (slopes[best] * used).clip(0)
        found.append((bic, DegreeDays(base, heating, cooling, *bases, cv_rmse)))
    bic, fit = min(found, key=lambda pair: pair[0], default=(np.inf, None))
    return fit if fit and np.isfinite(bic) else DegreeDays(*[np.nan] * 6)


def bpi_2400(
    bills: pd.DataFrame,
    end_uses: Mapping[tuple[str, str], float],
    weather: Weather,
    typical: Sequence[Weather],
    today: pd.Timestamp,
) -> pd.DataFrame:
    """A row for each criterion and meter: `meter`, `criterion`, `bills`, `model`, `limit`, `meets`.

    Args:
        bills: `meter`, `start`, `end`, and the kWh used by the bills (`kwh`) and by the `simulator`.
        end_uses: The simulator's kWh in the typical year, by meter and use. Where it has none for a meter, its own
            bills are split by the same regression as the real ones.
        weather: Of the bills.
        typical: The years to which loads are normalised.
        today: The day from which the age of the newest bill is counted.
    """
    rows = []
    for meter, own in bills[ordinary(bills)].groupby("meter", sort=False):
        electric = fuel_in(str(meter)) == "electricity"
        cools = electric or fuel_in(str(meter)) not in ("gas", "oil", "propane", "wood")
        fit = degree_days(own, own["kwh"], weather, cools)
        if uses := {use: kwh for (name, use), kwh in end_uses.items() if name == meter}:
            model = {load: sum(kwh * _share(use, load, end_uses) for use, kwh in uses.items()) for load in LOADS}
        else:
            model = degree_days(own, own["simulator"], weather, cools).loads(typical)
        for load, billed in fit.loads(typical).items():
            limit = max(MAX_BIAS * billed, MAX_ELECTRIC_ERROR if electric else MAX_FUEL_ERROR)
            if billed > 0 or model[load] > 0:
                rows.append((meter, load, billed, model[load], limit, abs(model[load] - billed) <= limit))
        days, age = ((own["end"] - own["start"]) / DAY + 1).sum(), (today - own["end"].max()) // DAY
        rows.append((meter, "cv_rmse", fit.cv_rmse, np.nan, MAX_CV_RMSE, fit.cv_rmse <= MAX_CV_RMSE))
        rows.append((meter, "days", days, np.nan, MIN_DAYS, days >= MIN_DAYS))
        rows.append((meter, "age", age, np.nan, MAX_AGE_DAYS, age < MAX_AGE_DAYS))
    return pd.DataFrame(rows, columns=["meter", "criterion", "bills", "model", "limit", "meets"])


def _share(use: str, load: str, end_uses: Mapping[tuple[str, str], float]) -> float:
    """The part of an end use that belongs to a load. The fans of the equipment go by the heat that it moves."""
    if use == "fans":
        heating, cooling = (sum(kwh for (_, own), kwh in end_uses.items() if own == name) for name in LOADS[:2])
        if moved := heating + COOLING_COP * cooling:
            return {"heating": heating, "cooling": COOLING_COP * cooling}.get(load, 0.0) / moved
    return float(load == next((name for name in LOADS if use.lower().startswith(name)), "base"))


def _daily(weather: Weather) -> pd.Series:
    return weather.hourly["temp_air"].resample("D").mean()

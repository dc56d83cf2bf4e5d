"""How the real building differs from the simulator in a typical year: ρ and δ, draw by draw."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from calibration.audit.draws import draw
from calibration.audit.periods import days_in, months, weather_inputs
from calibration.audit.study.study import Study
from calibration.koh import Calibration
from simulators.priors import Prior

RHO = Prior.lognormal(1, np.exp(0.07))
DRAWS = 1000
"""Posterior draws pushed through the simulator: their median is then within 0.04 sd of that of all draws."""


@dataclass(frozen=True, eq=False)
class Correction:
    """How the real building differs from the simulator in a typical year. Rows are draws and columns are meters.

    Attributes:
        simulated: The simulator's kWh, η.
        rho: ρ.
        delta: δ, in kWh.
    """

    simulated: pd.DataFrame
    rho: pd.DataFrame
    delta: pd.DataFrame

    @property
    def use(self) -> pd.DataFrame:
        """The real use, ρη + δ."""
        return (self.rho * self.simulated + self.delta).clip(lower=0)

    def saved(self, simulated: pd.DataFrame, error: np.ndarray) -> pd.DataFrame:
        """The kWh really saved, given the simulator's before minus after and the factor of its error on the measure."""
        falls, rises = simulated.clip(lower=0), (-simulated).clip(lower=0)
        share = (falls / self.simulated.where(self.simulated > 0)).fillna(0).clip(upper=1)
        # The error multiplies log(after / before): nothing saved stays nothing, and no meter falls below zero.
        real_share = 1 - (1 - share).pow(error, axis=0)
        # δ is untouched by a small saving, and goes altogether with a meter that is no longer used.
        real_falls = (real_share * (self.rho * self.simulated + real_share * self.delta)).clip(0, self.use)
        # What rises on one meter is load that left another, so it takes that meter's ρ.
        moved = (self.rho * falls).sum(axis=1) / falls.sum(axis=1).where(falls.any(axis=1))
        return real_falls - (rises * self.rho.mask(moved.notna(), moved, axis=0)).mul(error, axis=0)


def typical_draws(study: Study, calibration: Calibration, seed: int) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Joint draws of θ and, by meter, of ρ and of δ's kWh in a typical year. An unbilled meter keeps ρ's prior."""
    # Each calendar month at its mean weather over the typical years.
    years = [weather_inputs(year, months(year)).assign(days=days_in(months(year))) for year in study.typical]
    x = pd.concat(years).groupby(level=0).mean()
    days = x.pop("days").to_numpy()
    predicted = {name: calibration.predict(x, name, draws=DRAWS) for name in study.meters}
    rows = next(iter(predicted.values())).draws
    rho = {fuel: draw(RHO, len(rows), seed, f"rho of {fuel}") for fuel in study.fuels}
    rho |= {name: calibration.draws(name).own["rho"][rows] for name in study.meters}
    delta = {fuel: predicted[fuel].delta @ days if fuel in predicted else np.zeros(len(rows)) for fuel in study.fuels}
    return calibration.theta.iloc[rows].reset_index(drop=True), pd.DataFrame(rho), pd.DataFrame(delta)

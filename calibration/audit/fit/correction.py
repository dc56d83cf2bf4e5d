"""How the real building differs from the simulator in a typical year: ρ and δ, draw by draw."""

import numpy as np
import pandas as pd

from calibration.audit.draws import draw
from calibration.audit.fit.errors import RHO
from calibration.audit.fit.forecast import forecast
from calibration.audit.periods import months, weather_inputs
from calibration.audit.study.study import Study
from calibration.koh import Calibration, Prediction


def typical_draws(study: Study, calibration: Calibration, seed: int) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Joint draws of θ and, by meter, of ρ and of δ's kWh in a typical year. An unbilled meter keeps ρ's prior."""
    # Each month at its mean weather over the typical years, which all begin on the same day of the year.
    x = pd.concat(weather_inputs(year, months(year)) for year in study.typical).groupby(level=0).mean()
    periods = months(study.typical[0])
    predicted = {n: forecast(calibration, n, billed, periods, x, dated=False) for n, billed in study.periods.items()}
    rows = next(iter(predicted.values())).draws
    rho = {fuel: draw(RHO, len(rows), seed, f"rho of {fuel}") for fuel in study.fuels}
    rho |= {name: calibration.draws(name).own["rho"][rows] for name in study.meters}
    delta = {fuel: predicted[fuel].delta.sum(1) if fuel in predicted else np.zeros(len(rows)) for fuel in study.fuels}
    return calibration.theta.iloc[rows].reset_index(drop=True), pd.DataFrame(rho), pd.DataFrame(delta)


def fitted_bills(study: Study, calibration: Calibration, meter: str) -> Prediction:
    """Draws of the kWh of each bill that was fitted, for the building as it is now."""
    periods = study.periods[meter]
    x = calibration.meters[meter].observations
    return forecast(calibration, meter, periods, periods, x.drop(columns=calibration.meters[meter].output))

"""ρ with its own prior, in coordinates that NUTS finds easy.

Observations fix the product of ρ and the simulator's level to a per cent or two, so ρ and θ lie on a thin, curved
ridge. Sampling that product in ρ's place leaves θ a ridge as wide as ρ's prior. The level is a rough regression on the
runs, and the posterior does not depend on it.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
from scipy.spatial import KDTree

from calibration.koh.data import MeterData
from calibration.koh.emulators.basis import BasisEmulator
from calibration.koh.prediction import spread_over
from calibration.koh.sites import extents
from calibration.sampling.variables import is_lognormal

_NEAR = 0.15  # log distance from the observed level at which a run's weight in the regression halves
_SOFT = 0.1  # keeps the logarithm smooth where the regression extrapolates to zero
_ERROR, _LEVEL_ERROR = 0.1, 0.02  # as shares of the level: a rough error of one observation, and of all together
_EMULATED_RUNS = 100


def tied_rho(prior: Any, data: MeterData, theta: Any, tensor: Callable[[np.ndarray], Any]) -> Any:
    """A function that adds ρ to the current model; or just its prior, if that is not lognormal or there is no level.

    Args:
        prior: On ρ.
        data: The meter.
        theta: Its parameters, as a vector of the model.
        tensor: Makes an array part of the graph.
    """
    if not (is_lognormal(prior) and data.is_grid):
        return prior
    runs, levels = _levels(data)
    if not np.mean((levels > 0.1) & (levels < 10)) > 0.9:
        return prior
    weights = 1 / (1 + (np.log(levels.clip(1e-9)) / _NEAR) ** 2)
    terms = np.column_stack([np.ones(len(runs)), (runs - data.centre) / data.half_range])
    found = np.linalg.lstsq(terms * weights[:, None], levels * weights)[0]
    slopes, (mean, sd) = found[1:] / data.half_range, np.log(prior.parameters)
    tie = (1 + _SOFT) * sd**2 / (sd**2 + _LEVEL_ERROR**2)  # a ρ that its prior holds tightly is left alone
    numbers = np.array([found[0] - slopes @ data.centre, mean, sd, tie])

    def rho() -> Any:
        intercept, centre, spread, share = (tensor(numbers)[place] for place in range(len(numbers)))
        shift = share * pm.math.log((intercept + pm.math.dot(theta, tensor(slopes))) ** 2 + _SOFT) / 2
        return pm.math.exp(spread * pm.Normal(f"{data.prefix}rho_score", (centre + shift) / spread, 1) - shift)

    return rho


def _levels(data: MeterData) -> tuple[np.ndarray, np.ndarray]:
    """Values of θ, and at each a weighted sum of the simulator's outputs as a share of that of the observations."""
    if data.run_x.size:
        runs = data.theta[spread_over(len(data.theta), _EMULATED_RUNS)]
        outputs = BasisEmulator(data, {}).predict(pd.DataFrame(runs, columns=data.parameters))[0]
    elif data.sites.size:
        ranges = extents(data.sites)
        runs, outputs = data.theta, data.y[:, KDTree(data.sites / ranges).query(data.on_sites(data.x) / ranges)[1]]
    else:
        runs, outputs = data.theta, data.y.repeat(len(data.z), axis=1)
    usual = outputs.mean(axis=0)
    # A sum to which δ adds nothing is the best known of all.
    weights = data.directions[:, 0] / data.delta_weights if data.directions.size else usual / data.noise_weights**2
    with np.errstate(all="ignore"):
        for known in data.term_covariances[len(data.terms) :]:
            weights = weights / (1 + np.diag(known) / np.mean((_ERROR * usual) ** 2))
        return runs, outputs @ weights / (data.z @ weights)

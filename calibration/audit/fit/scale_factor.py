"""ρ with its own prior, in coordinates that NUTS finds easy.

Bills fix the product of ρ and the simulator's total to a per cent or two, so ρ and θ lie on a thin, curved ridge.
Sampling that product in ρ's place leaves θ a ridge as wide as ρ's prior, and about doubles the effective draws.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor
from scipy import special

from calibration.audit.fit.errors import RHO

_NEAR = 0.15  # log distance from the bills' total at which a run's weight in the regression halves
_SOFT = 0.1  # keeps the logarithm smooth where the regression extrapolates to zero


def tied_rho(name: str, theta: np.ndarray, totals: np.ndarray) -> Any:
    """A function that adds ρ to the current model, which has the vector `theta`.

    Args:
        name: The meter's.
        theta: (m, q), the runs.
        totals: (m,), the energy of each run as a share of what was billed. The posterior does not depend on them.
    """
    weights = 1 / (1 + (np.log(totals.clip(1e-9)) / _NEAR) ** 2)
    centre, spread = theta.mean(axis=0), theta.std(axis=0) + 1e-300
    terms = np.column_stack([np.ones(len(theta)), (theta - centre) / spread])
    found = np.linalg.lstsq(terms * weights[:, None], totals * weights)[0]
    slopes = found[1:] / spread
    mean, high = np.log(RHO.quantile(special.ndtr([0, 1])))

    def rho() -> Any:
        intercept, gradient = pytensor.shared(found[0] - slopes @ centre), pytensor.shared(slopes)
        total = intercept + pm.math.dot(pm.modelcontext(None)["theta"], gradient)
        log_total, sd = pm.math.log(total**2 + _SOFT) / 2, high - mean
        return pm.math.exp(sd * pm.Normal(f"{name}_level_score", (mean + log_total) / sd, 1) - log_total)

    return rho

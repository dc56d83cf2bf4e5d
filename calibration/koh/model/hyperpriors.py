"""The priors on everything but θ: our defaults, and those of Chong and Menberg (2018). All are in physical units."""

import math
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt

from calibration.koh.data import MeterData
from simulators.priors import Prior


def dimensions(data: MeterData) -> dict[str, tuple[str, list[Any]]]:
    """The dimension, and its labels, of each hyperparameter that is a vector."""
    return {
        "beta_sd": ("mean_term", ["constant", "linear"]),
        "eta_length_theta": (f"{data.prefix}eta_parameter", data.parameters),
        "eta_length_x": (f"{data.prefix}eta_input", data.simulator_inputs),
        "delta_length": (f"{data.prefix}delta_input", data.delta_inputs),
        "term_sd": (f"{data.prefix}term", data.terms),
        "noise_factor": (f"{data.prefix}observation", list(range(len(data.z) if data.degrees_of_freedom else 0))),
    }


def defaults(data: MeterData, fixed_scaling: bool = False) -> dict[str, Any]:
    """Wide lognormal priors, scaled by the spread of the outputs and the ranges of x and θ.

    Where the observations scatter far more than all the runs do, half of the excess is expected to be noise.
    Mixed outputs have no order, so δ is independent from one to the next.
    """
    misfit = data.spread if fixed_scaling or data.sizes.size else max(data.spread, data.z.std() if len(data.z) else 0)
    ranges = dict(zip(data.inputs, np.ptp(data.bounds, axis=0), strict=True))
    delta_share = 0.5 * np.sqrt(len(data.delta_inputs))  # distances grow as the root of the number of inputs
    lengths = [Prior.lognormal(delta_share * ranges[name], 2) for name in data.delta_inputs]
    return {
        "rho": Prior.lognormal(1, 1.1),
        "lambda": Prior.lognormal((0.1 * misfit) ** 2 + max(misfit**2 - 4 * data.spread**2, 0) / 2, math.e**2),
        "delta_sd": Prior.lognormal(0.2 * misfit, math.e),
        "delta_length": 0.01 if data.sizes.size and data.delta_inputs == data.simulator_inputs else lengths,
        "noise_factor": _noise_factor(data),
        "eta_sd": Prior.lognormal(0.3 * data.spread, math.e),
        "eta_nugget_theta": Prior.lognormal(1e-5, math.e**2),
        "eta_nugget_x": Prior.lognormal(1e-3, math.e**2),
        "beta_sd": [Prior.lognormal(share * data.spread, math.e) for share in (1, 0.3)],
        "eta_length_theta": [
            Prior.lognormal(2 * half, math.e) for half in data.half_range * np.sqrt(len(data.parameters))
        ],
        "eta_length_x": [Prior.lognormal(extent, math.e) for extent in np.ptp(data.sites, axis=0)],
    }


def _noise_factor(data: MeterData) -> Any:
    """The inverse gamma that makes a normal into Student's t."""
    half = pytensor.shared((data.degrees_of_freedom or 0) / 2)
    return pm.InverseGamma.dist(half, half) if data.degrees_of_freedom else 1.0


def chong2018(data: MeterData) -> dict[str, Any]:
    """The priors of doi:10.1016/j.enbuild.2018.06.028, which has ρ = 1, a zero mean and no nugget."""
    extents = np.ptp(np.vstack([data.bounds, data.x]), axis=0)
    dims = dimensions(data)

    def precision(name: str, rate: float) -> Any:
        return pm.Gamma(f"{data.prefix}{name}_precision", 10, rate) / pytensor.shared(data.spread**2)

    def lengths(name: str, ranges: np.ndarray) -> Any:
        # Their correlation c ~ Beta(1, 0.3) crowds against 1. It is sampled as −log(1 − c), which is exponential.
        closeness = pm.Exponential(f"{data.prefix}{name}_closeness", 0.3, dims=dims[name][0])
        return pytensor.shared(ranges) / pt.sqrt(-8 * pt.log1mexp(-closeness))

    return {
        "rho": 1.0,
        "lambda": lambda: 1 / precision("noise", 0.03),
        "delta_sd": lambda: precision("delta", 0.3) ** -0.5,
        "delta_length": lambda: lengths("delta_length", extents[data.delta_columns]),
        "eta_sd": lambda: precision("eta", 10) ** -0.5,
        "eta_nugget_theta": 0.0,
        "eta_nugget_x": 0.0,
        "beta_sd": 0.0,
        "eta_length_theta": lambda: lengths("eta_length_theta", 2 * data.half_range),
        "eta_length_x": lambda: lengths("eta_length_x", extents[: data.sites.shape[1]]),
    }

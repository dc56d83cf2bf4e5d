"""Hyperparameters from data: optimised, then sampled."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from scipy import optimize, special

from calibration import sampling
from calibration.backend.graph import INTERPRETED
from calibration.gp.kernels import Optimised
from calibration.gp.specification import Setup, Specification
from calibration.sampling.variables import variable

_LOG_RANGE = 14.0  # an optimised positive hyperparameter stays within a factor of a million of its start


def best_start(process: Specification, x: np.ndarray, y: np.ndarray) -> Setup:
    """Default length scales start at the likeliest of five between the range of x and the spacing of its points."""
    first = process.set_up(x, y, 1.0)
    if not any(name.startswith(("length", "rho2")) for name in first.defaulted):
        return first
    others = [process.set_up(x, y, reach) for reach in np.geomspace(1, len(y) ** (-1 / x.shape[1]), 5)[1:]]
    return max(first, *others, key=lambda setup: first.solver.log_likelihood(setup.vector(), x, y))


def optimise(setup: Setup, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The hyperparameters of greatest marginal likelihood, with any sampled ones at their joint mode.

    The graph is interpreted: the search takes some tens of gradients, whose cost lies in the algebra, whereas
    compiling would take many seconds for each new kernel.
    """
    p = pt.vector(shape=(len(setup.specs),))
    potential = setup.solver.potential(p, x, y)
    evaluate = pytensor.function([p], [potential, pytensor.grad(potential, p)], mode=INTERPRETED)
    sampled = np.array([name in setup.priors for name in setup.specs])
    scale = np.array([spec.scale or 0.0 if isinstance(spec, Optimised) else np.nan for spec in setup.specs.values()])

    def values(moves: np.ndarray) -> np.ndarray:
        """Each hyperparameter after its move: a normal score, a logarithm, or a multiple of its scale."""
        start = setup.vector(special.ndtr(moves[sampled]))
        return start * np.exp(moves * (scale == 0)) + moves * np.nan_to_num(scale)

    def descend(moves: np.ndarray) -> tuple[float, np.ndarray]:
        with np.errstate(all="ignore"):
            value, slope = evaluate(values(moves))
        if not np.isfinite(value + np.sum(slope)):
            return worst, np.zeros(len(moves))
        rates = (values(moves + 1e-5) - values(moves - 1e-5)) / 2e-5
        return (0.5 * moves @ (moves * sampled) - value) / len(y), (moves * sampled - slope * rates) / len(y)

    reach = np.select([sampled, scale == 0, scale > 0], [5.0, _LOG_RANGE, np.inf], 0.0)
    worst = 10.0 - setup.solver.log_likelihood(setup.vector(), x, y) / len(y)  # finite, for the line search's sake
    bounds, options = optimize.Bounds(-reach, reach), {"ftol": 1e-4 / len(y) ** 1.25, "maxfun": 400}
    return values(optimize.minimize(descend, np.zeros(len(reach)), jac=True, bounds=bounds, options=options).x)


def sample(setup: Setup, held: Mapping[str, float], x: np.ndarray, y: np.ndarray, **options: Any) -> sampling.Fit:
    """Draw the hyperparameters that have priors, with the others at their values in `held`."""
    with pm.Model(model=None) as model:
        fixed = pytensor.shared(np.array([*held.values()]))
        each = [variable(name, setup.specs[name]) if name in setup.priors else fixed[i] for i, name in enumerate(held)]
        pm.Potential("readings", setup.solver.potential(pt.stack(each), x, y))
    return sampling.sample(model, **options)

"""Priors as a user gives them in Python: a `Prior`, a pair of bounds, or a PyMC distribution."""

from typing import Any

import numpy as np
from scipy import special

from simulators.errors import InputError
from simulators.priors import SCORES, Prior


def as_prior(prior: Any) -> Prior:
    """A `Prior` from a `Prior`, a `(low, high)` pair or a PyMC distribution such as `pm.Gamma.dist(2, 1)`."""
    if isinstance(prior, Prior):
        return prior
    if isinstance(prior, tuple | list) and len(prior) == 2:
        return Prior.uniform(*prior)
    if getattr(prior, "owner", None) is None or prior.ndim or not prior.dtype.startswith("float"):
        raise InputError(
            f"{prior!r} is not a prior on one number. Give a Prior, a (low, high) pair, "
            "or a continuous PyMC distribution such as pm.Normal.dist(20, 1)."
        )
    table = _tabulate(prior)
    return Prior("table", tuple(table.tolist()), float(table[0]), float(table[-1]))


def _tabulate(distribution: Any) -> np.ndarray:
    """Quantiles at `SCORES`, by integrating the density, since many distributions have no inverse CDF in PyMC."""
    import pymc as pm
    import pytensor.tensor as pt

    from calibration.compiled import INTERPRETED

    # Draws place the grid where the mass is; beyond them it widens geometrically.
    draws = np.unique(pm.draw(distribution, 2000, random_seed=0, mode=INTERPRETED))
    body = np.interp(np.linspace(0, len(draws) - 1, 20 * len(draws)), np.arange(len(draws)), draws)
    reach = np.geomspace(1e-7, 30, 4000) * np.ptp(draws)
    grid = np.unique(np.concatenate([draws[0] - reach, body, draws[-1] + reach]))
    value = pt.vector()
    with np.errstate(all="ignore"):
        density = np.exp(pm.logp(distribution, value).eval({value: (grid[1:] + grid[:-1]) / 2}, mode=INTERPRETED))
    mass = np.nan_to_num(density, posinf=0) * np.diff(grid)
    held = np.flatnonzero(mass)
    mass, grid = mass[held[0] : held[-1] + 1], grid[held[0] : held[-1] + 2]
    return np.interp(special.ndtr(SCORES), np.append(0, mass.cumsum()) / mass.sum(), grid)

"""Priors as a user gives them in Python: a `Prior`, a pair of bounds, or a PyMC distribution."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

from simulators.errors import InputError
from simulators.priors import SCORES, Prior

MARGINAL_DRAWS, SLOW_DRAWS = 20_000, 2_000
"""From which a marginal is tabulated: of a graph that can be drawn all at once, and of any other."""


def as_prior(prior: Any) -> Prior:
    """A `Prior` from a `Prior`, a `(low, high)` pair or a PyMC distribution such as `pm.Gamma.dist(2, 1)`.

    For a distribution with random parents, it is the marginal.
    """
    if isinstance(prior, Prior):
        return prior
    if isinstance(prior, tuple | list) and len(prior) == 2:
        return Prior.uniform(*prior)
    if not is_tensor(prior) or prior.ndim or not prior.dtype.startswith("float") or not random_inputs([prior]):
        raise InputError(
            f"{prior!r} is not a prior on one number. Give a Prior, a (low, high) pair, "
            "or a continuous PyMC distribution such as pm.Normal.dist(20, 1)."
        )
    return _from_table(_tabulate(prior)) if is_random_variable(prior) and not parents(prior) else marginals([prior])[0]


def is_tensor(value: Any) -> bool:
    """Whether it is a node of a PyTensor graph, without importing that."""
    return hasattr(value, "owner") and hasattr(value, "type")


def is_random_variable(tensor: Any) -> bool:
    from pytensor.tensor.random.op import RNGConsumerOp

    return tensor.owner is not None and isinstance(tensor.owner.op, RNGConsumerOp) and hasattr(tensor, "dtype")


def random_inputs(tensors: Sequence[Any]) -> list[Any]:
    """The random variables of which the tensors are functions."""
    from pytensor.graph.traversal import ancestors

    variables = [each for each in ancestors(tensors) if is_random_variable(each)]
    return [each for each in ancestors(tensors, blockers=variables) if is_random_variable(each)]


def parents(variable: Any) -> list[Any]:
    """The random variables on which a variable's density depends. The parts of a mixture are not among them."""
    import pymc as pm

    if not random_inputs(variable.owner.inputs):
        return []
    return random_inputs([pm.logp(variable, variable.type(), warn_rvs=False)])


def draw(tensors: Sequence[Any], count: int, seed: int) -> list[np.ndarray]:
    """Joint draws of tensors from the priors behind them, each with a leading axis of length `count`."""
    import pymc as pm
    from pymc.distributions.shape_utils import change_dist_size
    from pytensor.graph.replace import vectorize_graph
    from pytensor.graph.traversal import ancestors

    from calibration.backend.graph import INTERPRETED

    if not _is_vectorisable(tensors):
        return list(pm.draw(list(tensors), count, random_seed=seed, mode=INTERPRETED))
    roots = [each for each in ancestors(tensors) if is_random_variable(each) and not random_inputs(each.owner.inputs)]
    graph = vectorize_graph(list(tensors), {root: change_dist_size(root, count, expand=True) for root in roots})
    found = pm.draw(graph, random_seed=seed, mode=INTERPRETED)
    return [np.broadcast_to(a, (count, *a.shape[a.ndim - t.ndim :])) for t, a in zip(tensors, found, strict=True)]


def _is_vectorisable(tensors: Sequence[Any]) -> bool:
    """PyMC's composite distributions, such as mixtures, cannot be given a new axis through their parents."""
    from pytensor.graph.traversal import ancestors
    from pytensor.tensor.random.op import RandomVariable

    variables = [each for each in ancestors(tensors) if is_random_variable(each)]
    return all(isinstance(each.owner.op, RandomVariable) or not random_inputs(each.owner.inputs) for each in variables)


def marginals(tensors: Sequence[Any]) -> list[Prior]:
    """The distribution of each scalar tensor, tabulated from draws."""
    if not tensors:
        return []
    drawn = draw(tensors, MARGINAL_DRAWS if _is_vectorisable(tensors) else SLOW_DRAWS, 0)
    return [_from_table(np.quantile(each, special.ndtr(SCORES))) for each in drawn]


def _from_table(table: np.ndarray) -> Prior:
    return Prior("table", tuple(table.tolist()), float(table[0]), float(table[-1]))


def _tabulate(distribution: Any) -> np.ndarray:
    """Quantiles at `SCORES`, by integrating the density, since many distributions have no inverse CDF in PyMC."""
    import pymc as pm
    import pytensor.tensor as pt

    from calibration.backend.graph import INTERPRETED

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

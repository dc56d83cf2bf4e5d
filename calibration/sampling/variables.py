"""Model variables from priors, such that the graph does not depend on the priors' values, families or number."""

import re
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.distributions.shape_utils import change_dist_size
from pymc.logprob.transforms import Transform
from scipy.interpolate import PchipInterpolator

from calibration.backend.graph import Compiled
from calibration.priors import as_prior
from simulators.errors import InputError
from simulators.jit import jit
from simulators.priors import SCORES, Prior


@jit
def _quantiles(scores: np.ndarray, cubics: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each prior's quantile at its normal score, and the slope there, from piecewise cubics (prior, piece, power)."""
    values, slopes = np.empty(len(scores)), np.zeros(len(scores))
    first, last, pieces = SCORES[0], SCORES[-1], len(SCORES) - 1
    for i in range(len(scores)):
        score = min(scores[i], last) if scores[i] > first else first
        piece = min(int((score - first) / (last - first) * pieces), pieces - 1)
        s, c = score - SCORES[piece], cubics[i % len(cubics), piece]
        values[i] = ((c[0] * s + c[1]) * s + c[2]) * s + c[3]
        if score == scores[i]:
            slopes[i] = (3 * c[0] * s + 2 * c[1]) * s + c[2]
    return values, slopes


class _Stretch(Transform):
    """Moves a normal score u = asinh(a·sinh v) slowly near 0 and at full speed in its tails.

    Where the data push a parameter towards the edge of a flat prior, the score has a long tail on that side only. In v
    that tail is shorter beside the bulk, so that one step size suits both. Any other prior keeps a = 1, since the
    stretch would only bend its ridges.
    """

    name, ndim_supp = "stretched", 0

    def __init__(self, flat: np.ndarray) -> None:
        self.slope = 0.5 if flat.all() else np.where(flat, 0.5, 1.0)

    def forward(self, value: Any, *_: Any) -> Any:
        return pt.arcsinh(pt.sinh(value) / self.slope)

    def backward(self, value: Any, *_: Any) -> Any:
        return pt.arcsinh(self.slope * pt.sinh(value))

    def log_jac_det(self, value: Any, *_: Any) -> Any:
        return -0.5 * pt.log1p((1 / self.slope**2 - 1) / pt.cosh(value) ** 2)


def _is_flat(prior: Prior) -> bool:
    """Whether its quantiles level off on both sides, as a uniform prior's do."""
    slopes = np.interp([-1.5, 0, 1.5], SCORES, np.gradient(prior.table))
    return bool(max(slopes[::2]) < 0.6 * slopes[1])


def _from_scores(scores: Any, priors: Sequence[Prior]) -> Any:
    cubics = PchipInterpolator(SCORES, np.column_stack([prior.table for prior in priors])).c.T
    return Compiled(_quantiles, 1)(scores, pytensor.shared(np.ascontiguousarray(cubics)))[0]


def parameter_vector(
    priors: Mapping[str, Prior], name: str = "theta", dim: str = "parameter", transform: Transform | None = None
) -> Any:
    """Add to the current model a vector `name` with the given priors, along a new dimension `dim`.

    NUTS moves in `<name>_score`, which is standard normal and is mapped to physical units through each prior's
    quantiles. That suits NUTS better than bounds do, and one compiled graph serves all priors. `transform` gives
    the scores coordinates of the caller's own, where it knows the posterior's shape.
    """
    pm.modelcontext(None).add_coord(dim, list(priors))
    flat = np.array([_is_flat(prior) for prior in priors.values()])
    transform = transform or (_Stretch(flat) if flat.any() else None)
    scores = pm.Normal(f"{name}_score", dims=dim, default_transform=transform)
    return pm.Deterministic(name, _from_scores(scores, list(priors.values())), dims=dim)


def name_elements(vector: Any, names: Sequence[str], reserved: Sequence[str] = ()) -> list[Any]:
    """The elements of `vector`, each as a named variable unless its name is taken or cannot be stored in netCDF."""
    model, elements = pm.modelcontext(None), []
    for position, name in enumerate(names):
        taken = name in ("chain", "draw", *reserved) or name in model.named_vars or name in model.coords
        storable = name.isprintable() and re.fullmatch(r"[^\W_][^/:]*(?<![ _])", name)
        elements.append(pm.Deterministic(name, vector[position]) if storable and not taken else vector[position])
    return elements


def is_lognormal(prior: Any) -> bool:
    """Whether it is a `Prior` that is lognormal and uncut."""
    return isinstance(prior, Prior) and (prior.family, prior.low, prior.high) == ("lognormal", 0, np.inf)


def variable(name: str, prior: Any, dim: str | None = None) -> Any:
    """Add to the current model a variable with the given prior: a scalar, or a vector along the dimension `dim`.

    Args:
        name: The variable's name.
        prior: A number or numbers, which fix it; a `Prior`, or a list with one for each element; a PyMC distribution
            made with `.dist`; or a function that adds variables of its own to the model and returns the value.
        dim: A dimension of the model.
    """
    model = pm.modelcontext(None)
    shape = (len(model.coords[dim]),) if dim else ()
    if callable(prior):
        return pm.Deterministic(name, pt.zeros([model.dim_lengths[dim]] if dim else ()) + prior(), dims=dim)
    if getattr(prior, "owner", None) is not None:
        if prior in model.named_vars.values():
            return variable(name, lambda: prior, dim)
        if dim and not prior.ndim:
            prior = change_dist_size(prior, [model.dim_lengths[dim]])
        return model.register_rv(prior.owner.clone().outputs[prior.index], name, dims=dim and (dim,))
    each = list(prior) if dim and isinstance(prior, list | np.ndarray) else [prior] * int(np.prod(shape))
    if len(each) != np.prod(shape):
        raise InputError(
            f"{name} has {np.prod(shape)} elements ({', '.join(model.coords[dim])}) but {len(each)} priors."
        )

    def shared(values: Any) -> Any:
        return pytensor.shared(np.reshape(values, shape).astype(float))

    if all(isinstance(one, Real) for one in each):
        return pm.Deterministic(name, shared(each), dims=dim)
    if any(isinstance(one, Real) for one in each):
        raise InputError(f"Fix all the elements of {name} or none; a narrow prior holds a single one in place.")
    priors = [as_prior(one) for one in each]
    if all(map(is_lognormal, priors)):
        centres, spreads = np.log([one.parameters for one in priors]).T
        return pm.LogNormal(name, shared(centres), shared(spreads), dims=dim)
    values = _from_scores(pm.Normal(f"{name}_score", dims=dim).flatten(), priors)
    return pm.Deterministic(name, values if dim else values[0], dims=dim)

"""θ as tensors of the current model: from priors, from numbers, and from the user's own variables."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from calibration.koh.data import MeterData
from calibration.koh.tables.design_coverage import MAX_OUTSIDE, parameter_priors, parameter_range
from calibration.priors import is_random_variable, is_tensor, marginals, parents, random_inputs
from calibration.sampling.variables import name_elements, parameter_vector
from simulators.errors import InputError
from simulators.findings import Finding
from simulators.priors import Prior

log = logging.getLogger(__name__)


def adopt(priors: Mapping[str, Any]) -> set[str]:
    """Add to the current model whatever random variables the priors need, and name those that are tensors of it.

    A prior that stands alone is left as it is, to be tabulated. One with random parents, or that is the parent of
    another, cannot be: the dependence is part of the model.
    """
    model, tensors = pm.modelcontext(None), {name: prior for name, prior in priors.items() if is_tensor(prior)}
    known = set(model.basic_RVs)

    def lineage(tensor: Any) -> list[Any]:
        """The variables that the model needs for a tensor, parents first."""
        if tensor in known:
            return [tensor]
        if is_random_variable(tensor):
            return [*(each for parent in parents(tensor) for each in lineage(parent)), tensor]
        return [each for variable in random_inputs([tensor]) for each in lineage(variable)]

    needs = {name: list(dict.fromkeys(lineage(tensor))) for name, tensor in tensors.items()}
    uses, linked = Counter(each for needed in needs.values() for each in needed), set()
    for name, needed in needs.items():
        # One unnamed distribution that is given for two parameters means two independent priors.
        repeats = sum(other is tensors[name] for other in tensors.values()) if not tensors[name].name else 1
        if len(needed) != 1 or needed[0] in known or uses[needed[0]] > repeats:
            linked.add(name)
    for name in [name for name in needs if name in linked]:
        for place, variable in enumerate(needs[name]):
            if variable not in model.basic_RVs:
                model.register_rv(variable, variable.name or f"{name}_prior_{place}")
    return linked


@dataclass(frozen=True, eq=False)
class Parameters:
    """The θ of some meters, by the names that their runs use.

    Attributes:
        priors: Of those that are not fixed, by their names in the result.
        sources: For each, that name or the number at which it is fixed.
        tensors: For each.
        elements: Those that are elements of the vector of plain priors.
        findings: On priors that reach outside the runs.
    """

    priors: dict[str, Prior]
    sources: dict[str, str | float]
    tensors: dict[str, Any]
    elements: list[str]
    findings: list[Finding]

    def name_elements(self, reserved: Sequence[str]) -> None:
        """Give each element a variable of its own, through which the likelihood then passes, so that `pm.do` works."""
        tensors, names = [self.tensors[key] for key in self.elements], [str(self.sources[key]) for key in self.elements]
        self.tensors.update(zip(self.elements, name_elements(tensors, names, reserved), strict=True))


def add_parameters(meters: Sequence[MeterData], given: Mapping[str, Any], linked: set[str], prefix: str) -> Parameters:
    """Add the vector `{prefix}theta` for the parameters that have a plain prior or none, and take the rest as given."""
    fixed = {name: float(value) for name, value in given.items() if isinstance(value, Real)}
    plain, findings = parameter_priors(meters, {n: p for n, p in given.items() if n not in linked and n not in fixed})
    names, own = list(plain), [name for name in plain if name in linked]
    for name in own:
        if np.prod([length or 0 for length in given[name].type.shape]) != 1:
            raise InputError(f"The parameter {name!r} is one number, but its tensor is an array. Index it.")
    tensors = {name: pt.as_tensor(value, dtype="float64") for name, value in fixed.items()}
    tensors |= {name: given[name].squeeze().astype("float64") for name in own}
    try:
        found = dict(zip(own, marginals([tensors[name] for name in own]), strict=True))
    except NotImplementedError:  # a flat prior cannot be drawn from; the runs' range stands for it in the checks
        found = {}
    for name in [name for name in names if name in fixed or name in found]:
        findings += _check_range(name, fixed.get(name, found.get(name)), *parameter_range(meters, name))

    sources: dict[str, str | float] = {name: fixed.get(name, prefix + name) for name in names}
    sources |= {name: given[name].name for name in own if prefix and given[name].name}
    elements = [name for name in names if name not in tensors]
    if elements:
        vector = parameter_vector({name: plain[name] for name in elements}, f"{prefix}theta", f"{prefix}parameter")
        tensors |= {name: vector[place] for place, name in enumerate(elements)}
    priors = {str(sources[name]): found.get(name, plain[name]) for name in names if name not in fixed}
    return Parameters(priors, sources, tensors, elements, findings)


def _check_range(name: str, given: Any, low: float, high: float, margin: float) -> list[Finding]:
    """A tensor cannot be cut to the runs, so the checks judge where its posterior lies."""
    runs = f"the runs, which go from {low:.4g} to {high:.4g}"
    if not isinstance(given, Prior):
        if not low - margin <= given <= high + margin:
            raise InputError(f"{name!r} is fixed at {given:.4g}, outside {runs}. Check its unit, or add runs.")
        return []
    if (outside := 1 - given.cdf(high + margin) + given.cdf(low - margin)) <= MAX_OUTSIDE:
        return []
    text = (
        f"The prior on {name!r} puts {outside:.0%} of its weight well outside {runs}. The emulator extrapolates there."
    )
    log.warning(text)
    return [Finding("prior.outside_runs", text, "warning", name)]

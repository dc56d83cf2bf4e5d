"""One measured output and the simulator's runs of it, as the user gives them."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from simulators.priors import Prior


@dataclass(frozen=True, eq=False)
class Term:
    """A further error of the observations, whose covariance is sd² × `covariance`.

    Attributes:
        covariance: A row and a column for each observation. It may be singular.
        sd: A prior, or a number that fixes it. Those with a prior form the variable `term_sd`.
    """

    covariance: ArrayLike
    sd: Prior | float = 1.0


@dataclass(frozen=True, eq=False)
class Meter:
    """Observations of one output, with the runs that simulate it. Meters share θ and nothing else.

    Columns in both tables are the output and the inputs x; columns only in `runs` are the parameters θ. If no
    name is shared, the layout is bc-stan's: output, inputs, then parameters.

    Attributes:
        name: With several meters, the prefix of this one's variables, as in `gas_rho`.
        observations: One row an observation.
        runs: One row for each run and x, in any order.
        output: The output's column. By default the first column of `observations`.
        noise_weights: One for each observation, whose noise then has the variance λ·weight².
        discrepancy_weights: One for each observation, by which δ is multiplied there. At a new x, both kinds of
            weight are those of the nearest observation.
        discrepancy_sum_weights: One for each observation. The sum of δ with these weights is then zero, so that δ
            leaves the level to θ and ρ.
        covariance: The noise's covariance, if it is known, or a vector of its variances. λ multiplies it, and is 1
            unless it is given a prior.
        degrees_of_freedom: Makes the noise Student's t, so that a wild observation counts for little. 4 is usual.
        terms: Further errors, by name. Predictions at a new x leave them out.
        extra_inputs: Columns of `observations` that δ sees and the simulator does not.
        discrepancy_inputs: The inputs on which δ depends. By default all, the extra ones included.
        basis: Whether to emulate the principal components of each run's outputs, in place of using a kernel over x.
            By default that is done for long or mixed outputs, and for a design that varies inputs too.
        priors: This meter's own priors on hyperparameters, as for `build_model`.
        scaling: The (centre, spread) of the output, which set the emulator's prior mean and the default priors.
            By default they are taken from the runs.
    """

    name: str
    observations: pd.DataFrame
    runs: pd.DataFrame
    _: KW_ONLY
    output: str | None = None
    noise_weights: ArrayLike | None = None
    discrepancy_weights: ArrayLike | None = None
    discrepancy_sum_weights: ArrayLike | None = None
    covariance: ArrayLike | None = None
    degrees_of_freedom: float | None = None
    terms: Mapping[str, Term] = field(default_factory=dict)
    extra_inputs: Sequence[str] = ()
    discrepancy_inputs: Sequence[str] | None = None
    basis: bool | None = None
    priors: Mapping[str, Any] = field(default_factory=dict)
    scaling: tuple[float, float] | None = None

"""A Gaussian process before it has seen data: its kernel, its mean, and what is said of each hyperparameter."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pytensor.tensor as pt
from numpy.typing import ArrayLike
from pymc.gp import cov

from calibration.backend.kernels import leaves
from calibration.gp import kernels, solvers
from calibration.gp.inputs import Inputs
from calibration.gp.kernels import Optimised
from calibration.priors import as_prior
from simulators.errors import InputError
from simulators.priors import Prior

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_POSITIVE = ("sd", "length", "period", "eta2", "rho2")


@dataclass(frozen=True, eq=False)
class Setup:
    """A process made ready for given inputs.

    Attributes:
        specs: For each scalar hyperparameter, in the order of the solver's vector: a float, `Optimised` or a prior.
        defaulted: The hyperparameters that the user left out.
    """

    specs: Mapping[str, Any]
    defaulted: Set[str]
    solver: solvers.Dense

    @cached_property
    def priors(self) -> dict[str, Prior]:
        """Of the hyperparameters to be sampled."""
        return {name: as_prior(spec) for name, spec in self.specs.items() if not isinstance(spec, float | Optimised)}

    def vector(self, probabilities: ArrayLike = 0.5) -> np.ndarray:
        """Each hyperparameter at its fixed value, its start, or the given quantile of its prior."""
        levels = zip(self.priors.items(), np.broadcast_to(probabilities, len(self.priors)), strict=True)
        values = {**self.specs, **{name: prior.quantile(level) for (name, prior), level in levels}}
        return np.array([value.start if isinstance(value, Optimised) else value for value in values.values()], float)


class Specification:
    """All of a `GaussianProcess` but its `fit`, which needs the result class that holds this one."""

    def __init__(
        self,
        kernel: Any = "matern52",
        mean: Any = None,
        *,
        jitter: float = 0.0,
        order: int | None = None,
        **hyperparameters: Any,
    ) -> None:
        if not jitter >= 0:
            raise InputError(f"jitter is {jitter}. It is a variance, so give 0 or more.")
        self.kernel, self.mean, self.jitter, self.order = kernel, mean, jitter, order
        self.hyperparameters = hyperparameters

    def __repr__(self) -> str:
        given = "".join(f", {name}={value!r}" for name, value in self.hyperparameters.items())
        return f"GaussianProcess({self.kernel!r}, mean={self.mean!r}{given})"

    def given(self, **hyperparameters: Any) -> Self:
        """The same process with these hyperparameters changed."""
        changed = self.hyperparameters | hyperparameters
        return type(self)(self.kernel, self.mean, jitter=self.jitter, order=self.order, **changed)

    def covariance(self, x: ArrayLike) -> np.ndarray:
        """(N, N) covariance of readings at x, with hyperparameters at their values, starts or prior medians."""
        points = Inputs.of(x).read(x)
        setup = self.set_up(points)
        p = setup.vector()
        return setup.solver.covariance(p, points) + np.diag(setup.solver.marginals(p, points)[2])

    def prior_draws(self, x: ArrayLike, size: int = 1, seed: int = 0) -> np.ndarray:
        """(size, N) draws of the function at x. Each takes its sampled hyperparameters from their priors."""
        points, rng = Inputs.of(x).read(x), np.random.default_rng(seed)
        setup = self.set_up(points)
        batches = [1] * size if setup.priors else [size]
        vectors = [setup.vector(rng.random(len(setup.priors))) for _ in batches]
        return np.vstack([setup.solver.draw(p, points[:0], np.empty(0), points, rng, batches[0]) for p in vectors])

    def plot_covariance(self, x: ArrayLike, **grid: Sequence[float]) -> "Figure":
        """The covariance matrix at x; in a panel for each value of the one or two hyperparameters in `grid`."""
        from calibration.gp import plots

        return plots.covariance(lambda setting: self.given(**setting).covariance(x), grid)

    def plot_prior(self, x: ArrayLike, size: int = 5, seed: int = 0, **grid: Sequence[float]) -> "Figure":
        """Draws from the prior at x; in a panel for each value of the one or two hyperparameters in `grid`."""
        from calibration.gp import plots

        return plots.prior(lambda setting: self.given(**setting).prior_draws(x, size, seed), x, grid)

    def set_up(self, x: np.ndarray, y: np.ndarray | None = None, reach: float = 0.25) -> Setup:
        """Name every hyperparameter, with starts scaled to the data, and choose the algebra."""
        readings = np.array([-1.0, 1.0]) if y is None else y
        offset = readings.mean() if isinstance(self.mean, str) or callable(self.mean) else self.mean or 0.0
        size = float(np.sqrt(np.mean((readings - offset) ** 2))) or 1.0
        kernel = kernels.kernel_recipe(self.kernel, self.hyperparameters, x, size, reach)
        mean = kernels.mean_recipe(self.mean, x, readings)
        named = {**kernel.defaults, **mean.defaults, "noise": kernel.defaults.get("noise")}
        if unknown := sorted(self.hyperparameters.keys() - named.keys()):
            raise InputError(f"{unknown[0]} is no hyperparameter of this process, which has {', '.join(named)}.")
        named |= self.hyperparameters
        if missing := [name for name, spec in named.items() if spec is None and name != "noise"]:
            raise InputError(f"{missing[0]} has no default. Give a number, Optimised(start) or a prior.")

        specs: dict[str, Any] = {}
        places = {}
        for name, spec in named.items():
            several = is_list(spec)
            if several and isinstance(self.kernel, str) and name in kernel.defaults and len(spec) != x.shape[1]:
                raise InputError(
                    f"{name} has {len(spec)} values, but x has {x.shape[1]} columns. Give one, or one each."
                )
            places[name] = slice(len(specs), len(specs) + len(spec)) if several else len(specs)
            for i, one in enumerate(spec if several else [spec]):
                specs[f"{name}[{i}]" if several and len(spec) > 1 else name] = _checked(name, one)

        def parts(p: Any, at: Any) -> tuple[Any, Any, Any]:
            values = {name: p[place] for name, place in places.items()}
            built = kernel.build(values)
            if getattr(built, "input_dim", None) != x.shape[1]:
                raise InputError(f"The kernel must be one of pm.gp.cov whose input_dim is x's {x.shape[1]} columns.")
            own_noise = "noise" in kernel.defaults  # a kernel function's argument is not added twice
            return built, mean.build(values, at), (0.0 if own_noise else values["noise"] ** 2) + self.jitter

        if specs.get("noise", 0) is None:
            built = parts(pt.vector(shape=(len(specs),)), pt.matrix())[0]
            noisy = not isinstance(self.kernel, str) and any(type(k) is cov.WhiteNoise for k in leaves(built))
            specs["noise"] = 0.0 if noisy or y is None else Optimised(0.3 * (float(y.std()) or size))
        return Setup(
            specs, named.keys() - self.hyperparameters.keys(), solvers.choose(parts, len(specs), x.shape[1], self.order)
        )


def is_list(spec: Any) -> bool:
    """Whether a hyperparameter was given element by element."""
    return isinstance(spec, list | tuple | np.ndarray)


def _checked(name: str, spec: Any) -> Any:
    positive = name.split("_")[0] in _POSITIVE
    if isinstance(spec, Real):
        if not np.isfinite(value := float(spec)) or (positive and value <= 0) or (name == "noise" and value < 0):
            raise InputError(f"{name} is {spec}. Give a finite{' positive' * (positive or name == 'noise')} number.")
        return value
    if isinstance(spec, Optimised) and not (spec.start if spec.scale is None else spec.scale) > 0:
        raise InputError(f"{name} starts at {spec.start}. Start above 0, or give a scale if it can be negative.")
    if spec is None or isinstance(spec, Optimised):
        return spec
    prior: Prior = as_prior(spec)
    return prior.cut(0) if (positive or name == "noise") and prior.low < 0 else spec

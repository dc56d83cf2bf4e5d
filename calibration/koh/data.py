"""One meter's validated numbers, and the arrays that the compiled algebra takes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from calibration.koh.sites import locate

EMULATOR = ("eta_sd", "eta_nugget_theta", "eta_nugget_x", "beta_sd", "eta_length_theta", "eta_length_x")
OBSERVATIONS = ("rho", "lambda", "delta_sd", "delta_length", "term_sd", "noise_factor")
"""The hyperparameters of a meter, in the order of the compiled algebra. A vector with no elements is left out."""
KERNELS = {"squared-exponential": 0.0, "matern52": 5.0, "matern32": 3.0, "matern12": 1.0}
JITTER = 1e-9
"""Added to the diagonals of K_t and K_x, relative to their size, so that exactly linear simulators still factorise."""


@dataclass(frozen=True, eq=False)
class MeterData:
    """What the model knows of one meter, in physical units. The emulator is η(x, θ) = level + s(x)·f(x, θ).

    Attributes:
        name: The meter's name.
        prefix: What stands before the names of its variables.
        output: The name of the output.
        inputs: The names of the inputs x: the p of `sites`, the r of `run_x`, and then those that only δ sees.
        parameters: The names of the q parameters θ.
        delta_inputs: The inputs on which δ depends.
        rows: The user's label for each of the o observations.
        theta: (m, q), as in `Layout`; likewise `sites`, `y`, `where` and `run_x`.
        x: (o, inputs), with rounding undone.
        z: (o,), the observations.
        noise_weights: (o,).
        delta_weights: (o,).
        directions: (o, rank), to which δ is orthogonal.
        level: The emulator's prior mean.
        spread: The size of the output's variation, which sets the default priors.
        tilt: (p,). s(x) = exp(tilt · (x − its mean)) follows how much the runs differ from period to period.
        kernel: One of `KERNELS`.
        jitter: See `JITTER`.
        emulator: `"kernel"`, `"basis"`, or `"own"` for a user's kernel.
        basis_kernels: For a basis, a row of hyperparameters for each kernel over the runs.
        fold_kernels: The same again for each fold of the runs, fitted without it. Empty if the runs are many.
        site_kernel: For a basis, those of the kernel that interpolates between the sites.
        own_discrepancy: Whether δ has a user's kernel.
        sizes: For outputs of unlike size, (o,), the spread of the runs at each observation. Otherwise empty.
        noise_correlation: (o, o), or empty if the noise is independent.
        degrees_of_freedom: Of the noise, or None if it is normal.
        terms: The names of the further errors whose sd is sampled.
        term_covariances: (terms, o, o), followed by the sum of the terms with a fixed sd, if there are any.
    """

    name: str
    prefix: str
    output: str
    inputs: list[str]
    parameters: list[str]
    delta_inputs: list[str]
    rows: list[str]
    theta: np.ndarray
    sites: np.ndarray
    y: np.ndarray
    where: np.ndarray
    x: np.ndarray
    z: np.ndarray
    noise_weights: np.ndarray
    delta_weights: np.ndarray
    directions: np.ndarray
    level: float
    spread: float
    tilt: np.ndarray
    kernel: str
    jitter: float = JITTER
    run_x: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))
    emulator: str = "kernel"
    basis_kernels: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))
    fold_kernels: np.ndarray = field(default_factory=lambda: np.zeros((0, 0, 0)))
    site_kernel: np.ndarray = field(default_factory=lambda: np.zeros(0))
    own_discrepancy: bool = False
    sizes: np.ndarray = field(default_factory=lambda: np.zeros(0))
    noise_correlation: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))
    degrees_of_freedom: float | None = None
    terms: list[str] = field(default_factory=list)
    term_covariances: np.ndarray = field(default_factory=lambda: np.zeros((0, 0, 0)))

    @property
    def is_grid(self) -> bool:
        return not len(self.where)

    @property
    def layout(self) -> Any:
        """The module of the compiled algebra for runs laid out like these."""
        from calibration.koh.algebra import dense, grid  # loads Numba, which a report does without

        return grid if self.is_grid else dense

    @property
    def observations(self) -> pd.DataFrame:
        """The output and the inputs of the observations that are used."""
        return pd.DataFrame(np.column_stack([self.z, self.x]), self.rows, [self.output, *self.inputs])

    @property
    def simulator_inputs(self) -> list[str]:
        return self.inputs[: self.sites.shape[1] + self.run_x.shape[1]]

    @cached_property
    def bounds(self) -> np.ndarray:
        """(2, inputs): the least and greatest of each input in the runs or, if only δ sees it, in the observations."""
        columns = [*self.sites.T, *self.run_x.T, *self.x.T[len(self.simulator_inputs) :]]
        return np.array([(column.min(), column.max()) for column in columns]).reshape(-1, 2).T

    @cached_property
    def centre(self) -> np.ndarray:
        """The middle of the runs' range of each parameter."""
        return (self.theta.max(axis=0) + self.theta.min(axis=0)) / 2

    @cached_property
    def half_range(self) -> np.ndarray:
        return np.ptp(self.theta, axis=0) / 2

    @property
    def options(self) -> np.ndarray:
        factors = len(self.z) if self.degrees_of_freedom else 0
        return np.array([KERNELS[self.kernel], self.jitter, len(self.terms), factors])

    def on_sites(self, x: np.ndarray) -> np.ndarray:
        """The columns of x that `sites` has."""
        return x[:, : self.sites.shape[1]]

    def scale(self, x: np.ndarray) -> np.ndarray:
        """s(x), held at its last value beyond the runs' range of x."""
        inside = np.clip(self.on_sites(x), self.sites.min(axis=0), self.sites.max(axis=0))
        return np.exp((inside - self.sites.mean(axis=0)) @ self.tilt)

    def site_points(self, x: np.ndarray) -> np.ndarray:
        """Rows of x as centred columns, for the emulator's kernel."""
        return np.ascontiguousarray((self.on_sites(x) - self.sites.mean(axis=0)).T)

    def delta_points(self, x: np.ndarray) -> np.ndarray:
        """Rows of x as centred columns, for δ's kernel."""
        return np.ascontiguousarray((x - self.bounds.mean(axis=0))[:, self.delta_columns].T)

    @property
    def delta_columns(self) -> list[int]:
        return [self.inputs.index(name) for name in self.delta_inputs]

    def emulator_arrays(self, x: np.ndarray) -> dict[str, np.ndarray]:
        """The compiled algebra's `runs`, `y`, `where`, `sites` and `seen`, for the emulator at `x`."""
        sites, seen = locate(self.on_sites(x), self.sites)
        scale = self.scale(self.sites)
        return {
            "runs": np.ascontiguousarray(((self.theta - self.centre) / self.half_range).T),
            "y": np.ascontiguousarray((self.y - self.level) / (scale if self.is_grid else scale[self.where, None])),
            "where": self.where,
            "sites": self.site_points(sites),
            "seen": seen,
        }

    def observation_arrays(self, level: np.ndarray | None = None) -> dict[str, np.ndarray]:
        """The compiled algebra's `Observed`, with the emulator's `level` at each observation if that varies."""
        level = np.full(len(self.z), self.level) if level is None else level
        arrays = {
            "z": self.z,
            "table": np.array([level, self.scale(self.x), self.noise_weights, self.delta_weights]),
            "inputs": self.delta_points(self.x),
            "directions": self.directions,
            "terms": self.term_covariances,
            "correlation": self.noise_correlation,
            "options": self.options,
        }
        return {name: np.array(array, float, order="C") for name, array in arrays.items()}

    def nearest(self, x: np.ndarray) -> np.ndarray:
        """The observation nearest to each row of `x`."""
        ranges = np.ptp(self.bounds, axis=0)
        return KDTree(self.x / ranges).query(x / ranges)[1] if self.inputs else np.zeros(len(x), int)

    def without_observations(self) -> Self:
        """The runs alone."""
        none, inputs = np.zeros(0), self.simulator_inputs
        vectors: Any = dict.fromkeys(("z", "noise_weights", "delta_weights", "sizes"), none)
        vectors |= dict.fromkeys(("directions", "noise_correlation"), none.reshape(0, 0))
        lists: Any = {"rows": [], "terms": [], "delta_inputs": [], "inputs": inputs}
        x, terms = self.x[:0, : len(inputs)], none.reshape(0, 0, 0)
        return replace(self, x=x, term_covariances=terms, degrees_of_freedom=None, **vectors, **lists)

    def split(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """The fields as JSON and as arrays, from which `MeterData(**plain, **arrays)` makes it again."""
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
        return {name: value for name, value in values.items() if name not in arrays}, arrays


def emulator_vector(values: Mapping[str, Any], half_range: Any) -> list[Any]:
    """The parts of the compiled algebra's vector of hyperparameters."""
    scaled = {**values, "eta_length_theta": values["eta_length_theta"] / half_range}
    return [scaled[name] for name in EMULATOR if name in scaled]

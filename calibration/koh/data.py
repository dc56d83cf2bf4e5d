"""One meter's validated numbers, and the arrays that the compiled algebra takes."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from calibration.koh.meter import Meter
from calibration.koh.tables.columns import read_columns
from calibration.koh.tables.layout import arrange, locate, snap
from calibration.readers.columns import find_column
from simulators.errors import InputError

EMULATOR = ("eta_sd", "eta_nugget_theta", "eta_nugget_x", "beta_sd", "eta_length_theta", "eta_length_x")
OBSERVATIONS = ("rho", "lambda", "delta_sd", "delta_length")
"""The hyperparameters of a meter, in the order of the compiled algebra."""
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
        inputs: The names of the p inputs x.
        parameters: The names of the q parameters θ.
        delta_inputs: The inputs on which δ depends.
        rows: The user's label for each of the o observations.
        theta: (m, q), as in `Layout`; likewise `sites`, `y` and `where`.
        x: (o, p), with rounding undone.
        z: (o,), the observations.
        noise_weights: (o,).
        delta_weights: (o,).
        directions: (o, r), to which δ is orthogonal.
        level: The emulator's prior mean.
        spread: The size of the output's variation, which sets the default priors.
        tilt: (p,). s(x) = exp(tilt · (x − its mean)) follows how much the runs differ from period to period.
        kernel: One of `KERNELS`.
        jitter: See `JITTER`.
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

    @cached_property
    def centre(self) -> np.ndarray:
        """The middle of the runs' range of each parameter."""
        return (self.theta.max(axis=0) + self.theta.min(axis=0)) / 2

    @cached_property
    def half_range(self) -> np.ndarray:
        return np.ptp(self.theta, axis=0) / 2

    @property
    def options(self) -> np.ndarray:
        return np.array([KERNELS[self.kernel], self.jitter])

    def scale(self, x: np.ndarray) -> np.ndarray:
        """s(x), held at its last value beyond the runs' range of x."""
        return np.exp(
            (np.clip(x, self.sites.min(axis=0), self.sites.max(axis=0)) - self.sites.mean(axis=0)) @ self.tilt
        )

    def as_points(self, x: np.ndarray, names: list[str] | None = None) -> np.ndarray:
        """Rows of x as centred columns, with all the inputs or those named."""
        chosen = [self.inputs.index(name) for name in (self.inputs if names is None else names)]
        return np.ascontiguousarray((x - self.sites.mean(axis=0))[:, chosen].T)

    def emulator_arrays(self, x: np.ndarray) -> dict[str, np.ndarray]:
        """The compiled algebra's `runs`, `y`, `where`, `sites` and `seen`, for the emulator at `x`."""
        sites, seen = locate(x, self.sites)
        scale = self.scale(self.sites)
        return {
            "runs": np.ascontiguousarray(((self.theta - self.centre) / self.half_range).T),
            "y": np.ascontiguousarray((self.y - self.level) / (scale if self.is_grid else scale[self.where, None])),
            "where": self.where,
            "sites": self.as_points(sites),
            "seen": seen,
        }

    def observation_arrays(self) -> dict[str, np.ndarray]:
        """The compiled algebra's `Observed`."""
        level = np.full(len(self.z), self.level)
        return {
            "table": np.array([self.z, level, self.scale(self.x), self.noise_weights, self.delta_weights]),
            "inputs": self.as_points(self.x, self.delta_inputs),
            "directions": np.ascontiguousarray(self.directions),
            "options": self.options,
        }

    def nearest(self, x: np.ndarray) -> np.ndarray:
        """The observation nearest to each row of `x`."""
        ranges = np.ptp(self.sites, axis=0)
        return KDTree(self.x / ranges).query(x / ranges)[1] if self.inputs else np.zeros(len(x), int)

    def without_observations(self) -> Self:
        none = np.zeros(0)
        changes = {"z": none, "noise_weights": none, "delta_weights": none, "directions": np.zeros((0, 0))}
        return replace(self, rows=[], x=self.x[:0], **changes)  # type: ignore[arg-type]

    def split(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """The fields as JSON and as arrays, from which `MeterData(**plain, **arrays)` makes it again."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
        return {name: value for name, value in values.items() if name not in arrays}, arrays


def emulator_vector(values: Mapping[str, Any], half_range: Any) -> list[Any]:
    """The parts of the compiled algebra's vector of hyperparameters, from arrays or from model variables."""
    scaled = {**values, "eta_length_theta": values["eta_length_theta"] / half_range}
    return [scaled[name] for name in EMULATOR if name in scaled]


def read_meter(meter: Meter, prefix: str, kernel: str) -> tuple[MeterData, list[str]]:
    """Validate and arrange a meter. Also returns notes on whatever was left out."""
    if kernel not in KERNELS:
        raise InputError(f"There is no kernel {kernel!r}. Choose from {', '.join(KERNELS)}.")
    columns = read_columns(meter.observations, meter.runs, meter.output)
    notes, observations = columns.notes, columns.observations
    layout = arrange(columns, notes)
    kept = observations[columns.output].notna().to_numpy()
    if not kept.all():
        notes.append(
            f"Observations with no value are left out (rows {', '.join(map(str, observations.index[~kept]))})."
        )
    x = observations[columns.inputs].to_numpy(float)[kept]

    def weights(given: Any, name: str) -> np.ndarray:
        values = np.ones(len(meter.observations)) if given is None else np.asarray(given, dtype=float)
        if values.shape != (len(meter.observations),) or not (np.isfinite(values) & (values > 0)).all():
            raise InputError(
                f"{name} needs one positive number for each of the {len(meter.observations)} observations."
            )
        return values[meter.observations.notna().any(axis=1).to_numpy()][kept]

    chosen = [find_column(observations, name) for name in meter.discrepancy_inputs or ()]
    level, spread = meter.scaling or (layout.y.mean(), layout.y.std(ddof=1))
    data = MeterData(
        name=meter.name,
        prefix=prefix,
        output=columns.output,
        inputs=columns.inputs,
        parameters=columns.parameters,
        delta_inputs=[name for name in columns.inputs if meter.discrepancy_inputs is None or name in chosen],
        rows=[str(label) for label in observations.index[kept]],
        theta=layout.theta,
        sites=layout.sites,
        y=layout.y,
        where=layout.where,
        x=snap(x, layout.sites) if not len(layout.where) else x,
        z=observations[columns.output].to_numpy()[kept],
        noise_weights=weights(meter.noise_weights, "noise_weights"),
        delta_weights=weights(meter.discrepancy_weights, "discrepancy_weights"),
        directions=np.zeros((kept.sum(), 0)),
        level=float(level),
        spread=float(spread),
        tilt=np.zeros(len(columns.inputs)) if meter.scaling or len(layout.where) else _tilt(layout.sites, layout.y),
        kernel=kernel,
    )
    return data, notes


def _tilt(sites: np.ndarray, y: np.ndarray) -> np.ndarray:
    """A ridge regression on x of the log spread of each period, with a floor for periods in which all runs agree."""
    spread = y.std(axis=0)
    target = np.log(spread + 0.1 * spread.mean() + 1e-9 * y.std())
    unit = (sites - sites.mean(axis=0)) / sites.std(axis=0)
    return np.linalg.solve(unit.T @ unit + np.eye(unit.shape[1]), unit.T @ target) / sites.std(axis=0)

"""Joint draws of the parts of the model at some x."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
import xarray as xr

from simulators.errors import InputError

type Part = Literal["eta", "delta", "process", "observation"]
PARTS = ("eta", "delta", "process", "observation")


def spread_over(total: int, count: int, repeat: bool = False) -> np.ndarray:
    """`count` positions, evenly spaced among `total`; fewer if they would otherwise `repeat`."""
    return np.linspace(0, total - 1, count if repeat else min(count, total)).round().astype(int)


def correlated(covariance: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """(count, k) zero-mean normal draws with one covariance, however singular."""
    return rng.multivariate_normal(np.zeros(len(covariance)), covariance, count, check_valid="ignore", method="eigh")


def flatten(posterior: xr.Dataset) -> dict[str, np.ndarray]:
    """Each variable's draws, chain after chain."""
    drawn = {name: draws.values for name, draws in posterior.data_vars.items() if draws.dims[:2] == ("chain", "draw")}
    return {str(name): draws.reshape(-1, *draws.shape[2:]) for name, draws in drawn.items()}


@dataclass(frozen=True, eq=False)
class Prediction:
    """Joint draws at k values of x. Each array is (draws, k), and a row of each belongs to the same draw.

    Attributes:
        x: The inputs.
        eta: The simulator at the calibrated θ, η(x, θ).
        delta: The discrepancy δ(x).
        process: The true process, ρ·η + δ.
        observation: A new observation, ρ·η + δ + e.
        draws: (draws,), the row of `Calibration.theta` that each draw belongs to.
    """

    x: pd.DataFrame
    eta: np.ndarray
    delta: np.ndarray
    process: np.ndarray
    observation: np.ndarray
    draws: np.ndarray

    def summary(self, part: Part = "process") -> pd.DataFrame:
        """The mean, sd and 5th, 50th and 95th percentiles of one part, with a row for each x."""
        if part not in PARTS:
            raise InputError(f"There is no part {part!r}. Choose from {', '.join(PARTS)}.")
        values = getattr(self, part)
        columns = [values.mean(axis=0), values.std(axis=0, ddof=1), *np.quantile(values, [0.05, 0.5, 0.95], axis=0)]
        return pd.DataFrame(np.column_stack(columns), self.x.index, ["mean", "sd", "q05", "q50", "q95"])

    def _repr_html_(self) -> str:
        parts = {part: self.summary(part)[["mean", "sd"]] for part in PARTS}  # type: ignore[arg-type]
        return pd.concat({"x": self.x, **parts}, axis=1).to_html(float_format="{:.4g}".format, max_rows=30)

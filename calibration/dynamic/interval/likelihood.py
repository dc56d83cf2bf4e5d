"""The likelihood of the bands' coordinates, as a term of a Kennedy–O'Hagan model of the totals.

Each band's coordinates are multiplied by the root of its weight, and all are turned so that the emulator's errors in
them are independent. Coordinate j is then normal with mean ρ·w_j(θ), where w is emulated from the runs, and variance
1 + ρ²·s²(θ)·σ_j².
"""

from collections.abc import Sequence
from typing import cast

import numpy as np
import pandas as pd
import pymc as pm
import pytensor

from calibration import koh
from calibration.backend.graph import log_density
from calibration.dynamic.interval.bands import Band
from calibration.koh.algebra.kernels import pull_point, rows_with_runs, with_runs
from calibration.koh.algebra.linalg import dot, dott
from calibration.koh.emulators.kernel import KernelEmulator, among
from simulators.jit import jit
from simulators.priors import Prior

_LEADING = 6  # components of each band to which the emulator's length scales are fitted


@jit
def coordinates_density(
    parameters: np.ndarray,
    runs: np.ndarray,
    hyper: np.ndarray,
    options: np.ndarray,
    root: np.ndarray,
    weights: np.ndarray,
    table: np.ndarray,
) -> tuple[float, np.ndarray]:
    """log p(coordinates | runs) and its gradient.

    Args:
        parameters: θ on the runs' scale, and then ρ.
        runs: (d, m), and
        hyper: and
        options: as the emulator's kernel takes them.
        root: (m, m) R with RᵀR = K⁻¹.
        weights: (q, m), the centred coordinates of the runs times Rᵀ.
        table: For each coordinate: the readings' value, the runs' mean, and σ².
    """
    d, m = runs.shape
    rho, gradient = parameters[d], np.zeros(len(parameters))
    last, slope = with_runs(runs, parameters, hyper, options)
    white = dott(last, root)
    unknown = last[0, m] - dott(white, white)[0, 0]
    shift, shift_bar = dott(white, weights), np.empty((1, len(table)))
    value, unknown_bar = 0.0, 0.0
    for j in range(len(table)):
        mean, size = table[j, 1] + shift[0, j], table[j, 2]
        variance = 1 + rho**2 * max(unknown, 0.0) * size
        miss = table[j, 0] - rho * mean
        value -= 0.5 * (miss**2 / variance + np.log(2 * np.pi * variance))
        pull, twice_bar = miss / variance, (miss**2 / variance - 1) / variance
        shift_bar[0, j] = rho * pull
        unknown_bar += 0.5 * twice_bar * rho**2 * size * (unknown > 0)
        gradient[d] += pull * mean + twice_bar * rho * max(unknown, 0.0) * size
    white_bar = dot(shift_bar, weights)
    for i in range(m):
        white_bar[0, i] -= 2 * unknown_bar * white[0, i]
    cross_bar, last_bar = dot(white_bar, root), np.full((1, m + 1), unknown_bar)
    for i in range(m):
        last_bar[0, i] = cross_bar[0, i]
    pull_point(runs, parameters, slope, last_bar, hyper, gradient[:d])
    return value, gradient


def add_bands(model: pm.Model, bands: Sequence[Band], theta: pd.DataFrame, meter: str | None = None) -> None:
    """Add a meter's bands to a model from `koh.build_model`.

    Args:
        model: Of the meter's totals.
        bands: From `find_bands`.
        theta: The parameters of the bands' runs.
        meter: Which meter, if there are several.
    """
    if not bands:
        return
    totals = model.problem.meter(meter)
    emulator = cast(KernelEmulator, _fit_emulator(theta[totals.parameters].to_numpy(float), bands))
    points = _on_scale(emulator, theta[totals.parameters].to_numpy(float))
    places = np.array([list(model.problem.priors).index(name) for name in totals.parameters])
    shared = pytensor.shared
    with model:
        unit = (model["theta"][shared(places)] - shared(emulator.data.centre)) / shared(emulator.data.half_range)
        data = map(shared, density_arrays(points, emulator.vector, emulator.data.options, bands))
        density = log_density(coordinates_density, [unit, model[f"{totals.prefix}rho"]], *data)
        pm.Potential(f"{totals.prefix}detail_likelihood", density)


def density_arrays(
    points: np.ndarray, hyper: np.ndarray, options: np.ndarray, bands: Sequence[Band]
) -> list[np.ndarray]:
    """The data of `coordinates_density`. Each σ² is set so that leave-one-run-out errors have their stated size."""
    root = np.linalg.inv(np.linalg.cholesky(among(points, hyper, options)))
    both = np.hstack([np.vstack([band.observed, band.runs]) * np.sqrt(band.weight) for band in bands])
    observed, mean = both[0], both[1:].mean(axis=0)
    weights = root @ (both[1:] - mean)
    errors = root.T @ weights / np.linalg.norm(root, axis=0)[:, None]
    # There are about as few errors as coordinates, so their correlations are halved.
    sizes, axes = np.linalg.eigh(errors.T @ errors * (1 + np.eye(len(mean))) / (2 * len(errors)))
    table = np.column_stack([observed @ axes, mean @ axes, sizes.clip(0)])
    return [np.ascontiguousarray(a) for a in (points, hyper, options, root, axes.T @ weights.T, table)]


def run_weights(calibration: koh.Calibration, meter: str | None, theta: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """For each draw, the weights (draws, m) with which the totals' emulator mixes the runs at `theta` into η; and ρ."""
    emulator = cast(KernelEmulator, calibration.emulator(meter))  # the totals are fitted without a basis
    names, hyper, options = emulator.data.parameters, emulator.vector, emulator.data.options
    points = _on_scale(emulator, theta[names].to_numpy(float))
    draws = _on_scale(emulator, calibration.theta[names].to_numpy()).T.copy()
    cross = rows_with_runs(points, draws, hyper, options)[:, :-1]
    weights = np.linalg.solve(among(points, hyper, options), cross.T).T
    weights += (1 - weights.sum(axis=1, keepdims=True)) / len(theta)  # it works about the runs' mean
    return weights, np.ravel(calibration.fit.tree["posterior"][f"{emulator.data.prefix}rho"])


def _fit_emulator(theta: np.ndarray, bands: Sequence[Band]) -> koh.Emulator:
    """One kernel over θ for the leading coordinates, which stand as unrelated values of an input."""
    leading = np.hstack([band.runs[:, :_LEADING] for band in bands])
    leading = (leading - leading.mean(axis=0)) / (leading.std(axis=0) + 1e-9)
    table = pd.DataFrame(theta).add_prefix("theta_")
    table = table.merge(pd.DataFrame({"component": np.arange(leading.shape[1], dtype=float)}), how="cross")
    inputs = ["component"] if leading.shape[1] > 1 else []
    apart = {"eta_length_x": Prior.lognormal(0.1, 1.01)}
    return koh.emulate(
        table.assign(value=leading.ravel()).drop(columns=[] if inputs else "component"), "value", inputs, priors=apart
    )


def _on_scale(emulator: koh.Emulator, theta: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(((theta - emulator.data.centre) / emulator.data.half_range).T)

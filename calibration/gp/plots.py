"""Pictures of a Gaussian process, each in one panel or across a grid of hyperparameters."""

from collections.abc import Callable, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from calibration.gp.inputs import Inputs
from calibration.plotting import BAND, BLUE, GREY, INK, LIGHT, date_axis, figure, legend, plain_numbers, styled
from simulators.errors import InputError
from simulators.priors import Prior

type Grid = Mapping[str, Sequence[float]]
type Panel[T] = Callable[[Mapping[str, float]], T]
"""From the hyperparameters of a panel to what it shows."""

_SYMBOLS = {"eta2": "η²", "rho2": "ρ²"}


class Curves(NamedTuple):
    """A posterior at M points: its table from `predict`, and (size, M) draws of it and of the prior."""

    along: np.ndarray
    table: pd.DataFrame
    draws: np.ndarray
    prior_draws: np.ndarray


def _panels(grid: Grid, **shared: Any) -> tuple[Figure, list[tuple[Axes, dict[str, float]]]]:
    """A titled panel for each pairing of values: the first hyperparameter goes down and the last across."""
    if len(grid) > 2 or not all(np.ndim(values) == 1 and 0 < len(values) <= 6 for values in grid.values()):
        raise InputError("A grid takes one or two hyperparameters, each with a list of up to six values.")
    rows, columns = [1, 1, *map(len, grid.values())][-2:]
    fig, axes = figure(rows, columns, height=1.1 + 1.7 * rows, squeeze=False, sharex=True, **shared)
    settings = [dict(zip(grid, map(float, values), strict=True)) for values in product(*grid.values())]
    for ax, setting in zip(axes.flat, settings, strict=True):
        ax.set_title(",  ".join(f"{_SYMBOLS.get(name, name)} = {value:.3g}" for name, value in setting.items()))
    return fig, list(zip(axes.flat, settings, strict=True))


def _label(fig: Figure, inputs: Inputs) -> None:
    fig.supxlabel(inputs.names[0])
    if inputs.dated:
        date_axis(fig.axes[0])


@styled
def covariance(matrix_at: Panel[np.ndarray], grid: Grid) -> Figure:
    fig, panels = _panels(grid, sharey=True)
    for ax, setting in panels:
        matrix = matrix_at(setting)
        fig.colorbar(ax.imshow(matrix, cmap="Blues", vmin=min(0, matrix.min())), shrink=0.85)
        ax.locator_params(integer=True, nbins=4)
    fig.supxlabel("Position in x")
    return fig


@styled
def prior(draws_at: Panel[np.ndarray], x: ArrayLike, grid: Grid) -> Figure:
    fig, panels = _panels(grid, sharey=True)
    inputs = Inputs.of(x)
    along = inputs.read(x)[:, 0]
    order = np.argsort(along)
    for ax, setting in panels:
        ax.plot(along[order], draws_at(setting).T[order], linewidth=0.9)
    _label(fig, inputs)
    return fig


@styled
def posterior(curves_at: Panel[Curves], inputs: Inputs, x: np.ndarray, y: np.ndarray, grid: Grid) -> Figure:
    fig, panels = _panels(grid, sharey=True)
    style = {"markersize": 1, "rasterized": True, "zorder": 0} if len(y) > 200 else {"markersize": 3.5}
    for ax, setting in panels:
        along, fit, draws, prior_draws = curves_at(setting)
        _lines(ax, along, prior_draws, "Prior draws", color=GREY, alpha=0.45)
        ax.fill_between(along, fit["q05"], fit["q95"], color=BLUE, alpha=BAND, linewidth=0, label="90% interval")
        _lines(ax, along, draws, "Posterior draws", color=BLUE, alpha=0.55)
        ax.plot(along, fit["mean"], color=BLUE, label="Posterior mean")
        ax.plot(x, y, "o", color=INK, label="Readings", **style)
    legend(panels[0][0], 5)
    _label(fig, inputs)
    return fig


def _lines(ax: Axes, along: np.ndarray, draws: np.ndarray, label: str, **style: Any) -> None:
    for i, values in enumerate(draws):
        ax.plot(along, values, linewidth=0.6, label=None if i else label, **style)


def along_first(x: np.ndarray) -> np.ndarray:
    """Points across the first input and a little beyond, with the others at their medians."""
    new, margin = np.tile(np.median(x, axis=0), (np.clip(len(x), 200, 1000), 1)), 0.08 * np.ptp(x[:, 0]) or 1.0
    new[:, 0] = np.linspace(x[0, 0] - margin, x[-1, 0] + margin, len(new))
    return new


@styled
def hyperparameters(priors: Mapping[str, Prior], table: pd.DataFrame) -> Figure:
    if not priors:
        raise InputError("No hyperparameter of this fit was sampled. Give one a prior.")
    columns = min(len(priors), 3)
    rows = -(-len(priors) // columns)
    fig, axes = figure(rows, columns, height=0.5 + 1.8 * rows, squeeze=False)
    for ax, (name, before) in zip(axes.flat, priors.items(), strict=False):
        draws = table[name].to_numpy()
        low, high = np.quantile(draws, [0.001, 0.999])
        wide = low > 0 and high > 30 * low
        edges = (np.geomspace if wide else np.linspace)(low, high, 36)
        ax.stairs(np.diff(before.cdf(edges)), edges, fill=True, color=LIGHT, label="Prior")
        ax.stairs(np.histogram(draws, edges)[0] / len(draws), edges, color=BLUE, linewidth=1.5, label="Posterior")
        marks = np.quantile(draws, [0.05, 0.5, 0.95])
        ax.vlines(marks, 0, ax.get_ylim()[1], INK, ":", linewidth=0.9, label="5th, 50th and 95th percentiles")
        ax.set(xlabel=_SYMBOLS.get(name, name), yticks=[], xscale="log" if wide else "linear")
        ax.xaxis.set_major_formatter(plain_numbers())
        ax.minorticks_off()
    for ax in axes.flat[len(priors) :]:
        ax.remove()
    legend(axes.flat[0])
    return fig

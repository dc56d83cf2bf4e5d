"""The plots of a calibration."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.ndimage import gaussian_filter1d

from calibration.koh.data import MeterData
from calibration.koh.prediction import Prediction
from calibration.plotting import BAND, BLUE, GREY, INK, LIGHT, ORANGE, figure, legend, shorten, styled
from calibration.readers.columns import find_column
from simulators.errors import InputError
from simulators.priors import Prior


@styled
def parameters(theta: pd.DataFrame, priors: Mapping[str, Prior]) -> Figure:
    """A panel for each parameter, with the densities of its prior and its posterior."""
    columns = min(len(priors), 3 if len(priors) <= 12 else 4)
    rows = -(-len(priors) // columns)
    fig, axes = figure(rows, columns, height=0.4 + 1.35 * rows, squeeze=False)
    for ax, (name, prior) in zip(axes.flat, priors.items(), strict=False):
        low, high = prior.quantile([0.001, 0.999])
        edges = np.linspace(min(low, theta[name].min()), max(high, theta[name].max()), 301)
        middles, width = (edges[1:] + edges[:-1]) / 2, edges[1] - edges[0]
        smoothing = max(1.2 * theta[name].std() * len(theta) ** -0.2 / width, 0.5)
        density = gaussian_filter1d(np.histogram(theta[name], edges, density=True)[0], smoothing, mode="reflect")
        ax.fill_between(middles, np.diff(prior.cdf(edges)) / width, color=LIGHT, lw=0, label="Prior")
        ax.fill_between(middles, density, facecolor=(BLUE, 0.3), edgecolor=BLUE, label="Posterior")
        ax.set(title=shorten(name, 24), yticks=[], ylim=(0, None))
        ax.xaxis.set_major_locator(MaxNLocator(3))
        ax.spines["left"].set_visible(False)
    for ax in axes.flat[len(priors) :]:
        ax.remove()
    legend(axes.flat[0])
    return fig


@styled
def pairs(theta: pd.DataFrame, names: list[str] | None) -> Figure:
    """A lower triangle of scatter plots; a histogram if there is only one parameter."""
    if names is None:
        strongest = (theta.corr().abs() - np.eye(theta.shape[1])).max().nlargest(6).index
        names = [name for name in theta if name in strongest]
    names = [find_column(theta, name) for name in names]
    if len(names) == 1:
        fig, ax = figure()
        ax.hist(theta[names[0]], 40, color=BLUE)
        ax.set(xlabel=shorten(names[0]), ylabel="Draws")
        return fig
    size, shown = len(names) - 1, theta.iloc[:: max(1, len(theta) // 600)]
    side = min(6.9, 1.6 + 1.5 * size)
    fig, axes = figure(size, size, height=0.9 * side, width=side, squeeze=False, sharex="col", sharey="row")
    for (row, column), ax in np.ndenumerate(axes):
        if column > row:
            ax.remove()
            continue
        ax.plot(shown[names[column]], shown[names[row + 1]], ".", ms=2.5, mew=0, color=BLUE, alpha=0.5, rasterized=True)
        ax.locator_params(nbins=3)
        ax.set(xlabel=shorten(names[column], 18), ylabel=shorten(names[row + 1], 18))
        ax.label_outer()
    return fig


@styled
def fit(data: MeterData, fitted: Prediction, against: str | None) -> Figure:
    """Observations, the true process, a new observation and the simulator alone."""
    fig, ax, place, order = _start(data, against)
    new, process, eta = (fitted.summary(part).iloc[order] for part in ("observation", "process", "eta"))
    _band(ax, place, new, LIGHT, 0.6, "New observation, 90%")
    _band(ax, place, process, BLUE, BAND, None)
    ax.plot(place, process["q50"], color=BLUE, marker="_" * (len(place) == 1), label="ρη + δ, 90%")
    ax.plot(place, eta["q50"], "--", color=ORANGE, marker="_" * (len(place) == 1), label="Simulator η alone")
    ax.plot(place, data.z[order], "o", color=INK, label="Observed")
    ax.set_ylabel(shorten(data.output))
    legend(ax)
    return fig


@styled
def discrepancy(data: MeterData, fitted: Prediction, against: str | None) -> Figure:
    """δ, with the part of each observation that ρη leaves unexplained."""
    fig, ax, place, order = _start(data, against)
    delta = fitted.summary("delta").iloc[order]
    ax.axhline(0, color=GREY, lw=0.8)
    _band(ax, place, delta, ORANGE, BAND, None)
    ax.plot(place, delta["q50"], color=ORANGE, label="Discrepancy δ, 90%")
    unexplained = data.z - np.median(fitted.process - fitted.delta, axis=0)
    ax.plot(place, unexplained[order], "o", color=INK, label="Observed − ρη")
    ax.set_ylabel(shorten(data.output))
    legend(ax)
    return fig


def _start(data: MeterData, against: str | None) -> tuple[Figure, Any, np.ndarray, np.ndarray]:
    """A figure, the sorted places of the observations on its horizontal axis, and the order that sorts them."""
    if against is not None and against not in data.inputs:
        raise InputError(f"There is no input {against!r}. Choose from {', '.join(data.inputs)}.")
    against = against or (data.inputs[0] if len(data.inputs) == 1 else None)
    place = data.observations[against].to_numpy() if against else np.arange(1, len(data.z) + 1)
    fig, ax = figure()
    ax.set_xlabel(shorten(against or "Observation"))
    ax.grid(axis="y")
    if not against:
        ax.xaxis.set_major_locator(MaxNLocator(12, integer=True, min_n_ticks=1))
    order = np.argsort(place, kind="stable")
    return fig, ax, place[order], order


def _band(ax: Any, place: np.ndarray, table: pd.DataFrame, colour: str, opacity: float, label: str | None) -> None:
    if np.ptp(place):
        ax.fill_between(place, table["q05"], table["q95"], color=colour, alpha=opacity, lw=0, label=label)
    else:
        ax.vlines(place, table["q05"], table["q95"], color=colour, alpha=opacity, lw=14, label=label)

"""Figures of thermal networks, latent forces and forecasts."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from calibration import plotting
from calibration.dynamic.greybox.problem import Problem
from calibration.dynamic.greybox.residuals import autocorrelation, cumulative_periodogram
from calibration.dynamic.log import DAY, HOUR, Log
from calibration.plotting import BAND, BLUE, GREY, INK, LIGHT, ORANGE, figure, styled
from simulators.priors import Prior

_MANY = 3000  # rows past which marks are drawn as a picture


@styled
def fit(simulated: pd.DataFrame, log: Log) -> Figure:
    """The readings over what the network gives from its inputs alone, and the inputs."""
    fig, (indoor, outdoor, heating) = figure(3, height=4.4, sharex=True, height_ratios=[2.4, 1, 1])
    _band(indoor, log, simulated, "Network, from the inputs alone")
    _line(indoor, log, log.table["indoor"], color=INK, label="Measured")
    _line(outdoor, log, log.table["outdoor"], color=GREY)
    _line(heating, log, log.table["heating"], color=ORANGE)
    for ax, label in ((indoor, "Indoor, °C"), (outdoor, "Outdoor, °C"), (heating, "Heating, W")):
        ax.set_ylabel(label)
    _time_axis(heating, log)
    plotting.legend(indoor)
    return fig


@styled
def parameters(problem: Problem, theta: pd.DataFrame) -> Figure:
    """The 90% ranges of the physical parameters before and after the fit, as multiples of the posterior median."""
    priors = {name: problem.priors.get(name) for name in problem.network.parameters}
    shown = {name: prior for name, prior in priors.items() if isinstance(prior, Prior)}
    fig, ax = figure(height=0.9 + 0.3 * len(shown))
    for row, (name, prior) in enumerate(shown.items()):
        low, median, high = theta[name].quantile([0.05, 0.5, 0.95])
        wide = {"lw": 7, "solid_capstyle": "butt"}
        ax.plot(prior.quantile([0.05, 0.95]) / median, [row] * 2, color=LIGHT, label=None if row else "Prior", **wide)
        ax.plot([low / median, high / median], [row] * 2, color=BLUE, label=None if row else "Posterior", **wide)
    ax.set(xscale="log", xlabel="90% range, as a multiple of the estimate", ylim=(len(shown) - 0.4, -0.6))
    ax.set_yticks(range(len(shown)), [plotting.shorten(name) for name in shown])
    ax.xaxis.set(major_formatter=plotting.plain_numbers(), minor_formatter=NullFormatter())
    plotting.legend(ax)
    return fig


@styled
def residuals(errors: np.ndarray, log: Log) -> Figure:
    """Standardised one-step errors, with the limits that white noise keeps 19 times in 20."""
    fig, ((top, spare), (lags, spectrum)) = figure(2, 2, height=4.0)
    spare.remove()
    top.set_subplotspec(top.get_gridspec()[0, :])
    top.axhspan(-1.96, 1.96, color=LIGHT, alpha=0.6, lw=0)
    _line(top, log, errors, color=BLUE, lw=0.7)
    top.set(title="One-step errors", ylabel="Standard deviations")
    _time_axis(top, log)

    correlations, limit = autocorrelation(errors, log), 1.96 / np.sqrt(np.isfinite(errors).sum())
    lags.axhspan(-limit, limit, color=LIGHT, alpha=0.6, lw=0)
    lags.vlines(np.arange(1, len(correlations) + 1) * log.step / HOUR, 0, correlations, color=BLUE, lw=1)
    lags.set(title="Autocorrelation", xlabel="Lag, hours")

    shares = np.append(0, cumulative_periodogram(errors))
    even, limit = np.linspace(0, 1, len(shares)), 1.358 / np.sqrt(len(shares) - 1)
    frequency = even * DAY / log.step / 2
    spectrum.fill_between(frequency[[0, -1]], [-limit, 1 - limit], [limit, 1 + limit], color=LIGHT, alpha=0.6, lw=0)
    spectrum.plot(frequency, shares, color=BLUE)
    spectrum.set(title="Cumulative periodogram", xlabel="Cycles a day", ylim=(0, 1))
    return fig


@styled
def hidden_heat(heat: pd.DataFrame, log: Log) -> Figure:
    """The unmeasured heat, W."""
    fig, ax = figure()
    ax.axhline(0, color=GREY, lw=0.6)
    _band(ax, log, heat, "Unmeasured heat")
    ax.set_ylabel("W")
    ax.yaxis.set_major_formatter(plotting.plain_numbers())
    _time_axis(ax, log)
    plotting.legend(ax)
    return fig


@styled
def forecast(table: pd.DataFrame, log: Log, future: Log) -> Figure:
    """A forecast, after as long a stretch of the log."""
    fig, ax = figure()
    recent = replace(log, table=log.table.iloc[-len(future) :])
    _line(ax, recent, recent.table["indoor"], color=INK, label="Measured")
    _band(ax, future, table, "Forecast")
    if future.table["indoor"].notna().any():
        _line(ax, future, future.table["indoor"], color=ORANGE, label="Measured later, not fitted")
    ax.set_ylabel("Indoor, °C")
    _time_axis(ax, log)
    plotting.legend(ax)
    return fig


def _broken(log: Log, values: Any) -> tuple[np.ndarray, np.ndarray]:
    """Times and values without the missing ones, and with a NaN that lifts the pen at each gap of the log."""
    times = log.seconds / DAY if log.origin is None else log.times
    kept = np.isfinite(values := np.asarray(values))
    times, gaps = np.asarray(times)[kept], np.flatnonzero(np.diff(log.table["restart"].cumsum()[kept])) + 1
    return np.insert(times, gaps, times[gaps]), np.insert(values[kept], gaps, np.nan)


def _line(ax: Axes, log: Log, values: Any, **style: Any) -> None:
    ax.plot(*_broken(log, values), lw=style.pop("lw", 1.0), rasterized=len(log) > _MANY, **style)


def _band(ax: Axes, log: Log, table: pd.DataFrame, label: str) -> None:
    (times, low), (_, high) = _broken(log, table["q05"]), _broken(log, table["q95"])
    _line(ax, log, table["mean"], color=BLUE, label=label)
    ax.fill_between(times, low, high, color=BLUE, alpha=BAND, lw=0, label="90% band", rasterized=len(log) > _MANY)


def _time_axis(ax: Axes, log: Log) -> None:
    if log.origin is None:
        ax.set_xlabel("Days")
    else:
        plotting.date_axis(ax)

"""Each check's figure, drawn from its table alone."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from calibration import plotting
from calibration.dynamic.interval.plots import plot_overview
from calibration.koh.prediction import spread_over
from calibration.plotting import BAND, BLUE, GREEN, GREY, INK, LIGHT, ORANGE, RED, SERIES, figure, legend, styled

_Z90 = 1.645
_MAX_ROWS, _MAX_SERIES = 40, 4


def _percent() -> FuncFormatter:
    return FuncFormatter(lambda value, _: plotting.plain_numbers()(100 * value) + "%")


def _rows(labels: Iterable[str], each: float = 0.2, columns: int = 1) -> tuple[Figure, Any]:
    """A panel with a named row for each label, the first at the top."""
    names = [plotting.shorten(name, 42) for name in labels]
    fig, axes = figure(1, columns, height=0.85 + each * len(names), sharey=True)
    first = np.ravel(axes)[0]
    first.set_yticks(range(len(names)), names)
    first.set_ylim(len(names) - 0.4, -0.6)
    return fig, axes


def _bars(values: pd.DataFrame) -> tuple[Figure, Axes]:
    """A group of bars for each row, with a colour for each column."""
    fig, ax = _rows(values.index, 0.14 + 0.07 * values.shape[1])
    width = 0.8 / values.shape[1]
    for place, (name, column) in enumerate(values.items()):
        positions = np.arange(len(values)) - 0.4 + (place + 0.5) * width
        ax.barh(positions, column, width, color=SERIES[place], label=f" {plotting.shorten(str(name), 48)}")
    legend(ax, 2 if max(len(str(name)) for name in values) > 20 else 4)
    return fig, ax


def _in_order(table: pd.DataFrame, title: str) -> tuple[Figure, Axes]:
    """A panel along which observations lie in their order, meter after meter."""
    fig, ax = figure(height=2.0)
    ticks = spread_over(len(table), 6)
    ax.set_xticks(ticks, [plotting.shorten(row, 12) for row in table["row"].iloc[ticks]])
    ax.axhline(0, color=GREY, lw=0.6)
    ax.set(ylabel=title, xlabel="Row of the observations' table" if table["row"].str.isdigit().all() else "")
    starts = np.flatnonzero(table["meter"] != table["meter"].shift())
    for start in starts if len(starts) > 1 else ():
        ax.axvline(start - 0.5, color=LIGHT, lw=0.8)
        ax.text(start, 1, plotting.shorten(table["meter"].iloc[start]), transform=ax.get_xaxis_transform(), va="bottom")
    return fig, ax


@styled
def _identifiability(table: pd.DataFrame) -> Figure:
    shown = table.nlargest(_MAX_ROWS, "narrowed").sort_values("kind", ascending=False, kind="stable")
    fig, ax = _rows(shown["label"])
    for verdict, name, colour in [("learned", "Learned", BLUE), ("partly", "Partly", ORANGE), ("not", "Not", LIGHT)]:
        if len(rows := np.flatnonzero(shown["verdict"] == verdict)):
            name += "" if verdict == "learned" else " learned"
            ax.barh(rows, shown["narrowed"].iloc[rows].clip(lower=0.004), 0.7, color=colour, label=name)
    ax.set(xlim=(0, 1), xlabel="Range narrowed by")
    ax.xaxis.set_major_formatter(_percent())
    legend(ax)
    return fig


@styled
def _next_measurement(table: pd.DataFrame) -> Figure:
    values = table.pivot_table("narrowed", "measurement", "answer", sort=False).head(6)
    fig, ax = _bars(values[values.max().nlargest(_MAX_SERIES).index])
    ax.set_xlabel("Range narrowed by")
    ax.xaxis.set_major_formatter(_percent())
    return fig


@styled
def _prior_sensitivity(table: pd.DataFrame) -> Figure:
    values = table.pivot_table("shifted", "prior", "answer", sort=False)
    values = values[values.abs().max().nlargest(_MAX_SERIES).index]
    fig, ax = _bars(values.loc[values.abs().max(axis=1).nlargest(6).index])
    ax.axvline(0, color=GREY, lw=0.6)
    ax.set_xlabel("Move of the result, in standard deviations")
    return fig


@styled
def _prior_edges(table: pd.DataFrame) -> Figure:
    shown = table[table["share"].rank(ascending=False, method="first") <= _MAX_ROWS]
    fig, ax = _rows(shown["label"], 0.17)
    colours = np.where(shown["pressed"], RED, BLUE)
    for start in (0, 0.975):
        ax.axvspan(start, start + 0.025, color=ORANGE, alpha=BAND, lw=0)
    ax.hlines(range(len(shown)), shown["q05"], shown["q95"], colours)
    ax.scatter(shown["q50"], range(len(shown)), 16, colours, clip_on=False)
    ax.set(xlim=(0, 1), xlabel="Percentile of the prior")
    ax.xaxis.set_major_formatter(_percent())
    return fig


@styled
def _emulator(table: pd.DataFrame) -> Figure:
    own = table[table["meter"] == table["meter"][table["ratio"].idxmax()]]
    fig, ax = figure(height=2.0)
    ax.axhline(0, color=GREY, lw=0.6)
    half, many = _Z90 * own["sd"], len(own) > 1000
    ax.errorbar(
        own["output"], own["error"], half, fmt="o", ms=2.5, color=BLUE, ecolor=to_rgba(BLUE, 0.4), lw=1, rasterized=many
    )
    ax.set(xlabel="Mean output of the run", ylabel="Emulator − simulator")
    return fig


@styled
def _prediction(table: pd.DataFrame) -> Figure:
    fig, ax = _in_order(table, "Error, share of the mean")
    scale, places = table["observed"].abs().groupby(table["meter"]).transform("mean"), np.arange(len(table))
    half = _Z90 * table["sd"] / scale
    ax.fill_between(places, -half, half, step="mid", color=BLUE, alpha=BAND, lw=0)
    ax.plot(places, (table["observed"] - table["mean"]) / scale, "o", color=INK, ms=3.5)
    ax.yaxis.set_major_formatter(_percent())
    return fig


@styled
def _outliers(table: pd.DataFrame) -> Figure:
    fig, ax = _in_order(table, "Standard deviations")
    for sign in (-1, 1):
        ax.step(range(len(table)), sign * table["limit"], where="mid", color=ORANGE, lw=0.9, ls="--")
    ax.scatter(range(len(table)), table["score"], 13, np.where(table["outlying"], RED, INK))
    return fig


@styled
def _discrepancy(table: pd.DataFrame) -> Figure:
    fig, ax = _in_order(table, "Correction")
    ax.vlines(range(len(table)), table["q05"], table["q95"], ORANGE, alpha=0.5)
    ax.plot(range(len(table)), table["q50"], "o", color=ORANGE, ms=3.5)
    ax.yaxis.set_major_formatter(_percent())
    return fig


@styled
def _screening(table: pd.DataFrame) -> Figure:
    shown = table.head(_MAX_ROWS)
    fig, (sobol, morris) = _rows(shown["label"], 0.24, columns=2)
    rows = np.arange(len(shown))
    sobol.barh(rows, shown["total"], 0.7, color=LIGHT, label="With interactions")
    sobol.barh(rows, shown["first"].clip(lower=0), 0.7, color=BLUE, label="Alone")
    sobol.set_xlabel("Sobol index: share of the variance")
    sobol.xaxis.set_major_formatter(_percent())
    morris.barh(rows - 0.19, shown["mu_star"], 0.38, color=GREEN, label="Mean effect μ*")
    morris.barh(rows + 0.19, shown["sigma"], 0.38, color=ORANGE, label="Its variation σ")
    morris.set_xlabel("Morris effect, in sds of the output")
    morris.xaxis.set_major_locator(MaxNLocator(5))
    fig.legend(loc="outside upper left", ncols=4)
    return fig


@styled
def _verification(table: pd.DataFrame) -> Figure:
    fig, ax = figure(height=2.6)
    totals = table.drop_duplicates("end", keep="last")
    days = [table["start"].min(), *totals["end"]]
    for part, name, colour in [("predicted", "Predicted", BLUE), ("avoided", "Avoided", GREEN)]:
        if f"{part}_q50" in totals:
            low, middle, high = (np.r_[0, totals[f"{part}_q{percent}"]] for percent in ("05", "50", "95"))
            ax.fill_between(days, low, high, color=colour, alpha=BAND, lw=0)
            ax.plot(days, middle, color=colour, label=name)
    ax.axhline(0, color=GREY, lw=0.6)
    ax.set_ylabel("kWh so far")
    ax.yaxis.set_major_formatter(plotting.plain_numbers())
    plotting.date_axis(ax)
    legend(ax)
    return fig


FIGURES: dict[str, Callable[[pd.DataFrame], Figure]] = {
    "discrepancy": _discrepancy,
    "emulator": _emulator,
    "identifiability": _identifiability,
    "next_measurement": _next_measurement,
    "outliers": _outliers,
    "prediction": _prediction,
    "prior_edges": _prior_edges,
    "prior_sensitivity": _prior_sensitivity,
    "readings": plot_overview,
    "screening": _screening,
    "verification": _verification,
}

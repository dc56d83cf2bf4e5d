"""The plots of an audit."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from calibration.plotting import (
    BAND,
    BLUE,
    GREEN,
    GREY,
    INK,
    ORANGE,
    RED,
    date_axis,
    figure,
    legend,
    plain_numbers,
    shorten,
    styled,
)
from calibration.report.audit.display import Unit, capitalised
from calibration.report.document import Bar, Bars
from calibration.report.numbers import prefixed, quantiles

_PANELS: dict[str, Any] = {"sharey": True, "gridspec_kw": {"width_ratios": [2.2, 1], "wspace": 0.05}}


@dataclass(frozen=True)
class Row:
    """One row of `bars`: draws of a quantity, a note beside its value, and the value that it has to beat."""

    name: str
    draws: pd.Series
    note: str = ""
    target: float | None = None


def bars(rows: Sequence[Row], unit: Unit, title: str, caption: str) -> Bars:
    """Medians as bars with their 90% ranges."""
    values = unit.factor * np.array([quantiles(row.draws) for row in rows])
    targets = unit.factor * np.array([np.nan if row.target is None else row.target for row in rows])
    left, right = min(values.min(), 0), max(values.max(), 0)
    span = right - left or 100
    # A target far out of reach is pinned to the edge, so that it does not flatten the bars.
    right = np.max([right, *targets[targets < right + 0.6 * span]]) + 0.04 * span

    def place(value: float) -> float:
        return round(float((value - left) / (right - left)), 4)

    ticks = [tick for tick in MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(left, right) if left <= tick <= right]
    drawn = [
        Bar(
            shorten(row.name, 60),
            " · ".join(filter(None, [unit.estimate(row.draws)[0], row.note])),
            place(low),
            place(middle),
            place(high),
            None if np.isnan(target) else place(target),
        )
        for row, (low, middle, high), target in zip(rows, values, targets, strict=True)
    ]
    return Bars(title, drawn, [(place(t), prefixed(plain_numbers()(t), unit.prefix)) for t in ticks], place(0), caption)


@styled
def plot_curve(
    costs: pd.Series, savings: pd.Series, best: pd.Series, budget: float | None, money: Unit, unit: Unit, label: str
) -> Figure:
    """The most that can be saved at each cost. Points are numbered from 1, and the `best` one is marked."""
    fig, ax = figure(height=2.5)
    x, y = costs.to_numpy(float), unit.factor * savings.to_numpy(float)
    ax.plot([0, *x], [0, *y], color=BLUE, drawstyle="steps-post", lw=1.1, marker="o", markevery=slice(1, None))
    if best.any():
        ax.plot(x[best], y[best], "o", color=GREEN, ms=9, mec="white", label="The best package")
    if budget is not None and budget < 2 * x.max():
        ax.axvline(budget, color=ORANGE, dashes=(3, 2), lw=1.1, label="Your budget")
    for place, point in enumerate(zip(x, y, strict=True), 1):
        ax.annotate(str(place), point, (-5, 4), textcoords="offset points", ha="right", size=8.5, in_layout=False)
    ax.set(xlabel="Cost after rebates", ylabel=", ".join(filter(None, [label, unit.name])), ylim=(0, 1.12 * y.max()))
    ax.set_xlim(left=0)
    for axis, prefix in ((ax.xaxis, money.prefix), (ax.yaxis, unit.prefix)):
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(lambda value, _, prefix=prefix: prefixed(plain_numbers()(value), prefix))
    ax.grid(axis="y")
    if ax.get_legend_handles_labels()[0]:
        legend(ax)
    return fig


@styled
def plot_bills(bills: pd.DataFrame, left_out: pd.DataFrame, unit: Unit, degrees: str) -> Figure:
    """One meter's use per day against the model, through time and against the outdoor temperature.

    Args:
        bills: The meter's rows of `Audit.bills`.
        left_out: Its rows of `Audit.set_aside`.
        unit: For its energy.
        degrees: The unit of temperature.
    """
    fig, (timeline, signature) = figure(1, 2, height=2.6, **_PANELS)
    daily = _per_day(bills, unit)
    usual = (bills["status"] == "").to_numpy() if "status" in bills else np.ones(len(bills), bool)
    for rows, face, label in ((usual, INK, "Metered"), (~usual, "white", "Counts for less")):
        if rows.any():
            marks = {"color": INK, "mfc": face, "ms": 3.5, "zorder": 3}
            timeline.plot(_middles(bills)[rows], daily["kwh"][rows], "o", label=label, **marks)
            signature.plot(bills["temperature"][rows], daily["kwh"][rows], "o", **marks)
    _steps(timeline, bills, daily, "model", BLUE, "Model, with 90% range")
    timeline.plot(*_outline(bills, daily["simulator"]), color=ORANGE, lw=1.1, dashes=(3, 2), label="Simulator alone")

    signature.vlines(bills["temperature"], daily["model_q05"], daily["model_q95"], color=BLUE, alpha=0.35, linewidth=4)
    signature.set_xlabel(f"Outdoor temperature, {degrees}")

    timeline.set_ylim(bottom=None if (daily["kwh"] < 0).any() else 0, auto=False)
    # Merged bills are part of a fitted one, and bills from other years would only stretch the axis.
    left_out = left_out.dropna(subset=["start", "end", "kwh"])
    middles = _middles(left_out)
    fitted = (middles[:, None] >= bills["start"].to_numpy()) & (middles[:, None] <= _stops(bills))
    slack = np.timedelta64(100, "D")
    near = (middles > bills["start"].min() - slack) & (middles < bills["end"].max() + slack)
    if len(crossed := left_out[near & ~fitted.any(axis=1)]):
        heights = _per_day(crossed, unit)["kwh"].clip(*timeline.get_ylim())
        timeline.plot(_middles(crossed), heights, "x", color=RED, mew=1.4, clip_on=False, label="Left out")
    _finish(timeline, signature, bills, unit)
    return fig


@styled
def plot_discrepancy(bills: pd.DataFrame, unit: Unit, degrees: str) -> Figure:
    """One meter's δ per day, through time and against the outdoor temperature. Arguments as for `plot_bills`."""
    fig, (timeline, signature) = figure(1, 2, height=2.1, **_PANELS)
    daily = _per_day(bills, unit)
    _steps(timeline, bills, daily, "delta", ORANGE, "Discrepancy δ, with 90% range")
    signature.vlines(bills["temperature"], daily["delta_q05"], daily["delta_q95"], color=ORANGE, alpha=0.3, linewidth=4)
    signature.plot(bills["temperature"], daily["delta"], "o", color=ORANGE, ms=3.5)
    signature.set_xlabel(f"Outdoor temperature, {degrees}")
    for ax in (timeline, signature):
        ax.axhline(0, color=GREY, linewidth=0.8)
    _finish(timeline, signature, bills, unit)
    return fig


def _finish(timeline: Axes, signature: Axes, bills: pd.DataFrame, unit: Unit) -> None:
    date_axis(timeline)
    timeline.set_ylabel(f"{shorten(capitalised(bills['meter'].iloc[0]), 14)}, {unit.name} a day")
    timeline.yaxis.set(major_formatter=plain_numbers(), major_locator=MaxNLocator(5, steps=[1, 2, 5, 10]))
    signature.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    for ax in (timeline, signature):
        ax.grid(axis="y")
    legend(timeline, 5)


def _stops(bills: pd.DataFrame) -> np.ndarray:
    return bills["end"].to_numpy("datetime64[s]") + np.timedelta64(1, "D")


def _middles(bills: pd.DataFrame) -> np.ndarray:
    starts = bills["start"].to_numpy("datetime64[s]")
    return starts + (_stops(bills) - starts) / 2


def _per_day(bills: pd.DataFrame, unit: Unit) -> pd.DataFrame:
    days = (_stops(bills) - bills["start"].to_numpy("datetime64[s]")) / np.timedelta64(1, "D")
    return bills.filter(regex="^(kwh|simulator|model|delta)").astype(float).mul(unit.factor / days, axis=0)


def _outline(bills: pd.DataFrame, values: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """A level line over each bill's days, joined to the next bill unless there is a gap."""
    starts, stops = bills["start"].to_numpy("datetime64[s]"), _stops(bills)
    joined = np.append(starts[1:] <= stops[:-1] + np.timedelta64(1, "D"), False)
    levels = np.column_stack([values, values, np.where(joined, values, np.nan)])
    return np.column_stack([starts, stops, stops]).ravel(), levels.ravel()


def _steps(ax: Axes, bills: pd.DataFrame, daily: pd.DataFrame, column: str, colour: str, label: str) -> None:
    times, low = _outline(bills, daily[f"{column}_q05"])
    ax.fill_between(times, low, _outline(bills, daily[f"{column}_q95"])[1], color=colour, alpha=BAND, linewidth=0)
    ax.plot(*_outline(bills, daily[column]), color=colour, linewidth=1.3, label=label)

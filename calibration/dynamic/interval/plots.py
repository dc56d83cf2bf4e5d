"""Daily or hourly readings beside the simulator."""

import pandas as pd
from matplotlib.figure import Figure

from calibration.plotting import BAND, INK, ORANGE, date_axis, figure, legend, styled


@styled
def plot_overview(table: pd.DataFrame, unit: str = "kWh") -> Figure:
    """Each day's use and, for readings within the day, the mean week; from `clock.overview`."""
    parts = dict(list(table.groupby("part")))
    fig, axes = figure(len(parts), height=0.4 + 1.9 * len(parts), squeeze=False)
    for ax, (name, part) in zip(axes[:, 0], parts.items(), strict=True):
        part = part.set_index("at").reindex(range(part["at"].min(), part["at"].max() + 1))  # gaps break the line
        along = pd.to_datetime(part.index, unit="D") if name == "day" else part.index + 0.5
        ax.plot(along, part["measured"], color=INK, linewidth=0.8, label="Measured")
        ax.plot(along, part["simulator"], color=ORANGE, linewidth=0.8, label="Calibrated simulator")
        if name == "day":
            date_axis(ax)
            ax.set_ylabel(f"{unit} a day")
        else:
            ax.set_xticks(range(0, 168, 24), ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"], ha="left")
            ax.set(ylabel=f"{unit} a reading, mean week", xlim=(0, 168))
    legend(axes[0, 0])
    return fig


@styled
def plot_discrepancy(fitted: pd.DataFrame) -> Figure:
    """The residuals of ρη, and δ(t) through them with its 90% band."""
    fig, ax = figure()
    along, reach, many = fitted.index, 1.645 * fitted["delta_sd"], len(fitted) > 3000
    ax.plot(
        along, fitted["measured"] - fitted["scaled"], ".", color=INK, ms=1.5, label="Measured − ρη", rasterized=many
    )
    ax.plot(along, fitted["delta"], color=ORANGE, linewidth=0.8, label="δ(t)", rasterized=many)
    band = fitted["delta"] - reach, fitted["delta"] + reach
    ax.fill_between(along, *band, color=ORANGE, alpha=BAND, linewidth=0, label="90% interval", rasterized=many)
    date_axis(ax)
    legend(ax)
    return fig

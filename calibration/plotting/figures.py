"""Matplotlib figures in the house style."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from matplotlib import cbook
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateFormatter, AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, ScalarFormatter

from calibration.plotting.style import GREY, GRID, INK, SERIES, WIDTH, tick_label
from calibration.plotting.svg import to_svg

_LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False, "fontfamily": "DejaVu Sans"}
_TEXT = _LITERAL | {"color": INK, "fontsize": 9}
_TITLE = _TEXT | {"fontsize": 9.5, "fontweight": "bold"}
_LEGEND = {
    "frameon": False,
    "fontsize": 8.5,
    "labelcolor": INK,
    "columnspacing": 1.0,
    "handlelength": 1.5,
    "handletextpad": 0.5,
}
_TICKS: dict[str, Any] = {
    "colors": GREY,
    "labelsize": 8.5,
    "length": 2.5,
    "width": 0.6,
    "grid_color": GRID,
    "grid_linewidth": 0.6,
}


def styled[**P, R](plot: Callable[P, R]) -> Callable[P, R]:
    """Decorate a function that returns a figure, so that all its text is literal and in the house font."""

    @wraps(plot)
    def drawn(*args: P.args, **kwargs: P.kwargs) -> R:
        if isinstance(fig := plot(*args, **kwargs), Figure):
            for ax in fig.axes:
                if isinstance(ax.xaxis.get_major_formatter(), AutoDateFormatter):
                    date_axis(ax)
                ax.get_xticklabels(), ax.get_yticklabels()  # ticks are made only when asked for
            for text in fig.findobj(Text):
                text.set_parse_math(False)
                text.set_usetex(False)
                text.set_fontfamily(_LITERAL["fontfamily"])
        return fig

    return drawn


def _with(defaults: dict[str, Any], given: dict[str, Any], kind: type = Text) -> dict[str, Any]:
    return defaults | cbook.normalize_kwargs(given, kind)


class _HouseAxes(Axes):
    """A panel whose marks and text take the house style unless told otherwise."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, facecolor="white", **kwargs)
        self.set_prop_cycle(color=SERIES)
        self.set_axisbelow(True)
        self.tick_params(gridOn=False, **_TICKS)
        self.spines[["top", "right"]].set_visible(False)
        self.spines[:].set_edgecolor(GREY)
        self.spines[:].set_linewidth(0.6)
        for axis in (self.xaxis, self.yaxis):
            axis.label.update(_TEXT)
            if isinstance(formatter := axis.get_major_formatter(), ScalarFormatter):
                formatter.set_useOffset(False)
                formatter.set_useMathText(False)
                formatter.set_usetex(False)
        self.set_title("")  # a fixed height spares matplotlib a costly search for one

    def plot(self, *args: Any, **kwargs: Any) -> Any:
        return super().plot(*args, **_with({"linewidth": 1.5, "markersize": 4.5}, kwargs, Line2D))

    def text(self, *args: Any, **kwargs: Any) -> Any:
        return super().text(*args, **_with(_TEXT, kwargs))

    def annotate(self, *args: Any, **kwargs: Any) -> Any:
        return super().annotate(*args, **_with(_TEXT, kwargs))

    def set_title(self, *args: Any, **kwargs: Any) -> Any:
        return super().set_title(*args, **_with(_TITLE | {"loc": "left", "y": 1.0}, kwargs))

    def legend(self, *args: Any, **kwargs: Any) -> Any:
        return super().legend(*args, **_LEGEND | kwargs)


class _HouseFigure(Figure):
    """A figure of such panels, which shows itself in a notebook."""

    def add_subplot(self, *args: Any, **kwargs: Any) -> Any:
        plain = not {"projection", "polar", "axes_class"} & kwargs.keys() and not (args and isinstance(args[0], Axes))
        return super().add_subplot(*args, **kwargs, **({"axes_class": _HouseAxes} if plain else {}))

    def suptitle(self, *args: Any, **kwargs: Any) -> Any:
        return super().suptitle(*args, **_with(_TEXT | {"fontsize": 10}, kwargs))

    def supxlabel(self, *args: Any, **kwargs: Any) -> Any:
        return super().supxlabel(*args, **_with(_TEXT, kwargs))

    def legend(self, *args: Any, **kwargs: Any) -> Any:
        return super().legend(*args, **_LEGEND | kwargs)

    def _repr_svg_(self) -> str:
        return to_svg(self)


def figure(rows: int = 1, columns: int = 1, *, height: float = 2.8, width: float = WIDTH, **grid: Any) -> Any:
    """Start a plot, as `pyplot.subplots` does.

    Args:
        rows: Rows of panels. Each panel costs about 30 ms, so prefer one panel with many rows of marks.
        columns: Columns of panels.
        height: Of the whole figure, in inches.
        width: In inches.
        **grid: For `Figure.subplots`: `sharex`, `squeeze`, `width_ratios` and so on.

    Returns:
        The figure, and its axes or array of axes.
    """
    fig = _HouseFigure(figsize=(width, height), dpi=170, facecolor="white", layout="constrained")
    return fig, fig.subplots(rows, columns, **grid)


def legend(ax: Axes, columns: int = 4) -> None:
    """Put the legend of a panel's labelled marks in a row above the figure, where it hides no data."""
    ax.figure.legend(*ax.get_legend_handles_labels(), loc="outside upper left", ncols=columns, borderaxespad=0.1)


def date_axis(ax: Axes) -> None:
    """Label the horizontal axis with a few short dates."""
    locator = AutoDateLocator(minticks=4, maxticks=10)
    ax.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator, usetex=False))


def plain_numbers() -> FuncFormatter:
    """Tick labels such as 12,000 and 0.01. A logarithmic axis needs them, as its own labels are mathematics."""
    return FuncFormatter(lambda value, _: tick_label(value))

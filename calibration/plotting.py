"""The house style of every plot.

A plot is a function decorated with `@styled` that starts with `fig, ax = figure()` and returns `fig`. The style is set
on the figure's own parts. Matplotlib's global settings are never written, not even for a moment, so plots can be drawn
in several threads; and pyplot never hears of the figure, so it is freed like any other object. Text is literal: `$x$`
in a name is not mathematics.
"""

import io
import re
import warnings
from collections.abc import Callable
from functools import cache, wraps
from typing import Any

from matplotlib import cbook, colors
from matplotlib.axes import Axes
from matplotlib.backend_bases import GraphicsContextBase, RendererBase
from matplotlib.backends.backend_mixed import MixedModeRenderer
from matplotlib.backends.backend_svg import FigureCanvasSVG, RendererSVG
from matplotlib.dates import AutoDateFormatter, AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from matplotlib.ticker import FuncFormatter, ScalarFormatter

# Hues differ in lightness too, so that they stay apart in grey print and to colour-blind readers.
INK = "#1c2733"  # text, and whatever was measured
BLUE = "#1f6696"  # the calibrated model, the posterior
ORANGE = "#d9822b"  # the simulator alone, the discrepancy, a second series
GREEN = "#2a7f62"  # savings
RED = "#b3362b"  # whatever is wrong or was set aside
PURPLE = "#7d62a8"
GREY = "#66727f"  # secondary text, reference lines
LIGHT = "#cfd6dd"  # the prior
SERIES = (BLUE, ORANGE, GREEN, PURPLE, RED, GREY)
VERDICT_COLOURS = {"pass": GREEN, "note": BLUE, "warn": ORANGE, "fail": RED}
BAND = 0.2  # opacity of an interval drawn as a band
WIDTH = 6.9  # inches: the text width of a report

# Whatever is installed of these draws the text of a report. DejaVu Sans, which comes with matplotlib and by which plots
# are laid out, is the widest, so that text in any of the others fits.
FONTS = ("Helvetica Neue", "Arial", "Liberation Sans", "DejaVu Sans")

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
    "grid_color": "#e6eaee",
    "grid_linewidth": 0.6,
}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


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
    return FuncFormatter(lambda value, _: f"{round(value, 12) + 0.0:,.10g}".replace("-", "−"))


def shorten(name: str, length: int = 34) -> str:
    """A user's name for something, on one line and short enough to leave room for the plot."""
    name = " ".join(name.split())
    return name if len(name) <= length else name[: length - 1].rstrip() + "…"


def to_svg(fig: Figure) -> str:
    """Draw a figure as SVG whose text is text. The same figure gives the same bytes."""
    buffer, canvas, dpi = io.StringIO(), fig.canvas, fig.dpi
    width, height = fig.get_size_inches()
    metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    vector = _TextRenderer(72 * width, 72 * height, buffer, image_dpi=dpi, metadata=metadata)
    try:
        _Canvas(fig).renderer, fig.dpi = vector, 72
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from font")  # the reader's fonts will draw it
            mixed: Any = MixedModeRenderer(fig, width, height, dpi, vector)
            fig.draw(mixed)  # `savefig` would draw everything twice
        vector.finalize()
    finally:
        fig.set_canvas(canvas)
        fig.dpi = dpi
    svg = _NOT_XML.sub("", buffer.getvalue())
    for number, name in enumerate(re.findall(r' id="(\w*[0-9a-f]{10})"', svg)):  # matplotlib makes these at random
        svg = svg.replace(name, f"shape{number}")
    families = ", ".join(f"'{name}'" for name in FONTS)
    return svg[svg.index("<svg") :].replace("<svg", f'<svg font-family="{families}, sans-serif"', 1)


class _Canvas(FigureCanvasSVG):
    """Lays a figure out with the renderer that will draw it."""

    renderer: RendererBase

    def get_renderer(self) -> RendererBase:
        return self.renderer


class _TextRenderer(RendererSVG):
    """Writes text as text: small, searchable, and in any script that the reader has a font for."""

    def get_text_width_height_descent(self, s: str, prop: FontProperties, ismath: Any) -> tuple[float, float, float]:
        if ismath:
            return super().get_text_width_height_descent(s, prop, ismath)
        size, weight = prop.get_size_in_points(), prop.get_weight()
        return size * sum(_advance(letter, weight) for letter in s), 0.97 * size, 0.21 * size

    def draw_text(
        self,
        gc: GraphicsContextBase,
        x: float,
        y: float,
        s: str,
        prop: FontProperties,
        angle: float,
        ismath: Any = False,
        mtext: Text | None = None,
    ) -> None:
        if ismath:
            super().draw_text(gc, x, y, s, prop, angle, ismath, mtext)
            return
        # The reader's font may be narrower, so the text is held at the end by which it is aligned.
        align = (
            mtext.get_horizontalalignment() if mtext and (not angle or mtext.get_rotation_mode() == "anchor") else ""
        )
        anchor, share = {"left": ("start", 0), "right": ("end", 1)}.get(align, ("middle", 0.5))
        attributes = {
            "transform": f"translate({x:.2f} {y:.2f})" + (f" rotate({-angle:g})" if angle else ""),
            "x": f"{share * self.get_text_width_height_descent(s, prop, False)[0]:.2f}",
            "text-anchor": anchor,
            "font-size": f"{prop.get_size_in_points():g}",
            "font-weight": str(prop.get_weight()),
            "font-style": prop.get_style(),
            "fill": colors.to_hex(gc.get_rgb()),
        }
        self.writer.element("text", s, attrib=attributes)


@cache
def _advance(letter: str, weight: int | str) -> float:
    """The room that a letter takes in DejaVu Sans, in ems."""
    font = FontProperties(family=["DejaVu Sans"], style="normal", weight=weight, size=1)
    within, without = (text_to_path.get_text_width_height_descent(s, font, False)[0] for s in (f"|{letter}|", "||"))
    return within - without

"""A Matplotlib figure as SVG whose text is text."""

import io
import re
import warnings
import zlib
from functools import cache, reduce
from typing import Any

from matplotlib import colors
from matplotlib.backend_bases import GraphicsContextBase, RendererBase
from matplotlib.backends.backend_mixed import MixedModeRenderer
from matplotlib.backends.backend_svg import FigureCanvasSVG, RendererSVG
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from calibration.plotting.style import finish_svg


def to_svg(fig: Figure) -> str:
    """Draw a figure. The same figure gives the same bytes."""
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
    svg = buffer.getvalue()
    names = re.findall(r' id="(\w*[0-9a-f]{10})"', svg)  # Matplotlib makes these at random

    def renamed(prefix: str) -> str:
        return reduce(lambda text, pair: text.replace(pair[1], f"{prefix}-{pair[0]}"), enumerate(names), svg)

    # A notebook shows many figures in one page, where each needs names of its own.
    return finish_svg(renamed(f"shape{zlib.crc32(renamed('').encode()):x}"))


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

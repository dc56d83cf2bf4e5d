"""The colours, fonts and labels of plots and reports. This module does not import Matplotlib."""

import re

# Hues differ in lightness too, so that they stay apart in grey print and to colour-blind readers.
INK = "#1c2733"  # text, and whatever was measured
BLUE = "#1f6696"  # the calibrated model, the posterior
ORANGE = "#d9822b"  # the simulator alone, the discrepancy, a second series
GREEN = "#2a7f62"  # savings
RED = "#b3362b"  # whatever is wrong or was set aside
PURPLE = "#7d62a8"
GREY = "#66727f"  # secondary text, reference lines
LIGHT = "#cfd6dd"  # the prior
GRID = "#e6eaee"
SERIES = (BLUE, ORANGE, GREEN, PURPLE, RED, GREY)
VERDICT_COLOURS = {"pass": GREEN, "note": BLUE, "warn": ORANGE, "fail": RED}
BAND = 0.2  # opacity of an interval drawn as a band
WIDTH = 6.9  # inches: the text width of a report

# Whatever is installed of these draws the text of a report. DejaVu Sans, which comes with matplotlib and by which plots
# are laid out, is the widest, so that text in any of the others fits.
FONTS = ("Helvetica Neue", "Arial", "Liberation Sans", "DejaVu Sans")

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def tick_label(value: float) -> str:
    """A number on an axis, such as 12,000 or −0.01."""
    return f"{round(value, 12) + 0.0:,.10g}".replace("-", "−")


def shorten(name: str, length: int = 34) -> str:
    """A user's name for something, on one line and short enough to leave room for the plot."""
    name = " ".join(name.split())
    return name if len(name) <= length else name[: length - 1].rstrip() + "…"


def finish_svg(svg: str) -> str:
    """The drawing in the house fonts, without a prologue or the characters that XML forbids."""
    families = ", ".join(f"'{name}'" for name in FONTS)
    return f'<svg font-family="{families}, sans-serif"' + _NOT_XML.sub("", svg.partition("<svg")[2])

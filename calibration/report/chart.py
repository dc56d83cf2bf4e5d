"""Simple charts, written straight to SVG. With Matplotlib, an audit's three took a quarter of its time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self
from xml.etree import ElementTree

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from calibration.plotting.style import BAND, GREY, GRID, INK, WIDTH, finish_svg, tick_label
from calibration.report.document import Picture
from calibration.report.numbers import prefixed

_LETTER = 5.4  # points: the width of a digit in the widest of the fonts
_TOP, _BOTTOM, _RIGHT, _GAP = 24, 32, 8, 16  # points: the margins, and the space between panels
_DATE_STEPS = {"2D": 14, "7D": 50, "14D": 100, "MS": 240, "2MS": 480, "QS": 730, "2QS": 1460, "YS": 3000}
"""The step between the dates on an axis, and the most days for which it is used."""


@dataclass(frozen=True)
class Axis:
    """The values at the two ends of an axis, its ticks with their labels, and its title."""

    low: float
    high: float
    ticks: Sequence[tuple[float, str]]
    title: str = ""

    @classmethod
    def over(cls, values: ArrayLike, title: str = "", prefix: str = "", margin: float = 0.06) -> Self:
        """An axis that holds the values, with two to six round ticks. An end that is zero has no margin."""
        low, high = np.nanmin(np.asarray(values)), np.nanmax(np.asarray(values))
        room = margin * (high - low) or 1
        low, high = low - room * bool(low), high + room * bool(high or not low)
        power = 10.0 ** math.floor(math.log10((high - low) / 5))
        step = next(power * size for size in (1, 2, 5, 10) if (high - low) / (power * size) < 6)
        ticks = step * np.arange(math.ceil(low / step), math.floor(high / step) + 1)
        return cls(low, high, [(tick, prefixed(tick_label(tick), prefix)) for tick in ticks], title)

    @classmethod
    def of_dates(cls, days: np.ndarray) -> Self:
        """An axis that holds some days, as `day_numbers` counts them."""
        low, high = days.min(), days.max()
        low, high = low - 0.03 * (high - low), high + 0.03 * (high - low)
        step = next((step for step, span in _DATE_STEPS.items() if high - low <= span), "4YS")
        dates = pd.date_range(*pd.to_datetime([math.ceil(low), math.floor(high)], unit="D"), freq=step)
        labels = [f"{date.day} {date:%b}" if step.endswith("D") else f"{date:%b}" for date in dates]
        for place in np.flatnonzero(np.diff(dates.year, prepend=0)):  # each year is named under its first tick
            labels[place] += f"\n{dates.year[place]}"
        return cls(low, high, list(zip(day_numbers(dates), labels, strict=True)))

    def position(self, values: ArrayLike) -> Any:
        """Where values lie, from 0 at the low end to 1 at the high end."""
        return (np.asarray(values, float) - self.low) / (self.high - self.low)


def day_numbers(dates: ArrayLike) -> np.ndarray:
    """Dates as days since 1970."""
    return np.asarray(dates, "datetime64[s]").astype(float) / 86_400


class Chart:
    """Panels side by side, which share their vertical axis and a legend.

    Args:
        height: In inches.
        y: The vertical axis.
        panels: The horizontal axis of each panel, and its share of the width.
    """

    def __init__(self, height: float, y: Axis, *panels: tuple[Axis, float]) -> None:
        self.height, self.y, self._legend_end = height, y, 2.0
        size = {
            "width": f"{72 * WIDTH:g}pt",
            "height": f"{72 * height:g}pt",
            "viewBox": f"0 0 {72 * WIDTH:g} {72 * height:g}",
        }
        self._svg = ElementTree.Element("svg", size, xmlns="http://www.w3.org/2000/svg")
        left, self.bottom = 24 + _LETTER * max(len(label) for _, label in y.ticks), 72 * height - _BOTTOM
        for value, label in y.ticks:
            self.text(left - 6, self.level(value) + 3, label, "end", GREY)
        middle = (_TOP + self.bottom) / 2
        self.text(10, middle, y.title, font_size=9, transform=f"rotate(-90 10 {middle:g})")
        room, self.panels = 72 * WIDTH - left - _RIGHT - _GAP * (len(panels) - 1), []
        for x, share in panels:
            self.panels.append(Panel(self, x, left, share * room))
            left += share * room + _GAP

    def level(self, values: ArrayLike) -> Any:
        """How far down the chart values of the vertical axis lie, in points."""
        return self.bottom - (self.bottom - _TOP) * self.y.position(values)

    def add(self, tag: str, **attributes: Any) -> ElementTree.Element:
        """Add an SVG element. Underscores in the names of attributes stand for hyphens."""
        written = {
            key.replace("_", "-"): f"{v:.2f}" if isinstance(v, float) else str(v) for key, v in attributes.items()
        }
        return ElementTree.SubElement(self._svg, tag, written)

    def text(self, x: float, y: float, words: str, anchor: str = "middle", colour: str = INK, **style: Any) -> None:
        """Write lines of text at a place in points."""
        for row, line in enumerate(words.splitlines()):
            self.add(
                "text", x=x, y=y + 11 * row, text_anchor=anchor, fill=colour, **{"font_size": 8.5} | style
            ).text = line

    def path(self, x: ArrayLike, y: ArrayLike, colour: str, width: float, **style: Any) -> None:
        """Join places in points. The line breaks at each NaN."""
        steps, pen = [], "M"
        for across, down in np.broadcast(x, y):
            steps += [] if np.isnan(down) else [f"{pen}{across:.2f} {down:.2f}"]
            pen = "M" if np.isnan(down) else "L"
        self.add("path", d="".join(steps), stroke=colour, stroke_width=width, **{"fill": "none"} | style)

    def legend_entry(self, label: str, width: float) -> float:
        """Add a label to the legend, and return where its sample, of this width, starts."""
        start = self._legend_end
        self.text(start + width + 5, 12, label, "start")
        self._legend_end += width + 18 + 0.88 * _LETTER * len(label)
        return start

    def picture(self, alt: str, caption: str) -> Picture:
        """The chart as a block of a report."""
        return Picture(finish_svg(ElementTree.tostring(self._svg, "unicode")), (WIDTH, self.height), alt, caption)


class Panel:
    """One panel of a `Chart`. Its methods take values of the axes, and a `label` puts the mark in the legend."""

    def __init__(self, chart: Chart, x: Axis, left: float, width: float) -> None:
        self.chart, self.x, self.left, self.width = chart, x, left, width
        bottom, right = chart.bottom, left + width
        for value, _ in chart.y.ticks:
            chart.path([left, right], chart.level(value), GRID if value else GREY, 0.6)
        chart.path([left, left, right], [_TOP, bottom, bottom], GREY, 0.6)
        for value, label in x.ticks:
            chart.path(self._across(value), [bottom, bottom + 2.5], GREY, 0.6)
            chart.text(self._across(value), bottom + 13, label, colour=GREY)
        chart.text(left + width / 2, bottom + 27, x.title, font_size=9)

    def _across(self, values: ArrayLike) -> Any:
        return self.left + self.width * self.x.position(values)

    def line(self, x: ArrayLike, y: ArrayLike, colour: str, label: str = "", *, dashed: bool = False) -> None:
        """A line, which breaks where `y` is NaN."""
        dashes = "3.5 2.5" if dashed else "none"
        self.chart.path(self._across(x), self.chart.level(y), colour, 1.2, stroke_dasharray=dashes)
        if label:
            start = self.chart.legend_entry(label, 15)
            self.chart.path([start, start + 15], 9, colour, 1.2, stroke_dasharray=dashes)

    def boxes(self, start: np.ndarray, stop: np.ndarray, low: np.ndarray, high: np.ndarray, colour: str) -> None:
        """Pale rectangles, for ranges."""
        across, down = self._across([start, stop, stop, start, start]), self.chart.level([low, low, high, high, low])
        down[-1] = np.nan
        self.chart.path(across.T.ravel(), down.T.ravel(), "none", 0, fill=colour, fill_opacity=BAND)

    def dots(
        self, x: ArrayLike, y: ArrayLike, colour: str, label: str = "", *, size: float = 1.8, fill: str = ""
    ) -> None:
        """Discs of a radius in points, or rings if they have a `fill` of another colour."""
        for across, down in self._places(x, y, label):
            self.chart.add("circle", cx=across, cy=down, r=size, stroke=colour, fill=fill or colour)

    def crosses(self, x: ArrayLike, y: ArrayLike, colour: str, label: str = "") -> None:
        """Crosses. One that is off the vertical scale is drawn at its edge."""
        for across, down in self._places(x, np.clip(y, self.chart.y.low, self.chart.y.high), label):
            for slope in (-2.5, 2.5):
                self.chart.path([across - 2.5, across + 2.5], [down - slope, down + slope], colour, 1.4)

    def number(self, x: ArrayLike, y: ArrayLike) -> None:
        """Number points from 1."""
        for number, (across, down) in enumerate(self._places(x, y), 1):
            self.chart.text(across - 5, down - 4, str(number), "end")

    def _places(self, x: ArrayLike, y: ArrayLike, label: str = "") -> list[tuple[float, float]]:
        """Where marks go, in points, with one more in the legend if there is a label."""
        places = list(zip(self._across(x), self.chart.level(y), strict=True))
        return [*places, (self.chart.legend_entry(label, 8) + 4, 9)] if places and label else places

"""Bar charts of estimates with their ranges."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from calibration.plotting.style import shorten
from calibration.report.chart import Axis
from calibration.report.document import Bar, Bars


@dataclass(frozen=True)
class Row:
    """One bar: its name, its value in words, its 5th, 50th and 95th percentiles, and any value that it has to beat."""

    name: str
    value: str
    percentiles: Sequence[float]
    target: float | None = None


def bars(rows: Sequence[Row], title: str, caption: str = "", prefix: str = "") -> Bars:
    """The chart. `prefix` is a currency sign for its axis."""
    values = [0, *(value for row in rows for value in row.percentiles)]
    # A target far out of reach is pinned to the edge, so that it does not flatten the bars.
    reach = max(values) + 0.6 * np.ptp(values)
    axis = Axis.over([*values, *(row.target for row in rows if row.target and row.target < reach)], "", prefix, 0.04)

    def place(value: float) -> float:
        return round(float(axis.position(value)), 4)

    drawn = []
    for row in rows:
        low, middle, high = map(place, row.percentiles)
        mark = None if row.target is None else place(row.target)
        drawn.append(Bar(shorten(row.name, 60), row.value, low, middle, high, mark))
    return Bars(title, drawn, [(place(tick), label) for tick, label in axis.ticks], place(0), caption)

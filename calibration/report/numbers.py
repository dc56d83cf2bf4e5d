"""An estimate as its median and its 90% range."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from calibration.storage import quantiles
from calibration.words import MISSING, rounded

MAX_PAYBACK = 100  # years


def estimate(draws: ArrayLike, unit: str = "", *, prefix: str = "", whole: bool = False) -> tuple[str, str]:
    """The median of some draws and their 90% range, as in ("4,200 kWh", "3,100 to 5,400").

    The range is empty for a quantity that is known exactly. `prefix` is for a currency sign.
    """
    return in_words(quantiles(draws), unit, prefix=prefix, whole=whole)


def in_words(percentiles: Sequence[float], unit: str = "", *, prefix: str = "", whole: bool = False) -> tuple[str, str]:
    """As `estimate`, from the 5th, 50th and 95th percentiles."""
    low, median, high = (prefixed(text, prefix) for text in rounded(percentiles, whole=whole))
    space = "" if unit in ("", "%") else "\u00a0"
    return f"{median}{space}{unit}", "" if low == high else f"{low} to {high}{'%' if unit == '%' else ''}"


def payback(percentiles: Sequence[float]) -> tuple[str, str]:
    """As `in_words`, for years that are infinite if nothing is saved."""

    def years(value: float, text: str) -> str:
        if value > MAX_PAYBACK:
            return "never" if np.isinf(value) else f"over {MAX_PAYBACK}"
        return "under 1" if value < 1 else text

    low, median, high = map(years, percentiles, rounded(np.minimum(percentiles, MAX_PAYBACK).tolist(), whole=True))
    unit = {"never": "", MISSING: "", "1": "\u00a0year", "under 1": "\u00a0year"}.get(median, "\u00a0years")
    return median + unit, "" if low == high else f"{low} to {high}"


def cell(words: tuple[str, str]) -> str:
    """A median above its range, for a table."""
    return "\n".join(words).strip()


def prefixed(text: str, prefix: str) -> str:
    """Put a currency between a number's sign and its digits."""
    if text == MISSING:
        return text
    if prefix[-1:].isalpha():
        prefix += "\u00a0"
    return f"−{prefix}{text[1:]}" if text.startswith("−") else prefix + text

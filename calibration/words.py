"""Counts, lists, numbers and dates as a reader wants them, with no more digits than are known."""

import math
from collections.abc import Iterable, Sequence
from datetime import date

import pandas as pd

MISSING = "–"


def counted(count: int, noun: str, plural: str = "") -> str:
    """A count with its noun: 1 bill, 24 bills."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(names: Iterable[str], most: int | None = None) -> str:
    """Names in a sentence: a, b and c, with semicolons if one holds a comma. Those past `most` are only counted."""
    words = list(names)
    if most and len(words) > most + 1:
        words[most:] = [f"{len(words) - most} others"]
    between = "; " if any(", " in word for word in words) else ", "
    last = f"{between}and " if any(", " in word or " and " in word for word in words) else " and "
    return last.join(filter(None, [between.join(words[:-1]), *words[-1:]]))


def number(value: float, digits: int = 3, *, decimals: int | None = None) -> str:
    """A value to so many significant digits, or so many decimals (−2 rounds to hundreds): 12,300 or −0.045."""
    if not math.isfinite(value):
        return MISSING
    if decimals is None:
        decimals = _decimals(float(f"{value:.{digits}g}"), digits)
    value = round(float(value), decimals) + 0.0  # adding zero turns −0 into 0
    if value and not 1e-5 <= abs(value) < 1e12:
        text = f"{value:.{max(decimals - _decimals(value, 1), 0)}e}"
    else:
        text = f"{value:,.{max(decimals, 0) if value or decimals < 6 else 0}f}"
    return text.replace("-", "−")


def percent(share: float, decimals: int = 0) -> str:
    """A share of one as a percentage."""
    return number(100 * share, decimals=decimals) + "%" if math.isfinite(share) else MISSING


def chance(probability: float) -> str:
    """A probability to the nearest 5%. A model's draws never justify "certain"."""
    if probability > 0.95:
        return "over 95%"
    return "under 5%" if probability < 0.05 else percent(round(probability * 20) / 20)


def rounded(values: Sequence[float], *, whole: bool = False) -> list[str]:
    """The ends and middle of a range, each to two digits, or to more if the range is too narrow to show in two.

    Args:
        values: In any order.
        whole: Show no fractions of 1, as for money.
    """
    finite = [value for value in values if math.isfinite(value)] or [0.0]
    width, size = max(finite) - min(finite), max(map(abs, finite))
    if width <= 1e-9 * size:
        return [number(value, decimals=0 if whole else None) for value in values]
    fewest = max(_decimals(size, 2), _decimals(width / 5, 1))
    most = max(fewest, _decimals(size, 2) + 1)  # the small end of a wide range may have one digit more
    decimals = [min(max(_decimals(value, 2), fewest), most) for value in values]
    if max(decimals) > 0 and size < 10:
        decimals = [max(decimals)] * len(values)
    return [number(v, decimals=min(d, 0) if whole else d) for v, d in zip(values, decimals, strict=True)]


def day(when: date) -> str:
    """A date that reads the same on both sides of the Atlantic, and on one line: 3 Jan 2013."""
    return f"{when.day}\u00a0{when:%b}\u00a0{when.year}"


def period(first: date, last: date) -> str:
    """The days from one date to another. Either may be NaT, as the start of a first delivery of oil is."""
    if pd.isna(first) or pd.isna(last):
        return f"from {day(first)}" if pd.notna(first) else f"to {day(last)}" if pd.notna(last) else MISSING
    return " to ".join(dict.fromkeys([day(first), day(last)]))


def _decimals(value: float, digits: int) -> int:
    """The decimals that show so many significant digits."""
    return digits - 1 - math.floor(math.log10(abs(value))) if value and math.isfinite(value) else 0

"""An estimate as its median and its 90% range."""

from numpy.typing import ArrayLike

from calibration.storage import quantiles
from calibration.words import MISSING, number, rounded  # noqa: F401


def estimate(draws: ArrayLike, unit: str = "", *, prefix: str = "", whole: bool = False) -> tuple[str, str]:
    """The median of some draws and their 90% range, as in ("4,200 kWh", "3,100 to 5,400").

    The range is empty for a quantity that is known exactly. `prefix` is for a currency sign.
    """
    low, median, high = (prefixed(text, prefix) for text in rounded(quantiles(draws), whole=whole))
    space = "" if unit in ("", "%") else "\u00a0"
    return f"{median}{space}{unit}", "" if low == high else f"{low} to {high}{'%' if unit == '%' else ''}"


def prefixed(text: str, prefix: str) -> str:
    """Put a currency sign between a number's sign and its digits."""
    if text == MISSING:
        return text
    if prefix[-1:].isalpha():
        prefix += "\u00a0"
    return f"−{prefix}{text[1:]}" if text.startswith("−") else prefix + text

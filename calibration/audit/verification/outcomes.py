"""What the later bills of one meter show: a saving, none, or nothing, because the saving is too small for them."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from calibration.checks.base import Verdict

type Outcome = Literal["saving", "no saving", "too small", "increase"]

PERCENTS = (5, 50, 95)
MIN_POWER = 0.8
"""Bills can verify a predicted change if they would detect it at least this often, were it just as predicted."""
DIFFERS = 0.025
"""The chance, on either side, below which the energy avoided is said to differ from the prediction."""
_UNTOUCHED = 0.005  # of a meter's use: a predicted change smaller than this is none


@dataclass(frozen=True, eq=False)
class Totals:
    """Draws of one meter's kWh, summed over its later bills.

    Attributes:
        baseline: What the unchanged building would have used.
        avoided: That, less the real bills.
        predicted: What the work should have saved, if any work was named.
        comparable: False if `predicted` is a share of a whole year and the bills are not of whole years.
    """

    baseline: np.ndarray
    avoided: np.ndarray
    predicted: np.ndarray | None = None
    comparable: bool = True

    @property
    def expected(self) -> float:
        """The median prediction, or zero if the work hardly touches this meter."""
        middle = 0.0 if self.predicted is None else float(np.median(self.predicted))
        return middle if abs(middle) > _UNTOUCHED * abs(np.median(self.baseline)) else 0.0

    @property
    def detectable(self) -> float:
        """The least change, in the direction predicted, that puts zero outside the range `MIN_POWER` of the time."""
        errors = self.baseline if self.expected >= 0 else -self.baseline
        return float(np.quantile(errors, MIN_POWER) - np.percentile(errors, PERCENTS[0]))

    @property
    def shortfall(self) -> int:
        """1 if the meter does clearly worse than predicted, −1 if clearly better, and otherwise 0."""
        if self.predicted is None or not self.comparable:
            return 0
        worse = np.mean(self.avoided < self.predicted)
        return int(worse > 1 - DIFFERS) - int(worse < DIFFERS)

    @property
    def outcome(self) -> Outcome:
        low, _, high = np.percentile(self.avoided, PERCENTS)
        if low > 0 or high < 0:
            return "saving" if low > 0 else "increase"
        return "too small" if 0 < abs(self.expected) < self.detectable and not self.shortfall else "no saving"

    @property
    def verdict(self) -> Verdict:
        """A warning if the work disappoints, and a pass only where a predicted saving was seen."""
        missing = self.expected > 0 and self.outcome in ("no saving", "increase")
        if self.shortfall > 0 or missing or (self.outcome == "increase" and self.expected >= 0):
            return "warn"
        return "pass" if self.outcome == "saving" and self.expected > 0 and self.comparable else "note"


def describe(totals: Totals, meter: str, unit: tuple[str, float]) -> str:
    """The finding for one meter, in a unit that is given by its name and its kWh."""
    outcome, expected, use = totals.outcome, totals.expected, np.median(totals.baseline)
    share = f", or {abs(np.median(totals.avoided)) / use:.0%}" if use > abs(np.median(totals.avoided)) / 10 else ""
    avoided = f"the energy avoided is {amount(totals.avoided, unit)}"
    text = {
        "saving": f"A saving of {meter} was detected: {amount(totals.avoided, unit)}{share}.",
        "increase": f"The use of {meter} rose by {amount(-totals.avoided, unit)}{share}.",
        "no saving": f"No saving of {meter} was detected: {avoided}.",
        "too small": f"The predicted {'saving of' if expected > 0 else 'rise in'} {meter} is too small for these bills "
        f"to verify: {avoided}.",
    }[outcome]
    if totals.predicted is not None and expected:
        text += f" The audit predicted {'a saving' if expected > 0 else 'a rise'} of "
        text += f"{amount(np.sign(expected) * totals.predicted, unit)} for these days"
        if not totals.comparable:
            text += ", which is only a guide, since savings vary with the season."
        elif totals.shortfall:
            text += f", so the work {'falls short' if totals.shortfall > 0 else 'does better'}."
        else:
            text += ", and the two agree within their ranges." if outcome in ("saving", "increase") else "."
    elif totals.predicted is not None:
        text += " The audit predicted no change."
    if outcome == "too small" or (outcome == "no saving" and totals.predicted is None):
        least = float(f"{totals.detectable / unit[1]:.2g}")
        text += f" These bills can be relied on to show a change of about {least:,.10g} {unit[0]} or more."
    return text


def amount(draws: np.ndarray, unit: tuple[str, float]) -> str:
    """Draws of kWh as a median and a range, to the digits that the range warrants."""
    low, middle, high = np.percentile(draws, PERCENTS) / unit[1]
    decimals = min(1 - int(np.floor(np.log10(max(high - low, 0.1)))), 2)
    low, middle, high = (
        f"{round(value, decimals) + 0.0:,.{max(decimals, 0)}f}".replace("-", "−") for value in (low, middle, high)
    )
    return f"{middle} {unit[0]} (90% range: {low} to {high})"

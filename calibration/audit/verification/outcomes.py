"""What the later bills of one meter show: a saving, none, or nothing, because the saving is too small for them."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from calibration.checks.base import Verdict
from calibration.storage import quantiles
from calibration.words import number, rounded

type Outcome = Literal["saving", "no saving", "too small", "increase"]

PERCENTS = (5, 50, 95)
MIN_POWER = 0.8
"""Bills can verify a predicted change if they would detect it at least this often, were it just as predicted."""
SIGNIFICANCE = 0.025
"""The chance, on either side, below which the energy avoided is said to differ from the prediction."""
_MIN_CHANGE = 0.005  # of a meter's use: a predicted change smaller than this is none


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
        return middle if abs(middle) > _MIN_CHANGE * abs(np.median(self.baseline)) else 0.0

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
        return int(worse > 1 - SIGNIFICANCE) - int(worse < SIGNIFICANCE)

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
    """What one meter's bills show, in a unit that is given by its name and its kWh."""
    middle, use = abs(np.median(totals.avoided)), np.median(totals.baseline)
    share = f", or {middle / use:.0%}" if use > middle / 10 else ""
    avoided = f"the energy avoided is {amount(totals.avoided, unit)}"
    change = "saving of" if totals.expected > 0 else "rise in"
    text = {
        "saving": f"A saving of {meter} was detected: {amount(totals.avoided, unit)}{share}.",
        "increase": f"The use of {meter} rose by {amount(-totals.avoided, unit)}{share}.",
        "no saving": f"No saving of {meter} was detected: {avoided}.",
        "too small": f"The predicted {change} {meter} is too small for these bills to verify: {avoided}.",
    }[totals.outcome]
    if totals.shortfall:
        return f"{text} That is {'worse' if totals.shortfall > 0 else 'better'} than the audit predicted."
    if totals.expected and totals.comparable and totals.outcome in ("saving", "increase"):
        return f"{text} That agrees with the audit's prediction."
    return text


def describe_prediction(totals: Totals, meter: str, unit: tuple[str, float]) -> str:
    """What was predicted for one meter, and how small a change its bills can show. Empty if neither is of use."""
    sentences = []
    if totals.predicted is not None:
        change = "no change"
        if totals.expected:
            size = amount(np.sign(totals.expected) * totals.predicted, unit)
            change = f"{'a saving' if totals.expected > 0 else 'a rise'} of {size}"
        sentences.append(f"For {meter} in these days, the audit predicted {change}.")
        if totals.expected and not totals.comparable:
            sentences.append("That is only a guide, since savings vary with the season.")
    if totals.outcome == "too small" or (totals.outcome == "no saving" and totals.predicted is None):
        least = f"{number(totals.detectable / unit[1], 2)} {unit[0]}"
        sentences.append(f"The {meter} bills can be relied on to show a change of about {least} or more.")
    return " ".join(sentences)


def amount(draws: np.ndarray, unit: tuple[str, float]) -> str:
    """Draws of kWh as a median and a range."""
    low, middle, high = rounded(quantiles(draws / unit[1]))
    return f"{middle} {unit[0]} (90% range: {low} to {high})"

"""Priors on one number, in physical units, as plain data that can be cut, stored and described."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from simulators.errors import InputError

SCORES = np.linspace(-6.0, 6.0, 241)
"""Standard normal scores at which a prior's quantiles are tabulated."""


@dataclass(frozen=True)
class Prior:
    """A distribution on one number, cut to `[low, high]`. Make one with the named constructors or `as_prior`."""

    family: str
    parameters: tuple[float, ...]
    low: float = -np.inf
    high: float = np.inf

    @classmethod
    def uniform(cls, low: float, high: float) -> Self:
        """Every value between `low` and `high` is as likely as any other."""
        return cls._checked("uniform", (low, high), low < high, "low < high", low, high)

    @classmethod
    def triangular(cls, low: float, mode: float, high: float) -> Self:
        """Likeliest at `mode`, falling to nothing at `low` and `high`."""
        valid = low <= mode <= high and low < high
        return cls._checked("triangular", (low, mode, high), valid, "low ≤ mode ≤ high, with low < high", low, high)

    @classmethod
    def normal(cls, mean: float, sd: float) -> Self:
        """A bell curve."""
        return cls._checked("normal", (mean, sd), sd > 0, "an sd above 0", -np.inf, np.inf)

    @classmethod
    def lognormal(cls, median: float, factor: float) -> Self:
        """A positive value, within `factor` of `median` two times in three (`factor` = exp of the log's sd)."""
        valid = median > 0 and factor > 1
        return cls._checked("lognormal", (median, factor), valid, "a median above 0 and a factor above 1", 0, np.inf)

    @classmethod
    def _checked(cls, family: str, values: tuple[float, ...], valid: bool, rule: str, low: float, high: float) -> Self:
        if not (valid and np.isfinite(values).all()):
            raise InputError(f"A {family} prior needs finite numbers and {rule}; it was given {list(values)}.")
        return cls(family, tuple(map(float, values)), float(low), float(high))

    def cut(self, low: float = -np.inf, high: float = np.inf) -> Self:
        """The same prior with nothing outside `[low, high]`."""
        if self.cdf(high) - self.cdf(low) < 1e-6:
            raise InputError(f"The prior {self.describe()} lies outside {low:g} to {high:g}. Check its unit.")
        return replace(self, low=float(max(self.low, low)), high=float(min(self.high, high)))

    def rescaled(self, scale: float, shift: float = 0.0) -> Self:
        """The prior of `shift` + `scale`·x, for a positive scale: the same belief in another unit."""
        family, numbers = self.family, self.parameters
        if family == "lognormal" and shift:
            family, numbers = "table", tuple(self.table.tolist())
        moved = [shift + scale * number for number in numbers]
        if family in ("normal", "lognormal"):
            moved[1] = numbers[1] * (scale if family == "normal" else 1)
        return type(self)(family, tuple(moved), shift + scale * self.low, shift + scale * self.high)

    def reciprocal(self, scale: float) -> Self:
        """The prior of `scale`/x, as a U-value is of an R-value. Values of x near or below zero are left out."""
        if self.family == "lognormal" and (self.low, self.high) == (0, np.inf):
            return self.lognormal(scale / self.parameters[0], self.parameters[1])
        table = scale / self.cut(low=abs(self.quantile(0.5)) / 100).table[::-1]
        return type(self)("table", tuple(table.tolist()), float(table[0]), float(table[-1]))

    def quantile(self, probability: ArrayLike) -> Any:
        """The value below which the prior puts `probability`."""
        start, stop = self._ends
        return np.clip(self._uncut_quantile(start + np.asarray(probability) * (stop - start)), self.low, self.high)

    def cdf(self, value: ArrayLike) -> Any:
        """The probability of a value below `value`."""
        start, stop = self._ends
        return (self._uncut_cdf(np.clip(value, self.low, self.high)) - start) / (stop - start)

    @cached_property
    def table(self) -> np.ndarray:
        """The quantiles at `SCORES`."""
        return self.quantile(special.ndtr(SCORES))

    @property
    def mean(self) -> float:
        return float(np.average(self.table, weights=np.exp(-(SCORES**2) / 2)))

    @property
    def sd(self) -> float:
        return float(np.average((self.table - self.mean) ** 2, weights=np.exp(-(SCORES**2) / 2)) ** 0.5)

    def describe(self) -> str:
        """The prior in a few words."""
        words = {
            "uniform": "uniform from {:.4g} to {:.4g}",
            "triangular": "triangular from {:.4g} through {:.4g} to {:.4g}",
            "normal": "normal with mean {:.4g} and sd {:.4g}",
            "lognormal": "lognormal with median {:.4g} and factor {:.4g}",
        }
        if self.family not in words:
            return "custom, 90% between {:.4g} and {:.4g}".format(*self.quantile([0.05, 0.95]))
        start, stop = self._ends
        cuts = [f"below {self.low:.4g}"] * int(start > 1e-3) + [f"above {self.high:.4g}"] * int(stop < 1 - 1e-3)
        return words[self.family].format(*self.parameters) + (f", cut {' and '.join(cuts)}" if cuts else "")

    def to_json(self) -> dict[str, Any]:
        """Strict JSON: an infinite bound is left out."""
        return {key: value for key, value in asdict(self).items() if value not in (-np.inf, np.inf)}

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> Self:
        bounds = content.get("low", -np.inf), content.get("high", np.inf)
        return cls(content["family"], tuple(content["parameters"]), *bounds)

    @cached_property
    def _ends(self) -> np.ndarray:
        """The probability below `low` and below `high`, before the cut."""
        return self._uncut_cdf(np.array([self.low, self.high]))

    # These are written out because importing scipy.stats takes longer than checking a study.
    def _uncut_cdf(self, x: np.ndarray) -> np.ndarray:
        match self.family, self.parameters:
            case "uniform", (low, high):
                return np.interp(x, (low, high), (0, 1))
            case "triangular", (low, mode, high):
                rising, falling = np.interp(x, (low, mode), (0, 1)), np.interp(x, (mode, high), (1, 0))
                return ((mode - low) * rising**2 + (high - mode) * (1 - falling**2)) / (high - low)
            case "normal", (mean, sd):
                return special.ndtr((x - mean) / sd)
            case "lognormal", (median, factor):
                return special.ndtr(special.xlogy(1, np.maximum(x, 0) / median) / np.log(factor))
        return special.ndtr(np.interp(x, self.parameters, SCORES))

    def _uncut_quantile(self, p: np.ndarray) -> np.ndarray:
        match self.family, self.parameters:
            case "uniform", (low, high):
                return low + p * (high - low)
            case "triangular", (low, mode, high):
                left, right = p * (high - low) * (mode - low), (1 - p) * (high - low) * (high - mode)
                return np.where(p * (high - low) < mode - low, low + np.sqrt(left), high - np.sqrt(right))
            case "normal", (mean, sd):
                return mean + sd * special.ndtri(p)
            case "lognormal", (median, factor):
                return median * factor ** special.ndtri(p)
        return np.interp(special.ndtri(p), SCORES, self.parameters)

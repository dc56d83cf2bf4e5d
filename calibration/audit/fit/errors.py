"""How real bills differ from a simulator: the size, shape and prior of each part of δ and e.

All sizes are in kWh a day, and each prior is on a share of that size. docs/error-model.md gives the reasoning.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from calibration.dynamic.seasons import MONTH, YEAR, unseen_covariance
from simulators.priors import Prior

RHO = Prior.lognormal(1, np.exp(0.07))
DEGREES_OF_FREEDOM = 4.0
"""Of the noise's Student-t distribution."""
NOISE_FLOOR, DISCREPANCY_FLOOR = 0.3, 0.7
"""The shares of a meter's mean use that are added to a bill's expected use, to give the sizes of e and of δ."""
WEATHER_LENGTH = Prior.lognormal(12.0, 1.3)
"""The kelvin of mean temperature over which δ changes: from one season to the next."""
DRIFT_POWER = 0.6
"""The variance of a household's drift grows as this power of the years that pass. A random walk has 1."""
_HARMONICS = np.arange(1, 7)
_HARMONIC_VARIANCES = _HARMONICS**-2.5 / np.sum(_HARMONICS**-2.5)

_READS = Prior.lognormal(0.3, 2.5)
HYPERPRIORS = {
    "electricity": {
        "noise": Prior.lognormal(0.07, 2.0),
        "weather": Prior.lognormal(0.13, 1.8),
        "calendar": Prior.lognormal(0.035, 2.0),
        "drift": Prior.lognormal(0.065, 2.0),
        "reads": _READS,
    },
    "fuel": {
        "noise": Prior.lognormal(0.04, 1.8),
        "weather": Prior.lognormal(0.05, 1.5),
        "calendar": Prior.lognormal(0.025, 2.0),
        "drift": Prior.lognormal(0.028, 2.0),
        "reads": _READS,
    },
}
"""On the sd of each part. `reads` is in days of use; `benchmarks/error_model.py` learns the others' medians.

The δ of temperature on a fuel is held below what the bills alone would choose. A wider one takes over heating that θ
should explain, and savings follow θ.
"""
TERMS = ("calendar", "drift", "reads")
"""The parts that the engine takes as terms. It has the noise and the δ of temperature built in."""


def kind_of(meter: str) -> str:
    """Which of the `HYPERPRIORS` a meter takes. Those of gas serve for every meter but electricity."""
    return "electricity" if meter.startswith("electricity") else "fuel"


@dataclass(frozen=True, eq=False)
class Timeline:
    """Periods, with their starts and exclusive ends in days since 1970, and their mean temperatures in °C."""

    start: np.ndarray
    stop: np.ndarray
    temperature: np.ndarray

    @classmethod
    def of(cls, periods: np.ndarray, temperature: Any) -> Self:
        """From (n, 2) `datetime64` starts and exclusive ends."""
        start, stop = ((periods - np.datetime64("1970-01-01")) / np.timedelta64(1, "D")).T
        return cls(start, stop, np.asarray(temperature, float))

    def __len__(self) -> int:
        return len(self.start)

    @property
    def days(self) -> np.ndarray:
        return self.stop - self.start

    @property
    def middle(self) -> np.ndarray:
        return (self.start + self.stop) / 2


@dataclass(frozen=True, eq=False)
class Scale:
    """What sets the size of a meter's errors.

    Attributes:
        expected: (..., n), the use that is expected in each period. It is negative where a net meter exports.
        level: The meter's mean use.
    """

    expected: np.ndarray
    level: float

    @property
    def use(self) -> np.ndarray:
        """The size of anything that happens to one bill."""
        return np.abs(self.expected) + NOISE_FLOOR * self.level

    @property
    def discrepancy(self) -> np.ndarray:
        """The size of δ."""
        return np.abs(self.expected) + DISCREPANCY_FLOOR * self.level

    def noise(self, days: np.ndarray) -> np.ndarray:
        """The size of e. A period shorter than a month averages over less."""
        return self.use * _shortness(days)

    @classmethod
    def behind(cls, noise: np.ndarray, discrepancy: np.ndarray, days: np.ndarray) -> Self:
        """The scale that gave these two sizes."""
        level = np.mean(discrepancy - noise / _shortness(days)) / (DISCREPANCY_FLOOR - NOISE_FLOOR)
        return cls(discrepancy - DISCREPANCY_FLOOR * level, float(level))


def _shortness(days: np.ndarray) -> np.ndarray:
    return np.sqrt(np.maximum(MONTH / days, 1))


def shapes(times: Timeline, scale: Scale, billed: int | None = None) -> dict[str, np.ndarray]:
    """The covariance between the periods of each part of δ and e, when its sd is 1.

    Args:
        times: The bills, oldest first, and then any periods to be forecast.
        scale: For the same periods.
        billed: How many of them are bills. By default all.
    """
    sizes = np.outer(scale.discrepancy, scale.discrepancy)
    warmer = np.subtract.outer(times.temperature, times.temperature) / WEATHER_LENGTH.quantile(0.5)
    return {
        "noise": np.diag(scale.noise(times.days) ** 2),
        "weather": sizes * np.exp(-0.5 * warmer**2),
        "calendar": sizes * _calendar(times),
        "drift": sizes * _drift(times, scale.discrepancy, billed or len(times)),
        "reads": _reads(times, scale.use),
    }


def unseen_seasons(times: Timeline, scale: Scale, billed: int) -> np.ndarray:
    """The covariance, in the periods after the first `billed`, of use that no bill was in season to show.

    That the simulator follows eight months of bills says little about a heater that runs only in the other four.
    """
    # A bill speaks for the whole of its period, so the dates of a long one are taken a month apart.
    firsts = times.start + np.minimum(times.days, MONTH) / 2
    seen = np.concatenate([np.arange(firsts[bill], times.stop[bill], MONTH) for bill in range(billed)])
    size = scale.discrepancy[billed:]
    return np.outer(size, size) * unseen_covariance(seen, times.middle[billed:])


def _calendar(times: Timeline) -> np.ndarray:
    """Habits that come round each year: six harmonics of the year, each averaged over the period."""
    phase = 2 * np.pi * np.outer(times.middle, _HARMONICS) / YEAR
    amplitude = np.sinc(np.outer(times.days, _HARMONICS) / YEAR) * np.sqrt(_HARMONIC_VARIANCES)
    waves = np.hstack([amplitude * np.cos(phase), amplitude * np.sin(phase)])
    return waves @ waves.T


def _drift(times: Timeline, size: np.ndarray, billed: int) -> np.ndarray:
    """Fractional Brownian motion that adds no energy to the last billed year, so that θ and ρ describe that year."""
    recent = (np.arange(len(times)) < billed) & (times.stop > times.stop[billed - 1] - YEAR + MONTH / 2)
    weights = recent * size * times.days / (recent @ (size * times.days))

    def integral(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        years = np.abs(np.subtract.outer(first, second)) / YEAR
        return years ** (DRIFT_POWER + 2) / ((DRIFT_POWER + 1) * (DRIFT_POWER + 2))

    # The mean of |s − t| ** DRIFT_POWER, with s in one period and t in another.
    start, stop = times.start, times.stop
    apart = integral(stop, start) + integral(start, stop) - integral(start, start) - integral(stop, stop)
    apart *= YEAR**2 / np.outer(times.days, times.days)
    mean = apart @ weights
    return (np.add.outer(mean, mean) - weights @ mean - apart) / 2


def _reads(times: Timeline, use: np.ndarray) -> np.ndarray:
    """A meter that is read a day late moves a day's energy from one bill to the one before."""
    reads = np.unique([times.start, times.stop])
    sides = (times.stop[:, None] == reads).astype(float) - (times.start[:, None] == reads)
    moved = sides * use[np.abs(sides).argmax(axis=0)] / times.days[:, None]
    return moved @ moved.T

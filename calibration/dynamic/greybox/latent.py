"""Unmeasured heat as a Gaussian process that enters one node of a network."""

from dataclasses import dataclass

import numpy as np

from calibration.dynamic.log import DAY
from simulators.errors import InputError
from simulators.priors import Prior

_STATES = {"matern12": 1, "matern32": 2, "matern52": 3}
MAX_HARMONICS = 12
BURST_WEIGHTS = ("burst_cos1", "burst_cos2", "burst_sin1", "burst_sin2")
"""Multiply two daily harmonics in the log of the bursts' variance."""


@dataclass(frozen=True)
class LatentForce:
    """Heat that no meter saw, in watts: a mean + a daily pattern + swings over hours + a drift over days.

    Bursts, such as cooking, come and go within a step, and are larger at some times of day than at others.

    A network's heat loss trades off against the mean, and is told from it only by how the heating follows the weather
    from day to day. The drift can mimic that, and the daily pattern can mimic the day's rise in outdoor temperature.
    Leaving out any of the three would make the heat loss look better known than it is.

    Attributes:
        kernel: Of the swings: `matern12` (rough, as occupants are), `matern32` or `matern52`.
        harmonics: Of the daily pattern, a periodic process cut after this many. 0 leaves it out.
        node: The node that the heat enters; by default the indoor one.
    """

    kernel: str = "matern12"
    harmonics: int = 4
    node: str | None = None

    def __post_init__(self) -> None:
        if self.kernel not in _STATES:
            raise InputError(f"A latent force has no kernel {self.kernel!r}. Choose {', '.join(_STATES)}.")
        if self.harmonics not in range(MAX_HARMONICS + 1):
            raise InputError(f"A latent force takes 0 to {MAX_HARMONICS} harmonics, not {self.harmonics!r}.")

    @property
    def processes(self) -> dict[str, int]:
        """The number of states of each Matérn process, whose parameters are `<name>_sd` (W) and `<name>_hours`."""
        return {"swing": _STATES[self.kernel], "drift": 1}

    @property
    def weights(self) -> list[str]:
        """The parameters, in W, that multiply the columns of `basis`."""
        return ["gain_mean", *(f"daily_{wave}{k}" for wave in ("cos", "sin") for k in range(1, self.harmonics + 1))]

    def basis(self, seconds: np.ndarray) -> np.ndarray:
        """A constant and the daily harmonics, (rows, weights)."""
        return np.column_stack([np.ones(len(seconds)), daily_harmonics(seconds, self.harmonics)])

    def priors(self, power: float) -> dict[str, Prior]:
        """Default priors, given the root mean square of the heating in W.

        The mean may be negative, as open windows and the night sky take heat, or larger than the heating itself.
        Shorter swings could swap roles with the bursts, and longer ones with the drift.
        """
        daily = {name: Prior.normal(0, 0.25 * power / int(name[9:])) for name in self.weights[1:]}
        return {
            "gain_mean": Prior.normal(0.2 * power, 0.6 * power),
            "swing_sd": Prior.lognormal(0.1 * power, 3),
            "swing_hours": Prior.lognormal(4, 2).cut(2, 12),
            "drift_sd": Prior.lognormal(0.03 * power, 2.5),
            "drift_hours": Prior.lognormal(72, 1.7).cut(low=24),
            "burst_sd": Prior.lognormal(0.05 * power, 3),
            **dict.fromkeys(BURST_WEIGHTS, Prior.normal(0, 1)),
            **daily,
        }


def daily_harmonics(seconds: np.ndarray, count: int) -> np.ndarray:
    """The cosines and then the sines, (rows, 2 × count)."""
    angles = np.outer(2 * np.pi * seconds / DAY, np.arange(1, count + 1))
    return np.hstack([np.cos(angles), np.sin(angles)])

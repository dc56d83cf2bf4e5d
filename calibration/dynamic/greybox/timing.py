"""What the inputs do between two rows, which a log does not show.

A logger gives the mean power over a step, while a thermostat switches within it. Heat that comes early in the step has
spread into the walls by the next reading, and heat that comes late has not. To first order the difference is a ramp
of mean zero. With a duty d, a heater of power P can give a rise of at most 6 P d (1 − d) over the step, and none when
it is on or off throughout. The rise is a regression on what is known when the step begins, plus noise in proportion to
that limit. Later rows are not used, because the thermostat ties them to the error in this one.

Radiators give off their heat later than it is logged, which the regression must not be left to mimic.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from calibration.dynamic.log import Log
from simulators.priors import Prior

TIMING_WEIGHTS = tuple(
    f"timing_{name}" for name in ("mean", "duty", "change", "any_mean", "any_duty", "any_change", "any_indoor")
)
"""The regression. The first three scale with the limit on the rise, and the rest apply to any step with a switch."""

RADIATOR_SHARE = Prior.lognormal(1, 1.5).cut(0.4, 3)
"""Of the heat that `through_radiators` delays. Above 1 it stands for slower radiators."""

_RADIATOR_SECONDS = 1800.0
_MIN_SWITCHES = 20  # in sampled power; a designed test has fewer, whose timing cannot be told from its dynamics
_MIN_DUTY = 0.015  # a step that is nearer than this to fully on or off counts less and less as having a switch


class Switching(NamedTuple):
    """For each step: the `limit` on the rise in W, whether the heater `switched` (0 to 1), and the `regressors`."""

    limit: np.ndarray
    switched: np.ndarray
    regressors: dict[str, np.ndarray]


@dataclass(frozen=True)
class Heater:
    """What the fitted log shows of the heater. A forecast goes by the same figures.

    Attributes:
        heating: Its full power, W.
        cooling: The same for cooling, as a positive number.
        setpoint: The mean indoor temperature while it cycles, °C.
        swing: The sd of that temperature, K.
    """

    heating: float
    cooling: float
    setpoint: float = 0.0
    swing: float = 1.0

    @classmethod
    def of(cls, power: np.ndarray, indoor: np.ndarray) -> Self:
        """From the mean power over each step, and the reading at its start."""
        heater = cls(_full_power(power), _full_power(-power))
        weights = np.abs(heater.switching(power, indoor).limit) * np.isfinite(indoor)
        if not weights.any():
            return heater
        setpoint = np.average(np.nan_to_num(indoor), weights=weights)
        swing = np.sqrt(np.average(np.nan_to_num(indoor - setpoint) ** 2, weights=weights))
        return cls(heater.heating, heater.cooling, float(setpoint), max(float(swing), 0.1))

    def switching(self, power: np.ndarray, indoor: np.ndarray) -> Switching:
        """The arguments are as for `of`."""
        full = np.where(power < 0, -self.cooling, self.heating)
        duty = np.divide(power, full, out=np.zeros(len(power)), where=full != 0).clip(0, 1)
        room = duty * (1 - duty)
        limit, switched = 6 * full * room, np.minimum(room / _MIN_DUTY, 1)
        known = [np.ones(len(duty)), 2 * duty - 1, np.diff(duty, prepend=duty[0])]
        warmth = np.nan_to_num(indoor - self.setpoint) / (2 * self.swing)
        columns = [limit * one for one in known] + [full * switched * one for one in (*known, warmth)]
        return Switching(limit, switched, dict(zip(TIMING_WEIGHTS, columns, strict=True)))


def _full_power(power: np.ndarray) -> float:
    """The level at which the largest values gather. If they do not, the heater never ran for a whole step."""
    if not (power > 0).any():
        return 0.0
    high, top = np.quantile(power[power > 0], [0.98, 0.995])
    return float(top if high > 0.97 * top else 1.25 * power.max())


def through_radiators(seconds: np.ndarray, power: np.ndarray) -> np.ndarray:
    """The mean heat given off in each step by radiators with a time constant of half an hour, given that put in."""
    steps, delays = np.diff(seconds), -_RADIATOR_SECONDS * np.log((np.arange(64) + 0.5) / 64)
    # Before the log, the power is taken to have been that of its first step.
    put_in = np.append(0, np.cumsum((power - power[0]) * steps))
    return power[0] + np.diff(np.interp(seconds - delays[:, None], seconds, put_in).mean(axis=0)) / steps


def timing_priors(log: Log, ramps: bool) -> dict[str, Prior]:
    """The priors of those parameters on which the log bears.

    Args:
        log: The log to be fitted.
        ramps: Whether its rows are samples, not means. The power then changes at an unknown moment between two rows,
            and `timing_sd` is the error in the step's mean as a share of the change.
    """
    power = log.table["heating"].to_numpy()
    noise = {"timing_sd": Prior.lognormal(0.2, 3).cut(high=1)}
    if ramps:
        return noise if (np.abs(np.diff(power)) > np.ptp(power) / 2).sum() >= _MIN_SWITCHES else {}
    # Weather that is logged as means rises within a step as it does between steps, which is a slope of 1.
    priors = {"weather_slope": Prior.normal(0.5, 0.5)}
    if Heater.of(power, log.table["indoor"].to_numpy()).switching(power, np.zeros(len(log))).switched.any():
        priors |= noise | dict.fromkeys(TIMING_WEIGHTS, Prior.normal(0, 1))
    return priors

"""What is fitted: a log, a network, a hold, any latent force, and priors."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from calibration.dynamic.greybox.equations import HEATING, HIDDEN, Drive, Equations, equations
from calibration.dynamic.greybox.latent import BURST_WEIGHTS, LatentForce, daily_harmonics
from calibration.dynamic.greybox.timing import TIMING_WEIGHTS, Heater, Switching
from calibration.dynamic.log import Log
from calibration.gp import kalman
from simulators.networks import INPUTS, Network
from simulators.priors import Prior

type Hold = Literal["zero", "first", "back"]
HOLDS: dict[Hold, str] = {
    "zero": "each row's inputs hold until the next row",
    "first": "the inputs ramp from one row to the next",
    "back": "each row's inputs are means over the step before it",
}


@dataclass(frozen=True, eq=False)
class Problem:
    """All that defines a posterior. `priors` has every parameter in order; a number fixes one.

    Without a `heater`, the power is steady within each step.
    """

    log: Log
    network: Network
    hold: Hold
    latent: LatentForce | None
    priors: Mapping[str, Prior | float]
    heater: Heater | None = None

    @property
    def name(self) -> str:
        return self.network.name + (" with latent force" if self.latent else "")

    @property
    def readings(self) -> np.ndarray:
        return self.log.table["indoor"].to_numpy()

    @property
    def units(self) -> dict[str, str]:
        """The unit of each parameter."""
        network = self.network
        known = {"sensor_sd": "K", "swing_hours": "h", "drift_hours": "h"}
        known |= {f"noise_{node}": "K/√h" for node in network.nodes} | dict.fromkeys(network.resistances, "K/W")
        known |= dict.fromkeys(network.nodes.values(), "J/K") | dict.fromkeys(network.apertures, "m²")
        known |= {name: "" for name in self.nuisance if not name.startswith(("daily_", "burst_sd"))}
        known["timing_sd"] = ""
        return {name: known.get(name, "W") for name in self.priors}

    @property
    def nuisance(self) -> list[str]:
        """The parameters that mean nothing on their own, which overviews and reports leave out."""
        patterns = (
            *TIMING_WEIGHTS,
            *BURST_WEIGHTS,
            "burst_sd",
            "weather_slope",
            *(self.latent.weights[1:] if self.latent else ()),
        )
        return [name for name in self.priors if name in patterns or name.startswith("feedback_")]

    @cached_property
    def switching(self) -> Switching:
        """Of the step after each row."""
        return (self.heater or Heater(0, 0)).switching(self.inputs[:, HEATING], self.readings)

    @cached_property
    def inputs(self) -> np.ndarray:
        """(rows, 3), each row's being those of the step after it."""
        inputs = self.log.drivers
        return np.vstack([inputs[1:], inputs[-1:]]) if self.hold == "back" else inputs

    @cached_property
    def equations(self) -> Equations:
        start = float(np.nanmedian(self.readings))
        return equations(self.network, self.latent, self._drive(), list(self.priors), start)

    def _drive(self) -> Drive:
        seconds, inputs = self.log.seconds, np.pad(self.inputs, ((0, 0), (0, bool(self.latent))))
        m, steps, ramps = inputs.shape[1], np.diff(seconds), self.hold == "first"
        # Each distinct step costs a matrix exponential, so a clock's jitter is rounded away.
        tick = 2.0 ** np.floor(np.log2(self.log.step / 200))
        times = np.round((seconds - seconds[0]) / tick) * tick if len(np.unique(steps)) > 20 else seconds
        line = kalman.timeline(times, inputs, "first", self.log.table["restart"].to_numpy())
        variance, terms = np.zeros(line.drive.shape), list[tuple[str, int, np.ndarray]]()
        if ramps:
            sds, variance[:, HEATING] = {HEATING: "timing_sd"}, line.drive[:, m + HEATING] ** 2
        else:
            line.drive[1:, :m], line.drive[:, m:] = inputs[:-1], 0
            sds, variance[1:, m + HEATING] = {m + HEATING: "timing_sd"}, self.switching.limit[:-1] ** 2
            terms += [(name, m + HEATING, values[:-1]) for name, values in self.switching.regressors.items()]
            rises = np.gradient(inputs, seconds, axis=0)[:-1].T * steps
            terms += [("weather_slope", m + j, rises[j]) for j in range(len(INPUTS)) if j != HEATING]
        if self.latent:
            middles, ends = seconds[:-1] + steps / 2, self.latent.basis(seconds)
            means = (ends[:-1] + ends[1:]) / 2 if ramps else self.latent.basis(middles)
            terms += [(name, HIDDEN, means[:, j]) for j, name in enumerate(self.latent.weights)]
            if ramps:
                terms += [(name, m + HIDDEN, np.diff(ends[:, j])) for j, name in enumerate(self.latent.weights)]
            # Bursts are white noise, whose mean and ramp over a step have one mean square. A ramp's is rise² / 12.
            waves = daily_harmonics(middles, 2)
            for column, size in (HIDDEN, 1), (m + HIDDEN, 12):
                sds[column], variance[:, column] = "burst_sd", size
                terms += [(name, 2 * m + column, waves[:, j]) for j, name in enumerate(BURST_WEIGHTS)]

        terms = [term for term in terms if self.priors.get(term[0]) and term[2].any()]
        regressors = np.pad(np.reshape([term[2] for term in terms], (len(terms), len(steps))), ((0, 0), (1, 0)))
        if any(self.priors.get(name) and variance[:, column].any() for column, name in sds.items()):
            line = line._replace(variance=variance)
        return Drive(line, sds, [term[0] for term in terms], np.array([term[1] for term in terms], int), regressors)

    @cached_property
    def informed(self) -> np.ndarray:
        """Which rows have a reading that could be predicted: not the first few of a stretch, which set its state."""
        read = self.log.table["indoor"].notna()
        return (read & (read.groupby(self.log.table["restart"].cumsum()).cumsum() > len(self.network.nodes))).to_numpy()

    def filter(self, values: np.ndarray) -> kalman.Filtered:
        """Run the Kalman filter at one vector of parameters."""
        return kalman.run_filter(*self.equations.at(values), self.readings)

    def smooth(self, values: np.ndarray) -> kalman.Smoothed:
        """Run the smoother at one vector of parameters."""
        return kalman.smooth(*self.equations.at(values), self.readings)

    def to_json(self) -> dict[str, Any]:
        return {
            "network": asdict(self.network),
            "hold": self.hold,
            "latent": self.latent and asdict(self.latent),
            "priors": {name: one.to_json() if isinstance(one, Prior) else one for name, one in self.priors.items()},
            "heater": self.heater and asdict(self.heater),
            "log": self.log.to_json(),
        }

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> Self:
        latent = content["latent"] and LatentForce(**content["latent"])
        priors = {k: Prior.from_json(v) if isinstance(v, dict) else v for k, v in content["priors"].items()}
        log, heater = Log.from_json(content["log"]), content.get("heater") and Heater(**content["heater"])
        return cls(log, Network(**content["network"]), content["hold"], latent, priors, heater)

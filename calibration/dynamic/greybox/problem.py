"""What is fitted: a log, a network, a hold, any latent force, and priors."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from calibration.backend.blocks import SIZE
from calibration.dynamic.greybox.equations import HEATING, HIDDEN, Drive, Equations, equations
from calibration.dynamic.greybox.latent import BURST_WEIGHTS, LatentForce, daily_harmonics
from calibration.dynamic.greybox.timing import TIMING_WEIGHTS, Heater, Switching, through_radiators
from calibration.dynamic.log import Log
from calibration.gp import kalman
from simulators.networks import INPUTS, Network
from simulators.priors import Prior

type _Source = tuple[str | None, int, np.ndarray]  # a size, a column and the values, as in `Drive`
type Hold = Literal["zero", "first", "back"]
HOLDS: dict[Hold, str] = {
    "zero": "each row's inputs hold until the next row",
    "first": "the inputs ramp from one row to the next",
    "back": "each row's inputs are means over the step before it",
}
WITHIN_STEPS = ("weather_slope", "timing_sd", *TIMING_WEIGHTS, "burst_sd", *BURST_WEIGHTS)
"""The parameters of what happens between two rows."""


@dataclass(frozen=True, eq=False)
class Problem:
    """All that defines a posterior. `priors` has every parameter in order; a number fixes one.

    Without a `heater`, the power is steady within each step. `biases` says, for each parameter that is a factor of
    bias, how far it shifts each other parameter: see `shown`.
    """

    log: Log
    network: Network
    hold: Hold
    latent: LatentForce | None
    priors: Mapping[str, Prior | float]
    heater: Heater | None = None
    biases: Mapping[str, Mapping[str, float]] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.network.name + (" with latent force" if self.latent else "")

    @cached_property
    def free(self) -> dict[str, Prior]:
        return {name: prior for name, prior in self.priors.items() if isinstance(prior, Prior)}

    def named(self, values: np.ndarray) -> dict[str, float]:
        """A vector of all the parameters, by name."""
        return dict(zip(self.priors, values.tolist(), strict=True))

    def shown(self, values: Any, names: Sequence[str], algebra: Any = np) -> Any:
        """The values that the log shows, given the true ones of these names, in NumPy or `pytensor.tensor`.

        For a factor f and a loading b, a parameter is multiplied by fᵇ; but b log f is added to `gain_mean`.
        """
        if not self.biases:
            return values
        loadings = np.array([[one.get(name, 0.0) for name in names] for one in self.biases.values()])
        logs, adds = algebra.log(values[[names.index(name) for name in self.biases]]), np.array(names) == "gain_mean"
        return values * algebra.exp(logs @ (loadings * ~adds)) + logs @ (loadings * adds)

    def at(self, values: np.ndarray) -> tuple[kalman.StateSpace, kalman.Timeline]:
        """What the Kalman filter takes, at one vector of all the parameters."""
        return self.equations.at(self.shown(values, list(self.priors)))

    @property
    def readings(self) -> np.ndarray:
        return self.log.table["indoor"].to_numpy()

    @property
    def units(self) -> dict[str, str]:
        """The unit of each parameter."""
        network = self.network
        known = {"sensor_sd": "K", "swing_hours": "h", "drift_hours": "h", "radiator_share": ""}
        known |= {f"noise_{node}": "K/√h" for node in network.nodes} | dict.fromkeys(network.resistances, "K/W")
        known |= dict.fromkeys(network.nodes.values(), "J/K") | dict.fromkeys(network.apertures, "m²")
        known |= {name: "" for name in self.nuisance if not name.startswith(("daily_", "burst_sd"))}
        return {name: known.get(name, "W") for name in self.priors}

    @property
    def nuisance(self) -> list[str]:
        """The parameters that mean nothing on their own, which overviews and reports leave out."""
        patterns = (*WITHIN_STEPS, *self.biases, *(self.latent.weights[1:] if self.latent else ()))
        return [name for name in self.priors if name in patterns]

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
        signals: list[_Source] = []
        errors: list[_Source] = []
        if ramps:
            errors.append(("timing_sd", HEATING, line.drive[1:, m + HEATING] ** 2))
        else:
            line.drive[1:, :m], line.drive[:, m:] = inputs[:-1], 0
            errors.append(("timing_sd", m + HEATING, self.switching.limit[:-1] ** 2))
            signals += [(name, m + HEATING, values[:-1]) for name, values in self.switching.regressors.items()]
            rises = np.gradient(inputs, seconds, axis=0)[:-1].T * steps
            signals += [("weather_slope", m + j, rises[j]) for j in range(len(INPUTS)) if j != HEATING]
        if "radiator_share" in self.priors:
            power = line.drive[1:, HEATING]
            signals.append(("radiator_share", HEATING, through_radiators(seconds, power) - power))
        waves = {}
        if self.latent:
            middles, ends = seconds[:-1] + steps / 2, self.latent.basis(seconds)
            means = (ends[:-1] + ends[1:]) / 2 if ramps else self.latent.basis(middles)
            signals += [(name, HIDDEN, means[:, j]) for j, name in enumerate(self.latent.weights)]
            if ramps:
                signals += [(name, m + HIDDEN, np.diff(ends[:, j])) for j, name in enumerate(self.latent.weights)]
            if self.priors.get("burst_sd"):
                waves = dict(zip(BURST_WEIGHTS, daily_harmonics(middles, 2).T, strict=True))
                pattern = np.exp(sum(self._fixed(name) * wave for name, wave in waves.items()))
                # Bursts are white noise, whose mean and ramp over a step have one mean square. A ramp's is rise² / 12.
                errors += [("burst_sd", HIDDEN, pattern), ("burst_sd", m + HIDDEN, 12 * pattern)]

        for name, column, values in signals:
            line.drive[1:, column] += self._fixed(name) * values
        known = [(None, column, values) for column, values in enumerate(line.drive[1:].T)]
        signals = [one for one in known + [one for one in signals if one[0] in self.free] if one[2].any()]
        signals += [(None, 0, 0 * steps)] * (-len(signals) % SIZE)
        errors = [one for one in errors if self.priors.get(str(one[0])) and one[2].any()]
        waves = {name: wave for name, wave in waves.items() if name in self.free}

        def table(columns: list[np.ndarray]) -> np.ndarray:
            return np.pad(np.reshape(columns, (len(columns), len(steps))), ((0, 0), (1, 0))).T.copy()

        sizes, columns, series = zip(*signals, *errors, strict=True)
        tables = table([*series[: len(signals)]]), table([*series[len(signals) :]])
        return Drive(line, *tables, np.array(columns), sizes, table([*waves.values()]), list(waves))

    def _fixed(self, name: str | None) -> float:
        """The value of a parameter that is fixed, and otherwise zero."""
        prior = self.priors.get(str(name), 0.0)
        return 0.0 if isinstance(prior, Prior) else prior

    @cached_property
    def informed(self) -> np.ndarray:
        """Which rows have a reading that could be predicted: not the first few of a stretch, which set its state."""
        read = self.log.table["indoor"].notna()
        return (read & (read.groupby(self.log.table["restart"].cumsum()).cumsum() > len(self.network.nodes))).to_numpy()

    def filter(self, values: np.ndarray) -> kalman.Filtered:
        """Run the Kalman filter at one vector of parameters."""
        return kalman.run_filter(*self.at(values), self.readings)

    def smooth(self, values: np.ndarray) -> kalman.Smoothed:
        """Run the smoother at one vector of parameters."""
        return kalman.smooth(*self.at(values), self.readings)

    def to_json(self) -> dict[str, Any]:
        return {
            "network": asdict(self.network),
            "hold": self.hold,
            "latent": self.latent and asdict(self.latent),
            "priors": {name: one.to_json() if isinstance(one, Prior) else one for name, one in self.priors.items()},
            "heater": self.heater and asdict(self.heater),
            "biases": self.biases,
            "log": self.log.to_json(),
        }

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> Self:
        latent = content["latent"] and LatentForce(**content["latent"])
        priors = {k: Prior.from_json(v) if isinstance(v, dict) else v for k, v in content["priors"].items()}
        log, heater = Log.from_json(content["log"]), content.get("heater") and Heater(**content["heater"])
        # Release 0.3.0 stored a factor `feedback_X` for each X, and no loadings.
        factors = {name: {name.removeprefix("feedback_"): 1.0} for name in priors if name.startswith("feedback_")}
        biases = content.get("biases", factors if heater else {})
        return cls(log, Network(**content["network"]), content["hold"], latent, priors, heater, biases)

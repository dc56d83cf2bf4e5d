"""What is fitted: a log, a network, a hold, any latent force, and priors scaled to the log."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from numbers import Real
from typing import Any, Literal, Self

import numpy as np

from calibration.dynamic.greybox.equations import Equations, equations
from calibration.dynamic.greybox.latent import LatentForce
from calibration.dynamic.log import HOUR, Log
from calibration.gp import kalman
from calibration.priors import Prior, as_prior
from calibration.readers.columns import suggestion
from simulators.errors import InputError
from simulators.networks import OUTDOOR, Network

type Hold = Literal["zero", "first", "back"]
HOLDS: dict[Hold, str] = {
    "zero": "each row's inputs hold until the next row",
    "first": "the inputs ramp from one row to the next",
    "back": "each row's inputs are means over the step before it",
}
MIN_READINGS = 24
RESISTANCE_FACTOR = 4
APERTURE_FACTOR = 5


@dataclass(frozen=True, eq=False)
class Problem:
    """All that defines a posterior. `priors` has every parameter in order; a number fixes one."""

    log: Log
    network: Network
    hold: Hold
    latent: LatentForce | None
    priors: Mapping[str, Prior | float]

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
        return {name: known.get(name, "W") for name in self.priors}

    @cached_property
    def equations(self) -> Equations:
        return equations(self.network, self.latent, list(self.priors), float(np.nanmedian(self.readings)))

    @cached_property
    def timeline(self) -> kalman.Timeline:
        inputs, seconds = self.log.drivers, self.log.seconds
        if self.hold == "back":
            inputs = np.vstack([inputs[1:], inputs[-1:]])
        if self.latent:  # under a step hold, the pattern's value for a step is that at its middle
            middles = seconds + (0 if self.hold == "first" else np.diff(seconds, append=seconds[-1]) / 2)
            inputs = np.hstack([inputs, self.latent.basis(middles)])
        # Each distinct step costs a matrix exponential, so a clock's jitter is rounded away.
        tick = 2.0 ** np.floor(np.log2(self.log.step / 200))
        seconds = np.round((seconds - seconds[0]) / tick) * tick if len(np.unique(np.diff(seconds))) > 20 else seconds
        hold: Any = "first" if self.hold == "first" else "zero"
        return kalman.timeline(seconds, inputs, hold, self.log.table["restart"].to_numpy())

    @cached_property
    def informed(self) -> np.ndarray:
        """Which rows have a reading that could be predicted: not the first few of a stretch, which set its state."""
        read = self.log.table["indoor"].notna()
        return (read & (read.groupby(self.log.table["restart"].cumsum()).cumsum() > len(self.network.nodes))).to_numpy()

    def filter(self, values: np.ndarray) -> kalman.Filtered:
        """Run the Kalman filter at one vector of parameters."""
        return kalman.run_filter(self.equations.system(values), self.timeline, self.readings)

    def to_json(self) -> dict[str, Any]:
        return {
            "network": asdict(self.network),
            "hold": self.hold,
            "latent": self.latent and asdict(self.latent),
            "priors": {name: one.to_json() if isinstance(one, Prior) else one for name, one in self.priors.items()},
            "log": self.log.to_json(),
        }

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> Self:
        latent = content["latent"] and LatentForce(**content["latent"])
        priors = {k: Prior.from_json(v) if isinstance(v, dict) else v for k, v in content["priors"].items()}
        return cls(Log.from_json(content["log"]), Network(**content["network"]), content["hold"], latent, priors)


def scaled_priors(
    log: Log, network: Network, latent: LatentForce | None, given: Mapping[str, Any]
) -> dict[str, Prior | float]:
    """A prior for each parameter: those `given`, and wide defaults whose scale comes from the log.

    The ratio of heating to temperature difference gives a rough heat loss, from which resistances, capacities (as
    hours) and apertures follow. Multiplying the heating by any number therefore only rescales the result.
    """
    power, loss = _scales(log)
    outer = [name for name, ends in network.resistances.items() if OUTDOOR in ends]
    priors: dict[str, Any] = {
        name: Prior.lognormal((len(outer) if name in outer else 0.2) / loss, RESISTANCE_FACTOR)
        for name in network.resistances
    }
    for node, capacity in network.nodes.items():
        hours = 30 if len(network.nodes) == 1 else 5 if node in (network.indoor, network.heated) else 50
        priors[capacity] = Prior.lognormal(hours * HOUR * loss, 5)
    if "solar" in log.inputs:
        priors |= dict.fromkeys(network.apertures, Prior.lognormal(0.01 * loss, APERTURE_FACTOR))
    if latent and latent.node and latent.node not in network.nodes:
        raise InputError(f"The latent force has no node {latent.node!r} to enter. Choose {', '.join(network.nodes)}.")
    # A latent force is the disturbance. Noise on the nodes could stand in for it, and chains would wander between them.
    own: dict[str, Any] = {f"noise_{node}": 0.0 if latent else Prior.lognormal(0.04, 3) for node in network.nodes}
    own |= {"sensor_sd": Prior.lognormal(0.04, 3)} | (latent.priors(power, log.step) if latent else {})
    if taken := own.keys() & set(network.parameters):
        raise InputError(f"The name {min(taken)!r} belongs to the noise or the latent force. Rename it in the network.")
    priors |= own
    for name, prior in given.items():
        if name not in priors:
            raise InputError(f"There is no parameter {name!r}.{suggestion(name, priors)} They are {', '.join(priors)}.")
        low = -np.inf if latent and name in latent.weights else 0.0
        priors[name] = _replacement(name, prior, low, name in (*network.resistances, *network.nodes.values()))
    return priors


def _replacement(name: str, prior: Any, low: float, divides: bool) -> Prior | float:
    if not isinstance(prior, Real):
        return as_prior(prior).cut(low)
    value = float(prior)
    if not np.isfinite(value) or value < low or (value == 0 and (divides or name.endswith("_hours"))):
        raise InputError(f"{name} cannot be fixed at {prior}. Give a positive number, or a prior.")
    return value


def _scales(log: Log) -> tuple[float, float]:
    """The root mean square of the heating (W), and a rough heat loss (W/K). Refuses a log that cannot give one."""
    table = log.table
    if (count := table["indoor"].count()) < MIN_READINGS:
        raise InputError(f"The log has {count} indoor readings with inputs. A fit needs at least {MIN_READINGS}.")
    if table["indoor"].nunique() < 2:
        raise InputError("The indoor temperature never changes, so it shows no dynamics. Use the measured temperature.")
    if not table["heating"].any():
        raise InputError("The heating is zero throughout, so nothing gives the heat loss a scale. Log a heated period.")
    if (hours := np.ptp(log.seconds) / HOUR) < 1:
        raise InputError(
            f"The log spans {hours * HOUR:.4g} seconds, too short to show a building's dynamics. A numeric time is in "
            "seconds: if it is not, put its unit in the header, as in 'time (h)'."
        )
    difference = table["indoor"] - table["outdoor"]
    if difference.mean() < -2 and table["heating"].min() >= 0:
        raise InputError(
            f"Indoors is {-difference.mean():.1f} K colder than outdoors on average, despite the heating. "
            "Check that the two columns are not swapped, and that any cooling is negative."
        )
    power = float(np.sqrt((table["heating"] ** 2).mean()))
    return power, power / max(float(np.sqrt((difference**2).mean())), 1.0)

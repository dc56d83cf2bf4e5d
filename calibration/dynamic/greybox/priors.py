"""Default priors, scaled to the log."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from calibration.dynamic.greybox.latent import LatentForce
from calibration.dynamic.log import HOUR, Log
from calibration.priors import as_prior
from calibration.readers.columns import suggestion
from simulators.errors import InputError
from simulators.networks import OUTDOOR, Network
from simulators.priors import Prior

MIN_READINGS = 24
RESISTANCE_FACTOR = 4
CAPACITY_FACTOR = 5
SENSOR_FACTOR = 3


def scaled_priors(
    log: Log, network: Network, latent: LatentForce | None, timing: Mapping[str, Prior], given: Mapping[str, Any]
) -> dict[str, Prior | float]:
    """A prior for each parameter: those `given`, those of `timing`, and wide defaults whose scale comes from the log.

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
        priors[capacity] = Prior.lognormal(hours * HOUR * loss, CAPACITY_FACTOR)
    if "solar" in log.inputs:
        # Flat near zero: sun on a wall shows faintly, and a prior on the log would then set the range by itself.
        priors |= dict.fromkeys(network.apertures, Prior.normal(0, 0.1 * loss).cut(0))
    if latent and latent.node and latent.node not in network.nodes:
        raise InputError(f"The latent force has no node {latent.node!r} to enter. Choose {', '.join(network.nodes)}.")
    # A latent force is the disturbance. Noise on the nodes could stand in for it, and chains would wander between them.
    own: dict[str, Any] = {f"noise_{node}": 0.0 if latent else Prior.lognormal(0.04, 3) for node in network.nodes}
    own |= {"sensor_sd": Prior.lognormal(0.04, SENSOR_FACTOR)} | (latent.priors(power) if latent else {})
    own |= timing
    if taken := {name for name in network.parameters if name in own or name.startswith("bias_")}:
        raise InputError(f"The name {min(taken)!r} belongs to the noise or the latent force. Rename it in the network.")
    priors |= own
    for name, prior in given.items():
        if name not in priors:
            raise InputError(f"There is no parameter {name!r}.{suggestion(name, priors)} They are {', '.join(priors)}.")
        low = min(priors[name].low, 0.0) if isinstance(priors[name], Prior) else 0.0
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

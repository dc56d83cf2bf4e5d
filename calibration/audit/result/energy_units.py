"""The unit in which an audit's reader sees energy."""

from collections.abc import Sequence

from calibration.bills.units import kwh_per
from simulators.units import System

_US_BILLING_UNITS = {"electricity": "kWh", "gas": "therms", "oil": "gallons", "propane": "gallons"}


def energy_unit(system: System, meters: Sequence[str]) -> tuple[str, float]:
    """The unit for a sum over some meters, as its name and its kWh. In US units, one fuel is shown as billed."""
    if system != "US":
        return "kWh", 1.0
    name = _US_BILLING_UNITS.get(meters[0], "MMBtu") if len(meters) == 1 else "MMBtu"
    return name, kwh_per(name, meters[0])

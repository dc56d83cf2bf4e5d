"""Site measurements: a blower-door test, a heat-flux plate or a temperature logger, each with its error."""

import math
from dataclasses import dataclass

from calibration.audit.study.schema import MeasurementTable
from calibration.audit.study.values import unknown
from simulators.base import Simulator
from simulators.errors import InputError
from simulators.parameters import Instrument, Parameter
from simulators.priors import Prior
from simulators.units import System, own_unit

SITE_RULE_ERROR = 0.2
"""Log sd of ACH50 over natural air changes, for a ratio chosen for the site's climate, height and shelter."""


@dataclass(frozen=True)
class Measurement:
    """An observation of one calibration parameter, in the study's units as θ is.

    Attributes:
        key: The parameter.
        value: What the measurement implies for it.
        sd: Its standard error; with `relative`, that of its logarithm.
        description: What was measured, for the report.
    """

    key: str
    value: float
    sd: float
    relative: bool
    description: str


def read_measurement(table: MeasurementTable, simulator: Simulator, system: System) -> Measurement:
    """What a `[[measurements]]` table says about one calibration parameter."""
    instruments, parameters = simulator.instruments, simulator.parameters
    instrument = instruments.get(table.key.lower())
    instrument = instrument or next(
        (one for one in instruments.values() if one.key == table.key and not one.scale), None
    )
    if (key := instrument.key if instrument else table.key) not in parameters:
        raise unknown(table.key, [*instruments, *parameters])
    parameter = parameters[key]
    if not isinstance(parameter.value, Prior):
        raise InputError(f"building.{key} is fixed, so measuring it teaches nothing. Give it a prior.")
    if table.n_factor and not (instrument and instrument.n_factor):
        raise InputError('n_factor belongs to a blower-door test (key = "ach50") on a key of natural air changes.')
    if instrument and instrument.scale:
        measurement = _in_own_unit(table, instrument, parameter, system)
    else:
        measurement = _direct(table, key, instrument, parameter, system)
    _check_agreement(measurement, parameter.shown(parameter.value, system))
    return measurement


def _in_own_unit(table: MeasurementTable, instrument: Instrument, parameter: Parameter, system: System) -> Measurement:
    """A reading to which the parameter is proportional, as natural air changes are to a blower-door result."""
    if (reading := own_unit(table.key.upper()).parse(table.value)) <= 0:
        raise InputError(f"the result of {instrument.description} must be above zero.")
    value, error = reading * (instrument.scale or 1), instrument.error
    if table.n_factor and instrument.n_factor:
        value, error = value * instrument.n_factor / table.n_factor, SITE_RULE_ERROR
    value, sd = parameter.shown(value, system), math.hypot(error, (table.sd or 0) / reading)
    words = f"{reading:g} {table.key.upper()}, which implies {value:.2g} ± {sd:.0%}"
    return Measurement(instrument.key, value, sd, True, words)


def _direct(
    table: MeasurementTable, key: str, instrument: Instrument | None, parameter: Parameter, system: System
) -> Measurement:
    value, sd = parameter.shown(parameter.quantity.parse(table.value, system), system), table.sd
    if sd is None and instrument and instrument.relative and value > 0:
        return Measurement(key, value, instrument.error, True, f"{value:g} ± {instrument.error:.0%}")
    if sd is None and instrument and not instrument.relative:
        sd = instrument.error / parameter.quantity.unit(system).size
    if sd is None:
        raise InputError("add sd, the standard error of this measurement, in the study's units.")
    return Measurement(key, value, sd, False, f"{value:g} ± {sd:.3g}")


def _check_agreement(measurement: Measurement, prior: Prior) -> None:
    value, reach = measurement.value, 3 * measurement.sd
    low, high = (
        (value / math.exp(reach), value * math.exp(reach)) if measurement.relative else (value - reach, value + reach)
    )
    if high < prior.quantile(0.001) or low > prior.quantile(0.999):
        raise InputError(
            f"{measurement.description} lies far outside the prior of {measurement.key}, {prior.describe()}. Check "
            "its unit, or widen the prior."
        )

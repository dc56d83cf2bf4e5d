"""Which of an audit's values are calibrated, and how far each may be from the truth.

The widths take in the model's own error as well as the audit's: a blower door is good to 10%, but the air that then
leaks in depends on where the holes are and on shelter. The widths are our judgement. The bills of real audited homes
then move and widen three groups of them (benchmarks/audit_priors.py).
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np

from simulators.building import totals
from simulators.building.components import ELECTRICITY, Heater
from simulators.building.house import House
from simulators.priors import Prior

WIDENING = 1.3
"""The factor on the width of the priors behind a meter on which something is not modelled."""
MIN_SHARE = 0.02
"""A group of surfaces with less than this share of the envelope's conductance is not calibrated."""
_SOURCES = {"measured": "Measured in the audit", "stated": "Stated in the audit", "assumed": "Usual for such a home"}


@dataclass(frozen=True)
class Width:
    """A prior's width for a value that was measured, stated or assumed.

    Attributes:
        meters: Those that it mainly affects.
        group: Its entry in `LEARNED`, if any.
        offset: The widths are sds, not lognormal factors.
        centre: The prior's median over the audit's value.
        always: It is calibrated, or at least left uncertain, even if none of its meters is billed, since savings
            depend on it.
    """

    measured: float
    stated: float
    assumed: float
    meters: Callable[[House], Collection[str]]
    group: str = ""
    offset: bool = False
    centre: float = 1.0
    always: bool = False


def _heating(house: House) -> set[str]:
    return {totals.fuel_of(each) for each in house.heating}


def _cooling(house: House) -> set[str]:
    return {ELECTRICITY} if house.cooling else set()


def _hvac(house: House) -> set[str]:
    return _heating(house) | _cooling(house)


def _electricity(house: House) -> set[str]:
    return {ELECTRICITY}


def _water_heating(house: House) -> set[str]:
    return {each.fuel for each in house.water_heaters}


def _burners(house: House) -> set[str]:
    return {load.fuel for load in house.loads if load.fuel and load.fuel != ELECTRICITY}


LEARNED = {"envelope": (-0.34, 0.43), "household": (-0.17, 0.51), "thermostat": (0.0, 2.02)}
"""For each group, how far its priors are moved and the sd that is added to them: of the logarithm, or in K."""

WIDTHS = {
    "air_leakage": Width(1.3, 1.45, 1.7, _hvac, "envelope", always=True),
    "wall_u": Width(1.15, 1.25, 1.7, _hvac, "envelope", always=True),
    "roof_u": Width(1.2, 1.35, 1.9, _hvac, "envelope", always=True),
    "floor_u": Width(1.2, 1.35, 1.7, _hvac, "envelope", always=True),
    "foundation_loss": Width(1.3, 1.4, 1.6, _hvac, "envelope", always=True),
    "window_u": Width(1.1, 1.15, 1.25, _hvac, always=True),
    "solar_gain": Width(1.2, 1.4, 1.4, _hvac, centre=0.85, always=True),  # audits seldom record trees or neighbours
    "duct_leakage": Width(1.25, 1.5, 1.9, _hvac, always=True),
    "heating_setpoint": Width(0.7, 1.4, 1.8, _heating, "thermostat", offset=True, always=True),
    "cooling_setpoint": Width(0.7, 1.6, 2.0, _cooling, "thermostat", offset=True, always=True),
    "heating_efficiency": Width(1.03, 1.06, 1.12, _heating, always=True),
    "cooling_efficiency": Width(1.1, 1.2, 1.35, _cooling),
    "hot_water_use": Width(1.15, 1.5, 1.65, _water_heating, "household", always=True),
    "lighting_use": Width(1.2, 1.6, 1.6, _electricity, "household"),
    "plug_loads": Width(1.15, 1.4, 1.55, _electricity, "household", always=True),
    "fuel_appliances": Width(1.2, 1.6, 1.6, _burners, "household"),
    "outdoor_loads": Width(1.2, 1.7, 1.7, lambda house: {ELECTRICITY} | _burners(house), "household"),
    "solar_panels": Width(1.05, 1.15, 1.3, _electricity),
}
_HEAT_PUMP = Width(1.08, 1.18, 1.3, _heating, always=True)  # ratings say less of them than of burners


def default_prior(key: str, value: float, house: House, billed: Collection[str]) -> tuple[Prior, str] | None:
    """The prior around an audit's value, and where it comes from; None if it is not to be calibrated."""
    if key not in WIDTHS or not _matters(key, house):
        return None
    main = totals.largest(house.heating)
    pumped = key == "heating_efficiency" and not (isinstance(main, Heater) and main.efficiency <= 1)
    width = _HEAT_PUMP if pumped else WIDTHS[key]
    meters = set(width.meters(house))
    if not meters or not (value or width.offset) or not (width.always or meters & set(billed)):
        return None
    origin = house.origins.get(key, "assumed")
    size, wider = getattr(width, origin), WIDENING if meters & set(house.not_modelled.values()) else 1.0
    shift, extra = LEARNED.get(width.group, (0.0, 0.0))
    if width.offset:
        return Prior.normal(value + shift, wider * np.hypot(size, extra)), _SOURCES[origin]
    centre, sd = width.centre * np.exp(shift), wider * np.hypot(np.log(size), extra)
    moved = f", × {centre:.2g} as real homes' bills suggest" if shift else ""
    return Prior.lognormal(value * centre, np.exp(sd)), _SOURCES[origin] + moved


def _matters(key: str, house: House) -> bool:
    if key in totals.SURFACE_GROUPS:
        whole = sum(totals.conductance(totals.members(house, each)) for each in totals.SURFACE_GROUPS)
        return bool(totals.conductance(totals.members(house, key)) > MIN_SHARE * whole)
    if key == "heating_efficiency":  # resistance heat has nothing to lose
        main = totals.largest(house.heating)
        return main is not None and (
            totals.fuel_of(main) != ELECTRICITY or not np.isclose(main.efficiency, 1, atol=0.05)
        )
    return True


def unlisted_use(meter: str, house: House) -> tuple[Prior, str] | None:
    """The prior of what else a billed meter may supply, in kWh a year, and the reason for it."""
    uses = {load.end_use for load in house.loads}
    if meter not in totals.meters(house):
        return Prior.lognormal(3000, 3), f"the description lists nothing that uses {meter}"
    if meter == ELECTRICITY and not uses & {"plug_loads", "appliances"}:
        return Prior.lognormal(3000, 2), "the description lists no plug loads"
    if meter in house.not_modelled.values():
        return Prior.lognormal(300, 3), f"something that affects {meter} is not modelled"
    return None

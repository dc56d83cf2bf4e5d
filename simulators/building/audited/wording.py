"""Says what calibration changed in an audit, in the units that the auditor wrote it in."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from simulators import units
from simulators.building import totals
from simulators.building.components import ELECTRICITY
from simulators.building.house import House
from simulators.findings import Finding
from simulators.parameters import Parameter
from simulators.priors import Prior

MIN_SHIFT = 0.15
"""A value is reported once its median has passed this much of the prior's probability: half an sd from the middle."""

_SENTENCES = {
    "air_leakage": "The house leaks air like one of {}",
    "wall_u": "The walls perform like {}",
    "roof_u": "The attic performs like {}",
    "floor_u": "The floor performs like {}",
    "foundation_loss": "The foundation loses {} of the heat expected",
    "window_u": "The windows perform like {}",
    "solar_gain": "Trees and blinds let through {} of the sun",
    "duct_leakage": "The ducts perform as if they leaked {} of their flow",
    "heating_setpoint": "The house is heated as if to {}",
    "cooling_setpoint": "The house is cooled as if to {}",
    "heating_efficiency": "The heating performs like {}",
    "cooling_efficiency": "The cooling performs like {}",
    "hot_water_use": "The household draws {} of hot water",
    "lighting_use": "Lights use {}",
    "plug_loads": "Appliances and plug loads use {}",
    "fuel_appliances": "Appliances that burn fuel use {}",
    "outdoor_loads": "Outdoor equipment uses {}",
    "solar_panels": "The solar panels perform like {}",
}


def describe_changes(
    draws: pd.DataFrame,
    parameters: Mapping[str, Parameter],
    audit: Mapping[str, Any],
    house: House,
    system: units.System,
) -> Iterator[Finding]:
    """A sentence for each value that calibration moved away from the audit's, the furthest first."""
    moved = []
    for key in _SENTENCES.keys() & set(draws) & parameters.keys():
        prior, middle = parameters[key].value, float(draws[key].median())
        if isinstance(prior, Prior):
            level, start = float(prior.cdf(middle)), float(prior.cdf(audit[key]))
            beyond = level - max(start, 0.5) if level > 0.5 else min(start, 0.5) - level
            if beyond >= MIN_SHIFT:
                moved.append((beyond, key))
    for _, key in sorted(moved, reverse=True):
        write = _writer(key, parameters[key], house, system)
        low, middle, high = np.quantile(draws[key], [0.05, 0.5, 0.95])
        ends = (high, low) if key in totals.SURFACE_GROUPS else (low, high)
        against = "not" if not low <= audit[key] <= high else "against the audit's"
        claim = _SENTENCES[key].format(write(middle))
        claim += "" if key == "foundation_loss" else f", {against} {write(audit[key])}"
        yield Finding("calibration.changed", f"{claim} (90% range: {' to '.join(map(write, ends))}).", subject=key)
    if not moved:
        yield Finding("calibration.unchanged", "Calibration moved none of the audit's values by much.")


def _writer(key: str, parameter: Parameter, house: House, system: units.System) -> Callable[[float], str]:
    named = {unit.name: unit for unit in parameter.quantity.units}
    unit, digits = parameter.quantity.unit(system), 2
    if key in totals.SURFACE_GROUPS:
        unit = named["R" if system == "US" else "RSI"]
    elif key in ("foundation_loss", "solar_gain", "duct_leakage"):
        return lambda value: f"{value:.0%}"
    elif key == "window_u" and system == "US":
        return lambda value: f"U-{unit.from_si(value):.2f}"
    elif key == "heating_efficiency" and totals.main_fuel(house) != ELECTRICITY:
        return lambda value: f"{value:.0%} AFUE"
    elif key.endswith("efficiency"):
        main = totals.largest(house.heating if key == "heating_efficiency" else house.cooling)
        seasonal = main is not None and main.kind in ("air", "mini-split", "central")
        if system != "US" or not (seasonal or key == "cooling_efficiency"):
            return lambda value: f"a COP of {value:.1f}"
        unit, digits = named["HSPF" if key == "heating_efficiency" else "SEER" if seasonal else "EER"], 3
    elif key.endswith("setpoint"):
        digits = 2 if system == "US" else 3
    elif system == "US":
        unit = named.get({"air_leakage": "CFM50", "fuel_appliances": "therms/year"}.get(key, "-"), unit)
    return lambda value: unit.write(unit.from_si(value), digits)

"""Completes what a user says about a building, from as little as its floor area."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from simulators.building.components import ELECTRICITY
from simulators.building.keys import (
    FEATURES,
    HEAT_CAPACITIES,
    KEYS,
    PRIORS_BY_USE,
    UNKNOWN_SHADING,
    WINDOWS,
    bounds_for_fuel,
)
from simulators.errors import InputError
from simulators.priors import Prior
from simulators.suggest import suggest

type Columns = dict[str, np.ndarray]
"""For each key, its value in each of m runs."""

APPLIANCE_HEAT = 0.8
"""The share of appliances' electricity that warms the rooms; the rest leaves by drains and vents."""

_WITHOUT_FEATURE = {"ventilation": 0.0, "setback.drop": 0.0, "cooled_share": 0.0, "lighting": 0.0, "appliances": 0.0}
_DECLARED_BY = {ELECTRICITY: {"lighting", "appliances"}, "ventilation": {"ventilation", "heat_recovery"}}


def window_area(c: Columns) -> np.ndarray:
    """The windows of all four sides, m²."""
    return np.sum([c[key] for key in WINDOWS], axis=0)


def electric_gains(c: Columns) -> np.ndarray:
    """The heat of lighting and appliances, W/m²."""
    return c["lighting"] + APPLIANCE_HEAT * c["appliances"]


def _storeys(c: Columns) -> np.ndarray:
    ground, roof = (c.get(key, np.zeros(1)) for key in ("ground_area", "roof_area"))
    plan = np.where(ground > 0, ground, roof)
    guess = np.where(c["floor_area"] > 100, 2.0, 1.0)
    return np.where(plan > 0, np.clip(c["floor_area"] / np.maximum(plan, 1e-9), 1, KEYS["storeys"].high), guess)


def _wall_area(c: Columns) -> np.ndarray:
    plan = c["floor_area"] / c["storeys"]
    perimeter = 5 * np.sqrt(plan / 1.5)
    return np.maximum(perimeter * c["volume"] / plan - window_area(c), 0)


def _internal_area(c: Columns) -> np.ndarray:
    return np.maximum(4.5 * c["floor_area"] - c["wall_area"] - c["roof_area"] - c["ground_area"] - window_area(c), 0)


# In order: each rule may use those above it.
_RULES: dict[str, Callable[[Columns], np.ndarray]] = {
    "storeys": _storeys,
    "volume": lambda c: 2.5 * c["floor_area"],
    "ground_area": lambda c: c["floor_area"] / c["storeys"],
    "roof_area": lambda c: c["floor_area"] / c["storeys"],
    "window_area": lambda c: window_area(c) if c.keys() >= set(WINDOWS) else 0.15 * c["floor_area"],
    **dict.fromkeys(WINDOWS, lambda c: c["window_area"] / 4),
    "wall_area": _wall_area,
    "internal_area": _internal_area,
    "heat_capacity": lambda c: np.array([HEAT_CAPACITIES[name] for name in c["thermal_mass"]]),
    "internal_gains": lambda c: c["occupant_gains"] + electric_gains(c),
}


@dataclass(frozen=True)
class Assumption:
    """What was taken for a key that the user left out: a value, or a prior whose centre is `value`."""

    key: str
    value: float | str
    prior: Prior | None
    source: str


@dataclass(frozen=True)
class Description:
    """A complete building.

    Attributes:
        values: Every key's value, in SI units: as given, assumed, or at the centre of its default prior.
        assumptions: The keys left out that matter to this building.
        derived: The keys that follow from others, run by run, unless a run gives them.
    """

    values: Mapping[str, float | str]
    assumptions: tuple[Assumption, ...]
    derived: frozenset[str]

    def bounds(self, key: str, fuel: str | None = None) -> tuple[float, float]:
        """A key's physical bounds, in this building or in one heated by `fuel`."""
        return bounds_for_fuel(key, KEYS[key], fuel or self.values["heating_fuel"])

    def resolve(self, cases: pd.DataFrame) -> Columns:
        """Every key's value in each case, checked against its bounds."""
        fixed = {key: value for key, value in self.values.items() if key not in self.derived}
        given = {str(key): _checked(str(key), column.to_numpy()) for key, column in cases.items()}
        if "window_area" in given and not self.derived >= set(WINDOWS):
            whole = float(self.values["window_area"])
            sides = {key: given["window_area"] * (float(fixed[key]) / whole if whole else 0.25) for key in WINDOWS}
            given = sides | given
        columns = _with_derived({key: np.full(len(cases), value) for key, value in fixed.items()} | given)
        too_good = (columns["heating_efficiency"] > 1) & (columns["heating_fuel"] != ELECTRICITY)
        if too_good.any():
            raise InputError(
                f"heating_efficiency: {columns['heating_efficiency'][too_good][0]:g} is more than burning "
                f"{columns['heating_fuel'][too_good][0]} can give. State a fraction of the billed energy, at most 1; "
                f'for a heat pump also set heating_fuel = "{ELECTRICITY}".'
            )
        return columns


def describe(given: Mapping[str, float | str], meters: Iterable[str] = ()) -> Description:
    """Fill in every key that `given` leaves out.

    Args:
        given: Flat keys in SI units; `floor_area` is the only one required. For a key with a prior, give its median.
        meters: The billed fuels. They decide the default heating fuel and whether electricity is modelled.
    """
    if "floor_area" not in given:
        raise InputError("floor_area: the built-in model needs the heated floor area. Add it under [building].")
    stated: dict[str, Any] = {key: _checked(key, np.array([value]))[0].item() for key, value in given.items()}
    if "window_area" in stated and stated.keys() & set(WINDOWS):
        raise InputError("window_area: both a total and areas by orientation are given. Keep one of the two.")
    if "duct_place" not in stated and stated.keys() & {"duct_leakage", "duct_insulation"}:
        raise InputError(f"duct_place: say where the ducts run: {', '.join(KEYS['duct_place'].choices[1:])}.")
    meters = list(meters)
    features = {FEATURES.get(key) for key in stated if key in _DECLARED_BY.get(FEATURES.get(key, ""), {key})}
    features |= {None, *({ELECTRICITY} & set(meters))}
    if stated.get("duct_place") == "inside":
        features.remove("ducts")

    fuel = stated.get("heating_fuel") or min(meters or ["gas"], key=lambda meter: meter == ELECTRICITY)
    defaults = {key: spec.value for key, spec in KEYS.items() if isinstance(spec.value, str | float)}
    defaults |= {"heating_fuel": fuel, "hot_water_fuel": fuel}
    if stated.keys() & set(WINDOWS):
        defaults |= dict.fromkeys(WINDOWS, 0.0)
    priors, sources = _default_priors(stated, fuel, ELECTRICITY in features)
    defaults |= {key: _round_centre(prior) for key, prior in priors.items()}
    defaults |= {key: value for key, value in _WITHOUT_FEATURE.items() if FEATURES[key] not in features}

    fixed = {key: value for key, value in defaults.items() if pd.notna(value)} | stated
    columns = _with_derived({key: np.array([value]) for key, value in fixed.items()})
    values = {key: columns[key][0].item() for key in KEYS}
    unused = _unused(stated)
    assumptions = tuple(
        Assumption(key, values[key], priors.get(key), sources.get(key, spec.source))
        for key, spec in KEYS.items()
        if key not in stated and key not in unused and FEATURES.get(key) in features
    )
    description = Description(values, assumptions, frozenset(KEYS.keys() - fixed.keys()))
    description.resolve(pd.DataFrame(index=[0]))
    return description


def _default_priors(stated: Mapping[str, Any], fuel: str, electricity: bool) -> tuple[dict[str, Prior], dict[str, str]]:
    """The prior of each key that has one in this building, and the sources of those that differ from `KEYS`."""
    priors = {key: spec.value for key, spec in KEYS.items() if isinstance(spec.value, Prior)}
    own = dict(PRIORS_BY_USE.get(stated.get("use", "home"), {}))
    if "window_g" not in stated:  # a stated one is taken to be all that is known of the sun that gets in
        own["shading"] = UNKNOWN_SHADING
    priors |= {key: prior for key, (prior, _) in own.items()}
    size = (stated["floor_area"] / 150) ** (1 if stated.get("use") == "office" else 0.7)
    priors["hot_water"] = Prior.normal(*(float(f"{size * number:.3g}") for number in priors["hot_water"].parameters))
    if fuel == ELECTRICITY:
        priors["heating_efficiency"] = Prior.uniform(0.95, 3.5)
    if electricity:
        del priors["internal_gains"]
    return priors, {key: source for key, (_, source) in own.items() if key in priors}


def _unused(stated: Mapping[str, Any]) -> set[str]:
    """Keys that serve only to work out others, which are given."""
    unused = {"window_area"} if stated.keys() & set(WINDOWS) else set()
    if stated.keys() >= {"ground_area", "roof_area", "wall_area"}:
        unused.add("storeys")
    if "heat_capacity" in stated:
        unused.add("thermal_mass")
    if "internal_gains" in stated:
        unused.add("occupant_gains")
    return unused


def _round_centre(prior: Prior) -> float:
    """Near the median, but a number that reads well in a list of assumptions."""
    return prior.parameters[0] if prior.family.endswith("normal") else float(np.mean(prior.parameters))


def _with_derived(columns: Columns) -> Columns:
    for key, rule in _RULES.items():
        if key not in columns:
            columns[key] = rule(columns)
    return columns


def _checked(key: str, values: np.ndarray) -> np.ndarray:
    if key not in KEYS:
        raise InputError(f"{key}: the built-in model has no such key. {suggest(key, KEYS)}")
    spec = KEYS[key]
    if spec.choices:
        words = values.astype(str)
        if "*" not in spec.choices:
            words = np.strings.replace(np.strings.replace(np.strings.lower(words), "_", " "), "-", " ")
            for word in set(words.tolist()) - set(spec.choices):
                raise InputError(f"{key}: {word!r} is not known. Choose from {', '.join(spec.choices)}.")
        return words
    numbers = pd.to_numeric(values, errors="coerce").astype(float)
    for value in values[~((numbers >= spec.low) & (numbers <= spec.high))]:
        raise InputError(
            f"{key}: {value} is not a number from {spec.low:g} to {spec.high:g} {spec.quantity.si.name}".rstrip()
            + ". Check the value and its unit."
        )
    return numbers

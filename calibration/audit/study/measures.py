"""Retrofit measures: reading them, choosing the package, and the values that they give to cases."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path

import pandas as pd

from calibration.audit.study.building import find_parameter
from calibration.audit.study.economics.tables import LIFE, PackageTable
from calibration.audit.study.errors import Errors
from calibration.audit.study.schema import MeasureTable
from calibration.audit.study.values import Number, flatten, plain_name, read_number, read_value
from simulators import units
from simulators.base import Simulator
from simulators.errors import InputError
from simulators.findings import Finding
from simulators.parameters import Change, Parameter, Value, centre
from simulators.priors import Prior
from simulators.suggest import suggest

PACKAGE, BEST = "All together", "Best package"
PROPOSAL = "hpxml"
"""The key under which a simulator takes the path of the house as proposed."""


@dataclass(frozen=True, eq=False)
class Measure:
    """A retrofit.

    Attributes:
        key: Its place in the study, such as `measures[2]`.
        set: New values in SI, by key.
        scale: Factors, by key.
        changes: The same in words, in the units that the study gave them in.
        replaces: The parts of the building that it replaces. Measures that share one are alternatives.
        life: Years over which it is valued.
        in_package: False if the study keeps it out, or if it is an alternative to an earlier measure.
        table: As the study gives it.
    """

    name: str
    key: str
    set: Mapping[str, Value]
    scale: Mapping[str, float | Prior]
    changes: str
    replaces: frozenset[str]
    cost: float | Prior | None
    life: float
    in_package: bool
    table: MeasureTable

    @property
    def uncertain(self) -> dict[str, Prior]:
        """The priors among its values and factors, each under the name of its column in a table of draws."""
        return {f"{self.name}: {key}": one for key, one in {**self.set, **self.scale}.items() if isinstance(one, Prior)}

    def change(self, draws: pd.DataFrame) -> Change:
        """What it does at each row of `draws`, which has a column for each of `uncertain`."""

        def values(given: Mapping[str, Value]) -> dict[str, object]:
            return {k: draws[f"{self.name}: {k}"].to_numpy() if isinstance(v, Prior) else v for k, v in given.items()}

        return Change(values(self.set), values(self.scale))


def read_measures(
    tables: Sequence[MeasureTable | None],
    simulator: Simulator,
    life: float | None,
    system: units.System,
    folder: Path,
    errors: Errors,
) -> tuple[Measure, ...]:
    """Check each `[[measures]]` table against the simulator's keys."""
    measures: list[Measure] = []
    for number, table in enumerate(tables, 1):
        if table is None:
            continue
        key, cost = f"measures[{number}]", None
        if table.name in (PACKAGE, BEST, *(earlier.name for earlier in measures)):
            errors.add(f"{key}.name", "another measure, or the package, has this name. Give each its own.")
        new = _read_set(flatten(table.set), simulator, system, f"{key}.set", errors)
        if table.hpxml:
            with errors.at(f"{key}.hpxml"):
                if PROPOSAL not in simulator.parameters:
                    raise InputError("a proposed HPXML file needs the audit's own to compare with. Set building.hpxml.")
                new[PROPOSAL] = str((folder / table.hpxml).absolute())
        factors = {}
        for name, raw in flatten(table.scale).items():
            with errors.at(f"{key}.scale.{name}"):
                factors[name] = _read_factor(name, raw, simulator, new)
        if not new and not factors and not errors.within(key):
            remedy = "Add set = { key = value } or scale = { key = factor }."
            errors.add(key, f"“{table.name}” changes nothing. {remedy}")
        with errors.at(f"{key}.cost"):
            cost = None if table.cost is None else read_number(table.cost, Parameter(low=0))
        replaces = frozenset(part for name in new for part in simulator.parameters[name].parts or [name])
        packaged = table.package and not any(other.replaces & replaces for other in measures if other.in_package)
        if table.package and not packaged:
            text = f"{table.name} is an alternative to an earlier measure, so it is not in the package."
            errors.findings.append(Finding("measure.alternative", text, subject=table.name))
        words = _describe(new, flatten(table.set), factors, simulator, system)
        measures.append(
            Measure(table.name, key, new, factors, words, replaces, cost, table.life or life or LIFE, packaged, table)
        )
    return tuple(measures)


def read_packages(
    tables: Sequence[PackageTable | None], measures: Sequence[Measure], errors: Errors
) -> dict[str, Sequence[Measure]]:
    """The measures of each `[[packages]]` table, in the study's order. Names are matched in any letter case."""
    packages, known = dict[str, Sequence[Measure]](), [measure.name for measure in measures]
    for number, table in enumerate(tables if not errors.within("measures") else (), 1):
        if table is None:
            continue
        key, wanted = f"packages[{number}]", {name.casefold(): name for name in table.measures}
        if table.name in (PACKAGE, BEST, *known, *packages):
            errors.add(f"{key}.name", "a measure, or another package, has this name. Give each its own.")
        packages[table.name] = parts = [measure for measure in measures if wanted.pop(measure.name.casefold(), None)]
        for name in wanted.values():
            errors.add(f"{key}.measures", f"no measure is called “{name}”. {suggest(name, known)}")
        for one, other in combinations(parts, 2):
            if one.replaces & other.replaces:
                errors.add(f"{key}.measures", f"“{one.name}” and “{other.name}” replace the same thing. Keep one.")
    return packages


def retrofits(measures: Sequence[Measure]) -> dict[str, Sequence[Measure]]:
    """Each measure alone, and then the package if it has at least two, by name."""
    package = [measure for measure in measures if measure.in_package]
    return {measure.name: [measure] for measure in measures} | ({PACKAGE: package} if len(package) > 1 else {})


def uncertain_changes(measures: Iterable[Measure]) -> dict[str, Prior]:
    """The priors among the measures' new values and factors, by the name of their column in a table of draws."""
    return {name: prior for measure in measures for name, prior in measure.uncertain.items()}


def _read_set(
    table: Mapping[str, Number], simulator: Simulator, system: units.System, where: str, errors: Errors
) -> dict[str, Value]:
    new: dict[str, Value] = {}
    words = {key: plain_name(raw) for key, raw in table.items() if isinstance(raw, str)}  # a fuel bounds an efficiency
    for key, raw in table.items():
        with errors.at(f"{where}.{key}"):
            if key == PROPOSAL:
                raise InputError('this is a key of the measure itself. Write hpxml = "…" beside its name.')
            parameter = find_parameter(simulator, key)
            low, high = simulator.bounds(key, words)
            new[key] = read_value(raw, replace(parameter, low=low, high=high), system)
    return new


def _read_factor(key: str, raw: Number, simulator: Simulator, new: Mapping[str, Value]) -> float | Prior:
    now = centre(find_parameter(simulator, key).value)
    if key in new:
        raise InputError("the measure both sets and scales this key. Keep one.")
    if isinstance(now, str) or not abs(now) > 0:
        raise InputError("this key has no amount in the building that could be scaled. Use set.")
    return read_number(raw, Parameter(quantity=units.FACTOR, low=0))


def _describe(
    new: Mapping[str, Value],
    typed: Mapping[str, Number],
    factors: Mapping[str, Value],
    simulator: Simulator,
    system: units.System,
) -> str:
    parameters, words = simulator.parameters, []
    for key, value in new.items():
        with_unit = isinstance(typed.get(key), str) and not isinstance(value, str)
        shown = " ".join(str(typed[key]).split()) if with_unit else _written(value, parameters[key], system)
        words.append(parameters[key].label if key == PROPOSAL else f"{parameters[key].label or key} to {shown}")
    words += [f"{parameters[key].label or key} × {_written(one, Parameter(), system)}" for key, one in factors.items()]
    return "; ".join(words)


def _written(value: Value, parameter: Parameter, system: units.System) -> str:
    """A value with its unit. A client reads this, so a prior is given by its middle and its 90% range."""
    if not isinstance(value, Prior):
        return parameter.write(value, system)
    unit = parameter.quantity.unit(system)
    low, middle, high = (unit.write(unit.from_si(float(value.quantile(p))), 3) for p in (0.05, 0.5, 0.95))
    return f"about {middle} (probably {low} to {high})"

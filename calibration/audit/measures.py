"""Retrofit measures: reading them, choosing the package, and applying them to cases."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from calibration.audit.builtin import BuiltIn, read_word
from calibration.audit.schema import LIFE, MeasureTable
from calibration.audit.study import BuildingModel, Measure, Setting
from calibration.audit.values import centre, flatten, in_words, read_number, read_value, unknown
from calibration.priors import Prior
from simulators.errors import InputError

PACKAGE = "All together"


def read_measures(tables: Sequence[MeasureTable], model: BuildingModel, life: float | None) -> tuple[Measure, ...]:
    """Check each `[[measures]]` table against the model's keys.

    A measure that overwrites what an earlier one changes (a boiler, then a heat pump) is an alternative to it, and
    stays out of the package.
    """
    measures: list[Measure] = []
    for table in tables:
        where = f"measure '{table.name}'"
        if table.name in (PACKAGE, *(earlier.name for earlier in measures)):
            raise InputError(f"{where}: another measure, or the package, has this name. Give each its own.")
        if not table.set and not table.scale:
            raise InputError(f"{where} changes nothing. Add set = {{ key = value }} or scale = {{ key = factor }}.")
        new = _read_set(flatten(table.set), model, where)
        factors = {key: _read_factor(key, raw, model, where) for key, raw in flatten(table.scale).items()}
        if both := new.keys() & factors.keys():
            raise InputError(f"{where} both sets and scales {min(both)}. Keep one.")
        cost = None if table.cost is None else read_number(table.cost, f"{where}, cost", low=0)
        clashes = any(
            new.keys() & {*other.set, *other.scale} or factors.keys() & other.set.keys()
            for other in measures
            if other.in_package
        )
        measures.append(
            Measure(table.name, new, factors, cost, table.life or life or LIFE, table.package and not clashes)
        )
    return tuple(measures)


def retrofits(measures: Sequence[Measure]) -> dict[str, Sequence[Measure]]:
    """Each measure alone, and then the package if it has at least two, by name."""
    package = [measure for measure in measures if measure.in_package]
    return {measure.name: [measure] for measure in measures} | ({PACKAGE: package} if len(package) > 1 else {})


def uncertain_changes(measures: Iterable[Measure]) -> dict[str, Prior]:
    """The priors among the measures' new values and factors, under the column names that `apply` looks for."""
    return {
        _column(measure, key): value
        for measure in measures
        for key, value in {**measure.set, **measure.scale}.items()
        if isinstance(value, Prior)
    }


def apply(measures: Sequence[Measure], cases: pd.DataFrame, model: BuildingModel) -> pd.DataFrame:
    """The cases after the measures. A scaled value stops at its physical bounds.

    Args:
        measures: Applied in order.
        cases: One column a calibration parameter, and one for each of `uncertain_changes`.
        model: Gives the value of every other key.
    """
    simulator = model.simulator
    before = cases[[key for key in cases.columns if key in model.settings]]
    after = before.copy()
    for measure in measures:
        for key, value in measure.set.items():
            after[key] = cases.get(_column(measure, key), value)
        for key, factor in measure.scale.items():
            setting = _setting(model, key, measure.name, measure.set.get("heating_fuel"))
            now = simulator.value(after, key) if isinstance(simulator, BuiltIn) else after.get(key, setting.value)
            after[key] = now * cases.get(_column(measure, key), factor)
            after[key] = after[key].clip(setting.low, setting.high)
    return simulator.follow_through(before, after) if measures and isinstance(simulator, BuiltIn) else after


def describe(measure: Measure, model: BuildingModel) -> str:
    """What a measure changes, in words."""
    known = model.known
    new = [f"{known[key].label or key} to {in_words(value)} {known[key].unit}" for key, value in measure.set.items()]
    scaled = [f"{known[key].label or key} × {in_words(factor)}" for key, factor in measure.scale.items()]
    return "; ".join(words.strip() for words in new + scaled)


def _column(measure: Measure, key: str) -> str:
    return f"{measure.name}: {key}"


def _setting(model: BuildingModel, key: str, where: str, fuel: Any = None) -> Setting:
    """A key's setting, with the bounds that hold once the building is heated by `fuel`."""
    if reason := model.unavailable.get(key):
        raise InputError(f"{where}: {key} does not apply: {reason}.")
    if key not in model.known:
        raise unknown(key, model.known, where)
    if not isinstance(model.simulator, BuiltIn):
        return model.known[key]
    low, high = model.simulator.bounds(key, fuel)
    return replace(model.known[key], low=low, high=high)


def _read_set(table: Mapping[str, Any], model: BuildingModel, where: str) -> dict[str, float | str | Prior]:
    read_text = read_word if isinstance(model.simulator, BuiltIn) else read_value
    words = [key for key in table if isinstance(_setting(model, key, where).value, str)]
    new: dict[str, float | str | Prior] = {key: read_text(table[key], f"{where}, set.{key}") for key in words}
    for key in table.keys() - words:
        setting = _setting(model, key, where, new.get("heating_fuel"))
        new[key] = read_number(table[key], f"{where}, set.{key}", setting.low, setting.high)
    return {key: new[key] for key in table}


def _read_factor(key: str, raw: Any, model: BuildingModel, where: str) -> float | Prior:
    now = centre(_setting(model, key, where).value)
    if isinstance(now, str) or not abs(now) > 0:
        raise InputError(f"{where}: {key} has no amount in this building that could be scaled. Use set.")
    return read_number(raw, f"{where}, scale.{key}", low=0)

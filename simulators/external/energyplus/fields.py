"""Keys that set or scale fields, picked by object type, name and field, each with wildcards."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import getitem
from typing import Any

from simulators import units
from simulators.errors import InputError
from simulators.external.energyplus.model import Model, matches, objects, schema_of
from simulators.parameters import Parameter, centre
from simulators.suggest import suggest

type Pick = Mapping[str, str]
"""`object` and `field`, and optionally `name` (default `*`) and `action` (`set`, the default, or `scale`)."""


@dataclass(frozen=True)
class Edit:
    """A key, and how to give it a value in a copy of the model."""

    key: Parameter
    apply: Callable[[Model, Any], None]


@dataclass(frozen=True)
class Slot:
    """One field of one object: its path, its value (or the engine's default, or None), and its limits."""

    path: tuple[str | int, ...]
    value: float | str | None
    unit: str = ""
    low: float = -math.inf
    high: float = math.inf

    def write(self, model: Model, value: float | str) -> None:
        """Put a value in the field."""
        reduce(getitem, self.path[:-1], model)[self.path[-1]] = value  # type: ignore[arg-type, index, assignment]


def find_slots(model: Model, kind: str, name: str, field: str) -> Iterator[Slot]:
    """Every field that fits the three patterns, those in repeating groups included."""
    schema = schema_of(model)
    for found, each, fields in objects(model, kind):
        if not matches(each, name):
            continue
        for key, about in schema.get_inner_schema(found)["properties"].items():
            if about.get("type") != "array":
                if matches(key, field):
                    yield _slot((found, each, key), fields.get(key), about)
                continue
            for row, group in enumerate(fields.get(key, ())):
                for inner in (inner for inner in group if matches(inner, field)):
                    yield _slot((found, each, key, row, inner), group[inner], about["items"]["properties"][inner])


def _slot(path: tuple[str | int, ...], value: Any, about: Mapping[str, Any]) -> Slot:
    limits = about.get("anyOf", [about])[0]

    def limit(name: str, none: float) -> float:
        return float(limits.get(name, limits.get(f"exclusive{name.title()}", none)))

    value = about.get("default") if value in (None, "") else value
    return Slot(path, value, about.get("units", ""), limit("minimum", -math.inf), limit("maximum", math.inf))


def numeric(slots: Iterator[Slot] | Sequence[Slot]) -> list[Any]:
    """The slots that hold a number, rather than text, `Autosize` or nothing."""
    return [slot for slot in slots if isinstance(slot.value, int | float)]


def _multiply(slots: Sequence[Any], reference: float, model: Model, value: float) -> None:
    """Scale fields by value / reference, none past its upper limit."""
    for slot in slots:
        now: Any = reduce(getitem, slot.path, model)
        slot.write(model, min(slot.high, now * value / reference))


def scaling(model: Model, slots: Sequence[Slot], key: Parameter) -> Edit:
    """An edit that scales fields in proportion to a key. Defaults are written out, to have a number to scale."""
    for slot in slots:
        slot.write(model, slot.value)  # type: ignore[arg-type]
    return Edit(key, partial(_multiply, slots, float(centre(key.value))))


def _assign(slots: Sequence[Slot], model: Model, value: float | str) -> None:
    for slot in slots:
        slot.write(model, value)


def picked_edit(model: Model, picks: Pick | Sequence[Pick], where: str) -> Edit:
    """The edit that a study defines. Whatever picks nothing is refused, with the nearest name."""
    picks = [picks] if isinstance(picks, Mapping) else picks
    actions = {pick.get("action", "set") for pick in picks}
    if actions not in ({"set"}, {"scale"}):
        raise InputError(f'{where}: `action` must be "set" or "scale", and the same for all of its fields.')
    slots = list({slot.path: slot for pick in picks for slot in _pick(model, pick, where)}.values())
    if actions == {"scale"}:
        high = min((slot.high / slot.value for slot in numeric(slots) if slot.value > 0), default=math.inf)
        return scaling(model, numeric(slots), Parameter(1.0, quantity=units.FACTOR, low=0, high=high))
    values = {slot.value for slot in slots}
    mixed = "" if any(isinstance(value, str) for value in values) else math.nan
    key = Parameter(
        mixed, "", units.own_unit(slots[0].unit), max(slot.low for slot in slots), min(slot.high for slot in slots)
    )
    value = values.pop() if len(values) == 1 else None
    return Edit(key if value is None else replace(key, value=value), partial(_assign, slots))


def _pick(model: Model, pick: Pick, where: str) -> list[Slot]:
    if not {"object", "field"} <= pick.keys() <= {"object", "name", "field", "action"}:
        raise InputError(f"{where}: give `object` and `field`, and optionally `name` and `action`, not {list(pick)}.")
    kind, name = pick["object"], pick.get("name", "*")
    field = re.sub(r"[^a-z0-9*?]+", "_", re.sub(r"\{.*\}", "", pick["field"]).lower()).strip("_")
    names = [each for _, each, _ in objects(model, kind)]
    if not names:
        raise InputError(f"{where}: the model has no object of type '{kind}'. {suggest(kind, model)}")
    if not any(matches(each, name) for each in names):
        raise InputError(f"{where}: no {kind} is named '{name}'. {suggest(name, names)}")
    slots = list(find_slots(model, kind, name, field))
    if not slots:
        known = (str(slot.path[-1]) for slot in find_slots(model, kind, name, "*"))
        raise InputError(f"{where}: {kind} has no field '{pick['field']}'. {suggest(field, known)}")
    if pick.get("action") == "scale" and not numeric(slots):
        raise InputError(
            f"{where}: '{pick['field']}' is blank, text or autosized in every {kind}, so cannot be scaled."
        )
    # A repeating group mixes words with numbers, as a compact schedule does: only its numbers are meant.
    slots = (numeric(slots) or slots) if len(slots[0].path) > 3 else slots
    if unused := next(filter(None, (_unused(model, slot) for slot in slots)), None):
        raise InputError(f"{where}: {unused}. Pick the field that it does use, or leave it out with `name`.")
    return slots if pick.get("action") != "scale" else numeric(slots)


def _unused(model: Model, slot: Slot) -> str | None:
    """Loads are given in one of several alternative fields, and EnergyPlus ignores the others without a word."""
    kind, name, field = map(str, slot.path[:3])
    fields = model[kind][name]
    method = next(
        (fields[key] for key in fields if re.match(r"(design_\w+|number_of_people)_calculation_method", key)), ""
    )
    alternative = re.search(
        r"_level$|^watts_per|^power_per|flow_rate(_per|$)|^air_changes|people$|_per_(floor|person)", field
    )
    if method and alternative and slot.value is None:
        return f"{kind} '{name}' is given by {method}, so EnergyPlus would ignore its {field}"
    return None

"""Setpoints as keys. Each is the usual occupied value; every thermostat's schedule shifts with it, setbacks too."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import deepcopy
from functools import partial
from statistics import median_high, median_low

from simulators import units
from simulators.errors import InputError
from simulators.external.energyplus.fields import Edit
from simulators.external.energyplus.model import Fields, Model, index, objects
from simulators.parameters import Parameter

type Band = tuple[str, str, str, str]
"""A thermostat's type and name, and its fields for heating and for cooling."""

SCHEDULES = ("Schedule:Compact", "Schedule:Constant", "Schedule:Year")
_CHILD_SCHEDULES = {"schedule_week_name": ("Schedule:Week:*",), "schedule_day_name": ("Schedule:Day:*",)}


def setpoint(mode: str, model: Model) -> Edit:
    """The median over thermostats of the highest heating, or the lowest cooling, setpoint."""
    occupied, middle = (max, median_high) if mode == "heating" else (min, median_low)
    values = [occupied(_setpoints(model, fields[field])) for fields, field in _thermostats(model, mode)]
    if not values:
        raise InputError(f"the model has no {mode} thermostat")
    usual = float(middle(values))
    return Edit(
        Parameter(usual, f"{mode.title()} setpoint", units.TEMPERATURE, 0, 40), partial(_shift_all, mode, usual)
    )


def dead_bands(model: Model) -> list[Band]:
    """The thermostats that heat and cool, the same all year, and whose two setpoints are plainly in order."""
    bands = []
    for kind, name, fields in objects(model, "ThermostatSetpoint:DualSetpoint", "HVACTemplate:Thermostat"):
        pair = [next((f for f in fields if mode in f and fields[f]), "") for mode in ("heating", "cooling")]
        with suppress(InputError, KeyError, ValueError):  # such a thermostat is left for EnergyPlus to judge
            heating, cooling = (fields[field] for field in pair)
            if not (_seasonal(model, heating) or _seasonal(model, cooling)) and _overlap(model, heating, cooling) <= 0:
                bands.append((kind, name, pair[0], pair[1]))
    return bands


def keep_in_order(bands: Sequence[Band], model: Model) -> None:
    """Raise a cooling setpoint that heating has passed, as a real thermostat does. EnergyPlus would stop."""
    for kind, name, heating, cooling in bands:
        fields = model[kind][name]
        if (overlap := _overlap(model, fields[heating], fields[cooling])) > 0:
            _shift(model, fields, cooling, overlap + 1e-6, f"raised {overlap:.6f}")


def _overlap(model: Model, heating: str | float, cooling: str | float) -> float:
    return max(_setpoints(model, heating)) - min(_setpoints(model, cooling))


def _seasonal(model: Model, setpoint: str | float) -> bool:
    schedule = _find(model, setpoint, SCHEDULES)[1] if isinstance(setpoint, str) else {}
    throughs = [row for row in schedule.get("data", ()) if str(row.get("field")).lower().startswith("through")]
    return len(throughs or schedule.get("schedule_weeks", ())) > 1


def _setpoints(model: Model, setpoint: str | float) -> list[float]:
    return list(_values(model, setpoint, SCHEDULES)) if isinstance(setpoint, str) else [setpoint]


def _thermostats(model: Model, mode: str) -> Iterator[tuple[Fields, str]]:
    for kind, field in (
        ("ThermostatSetpoint:DualSetpoint", f"{mode}_setpoint_temperature_schedule_name"),
        (f"ThermostatSetpoint:Single{mode}", "setpoint_temperature_schedule_name"),
        ("HVACTemplate:Thermostat", f"{mode}_setpoint_schedule_name"),
        ("HVACTemplate:Thermostat", f"constant_{mode}_setpoint"),
    ):
        yield from ((fields, field) for _, _, fields in objects(model, kind) if fields.get(field))


def _find(model: Model, name: str, kinds: tuple[str, ...]) -> tuple[str, Fields]:
    if not (found := index(model, *kinds).get(name.upper())):
        raise InputError(f"schedule '{name}' is missing or read from a file, so cannot be shifted")
    return found


def _entries(schedule: Fields) -> Iterator[tuple[Fields, str, tuple[str, ...] | None]]:
    """Each field that holds a temperature, or that names a part of the schedule, with that part's types."""
    groups = [group for value in schedule.values() if isinstance(value, list) for group in value]
    for group in (schedule, *groups):
        for field, value in group.items():
            if kinds := next((kinds for end, kinds in _CHILD_SCHEDULES.items() if field.endswith(end)), None):
                yield group, field, kinds
            elif field.startswith(("hour", "value", "field")) and isinstance(value, int | float):
                yield group, field, None


def _values(model: Model, name: str, kinds: tuple[str, ...]) -> Iterator[float]:
    for group, field, parts in _entries(_find(model, name, kinds)[1]):
        yield from _values(model, group[field], parts) if parts else [group[field]]


def _shifted(model: Model, name: str, kinds: tuple[str, ...], by: float, tag: str) -> str:
    """The name of a shifted copy, so that whatever else uses the schedule keeps it."""
    kind, schedule = _find(model, name, kinds)
    new = f"koh {tag} {name.upper()}"
    if new not in model[kind]:
        copy = model[kind][new] = deepcopy(schedule)
        copy.pop("schedule_type_limits_name", None)
        for group, field, parts in _entries(copy):
            group[field] = _shifted(model, group[field], parts, by, tag) if parts else group[field] + by
    return new


def _shift(model: Model, fields: Fields, field: str, by: float, tag: str) -> None:
    """An EMS actuator finds its schedule by name, so one that is actuated takes the shifted values itself."""
    was = fields[field]
    new = _shifted(model, was, SCHEDULES, by, tag) if isinstance(was, str) else was + by
    actuators = objects(model, "EnergyManagementSystem:Actuator")
    if str(was).upper() in {actuator["actuated_component_unique_name"].upper() for _, _, actuator in actuators}:
        kind, schedule = _find(model, was, SCHEDULES)
        schedule.clear()
        schedule.update(model[kind][new])
    else:
        fields[field] = new


def _shift_all(mode: str, usual: float, model: Model, value: float) -> None:
    for fields, field in _thermostats(model, mode):
        _shift(model, fields, field, value - usual, mode)

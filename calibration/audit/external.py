"""The `[building]` table of a user's own simulator: EnergyPlus, an FMU, a Python function, or runs made elsewhere."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field, ValidationError

from calibration.audit.schema import Fuel, Table
from calibration.audit.study import BuildingModel, Setting, Units
from calibration.audit.values import flatten, read_number, read_value, unknown
from calibration.priors import Prior
from simulators.base import Energy, Periods, Simulator
from simulators.errors import InputError
from simulators.function import Function, Source
from simulators.slow import TIMEOUT, Key, SlowSimulator
from simulators.weather import Weather

type Link = str | dict[str, str]
Steps = Annotated[int, Field(ge=1, le=60)]


class _Slow(Table):
    model: str = ""
    timeout: Annotated[float, Field(gt=0, le=1e7)] = TIMEOUT


class _EnergyPlus(_Slow):
    file: Path
    engine: Path | None = None
    fields: dict[str, dict[str, str] | Annotated[list[dict[str, str]], Field(min_length=1)]] = {}  # noqa: RUF012
    outputs: dict[Fuel, str] = {}  # noqa: RUF012
    timesteps: Steps | None = None


class _Fmu(_Slow):
    file: Path
    outputs: dict[Fuel, Link]
    inputs: dict[str, Link] = {}  # noqa: RUF012
    timesteps: Steps = 4
    warm_up: Annotated[int, Field(ge=0, le=366)] | None = None


class _Passed(_Slow):
    file: Path | None = None
    function: str = "simulate"
    files: tuple[str, ...] = ()
    meters: tuple[Fuel, ...] = ()


class _Python(_Passed):
    file: Path


class _External(Table):
    model: str
    design: Path = Path("design.csv")
    outputs: Path = Path("outputs.csv")
    meters: tuple[Fuel, ...] = ()


_TABLES: dict[str, type[Table]] = {"energyplus": _EnergyPlus, "fmu": _Fmu, "python": _Python, "external": _External}


def describe(
    table: Mapping[str, Any],
    folder: Path,
    simulator: Simulator | Callable | None,
    meters: Sequence[str] = (),
    units: Units = "SI",
) -> BuildingModel:
    """Read the table and check it against the model. Nothing is simulated, and no code of the user's is run.

    Args:
        table: The adapter's settings and, beside them, the model's keys.
        folder: What paths are relative to.
        simulator: Passed in Python, in place of the one that the table names.
        meters: The billed meters.
        units: Those of EnergyPlus's ready-made keys. All other keys are in the model's own.
    """
    options = _options(table, _Passed if simulator is not None else None)
    given = flatten({key: raw for key, raw in table.items() if key not in type(options).model_fields})
    made = _make(options, folder, simulator, given, units)
    keys = _keys(made)
    known = {name: Setting(name, k.value, k.label, k.unit, "", k.low, k.high) for name, k in keys.items()}
    unavailable = made.unavailable if isinstance(made, SlowSimulator) else {}
    settings = {}
    for name, raw in given.items():
        if reason := unavailable.get(name):
            raise InputError(f"building.{name} does not apply: {reason}.")
        if keys and name not in keys:
            raise unknown(name, [*keys, *type(options).model_fields], "building")
        key = keys.get(name, Key(""))
        read = read_value if isinstance(key.value, str) or np.isnan(key.value) else read_number
        value = read(raw, f"building.{name}", key.low, key.high)
        settings[name] = Setting(name, value, key.label, key.unit, "", key.low, key.high)

    fixed = {name: setting.value for name, setting in settings.items() if not isinstance(setting.value, Prior)}
    if isinstance(made, SlowSimulator):
        made.fixed = {**made.fixed, **fixed}
        made.timeout = options.timeout if "timeout" in options.model_fields_set else made.timeout
    elif fixed:
        made = _WithValues(made, fixed)
    drawn_on = made.meters if isinstance(made, SlowSimulator) else ()
    for meter in meters if drawn_on else ():
        if meter not in drawn_on:
            raise InputError(
                f"bills.{meter}: the model has no such meter, only {', '.join(drawn_on)}. Rename the table, or say "
                f"what to read in building.outputs.{meter}."
            )
    return BuildingModel(
        made,
        settings,
        meters=(*drawn_on, *getattr(options, "meters", ())),
        hashes=made.hashes,
        optional=known,
        notes=made.notes,
        unavailable=unavailable,
    )


def _options(table: Mapping[str, Any], form: type[Table] | None) -> Any:
    kind = str(table.get("model")).strip().lower()
    if not (form := form or _TABLES.get(kind)):
        raise unknown(kind, ["builtin", *_TABLES], "building.model")
    try:
        return form.model_validate({key: raw for key, raw in table.items() if key in form.model_fields})
    except ValidationError as error:
        fault = error.errors()[0]
        cause = f'model = "{kind}" needs it' if fault["type"] == "missing" else fault["msg"]
        raise InputError(f"building.{'.'.join(map(str, fault['loc'][:2]))}: {cause}.") from None


def _make(
    options: Any, folder: Path, passed: Simulator | Callable | None, given: Mapping[str, Any], units: Units
) -> Simulator:
    if passed is not None:
        return copy(passed) if isinstance(passed, Simulator) else Function(passed)
    if isinstance(options, _External):
        from calibration.audit.exported import BroughtBack

        parameters = [key for key, raw in given.items() if isinstance(read_value(raw, f"building.{key}"), Prior)]
        return BroughtBack(folder / options.design, folder / options.outputs, parameters)
    if not (file := folder / options.file).is_file():
        raise InputError(f"building.file: {file} does not exist. Give its path from the study's folder.")
    if isinstance(options, _EnergyPlus):
        from simulators.energyplus import EnergyPlus

        engine = options.engine and folder / options.engine.expanduser()
        both = {"window_u", "window_g"} <= given.keys()
        return EnergyPlus(file, options.fields, engine, options.outputs, options.timesteps, both, units == "US")
    if isinstance(options, _Fmu):
        from simulators.fmu import Fmu

        return Fmu(file, options.outputs, options.inputs, options.timesteps, options.warm_up)
    return Function(Source.read(file, options.function, options.files))


def _keys(simulator: Simulator) -> Mapping[str, Key]:
    """The keys that the model defines; none if it takes whatever the study gives."""
    if isinstance(simulator, SlowSimulator):
        return simulator.keys
    return {name: Key(value) for name, value in simulator.defaults.items()}


class _WithValues(Simulator):
    """A simulator with the study's fixed values in place of its own defaults."""

    def __init__(self, simulator: Simulator, fixed: Mapping[str, Any]) -> None:
        self._simulator, self._fixed = simulator, fixed
        self.fast, self.hashes, self.notes = simulator.fast, simulator.hashes, simulator.notes
        self.files, self.design, self.pairs = simulator.files, simulator.design, simulator.pairs

    @property
    def defaults(self) -> Mapping[str, float | str]:
        return {**self._simulator.defaults, **self._fixed}

    def simulate(self, cases: pd.DataFrame, weather: Weather, periods: Periods) -> Energy:
        return self._simulator.simulate(self._filled(cases), weather, periods)

    def derived(self, cases: pd.DataFrame, weather: Weather) -> dict[str, np.ndarray]:
        return self._simulator.derived(self._filled(cases), weather)

    def _filled(self, cases: pd.DataFrame) -> pd.DataFrame:
        return cases.assign(**{key: value for key, value in self._fixed.items() if key not in cases})

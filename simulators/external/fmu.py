"""Functional Mock-up Units, run through FMPy."""

import io
import tempfile
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from simulators.errors import InputError
from simulators.execution.store import TOTAL, Hourly, digest
from simulators.external.slow import Case, Run, SlowSimulator, Span
from simulators.extras import require
from simulators.findings import Finding
from simulators.parameters import Parameter
from simulators.suggest import suggest
from simulators.units import own_unit

type Link = str | Mapping[str, str]

# For each weather column, from our unit to the FMU's: (scale, offset).
TEMPERATURE = {"degC": (1.0, 0.0), "K": (1.0, 273.15), "degF": (1.8, 32.0)}
IRRADIANCE = {"W/m2": (1.0, 0.0), "kW/m2": (1e-3, 0.0)}
WEATHER = {
    "temp_air": TEMPERATURE,
    "temp_dew": TEMPERATURE,
    "relative_humidity": {"%": (1.0, 0.0), "1": (0.01, 0.0)},
    "pressure": {"Pa": (1.0, 0.0), "hPa": (1e-2, 0.0), "kPa": (1e-3, 0.0), "bar": (1e-5, 0.0)},
    "wind_speed": {"m/s": (1.0, 0.0), "km/h": (3.6, 0.0)},
    **dict.fromkeys(("ghi", "dni", "dhi", "ghi_infrared"), IRRADIANCE),
}
AMBIGUOUS = ("temp_air", "temp_dew", "relative_humidity")
"""The columns whose unit cannot be taken for granted where the FMU declares none."""
KW = {"W": 1e-3, "kW": 1.0, "MW": 1e3}
KWH = {"J": 1 / 3.6e6, "kJ": 1 / 3.6e3, "MJ": 1 / 3.6, "Wh": 1e-3, "kWh": 1.0, "MWh": 1e3}
_KINDS: dict[str, Any] = {"Real": float, "Float32": float, "Float64": float, "String": str}  # the rest are whole
_SPELLING = str.maketrans({"²": "2", "°": "deg", "^": "", ".": "", " ": ""})  # Modelica writes kW.h


@dataclass(frozen=True)
class _Wiring:
    archive: bytes
    exchange: bool  # whether the solver is ours
    inputs: tuple[tuple[str, str, float, float], ...]  # variable, weather column, scale, offset
    outputs: tuple[tuple[str, str, str], ...]  # meter, variable, unit
    steps: int  # an hour
    warm_up: int  # days


class Fmu(SlowSimulator):
    """An FMU whose parameters are the keys. Its clock reads seconds since 1 January of the year in which a run starts.

    Args:
        file: The FMU, for co-simulation or else for model exchange.
        outputs: For each meter, the variable that gives its power or its running total of energy: a name, or
            `{"variable": name, "unit": unit}` where the FMU declares no unit.
        inputs: For each input variable, the weather column that feeds it: a name, or `{"weather": name, "unit": unit}`.
            An input that is named after a column needs no entry.
        timesteps: Communication steps an hour. Power is read at the end of each and held over it.
        warm_up: Days simulated before the first period and discarded; by default 7 if weather is fed in.
    """

    def __init__(
        self,
        file: Path,
        outputs: Mapping[str, Link],
        inputs: Mapping[str, Link] | None = None,
        timesteps: int = 4,
        warm_up: int | None = None,
    ) -> None:
        archive = file.read_bytes()
        description = _describe(file)
        variables = {v.name: v for v in description.modelVariables}
        fed = {name: v for name, v in variables.items() if v.causality == "input"}
        links = {**{name: name for name in fed if name in WEATHER}, **(inputs or {})}
        self._wiring = _Wiring(
            archive,
            description.coSimulation is None,
            tuple(_input(name, link, fed) for name, link in links.items()),
            tuple(_output(meter, link, variables) for meter, link in outputs.items()),
            timesteps,
            7 * bool(links) if warm_up is None else warm_up,
        )
        reasons = {name: _why_unavailable(v, links) for name, v in variables.items()}
        free = [variables[name] for name, reason in reasons.items() if not reason]
        self.unavailable = {name: reason for name, reason in reasons.items() if reason}
        self._kinds = {v.name: _KINDS.get(v.type, round) for v in free}
        self._identity = digest(self._wiring)
        self.model_keys = {v.name: _key(v) for v in free}
        self.model_meters = tuple(outputs)
        self.hashes = {"model": digest(archive)}
        if not links:
            text = "The FMU takes no weather from the study, so every year runs on the weather built into it."
            self.findings = (Finding("model.own_weather", text),)

    def prepare(self, case: Case, span: Span) -> Run:
        """The run of one case."""
        values = {name: self._kinds[name](value) for name, value in case.items() if value != self.keys[name].value}
        key = digest("fmu", self._identity, span.weather.fingerprint, sorted(values.items()))
        return Run(key, span, partial(_simulate, self._wiring, values, span))


def _describe(file: Path) -> Any:
    """The description of an FMU that can be run here."""
    fmpy = require("fmpy", "fmu", "An FMU")
    try:
        description = fmpy.read_model_description(str(file), validate=False)
    except Exception as error:  # FMPy raises bare Exception
        raise InputError(f"{file} is not an FMU that can be read ({error}). Export it again.") from None
    if description.coSimulation is None and description.modelExchange is None:
        raise InputError(f"{file} is for scheduled execution only. Export it for co-simulation or model exchange.")
    if fmpy.platform not in (platforms := fmpy.supported_platforms(str(file))):
        remedy = ", or compile its sources with `fmpy compile`" * ("c-code" in platforms)
        raise InputError(
            f"{file} has no binary for {fmpy.platform} (it holds: {', '.join(platforms) or 'none'}). Export it for "
            f"{fmpy.platform}{remedy}."
        )
    return description


def _why_unavailable(variable: Any, links: Mapping[str, Link]) -> str:
    if variable.name in links:
        return "the weather feeds it"
    if variable.causality == "structuralParameter":
        return "it is a structural parameter. Export the FMU with the value that you want"
    if variable.causality not in ("parameter", "input"):
        return "it is neither a parameter nor an input of the FMU. Set those that it follows from"
    if variable.dimensions or variable.type in ("Binary", "Clock") or variable.start is None:
        return "it is not a single number or text with a start value. Give the model such a parameter that sets it"
    return ""


def _key(variable: Any) -> Parameter:
    start = variable.start
    value = start if variable.type == "String" else float({"true": 1, "false": 0}.get(start, start))
    declared = variable.declaredType
    low, high = (getattr(variable, end) or getattr(declared, end, None) for end in ("min", "max"))
    if variable.type == "Boolean":
        low, high = "0", "1"
    unit = own_unit(_unit(variable) or "")
    return Parameter(value, variable.description or "", unit, float(low or "-inf"), float(high or "inf"))


def _unit(variable: Any) -> str | None:
    return variable.unit or getattr(variable.declaredType, "unit", None)


def _split(link: Link, field: str, where: str) -> tuple[str, str | None]:
    table = {field: link} if isinstance(link, str) else link
    if field not in table or set(table) - {field, "unit"}:
        raise InputError(f'{where}: give a name, or {{ {field} = "NAME", unit = "UNIT" }}.')
    return table[field], table.get("unit")


def _require_number(variable: Any, where: str) -> None:
    if variable.dimensions or variable.type in ("String", "Binary", "Boolean", "Clock"):
        kind = "an array" if variable.dimensions else f"of type {variable.type}"
        raise InputError(f"{where}: '{variable.name}' is {kind}. Name a variable that holds one number.")


def _input(name: str, link: Link, inputs: Mapping[str, Any]) -> tuple[str, str, float, float]:
    where = f"building.inputs.{name}"
    column, unit = _split(link, "weather", where)
    if name not in inputs:
        raise InputError(f"{where}: the FMU has no such input. {suggest(name, inputs)}")
    if column not in WEATHER:
        raise InputError(f"{where}: the weather has no '{column}'. {suggest(column, WEATHER)}")
    _require_number(inputs[name], where)
    units = WEATHER[column]
    unit = unit or _unit(inputs[name]) or ("" if column in AMBIGUOUS else next(iter(units)))
    if (unit := unit.translate(_SPELLING)) not in units:
        raise InputError(
            f'{where}: its unit is {unit or "not declared"}. Write {{ weather = "{column}", unit = "…" }} with one '
            f"of {', '.join(units)}."
        )
    return name, column, *units[unit]


def _output(meter: str, link: Link, variables: Mapping[str, Any]) -> tuple[str, str, str]:
    where = f"building.outputs.{meter}"
    name, unit = _split(link, "variable", where)
    if name not in variables:
        raise InputError(f"{where}: the FMU has no variable '{name}'. {suggest(name, variables)}")
    _require_number(variables[name], where)
    if (unit := (unit or _unit(variables[name]) or "").translate(_SPELLING)) not in KW | KWH:
        raise InputError(
            f'{where}: the unit of \'{name}\' is {unit or "not declared"}. Write {{ variable = "{name}", unit = "…" }} '
            f"with a power ({', '.join(KW)}) or a running total ({', '.join(KWH)})."
        )
    return meter, name, unit


@cache
def _unpacked(archive: bytes) -> str:
    """In a worker, whose temporary folder is removed with it."""
    return require("fmpy", "fmu", "An FMU").extract(io.BytesIO(archive), tempfile.mkdtemp())


def _signals(wiring: _Wiring, span: Span, edges: np.ndarray) -> np.ndarray | None:
    """The weather, held between the edges of each hour. The warm-up replays that of the first days.

    Each inner edge is listed twice, which makes it an event: without one, FMPy's solver may stride over days on
    stale inputs.
    """
    if not wiring.inputs:
        return None
    hours = np.append(np.arange(24 * wiring.warm_up) % span.hours, np.arange(span.hours)).repeat(2)
    weather = {name: span.weather.hourly[column].to_numpy()[hours] * a + b for name, column, a, b in wiring.inputs}
    return np.rec.fromarrays([edges.repeat(2)[1:-1], *weather.values()], names=["time", *weather])


def _next_event(signals: Any, time: float) -> float:
    """By bisection. FMPy's own method scans every event at every step, which takes quadratic time."""
    return np.inf if signals.t is None else signals.t_events[signals.t_events.searchsorted(time + 1e-3)]


def _simulate(wiring: _Wiring, values: dict[str, Any], span: Span) -> Hourly:
    fmpy = require("fmpy", "fmu", "An FMU")
    fmpy.simulation.Input.nextEvent = _next_event
    start = (span.start - pd.Timestamp(span.start.year, 1, 1)).total_seconds()
    edges = start + 3600 * np.arange(-24 * wiring.warm_up, span.hours + 1)
    messages: deque[str] = deque(maxlen=3)

    def advancing(time: float, recorder: Any) -> bool:
        """FMPy would offer a step that the FMU discards again for ever."""
        return wiring.exchange or time > recorder.rows[-2][0]

    try:
        result = fmpy.simulate_fmu(
            _unpacked(wiring.archive),
            validate=False,
            start_time=edges[0],
            stop_time=edges[-1],
            output_interval=3600 / wiring.steps,
            start_values=values,
            input=_signals(wiring, span, edges),
            output=list({variable for _, variable, _ in wiring.outputs}),
            logger=lambda *arguments: messages.append(arguments[-1].decode(errors="replace")),
            step_finished=advancing,
        )
    except Exception as error:
        raise InputError(" ".join([str(error), *messages])) from None
    if (reached := result["time"][-1]) < edges[-1] - 1:
        reason = " ".join(messages) or "It gave no reason; more `building.timesteps` may help."
        raise InputError(f"the FMU stopped at {reached:.0f} s on its way to {edges[-1]:.0f} s. {reason}")
    kwh = {}
    for meter, variable, unit in wiring.outputs:
        # An event is recorded from both sides, so the power that ends a step is the one that held during it.
        series, hours = np.asarray(result[variable], float), np.diff(result["time"]) / 3600
        steps = series[1:] * hours * KW[unit] if unit in KW else np.diff(series) * KWH[unit]
        counted = result["time"][1:] > start
        if not np.isfinite(steps[counted]).all():
            raise InputError(f"the FMU's {variable} became NaN or infinite")
        running = np.append(0.0, np.where(counted, steps, 0).cumsum())
        kwh[meter, TOTAL] = np.diff(np.interp(edges[-span.hours - 1 :], result["time"], running))
    return Hourly(kwh)

"""EnergyPlus as a simulator: one run for each case and calendar year."""

import json
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from simulators.base import GENERATION
from simulators.errors import InputError
from simulators.execution.store import TOTAL, Hourly, digest
from simulators.external.energyplus.engine import find_engine, run_once
from simulators.external.energyplus.envelope import simplify_glazing
from simulators.external.energyplus.fields import Edit, Pick, picked_edit
from simulators.external.energyplus.model import (
    UNEXPECTED,
    Model,
    detach_files,
    meter_names,
    objects,
    read_model,
    resources_of,
    set_reports,
    version_of,
)
from simulators.external.energyplus.ready import READY
from simulators.external.energyplus.thermostats import dead_bands, keep_in_order
from simulators.external.energyplus.year import needs_whole_year, whole_year
from simulators.external.slow import Case, Run, SlowSimulator, Span
from simulators.findings import Finding
from simulators.weather import Weather

OWN_KEY = "Or define the key in [building.fields]"
AUTOSIZED = (
    "The model autosizes its equipment, so EnergyPlus sizes it anew in every run, and a saving includes that of "
    "smaller plant and fans. Enter the installed sizes in the model if they will stay as they are."
)
ACTUATED = (
    "The model has EMS programs that override some of its values, such as setpoints or lighting power. What they write "
    "stays as it is, whatever is calibrated and whatever a measure changes."
)


class EnergyPlus(SlowSimulator):
    """An IDF or epJSON model. Its own run periods and reports are replaced; all else is as the file says.

    Args:
        file: The model.
        fields: Keys of your own, each with the fields that it sets or scales. They are applied after the ready-made.
        engine: An installation's folder or program. By default one of the file's version is looked for.
        outputs: For a meter, the EnergyPlus meter to read in place of the whole facility's.
        timesteps: Steps an hour, in place of the file's.
        simple_glazing: Whether windows built of layers may be replaced, so that `window_u` and `window_g` apply.
    """

    def __init__(
        self,
        file: Path,
        fields: Mapping[str, Pick | Sequence[Pick]] | None = None,
        engine: Path | None = None,
        outputs: Mapping[str, str] | None = None,
        timesteps: int | None = None,
        simple_glazing: bool = False,
    ) -> None:
        model = read_model(file)
        try:
            self._engine = find_engine(version_of(model), engine, any(objects(model, "HVACTemplate:*")))
            self._attached = detach_files(model, file.parent)
        except InputError as error:
            raise InputError(f"{file}: {error}") from None
        notes = {"engine": f"The model was run in EnergyPlus {self._engine.build}."}
        if simple_glazing and simplify_glazing(model):
            notes["glazing"] = "The model's windows were replaced by simple glazing with the study's U-value and gain."
        if timesteps:
            model["Timestep"] = {"steps": {"number_of_timesteps_per_hour": timesteps}}

        self._edits: dict[str, Edit] = {}
        self.unavailable: dict[str, str] = {}
        for key in (key for key in READY if key not in (fields or {})):
            try:
                self._edits[key] = READY[key](model)
            except InputError as error:
                self.unavailable[key] = f"{error}. {OWN_KEY}"
            except (KeyError, ValueError, TypeError, ZeroDivisionError) as error:
                self.unavailable[key] = f"an object that it needs is incomplete ({error}). {OWN_KEY}"
        self._edits |= {
            key: picked_edit(model, picks, f"building.fields.{key}") for key, picks in (fields or {}).items()
        }

        self._yearly = needs_whole_year(model)
        self._bands = dead_bands(model)
        self._model = json.dumps(model)
        self._meters = meter_names(resources_of(model), outputs or {})
        self._chosen = dict(outputs or {})
        self.generates = "ElectricLoadCenter:Generators" in model and "electricity" not in self._chosen
        if self.generates:
            self._meters["ElectricityProduced:Facility"] = "electricity", GENERATION
        self.model_keys = {name: edit.key for name, edit in self._edits.items()}
        self.model_meters = tuple(sorted({meter for meter, use in self._meters.values() if use != UNEXPECTED}))
        self.hashes = {"model": digest(file.read_bytes(), *self._attached.values())}
        if '"autosize"' in self._model.lower():
            notes["autosized"] = AUTOSIZED
        if "EnergyManagementSystem:Actuator" in model:
            notes["actuated"] = ACTUATED
        self.findings = tuple(Finding(f"model.{code}", text) for code, text in notes.items())

    def edited(self, case: Case) -> Model:
        """The model with a case's values in it, as epJSON data."""
        model = json.loads(self._model)
        for name, edit in self._edits.items():
            value = case.get(name, edit.key.value)
            if value != edit.key.value and not pd.isna(value):
                edit.apply(model, value)
        keep_in_order(self._bands, model)
        return model

    def spans(self, weather: Weather, start: pd.Timestamp, stop: pd.Timestamp) -> list[Span]:
        """One for each calendar year, with a whole year's weather, which sizing, mains and ground models read."""
        start, stop = start.ceil("D"), stop.floor("D")
        years = [pd.Timestamp(year, 1, 1) for year in range(start.year, stop.year + 2)]
        return [
            Span(whole_year(weather, a.year, self._yearly), max(a, start), min(b, stop))
            for a, b in pairwise(years)
            if a < stop
        ]

    def prepare(self, case: Case, span: Span) -> Run:
        """The run of one case, keyed by the very model that the engine gets."""
        model = self.edited(case)
        set_reports(model, span, self._meters)
        text = json.dumps(model)
        attached = self._attached.values()
        key = digest("energyplus", self._engine.build, text.encode(), self._meters, span.weather.fingerprint, *attached)
        return Run(key, span, partial(run_once, self._engine, text, self._attached, span, self._meters))

    def total(self, run: Hourly, meter: str, asked: int) -> np.ndarray:
        """A meter's energy; zero if nothing in the model draws on it."""
        if meter in self._chosen and (meter, TOTAL) not in run.kwh:
            raise InputError(
                f"building.outputs.{meter}: EnergyPlus has no meter '{self._chosen[meter]}' in this model."
            )
        return run.kwh.get((meter, TOTAL), np.zeros_like(next(iter(run.kwh.values()))))

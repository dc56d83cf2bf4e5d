"""The `[building]` table: which simulator it names, and the values that it gives that simulator's keys."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Discriminator, Field, Tag

from calibration.audit.study.errors import Errors
from calibration.audit.study.precomputed import PrecomputedRuns
from calibration.audit.study.values import Entry, File, Fuel, LowerCase, Number, Table, flatten, read_value, unknown
from simulators.base import Simulator
from simulators.building import Building
from simulators.building.audited import AuditedHouse, Parts, house_from_parts
from simulators.building.hpxml import Home, read_hpxml
from simulators.errors import InputError
from simulators.external.function import Function, Source
from simulators.external.slow import TIMEOUT, SlowSimulator
from simulators.parameters import Parameter, Value
from simulators.suggest import suggest
from simulators.units import System

type OwnSimulator = Simulator | Callable[..., Any] | None
type Link = str | dict[str, str]
Steps = Annotated[int, Field(ge=1, le=60)]

MODELS = ("builtin", "energyplus", "fmu", "python", "external")


class ModelTable(Table):
    """The settings of one kind of simulator. Every other key is one of the model's own."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Entry] = Field(init=False)

    meters: tuple[Fuel, ...] = ()
    """Meters without bills that the model also draws on, to be counted in the savings."""

    @abstractmethod
    def simulator(self, folder: Path, passed: OwnSimulator, home: Home | None, system: System) -> Simulator:
        """The model, before it has the study's values. Nothing is simulated, and no code of the user's is run."""

    def home(self, folder: Path) -> Home | None:
        """The HPXML file that the table names, if any."""
        return None

    @property
    def values(self) -> dict[str, Number]:
        """The model's own keys, dotted."""
        return flatten(self.__pydantic_extra__)


class BuiltInTable(ModelTable):
    """The built-in building."""

    model: Annotated[Literal["builtin"], LowerCase] = "builtin"
    hpxml: File | None = None
    """The house, as an HPXML file. Other keys override it."""
    hpxml_building: str | None = None
    """The BuildingID, if the file holds several."""
    parts: Parts | None = None
    """The house described by its parts, for a study without HPXML."""

    def home(self, folder: Path) -> Home | None:
        return read_hpxml(folder / self.hpxml, self.hpxml_building) if self.hpxml else None

    def simulator(self, folder: Path, passed: OwnSimulator, home: Home | None, system: System) -> Simulator:
        if "file" in self.values:
            raise InputError('building.file: say what it is, with model = "energyplus", "fmu" or "python".')
        if home and self.parts:
            raise InputError("building.parts: the house is described twice. Keep either hpxml or parts.")
        if self.parts:
            try:
                return AuditedHouse(house_from_parts(self.parts, system), system=system)
            except InputError as error:
                raise InputError(f"building.{error}") from None
        return AuditedHouse(home, system=system) if home else Building()


class SlowTable(ModelTable):
    """A model whose runs are made in worker processes, and kept."""

    file: File | None = None
    timeout: Annotated[float, Field(gt=0, le=1e7)] = TIMEOUT
    """Seconds that one run may take."""

    @abstractmethod
    def read(self, file: Path, folder: Path) -> SlowSimulator:
        """The model in a file."""

    def simulator(self, folder: Path, passed: OwnSimulator, home: Home | None, system: System) -> Simulator:
        if passed is not None:
            made = copy(passed) if isinstance(passed, Simulator) else Function(passed)
        elif self.file is None or not (folder / self.file).is_file():
            cause = f"{folder / self.file} does not exist" if self.file else "this is missing"
            raise InputError(f"building.file: {cause}. Give the model's path from the study's folder.")
        else:
            made = self.read(folder / self.file, folder)
        vars(made).update(self.model_dump(include={"timeout"}, exclude_unset=True))
        return made


class EnergyPlusTable(SlowTable):
    """An IDF or epJSON model."""

    model: Annotated[Literal["energyplus"], LowerCase]
    engine: File | None = None
    fields: dict[str, dict[str, str] | Annotated[list[dict[str, str]], Field(min_length=1)]] = {}
    outputs: dict[Fuel, str] = {}
    timesteps: Steps | None = None

    def read(self, file: Path, folder: Path) -> SlowSimulator:
        from simulators.external.energyplus import EnergyPlus

        glazing = {"window_u", "window_g"} <= self.values.keys()
        return EnergyPlus(
            file, self.fields, self.engine and folder / self.engine, self.outputs, self.timesteps, glazing
        )


class FmuTable(SlowTable):
    """A Functional Mock-up Unit."""

    model: Annotated[Literal["fmu"], LowerCase]
    outputs: dict[Fuel, Link]
    inputs: dict[str, Link] = {}
    timesteps: Steps = 4
    warm_up: Annotated[int, Field(ge=0, le=366)] | None = None

    def read(self, file: Path, folder: Path) -> SlowSimulator:
        from simulators.external.fmu import Fmu

        return Fmu(file, self.outputs, self.inputs, self.timesteps, self.warm_up)


class PythonTable(SlowTable):
    """A function in a file or, in Python, a function or a `Simulator` that is passed with the study."""

    model: Annotated[Literal["python"], LowerCase]
    function: str = "simulate"
    files: tuple[str, ...] = ()

    def read(self, file: Path, folder: Path) -> SlowSimulator:
        return Function(Source.read(file, self.function, self.files))


class ExternalTable(ModelTable):
    """Runs that are made elsewhere."""

    model: Annotated[Literal["external"], LowerCase]
    design: File = Path("design.csv")
    outputs: File = Path("outputs.csv")

    def simulator(self, folder: Path, passed: OwnSimulator, home: Home | None, system: System) -> Simulator:
        return PrecomputedRuns(folder / self.design, folder / self.outputs)


def _model(raw: object) -> str:
    return str(raw.get("model", "builtin")).strip().lower() if isinstance(raw, Mapping) else "builtin"


def _known_model(raw: object) -> object:
    if (model := _model(raw)) not in MODELS:
        raise ValueError(f"building.model: there is no model {model!r:.60}. {suggest(model, MODELS)}")
    return raw


type BuildingTable = Annotated[
    Annotated[BuiltInTable, Tag("<builtin>")]
    | Annotated[EnergyPlusTable, Tag("<energyplus>")]
    | Annotated[FmuTable, Tag("<fmu>")]
    | Annotated[PythonTable, Tag("<python>")]
    | Annotated[ExternalTable, Tag("<external>")],
    Discriminator(lambda raw: f"<{_model(raw)}>"),
    BeforeValidator(_known_model),
]


def read_building(
    table: ModelTable, model: Simulator, billed: Sequence[str], system: System, errors: Errors
) -> Simulator:
    """The model with the table's values or, if any is wrong, with as many as can be used."""

    def read(simulator: Simulator, found: Errors) -> dict[str, Value]:
        stated = {}
        for key, raw in table.values.items():
            with found.at(f"building.{key}"):
                stated[key] = read_value(raw, find_parameter(simulator, key, type(table).model_fields), system)
        return stated

    # Bounds, and units such as CFM50, depend on the rest of the building. So the values are read twice.
    try:
        draft = model.configured(read(model, Errors()), billed)
    except InputError:
        draft = model
    stated = read(draft, errors)
    if not errors.within("building"):
        try:
            return model.configured(stated, billed)
        except InputError as error:
            errors.add("building", f"building.{error}")
    return draft


def find_parameter(simulator: Simulator, key: str, settings: Mapping[str, object] | None = None) -> Parameter:
    """A key's record. Under `[building]`, whose own `settings` are given, a model that names no keys takes any."""
    if reason := simulator.unavailable.get(key):
        raise InputError(f"this key does not apply: {reason}.")
    parameters = simulator.keys if settings is not None else simulator.parameters
    if key in parameters or (settings is not None and not parameters):
        return parameters.get(key, Parameter())
    if parts := [name for name in parameters if name.startswith(f"{key}.")]:
        raise InputError(f"this must be a table of its parts: {', '.join(parts)}.")
    raise unknown(key, [*parameters, *(settings or ())])

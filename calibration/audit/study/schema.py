"""The tables and keys of a study file. docs/study-file.md describes each."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, field_validator
from pydantic_core import ErrorDetails

from calibration.audit.study.building import BuildingTable, BuiltInTable
from calibration.audit.study.economics.letterhead import ReportTable
from calibration.audit.study.economics.prices import PriceKeys
from calibration.audit.study.economics.tables import CostKeys, EconomicsTable, PackageTable
from calibration.audit.study.errors import Errors
from calibration.audit.study.values import (
    DateOrder,
    Entry,
    File,
    Fuel,
    LowerCase,
    Name,
    OneOrMore,
    Positive,
    Source,
    Table,
    Term,
    plain_name,
    unknown,
)
from calibration.bills import Options
from simulators.units import System

MAX_MEASURES, MAX_METERS, MAX_RUNS, MAX_WEATHER_FILES = 50, 10, 2000, 50
UNNAMED = "Building"


def _ranges(raw: object) -> object:
    """Take one range for a list of them, and `{ start, end }` for a pair."""
    ranges = raw if isinstance(raw, list | tuple) else [raw]
    if len(ranges) == 2 and all(isinstance(day, str | date) for day in ranges):
        return [ranges]
    return [(pair.get("start"), pair.get("end")) if isinstance(pair, Mapping) else pair for pair in ranges]


def _in_order(days: tuple[date, date]) -> tuple[date, date]:
    if days[1] < days[0]:
        raise ValueError(f"the period {days[0]} to {days[1]} ends before it starts. Swap its dates")
    return days


Ranges = Annotated[tuple[Annotated[tuple[date, date], AfterValidator(_in_order)], ...], BeforeValidator(_ranges)]
RunCount = Annotated[int, Field(ge=4, le=MAX_RUNS)]


class WeatherTable(Table):
    """The weather of the billed years, and the year for which savings are stated."""

    files: Annotated[list[Source], OneOrMore, Field(min_length=1, max_length=MAX_WEATHER_FILES)]
    """EPW files, or tables of hourly or daily values. `koh weather` fetches one."""
    typical: Source | None = None
    """The year for which savings are stated. By default the mean of the whole years in `files`."""
    column: Name | None = None
    unit: str | None = None
    latitude: Annotated[float, Field(ge=-90, le=90)] | None = None
    longitude: Annotated[float, Field(ge=-180, le=180)] | None = None
    altitude: Annotated[float, Field(ge=-500, le=9000)] | None = None
    timezone: str | None = None
    date_order: DateOrder = None


class BillsTable(PriceKeys):
    """One meter."""

    file: Source | None = None
    """CSV, a workbook, Green Button XML or a Portfolio Manager export, as downloaded."""
    exclude: Ranges = ()
    """Ranges of dates, both included. A bill that touches one is left out."""
    meter: int | str | None = None
    column: Name | None = None
    date_order: DateOrder = None
    solar: bool = False
    """Whether the bills are net of what solar panels make, where the building does not say so."""
    resolution: Annotated[Literal["month", "day", "hour"] | None, LowerCase] = None
    timezone: str | None = None

    def options(self, fuel: str, solar: bool) -> Options:
        """How its file is to be read."""
        return Options(self.unit, fuel, self.meter, self.column, self.date_order, self.calorific_value, solar)


class MeasureTable(CostKeys):
    """A retrofit."""

    name: Name
    set: dict[str, Entry] = {}
    """New values of the building's keys."""
    scale: dict[str, Entry] = {}
    """Factors on today's values: 0.6 takes off 40%."""
    hpxml: File | None = None
    """The house as proposed. The measure is its difference from `building.hpxml`."""


class MeasurementTable(Table):
    """A measurement on site."""

    key: str
    """ach50, cfm50, room_temperature, or a key with a prior."""
    value: Term
    sd: Positive | None = None
    n_factor: Positive | None = None


class CalibrationTable(Table):
    """How the model is fitted."""

    discrepancy: Annotated[Literal["gp", "orthogonal", "none"], LowerCase] = "gp"
    method: Annotated[Literal["auto", "joint", "two-stage"], LowerCase] = "auto"
    runs: RunCount | None = None
    """The size of the first design. By default it suits the problem."""
    max_runs: RunCount | None = None
    changes: Annotated[tuple[date, ...], OneOrMore, Field(max_length=10)] = ()
    """Days on which the building or its household changed, such as a retrofit or new occupants."""
    away: Ranges = ()
    """The first and last day of each time for which the building stood empty."""
    find_changes: bool = True
    """Whether to look in the bills for such changes."""


class StudyFile(Table):
    """A study of one building: its bills and weather, what is known about it, and the measures in question."""

    name: Name = UNNAMED
    units: Annotated[Literal["si", "us"], LowerCase] = "si"
    """Those of every bare number of the building."""
    confirm: Annotated[list[str], OneOrMore] = []
    """Keys, such as "bills.gas.price", whose unusual values are meant."""
    weather: WeatherTable | None = None
    bills: Annotated[dict[Fuel, BillsTable], Field(max_length=MAX_METERS)] = {}
    building: BuildingTable = Field(default_factory=BuiltInTable)
    measures: Annotated[list[MeasureTable | None], OneOrMore, Field(max_length=MAX_MEASURES)] = []
    measurements: Annotated[list[MeasurementTable | None], OneOrMore, Field(max_length=100)] = []
    packages: Annotated[list[PackageTable | None], OneOrMore, Field(max_length=20)] = []
    report: ReportTable = Field(default_factory=ReportTable)
    economics: EconomicsTable = Field(default_factory=EconomicsTable)
    calibration: CalibrationTable = Field(default_factory=CalibrationTable)

    @property
    def system(self) -> System:
        """The units, as simulators spell them."""
        return "US" if self.units == "us" else "SI"

    @field_validator("bills", mode="before")
    @classmethod
    def _distinct_meters(cls, raw: object) -> object:
        if isinstance(raw, Mapping) and len({plain_name(str(name)) for name in raw}) < len(raw):
            raise ValueError(f"two of {', '.join(map(str, raw))} name the same meter. Keep one table for it")
        return raw


def validate(content: object, errors: Errors) -> StudyFile:
    """A study's tables, less each entry that is wrong, which goes to `errors`. The rest can then be checked too."""
    first = True
    while True:
        known: dict[str, list[str]] = {}
        try:
            return StudyFile.model_validate(content, context=known)
        except ValidationError as error:
            for detail in error.errors():
                path = [step for step in detail["loc"] if step != "[key]" and not str(step).startswith("<")]
                if first:
                    errors.add(_key(path), _cause(detail, known))
                content = _without(content, path) or {}
        first = False


def _key(path: Sequence[int | str]) -> str:
    return "".join(f"[{step + 1}]" if isinstance(step, int) else f".{step}" for step in path).lstrip(".") or "top level"


def _cause(detail: ErrorDetails, known: Mapping[str, list[str]]) -> str:
    match detail["type"]:
        case "extra_forbidden":
            return str(unknown(key := str(detail["loc"][-1]), known.get(key, ())))
        case "missing":
            return "this is missing. Add it; `koh init` writes an example"
        case "value_error":
            return str(detail["ctx"]["error"])
        case "string_pattern_mismatch":
            return "a meter's name is at most 40 letters, digits, spaces and hyphens. Rename the table"
        case kind if kind.startswith("date_"):
            return f"write a date as 2024-01-31, not {detail['input']!r:.60}"
    return f"{detail['msg']}, not {detail['input']!r:.60}"


def _without(content: object, path: Sequence[int | str]) -> object:
    """The content less the entry at `path` or, if there is none, less the table that lacks it. None is nothing."""
    if isinstance(content, Mapping) and path and path[0] in content:
        inner = _without(content[path[0]], path[1:])
        return {key: inner if key == path[0] else own for key, own in content.items() if key != path[0] or inner}
    if isinstance(content, list | tuple) and path and isinstance(path[0], int) and path[0] < len(content):
        place = path[0]  # an entry keeps its place, so that later messages give the others their right numbers
        if content[place] is not None:
            return [*content[:place], _without(content[place], path[1:]) or None, *content[place + 1 :]]
    return None

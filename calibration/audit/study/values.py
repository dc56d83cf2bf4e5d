"""The types of a study's values, and how a number, a value with its unit or a prior becomes SI."""

import os
from collections.abc import Iterable, Mapping
from numbers import Real
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import pandas as pd
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    PlainValidator,
    StringConstraints,
    Tag,
    ValidationInfo,
    model_validator,
)
from pydantic.json_schema import SkipJsonSchema

from calibration.priors import as_prior
from simulators.errors import InputError
from simulators.parameters import Parameter, Value, centre
from simulators.priors import Prior
from simulators.suggest import suggest
from simulators.units import System, Unit
from simulators.weather import Weather

FAMILIES = {
    "uniform": "low, high",
    "triangular": "low, mode, high",
    "normal": "mean, sd",
    "lognormal": "median, factor",
}
MIN_INSIDE = 0.2
"""A prior with less of its probability than this inside the physical bounds is taken for a mistake of unit."""


class Table(BaseModel):
    """A table of a study file."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _note_unknown_keys(cls, raw: object, info: ValidationInfo) -> object:
        """Leave the known keys in the context, for the message about an unknown one."""
        if not isinstance(raw, Mapping):
            raise ValueError(f"this must be a table, with keys among: {', '.join(cls.model_fields)}")
        if info.context is not None:
            info.context.update({key: list(cls.model_fields) for key in raw if key not in cls.model_fields})
        return raw


def plain_name(name: str) -> str:
    """A meter's name or another word in lower case, with one spelling for electricity."""
    name = name.strip().lower()
    return "electricity" if name in ("electric", "elec") else name


def unknown(key: str, known: Iterable[str]) -> InputError:
    """The error for a key that is not among `known`, naming the nearest one."""
    return InputError(f"unknown key '{key}'. {suggest(key, known, most=None)}")


def locate(source: Any, folder: Path) -> Any:
    """A path relative to the study's folder; a table in memory as it is."""
    return folder / source if isinstance(source, Path) else source


def _source(raw: object) -> Path | pd.DataFrame | Weather:
    if isinstance(raw, str | Path):
        return Path(os.path.expanduser(str(raw).replace("\\", "/")))  # noqa: PTH111 - Path's fails on "~gas.csv"
    if isinstance(raw, pd.DataFrame | Weather):
        return raw
    raise ValueError("give the name of a file, in quotes")


def _form(raw: object) -> str | None:
    """Which form a value has, so that its error is about that form alone."""
    if isinstance(raw, Mapping):
        prior = any(key in FAMILIES or isinstance(value, list | tuple) for key, value in raw.items())
        return "<prior>" if prior else "<table>"
    if isinstance(raw, Prior) or hasattr(raw, "owner"):
        return "<distribution>"
    return "<text>" if isinstance(raw, str) else "<number>" if isinstance(raw, Real) and type(raw) is not bool else None


LowerCase = BeforeValidator(lambda raw: raw.strip().lower() if isinstance(raw, str) else raw)
OneOrMore = BeforeValidator(lambda raw: raw if isinstance(raw, list | tuple) else [raw])
Source = Annotated[Path | pd.DataFrame | Weather, PlainValidator(_source, json_schema_input_type=str)]
File = Annotated[Path, BeforeValidator(_source)]
Name = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200), Field(coerce_numbers_to_str=True)
]
Fuel = Annotated[str, StringConstraints(pattern=r"^\w[\w -]{0,39}$"), AfterValidator(plain_name)]
Amount = Annotated[float, Field(ge=0, strict=True)]
Positive = Annotated[float, Field(gt=0, strict=True)]
DateOrder = Annotated[Literal["day-first", "month-first", "year-first"] | None, LowerCase]

_BY_FORM = Discriminator(
    _form,
    custom_error_type="form",
    custom_error_message="this is neither a number nor a prior such as { uniform = [low, high] }",
)
_Bare = Annotated[float, Field(gt=-1e300, lt=1e300), Tag("<number>")]
_Text = Annotated[str, Tag("<text>")]
type Term = Annotated[_Bare | _Text, _BY_FORM]
"""A number, or text that gives one with its unit."""


class PriorTable(Table):
    """A prior. It makes a key of the building a calibration parameter, and any other value uncertain."""

    uniform: list[Term] | None = None
    """[low, high]: anywhere in the range."""
    triangular: list[Term] | None = None
    """[low, mode, high]: likeliest at the mode."""
    normal: list[Term] | None = None
    """[mean, sd]: within one sd of the mean, two times in three."""
    lognormal: list[Term] | None = None
    """[median, factor]: within that factor of the median, two times in three."""

    @model_validator(mode="after")
    def _one_family(self) -> Self:
        if len(given := self.model_dump(exclude_none=True)) != 1:
            raise ValueError(f"a prior is one of {', '.join(FAMILIES)}")
        [(family, terms)] = given.items()
        if len(terms) != len(FAMILIES[family].split()):
            raise ValueError(f"write this prior as {{ {family} = [{FAMILIES[family]}] }}")
        return self


_Stated = Annotated[PriorTable, Tag("<prior>")]
_Distribution = Annotated[SkipJsonSchema[Annotated[Prior, PlainValidator(as_prior)]], Tag("<distribution>")]
type Number = Annotated[_Bare | _Text | _Stated | _Distribution, _BY_FORM]
"""A number, one with its unit, or a prior; for some keys a word."""
type Entry = Annotated[
    _Bare | _Text | _Stated | _Distribution | Annotated[dict[str, Entry], Field(min_length=1), Tag("<table>")], _BY_FORM
]
"""The same, or a table of them, such as `window_area = { north = 3, south = 8 }`."""


def flatten(table: Mapping[str, Entry], prefix: str = "") -> dict[str, Number]:
    """Turn nested tables into dotted keys."""
    flat: dict[str, Number] = {}
    for key, value in table.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat


def read_value(raw: Number, parameter: Parameter, system: System) -> Value:
    """A word, for a parameter that takes one or whose kind is unknown; otherwise as `read_number`."""
    if parameter.choices:
        if not (isinstance(raw, str) and raw.strip()):
            raise InputError("give a word in quotes.")
        return plain_name(raw)
    takes_text = isinstance(parameter.value, str) or (not parameter.label and pd.isna(parameter.value))
    return raw if isinstance(raw, str) and takes_text else read_number(raw, parameter, system)


def read_number(raw: Number, parameter: Parameter, system: System = "SI") -> float | Prior:
    """An SI number within the parameter's physical bounds, or a prior cut at them."""
    low, high, unit = parameter.low, parameter.high, parameter.quantity.unit(system)
    value: float | Prior
    if isinstance(raw, PriorTable | Prior):
        prior = _prior(raw, parameter, system)
        if prior.cdf(high) - prior.cdf(low) >= MIN_INSIDE:
            return prior.cut(low, high)
        value, what = prior, f"most of the prior {parameter.shown(prior, system).describe()}"
    else:
        number = parameter.quantity.parse(raw, system)
        if low - 1e-9 * abs(low) <= number <= high + 1e-9 * abs(high):  # a bound may be rounded in another unit
            return min(max(number, low), high)
        value, what = number, raw if isinstance(raw, str) else unit.write(raw)
    raise InputError(
        f"{what} is outside its physical range, {unit.from_si(low):.4g} to {unit.write(unit.from_si(high))}. "
        f"{probable_unit(value, parameter, system)}"
    )


def probable_unit(value: Value, parameter: Parameter, system: System) -> str:
    """A sentence on the units in which a value that looks wrong would be an ordinary one."""
    assumed = parameter.quantity.unit(system)
    typed = float(assumed.from_si(centre(value)))
    low, high = max(parameter.low, parameter.usual[0]), min(parameter.high, parameter.usual[1])
    units = [unit for unit in parameter.quantity.units if unit != assumed and unit.name and typed > 0]
    guesses = [f'"{unit.write(typed)}"' for unit in units if low <= unit.to_si(typed) <= high][:2]
    if not guesses:
        return "Check the value and its unit."
    return f"It is probably in another unit. Type the unit too, as in {' or '.join(guesses)}."


def _prior(raw: PriorTable | Prior, parameter: Parameter, system: System) -> Prior:
    """The prior in SI. Its numbers are in the study's units, or in the unit that they name."""
    unit: Unit = parameter.quantity.unit(system)
    if isinstance(raw, PriorTable):
        [(family, terms)] = raw.model_dump(exclude_none=True).items()
        pairs = [parameter.quantity.split(term) if isinstance(term, str) else (term, None) for term in terms]
        if len(named := {own for _, own in pairs if own}) > 1:
            raise InputError("give all the numbers of a prior in one unit.")
        unit, raw = named.pop() if named else unit, getattr(Prior, family)(*(number for number, _ in pairs))
    assert isinstance(raw, Prior)
    return raw.reciprocal(unit.size) if unit.reciprocal else raw.rescaled(unit.size, unit.zero)

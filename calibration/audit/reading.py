"""From a study file, or the same tables as a dict, to a `Study`. Everything is checked before anything is run."""

import tomllib
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from calibration.audit import builtin
from calibration.audit.economics import read_economics
from calibration.audit.measurements import read_measurement
from calibration.audit.measures import apply, read_measures, retrofits, uncertain_changes
from calibration.audit.meters import digest, read_meter, read_site_weather
from calibration.audit.schema import StudyFile, validate
from calibration.audit.study import BuildingModel, Measure, Options, Study, Units
from calibration.audit.values import centre
from calibration.readers.files import check_limit, read_text
from calibration.storage import sha256
from simulators.base import Simulator
from simulators.errors import InputError

type OwnSimulator = Simulator | Callable[..., Any] | None

MOST_CHARACTERS, MOST_PARAMETERS = 1_000_000, 50


def load_study(source: str | Path | Mapping[str, Any], simulator: OwnSimulator = None) -> Study:
    """Read and check a study, with its bills and weather. Nothing is simulated.

    Args:
        source: A study file (or its folder), or the same tables as a dict. In a dict, paths are relative to the working
            directory, a DataFrame may stand for a file, and a PyMC distribution for a prior.
        simulator: A `Simulator` or a Python function to use in place of `building.model`.

    Raises:
        InputError: Naming the file, the key or row, the cause and the remedy.
    """
    if isinstance(source, Mapping):
        return _read(validate(source), Path(), simulator, {})
    path = study_file(source)
    text = read_text(path)
    check_limit(path, len(text), MOST_CHARACTERS, "characters")
    try:
        content = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path}: this is not valid TOML: {error}. Put text in straight quotes, write decimals with a point and no "
            "thousands separator, and use / in paths."
        ) from None
    try:
        return _read(validate(content), path.parent, simulator, {"study": sha256(path)})
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def study_file(given: str | Path) -> Path:
    """The path of a study, which may be given as its folder."""
    return Path(given) / "study.toml" if Path(given).is_dir() else Path(given)


def _read(file: StudyFile, folder: Path, simulator: OwnSimulator, hashes: dict[str, str]) -> Study:
    units: Units = "US" if file.units == "us" else "SI"
    billed = _billed(file)
    model = _read_model(file.building, folder, simulator, billed, units)
    measures = read_measures(file.measures, model, file.economics.life)
    fuels = _fuels(model, measures, billed)
    economics, assumptions = read_economics(file.economics, file.bills, fuels)
    measurements = tuple(
        read_measurement(table, model.settings, units, f"measurements[{number}]")
        for number, table in enumerate(file.measurements, 1)
    )
    weather, typical, notes = read_site_weather(file.weather, folder)
    meters = {}
    for fuel in billed:
        meters[fuel], meter_notes = read_meter(fuel, file.bills[fuel], weather, folder)
        notes += meter_notes
    sources = {f"bills.{fuel}": file.bills[fuel].file for fuel in billed}
    sources |= {f"weather.files[{number}]": source for number, source in enumerate(file.weather.files, 1)}
    sources |= {} if file.weather.typical is None else {"weather.typical": file.weather.typical}
    study = Study(
        name=file.name,
        units=units,
        weather=weather,
        typical=typical,
        meters=meters,
        fuels=fuels,
        model=model,
        measures=measures,
        economics=economics,
        measurements=measurements,
        options=Options(**file.calibration.model_dump()),
        assumptions=assumptions,
        hashes=hashes | {role: digest(source, folder) for role, source in sources.items()} | dict(model.hashes),
        notes=(*notes, *model.notes, *_notes(file, measures, fuels, economics.prices)),
    )
    if study.simulator.files:
        from calibration.audit.exported import check_design

        check_design(study)
    return study


def _billed(file: StudyFile) -> list[str]:
    """The meters that have bills. A table with nothing but a price serves a fuel that a measure switches to."""
    billed = [fuel for fuel, table in file.bills.items() if table.file is not None]
    for fuel, table in file.bills.items():
        if fuel not in billed and (not billed or table.model_fields_set - {"price", "price_unit", "co2"}):
            raise InputError(f'bills.{fuel}.file: this is missing. Add file = "…", the bills of this meter.')
    return billed


def _read_model(
    table: Mapping[str, Any], folder: Path, simulator: OwnSimulator, billed: list[str], units: Units
) -> BuildingModel:
    if simulator is None and str(table.get("model", "builtin")).lower() == "builtin":
        if "file" in table:
            raise InputError('building.file: say what it is, with model = "energyplus", "fmu" or "python".')
        model = builtin.describe(table, billed, units)
    else:
        from calibration.audit import external

        model = external.describe(dict(table), folder, simulator, meters=tuple(billed), units=units)
    if not 1 <= len(model.priors) <= MOST_PARAMETERS:
        raise InputError(
            f"building: {len(model.priors)} keys have a prior, and 1 to {MOST_PARAMETERS} can be calibrated. Give what "
            "is uncertain as a prior, such as { uniform = [low, high] }, and the rest as numbers."
        )
    return model


def _fuels(model: BuildingModel, measures: tuple[Measure, ...], billed: list[str]) -> tuple[str, ...]:
    """Every meter in play, found by checking the building at its priors' medians before and after each measure."""
    middle = pd.DataFrame([{key: centre(prior) for key, prior in (model.priors | uncertain_changes(measures)).items()}])
    today = _drawn_on(model, apply([], middle, model), billed)
    for fuel in billed:
        if fuel not in today:
            raise InputError(
                f"bills.{fuel}: nothing in the building draws on this meter; it uses {', '.join(today)}. "
                f'Set building.heating_fuel or building.hot_water_fuel to "{fuel}", or rename the table.'
            )
    fuels = [*billed, *today, *model.meters]
    for name, parts in retrofits(measures).items():
        try:
            fuels += _drawn_on(model, apply(parts, middle, model), billed)
        except InputError as error:
            raise InputError(f"measure '{name}': {error}") from None
    switched = (str(value) for measure in measures for key, value in measure.set.items() if key.endswith("_fuel"))
    return tuple(dict.fromkeys([*fuels, *switched]))


def _drawn_on(model: BuildingModel, case: pd.DataFrame, billed: list[str]) -> list[str]:
    return model.simulator.meters(case) if isinstance(model.simulator, builtin.BuiltIn) else billed


def _notes(file: StudyFile, measures: Iterable[Measure], fuels: Iterable[str], priced: Iterable[str]) -> Iterable[str]:
    for table, measure in zip(file.measures, measures, strict=True):
        if table.package and not measure.in_package:
            yield f"{measure.name} is an alternative to an earlier measure, so it is not in the package."
        if measure.set.get("heating_fuel") and "heating_efficiency" not in {*measure.set, *measure.scale}:
            yield f"{measure.name} changes the heating fuel and keeps today's efficiency, since it gives no new one."
    for fuel in fuels:
        if fuel not in priced:
            yield f"There is no price for {fuel}, so money is not stated where its use changes. Set bills.{fuel}.price."
    for fuel in file.bills:
        if fuel not in fuels:
            yield f"Nothing uses {fuel}, so its price plays no part."

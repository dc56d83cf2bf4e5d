"""From a study file, or the same tables as a dict, to a `Study`. Everything is checked before anything is run."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from calibration.audit.periods import whole
from calibration.audit.study.building import OwnSimulator, read_building
from calibration.audit.study.economics.letterhead import Letterhead, read_letterhead
from calibration.audit.study.economics.reading import read_economics
from calibration.audit.study.errors import Errors
from calibration.audit.study.home import with_home
from calibration.audit.study.measurements import Measurement, read_measurement
from calibration.audit.study.measures import Measure, read_measures, read_packages, uncertain_changes
from calibration.audit.study.meters import billed_meters, read_meter
from calibration.audit.study.plausibility import check_prices, review
from calibration.audit.study.precomputed import PrecomputedRuns
from calibration.audit.study.schema import StudyFile, validate
from calibration.audit.study.study import Study
from calibration.audit.study.values import locate
from calibration.audit.study.weather import read_site_weather
from calibration.bills import BillRecord
from calibration.readers.files import check_limit, read_text
from calibration.storage import sha256
from simulators.errors import InputError
from simulators.weather import Weather

type AnyStudy = Study | str | Path | Mapping[str, Any]

type AnyWeather = str | Path | pd.DataFrame | Weather | Sequence[str | Path] | Mapping[str, Any] | None

MAX_CHARACTERS = 1_000_000


def load_study(
    source: str | Path | Mapping[str, Any], simulator: OwnSimulator = None, *, weather: AnyWeather = None
) -> Study:
    """Read and check a study, with its bills and weather. Nothing is simulated.

    Args:
        source: A study file (or its folder), an HPXML file, or a study's tables as a dict. In a dict, paths are
            relative to the working directory, a DataFrame may stand for a file, and a PyMC distribution for a prior.
        simulator: A `Simulator` or a Python function to use in place of `building.model`.
        weather: Files to use in place of `weather.files`, or a dict of any keys of `[weather]`. An HPXML file needs it.

    Raises:
        InputError: Listing every error, each with its key, cause and remedy.
    """
    if isinstance(source, Mapping):
        return _read(_with_weather(source, weather, ""), Path(), simulator)
    content = study_tables(path := study_file(source))
    try:
        study = _read(_with_weather(content, weather, path.stem), path.parent, simulator)
    except InputError as error:
        raise InputError(f"{path}: {str(error).removeprefix(f'building.hpxml: {path}: ')}") from None
    return replace(study, hashes={"study": sha256(path), **study.hashes})


def as_study(study: AnyStudy) -> Study:
    """The study, loaded if it is not yet."""
    return study if isinstance(study, Study) else load_study(study)


def study_file(given: str | Path) -> Path:
    """The path of a study, which may be given as its folder."""
    return Path(given) / "study.toml" if Path(given).is_dir() else Path(given)


def is_hpxml(path: Path) -> bool:
    """Whether a path is that of an HPXML file, and not of a study."""
    return path.suffix.lower() in (".xml", ".hpxml")


def study_tables(path: Path) -> dict[str, Any]:
    """The tables of a study file, or those that an HPXML file stands for, unchecked."""
    return {"units": "US", "building": {"hpxml": path.name}} if is_hpxml(path) else read_toml(path)


def read_toml(path: Path) -> dict[str, Any]:
    """The tables of a study file, unchecked."""
    text = read_text(path)
    check_limit(path, len(text), MAX_CHARACTERS, "characters")
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path}: this is not valid TOML: {error}. Put text in straight quotes, write decimals with a point and no "
            "thousands separator, and use / in paths."
        ) from None


def _with_weather(content: Mapping[str, Any], weather: AnyWeather, name: str) -> Mapping[str, Any]:
    """The study's tables with other weather, whose paths start at the working directory and not at the study.

    A folder stands for its file that is called `name`.
    """

    def located(file: Any) -> Any:
        if not isinstance(file, str | Path):
            return file
        if not (path := Path(file).expanduser().absolute()).is_dir():
            return path
        named = (one for one in sorted(path.iterdir()) if name and one.name.startswith((f"{name}.csv", f"{name}.epw")))
        return next(named, path / f"{name}.csv")

    given: dict[str, Any] = {}
    if weather is not None:
        given |= weather if isinstance(weather, Mapping) else {"files": weather}
    for key in given.keys() & {"files", "typical"}:
        given[key] = list(map(located, given[key])) if isinstance(given[key], list | tuple) else located(given[key])
    own = content.get("weather", {})
    return {**content, "weather": {**own, **given}} if given and isinstance(own, Mapping) else content


def _read(content: Mapping[str, Any], folder: Path, passed: OwnSimulator) -> Study:
    """Read each table, going on after an error to whatever does not depend on it."""
    if passed is not None and isinstance(table := content.get("building", {}), Mapping):
        content = {**content, "building": {**table, "model": "python"}}
    errors = Errors()
    file = validate(content, errors)
    errors.confirmed, system = file.confirm, file.system

    home = simulator = None
    with errors.at("building.hpxml"):
        home = file.building.home(folder)
    if errors.within("building.hpxml"):  # nothing else can be judged without the house and its bills
        errors.raise_any()
    file = with_home(file, home, errors) if home else file
    billed = billed_meters(file.bills, errors)
    if "building" in file.model_fields_set or not errors.within("building"):
        with errors.at("building"):
            model = file.building.simulator(folder, passed, home, system)
            simulator = read_building(file.building, model, billed, system, errors)

    weather, typical, meters, bills = None, tuple[Weather, ...](), {}, {}
    if not errors.within("weather"):
        with errors.at("weather"):
            needs_sun = not simulator or simulator.needs_sun
            weather, typical = read_site_weather(file.weather, folder, home, needs_sun, errors)
    for fuel in billed:
        if weather and not errors.within(f"bills.{fuel}"):
            with errors.at(f"bills.{fuel}"):
                generates = bool(simulator and simulator.generates)
                meters[fuel] = read_meter(fuel, file.bills[fuel], weather, folder, generates, errors)
                bills[fuel] = meters[fuel].table(fuel, weather)

    measures, measurements, fuels = tuple[Measure, ...](), list[Measurement](), tuple(billed)
    if simulator:
        sound = not errors.within("building")
        simulator = simulator.informed_by(bills) if sound else simulator
        measures = read_measures(file.measures, simulator, file.economics.life, system, folder, errors)
        for number, measured in enumerate(file.measurements if sound else (), 1):
            with errors.at(f"measurements[{number}]"):
                measurements += [read_measurement(measured, simulator, system)] if measured else []
        if sound:
            fuels = tuple(dict.fromkeys([*billed, *review(file, simulator, measures, bills, errors)]))
        errors.findings += simulator.findings
    packages = read_packages(file.packages if simulator else (), measures, errors)

    # A calorific value is that of the unit which the bills turned out to be in.
    priced = {fuel: file.bills[fuel].model_copy(update={"unit": meter.unit}) for fuel, meter in meters.items()}
    economics, pricing, assumptions = read_economics(file.economics, file.bills | priced, fuels, folder, errors)
    check_prices(economics, errors)
    precomputed = simulator if isinstance(simulator, PrecomputedRuns) else None
    for fuel, price in pricing.meters.items():
        if precomputed and price.tariff.by_the_hour:
            cause = "runs made elsewhere have no hours, so times of use and demand cannot be priced"
            errors.add(f"bills.{fuel}.tariff", f"{cause}. Give a tariff by the month.")
    letterhead = Letterhead()
    with errors.at("report.logo"):
        letterhead = read_letterhead(file.report, folder)
    errors.raise_any()

    assert simulator and weather
    study = Study(
        name=file.name,
        units=system,
        weather=weather,
        typical=typical,
        meters=meters,
        fuels=fuels,
        simulator=simulator,
        precomputed=precomputed,
        measures=measures,
        packages=packages,
        economics=economics,
        pricing=pricing,
        letterhead=letterhead,
        measurements=tuple(measurements),
        options=file.calibration,
        assumptions=assumptions,
        confirmed=tuple(file.confirm),
        hashes=_hashes(file, measures, fuels, folder) | dict(simulator.hashes),
        findings=tuple(errors.findings),
    )
    if precomputed and precomputed.returned:
        _check_design(study, precomputed)
    return study


def _hashes(file: StudyFile, measures: Sequence[Measure], fuels: Sequence[str], folder: Path) -> dict[str, str]:
    """The SHA-256 of the bills, the tariffs, the weather and the proposed houses, by role."""

    def digest(source: Any) -> str:
        if isinstance(source, Weather):
            return source.fingerprint
        return sha256(source.rows if isinstance(source, BillRecord) else locate(source, folder))

    assert file.weather
    sources = {f"bills.{fuel}": table.file for fuel, table in file.bills.items()}
    sources |= {f"bills.{f}.tariff": own.tariff.file for f, own in file.bills.items() if own.tariff and f in fuels}
    sources |= {"weather.typical": file.weather.typical}
    sources |= {f"weather.files[{number}]": source for number, source in enumerate(file.weather.files, 1)}
    sources |= {f"{measure.key}.hpxml": measure.table.hpxml for measure in measures}
    return {role: digest(source) for role, source in sources.items() if source is not None}


def _check_design(study: Study, runs: PrecomputedRuns) -> None:
    """Refuse outputs that were made for other fixed values or measures than the study now has."""
    pairs, year = runs.pairs([*study.priors, *uncertain_changes(study.measures)]), study.typical[0]
    for measures in [(), *study.retrofits.values()]:
        runs.simulate(study.cases(pairs, measures), year, dict.fromkeys(study.fuels, whole(year)))

"""From a study file, or the same tables as a dict, to a `Study`. Everything is checked before anything is run."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from calibration.audit.periods import whole
from calibration.audit.study import plausibility
from calibration.audit.study.building import OwnSimulator, read_building
from calibration.audit.study.economics import Letterhead, PriceKeys, read_economics, read_letterhead
from calibration.audit.study.errors import Errors
from calibration.audit.study.home import check_place, with_home
from calibration.audit.study.measurements import Measurement, read_measurement
from calibration.audit.study.measures import Measure, read_measures, read_packages, retrofits, uncertain_changes
from calibration.audit.study.meters import BilledMeter, digest, read_meter, read_site_weather
from calibration.audit.study.precomputed import PrecomputedRuns
from calibration.audit.study.schema import StudyFile, validate
from calibration.audit.study.study import Study
from calibration.bills.units import fuel_in
from calibration.readers.files import check_limit, read_text
from calibration.storage import sha256
from simulators.base import Simulator
from simulators.errors import InputError
from simulators.findings import Finding
from simulators.parameters import centre
from simulators.priors import Prior
from simulators.units import System
from simulators.weather import Weather

type AnyStudy = Study | str | Path | Mapping[str, Any]

type AnyWeather = str | Path | pd.DataFrame | Weather | Sequence[str | Path] | Mapping[str, Any] | None

MAX_CHARACTERS, MAX_PARAMETERS = 1_000_000, 50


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
        return _read(_with_weather(source, weather, ""), Path(), simulator, {})
    path = study_file(source)
    content = {"units": "US", "building": {"hpxml": path.name}} if is_hpxml(path) else read_toml(path)
    try:
        return _read(_with_weather(content, weather, path.stem), path.parent, simulator, {"study": sha256(path)})
    except InputError as error:
        raise InputError(f"{path}: {str(error).removeprefix(f'building.hpxml: {path}: ')}") from None


def as_study(study: AnyStudy) -> Study:
    """The study, loaded if it is not yet."""
    return study if isinstance(study, Study) else load_study(study)


def study_file(given: str | Path) -> Path:
    """The path of a study, which may be given as its folder."""
    return Path(given) / "study.toml" if Path(given).is_dir() else Path(given)


def is_hpxml(path: Path) -> bool:
    """Whether a path is that of an HPXML file, and not of a study."""
    return path.suffix.lower() in (".xml", ".hpxml")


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
    """The study's tables with other weather, whose paths start at the working directory and not at the study."""

    def located(file: Any) -> Any:
        if not isinstance(file, str | Path):
            return file
        if not (path := Path(file).expanduser().absolute()).is_dir():
            return path
        return next(
            (one for one in sorted(path.iterdir()) if name and one.name.startswith((f"{name}.csv", f"{name}.epw"))),
            path / f"{name}.csv",
        )

    given: dict[str, Any] = {}
    if weather is not None:
        given |= weather if isinstance(weather, Mapping) else {"files": weather}
    for key in given.keys() & {"files", "typical"}:
        given[key] = list(map(located, given[key])) if isinstance(given[key], list | tuple) else located(given[key])
    own = content.get("weather", {})
    return {**content, "weather": {**own, **given}} if given and isinstance(own, Mapping) else content


def _read(content: Mapping[str, Any], folder: Path, passed: OwnSimulator, hashes: dict[str, str]) -> Study:
    """Read each table, going on after an error to whatever does not depend on it."""
    if passed is not None and isinstance(table := content.get("building", {}), Mapping):
        content = {**content, "building": {**table, "model": "python"}}
    errors = Errors()
    file = validate(content, errors)
    errors.confirmed = file.confirm
    system: System = "US" if file.units == "us" else "SI"
    home, simulator, findings = None, None, list[Finding]()
    with errors.at("building.hpxml"):
        home = file.building.home(folder)
    if errors.within("building.hpxml"):  # nothing else can be judged without the house and its bills
        errors.raise_any()
    file = with_home(file, home, errors) if home else file
    billed = _billed(file, errors)
    if "building" in file.model_fields_set or not errors.within("building"):
        with errors.at("building"):
            simulator = read_building(
                file.building, file.building.simulator(folder, passed, home, system), billed, system, errors
            )
    weather, typical, meters = _read_metering(file, billed, folder, simulator, findings, errors)
    bills = {name: meter.table(name, weather) for name, meter in meters.items() if weather}
    findings += check_place(home, weather) if home and weather else ()

    measures, measurements, fuels = tuple[Measure, ...](), list[Measurement](), tuple(billed)
    if simulator:
        sound = not errors.within("building")
        simulator = simulator.informed_by(bills) if sound else simulator
        measures = read_measures(file.measures, simulator, file.economics.life, system, folder, errors)
        for number, measured in enumerate(file.measurements if sound else (), 1):
            with errors.at(f"measurements[{number}]"):
                measurements += [read_measurement(measured, simulator, system)] if measured else []
        if sound:
            fuels = _review(file, simulator, measures, billed, bills, system, findings, errors)
    packages = read_packages(file.packages if simulator else (), measures, errors)
    economics, pricing, assumptions = read_economics(file.economics, file.bills, fuels, folder, errors)
    plausibility.check_prices(economics, errors)
    for fuel, price in pricing.meters.items():
        if isinstance(simulator, PrecomputedRuns) and price.tariff.by_the_hour:
            cause = "runs made elsewhere have no hours, so times of use and demand cannot be priced"
            errors.add(f"bills.{fuel}.tariff", f"{cause}. Give a tariff by the month.")
    letterhead = Letterhead()
    with errors.at("report.logo"):
        letterhead = read_letterhead(file.report, folder)
    errors.raise_any()

    assert simulator and weather and file.weather
    sources = {f"bills.{fuel}": file.bills[fuel].file for fuel in billed} | {"weather.typical": file.weather.typical}
    sources |= {f"weather.files[{number}]": source for number, source in enumerate(file.weather.files, 1)}
    sources |= {f"{measure.key}.hpxml": measure.table.hpxml for measure in measures}
    hashes |= {role: digest(source, folder) for role, source in sources.items() if source is not None}
    study = Study(
        name=file.name,
        units=system,
        weather=weather,
        typical=typical,
        meters=meters,
        fuels=fuels,
        simulator=simulator,
        precomputed=simulator if isinstance(simulator, PrecomputedRuns) else None,
        measures=measures,
        packages=packages,
        economics=economics,
        pricing=pricing,
        letterhead=letterhead,
        measurements=tuple(measurements),
        options=file.calibration,
        assumptions=assumptions,
        confirmed=tuple(file.confirm),
        hashes=hashes | pricing.hashes | dict(simulator.hashes),
        findings=(*findings, *simulator.findings, *_notes(file, measures, fuels, economics.prices)),
    )
    if study.precomputed and study.precomputed.returned:
        _check_design(study, study.precomputed)
    return study


def _billed(file: StudyFile, errors: Errors) -> list[str]:
    """The meters that have bills. A table with nothing but a price serves a fuel that a measure switches to."""
    billed = [fuel for fuel, table in file.bills.items() if table.file is not None]
    if errors.within("building.hpxml"):  # it has none
        return billed
    if not file.bills and not errors.within("bills"):
        errors.add("bills", 'this is missing. Add a table such as [bills.gas], with file = "…".')
    for fuel, table in file.bills.items():
        needs_file = not billed or table.model_fields_set - (PriceKeys.model_fields.keys() - {"unit"})
        if fuel not in billed and needs_file and not errors.within(f"bills.{fuel}.file"):
            errors.add(f"bills.{fuel}.file", 'this is missing. Add file = "…", the bills of this meter.')
    return billed


def _read_metering(
    file: StudyFile,
    billed: Sequence[str],
    folder: Path,
    simulator: Simulator | None,
    findings: list[Finding],
    errors: Errors,
) -> tuple[Weather | None, tuple[Weather, ...], dict[str, BilledMeter]]:
    """The billed weather, the typical years, and each meter's bills."""
    weather, typical, meters = None, tuple[Weather, ...](), {}
    if not errors.within("weather"):
        with errors.at("weather"):
            if file.weather is None:
                raise InputError(
                    'this is missing. Give --weather, or files = ["…"] under [weather]. `koh weather` fetches it.'
                )
            anywhere, needs_sun = errors.confirms("weather.typical"), not simulator or simulator.needs_sun
            weather, typical, found = read_site_weather(file.weather, folder, anywhere, needs_sun)
            findings += found
    for fuel in billed:
        if weather and not errors.within(f"bills.{fuel}"):
            with errors.at(f"bills.{fuel}"):
                solar, meant = bool(simulator and simulator.generates), errors.confirms(f"bills.{fuel}.solar")
                meters[fuel], found = read_meter(fuel, file.bills[fuel], weather, folder, solar, meant)
                findings += [replace(each, text=f"{fuel.capitalize()}: {each.text}", subject=fuel) for each in found]
    return weather, typical, meters


def _review(
    file: StudyFile,
    simulator: Simulator,
    measures: Sequence[Measure],
    billed: Sequence[str],
    bills: Mapping[str, pd.DataFrame],
    system: System,
    findings: list[Finding],
    errors: Errors,
) -> tuple[str, ...]:
    """Check the building at its priors' medians, before and after each measure, and return every meter in play."""
    priors = {key: one.value for key, one in simulator.parameters.items() if isinstance(one.value, Prior)}
    if not 1 <= len(priors) <= MAX_PARAMETERS:
        errors.add(
            "building",
            f"{len(priors)} keys have a prior, and 1 to {MAX_PARAMETERS} can be calibrated. Give what is uncertain as "
            "a prior, such as { uniform = [low, high] }, and the rest as numbers.",
        )
    middle, draws = (
        pd.DataFrame({key: centre(prior) for key, prior in own.items()}, index=[0])
        for own in (priors, uncertain_changes(measures))
    )
    fuels = [*billed, *(today := simulator.meters(simulator.apply(middle))), *file.building.meters]
    for fuel in (fuel for fuel in billed if today and fuel not in today):
        errors.add(
            f"bills.{fuel}",
            f"nothing in the building draws on this meter; it uses {', '.join(today)}. Rename the table, or give the "
            "building something that does, with heating_fuel, hot_water_fuel or, in a model of your own, outputs.",
        )
    for name, parts in retrofits(measures).items():
        if not any(errors.within(measure.key) for measure in parts):
            with errors.at(parts[0].key if len(parts) == 1 else f"measures, “{name}”"):
                fuels += simulator.meters(simulator.apply(middle, [measure.change(draws) for measure in parts]))
    if not today:  # the model cannot say, so a fuel that a measure names is taken to be a meter
        words = (value for measure in measures for value in measure.set.values() if isinstance(value, str))
        fuels += [word for word in words if word in file.bills or word == fuel_in(word)]
    findings += plausibility.check_building(simulator, simulator.apply(middle), bills, system, errors)
    findings += plausibility.check_measures(measures, simulator, draws, system, errors)
    return tuple(dict.fromkeys(fuels))


def _notes(
    file: StudyFile, measures: Sequence[Measure], fuels: Sequence[str], prices: Mapping[str, object]
) -> Iterator[Finding]:
    for measure in measures:
        if measure.table.package and not measure.in_package:
            text = f"{measure.name} is an alternative to an earlier measure, so it is not in the package."
            yield Finding("measure.alternative", text, subject=measure.name)
    for fuel in fuels:
        if fuel not in prices:
            text = (
                f"There is no price for {fuel}, so money is not stated where its use changes. Set bills.{fuel}.price."
            )
            yield Finding("economics.no_price", text, subject=fuel)
    for fuel in file.bills:
        if fuel not in fuels:
            yield Finding("economics.unused", f"Nothing uses {fuel}, so its price plays no part.", subject=fuel)


def _check_design(study: Study, runs: PrecomputedRuns) -> None:
    """Refuse outputs that were made for other fixed values or measures than the study now has."""
    pairs, year = runs.pairs([*study.priors, *uncertain_changes(study.measures)]), study.typical[0]
    for measures in [(), *study.retrofits.values()]:
        runs.simulate(study.cases(pairs, measures), year, dict.fromkeys(study.fuels, whole(year)))

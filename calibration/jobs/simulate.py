"""A year of a house as it is described, with no calibration."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from calibration.audit.periods import whole
from calibration.readers.weather import read_weather
from simulators.base import Energy
from simulators.building import simulation
from simulators.building.components import ELECTRICITY
from simulators.building.house import House
from simulators.building.hpxml import read_hpxml
from simulators.building.simulator import HouseSimulator
from simulators.errors import InputError
from simulators.findings import texts
from simulators.parameters import centre
from simulators.weather import Weather

FUELS = (ELECTRICITY, "gas", "oil", "propane", "wood")


@dataclass(frozen=True)
class SimulatedYear:
    """kWh a year.

    Attributes:
        kwh: The use of each fuel, before any generation.
        end_uses: By fuel, then by use.
        loads: The `heating` and `cooling` that the equipment delivers, duct losses included; empty for a model that is
            not the built-in one.
        not_modelled: What the description holds and the model leaves out.
        notes: What was assumed for want of a value.
    """

    kwh: dict[str, float]
    generation_kwh: float
    end_uses: dict[str, dict[str, float]]
    loads: dict[str, float]
    not_modelled: tuple[str, ...]
    notes: tuple[str, ...]


def simulate(source: str | Path, weather: str | Path | Weather | None = None) -> SimulatedYear:
    """Simulate an HPXML file or a study for a year. A prior that the study gives is taken at its median.

    Args:
        source: An HPXML file, or a study file or its folder.
        weather: A weather file, or a folder that holds the EPW file which the HPXML file names, perhaps with `.xz`
            added. A study's own typical year is the default.
    """
    if Path(source).is_dir() or Path(source).suffix.lower() == ".toml":
        return _study(Path(source), weather)
    home = read_hpxml(source)
    return _house(home.house, _years(weather, home.site.weather_file), texts(home.findings))


def _study(path: Path, weather: str | Path | Weather | None) -> SimulatedYear:
    from calibration.audit.study.loading import load_study  # slow to import, and not needed for HPXML

    study = load_study(path)
    model = study.simulator
    own = weather is None or (isinstance(weather, str | Path) and Path(weather).is_dir())
    years = study.typical if own else _years(weather, None)
    if isinstance(model, HouseSimulator):
        assert model.described is not None
        return _house(model.described, years, texts(model.findings))
    medians = {key: centre(study.parameters[key].value) for key in study.priors}
    case = model.apply(pd.DataFrame(medians, index=[0]))
    runs = [model.simulate(case, year, dict.fromkeys(study.fuels, whole(year))) for year in years]
    for reason in (reason for run in runs for reason in run.failures.values()):
        raise InputError(f"{path}: the model failed: {reason}")
    return _mean_year(runs, [sum(run.generation.values()) for run in runs], texts(model.findings))


def _house(house: House, years: tuple[Weather, ...], notes: tuple[str, ...]) -> SimulatedYear:
    runs = [simulation.simulate(house, year, whole(year)) for year in years]
    year = _mean_year(runs, [run.generation for run in runs], notes)
    return replace(year, loads=_mean([run.loads for run in runs]), not_modelled=tuple(house.not_modelled))


def _mean_year(runs: Sequence[Energy | simulation.Results], generation: list, notes: tuple[str, ...]) -> SimulatedYear:
    end_uses: dict[str, dict[str, float]] = {}
    for (fuel, use), kwh in _mean([run.end_uses for run in runs]).items():
        if kwh:
            end_uses.setdefault(fuel, {})[use] = kwh
    fuels = dict.fromkeys(FUELS, 0.0) | _mean([run.kwh for run in runs])
    return SimulatedYear(fuels, round(float(np.mean(generation)), 1), end_uses, {}, (), notes)


def _mean[K](years: list[dict[K, np.ndarray]]) -> dict[K, float]:
    return {key: round(float(np.mean([year[key] for year in years])), 1) for key in years[0]}


def _years(weather: str | Path | Weather | None, named: str | None) -> tuple[Weather, ...]:
    """The whole calendar years of the weather, or else its last 365 days."""
    if weather is None:
        raise InputError("There is no weather to run it on. Add --weather FILE; `koh weather` fetches one.")
    if isinstance(weather, Weather):
        return _split(weather)
    path = Path(weather)
    if path.is_dir():
        if named is None:
            raise InputError(f"The file names no EPW file to look for in {path}. Give a weather file, not a folder.")
        found = [file for file in (path / named, path / f"{named}.xz") if file.is_file()]
        if not found:
            raise InputError(f"{path} has no {named}, which the file names. Add it, or give another weather file.")
        path = found[0]
    return _read(path.resolve(), path.stat().st_mtime_ns if path.exists() else 0)


@lru_cache(maxsize=32)
def _read(path: Path, modified: int) -> tuple[Weather, ...]:
    """Many files share their weather, so it is read once."""
    return _split(read_weather(path, typical=True))


def _split(weather: Weather) -> tuple[Weather, ...]:
    if years := weather.years():
        return tuple(years)
    end = weather.end.floor("D")
    if (start := end - pd.Timedelta(days=365)) < weather.start:
        raise InputError("The weather covers less than a year. Give a whole one; `koh weather` fetches it.")
    year = weather.between(start, end)
    year.require(whole(year))
    return (year,)

"""A whole calendar year of weather for every run, since EnergyPlus derives figures from all of its weather file."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from simulators.errors import InputError
from simulators.external.energyplus.model import Model, objects
from simulators.weather import Weather

_YEARLY = ("SizingPeriod:WeatherFile*", "Foundation:Kiva", "Site:GroundTemperature:Undisturbed:FiniteDifference")
_GROUND_COUPLED = ("Construction:FfactorGroundFloor", "Construction:CfactorUndergroundWall")
_SOIL_DIFFUSIVITY = 0.056  # m² a day, of damp heavy soil
_DEPTHS = (0.5, 2, 4)  # m, as in published weather files


def needs_whole_year(model: Model) -> str | None:
    """The type of an object that reads the weather outside the run period, if the model has one."""
    kinds = [kind for kind, *_ in objects(model, *_YEARLY)]
    if "Site:GroundTemperature:FCfactorMethod" not in model:
        kinds += [kind for kind, *_ in objects(model, *_GROUND_COUPLED)]
    for kind, _, fields in objects(model, "Site:WaterMainsTemperature"):
        kinds += [kind] * (str(fields.get("calculation_method", "WeatherFile")).lower().endswith("weatherfile"))
    return next(iter(kinds), None)


def whole_year(weather: Weather, year: int, needed_by: str | None) -> Weather:
    """A calendar year. A day that the weather lacks is taken from the same date in the nearest year that has it.

    A date that no year has is refused if an object of the type `needed_by` would read it. Otherwise nothing reads it,
    and the nearest date stands in.
    """
    known, wanted = pd.date_range(*weather.covered), pd.date_range(f"{year}-01-01", f"{year}-12-31")
    theirs, ours = ((days.day_of_year - (days.is_leap_year & (days.month > 2))).to_numpy() for days in (known, wanted))
    apart = abs((ours[:, None] - theirs + 182) % 365 - 182)  # days round the calendar
    if needed_by and apart.min(axis=1).max() > 7:
        raise InputError(
            f"The model's {needed_by} reads a whole year of weather, but the weather runs only from "
            f"{known[0]:%Y-%m-%d} to {known[-1]:%Y-%m-%d}. Give twelve months of it; `koh weather` downloads them."
        )
    days_away = abs(wanted.to_numpy()[:, None] - known.to_numpy()) / np.timedelta64(1, "D")
    chosen = known[(apart * 1e6 + days_away).argmin(axis=1)]
    source = chosen.repeat(24) + pd.to_timedelta(np.tile(np.arange(24), len(wanted)), "h")
    hours = pd.date_range(wanted[0], periods=len(source), freq="h")
    return replace(weather, hourly=weather.hourly.loc[source].set_axis(hours), gaps=())


def write_weather(year: Weather, path: Path) -> None:
    """Write a whole year as an EPW file, with the extreme weeks and ground temperatures that its header should hold."""
    year.write_epw(path)
    daily = year.hourly["temp_air"].resample("D").mean()
    text = path.read_text("ascii").replace("TYPICAL/EXTREME PERIODS,0", _periods(daily, year.latitude < 0), 1)
    path.write_text(text.replace("GROUND TEMPERATURES,0", _ground_temperatures(daily), 1), "ascii")


def _periods(daily: pd.Series, southern: bool) -> str:
    """The hottest and coldest week, and each season's week nearest its mean, under the names that EnergyPlus seeks."""
    weekly = daily.rolling(7).mean().dropna()
    seasons = (pd.DatetimeIndex(weekly.index).month + 6 * southern) % 12 // 3
    weeks = [("Summer", "Max", "Extreme", weekly.idxmax()), ("Winter", "Min", "Extreme", weekly.idxmin())]
    for number, season in enumerate(("Winter", "Spring", "Summer", "Autumn")):
        own = weekly[seasons == number]
        weeks.append((season, "Average", "Typical", (own - own.mean()).abs().idxmin()))
    six_days = pd.Timedelta(days=6)
    entries = [
        f"{season} - Week Nearest {which} Temperature For Period,{kind},{last - six_days:%m/%d},{last:%m/%d}"
        for season, which, kind, last in weeks
    ]
    return ",".join([f"TYPICAL/EXTREME PERIODS,{len(entries)}", *entries])


def _ground_temperatures(daily: pd.Series) -> str:
    """Monthly means in undisturbed soil: the air's yearly wave, damped and delayed by conduction."""
    phase = np.exp(2j * np.pi * np.arange(len(daily)) / len(daily))
    wave, entries = 2 * np.mean(daily.to_numpy() / phase) * phase, []
    for depth in _DEPTHS:
        below = daily.mean() + (wave * np.exp(-(1 + 1j) * depth * np.sqrt(np.pi / 365 / _SOIL_DIFFUSIVITY))).real
        monthly = pd.Series(below, daily.index).resample("MS").mean()
        entries.append(f"{depth},,,," + ",".join(f"{value:.2f}" for value in monthly))
    return ",".join([f"GROUND TEMPERATURES,{len(entries)}", *entries])

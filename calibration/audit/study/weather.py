"""The `[weather]` table: the billed years, and the whole years for which savings are stated."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from calibration.audit.periods import DAY
from calibration.audit.study.errors import Errors
from calibration.audit.study.schema import WeatherTable
from calibration.audit.study.values import locate
from calibration.readers.weather import check_same_place, match_bias, read_weather
from calibration.readers.weather.site import MAX_DISTANCE, distance, position
from simulators.building.hpxml import Home
from simulators.errors import InputError
from simulators.findings import Finding
from simulators.weather import Weather


def read_site_weather(
    table: WeatherTable | None, folder: Path, home: Home | None, needs_sun: bool, errors: Errors
) -> tuple[Weather, tuple[Weather, ...]]:
    """The billed weather, and the typical years."""
    if table is None:
        raise InputError('this is missing. Give --weather, or files = ["…"] under [weather]. `koh weather` fetches it.')

    def read(sources: list[Any], typical: bool) -> Weather:
        if len(sources) == 1 and isinstance(sources[0], Weather):
            return sources[0]
        options = table.model_dump(exclude={"files", "typical"})
        return read_weather([locate(one, folder) for one in sources], **options, typical=typical, needs_sun=needs_sun)

    weather = read(table.files, typical=False)
    errors.findings += weather.findings
    places = [(table.latitude, table.longitude), *([(home.site.latitude, home.site.longitude)] if home else [])]
    if (far := max(distance(place, position(weather)) for place in places)) > MAX_DISTANCE:
        text = f"The weather is of a place {far:,.0f} km from the building. `koh weather` fetches the building's own."
        errors.fail("weather.files", Finding("weather.far_away", text))
    if table.typical is None:
        years = _whole_years(weather, "weather.files")
        span = f"{years[0].start:%B %Y} to {years[-1].end - DAY:%B %Y}"
        text = f"No typical year is given, so savings are for the mean year of the weather from {span}."
        errors.findings.append(Finding("weather.no_typical", text))
        return weather, years
    if isinstance(table.typical, Path) and all(isinstance(one, Path) and one == table.typical for one in table.files):
        return weather, _whole_years(weather, "weather.typical")
    typical = read([table.typical], typical=True)
    if not errors.confirms("weather.typical"):
        check_same_place(typical, weather)
    typical = match_bias(typical, weather)
    own = (one for one in typical.findings if one not in weather.findings)
    errors.findings += [replace(one, text=f"Typical year: {one.text}") for one in own]
    return weather, _whole_years(typical, "weather.typical")


def _whole_years(weather: Weather, key: str) -> tuple[Weather, ...]:
    """The calendar years, or else the last twelve months."""
    if years := weather.years():
        return tuple(years)
    end = weather.covered[1] + DAY
    start = end - pd.DateOffset(years=1)
    if start < weather.start or weather.between(start, end).gaps:
        raise InputError(
            f"{key} holds no whole year, and savings are stated for a year. Give a year of weather as "
            "weather.typical, or download whole years with `koh weather`."
        )
    return (weather.between(start, end),)

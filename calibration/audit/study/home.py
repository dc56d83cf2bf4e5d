"""What an HPXML file gives a study besides the house: its bills, and the position for a table of weather."""

from collections.abc import Iterator, Mapping

from calibration.audit.study.errors import Errors
from calibration.audit.study.schema import BillsTable, StudyFile, WeatherTable
from calibration.bills import bills_from_periods
from calibration.readers.weather import distance, locate_postcode
from simulators.building.hpxml import Home
from simulators.errors import InputError
from simulators.findings import Finding
from simulators.weather import Weather

MAX_DISTANCE = 300.0
"""km between a home and its weather."""


def with_home(file: StudyFile, home: Home, errors: Errors) -> StudyFile:
    """The study's tables, with the home's own bills if they name no file, and its position if they give none."""
    weather = file.weather and _placed(file.weather, home)
    if any(table.file is not None for table in file.bills.values()) or errors.within("bills"):
        return file.model_copy(update={"weather": weather})
    return file.model_copy(update={"weather": weather, "bills": _billed(file.bills, home, errors)})


def check_place(home: Home, weather: Weather) -> Iterator[Finding]:
    """Weather from far away. A postcode may be a placeholder, so only a stated position counts."""
    site = home.site
    if site.latitude is not None and site.longitude is not None:
        far = distance((site.latitude, site.longitude), (weather.latitude, weather.longitude))
        if far > MAX_DISTANCE:
            text = f"The weather is of a place {far:,.0f} km from the home. `koh weather` fetches the home's own."
            yield Finding("weather.far_away", text, "warning")


def _placed(table: WeatherTable, home: Home) -> WeatherTable:
    site = home.site
    if table.latitude is not None:
        return table
    position = {"latitude": site.latitude, "longitude": site.longitude}
    if site.latitude is None and site.postcode:
        try:
            place = locate_postcode(site.postcode)
            position = {"latitude": place.latitude, "longitude": place.longitude}
        except InputError:  # the weather may state its own position, and is refused if it does not
            return table
    return table.model_copy(update=position | {"altitude": site.altitude if table.altitude is None else table.altitude})


def _billed(tables: Mapping[str, BillsTable], home: Home, errors: Errors) -> dict[str, BillsTable]:
    billed = {}
    with errors.at("building.hpxml"):
        for fuel, rows in home.bills.items():
            table = tables.get(fuel, BillsTable())
            if rows["amount"].fillna(0).any():  # programs write a year of zeros for a fuel that the home lacks
                options = {"solar": table.solar or bool(home.house.solar), "calorific_value": table.calorific_value}
                record = bills_from_periods(rows, fuel, "building.hpxml", **options)  # type: ignore[arg-type]
                billed[fuel] = table.model_copy(update={"file": record})
        if not billed:
            raise InputError('it holds no bills. Add them to the study, as [bills.gas] with file = "…".')
    return billed | {fuel: table for fuel, table in tables.items() if fuel not in billed}

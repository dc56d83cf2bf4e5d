"""What an HPXML file gives a study besides the house: its bills, and the position for a table of weather."""

from collections.abc import Mapping
from contextlib import suppress

from calibration.audit.study.errors import Errors
from calibration.audit.study.schema import BillsTable, StudyFile, WeatherTable
from calibration.bills import bills_from_periods
from calibration.readers.weather.site import locate_postcode
from simulators.building.hpxml import Home
from simulators.errors import InputError


def with_home(file: StudyFile, home: Home, errors: Errors) -> StudyFile:
    """The study's tables, with the home's own bills if they name no file, and its position if they give none."""
    weather = file.weather and _placed(file.weather, home)
    if any(table.file is not None for table in file.bills.values()) or errors.within("bills"):
        return file.model_copy(update={"weather": weather})
    return file.model_copy(update={"weather": weather, "bills": _billed(file.bills, home, errors)})


def _placed(table: WeatherTable, home: Home) -> WeatherTable:
    if table.latitude is not None:
        return table
    site = home.site
    north, east, altitude = site.latitude, site.longitude, site.altitude if table.altitude is None else table.altitude
    if north is None and site.postcode:
        with suppress(InputError):  # the weather may state its own position, and is refused if it does not
            north, east, *_ = locate_postcode(site.postcode)
    return table.model_copy(update={"latitude": north, "longitude": east, "altitude": altitude})


def _billed(tables: Mapping[str, BillsTable], home: Home, errors: Errors) -> dict[str, BillsTable]:
    billed = {}
    with errors.at("building.hpxml"):
        for fuel, rows in home.bills.items():
            table = tables.get(fuel, BillsTable())
            if rows["amount"].fillna(0).any():  # programs write a year of zeros for a fuel that the home lacks
                solar, content = table.solar or bool(home.house.solar), table.calorific_value
                record = bills_from_periods(rows, fuel, "building.hpxml", solar=solar, calorific_value=content)
                billed[fuel] = table.model_copy(update={"file": record})
        if not billed:
            raise InputError('it holds no bills. Add them to the study, as [bills.gas] with file = "…".')
    return billed | {fuel: table for fuel, table in tables.items() if fuel not in billed}

"""EnergyPlus weather files.

pvlib reads them too, but takes a name that starts with "http" for an address, and cannot say which row is wrong.
"""

import csv
import io
import re

import numpy as np
import pandas as pd

from calibration.readers.columns import Table, cell_error, numbers
from calibration.readers.files import MAX_ROWS, check_limit
from calibration.readers.weather.observations import Observations
from calibration.readers.weather.site import LIMITS
from simulators.errors import InputError
from simulators.weather import EPW_FIELDS

_FIELDS = {"year": 0, "month": 1, "day": 2, "hour": 3} | EPW_FIELDS
_FIRST_ROW = re.compile(r'^ *"?\d{4}"? *[,;\t]', re.MULTILINE)
_LOCATION = re.compile(r'^\W{0,3}location"? *([,;\t])(.*)', re.IGNORECASE | re.MULTILINE)
_TYPICAL = re.compile(r"(?i)\b(tmy\w*|iwec\w*|cwec\w*|wyec\w*|try|typical year)\b")


def is_epw(text: str) -> bool:
    """Whether a file starts as an EPW file does."""
    head = text[:40_000].upper()
    return "LOCATION" in head and "DATA PERIODS" in head


def read_epw(text: str, source: str, typical: bool) -> Observations:
    """Read the text of an EPW file. Its rows give their own dates, whatever its header says of leap years."""
    check_limit(source, text.count("\n"), MAX_ROWS, "rows")
    location, first = _LOCATION.search(text), _FIRST_ROW.search(text)
    if location is None or first is None:
        raise InputError(f"{source}: this EPW file has no rows of weather. Download it again.")
    separator = location[1]
    table = _rows(text[first.start() :], separator, source)
    table.index += text.count("\n", 0, first.start()) + 1
    table = Table.of(table.dropna(how="all"), source)
    year, month, day, hour = (numbers(table, name) for name in ("year", "month", "day", "hour"))
    days = pd.to_datetime(pd.DataFrame({"year": year, "month": month, "day": day}).clip(0, 9999), errors="coerce")
    if (wrong := ~days.dt.year.between(1900, 2199)).any():
        raise cell_error(table, "day", wrong, "does not make a date with its year and month. Correct the row.")
    if (wrong := ~np.isin(hour, range(1, 25))).any():
        raise cell_error(table, "hour", wrong, "is not an hour from 1 to 24. Correct the row.")
    starts = pd.DatetimeIndex(days + (hour - 1).astype("timedelta64[h]"))  # hour 1 ends at 01:00
    values = pd.DataFrame({name: numbers(table, name, missing=True) for name in EPW_FIELDS}, starts)
    part = Observations(values, source, site=_site(location[2], separator, source))
    if not typical and (kind := _TYPICAL.search(" ".join(location[2].split(separator)[3:4]))):
        return part.noted(
            "weather.typical_year",
            f"The weather dated {year[0]:.0f} calls itself a typical year ({kind[1][:10]}). It was taken as that "
            "year's weather; if the bills saw other weather, the results are off.",
        )
    return part


def _rows(text: str, separator: str, source: str) -> pd.DataFrame:
    try:
        table = pd.read_csv(
            io.BytesIO(text.encode()),
            sep=separator,
            decimal="," if separator == ";" and "," in text[:1000] else ".",
            header=None,
            usecols=list(_FIELDS.values()),
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        )
    except ValueError:
        raise InputError(
            f"{source}: the rows of this EPW file are cut short or hold a stray quotation mark. Download it again."
        ) from None
    return table.rename(columns={place: name for name, place in _FIELDS.items()})


def _site(location: str, separator: str, source: str) -> dict[str, float]:
    """The four numbers that end the line. Some files leave out a name before them, or add a climate class after."""
    cells = [cell.strip().replace(",", ".") for cell in next(csv.reader([location[:2000]], delimiter=separator), [])]
    numeric = [cell if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)", cell) else "" for cell in cells]
    while numeric and not numeric[-1]:
        numeric.pop()
    found = numeric[5:9] if len(numeric) >= 9 and all(numeric[5:9]) else numeric[-4:]
    site = dict(zip(("latitude", "longitude", "utc_offset", "altitude"), map(float, filter(None, found)), strict=False))
    if len(site) < 4 or not all(abs(value) <= LIMITS[name] for name, value in site.items()):
        raise InputError(
            f"{source}: the LOCATION line must end in latitude, longitude, time zone and altitude. Correct it."
        )
    return site

"""From a download of any format to the readings of the meters asked for."""

import re

import pandas as pd

from calibration.bills.flows import SOLAR_REMEDY
from calibration.bills.greenbutton import green_button_meters
from calibration.bills.hpxml import hpxml_meters
from calibration.bills.meters import Options, Readings, choose
from calibration.bills.tables.nem12 import is_nem12, nem12_table
from calibration.bills.tables.sheets import sheet_meters
from calibration.bills.tables.wide import long_form
from calibration.readers.clocks import DAY
from calibration.readers.files import Source, read_source
from calibration.readers.grids import read_grids
from calibration.readers.tables import tables_in
from simulators.errors import InputError


def read_meters(path: Source, options: Options, finest: bool = False) -> dict[int, Readings]:
    """The readings of each meter that fits the options, by its number in the file.

    Where a file has both bills and finer readings, `finest` takes the readings even if they cover less time.
    """
    content, source = read_source(path, private=True)
    if isinstance(content, str) and re.match(r"\s*<", content) and not isinstance(path, pd.DataFrame):
        if re.search(r"<(\w+:)?HPXML[\s>]", content[:20_000]):
            return choose(hpxml_meters(path, source, options), options, source)
        meters = green_button_meters(content, source, options, finest)
    else:
        grids = (nem12_table(grid) if is_nem12(grid) else long_form(grid) for grid in read_grids(content, source))
        meters = sheet_meters(tables_in(grids, source), options)
    chosen = choose(meters, options, source)
    for readings in chosen.values():
        _refuse_negative(readings)
    return chosen


def _refuse_negative(readings: Readings) -> None:
    """Only a read that takes back part of the estimates just before it may be negative."""
    if readings.net or not (readings.rows["kwh"] < 0).any():
        return
    rows = readings.rows.drop_duplicates().sort_values("start")
    follows_estimate = rows["estimated"].shift(fill_value=False) & (rows["start"] <= rows["end"].shift() + DAY)
    settled = rows["kwh"].groupby((~follows_estimate).cumsum()).transform("sum")
    if (wrong := (rows["kwh"] < 0) & (~follows_estimate | (settled < 0))).any():
        raise InputError(
            f"{readings.source}, row {wrong.idxmax():.0f}: the use is negative. If this corrects an earlier bill, "
            f"enter the two as one. {SOLAR_REMEDY}"
        )

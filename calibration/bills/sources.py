"""From a download of any format to the readings of the meters asked for."""

import re
from dataclasses import replace

import pandas as pd

from calibration.bills.greenbutton import green_button_meters, is_xml
from calibration.bills.meters import Options, Readings, choose
from calibration.bills.sheets import sheet_meters
from calibration.bills.units import fuel_in
from calibration.readers.files import Source, read_source
from calibration.readers.tables import read_tables
from simulators.errors import InputError


def read_meters(path: Source, options: Options) -> dict[int, tuple[str | None, Readings]]:
    """The fuel and the readings of each meter that fits the options, by its number in the file."""
    content, source = read_source(path)
    source = re.sub(r"\d{7,}(?=[^/\\]*$)", "…", source)  # downloads are often named after the account
    if is_xml(content):
        meters = green_button_meters(content, source, options)
    else:
        meters = sheet_meters(read_tables(content, source), options)
    chosen = choose(meters, options, source)
    for number, (fuel, readings) in chosen.items():
        if options.solar and (fuel or fuel_in(options.fuel or "")) in (None, "electricity"):
            chosen[number] = fuel, replace(readings, net=True)
        else:
            _refuse_negative(readings)
    return chosen


def _refuse_negative(readings: Readings) -> None:
    """Only a read that takes back part of the estimates just before it may be negative."""
    if not (readings.rows["kwh"] < 0).any():
        return
    rows = readings.rows.drop_duplicates().sort_values("start")
    follows_estimate = rows["estimated"].shift(fill_value=False) & (
        rows["start"] <= rows["end"].shift() + pd.Timedelta(days=1)
    )
    settled = rows["kwh"].groupby((~follows_estimate).cumsum().to_numpy()).transform("sum")
    wrong = rows[(rows["kwh"] < 0).to_numpy() & (~follows_estimate.to_numpy() | (settled < 0).to_numpy())]
    if len(wrong):
        raise InputError(
            f"{readings.source}, row {wrong.index[0]}: the use is negative. If the meter is net of solar panels, it "
            "does not show the building's use: add the generation back. If this corrects an earlier bill, enter the "
            "two as one."
        )

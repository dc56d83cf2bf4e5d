"""Damaged files end in a result or in a message, never in a traceback."""

import random
import re

import numpy as np
import pytest

from calibration.bills import prepare_bills, read_bills, read_intervals
from calibration.readers.series import read_series
from calibration.readers.weather import read_weather
from simulators.errors import InputError
from tests.readers.samples import epw, green_button, hours, saved, sheet_xml, workbook

PIECES = ["", " ", ",", ";", "\n", '"', "-1", "0", "1e999", "9" * 30, "NaN", "1,5", "Total", "é", "<", "12:00", "Z"]
PIECES += ["31/12/2021", "1900-01-01", "2199-12-31", "Jan", "kWh", "date", "end", "days", "meter", "estimated", "45000"]
HOURLY = "time,Temp (C),kWh\n" + "".join(f"{t},{t.hour / 2},{t.day}\n" for t in hours("2021-03-20", "2021-03-22"))
BILLS = "Account,987654321\n\nType,Start,End,Days,Usage,Units,Notes\n" + "".join(
    f"Gas,{m}/15/2021,{m + 1}/14/2021,30,{m}0.5,therms,{'estimated' * (m == 2)}\n" for m in range(1, 6)
)
SITE = "Latitude,40\nLongitude,-90\nElevation,9\nTime zone,0\n\nYEAR,MO,DY,HR,T2M (C),GHI\n" + "".join(
    f"{t:%Y,%m,%d,%H},{t.hour % 7},{60 * (t.hour > 14)}\n" for t in hours("2021-03-20", "2021-03-21")
)
READS = "Meter,Read date,Reading (ccf)\n" + "".join(f"A,2021-0{m}-15,{m}00\n" for m in range(1, 6))
FEED = green_button((1, "<e:uom>169</e:uom>", [(f"2021-0{m}-01", 28 * 86400, m) for m in (1, 2, 3)]), offset=-18000)
CHANNELS = "Date,Time,Flow,Value,Unit\n" + "".join(
    f"{t:%d/%m/%Y,%H:%M},{flow},{t.hour % 5},kWh\n"
    for t in hours("2021-03-20", "2021-03-21")
    for flow in ("Import", "Export")
)
TOTAL = "time,Gas (m3)\n" + "".join(
    f"{t},{900 + n + n % 2 / 2}\n" for n, t in enumerate(hours("2021-03-20", "2021-03-22"))
)
WIDE = (
    "Date,Unit," + ",".join(f"{h}:00" for h in range(24)) + "".join(f"\n2021-03-2{d},kWh" + ",1.5" * 24 for d in (0, 1))
)
NEM12 = "100,NEM12\n200,1,E1,E1,E1,N1,1,KWH,60,\n300,20210320" + ",1.5" * 24 + ",V,,,\n400,1,24,A,,\n900"
SHEET = sheet_xml([["Month", "kWh"], ["Jan 2021", 5], ["Feb 2021", 6.5]])


def bills(path):
    return prepare_bills(read_bills(path), "gas").used["kwh"]


CASES = {
    "bills": (BILLS, bills),
    "reads": (READS, bills),
    "feed": (FEED, bills),
    "sheet": (SHEET, bills),
    "intervals": (HOURLY, lambda path: read_intervals(path)["kwh"]),
    "channels": (CHANNELS, lambda path: read_bills(path, solar=True)["kwh"]),
    "total": (TOTAL, bills),
    "wide": (WIDE, bills),
    "nem12": (NEM12, bills),
    "series": (HOURLY, lambda path: read_series(path, "time", ["kWh"]).values.index),
    "station": (HOURLY, lambda path: read_weather(path, latitude=40, altitude=0).hourly),
    "site": (SITE, lambda path: read_weather(path).hourly),
    "epw": (epw(hours("2021-01-01", "2021-01-02")), lambda path: read_weather(path).hourly),
}


def damaged(text, rng):
    parts = re.split(r"([,\n<>/ -])", text)
    for _ in range(rng.choice([1, 1, 2, 5])):
        place = rng.randrange(len(parts) if rng.random() < 0.7 else min(len(parts), 40))
        parts[place : place + rng.choice([0, 1, 1, 1, 3, 30])] = [rng.choice(PIECES if rng.random() < 0.8 else parts)]
    return "".join(parts)


def check(folder, case, seed):
    text, read = CASES[case]
    text = damaged(text, random.Random(seed))
    try:
        result = read(workbook(folder, text) if case == "sheet" else saved(folder, text))
    except InputError as error:
        assert "987654321" not in str(error)
    else:
        assert np.isfinite(np.asarray(result)).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", CASES)
def test_damaged_files(tmp_path, case):
    for seed in range(4):
        check(tmp_path, case, seed)

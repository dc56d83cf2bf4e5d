"""The readers: CPU time by size, refusals under a 2 GB cap, and the error of estimated weather.

python benchmarks/readers.py --data FOLDER
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pvlib

from calibration.bills import prepare_bills, read_bills, read_intervals
from calibration.readers.series import read_series
from calibration.readers.tables import read_table
from calibration.readers.weather import read_weather, reading

HEATING_MONTHS = [10, 11, 12, 1, 2, 3, 4]


def speed(data: Path, folder: Path) -> None:
    rng = np.random.default_rng(0)

    def written(name: str, frame: pd.DataFrame) -> Path:
        frame.to_csv(folder / name, index=False, float_format="%.6g")
        return folder / name

    def series(rows: int, step: str) -> pd.DataFrame:
        return pd.DataFrame({"time": pd.date_range("2020-01-01", periods=rows, freq=step), "kWh": rng.random(rows)})

    runs = written("runs.csv", pd.DataFrame(rng.random((36_000, 24))).add_prefix("x"))
    meter, log = written("meter.csv", series(35_040, "15min")), written("log.csv", series(1_000_000, "min"))
    hours = pd.date_range("2014-01-01", "2024-12-31 23:00", freq="h")
    example = read_weather(data / "weather/chicago_2013.epw").hourly.drop(
        columns=["wind_direction", "relative_humidity"]
    )
    names = ["Temperature (C)", "Dew point (C)", "Pressure (Pa)", "Infrared", "GHI", "DNI", "DHI", "Wind speed (m/s)"]
    rows = example[["temp_air", "temp_dew", "pressure", "ghi_infrared", "ghi", "dni", "dhi", "wind_speed"]].to_numpy()
    download = written("weather.csv", pd.DataFrame(np.resize(rows, (len(hours), 8)), columns=names).assign(time=hours))
    days = pd.DataFrame(rng.random((366, 96)), columns=[f"kWh {n // 4}:{n % 4 * 15:02}" for n in range(96)])
    wide = written("wide.csv", days.assign(date=pd.date_range("2020-01-01", periods=366)))
    years = [data / f"weather/golden_{year}.epw" for year in (2012, 2013)]
    station, workbook = (
        data / "massachusetts/temperature.csv",
        data / "bill_formats/ESPM_BPS_Sample_Meter_Readings.xlsx",
    )
    jobs = {
        "24 bills, read and prepared": lambda: prepare_bills(read_bills(data / "homes/home_000/gas.csv"), "gas"),
        "One of 17 meters in a workbook": lambda: read_bills(workbook, meter=1),
        "Two EPW years": lambda: read_weather(years),
        "12 years of daily temperatures": lambda: read_weather(station, "KBED", "F", 42.5, -71.3),
        "11 years of hourly weather": lambda: read_weather(download, latitude=42, longitude=-88),
        "A year of quarter hours": lambda: read_intervals(meter),
        "The same, with a row a day": lambda: read_intervals(wide),
        "36,000 rows of 24 numbers": lambda: read_table(runs),
        "A million logger rows": lambda: read_series(log, "time", ["kWh"]),
    }
    for name, job in jobs.items():
        seconds = []
        for _ in range(3):
            reading._weather.cache_clear()
            start = time.process_time()
            job()
            seconds.append(time.process_time() - start)
        print(f"{name:34} {np.median(seconds):6.2f} CPU s")


def limits(data: Path, folder: Path) -> None:
    def workbook(rows: bytes) -> bytes:
        with (
            zipfile.ZipFile(data / "bill_formats/example-pm-monthly-meter-usage.xlsx") as model,
            zipfile.ZipFile(folder / "made.xlsx", "w", zipfile.ZIP_DEFLATED) as made,
        ):
            for name in model.namelist():
                sheet = b"<worksheet><sheetData>%b</sheetData></worksheet>" % rows
                made.writestr(name, sheet if name.endswith("sheet1.xml") else model.read(name))
        return (folder / "made.xlsx").read_bytes()

    corners = b'<row r="1"><c r="A1"><v>1</v></c></row><row r="1048576"><c r="XFD1048576"><v>1</v></c></row>'
    files = {
        "101 MB": lambda: b"1" * 101_000_000,
        "20 million rows": lambda: b"a,b\n" + b"1,2\n" * 20_000_000,
        "40 million columns": lambda: b"a," * 40_000_000,
        "40 million cells": lambda: (b"1," * 999 + b"1\n") * 40_000,
        "A workbook that unpacks to 200 MB": lambda: workbook(b" " * 200_000_000),
        "A workbook with a cell in each corner": lambda: workbook(corners),
        "20 million XML tags": lambda: b"<feed>" + b"<a/>" * 20_000_000 + b"</feed>",
    }
    for name, content in files.items():
        (folder / "large").write_bytes(content())
        before = os.times()
        done = subprocess.run(
            [Path(sys.executable).with_name("koh"), "bills", "large"],
            cwd=folder,
            capture_output=True,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9, 2 * 10**9)),
        )
        seconds = sum(os.times()[2:4]) - sum(before[2:4])
        print(f"{name:38} {seconds:4.1f} CPU s, exit {done.returncode}: {done.stderr.strip()[-130:]}")


def estimates(data: Path) -> None:
    """Weather estimated from daily temperatures over the file's own, October to April."""
    rows = {}
    for path in sorted((data / "weather").glob("*.epw")):
        true = read_weather(path, typical=True)
        days = true.hourly["temp_air"].resample("D").agg(["mean", "min", "max"]).add_prefix("temp ")
        for given, table in {"mean": days[["temp mean"]], "mean, min, max": days}.items():
            estimated = read_weather(table, None, "C", true.latitude, true.longitude)
            rows[given, path.stem] = _winter(estimated) / _winter(true)
    print(pd.DataFrame(rows).T.sort_index().round(2).to_string())


def _winter(weather) -> pd.Series:
    hourly = weather.hourly[weather.hourly.index.month.isin(HEATING_MONTHS)]
    utc = hourly.index + pd.Timedelta(hours=0.5 - weather.utc_offset)
    sun = pvlib.solarposition.ephemeris(utc, weather.latitude, weather.longitude).set_axis(hourly.index)
    wall = pvlib.irradiance.get_total_irradiance(
        90, 180, sun["zenith"], sun["azimuth"], hourly["dni"], hourly["ghi"], hourly["dhi"]
    )
    return hourly[["ghi", "ghi_infrared", "pressure"]].assign(south_wall=wall["poa_global"]).mean()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, default=os.environ.get("KOH_DATA"), required="KOH_DATA" not in os.environ)
    data = parser.parse_args().data.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        speed(data, Path(scratch))
        limits(data, Path(scratch))
    estimates(data)

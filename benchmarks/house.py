"""The whole-house model beside EnergyPlus on the same HPXML files, with nothing calibrated; and its speed.

    python benchmarks/house.py --data FOLDER [--worst N]

An error is a share of EnergyPlus's figure, or of 2,000 kWh if that is larger. `fuels` adds up the errors of all fuels.
`changes` compares what it saves to go from one file to another, where that is at least 500 kWh.
"""

import argparse
import os
import time
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from calibration.readers.weather import read_weather
from simulators.building.house import House
from simulators.building.hpxml import read_hpxml
from simulators.building.simulation import simulate
from simulators.weather import Weather

FUELS, LOADS = ["electricity", "gas", "oil", "propane", "wood"], ["heating_load", "cooling_load"]
MIN_LOAD, MIN_CHANGE = 2000, 500  # kWh a year
BATCH = 1024


@cache
def weather_of(file: Path) -> Weather:
    return read_weather([file], typical=True)


def load(folder: Path, file: str) -> tuple[House, Weather, np.ndarray]:
    home = read_hpxml(folder / file)
    weather = weather_of(folder / "weather" / f"{home.site.weather_file}.xz")
    return home.house, weather, np.array([[weather.start, weather.end]], dtype="datetime64[s]")


def yearly(folder: Path, file: str) -> dict[str, float]:
    found = simulate(*load(folder, file))
    kwh = found.kwh | {f"{name}_load": each for name, each in found.loads.items()}
    return {name: kwh[name].item() if name in kwh else 0.0 for name in FUELS + LOADS}


def errors(folder: Path) -> pd.DataFrame:
    """Signed errors, a row a file."""
    theirs = pd.read_csv(folder / "energyplus.csv", index_col="file").query("set != 'rare'")
    ours = pd.DataFrame([yearly(folder, file) for file in theirs.index], theirs.index)
    ours = ours.where(theirs[FUELS + LOADS].notna())
    found = (ours[LOADS] - theirs[LOADS]) / theirs[LOADS].clip(lower=MIN_LOAD)
    found["fuels"] = (ours[FUELS] - theirs[FUELS]).abs().sum(axis=1, min_count=1) / theirs[FUELS].sum(axis=1)
    # The standard's houses have no equipment, so their changes are in the loads.
    totals = (each[FUELS].sum(axis=1, min_count=1).fillna(each[LOADS].sum(axis=1)) for each in (ours, theirs))
    our_saving, saving = (theirs["before"].map(total) - total for total in totals)
    found["changes"] = ((our_saving - saving) / saving.abs()).where(saving.abs() >= MIN_CHANGE)
    return found.assign(set=theirs["set"])


def varied(house: House) -> House:
    """A batch that differs as a calibration's draws do: each kind of part by a factor of its own."""
    rng = np.random.default_rng(0)

    def scaled(parts: tuple[Any, ...], *names: str) -> tuple[Any, ...]:
        factors = {name: rng.lognormal(0, 0.1, BATCH) for name in names}
        return tuple(replace(part, **{name: k * getattr(part, name) for name, k in factors.items()}) for part in parts)

    return replace(
        house,
        surfaces=scaled(house.surfaces, "u_value"),
        windows=scaled(house.windows, "u_value", "shgc"),
        slabs=scaled(house.slabs, "loss_factor"),
        foundation_walls=scaled(house.foundation_walls, "loss_factor"),
        leakage=scaled((house.leakage,), "flow50", "air_changes")[0],
        distributions=scaled(house.distributions, "supply_leak25", "supply_leak_share"),
        heating=scaled(house.heating, "efficiency"),
        cooling=scaled(house.cooling, "efficiency"),
        thermostat=scaled((house.thermostat,), "heating", "cooling")[0],
        loads=tuple(each for part in house.loads for each in scaled((part,), "power")),
    )


def milliseconds(folder: Path, file: str) -> float:
    """CPU time for a year of one house in a batch."""
    house, weather, year = load(folder, file)
    simulate(house, weather, year)
    batch, start = varied(house), time.process_time()
    simulate(batch, weather, year)
    return 1000 * (time.process_time() - start) / BATCH


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, default=os.environ.get("KOH_DATA"), required="KOH_DATA" not in os.environ)
    parser.add_argument("--worst", type=int, default=0, help="also list this many files with the largest errors")
    options = parser.parse_args()
    table = errors(options.data / "hpxml")
    sizes = 100 * table.drop(columns="set").abs()
    print(f"Error, %\n{sizes.groupby(table['set']).quantile([0.5, 0.9]).round(1).to_string(na_rep='')}\n")  # type: ignore[arg-type]
    if options.worst:
        print(table.loc[sizes.max(axis=1).nlargest(options.worst).index].round(2).to_string(), end="\n\n")
    times = [milliseconds(options.data / "hpxml", file) for file in table.query("set == 'homes'").index]
    print(
        f"CPU ms a year in batches of {BATCH}: median {np.median(times):.2f}, from {min(times):.2f} to {max(times):.2f}"
    )

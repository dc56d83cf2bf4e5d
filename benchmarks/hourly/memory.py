"""Peak memory and CPU time of a study on five years of simulated hourly gas readings, report included (Linux).

python benchmarks/hourly/memory.py --data FOLDER --out FOLDER [--years 5]
"""

import argparse
import os
import resource
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import calibration as koh

PRIORS = {
    "wall_u": [0.3, 1.5],
    "roof_u": [0.15, 0.8],
    "floor_u": [0.2, 0.8],
    "window_u": [1.5, 4],
    "infiltration": [0.2, 1.2],
}
PRIORS |= {"heating_setpoint": [18, 23], "heating_efficiency": [0.7, 0.95], "internal_gains": [2, 7]}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--data", type=Path, default=os.environ.get("KOH_DATA"), required="KOH_DATA" not in os.environ)
parser.add_argument("--out", type=Path, required=True)
parser.add_argument("--years", type=int, default=5)
given = parser.parse_args()

year, rng = koh.read_weather(given.data / "weather" / "chicago_2013.epw"), np.random.default_rng(0)
times = pd.date_range("2013-01-01", periods=8760 * given.years, freq="h")
hourly = year.hourly.iloc[np.arange(len(times)) % 8760].set_axis(times)
use = 0.4 + 0.25 * (16 - hourly["temp_air"].ewm(halflife=4).mean() - 0.01 * hourly["ghi"]).clip(0)
study = {
    "weather": {"files": [replace(year, hourly=hourly)]},
    "bills": {
        "gas": {"file": pd.DataFrame({"time": times, "kwh": use.to_numpy() * rng.lognormal(0, 0.15, len(times))})}
    },
    "building": {"floor_area": 120} | {name: {"uniform": ends} for name, ends in PRIORS.items()},
    "measures": [{"name": "Walls", "scale": {"wall_u": 0.5}}],
}
koh.run_study(study, given.out)
used = resource.getrusage(resource.RUSAGE_SELF)
print(f"{len(times):,} hours: {used.ru_maxrss / 1e6:.2f} GB at the peak, {used.ru_utime + used.ru_stime:.0f} CPU s")

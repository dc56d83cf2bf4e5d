"""Time whole commands, reports included, against importing the libraries that they stand on.

    python benchmarks/commands.py --data FOLDER [--repeats 3] [--homes 6]

Run it on an idle Linux or macOS machine. The one-meter audit is a simulated home with 24 bills, the whole house is the
demo's, and `koh calibrate` is on the entrance building. A first run has empty caches. A portfolio's cost for each home
is the CPU time that `--homes` more houses add to a portfolio of one, on one worker.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from importlib.resources import as_file
from pathlib import Path

import pandas as pd

from calibration.jobs.example import EXAMPLE

MORE_MEASURES = {
    "Windows": ('windows.u_value = "1.6 W/m2K"', 9000),
    "Setback": ('thermostat.setback = "6 F"', 250),
    "Air conditioner": ('air_conditioner.efficiency = "16 SEER2"', 5500),
    "Water heater": ('water_heater.type = "heat pump"', 2800),
    "Solar panels": ('solar.power = "5 kW"', 14000),
}
GOALS = {
    "one meter": 2.0,
    "whole house": 2.5,
    "whole house, 10 measures": 3.5,
    "one meter, first run": 8,
    "whole house, first run": 8,
}


def measure(command, **environment):
    start = time.perf_counter()
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(command, env=os.environ | environment, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            output.seek(0)
            raise SystemExit(f"{command} failed:\n{output.read().decode()}")
    peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return {"wall s": time.perf_counter() - start, "CPU s": usage.ru_utime + usage.ru_stime, "peak MB": peak}


def write_houses(folder, tariff):
    """The demo's house with three measures and flat prices, and with ten, a tariff by the hour and a budget."""
    with as_file(EXAMPLE) as example:
        for name in ("home.xml", "weather.epw.xz"):
            shutil.copy(example / name, folder)
        head, *measures = (example / "house.toml").read_text().partition("[economics]")[0].split("[[measures]]")
    measures += [
        f'\nname = "{name}"\nset = {{ {change} }}\ncost = {cost}\n' for name, (change, cost) in MORE_MEASURES.items()
    ]
    head = head.partition("[bills.gas]")[0] + "[bills.gas]\nprice = 0.046\n[bills.electricity]\n"
    plain, full = folder / "plain.toml", folder / "full.toml"
    plain.write_text("[[measures]]".join([head + "price = 0.16\n", *measures[:3]]))
    priced = head + f"tariff = {json.dumps(str(tariff.resolve()))}\n"
    full.write_text("[[measures]]".join([priced, *measures]) + "[economics]\nbudget = 15000\n")
    return plain, full


def portfolio_cpu(study, homes):
    """CPU seconds of a portfolio of so many copies, whose worker is counted because it is waited for."""
    folder = study.parent
    copies = [folder / f"copy-{number}.toml" for number in range(homes)]
    for copy in copies:
        copy.write_text(study.read_text().replace("Example ranch house", copy.stem))
    command = [Path(sys.executable).with_name("koh"), "portfolio", *copies, "--workers", "1"]
    return measure([*command, "--out", folder / f"portfolio-{homes}"])["CPU s"]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, default=os.environ.get("KOH_DATA"), required="KOH_DATA" not in os.environ)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--homes", type=int, default=6, help="0 leaves the portfolio out")
    parser.add_argument("--warm-only", action="store_true", help="leave the first runs out")
    options = parser.parse_args()
    koh, data = Path(sys.executable).with_name("koh"), options.data
    tables = [data / "entrance_building" / name for name in ("DATAFIELD.csv", "DATACOMP.csv")]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        plain, full = write_houses(folder, data / "tariffs" / "time_of_use.json")
        out = ["--out", folder / "result"]
        commands = {
            "imports": [sys.executable, "-c", "import pymc, nutpie, arviz, matplotlib.pyplot"],
            "koh calibrate": [koh, "calibrate", *tables, *out],
            "one meter": [koh, "run", data / "homes" / "home_000" / "study.toml", *out],
            "whole house": [koh, "run", plain, *out],
            "whole house, 10 measures": [koh, "run", full, *out],
        }
        for command in commands.values():  # fills the compile cache
            measure(command)
        rows = [measure(command) | {"": name} for _ in range(options.repeats) for name, command in commands.items()]
        for name in () if options.warm_only else ("one meter", "whole house"):
            cache = tempfile.mkdtemp(dir=folder)
            caches = {"NUMBA_CACHE_DIR": cache, "PYTENSOR_FLAGS": f"base_compiledir={cache}"}
            rows.append(measure(commands[name], **caches) | {"": f"{name}, first run"})
        table = pd.DataFrame(rows).groupby("", sort=False).median()
        table[["wall ratio", "CPU ratio"]] = table[["wall s", "CPU s"]] / table.loc["imports", ["wall s", "CPU s"]]
        print(table.assign(goal=pd.Series(GOALS)).round(2).to_string(na_rep=""), flush=True)
        if options.homes:
            each = (portfolio_cpu(plain, options.homes + 1) - portfolio_cpu(plain, 1)) / options.homes
            print(f"CPU seconds for each whole house of a portfolio: {each:.1f} (goal 2)")


if __name__ == "__main__":
    main()

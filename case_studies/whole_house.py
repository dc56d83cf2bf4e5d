"""From an HPXML file to a client's report: what the bills change in the audit, and the best package for a budget.

By default the house is the embedded one, which is made up and has simulated bills. With `--home`, it is one of the real
audited homes, on its real bills and daily temperatures. Costs are examples in both cases.
"""

import argparse
import os
import tempfile
import tomllib
from importlib.resources import files
from pathlib import Path

import pandas as pd

import calibration as koh

COSTS = {
    "Air sealing": 1200,
    "Attic insulation": 2700,
    "Wall insulation": 3800,
    "Duct work": 1400,
    "Thermostat setback": 250,
    "Condensing furnace": 5500,
    "Heat pump": 13_000,
    "LED lighting": 300,
}


def inputs(data, home):
    """The HPXML file, and its `[weather]` table."""
    if home is None:
        example = Path(str(files("calibration") / "example"))
        return example / "home.xml", {"files": example / "weather.epw.xz"}
    folder = data / "audited_homes"
    site = pd.read_csv(folder / "homes.csv", index_col="file").loc[f"{home}.xml"]
    place = site[["latitude", "longitude", "altitude"]].astype(float).to_dict()
    return folder / f"{home}.xml", {"files": folder / site["temperatures"], **place}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=os.environ.get("KOH_DATA"), help="the folder of public data sets")
    parser.add_argument("--home", help="a real audited home, such as house01")
    parser.add_argument("--budget", type=float, default=8000)
    parser.add_argument("--out", type=Path, default=Path("results/whole_house"))
    parser.add_argument("--quick", action="store_true", help="two measures, and no PDF")
    options = parser.parse_args()

    hpxml, weather = inputs(options.data, options.home)
    with tempfile.TemporaryDirectory() as folder:
        suggested = tomllib.loads(koh.init_study(folder, hpxml, budget=options.budget).read_text("utf-8"))
    study = suggested | {"weather": weather, "building": {"hpxml": hpxml}}
    offered = [measure | {"cost": COSTS[measure["name"]]} for measure in study["measures"] if measure["name"] in COSTS]
    audit = koh.run_study(study | {"measures": offered[:2] if options.quick else offered}, options.out)
    print(audit, *audit.notes, sep="\n")
    print(audit.report(options.out, pdf=not options.quick))


if __name__ == "__main__":
    main()

"""What emulating the savings from a few paired runs costs in accuracy.

The built-in simulator is fast enough to run at every posterior draw, so it gives the exact answer. Each simulated
home's savings are emulated as an audit does, and again with the simulator declared slow.

    python benchmarks/paired_runs.py [--homes 10]
"""

import argparse
import os
from pathlib import Path

import numpy as np
import pandas as pd

import calibration
from calibration.audit.periods import whole
from calibration.audit.savings.pairs import TypicalYear


def compare(file):
    study = calibration.load_study(file)
    theta = calibration.run_study(study).theta

    def kwh(measures):
        cases = study.cases(theta, measures)
        runs = [
            study.simulator.simulate(cases, year, dict.fromkeys(study.fuels, whole(year))) for year in study.typical
        ]
        return pd.DataFrame({meter: np.mean([run.kwh[meter][:, 0] for run in runs], axis=0) for meter in study.fuels})

    exact, tables = pd.concat({name: kwh(()) - kwh(own) for name, own in study.retrofits.items()}, axis=1), {}
    for kind in ("fast", "slow"):
        study.simulator.fast = kind == "fast"
        year = TypicalYear(study, theta, 0)
        emulated = pd.concat({name: year.pairs(own).saved for name, own in study.retrofits.items()}, axis=1)
        tables[kind] = score(emulated, exact)
    return pd.concat(tables, axis=1)


def score(emulated, exact):
    low, high = emulated.quantile([0.05, 0.95]).to_numpy()
    figures = {
        "error of the median, in sds": (emulated.median() - exact.median()).abs() / exact.std(),
        "width of the 90% interval over the exact one": (high - low) / (exact.quantile(0.95) - exact.quantile(0.05)),
        "share of exact draws inside it": ((exact >= low) & (exact <= high)).mean(),
    }
    return pd.DataFrame(figures).replace(np.inf, np.nan).dropna()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, default=os.environ.get("KOH_DATA"), required="KOH_DATA" not in os.environ)
    parser.add_argument("--homes", type=int, default=10)
    arguments = parser.parse_args()
    table = pd.concat(map(compare, sorted(arguments.data.glob("homes/*/study.toml"))[: arguments.homes]))
    print(f"{len(table)} savings")
    print(table.describe().loc[["min", "50%", "max"]].T.round(3).to_string())


if __name__ == "__main__":
    main()

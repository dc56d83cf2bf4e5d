"""What emulating the savings from a few paired runs costs in accuracy.

The built-in simulator is fast enough to run at every posterior draw, so it gives the exact answer. Each simulated home
is audited with it as it is, and again with it declared slow.

    python benchmarks/paired_runs.py [--homes 10]
"""

import argparse
import os
from pathlib import Path

import numpy as np
import pandas as pd

import calibration
from calibration.audit.savings.pairs import SAVED, simulate_pairs


def compare(file):
    study = calibration.load_study(file)
    theta = calibration.run_study(study).theta
    exact = simulate_pairs(study, theta, 0)[0][SAVED]
    study.simulator.fast = False
    emulated = simulate_pairs(study, theta, 0)[0][SAVED]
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

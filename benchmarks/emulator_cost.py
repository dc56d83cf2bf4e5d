"""What the emulator costs in accuracy, and what a sequential design saves in runs, on the blind homes.

    python benchmarks/emulator_cost.py --data FOLDER [--homes 10]

The yardstick is the posterior from the simulator itself. A mean's error is in its posterior sds; an sd's is a share.
"""

import argparse
import copy
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from calibration import calibrate_study_directly, load_study
from calibration.audit.fit.design import first_runs
from calibration.audit.fit.model import Sampling, fit_study
from calibration.audit.fit.refinement import calibrate_study, refine
from calibration.audit.study.schema import CalibrationTable
from calibration.checks.emulator import error_ratio

ESS = 2000
DESIGNS = {  # the first design, and the most runs
    "one-shot 90": (90, 90),
    "one-shot 45": (45, 45),
    "sequential 45": (24, 45),
    "one-shot 22": (22, 22),
    "sequential 22": (14, 22),
}


def as_if_slow(study, first, most, method):
    """The study with its runs rationed as those of EnergyPlus are."""
    simulator = copy.copy(study.simulator)
    simulator.fast = False
    options = CalibrationTable(method=method, runs=first, max_runs=most)
    return replace(study, simulator=simulator, options=options)


def errors(study, direct, sequential=False):
    if sequential:  # the whole budget is spent, however small the error already is
        fitted = refine(fit_study(study, first_runs(study, 0), Sampling()), target=0)
    else:
        fitted = calibrate_study(study, Sampling(draws=1100))
    while (ess := fitted.calibration.summary()["ess"].min()) < ESS:
        draws = int(1.25 * len(fitted.calibration.theta) / 4 * ESS / ess)
        fitted = fit_study(fitted.study, fitted.runs, Sampling(draws=draws))
    found = fitted.calibration.summary()
    means, sds = (found["mean"] - direct["mean"]) / direct["sd"], found["sd"] / direct["sd"] - 1
    return {
        "runs": len(fitted.runs.theta),
        "ess": ess,
        "emulator_ratio": error_ratio(fitted.calibration),
        "mean_rms": np.sqrt((means**2).mean()),
        "mean_worst": means.abs().max(),
        "sd_rms": np.sqrt((sds**2).mean()),
        "sd_worst": sds.abs().max(),
    }


def rms(values):
    return np.sqrt((values**2).mean())


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, default=os.environ.get("KOH_DATA"), required="KOH_DATA" not in os.environ)
    parser.add_argument("--homes", type=int, default=10)
    parser.add_argument("--designs", nargs="+", choices=["default", *DESIGNS], default=["default", *DESIGNS])
    parser.add_argument("--method", default="two-stage", help="of the rationed designs")
    options = parser.parse_args()
    rows = []
    for path in sorted(options.data.glob("homes/*/study.toml"))[: options.homes]:
        study = load_study(path)
        direct = calibrate_study_directly(study, ess=2 * ESS)
        print(f"{study.name}: direct, {direct.runs:,} runs worth {direct.ess:,.0f} draws", flush=True)
        studies = {"default": study} | {
            name: as_if_slow(study, *runs, options.method) for name, runs in DESIGNS.items()
        }
        for name in options.designs:
            found = errors(studies[name], direct.summary(), name.startswith("sequential"))
            print(f"  {name:14}", *(f"{key} {value:.3g}" for key, value in found.items()), flush=True)
            rows.append({"design": name} | found)
    overall = {"runs": "mean", "ess": "min", "emulator_ratio": "mean"}
    overall |= {"mean_rms": rms, "mean_worst": "max", "sd_rms": rms, "sd_worst": "max"}
    print(pd.DataFrame(rows).groupby("design", sort=False).agg(overall).round(3).to_string())


if __name__ == "__main__":
    main()

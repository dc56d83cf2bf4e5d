"""Whether the two-stage fit of a house with two meters gives the savings ranges of the joint one.

    python -m benchmarks.two_stage

Both fits have the same runs. Each measure is then simulated at the draws themselves, with no model error, so that only
the posteriors differ.
"""

import argparse
import time
from dataclasses import replace

import numpy as np
import pandas as pd

import calibration as koh
from calibration.audit.fit.design import first_runs
from calibration.audit.fit.model import Sampling, fit_study
from calibration.audit.periods import whole
from calibration.koh.prediction import spread_over


def savings(study, calibration, count):
    """The 5th, 50th and 95th percentiles of the kWh that each measure saves."""
    rows, year = spread_over(len(calibration.theta), count), study.typical[0]
    theta, periods = calibration.theta.iloc[rows], dict.fromkeys(study.meters, whole(year))

    def use(measures):
        kwh = study.simulator.simulate(study.cases(theta, measures), year, periods).net
        return sum(calibration.draws(meter).own["rho"][rows] * kwh[meter][:, 0] for meter in periods)

    before = use([])
    return np.array([np.percentile(before - use([measure]), [5, 50, 95]) for measure in study.measures])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--draws", type=int, default=1000, help="a chain")
    draws, study = parser.parse_args().draws, koh.example_study(whole_house=True)
    runs, ranges = first_runs(study, 0, aim=True), []
    for method in ("two-stage", "joint"):
        clock, options = time.process_time(), study.options.model_copy(update={"method": method})
        calibration = fit_study(replace(study, options=options), runs, Sampling(draws=draws)).calibration
        print(f"{calibration.method}: {time.process_time() - clock:.1f} CPU s; {calibration.fit.diagnosis}")
        ranges.append(savings(study, calibration, 2 * draws))
    staged, joint = ranges
    widths, names = np.ptp(joint, axis=1), [measure.name for measure in study.measures]
    table = pd.DataFrame((staged - joint) / widths[:, None], names, ["low", "median", "high"])
    print("Two-stage less joint, as a share of the joint range:")
    print(table.assign(width=np.ptp(staged, axis=1) / widths - 1).round(3).to_string())


if __name__ == "__main__":
    main()

"""SEPIA's three examples: CPU time, the emulator's coverage, and effective samples a second beside surmise.

    python benchmarks/sepia.py --data KOH_DATA [--problems al5083] [--peers PYTHON] [--seeds 3]

SEPIA itself is in no package registry, so surmise stands in. It samples θ alone, with no ρ or δ, and is told the noise.
It cannot take a design that varies an input, so for the implosion it is given, free of charge, our emulator's means at
the observed points for each run's θ, and the mean over the angles.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import peers

import calibration as koh
from calibration.sampling.diagnostics import mixing

PROBLEMS = {"ball_drop": [], "implosion": ["angle"], "al5083": []}


def ours(tables, extra_inputs, seed):
    start = time.process_time()
    result = koh.calibrate(*tables, extra_inputs=extra_inputs, seed=seed)
    seconds = time.process_time() - start
    ess = mixing(result.fit.tree["posterior"]["theta"].values).bulk.min()
    return result, {"seconds": seconds, "ess": ess, "rate": ess / seconds, "converged": result.converged}


def store(result, path):
    """The problem as surmise takes it. Its noise is the sd of our noise and δ together."""
    data, own = result.meters["z"], result.draws().own
    seen = data.observations.groupby(data.simulator_inputs, as_index=False)[data.output].mean()
    if data.run_x.size:
        y = result.emulator().predict(pd.DataFrame(data.theta, columns=data.parameters), seen)[0]
    else:
        y = data.y[:, [(data.sites == x).all(axis=1).argmax() for x in seen[data.simulator_inputs].to_numpy()]]
    noise = np.median(np.sqrt(own["lambda"] + own["delta_sd"] ** 2)) * data.noise_weights[: len(seen)]
    theta = (data.theta - data.theta.min(axis=0)) / np.ptp(data.theta, axis=0)
    np.savez(path, x=np.arange(len(seen))[:, None], theta=theta, y=y, z=seen[data.output], noise=noise)


def coverage(runs, held_out):
    """The share of held-out runs of the flyer plate that each feature's 90% band holds."""
    out = np.isin(np.arange(len(runs)) // 12, held_out)
    mean, sd = koh.emulate(runs[~out], "velocity", ["feature"]).predict(runs[out][::12])
    return (np.abs(mean - runs["velocity"][out].to_numpy().reshape(-1, 12)) < 1.645 * sd).mean(axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, default=os.environ.get("KOH_DATA"), required="KOH_DATA" not in os.environ)
    parser.add_argument("--problems", nargs="+", choices=PROBLEMS, default=list(PROBLEMS))
    parser.add_argument("--peers", type=Path, help="a Python that has surmise; by default it is installed")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    python = options.peers or peers.install_peers()

    def read(name):
        return [pd.read_csv(options.data / "sepia" / name / f"{part}.csv") for part in ("observations", "runs")]

    koh.calibrate(*read("ball_drop"))  # finishes the imports, and loads the compile cache
    for name in options.problems:
        tables = read(name)
        results, rows = zip(*(ours(tables, PROBLEMS[name], seed) for seed in range(options.seeds)), strict=True)
        print(f"\n{name}\n{results[0]}\n{pd.DataFrame(rows).round(1)}", flush=True)
        if name == "al5083":
            for label, held_out in [
                ("random", np.random.default_rng(0).permutation(1000)),
                ("last", range(999, 0, -1)),
            ]:
                print(f"90% bands on the {label} 200 runs: {coverage(tables[1], held_out[:200])}", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            store(results[0], problem := Path(scratch) / f"{name}.npz")
            theirs = peers.measure(
                "surmise", python, "surmise", problem, options.seeds, peers.SURMISE["surmise, Metropolis"]
            )
        lead = np.median([row["rate"] for row in rows]) / theirs["rate"]
        print("surmise: {seconds:.1f} s, ESS {ess:.0f}, R-hat {r_hat:.2f}".format(**theirs), f"Our lead: {lead:.2g}")


if __name__ == "__main__":
    main()

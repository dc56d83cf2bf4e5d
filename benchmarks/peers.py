"""Effective samples of θ per CPU second: koh-calibration beside surmise, kohgpjax and a dense PyMC model.

    python benchmarks/peers.py --data KOH_DATA [--plot docs/images/peers.png] [--full kohgpjax dense]

The measure is the smallest bulk effective sample size over θ, per CPU second, for 4 chains of 2,000 draws. Warm-up and
fitting the emulator are counted; imports and compiling are not. Each figure is the median over the seeds. The peers
are installed on the first run, into an environment of their own in the user's cache.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import problems
from platformdirs import user_cache_path

from calibration.koh.meter import Meter
from calibration.koh.tables.reading import read_meter
from calibration.plotting import BLUE, GREY, figure, plain_numbers, styled
from calibration.sampling.diagnostics import mixing

HERE = Path(__file__).parent
PEERS = user_cache_path("koh-calibration") / "peers" / "bin" / "python"
ONE_CORE = {
    "KOH_CORES": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false",
    "JAX_PLATFORMS": "cpu",
}
SURMISE = {
    "surmise, Metropolis": "PCGP/directbayes/metropolis_hastings",
    "surmise, tempered Langevin": "PCGPwM/directbayeswoodbury/PTLMC",
}
DENSE = {"kohgpjax": (PEERS, "kohgpjax"), "dense PyMC": (sys.executable, "dense")}


def install_peers():
    """Give the peers an environment of their own. kohgpjax needs Python 3.12."""
    if not PEERS.exists():
        uv = shutil.which("uv") or Path(sys.executable).with_name("uv")
        python = next(Path.home().glob(".pyenv/versions/3.12*/bin/python"), "3.12")
        subprocess.run([uv, "venv", "--python", python, PEERS.parents[1]], check=True)
        subprocess.run([uv, "pip", "install", "--python", PEERS, "surmise", "kohgpjax", "numpyro"], check=True)
    return PEERS


def store(tables, path):
    """Write a problem as arrays, with x and θ from 0 to 1. surmise is told that the noise is 5% of the mean bill."""
    data, _ = read_meter(Meter("z", *tables), "", "squared-exponential")
    x, theta = ((values - values.min(axis=0)) / np.ptp(values, axis=0) for values in (data.sites, data.theta))
    np.savez(path, x=x, theta=theta, y=data.y, z=data.z[np.lexsort(data.x.T[::-1])], noise=0.05 * data.z.mean())


def run(python, contender, problem, seed, variant):
    target, script = problem.with_name("found.npz"), HERE / "contenders" / f"run_{contender}.py"
    subprocess.run(
        [python, "-W", "ignore", script, problem, str(seed), variant, target], check=True, env=os.environ | ONE_CORE
    )
    with np.load(target) as stored:
        found = dict(stored)
    if (draws := found.pop("draws")).size:
        ess, _, r_hat = mixing(draws)
        found |= {"ess": ess.min(), "r_hat": r_hat.max(), "rate": ess.min() / found["seconds"]}
    return {name: float(value) for name, value in found.items()}


def measure(label, python, contender, problem, seeds, variant):
    runs = pd.DataFrame([run(python, contender, problem, seed, variant) for seed in range(1, seeds + 1)])
    print(f"{problem.stem}, {label}: {runs['rate'].round(1).tolist()}", file=sys.stderr)
    return runs.median().to_dict() | {"contender": label, "problem": problem.stem, "basis": "measured"}


@styled
def plot(table):
    fig, axes = figure(1, table["problem"].nunique(), height=2.3, sharex=True, sharey=True, squeeze=False)
    for ax, (problem, rows) in zip(axes.flat, table.groupby("problem", sort=False), strict=True):
        colours = [BLUE if name == "koh-calibration" else GREY for name in rows["contender"]]
        bars = ax.barh(rows["contender"], rows["rate"], color=colours, log=True, height=0.6)
        marks = ["" if basis == "measured" else "*" for basis in rows["basis"]]
        ax.bar_label(
            bars,
            [f"{float(f'{rate:.2g}'):,g}{mark}" for rate, mark in zip(rows["rate"], marks, strict=True)],
            padding=3,
        )
        ax.set(title=problem, xlim=(0.05, 20 * table["rate"].max()))
        ax.set_xticks([1, 100, 10_000])
        ax.xaxis.set_major_formatter(plain_numbers())
        ax.minorticks_off()
    axes.flat[0].invert_yaxis()
    fig.supxlabel("Effective samples of θ per CPU second (* extrapolated)")
    return fig


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, help="the folder of public data sets; by default KOH_DATA")
    parser.add_argument("--seeds", type=int, default=5)
    slow = [contender for _, contender in DENSE.values()]
    parser.add_argument("--full", nargs="+", choices=slow, default=[], help="to run in full on the entrance building")
    parser.add_argument("--surmise", type=Path, metavar="PYTHON", help="compare with surmise alone, in this Python")
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    peers, dense = options.surmise or install_peers(), {} if options.surmise else DENSE
    rows, gradients_a_sample = [], {}
    cases = {"Entrance building": problems.entrance(options.data), "60 × 12 × 6": problems.simulated(60, 12, 6)}
    with tempfile.TemporaryDirectory() as scratch:
        for name, tables in cases.items():
            store(tables, problem := Path(scratch) / f"{name}.npz")
            rows.append(measure("koh-calibration", sys.executable, "ours", problem, options.seeds, "joint"))
            rows += [measure(label, peers, "surmise", problem, options.seeds, how) for label, how in SURMISE.items()]
            for label, (python, contender) in dense.items():
                if label in gradients_a_sample:  # hours in full; assume as few gradients a sample as on the small case
                    rate = 1 / (run(python, contender, problem, 0, "gradient")["seconds"] * gradients_a_sample[label])
                    rows.append({"contender": label, "problem": name, "rate": rate, "basis": "from its gradient"})
                    continue
                seeds, variant = (options.seeds, "full") if contender in options.full else (1, "short")
                row = measure(label, python, contender, problem, seeds, variant)
                rows.append(row if variant == "full" else row | {"basis": "from 1 chain of 500"})
                gradients_a_sample[label] = row["gradients"] / row["ess"]
    table = pd.DataFrame(rows)
    table["our lead"] = table.groupby("problem")["rate"].transform("first") / table["rate"]
    shown = table[["problem", "contender", "seconds", "ess", "r_hat", "rate", "our lead", "basis"]]
    print(shown.to_string(index=False, float_format="{:.4g}".format, na_rep=""))
    if options.plot:
        plot(table).savefig(options.plot, dpi=130)


if __name__ == "__main__":
    main()

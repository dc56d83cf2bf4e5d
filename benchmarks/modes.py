"""Whether the sampler ever calls a wrong answer converged: on separate modes, and in a funnel.

    python benchmarks/modes.py [--seeds 60] [--funnel-seeds 60] [--method two-stage]

The first case calibrates a simulator that depends on a², so a and −a fit equally well. The second is the centred form
of Rubin's eight schools, whose neck NUTS cannot enter.
"""

import argparse
import sys

import numpy as np
import pandas as pd
import pymc as pm
from scipy.stats import qmc

from calibration import calibrate
from calibration.sampling import sample

X = np.linspace(0, 1, 6)
SCALES = {
    "HalfCauchy(5)": lambda: pm.HalfCauchy("tau", 5),
    "LogNormal(1.6, 1)": lambda: pm.LogNormal("tau", 1.6, 1),
    "LogNormal(1.6, 0.6)": lambda: pm.LogNormal("tau", 1.6, 0.6),
}


def squared(seed, method):
    """Whether the fit converged, and its share of draws with a > 0. The design is symmetric, so a half is right."""
    half = qmc.LatinHypercube(2, rng=0).random(10)
    runs = pd.DataFrame(np.vstack([half, half * [-1, 1]]), columns=["a", "b"]).merge(
        pd.DataFrame({"x": X}), how="cross"
    )
    runs["y"] = 10 * runs["a"] ** 2 * (1 + runs["x"]) + runs["b"]
    observed = pd.DataFrame({"y": 10 * 0.7**2 * (1 + X) + 0.5 + np.random.default_rng(0).normal(0, 0.05, 6), "x": X})
    result = calibrate(observed, runs, method=method, seed=seed)
    return result.converged, float((result.tree["posterior"]["a"] > 0).mean())


def eight_schools(seed, prior):
    with pm.Model() as model:
        effects = pm.Normal("effects", pm.Normal("mean", 0, 5), prior(), shape=8)
        pm.Normal("y", effects, [15, 10, 16, 11, 9, 11, 10, 18], observed=[28, 8, -3, 7, -1, 1, 18, 12])
    fit = sample(model, seed=seed)
    return fit.converged, bool(fit.warnings), float(fit.tree["posterior"]["tau"].quantile(0.05))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=60)
    parser.add_argument("--funnel-seeds", type=int, default=60)
    parser.add_argument("--method", default="auto")
    options = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    seeds, funnel_seeds = range(options.seeds), range(options.funnel_seeds)
    converged, share = np.transpose([squared(seed, options.method) for seed in seeds])
    print(f"Two equal modes: {converged.sum():.0f} of {len(seeds)} converged, ", end="")
    one_sided = converged * (abs(share - 0.5) > 0.4)
    print(f"{one_sided.sum():.0f} on one mode; a > 0 in {share.min():.2f} to {share.max():.2f} of the draws")
    for name, prior in SCALES.items() if funnel_seeds else ():
        converged, warned, quantile = np.transpose([eight_schools(seed, prior) for seed in funnel_seeds])
        print(f"Eight schools, τ ~ {name}: {converged.sum():.0f} converged, ", end="")
        print(f"{(1 - warned).sum():.0f} with no warning; τ's 5% quantile {quantile.min():.2f} to {quantile.max():.2f}")


if __name__ == "__main__":
    main()

"""Daily and hourly calibration when the simulator is exact, and when it lacks a lag.

    python benchmarks/hourly/lags.py [--cases 36] [--first 0] [--days 56 182] [--delay]

Each case is a simulated building whose use is 0.5 + loss × max(balance − air − sun × irradiance, 0), with its true
values drawn from the priors, habits, and correlated noise. The air reaches it through a first-order lag (with --delay,
a plain delay) of 0, 6 or 24 hours, and the simulator has none.
"""

import argparse
import itertools
import time

import numpy as np
import pandas as pd
from scipy import signal
from scipy.stats import qmc

import calibration as koh

LOW, HIGH, NAMES = np.array([0.1, 12, 0]), np.array([0.3, 18, 8]), ["loss", "balance", "sun"]


def wander(rng, hours, size):
    keep = np.exp(-1 / hours)
    return signal.lfilter([np.sqrt(1 - keep**2)], [1, -keep], rng.standard_normal(size), zi=[rng.standard_normal()])[0]


def case(seed, lag, step, days, delay=False):
    """The arguments of `calibrate_intervals`, and the true values."""
    rng, hours = np.random.default_rng(seed), np.arange(-240, 24 * days)
    season = 11 - 8 * np.cos(2 * np.pi * (hours / 24 + rng.uniform(-30, 40)) / 365)
    air = season + 3.5 * wander(rng, 70, len(hours)) - 3 * np.cos(2 * np.pi * (hours - 3) / 24)
    light = np.sin(2 * np.pi * (hours - 6) / 24).clip(0) * rng.random(days + 10).repeat(24)
    keep = np.exp(-1 / lag) if lag else 0.0
    felt = np.roll(air, lag) if delay else signal.lfilter([1 - keep], [1, -keep], air)

    def use(loss, balance, sun, air):
        return (0.5 + loss * np.maximum(balance - air - sun * light, 0))[240:]

    truth, design = rng.uniform(LOW, HIGH), qmc.scale(qmc.LatinHypercube(3, rng=rng).random(40), LOW, HIGH)
    times = pd.date_range("2024-01-15", periods=24 * days, freq="h")
    habit = rng.uniform(0, 0.5) * (np.isin(times.hour, [18, 19]) - 1 / 12)
    noise = 0.1 * rng.standard_normal(len(times)) + rng.uniform(0.03, 0.12) * wander(rng, 12, len(times))
    columns = [use(*truth, felt) + habit + noise, air[240:], light[240:], *(use(*row, air) for row in design)]
    table = pd.DataFrame(np.transpose(columns), times).resample(step).mean()
    arguments = table[0], pd.DataFrame(design, columns=NAMES), table.iloc[:, 3:].to_numpy().T
    return arguments, table[[1, 2]].set_axis(["air", "light"], axis=1), truth


def trial(seed, lag, step, days, delay):
    arguments, inputs, truth = case(seed, lag, step, days, delay)
    start = time.process_time()
    result = koh.calibrate_intervals(
        *arguments,
        inputs=inputs,
        priors=dict(zip(NAMES, zip(LOW, HIGH, strict=True), strict=True)),
        seed=seed,
    )
    low, high = result.theta[NAMES].quantile([0.05, 0.95]).to_numpy()
    holds, widths = (low <= truth) & (truth <= high), (high - low) / (HIGH - LOW)
    row = {"step": step, "lag": lag, "holds": holds.mean(), "width": widths.mean(), "converged": result.converged}
    row |= {f"{name} holds": one for name, one in zip(NAMES, holds, strict=True)}
    row |= {f"{name} width": one for name, one in zip(NAMES, widths, strict=True)}
    return row | {"cpu_seconds": time.process_time() - start}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=36)
    parser.add_argument("--first", type=int, default=0, help="the seed of the first case")
    parser.add_argument("--days", type=int, nargs="+", default=[56, 182], help="lengths, which the cases take in turn")
    parser.add_argument("--lags", type=int, nargs="+", default=[0, 6, 24])
    parser.add_argument("--delay", action="store_true")
    parser.add_argument("--steps", nargs="+", choices=["D", "h"], default=["D", "h"])
    parser.add_argument("--csv", help="a file for each fit's scores")
    given = parser.parse_args()
    seeds = range(given.first, given.first + given.cases)
    rows = []
    for seed, step, lag in itertools.product(seeds, given.steps, given.lags):
        rows.append({"case": seed} | trial(seed, lag, step, given.days[seed % len(given.days)], given.delay))
        if given.csv:
            pd.DataFrame(rows).to_csv(given.csv, index=False)
    print("Shares of 90% ranges that hold the truth, and their widths as shares of the prior's range")
    print(pd.DataFrame(rows).drop(columns="case").groupby(["step", "lag"]).mean().round(3).to_string())


if __name__ == "__main__":
    main()

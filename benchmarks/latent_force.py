"""Heat loss of simulated houses whose occupants' heat is not logged: network, latent force and hybrid.

    python benchmarks/latent_force.py [--houses 50] [--models latent network hybrid] [--network 3R2C] [--short]

Each house is a 3R2C network stepped every five minutes under a thermostat, with occupants who keep irregular hours,
cook, go out and have weekends, unlike any latent force. A network is fitted to three weeks of hourly rows, and then
forecasts two more days.
"""

import argparse
import itertools
import time

import numpy as np
import pandas as pd
from scipy import linalg, signal

from calibration.dynamic import fit_hybrid, fit_network, read_log
from calibration.sampling import nuts
from simulators.networks import NETWORKS

TICK, TICKS_A_ROW, TICKS_A_DAY = 300.0, 12, 288
WARM_UP_DAYS, FITTED_DAYS, FORECAST_DAYS = 10, 21, 2
TRUE_NETWORK = NETWORKS["3R2C"]
# The hybrid offers no heat loss. Its first stage, a network without process noise, is sampled here to show why.
MODELS = {"latent": {"latent_force": True}, "network": {}, "hybrid": {"priors": {"noise_wall": 0, "noise_indoor": 0}}}


def wander(rng, hours, size):
    """A stationary first-order process of unit variance."""
    keep = np.exp(-TICK / (3600 * hours))
    return signal.lfilter([np.sqrt(1 - keep**2)], [1, -keep], rng.standard_normal(size), zi=[rng.standard_normal()])[0]


def weather(rng, hour):
    clearness = 1 / (1 + np.exp(-1.5 * wander(rng, 24, len(hour))))
    sun = rng.uniform(200, 450) * clearness * np.cos((hour - 12) / 9 * np.pi).clip(0) * (abs(hour - 12) < 4.5)
    fronts = pd.Series(wander(rng, 60, len(hour))).rolling(36, min_periods=1).mean().to_numpy()
    return rng.uniform(0, 8) + 4 * fronts + (1 + 3 * clearness) * np.cos((hour - 15) / 12 * np.pi), sun


def occupants(rng, hour, day):
    """Watts: standby, people at home and awake or asleep, meals, and busier and quieter spells."""
    people, days = rng.integers(1, 6), day[-1] + 1

    def daily(mean, sd):
        return rng.normal(mean, sd, days)[day]

    awake = (hour > daily(6.8, 0.5)) & (hour < daily(22.8, 0.7))
    goes_out = rng.random(days) < np.where(np.arange(days) % 7 < 5, rng.uniform(0.3, 1), 0.3)
    home = ~(goes_out[day] & (hour > daily(8.3, 0.5)) & (hour < daily(17.3, 1)))
    meals = sum(
        (abs(hour - daily(at, 0.6)) < 0.35) * daily(watts, watts / 3) for at, watts in [(7.5, 500), (18.7, 1300)]
    )
    level = rng.uniform(100, 250) + home * (people * np.where(awake, 140, 65) + meals.clip(0))
    return level * np.exp(0.2 * wander(rng, 1, len(hour)) + 0.1 * wander(rng, 72, len(hour)))


def house(seed):
    """A logger's table, with the hidden heat as a column, and the true heat-loss coefficient."""
    rng = np.random.default_rng(seed)
    loss, direct, inner = np.exp(rng.uniform(*np.log([80, 350]))), rng.uniform(0.2, 0.5), rng.uniform(0.08, 0.2)
    fabric = 1 / (loss * (1 - direct))
    values = {"Ro": fabric * (1 - inner), "Ri": fabric * inner, "Rv": 1 / (loss * direct)}
    values |= {"Cw": loss * 3600 * rng.uniform(25, 90), "Ci": loss * 3600 * rng.uniform(3, 9)}
    values |= {"Aw": rng.uniform(0.5, 3), "Ai": rng.uniform(1, 4)}
    ticks = np.arange((WARM_UP_DAYS + FITTED_DAYS + FORECAST_DAYS) * TICKS_A_DAY)
    hour, day = ticks % TICKS_A_DAY / 12, ticks // TICKS_A_DAY
    (outdoor, sun), gains = weather(rng, hour), occupants(rng, hour, day)
    setpoint = rng.uniform(19, 22) - rng.uniform(2, 5) * ((hour < 6) | (hour > 22))
    boiler, band, modulates = loss * rng.uniform(28, 40), rng.uniform(1, 2), seed % 2

    step = linalg.expm(np.pad(np.hstack(TRUE_NETWORK.matrices(values)), ((0, 3), (0, 0))) * TICK)[:2]
    state, power, indoor, heating = np.array([16.0, 19.0]), 0.0, [], []
    for k in ticks:
        demand = 0.5 + (setpoint[k] - state[1]) / band
        if modulates or not 0 < demand < 1:  # an on/off thermostat stays as it is inside its band
            power = boiler * min(max(demand, 0), 1)
        indoor.append(state[1])
        heating.append(power)
        state = step @ [*state, outdoor[k], power + gains[k], sun[k]]

    table = pd.DataFrame({"outdoor": outdoor, "heating": heating, "solar": sun, "gains": gains})
    table = table.groupby(ticks // TICKS_A_ROW).mean()
    table["gains_now"] = gains[::TICKS_A_ROW]
    table["time"] = table.index * TICK * TICKS_A_ROW
    table["indoor"] = np.round(np.array(indoor[::TICKS_A_ROW]) + rng.normal(0, 0.05, len(table)), 2)
    table["outdoor"] += rng.normal(0, 0.1, len(table))
    return table[table["time"] >= WARM_UP_DAYS * 86400], loss


def trial(seed, model, network, chains):
    """The scores of one model on one house."""
    table, truth = house(seed)
    log, future = read_log(table, solar="solar").split(24 * FORECAST_DAYS)
    start = time.process_time()
    fit = fit_network(log, network, seed=seed, chains=chains, **MODELS[model])
    low, median, high = np.quantile(fit.heat_loss_coefficient, [0.05, 0.5, 0.95]) / truth
    forecast = (fit_hybrid(log, network) if model == "hybrid" else fit).forecast(future)
    measured = future.table["indoor"]
    row = {"house": seed, "model": model, "holds": low <= 1 <= high, "half_width": (high - low) / 2}
    row |= {"bias": median - 1, "converged": fit.converged, "zero_hold": fit.problem.hold == "zero"}
    row["forecast_rmse"] = np.sqrt(((forecast["mean"] - measured) ** 2).mean())
    row["forecast_holds"] = measured.between(forecast["q05"], forecast["q95"]).mean()
    if model == "latent":
        heat = fit.hidden_heat()
        for name, column in ("heat_now", "gains_now"), ("heat_next_hour", "gains"):
            gains = table[column].to_numpy()[: len(log)]
            row[f"{name}_holds"] = ((heat["q05"] <= gains) & (gains <= heat["q95"])).mean()
            row[f"{name}_correlation"] = np.corrcoef(heat["mean"], gains)[0, 1]
    return row | {"cpu_seconds": time.process_time() - start}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--houses", type=int, default=50)
    parser.add_argument("--first", type=int, default=0, help="the seed of the first house")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--network", default="3R2C")
    parser.add_argument("--csv", help="a file for each house's scores")
    parser.add_argument("--short", action="store_true", help="one round of two chains, whether or not they converge")
    options = parser.parse_args()
    if options.short:
        nuts.ROUNDS = 1
    rows = []
    for model, seed in itertools.product(options.models, range(options.first, options.first + options.houses)):
        rows.append(trial(seed, model, options.network, 2 if options.short else 4))
        if options.csv:
            pd.DataFrame(rows).to_csv(options.csv, index=False)
    scores = pd.DataFrame(rows).drop(columns="house")
    how = {name: "mean" if name.endswith(("holds", "hold", "converged")) else "median" for name in scores.columns[1:]}
    print(f"{options.houses} simulated houses; medians of widths, errors and times; shares of the rest")
    print(scores.groupby("model", sort=False).agg(how).T.to_string(float_format="{:.3f}".format, na_rep=""))


if __name__ == "__main__":
    main()

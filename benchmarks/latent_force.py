"""Default fits to simulated houses under on-off thermostats, logged every 10 to 60 minutes for three weeks.

    python benchmarks/latent_force.py [--houses 50] [--model latent|network|empty] [--minutes 60] [--first 0]

`latent` and `network` fit 3R2C to an occupied house, with and without a latent force. `empty` fits 2R2C to a house
without occupants. Each fit then forecasts two more days. logged_houses.py makes the houses.
"""

import argparse
import time

import numpy as np
import pandas as pd
from logged_houses import FORECAST_DAYS, house

from calibration import fit_network, read_log
from calibration.sampling import nuts

MODELS = {"latent": {"latent_force": True}, "network": {"network": "3R2C"}, "empty": {}}


def trial(seed, model, minutes, modulating, sampling):
    """The scores of one model on one house."""
    table, truth = house(seed, minutes, occupied=model != "empty", modulating=modulating)
    log, future = read_log(table, solar="solar").split(24 * FORECAST_DAYS)
    start = time.process_time()
    fit = fit_network(log, seed=seed, **MODELS[model], **sampling)
    row = {"house": seed, "minutes": log.step / 60, "cpu_seconds": time.process_time() - start}
    ranges = fit.summary().loc[list(truth), ["q05", "q50", "q95"]].div(pd.Series(truth), axis=0)
    row |= {f"{name} holds": low <= 1 <= high for name, (low, _, high) in ranges.iterrows()}
    low, median, high = ranges.loc["heat_loss_coefficient"]
    row |= {"heat loss half-width": (high - low) / 2, "heat loss error": median - 1}
    row |= {"converged": fit.converged, "zero hold": fit.problem.hold == "zero"}
    row["without radiators"] = "radiator_share" not in fit.theta
    forecast, measured = fit.forecast(future), future.table["indoor"]
    row["forecast rms error"] = np.sqrt(((forecast["mean"] - measured) ** 2).mean())
    row["forecast holds"] = measured.between(forecast["q05"], forecast["q95"]).mean()
    if model == "latent":
        heat, gains = fit.hidden_heat(), table["gains"].to_numpy()[: len(log)]
        row["hidden heat holds"] = ((heat["q05"] <= gains) & (gains <= heat["q95"])).mean()
    return row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--houses", type=int, default=50)
    parser.add_argument("--first", type=int, default=0, help="the seed of the first house")
    parser.add_argument("--model", choices=MODELS, default="latent")
    parser.add_argument("--minutes", type=int, help="between rows; by default 60, 10, 30, 15 and 20 in turn")
    parser.add_argument("--modulating", action="store_true", help="a proportional thermostat")
    parser.add_argument("--csv", help="a file for each house's scores")
    parser.add_argument("--short", action="store_true", help="two chains of 200 draws, whether or not they converge")
    given, sampling = parser.parse_args(), {}
    if given.short:
        nuts.ROUNDS, sampling = 1, {"chains": 2, "draws": 200}
    fit_network(read_log(house(0)[0][:96]), hold="zero", draws=100, **MODELS[given.model])  # loads the compiled code
    rows = []
    for seed in range(given.first, given.first + given.houses):
        rows.append(trial(seed, given.model, given.minutes, given.modulating, sampling))
        if given.csv:
            pd.DataFrame(rows).to_csv(given.csv, index=False)
    scores = pd.DataFrame(rows).drop(columns="house")
    how = {
        name: "mean" if name.endswith(("holds", "hold", "converged", "radiators")) else "median"
        for name in scores.columns[1:]
    }
    table = scores.groupby("minutes").agg(how).T.assign(all=scores.agg(how))
    print(f"{given.houses} simulated houses; medians of widths, errors and times; shares of the rest")
    print(table.astype(float).to_string(float_format="{:.3f}".format))
    print(f"Nine fits in ten took at most {scores['cpu_seconds'].quantile(0.9):.1f} CPU s")
    if given.model == "latent":
        worst = scores["hidden heat holds"].nsmallest(max(given.houses // 10, 1))
        print(f"In the worst tenth of houses the hidden heat's band holds {worst.mean():.0%} (least {worst.min():.0%})")


if __name__ == "__main__":
    main()

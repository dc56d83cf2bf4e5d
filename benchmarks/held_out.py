"""How often 90% bands hold real readings that the fit did not see.

    python benchmarks/held_out.py school|building --data FOLDER

school: a simple simulator is calibrated on a school's term days up to a date, and forecasts the next six weeks of term.
building: networks are fitted to an occupied building's log up to a day, and forecast the next four days' temperature.
Each is repeated from later and later starts, so that no reading is forecast twice. docs/data.md names the sources.
"""

import argparse
import os
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import qmc

import calibration as koh

RANGES = {"base": (5, 25), "open": (20, 90), "cooling": (0, 5), "cooling_from": (55, 75), "heating": (0, 2)}


def holds(band, measured):
    return (band["q05"].to_numpy() <= measured) & (measured <= band["q95"].to_numpy())


def school(data):
    def column(name):
        return pd.read_csv(data / "school" / f"school_{name}.csv", index_col=0, parse_dates=True)

    use, closed = column("eload")["eload"].dropna(), column("op_mode").any(axis=1)
    use = use[~closed.reindex(use.index.normalize()).to_numpy(bool)]
    use = use[use.groupby(use.index.date).transform("size") == 24]
    air = column("temp")["temp"].groupby(level=0).mean().reindex(use.index).interpolate().to_numpy()
    is_open = (use.index.day_of_week < 5) & (use.index.hour >= 6) & (use.index.hour < 16)

    def simulate(base, when_open, cooling, cooling_from, heating):
        return base + is_open * (when_open + cooling * (air - cooling_from).clip(0) + heating * (58 - air).clip(0))

    design = qmc.scale(qmc.LatinHypercube(len(RANGES), rng=0).random(50), *zip(*RANGES.values(), strict=True))
    table = pd.DataFrame(np.transpose([use, air, *(simulate(*row) for row in design)]), use.index)
    week, scores = np.unique(use.index.to_period("W"), return_inverse=True)[1], []
    for step in "Dh":
        for first in range(10, week.max() - 2, 6):
            rows = table[week < first + 6].resample(step).sum(min_count=1).dropna()
            later = rows.index >= use.index[week >= first][0]
            runs, inputs = rows.iloc[:, 2:].to_numpy().T, rows[[1]].set_axis(["air"], axis=1)
            theta = pd.DataFrame(design, columns=list(RANGES))
            result = koh.calibrate_intervals(rows[0].mask(later), theta, runs, inputs=inputs)
            for by, period in ("day", "D"), ("week", "W"):
                band, measured = result.forecast(by), rows[0][later].groupby(rows.index[later].to_period(period)).sum()
                width = (band["q95"] - band["q05"]).to_numpy() / measured.to_numpy()
                found = {"holds": holds(band, measured.to_numpy()), "width": width, "readings": step, "total": by}
                scores.append(pd.DataFrame(found))
    how = {"count": ("holds", "size"), "holds": ("holds", "mean"), "width": ("width", "median")}
    return pd.concat(scores).groupby(["readings", "total"]).agg(**how)


def building(data):
    table = koh.read_table(data / "occupied_building" / "log.csv").rename(columns={"Ph": "Ph (kW)"})
    scores = []
    for days in range(13, len(table) // 24 - 3, 4):
        log, future = koh.read_log(table[: 24 * (days + 4)], "", "Ti", "Ta", "Ph").split(hours=96)
        for name, options in ("network", {}), ("latent force", {"latent_force": True}):
            band, measured = (
                koh.fit_network(log, chains=2, **options).forecast(future),
                future.table["indoor"].to_numpy(),
            )
            width = (band["q95"] - band["q05"]).to_numpy()
            scores.append(pd.DataFrame({"holds": holds(band, measured), "width": width, "model": name}))
    how = {"count": ("holds", "size"), "holds": ("holds", "mean"), "width_K": ("width", "median")}
    return pd.concat(scores).groupby("model").agg(**how)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("which", choices=["school", "building"])
    parser.add_argument("--data", type=Path, default=os.environ.get("KOH_DATA"), required="KOH_DATA" not in os.environ)
    given = parser.parse_args()
    print({"school": school, "building": building}[given.which](given.data).round(3).to_string())

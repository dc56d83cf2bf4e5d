"""Do the priors on an audit's values suit real bills? `python benchmarks/audit_priors.py DATA/audited_homes`.

Each home is fitted to its first year of bills by Gauss–Newton steps, with no discrepancy. For each key the table gives
the mean and the root mean square of the posterior, in prior sds: 0 and 1 if the prior is right. `learned` is the share
of the prior's variance that the bills remove; where it is small, they cannot tell. For each meter, `z` compares the
year's total with what the priors alone predict. Even and odd homes are shown apart, as a check on each other.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special

from calibration.bills import bills_from_periods
from calibration.readers.weather import read_weather
from simulators.building.audited import AuditedHouse
from simulators.priors import Prior

DAY = pd.Timedelta(days=1)
NOISE, STEP = 0.12, 0.3  # of a bill; and in prior sds


def fit(folder: Path, site: dict) -> list[dict]:
    """A row for each key and each meter of one home."""
    model = AuditedHouse.from_hpxml(folder / site["file"])
    assert model.home
    daily = pd.read_csv(folder / site["temperatures"], index_col=0, parse_dates=True).asfreq("D").interpolate()
    bills = {fuel: bills_from_periods(table, fuel, site["file"]).rows for fuel, table in model.home.bills.items()}
    start = max(rows["start"].min() for rows in bills.values())
    bills = {fuel: rows[(rows["start"] >= start) & (rows["end"] < start + 380 * DAY)] for fuel, rows in bills.items()}
    bills = {fuel: rows for fuel, rows in bills.items() if len(rows) >= 6}
    table = daily[start - 20 * DAY : start + 385 * DAY]
    weather = read_weather(table, latitude=site["latitude"], longitude=site["longitude"], altitude=site["altitude"])
    periods = {fuel: np.column_stack([rows["start"], rows["end"] + DAY]) for fuel, rows in bills.items()}
    model = model.configured({}, list(bills))
    priors = {key: one.value for key, one in model.parameters.items() if isinstance(one.value, Prior)}
    billed = np.concatenate([rows["kwh"] for rows in bills.values()])
    floor = np.concatenate([np.full(len(rows), 0.3 * rows["kwh"].mean()) for rows in bills.values()])
    scores, rows = np.zeros(len(priors)), []
    for step in range(5):
        grid = special.ndtr(scores + STEP * np.vstack([np.zeros(len(priors)), np.eye(len(priors))]))
        cases = pd.DataFrame({key: prior.quantile(grid[:, at]) for at, (key, prior) in enumerate(priors.items())})
        net = model.simulate(cases, weather, periods).net
        for fuel in bills if step == 0 else ():
            total = np.log(net[fuel].sum(axis=1))
            miss = np.log(bills[fuel]["kwh"].sum()) - total[0]
            rows.append({"key": f"z of {fuel}", "mean": miss / np.linalg.norm((total[1:] - total[0]) / STEP), "var": 0})
        runs = np.log(np.hstack(list(net.values())) + floor)
        slopes, misses = (runs[1:] - runs[0]).T / STEP / NOISE, (np.log(billed + floor) - runs[0]) / NOISE
        weights = 5 / (4 + misses**2) if step > 1 else np.ones_like(misses)  # Student's t with 4 degrees of freedom
        covariance = np.linalg.inv(np.eye(len(priors)) + slopes.T * weights @ slopes)
        scores = np.clip(covariance @ (slopes.T * weights) @ (misses + slopes @ scores), -4, 4)
    return rows + [{"key": k, "mean": z, "var": v} for k, z, v in zip(priors, scores, np.diag(covariance), strict=True)]


def summary(rows: pd.DataFrame) -> pd.DataFrame:
    groups = rows.assign(square=rows["mean"] ** 2 + rows["var"]).groupby("key")
    means = groups[["mean", "square", "var"]].mean()
    return pd.DataFrame(
        {"homes": groups.size(), "mean": means["mean"], "rms": means["square"] ** 0.5, "learned": 1 - means["var"]}
    )


if __name__ == "__main__":
    data = Path(sys.argv[1])
    sites = pd.read_csv(data / "homes.csv").to_dict("records")
    found = pd.DataFrame([row | {"half": number % 2} for number, site in enumerate(sites) for row in fit(data, site)])
    halves = {name: summary(found[found["half"] == half]) for half, name in enumerate(("even", "odd"))}
    print(pd.concat(halves, axis=1).round(2).to_string())

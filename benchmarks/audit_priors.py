"""What real bills say about the priors on an audit's values: `python benchmarks/audit_priors.py DATA/audited_homes`.

Five numbers are learned: how far the judged priors of the envelope and of the household's uses should move, and what
error they and the thermostat's leave out. Each home is linearised about its fit to a first year of bills, which
makes its marginal likelihood Gaussian. The numbers are judged on homes left out of their fit, in five folds: by the
log likelihood, and by the z score of each meter's yearly total, which has mean 0 and rms 1 if the priors are right.

The thermostat's prior is not moved. Left free, it runs to a bound, nearly 3 K above what occupants state, so it would
stand in for something other than a thermostat.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import optimize, special, stats

from calibration.bills import bills_from_periods
from calibration.readers.weather import read_weather
from simulators.building.audited import AuditedHouse, uncertainty
from simulators.priors import Prior

DAY = pd.Timedelta(days=1)
NOISE, RHO = 0.12, 0.07  # log sds of a bill, and of a whole meter
STEP = 0.3  # in prior sds
JUDGED, FOLDS = np.array([0.0] * 5), 5


def linearised(folder: Path, site: dict) -> dict:
    """One home's log bills as `slopes` times the judged priors' normal scores, plus `noise`."""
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
    scores = np.zeros(len(priors))
    for step in range(5):
        grid = special.ndtr(scores + STEP * np.vstack([np.zeros(len(priors)), np.eye(len(priors))]))
        cases = pd.DataFrame({key: prior.quantile(grid[:, k]) for k, (key, prior) in enumerate(priors.items())})
        net = model.simulate(cases, weather, periods).net
        runs = np.log(np.hstack(list(net.values())) + floor)
        slopes, misses = (runs[1:] - runs[0]).T / STEP / NOISE, (np.log(billed + floor) - runs[0]) / NOISE
        weights = 5 / (4 + misses**2) if step > 1 else np.ones_like(misses)  # Student's t with 4 degrees of freedom
        covariance = np.linalg.inv(np.eye(len(priors)) + slopes.T * weights @ slopes)
        at, scores = scores, np.clip(covariance @ (slopes.T * weights) @ (misses + slopes @ scores), -4, 4)
    meters = np.repeat(np.eye(len(bills)), [len(rows) for rows in bills.values()], axis=0)
    return {
        "groups": [uncertainty.WIDTHS[key].group if key in uncertainty.WIDTHS else "" for key in priors],
        "sds": np.array(
            [np.log(p.parameters[1]) if p.family == "lognormal" else p.parameters[1] for p in priors.values()]
        ),
        "slopes": slopes * NOISE,
        "misses": (misses + slopes @ at) * NOISE,
        "noise": np.diag(NOISE**2 / weights) + RHO**2 * meters @ meters.T,
        "totals": meters.T * (billed + floor),
    }


def as_table(numbers: np.ndarray) -> dict:
    envelope, household, *errors = numbers
    return {"envelope": (envelope, errors[0]), "household": (household, errors[1]), "thermostat": (0.0, errors[2])}


def predicted(home: dict, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The bills' misses from what the priors alone predict, and their covariance."""
    shifts, extra = np.transpose([as_table(numbers).get(group, (0.0, 0.0)) for group in home["groups"]]) / home["sds"]
    spread = home["slopes"] * np.hypot(1, extra)
    return home["misses"] - home["slopes"] @ shifts, spread @ spread.T + home["noise"]


def log_likelihood(homes: list[dict], numbers: np.ndarray) -> float:
    return sum(stats.multivariate_normal.logpdf(m, cov=c) for m, c in (predicted(home, numbers) for home in homes))


def learn(homes: list[dict]) -> np.ndarray:
    bounds = [(-1, 1)] * 2 + [(0, 5)] * 3
    return optimize.minimize(lambda numbers: -log_likelihood(homes, numbers), JUDGED + 0.2, bounds=bounds).x


def judge(pairs: list[tuple[dict, np.ndarray]]) -> dict:
    scores = []
    for home, numbers in pairs:
        (misses, covariance), totals = predicted(home, numbers), home["totals"]
        scores += list(totals @ misses / np.sqrt(np.diag(totals @ covariance @ totals.T)))
    return {
        "log likelihood a home": np.mean([log_likelihood([home], numbers) for home, numbers in pairs]),
        "mean z": np.mean(scores),
        "rms z": np.sqrt(np.mean(np.square(scores))),
        "90% held": np.mean(np.abs(scores) < 1.645),
    }


if __name__ == "__main__":
    data = Path(sys.argv[1])
    uncertainty.LEARNED.clear()  # start from the judged priors
    homes = [linearised(data, site) for site in pd.read_csv(data / "homes.csv").to_dict("records")]
    folds = [learn([home for place, home in enumerate(homes) if place % FOLDS != fold]) for fold in range(FOLDS)]
    rows = {
        "judged": judge([(home, JUDGED) for home in homes]),
        "learned, on homes left out": judge([(home, folds[place % FOLDS]) for place, home in enumerate(homes)]),
    }
    print(pd.DataFrame(rows).T.round(2).to_string())
    print(
        "LEARNED =", as_table(learn(homes).round(2).tolist()), "; range over the folds:", np.ptp(folds, axis=0).round(2)
    )

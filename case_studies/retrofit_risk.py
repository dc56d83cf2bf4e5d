"""How much of a retrofit's risk do bills remove? One office, calibrated on 3, 12 and 36 simulated gas bills.

    python case_studies/retrofit_risk.py --data FOLDER --out results/risk

In the manner of Heo, Choudhary and Augenbroe (2012): triangular priors on a few uncertain inputs, gas bills, and
three measures with uncertain costs, ranked by their payback time and by its bad tail. The building, its bills and the
costs are simulated or made up here. It has habits that the study does not know of, as real ones do.

Data. Measured weather of 2012 and 2013 at Golden, Colorado (NREL, through github.com/adChong/bc-stan). The third
year is the typical year of nearby Denver (NREL, through github.com/NREL/BESTEST-GSR).
"""

import argparse
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import calibration as koh
from calibration.plotting import BLUE, GREY, INK, figure, legend, plain_numbers, styled
from simulators.building import KEYS, Building
from simulators.weather import Weather

KNOWN = {
    "floor_area": 1200,
    "volume": 3800,
    "storeys": 3,
    "window_area": 240,
    "roof_u": 0.5,
    "floor_u": 0.4,
    "thermal_mass": "heavy",
    "use": "office",
    "setback.drop": 4,
    "setback.start": 19,
    "setback.end": 6,
    "hot_water": 40,
}
# Low, mode and high of each prior, and the hidden truth.
UNCERTAIN = {
    "wall_u": ((0.8, 1.4, 2.2), 1.7),
    "window_u": ((3.5, 4.8, 5.8), 4.4),
    "infiltration": ((0.2, 0.5, 1.5), 1.0),
    "heating_setpoint": ((18, 21, 24), 22.0),
    "internal_gains": ((3, 7, 12), 6.0),
    "heating_efficiency": ((0.65, 0.8, 0.9), 0.76),
}
UNSTATED = {"shading": 0.2, "setback.end": 5, "solar_absorptance": 0.7}
MEASURES = [
    {"name": "Wall insulation", "set": {"wall_u": 0.3}, "cost": {"triangular": [50_000, 60_000, 85_000]}},
    {"name": "New windows", "set": {"window_u": 1.5}, "cost": {"triangular": [55_000, 65_000, 80_000]}},
    {"name": "Air sealing", "scale": {"infiltration": 0.5}, "cost": {"triangular": [18_000, 22_000, 30_000]}},
]
PRICE = 0.08  # a kWh
NOISE = 0.03
QUANTILES = [0.05, 0.5, 0.95]
TRUTH = {key: value for key, (_, value) in UNCERTAIN.items()}


def gas(cases: pd.DataFrame, weather: Weather, edges: pd.DatetimeIndex, **unstated: float) -> np.ndarray:
    """(cases, periods) kWh between successive edges."""
    periods = np.column_stack([edges[:-1], edges[1:]])
    return Building(KNOWN | unstated).simulate(cases, weather, {"gas": periods}).kwh["gas"]


def savings(cases: pd.DataFrame, year: Weather, **unstated: float) -> pd.DataFrame:
    """kWh that each measure saves in each case, straight from the simulator."""
    edges, saved = pd.DatetimeIndex([year.start, year.end]), {}
    before = gas(cases, year, edges, **unstated)
    for measure in MEASURES:
        scaled = {key: factor * cases[key] for key, factor in measure.get("scale", {}).items()}
        after = gas(cases.assign(**measure.get("set", {}), **scaled), year, edges, **unstated)
        saved[measure["name"]] = (before - after)[:, 0]
    return pd.DataFrame(saved)


def simulated_bills(weather: Weather, rng: np.random.Generator) -> pd.DataFrame:
    edges = pd.date_range(weather.start, weather.end, freq="MS")
    kwh = gas(pd.DataFrame([TRUTH]), weather, edges, **UNSTATED)[0]
    read = (kwh * rng.normal(1, NOISE, len(kwh))).round()
    return pd.DataFrame({"start": edges[:-1], "end": edges[1:] - pd.Timedelta(days=1), "kWh": read})


def audit(bills: pd.DataFrame, weather: Weather, year: Weather, out: Path, draws: int) -> koh.Audit:
    study = {
        "name": f"Simulated office, {len(bills)} bills",
        "weather": {"files": weather, "typical": year},
        "bills": {"gas": {"file": bills, "price": PRICE}},
        "building": KNOWN | {key: {"triangular": list(prior)} for key, (prior, _) in UNCERTAIN.items()},
        "measures": MEASURES,
    }
    return koh.run_study(study, out / f"{len(bills)}_bills", draws=draws)


@styled
def plot_intervals(draws: dict[str, pd.DataFrame], truth: pd.Series, titles: dict[str, str]):
    """A panel a quantity, and in each the median and 90% interval for every number of bills."""
    rows = len(titles) // 3
    fig, axes = figure(rows, 3, height=0.3 + 1.6 * rows, sharey=True)
    for ax, (name, title) in zip(axes.flat, titles.items(), strict=True):
        low, middle, high = np.transpose([each[name].quantile(QUANTILES) for each in draws.values()])
        colours = [GREY] + [BLUE] * (len(draws) - 1)
        ax.hlines(range(len(draws)), low, high, colors=colours, linewidth=2, label="90% interval")
        ax.scatter(middle, range(len(draws)), color=colours, label="Median")
        ax.axvline(truth[name], color=INK, linestyle=":", label="Hidden truth")
        ax.set(xlabel=title, ylim=(len(draws) - 0.5, -0.5))
        ax.set_yticks(range(len(draws)), list(draws))
        ax.xaxis.set_major_formatter(plain_numbers())
    legend(axes.flat[0])
    return fig


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, default=os.environ.get("KOH_DATA"), required="KOH_DATA" not in os.environ)
    parser.add_argument("--out", type=Path, default=Path("results/retrofit_risk"))
    parser.add_argument("--quick", action="store_true", help="take few draws, and leave out the 36 bills")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)

    rng = np.random.default_rng(0)
    measured = koh.read_weather([args.data / "weather" / f"golden_{year}.epw" for year in (2012, 2013)])
    year = measured.years()[-1]
    third = koh.read_weather(args.data / "weather" / "denver_typical.epw", typical=True)
    weather = replace(
        measured, hourly=pd.concat([measured.hourly, third.hourly.shift(freq=measured.end - third.start)])
    )
    bills = simulated_bills(weather, rng)
    counts, draws = ((3, 12), 200) if args.quick else ((3, 12, 36), 1000)
    audits = {f"{n} bills": audit(bills.tail(n), weather, year, args.out, draws) for n in counts}

    prior = pd.DataFrame({key: rng.triangular(*shape, 4 * draws) for key, (shape, _) in UNCERTAIN.items()})
    theta = {"No bills": prior} | {name: each.theta for name, each in audits.items()}
    titles = {key: f"{KEYS[key].label}, {KEYS[key].unit('SI')}".rstrip(", ") for key in UNCERTAIN}
    plot_intervals(theta, pd.Series(TRUTH), titles).savefig(args.out / "parameters.png")
    narrowing = pd.DataFrame({name: each.theta[list(UNCERTAIN)].std() / prior.std() for name, each in audits.items()})
    print(f"Posterior sd over prior sd\n{narrowing.round(2)}\n")

    saved = {"No bills": savings(prior, year) / 1000}
    for name, each in audits.items():
        saved[name] = pd.DataFrame({key: one.draws["savings_kwh"] / 1000 for key, one in each.measures.items()})
    true = savings(pd.DataFrame([TRUTH]), year, **UNSTATED).iloc[0] / 1000
    plot_intervals(saved, true, {name: f"{name}, MWh a year" for name in true.index}).savefig(args.out / "savings.png")
    intervals = pd.concat({name: each.quantile(QUANTILES) for name, each in saved.items()})
    print(f"MWh saved a year; the truth is {true.round().to_dict()}\n{intervals.round()}\n")

    payback = {
        (name, key): one.draws["payback_years"].quantile(QUANTILES[1:]).set_axis(["median", "95th percentile"])
        for name, each in audits.items()
        for key, one in each.measures.items()
    }
    print(f"Simple payback, years\n{pd.DataFrame(payback).T.round(1)}")


if __name__ == "__main__":
    main()

"""The DOE reference small office, calibrated through EnergyPlus on simulated gas and electricity bills.

The bills come from the same office with hidden values, 2% noise, and a schedule that the model lacks: it closes for two
weeks in August and over Christmas. The model (new construction 2004, Chicago) and the TMY3 weather are those that the
`energyplus` extra ships.

    python case_studies/energyplus_office.py --out office [--quick]
"""

import argparse
import re
import time
from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

import calibration
from simulators.execution.pool import computing
from simulators.external.energyplus import EnergyPlus

SHIPPED = Path(str(files("pyenergyplus"))) / "data"
MODEL = SHIPPED / "model/RefBldgSmallOfficeNew2004_Chicago.idf"
WEATHER = SHIPPED / "weather/USA_IL_Chicago-OHare.Intl.AP.725300_TMY3.epw"
CLOSURES = """
RunPeriodControl:SpecialDays, Summer closure, August 7, 14, Holiday;
RunPeriodControl:SpecialDays, Christmas closure, December 26, 4, Holiday;
"""
# The range of each uniform prior, and the hidden value.
PARAMETERS = {
    "infiltration_factor": (0.5, 2.5, 1.8),
    "wall_u": (0.4, 1.2, 0.95),
    "heating_setpoint": (19.0, 23.0, 21.8),
    "lighting_factor": (0.6, 1.4, 1.15),
    "equipment_factor": (0.6, 1.4, 0.8),
    "cooling_cop": (2.5, 4.0, 3.0),
}
MEASURES = [
    {"name": "LED lighting", "scale": {"lighting_factor": 0.5}, "cost": 9000},
    {"name": "Wall insulation", "set": {"wall_u": 0.3}, "cost": 14000, "package": False},
]
PRICES = {"gas": 0.04, "electricity": 0.13}


def coarse_model(out):
    """A copy of the model whose plant takes no step shorter than an hour, which halves the time of a run."""
    model = out / "coarse.idf"
    model.write_bytes(re.sub(rb"ConvergenceLimits,[^;]*;", b"ConvergenceLimits, 60, 5;", MODEL.read_bytes()))
    return model


def simulate_truth(out, model, weather, measures, timesteps):
    """The real building's bills, and what each measure would truly save in it."""
    (out / "truth.idf").write_bytes(model.read_bytes() + CLOSURES.encode())
    hidden = {key: value for key, (_, _, value) in PARAMETERS.items()}
    cases = [hidden] + [
        hidden | each.get("set", {}) | {key: hidden[key] * factor for key, factor in each.get("scale", {}).items()}
        for each in measures
    ]
    reads = pd.date_range(weather.start, weather.end, freq="MS")
    periods = dict.fromkeys(PRICES, np.column_stack([reads[:-1], reads[1:]]))
    kwh = EnergyPlus(out / "truth.idf", timesteps=timesteps).simulate(pd.DataFrame(cases), weather, periods).kwh
    rng = np.random.default_rng(0)
    dates = {"start": reads[:-1].date, "end": (reads[1:] - pd.Timedelta(days=1)).date}
    for fuel in PRICES:
        bills = pd.DataFrame(dates | {"kWh": (kwh[fuel][0] * rng.normal(1, 0.02, 12)).round()})
        bills.to_csv(out / f"{fuel}.csv", index=False)
    yearly = sum(kwh.values()).sum(axis=1)
    return hidden | {each["name"]: yearly[0] - after for each, after in zip(measures, yearly[1:], strict=True)}


def cpu_seconds():
    """In EnergyPlus, whose processes are our workers' children, and in this process and its workers."""
    workers = [child.cpu_times() for child in psutil.Process().children()]
    engine = sum(each.children_user + each.children_system for each in workers)
    return np.array([engine, time.process_time() + sum(each.user + each.system for each in workers)])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--out", type=Path, default=Path("energyplus-office"))
    parser.add_argument("--quick", action="store_true", help="one parameter, four coarse runs and no measure")
    parser.add_argument("--timesteps", type=int, default=1, help="an hour; the file has 6, which takes longer")
    parser.add_argument("--workers", type=int, help="runs at once; by default one for each core")
    arguments = parser.parse_args()
    out = arguments.out
    runs, measures, unknown = (4, [], ["wall_u"]) if arguments.quick else (40, MEASURES, PARAMETERS)
    timesteps = arguments.timesteps
    out.mkdir(parents=True, exist_ok=True)
    model = coarse_model(out) if arguments.quick else MODEL

    weather = calibration.read_weather([WEATHER], typical=True)
    priors = {key: {"uniform": ends} if key in unknown else true for key, (*ends, true) in PARAMETERS.items()}
    study = {
        "name": "DOE small office (simulated bills)",
        "weather": {"files": [weather]},
        "bills": {fuel: {"file": out / f"{fuel}.csv", "price": price} for fuel, price in PRICES.items()},
        "building": {"model": "energyplus", "file": model, "timesteps": timesteps, **priors},
        "measures": measures,
        "calibration": {"runs": runs, "max_runs": runs},
    }
    with computing(arguments.workers):
        truth = simulate_truth(out, model, weather, measures, timesteps)
        before = cpu_seconds()
        audit = calibration.run_study(study, out / "result")
        engine, ours = cpu_seconds() - before

    ends = ["q05", "q50", "q95"]
    table = audit.parameters[ends].copy()
    for name, saving in audit.measures.items():
        table.loc[name] = saving.draws["savings_kwh"].quantile([0.05, 0.5, 0.95]).to_numpy()
    table.insert(0, "truth", pd.Series(truth))
    table["holds"] = table["truth"].between(table["q05"], table["q95"])
    table.to_csv(out / "truth_against_interval.csv", index_label="quantity")
    print(table.round(2).to_string())
    print(f"CPU seconds: {engine:.0f} in EnergyPlus (nothing for stored runs), {ours:.0f} in everything else")
    print(*audit.warnings, f"Report: {out / 'result' / 'report.html'}", sep="\n")


if __name__ == "__main__":
    main()

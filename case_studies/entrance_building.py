"""NREL's site entrance building: a published posterior reproduced, then both of its real meters calibrated together.

    python case_studies/entrance_building.py --data FOLDER --out results/entrance

The building, in Golden, Colorado, is occupied day and night. It has a gas furnace, an electric baseboard heater and
air conditioning.

Data. The tables of Chong and Menberg (2018, doi:10.1016/j.enbuild.2018.06.028), the EnergyPlus model from which the
geometry below is taken, and the measured weather: github.com/adChong/bc-stan (MIT). The two years of bills:
github.com/NREL/OpenStudio-PAT (LGPL).
"""

import argparse
import json
import os
from pathlib import Path

import pandas as pd

import calibration as koh
from calibration.plotting import BAND, BLUE, INK, ORANGE, date_axis, figure, legend, plain_numbers, styled

# Areas are those of the EnergyPlus model, and the priors are centred on its figures where it has them.
BUILDING = {
    "floor_area": 79,
    "volume": 326,
    "wall_area": 126.5,
    "roof_area": 82.2,
    "ground_area": 82.2,
    "internal_area": 125,
    "window_area": {"north": 1.8, "east": 4.8, "south": 8.3, "west": 3.5},
    "window_u": 2.5,
    "window_g": 0.38,
    "shading": 0.3,
    "roof_u": 0.18,
    "wall_u": {"lognormal": [0.38, 1.3]},
    "floor_u": {"lognormal": [0.6, 1.4]},
    "infiltration": {"lognormal": [2.0, 1.7]},
    "use": "continuous",
    "heating_fuel": "gas",
    "heating_setpoint": {"uniform": [18, 23]},
    "heating_efficiency": {"uniform": [0.75, 0.95]},
    "electric_heating_share": {"uniform": [0, 0.4]},
    "cooling_setpoint": {"uniform": [21, 26]},
    "cooling_efficiency": {"lognormal": [3.0, 1.25]},
    "airing": 0,
    "hot_water_fuel": "electricity",
    "hot_water": 2,
    "lighting": 7,
    "appliances": {"lognormal": [12.5, 1.5]},
    "occupant_gains": 3,
}


def published(folder: Path, out: Path, draws: int) -> pd.DataFrame:
    """Fit Chong and Menberg's model to their tables, and set θ beside their Stan program's, on the unit scale."""
    tables = (koh.read_table(folder / name) for name in ("DATAFIELD.csv", "DATACOMP.csv"))
    result = koh.calibrate(*tables, preset="chong2018", draws=draws)
    result.plot_parameters().savefig(out / "published_parameters.png")
    result.plot_fit().savefig(out / "published_fit.png")

    reference = json.loads((folder / "reference_posterior.json").read_text())
    low, high = (pd.Series(reference["model"]["scaling"][end], result.theta.columns) for end in ("t_min", "t_max"))
    ours = ((result.theta - low) / (high - low)).agg(["mean", "std"]).T.rename(columns={"std": "sd"})
    stan = pd.DataFrame([reference["posterior"][f"tf.{k}"] for k in (1, 2, 3)], ours.index)[["mean", "sd"]]
    return pd.concat({"ours": ours, "Stan": stan}, axis=1)


def both_fuels(data: Path, out: Path, quick: bool) -> koh.Audit:
    """Calibrate the built-in simulator on the gas and the electricity bills, as they are."""
    study = {
        "name": "NREL site entrance building",
        "weather": {"files": [data / "weather" / f"golden_{year}.epw" for year in (2012, 2013)]},
        "bills": {fuel: {"file": data / "entrance_building" / f"{fuel}.csv"} for fuel in ("gas", "electricity")},
        "building": BUILDING,
        "measures": [
            {"name": "Air sealing", "scale": {"infiltration": 0.6}},
            {"name": "LED lighting", "scale": {"lighting": 0.4}},
        ],
    }
    audit = koh.run_study(study, out / "audit", draws=200 if quick else 1000)
    plot_bills(audit.bills).savefig(out / "both_fuels.png")
    return audit


@styled
def plot_bills(bills: pd.DataFrame):
    fig, axes = figure(2, height=4.2, sharex=True)
    for ax, (meter, own) in zip(axes, bills.groupby("meter", sort=False), strict=True):
        middle = own["start"] + (own["end"] - own["start"]) / 2
        daily = own[["kwh", "simulator", "model", "model_q05", "model_q95"]].div(own["days"], axis=0)
        ax.fill_between(middle, daily["model_q05"], daily["model_q95"], color=BLUE, alpha=BAND, linewidth=0)
        ax.plot(middle, daily["model"], color=BLUE, label="Calibrated model, 90% band")
        ax.plot(middle, daily["simulator"], "--", color=ORANGE, label="Simulator alone")
        ax.plot(middle, daily["kwh"], "o", color=INK, label="Bills")
        ax.set(title=meter.capitalize(), ylabel="kWh a day")
        ax.yaxis.set_major_formatter(plain_numbers())
    date_axis(axes[-1])
    legend(axes[0])
    return fig


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, default=os.environ.get("KOH_DATA"), required="KOH_DATA" not in os.environ)
    parser.add_argument("--out", type=Path, default=Path("results/entrance_building"))
    parser.add_argument("--quick", action="store_true", help="take few draws")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)

    table = published(args.data / "entrance_building", args.out, 200 if args.quick else 2000)
    print(f"Chong and Menberg's posterior\n{table.round(3)}")
    print(f"Largest difference: {(table['ours'] - table['Stan']).abs().max(axis=None):.3f}\n")

    audit = both_fuels(args.data, args.out, args.quick)
    print(f"Both fuels\n{audit.parameters[['prior_q05', 'prior_q95', 'q05', 'q50', 'q95']].round(2)}\n")
    print(f"ASHRAE Guideline 14, for the simulator without ρ and δ\n{audit.guideline14.round(3)}\n")
    print(f"Bills set aside\n{audit.set_aside.to_string(index=False)}\n")
    print(*audit.warnings, f"The report is {args.out / 'audit' / 'report.html'}", sep="\n")


if __name__ == "__main__":
    main()

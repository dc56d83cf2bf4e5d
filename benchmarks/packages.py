"""The search for the best package on the demo's whole house: its answer against trying every set, and its time.

The house is calibrated once. With 8 measures, every set is then valued at all 1,000 draws.

    python benchmarks/packages.py
"""

import os
import time
import tomllib
from importlib.resources import files
from itertools import product

import numpy as np

import calibration
from calibration.audit.savings.correction import Correction
from calibration.audit.savings.offer import find_savings
from calibration.audit.savings.pairs import TypicalYear
from calibration.audit.savings.retrofits import Retrofits

MEASURES = [
    {"name": name, "set": change, "cost": cost, "life": life}
    for name, change, cost, life in [
        ("Air sealing", {"air.seal_to": "1800 CFM50"}, 1200, 20),
        ("Attic", {"attic.insulate_to": "R-49"}, 2700, 40),
        ("Walls", {"walls.insulate_to": "R-13"}, 3800, 40),
        ("Ducts", {"ducts.seal_by": "60%"}, 900, 20),
        ("Heat pump", {"heat_pump.efficiency": "9 HSPF2"}, {"triangular": [6000, 7000, 9000]}, 15),
        ("Water heater", {"water_heater.type": "heat pump"}, 2200, 13),
        ("Solar panels", {"solar.power": 4}, 8000, 25),
        ("Thermostat", {"thermostat.setback": 8}, 250, 10),
        ("Furnace", {"furnace.efficiency": 0.96}, 4200, 20),
        ("Windows", {"windows.u_value": 0.27}, 9000, 30),
        ("Foundation", {"foundation.insulate_to": "R-15"}, 2500, 40),
        ("LEDs", {"lights.to_led": 1}, 200, 12),
        ("Induction range", {"cooking.type": "induction"}, 1400, 15),
        ("Dryer", {"dryer.type": "heat pump"}, 1200, 13),
        ("Duct insulation", {"ducts.insulate_to": "R-8"}, 700, 20),
    ]
]
REBATE = {"share": 0.5, "steps": [{"saving": 0.2, "amount": 2000}, {"saving": 0.35, "amount": 4000}]}
FIGURES = {"money": "npv", "energy": "savings_kwh", "co2": "savings_co2_kg"}


def study_of(count, budget=10_000, aim="money", **others):
    tables = tomllib.loads(files("calibration").joinpath("example/house.toml").read_text("utf-8"))
    economics = {"budget": budget, "aim": aim, "rebate": REBATE}
    return calibration.load_study(tables | {"measures": MEASURES[:count], "economics": economics} | others)


def retrofits_of(study, theta):
    year = TypicalYear(study, theta, seed=0)
    return Retrofits(year, Correction(year.use, 0 * year.use + 1, 0 * year.use))


def timed(study, theta):
    start = time.process_time()
    quote = find_savings(retrofits_of(study, theta))[2]
    return time.process_time() - start, quote


def times(theta):
    timed(study_of(2), theta)  # to compile
    without = timed(study_of(0), theta)[0]
    hourly = {"bills": {"electricity": {"tariff": {"price": 0.16, "demand": 5, "export": 0.05}}}}
    for label, study in [
        ("10", study_of(10)),
        ("15", study_of(15)),
        ("10, priced by the hour", study_of(10, **hourly)),
    ]:
        seconds, quote = timed(study, theta)
        print(f"Measures: {label}. {seconds - without:.2f} CPU s more than none; {len(quote.overlaps.sets)} sets run")


def against_every_set(theta):
    retrofits = retrofits_of(study_of(8), theta)
    alone = retrofits.terms.money.mean(axis=0)

    def overlap(sets):
        return np.array([retrofits.effect(row).money.mean() - row @ alone for row in sets])

    every = [retrofits.saving("", np.array(row), overlap) for row in product([False, True], repeat=8) if any(row)]
    for aim, budget in product(FIGURES, [3000, 6000, 10_000, 20_000]):
        within = [one for one in every if max(one.draws["cost"].mean(), one.draws["cost"].median()) <= budget]
        best = max(within, key=lambda one: one.draws[FIGURES[aim]].mean())
        found = timed(study_of(8, budget, aim), theta)[1].best
        print(f"{aim}, {budget}: {'same' if found.includes == best.includes else 'DIFFERENT'}: {found.includes}")


if __name__ == "__main__":
    os.chdir(files("calibration") / "example")
    draws = calibration.run_study(study_of(0)).theta
    times(draws)
    against_every_set(draws)

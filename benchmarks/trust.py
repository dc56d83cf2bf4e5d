"""On the blind homes: false alarms, one wrong bill, and the three forms of the discrepancy.

python -m benchmarks.trust --data FOLDER [--homes 40] [--spoiled 10]
"""

import argparse
import os
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from calibration import load_study, run_study
from calibration.audit.fit.design import first_runs
from calibration.audit.fit.history import review_bills
from case_studies.score_blind_homes import compare, score

FORMS = ("gp", "orthogonal", "none")
SLIPS = {"× 10": 10, "÷ 10": 0.1, "× 2": 2, "÷ 2": 0.5}


def spoil(study, place, factor):
    meter = study.meters["gas"]
    readings = meter.readings.copy()
    readings.loc[place, "kwh"] *= factor
    return replace(study, meters={"gas": replace(meter, readings=readings)})


def wrong_bill(study, clean):
    """With the highest bill times ten: whether it alone is named and set aside, and the worst move of a saving."""
    readings = study.meters["gas"].readings
    place = readings["kwh"].idxmax()
    audit = run_study(spoil(study, place, 10))
    day = f"{readings['start'][place]:%Y-%m-%d}"
    named = len(audit.set_aside) == len(clean.set_aside) + 1 and any(day in warning for warning in audit.warnings)
    before, after = (pd.DataFrame({k: m.draws["savings_kwh"] for k, m in a.measures.items()}) for a in (clean, audit))
    return {"named": named, "move": ((after.median() - before.median()).abs() / before.std()).max()}


def every_slip(study):
    """For each bill spoiled in turn in each way, whether it was named, and how many sound ones were."""
    runs, meter = first_runs(study, 0), study.meters["gas"]
    use = meter.readings["kwh"] / meter.days
    for slip, factor in SLIPS.items():
        for place, start in meter.readings["start"].items():
            kept = review_bills(spoil(study, place, factor), runs)[0].bills.query("status == ''")["start"]
            caught = start not in set(kept)
            season = "above the mean" if use[place] > use.mean() else "below the mean"
            yield {"slip": slip, "bill": season, "caught": caught, "others": len(use) - len(kept) - caught}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, default=os.environ.get("KOH_DATA"), required="KOH_DATA" not in os.environ)
    parser.add_argument("--homes", type=int, default=40)
    parser.add_argument("--spoiled", type=int, default=10, help="how many of them also get a wrong bill")
    parser.add_argument("--method", default="auto", choices=("auto", "joint", "two-stage"))
    parser.add_argument("--forms", nargs="+", choices=FORMS, default=FORMS)
    options = parser.parse_args()
    tables, alarms, warned, wrong, slips = {form: [] for form in options.forms}, Counter(), [], [], []
    for number, path in enumerate(sorted(options.data.glob("homes/*/study.toml"))[: options.homes]):
        study = load_study(path)
        study = replace(study, options=study.options.model_copy(update={"method": options.method}))
        for form, own in tables.items():
            audit = run_study(replace(study, options=study.options.model_copy(update={"discrepancy": form})))
            own.append(compare(path.parent, audit.summary()).assign(converged=audit.calibration.converged))
            print(study.name, form, {k: round(float(v), 4) for k, v in score(own[-1]).items()}, flush=True)
            if form == "gp":
                for warning in audit.warnings:
                    print(" ", warning)
                warned.append(bool(audit.warnings))
                alarms.update(check.name for check in audit.checks if check.alarming)
                if number < options.spoiled:
                    wrong.append(wrong_bill(study, audit))
                    slips += every_slip(study)
                    print("  one bill × 10:", wrong[-1], flush=True)

    print(f"{sum(warned)} of {len(warned)} clean homes carry a warning: {dict(alarms)}")
    if wrong:
        named, moves = np.array([list(each.values()) for each in wrong]).T
        print(f"Highest bill × 10: {named.sum():.0f} of {len(wrong)} named; savings moved {moves.max():.2f} sd at most")
        totals = {"caught": ["mean", "size"], "others": "sum"}
        print(pd.DataFrame(slips).groupby(["slip", "bill"]).agg(totals).round(3).to_string())
    scores = {
        form: score(pd.concat(own)) | {"converged": pd.concat(own)["converged"].mean()} for form, own in tables.items()
    }
    print(pd.DataFrame(scores).T.round(4).to_string())


if __name__ == "__main__":
    main()

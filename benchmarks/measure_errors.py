"""The model's error on each kind of measure: `python benchmarks/measure_errors.py DATA/hpxml`.

The folder holds pairs of HPXML files that differ in one thing, with what EnergyPlus gives for each. A pair's error is
the gap between our change and EnergyPlus's, fuel by fuel, as a share of theirs. A kind's error is the root mean square
over its pairs, so it counts bias too. Since some kinds have few pairs, each also counts the error of all the pairs
together as two more. The result is `MODEL_ERRORS` in simulators/building/measures/errors.py.
"""

import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from calibration.jobs.simulate import FUELS, simulate
from simulators.building.measures.errors import MODEL_ERRORS

MIN_CHANGE, POOLED_PAIRS = 500, 2  # kWh a year, and a count
# The first that matches a file's name. L1xx are the variants of ASHRAE 140's test house.
KINDS = {
    "air": r"infil|mechvent|L110",
    "insulation": r"atticroof|L120|L200|L202",
    "windows": r"windows|skylights|overhangs|L130|L140|L150|L155|L160",
    "foundation": r"foundation|L3\d\d",
    "ducts": r"hvac-ducts|ducts-defaults|dse",
    "thermostat": r"setpoints",
    "water": r"dhw",
    "heat pump": r"heat-pump|pthp|reverse-cycle",
    "cooling": r"central-ac|room-ac|ptac|air-conditioner",
    "heating": r"hvac",
    "loads": r"appliances|lighting|misc-loads|residents|L170",
    "solar": r"-pv",
}


def pair_errors(folder: Path) -> pd.DataFrame:
    """The `kind` and `error` of each pair whose change is large enough to compare."""
    theirs = pd.read_csv(folder / "energyplus.csv", index_col="file").query("set != 'rare'")
    details = pd.read_csv(folder / "energyplus_details.csv", index_col="file")
    theirs["electricity"] += (
        details.query("quantity == 'End Use: Electricity: PV'")["kwh"].reindex(theirs.index).fillna(0)
    )
    pairs = theirs["before"].dropna()
    years = {file: simulate(folder / file, folder / "weather") for file in {*pairs, *pairs.index}}
    ours = pd.DataFrame.from_dict(
        {file: year.kwh | {f"{name}_load": kwh for name, kwh in year.loads.items()} for file, year in years.items()},
        orient="index",
    )
    ours["electricity"] -= pd.Series({file: year.generation_kwh for file, year in years.items()})
    rows = {}
    for after, before in pairs.items():
        columns = list(FUELS) if pd.notna(theirs.loc[after, "gas"]) else ["heating_load", "cooling_load"]
        wanted, found = (table.loc[before, columns] - table.loc[after, columns] for table in (theirs, ours))
        if wanted.abs().sum() >= MIN_CHANGE and not years[after].not_modelled:
            kind = next((kind for kind, pattern in KINDS.items() if re.search(pattern, str(after))), "any")
            rows[after] = kind, min((found - wanted).abs().sum() / wanted.abs().sum(), 1)
    return pd.DataFrame.from_dict(rows, orient="index", columns=["kind", "error"])


def by_kind(pairs: pd.DataFrame) -> pd.DataFrame:
    """Each kind's number of pairs, its error, and the one that the product uses."""
    squares = pairs["error"] ** 2
    own = squares.groupby(pairs["kind"]).agg(["size", "sum"]).reindex(list(KINDS), fill_value=0)
    own.loc["any"] = len(squares), squares.sum()
    error = np.sqrt((own["sum"] + POOLED_PAIRS * squares.mean()) / (own["size"] + POOLED_PAIRS))
    return pd.DataFrame({"pairs": own["size"].astype(int), "error": error.round(2), "in_use": pd.Series(MODEL_ERRORS)})


if __name__ == "__main__":
    found = pair_errors(Path(sys.argv[1]))
    print(found.nlargest(10, "error").round(2).to_string(), by_kind(found).to_string(), sep="\n\n")

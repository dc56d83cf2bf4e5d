"""Posterior draws pushed through the simulator for the typical year, in pairs: before and after each measure."""

from functools import partial

import pandas as pd

from calibration.audit.periods import mean_over, whole
from calibration.audit.savings.emulation import emulate
from calibration.audit.study.measures import retrofits
from calibration.audit.study.study import Study
from simulators.findings import Finding
from simulators.weather import Weather

BASELINE, END_USE, SAVED = ("baseline", "total"), "end use", "saved"
MAX_YEARS = 3
"""With more typical years than this, even a fast simulator is emulated rather than run at every draw."""


def simulate_pairs(study: Study, cases: pd.DataFrame, seed: int) -> tuple[pd.DataFrame, list[Finding]]:
    """The simulator's kWh in a typical year, a row a case, and a finding on each run that failed.

    Columns have three levels: (*`BASELINE`, meter), (`END_USE`, use, meter) and (`SAVED`, retrofit, meter).
    """

    def evaluate(rows: pd.DataFrame) -> pd.DataFrame:
        after = {name: study.cases(rows, measures) for name, measures in retrofits(study.measures).items()}
        return mean_over(study.typical, partial(_one_year, study, study.cases(rows), after))

    fast = study.simulator.fast
    if fast and len(study.typical) <= MAX_YEARS:
        return evaluate(cases), []
    at = study.precomputed.pairs(list(cases)) if study.precomputed else None
    return emulate(evaluate, cases, seed, at=at, size=64 if fast else None)


def _one_year(study: Study, cases: pd.DataFrame, changed: dict[str, pd.DataFrame], weather: Weather) -> pd.DataFrame:
    periods = dict.fromkeys(study.fuels, whole(weather))
    before = study.simulator.simulate(cases, weather, periods)
    columns = {(*BASELINE, meter): kwh[:, 0] for meter, kwh in before.kwh.items()}
    columns |= {(END_USE, use, meter): kwh[:, 0] for (meter, use), kwh in before.end_uses.items()}
    for name, own in changed.items():
        after = study.simulator.simulate(own, weather, periods)
        columns |= {(SAVED, name, meter): (before.kwh[meter] - after.kwh[meter])[:, 0] for meter in periods}
    return pd.DataFrame(columns, index=cases.index).sort_index(axis=1)

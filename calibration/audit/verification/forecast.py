"""Later bills as the unchanged building would have had them, and what a retrofit was predicted to take off each.

Both functions take a table of bills (`meter`, `start`, `end`), meter after meter, and return draws (draws, bills) of
those two figures in kWh.
"""

import numpy as np
import pandas as pd

from calibration.audit.draws import draw
from calibration.audit.periods import DAY
from calibration.audit.result import Audit, Saving
from calibration.audit.savings.emulation import emulate
from calibration.audit.study.measures import retrofits, uncertain_changes
from calibration.audit.study.study import Study
from calibration.words import listed
from simulators.errors import InputError
from simulators.weather import Weather


def emulated(audit: Audit, bills: pd.DataFrame, weather: Weather, done: Saving | None) -> tuple[np.ndarray, np.ndarray]:
    """From the stored result alone: the emulator's bills, and the share of a typical year that was to be saved."""
    parts = [audit.predict(weather, own, str(meter)).observation for meter, own in bills.groupby("meter", sort=False)]
    baseline = np.hstack(parts).clip(0)
    share = (done.by_meter if done else 0) / audit.baseline.where(audit.baseline > 0)
    return baseline, baseline * share.fillna(0)[bills["meter"]].to_numpy()


def simulated(
    audit: Audit, study: Study, bills: pd.DataFrame, weather: Weather, done: Saving | None
) -> tuple[np.ndarray, np.ndarray]:
    """From the study's simulator, run at the audit's draws before and after the retrofit."""
    _check_study(audit, study, done)
    periods = {
        str(meter): np.column_stack([own["start"], own["end"] + DAY]).astype("datetime64[s]")
        for meter, own in bills.groupby("meter", sort=False)
    }

    def evaluate(cases: pd.DataFrame) -> pd.DataFrame:
        def run(measures: list) -> np.ndarray:
            kwh = study.simulator.simulate(study.cases(cases, measures), weather, periods).net
            return np.hstack([kwh[meter] for meter in periods])

        before = run([])
        after = run(list(retrofits(study.measures)[done.name])) if done else before
        return pd.DataFrame(np.hstack([before, before - after]), cases.index)

    changes = uncertain_changes(study.measures)
    cases = audit.theta.assign(**{name: draw(one, len(audit.theta), audit.seed, name) for name, one in changes.items()})
    found = evaluate(cases) if study.simulator.fast else emulate(evaluate, cases, audit.seed)
    if found.isna().any(axis=None):
        raise InputError("The simulator gave no number for the later bills. Check their weather.")
    eta, saved = np.hsplit(found.to_numpy(), 2)

    rho, rest = [], []
    for meter, own in periods.items():
        model = audit.predict(weather, own, meter)
        rho.append(audit.calibration.draws(meter).own["rho"][model.draws, None].repeat(len(own), axis=1))
        rest.append(model.delta + model.observation - model.process)
    error = done.draws[["model_error"]].to_numpy() if done else 1
    baseline = (np.hstack(rho) * eta + np.hstack(rest)).clip(0)
    return baseline, np.minimum(np.hstack(rho) * saved * error, baseline)


def _check_study(audit: Audit, study: Study, done: Saving | None) -> None:
    if study.precomputed:
        raise InputError("This study's runs were made elsewhere, so it can simulate nothing. Verify without it.")
    then, now = (table.set_index("key")["value"] for table in (audit.inputs, study.inputs))
    changed = [key for key in {**study.parameters, **audit.calibration.priors} if then.get(key) != now.get(key)]
    if done and done.name not in retrofits(study.measures):
        changed.append(f"the measure {done.name!r}")
    if changed:
        raise InputError(
            f"The study differs from the audit's in {listed(changed, most=5)}. Give the study of the building as it "
            "was before the work, from which the audit was made."
        )

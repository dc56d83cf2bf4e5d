"""Later bills as the unchanged building would have had them, and what the work was predicted to take off each.

Both functions take a table of bills (`meter`, `start`, `end`), meter after meter, and return draws (draws, bills) of
those two figures in kWh.
"""

import numpy as np
import pandas as pd

from calibration.audit.draws import draw
from calibration.audit.fit.forecast import forecast
from calibration.audit.periods import periods_of, weather_inputs
from calibration.audit.result import Audit, Saving
from calibration.audit.savings.emulation import emulate
from calibration.audit.study.measures import Measure, uncertain_changes
from calibration.audit.study.study import Study
from calibration.storage import versions
from calibration.words import listed
from simulators.errors import InputError
from simulators.weather import Weather


def emulated(audit: Audit, bills: pd.DataFrame, weather: Weather, work: Saving | None) -> tuple[np.ndarray, np.ndarray]:
    """From the stored result alone: the emulator's bills, and each one's part of a typical year's saving."""
    baselines, saved = [], []
    for meter, own in bills.groupby("meter", sort=False):
        baseline = _baseline(audit, str(meter), periods_of(own), weather)[0]
        yearly = work.by_meter[[meter]].to_numpy() if work else np.zeros((len(baseline), 1))
        # A fall follows the meter's own use. Anything else, and any change on a net meter, is spread over the days.
        use, days = audit.baseline[[meter]].to_numpy(), (own["end"] - own["start"]).dt.days.to_numpy() + 1
        follows = (yearly > 0) & (yearly <= use) & (baseline.min() >= 0)
        saved.append(yearly * np.where(follows, baseline / use.clip(1e-9), days / 365))
        baselines.append(baseline)
    return np.hstack(baselines), np.hstack(saved)


def simulated(
    audit: Audit, study: Study, bills: pd.DataFrame, weather: Weather, work: Saving | None
) -> tuple[np.ndarray, np.ndarray]:
    """From the study's simulator, run at the audit's draws before and after the work."""
    done = _measures_done(audit, study, work)
    periods = {str(meter): periods_of(own) for meter, own in bills.groupby("meter", sort=False)}

    def evaluate(cases: pd.DataFrame) -> pd.DataFrame:
        def run(measures: list[Measure]) -> np.ndarray:
            kwh = study.simulator.simulate(study.cases(cases, measures), weather, periods).net
            return np.hstack([kwh[meter] for meter in periods])

        before = run([])
        return pd.DataFrame(np.hstack([before, before - run(done) if done else 0 * before]), cases.index)

    changes = uncertain_changes(study.measures)
    drawn = {name: draw(one, len(audit.theta), audit.seed, name) for name, one in changes.items()}
    cases = audit.theta.assign(**_held(audit, study), **drawn)
    found = evaluate(cases) if study.simulator.fast else emulate(evaluate, cases, audit.seed)
    if found.isna().any(axis=None):
        raise InputError("The simulator gave no number for the later bills. Check their weather.")
    eta, saved = np.hsplit(found.to_numpy(), 2)

    parts = [_baseline(audit, name, own, weather, eta[:, bills["meter"] == name]) for name, own in periods.items()]
    baseline, rho = (np.hstack(part) for part in zip(*parts, strict=True))
    predicted = rho * saved * (work.draws[["model_error"]].to_numpy() if work else 1)
    # No meter falls below zero, unless it exports.
    return baseline, np.where(eta >= saved, np.minimum(predicted, baseline.clip(0)), predicted)


def _baseline(
    audit: Audit, meter: str, periods: np.ndarray, weather: Weather, eta: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Draws of the unchanged building's bills, and of ρ in the same shape."""
    calibration, billed = audit.calibration, periods_of(audit.bills[audit.bills["meter"] == meter])
    model = forecast(calibration, meter, billed, periods, weather_inputs(weather, periods), simulated=eta)
    exports = min(calibration.meters[meter].y.min(), calibration.meters[meter].z.min()) < 0
    rho = calibration.draws(meter).own["rho"][model.draws, None].repeat(len(periods), axis=1)
    return model.observation if exports else model.observation.clip(0), rho


def _held(audit: Audit, study: Study) -> dict[str, float]:
    """The audit's value for each key that it held fixed and that this release would calibrate."""
    assumed = pd.to_numeric(audit.inputs.set_index("key")["value"], errors="coerce").dropna()
    return {key: assumed.get(key, prior.quantile(0.5)) for key, prior in study.priors.items() if key not in audit.theta}


def _measures_done(audit: Audit, study: Study, work: Saving | None) -> list[Measure]:
    """The study's measures for the work, once it is clear that they and the building are those of the audit."""
    if study.precomputed:
        raise InputError("This study's runs were made elsewhere, so it can simulate nothing. Verify without it.")
    then, now = (table[table["source"] == ""].set_index("key")["value"] for table in (audit.inputs, study.inputs))
    changed = [key for key in study.parameters if then.get(key) != now.get(key)]
    changed += [key for key in audit.calibration.priors if key not in study.priors]
    names = (work.includes or (work.name,)) if work else ()
    done = [measure for measure in study.measures if measure.name in names]
    # Another release may put the same measure in other words.
    same = [m.name for m in done if m.changes == audit.measures[m.name].changes or audit.versions != versions()]
    changed += [f"the measure {name!r}" for name in names if name not in same]
    if changed:
        raise InputError(
            f"The study differs from the audit's in {listed(dict.fromkeys(changed), most=5)}. Give the study of the "
            "building as it was before the work, from which the audit was made, or verify without a study."
        )
    return done

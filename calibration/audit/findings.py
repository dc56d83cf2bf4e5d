"""From a posterior to an `Audit`: today's typical year, and what each measure would save in it."""

import logging

import numpy as np
import pandas as pd

from calibration.audit import tables
from calibration.audit.builtin import BuiltIn
from calibration.audit.doubts import doubts
from calibration.audit.measures import PACKAGE, uncertain_changes
from calibration.audit.periods import days_in, mean_over, months, weather_inputs
from calibration.audit.posterior import RHO, Fitted
from calibration.audit.result import Audit
from calibration.audit.savings import Correction, draw, find_savings
from calibration.audit.study import Study
from calibration.audit.typical import BASELINE, END_USE, simulate_pairs
from calibration.storage import versions
from calibration.words import counted
from simulators.errors import InputError

log = logging.getLogger(__name__)

DRAWS = 1000
"""Posterior draws pushed through the simulator: their median is then within 0.04 sd of that of all draws."""


def gather(fitted: Fitted) -> Audit:
    """Everything that an audit reports, but for its checks."""
    study, calibration, seed = fitted.study, fitted.calibration, fitted.sampling.seed
    log.info("Working out the typical year%s", " before and after each measure" if study.measures else "")
    theta, rho, delta = _draws(fitted)
    changes = {name: draw(prior, len(theta), seed, name) for name, prior in uncertain_changes(study.measures).items()}
    pairs = simulate_pairs(study, theta.assign(**changes), seed)
    if pairs.isna().any(axis=None):
        raise InputError("The simulator gave no number for the typical year. Check the values that the measures set.")
    correction = Correction(pairs[BASELINE], rho, delta)
    savings = find_savings(study, pairs, correction, seed)
    bills = tables.bills_table(study, {name: calibration.fitted(name) for name in study.meters})
    failures = fitted.runs.failures
    left_out = "was left out:" if len(failures) == 1 else "were left out. The first:"
    lost = [f"{counted(len(failures), 'simulator run')} failed and {left_out} {failures[0]}"] if failures else []
    sampled = calibration.fit.warnings
    return Audit(
        name=study.name,
        units=study.units,
        seed=seed,
        economics=study.economics,
        calibration=calibration,
        theta=theta,
        parameters=tables.parameters_table(study, calibration),
        bills=bills,
        set_aside=tables.set_aside_table(study),
        guideline14=tables.guideline14(bills),
        baseline=correction.use[list(study.fuels)],
        end_uses=_end_uses(pairs, correction),
        heat_losses=_heat_losses(study, theta),
        derived=mean_over(study.typical, lambda year: pd.DataFrame(study.simulator.derived(theta, year), theta.index)),
        package=savings.pop(PACKAGE, None),
        measures=savings,
        checks=(),
        inputs=tables.inputs_table(study),
        hashes=study.hashes,
        notes=(*study.notes, *calibration.problem.notes, *(sampled if calibration.converged else ())),
        warnings=(*(() if calibration.converged else sampled), *doubts(study), *lost, *pairs.attrs.get("warnings", ())),
        versions=versions(),
    )


def _draws(fitted: Fitted) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Joint draws of θ and, by meter, of ρ and of δ's kWh in a typical year. An unbilled meter keeps ρ's prior."""
    study, calibration = fitted.study, fitted.calibration
    # Each calendar month at its mean weather over the typical years.
    years = [weather_inputs(year, months(year)).assign(days=days_in(months(year))) for year in study.typical]
    x = pd.concat(years).groupby(level=0).mean()
    days = x.pop("days").to_numpy()
    predicted = {name: calibration.predict(x, name, draws=DRAWS) for name in study.meters}
    rows = next(iter(predicted.values())).draws
    rho = {fuel: draw(RHO, len(rows), fitted.sampling.seed, f"rho of {fuel}") for fuel in study.fuels}
    rho |= {name: calibration.draws(name).own["rho"][rows] for name in study.meters}
    delta = {fuel: predicted[fuel].delta @ days if fuel in predicted else np.zeros(len(rows)) for fuel in study.fuels}
    return calibration.theta.iloc[rows].reset_index(drop=True), pd.DataFrame(rho), pd.DataFrame(delta)


def _end_uses(pairs: pd.DataFrame, correction: Correction) -> pd.DataFrame:
    """The simulator's split of each meter, scaled to the meter's real use."""
    if END_USE not in pairs:
        return pd.DataFrame(index=pairs.index)
    factor = (correction.use / correction.simulated.where(correction.simulated > 0)).fillna(0)
    split = {(meter, use): pairs[END_USE, use, meter] * factor[meter] for use, meter in pairs[END_USE].columns}
    return pd.DataFrame(split).sort_index(axis=1)


def _heat_losses(study: Study, theta: pd.DataFrame) -> pd.DataFrame:
    simulator, some = study.simulator, theta.iloc[::10]
    if not isinstance(simulator, BuiltIn):
        return pd.DataFrame()
    return mean_over(study.typical, lambda year: simulator.heat_losses(some, year))

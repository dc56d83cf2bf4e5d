"""The steps of an audit, in order: study → runs → posterior → savings → checks → result."""

import logging
from collections.abc import Iterator, Sequence

import pandas as pd

from calibration.audit.checking import audit_checks
from calibration.audit.draws import draw
from calibration.audit.fit.correction import Correction, typical_draws
from calibration.audit.fit.model import Fitted, Sampling
from calibration.audit.fit.refinement import calibrate_study
from calibration.audit.guideline14 import guideline14
from calibration.audit.periods import mean_over
from calibration.audit.result import Audit, tables
from calibration.audit.savings.pairs import BASELINE, END_USE, simulate_pairs
from calibration.audit.savings.retrofits import find_savings
from calibration.audit.study.measures import PACKAGE, uncertain_changes
from calibration.audit.study.study import Study
from calibration.checks import Check
from calibration.storage import versions
from calibration.words import counted
from simulators.errors import InputError
from simulators.findings import Finding

log = logging.getLogger(__name__)


def audit_study(study: Study, sampling: Sampling) -> Audit:
    """Calibrate a study and work out what its measures save. Nothing is written."""
    return build_audit(calibrate_study(study, sampling))


def build_audit(fitted: Fitted) -> Audit:
    """Everything that an audit reports, from its posterior."""
    study, calibration, seed, simulator = fitted.study, fitted.calibration, fitted.sampling.seed, fitted.study.simulator
    log.info("Working out the typical year%s", " before and after each measure" if study.measures else "")
    theta, rho, delta = typical_draws(study, calibration, seed)
    changes = {name: draw(prior, len(theta), seed, name) for name, prior in uncertain_changes(study.measures).items()}
    pairs, failed_pairs = simulate_pairs(study, theta.assign(**changes), seed)
    if pairs.isna().any(axis=None):
        raise InputError("The simulator gave no number for the typical year. Check the values that the measures set.")
    correction = Correction(pairs[BASELINE], rho, delta)
    savings = find_savings(study, pairs, correction, seed)
    package, cases = savings.pop(PACKAGE, None), study.cases(theta)
    derived = mean_over(study.typical, lambda year: pd.DataFrame(simulator.derived(cases, year), theta.index))
    log.info("Checking the fit")
    checks, bills = audit_checks(fitted, theta, savings, derived), tables.bills_table(study, calibration)
    return Audit(
        name=study.name,
        units=study.units,
        seed=seed,
        economics=study.economics,
        calibration=calibration,
        theta=theta,
        parameters=tables.parameters_table(study, calibration),
        bills=bills,
        set_aside=study.set_aside,
        guideline14=guideline14(bills),
        baseline=correction.use[list(study.fuels)],
        end_uses=_end_uses(pairs, correction),
        heat_losses=mean_over(study.typical, lambda year: simulator.heat_losses(cases.iloc[::10], year)),
        derived=derived,
        measures=savings,
        package=package,
        checks=checks,
        inputs=study.inputs,
        hashes=study.hashes,
        findings=(*study.findings, *_fit_findings(fitted, checks), *failed_pairs, *simulator.interpret(cases)),
        versions=versions(),
    )


def _fit_findings(fitted: Fitted, checks: Sequence[Check]) -> Iterator[Finding]:
    calibration = fitted.calibration
    yield from (Finding("fit.tables", text) for text in calibration.problem.notes)
    if calibration.converged:
        yield from (Finding("fit.sampling", text) for text in calibration.fit.warnings)
    else:
        yield Finding("fit.not_converged", " ".join(calibration.fit.warnings) or "The fit did not converge.", "failure")
    if failures := fitted.runs.failures:
        left_out = "was left out:" if len(failures) == 1 else "were left out. The first:"
        text = f"{counted(len(failures), 'simulator run')} failed and {left_out} {failures[0]}"
        yield Finding("runs.failed", text, "warning")
    for check in (check for check in checks if check.alarming):
        yield Finding(f"check.{check.name}", check.sentence, "failure" if check.verdict == "fail" else "warning")


def _end_uses(pairs: pd.DataFrame, correction: Correction) -> pd.DataFrame:
    """The simulator's split of each meter, scaled to the meter's real use."""
    if END_USE not in pairs:
        return pd.DataFrame(index=pairs.index)
    factor = (correction.use / correction.simulated.where(correction.simulated > 0)).fillna(0)
    split = {(meter, use): pairs[END_USE, use, meter] * factor[meter] for use, meter in pairs[END_USE].columns}
    return pd.DataFrame(split).sort_index(axis=1)

"""The steps of an audit, in order: study → runs → posterior → savings → checks → result."""

import logging
from collections.abc import Iterator, Sequence

import pandas as pd

from calibration.audit.bpi_2400 import bpi_2400
from calibration.audit.checking import audit_checks
from calibration.audit.draws import draw
from calibration.audit.fit.correction import typical_draws
from calibration.audit.fit.level import check_levels
from calibration.audit.fit.model import Fitted, Sampling
from calibration.audit.fit.refinement import calibrate_study
from calibration.audit.guideline14 import guideline14, guideline14_findings
from calibration.audit.result import Audit, tables
from calibration.audit.savings.correction import Correction
from calibration.audit.savings.offer import find_savings
from calibration.audit.savings.pairs import TypicalYear
from calibration.audit.savings.retrofits import Retrofits
from calibration.audit.study.measures import uncertain_changes
from calibration.audit.study.study import Study
from calibration.checks import Check
from calibration.storage import versions
from calibration.words import counted
from simulators.findings import Finding
from simulators.jit import one_blas_thread

log = logging.getLogger(__name__)


def audit_study(study: Study, sampling: Sampling) -> Audit:
    """Calibrate a study and work out what its measures save. Nothing is written."""
    with one_blas_thread():
        return build_audit(calibrate_study(study, sampling))


def build_audit(fitted: Fitted) -> Audit:
    """Everything that an audit reports, from its posterior."""
    study, calibration, seed, simulator = fitted.study, fitted.calibration, fitted.sampling.seed, fitted.study.simulator
    log.info("Working out the typical year%s", " before and after each measure" if study.measures else "")
    theta, rho, delta = typical_draws(study, calibration, seed)
    changes = {name: draw(prior, len(theta), seed, name) for name, prior in uncertain_changes(study.measures).items()}
    year = TypicalYear(study, theta.assign(**changes), seed)
    correction = Correction(year.use, rho, delta)
    retrofits = Retrofits(year, correction)
    savings, package, quote, on_savings = find_savings(retrofits)
    cases = study.cases(theta)
    derived = pd.DataFrame(simulator.derived(cases, year.year), theta.index)
    log.info("Checking the fit")
    checks, bills = audit_checks(fitted, theta, savings, derived), tables.bills_table(study, calibration)
    scores, measured = guideline14(bills), {measurement.key for measurement in study.measurements}
    learned = [finding for finding in simulator.interpret(cases) if finding.subject not in measured]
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
        guideline14=scores,
        bpi_2400=bpi_2400(bills, year.end_uses.mean().to_dict(), study.weather, study.typical, pd.Timestamp.now()),
        baseline=retrofits.today.use,
        end_uses=_end_uses(year.end_uses, correction),
        heat_losses=simulator.heat_losses(cases.iloc[::10], year.year),
        derived=derived,
        measures=savings,
        package=package,
        quote=quote,
        letterhead=study.letterhead,
        checks=checks,
        inputs=study.inputs,
        hashes=study.hashes,
        findings=(
            *study.findings,
            *_fit_findings(fitted, checks),
            *check_levels(study, fitted.runs, seed),
            *guideline14_findings(scores),
            *on_savings,
            *learned,
        ),
        versions=versions(),
        exported=simulator.exported(cases),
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
    yield from (check.finding for check in checks if check.alarming)


def _end_uses(simulated: pd.DataFrame, correction: Correction) -> pd.DataFrame:
    """The simulator's split of each meter, scaled to the meter's real use."""
    factor = (correction.use / correction.simulated.where(correction.simulated > 0)).fillna(0)
    return simulated * factor[[meter for meter, _ in simulated.columns]].to_numpy()

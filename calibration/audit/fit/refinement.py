"""More simulator runs, where the posterior lies, for as long as the emulator's error matters and the budget lasts."""

import logging

from calibration.audit.fit.design import TWO_STAGE_RUNS, Runs, first_runs, run_design
from calibration.audit.fit.history import review_bills
from calibration.audit.fit.model import Fitted, Sampling, fit_study
from calibration.audit.study.study import Study
from calibration.checks.emulator import LARGE, SMALL, error_ratio, next_runs
from simulators.errors import InputError

log = logging.getLogger(__name__)

_MIN_GAIN = 0.1


def calibrate_study(study: Study, sampling: Sampling) -> Fitted:
    """Fit the bills that can be right, with more runs if the emulator needs them."""
    study, runs, histories = review_bills(study, first_runs(study, sampling.seed, aim=True))
    # The intervals allow for the emulator's error. With many runs, only a large one is worth a second fit.
    target = LARGE if len(runs.theta) >= TWO_STAGE_RUNS and not study.options.max_runs else SMALL
    return refine(fit_study(study, runs, sampling, histories), target)


def refine(fitted: Fitted, target: float = SMALL) -> Fitted:
    """Add runs in batches and fit again, until `error_ratio` reaches `target` or stops falling, or the budget ends."""
    study = fitted.study
    if study.precomputed:
        return fitted
    first = len(fitted.runs.theta) + len(fitted.runs.failures)
    if study.simulator.fast:
        # A fit is then the whole cost. One batch makes it the last, and a two-stage one, which is far quicker.
        batch = max(TWO_STAGE_RUNS - first, TWO_STAGE_RUNS // 2)
        left = (study.options.max_runs or first + batch) - first
    else:
        batch, left = max(first // 3, 4), (study.options.max_runs or 2 * first) - first
    before = float("inf")
    while left > 0 and target < (ratio := error_ratio(fitted.calibration)) < (1 - _MIN_GAIN) * before:
        theta = next_runs(fitted.calibration, min(batch, left))
        log.info("The emulator's error is %.0f%% of that of the bills, so %d runs are added", 100 * ratio, len(theta))
        try:
            runs = Runs.joined([fitted.runs, run_design(study, theta)])
        except InputError as error:  # the fit in hand is sound, and says how large its emulator's error is
            log.warning("No runs could be added: %s", error)
            break
        fitted, left, before = fit_study(study, runs, fitted.sampling, fitted.histories), left - len(theta), ratio
    return fitted

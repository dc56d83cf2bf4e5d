"""Parameter screening, and calibration without an emulator."""

import numpy as np
import pandas as pd
from scipy import stats

from calibration import koh
from calibration.audit.checking import wording
from calibration.audit.fit.design import first_runs
from calibration.audit.fit.errors import NOISE_FLOOR
from calibration.audit.fit.history import review_bills
from calibration.audit.fit.model import study_model
from calibration.audit.study.study import Study
from calibration.checks import Check, DirectPosterior, calibrate_directly, screen
from simulators.errors import InputError


def screen_parameters(study: Study, seed: int) -> Check:
    """Screen on an emulator of the runs that an audit starts with, so that the audit can use them again.

    Each period's use is taken as a share of what is usual for it, as a bill's noise is, so that summer counts too.
    """
    runs, emulators = first_runs(study, seed), {}
    for name, meter in study.meters.items():
        use = runs.kwh[name] / meter.days
        if np.ptp(use, axis=0).any():
            periods = pd.DataFrame({"billing period": np.arange(len(meter.days))})
            share = use / (np.abs(use).mean(axis=0) + NOISE_FLOOR * np.abs(use).mean())
            table = runs.theta.merge(periods, how="cross").assign(**{"relative use": share.ravel()})
            emulators[name] = koh.emulate(table, "relative use", list(periods))
    if not emulators:
        raise InputError("No parameter moves any billed meter. Check that the model draws on the billed fuels.")
    return screen(emulators, study.priors, wording(study), seed=seed)


def direct_posterior(study: Study, seed: int, ess: int) -> DirectPosterior:
    """The posterior of an audit's own model, with the simulator in the emulator's place."""
    if not study.simulator.fast:
        raise InputError("Direct calibration takes tens of thousands of runs, which is too many for this simulator.")
    if any(meter.detail for meter in study.meters.values()):
        raise InputError('Direct calibration is for bills. Give each daily or hourly meter resolution = "month".')
    study, runs, histories = review_bills(study, first_runs(study, seed))

    def simulate(theta: pd.DataFrame) -> dict[str, np.ndarray]:
        kwh = study.simulator.simulate(study.cases(theta), study.weather, study.periods).net
        return {name: kwh[name] / meter.days for name, meter in study.meters.items()}

    def measured(theta: pd.DataFrame) -> np.ndarray:
        total = np.zeros(len(theta))
        for each in study.measurements:
            values = theta[each.key].to_numpy()
            total += stats.norm.logpdf(
                np.log(values / each.value) if each.relative else values - each.value, 0, each.sd
            )
        return total

    return calibrate_directly(study_model(study, runs, histories), simulate, ess=ess, seed=seed, evidence=measured)

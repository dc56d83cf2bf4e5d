"""Parameter screening, and calibration without an emulator."""

from typing import TYPE_CHECKING

from calibration.audit.study.loading import AnyStudy, as_study
from calibration.checks.base import Check
from simulators.execution.pool import computing

if TYPE_CHECKING:
    from calibration.checks import DirectPosterior


def screen_study(study: AnyStudy, *, seed: int = 0, workers: int | None = None, scheduler: str | None = None) -> Check:
    """Rank a study's parameters by their effect on the bills, with Sobol indices and Morris effects.

    The arguments are as for `run_study`, which with the same seed finds a slow simulator's runs in the store.
    """
    loaded = as_study(study)
    from calibration.audit.screening import screen_parameters

    with computing(workers, scheduler):
        return screen_parameters(loaded, seed)


def calibrate_study_directly(study: AnyStudy, *, seed: int = 0, ess: int = 2000) -> "DirectPosterior":
    """The posterior of a study with a fast simulator, from the simulator itself, worth `ess` independent draws."""
    loaded = as_study(study)
    from calibration.audit.screening import direct_posterior

    return direct_posterior(loaded, seed, ess)

from .base import Check
from .coverage import check_coverage
from .defaults import run_checks
from .direct import DirectPosterior, calibrate_directly
from .discrepancy import check_discrepancy
from .emulator import check_emulator, next_runs
from .outliers import check_outliers
from .parameters.edges import check_prior_edges
from .parameters.identifiability import check_identifiability
from .parameters.measurement import Instrument, next_measurement
from .parameters.screening import screen
from .parameters.sensitivity import check_prior_sensitivity
from .prediction import check_prediction
from .wording import Wording

__all__ = [
    "Check",
    "DirectPosterior",
    "Instrument",
    "Wording",
    "calibrate_directly",
    "check_coverage",
    "check_discrepancy",
    "check_emulator",
    "check_identifiability",
    "check_outliers",
    "check_prediction",
    "check_prior_edges",
    "check_prior_sensitivity",
    "next_measurement",
    "next_runs",
    "run_checks",
    "screen",
]

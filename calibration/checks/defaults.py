"""The checks that are cheap enough to run on every fit."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from calibration.checks.base import Check
from calibration.checks.coverage import check_coverage
from calibration.checks.discrepancy import check_discrepancy
from calibration.checks.emulator import check_emulator
from calibration.checks.outliers import check_outliers
from calibration.checks.parameters.edges import check_prior_edges
from calibration.checks.parameters.identifiability import check_identifiability
from calibration.checks.parameters.sensitivity import check_prior_sensitivity
from calibration.checks.prediction import check_prediction
from calibration.checks.wording import PLAIN, Wording
from calibration.koh.result import Calibration
from simulators.jit import one_blas_thread


def run_checks(
    calibration: Calibration,
    words: Wording = PLAIN,
    *,
    scales: Mapping[str, float] | None = None,
    judged: Mapping[str, np.ndarray] | None = None,
    bounds: Mapping[str, tuple[float, float]] | None = None,
    answers: pd.DataFrame | None = None,
    rows: np.ndarray | None = None,
) -> tuple[Check, ...]:
    """Run every check that needs nothing but the fit. Together they take a fraction of the time that sampling does.

    Args:
        calibration: The fit.
        words: What to call the observations and the parameters.
        scales: See `check_prediction`; likewise `judged`.
        bounds: See `check_prior_edges`.
        answers: See `check_prior_sensitivity`; likewise `rows`.
    """
    with one_blas_thread():
        return (
            check_identifiability(calibration, words),
            check_prediction(calibration, words, scales, judged),
            check_outliers(calibration, words, judged),
            check_discrepancy(calibration, words, scales, judged),
            check_coverage(calibration, words, scales, judged),
            check_prior_edges(calibration, words, bounds),
            check_prior_sensitivity(calibration, words, answers, rows),
            check_emulator(calibration, words, scales),
        )

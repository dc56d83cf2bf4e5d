"""The verdict on a calibration from two tables, on which its report, its summary and the exit status agree."""

from weakref import WeakKeyDictionary

import pandas as pd

from calibration.checks.base import Check
from calibration.checks.defaults import run_checks
from calibration.koh.result import Calibration

_CHECKED: WeakKeyDictionary[Calibration, tuple[Check, ...]] = WeakKeyDictionary()
_UNCHECKED = Check(
    "unchecked",
    "No checks were run",
    "warn",
    "The checks need the user's own kernel, which is not stored. To include them, pass write_report the result "
    "of Calibration.load(folder, kernel).",
    pd.DataFrame(),
)


def review(result: Calibration) -> tuple[bool, tuple[str, ...], tuple[Check, ...]]:
    """Whether a calibration can be trusted, all that its reader must be warned of, and the checks behind both."""
    if result not in _CHECKED:
        _CHECKED[result] = (_UNCHECKED,) if result.problem.lacks_kernel else run_checks(result)
    checks = _CHECKED[result]
    trusted = result.converged and all(check.verdict != "fail" for check in checks)
    return trusted, (*result.warnings, *(check.sentence for check in checks if check.alarming)), checks

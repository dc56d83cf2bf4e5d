"""Calibrate from two files, and write the result with its report."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from calibration.readers.columns import numbers
from calibration.readers.tables import read_table
from calibration.storage import check_target, read_summary, sha256, staged, write_summary

if TYPE_CHECKING:
    from calibration.koh import Calibration


def calibrate_files(
    observations: str | Path, runs: str | Path, out: str | Path | None = None, **options: Any
) -> "Calibration":
    """Calibrate on two tables, each a CSV file or a workbook.

    Args:
        observations: The output and the inputs x.
        runs: Those columns, and one more for each parameter.
        out: A folder for the result and its report. By default nothing is written.
        **options: As for `calibrate`. `covariance` may also be a file, with a header and then a row an observation.
    """
    if out is not None:
        check_target(out)
    tables, files = (read_table(observations), read_table(runs)), {"observations": observations, "runs": runs}
    if isinstance(source := options.get("covariance"), str | Path):
        files["covariance"], table = source, read_table(source)
        options["covariance"] = np.column_stack([numbers(table, name) for name in table])

    from calibration.checks.review import review
    from calibration.jobs.results import write_report
    from calibration.koh import calibrate

    hashes = {role: sha256(Path(path)) for role, path in files.items()}
    result = replace(calibrate(*tables, **options), hashes=hashes)
    if out is not None:
        with staged(out) as draft:
            trusted, warnings, _ = review(result)
            result.whole().write(draft)
            write_summary(draft, "calibration", read_summary(draft) | {"trusted": trusted, "warnings": warnings})
            write_report(result, draft)
    return result

"""Stored results of every kind: open one, and write its report."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any
from zipfile import BadZipFile

from calibration.report import Document, Heading, Picture, Table, write_document
from calibration.report.common import trust
from calibration.storage import read_summary
from simulators.errors import InputError

# Named, not imported, so that a result costs only the imports of its own kind. Its report is `report.<kind>.document`.
_CLASSES = {
    "calibration": "calibration.koh:Calibration",
    "intervals": "calibration.dynamic.interval:IntervalCalibration",
    "audit": "calibration.audit.result:Audit",
    "greybox": "calibration.dynamic:GreyBox",
    "portfolio": "calibration.audit.portfolio:Portfolio",
    "regression": "calibration.gp.regression:Regression",
    "hybrid": "calibration.dynamic:Hybrid",
}


def load(folder: str | Path) -> Any:
    """Open a result folder.

    Returns:
        An `Audit`, a `Calibration`, or whichever kind of result the folder holds.

    Raises:
        InputError: The folder is not a result, or its files are missing or damaged.
    """
    result_class = resolve_name(_CLASSES[read_summary(folder)["kind"]])
    try:
        return result_class.load(Path(folder))
    except InputError:
        raise
    except (OSError, ValueError, KeyError, EOFError, BadZipFile) as error:
        raise InputError(f"{folder} is incomplete or damaged ({error!r}). Run the fit again to replace it.") from error


def write_report(result: Any, folder: str | Path | None = None, *, pdf: bool = False) -> Path:
    """Write `report.html`, and `report.pdf` if asked. An earlier report stays whole until the new one replaces it.

    Args:
        result: A result, or the folder of a stored one.
        folder: Where to write. By default a stored result's own folder.
        pdf: Also write the PDF.

    Returns:
        The path of the HTML file.
    """
    if isinstance(result, str | Path):
        result, folder = load(result), folder or result
    if folder is None:
        raise TypeError("A result that is not stored needs a folder for its report.")
    kinds = [kind for kind, home in _CLASSES.items() if home.endswith(f":{type(result).__name__}")]
    if not kinds:
        raise InputError(f"A {type(result).__name__} is not a result, so it has no report.")
    if kinds == ["intervals"]:  # its report is that of the readings' means
        result, kinds = result.calibration, ["calibration"]
    if kinds == ["hybrid"]:
        document = _process_document(result.errors, f"Errors of the {result.problem.network.name} network")
    elif kinds == ["regression"]:
        document = _process_document(result, "Regression")
    else:
        document = resolve_name(f"calibration.report.{kinds[0]}:document")(result)
    Path(folder).mkdir(parents=True, exist_ok=True)
    return write_document(document, Path(folder), pdf=pdf)


def _process_document(fit: Any, title: str) -> Document:
    """The report of a Gaussian process: its curve and its hyperparameters."""
    rows = [[str(name), row["how"], f"{row['value']:.4g}"] for name, row in fit.summary().iterrows()]
    blocks = [
        *trust(fit.converged, fit.warnings),
        Picture.of(fit.plot(), "The data, with the posterior mean and its 90% band."),
        Heading("Hyperparameters"),
        Table(["Name", "How it was set", "Value"], rows, "llr"),
    ]
    return Document(title, "Gaussian process", f"{len(fit.y):,} points", blocks)

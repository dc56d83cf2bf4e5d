"""`koh run`, `koh demo`, `koh check` and `koh init`."""

from pathlib import Path
from shlex import quote
from typing import Any

from calibration.cli.options import UNTRUSTED, Fitting

_DEFAULTS = Fitting()


def run(
    study: Path, /, *, fitting: Fitting = _DEFAULTS, workers: int | None = None, scheduler: str | None = None
) -> int:
    """Do the whole audit: calibrate a building on its bills, and say what each measure will save.

    Args:
        study: The study file. `koh init` writes one to edit.
        workers: Processes for the runs of your own simulator. By default one a core.
        scheduler: The address of a Dask scheduler to send those runs to.
    """
    return _audit(study, fitting, workers=workers, scheduler=scheduler)


def demo(*, fitting: Fitting = _DEFAULTS) -> int:
    """Audit the embedded example, a simulated home with a year of gas bills."""
    from calibration.jobs.audit import example_study

    return _audit(example_study(), fitting)


def check(study: Path, /) -> None:
    """Validate a study and show how it was read, without simulating.

    Args:
        study: The study file.
    """
    from calibration.audit.study.loading import load_study

    print(load_study(study))


def init(folder: Path, /) -> None:
    """Write a commented example study, with its bills and weather, to edit into your own.

    Args:
        folder: Where to write it. No file is written over.
    """
    from calibration.jobs.example import init_study

    study = quote(str(init_study(folder)))
    print(f"Wrote {study}. Edit it, then:\n  koh check {study}\n  koh run {study}")


def _audit(study: Any, fitting: Fitting, **computing: Any) -> int:
    from calibration.jobs.audit import run_study

    audit = run_study(study, **vars(fitting), **computing)
    print(f"{audit!r}\nReport: {fitting.out / 'report.html'}")
    return 0 if audit.trusted else UNTRUSTED

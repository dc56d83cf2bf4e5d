"""`koh run`, `koh demo`, `koh check` and `koh init`."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from calibration.cli.options import UNTRUSTED, Fitting, Site
from calibration.cli.shell import command

_DEFAULTS, _NO_SITE = Fitting(), Site()


def run(
    study: Path,
    /,
    *,
    site: Site = _NO_SITE,
    fitting: Fitting = _DEFAULTS,
    workers: int | None = None,
    scheduler: str | None = None,
) -> int:
    """Do the whole audit: calibrate a building on its bills, and say what each measure will save.

    Args:
        study: A study file, or an HPXML file with its bills. `koh init` writes a study to edit.
        workers: Processes for the runs of your own simulator. By default one a core.
        scheduler: The address of a Dask scheduler to send those runs to.
    """
    return _audit(study, fitting, weather=site.table, workers=workers, scheduler=scheduler)


def demo(*, fitting: Fitting = _DEFAULTS) -> int:
    """Audit the embedded example, a simulated house with a year of gas and electricity bills."""
    from calibration.jobs.audit import example_study

    return _audit(example_study(whole_house=True), fitting)


def check(study: Path, /, *, site: Site = _NO_SITE) -> None:
    """Validate a study and show how it was read, without simulating.

    Args:
        study: A study file or an HPXML file.
    """
    from calibration.audit.study.loading import is_hpxml, load_study
    from calibration.jobs.audit import describe_home

    print(describe_home(study) if is_hpxml(study) and not site.weather else load_study(study, weather=site.table))


def init(
    folder: Path, /, *, hpxml: Annotated[Path | None, Parameter(name="--from")] = None, budget: float | None = None
) -> None:
    """Write a commented study to edit: an example with its bills and weather, or one for your own home.

    Args:
        folder: Where to write it. No file is written over.
        hpxml: An HPXML file. The study then lists the measures that suit that home, ready for their costs.
        budget: With --from, the most that the best package may cost.
    """
    from calibration.jobs.example import init_study

    study = init_study(folder, hpxml, budget=budget)
    steps = [("weather", study, "--out", folder / "weather.csv")] * bool(hpxml) + [("check", study), ("run", study)]
    print(f"Wrote {study}. Edit it, then:", *(command("koh", *step) for step in steps), sep="\n  ")


def _audit(study: Any, fitting: Fitting, **options: Any) -> int:
    from calibration.jobs.audit import run_study

    audit = run_study(study, **vars(fitting), **options)
    print(f"{audit!r}\nReport: {fitting.out / 'report.html'}")
    return 0 if audit.trusted else UNTRUSTED

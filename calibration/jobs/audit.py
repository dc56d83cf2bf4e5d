"""An audit from end to end: a study in, a result folder with its report out."""

from importlib.resources import as_file
from pathlib import Path

from calibration.audit.result import Audit
from calibration.audit.study.building import OwnSimulator
from calibration.audit.study.loading import AnyStudy, load_study
from calibration.audit.study.study import Study
from calibration.jobs.example import EXAMPLE
from calibration.jobs.results import write_report
from calibration.sampling.fit import check_request
from calibration.storage import check_target, staged
from simulators.errors import InputError
from simulators.execution.pool import computing


def run_study(
    study: AnyStudy,
    out: str | Path | None = None,
    *,
    simulator: OwnSimulator = None,
    seed: int = 0,
    draws: int = 500,
    chains: int = 4,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Audit:
    """Calibrate a building on its bills, check the fit, and say what each measure will save.

    Args:
        study: A study file, the same tables as a dict, or a `Study` from `load_study`.
        out: The folder for the result and its report; without one nothing is written. Only an earlier result is
            ever replaced.
        simulator: A `Simulator` or a Python function to use in place of `building.model`.
        seed: Fixes every number.
        draws: Draws a chain, at least. More are taken if the chains need them.
        chains: Number of chains.
        workers: Processes for the runs of a slow simulator. By default one a core.
        scheduler: The address of a Dask scheduler to send those runs to.

    Returns:
        The audit. Read its `warnings`, and do not rely on it unless it is `trusted`.
    """
    check_request(seed, draws, chains)
    if out is not None:
        check_target(out)
    if not isinstance(study, Study):
        study = load_study(study, simulator)
    elif simulator is not None:
        raise InputError("This study is loaded already, with its simulator. Give the simulator to load_study.")
    # Only now, so that bad input is answered before PyMC loads.
    from calibration.audit.fit.model import Sampling
    from calibration.audit.pipeline import audit_study

    with computing(workers, scheduler):
        audit = audit_study(study, Sampling(seed, draws, chains))
    if out is not None:
        with staged(out) as draft:
            audit.write(draft)
            write_report(audit, draft)
    return audit


def example_study() -> Study:
    """The embedded example: a simulated gas-heated home in Chicago, with a year of bills."""
    with as_file(EXAMPLE) as folder:
        return load_study(folder)

"""An audit from end to end: a study in, a result folder with its report out."""

from importlib.resources import as_file
from pathlib import Path

from calibration.audit.result import Audit
from calibration.audit.study.building import OwnSimulator
from calibration.audit.study.loading import AnyStudy, AnyWeather, load_study
from calibration.audit.study.study import Study
from calibration.jobs.example import EXAMPLE
from calibration.jobs.precompile import compiling_ahead
from calibration.jobs.results import write_report
from calibration.sampling.fit import check_request
from calibration.storage import check_target, staged
from simulators.building.audited import AuditedHouse
from simulators.errors import InputError
from simulators.execution.pool import computing
from simulators.findings import texts


def run_study(
    study: AnyStudy,
    out: str | Path | None = None,
    *,
    weather: AnyWeather = None,
    simulator: OwnSimulator = None,
    seed: int = 0,
    draws: int = 500,
    chains: int = 4,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Audit:
    """Calibrate a building on its bills, check the fit, and say what each measure will save.

    Args:
        study: A study file, an HPXML file, the same tables as a dict, or a `Study` from `load_study`.
        out: The folder for the result and its report; without one nothing is written. Only an earlier result is
            ever replaced.
        weather: In place of the study's, as for `load_study`. An HPXML file needs it.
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
        study = load_study(study, simulator, weather=weather)
    elif simulator is not None or weather is not None:
        raise InputError("This study is loaded already, with its simulator and weather. Give them to load_study.")
    with compiling_ahead(), computing(workers, scheduler):
        # Only now, so that bad input is answered before PyMC loads.
        from calibration.audit.fit.model import Sampling
        from calibration.audit.pipeline import audit_study

        audit = audit_study(study, Sampling(seed, draws, chains))
    if out is not None:
        with staged(out) as draft:
            audit.write(draft)
            write_report(audit, draft)
    return audit


def example_study(whole_house: bool = False) -> Study:
    """An embedded example in Chicago, with a year of simulated bills.

    Args:
        whole_house: The demo's house, from an HPXML file, with gas and electricity. By default the bungalow that
            `init_study` writes, with gas alone.
    """
    with as_file(EXAMPLE) as folder:
        return load_study(folder / ("house.toml" if whole_house else "study.toml"))


def describe_home(path: Path) -> str:
    """How an HPXML file was read, as far as that can be said without weather."""
    model = AuditedHouse.from_hpxml(path)
    bills = model.home.bills if model.home else {}
    model = model.configured({}, list(bills))
    sections = {
        "Bills": [
            f"{fuel}: {len(rows)}, from {rows['start'].min():%Y-%m-%d} to {rows['end'].max():%Y-%m-%d}"
            for fuel, rows in bills.items()
        ],
        "The house": [
            f"{key}: {one.write(one.value, 'US')}" + f"  [{one.source}]" * bool(one.source)
            for key, one in model.own_keys.items()
        ],
        "Notes": texts(model.findings, "note"),
        "Look again": texts(model.findings, "warning", "failure"),
        "Next": ["An audit needs the weather of the billed years: fetch it with `koh weather`, and add --weather."],
    }
    return "\n\n".join("\n  ".join([title, *lines]) for title, lines in sections.items() if lines)

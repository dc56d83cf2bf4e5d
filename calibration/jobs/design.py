"""The tables for a simulator that is run elsewhere."""

from pathlib import Path

from calibration.audit.export import design_tables
from calibration.audit.study.loading import load_study
from calibration.storage import write_csv
from simulators.errors import InputError, writing


def export_design(study: str | Path, *, seed: int = 0) -> tuple[Path, Path]:
    """Write the runs that a study needs, and the table for their outputs. `run_study` reads both once it is filled in.

    Args:
        study: A study file with `model = "external"` under `[building]`.
        seed: Fixes the design.

    Returns:
        The paths of the design and of the outputs. Neither is ever written over.
    """
    loaded = load_study(study)
    if not loaded.precomputed:
        raise InputError(f'{study}: this model is run here. To run it elsewhere, set building.model = "external".')
    files = loaded.precomputed.files
    if present := [str(file) for file in files if file.exists()]:
        raise InputError(f"{' and '.join(present)} would be written over. For a new design, move the old one away.")
    for table, file in zip(design_tables(loaded, seed), files, strict=True):
        with writing(file, *files):
            file.parent.mkdir(parents=True, exist_ok=True)
            write_csv(table, file)
    return files

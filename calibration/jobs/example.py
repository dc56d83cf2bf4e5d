"""The embedded example's files. Copying them needs none of the numerical libraries."""

import shutil
from importlib.resources import files
from pathlib import Path

from simulators.errors import InputError, writing

EXAMPLE = files("calibration") / "example"


def init_study(folder: str | Path) -> Path:
    """Write a commented copy of the example study, with its bills and weather. No file is ever written over.

    Returns:
        The path of the study file.
    """
    targets = {source: Path(folder) / source.name for source in EXAMPLE.iterdir()}
    if present := [str(target) for target in targets.values() if target.exists() or target.is_symlink()]:
        raise InputError(f"{', '.join(sorted(present))} would be written over. Choose another folder.")
    Path(folder).mkdir(parents=True, exist_ok=True)
    with writing(folder, *targets.values()):
        for source, target in targets.items():
            with source.open("rb") as original, target.open("xb") as copy:
                shutil.copyfileobj(original, copy)
    return Path(folder) / "study.toml"

"""Result folders: written whole or not at all, and never over something that is not a result."""

import csv
import glob
import hashlib
import io
import json
import logging
import os
import shutil
import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from itertools import count
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from simulators.errors import InputError, writing

if TYPE_CHECKING:
    import xarray as xr

log = logging.getLogger(__name__)

_version = cache(version)

FORMAT = 2
KINDS = ("calibration", "intervals", "audit", "greybox", "portfolio", "regression", "hybrid")
_MANIFEST = "files.json"
_ALWAYS_OURS = {_MANIFEST, "report.html", "report.pdf"}
_MADE_LATER = {"verification.csv", "report.pdf"}  # by other commands, so that fitting again does not bring them back


class Storable(ABC):
    """A result that can be kept in a folder."""

    @abstractmethod
    def write(self, folder: Path) -> None:
        """Write the result's files, but no report, into an existing folder."""

    def save(self, folder: str | Path) -> None:
        """Store the result, whole or not at all. Only an earlier result is ever replaced."""
        with staged(folder) as draft:
            self.write(draft)

    def report(self, folder: str | Path, *, pdf: bool = False) -> Path:
        """Write `report.html` into a folder, and `report.pdf` if asked. Returns the path of the HTML file."""
        return resolve_name("calibration:write_report")(self, folder, pdf=pdf)


def stats(draws: ArrayLike) -> dict[str, float]:
    """The mean, sd and 5th, 50th and 95th percentiles of all the draws."""
    values = np.ravel(np.asarray(draws, dtype=float))
    figures = [values.mean(), values.std(ddof=1), *quantiles(values)]
    return dict(zip(("mean", "sd", "q05", "q50", "q95"), map(float, figures), strict=True))


def quantiles(draws: ArrayLike) -> tuple[float, float, float]:
    """The 5th, 50th and 95th percentiles of all the draws. Some may be infinite, as a payback that never comes is."""
    ordered = np.sort(np.asarray(draws, dtype=float), axis=None)
    if np.isnan(ordered[-1]):
        return np.nan, np.nan, np.nan
    ranks = np.arange(len(ordered))
    low, median, high = np.interp(ranks[-1] * np.array([0.05, 0.5, 0.95]), ranks, ordered).tolist()
    return low, median, high


def versions() -> dict[str, str]:
    """The versions of this package and of the libraries behind its numbers."""
    names = ("koh-calibration", "pymc", "pytensor", "nutpie", "numba", "numpy", "scipy", "pandas", "arviz")
    return {name: _version(name) for name in names}


def sha256(source: Path | pd.DataFrame) -> str:
    """The SHA-256 of a file, or of a table written as CSV."""
    if isinstance(source, pd.DataFrame):
        return hashlib.sha256(source.to_csv().encode()).hexdigest()
    with source.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_json(path: Path, content: Any) -> None:
    """Write strict JSON: NumPy values become plain ones, and what is not finite becomes null."""
    loose = json.dumps(content, default=lambda value: value.tolist())
    strict = json.loads(loose, parse_constant=lambda _: None)
    path.write_text(json.dumps(strict, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def write_summary(folder: Path, kind: str, content: Mapping[str, Any]) -> None:
    """Write `summary.json`, which marks the folder as a result."""
    write_json(folder / "summary.json", {"format": FORMAT, "kind": kind, **content})


def read_summary(folder: str | Path, kind: str | None = None) -> dict[str, Any]:
    """The content of a result's `summary.json`. Given a `kind`, any other kind of result is refused."""
    try:
        summary = json.loads((Path(folder) / "summary.json").read_bytes())
    except (OSError, ValueError):
        summary = None
    if not (isinstance(summary, dict) and summary.get("kind") in KINDS and isinstance(summary.get("format"), int)):
        raise InputError(f"{folder} is not a result folder: it has no summary.json written by koh.")
    if summary["format"] > FORMAT:
        raise InputError(f"{folder} has result format {summary['format']}; this version reads {FORMAT}. Upgrade koh.")
    if kind and summary["kind"] != kind:
        raise InputError(f"{folder} holds another kind of result: {summary['kind']}, not {kind}. Use calibration.load.")
    return summary


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Write a table without its index, with an apostrophe before text that a spreadsheet would take for a formula."""

    def as_text(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell

    frame.map(as_text).rename(columns=as_text).to_csv(path, index=False, quoting=csv.QUOTE_NONNUMERIC)


def write_netcdf(data: "xr.Dataset | xr.DataTree", path: Path) -> None:
    """Write netCDF-4, which is HDF5 with dimension scales. xarray's `to_netcdf` takes 10 ms for each variable.

    The file is built in memory, since HDF5 crashes the process if a disk fills under it.
    """
    import h5py

    datasets = data.to_dict() if hasattr(data, "children") else {"/": data}
    with h5py.File(buffer := io.BytesIO(), "w", track_order=True) as file:
        for name, dataset in datasets.items():
            _write_group(file if name == "/" else file.create_group(name, track_order=True), dataset)
    path.write_bytes(buffer.getvalue())


def _write_group(group: Any, dataset: Any) -> None:
    import h5py
    from xarray.coders import CFDatetimeCoder, CFTimedeltaCoder

    stored = {}
    for name, variable in dataset.variables.items():
        variable = CFTimedeltaCoder().encode(CFDatetimeCoder().encode(variable))
        values, attributes = variable.to_numpy(), variable.attrs
        if values.dtype == bool:
            values, attributes = values.astype("i1"), attributes | {"dtype": "bool"}
        elif values.dtype.kind in "OU":
            values = values.astype(str).astype(h5py.string_dtype())
        stored[name] = group.create_dataset(name, data=values)
        stored[name].attrs.update(attributes)
    for dimension, size in dataset.sizes.items():
        if dimension in stored:
            stored[dimension].make_scale(dimension)
        else:
            stored[dimension] = group.create_dataset(dimension, (size,), "f4")
            stored[dimension].make_scale(f"This is a netCDF dimension but not a netCDF variable.{size:10}")
    for name in (name for name in dataset.variables if name not in dataset.sizes):
        for axis, dimension in zip(stored[name].dims, dataset.variables[name].dims, strict=True):
            axis.attach_scale(stored[dimension])
    group.attrs.update(dataset.attrs)
    if others := [name for name in dataset.coords if name not in dataset.sizes]:
        group.attrs["coordinates"] = " ".join(others)


def check_target(folder: str | Path, *, in_place: bool = False) -> Path:
    """The folder's real path, provided that it is new, empty or an earlier result.

    Args:
        folder: Where a result is to go.
        in_place: Whether it will be written into, rather than replaced as a whole.
    """
    target = Path(folder).resolve()
    if target.is_mount() and not in_place:
        raise InputError(f"{folder} is a mount point, so it cannot be replaced. Name a folder inside it.")
    if Path.cwd().is_relative_to(target):
        raise InputError(f"{folder} holds the working directory, so it cannot be replaced. Name a folder inside it.")
    if target.exists() and not (target.is_dir() and not any(target.iterdir())):
        try:
            read_summary(folder)
        except InputError as error:
            raise InputError(f"{error} It is left as it is: choose another folder for the result.") from None
    parent = next(path for path in target.parents if path.exists())
    if not (parent.is_dir() and os.access(parent, os.W_OK)):
        raise InputError(f"{folder} cannot be made, since {parent} is not a writable folder. Choose another.")
    return target


@contextmanager
def staged(folder: str | Path) -> Iterator[Path]:
    """Yield an empty folder to write a result in, which takes the place of `folder` only if the block succeeds.

    Files that the user has added to an earlier result are carried over, as `yours-NAME` if the new one has that name.
    An earlier result with a verification or a PDF that the new one lacks is kept whole, in a folder `earlier-N`.

    Raises:
        InputError: The earlier result is in use. The new one is then stored beside it, and the message says where.
    """
    target = check_target(folder)
    _tidy_after_kills(target)
    draft = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        with writing(folder):
            draft.mkdir(parents=True)
            yield draft
            write_json(draft / _MANIFEST, sorted(_contents(draft)))
            if check_target(target).exists():
                _replace(target, draft)
            else:
                draft.rename(target)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _tidy_after_kills(target: Path) -> None:
    """Put back a result that was moved aside and never replaced, and delete drafts that cannot still be in work."""
    for left in target.parent.glob(f".{glob.escape(target.name)}.????????.*"):
        if left.suffix == ".earlier" and not target.exists():
            left.rename(target)
        elif left.suffix == ".partial" and time.time() - left.stat().st_mtime > 86_400:
            shutil.rmtree(left, ignore_errors=True)


def _replace(target: Path, draft: Path) -> None:
    try:
        notice = _carry_over(target, draft)
        aside = target.rename(draft.with_suffix(".earlier"))
    except PermissionError as error:  # Windows moves no folder while a file in it is open
        beside = draft.rename(_unused(target))
        raise InputError(
            f"{target} cannot be replaced, probably because a file in it is open in Excel or another program "
            f"({error.strerror}). It is unchanged, and the new result is complete in {beside}."
        ) from None
    try:
        draft.rename(target)
    finally:
        aside.rename(draft if target.exists() else target)
    if notice:
        log.warning(notice)


def _unused(path: Path, first: int = 2) -> Path:
    return next(free for n in count(first) if not (free := path.with_name(f"{path.name}-{n}")).exists())


def _contents(folder: Path) -> set[str]:
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_symlink() or path.is_file()}


def _carry_over(earlier: Path, draft: Path) -> str:
    """Copy into the draft whatever would be lost with the earlier result. Returns what the user must be told."""

    def copy(name: str, target: Path) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(earlier / name, target, follow_symlinks=False)

    try:
        listed = set(json.loads((earlier / _MANIFEST).read_bytes()))
    except (OSError, ValueError, TypeError):
        listed = set()
    present, written = _contents(earlier), _contents(draft)
    ours = present & ((listed or written) | _ALWAYS_OURS)  # with no manifest, the names that we write
    for name in sorted(present - ours, key=len, reverse=True):  # yours-a before a
        target = draft / name
        while target.exists():
            target = target.with_name(f"yours-{target.name}")
        copy(name, target)
    if not (lost := sorted(ours & _MADE_LATER - written)):
        return ""
    kept = _unused(draft / "earlier", 1)
    for name in ours:
        copy(name, kept / name)
    return f"The earlier result, with its {' and '.join(lost)}, is kept in {earlier / kept.name}."

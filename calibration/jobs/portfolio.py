"""Many studies in, one folder out: a result for each building, and a ranking and a report over all."""

import json
import logging
import os
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from itertools import count
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from calibration.audit.portfolio import TABLES, Entry, Portfolio, excerpt
from calibration.audit.study.loading import AnyWeather, load_study, read_toml, study_file
from calibration.audit.study.schema import UNNAMED
from calibration.audit.study.study import Study
from calibration.jobs.results import write_report
from calibration.sampling.fit import check_request
from calibration.storage import check_target, read_summary, staged, write_json, write_summary
from simulators.errors import InputError, writing
from simulators.execution.pool import computing
from simulators.execution.store import digest
from simulators.execution.worker import Failure

log = logging.getLogger(__name__)

EXCERPT = "portfolio.json"
_OURS = {"summary.json", "files.json", "report.html", "report.pdf", *(f"{name}.csv" for name in TABLES)}
_UNSAFE = re.compile(r'[<>:"/\\|?*\x00-\x1f]|^[. ]+|[. ]+$|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))', re.IGNORECASE)


def run_portfolio(
    studies: Iterable[str | Path],
    out: str | Path,
    *,
    weather: AnyWeather = None,
    workers: int | None = None,
    scheduler: str | None = None,
    seed: int = 0,
    draws: int = 500,
    chains: int = 4,
) -> Portfolio:
    """Audit many buildings. Each gets the numbers that `run_study` would give it, in `out/<name>/`.

    A study that is bad fails alone, and is listed in `Portfolio.failures`. One whose inputs and options have not
    changed since its result was written is not run again.

    Args:
        studies: Study files, their folders, or HPXML files.
        out: A new folder, or that of an earlier portfolio.
        weather: In place of each study's, as for `load_study`. In a folder, `house.xml` takes `house.csv` or `.epw`.
        workers: How many studies run at once; by default one for each core.
        scheduler: The address of a `dask.distributed` scheduler, to use in place of this machine.
        seed: Fixes every number.
        draws: Draws a chain, at least.
        chains: Number of chains.
    """
    check_request(seed, draws, chains)
    sampling = {"seed": seed, "draws": draws, "chains": chains}
    paths = list({path.resolve(): path for path in map(study_file, studies)}.values())
    if not paths:
        raise InputError("A portfolio needs at least one study file.")
    entries: dict[Path, Entry] = {}

    def settle(path: Path, entry: Entry, how: str) -> None:
        entries[path] = entry
        log.info("[%d/%d] %s: %s", len(entries), len(paths), entry.name, how)

    def fail(path: Path, entry: Entry, problem: str) -> None:
        log.error("%s", problem)
        settle(path, replace(entry, problem=_without_files(problem, path)), "failed")

    def tasks() -> Iterator[tuple[tuple[Path, Entry], Callable[[], dict[str, bytes]]]]:
        taken = set(_OURS)
        for path in paths:
            entry = None
            try:
                study = load_study(path, weather=weather)
                entry = _named(_file_name(path) if study.name == UNNAMED else study.name, taken)
                check_target(folder / entry.folder)
            except Exception as error:  # whatever is wrong with one building, the others go on
                problem = str(error) if isinstance(error, InputError | OSError) else f"{path}: {error!r}"
                fail(path, entry or _named(_file_name(path), taken), problem)
                continue
            key = digest(sorted(study.hashes.items()), study.notes, sampling, version("koh-calibration"))
            stored = _read_excerpt(folder / entry.folder)
            if stored and stored["key"] == key and study.simulator.self_contained:
                settle(path, replace(entry, excerpt=stored), "already done")
            else:
                yield (path, entry), partial(_audit, study, sampling, key)

    with computing(workers, scheduler) as pool:
        folder = _open(out)
        for (path, entry), outcome in pool.results(tasks()):
            if isinstance(outcome, Failure):
                fail(path, entry, f"{path}: {outcome.reason}")
            else:
                _unpack(outcome, folder / entry.folder)
                settle(path, replace(entry, excerpt=_read_excerpt(folder / entry.folder)), "done")
    portfolio = Portfolio.of([entries[path] for path in paths], seed)
    _publish(portfolio, folder)
    return portfolio


def _open(out: str | Path) -> Path:
    """Make the folder, and mark it as ours at once so that an interrupted portfolio can go on in it."""
    folder = check_target(out, in_place=True)
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "summary.json").exists():
        with writing(out, folder / "summary.json"):
            write_summary(folder, "portfolio", {})
    elif read_summary(folder)["kind"] != "portfolio":
        raise InputError(f"{out} holds the result of a single fit. It is left as it is: choose another folder.")
    return folder


def _file_name(path: Path) -> str:
    return path.resolve().parent.name if path.stem == "study" else path.stem


def _without_files(message: str, study: Path) -> str:
    """A message for the report: no folders, and no names of bill files, since downloads carry account numbers."""
    with suppress(InputError, OSError, ValueError, AttributeError, KeyError, TypeError):
        for meter, table in read_toml(study)["bills"].items():
            if name := PureWindowsPath(str(table.get("file", ""))).name:
                message = message.replace(str(study.parent / table["file"]), name).replace(name, f"bills.{meter}.file")
    message = message.replace(f"{study}: ", "")
    return message.replace(f"{study.parent}{os.sep}", "") if study.parent.name else message


def _named(name: str, taken: set[str]) -> Entry:
    """A name for the building, and one for its folder that stays inside ours and differs in more than letter case."""
    stem = _UNSAFE.sub("_", name.encode()[:120].decode(errors="ignore")) or "_"
    number, entry = 1, Entry(name, stem)
    while entry.folder.casefold() in taken:
        number += 1
        entry = Entry(f"{name} ({number})", f"{stem}-{number}")
    taken.add(entry.folder.casefold())
    return entry


def _audit(study: Study, sampling: Mapping[str, Any], key: str) -> dict[str, bytes]:
    """In a worker, which may share no disk with us: the files of a study's result."""
    from calibration.jobs.audit import run_study

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "result"
        audit = run_study(study, folder, **sampling)
        packaged = [measure.name for measure in study.measures if measure.in_package]
        write_json(folder / EXCERPT, {"key": key, **excerpt(audit, packaged)})
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def _unpack(files: Mapping[str, bytes], folder: Path) -> None:
    with staged(folder) as draft:
        for name, content in files.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_bytes(content)


def _read_excerpt(folder: Path) -> dict[str, Any] | None:
    """A building's excerpt, provided that its result still has every file."""

    def arrays(table: dict[str, Any]) -> dict[str, Any]:
        return {k: np.array(v, float) if isinstance(v, list) and k != "warnings" else v for k, v in table.items()}

    try:
        whole = all((folder / name).is_file() for name in json.loads((folder / "files.json").read_bytes()))
        return json.loads((folder / EXCERPT).read_bytes(), object_hook=arrays) if whole else None
    except (OSError, ValueError):
        return None


def _publish(portfolio: Portfolio, folder: Path) -> None:
    """Replace the portfolio's own files one by one, each whole, leaving the buildings' folders where they are."""
    with writing(folder), tempfile.TemporaryDirectory(prefix=".", dir=folder) as scratch:
        draft = Path(scratch)
        portfolio.write(draft)
        write_report(portfolio, draft)
        if (pdf := folder / "report.pdf").exists():
            names = (folder / f"report-earlier-{number}.pdf" for number in count(1))
            log.info("The earlier portfolio's PDF is now %s", pdf.rename(next(n for n in names if not n.exists())))
        for file in sorted(draft.iterdir(), key=lambda file: file.name == "summary.json"):
            file.replace(folder / file.name)

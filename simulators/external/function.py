"""Any Python function as a simulator."""

import ast
import inspect
import os
import pickle
import site
import sys
import sysconfig
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import chdir
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd

from simulators.errors import InputError
from simulators.execution.store import TOTAL, Hourly, digest
from simulators.external.slow import Case, Run, SlowSimulator, Span
from simulators.weather import HOUR, Weather

type Model = Callable[[dict[str, Any], Weather], Any]

UNNAMED = ""
_NOT_THE_USERS = tuple(
    f"{folder}{os.sep}"
    for folder in (
        sysconfig.get_path("stdlib"),
        *site.getsitepackages(),
        Path(__file__).parents[1],
        "/proc",
        "/sys",
        "/dev",
    )
)


@dataclass(frozen=True)
class Source:
    """A function in a file, with the contents of that file and of any others that it needs, by relative path."""

    folder: Path
    file: str
    function: str
    contents: tuple[tuple[str, bytes], ...]

    @classmethod
    def read(cls, file: Path, function: str = "simulate", files: Sequence[str] = ()) -> "Source":
        """Read a Python file, and check without running it that it defines the function.

        Args:
            file: The file.
            function: The function's name.
            files: Patterns, relative to the file's folder, of what a machine without that folder needs as well.
        """
        folder, code = file.resolve().parent, file.read_bytes()
        try:
            nodes = list(ast.walk(ast.parse(code, file.name)))
        except SyntaxError as error:
            raise InputError(f"{file}, line {error.lineno}: {error.msg}. Correct the Python code.") from None
        if not any(getattr(node, part, None) in (function, "*") for node in nodes for part in ("name", "asname", "id")):
            defined = ", ".join(node.name for node in nodes if isinstance(node, ast.FunctionDef)) or "none"
            raise InputError(f"{file} defines no `{function}` (its functions: {defined}). Set building.function.")
        contents = {file.name: code}
        for pattern in files:
            inside = not Path(pattern).is_absolute() and ".." not in Path(pattern).parts
            if not (found := [path for path in folder.glob(pattern) if path.is_file()] if inside and pattern else []):
                raise InputError(f"building.files: {pattern!r} matches no file in or below {folder}.")
            contents |= {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}
        return cls(folder, file.name, function, tuple(sorted(contents.items())))


class Function(SlowSimulator):
    """Calls `function(parameters, weather)` for each run, in a process of its own.

    The function gets a dict of the study's keys and a `Weather`. It returns kWh: one value for each hour or each day
    of `weather.hourly`, or a Series whose index gives the start of each step. For several meters it returns a dict or
    DataFrame of these by meter, and for end uses by (meter, end use).

    Args:
        function: The function, or its `Source`.
    """

    self_contained = False  # only the run store knows every file that the function reads

    def __init__(self, function: Model | Source) -> None:
        self._code = function if isinstance(function, Source) else _by_value(function)
        # The folder counts: the same code beside other helpers or data is another model.
        self._identity = digest(self._code, function.folder if isinstance(function, Source) else Path.cwd())
        self.hashes = {"model": digest(getattr(function, "contents", self._code))}

    def prepare(self, case: Case, span: Span) -> Run:
        """The run of one case."""
        key = digest("function", self._identity, span.weather.fingerprint, sorted(case.items()))
        return Run(key, span, partial(_call, self._code, dict(case), span))

    def total(self, run: Hourly, meter: str, asked: int) -> np.ndarray:
        """A meter's energy; a bare array serves a study with one meter."""
        for name in (meter, UNNAMED) if asked == 1 else (meter,):
            if (name, TOTAL) in run.kwh:
                return run.kwh[name, TOTAL]
        given = ", ".join(sorted({name for name, _ in run.kwh})) or "one unnamed series"
        raise InputError(f"The function returned {given}, but not {meter!r}. Return a dict with kWh for each meter.")


def _by_value(function: Model) -> bytes:
    """Pickle a function with its code and the values that it refers to, so that a change in either is a new model."""
    module = inspect.getmodule(getattr(function, "func", function))
    own = module is not None and not (getattr(module, "__file__", None) or "").startswith(_NOT_THE_USERS)
    own = own and module.__name__ not in cloudpickle.list_registry_pickle_by_value()  # type: ignore[union-attr]
    if own:
        cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps(function)
    except (TypeError, pickle.PicklingError) as error:
        raise InputError(
            f"The function cannot be sent to a worker process ({error}). Open files and connections inside it."
        ) from None
    finally:
        if own:
            cloudpickle.unregister_pickle_by_value(module)


@cache
def _load(code: Source | bytes) -> tuple[Model, Path]:
    """In a worker: the function, and the folder to run it in, which is a copy if this machine lacks the original."""
    if isinstance(code, bytes):
        return pickle.loads(code), Path.cwd()
    folder = code.folder
    if not all((folder / name).is_file() and (folder / name).read_bytes() == data for name, data in code.contents):
        folder = Path(tempfile.mkdtemp())
        for name, data in code.contents:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)
    sys.path.insert(0, str(folder))
    spec = spec_from_file_location("koh_user_model", folder / code.file)
    assert spec
    module = sys.modules[spec.name] = module_from_spec(spec)
    with chdir(folder):
        exec(compile(dict(code.contents)[code.file], folder / code.file, "exec"), module.__dict__)
    return getattr(module, code.function), folder


class _Reads:
    """In a worker: the user's modules and data files that the function has read, which a stored run depends on."""

    def __init__(self) -> None:
        self._written: dict[Path, bool] = {}
        self._modules = set(sys.modules)
        # As first seen: an edit in the middle of a study does not reach a module that is loaded already.
        self._hash = cache(lambda path: digest(path.read_bytes()))
        sys.addaudithook(self._note)

    def _note(self, event: str, arguments: tuple) -> None:
        if event == "open" and isinstance(arguments[0], str | os.PathLike):
            path, writing = Path(arguments[0]).absolute(), bool(arguments[2] & (os.O_WRONLY | os.O_RDWR))
            self._written[path] = writing or self._written.get(path, False)

    def hashes(self) -> dict[str, str]:
        modules = (getattr(sys.modules[name], "__file__", None) for name in set(sys.modules) - self._modules)
        paths = {path for path, written in self._written.items() if not written and path.suffix != ".pyc"}
        paths |= {Path(file) for file in modules if file}
        skipped = (*_NOT_THE_USERS, tempfile.gettempdir())
        return {str(p): self._hash(p) for p in paths if not str(p).startswith(skipped) and p.is_file()}


_reads = cache(_Reads)


def _call(code: Source | bytes, case: dict[str, Any], span: Span) -> Hourly:
    reads = _reads()
    function, folder = _load(code)
    with chdir(folder):
        returned = function(case, replace(span.weather, hourly=span.weather.hourly.copy()))
    named = returned if isinstance(returned, Mapping | pd.DataFrame) else {UNNAMED: returned}
    kwh = {(name if isinstance(name, tuple) else (name, TOTAL)): _hourly(v, span) for name, v in named.items()}
    for meter in {meter for meter, _ in kwh}:
        kwh.setdefault((meter, TOTAL), np.sum([v for (name, _), v in kwh.items() if name == meter], axis=0))
    return Hourly(kwh, reads.hashes())


def _hourly(returned: Any, span: Span) -> np.ndarray:
    """Spread the energy of each step evenly over its hours."""
    kwh = np.asarray(returned, float)
    if isinstance(getattr(returned, "index", None), pd.DatetimeIndex | pd.PeriodIndex):
        index = returned.index.start_time if isinstance(returned.index, pd.PeriodIndex) else returned.index
        starts = np.asarray((index.tz_localize(None) - span.start) / HOUR)
        if not (len(starts) and starts[0] <= 0 and (np.diff(starts) > 0).all()):
            raise InputError(f"the function's index must give each step's start, in order, from {span.start}")
        if span.hours - starts[-1] > 1.2 * np.diff(starts).max(initial=0) > 0:
            raise InputError(f"the function's results stop at {index[-1]}, but the weather runs to {span.stop}")
        edges = np.append(starts[starts < span.hours].clip(0), span.hours)
        kwh = kwh[: len(edges) - 1]
    elif kwh.ndim == 1 and len(kwh) in (span.hours, span.hours / 24):
        edges = np.linspace(0, span.hours, len(kwh) + 1)
    else:
        raise InputError(
            f"the function returned an array of shape {kwh.shape}; return one value for each of the weather's "
            f"{span.hours} hours or {span.hours / 24:g} days, or a Series indexed by the start of each step"
        )
    if not np.isfinite(kwh).all():
        raise InputError("the function returned NaN or infinity")
    return np.diff(np.interp(np.arange(span.hours + 1), edges, np.concatenate([[0], np.cumsum(kwh)])))

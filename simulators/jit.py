"""Compiling with Numba, once for each machine.

This is the only module outside `calibration.backend` that uses private interfaces of Numba. It is here because the
simulators' kernels need it too. `tests/backend/test_jit.py` guards each use.
"""

import inspect
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import cache, partial, wraps
from hashlib import sha256
from types import ModuleType, SimpleNamespace
from typing import Any

import numba
from filelock import FileLock
from numba.core import caching, event
from numba.core.ccallback import CFunc
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.extending import _Intrinsic
from numba.core.registry import CPUDispatcher
from numba.extending import is_jitted
from threadpoolctl import ThreadpoolController

log = logging.getLogger(__name__)

# No fastmath: with it, a cold and a warm cache give different draws.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_thread_pools = cache(ThreadpoolController)


def jit(function: Callable[..., Any] | None = None, *uses: str, **options: Any) -> Any:
    """Compile a function once for each machine, and again when its source or that of a jitted callee changes.

    Args:
        function: Without it, the result is a decorator, as in `@jit(inline="always")`.
        uses: Names of modules that the function calls and that its own module does not import.
        options: For `numba.njit`.
    """
    if function is None:
        return partial(jit, **options)
    if numba.config.DISABLE_JIT:
        return function
    options = _OPTIONS | options
    dispatcher = _Dispatcher(function, targetoptions=options | {"nopython": True})
    dispatcher.callee = numba.njit(pipeline_class=_CalleeCompiler, no_cpython_wrapper=True, **options)(function)
    _cache_on_disk(dispatcher, function.__module__, *uses)
    return dispatcher


def jit_for_module(define: Callable[[Any], Callable[..., Any]]) -> Callable[[ModuleType], Any]:
    """As `jit`, for a function that `define` makes anew for each of several modules with the same interface."""

    @cache
    @wraps(define)
    def specialised(module: ModuleType) -> Any:
        function = define(module)
        function.__qualname__ = f"{define.__name__}_{module.__name__.rpartition('.')[2]}"
        return jit(function, module.__name__)

    return specialised


@cache
def c_function(function: Callable[..., Any], signature: Any) -> Any:
    """As `jit`, for a function that is called through its `address`. It is compiled or loaded at once."""
    compiled = CFunc(function, (signature.args, signature.return_type), {}, {"error_model": "numpy"})
    _cache_on_disk(compiled, function.__module__)
    with _one_process_at_a_time(compiled):
        compiled.compile()
    return compiled


class _Dispatcher(CPUDispatcher):
    """A jitted function whose jitted callers get `callee`, the same function with no machine code of its own.

    Numba optimises and assembles every function together with all that it calls, so a helper three calls deep is
    compiled four times. This way it is compiled once, as part of the function that Python calls.
    """

    callee: Any

    @property
    def awaits_caching(self) -> bool:
        """Whether it has a cache on disk, and nothing there yet."""
        with suppress(Exception):  # no cache, or a damaged one
            return not self.overloads and not self._cache._cache_file._load_index()
        return False

    def compile(self, signature: Any) -> Any:
        with _one_process_at_a_time(self):
            return super().compile(signature)

    @property
    def _numba_type_(self) -> Any:
        return numba.types.Dispatcher(getattr(self, "callee", self))


class _CalleeLibrary(JITCodeLibrary):
    """LLVM code that is only ever linked into its callers."""

    codegen = SimpleNamespace(set_env=lambda *_: None)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        """The caller's module is optimised instead."""

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


class _CalleeCompiler(Compiler):
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _CalleeLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


def _cache_on_disk(compiled: Any, *modules: str) -> None:
    try:
        compiled.enable_caching()
    except RuntimeError:  # no folder can be written, so each process compiles for itself
        return
    # Numba watches only the function's own file, and so would keep old code after an update to one that it calls.
    compiled._cache._cache_file._source_stamp = [_source_hash(name) for name in (__name__, *modules)]


@contextmanager
def _one_process_at_a_time(compiled: Any) -> Iterator[None]:
    """Wait for any other process that is compiling the same function, and so find its result in the cache."""
    with global_compiler_lock, ExitStack() as stack:
        with suppress(AttributeError, OSError):  # no cache, a read-only one, or too long a wait
            stack.enter_context(FileLock(f"{compiled._cache._cache_file._index_path}.lock", timeout=300))
        yield


@cache
def _source_hash(name: str) -> str:
    """A hash of a module's source, and of every module from which it takes jitted functions or intrinsics."""
    module = sys.modules[name]
    imported = [value for value in vars(module).values() if inspect.ismodule(value)]
    ours = [other for other in imported if other.__name__.startswith(("calibration.", "simulators."))]
    values = [value for space in (module, *ours) for value in vars(space).values()]
    homes = {value.__module__ for value in values if is_jitted(value) or isinstance(value, _Intrinsic)}
    return sha256(repr([inspect.getsource(module), *map(_source_hash, sorted(homes - {name}))]).encode()).hexdigest()


def one_blas_thread() -> AbstractContextManager[Any]:
    """Hold BLAS to one thread: our matrices are small, and the numbers must not depend on the number of cores."""
    return _thread_pools().limit(limits=1, user_api="blas")


def _tolerate_broken_caches() -> None:
    """Have Numba compile again when a cache file is damaged, and go on when it cannot store the result.

    The change is to Numba's class, because PyTensor makes cached functions too.
    """
    load, save = caching.Cache.load_overload, caching.Cache.save_overload

    def load_overload(self: Any, *arguments: Any) -> Any:
        try:
            return load(self, *arguments)
        except Exception:  # unpickling damaged bytes can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self: Any, *arguments: Any) -> None:
        with suppress(Exception):
            save(self, *arguments)

    caching.Cache.load_overload, caching.Cache.save_overload = load_overload, save_overload


class _Announcer(event.Listener):
    """Says why the first run is slow."""

    def __init__(self) -> None:
        self.said = False

    def on_start(self, _: event.Event) -> None:
        if not self.said:
            self.said = True
            log.info("Compiling for this machine. This takes about half a minute, once; later runs start at once.")

    def on_end(self, _: event.Event) -> None:
        """Nothing to add."""


_tolerate_broken_caches()
event.register("numba:compile", _Announcer())

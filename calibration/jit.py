"""Compiling with Numba, once for each machine. It needs no PyTensor, so a stored result predicts without that."""

import inspect
import logging
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache, wraps
from hashlib import sha256
from types import ModuleType
from typing import Any

import numba
from numba.core import event
from numba.core.extending import _Intrinsic
from numba.extending import is_jitted
from threadpoolctl import ThreadpoolController

log = logging.getLogger(__name__)

_thread_pools = cache(ThreadpoolController)


def jit(function: Callable[..., Any], *uses: str) -> Any:
    """Compile a function once for each machine. `uses` names modules that it calls and its own does not import."""
    # No fastmath: with it, a cold and a warm cache give different draws.
    dispatcher = numba.njit(cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    # Numba watches only the function's own file, and so would keep old code after an update to one that it calls.
    if not numba.config.DISABLE_JIT:
        dispatcher._cache._cache_file._source_stamp = [_source_hash(name) for name in (function.__module__, *uses)]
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
def _source_hash(name: str) -> str:
    """A hash of a module's source, and of every module from which it takes jitted functions or intrinsics."""
    module = sys.modules[name]
    imported = [value for value in vars(module).values() if inspect.ismodule(value)]
    ours = [other for other in imported if other.__name__.startswith("calibration.")]
    values = [value for space in (module, *ours) for value in vars(space).values()]
    homes = {value.__module__ for value in values if is_jitted(value) or isinstance(value, _Intrinsic)}
    return sha256(repr([inspect.getsource(module), *map(_source_hash, sorted(homes - {name}))]).encode()).hexdigest()


def one_blas_thread() -> AbstractContextManager[Any]:
    """Hold BLAS to one thread: our matrices are small, and the numbers must not depend on the number of cores."""
    return _thread_pools().limit(limits=1, user_api="blas")


class _Announcer(event.Listener):
    """Says why the first run is slow."""

    def __init__(self) -> None:
        self.said = False

    def on_start(self, _: event.Event) -> None:
        if not self.said:
            self.said = True
            log.info("Compiling for this machine. This takes up to a minute, once; later runs start at once.")

    def on_end(self, _: event.Event) -> None:
        """Nothing to add."""


event.register("numba:compile", _Announcer())

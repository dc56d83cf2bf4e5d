"""Where tasks run: on this machine's cores, or on a `dask.distributed` cluster."""

import logging
import os
import pickle
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from typing import Any

from simulators.errors import InputError
from simulators.execution import worker
from simulators.execution.worker import Failure, WorkerPool
from simulators.extras import require

log = logging.getLogger(__name__)

CONNECT_TIMEOUT = 10
LOST = "The Dask scheduler has gone or cancelled our work. What was finished is kept: start again to go on."


class Pool:
    """Runs picklable callables, each in a supervised process. Nothing starts before the first task."""

    def __init__(self, executor: Executor, run: Callable[[bytes, float | None], Any], slots: Callable[[], int]) -> None:
        self._executor, self._run, self._slots = executor, run, slots

    def results[K](
        self, tasks: Iterable[tuple[K, Callable[[], Any]]], timeout: float | None = None
    ) -> Iterator[tuple[K, Any]]:
        """Yield each task's label with its result or `Failure`, as they finish.

        A task is taken from `tasks` only when there is room for it, so memory does not grow with their number.
        """
        running: dict[Future, K] = {}

        def finished() -> Iterator[tuple[K, Any]]:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                if future.cancelled():
                    raise InputError(LOST)
                error = future.exception()
                yield running.pop(future), Failure(f"its worker failed: {error!r}") if error else future.result()

        for label, task in tasks:
            running[self._executor.submit(self._run, pickle.dumps(task), timeout)] = label
            while len(running) >= self._slots():
                yield from finished()
        while running:
            yield from finished()


_current: ContextVar[Pool | None] = ContextVar("pool", default=None)


@contextmanager
def computing(workers: int | None = None, scheduler: str | None = None) -> Iterator[Pool]:
    """Choose where the simulator runs inside this block go. On leaving it, no process of ours remains.

    Args:
        workers: How many tasks run at once. By default KOH_CORES, or one for each core, here or in the cluster.
        scheduler: The address of a `dask.distributed` scheduler. Its workers need this package, but no shared disk.
            With neither argument, an enclosing block's choice stands.
    """
    if workers is not None and workers < 1:
        raise InputError(f"--workers is {workers}: give 1 or more.")
    if workers is None and scheduler is None and (enclosing := _current.get()):
        yield enclosing
        return
    with ExitStack() as stack:
        pool = _cluster(stack, scheduler, workers) if scheduler else _local(stack, workers or usable_cores())
        stack.callback(_current.reset, _current.set(pool))
        yield pool


def usable_cores() -> int:
    """KOH_CORES, or else the cores that this process may use."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    cores = os.environ.get("KOH_CORES", "").strip() or str(allowed or 1)
    if not cores.isdecimal() or int(cores) < 1:
        raise InputError(f"KOH_CORES is {cores!r}. Set it to a whole number of 1 or more, or unset it.")
    return int(cores)


def _local(stack: ExitStack, workers: int) -> Pool:
    processes, threads = WorkerPool(), stack.enter_context(ThreadPoolExecutor(workers))
    stack.callback(processes.close)
    return Pool(threads, processes.run, lambda: workers)


def _cluster(stack: ExitStack, scheduler: str, workers: int | None) -> Pool:
    distributed = require("distributed", "dask", "--scheduler")
    try:
        client = stack.enter_context(distributed.Client(scheduler, timeout=CONNECT_TIMEOUT, set_as_default=False))
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler} ({error}). Give its address as tcp://HOST:PORT, or leave "
            "--scheduler out to use this machine."
        ) from None
    name = uuid.uuid4().hex

    def release() -> None:
        if client.status == "running":
            with suppress(OSError):
                client.run(worker.release, name, on_error="ignore")

    def slots() -> int:
        # One task more than there are threads: none waits on us, and a cluster that scales with its queue grows.
        try:
            return workers or sum(client.nthreads().values()) + 1
        except (OSError, RuntimeError):
            raise InputError(LOST) from None

    if not client.nthreads():
        log.warning("The scheduler at %s has no worker yet; waiting for one", scheduler)
    stack.callback(release)
    return Pool(client.get_executor(pure=False), partial(worker.run_for, name), slots)

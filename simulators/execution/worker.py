"""Processes that run tasks one after another, so that a crash or a hang costs one task and nothing else."""

import os
import pickle
import subprocess
import sys
import tempfile
import threading
import traceback
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from simulators.errors import InputError, is_full_disk

ONE_THREAD = dict.fromkeys(("KOH_CORES", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
FULL_DISK = "the disk is full where it writes its temporary files: free some space, or name another folder in TMPDIR"
KILLED = (-9, -15)
IDLE_TIMEOUT = 60.0
"""Seconds for which a worker on a cluster waits for another task."""


@dataclass(frozen=True)
class Failure:
    """What a task gives in place of its result when it raises, crashes, runs out of time or is killed from outside."""

    reason: str
    killed: bool = False
    full_disk: bool = False


class Worker:
    """One child process, with a scratch folder for its temporary files and a watchdog that ends it if we die."""

    def __init__(self) -> None:
        scratch = tempfile.mkdtemp(prefix="koh-")
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        path = os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", "from simulators.execution.worker import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=os.environ | ONE_THREAD | {"PYTHONPATH": path, "TMPDIR": scratch},
            process_group=0,
        )
        self._watchdog = subprocess.Popen(
            [sys.executable, "-P", Path(__file__).with_name("watchdog.py"), str(self._process.pid), scratch],
            stdin=subprocess.PIPE,
            start_new_session=True,
        )
        self.alive = True

    def call(self, task: bytes, timeout: float | None) -> Any:
        """The result of a pickled callable, or a `Failure`. The clock starts once the task's modules are imported."""
        requests, replies = self._process.stdin, self._process.stdout
        assert requests and replies
        late = threading.Event()

        def expire() -> None:
            late.set()
            self.stop()

        timer = threading.Timer(timeout or threading.TIMEOUT_MAX, expire)
        timer.daemon = True
        try:
            pickle.dump(task, requests)
            requests.flush()
            pickle.load(replies)
            timer.start()
            return pickle.load(replies)
        except (EOFError, OSError, pickle.UnpicklingError):
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(5)  # for its own status, rather than that of our kill
            self.stop()
            if late.is_set():
                return Failure(f"it was stopped at the time-out of {timeout:g} s (raise `building.timeout` if need be)")
            status = self._process.wait()
            self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - 500))
            output = self._log.read().decode(errors="replace")
            return Failure(f"its process ended with status {status}. {output}".strip(), killed=status in KILLED)
        finally:
            timer.cancel()

    def stop(self) -> None:
        """End the process and all that it started. Safe from any thread, any number of times."""
        self.alive = False
        assert self._watchdog.stdin
        self._watchdog.stdin.close()
        self._watchdog.wait()
        self._process.wait()

    def __del__(self) -> None:
        for stream in (self._process.stdin, self._process.stdout, self._log):
            with suppress(OSError):
                stream and stream.close()


class WorkerPool:
    """As many workers as there are threads calling `run`, kept between tasks so that each imports once."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[Worker] = []
        self._busy: set[Worker] = set()
        self._closed = False

    def run(self, task: bytes, timeout: float | None) -> Any:
        """The result of a pickled callable, or a `Failure`. A task whose worker is killed gets a second try."""
        outcome = self._attempt(task, timeout)
        return self._attempt(task, timeout) if isinstance(outcome, Failure) and outcome.killed else outcome

    def _attempt(self, task: bytes, timeout: float | None) -> Any:
        with self._lock:
            if self._closed:
                return Failure("it was cancelled")
            worker = self._idle.pop() if self._idle else Worker()
            self._busy.add(worker)
        try:
            return worker.call(task, timeout)
        finally:
            with self._lock:
                self._busy.remove(worker)
                self._idle += [worker] if worker.alive else []

    def stop_idle(self) -> None:
        """End the workers that have nothing to do."""
        with self._lock:
            while self._idle:
                self._idle.pop().stop()

    def close(self) -> None:
        """End every worker, busy or not."""
        with self._lock:
            self._closed = True
            for worker in (*self._idle, *self._busy):
                worker.stop()


_pools: dict[str, WorkerPool] = {}
_idle_timers: dict[str, threading.Timer] = {}


def run_for(client: str, task: bytes, timeout: float | None) -> Any:
    """On a cluster's machine, run a task in that client's workers. Idle workers exit after `IDLE_TIMEOUT` seconds."""
    processes = _pools.setdefault(client, WorkerPool())
    try:
        return processes.run(task, timeout)
    finally:
        if timer := _idle_timers.get(client):
            timer.cancel()
        timer = _idle_timers[client] = threading.Timer(IDLE_TIMEOUT, processes.stop_idle)
        timer.daemon = True
        timer.start()


def release(client: str) -> None:
    """On a cluster's machine, end a client's workers."""
    _pools.pop(client, WorkerPool()).close()


def serve() -> None:
    """The main loop of a worker. What tasks print goes to the log, and they read nothing from us."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)

    def reply(value: Any) -> None:
        replies.write(pickle.dumps(value))
        replies.flush()

    while requests.peek(1):
        task = pickle.load(requests)
        try:
            try:
                call = pickle.loads(task)
            finally:
                reply(None)
            reply(call())
        except InputError as error:
            reply(Failure(str(error)))
        except Exception as error:
            if is_full_disk(error):
                reply(Failure(FULL_DISK, full_disk=True))
                continue
            frame = traceback.extract_tb(error.__traceback__)[-1]
            reply(Failure(f"{type(error).__name__}: {error} ({Path(frame.filename).name}, line {frame.lineno})"))

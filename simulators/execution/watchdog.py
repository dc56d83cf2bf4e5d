"""Ends a worker and all that it started: `python watchdog.py PID SCRATCH`.

The watchdog acts when its standard input closes. Its parent closes it to enforce a time-out, and the operating system
closes it when the parent dies in any way, SIGKILL included. It is a process of its own because a worker stuck in
native code cannot watch for anything.
"""

import os
import shutil
import signal
import sys
from contextlib import suppress

import psutil


def end(pid: int) -> None:
    """Kill a process, its descendants, and any orphan left in its process group."""
    family = []
    with suppress(psutil.NoSuchProcess):
        worker = psutil.Process(pid)
        family = [worker, *worker.children(recursive=True)]
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)
    for process in family:
        with suppress(psutil.NoSuchProcess):
            process.kill()


if __name__ == "__main__":
    sys.stdin.buffer.read()
    end(int(sys.argv[1]))
    shutil.rmtree(sys.argv[2], ignore_errors=True)

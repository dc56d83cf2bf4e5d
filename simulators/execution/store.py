"""Finished runs on disk, one file each, so that no run is paid for twice."""

import hashlib
import json
import os
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from simulators.errors import InputError

TOTAL = ""
"""In place of an end use: the whole meter."""


@dataclass(frozen=True, eq=False)
class Hourly:
    """What one run gave.

    Attributes:
        kwh: By (meter, end use or `TOTAL`), the energy of each hour.
        read: The SHA-256 of each file that the run was seen to read beyond those in its key, by path.
    """

    kwh: Mapping[tuple[str, str], np.ndarray]
    read: Mapping[str, str] = field(default_factory=dict)


def digest(*parts: object) -> str:
    """A SHA-256 of bytes and of values that have an exact `repr`."""
    hashes = (hashlib.sha256(part if isinstance(part, bytes) else repr(part).encode()).digest() for part in parts)
    return hashlib.sha256(b"".join(hashes)).hexdigest()


class Claim:
    """The sole right to make one run, and the disk space for its result. It lapses if its process dies."""

    def __init__(self, entry: Path, lock: FileLock) -> None:
        self._entry, self._lock, self._part = entry, lock, entry.with_suffix(".part")

    def reserve(self, size: int) -> None:
        """Take disk space now, so that a full disk stops a run from starting rather than from being kept."""
        self._part.write_bytes(os.urandom(size))  # a compressing file system would set nothing aside for zeros

    def keep(self, run: Hourly) -> None:
        """Write the result over the reserved space; it appears whole or not at all."""
        about = json.dumps({"series": list(run.kwh), "read": run.read})
        with self._part.open("r+b") as file:
            np.savez_compressed(file, about=about, kwh=np.array(list(run.kwh.values())))
            file.truncate()
            file.flush()
            os.fsync(file.fileno())
        self._part.replace(self._entry)

    def release(self) -> None:
        """Give up the claim and any space not used."""
        self._part.unlink(missing_ok=True)
        self._lock.release()


class Store:
    """A folder of runs that any number of processes may share: KOH_STORE, or one in the user's cache."""

    def __init__(self) -> None:
        self.folder = Path(os.environ.get("KOH_STORE") or user_cache_path("koh-calibration") / "runs")

    def get(self, key: str) -> Hourly | None:
        """The stored run, unless it is absent, fails its checksum, or read a file that has changed since."""
        try:
            with self._entry(key).open("rb") as file, np.load(file) as entry:
                about, kwh = json.loads(str(entry["about"])), entry["kwh"]
        except (OSError, EOFError, ValueError, KeyError, RuntimeError, BadZipFile, zlib.error):
            return None
        read = about["read"]
        if any(Path(path).is_file() and digest(Path(path).read_bytes()) != was for path, was in read.items()):
            return None
        return Hourly(dict(zip(map(tuple, about["series"]), kwh, strict=True)), read)

    def claim(self, key: str) -> Claim | None:
        """Claim a run, unless another process is making it."""
        entry = self._entry(key)
        lock = FileLock(self.folder / "locks" / key, thread_local=False)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            return None
        return Claim(entry, lock)

    def unwritable(self, error: OSError) -> InputError:
        """The message for a full or read-only disk."""
        return InputError(
            f"The run store {self.folder} cannot be written ({error.strerror}). The runs in it are safe: free some "
            "space, or name another folder in KOH_STORE, and start again."
        )

    def _entry(self, key: str) -> Path:
        return self.folder / f"{key}.npz"

"""Errors that are not the program's fault: bad input, and a full disk."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class InputError(ValueError):
    """Input that cannot be used. The message names the file, row or key, the cause and the remedy."""


def is_full_disk(error: BaseException) -> bool:
    """Whether the disk, or the user's share of it, has run out."""
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


@contextmanager
def writing(place: str | Path, *new: Path) -> Iterator[None]:
    """Have a full disk name the place being written. On any failure remove `new`, files that the block creates."""
    try:
        yield
    except BaseException as error:
        for file in new:
            file.unlink(missing_ok=True)
        if isinstance(error, OSError) and is_full_disk(error):
            error.filename = str(place)
        raise

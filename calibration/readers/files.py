"""A file's bytes and text, within the limits that every reader shares."""

import gzip
import lzma
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from simulators.errors import InputError
from simulators.text import decode

type Source = str | Path | pd.DataFrame

MAX_BYTES = 100_000_000
MAX_ROWS = 2_000_000
MAX_COLUMNS = 2_000
MAX_CELLS = 10_000_000
OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".xz": lzma.open}


def read_bytes(path: str | Path) -> bytes:
    """The content of a file that exists, holds something and is within the size limit; .gz and .xz are unpacked."""
    try:
        with OPENERS.get(Path(path).suffix.lower(), open)(path, "rb") as file:
            content = file.read(MAX_BYTES + 1)
    except (OSError, EOFError, ValueError, lzma.LZMAError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: cannot be read ({cause}). Check the path and the file.") from None
    check_limit(path, len(content), MAX_BYTES, "bytes")
    if not content:
        raise InputError(f"{path}: the file is empty. Save or download it again.")
    return content


def read_source(source: Source) -> tuple[bytes, str]:
    """The content of a file and its name. A DataFrame is read as the CSV file that it would be saved as."""
    if not isinstance(source, pd.DataFrame):
        return read_bytes(source), str(source)
    dated = isinstance(source.index, pd.DatetimeIndex | pd.PeriodIndex)
    return source.to_csv(index=dated, index_label=source.index.name or "date").encode(), "The DataFrame"


def read_text(path: str | Path) -> str:
    """The text of such a file."""
    return decode(read_bytes(path), path)


def check_limit(path: str | Path, count: int, limit: int, what: str) -> None:
    """Refuse a file that has more of something than its limit."""
    if count > limit:
        raise InputError(
            f"{path}: the file is past the limit of {limit:,} {what}. Keep only the rows and columns that you need."
        )


def check_shape(path: str | Path, rows: int, columns: int) -> None:
    """Refuse a table that is too long, too wide or too large."""
    check_limit(path, rows, MAX_ROWS, "rows")
    check_limit(path, columns, MAX_COLUMNS, "columns")
    check_limit(path, rows * columns, MAX_CELLS, "cells")

"""A file's bytes and text, within the limits that every reader shares."""

import gzip
import lzma
import re
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from simulators.errors import InputError
from simulators.text import decode

type Source = str | Path | pd.DataFrame
type Content = str | bytes
"""A file's text, or a workbook's bytes."""

MAX_BYTES = 100_000_000
MAX_ROWS = 2_000_000
MAX_COLUMNS = 2_000
MAX_CELLS = 10_000_000
OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".xz": lzma.open}
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_bytes(path: str | Path) -> bytes:
    """The content of a file that exists, holds something and is within the size limit; .gz and .xz are unpacked."""
    try:
        with OPENERS.get(Path(path).suffix.lower(), open)(path, "rb") as file:
            content = file.read(MAX_BYTES + 1)
    except (OSError, EOFError, ValueError, lzma.LZMAError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: this cannot be opened ({cause}). Check the path and the file.") from None
    check_limit(path, len(content), MAX_BYTES, "bytes")
    if not content:
        raise InputError(f"{path}: the file is empty. Save or download it again.")
    return content


def read_text(path: str | Path) -> str:
    """The text of such a file."""
    return decode(read_bytes(path), path)


def read_source(source: Source, private: bool = False) -> tuple[Content, str]:
    """The content of a file, and its name for messages. A DataFrame is read as the CSV file that it would be saved as.

    `private` hides long numbers in the name, since a download of bills is often named after the account.
    """
    if isinstance(source, pd.DataFrame):
        dated = isinstance(source.index, pd.DatetimeIndex | pd.PeriodIndex)
        return source.to_csv(index=dated, index_label=source.index.name or "date", lineterminator="\n"), "The DataFrame"
    content, name = read_bytes(source), re.sub(r"\d{7,}(?=[^/\\]*$)", "…", str(source)) if private else str(source)
    return content if content.startswith(_WORKBOOKS) else decode(content, name), name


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

"""Delimited text and workbooks as grids of text cells, before any row is known to be a header."""

import csv
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

from calibration.readers.files import MAX_BYTES, MAX_CELLS, MAX_ROWS, Content, check_limit, check_shape
from simulators.errors import InputError

_NUMBER_OR_DATE = re.compile(r"[ $€£+-]*\d[\d .,:/+TZeE-]*")
_FILLED_CELL = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]{0,9})(\d{1,12})["'][^<>]{0,200}(?<!/)>""")


@dataclass(frozen=True)
class Grid:
    """One text file or one sheet.

    Attributes:
        cells: Text, "" where empty, indexed by the row numbers that a spreadsheet shows.
        source: The file, and the sheet if there are several, for messages.
        separator: What stood between the cells; "" for a workbook.
        from_1904: Whether its day numbers count from 1904, as in workbooks that began on an old Mac.
        sheet: The sheet's name. It may be an account's, so no message shows it.
    """

    cells: pd.DataFrame
    source: str
    separator: str
    from_1904: bool = False
    sheet: str = ""


def read_grids(content: Content, path: str | Path) -> list[Grid]:
    """The grid of a text file, or of each visible sheet of a workbook."""
    if isinstance(content, str):
        return [_delimited(content, path)]
    try:
        settings = _check_archive(content, path).read("xl/workbook.xml") if content.startswith(b"PK") else b""
        return list(_sheets(content, path, bool(re.search(rb"date1904=.(1|true)", settings))))
    except InputError:
        raise
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError):
        raise InputError(
            f"{path}: the workbook is damaged or locked by a password. Open it and save it again as xlsx or CSV."
        ) from None


def _delimited(text: str, path: str | Path) -> Grid:
    check_limit(path, text.count("\n"), MAX_ROWS, "rows")
    lines = text.split("\n")
    separator = _separator([line[:2000] for line in lines[:100] + lines[-100:]])
    width = 1 + max(line.count(separator) for line in lines)
    check_shape(path, len(lines), width)
    del lines
    # A first row of full width keeps the parser from judging the width by a title. It also makes rows count from 1.
    padded = io.BytesIO(f"{separator.join('-' * width)}\n{text}".encode())
    try:
        cells = pd.read_csv(
            padded,
            sep=separator,
            header=None,
            names=range(width),
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        row = re.search(r"(?:row|line) (\d+)", str(error))
        raise InputError(
            f'{path}{f", near row {row[1]}" if row else ""}: a quotation mark (") is opened and not closed in its '
            "cell. Remove it, or save the table again from a spreadsheet."
        ) from None
    return Grid(cells.iloc[1:], str(path), separator)


def _separator(lines: list[str]) -> str:
    """The separator that leaves the most cells looking like a number or a date. A comma loses a tie."""

    def score(separator: str) -> int:
        rows = (next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines)
        return sum(bool(_NUMBER_OR_DATE.fullmatch(cell)) for row in rows if len(row) > 1 for cell in row)

    scores = {separator: score(separator) for separator in "\t;|,"}
    if any(scores.values()):
        return max(scores, key=scores.__getitem__)
    return " " if score(" ") > len(lines) / 2 else ","


def _check_archive(content: bytes, path: str | Path) -> zipfile.ZipFile:
    """Refuse a small workbook that would unpack to more than memory holds: in bytes, in cells or in text."""
    archive = zipfile.ZipFile(io.BytesIO(content))
    check_limit(path, sum(member.file_size for member in archive.infolist()), MAX_BYTES, "bytes when unpacked")
    if "xl/workbook.xml" not in archive.namelist():
        raise InputError(f"{path}: this is an archive, but no xlsx workbook. Unpack it, or save it as xlsx or CSV.")
    cells = text_cells = longest_text = 0
    for member in archive.infolist():
        part = archive.read(member)
        if member.filename.lower().endswith("sharedstrings.xml"):
            longest_text = max(longest_text, *map(len, part.split(b"si>")))
        elif b"sheetData" in part:
            height, width = _extent(part)
            check_shape(path, height, width)
            cells += height * width
            text_cells += part.count(b'"s"') + part.count(b"'s'")
    check_limit(path, cells, MAX_CELLS, "cells")
    check_limit(path, text_cells * longest_text, 4 * MAX_BYTES, "bytes of text")
    return archive


def _extent(sheet: bytes) -> tuple[int, int]:
    """The last row and the last column that hold something, from a sheet's XML."""
    height, last = 0, b""
    for found in _FILLED_CELL.finditer(sheet):
        height, last = max(height, int(found[2])), max(last, found[1].upper().rjust(9))
    width = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(last.strip())))
    rows = sheet.split(b"row>", MAX_ROWS)  # cells need not state their place
    return max(height, len(rows) - 1), max(width, *(row.count(b"c>") for row in rows[:-1]), 0)


def _sheets(content: bytes, path: str | Path, from_1904: bool) -> Iterator[Grid]:
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
    for number, sheet in enumerate(workbook.sheets_metadata, start=1):
        if sheet.visible == SheetVisibleEnum.Visible:
            rows = workbook.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python(
                skip_empty_area=False, preserve_errors=True
            )
            cells = pd.DataFrame([list(map(_as_text, row)) for row in rows], index=range(1, len(rows) + 1), dtype=str)
            # By number, because a sheet may be named after an account.
            source = f"{path}, sheet {number}" if len(workbook.sheet_names) > 1 else str(path)
            yield Grid(cells, source, "", from_1904, sheet.name)


def _as_text(value: object) -> str:
    if not isinstance(value, float):
        return value.value if isinstance(value, CellError) else str(value)
    text = repr(value).removesuffix(".0")
    return f"{text}0" if text[-4:-3] == "." and "e" not in text else text  # 1.2340 cannot be taken for 1,234

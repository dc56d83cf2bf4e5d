"""The one reader of tables: delimited text or a workbook in, a DataFrame that remembers its source out."""

import logging
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from calibration.readers.columns import Header, Table, name_key
from calibration.readers.files import Content, Source, read_source
from calibration.readers.grids import Grid, read_grids
from calibration.readers.layout import find_layout
from calibration.readers.numbers import NumberText, is_text
from simulators.errors import InputError

MAX_PREAMBLE = 100


def read_table(path: Source) -> Table:
    """Read a table from CSV or other delimited text, or from the largest sheet of a workbook.

    Titles, notes, empty rows, totals and repeated headers are dropped. Read the columns through
    `calibration.readers.columns`, which names the row and the cause where a cell is wrong.

    Returns:
        Columns of numbers as floats (NaN where empty) and all others as text, indexed by the file's own row numbers.
        It is a DataFrame that remembers its `source`, for messages.
    """
    return largest_table(*read_source(path))


def largest_table(content: Content, path: str | Path) -> Table:
    """As `read_table`, for a file that has been read already."""
    tables = tables_in(read_grids(content, path), path)
    table = max(tables, key=lambda table: table.size)
    if len(tables) > 1:
        logging.getLogger(__name__).warning("Several sheets hold a table. Reading %s.", table.source)
    return table


def tables_in(grids: Iterable[Grid], path: str | Path) -> list[Table]:
    """The table in each grid that holds one."""
    tables = [table for grid in grids if (table := _table(grid)) is not None]
    if not tables:
        raise InputError(
            f"{path}: no table was found. It needs a header row of names, with rows of numbers or dates under it, "
            "one for each bill or reading."
        )
    return tables


def _table(grid: Grid) -> Table | None:
    if grid.cells.empty:
        return None
    cells = pd.DataFrame({place: column.str.strip() for place, column in grid.cells.items()})
    layout = find_layout(cells)
    if layout is None:
        return None
    header = [" ".join(name[:300].removeprefix("# ").split()) for name in cells.iloc[layout.header]]
    body = cells.iloc[layout.body]
    filled = [place for place, name in enumerate(header) if name or (body[place] != "").any()]
    parsed = {place: (NumberText.text if is_text(body[place]) else NumberText.of)(body[place]) for place in filled}
    marks = {mark for column in parsed.values() if len(column.marks) == 1 for mark in column.marks}
    named = [place for place, name in enumerate(header) if name]
    counts, seen = Counter(map(name_key, header)), Counter[str]()
    # A heading reaches to the right as far as the next, as merged cells do.
    above = cells.iloc[layout.header - 1].replace("", None).ffill().fillna("").tolist() if layout.header else None
    columns, units, repeated, headings = {}, {}, {}, {}
    for place, column in parsed.items():
        values = column.read(marks, grid.separator)
        if place > named[-1] and grid.separator == "," and values is not None and not np.isnan(values).all():
            raise InputError(
                f"{grid.source}, row {body.index[np.isnan(values).argmin()]:.0f}: there are more cells than column "
                "names. If a number holds a comma, remove it or put it in quotes; otherwise name the last column."
            )
        if place < named[0] and values is not None and values[0] in (0, 1) and (np.diff(values) == 1).all():
            continue  # the row counter that pandas and R write
        name = header[place] or f"Unnamed: {place}"
        if header[place] and counts[key := name_key(name)] > 1:
            seen[key] += 1
            name += f" ({seen[key]})" if seen[key] > 1 else ""
            repeated[name] = header[place]
        columns[name] = body[place] if values is None else values
        if (heading := above[place][:100] if above else "") or grid.sheet:
            headings[name] = (heading, grid.sheet)
        if unit := column.unit or ("" if layout.units is None else cells.iat[layout.units, place]):
            units[name] = unit
    table = pd.DataFrame(columns, index=body.index.rename("row"))
    if _ends_in_sums(table):
        table = table.iloc[:-1]
    preamble = tuple(map(tuple, cells.iloc[: min(layout.header, MAX_PREAMBLE)].to_numpy(object)))
    return Table.of(table, grid.source, Header(units, repeated, headings, preamble, grid.from_1904))


def _ends_in_sums(table: pd.DataFrame) -> bool:
    """Whether the last row is a total without a label: it has no text, and a number that sums its column."""
    amounts, text = table.select_dtypes(float), table.select_dtypes(exclude=float)
    if len(table) < 3 or text.empty or (text.iloc[-1] != "").any():
        return False
    return bool(np.isclose(amounts.iloc[-1], amounts.iloc[:-1].sum(), rtol=1e-3).any())

"""Which rows of a grid are the header, its units and the data, and which are titles, notes and totals."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from calibration.readers.numbers import is_missing

MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_CALENDAR = f"{MONTHS}|mon|tue|wed|thu|fri|sat|sun"
_DATUM = rf"(?i)[$€£¥(+−–., -]{{0,4}}[0-9０-９]|(?:{_CALENDAR})[a-z]{{0,6}}[ ,./-]+(?:[a-z]{{3,9}}\.? )?\d"
_TOTAL = re.compile(
    r"(?i)\W*((grand|sub|annual|year|yearly|monthly|(fy ?)?\d{4}|\d\d?\W?months?)\W?)?"
    r"(totals?|totaal|totale|sum|summe|gesamt|ytd|average|avg|mean|mittel(wert)?)\b"
)
_UNIT = re.compile(r"(?i)[\[(].*[\])]|.*[°%/²³].*|[km]?wh?|deg.*|therms?|ccf|m[23]|[scfk]|date|.*yy.*|days|pa|[$€£]")
_STATISTIC = re.compile(r"(?i)|avg|smp|tot|max|min|std|wvc|tmx|tmn")
"""How a logger says, under its row of units, what it took from its samples."""


@dataclass(frozen=True)
class Layout:
    """Positions in a grid: of the header, of the row of units under it if there is one, and of the data rows."""

    header: int
    units: int | None
    body: np.ndarray


def find_layout(cells: pd.DataFrame) -> Layout | None:
    """Find the table in stripped text cells, or None if no row of names stands above rows of numbers or dates."""
    flat = pd.concat([column for _, column in cells.items()], ignore_index=True)
    datum = flat.str.match(_DATUM).to_numpy(bool).reshape(cells.shape, order="F")
    word = ~datum & ~is_missing(flat).reshape(cells.shape, order="F")
    if not datum.any():
        return None

    # The columns that usually hold a number or a date tell rows of data from rows of names.
    counts = datum.sum(axis=0)
    usual = counts > counts.max() / 2
    data, words, filled = datum[:, usual].sum(axis=1), word[:, usual].sum(axis=1), (datum | word).sum(axis=1)
    rows, is_data = np.flatnonzero(filled), data > usual.sum() / 2
    wide = filled >= np.median(filled[is_data if is_data.any() else rows]) / 2
    is_names = wide & (words > 2 * data) & (words >= usual.sum() / 2)

    # The first row of data follows names. If more names come straight after it, it was a block of metadata.
    either = np.flatnonzero(is_data | is_names)
    starts = is_data[either] & ~np.append(is_names[either][1:], False) & (either > is_names.argmax())
    if not is_names.any() or not starts.any():
        return None
    first = either[starts.argmax()]

    # The last row of names above it may be a logger's statistics, or units. The header may recur further down.
    header = int(np.flatnonzero(is_names[:first])[-1])
    statistics = header > 1 and all(_STATISTIC.fullmatch(cell) for cell in cells.iloc[header])
    skipped = [header] if statistics and _are_units(cells.iloc[header - 1], 0.3) else []
    header -= len(skipped)
    under_names = header and is_names[header - 1] and filled[header - 1] >= filled[header]
    if under_names and _are_units(cells.iloc[header], 0.3 if skipped else 0.5):
        header -= 1
    repeats = np.flatnonzero(is_names)[(cells.iloc[is_names] == cells.iloc[header]).all(axis=1)]
    header, units = int(repeats[0]), None
    body = rows[(rows > header) & ~np.isin(rows, [*repeats, *skipped])]
    if not datum[body[0]].any() and _are_units(cells.iloc[body[0]], 0):
        units, body = int(body[0]), body[1:]

    # Totals and notes are looked for in incomplete rows and in the last, by their first filled cell.
    incomplete = (data < usual.sum()) | (filled < filled[first])
    odd = body[incomplete[body] | (body == body[-1])]
    first_cell, *leading = cells.iloc[[first, *odd]].to_numpy(object)[
        np.arange(len(odd) + 1), (datum | word)[[first, *odd]].argmax(axis=1)
    ]
    supplier = bool(_TOTAL.match(first_cell)) and data[first] == usual.sum()  # one called Total is in every row
    total = np.array([bool(_TOTAL.match(cell)) and not supplier for cell in leading], bool)
    comment = np.array([cell.startswith("# ") or not any(map(str.isalnum, cell)) for cell in leading], bool)
    alone = (filled[odd] == 1) & (filled[header] > 1)
    note = ~datum[odd].any(axis=1) & (alone | comment | (odd > np.flatnonzero(datum.any(axis=1))[-1]))
    body = body[~np.isin(body, odd[total | note])]
    return Layout(header, units, body) if body.size else None


def _are_units(row: pd.Series, share: float) -> bool:
    cells = [cell for cell in row if cell.strip("-")]
    return sum(bool(_UNIT.fullmatch(cell)) for cell in cells) > share * len(cells)

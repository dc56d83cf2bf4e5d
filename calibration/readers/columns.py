"""Finding a table's columns by name and taking numbers from them, with messages that point at the cell."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from calibration.readers.numbers import NumberText
from simulators.errors import InputError
from simulators.suggest import nearest


@dataclass(frozen=True)
class Header:
    """What a file says about its table, besides the names of the columns.

    Attributes:
        units: By column, what stood in a row under its name or after the number in its cells.
        repeated: By column, a name that stands more than once, as the file spells it.
        headings: By column, the text above its name and the name of its sheet.
        preamble: The cells of the rows above the names.
        from_1904: Whether day numbers count from 1904.
        private: Whether cells may be account numbers or addresses, which no message may quote.
        repeats_allowed: Whether the reader tells columns of one name apart by other means.
    """

    units: Mapping[str, str] = field(default_factory=dict)
    repeated: Mapping[str, str] = field(default_factory=dict)
    headings: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    preamble: tuple[tuple[str, ...], ...] = ()
    from_1904: bool = False
    private: bool = False
    repeats_allowed: bool = False


class Table(pd.DataFrame):
    """A DataFrame that knows the file it came from, as `source`, and that file's `header`. So do its slices."""

    _metadata = ["source", "header"]  # noqa: RUF012
    source: str = "The table"
    header: Header = Header()

    @property
    def _constructor(self) -> type["Table"]:
        return Table

    @classmethod
    def of(cls, frame: pd.DataFrame, source: str = "The table", header: Header | None = None) -> "Table":
        """A table as it is, or any other DataFrame under this name."""
        if isinstance(frame, Table) and frame.source != cls.source and header is None:
            return frame
        table = cls(frame)
        table.source, table.header = source, header or cls.header
        return table


def name_key(name: object) -> str:
    """A name without its letter case, spaces, underscores and hyphens: equal keys mean the same column."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", str(name)).casefold())


def sample(cells: pd.Series, size: int = 200) -> list[str]:
    """About so many of a column's filled cells, spread over it. Patterns run faster on a short list than in pandas."""
    found = [str(cell)[:100] for cell in cells.array[:: 1 + len(cells) // size].tolist() if cell]
    return found or [str(cell)[:100] for cell in cells[cells != ""].array[:size].tolist()]


def share(cells: list[str], pattern: str) -> float:
    """The share of cells that start with a pattern."""
    return sum(map(bool, map(re.compile(pattern).match, cells))) / max(len(cells), 1)


def name_words(name: object) -> list[str]:
    """A name's words in lower case, without accents, however joined: `StartDate`, `start_date`, `START DATE`."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z]{2})", " ", unicodedata.normalize("NFKD", str(name)))
    plain = re.sub("[\u0300-\u036f]", "", spaced.casefold())
    return re.findall(r"[^\W_]+|[$€£%]", re.sub(r"(start|end|read|from|to|usage|bill)(?=date|time)", r"\1 ", plain))


def label(table: pd.DataFrame, column: str) -> str:
    """A column's name as the file spells it, followed by any unit that stood under it or in its cells."""
    header = Table.of(table).header
    return f"{header.repeated.get(column, column)} {header.units.get(column, '')}".strip()


def suggestion(name: str, known: Iterable[object]) -> str:
    """A sentence offering the known name nearest to `name`, with a leading space; "" if none is near."""
    near = nearest(name, known, name_key)
    return "" if near is None else f" Did you mean {near!r}?"


def find_column(table: pd.DataFrame, name: str) -> str:
    """The table's own spelling of a column, whatever its letter case, its spaces or a unit in brackets after it.

    An empty name means the first column that has none.
    """
    table = Table.of(table)
    name = name or next((column for column in table if str(column).startswith("Unnamed: ")), "")
    wanted = name_key(name)
    found = [name] if name in table.columns else [column for column in table if name_key(column) == wanted]
    found = found or [column for column in table if name_key(re.sub(r"[(\[][^(\[]*$", "", str(column))) == wanted]
    if len(found) == 1:
        return found[0]
    if found:
        raise InputError(f"{table.source}: more than one column could be {name!r}. Give its name in full.")
    names = ", ".join(repr(str(column)[:40]) for column in table.columns[:20])
    hint = "" if table.header.private else f"{suggestion(name, table.columns)} The columns are {names}."
    raise InputError(f"{table.source}: there is no column {name!r}.{hint or ' Check its spelling.'}")


def numbers(table: pd.DataFrame, name: str, missing: bool = False) -> np.ndarray:
    """A column as finite floats.

    Args:
        table: From `read_table`, or any DataFrame.
        name: As for `find_column`. One that stands twice is refused.
        missing: Whether an empty cell is NaN rather than an error.
    """
    table = Table.of(table)
    column = find_column(table, name)
    if column in table.header.repeated and not table.header.repeats_allowed:
        name = f"the same as column {_named(table, column)}" if table.header.private else repr(column)
        raise InputError(f"{table.source}: two columns are called {name}. Rename or delete one.")
    cells = table[column]
    values = cells.to_numpy(float, na_value=np.nan) if pd.api.types.is_numeric_dtype(cells) else _parse(table, column)
    if np.isinf(values).any():
        raise cell_error(table, column, np.isinf(values), "is not a finite number. Correct it or delete the row.")
    if not missing and np.isnan(values).any():
        raise cell_error(table, column, np.isnan(values), "has no value. Fill it in or delete the row.")
    return values


def cell_error(table: pd.DataFrame, column: str, wrong: np.ndarray | pd.Series, problem: str) -> InputError:
    """The error for the first of the cells marked `wrong`, whose `problem` is a predicate and a remedy.

    The cells of a private table are never quoted.
    """
    table = Table.of(table)
    rows = np.flatnonzero(wrong)
    value = table[column].iloc[rows[0]]
    hidden = table.header.private or pd.isna(value) or value == ""
    subject = "the cell" if hidden else repr(str(value)[:40])
    others = f" The same goes for {len(rows) - 1:,} more." if len(rows) > 1 else ""
    row = table.index[rows[0]]
    # A table with times across its columns is reshaped. Its labels are then floats, and its columns not the file's.
    place = f"row {row:.0f}" if isinstance(row, float) else f"row {row}, column {_named(table, column)}"
    return InputError(f"{table.source}, {place}: {subject} {problem}{others}")


def _parse(table: pd.DataFrame, column: str) -> np.ndarray:
    text = NumberText.of(table[column].astype(str).fillna("").str.strip())
    if not text.marks:
        point, comma = text.fits.values()
        if not (point | comma).all():
            raise cell_error(table, column, ~(point | comma), "is not a number. Correct it or delete the row.")
        rarer = ~point if point.sum() >= comma.sum() else ~comma
        raise cell_error(table, column, rarer, "has another decimal mark than the rest. Use one mark throughout.")
    if len(text.marks) > 1 and text.ambiguous.any():
        problem = (
            "is ambiguous: its mark could be a decimal mark or a thousands separator. Remove the thousands "
            "separators, or give one number of the column a fourth decimal."
        )
        raise cell_error(table, column, text.ambiguous, problem)
    return text.under(max(text.marks))


def _named(table: Table, column: str) -> str:
    return f"{table.columns.get_loc(column) + 1}" if table.header.private else repr(column)

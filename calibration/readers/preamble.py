"""What the lines above a table state: a unit, a position, a clock."""

import re

from calibration.readers.columns import Table, name_words


def stated(table: Table, key: str, value: str) -> str | None:
    """The first value that the preamble gives for a key: in the key's own cell, to its right, or under it.

    Args:
        table: From `read_table`.
        key: A pattern for the key, such as `"latitude|lat"`.
        value: A pattern for its value, so that a neighbouring key is not taken for one.
    """
    rows = table.header.preamble
    for place, row in enumerate(rows):
        below = rows[place + 1] if place + 1 < len(rows) else ()
        for column, cell in enumerate(row):
            if re.fullmatch(key, " ".join(name_words(re.sub(r"\(.*", "", cell[:200])))):
                beside = (*row[column + 1 : column + 2], *below[column : column + 1])
                if found := next((text for text in beside if re.fullmatch(value, text, re.IGNORECASE)), None):
                    return found
            if match := re.search(rf"\b(?:{key})(?: ?\([^)]*\))?[\s:=]+({value})", cell[:500], re.IGNORECASE):
                return match[1]
    return None


def lines(table: Table) -> list[str]:
    """The preamble's rows as text."""
    return [" ".join(filter(None, row))[:500] for row in table.header.preamble]


def legend(table: Table, column: str) -> str:
    """The unit in brackets on the line that explains a column, as in "T2M  Temperature at 2 m (C)"; else ""."""
    pattern = rf"[#\s]*{re.escape(column)}\s.*\(([^()]*)\)"
    return next((match[1] for line in lines(table) if (match := re.match(pattern, line, re.IGNORECASE))), "")

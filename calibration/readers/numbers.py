"""Text cells as numbers: decimal points and commas, digit grouping, currency signs and units."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

_MISSING = r"(?i)|#?n/?a|n\.a\.|nan|nat|null|none|missing|not available|unavailable|unknown|no data|[-–—.?]+"
_PLAIN = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_EITHER = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"
_UNIT = r"^[(+-]*[\d.,][\d.,' ]*(?:[eE][+-]?\d+)?\)? ?([A-Za-z°%][A-Za-z°%/]{0,9}[23]?)$"


def _spelling(point: str, group: str) -> str:
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{group} '][0-9]{{2,3}})*[{group} '][0-9]{{3}})"
    return rf"[+-]?(?:{whole}(?:[{point}][0-9]*)?|[{point}][0-9]+)(?:[eE][+-]?[0-9]+)?"


_SPELLINGS = {".": _spelling(".", ","), ",": _spelling(",", ".")}


def is_text(cells: pd.Series) -> bool:
    """Whether a column's first cell is enough to show that it is not one of numbers: a date, a time or a word."""
    first = cells.iloc[0][:100]
    return bool(re.search(r"\d[-/:]\d|^[^\d]*$", first)) and not re.fullmatch(_MISSING, first)


def is_missing(cells: pd.Series) -> np.ndarray:
    """Which cells are empty or say that they have no value."""
    return cells.str.fullmatch(_MISSING).to_numpy(bool)


@dataclass(frozen=True)
class NumberText:
    """A column of text, made ready to be read as numbers.

    Attributes:
        digits: Each cell without its currency sign or unit, and with a leading sign; "" where missing.
        unit: The unit that every cell ends in; else "$" for any currency, or "".
        fits: For a decimal point and a decimal comma, which cells are numbers (or missing) under it.
    """

    digits: pd.Series
    unit: str
    fits: dict[str, np.ndarray]

    @classmethod
    def of(cls, cells: pd.Series) -> "NumberText":
        """Prepare stripped text cells."""
        # Most columns hold nothing but plain numbers, and show in their first rows that a comma would not do.
        head = [cell for cell in cells.array[:50].tolist() if cell]
        plain = all(map(re.compile(_PLAIN).fullmatch, head))
        if (
            plain
            and any("." in cell and not re.fullmatch(_SPELLINGS[","], cell) for cell in head)
            and cells.str.fullmatch(f"|{_PLAIN}").all()
        ):
            return cls(cells, "", {".": np.ones(len(cells), bool), ",": np.zeros(len(cells), bool)})
        missing = is_missing(cells)
        digits, unit = cells.mask(missing, "") if missing.any() else cells, ""
        point = missing | digits.str.fullmatch(_PLAIN).to_numpy(bool)
        if not point.all():
            digits, unit = _strip_units(digits, missing)
            point = missing | digits.str.fullmatch(_SPELLINGS["."]).to_numpy(bool)
        return cls(digits, unit, {".": point, ",": missing | digits.str.fullmatch(_SPELLINGS[","]).to_numpy(bool)})

    @classmethod
    def text(cls, cells: pd.Series) -> "NumberText":
        """A column that is known to hold something other than numbers."""
        return cls(cells, "", dict.fromkeys(".,", np.zeros(1, bool)))

    @property
    def marks(self) -> set[str]:
        """The decimal marks under which the whole column is numbers."""
        return {mark for mark, fits in self.fits.items() if fits.all()}

    @property
    def ambiguous(self) -> np.ndarray:
        """Cells such as 1.234, which are a thousand times larger under one mark than under the other."""
        return self.digits.str.fullmatch(_EITHER).to_numpy(bool)

    def read(self, marks_elsewhere: set[str], separator: str) -> np.ndarray | None:
        """The numbers, or None if a cell is no number or nothing in the file settles the decimal mark."""
        if len(self.marks) < 2:
            return self.under(*self.marks) if self.marks else None
        ambiguous = self.ambiguous
        if not ambiguous.any():
            return self.under(".")
        if len(marks_elsewhere) == 1:
            return self.under(*marks_elsewhere)
        used = self.digits[ambiguous].iloc[0][-4]
        small = np.abs(self.under(used))
        whole = small[~ambiguous & (small > 0)]
        if whole.size and np.median(whole) > 10 * np.median(small[ambiguous]):  # 645 beside 1.234
            return None if used == "." and separator != ";" else self.under("." if used == "," else ",")
        return None if separator == ";" or (separator in "\t|" and used == ",") else self.under(".")

    def under(self, mark: str) -> np.ndarray:
        """The numbers, with this as the decimal mark."""
        digits = self.digits
        if digits.str.contains("[, '+]" if mark == "." else "[., '+]").any():
            digits = digits.str.replace(f"^[+]|[{',' if mark == '.' else '.'} ']", "", regex=True).str.replace(",", ".")
        return digits.mask(digits == "").astype("float64[pyarrow]").to_numpy(float, na_value=np.nan)


def _strip_units(cells: pd.Series, missing: np.ndarray) -> tuple[pd.Series, str]:
    if not cells.str.isascii().all():
        cells = cells.str.normalize("NFKC").str.replace("[−–]", "-", regex=True).str.replace("’", "'")
    money = "$" if cells.str.contains("[$€£¥]").any() else ""
    cells = cells.str.replace(" ?[$€£¥] ?", "", regex=True)
    unit = cells[~missing].iloc[:1].str.extract(_UNIT, expand=False).fillna("").iloc[0]
    if unit and cells[~missing].str.endswith(unit).all():
        cells = cells.str.removesuffix(unit).str.strip()
    else:
        unit = money
    return cells.str.replace(r"^\(([\d.,' ]+)\)$|^([\d.,' ]+)-$", r"-\1\2", regex=True), unit

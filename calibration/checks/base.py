"""The record that every check returns."""

from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING, Literal

import pandas as pd

from simulators.findings import Finding

if TYPE_CHECKING:
    from matplotlib.figure import Figure

type Verdict = Literal["pass", "note", "warn", "fail"]


@dataclass(frozen=True, eq=False, repr=False)
class Check:
    """One finding about a calibration. It is plain data, so it can be stored, and drawn again without the model.

    Attributes:
        name: A stable identifier, such as `"identifiability"`. Up to any colon, it also chooses the figure.
        title: A heading for the report.
        verdict: `pass`; `note` (worth knowing); `warn` (read with care); `fail` (do not rely on the fit).
        sentence: The finding in plain words.
        table: The figures behind it, and all that `plot` needs.
        caption: How to read the figure.
    """

    name: str
    title: str
    verdict: Verdict
    sentence: str
    table: pd.DataFrame
    caption: str = ""

    @property
    def alarming(self) -> bool:
        """Whether the reader must know of it before relying on the result."""
        return self.verdict in ("warn", "fail")

    @property
    def finding(self) -> Finding:
        """The sentence as a finding, whose code is `check.` and the name."""
        level = "failure" if self.verdict == "fail" else "warning" if self.verdict == "warn" else "note"
        return Finding(f"check.{self.name}", self.sentence, level)  # type: ignore[arg-type]

    def plot(self) -> "Figure | None":
        """The check's figure, or None if it has nothing to draw."""
        from calibration.checks.figures import FIGURES

        draw = FIGURES.get(self.name.partition(":")[0])
        return draw(self.table) if draw and not self.table.empty else None

    def __repr__(self) -> str:
        return f"[{self.verdict}] {self.title}. {self.sentence}"

    def _repr_html_(self) -> str:
        return f"<p>{escape(repr(self))}</p>{self.table.to_html(float_format='{:.3g}'.format, max_rows=30)}"

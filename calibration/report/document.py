"""A report as data: a title and a sequence of blocks, rendered alike to HTML and to PDF.

Every string is plain text. No block takes markup, so nothing that a user typed can become any.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Self

from calibration import plotting
from calibration.checks.base import Verdict
from calibration.words import MISSING

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Heading:
    """Starts a section (level 1) or a part of one (level 2); `new_page` starts a page in print."""

    text: str
    level: Literal[1, 2] = 1
    new_page: bool = False


@dataclass(frozen=True)
class Paragraph:
    """Running text: `lead` is the large opening statement, `small` a footnote, `formula` a displayed line."""

    text: str
    style: Literal["body", "lead", "small", "formula"] = "body"


@dataclass(frozen=True)
class Bullets:
    """A list. An empty one is left out."""

    items: Sequence[str]


@dataclass(frozen=True)
class Callout:
    """A finding, set off in the colour of its verdict and labelled with it. Each line of `text` is a paragraph."""

    verdict: Verdict
    title: str
    text: str


@dataclass(frozen=True)
class Key:
    """One headline number, with a line under it for its range."""

    label: str
    value: str
    note: str = ""


@dataclass(frozen=True)
class KeyFigures:
    """Two to four headline numbers side by side."""

    items: Sequence[Key]


@dataclass(frozen=True)
class Table:
    """Rows of text. What follows a line break in a cell is set small under it, as for a range.

    Attributes:
        columns: The headers.
        rows: As many strings in each as there are headers. A table without rows is left out.
        align: A letter a column: `l` for text, `r` for numbers, `c` for code such as a hash.
            By default the first is text and the rest are numbers.
        caption: A note under the table.
        total: Whether the last row sums up the others.
        verdicts: One a row, or None, by which its last cell is coloured.
    """

    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    align: str = ""
    caption: str = ""
    total: bool = False
    verdicts: Sequence[Verdict | None] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "align", self.align or ("l" + "r" * len(self.columns))[:-1])
        if any(len(row) != len(self.columns) for row in (self.align, *self.rows)):
            raise ValueError(f"Every row, and the alignment, must match the columns {list(self.columns)}.")

    @classmethod
    def of(
        cls, records: Sequence[Mapping[str, str]], text: Collection[str], caption: str = "", *, total: bool = False
    ) -> Self:
        """A table of records by header, less the columns that say nothing. Those not named in `text` are numbers."""
        headers = dict.fromkeys(name for record in records for name in record)
        columns = [name for name in headers if any(record.get(name, "") not in ("", MISSING) for record in records)]
        rows = [[record.get(name, MISSING) for name in columns] for record in records]
        return cls(columns, rows, "".join("l" if name in text else "r" for name in columns), caption, total)


@dataclass(frozen=True)
class Picture:
    """A plot, drawn once for both formats.

    Attributes:
        svg: The drawing.
        inches: Its width and height.
        alt: What it shows, for someone who cannot see it.
        caption: How to read it.
    """

    svg: str
    inches: tuple[float, float]
    alt: str
    caption: str = ""

    @classmethod
    def of(cls, figure: "Figure", alt: str, caption: str = "") -> Self:
        """Draw a figure."""
        inches = float(figure.get_figwidth()), float(figure.get_figheight())
        return cls(plotting.to_svg(figure), inches, alt, caption)


@dataclass(frozen=True)
class Bar:
    """One row of `Bars`. Positions run from 0 at the left of the chart to 1 at its right.

    Attributes:
        name: What the row is.
        value: Its figure, in words.
        low: The position of the 5th percentile.
        middle: Of the median.
        high: Of the 95th percentile.
        mark: Of a value to compare it with, drawn as a diamond. Past 1, it is an arrow at the edge.
    """

    name: str
    value: str
    low: float
    middle: float
    high: float
    mark: float | None = None


@dataclass(frozen=True)
class Bars:
    """A bar chart with ranges. The page itself draws it, so it costs no time and fits a phone.

    Attributes:
        title: What it shows.
        rows: The bars.
        ticks: The position and the label of each line of the grid.
        zero: The position at which bars start.
        caption: How to read it.
    """

    title: str
    rows: Sequence[Bar]
    ticks: Sequence[tuple[float, str]]
    zero: float = 0.0
    caption: str = ""


type Block = Heading | Paragraph | Bullets | Callout | KeyFigures | Table | Picture | Bars


@dataclass(frozen=True)
class Document:
    """A whole report.

    Attributes:
        title: What it is about, usually the user's name for the building.
        kind: A line above the title, such as "Energy savings assessment".
        subtitle: A line under the title.
        blocks: The content. A generator will do.
        paper: The page size of the PDF.
        details: Labels and their text under the title, such as ("Prepared for", the client).
        logo: The bytes of a PNG picture, shown beside the title.
    """

    title: str
    kind: str
    subtitle: str
    blocks: Iterable[Block]
    paper: Literal["a4", "us-letter"] = "a4"
    details: Sequence[tuple[str, str]] = ()
    logo: bytes = b""

    def __post_init__(self) -> None:
        object.__setattr__(self, "blocks", tuple(block for block in self.blocks if not _empty(block)))


def _empty(block: Block) -> bool:
    match block:
        case Bullets(content) | KeyFigures(content) | Table(_, content) | Bars(_, content) | Paragraph(content):
            return not content
    return False

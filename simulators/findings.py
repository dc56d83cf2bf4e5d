"""The one record that carries a note, a warning or a failure from where it arises to the summary and the report."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

type Level = Literal["note", "warning", "failure"]


@dataclass(frozen=True)
class Finding:
    """Something that the reader of a result should know.

    Attributes:
        code: What kind of finding it is, such as `"weather.gap_filled"`. Programs go by this, never by the text.
        text: Whole sentences in plain words.
        level: A note says what was assumed. A warning must be read before relying on the result. A failure makes
            the result untrusted.
        subject: The meter, key or measure that it is about, if any.
    """

    code: str
    text: str
    level: Level = "note"
    subject: str = ""


def texts(findings: Iterable[Finding], *levels: Level) -> tuple[str, ...]:
    """The text of each finding at one of these levels, or at any level if none is given, without repeats."""
    return tuple(dict.fromkeys(each.text for each in findings if not levels or each.level in levels))

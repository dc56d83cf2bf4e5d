"""The text of a user's file."""

from pathlib import Path

from charset_normalizer import from_bytes

from simulators.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def decode(content: bytes, path: str | Path) -> str:
    """UTF-8, UTF-16 or Windows-1252 as text, with every kind of line end as a line feed."""
    # Tables are no prose, so the library samples one byte and rejects none: the first valid encoding wins.
    match = from_bytes(content, 1, 1, threshold=10, cp_isolation=_ENCODINGS, preemptive_behaviour=False).best()
    if match is None or "\0" in (text := str(match)):
        raise InputError(f"{path}: this is not text in UTF-8, UTF-16 or Windows-1252. Save it again as UTF-8.")
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")

"""Whom a report is from and for."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, StringConstraints

from calibration.audit.study.values import File, Table
from simulators.errors import InputError

MAX_PIXELS = 50_000_000
LOGO_PIXELS = (720, 288)
MAX_LINES = 5


def _few_lines(text: str) -> str:
    lines = [" ".join(line.split()) for line in text.splitlines() if line.strip()]
    if len(lines) > MAX_LINES:
        raise ValueError(f"give at most {MAX_LINES} lines")
    return "\n".join(lines)


Lines = Annotated[str, StringConstraints(max_length=300), AfterValidator(_few_lines)]


class ReportTable(Table):
    """What stands at the head of the report."""

    auditor: Lines = ""
    client: Lines = ""
    site: Lines = ""
    """The address."""
    logo: File | None = None
    """A PNG, JPEG, GIF or WebP picture."""


@dataclass(frozen=True)
class Letterhead:
    """The head of a report. The names are plain text, and `logo` is the bytes of a small PNG."""

    auditor: str = ""
    client: str = ""
    site: str = ""
    logo: bytes = b""


def read_letterhead(table: ReportTable, folder: Path) -> Letterhead:
    """The names, and the logo drawn afresh, so that nothing but its pixels reaches a report."""
    return Letterhead(table.auditor, table.client, table.site, _logo(folder / table.logo) if table.logo else b"")


def _logo(file: Path) -> bytes:
    from PIL import Image, ImageOps

    try:
        with Image.open(file, formats=["PNG", "JPEG", "GIF", "WEBP"]) as picture:
            if picture.width * picture.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            small = ImageOps.exif_transpose(picture).convert("RGBA")
    except Image.DecompressionBombError:
        raise InputError(f"{file} has over {MAX_PIXELS:,} pixels. Save a smaller copy.") from None
    except (OSError, ValueError, SyntaxError) as error:
        cause = getattr(error, "strerror", None) or "it is not a whole PNG, JPEG, GIF or WebP picture"
        raise InputError(f"{file} cannot be read: {cause}. Check its name, or save the logo as PNG.") from None
    small.thumbnail(LOGO_PIXELS)
    small.info.clear()
    small.save(content := io.BytesIO(), "PNG")
    return content.getvalue()

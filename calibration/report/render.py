"""Render a document. Both templates receive it as data, and neither fetches anything."""

import base64
import json
import tempfile
from dataclasses import asdict
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2

from calibration import plotting
from calibration.report.document import Document
from simulators.errors import writing

_VERDICT_LABELS = {"pass": "Good", "note": "Note", "warn": "Take care", "fail": "Do not rely on this"}
_THEME = {
    "ink": plotting.INK,
    "accent": plotting.BLUE,
    "muted": plotting.GREY,
    "rule": plotting.LIGHT,
    "bar": "#8dbbdb",
    "mark": plotting.ORANGE,
    "fonts": plotting.FONTS,
    "verdicts": {
        verdict: {"label": label, "colour": plotting.VERDICT_COLOURS[verdict]}
        for verdict, label in _VERDICT_LABELS.items()
    },
}


def to_html(document: Document) -> str:
    """One self-contained page, with no script and a policy that forbids the browser any request."""
    return _page().render(_content(document))


def to_pdf(document: Document) -> bytes:
    """A tagged PDF, typeset by Typst."""
    import matplotlib as mpl
    import typst

    return typst.compile(
        (files(__package__) / "templates" / "report.typ").read_bytes(),
        sys_inputs={"document": json.dumps(_content(document) | {"logo": list(document.logo)})},
        font_paths=typst.Fonts(font_paths=[Path(mpl.get_data_path(), "fonts", "ttf")]),
    )


def write_document(document: Document, folder: Path, *, pdf: bool = False) -> Path:
    """Write `report.html`, and `report.pdf` if asked, into a folder. Each replaces an earlier one in a single step.

    Returns:
        The path of the HTML file.
    """
    contents = {"report.html": to_html(document).encode(errors="replace")}
    if pdf:
        contents["report.pdf"] = to_pdf(document)
    with writing(folder), tempfile.TemporaryDirectory(prefix=".report-", dir=folder) as drafts:
        for name, content in contents.items():
            draft = Path(drafts, name)
            draft.write_bytes(content)
            draft.replace(folder / name)
    return folder / "report.html"


def _content(document: Document) -> dict[str, Any]:
    blocks = [{"type": type(block).__name__, **asdict(block)} for block in document.blocks]
    return {**vars(document), "blocks": blocks, "theme": _THEME, "logo": base64.b64encode(document.logo).decode()}


@cache
def _page() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda text: base64.b64encode(text.encode()).decode()
    environment.filters["share"] = lambda position: f"{100 * position:.2f}%"
    return environment.get_template("report.html")

"""What the client reads: documents made of blocks, rendered to one HTML file and to PDF."""

from calibration.report.document import (
    Bar,
    Bars,
    Block,
    Bullets,
    Callout,
    Document,
    Heading,
    Key,
    KeyFigures,
    Paragraph,
    Picture,
    Table,
)
from calibration.report.render import to_html, to_pdf, write_document

__all__ = [
    "Bar",
    "Bars",
    "Block",
    "Bullets",
    "Callout",
    "Document",
    "Heading",
    "Key",
    "KeyFigures",
    "Paragraph",
    "Picture",
    "Table",
    "to_html",
    "to_pdf",
    "write_document",
]

"""The report of an audit: one page for the owner, the savings in full, the evidence, and a page for a reviewer."""

from collections.abc import Iterator

from calibration.audit.result import Audit
from calibration.report.audit.appendix import appendix
from calibration.report.audit.building import building_section
from calibration.report.audit.display import Display
from calibration.report.audit.evidence import bills_section, parameters_section, readings
from calibration.report.audit.first_page import first_page
from calibration.report.audit.review import review_page
from calibration.report.audit.savings import savings_section
from calibration.report.common import READINGS, VERIFICATION, check_blocks, named
from calibration.report.document import Block, Document, Heading, Paragraph
from calibration.words import listed, period


def document(audit: Audit) -> Document:
    """Everything that the report of an audit says."""
    first, last, show, head = audit.bills["start"].min(), audit.bills["end"].max(), Display.of(audit), audit.letterhead
    details = [("Prepared for", head.client), ("Site", head.site), ("Prepared by", head.auditor)]
    return Document(
        audit.name,
        "Energy savings assessment" if audit.measures else "Energy use assessment",
        f"From {listed(readings(audit).values())}, {period(first, last)}",
        _blocks(audit, show),
        "us-letter" if show.us else "a4",
        [(label, text) for label, text in details if text],
        head.logo,
    )


def _blocks(audit: Audit, show: Display) -> Iterator[Block]:
    yield from first_page(audit, show)
    if verification := named(audit.checks, VERIFICATION):
        yield Heading("What the work has saved", new_page=True)
        yield Paragraph(
            "Bills from after the work are set against what the calibrated model says the unchanged building would "
            "have used in the same weather (option D of the IPMVP)."
        )
        yield from check_blocks(verification)
    yield from savings_section(audit, show)
    yield Heading(
        "The building before the work" if verification else "The building today",
        new_page=not (audit.measures or verification),
    )
    yield from building_section(audit, show)
    yield from parameters_section(audit)
    yield from bills_section(audit, show)
    yield from review_page(audit, show, named(audit.checks, VERIFICATION, READINGS))
    yield from appendix(audit, show)

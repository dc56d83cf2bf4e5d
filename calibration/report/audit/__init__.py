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
from calibration.report.audit.verification import verification_section
from calibration.report.common import VERIFICATION, named
from calibration.report.document import Block, Document, Heading
from calibration.words import listed, period


def document(audit: Audit) -> Document:
    """Everything that the report of an audit says."""
    first, last, show, head = audit.bills["start"].min(), audit.bills["end"].max(), Display.of(audit), audit.letterhead
    details = [("Prepared for", head.client), ("Site", head.site), ("Prepared by", head.auditor)]
    kind = "Energy savings assessment" if audit.measures else "Energy use assessment"
    return Document(
        audit.name,
        kind if audit.trusted else f"{kind}, not to be relied on",  # it is at the foot of every page
        f"From {listed(readings(audit).values())}, {period(first, last)}",
        _blocks(audit, show),
        "us-letter" if show.us else "a4",
        [(label, text) for label, text in details if text],
        head.logo,
    )


def _blocks(audit: Audit, show: Display) -> Iterator[Block]:
    yield from first_page(audit, show)
    for check in (verification := named(audit.checks, VERIFICATION)):
        yield from verification_section(check, audit.trusted, show)
    yield from savings_section(audit, show)
    yield Heading(
        "The building before the work" if verification else "The building today",
        new_page=not (audit.measures or verification),
    )
    yield from building_section(audit, show)
    yield from parameters_section(audit)
    yield from bills_section(audit, show)
    yield from review_page(audit, show)
    yield from appendix(audit, show)

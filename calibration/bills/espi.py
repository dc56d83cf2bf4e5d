"""The resources in a Green Button feed (NAESB's Energy Service Provider Interface, ESPI), and their links."""

from dataclasses import dataclass
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from calibration.bills.meters import MAX_METERS
from calibration.readers.files import check_limit
from simulators.errors import InputError

MAX_TAGS = 4_000_000


@dataclass(frozen=True)
class Entry:
    """An ESPI resource, with the links that Atom gives it: to itself or its collection, and to its relations."""

    element: Element
    own: frozenset[str]
    related: frozenset[str]

    def owns(self, other: "Entry") -> bool:
        below = tuple(f"{link}/" for link in self.own)
        return bool(self.related & other.own) or any(link.startswith(below) for link in other.own)


def read_entries(text: str, source: str) -> dict[str, list[Entry]]:
    """The resources by kind, with no namespace in their tags."""
    check_limit(source, text.count("<") + text.count("="), MAX_TAGS, "XML tags")
    try:
        root = fromstring(text.lstrip())
    except DefusedXmlException:
        raise InputError(
            f"{source}: this XML declares entities, which are never expanded. Remove its DOCTYPE."
        ) from None
    except ParseError as error:
        raise InputError(
            f"{source}, line {error.position[0]}: the XML is damaged or cut short. Download it again."
        ) from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].removeprefix("ElectricPower")
    kinds = ("UsagePoint", "MeterReading", "ReadingType", "IntervalBlock", "UsageSummary", "LocalTimeParameters")
    entries: dict[str, list[Entry]] = {kind: [] for kind in kinds}
    for entry in root.findall("entry") or [root]:
        links = [(link.get("rel"), link.get("href", "").rstrip("/")) for link in entry.findall("link")]
        own, up, related = (frozenset(href for rel, href in links if rel == kind) for kind in ("self", "up", "related"))
        for kind in kinds:
            known_by = own | up if kind in ("IntervalBlock", "UsageSummary") else own
            entries[kind] += [Entry(element, known_by, related) for element in entry.iter(kind)]
    for kind in kinds[:3]:
        check_limit(source, len(entries[kind]), MAX_METERS, "meters")
    check_limit(source, len(entries["MeterReading"]) * len(entries["IntervalBlock"]), MAX_TAGS, "links")
    return entries


def follow(entries: list[Entry], linked: list[Entry], source: str) -> Entry | None:
    """The one resource that links lead to. A feed with just one of a kind needs no links."""
    if len(entries) > 1 and not linked:
        raise InputError(
            f"{source}: the feed's links do not say which meter or unit a reading has. Download it as CSV."
        )
    return next(iter(linked or entries), None)


def usage_point(entries: dict[str, list[Entry]], child: Entry | None, source: str) -> Entry | None:
    """The meter that a series or a summary is of."""
    points = entries["UsagePoint"]
    return follow(points, [point for point in points if child and point.owns(child)], source)


def text_at(element: Element, path: str) -> str:
    """The text at a path, or ""."""
    return (element.findtext(path) or "").strip()

"""Green Button XML: NAESB's Energy Service Provider Interface (ESPI), in an Atom feed."""

from dataclasses import dataclass
from functools import partial
from xml.etree.ElementTree import Element, ParseError

import numpy as np
import pandas as pd
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from calibration.bills.meters import CALLED_NET, MAX_METERS, NET_METERED, Meter, Options, Readings
from calibration.bills.units import fuel_in, unit_in
from calibration.readers.clocks import DAY, HOUR, Stamps
from calibration.readers.columns import Header, Table
from calibration.readers.files import check_limit
from simulators.errors import InputError
from simulators.findings import Finding
from simulators.text import decode

MAX_TAGS = 4_000_000
# ESPI's codes.
_UNITS = {"72": "Wh", "169": "therms", "132": "Btu", "31": "joules", "119": "ft3", "120": "ft3", "42": "m3"}
_UNITS |= {"166": "m3", "167": "m3", "128": "gallons", "130": "imperial gallons", "134": "litres"}
_DEMAND_UNITS = {"38", "61", "63", "71", "73", "5", "29"}
_SERVICES = {"0": "electricity", "1": "gas", "2": "water", "4": "district heat"}
_ESTIMATED = {"8", "9", "12"}
_CUMULATIVE = {"1", "2", "3", "9"}
_NET, _REVERSE = "4", "19"


@dataclass(frozen=True)
class _Entry:
    """An ESPI resource, with the links that Atom gives it: to itself or its collection, and to its relations."""

    element: Element
    own: frozenset[str]
    related: frozenset[str]

    def owns(self, other: "_Entry") -> bool:
        below = tuple(f"{link}/" for link in self.own)
        return bool(self.related & other.own) or any(link.startswith(below) for link in other.own)


def is_xml(content: bytes) -> bool:
    """Whether a file starts with a tag."""
    return content[:1000].lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"<")


def green_button_meters(content: bytes, source: str, options: Options) -> list[Meter]:
    """A meter for each series of readings in the feed or, if it has none, for its summaries of bills."""
    entries = _entries(content, source)
    series: dict[_Entry | None, list[Element]] = {}
    for block in entries["IntervalBlock"]:
        owner = _linked(entries["MeterReading"], [e for e in entries["MeterReading"] if e.owns(block)], source)
        series.setdefault(owner, []).extend(block.element.iter("IntervalReading"))
    found = []
    for owner, readings in series.items():
        types = [entry for entry in entries["ReadingType"] if owner and owner.related & entry.own]
        described = _linked(entries["ReadingType"], types, source)
        kind = described.element if described else Element("ReadingType")
        if readings and _text(kind, "uom") not in _DEMAND_UNITS:
            found.append((_point(entries, owner, source), kind, readings))
    if not found:
        for summary in entries["UsageSummary"]:
            if (used := summary.element.find("overallConsumptionLastPeriod")) is not None:
                found.append((_point(entries, summary, source), used, [summary.element]))
    if not found:
        raise InputError(f"{source}: this XML holds no Green Button readings. Download the usage, not the account.")
    check_limit(source, len(found), MAX_METERS, "meters")
    exporting = [
        point
        for point, kind, readings in found
        if _text(kind, "flowDirection") == _REVERSE and any(_text(r, "value").strip("0.") for r in readings)
    ]
    offset = next((_text(entry.element, "tzOffset") for entry in entries["LocalTimeParameters"]), "")
    meters = []
    for point, kind, readings in found:
        if _text(kind, "flowDirection") != _REVERSE:
            service = _SERVICES.get(_text(point.element, "ServiceCategory/kind")) if point else None
            fuel = service or getattr(unit_in(_UNITS.get(_text(kind, "uom"), "")), "fuel", None)
            read = partial(_read, readings, kind, offset, point in exporting, fuel, source, options)
            meters.append(Meter(fuel, read, site=tuple(sorted(point.own)) if point else ()))
    if not meters:
        raise InputError(f"{source}: {NET_METERED}")
    return meters


def _entries(content: bytes, source: str) -> dict[str, list[_Entry]]:
    check_limit(source, content.count(b"<") + content.count(b"="), MAX_TAGS, "XML tags")
    try:
        root = fromstring(decode(content, source).lstrip())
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
    entries: dict[str, list[_Entry]] = {kind: [] for kind in kinds}
    for entry in root.findall("entry") or [root]:
        links = [(link.get("rel"), link.get("href", "").rstrip("/")) for link in entry.findall("link")]
        own, up, related = (frozenset(href for rel, href in links if rel == kind) for kind in ("self", "up", "related"))
        for kind in kinds:
            known_by = own | up if kind in ("IntervalBlock", "UsageSummary") else own
            entries[kind] += [_Entry(element, known_by, related) for element in entry.iter(kind)]
    for kind in kinds[:3]:
        check_limit(source, len(entries[kind]), MAX_METERS, "meters")
    check_limit(source, len(entries["MeterReading"]) * len(entries["IntervalBlock"]), MAX_TAGS, "links")
    return entries


def _linked(everyone: list[_Entry], linked: list[_Entry], source: str) -> _Entry | None:
    """The one resource that links lead to. A feed with just one of a kind needs no links."""
    if len(everyone) > 1 and not linked:
        raise InputError(
            f"{source}: the feed's links do not say which meter or unit a reading has. Download it as CSV."
        )
    return next(iter(linked or everyone), None)


def _point(entries: dict[str, list[_Entry]], child: _Entry | None, source: str) -> _Entry | None:
    points = entries["UsagePoint"]
    return _linked(points, [point for point in points if child and point.owns(child)], source)


def _text(element: Element, path: str) -> str:
    return (element.findtext(path) or "").strip()


def _read(
    readings: list[Element], kind: Element, offset: str, exports: bool, fuel: str | None, source: str, options: Options
) -> Readings:
    if exports:
        raise InputError(f"{source}: {NET_METERED}")
    summary = readings[0].tag == "UsageSummary"
    period, value = ("billingPeriod", "overallConsumptionLastPeriod/value") if summary else ("timePeriod", "value")
    paths = {"start": f"{period}/start", "seconds": f"{period}/duration", "value": value}
    table = pd.DataFrame({name: [_text(reading, path) for reading in readings] for name, path in paths.items()})
    table = table.apply(pd.to_numeric, errors="coerce").astype(float).set_axis(range(1, len(table) + 1))
    sound = table["start"].between(0, 4e9) & table["seconds"].between(1, 2000 * 86400) & np.isfinite(table["value"])
    if not sound.all():
        raise InputError(
            f"{source}, reading {sound.idxmin()}: its start, duration or value is missing or no number. "
            "Download the file again."
        )
    repeats = table["start"].duplicated() & ~table.duplicated()
    if repeats.sum() > (len(table) / 4 if table["seconds"].median() > 86400 else len(table) / 100):
        raise InputError(
            f"{source}, reading {repeats.idxmax()}: {repeats.sum() + 1} different readings repeat a start time, so "
            "their dates cannot be known. Download the bills as CSV, or ask the utility for a correct file."
        )
    rising = table.sort_values("start")["value"].diff().dropna()
    if _text(kind, "accumulationBehaviour") in _CUMULATIVE and len(rising) > 5 and rising.min() >= 0 < rising.max():
        raise InputError(f"{source}: the readings are a meter's running total. Download the usage of each period.")
    power, hours = pd.to_numeric([_text(kind, "powerOfTenMultiplier") or "0", offset], errors="coerce") / [1, 3600]
    if not abs(power) <= 12:
        raise InputError(f"{source}: its powerOfTenMultiplier is not a number from -12 to 12. Download the file again.")
    stated = unit_in(_UNITS.get(_text(kind, "uom"), ""))
    unit, factor, notes = options.convert(source, stated, fuel or fuel_in(options.fuel or ""))
    if _text(kind, "flowDirection") == _NET and fuel == "electricity":
        notes.append(CALLED_NET)
    if not abs(hours) <= 14:
        hours = float(-((table["start"].min() / 3600 + 10) % 24 - 10))
        if table["seconds"].median() < 23 * 3600:
            text = "The feed names no time zone, so its first reading was taken to start at midnight."
            notes.append(Finding("bills.zone_assumed", text))
    start = pd.to_datetime(table["start"] + 3600 * hours, unit="s").dt.as_unit("us")
    end = start + pd.to_timedelta(table["seconds"], unit="s").dt.as_unit("us")
    stamps = None
    if (end - start).median() < DAY - HOUR:
        stamps = Stamps(Table.of(table, source, Header(private=True)), "start", start, pd.Series(hours, table.index))
    else:  # feeds put a day's start at midnight by the clock, in standard time or in UTC
        start, end = start.dt.round("D"), end.dt.round("D")
        end = end.mask(end <= start, start + DAY)
    estimated = [any((flag.text or "").strip() in _ESTIMATED for flag in r.iter("quality")) for r in readings]
    rows = pd.DataFrame(
        {"start": start, "end": end, "kwh": table["value"] * 10**power * factor, "estimated": estimated}
    )
    return Readings(rows, source, tuple(notes), stamps, unit=unit.name)

"""The meters in a Green Button feed: their series of readings, or their summaries of bills."""

from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from xml.etree.ElementTree import Element

import numpy as np
import pandas as pd

from calibration.bills import steps
from calibration.bills.espi import Entry, follow, read_entries, text_at, usage_point
from calibration.bills.flows import ONLY_OUTWARD, balance
from calibration.bills.meters import MAX_METERS, Meter, Options, Readings, without_codes
from calibration.bills.units import Unit, fuel_in, named_unit, unit_in
from calibration.readers.clocks import DAY, HOUR, Stamps
from calibration.readers.columns import Header, Table
from calibration.readers.files import check_limit
from simulators.errors import InputError
from simulators.findings import Finding

# ESPI's codes. Every service that is not energy is called water, and so is ignored.
_UNITS = {"72": "Wh", "169": "therms", "132": "Btu", "31": "joules", "119": "ft3", "120": "ft3", "42": "m3"}
_UNITS |= {"166": "m3", "167": "m3", "128": "gallons", "130": "imperial gallons", "134": "litres"}
_DEMAND_UNITS = {"38", "61", "63", "71", "73", "5", "29"}
_SERVICES = {"0": "electricity", "1": "gas", "4": "district heat"} | dict.fromkeys("2356789", "water")
_COMMODITIES = {"8": "propane", "10": "district heat", "12": "district heat", "13": "district cooling"}
_COMMODITIES |= dict.fromkeys(["9", "11", "14"], "water")
_PLAIN_COMMODITIES = {"1": "electricity", "2": "electricity", "7": "gas"}
_ESTIMATED = {"8", "9", "12", "estimated"}
_CUMULATIVE = {"1", "2", "3", "9"}
_FLOWS = {"1": "import", "4": "net", "19": "export"}
_ZONE_ASSUMED = Finding(
    "bills.zone_assumed", "The feed names no time zone, so its first reading was taken to start at midnight."
)


@dataclass
class _Series:
    """Blocks of readings, or summaries of bills, with the element that states their unit and kind."""

    kind: Element
    items: list[Element] = field(default_factory=list)

    @property
    def flow(self) -> str | None:
        return _FLOWS.get(text_at(self.kind, "flowDirection"))

    @property
    def unit(self) -> Unit | None:
        """By its code or, as some utilities write it, by its name at the head of a block."""
        return unit_in(_UNITS.get(text_at(self.kind, "uom")) or text_at(self.items[0], "interval/unitOfMeasure"))

    @cached_property
    def rows(self) -> pd.DataFrame:
        return _rows(self)


def green_button_meters(text: str, source: str, options: Options, finest: bool) -> list[Meter]:
    """A meter for each series of readings, or for a usage point's summaries of bills where they cover more time."""
    entries = read_entries(text, source)
    readings, bills = _series(entries, source), _summaries(entries, source)
    check_limit(source, sum(map(len, [*readings.values(), *bills.values()])), MAX_METERS, "meters")
    offset = next((text_at(entry.element, "tzOffset") for entry in entries["LocalTimeParameters"]), "")
    meters = []
    for point in readings | bills:
        exports = [series for series in readings.get(point, []) if series.flow == "export"]
        used = [series for series in readings.get(point, []) if series.flow != "export"]
        if any(series.flow == "net" for series in used):  # net restates import and export
            used = [series for series in used if (series.flow == "net") != bool(exports)] or used
        if point in bills and not (used and (finest or exports or _are_enough(used, bills[point]))):
            used = bills[point]
        for series in used:
            named = _fuel(point, series)
            read = partial(_read, series, exports, offset, source, options)
            site = tuple(sorted(point.own)) if point else ()
            meters.append(Meter(named or getattr(series.unit, "fuel", None), read, site=site, implied=not named))
    if not meters:
        nothing = "this XML holds no Green Button readings of energy. Download the usage, not the account."
        raise InputError(f"{source}: {ONLY_OUTWARD if readings else nothing}")
    return meters


def _are_enough(readings: list[_Series], bills: list[_Series]) -> bool:
    """Whether readings cover a year, or all that the bills do. A lone summary is only that of the last bill."""
    longest, billed = (max(series.rows["seconds"].sum() for series in each) for each in (readings, bills))
    return longest >= min(0.9 * billed, 330 * 86400) or sum(len(series.items) for series in bills) == 1


def _series(entries: dict[str, list[Entry]], source: str) -> dict[Entry | None, list[_Series]]:
    blocks: dict[Entry | None, list[Element]] = {}
    for block in entries["IntervalBlock"]:
        owner = follow(entries["MeterReading"], [e for e in entries["MeterReading"] if e.owns(block)], source)
        if block.element.find("IntervalReading") is not None:
            blocks.setdefault(owner, []).append(block.element)
    found: dict[Entry | None, list[_Series]] = {}
    for owner, items in blocks.items():
        types = [entry for entry in entries["ReadingType"] if owner and owner.related & entry.own]
        described = follow(entries["ReadingType"], types, source)
        kind = described.element if described else Element("ReadingType")
        if text_at(kind, "uom") not in _DEMAND_UNITS:
            found.setdefault(usage_point(entries, owner, source), []).append(_Series(kind, items))
    return found


def _summaries(entries: dict[str, list[Entry]], source: str) -> dict[Entry | None, list[_Series]]:
    """Each usage point's bills, as one series for each unit."""
    found: dict[Entry | None, dict[str, _Series]] = {}
    for summary in entries["UsageSummary"]:
        used = summary.element.find("overallConsumptionLastPeriod")
        if used is not None and text_at(summary.element, "billingPeriod/start"):
            by_unit = found.setdefault(usage_point(entries, summary, source), {})
            by_unit.setdefault(text_at(used, "uom"), _Series(used)).items.append(summary.element)
    return {point: list(by_unit.values()) for point, by_unit in found.items()}


def _fuel(point: Entry | None, series: _Series) -> str | None:
    commodity = text_at(series.kind, "commodity") or text_at(series.items[0], "commodity")
    service = _SERVICES.get(text_at(point.element, "ServiceCategory/kind")) if point else None
    spelt = fuel_in(text_at(series.items[0], "interval/serviceType"))
    return _COMMODITIES.get(commodity) or service or _PLAIN_COMMODITIES.get(commodity) or spelt


def _rows(series: _Series) -> pd.DataFrame:
    """`start` and `seconds` in Unix time, `value`, its `power` of ten and `estimated`, numbered from 1."""
    rows: list[tuple[object, ...]] = []
    for item in series.items:
        if item.tag == "UsageSummary":
            paths = ["billingPeriod/start", "billingPeriod/duration", "overallConsumptionLastPeriod/value"]
            power = text_at(item, "overallConsumptionLastPeriod/powerOfTenMultiplier") or "0"
            estimated = text_at(item, "qualityOfReading") in _ESTIMATED
            rows.append((*(text_at(item, path) for path in paths), power, estimated))
            continue
        # A reading may leave its length, and its start too, to its block.
        readings, power = item.findall("IntervalReading"), text_at(series.kind, "powerOfTenMultiplier") or "0"
        stated = text_at(series.kind, "intervalLength") or text_at(item, "interval/secondsPerInterval")
        first, whole, step = pd.to_numeric(
            [text_at(item, "interval/start"), text_at(item, "interval/duration"), stated], errors="coerce"
        )
        step = step if step > 0 else whole / len(readings)
        for place, reading in enumerate(readings):
            flags = [text_at(reading, "readingQuality"), *(flag.text or "" for flag in reading.iter("quality"))]
            estimated = any(flag.strip().lower() in _ESTIMATED for flag in flags)
            start = text_at(reading, "timePeriod/start") or first + place * step
            seconds = text_at(reading, "timePeriod/duration") or step
            rows.append((start, seconds, text_at(reading, "value"), power, estimated))
    table = pd.DataFrame(rows, range(1, len(rows) + 1), ["start", "seconds", "value", "power", "estimated"])
    return table.apply(pd.to_numeric, errors="coerce").astype(float).astype({"estimated": bool})


def _checked(series: _Series, source: str) -> pd.DataFrame:
    table = series.rows
    sound = table["start"].between(0, 4e9) & table["seconds"].between(1, 2000 * 86400) & np.isfinite(table["value"])
    if not sound.all():
        raise InputError(
            f"{source}, reading {sound.idxmin()}: its start, duration or value is missing or no number. "
            "Download the file again."
        )
    if not (table["power"].abs() <= 12).all():
        raise InputError(f"{source}: its powerOfTenMultiplier is not a number from -12 to 12. Download the file again.")
    repeats = table["start"].duplicated() & ~table.duplicated()
    daily = table["seconds"].median() <= 86400
    if repeats.sum() > len(table) / (100 if daily else 4):
        raise InputError(
            f"{source}, reading {repeats.idxmax()}: {repeats.sum() + 1} different readings repeat a start time, so "
            "their dates cannot be known. Download the bills as CSV, or ask the utility for a correct file."
        )
    ordered = table.sort_values("start")["value"]
    rising = len(ordered) > 6 and ordered.is_monotonic_increasing and ordered.nunique() > 1
    called_total = text_at(series.kind, "accumulationBehaviour") in _CUMULATIVE
    if (rising and called_total) or (daily and steps.is_running_total(ordered)):
        raise InputError(f"{source}: the readings are a meter's running total. Download the usage of each period.")
    return table


def _read(
    series: _Series, exports: list[_Series], offset: str, source: str, options: Options, fuel: str | None
) -> Readings:
    table, stated = _checked(series, source), series.unit
    if stated and options.unit and np.log10(named_unit(options.unit).size / stated.size).round(6) % 1 == 0:
        options = replace(options, unit=None)  # the feed gives a power of ten, so its Wh may be the user's kWh
    unit, factor, notes = options.convert(source, stated, fuel)
    factors = 10 ** table["power"] * factor
    hours = float(pd.to_numeric(offset, errors="coerce")) / 3600
    if not abs(hours) <= 14:
        hours = float(-((table["start"].min() / 3600 + 10) % 24 - 10))
        notes += [_ZONE_ASSUMED] * bool(table["seconds"].median() < 23 * 3600)
    start = pd.to_datetime(table["start"] + 3600 * hours, unit="s").dt.as_unit("us")
    end = start + pd.to_timedelta(table["seconds"], unit="s").dt.as_unit("us")
    stamps = None
    if (end - start).median() < DAY - HOUR:
        stamps = Stamps(Table.of(table, source, Header(private=True)), "start", start, pd.Series(hours, table.index))
    else:  # feeds put a day's start at midnight by the clock, in standard time or in UTC
        start, end = start.dt.round("D"), end.dt.round("D")
        end = end.mask(end <= start, start + DAY)
    flows = pd.DataFrame({"use": table["value"] * factors})
    if (end - start).median() <= DAY:
        flows["use"], more = without_codes(flows["use"], start, factors)
        notes += more
    if exports:
        flows["export"] = sum(_within(table, _checked(other, source), other.unit or unit) for other in exports)
    electric = fuel in (None, "electricity")
    called = series.flow if electric and (exports or series.flow == "net") else None
    found = balance(flows, called, stamps is not None, options.solar and electric, source)
    rows = pd.DataFrame({"start": start, "end": end, "kwh": found.kwh, "estimated": table["estimated"]})
    return Readings(rows, source, (*notes, *found.findings), stamps, unit=unit.name, net=found.net)


def _within(periods: pd.DataFrame, readings: pd.DataFrame, unit: Unit) -> np.ndarray:
    """The kWh of the readings that start in each period."""
    readings = readings.drop_duplicates().sort_values("start")
    totals = np.append(0, np.cumsum(readings["value"].abs() * 10 ** readings["power"] * unit.size))
    first, last = (np.searchsorted(readings["start"], periods["start"] + more) for more in (0, periods["seconds"]))
    return totals[last] - totals[first]

"""Bills as a file gives them, before any is merged or left out."""

from dataclasses import dataclass, replace
from typing import Self

import pandas as pd

from calibration.bills.hpxml import period_readings
from calibration.bills.intervals import sum_to_steps
from calibration.bills.meters import Options, Readings, describe_meters, with_subject
from calibration.bills.sources import read_meters
from calibration.bills.units import fuel_in
from calibration.readers.clocks import DAY
from calibration.readers.dates import DateOrder
from calibration.readers.files import Source, check_limit
from calibration.words import counted
from simulators.errors import InputError
from simulators.findings import Finding

type Unusable = tuple[pd.Timestamp, pd.Timestamp, float, str]
"""A row that lacks a date or its use: its start, end and kWh, and the reason in words."""

MAX_BILLS = 40_000


@dataclass(frozen=True, eq=False)
class BillRecord:
    """The bills of a file, and what the reader learned about them.

    Attributes:
        rows: `start`, `end` (both included), `kwh` and `estimated`, oldest first; and `meter` if there are several.
        source: The file, for messages.
        fuel: As far as the file or the options say.
        unit: What the file gave the amounts in.
        findings: What was assumed.
        unusable: The rows that are not in `rows`.
        meters: A line for each meter, if there are several.
        step_hours: The length of a reading, if that is a day or less.
        from_read_dates: Whether each period was taken to run from the read before it.
        net: Whether the amounts are import less export, at a building with solar panels.
    """

    rows: pd.DataFrame
    source: str
    fuel: str | None = None
    unit: str | None = None
    findings: tuple[Finding, ...] = ()
    unusable: tuple[Unusable, ...] = ()
    meters: tuple[str, ...] = ()
    step_hours: float | None = None
    from_read_dates: bool = False
    net: bool = False

    def since(self, day: pd.Timestamp) -> Self:
        """The bills that start on or after a day."""
        later = tuple(row for row in self.unusable if not row[0] < day and not row[1] < day)
        return replace(self, rows=self.rows[self.rows["start"] >= day], unusable=later)


class BillTable(pd.DataFrame):
    """The rows of a `BillRecord` as a DataFrame. It and its slices keep the `record`, which `prepare_bills` reads."""

    _metadata = ["record"]  # noqa: RUF012
    record: BillRecord | None = None

    @property
    def _constructor(self) -> type["BillTable"]:
        return BillTable


def read_bills(
    path: Source,
    unit: str | None = None,
    fuel: str | None = None,
    *,
    meter: int | str | None = None,
    column: str | None = None,
    date_order: DateOrder | None = None,
    calorific_value: float | None = None,
    solar: bool = False,
) -> BillTable:
    """Read bills from CSV, a workbook, a Portfolio Manager export, Green Button XML or HPXML.

    Readings shorter than a day are summed to days. No account number, name or address is kept, or quoted in an error.

    Args:
        path: The file, or a DataFrame laid out like one.
        unit: The unit, if the file has none.
        fuel: Picks among the file's meters, and says what a gallon or a litre is of.
        meter: Picks one of several meters, by its number in `koh bills` or its name in the file; "all" adds them up.
        column: The column of use, if it is not clear.
        date_order: How to read 01/02/03, if the file does not settle it.
        calorific_value: The kWh in one unit of a volume or a mass, in place of the default.
        solar: The building has solar panels. Electricity is then import less export, which may be zero or negative.

    Returns:
        `start`, `end` (both included), `kwh` and `estimated`, oldest first and without exact duplicates; and `meter`
        if several remain. Its `record.findings` say what was assumed.
    """
    record = load_bills(path, Options(unit, fuel, meter, column, date_order, calorific_value, solar))
    table = BillTable(record.rows)
    table.record = record
    return table


def load_bills(path: Source, options: Options) -> BillRecord:
    """As `read_bills`, as a record."""
    return to_record(read_meters(path, options), options)


def bills_from_periods(
    table: pd.DataFrame, fuel: str, source: str, *, solar: bool = False, calorific_value: float | None = None
) -> BillRecord:
    """The record of a table of `start`, exclusive `end`, `amount` and `unit`, such as the bills in an HPXML file.

    A bill that lasts no time is added to the one that it touches, and one that lacks a date or an amount is unusable.
    """
    options = Options(fuel=fuel, calorific_value=calorific_value, solar=solar)
    return to_record({1: period_readings(table, source, options, fuel)}, options)


def to_record(chosen: dict[int, Readings], options: Options) -> BillRecord:
    """The bills, or the days, of what `read_meters` gave."""
    frames, notes = [], []
    for number, readings in chosen.items():
        rows, more = _in_days(readings)
        frames.append(rows.assign(meter=number) if len(chosen) > 1 else rows)
        notes += [*readings.findings, *more]
    bills, unusable = split_unusable(pd.concat(frames).sort_values(["start", "end"], kind="stable"))
    readings = next(iter(chosen.values()))
    if bills.empty:
        raise InputError(
            f"{readings.source}: no row gives a use and the days that it covers. With read dates alone, it takes two."
        )
    return BillRecord(
        bills,
        readings.source,
        readings.fuel or fuel_in(options.fuel or ""),
        readings.unit,
        with_subject(options.fuel, notes),
        unusable,
        tuple(describe_meters(chosen)) if len(chosen) > 1 else (),
        readings.step_hours,
        readings.from_read_dates,
        readings.net,
    )


def split_unusable(rows: pd.DataFrame) -> tuple[pd.DataFrame, tuple[Unusable, ...]]:
    """The rows that have both dates and a use, and the others."""
    cells = rows[["start", "end", "kwh"]].to_numpy(object)
    lacking = pd.isna(cells).any(axis=1)
    unusable = tuple((start, end, kwh, _reason(start, kwh)) for start, end, kwh in cells[lacking])
    return rows[~lacking].reset_index(drop=True), unusable


def _in_days(readings: Readings) -> tuple[pd.DataFrame, list[Finding]]:
    if readings.stamps:
        rows, notes = sum_to_steps(readings, readings.rows, DAY)
        text = f"Readings every {60 * (readings.step_hours or 0):g} minutes were summed to days."
        notes.insert(0, Finding("bills.summed_to_days", text))
    else:
        check_limit(readings.source, len(readings.rows), MAX_BILLS, "bills")
        rows = readings.rows.drop_duplicates()
        copies = len(readings.rows) - len(rows)
        notes = [Finding("bills.duplicates", f"Dropped {counted(copies, 'exact duplicate')}.")] if copies else []
    return rows.assign(start=rows["start"].dt.as_unit("us"), end=rows["end"].dt.as_unit("us") - DAY), notes


def _reason(start: pd.Timestamp, kwh: float) -> str:
    if pd.isna(start):
        return "Nothing says when its period began."
    return "The file gives no use for it." if pd.isna(kwh) else "Nothing says when its period ended."

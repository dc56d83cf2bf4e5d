"""`koh bills`."""

import logging
import sys
from pathlib import Path
from typing import Literal


def bills(
    file: Path,
    /,
    *,
    unit: str | None = None,
    fuel: str | None = None,
    meter: str | None = None,
    column: str | None = None,
    date_order: Literal["day-first", "month-first", "year-first"] | None = None,
    calorific_value: float | None = None,
    solar: bool = False,
) -> None:
    """Print a file's bills as they were read: start, end (both included), kWh and whether the read is estimated.

    Args:
        file: CSV, a workbook, a Portfolio Manager export, Green Button XML or HPXML.
        unit: The unit, if the file has none: kWh, therms, ccf, m3, gallons, litres and others.
        fuel: Picks among the file's meters, and says what a gallon or a litre is of.
        meter: One of several meters, by number or by its name in the file; "all" adds them up.
        column: The column of use, if it is not clear.
        date_order: How to read 01/02/03, if the file does not settle it.
        calorific_value: The kWh in one unit of a volume or a mass, in place of the default.
        solar: The building has solar panels. Electricity is then import less export, which may be negative.
    """
    from calibration.bills import Options, load_bills

    record = load_bills(file, Options(unit, fuel, meter, column, date_order, calorific_value, solar))
    table, log = record.rows, logging.getLogger(__name__)
    for line in (*(finding.text for finding in record.findings), *record.meters):
        log.info("%s", line)
    for start, end, _, reason in record.unusable:
        dated = f"to {end:%Y-%m-%d}" if end == end else f"from {start:%Y-%m-%d}"  # NaT differs from itself
        log.info("The bill %s is not shown. %s", dated, reason)
    flags = table["estimated"].map({True: "true", False: "false"})
    table.assign(estimated=flags).to_csv(sys.stdout, index=False, float_format="%.10g", lineterminator="\n")

"""The `[bills.<fuel>]` tables: files read, and bills matched to the weather."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

import numpy as np
import pandas as pd

from calibration.audit.periods import DAY, bill_of, days_in
from calibration.audit.study.economics.prices import PriceKeys
from calibration.audit.study.errors import Errors
from calibration.audit.study.schema import BillsTable
from calibration.audit.study.values import locate
from calibration.bills import BillRecord, Bills, prepare_bills
from calibration.bills.intervals import Intervals, to_intervals
from calibration.bills.reading import to_record
from calibration.bills.sources import read_meters
from simulators.errors import InputError
from simulators.weather import Weather

type Resolution = Literal["month", "day", "hour"]

MAX_BILLS, MAX_READINGS = 240, 50_000


@dataclass(frozen=True, eq=False)
class IntervalMeter:
    """The readings of a daily or hourly meter.

    Attributes:
        step: The length of each.
        periods: (T, 2) starts and exclusive ends, in the site's standard time.
        clock: The same starts by the occupants' clock.
        kwh: (T,).
    """

    step: Literal["day", "hour"]
    periods: np.ndarray
    clock: pd.DatetimeIndex
    kwh: np.ndarray


@dataclass(frozen=True, eq=False)
class BilledMeter:
    """The readings of one meter.

    Attributes:
        readings: Those to be fitted, oldest first: `start` and exclusive `stop` in the site's standard time, and `kwh`.
        set_aside: Those merged or left out: `start`, `stop`, `kwh`, `reason`.
        detail: For a daily or hourly meter, its own readings; `readings` then holds their sums by month.
        unit: What the bills gave their amounts in, if known.
        calorific_value: The kWh in one such unit, if the study gives it.
    """

    readings: pd.DataFrame
    set_aside: pd.DataFrame
    detail: IntervalMeter | None = None
    unit: str | None = None
    calorific_value: float | None = None

    @property
    def periods(self) -> np.ndarray:
        """(n, 2) starts and exclusive ends."""
        return self.readings[["start", "stop"]].to_numpy("datetime64[s]")

    @property
    def days(self) -> np.ndarray:
        """(n,) length of each period in days."""
        return days_in(self.periods)

    def without(self, positions: list[int], reason: str) -> Self:
        """The same meter with the readings at these positions set aside."""
        dropped = self.readings.iloc[positions]
        aside = pd.concat([self.set_aside, dropped.assign(reason=reason)]).sort_values("start", ignore_index=True)
        return replace(self, readings=self.readings.drop(dropped.index).reset_index(drop=True), set_aside=aside)

    def table(self, name: str, weather: Weather) -> pd.DataFrame:
        """The readings as bills: `meter`, `start`, `end` (included), `kwh`, `days` and mean `temperature` (°C)."""
        return _with_end(self.readings, name).assign(days=self.days, temperature=weather.mean("temp_air", self.periods))

    def set_aside_table(self, name: str) -> pd.DataFrame:
        """Likewise those that were set aside, with the `reason`."""
        return _with_end(self.set_aside, name)


def billed_meters(tables: Mapping[str, BillsTable], errors: Errors) -> list[str]:
    """The meters that have bills. A table with nothing but a price serves a fuel that a measure switches to."""
    billed = [fuel for fuel, table in tables.items() if table.file is not None]
    if errors.within("building.hpxml"):  # its lack of bills is reported already
        return billed
    if not tables and not errors.within("bills"):
        errors.add("bills", 'this is missing. Add a table such as [bills.gas], with file = "…".')
    for fuel, table in tables.items():
        needs_file = not billed or table.model_fields_set - (PriceKeys.model_fields.keys() - {"unit"})
        if fuel not in billed and needs_file and not errors.within(f"bills.{fuel}.file"):
            errors.add(f"bills.{fuel}.file", 'this is missing. Add file = "…", the bills of this meter.')
    return billed


def read_meter(
    fuel: str, table: BillsTable, weather: Weather, folder: Path, generates: bool, errors: Errors
) -> BilledMeter:
    """One meter's bills, as they will be fitted. If the building `generates`, electricity is net of that."""
    key = f"bills.{fuel}"
    if table.solar and not (generates or errors.confirms(f"{key}.solar")):
        raise InputError(
            f"{key}.solar says that the bills are net of solar panels, but the building has none, so their "
            "output would be taken for low use. Describe the panels, or give columns of import, export and generation "
            f'and remove the key. If your own simulator gives net electricity, add "{key}.solar" to confirm.'
        )
    source, options = locate(table.file, folder), table.options(fuel, generates or table.solar)
    readings = {} if isinstance(source, BillRecord) else read_meters(source, options)
    record = to_record(readings, options) if readings else source
    bills = prepare_bills(record, fuel, table.exclude, weather.covered, solar=options.solar)
    if len(bills.used) > MAX_BILLS:
        raise InputError(f"it has {len(bills.used)} bills, and the limit is {MAX_BILLS}. Leave some out with exclude.")
    if not bills.used["kwh"].any():
        raise InputError("every bill is zero, so there is nothing to calibrate on. Remove this meter.")
    weather.require(bills.periods)

    finest: Resolution = "month" if not readings or not bills.step_hours else "day" if bills.step_hours > 1 else "hour"
    detail, findings = None, bills.findings
    if (step := table.resolution or finest) != "month":
        if finest == "month":
            raise InputError(f"{key}.resolution is {step!r}, but the file holds bills. Remove the key.")
        intervals = to_intervals(readings, options, step, table.timezone, weather.utc_offset)
        detail = _within_bills(intervals, step, bills, table.timezone, weather.utc_offset)
        findings += intervals.findings
    for finding in dict.fromkeys(findings):
        named = replace(finding, text=f"{fuel.capitalize()}: {finding.text}")
        if finding.code == "bills.negative":
            errors.fail(f"{key}.negative", named)
        else:
            errors.findings.append(named)
    return BilledMeter(_with_stop(bills.used), _with_stop(bills.set_aside), detail, bills.unit, table.calorific_value)


def _within_bills(
    intervals: Intervals, step: Literal["day", "hour"], bills: Bills, timezone: str | None, utc_offset: float
) -> IntervalMeter | None:
    """The days or hours that lie within the bills that are fitted, if any do."""
    periods = intervals.rows[["start", "end"]].to_numpy("datetime64[s]")
    kept = bill_of(periods, bills.periods) >= 0
    if kept.sum() > MAX_READINGS:
        raise InputError(
            f"it holds {kept.sum():,} {step}s, and the limit is {MAX_READINGS:,}. "
            'Set resolution = "day", or leave older years out with exclude.'
        )
    clock = pd.DatetimeIndex(periods[kept, 0])
    if timezone and step == "hour":
        clock = (clock - pd.Timedelta(hours=utc_offset)).tz_localize("UTC").tz_convert(timezone)
    return IntervalMeter(step, periods[kept], clock, intervals.rows["kwh"].to_numpy()[kept]) if kept.any() else None


def _with_stop(bills: pd.DataFrame) -> pd.DataFrame:
    """Give each period its exclusive `stop` in place of its last day."""
    columns = {name: bills[name] for name in ("kwh", "reason") if name in bills}
    return pd.DataFrame({"start": bills["start"], "stop": bills["end"].astype("datetime64[us]") + DAY, **columns})


def _with_end(readings: pd.DataFrame, meter: str) -> pd.DataFrame:
    """Name the meter, and give the last day of each period as a bill does."""
    start, stop = (readings[column].astype("datetime64[ns]") for column in ("start", "stop"))
    others = {name: column for name, column in readings.items() if name not in ("start", "stop", "kwh")}
    kwh = readings["kwh"].astype(float)
    return pd.DataFrame({"meter": meter, "start": start, "end": stop - DAY, "kwh": kwh, **others})

"""The `[weather]` and `[bills.<fuel>]` tables: files read, and bills matched to the weather."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from calibration.audit.periods import DAY, bill_of, days_in
from calibration.audit.study.schema import BillsTable, WeatherTable
from calibration.bills import BillRecord, Bills, Options, load_bills, load_intervals, prepare_bills
from calibration.readers.weather import check_same_place, match_bias, read_weather
from calibration.storage import sha256
from simulators.errors import InputError
from simulators.findings import Finding
from simulators.weather import Weather

MIN_BILLS, MAX_BILLS, MAX_READINGS = 1, 240, 50_000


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
    """

    readings: pd.DataFrame
    set_aside: pd.DataFrame
    detail: IntervalMeter | None = None
    unit: str | None = None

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


def locate(source: Any, folder: Path) -> Any:
    """A path relative to the study's folder; a table in memory as it is."""
    return folder / source if isinstance(source, Path) else source


def digest(source: Any, folder: Path) -> str:
    """The SHA-256 of an input."""
    if isinstance(source, BillRecord):
        return sha256(source.rows)
    return source.fingerprint if isinstance(source, Weather) else sha256(locate(source, folder))


def read_site_weather(
    table: WeatherTable, folder: Path, anywhere: bool = False, needs_sun: bool = True
) -> tuple[Weather, tuple[Weather, ...], list[Finding]]:
    """The billed years, and the whole years for savings, which with `anywhere` may be of another place."""

    def read(sources: list[Any], typical: bool) -> Weather:
        if len(sources) == 1 and isinstance(sources[0], Weather):
            return sources[0]
        options = table.model_dump(exclude={"files", "typical"})
        return read_weather(
            [locate(source, folder) for source in sources], **options, typical=typical, needs_sun=needs_sun
        )

    weather = read(table.files, typical=False)
    if table.typical is None:
        years = _whole_years(weather, "weather.files")
        span = f"{years[0].start:%B %Y} to {years[-1].end - DAY:%B %Y}"
        note = f"No typical year is given, so savings are for the mean year of the weather from {span}."
        return weather, years, [*weather.findings, Finding("weather.no_typical", note)]
    same = [digest(source, folder) for source in table.files] == [digest(table.typical, folder)]
    typical = weather if same else read([table.typical], typical=True)
    if not same and not anywhere:
        check_same_place(typical, weather)
    typical = weather if same else match_bias(typical, weather)
    own = [replace(one, text=f"Typical year: {one.text}") for one in typical.findings if one not in weather.findings]
    return weather, _whole_years(typical, "weather.typical"), [*weather.findings, *own]


def _whole_years(weather: Weather, key: str) -> tuple[Weather, ...]:
    if years := weather.years():
        return tuple(years)
    end = weather.covered[1] + DAY
    start = end - pd.DateOffset(years=1)
    if start < weather.start or weather.between(start, end).gaps:
        raise InputError(
            f"{key} holds no whole year, and savings are stated for a year. Give a year of weather as "
            "weather.typical, or download whole years with `koh weather`."
        )
    return (weather.between(start, end),)


def read_meter(
    fuel: str, table: BillsTable, weather: Weather, folder: Path, solar: bool = False, own_net: bool = False
) -> tuple[BilledMeter, list[Finding]]:
    """One meter's bills, as they will be fitted. With `solar`, electricity is net of what the model's panels make.

    `own_net` says that the simulator reports no generation because it takes that off its electricity itself.
    """
    if table.solar and not (solar or own_net):
        raise InputError(
            f"bills.{fuel}.solar says that the bills are net of solar panels, but the building has none, so their "
            "output would be taken for low use. Describe the panels, or give columns of import, export and generation "
            f'and remove the key. If your own simulator gives net electricity, add "bills.{fuel}.solar" to confirm.'
        )
    named = table.model_dump(include={"unit", "meter", "column", "date_order", "calorific_value"})
    solar = solar or table.solar
    source, options = locate(table.file, folder), Options(**named, fuel=fuel, solar=solar)
    record = source if isinstance(source, BillRecord) else load_bills(source, options)
    read, bills = record.rows, prepare_bills(record, fuel, exclude=table.exclude, covered=weather.covered, solar=solar)
    if not MIN_BILLS <= len(bills.used) <= MAX_BILLS:
        first, last = weather.covered
        raise InputError(
            f"bills.{fuel}: {len(bills.used)} bills can be used, of {len(read)} from {read['start'].min():%Y-%m-%d} to "
            f"{read['end'].max():%Y-%m-%d}; the weather covers {first:%Y-%m-%d} to {last:%Y-%m-%d}. A meter needs "
            f"{MIN_BILLS} to {MAX_BILLS}: add bills or the weather of their days (`koh weather` downloads it), or "
            "leave some out with exclude."
        )
    if not bills.used["kwh"].any():
        raise InputError(f"bills.{fuel}: every bill is zero, so there is nothing to calibrate on. Remove this meter.")
    weather.require(bills.periods)
    detail, findings = _read_detail(source, options, table, bills, weather)
    meter = BilledMeter(_with_stop(bills.used, []), _with_stop(bills.set_aside, ["reason"]), detail, bills.unit)
    return meter, list(dict.fromkeys([*bills.findings, *findings]))


def _read_detail(
    source: Any, options: Options, table: BillsTable, bills: Bills, weather: Weather
) -> tuple[IntervalMeter | None, tuple[Finding, ...]]:
    """A meter's readings within its bills: as fine as the study asks, or as the file allows."""
    hours = None if isinstance(source, BillRecord) else bills.step_hours
    finest: Any = "month" if hours is None or hours > 24 else "hour" if hours <= 1 else "day"
    if (step := table.resolution or finest) == "month":
        return None, ()
    if finest == "month":
        raise InputError(f"bills.{bills.fuel}.resolution is {step!r}, but the file holds bills. Remove the key.")
    read = load_intervals(source, options, step, table.timezone, weather.utc_offset)
    periods = read.rows[["start", "end"]].to_numpy("datetime64[s]")
    kept = bill_of(periods, bills.periods) >= 0
    if kept.sum() > MAX_READINGS:
        raise InputError(
            f"bills.{bills.fuel} holds {kept.sum():,} {step}s, and the limit is {MAX_READINGS:,}. "
            'Set resolution = "day", or leave older years out with exclude.'
        )
    clock = pd.DatetimeIndex(periods[kept, 0])
    if table.timezone and step == "hour":
        clock = (clock - pd.Timedelta(hours=weather.utc_offset)).tz_localize("UTC").tz_convert(table.timezone)
    detail = IntervalMeter(step, periods[kept], clock, read.rows["kwh"].to_numpy()[kept])
    return detail if kept.any() else None, read.findings


def _with_stop(bills: pd.DataFrame, others: list[str]) -> pd.DataFrame:
    return bills.assign(stop=pd.to_datetime(bills["end"]) + DAY)[["start", "stop", "kwh", *others]].reset_index(
        drop=True
    )


def _with_end(readings: pd.DataFrame, meter: str) -> pd.DataFrame:
    """Name the meter, and give the last day of each period as a bill does."""
    start, stop = (pd.to_datetime(readings[column]).dt.as_unit("ns") for column in ("start", "stop"))
    dates = pd.DataFrame({"meter": meter, "start": start, "end": stop - DAY})
    return dates.join(readings.drop(columns=["start", "stop"]).astype({"kwh": float}))

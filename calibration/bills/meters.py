"""What every format of download is turned into, and the choice among the meters that one file holds."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from calibration.bills.steps import error_codes
from calibration.bills.units import KNOWN, Unit, conversion, fuel_in, named_unit
from calibration.readers.clocks import DAY, HOUR, Stamps
from calibration.readers.columns import name_key
from calibration.readers.dates import DateOrder
from calibration.words import counted, listed
from simulators.errors import InputError
from simulators.findings import Finding

MAX_METERS = 1_000
_BILLED_LIKE_GAS = ("propane", "district heat")


@dataclass(frozen=True)
class Options:
    """What the user says about a file. The attributes are the arguments of `read_bills`."""

    unit: str | None = None
    fuel: str | None = None
    meter: int | str | None = None
    column: str | None = None
    date_order: DateOrder | None = None
    calorific_value: float | None = None
    solar: bool = False

    def convert(
        self, source: str, stated: Unit | None, fuel: str | None, kind: str = ""
    ) -> tuple[Unit, float, list[Finding]]:
        """The unit in force, the kWh in one of it, and notes. `kind` is how the file describes the meter."""
        given = named_unit(self.unit) if self.unit else None
        unit = given or stated
        if stated and given and given != stated and (stated.name, given.name) != ("US gallons", "imperial gallons"):
            raise InputError(
                f"{source}: the file says that the use is in {stated.name}, but unit (--unit) says {given.name}. If "
                "the file is right, leave unit out. Otherwise correct the file."
            )
        if unit is None:
            raise InputError(
                f"{source}: the file names no unit, or one that is unknown or ambiguous. Set unit (--unit) to {KNOWN}."
            )
        fuel = fuel or fuel_in(self.fuel or "")
        if fuel == "electricity" and unit.fuel:
            raise InputError(f"{source}: electricity is not billed in {unit.name}. Check the file and the unit.")
        try:
            factor, note = conversion(unit, fuel, self.calorific_value, f"{kind} {self.fuel or ''}")
        except InputError as error:
            raise InputError(f"{source}: {error}") from None
        return unit, factor, [Finding("bills.calorific_value", note)] if note else []


@dataclass(frozen=True)
class Readings:
    """One meter's energy.

    Attributes:
        rows: `start`, exclusive `end`, `kwh` and `estimated`, indexed by the row or reading of the file. A date or an
            amount that the file does not give is NaT or NaN.
        source: The file, for messages.
        findings: What was assumed. They hold nothing from the file but dates and amounts.
        stamps: The starts with their clock, if the readings are shorter than a day.
        from_read_dates: Whether each period was taken to run from the read before it.
        unit: What the file gave the amounts in.
        net: Whether they are import less export, at a building with solar panels.
        fuel: As far as the file says.
    """

    rows: pd.DataFrame
    source: str
    findings: tuple[Finding, ...] = ()
    stamps: Stamps | None = None
    from_read_dates: bool = False
    unit: str | None = None
    net: bool = False
    fuel: str | None = None

    @property
    def step_hours(self) -> float | None:
        """The usual length of a reading, if that is a day or less."""
        step = (self.rows["end"] - self.rows["start"]).median()
        return step / HOUR if step <= DAY else None


@dataclass(frozen=True)
class Meter:
    """A meter found in a file. It is read only if it is chosen, so that an error in another does not matter.

    Attributes:
        fuel: As far as the file says.
        read: Gives the readings, when told their fuel.
        names: Its numbers and names in the file. They can choose it, and are never shown.
        site: Those of its property or address.
        implied: Whether only its unit suggests its fuel.
    """

    fuel: str | None
    read: Callable[[str | None], Readings]
    names: tuple[str, ...] = ()
    site: tuple[str, ...] = ()
    implied: bool = False


def choose(meters: list[Meter], options: Options, source: str) -> dict[int, Readings]:
    """The readings of each meter that fits the options, by its place in the file, counting from 1.

    Meters that follow one another are returned as one, and so are those that the options add up.
    """
    fitting, notes = _fitting(meters, options, source)
    chosen = {}
    for number, meter in fitting.items():
        readings = meter.read(meter.fuel or fuel_in(options.fuel or ""))
        chosen[number] = replace(readings, fuel=meter.fuel, findings=(*readings.findings, *notes))
    parts = list(chosen.values())
    if len(parts) > 1 and len({(meter.fuel, meter.site) for meter in fitting.values()}) == 1 and _in_turn(parts):
        rows = pd.concat([part.rows for part in parts])
        return {min(chosen): _together(parts, rows, "follow one another, and were read as one")}
    return {min(chosen): _summed(parts, source)} if len(parts) > 1 and options.meter == "all" else chosen


def _fitting(meters: list[Meter], options: Options, source: str) -> tuple[dict[int, Meter], list[Finding]]:
    """The meters that fit the options' meter, fuel and unit."""
    fitting = found = {number: meter for number, meter in enumerate(meters, start=1) if meter.fuel != "water"}
    if options.meter not in (None, "all"):
        wanted = name_key(options.meter)
        by_name = {n: meter for n, meter in found.items() if wanted in map(name_key, meter.names + meter.site)}
        fitting = {n: meter for n, meter in found.items() if str(n) == wanted} or by_name
    if fuel := fuel_in(options.fuel or ""):
        named = {n: meter for n, meter in fitting.items() if (meter.fuel or "").endswith(fuel)}
        unnamed = {n: meter for n, meter in fitting.items() if meter.fuel is None}
        alike = {n: m for n, m in fitting.items() if m.implied and m.fuel == "gas" and fuel in _BILLED_LIKE_GAS}
        fitting = named or unnamed or {n: replace(meter, fuel=fuel) for n, meter in alike.items()}
    if not fitting:
        held = "; ".join(f"{n}: {meter.fuel or 'fuel not stated'}" for n, meter in list(found.items())[:30])
        raise InputError(
            f"{source}: no {fuel or 'energy'} meter{' of that name or number' if options.meter else ''} is in this "
            f"file. Its meters are: {held or 'water or waste only'}. Check the file, the fuel and the meter."
        )
    fuels = list(dict.fromkeys(meter.fuel for meter in fitting.values()))
    if not options.unit or len(fuels) == 1:
        return fitting, []
    unit = named_unit(options.unit)  # one unit cannot be that of every fuel, so it picks the fuel that it is usual for
    usual = unit.fuel or ("oil" if unit.kind == "liquid" else "electricity")
    others = listed(other or "another meter" for other in fuels if other != usual)
    text = f"The unit was taken as that of the {usual}. The file also holds {others}: set fuel (--fuel) to read it."
    notes = [Finding("bills.other_fuels", text)] if usual in fuels else []
    return {n: meter for n, meter in fitting.items() if meter.fuel in (usual, None)} or fitting, notes


def without_codes(kwh: pd.Series, starts: pd.Series, factor: pd.Series | float) -> tuple[pd.Series, list[Finding]]:
    """Readings with a meter's error codes as NaN, and a note that names their days. `factor` made them kWh."""
    coded = error_codes((kwh / factor).round(6))
    if not coded.any():
        return kwh, []
    days = listed(starts[coded].dt.strftime("%Y-%m-%d").unique(), most=5)
    text = (
        f"Left out {counted(coded.sum(), 'reading')} on {days}: {(kwh / factor)[coded].iloc[0]:.10g} is far beyond "
        "all the others, and is most likely a meter's error code."
    )
    return kwh.mask(coded), [Finding("bills.error_code", text)]


def with_subject(fuel: str | None, findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """The findings without repeats, with the meter as their subject."""
    return tuple(dict.fromkeys(replace(finding, subject=fuel or "") for finding in findings))


def describe_meters(chosen: dict[int, Readings]) -> list[str]:
    """A line for each meter, by which a user can tell it from the others without its account number."""
    return [
        f"meter {number}: {readings.fuel or 'fuel not stated'}, {len(rows):,} readings from "
        f"{rows['start'].min():%Y-%m-%d} to {(rows['end'].max() - DAY / 1e3):%Y-%m-%d}, {rows['kwh'].sum():,.0f} kWh"
        for number, readings in chosen.items()
        if len(rows := readings.rows.dropna())
    ]


def several_meters(source: str, lines: list[str]) -> InputError:
    """The error for a file from which no single meter was chosen."""
    return InputError(
        f"{source}: the file holds several meters. Set meter (--meter) to one's number below or its name in the file, "
        'or to "all" to add up meters that share their dates.\n' + "\n".join(lines[:40])
    )


def _in_turn(parts: list[Readings]) -> bool:
    """Whether each begins after another has ended, as when a meter is replaced or each year has its own sheet."""
    if any(part.stamps or part.rows["start"].isna().all() for part in parts):
        return False
    spans = np.array(sorted((part.rows["start"].min(), part.rows["end"].max()) for part in parts))
    return bool((spans[1:, 0] >= spans[:-1, 1] - DAY).all())


def _summed(parts: list[Readings], source: str) -> Readings:
    if len({(part.fuel or "").removeprefix("on-site ") for part in parts}) > 1:
        raise InputError(f"{source}: meters of different fuels cannot be added up. Name the fuel (--fuel).")
    ordered = [part.rows.drop_duplicates().sort_values(["start", "end"]) for part in parts]
    dates = [rows[["start", "end"]].reset_index(drop=True) for rows in ordered]
    if parts[0].stamps or not all(dates[0].equals(other) for other in dates):
        raise InputError(f"{source}: only bills that share their dates can be added up. Choose one meter (--meter).")
    kwh, estimated = (np.sum([rows[name] for rows in ordered], axis=0) for name in ("kwh", "estimated"))
    return _together(parts, ordered[0].assign(kwh=kwh, estimated=estimated > 0), "were added up")


def _together(parts: list[Readings], rows: pd.DataFrame, how: str) -> Readings:
    notes = [note for part in parts for note in part.findings]
    notes.append(Finding("bills.meters_joined", f"The file's {len(parts)} meters or sheets {how}."))
    return replace(parts[0], rows=rows, findings=tuple(notes))

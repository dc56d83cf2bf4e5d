"""One meter's rows as energy: their unit, their channels, whether they are a running total, and their periods."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from calibration.bills import steps
from calibration.bills.flows import ONLY_OUTWARD, balance
from calibration.bills.meters import MAX_METERS, Options, Readings, without_codes
from calibration.bills.tables import vocabulary as v
from calibration.bills.tables.headers import Headers
from calibration.bills.tables.periods import TableDates
from calibration.bills.units import KNOWN, Unit, named_unit, unit_in, unit_kind
from calibration.readers.clocks import DAY, HOUR, Stamps, usual_step
from calibration.readers.columns import Table, cell_error, name_words, numbers
from simulators.errors import InputError
from simulators.findings import Finding

_INFERRED = Finding(
    "bills.starts_inferred", "The file has one date a bill, so each bill was taken to run from one date to the next."
)
_DELIVERED = Finding(
    "bills.deliveries", "Each delivery was taken to fill the tank, and so to cover the days since the one before."
)
_RUNNING = Finding(
    "bills.running_total", "The readings are a running total, so their differences were taken as the use."
)
_INTERPOLATED = Finding("bills.interpolated", "The readings come at irregular times, and were interpolated to hours.")
_UNIT_RANKS = {"energy": 0, "gas": 1, "liquid": 1, "mass": 1, "stack": 1, "power": 2}


def map_cells(cells: pd.Series, meaning: Callable[[str], object]) -> pd.Series:
    """Apply a function once to each distinct cell, of which a column of kinds has few."""
    codes, distinct = pd.factorize(cells.array)
    found = np.full(len(distinct) + 1, None, object)
    for place, cell in enumerate(distinct[: MAX_METERS + 1].tolist()):
        found[place] = meaning(cell[:100])
    return pd.Series(found[codes], cells.index, object)


@dataclass(frozen=True, eq=False)
class Sheet:
    """A table of bills or readings, with what is known of each row.

    Attributes:
        headers: Its columns by role.
        calendar: Its dates.
        channels: Each row's channel, such as "Import night"; "" if the table has none.
        shared: Whether several meters stand side by side on its rows.
    """

    headers: Headers
    calendar: TableDates
    channels: pd.Series
    shared: bool


def read_meter(sheet: Sheet, rows: pd.Index, column: str, kind: str, options: Options, fuel: str | None) -> Readings:
    """The readings in these rows of a column. `kind` is how the file describes the meter, and `fuel` what it is of."""
    headers, table = sheet.headers, sheet.headers.table.loc[rows]
    period = sheet.calendar.period_numbers(rows)
    units = _row_units(headers, table, column, period, options)
    table, period = table.loc[units.index], period[units.index]
    amounts = pd.Series(numbers(table, column, missing=True), table.index)
    register = column == headers.register()
    previous = headers.register(previous=True) if register else None
    if register:
        amounts = (amounts - (numbers(table, previous, missing=True) if previous else 0)) * headers.multiplier(table)
    if sheet.shared and amounts.notna().any():  # a meter need not be read on every row
        table, amounts = table[amounts.notna()], amounts.dropna()
    factors, unit, notes = _factors(headers, units[table.index], kind, fuel, options)
    electric = fuel in (None, "electricity") and not unit.fuel and unit.kind in ("energy", "power")
    flows, called = _flows(sheet, table, column, amounts, factors, electric)
    flows["estimated"] = _estimated(headers, table, fuel if sheet.shared else None)
    flows = _channels_added(flows, period[table.index], sheet.channels[table.index])

    sheet.calendar.require(flows.index)
    dial = register and not previous
    if stamps := sheet.calendar.stamps(flows.index):
        frame, stamps, more = _intervals(flows, stamps, unit, dial)
        inferred = delivered = False
    else:
        frame, dial, inferred, more = _bills(sheet, flows, column, unit, dial)
        delivered = "delivery" in sheet.calendar.columns or unit.kind in ("liquid", "mass", "stack")
        delivered |= fuel in ("oil", "propane", "wood") and not unit.fuel
    notes += [*more, *headers.findings.get(column, ())]
    if (frame["end"] - frame["start"]).median() <= DAY:
        frame["use"], more = without_codes(frame["use"], frame["start"], factors.iloc[0] * _hours(frame, unit))
        notes += more
    energy = frame.drop(columns=["start", "end", "estimated"])
    found = balance(energy, called, stamps is not None, options.solar and electric, table.source)
    frame = frame[["start", "end"]].assign(kwh=found.kwh, estimated=frame["estimated"])
    if inferred and delivered and not dial:
        frame = _one_a_day(frame)
        notes.append(_DELIVERED)
    elif inferred:
        notes.append(_INFERRED)
    from_reads = inferred and not delivered and not dial
    return Readings(frame, table.source, (*notes, *found.findings), stamps, from_reads, unit.name, found.net)


def _row_units(headers: Headers, table: Table, column: str, period: pd.Series, options: Options) -> pd.Series:
    """Each row's unit, or None. Of a period's rows, those in the best unit stay."""
    if stated := headers.unit(column):
        return pd.Series(stated, table.index, dtype=object)
    if (name := headers.unit_column()) is None:
        return pd.Series([headers.unit_above(column)] * len(table), table.index, dtype=object)
    units = map_cells(table[name], unit_in)
    if units.isna().all() and options.unit:
        return units
    if units.nunique() == 1:
        units = units.mask(table[name] == "", units.dropna().iloc[0])
    rank = map_cells(table[name], lambda cell: _UNIT_RANKS.get(unit_kind(cell) or "", 3)).astype(float)
    best = (rank == rank.groupby(period).transform("min")) | (table[name] == "")
    if (unknown := units.isna() & best).any():
        raise cell_error(table, name, unknown, f"is an unknown or ambiguous unit. Use {KNOWN}.")
    return units[best]


def _factors(
    headers: Headers, units: pd.Series, kind: str, fuel: str | None, options: Options
) -> tuple[pd.Series, Unit, list[Finding]]:
    """The kWh, or kW, in one of each row's amounts."""
    source, (codes, stated) = headers.table.source, units.factorize()
    if options.unit and len(stated) and named_unit(options.unit) in (*stated, *headers.stated_units):
        options = replace(options, unit=None)  # the file gives that unit too, and a better one beside it
    converted = [options.convert(source, unit, fuel, kind) for unit in list(stated) or [None]]
    if len({unit.kind == "power" for unit, *_ in converted}) > 1:
        raise InputError(f"{source}: some rows give power and others energy. Keep the rows of one kind.")
    factors = pd.Series(np.array([factor for _, factor, _ in converted])[codes], units.index)
    return factors, converted[0][0], [note for *_, notes in converted for note in notes]


def _flows(
    sheet: Sheet, table: Table, column: str, amounts: pd.Series, factors: pd.Series, electric: bool
) -> tuple[pd.DataFrame, str | None]:
    """Each row's `use`, `export` and `generation`, as far as the file has them, and what it calls the use."""
    flows = pd.DataFrame({"use": amounts * factors})
    if not electric:
        return flows, None
    headers, called = sheet.headers, sheet.headers.flow(column)
    directions = map_cells(sheet.channels[table.index], v.flow_in)
    outward = directions.isin(v.OUTWARD)
    if outward.all() or called in v.OUTWARD:
        raise InputError(f"{table.source}: {ONLY_OUTWARD}")
    for name in directions[outward].unique():
        flows[name] = flows["use"].where(directions == name, 0)
    restated = (directions == "net") & (directions[~outward] != "net").any()
    flows["use"] = flows["use"].mask(outward | restated, 0)
    for name in v.OUTWARD:
        for other in headers.flows(name):
            own = headers.unit(other)
            size = own.size if own else factors
            flows[name] = flows.get(name, 0) + np.abs(numbers(table, other, missing=True)) * size
    if called is None and any(headers.flow(name) == "import" for name in headers.amounts) and flows.shape[1] > 1:
        called = "gross"
    return flows, called or next(iter(directions[~outward & ~restated].dropna()), None)


def _estimated(headers: Headers, table: Table, fuel: str | None) -> pd.Series:
    estimated = pd.Series(False, table.index)
    for name, pattern in headers.flags(fuel).items():
        marks = re.compile(rf"(?is)(?!.*\b(?:not|non)\W?estimat)(?:{pattern})")
        if found := [cell for cell in table[name].unique().tolist() if marks.match(str(cell)[:200])]:
            estimated |= table[name].isin(found)
    return estimated


def _channels_added(flows: pd.DataFrame, period: pd.Series, channels: pd.Series) -> pd.DataFrame:
    """One row for all the channels of a period. A period that a channel lists twice stays twice."""
    if channels.nunique() < 2:
        return flows
    keys = [period, period.groupby([period, channels]).cumcount()]
    outward = flows.columns.drop(["use", "estimated"])
    added = flows.groupby(keys, sort=False).sum(skipna=False).astype({"estimated": bool})
    # A period for which only the export is listed has no known use.
    directions = map_cells(channels, v.flow_in)
    added["use"] = added["use"].where((~directions.isin(outward)).groupby(keys, sort=False).any())
    for name in outward:
        listed = (directions == name).groupby(keys, sort=False).any()
        added[name] = added[name].where(listed) if listed.any() else added[name]
    return added.set_axis(flows.index.to_series().groupby(keys, sort=False).first().to_numpy())


def _hours(frame: pd.DataFrame, unit: Unit) -> pd.Series | float:
    return (frame["end"] - frame["start"]) / HOUR if unit.kind == "power" else 1.0


def _intervals(
    flows: pd.DataFrame, stamps: Stamps, unit: Unit, dial: bool
) -> tuple[pd.DataFrame, Stamps, list[Finding]]:
    """Readings within the day as periods, with the stamps of those periods."""
    order = steps.in_time_order(stamps.steady)
    flows, stamps = flows.loc[order], stamps.at(order)
    values, times, estimated = flows.drop(columns="estimated"), stamps.steady, flows["estimated"]
    running = unit.kind != "power" and (steps.is_running_total(values["use"]) or (dial and _rises(values["use"])))
    notes = [_RUNNING] * running
    if running and steps.restarts_often(values["use"], times):
        raise InputError(
            f"{stamps.table.source}: the readings are a running total that starts again each day. Download the use "
            "of each interval or each day, or a total that is never reset."
        )
    if (running or unit.kind == "power") and not steps.is_regular(times):
        if not running:  # a power holds until the next reading
            values = values.ffill().shift().mul(times.diff() / HOUR, axis=0).fillna(0).cumsum()
        values, running = steps.on_the_hour(values, times), True
        if len(values) < 2:
            raise InputError(f"{stamps.table.source}: the readings cover no whole hour. Download a longer period.")
        stamps = stamps.resampled(pd.DatetimeIndex(values.index))
        values, times, estimated = values.set_axis(stamps.shown.index), stamps.steady, False
        notes.append(_INTERPOLATED)
    ends = running or stamps.ends or _close_at_midnight(stamps)
    length = steps.lengths(times, ends)
    if running:
        values = values.diff()
        values = values.mask(values < 0)  # the meter was reset or exchanged
        changed = stamps.changes().to_numpy()
        length = times.diff().where(~changed & (times.diff() > length), length)
    start = stamps.shown - length if ends else stamps.shown
    frame = pd.DataFrame({"start": start, "end": start + length})
    frame = frame.join(values if running else values.mul(_hours(frame, unit), axis=0))
    frame["estimated"] = estimated
    kept = frame.index[1:] if running else frame.index
    return frame.loc[kept], stamps.at(kept), notes


def _close_at_midnight(stamps: Stamps) -> bool:
    """Whether stamps run from one step after a midnight to a midnight, as the ends of whole days' intervals do."""
    first, last = stamps.shown.iloc[[0, -1]]
    named = set(name_words(stamps.column)) & v.START or stamps.starts
    return not named and last == last.normalize() and first - first.normalize() == stamps.shown.iloc[1] - first


def _rises(values: pd.Series) -> bool:
    """Whether a column called "reading" is a dial, and not each period's use after all."""
    return bool((values.dropna().diff() < 0).sum() <= max(1, len(values) / 5))


def _bills(
    sheet: Sheet, flows: pd.DataFrame, column: str, unit: Unit, dial: bool
) -> tuple[pd.DataFrame, bool, bool, list[Finding]]:
    """Readings of a day or more as periods, whether they were a dial's, whether the starts were inferred, and notes."""
    table, times = sheet.headers.table, sheet.calendar.times(flows.index)
    ordered, daily = flows["use"][times.sort_values(kind="stable").index], usual_step(times) <= DAY + HOUR
    said = set(name_words(column))
    shown = steps.is_running_total(ordered) if daily else _rises_all_year(ordered, times)
    if shown and not daily and not dial and not said & v.RUNNING and not said & v.USE - {"value", "energy"}:
        raise InputError(
            f"{table.source}: the amounts only ever rise, as a meter's running total does. If they are one, name "
            'their column "meter reading". If each is the use of its period, name it "usage".'
        )
    dial = unit.kind != "power" and ((shown and daily) or ((dial or bool(said & v.RUNNING)) and _rises(ordered)))
    if dial and flows["use"].notna().any():
        flows = flows[flows["use"].notna()]
    frame, inferred, notes = sheet.calendar.periods(flows.index, dial)
    values = flows.drop(columns="estimated")
    if dial:
        values = values.apply(_advances, ends=frame["end"])
        if (values["use"] < 0).any():
            problem = "is below the read before it. If the meter was changed or rolled over, give each period's use."
            raise cell_error(table.loc[flows.index], column, values["use"] < 0, problem)
    if unit.kind == "power":
        if not (daily and len(frame) > 2 and re.search(r"\b(avg|average|mean)\b", " ".join(name_words(column)))):
            raise InputError(f"{table.source}: {unit.name} is a demand, not a use. Give the column of kWh.")
        values = values.mul(_hours(frame, unit), axis=0)
    return frame.join(values).assign(estimated=flows["estimated"]), dial, inferred, notes + [_RUNNING] * dial


def _rises_all_year(values: pd.Series, times: pd.Series) -> bool:
    """Whether bills rise unevenly for longer than one season's weather could explain."""
    changes = values.dropna().diff().dropna()
    rising = len(changes) >= 3 and changes.min() >= 0 and changes.max() > 1.2 * changes.min()
    return bool(rising and times.max() - times.min() > 260 * DAY and (changes > 0).mean() > 0.5)


def _advances(dials: pd.Series, ends: pd.Series) -> pd.Series:
    """How far the dial moved since the read before."""
    reads = pd.DataFrame({"end": ends, "dial": dials}).sort_values(["end", "dial"])
    advances = reads["dial"].diff().mask(reads.duplicated()).groupby([reads["end"], reads["dial"]]).transform("first")
    return advances.loc[dials.index]


def _one_a_day(rows: pd.DataFrame) -> pd.DataFrame:
    """Add up deliveries of different amounts on one day."""
    rows = rows.drop_duplicates()
    sums = rows.groupby(["start", "end"], dropna=False)["kwh"].transform("sum", skipna=False)
    return rows.assign(kwh=sums).drop_duplicates(["start", "end"])

"""The meters in a table of bills: a utility's download, a Portfolio Manager export or the user's own spreadsheet."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd

from calibration.bills.headers import Headers
from calibration.bills.meters import CALLED_NET, MAX_METERS, NET_METERED, Meter, Options, Readings
from calibration.bills.periods import Calendar
from calibration.bills.units import KNOWN, Unit, conversion, fuel_in, named_unit, unit_in
from calibration.readers.clocks import HOUR
from calibration.readers.columns import Table, fault, find_column, label, name_words, numbers
from calibration.readers.files import check_limit
from simulators.errors import InputError
from simulators.findings import Finding

MAX_BESIDE = 100
_INFERRED = Finding(
    "bills.starts_inferred", "The file has one date a bill, so each bill was taken to run from one date to the next."
)
_DELIVERED = Finding(
    "bills.deliveries", "Each delivery was taken to fill the tank, and so to cover the days since the one before."
)


def sheet_meters(tables: list[Table], options: Options) -> list[Meter]:
    """The meters of every table that holds bills. If none does, the largest table's fault is raised."""
    sheets, faults = [], []
    for table in tables:
        table.header = replace(table.header, private=True, repeats_allowed=not options.column)
    for headers in (block for table in tables for block in _side_by_side(table)):
        try:
            summed = headers if options.column else _rates_added(headers)
            sheets.append((summed, _use_columns(summed, options)))
        except InputError as error:
            faults.append((headers.table.size, error))
    if not sheets:
        raise max(faults, key=lambda pair: pair[0])[1]
    dated = [(headers, columns) for headers, columns in sheets if headers.roles or headers.named("month")]
    return [meter for sheet in dated or sheets for meter in _meters(*sheet, options)]


def _side_by_side(table: Table) -> list[Headers]:
    """A table as it is, or cut into parts where each meter has its own columns of dates."""
    whole = Headers.of(table)
    roles = list(whole.roles.values())
    cuts = [table.columns.get_loc(name) for name, role in whole.roles.items() if role == roles[0]][1:]
    check_limit(table.source, len(cuts), MAX_BESIDE, "columns of dates")
    parts = [table.iloc[:, left:right] for left, right in pairwise([0, *cuts, None])] if cuts else []
    blocks = [Headers.of(part[part.replace("", None).notna().any(axis=1)]) for part in parts]
    metered = [block for block in blocks if block.use()]
    return metered if len(metered) > 1 else [whole]


def _rates_added(headers: Headers) -> Headers:
    """The table with a last column that totals those of day and night, or of any other rates."""
    if not (rates := headers.rates()):
        return headers
    table = headers.table
    parts = pd.DataFrame({name: numbers(table, name, missing=True) for name in rates}, table.index)
    total = f"Total {headers.fuel(rates[0]) or ''} {named_unit(label(table, rates[0])).name}"
    table = table.assign(**{total: parts.sum(axis=1, min_count=1)})
    added = Finding("bills.rates_added", f"The use at the file's {len(rates)} rates was added up.")
    return replace(Headers.of(table), findings={total: (added,)})


def _use_columns(headers: Headers, options: Options) -> list[str]:
    """One column for each meter that stands beside the others."""
    table = headers.table
    if options.column:
        return [find_column(table, options.column)]
    columns = headers.use() or list(filter(None, [headers.register()])) or headers.only_number()
    check_limit(table.source, len(columns), MAX_BESIDE, "columns of use")
    units = {name: unit_in(label(table, name)) for name in columns}
    # Energy comes before a volume, and a column that states its unit before one that does not.
    columns.sort(key=lambda name: {"energy": 0, "power": 3, None: 2}.get(getattr(units[name], "kind", None), 1))
    kept: list[str] = []
    for name in columns:
        if not any(_restates(headers, name, other) for other in kept):
            kept.append(name)
    if not kept:
        raise InputError(
            f"{table.attrs['source']}: no column of energy use was found. Give each bill a row, and name that column "
            '"usage" or after its unit, such as "kWh" or "therms"; or set column (--column) to its name.'
        )
    if len({headers.fuel(name) for name in kept}) < len(kept):
        places = " and ".join(str(table.columns.get_loc(name) + 1) for name in kept)
        raise InputError(
            f"{table.attrs['source']}: columns {places} could each be the use. Set column (--column) to the name of "
            'one, or add them up in a column named "total usage".'
        )
    return sorted(kept, key=table.columns.get_loc)


def _restates(headers: Headers, name: str, better: str) -> bool:
    """Whether a column is the same meter as a better one, in another unit."""
    table = headers.table
    units = [unit_in(label(table, column)) for column in (name, better)]
    fuels = [headers.fuel(column) for column in (name, better)]
    if fuels[0] and fuels[1]:
        return fuels[0] == fuels[1] and units[0] != units[1]
    if units[0] is None or units[1] is None:
        return units[1] is not None and fuels[0] is None
    if units[0].kind in ("power", "mass") or units[1].kind == "mass":
        return True
    if units[0] == units[1]:
        return False
    # kWh beside ccf is the same gas in Britain, and electricity in America.
    one, other = (
        numbers(table, column, missing=True) * conversion(unit, None, None)[0]
        for column, unit in ((name, units[0]), (better, units[1]))
    )
    return bool(np.nansum(abs(one - other)) <= 0.25 * np.nansum(other))


def _meters(headers: Headers, columns: list[str], options: Options) -> list[Meter]:
    table = headers.table
    if row := headers.second_header():
        raise InputError(
            f"{table.attrs['source']}, row {row}: a second table begins here, with other column names. Move it to a "
            "sheet or a file of its own."
        )
    calendar = Calendar.of(headers, options.date_order)
    names, site = headers.identities()
    fuel = pd.Series(None, table.index, dtype=object)
    for name in headers.fuels():
        fuel = fuel.fillna(_each(table[name], fuel_in))
    if units := headers.units():
        fuel = fuel.fillna(_each(table[units], lambda cell: getattr(unit_in(cell), "fuel", None)))
    keys = (
        table[names + site]
        .ffill()
        .astype(str)
        .apply(lambda cells: cells.str.removesuffix(".0").str.split().str.join(" "))
    )
    numbered = table.groupby([fuel.fillna(""), *(keys[name] for name in keys)], sort=False, dropna=False).ngroup()
    check_limit(table.source, numbered.nunique() * len(columns), MAX_METERS, "meters")
    meters = []
    for rows in numbered.groupby(numbered).groups.values():
        for column in columns:
            kind = (len(columns) > 1 and headers.fuel(column)) or fuel.fillna("")[rows[0]]
            kind = kind or headers.fuel(column) or fuel_in(next(iter(headers.roles), ""))
            read = partial(_read, headers, calendar, rows, column, kind, options, len(columns) > 1)
            meters.append(Meter(kind, read, (*keys.loc[rows[0], names], column), tuple(keys.loc[rows[0], site])))
    return meters


def _each(cells: pd.Series, meaning: Callable[[str], object]) -> pd.Series:
    """Apply a function once to each distinct cell, of which a column of kinds has few."""
    return cells.map({cell: meaning(cell[:100]) for cell in cells.unique()[:MAX_METERS]}).astype(object)


def _read(
    headers: Headers, calendar: Calendar, rows: pd.Index, column: str, fuel: str | None, options: Options, shared: bool
) -> Readings:
    table = headers.table.loc[rows]
    amounts = pd.Series(numbers(table, column, missing=True), rows)
    dial = column == headers.register() and not _falls_often(amounts, calendar.dates.loc[rows].iloc[:, 0])
    if column == headers.register() and (previous := headers.register(previous=True)):
        amounts, dial = (amounts - numbers(table, previous, missing=True)) * _multiplier(headers, table), False
    if (shared or dial) and amounts.notna().any():  # a meter need not be read on every row
        table, amounts = table[amounts.notna()], amounts.dropna()
    frame, stamps, inferred, notes = calendar.periods(table.index, dial)
    notes += headers.findings.get(column, ())
    if dial:
        amounts = _advances(table, column, amounts, frame["end"]) * _multiplier(headers, table)
    elif fuel == "electricity" or (fuel is None and fuel_in(options.fuel or "") in (None, "electricity")):
        amounts, more = _with_generation(headers, table, column, amounts)
        notes += more
    factors, delivered = pd.Series(np.nan, table.index), "delivery" in calendar.columns
    for stated, part in _row_units(headers, table, column, options):
        unit, factors[part], more = options.convert(table.source, stated, fuel)
        notes += more
        delivered |= unit.kind in ("liquid", "mass") or fuel_in(options.fuel or "") in ("oil", "propane", "wood")
        if unit.kind == "power":
            if stamps is None:
                raise InputError(f"{table.attrs['source']}: kW is a demand, not a use. Give the column of kWh.")
            factors[part] *= (frame["end"] - frame["start"])[part] / HOUR
    estimated = pd.Series(False, table.index)
    for name, pattern in headers.flags(fuel if shared else None).items():
        text = table[name].astype(str).str.lower()
        estimated |= text.str.match(pattern) & ~text.str.contains(r"\b(?:not|non)\W?estimat")
    frame = frame.assign(kwh=amounts * factors, estimated=estimated)
    if delivered and inferred:
        frame = _one_a_day(frame)
    if inferred:
        notes.append(_DELIVERED if delivered else _INFERRED)
    return Readings(frame, table.source, tuple(notes), stamps, inferred and not delivered and not dial, unit.name)


def _row_units(headers: Headers, table: Table, column: str, options: Options) -> list[tuple[Unit | None, pd.Series]]:
    """Each unit that the file states, with the rows that are in it."""
    stated, name = unit_in(label(table, column)), headers.units()
    if stated or name is None:
        return [(stated, pd.Series(True, table.index))]
    units = _each(table[name], unit_in)
    if units.isna().all() and options.unit:
        return [(None, units.isna())]
    if units.nunique() == 1:
        units = units.mask(table[name] == "", units.dropna().iloc[0])
    if units.isna().any():
        raise fault(table, name, units.isna(), f"is an unknown or ambiguous unit. Use {KNOWN}.")
    return [(unit, units.map(lambda other, unit=unit: other is unit).astype(bool)) for unit in units.unique()]


def _falls_often(amounts: pd.Series, dates: pd.Series) -> bool:
    """Whether a column called "reading" is each period's use after all."""
    return (amounts.loc[dates.sort_values().index].dropna().diff() < 0).sum() > max(1, len(amounts) / 5)


def _advances(table: Table, column: str, dials: pd.Series, ends: pd.Series) -> pd.Series:
    """How far the dial moved since the read before."""
    reads = pd.DataFrame({"end": ends, "dial": dials}).sort_values(["end", "dial"])
    advances = reads["dial"].diff().mask(reads.duplicated()).groupby([reads["end"], reads["dial"]]).transform("first")
    advances = advances.loc[table.index]
    if (advances < 0).any():
        problem = (
            "is below the read before it. If the meter was changed or rolled over, give each period's use instead."
        )
        raise fault(table, column, advances < 0, problem)
    return advances


def _multiplier(headers: Headers, table: Table) -> np.ndarray | int:
    name = next((name for name, words in headers.words.items() if "multiplier" in words), None)
    return numbers(table, name) if name else 1


def _with_generation(
    headers: Headers, table: Table, column: str, amounts: pd.Series
) -> tuple[pd.Series, list[Finding]]:
    """The building's own use, where a meter also sees what its panels make."""
    export, generation = headers.flow(generated=False), headers.flow(generated=True)
    exported = np.abs(np.nan_to_num(numbers(table, export, missing=True))) if export else np.zeros(len(table))
    net = "net" in name_words(column)
    if generation and (net or export) and table[generation].notna().any():
        used = amounts + np.abs(numbers(table, generation, missing=True)) - (0 if net else exported)
        return used, [
            Finding(
                "bills.generation_added",
                "The building's use was taken as what it imported, less what it exported, plus what it generated.",
            )
        ]
    if export and exported.any():
        raise fault(table, export, exported > 0, f"shows that {NET_METERED}")
    return amounts, [CALLED_NET] if net else []


def _one_a_day(rows: pd.DataFrame) -> pd.DataFrame:
    """Add up deliveries of different amounts on one day."""
    rows = rows.drop_duplicates()
    sums = rows.groupby(["start", "end"], dropna=False)["kwh"].transform("sum", skipna=False)
    return rows.assign(kwh=sums).drop_duplicates(["start", "end"])

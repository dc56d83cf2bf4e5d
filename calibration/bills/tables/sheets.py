"""The meters in a table of bills: a utility's download, a Portfolio Manager export or the user's own spreadsheet."""

from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd

from calibration.bills.flows import ONLY_OUTWARD
from calibration.bills.meters import MAX_METERS, Meter, Options
from calibration.bills.tables import vocabulary as v
from calibration.bills.tables.channels import Sheet, map_cells, read_meter
from calibration.bills.tables.headers import Headers
from calibration.bills.tables.periods import TableDates
from calibration.bills.units import conversion, fuel_in, unit_kind, usual_fuel
from calibration.readers.columns import Table, find_column, numbers
from calibration.readers.files import check_limit
from simulators.errors import InputError
from simulators.findings import Finding

MAX_SIDE_BY_SIDE = 100


def sheet_meters(tables: list[Table], options: Options) -> list[Meter]:
    """The meters of every table that holds bills. If none does, the largest table's error is raised."""
    sheets, errors = [], []
    for table in tables:
        table.header = replace(table.header, private=True, repeats_allowed=not options.column)
    for headers in (block for table in tables for block in _side_by_side(table)):
        try:
            summed = headers if options.column else _rates_added(headers)
            sheets.append((summed, _use_columns(summed, options)))
        except InputError as error:
            errors.append((headers.table.size, error))
    if not sheets:
        raise max(errors, key=lambda pair: pair[0])[1]
    dated = [(headers, columns) for headers, columns in sheets if headers.roles or headers.named("month")]
    return [meter for sheet in dated or sheets for meter in _meters(*sheet, options)]


def _side_by_side(table: Table) -> list[Headers]:
    """A table as it is, or cut into parts where each meter has its own columns of dates."""
    whole = Headers.of(table)
    roles = list(whole.roles.values())
    cuts = [table.columns.get_loc(name) for name, role in whole.roles.items() if role == roles[0]][1:]
    check_limit(table.source, len(cuts), MAX_SIDE_BY_SIDE, "columns of dates")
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
    unit, flow = headers.unit(rates[0]), headers.flow(rates[0])
    total = " ".join(filter(None, ["Total use", headers.fuel(rates[0]), flow, unit.name if unit else ""]))
    table = table.assign(**{total: parts.sum(axis=1, min_count=1)})
    added = Finding("bills.rates_added", f"The use at the file's {len(rates)} rates was added up.")
    return replace(Headers.of(table), findings={total: (added,)})


def _use_columns(headers: Headers, options: Options) -> list[str]:
    """One column for each meter that stands beside the others."""
    table = headers.table
    if options.column:
        return [find_column(table, options.column)]
    columns = headers.use() or list(filter(None, [headers.register()])) or headers.powers() or headers.only_number()
    check_limit(table.source, len(columns), MAX_SIDE_BY_SIDE, "columns of use")
    # Energy comes before a volume, and a column that states its unit before one that does not.
    columns.sort(key=lambda name: {"energy": 0, "power": 3, None: 2}.get(unit_kind(headers.label(name)), 1))
    kept: list[str] = []
    for name in columns:
        if not any(_restates(headers, name, other) for other in kept):
            kept.append(name)
    if not kept and (headers.flows("export") or headers.flows("generation")):
        raise InputError(f"{table.source}: {ONLY_OUTWARD}")
    if not kept:
        raise InputError(
            f"{table.source}: no column of energy use was found. Give each bill a row, and name that column "
            '"usage" or after its unit, such as "kWh" or "therms"; or set column (--column) to its name.'
        )
    if len({headers.fuel(name) for name in kept}) < len(kept):
        places = " and ".join(str(table.columns.get_loc(name) + 1) for name in kept)
        raise InputError(
            f"{table.source}: columns {places} could each be the use. Set column (--column) to the name of "
            'one, or add them up in a column named "total usage".'
        )
    return sorted(kept, key=table.columns.get_loc)


def _restates(headers: Headers, name: str, better: str) -> bool:
    """Whether a column is the same meter as a better one, in another unit."""
    table = headers.table
    units = [headers.unit(column) for column in (name, better)]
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
            f"{table.source}, row {row:.0f}: a second table begins here, with other column names. Move it to a "
            "sheet or a file of its own."
        )
    calendar = TableDates.of(headers, options.date_order)
    names, site = headers.identities()
    kind, fuel, implied = _row_fuels(headers)
    sheet = Sheet(headers, calendar, _row_channels(headers, calendar), len(columns) > 1)
    keys = table[names + site].ffill().astype(str)
    keys = keys.apply(lambda cells: map_cells(cells, lambda cell: " ".join(cell.removesuffix(".0").split())))
    # What a building exports may be listed as a meter of its own, but it belongs with what the building imports.
    outward = map_cells(sheet.channels, v.flow_in).isin(v.OUTWARD) & fuel.isin(["", "electricity"])
    if outward.any() and not outward.all():
        keys = keys.assign(fuel=fuel).mask(outward, axis=0).ffill().bfill()
        fuel = keys.pop("fuel")
    numbered = table.groupby([fuel, *(keys[name] for name in keys)], sort=False, dropna=False).ngroup()
    check_limit(table.source, numbered.nunique() * len(columns), MAX_METERS, "meters")
    meters = []
    for rows in numbered.groupby(numbered).groups.values():
        for column in columns:
            by_row = None if implied[rows[0]] or (sheet.shared and headers.fuel(column)) else fuel[rows[0]]
            named = by_row or headers.named_fuel(column) or fuel_in(next(iter(headers.roles), ""))
            found = named or headers.fuel(column) or fuel[rows[0]] or None
            described = " ".join([kind[rows[0]], column, *table.header.headings.get(column, ())])
            read = partial(read_meter, sheet, rows, column, described, options)
            known_as = (*map(str, keys.loc[rows[0], names]), column)
            meters.append(Meter(found, read, known_as, tuple(keys.loc[rows[0], site]), not named))
    return meters


def _row_fuels(headers: Headers) -> tuple[pd.Series, pd.Series, pd.Series]:
    """The cell that names each row's fuel, that fuel or "", and whether only the row's unit suggests it."""
    table = headers.table
    kind, fuel = pd.Series("", table.index, dtype=object), pd.Series(None, table.index, dtype=object)
    for name in headers.fuel_columns():
        named = map_cells(table[name], fuel_in)
        words = headers.words[name]
        if named.notna().any() and (words & {"fuel", "commodity", "utility"} or {"meter", "type"} <= words):
            # Where some meters are of gas, one of another type is not, whatever its unit.
            other = named.isna() & (table[name] != "") & map_cells(table[name], v.flow_in).isna()
            named = named.mask(other & ~map_cells(table[name], v.names_a_rate).astype(bool), "other")
        kind, fuel = kind.mask(fuel.isna() & named.notna(), table[name]), fuel.fillna(named)
    implied = fuel.isna()
    if units := headers.unit_column():
        fuel = fuel.fillna(map_cells(table[units], usual_fuel))
    return kind, fuel.fillna(""), implied


def _row_channels(headers: Headers, calendar: TableDates) -> pd.Series:
    """What each row measures, from the columns whose cells name flows or rates, such as "Export" or "Night"."""
    table = headers.table
    channels = pd.Series("", table.index, dtype=object)
    for name, cells in headers.categories.items():
        flows, rates = any(map(v.flow_in, cells)), sum(map(v.names_a_rate, cells))
        if not (flows or rates) or headers.words[name] & v.SITE:
            continue
        # A remark may say "received" too, but only a channel gives one period several rows.
        several = table[name].groupby(calendar.period_numbers(table.index)).transform("nunique").gt(1).mean() > 0.2
        if several or (flows and headers.words[name] & v.CHANNEL):
            channels = channels + " " + table[name].str.slice(0, 100).astype(object)
    return channels

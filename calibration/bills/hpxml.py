"""The bills in an HPXML file, or in any table of exact periods."""

from functools import partial
from pathlib import Path

import pandas as pd

from calibration.bills.meters import Meter, Options, Readings
from calibration.bills.units import fuel_in, named_unit
from simulators.errors import InputError
from simulators.findings import Finding


def hpxml_meters(path: str | Path, source: str, options: Options) -> list[Meter]:
    """A meter for each fuel that has bills."""
    from simulators.building.hpxml import read_hpxml

    home = read_hpxml(path)
    if not home.bills:
        raise InputError(f"{source}: this HPXML file holds no bills. Give them in a file of their own.")
    return [
        Meter(fuel_in(fuel), partial(period_readings, table, source, options)) for fuel, table in home.bills.items()
    ]


def period_readings(table: pd.DataFrame, source: str, options: Options, fuel: str | None) -> Readings:
    """The readings in a table of `start`, exclusive `end`, `amount`, `unit` and perhaps `estimated`."""
    fuel = fuel or "energy"
    if table.empty:
        raise InputError(f"{source}: there is no {fuel} bill in it. Give the bills in a file of their own.")
    converted = {name: options.convert(source, named_unit(name), fuel_in(fuel)) for name in table["unit"].unique()}
    notes = [note for *_, more in converted.values() for note in more]
    start, end = (pd.to_datetime(table[name]).dt.round("D") for name in ("start", "end"))
    kwh = table["amount"].astype(float) * table["unit"].map({name: each[1] for name, each in converted.items()})
    rows = pd.DataFrame({"start": start, "end": end, "kwh": kwh, "estimated": table.get("estimated", False)})
    rows, more = _without_instants(rows.dropna(subset=["start", "end"], how="all").drop_duplicates(ignore_index=True))
    unit, net = next(iter(converted.values()))[0].name, options.solar and fuel_in(fuel) == "electricity"
    return Readings(rows, source, (*notes, *more), unit=unit, net=net, fuel=fuel_in(fuel))


def _without_instants(rows: pd.DataFrame) -> tuple[pd.DataFrame, list[Finding]]:
    """Add the use of each bill that lasts no time to the bill that ends then, or else to the one that starts then."""
    instants, rows = rows[rows["start"] == rows["end"]], rows[rows["start"] != rows["end"]]
    rows = rows.assign(start=rows["start"].mask(rows["start"] > rows["end"]))
    for place, day, kwh in zip(instants.index, instants["start"], instants["kwh"].fillna(0), strict=True):
        if touching := [*rows.index[rows["end"] == day], *rows.index[rows["start"] == day]]:
            rows.loc[touching[0], "kwh"] += kwh
        else:
            rows = pd.concat([rows, instants.loc[[place]].assign(start=pd.NaT)])
    text = f"Bills that last no time ({len(instants)}) were added to the bill that they touch, if there is one."
    return rows, [Finding("bills.no_duration", text)] if len(instants) else []

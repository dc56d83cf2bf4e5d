"""Reads a home's bills as they stand in the file."""

import pandas as pd

from simulators.building.hpxml.document import Node
from simulators.building.hpxml.vocabulary import FUELS

COLUMNS = ["start", "end", "amount", "unit", "estimated"]

# In HPXML an MBtu is a million Btu.
_UNITS = {"mbtu": "MMBtu"}


def read_bills(root: Node, building_id: str, only_building: bool) -> dict[str, pd.DataFrame]:
    """For each fuel, its bills' `start`, exclusive `end`, `amount`, `unit` and whether it was `estimated`.

    A missing amount is NaN. Two meters of one fuel that are read on the same days are added up.
    """
    meters: dict[str, list[pd.DataFrame]] = {}
    for consumption in root.all("Consumption"):
        if not only_building and consumption.reference("BuildingID") not in ("", building_id):
            continue
        for node in consumption.all("ConsumptionDetails/ConsumptionInfo"):
            energy = node.one("ConsumptionType/Energy")
            if energy and (details := node.all("ConsumptionDetail")):
                fuel = energy.choice("FuelType", FUELS)
                unit = _UNITS.get(energy.word("UnitofMeasure"), energy.text("UnitofMeasure"))
                rows = [_bill(each, f"{fuel} bill {number}", unit) for number, each in enumerate(details, 1)]
                meters.setdefault(fuel, []).append(_with_exclusive_ends(pd.DataFrame(rows, columns=COLUMNS)))
    return {fuel: _combined(tables) for fuel, tables in meters.items()}


def _bill(detail: Node, where: str, unit: str) -> tuple:
    node = Node(detail.element, where, detail.source)
    amount = node.number("Consumption", float("nan"), low=-1e9)
    estimated = node.word("ReadingType") == "estimate"
    return _time(node, "StartDateTime"), _time(node, "EndDateTime"), amount, unit, estimated


def _time(node: Node, path: str) -> pd.Timestamp:
    """The time on the site's own clock."""
    text = node.text(path)
    time = pd.to_datetime(text, format="ISO8601", errors="coerce")
    if pd.isna(time):
        raise node.error(f"{path} is '{text:.40}'. Give a date and time such as 2024-01-31T00:00:00.")
    return time.tz_localize(None)


def _with_exclusive_ends(bills: pd.DataFrame) -> pd.DataFrame:
    """Some programs end a bill at 23:59:59, and some at the start of its last day. Both become the next midnight."""
    bills = bills.assign(end=bills["end"].dt.round("15min")).sort_values("start", kind="stable", ignore_index=True)
    gaps = bills["start"].shift(-1) - bills["end"]
    day = pd.Timedelta(days=1)
    if (gaps == day).sum() > (gaps == pd.Timedelta(0)).sum():
        bills["end"] = bills["end"].where(gaps == pd.Timedelta(0), bills["end"] + day)
    return bills


def _combined(tables: list[pd.DataFrame]) -> pd.DataFrame:
    first, keys = tables[0], ["start", "end", "unit"]
    if all(table[keys].equals(first[keys]) and not table.equals(first) for table in tables[1:]):
        return first.assign(
            amount=sum(table["amount"] for table in tables),
            estimated=pd.concat([table["estimated"] for table in tables], axis=1).any(axis=1),
        )
    return pd.concat(tables).sort_values("start", kind="stable", ignore_index=True)

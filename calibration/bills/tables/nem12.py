"""NEM12, the Australian market's format for interval meters: a record for each channel (200), then each day (300)."""

import re
from dataclasses import replace

import pandas as pd

from calibration.readers.grids import Grid
from calibration.readers.stamps import time_of_day
from simulators.errors import InputError

_CHANNELS = {"E": "Import", "B": "Export"}
"""By the first letter of the suffix. The other channels are reactive energy, voltage and the like."""
_NAMES = ["NMI", "Date", "Start time", "Channel", "Usage", "Unit", "Quality"]


def is_nem12(grid: Grid) -> bool:
    """Whether a channel's record and a day's stand near the top. Some downloads lack the first record, numbered 100."""
    if grid.cells.shape[1] <= 24:
        return False
    head = grid.cells.iloc[:20, [0, 4]].to_numpy(object)
    channel = any(kind.strip() == "200" and re.fullmatch(r"[A-Za-z]\w", suffix.strip()) for kind, suffix in head)
    return channel and any(kind.strip() == "300" for kind, _ in head)


def nem12_table(grid: Grid) -> Grid:
    """The records as a table with a row for each interval, labelled by the file's row number with a small fraction."""
    rows: dict[float, list[str]] = {}
    site, channel, unit, minutes, day = "", None, "", 30, 0
    for number, (kind, *fields) in zip(grid.cells.index, grid.cells.map(str.strip).to_numpy(object), strict=True):
        if kind == "200":
            site, suffix, unit = fields[0], fields[3].upper(), fields[6]
            channel = f"{_CHANNELS[suffix[0]]} {suffix}" if suffix[:1] in _CHANNELS else None
            if fields[7] not in ("1", "5", "10", "15", "30", "60") or 1440 // int(fields[7]) >= len(fields) - 1:
                raise _damaged(grid, number)
            minutes = int(fields[7])
        elif kind == "300" and channel:
            day, count = number, 1440 // minutes
            if not fields[count + 1][:1].isalpha():
                raise _damaged(grid, number)
            for slot, value in enumerate(fields[1 : count + 1]):
                clock = time_of_day(60 * slot * minutes)
                rows[day + (slot + 1) / 1e4] = [site, fields[0], clock, channel, value, unit, fields[count + 1]]
        elif kind == "400" and channel and fields[0].isdigit() and fields[1].isdigit():
            for slot in range(int(fields[0]), min(int(fields[1]), 1440 // minutes) + 1):
                rows.get(day + slot / 1e4, [""])[-1] = fields[2]
    if not rows:
        raise InputError(f"{grid.source}: this NEM12 file has no channel of energy. Download it again.")
    table = pd.DataFrame.from_dict(rows, orient="index", dtype=str)
    quality = table[6].str.slice(0, 1).str.upper()  # actual, estimated, substituted, final substitute, or null
    table[4], table[6] = table[4].mask(quality == "N", ""), quality.isin(["E", "S"]).map({True: "E", False: "A"})
    return replace(grid, cells=pd.concat([pd.DataFrame([_NAMES], dtype=str), table]))


def _damaged(grid: Grid, row: int) -> InputError:
    return InputError(
        f"{grid.source}, row {row}: the NEM12 record does not fit its interval length. Download it again."
    )

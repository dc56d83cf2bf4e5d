"""A year's bills, draw by draw: the simulator gives the timing of the energy, and the calibration its amount."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from calibration.bills.units import fuel_in
from calibration.economics.tariff import Calendar, Tariff

CHUNK = 200_000
"""Draws × slots priced at a time, which stays in the processor's cache."""


@dataclass(frozen=True, eq=False)
class Profile:
    """One meter's simulated kWh in each slot of a year, a row a run."""

    use: np.ndarray
    generation: np.ndarray


def yearly_bill(
    meter: str,
    tariff: Tariff,
    calendar: Calendar,
    runs: tuple[Profile, Profile],
    like: np.ndarray,
    totals: Mapping[str, np.ndarray],
    scale: np.ndarray,
) -> np.ndarray:
    """(draws,) money a year. A fuel that is not used at all has no standing charge; electricity stays connected.

    Args:
        meter: Its name.
        tariff: Its tariff.
        calendar: The slots of the runs.
        runs: Before and after the measures. For the building as it is, both are the same.
        like: For each draw, the run whose timing it takes.
        totals: Each draw's real kWh: its use `before`, its `use` after, and its `generation` after.
        scale: Each draw's factor on the prices.
    """
    before, after = runs[0].use.clip(0), runs[1].use.clip(0)
    hours = np.diff(calendar.periods, axis=1).astype(float).T
    old = _shares(before, hours / hours.sum())
    size = before.sum(axis=1, keepdims=True)
    left = np.divide(after, size, out=np.zeros_like(after), where=size > 0)
    # A draw saves a little more or less than its run. That falls where the measures act and something is left.
    acts = _shares(np.abs(before - after) * after / np.maximum(np.maximum(before, after), 1e-12), old)
    rest = totals["use"] - totals["before"] * left.sum(axis=1)[like]
    sun = _shares(runs[1].generation, hours / hours.sum()) if totals["generation"].any() else None

    bills = []
    for rows in np.array_split(np.arange(len(like)), min(len(like), 1 + len(like) * hours.size // CHUNK)):
        use = left[like[rows]] * totals["before"][rows, None]
        use += acts[like[rows]] * rest[rows, None]
        np.maximum(use, 0, out=use)
        use *= (totals["use"][rows] / np.maximum(use.sum(axis=1), 1e-300))[:, None]
        generation = None if sun is None else sun[like[rows]] * totals["generation"][rows, None]
        bills.append(tariff.bill(calendar, use, generation, scale[rows]))
    connected = (totals["use"] > 1e-9 * totals["before"]) | (fuel_in(meter) == "electricity")
    return np.concatenate(bills) * connected


def _shares(kwh: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
    total = kwh.sum(axis=1, keepdims=True)
    return np.where(total > 0, kwh / np.where(total > 0, total, 1), otherwise)

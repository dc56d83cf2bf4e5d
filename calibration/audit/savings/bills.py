"""A year's bills, draw by draw: the simulator gives the timing of the energy, and the calibration its amount."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from calibration.audit.savings.emulation import Emulator, spread_out
from calibration.bills.units import fuel_in
from calibration.economics.tariff import Calendar, Tariff

MAX_SLOTS, PRICED_DRAWS = 1000, 48
"""With more slots in a year, as when every hour counts, one run gives the timing, and only so many draws are priced.
The bill is a smooth function of their totals, and is emulated at the rest."""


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
    if len(calendar.periods) > MAX_SLOTS and len(like) > 2 * PRICED_DRAWS and not like.any():
        draws = pd.DataFrame({**totals, "scale": scale})
        at = spread_out(draws, PRICED_DRAWS)
        own = {name: at[name].to_numpy() for name in at}
        bills = yearly_bill(meter, tariff, calendar, runs, like[: len(at)], own, own["scale"])
        return Emulator(at, draws).draw(bills, np.random.default_rng(0))
    before, after = runs[0].use.clip(0), runs[1].use.clip(0)
    hours = np.diff(calendar.periods, axis=1).astype(float).T
    old = _shares(before, hours / hours.sum())
    size = before.sum(axis=1, keepdims=True)
    left = np.divide(after, size, out=np.zeros_like(after), where=size > 0)
    # A draw saves a little more or less than its run. That falls where the measures act and something is left.
    acts = _shares(np.abs(before - after) * after / np.maximum(np.maximum(before, after), 1e-12), old)
    rest = totals["use"] - totals["before"] * left.sum(axis=1)[like]
    sun = _shares(runs[1].generation, hours / hours.sum()) if totals["generation"].any() else None

    use = (left[like] * totals["before"][:, None] + acts[like] * rest[:, None]).clip(0)
    use *= (totals["use"] / np.maximum(use.sum(axis=1), 1e-300))[:, None]
    generation = None if sun is None else sun[like] * totals["generation"][:, None]
    connected = (totals["use"] > 1e-9 * totals["before"]) | (fuel_in(meter) == "electricity")
    return tariff.bill(calendar, use, generation, scale) * connected


def _shares(kwh: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
    total = kwh.sum(axis=1, keepdims=True)
    return np.where(total > 0, kwh / np.where(total > 0, total, 1), otherwise)

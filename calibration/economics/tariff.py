"""What a year of energy costs under a tariff, for many draws at once.

The rules are those of NREL's System Advisor Model (PySAM's `Utilityrate5`), against which they are tested. Bills are by
calendar month, and hours are in the site's standard time.
"""

from dataclasses import dataclass, field
from typing import Literal, Self

import numpy as np
import pandas as pd

type Metering = Literal["net metering", "net billing", "sell all"]
"""Exports offset later use kWh for kWh; or each hour's export is sold; or all generation is sold."""

DAYS = np.array([31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31])
WEEK = (12, 2, 24)
"""The shape of a schedule: month, weekday or weekend, hour."""


@dataclass(frozen=True, eq=False)
class Rates:
    """Prices in tiers, for each period of a schedule.

    Attributes:
        schedule: The period in force, shaped as `WEEK`.
        limits: (12, periods, tiers) upper end of each tier in each month, in kWh or kW. The last is infinite.
        prices: (12, periods, tiers) money per kWh or kW.
    """

    schedule: np.ndarray
    limits: np.ndarray
    prices: np.ndarray

    @classmethod
    def of(cls, schedule: np.ndarray | int, periods: list[list[tuple[float | np.ndarray, float]]]) -> Self:
        """From each period's tiers, as (limit, price). A limit may be one for each month."""
        shape = 12, len(periods), max(map(len, periods))
        limits, prices = np.full(shape, np.inf), np.zeros(shape)
        for period, tiers in enumerate(periods):
            for tier, (limit, price) in enumerate(tiers):
                limits[:, period, tier] = limit if tier < len(tiers) - 1 else np.inf
                prices[:, period, tier:] = price
        return cls(np.broadcast_to(schedule, WEEK), limits, prices)

    def charge(self, amounts: np.ndarray) -> np.ndarray:
        """The charge for (draws, 12, periods) amounts, each taken through its period's tiers."""
        filled = np.minimum(amounts[..., None], self.limits)
        return (np.diff(filled, prepend=0) * self.prices).sum(axis=-1)

    def groups(self, calendar: "Calendar") -> np.ndarray:
        """For each slot, its place among the (12, periods)."""
        return calendar.month * self.prices.shape[1] + self.schedule[calendar.month, calendar.weekend, calendar.hour]


@dataclass(frozen=True, eq=False)
class Calendar:
    """A year cut into slots.

    Attributes:
        periods: (slots, 2) starts and exclusive ends, as a simulator takes them.
        month: Of each slot's start, from 0.
        weekend: 1 if it starts on a Saturday or a Sunday.
        hour: Of its start.
    """

    periods: np.ndarray
    month: np.ndarray
    weekend: np.ndarray
    hour: np.ndarray

    @classmethod
    def of(cls, starts: pd.DatetimeIndex, end: pd.Timestamp) -> Self:
        """Slots that follow one another."""
        edges = np.append(starts.to_numpy("M8[s]"), np.datetime64(end, "s"))
        weekend = (starts.day_of_week >= 5).astype(int)
        return cls(
            np.column_stack([edges[:-1], edges[1:]]), starts.month.to_numpy() - 1, weekend, starts.hour.to_numpy()
        )


@dataclass(frozen=True, eq=False)
class Tariff:
    """The price of one meter's energy.

    Attributes:
        energy: Money per kWh. The month's whole use fills the tiers, and each period takes its share of each.
        demand: Charges on the highest hourly kW of each month and period. They add up.
        fixed: The standing charge of each month.
        minimum: The least that each month's bill can be.
        yearly_minimum: The least that a year's bills can be.
        metering: What is done with exports.
        export: Money per kWh sold, by period of `energy`. Under net metering it is paid for the year's surplus.
        true_up: The month, from 1, at whose end net metering's surplus is settled.
        name: What the utility calls it.
    """

    energy: Rates
    demand: tuple[Rates, ...] = ()
    fixed: np.ndarray = field(default_factory=lambda: np.zeros(12))
    minimum: np.ndarray = field(default_factory=lambda: np.zeros(12))
    yearly_minimum: float = 0.0
    metering: Metering = "net metering"
    export: np.ndarray | float = 0.0
    true_up: int = 12
    name: str = ""

    @classmethod
    def flat(cls, price: float) -> Self:
        """One price a kWh, and nothing else."""
        return cls(Rates.of(0, [[(np.inf, price)]]))

    @property
    def prices(self) -> np.ndarray:
        """Every distinct price of a kWh that is ever in force, in rising order."""
        return np.unique(self.energy.prices[np.arange(12)[:, None, None], self.energy.schedule])

    @property
    def mean_price(self) -> float:
        """The price of a kWh, averaged over the hours of a year and over the tiers."""
        hourly = self.energy.prices[np.arange(12)[:, None, None], self.energy.schedule].mean(axis=(0, 2, 3))
        return float(np.average(hourly, weights=[5, 2]))

    @property
    def by_the_hour(self) -> bool:
        """Whether it matters when, within a month, energy is used."""
        return bool(self.demand or (self.energy.schedule != self.energy.schedule[:, :1, :1]).any())

    def calendar(self, start: pd.Timestamp, end: pd.Timestamp, *, generates: bool = False) -> Calendar:
        """The fewest slots in which a year's energy must be known to price it: from one to one an hour."""
        hours = pd.date_range(start, end, freq="h", inclusive="left")
        hourly = Calendar.of(hours, end)
        if self.demand or (generates and self.metering == "net billing"):
            return hourly
        if len(self.prices) == 1 and not (generates or self.minimum.any()):
            return Calendar.of(hours[:1], end)
        return Calendar.of(hours[np.diff(self.energy.groups(hourly), prepend=-1) != 0], end)

    def bill(
        self, calendar: Calendar, use: np.ndarray, generation: np.ndarray | None = None, scale: np.ndarray | float = 1.0
    ) -> np.ndarray:
        """(draws,) money a year.

        Args:
            calendar: From `calendar`.
            use: (draws, slots) kWh used.
            generation: (draws, slots) kWh generated, if any.
            scale: (draws,) factor on the prices of energy and demand.
        """
        bought, credit = self._bought(calendar, use, generation)
        total = bought.sum(axis=2, keepdims=True)
        shares = bought / np.where(total > 0, total, 1)
        charges = (shares * self.energy.charge(np.broadcast_to(total, bought.shape))).sum(axis=2)
        if self.demand:
            drawn = use if generation is None or self.metering == "sell all" else use - generation
            for rates in self.demand:
                charges += rates.charge(_grouped(np.maximum, drawn, rates, calendar).clip(0)).sum(axis=2)
        monthly = np.reshape(scale, (-1, 1)) * charges + self.fixed
        if self.metering == "net metering":  # the surplus is paid out, whatever the minimum
            return np.maximum(np.maximum(monthly, self.minimum).sum(axis=1), self.yearly_minimum) - credit.sum(axis=1)
        yearly = np.maximum(monthly - credit, np.where(self.minimum > 0, self.minimum, -np.inf)).sum(axis=1)
        return np.maximum(yearly, self.yearly_minimum or -np.inf)

    def _bought(
        self, calendar: Calendar, use: np.ndarray, generation: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """(draws, 12, periods) kWh to be paid for, and (draws, 12) money earned by exports."""

        def summed(kwh: np.ndarray) -> np.ndarray:
            return _grouped(np.add, kwh, self.energy, calendar)

        if generation is None:
            return summed(use), np.zeros((len(use), 12))
        if self.metering == "sell all":
            bought, sold = summed(use), summed(generation)
        elif self.metering == "net billing":
            net = use - generation
            bought = summed(net.clip(0))
            sold = bought - summed(net)
        else:
            bought, sold = self._carried_over(summed(use - generation))
        return bought, (sold * self.export).sum(axis=2)

    def _carried_over(self, net: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Net metering: a period's surplus offsets the next month's use at the same time of day, until the true-up."""
        bought, sold, carried = np.zeros_like(net), np.zeros_like(net), np.zeros_like(net[:, 0])
        hours = self.energy.schedule.reshape(12, -1)
        for month in (self.true_up + np.arange(12)) % 12:
            due = net[:, month] - carried
            bought[:, month], surplus = due.clip(0), (-due).clip(0)
            carried = np.zeros_like(carried)
            for period, first_hour in zip(*np.unique(hours[month], return_index=True), strict=True):
                carried[:, hours[(month + 1) % 12, first_hour]] += surplus[:, period]
        sold[:, self.true_up - 1] = surplus
        return bought, sold


def _grouped(combine: np.ufunc, kwh: np.ndarray, rates: Rates, calendar: Calendar) -> np.ndarray:
    """(draws, 12, periods) sums or peaks of (draws, slots) values."""
    groups = rates.groups(calendar)
    runs = np.flatnonzero(np.diff(groups, prepend=-1))
    order = np.argsort(groups[runs], kind="stable")
    present, starts = np.unique(groups[runs][order], return_index=True)
    found = np.zeros((len(kwh), 12 * rates.prices.shape[1]))
    found[:, present] = combine.reduceat(combine.reduceat(kwh, runs, axis=1)[:, order], starts, axis=1)
    return found.reshape(len(kwh), 12, -1)

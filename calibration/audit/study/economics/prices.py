"""A meter's price or tariff, as a study gives it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from calibration.audit.study.values import Amount, File, LowerCase, Number, Positive, Table, read_number
from calibration.bills.units import fuel_in, kwh_per, named_unit
from calibration.economics.tariff import DAYS, WEEK, Metering, Rates, Tariff
from calibration.economics.urdb import read_urdb
from simulators.errors import InputError
from simulators.parameters import Parameter, centre
from simulators.priors import Prior
from simulators.units import Quantity, Unit

PRICES = {"gas": 14.77, "electricity": 46.89, "oil": 27.14, "propane": 27.25, "wood": 11.93}
"""Dollars a million Btu."""
DOLLARS = ("$", "USD", "US$")
_EIA = "US residential average in 2023 (EIA State Energy Data System)"
_PRICE = re.compile(r"([^\d.+-]*?)\s*(\d+\.?\d*|\.\d+)\s*([^\d,]*?)\s*(?:/|\bper\b)\s*(.+)", re.IGNORECASE)
_CENTS = ("¢", "c", "ct", "cent", "cents", "p", "pence")

Month = Annotated[int, Field(ge=1, le=12)]
Price = Amount | str


class TierTable(Table):
    """A block of a month's use."""

    up_to: Positive | None = None
    """Where it ends, in `price_unit`. The last has no end."""
    price: Price


class _EnergyKeys(Table):
    price: Price | None = None
    """Money per kWh, or per `price_unit`."""
    tiers: Annotated[list[TierTable], Field(max_length=20)] = []
    """Prices by the month's use."""
    demand: Amount = 0.0
    """Money per kW of the month's highest hour."""

    @model_validator(mode="after")
    def _tiers_rise(self) -> Self:
        ends = [tier.up_to or np.inf for tier in self.tiers]
        if self.tiers and self.price is not None:
            raise ValueError("give price or tiers, not both")
        if ends and (ends[-1] < np.inf or ends != sorted(set(ends))):
            raise ValueError("give every tier but the last an up_to, in rising order, and the last none")
        return self


class PeriodTable(_EnergyKeys):
    """A season or a time of day with prices of its own."""

    months: list[Month] = list(range(1, 13))
    """Each month, from 1."""
    days: Annotated[Literal["all", "weekdays", "weekends"], LowerCase] = "all"
    hours: Annotated[list[Annotated[int, Field(ge=0, le=24)]], Field(min_length=2, max_length=2)] = [0, 24]
    """[from, to]: [16, 21] is 4 pm to 9 pm, and [23, 6] is overnight."""

    @model_validator(mode="after")
    def _has_effect(self) -> Self:
        if not (self.when.any() and (self.price is not None or self.tiers or self.demand)):
            raise ValueError("a period needs at least one month and one hour, and a price, tiers or demand")
        return self

    @property
    def when(self) -> np.ndarray:
        """Whether it is in force, shaped as `WEEK`."""
        (first, last), hour = self.hours, np.arange(24)
        hours = (hour >= first) & (hour < last) if first <= last else (hour >= first) | (hour < last)
        days = np.array([self.days != "weekends", self.days != "weekdays"])
        return np.isin(np.arange(1, 13), self.months)[:, None, None] & days[:, None] & hours


class TariffTable(_EnergyKeys):
    """A tariff. Sums are by the month, and prices in the meter's `price_unit`."""

    file: File | None = None
    """JSON from the Utility Rate Database."""
    fixed: Amount = 0.0
    """The standing charge of a month."""
    fixed_per_day: Amount = 0.0
    minimum: Amount = 0.0
    """The least that a month's bill can be."""
    periods: Annotated[list[PeriodTable], Field(max_length=50)] = []
    """Seasons and times of use. Where they overlap, the later one holds."""
    export: Price | None = None
    """What exported energy earns."""
    metering: Annotated[Metering | None, LowerCase] = None
    """By default net billing if `export` is given, and otherwise net metering."""
    true_up: Month = 12
    """The month at whose end net metering's surplus is settled."""
    scale: Number = 1.0
    """A factor on the prices of energy and demand: a number or a prior."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.file and (both := self.model_fields_set - {"file", "export", "metering", "true_up", "scale"}):
            raise ValueError(f"the file gives the prices, so leave out {min(both)}")
        return self


class PriceKeys(Table):
    """The keys of a meter that say what its energy costs and emits."""

    unit: str | None = None
    """The unit of use, if the file has none."""
    calorific_value: Positive | None = None
    """The kWh in one unit of volume or mass."""
    price: Number | None = None
    """Money per kWh or per `price_unit`, text such as "1.20 $/therm", or a prior."""
    price_unit: str | None = None
    tariff: Annotated[
        TariffTable | None,
        BeforeValidator(
            lambda raw: raw if raw is None or isinstance(raw, Mapping) else {"file": raw},
            json_schema_input_type=str | TariffTable,
        ),
    ] = None
    """A file from the Utility Rate Database, or a table."""
    co2: Amount | None = None
    """kg per kWh."""


@dataclass(frozen=True, eq=False)
class MeterPrice:
    """What one meter's energy costs.

    Attributes:
        tariff: At the middle of any prior.
        scale: A factor on its prices of energy and demand.
        source: Where the price comes from, if it was assumed.
    """

    tariff: Tariff
    scale: float | Prior = 1.0
    source: str = ""


def read_price(meter: str, keys: PriceKeys, currency: str, folder: Path) -> MeterPrice | None:
    """A meter's tariff, or its one price as a tariff. None if it has neither, and no default."""
    table, units = keys.tariff or TariffTable(), _PricePerKwh.of(meter, keys)
    priced = table.file or table.price is not None or table.tiers
    if priced and keys.price is not None:
        raise InputError("the tariff has its own prices. Leave out price; to make them uncertain, give tariff.scale.")
    scale, source = read_number(table.scale, Parameter(low=0)), ""
    price: float | None = None
    if keys.price is not None:
        if scale != 1:
            raise InputError("tariff.scale is for a tariff with its own prices. Give price as a prior instead.")
        given = read_number(keys.price, Parameter(quantity=units, low=0))
        price = float(centre(given))
        scale = given.rescaled(1 / price, 0.0) if isinstance(given, Prior) else 1.0
    elif not priced and not any(period.price is not None or period.tiers for period in table.periods):
        if (fuel := fuel_in(meter)) in PRICES and currency in DOLLARS:
            price, source = PRICES[fuel] / kwh_per("MMBtu"), _EIA
        elif keys.tariff is None:
            return None
    if table.file and fuel_in(meter) not in ("electricity", None):
        raise InputError("the Utility Rate Database holds electricity tariffs. Write this one as a table.")
    tariff = read_urdb(folder / table.file) if table.file else _tariff(table, price, units)
    if table.export is not None:
        metering = tariff.metering if table.file else "net billing"
        tariff = replace(tariff, export=units.parse(table.export), metering=metering)
    tariff = replace(tariff, metering=table.metering or tariff.metering, true_up=table.true_up)
    return MeterPrice(tariff, scale, source)


@dataclass(frozen=True, kw_only=True)
class _PricePerKwh(Quantity):
    """A price on one meter. A bare number is per `price_unit`, and text names its own unit."""

    meter: str
    keys: PriceKeys

    @classmethod
    def of(cls, meter: str, keys: PriceKeys) -> Self:
        return cls(Unit("", 1 / _kwh_in(keys.price_unit or "kWh", meter, keys)), meter=meter, keys=keys)

    def split(self, text: str) -> tuple[float, Unit]:
        if not (found := _PRICE.fullmatch(text.strip())):
            raise InputError(f'{text!r:.60} is not a price. Give a number without quotes, or such as "1.20 $/therm".')
        before, number, after, unit = found.groups()
        money = 0.01 if (before + after).lower() in _CENTS else 1
        return float(number), Unit("", money / _kwh_in(unit, self.meter, self.keys))


def _kwh_in(unit: str, meter: str, keys: PriceKeys) -> float:
    """The kWh in a unit. The meter's calorific value is for the unit of its bills, and scales to others like it."""
    if keys.calorific_value is not None:
        wanted, billed = named_unit(unit), named_unit(keys.unit or unit)
        if billed.kind == wanted.kind:
            return kwh_per(unit, meter, keys.calorific_value * wanted.size / billed.size)
        if billed.kind == "energy":  # it can then only be meant for the price's unit
            return kwh_per(unit, meter, keys.calorific_value)
    return kwh_per(unit, meter)


def _tariff(table: TariffTable, price: float | None, units: Quantity) -> Tariff:
    def tiers(keys: _EnergyKeys) -> list[tuple[float | np.ndarray, float]]:
        if keys.price is not None:
            return [(np.inf, units.parse(keys.price))]
        return [((tier.up_to or np.inf) / units.si.size, units.parse(tier.price)) for tier in keys.tiers]

    periods, schedule = [tiers(table) or [(np.inf, np.nan if price is None else price)]], np.zeros(WEEK, int)
    demand = [Rates.of(0, [[(np.inf, table.demand)]])] if table.demand else []
    for period in table.periods:
        if own := tiers(period):
            schedule[period.when] = len(periods)
            periods.append(own)
        if period.demand:
            demand.append(Rates.of(period.when.astype(int), [[(np.inf, 0.0)], [(np.inf, period.demand)]]))
    if np.isnan(periods[0][0][1]):
        if not schedule.all():
            raise InputError("the tariff leaves some hours with no price. Give it a price or tiers of its own.")
        periods[0] = periods[1]
    fixed = table.fixed + table.fixed_per_day * DAYS
    return Tariff(Rates.of(schedule, periods), tuple(demand), fixed, np.full(12, table.minimum))

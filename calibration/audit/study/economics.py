"""Prices, emission factors and discounting: their keys in a study, and their defaults."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field, StringConstraints

from calibration.audit.study.values import Amount, Number, Positive, Table
from calibration.bills.units import fuel_in, kwh_per
from simulators.parameters import Parameter
from simulators.units import own_unit

LIFE = 20.0
"""Years over which a measure is valued, unless the study says otherwise."""
_EIA = "US residential average in 2023 (EIA State Energy Data System)"
_EPA = "Burning the fuel, at its higher heating value (US EPA factors, 40 CFR 98 Table C-1)"
# Dollars a million Btu.
PRICES = {"gas": 14.77, "electricity": 46.89, "oil": 27.14, "propane": 27.25, "wood": 11.93}
# kg a million Btu; the grid's 823.1 lb/MWh is 109.4.
CO2 = {
    "gas": (53.06, _EPA),
    "oil": (73.96, _EPA),
    "propane": (62.87, _EPA),
    "electricity": (109.4, "US grid average in 2022 (EPA eGRID)"),
}
DOLLARS = ("$", "USD", "US$")
RATES = {
    "discount_rate": (
        0.03,
        "Real discount rate",
        "a year",
        "The real rate of the US Federal Energy Management Program",
    ),
    "escalation": (0.0, "Real rise of energy prices", "a year", "Prices keep pace with inflation"),
    "life": (LIFE, "Life of a measure that states none", "years", "A round figure between equipment and insulation"),
}


Rate = Annotated[float, Field(gt=-0.5, lt=0.5, strict=True)]
Life = Annotated[float, Field(gt=0, le=100, strict=True)]


class PriceKeys(Table):
    """The keys of a meter that say what its energy costs and emits."""

    unit: str | None = None
    """The unit of use, if the file has none."""
    calorific_value: Positive | None = None
    """The kWh in one unit of volume or mass."""
    price: Amount | None = None
    """Money per kWh, or per `price_unit`."""
    price_unit: str | None = None
    co2: Amount | None = None
    """kg per kWh."""


class CostKeys(Table):
    """The keys of a measure that say how it is valued."""

    cost: Number | None = None
    life: Life | None = None
    """Years."""
    package: bool = True
    """False keeps it out of the package."""


class EconomicsTable(Table):
    """How savings are valued."""

    currency: Annotated[str, StringConstraints(strip_whitespace=True, max_length=8)] = "$"
    discount_rate: Rate | None = None
    escalation: Rate | None = None
    life: Life | None = None


@dataclass(frozen=True)
class Economics:
    """What energy costs and emits.

    Attributes:
        prices: Money per kWh, by meter. A meter with no known price is absent.
        co2: kg per kWh, by meter. Likewise.
        discount_rate: Real, a year.
        escalation: Real yearly rise of energy prices.
        currency: The symbol or code to show.
    """

    prices: Mapping[str, float]
    co2: Mapping[str, float]
    discount_rate: float
    escalation: float
    currency: str


def read_economics(
    table: EconomicsTable, bills: Mapping[str, PriceKeys], meters: Iterable[str]
) -> tuple[Economics, dict[str, Parameter]]:
    """The figures for every meter in play, and the list of them with the source of each default."""
    given = table.model_dump(exclude_none=True)
    rates = {key: given.get(key, default) for key, (default, *_) in RATES.items()}
    settings = {
        f"economics.{key}": Parameter(rates[key], label, own_unit(unit), source="" if key in given else source)
        for key, (_, label, unit, source) in RATES.items()
    }
    prices, co2 = {}, {}
    mmbtu = kwh_per("MMBtu")
    for name in meters:
        meter = bills.get(name, PriceKeys())
        fuel = fuel_in(name)
        price_source = co2_source = ""
        if meter.price is not None:
            prices[name] = meter.price / kwh_per(meter.price_unit or "kWh", name, _calorific(meter))
        elif fuel in PRICES and table.currency in DOLLARS:
            prices[name], price_source = PRICES[fuel] / mmbtu, _EIA
        if meter.co2 is not None:
            co2[name] = meter.co2
        elif fuel in CO2:
            co2[name], co2_source = CO2[fuel][0] / mmbtu, CO2[fuel][1]
        for key, known, label, unit, source in (
            (f"bills.{name}.price", prices, f"Price of {name}", f"{table.currency}/kWh", price_source),
            (f"bills.{name}.co2", co2, f"CO₂ from {name}", "kg/kWh", co2_source),
        ):
            if name in known:
                settings[key] = Parameter(known[name], label, own_unit(unit), source=source)
    return Economics(prices, co2, rates["discount_rate"], rates["escalation"], table.currency), settings


def _calorific(meter: PriceKeys) -> float | None:
    """The meter's own calorific value, unless it is for another unit than the price."""
    return meter.calorific_value if meter.unit in (None, meter.price_unit) else None

"""Prices, emission factors and discounting, for every meter in play, with their defaults."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from calibration.audit.study.economics.prices import MeterPrice, PriceKeys, read_price
from calibration.audit.study.economics.tables import LIFE, MAX_RATE, Aim, EconomicsTable
from calibration.audit.study.errors import Errors
from calibration.audit.study.values import read_number
from calibration.bills.units import fuel_in, kwh_per
from calibration.economics.rebates import Rebate
from calibration.economics.tariff import Tariff
from calibration.words import listed
from simulators.findings import Finding
from simulators.parameters import Parameter, centre
from simulators.priors import Prior
from simulators.units import RATIO, own_unit

_EPA = "Burning the fuel, at its higher heating value (US EPA factors, 40 CFR 98 Table C-1)"
CO2 = {
    "gas": (53.06, _EPA),
    "oil": (73.96, _EPA),
    "propane": (62.87, _EPA),
    "electricity": (109.4, "US grid average in 2022 (EPA eGRID)"),
}
"""kg a million Btu; the grid's 823.1 lb/MWh is 109.4."""
RATES = {
    "discount_rate": (0.03, "Real discount rate", "a year", "The US Federal Energy Management Program's real rate"),
    "escalation": (0.0, "Real rise of energy prices", "a year", "Prices keep pace with inflation"),
    "life": (LIFE, "Life of a measure that states none", "years", "A round figure between equipment and insulation"),
}
MAX_PRICE_SPREAD = 20
"""No tier, period or export price is more than this many times the lowest price. Cents for dollars are a hundred."""


@dataclass(frozen=True)
class Economics:
    """What energy costs and emits, and what the client wants: the figures that a result keeps.

    Attributes:
        prices: Money per kWh, by meter; for a tariff its mean, and for a prior its median. A meter with none is absent.
        co2: kg per kWh, by meter. Likewise.
        discount_rate: Real, a year.
        escalation: Real yearly rise of energy prices; the median of a prior.
        currency: The symbol or code to show.
        budget: The most that the best package may cost, after rebates.
        aim: What the best package has most of.
        tariffs: For each meter with more than one plain price, its tariff in words.
        uncertain: The meters whose prices are priors, and "escalation" if it is one.
    """

    prices: Mapping[str, float]
    co2: Mapping[str, float]
    discount_rate: float
    escalation: float
    currency: str
    budget: float | None = None
    aim: Aim = "money"
    tariffs: Mapping[str, str] = field(default_factory=dict)
    uncertain: list[str] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Pricing:
    """The rules by which savings are priced.

    Attributes:
        meters: Each priced meter's tariff.
        escalation: Real yearly rise of energy prices.
        rebates: On the whole job.
        model_error: For measures that state none, in place of the simulator's own.
    """

    meters: Mapping[str, MeterPrice]
    escalation: float | Prior
    rebates: tuple[Rebate, ...]
    model_error: float | None


def read_economics(
    table: EconomicsTable, bills: Mapping[str, PriceKeys], meters: Sequence[str], folder: Path, errors: Errors
) -> tuple[Economics, Pricing, dict[str, Parameter]]:
    """The figures and rules for every meter in play, and the list of them with the source of each default."""
    given = {key: value for key in RATES if (value := getattr(table, key)) is not None}
    with errors.at("economics.escalation"):
        if "escalation" in given:
            rise = given.pop("escalation")
            given["escalation"] = read_number(rise, Parameter(quantity=RATIO, low=-MAX_RATE, high=MAX_RATE))
    rates = {key: given.get(key, default) for key, (default, *_) in RATES.items()}
    inputs = {
        f"economics.{key}": Parameter(rates[key], label, own_unit(unit), source="" if key in given else source)
        for key, (_, label, unit, source) in RATES.items()
    }
    prices, co2, words = dict[str, MeterPrice](), {}, {}
    for name in meters:
        keys, key = bills.get(name, PriceKeys()), f"bills.{name}"
        with errors.at(f"{key}.{'tariff' if keys.tariff else 'price'}"):
            if price := read_price(name, keys, table.currency, folder):
                prices[name], mean = price, price.tariff.mean_price
                value = price.scale.rescaled(mean, 0.0) if isinstance(price.scale, Prior) else price.scale * mean
                label = f"{'Mean price' if len(price.tariff.prices) > 1 else 'Price'} of {name}"
                inputs[f"{key}.price"] = Parameter(value, label, own_unit(f"{table.currency}/kWh"), source=price.source)
            if price and keys.tariff:
                words[name] = _describe(price.tariff, table.currency)
                inputs[f"{key}.tariff"] = Parameter(words[name], f"Tariff of {name}")
                _check_spread(price.tariff, f"{key}.tariff", bool(keys.tariff.file), errors)
        if name not in prices:
            text = f"There is no price for {name}, so money is not stated where its use changes. Set {key}.price."
            errors.findings.append(Finding("economics.no_price", text, subject=name))
        factor, source = CO2.get(fuel_in(name) or "", (0.0, ""))
        if keys.co2 is not None or factor:
            co2[name], source = (factor / kwh_per("MMBtu"), source) if keys.co2 is None else (keys.co2, "")
            inputs[f"{key}.co2"] = Parameter(co2[name], f"CO₂ from {name}", own_unit("kg/kWh"), source=source)
    for name in (name for name in bills if name not in meters):
        text = f"Nothing uses {name}, so its price plays no part."
        errors.findings.append(Finding("economics.unused", text, subject=name))
    scales = {name: price.scale for name, price in prices.items()} | {"escalation": rates["escalation"]}
    economics = Economics(
        {name: float(centre(inputs[f"bills.{name}.price"].value)) for name in prices},
        co2,
        rates["discount_rate"],
        float(centre(rates["escalation"])),
        table.currency,
        table.budget,
        table.aim,
        words,
        [name for name, value in scales.items() if isinstance(value, Prior)],
    )
    rebates = tuple(rebate.rule for rebate in table.rebate)
    return economics, Pricing(prices, rates["escalation"], rebates, table.model_error), inputs


def _check_spread(tariff: Tariff, key: str, from_file: bool, errors: Errors) -> None:
    prices = tariff.prices[tariff.prices > 0]
    highest = max(np.max(tariff.export), 0 if from_file else prices.max(initial=0))
    if len(prices) and highest > MAX_PRICE_SPREAD * prices[0]:
        cause = f"one price is {highest / prices[0]:.0f} times another. If it is in cents, divide it by 100."
        errors.slip(key, cause)


def _describe(tariff: Tariff, currency: str) -> str:
    schedule = tariff.energy.schedule
    parts = {
        f"a standing charge of {currency}{tariff.fixed.mean():,.2f} a month": tariff.fixed.any(),
        "tiers": np.isfinite(tariff.energy.limits).any(),
        "prices by season": (schedule != schedule[0]).any(),
        "prices by time of day": (schedule != schedule[:, :1, :1]).any(),
        "demand charges": tariff.demand,
        "a minimum bill": tariff.minimum.any() or tariff.yearly_minimum,
    }
    features = listed(words for words, has in parts.items() if has) or "one price"
    return f"{f'“{tariff.name}”' if tariff.name else 'a tariff'} with {features}"

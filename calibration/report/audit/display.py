"""Energy, money and the rest in the units that an audit's reader uses."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from calibration.audit.result import Audit
from calibration.audit.result.energy_units import energy_unit
from calibration.report.bars import Row
from calibration.report.document import Key
from calibration.report.numbers import cell, estimate, prefixed
from calibration.storage import quantiles
from calibration.words import MISSING, number

_BTU_AN_HOUR, _POUNDS = 3.412142, 2.204623  # in a watt, in a kilogram


@dataclass(frozen=True)
class Unit:
    """A unit to show figures in.

    Attributes:
        name: Follows the number.
        factor: Multiplies the stored value.
        prefix: Precedes the number, as a currency does.
        whole: Whether fractions are left out.
    """

    name: str = ""
    factor: float = 1.0
    prefix: str = ""
    whole: bool = False

    def estimate(self, draws: ArrayLike) -> tuple[str, str]:
        """The median and the 90% range."""
        return estimate(self.factor * np.asarray(draws), self.name, prefix=self.prefix, whole=self.whole)

    def cell(self, draws: ArrayLike | None) -> str:
        """The median above its range, or a dash for what is not known."""
        return MISSING if draws is None else cell(self.estimate(draws))

    def key(self, label: str, draws: ArrayLike) -> Key:
        """As a headline number."""
        median, between = self.estimate(draws)
        return Key(label, median, between and f"likely {between} {self.name.strip('%')}".strip())

    def about(self, value: float) -> str:
        """One figure with no range, to two digits or, from ten thousand, three."""
        value *= self.factor
        text = number(value, decimals=0) if self.whole and abs(value) < 10 else number(value, 2 + (abs(value) >= 1e4))
        return text if text == MISSING else prefixed(text, self.prefix) + f"\u00a0{self.name}" * bool(self.name)

    def row(self, name: str, draws: ArrayLike, target: float | None = None, value: str = "") -> Row:
        """As a bar. Its `value` in words is by default the median."""
        percentiles = [self.factor * each for each in quantiles(draws)]
        return Row(name, value or self.estimate(draws)[0], percentiles, target and self.factor * target)

    def exact(self, *values: float) -> list[str]:
        """Values with the digits that a bill gives, and no unit."""
        decimals = 0 if self.factor * max(values) >= 100 else 1
        return [number(self.factor * value, decimals=decimals) for value in values]

    def phrase(self, draws: ArrayLike, per: str = "") -> str:
        """As in "about $450 a year (likely $310 to $620)"."""
        median, between = self.estimate(draws)
        return f"about {median}{per} (likely {between})" if between else median + per


PER_CENT = Unit("%", 100, whole=True)


@dataclass(frozen=True)
class Display:
    """The units of one audit: SI, or US customary with each fuel as it is billed.

    `estimated` are the meters that the building draws on today, but that have no bills.
    """

    us: bool
    currency: str
    meters: tuple[str, ...]
    billed: frozenset[str]
    estimated: tuple[str, ...]

    @classmethod
    def of(cls, audit: Audit) -> Self:
        meters, billed = tuple(audit.baseline.columns), frozenset(audit.bills["meter"])
        estimated = tuple(meter for meter in meters if meter not in billed and audit.baseline[meter].any())
        return cls(audit.units == "US", audit.economics.currency, meters, billed, estimated)

    def meter_title(self, meter: str) -> str:
        """A meter's name in a table, marked if it has no bills."""
        return capitalised(meter) + ("" if meter in self.billed else "\nestimated; no bills")

    def energy(self, meters: Iterable[str] | None = None) -> Unit:
        """For kWh summed over some meters, by default all."""
        name, kwh = energy_unit("US" if self.us else "SI", list(self.meters if meters is None else meters))
        return Unit(name, 1 / kwh, whole=name == "kWh")

    @property
    def money(self) -> Unit:
        return Unit(prefix=self.currency, whole=True)

    def exact_money(self, amount: float) -> str:
        """A sum of money that is known exactly."""
        return prefixed(number(amount, decimals=0), self.money.prefix)

    @property
    def co2(self) -> Unit:
        """For kilograms."""
        return Unit("lb", _POUNDS, whole=True) if self.us else Unit("kg", whole=True)

    @property
    def power(self) -> Unit:
        """For watts."""
        return Unit("Btu/h", _BTU_AN_HOUR) if self.us else Unit("kW", 1e-3)

    @property
    def conductance(self) -> Unit:
        """For W/K."""
        return Unit("Btu/h·°F", _BTU_AN_HOUR / 1.8) if self.us else Unit("W/K")

    @property
    def degrees(self) -> str:
        return "°F" if self.us else "°C"


def spaced(key: object) -> str:
    """A key such as `hot_water` as words."""
    return str(key).replace("_", " ")


def capitalised(key: str) -> str:
    """A key as the start of a sentence."""
    return key[:1].upper() + spaced(key[1:])

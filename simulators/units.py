"""Units. Simulators take SI; a value is converted where it is read from a user and where it is shown to one."""

import re
import unicodedata
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from simulators.errors import InputError

type System = Literal["SI", "US"]

FOOT, INCH, POUND, GALLON = 0.3048, 0.0254, 0.45359237, 3.785411784e-3
"""m, m, kg and m³."""
IMPERIAL_GALLON, MILE_PER_HOUR, KNOT, INCH_OF_MERCURY = 4.54609e-3, 0.44704, 1852 / 3600, 3386.389
"""m³, m/s, m/s and Pa."""
THERM = 29.3071
"""kWh."""
BTU = THERM / 100
"""Wh, which makes it the watts in one Btu/h too."""
TON = 12_000 * BTU
"""W of heating or cooling."""
FAHRENHEIT = 1 / 1.8
"""K."""
CFM = FOOT**3 / 60
"""m³/s."""
R_VALUE = FOOT**2 * FAHRENHEIT / BTU
"""m²K/W in one h·ft²·°F/Btu."""
SEER2_PER_SEER, HSPF2_PER_HSPF = 0.95, 0.85
"""The ratings of 2023 over the earlier ones, for ducted split systems (ANSI/RESNET/ICC 301-2022)."""
DUCTLESS_HSPF2_PER_HSPF = 0.90
"""The same for ductless ones, whose SEER2 is their SEER."""
N_FACTOR = 20.0
"""ACH50 over natural air changes: Kronvall and Persily's rule (Meier, "Infiltration: just ACH50 divided by 20?")."""

_NUMBER = r"[-+]?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?(?:e[-+]?\d+)?|[-+]?\.\d+"


@dataclass(frozen=True)
class Unit:
    """A unit, in which x stands for the SI value `zero` + `size`·x, or for `size`/x if it is `reciprocal`.

    Attributes:
        name: As it is shown. It is recognised in any letter case, with or without spaces, dots and degree signs.
        aliases: Other spellings.
        prefix: Whether it is written before the number, as in R-13.
    """

    name: str
    size: float = 1.0
    aliases: tuple[str, ...] = ()
    zero: float = 0.0
    reciprocal: bool = False
    prefix: bool = False

    def to_si(self, value: Any) -> Any:
        """A number or an array in this unit, in SI."""
        return self.size / value if self.reciprocal else self.zero + self.size * value

    def from_si(self, value: Any) -> Any:
        """A number or an array in SI, in this unit."""
        return self.size / value if self.reciprocal else (value - self.zero) / self.size

    def write(self, number: float, digits: int = 4) -> str:
        """A number that is in this unit, with the unit: "R-13", "1,800 ft²"."""
        shown = f"{float(f'{number:.{digits}g}'):,.10g}"
        return f"{self.name}-{shown}" if self.prefix else f"{shown} {self.name}".strip()


@dataclass(frozen=True)
class Quantity:
    """What a number measures, and the units in which it may be given.

    Attributes:
        si: The unit of simulators, and of a bare number in an SI study.
        us: That of a bare number in a US study, if it differs.
        others: Further units, which a value must name.
    """

    si: Unit
    us: Unit | None = None
    others: tuple[Unit, ...] = ()

    @property
    def units(self) -> tuple[Unit, ...]:
        """All of them."""
        return (self.si, *filter(None, [self.us]), *self.others)

    def unit(self, system: System) -> Unit:
        """The unit of a bare number in a study."""
        return self.us if system == "US" and self.us else self.si

    def with_units(self, *units: Unit) -> Self:
        """The same quantity with more units, such as those whose size depends on the building."""
        return replace(self, others=(*self.others, *units))

    def split(self, text: str) -> tuple[float, Unit]:
        """The number and the unit of a value such as "R-13", "1,800 ft2" or "SEER2 15"."""
        spellings = {_plain(name): unit for unit in self.units[::-1] for name in (unit.name, *unit.aliases) if name}
        words = unicodedata.normalize("NFKC", text).strip().lower().replace("−", "-")
        after = re.fullmatch(rf"({_NUMBER})\s*(.*)", words)
        before = re.fullmatch(rf"(.*?\D|.*?\d\s)[-=:\s]*?((?![-+])(?:{_NUMBER}))", words)
        for number, name in filter(None, [after and after.groups(), before and before.groups()[::-1]]):
            if unit := spellings.get(_plain(name)):
                if unit.reciprocal and float(number.replace(",", "")) <= 0:
                    raise InputError(f"{text!r} must be above zero.")
                return float(number.replace(",", "")), unit
        named = ", ".join(dict.fromkeys(unit.name for unit in self.units if unit.name))
        hint = f", or one in quotes with a decimal point and its unit: {named}" if named else ""
        raise InputError(f"{text!r:.60} is not a number with a unit known here. Give a number without quotes{hint}.")

    def parse(self, value: float | str, system: System = "SI") -> float:
        """The SI value of a number in a study's units, or of text that names its own."""
        number, unit = self.split(value) if isinstance(value, str) else (value, self.unit(system))
        return float(unit.to_si(number))


def _plain(name: str) -> str:
    name = unicodedata.normalize("NFKC", name).lower().replace("degrees", "").replace("deg", "")
    return re.sub(r"[-=:\s.·*^°()]", "", name.replace("hr", "h").replace(" per ", "/"))


def own_unit(name: str = "") -> Quantity:
    """A quantity that stays in a model's own unit, whatever the study's."""
    return Quantity(Unit(name))


def blower_door(volume: float, ach50: float) -> tuple[Unit, ...]:
    """The units of a blower-door result in a building of `volume` m³, given the SI value of one air change at 50 Pa."""
    per_flow = ach50 * 3600 / volume
    return (
        Unit("ACH50", ach50, ("ACH@50", "ACH@50Pa", "n50")),
        Unit("CFM50", per_flow * CFM, ("CFM@50", "CFM@50Pa")),
        Unit("m³/h at 50 Pa", per_flow / 3600, ("m3/h50", "m3/h@50Pa")),
        Unit("l/s at 50 Pa", per_flow / 1000, ("l/s50", "l/s@50Pa")),
    )


_PER_CENT = Unit("%", 0.01, ("percent", "per cent"))
_RSI, _R = Unit("RSI", 1.0, ("m2K/W",), prefix=True), Unit("R", R_VALUE, ("h ft2 F/Btu",), prefix=True)

# fmt: off
RATIO = Quantity(Unit(""), others=(_PER_CENT,))
FACTOR = Quantity(Unit("×", aliases=("x",)))
HOUR = Quantity(Unit("h"))
ANGLE = Quantity(Unit("°"))
LENGTH = Quantity(Unit("m"), Unit("ft", FOOT, ("feet",)), (Unit("in", INCH, ("inch", "inches")), Unit("cm", 0.01),
    Unit("mm", 0.001)))
AREA = Quantity(Unit("m²", aliases=("sq m",)), Unit("ft²", FOOT**2, ("sq ft", "sf", "square feet")))
VOLUME = Quantity(Unit("m³"), Unit("ft³", FOOT**3, ("cu ft", "cubic feet")), (Unit("l", 1e-3, ("litres", "liters")),
    Unit("gal", GALLON, ("gallons",))))
TEMPERATURE = Quantity(Unit("°C"), Unit("°F", FAHRENHEIT, zero=-32 * FAHRENHEIT), (Unit("K", zero=-273.15),))
TEMPERATURE_DIFFERENCE = Quantity(Unit("K", aliases=("C",)), Unit("°F", FAHRENHEIT))
RESISTANCE = Quantity(_RSI, _R)
U_VALUE = Quantity(Unit("W/m²K"), Unit("Btu/h·ft²·°F", 1 / R_VALUE), (
    replace(_R, size=1 / R_VALUE, reciprocal=True), replace(_RSI, reciprocal=True)))
POWER = Quantity(Unit("kW"), Unit("kBtu/h", BTU, ("kBtuh", "MBH")), (Unit("W", 1e-3),
    Unit("Btu/h", BTU / 1000, ("Btuh",)), Unit("tons", TON / 1000, ("ton",))))
PEAK_POWER = Quantity(Unit("kW", aliases=("kWp", "kWdc")), others=(Unit("W", 1e-3, ("Wp",)),))
POWER_DENSITY = Quantity(Unit("W/m²"), Unit("W/ft²", FOOT**-2, ("W/sf", "W/sq ft")))
DAILY_ENERGY = Quantity(Unit("kWh/day"), Unit("kBtu/day", BTU), (Unit("therms/day", THERM),
    Unit("kWh/year", 1 / 365, ("kWh/yr",)), Unit("therms/year", THERM / 365, ("therms/yr",))))
HEAT_CAPACITY = Quantity(Unit("kJ/m²K"), Unit("Btu/ft²·°F", 3.6 / R_VALUE))
AIR_CHANGES = Quantity(Unit("ACH", aliases=("1/h", "/h", "ACHnat", "ACHn")))
AIR_FLOW = Quantity(Unit("m³/s"), Unit("cfm", CFM), (Unit("l/s", 1e-3), Unit("m³/h", 1 / 3600)))
FAN_POWER = Quantity(Unit("W/(l/s)"), Unit("W/cfm", 1e-3 / CFM))
HEATING_EFFICIENCY = Quantity(Unit("", aliases=("COP", "SCOP")), others=(_PER_CENT, Unit("AFUE", 0.01, ("% AFUE",)),
    Unit("HSPF", BTU), Unit("HSPF2", BTU / HSPF2_PER_HSPF)))
COOLING_EFFICIENCY = Quantity(Unit("", aliases=("COP",)), others=(Unit("SEER", BTU),
    Unit("SEER2", BTU / SEER2_PER_SEER), Unit("EER", BTU, ("CEER",))))
# fmt: on

"""Fuels, and the units that they are billed in. Calorific values are gross, as on bills."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from calibration.readers.columns import name_words
from simulators.errors import InputError
from simulators.units import BTU, FOOT, GALLON, IMPERIAL_GALLON, POUND, THERM

_BTU, _CUBIC_FOOT, _GALLON = BTU / 1000, 1000 * FOOT**3, 1000 * GALLON
"""kWh, litres and litres."""

# The first match wins: chilled water made with electricity is cooling, and propane gas is propane.
_FUELS = {
    "district cooling": r"chilled water|district cooling",
    "on-site electricity": r"electric\w* (solar|wind)",
    "electricity": r"electri\w*|elec|power|strom|stroom|elektri\w*",
    "propane": r"propane|lpg|lp gas|flussiggas",
    "oil": r"oil|kerosene|diesel|heizol|fioul",
    "gas": r"gas|erdgas|gaz",
    "district heat": r"steam|district (hot water|heat\w*)|fernwarme",
    "wood": r"wood|firewood|pellets?",
    "coal": r"coal|coke",
    "water": r"(?<!hot )water(?! heat)|sewer\w*|waste\w*|(non)?potable|irrigation|reclaimed|stormwater|wasser"
    r"|trash|refuse|recycl\w*|compost\w*|(other|mixed|well) (indoor|outdoor)",
}


class _Content(NamedTuple):
    """The Btu in one `unit` of a fuel, or of the `grade` of it that a meter's description matches."""

    fuel: str
    unit: str
    btu: float
    name: str = ""
    grade: str = ""


# Natural gas is the recent US average; the rest are the round figures of the US EPA and of the trade.
_CONTENTS = (
    _Content("gas", "cubic feet", 1_038),
    _Content("propane", "US gallons", 91_500),
    _Content("propane", "cubic feet", 2_516, "propane vapour"),
    _Content("oil", "US gallons", 150_000, "No. 5 or 6 oil", r"(no|oil) ?[56]|residual|heavy"),
    _Content("oil", "US gallons", 146_000, "No. 4 oil", r"(no|oil) ?4"),
    _Content("oil", "US gallons", 135_000, "kerosene", r"kerosene"),
    _Content("oil", "US gallons", 138_500),
    _Content("district heat", "lb", 1_194, "steam", "steam"),
)


@dataclass(frozen=True)
class Unit:
    """A unit of a bill: its `size` in kWh (energy), kW (power), litres (gas, liquid) or kg (mass); its usual fuel."""

    name: str
    pattern: str
    kind: str
    size: float
    fuel: str | None = None


_FEET, _GALLONS, _IMPERIAL = "(cubic f[eo]+t|cu ft)", "gal(lon)?s?", "(uk|imp|imperial)"
# The first match wins, so a unit spelt out stands before its ambiguous abbreviation.
_UNITS = (
    Unit("kBtu", r"k ?btus?|thousand btus?", "energy", 1e3 * _BTU),
    Unit("MMBtu", r"mm ?btus?|million btus?", "energy", 1e6 * _BTU),
    Unit("dekatherms", r"de[ck]atherms?|dth", "energy", 10 * THERM, "gas"),
    Unit("therms", r"therms?|thms?", "energy", THERM, "gas"),
    Unit("kWh", r"k ?w ?h(rs?|s)?|kilo ?watt ?hours?|thousand watt hours", "energy", 1),
    Unit("MWh", r"m ?w ?h|mega ?watt ?hours?|million watt hours", "energy", 1e3),
    Unit("Wh", r"wh|watt ?hours?", "energy", 1e-3),
    Unit("GJ", r"gj|gigajoules?", "energy", 1e3 / 3.6),
    Unit("MJ", r"mj|megajoules?", "energy", 1 / 3.6),
    Unit("joules", r"joules?", "energy", 1e-6 / 3.6),
    Unit("Btu", r"btus?", "energy", _BTU),
    Unit("ton-hours", r"ton (hours?|hrs?)", "energy", 12_000 * _BTU, "district cooling"),
    Unit("MMcf", rf"mmcf|million {_FEET}", "gas", 1e6 * _CUBIC_FOOT, "gas"),
    Unit("Mcf", rf"[mk]cf|thousand {_FEET}", "gas", 1e3 * _CUBIC_FOOT, "gas"),
    Unit("ccf", rf"[ch]cf|(hundred|100) {_FEET}", "gas", 100 * _CUBIC_FOOT, "gas"),
    Unit("cubic feet", rf"s?cf|ft3|{_FEET}", "gas", _CUBIC_FOOT, "gas"),
    Unit("m³", r"[sn]?m ?3|cubic met(er|re)s?|cbm", "gas", 1e3, "gas"),
    Unit("imperial gallons", f"{_IMPERIAL} {_GALLONS}|{_GALLONS} {_IMPERIAL}", "liquid", 1000 * IMPERIAL_GALLON),
    Unit("US gallons", _GALLONS, "liquid", _GALLON),
    Unit("litres", r"lit(er|re)s?|ltrs?|l", "liquid", 1),
    Unit("tonnes", r"tonnes?|metric tons?", "mass", 1e3),
    Unit("tons", r"tons?", "mass", 2000 * POUND),
    Unit("kg", r"kg|kilograms?", "mass", 1),
    Unit("klb", r"klbs?|thousand pounds", "mass", 1000 * POUND),
    Unit("lb", r"lbs?", "mass", POUND),
    Unit("kW", r"kw|kilowatts?", "power", 1),
    Unit("MW", r"mw|megawatts?", "power", 1e3),
    Unit("W", r"w|watts?|wattage", "power", 1e-3),
    Unit("cords", r"cords?", "stack", 1, "wood"),
)
_SCALED = r"\b(thousands?|millions?|hundreds?|x?10+s?|000s?|[km])\b"
KNOWN = "kWh, MWh, therms, ccf, Mcf, m3, kBtu, MMBtu, GJ, MJ, litres or gallons"


def fuel_in(text: str) -> str | None:
    """The fuel that a name or a description speaks of, if any."""
    return next(iter(fuels_in(text)), None)


@lru_cache(1024)
def fuels_in(text: str) -> tuple[str, ...]:
    """Every fuel that it speaks of."""
    words = " ".join(name_words(text))
    return tuple(fuel for fuel, pattern in _FUELS.items() if re.search(rf"\b({pattern})\b", words))


@lru_cache(1024)
def unit_in(text: str) -> Unit | None:
    """The unit that a header or a cell names, if any. "1000 kWh" is none, nor is MBtu: a thousand Btu, or a million."""
    words = " ".join(name_words(re.sub(r"(?i)\bw/", " ", text)))
    unit = next((unit for unit in _UNITS if re.search(rf"\b({unit.pattern})\b", words)), None)
    scaled = unit and re.search(_SCALED, re.sub(rf"\b({unit.pattern})\b", "", words))
    return None if scaled else unit


def usual_fuel(text: str) -> str | None:
    """The fuel that is usually billed in the unit that a text names, if any."""
    return getattr(unit_in(text), "fuel", None)


def unit_kind(text: str) -> str | None:
    """The `kind` of the unit that a text names, if any."""
    return getattr(unit_in(text), "kind", None)


def without_units(text: str) -> list[str]:
    """The words of a header, less those that name a unit or a fuel."""
    patterns = [unit.pattern for unit in _UNITS] + list(_FUELS.values())
    return re.sub(rf"\b({'|'.join(patterns)})\b", " ", " ".join(name_words(text))).split()


def named_unit(name: str) -> Unit:
    """The unit that an option names."""
    if (unit := unit_in(name)) is None:
        raise InputError(f"The unit {name!r} is unknown or ambiguous. Use {KNOWN}.")
    return unit


def kwh_per(unit: str, fuel: str | None = None, calorific_value: float | None = None) -> float:
    """The kWh in one `unit` of `fuel`. `calorific_value` (kWh a unit) replaces the default of a volume or a mass."""
    return conversion(named_unit(unit), fuel_in(fuel or ""), calorific_value, fuel or "")[0]


def conversion(unit: Unit, fuel: str | None, calorific_value: float | None, kind: str = "") -> tuple[float, str | None]:
    """As `kwh_per`, with a sentence on what was assumed. `kind` may name a grade of the fuel, such as No. 6 oil."""
    if unit.kind in ("energy", "power"):
        return unit.size, None
    if calorific_value is not None:
        if not 0 < calorific_value < float("inf"):
            raise InputError(f"calorific_value is {calorific_value}. It must be a positive number of kWh.")
        return calorific_value, f"Use in {unit.name} was converted at the {calorific_value:g} kWh each that was given."
    assumed, words = fuel or {"gas": "gas", "liquid": "oil"}.get(unit.kind), " ".join(name_words(kind))
    for content in _CONTENTS:
        basis = named_unit(content.unit)
        if (content.fuel, basis.kind) == (assumed, unit.kind) and re.search(content.grade, words):
            factor = content.btu * _BTU * unit.size / basis.size
            rate = f"{content.btu:,} Btu a {basis.name.removesuffix('s').replace('feet', 'foot')}"
            rate = f"{content.btu / 1000:g} therms a ccf" if assumed == "gas" else rate
            name = content.name or assumed
            return factor, f"Use in {unit.name} was converted as {name} at {rate}: {factor:.4g} kWh each."
    raise InputError(
        f"There is no default energy content for {unit.name} of {fuel or unit.fuel or 'this fuel'}. Check the unit "
        "and the fuel, or set calorific_value (--calorific-value) to the kWh in one unit."
    )

"""What a usual household uses, by ANSI/RESNET/ICC 301 as OpenStudio-HPXML applies it.

Where the number of residents is known, its equations from the 2020 Residential Energy Consumption Survey and from
Parker, Fairey and Lutz (2015) take over. Pools, spas and grills follow the 2010 Building America House Simulation
Protocols. All of them are in US units, and are converted on the way out.
"""

from dataclasses import dataclass
from typing import Literal

from simulators.building.components import ELECTRICITY, Place
from simulators.building.uses import profiles
from simulators.building.uses.loads import Load
from simulators.building.uses.water import HotWater
from simulators.units import BTU, FOOT, GALLON, THERM

type Kind = Literal["detached", "attached", "apartment", "manufactured"]

YEARLY_KWH = 1000 / 8760
"""The mean watts of one kWh a year."""
EFFICACY = {"incandescent": 15.0, "fluorescent": 60.0, "led": 90.0}
"""lm/W."""
_LITRES = 1000 * GALLON

# A constant, then a term for each resident and one for each ft².
_BEDROOMS = {"detached": (-2.19, 2.08, 0), "attached": (-1.98, 1.89, 0), "apartment": (-1.36, 1.49, 0),
             "manufactured": (-1.26, 1.61, 0)}  # fmt: skip
_PLUG_LOADS = {"detached": (786.9, 241.8, 0.33), "attached": (654.9, 206.5, 0.21), "apartment": (706.6, 149.3, 0.1),
               "manufactured": (1795.1, 0, 0)}  # fmt: skip
_TELEVISION = {"detached": (334.0, 92.2, 0.06), "attached": (283.9, 80.1, 0.07), "apartment": (190.3, 81.0, 0.11),
               "manufactured": (99.9, 129.6, 0.21)}  # fmt: skip


@dataclass(frozen=True)
class Dwelling:
    """What the usual values depend on. `floor_area` is in m²."""

    floor_area: float
    bedrooms: float = 3.0
    residents: float | None = None
    kind: Kind = "detached"

    @property
    def square_feet(self) -> float:
        return self.floor_area / FOOT**2

    @property
    def occupied(self) -> bool:
        return self.residents != 0

    @property
    def bedrooms_in_use(self) -> float:
        """The bedrooms of a usual home with as many residents."""
        return self._surveyed(_BEDROOMS, self.bedrooms)

    @property
    def size(self) -> float:
        """Its pool, spa, well pump or grill, beside that of a home of three bedrooms and 1,920 ft²."""
        return self.occupied * (0.5 + self.bedrooms_in_use / 12 + self.square_feet / 7680)

    @property
    def plug_loads(self) -> float:
        """kWh a year."""
        return self._surveyed(_PLUG_LOADS, 0.91 * self.square_feet)

    @property
    def television(self) -> float:
        """kWh a year."""
        return self._surveyed(_TELEVISION, 413 + 69 * self.bedrooms)

    @property
    def refrigerator(self) -> float:
        """kWh a year."""
        return 637 + 18 * self.bedrooms

    def linear(
        self, house: tuple[float, float], apartment: tuple[float, float], by_residents: tuple[float, float]
    ) -> float:
        """A constant and a term for each bedroom or, where their number is known, for each resident."""
        if self.residents is not None:
            return self.occupied * max(by_residents[0] + by_residents[1] * self.residents, 0)
        constant, each = apartment if self.kind == "apartment" else house
        return constant + each * self.bedrooms

    def _surveyed(self, table: dict, otherwise: float) -> float:
        if self.residents is None:
            return otherwise
        constant, each, per_area = table[self.kind]
        return self.occupied * (constant + each * self.residents + per_area * self.square_feet)


@dataclass(frozen=True)
class Label:
    """An EnergyGuide label: kWh a year with electric hot water, and the yearly cost with gas at its two prices."""

    kwh: float
    gas_cost: float
    weekly_cycles: float
    capacity: float  # ft³, or place settings
    electricity_price: float = 0.12
    gas_price: float = 1.09

    def split(self, per_therm: float, per_kwh: float) -> tuple[float, float]:
        """The machine's own kWh, and its gallons of hot water, in one cycle.

        The label's two figures differ only in how the water is heated, which tells the two parts apart.
        """
        gas = per_therm / self.gas_price
        own = (self.gas_cost * gas - self.kwh * per_kwh) / (self.electricity_price * gas - per_kwh)
        own = min(max(own, 0), self.kwh)
        return own / (52 * self.weekly_cycles), (self.kwh - own) * per_kwh


WASHER, DISHWASHER = Label(400, 27, 6, 3.0), Label(467, 33.12, 4, 12)


def people(home: Dwelling) -> list[Load]:
    """The residents' own heat, and the heat that evaporates water from showers, towels and plants."""
    count = home.bedrooms if home.residents is None else home.residents
    water = home.occupied * 415 * (3 + home.bedrooms_in_use) * BTU / 24
    return [
        Load("people", "people", None, count * 6600 * BTU / 24, profiles.PEOPLE, sensible=0.563, latent=0.437),
        Load("evaporation", "people", None, water, profiles.PEOPLE, sensible=-409 / 415, latent=1.0),
    ]


def lighting(home: Dwelling, name: str, location: str, efficacy: float = EFFICACY["incandescent"]) -> Load:
    """The "interior", "exterior" or "garage" lights, with lamps of this mean efficacy."""
    dimmed = EFFICACY["incandescent"] / efficacy
    if location == "interior":  # a tenth is portable lamps, which the survey of fixtures does not reach
        kwh = (455 + 0.8 * home.square_feet) * (0.9 / 0.925 * dimmed + 0.1)
        return Load(
            name, "lighting", ELECTRICITY, home.occupied * kwh * YEARLY_KWH, profiles.LIGHTING, efficacy=efficacy
        )
    kwh = home.occupied * dimmed * (100 + 0.05 * home.square_feet * (location == "exterior"))
    place = Place.GARAGE if location == "garage" else Place.OUTSIDE
    return Load(name, "lighting", ELECTRICITY, kwh * YEARLY_KWH, profiles.OUTDOOR_LIGHTING, place, efficacy=efficacy)


def plug_loads(name: str, kwh: float) -> Load:
    """Everything with a plug that has no entry of its own."""
    return Load(name, "plug_loads", ELECTRICITY, kwh * YEARLY_KWH, profiles.PLUG_LOADS, sensible=0.855, latent=0.045)


def television(name: str, kwh: float) -> Load:
    return Load(name, "plug_loads", ELECTRICITY, kwh * YEARLY_KWH, profiles.TELEVISION)


def refrigerator(name: str, kwh: float) -> Load:
    return Load(name, "refrigeration", ELECTRICITY, kwh * YEARLY_KWH, profiles.REFRIGERATOR)


def cooking(home: Dwelling, name: str, fuel: str, induction: bool = False, convection: bool = False) -> list[Load]:
    """A range with its oven. One that burns fuel uses a little electricity too."""
    used = (0.95 if convection else 1.0) * (0.91 if induction and fuel == ELECTRICITY else 1.0)
    beds = home.bedrooms_in_use
    if fuel == ELECTRICITY:
        kwh, sensible = {fuel: used * (331 + 39 * beds)}, 0.72
    else:
        kwh, sensible = {ELECTRICITY: 22.6 + 2.7 * beds, fuel: THERM * used * (22.6 + 2.7 * beds)}, 0.64
    return [
        Load(name, "cooking", meter, home.occupied * each * YEARLY_KWH, profiles.COOKING, Place.LIVING, sensible,
             0.8 - sensible, 1 / used)
        for meter, each in kwh.items()
    ]  # fmt: skip


def dishwasher(home: Dwelling, name: str, label: Label = DISHWASHER) -> tuple[Load, float]:
    """The machine, and its litres of hot water a day."""
    cycles = home.linear((123.7, 16.2), (135.7, 13.5), (91, 30)) * 12 / label.capacity
    kwh, gallons = label.split(0.5497, 0.02504)
    power = kwh * cycles * YEARLY_KWH
    load = Load(name, "dishwasher", ELECTRICITY, power, profiles.COOKING, sensible=0.3, latent=0.3)
    return load, gallons * cycles / 365 * _LITRES


def washer(home: Dwelling, name: str, label: Label = WASHER) -> tuple[Load, float]:
    """The machine, and its litres of hot water a day."""
    cycles = _laundry_cycles(home, label)
    kwh, gallons = label.split(0.3914, 0.0178)
    load = Load(name, "washer", ELECTRICITY, kwh * cycles * YEARLY_KWH, profiles.LAUNDRY, sensible=0.27, latent=0.03)
    return load, gallons * cycles / 365 * _LITRES


def dryer(
    home: Dwelling,
    name: str,
    fuel: str,
    rating: float = 3.01,
    vented: bool = True,
    label: Label = WASHER,
    washer_rating: float = 1.0,
) -> list[Load]:
    """A dryer of this combined energy factor, behind a washer of this label and integrated modified energy factor."""
    wetness = (0.97 * label.capacity / washer_rating - label.kwh / 312) / (0.455 * (2.0104 * label.capacity + 1.4242))
    total = max(wetness, 0) / 0.555 * 8.45 / rating * _laundry_cycles(home, label)
    kwh = {fuel: total} if fuel == ELECTRICITY else {ELECTRICITY: 0.079 * total, fuel: 1.051 * total}
    kept = 0.15 if vented else 1.0
    return [
        Load(name, "dryer", meter, each * YEARLY_KWH, profiles.LAUNDRY, Place.LIVING, 0.9 * kept, 0.1 * kept, rating)
        for meter, each in kwh.items()
    ]


def _laundry_cycles(home: Dwelling, label: Label) -> float:
    return home.linear((189.5, 32.9), (213.9, 27.5), (123, 61)) * (2.08 * 3 + 1.59) / (2.08 * label.capacity + 1.59)


def taps(home: Dwelling, low_flow: float = 0.0, waste: float = 1.0) -> float:
    """Litres of mixed water a day, with this share of low-flow fittings and this much waiting beside usual pipes."""
    used = home.linear((14.36, 10.17), (21.75, 8.46), (-4.84, 18.6))
    if home.residents is not None:
        wasted = 7.16 * home.residents**0.7
    else:
        wasted = 11.27 * home.bedrooms**0.323 if home.kind == "apartment" else 9.95 * home.bedrooms**0.399
    return (1 - 0.05 * low_flow) * (used + wasted * (0.25 + 0.75 * waste)) * _LITRES


def household(
    home: Dwelling, cooking_fuel: str = ELECTRICITY, dryer_fuel: str = ELECTRICITY, efficacy: float = 30.0
) -> tuple[list[Load], HotWater]:
    """Everything in a usual home."""
    (dishes, for_dishes), (laundry, for_laundry) = dishwasher(home, "dishwasher"), washer(home, "washer")
    loads = [
        *people(home),
        *(lighting(home, f"{where} lights", where, efficacy) for where in ("interior", "exterior")),
        *(plug_loads("plug loads", home.plug_loads), television("television", home.television)),
        *(refrigerator("refrigerator", home.refrigerator), dishes, laundry),
        *cooking(home, "range", cooking_fuel),
        *dryer(home, "dryer", dryer_fuel),
    ]
    return loads, HotWater(mixed=taps(home), hot=for_dishes + for_laundry)

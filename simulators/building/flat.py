"""The flat keys of a study as a `House` with one space."""

from dataclasses import replace

import numpy as np

from simulators.building import totals
from simulators.building.components import (
    ELECTRICITY,
    Airing,
    Cooler,
    Distribution,
    Fan,
    Heater,
    Leakage,
    Place,
    Setback,
    Surface,
    Thermostat,
    Window,
)
from simulators.building.description import APPLIANCE_HEAT, Columns, electric_gains
from simulators.building.house import House
from simulators.building.keys import ORIENTATIONS, WINDOWS
from simulators.building.ratings import usual_ducts
from simulators.building.uses import profiles
from simulators.building.uses.loads import Load
from simulators.building.uses.profiles import Profile

# A building of one space has no attic or crawlspace, so their air is taken as outside's, or as halfway to it.
_DUCT_PLACES = {"attic": Place.OUTSIDE, "crawlspace": Place.EXTERIOR_WALL, "basement": Place.BUFFER}
_GAIN_SHARES = 0.3, 0.15, 0.55  # people, lighting and appliances, where only the total is known
_OFFICE_HOURS = np.interp(np.arange(24), [6, 8, 16, 19], [0, 1, 1, 0])
# For people, lighting, appliances and hot water. An office's are given by their level while it is closed.
_PROFILES = {
    "home": (
        *(profiles.PEOPLE, profiles.LIGHTING, profiles.PLUG_LOADS),
        Profile(profiles.HOT_WATER.weekday, follows="mains"),
    ),
    "office": tuple(
        Profile(tuple(closed + (1 - closed) * _OFFICE_HOURS), (closed,) * 24, follows=follows)  # type: ignore[arg-type]
        for closed, follows in ((0.0, ""), (0.15, ""), (0.4, ""), (0.1, "mains"))
    ),
    "continuous": (Profile(), Profile(), Profile(), Profile(follows="mains")),
}


def house_from_keys(c: Columns) -> House:
    """The batch that resolved keys describe. Its rows must agree on every word."""
    terrain, use, fuel, water_fuel = (c[key][0].item() for key in ("terrain", "use", "heating_fuel", "hot_water_fuel"))
    glazed = np.array([c[key] for key in WINDOWS])
    sides = np.maximum((c["wall_area"] + glazed.sum(axis=0)) / 4 - glazed, 1e-9)  # the façades are taken to be equal
    colour, sun = c["solar_absorptance"], 1 - c["shading"]
    walls = [
        Surface(kind="wall", area=area, u_value=c["wall_u"], azimuth=azimuth, absorptance=colour)
        for area, azimuth in zip(c["wall_area"] * sides / sides.sum(axis=0), ORIENTATIONS.values(), strict=True)
    ]
    windows = [
        Window(area=area, u_value=c["window_u"], shgc=c["window_g"], azimuth=azimuth, winter_sun=sun, summer_sun=sun)
        for area, azimuth in zip(glazed, ORIENTATIONS.values(), strict=True)
    ]
    flow = c["ventilation"] * c["volume"] / 3600
    extra = c["electric_heating_share"]
    heaters = (
        Heater(
            kind="seasonal",
            fuel=fuel,
            efficiency=c["heating_efficiency"],
            share=1 - extra,
            capacity=1000 * c["heating_capacity"] * (1 - extra),
        ),
        Heater(
            kind="resistance",
            fuel=ELECTRICITY,
            efficiency=1,
            share=extra,
            capacity=1000 * c["heating_capacity"] * extra,
        ),
    )
    cooler = Cooler(kind="seasonal", efficiency=c["cooling_efficiency"], share=c["cooled_share"])
    house = House(
        floor_area=c["floor_area"],
        volume=c["volume"],
        storeys=c["storeys"],
        terrain=terrain,
        heat_capacity=1000 * c["heat_capacity"],
        internal_area=c["internal_area"],
        surfaces=(
            *walls,
            Surface(kind="roof", area=c["roof_area"], u_value=c["roof_u"], absorptance=colour),
            Surface(kind="floor", area=c["ground_area"], u_value=c["floor_u"], outside=Place.GROUND),
        ),
        windows=tuple(windows),
        leakage=Leakage(air_changes=c["infiltration"]),
        fans=(Fan(kind="balanced", flow=flow, heat_recovery=c["heat_recovery"]),) if flow.any() else (),
        airing=Airing(days=0, air_changes=c["airing"]),
        heating=tuple(each for each in heaters if np.any(each.share)),
        cooling=(cooler,) if c["cooled_share"].any() else (),
        thermostat=Thermostat(
            heating=c["heating_setpoint"],
            cooling=np.maximum(c["cooling_setpoint"], c["heating_setpoint"] + 1),
            setback=Setback(c["setback.drop"], c["setback.start"], c["setback.end"], weekends=use == "office"),
        ),
        loads=_loads(c, use, water_fuel, 1000 * flow * c["fan_power"]),
    )
    return totals.with_panels(_with_ducts(house, c), c["solar_panels"])


def _with_ducts(house: House, c: Columns) -> House:
    """With ducts stated, `heating_efficiency` is that of the furnace alone."""
    if (place := _DUCT_PLACES.get(c["duct_place"][0])) is None:
        return house
    ducts, half = usual_ducts(place, house.floor_area, house.storeys, c["duct_insulation"]), c["duct_leakage"] / 2
    ample = np.all(c["heating_capacity"] > 1e4)  # kW. The air flow follows the capacity, so it is then sized instead
    return replace(
        house,
        distributions=(Distribution(name="ducts", ducts=ducts, supply_leak_share=half, return_leak_share=half),),
        heating=totals.changed(
            house.heating,
            lambda each: each.kind == "seasonal",
            distribution=lambda _: "ducts",
            capacity=lambda each: None if ample else each.capacity,
        ),
        cooling=tuple(replace(each, distribution="ducts") for each in house.cooling),
    )


def _loads(c: Columns, use: str, water_fuel: str, fans: np.ndarray) -> tuple[Load, ...]:
    """The heat of people, lighting and appliances is scaled to add up to `internal_gains`."""
    people, lighting, appliances, hot_water = _PROFILES[use]
    area, known = c["floor_area"], electric_gains(c) > 0
    scale = known * c["internal_gains"] / (c["occupant_gains"] + electric_gains(c) + 1e-12)
    unknown = [~known * share * c["internal_gains"] * area for share in _GAIN_SHARES]
    loads = (
        Load("people", "people", None, unknown[0] + scale * c["occupant_gains"] * area, people),
        Load("heat of lighting", "gains", None, unknown[1], lighting),
        Load("heat of appliances", "gains", None, unknown[2], appliances),
        Load("lighting", "lighting", ELECTRICITY, c["lighting"] * area, lighting, sensible=scale),
        Load(
            "appliances", "appliances", ELECTRICITY, c["appliances"] * area, appliances, sensible=APPLIANCE_HEAT * scale
        ),
        Load("hot water", "hot_water", water_fuel, c["hot_water"] * 1000 / 24, hot_water, sensible=0.0),
        Load("fans", "fans", ELECTRICITY, fans, sensible=0.0),
    )
    return tuple(load for load in loads if np.any(load.power))

"""Reads water heaters, taps and pipes, by ANSI/RESNET/ICC 301 as OpenStudio-HPXML applies it."""

from dataclasses import replace
from typing import Any

import numpy as np

from simulators.building.components import ELECTRICITY, Place
from simulators.building.house import House
from simulators.building.hpxml.context import Context
from simulators.building.hpxml.document import Node
from simulators.building.hpxml.loads import read_profile
from simulators.building.hpxml.vocabulary import FUELS, azimuth, celsius, load_shares, scaled
from simulators.building.uses import HotWater, Load, WaterHeater, profiles, tanks, usual
from simulators.building.uses.collectors import Collector
from simulators.units import BTU, FAHRENHEIT, FOOT, GALLON, R_VALUE

# For each control of a circulating loop: the energy wasted, bare and insulated, where usual pipes waste 32; and the
# pump's hours a year.
_LOOPS = {
    "no control": (500.0, 250.0, 8760),
    "timer": (500.0, 250.0, 8760),
    "temperature": (375.0, 187.5, 1460),
    "presence sensor demand control": (64.8, 43.2, 150),
    "manual demand control": (43.2, 28.8, 100),
}
_KINDS = {
    "storage water heater": "storage",
    "dedicated boiler with storage tank": "storage",
    "instantaneous water heater": "tankless",
    "heat pump water heater": "heat pump",
    "split heat pump water heater": "heat pump",
    "space-heating boiler with storage tank": "indirect",
    "space-heating boiler with tankless coil": "coil",
}


def with_water_heating(house: House, home: Context) -> House:
    """The water heaters and a circulating pump, once the boilers and the washing machines are read."""
    section = home.details.one("Systems/WaterHeating")
    if not (nodes := section.all("WaterHeatingSystem")):
        section.ignore()
        return house
    water, pumps = _use(section, home)
    stated = [node.number("FractionDHWLoadServed", np.nan, high=1) for node in nodes]
    shares = load_shares(stated, section, "FractionDHWLoadServed")
    heaters = tuple(
        replace(
            _heater(node, home),
            water=water,
            share=share,
            setpoint=celsius(node.number("HotWaterTemperature", 125.0, low=90, high=212)),
            place=home.location(node, default=home.utility_room),
            **_solar(node, home),
        )
        for node, share in zip(nodes, shares, strict=True)
    )
    home.record_origin("hot_water_use", "assumed" if home.dwelling.residents is None else "stated")
    home.flue |= any(each.place == Place.LIVING and each.to_place < 0.7 for each in heaters)
    return replace(house, water_heaters=heaters, loads=(*house.loads, *pumps))


def _heater(node: Node, home: Context) -> WaterHeater:
    boilers = home.heaters
    kind = node.choice("WaterHeaterType", _KINDS, "storage")
    if kind in ("indirect", "coil"):
        name = node.reference("RelatedHVACSystem") or next((n for n, b in boilers.items() if b.kind == "boiler"), "")
        if name not in boilers:
            raise node.error("is heated by a boiler, but its RelatedHVACSystem names none. Give the boiler's id.")
        fuel = boilers[name].fuel
        node.ignore("FuelType")
    else:
        fuel = node.choice("FuelType", FUELS, ELECTRICITY if kind == "heat pump" else None)
    usual_volume = 66 * GALLON if kind == "heat pump" else tanks.usual_volume(home.dwelling.bedrooms, fuel)
    volume = scaled(node.number("TankVolume", high=2000), GALLON) or usual_volume
    burner = scaled(node.number("HeatingCapacity"), BTU) or 38_000 * BTU
    recovery = node.number("RecoveryEfficiency", high=5)
    low, high = (1.0, 6.0) if kind == "heat pump" else (0.2, 1.0)
    uef, ef = (node.number(path, low=low, high=high) for path in ("UniformEnergyFactor", "EnergyFactor"))
    rating, uniform = uef or ef, uef is not None
    if rating is None:
        rating = 2.3 if kind == "heat pump" else 0.92 if fuel == ELECTRICITY else 0.82 if kind == "tankless" else 0.59
        if kind not in ("indirect", "coil"):
            home.assume("hot_water_use", f"{node.where} has no energy factor. {rating:g} is assumed.")
    first_hour = node.number("FirstHourRating", 60.0)
    by_rating = list(tanks.TEST_DRAWS)[int(np.searchsorted([18, 51, 75], first_hour, side="right"))]
    usage = node.choice("UsageBin", {name: name for name in tanks.TEST_DRAWS}, by_rating)
    match kind:
        case "storage":
            heater = tanks.storage(node.id, fuel, rating, uniform, usage, recovery, max(burner, 3000.0))
        case "tankless":
            heater = tanks.tankless(
                node.id, fuel, rating, uniform, node.number("PerformanceAdjustment", low=0.1, high=1)
            )
        case "heat pump":
            heater = tanks.heat_pump(node.id, rating, uniform, usage, volume)
        case _:
            cooling = scaled(node.ratings("StandbyLoss").get("f/hr"), FAHRENHEIT)
            heater = tanks.on_boiler(node.id, fuel, boilers[name].efficiency, volume * (kind == "indirect"), cooling)
            heater = replace(heater, boiler=boilers[name].name)
    jacket = node.number("WaterHeaterInsulation/Jacket/JacketRValue", 0.0) * R_VALUE
    thin = kind == "storage" and fuel != ELECTRICITY and bool(tanks.energy_factor(rating, uniform) < 0.7)
    standby = max(heater.standby - tanks.jacket_saving(volume, jacket, thin), 0.3 * heater.standby)
    if node.flag("IsSharedSystem"):
        beds = max(home.dwelling.bedrooms, 1)
        units = node.number("NumberofUnitsServed", 1.0, low=1)
        standby *= beds / node.number("extension/NumberofBedroomsServed", beds * units, low=1)
    return replace(heater, standby=standby)


def _solar(heater: Node, home: Context) -> dict[str, Any]:
    """The stated share of the solar collectors that serve a heater, or else their size. Others stay unread."""
    systems = home.details.one("Systems")
    for node in systems.all("SolarThermal/SolarThermalSystem[SolarFraction]"):
        if node.reference("ConnectedTo") in ("", heater.id):
            node.ignore()
            return {"solar_share": node.number("SolarFraction", 0.0, high=1)}
    for node in systems.all("SolarThermal/SolarThermalSystem[CollectorArea]"):
        if node.reference("ConnectedTo") in ("", heater.id) and node.word("SystemType") in ("", "hot water"):
            area = node.required("CollectorArea", low=1, high=2000)
            node.ignore("CollectorType")
            collector = Collector(
                area=area * FOOT**2,
                optical=node.number("CollectorRatedOpticalEfficiency", 0.7, high=1),
                loss=node.number("CollectorRatedThermalLosses", 0.8, high=5) / R_VALUE,
                storage=node.number("StorageVolume", 1.5 * area, low=1) * 1000 * GALLON / (area * FOOT**2),
                exchanger=0.95 if "indirect" in node.word("CollectorLoopType") else 1.0,
                azimuth=azimuth(node, "Collector"),
                tilt=node.number("CollectorTilt", 25.0, high=90),
            )
            return {"collector": collector}
    return {}


def _use(section: Node, home: Context) -> tuple[HotWater, tuple[Load, ...]]:
    pipes, dwelling = section.one("HotWaterDistribution"), home.dwelling
    insulated = pipes.number("PipeInsulation/PipeRValue", 0.0) >= 3
    basement = Place.BASEMENT in home.places and home.levels <= home.storeys
    usual_length = 2 * (dwelling.square_feet / home.levels) ** 0.5 + 10 * home.levels + 5 * basement
    length = pipes.one("SystemType/Standard").number("PipingLength", usual_length)
    relative, wasted = length / usual_length, 28.8 if insulated else 32.0
    waiting, pumps = relative * (0.9 if insulated else 1.0), []
    if loop := pipes.one("SystemType/Recirculation"):
        *by_insulation, hours = loop.choice("ControlType", _LOOPS, _LOOPS["no control"])
        usual_loop = 2 * usual_length - 20
        relative = loop.number("RecirculationPipingLoopLength", usual_loop) / usual_loop
        length = loop.number("BranchPipingLength|BranchPipingLoopLength", 10.0)
        wasted, waiting = by_insulation[insulated], 0.01 * length * (1.0 if insulated else 1.11)
        power = loop.number("PumpPower", 50.0) * hours / 8760
        pumps.append(Load(pipes.id, "hot_water_pump", ELECTRICITY, power, sensible=0.0))
    low_flow, recovered = _low_flow(section), 0.0
    if drain := pipes.one("DrainWaterHeatRecovery"):
        beds = dwelling.bedrooms_in_use
        recovered = drain.number("Efficiency", 0.5, high=1) * (0.56 + 0.015 * beds - 0.0004 * beds**2)
        recovered *= (1 + 0.082 * low_flow) * max(1 - 0.0002 * length, 0) * (1.0 if drain.flag("EqualFlow") else 0.777)
        recovered *= 1.0 if drain.word("FacilitiesConnected") == "all" else 0.5
    water = HotWater(
        mixed=usual.taps(dwelling, low_flow, waiting) * section.number("extension/WaterFixturesUsageMultiplier", 1.0),
        hot=home.appliance_water,
        distribution=(128 + wasted * (0.25 + 0.75 * relative)) / 160,
        recovered=recovered,
        profile=read_profile(section, profiles.HOT_WATER, "WaterFixtures"),
    )
    return water, tuple(pumps)


def _low_flow(section: Node) -> float:
    """The share of fittings that are low-flow: by their number, or else with showers as two fifths."""
    fittings = section.all("WaterFixture")
    low = np.array([node.flag("LowFlow", node.number("FlowRate", 9.0) <= 2) for node in fittings], dtype=float)
    counts = [node.number("Count|Quantity", 0.0) for node in fittings]
    showers = np.array([node.word("WaterFixtureType") == "shower head" for node in fittings], dtype=bool)
    if fittings and all(counts):
        return float(np.average(low, weights=counts))
    return float(sum(weight * low[rows].mean() for weight, rows in ((0.4, showers), (0.6, ~showers)) if rows.any()))

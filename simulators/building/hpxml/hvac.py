"""Reads heating and cooling systems. Defaults are OpenStudio-HPXML's unless they say otherwise."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from simulators.building.components import ELECTRICITY, Cooler, Distribution, Heater, HeatPump, Place, Speeds
from simulators.building.defaults import BOILER_HOURS, BRUSHLESS_FAN, COIL_FLOW, FURNACE_FLOW, LOOP_PUMP, STOVE_FAN
from simulators.building.house import House
from simulators.building.hpxml.context import Context
from simulators.building.hpxml.distribution import read_distribution
from simulators.building.hpxml.document import Node, by_id
from simulators.building.hpxml.vocabulary import FUELS, celsius, load_shares, place, scaled
from simulators.building.totals import has_ducts
from simulators.units import BTU, CFM, DUCTLESS_HSPF2_PER_HSPF, HSPF2_PER_HSPF, SEER2_PER_SEER, TON

PLANT = "Systems/HVAC/HVACPlant"

_HEATERS: dict[str, Any] = {"Furnace": "furnace", "Boiler": "boiler", "DistrictSteam": "boiler"}
_HEATERS |= {"ElectricResistance": "resistance"}
_IN_THE_ROOM = {"WallFurnace", "FloorFurnace", "Stove", "Fireplace", "SpaceHeater", "PortableHeater", "FixedHeater"}
_COOLERS: dict[str, Any] = {
    **dict.fromkeys(("central air conditioner", "central air conditioning", "air-to-air"), "central"),
    **dict.fromkeys(("mini-split", "variable refrigerant flow"), "mini-split"),
    **dict.fromkeys(("room air conditioner", "packaged terminal air conditioner"), "room"),
    **dict.fromkeys(("room air conditioner with reverse cycle", "packaged terminal heat pump"), "room"),
    "ground-to-air": "ground",
}
_SPEEDS: dict[str, Any] = {"single stage": "single", "two stage": "two", "variable speed": "variable"}
# For equipment with no rating: about the US legal minimum of its year. With no year, that of 2005.
_YEARS = (1975, 1992, 2006, 2015)
_AFUE, _SEER, _HSPF = (0.65, 0.78, 0.80, 0.80), (7.0, 10.0, 13.0, 14.0), (6.0, 6.8, 7.7, 8.2)


def with_systems(house: House, home: Context) -> House:
    """All that heats and cools, with its ducts and pipes."""
    plant = by_id(home.details.all(f"{PLANT}/HeatingSystem|{PLANT}/CoolingSystem|{PLANT}/HeatPump"))
    networks = by_id(home.details.all("Systems/HVAC/HVACDistribution"))
    distributions = {name: replace(read_distribution(node, home), name=name) for name, node in networks.items()}
    heaters = home.heaters = {
        name: _heater(node, home, networks) for name, node in plant.items() if node.tag == "HeatingSystem"
    }
    backups = {node.reference("BackupSystem") for node in plant.values()}
    heating: list[Heater | HeatPump] = [heater for name, heater in heaters.items() if name not in backups]
    cooling = []
    for node in plant.values():
        if node.tag == "HeatPump":
            heating.append(_heat_pump(node, home, networks))
        if node.tag != "HeatingSystem":
            cooling.append(_cooler(node, home, networks))
        if node.text("IntegratedHeatingSystemFuel"):
            heating.append(_built_in(node, "IntegratedHeatingSystem", "Fuel", "AnnualEfficiency", "Capacity"))
    heating, cooling = _with_shares(heating, home, "Heat"), _with_shares(cooling, home, "Cool")
    for name, heater in heaters.items():
        if heater.kind != "furnace" and heater.distribution and has_ducts(distributions[heater.distribution]):
            home.approximated[f"{plant[name].where}: heat lost by the ducts that it feeds"] = heater.fuel
    home.flue |= any(_has_flue(plant[name], heater, distributions, home) for name, heater in heaters.items())
    used = {each.distribution for each in (*heating, *cooling, *heaters.values())}
    kept = tuple(each for name, each in distributions.items() if name in used)
    return replace(house, heating=tuple(heating), cooling=tuple(cooling), distributions=kept)


def _with_shares[S: (Heater | HeatPump, Cooler)](systems: list[S], home: Context, load: str) -> list[S]:
    shares = load_shares([float(each.share) for each in systems], home.details, f"Fraction{load}LoadServed")
    return [replace(each, share=share) for each, share in zip(systems, shares, strict=True) if share > 0]


def _network(node: Node, networks: Collection[str]) -> str | None:
    name = node.reference("DistributionSystem")
    if name and name not in networks:
        raise node.error(f"refers to '{name:.60}', which is no HVACDistribution of this building. Correct the idref.")
    return name or None


def _capacity(node: Node, path: str) -> float | None:
    """W. Nothing, or the −1 of older files, asks for it to be sized."""
    value = node.number(path, -1.0, low=-1)
    return value * BTU if value > 0 else None


def _assumed_rating(node: Node, home: Context, factor: str, table: tuple[float, ...], unit: str) -> float:
    value = float(np.interp(node.number("YearInstalled|ModelYear", 2005), _YEARS, table))
    home.assume(factor, f"{node.where} has no efficiency rating. {value:.3g} {unit} is assumed.")
    return value


def _fraction(node: Node, path: str) -> float | None:
    """An AFUE or a Percent. The schema asks for a fraction, and some programs write the percentage."""
    ratings = node.ratings(path)
    value = ratings.get("afue", ratings.get("percent"))
    if value is None:
        return None
    if not (0.1 <= value <= 1 or 10 <= value <= 100):
        raise node.error(f"has an efficiency of {value:g}. Give a fraction of the fuel's energy, such as 0.8.")
    return value / 100 if value > 1 else value


def _heater(node: Node, home: Context, networks: Collection[str]) -> Heater:
    make = node.one("HeatingSystemType/*")
    fuel = node.choice("HeatingSystemFuel", FUELS, ELECTRICITY if make.tag == "ElectricResistance" else None)
    if make.tag not in _HEATERS and make.tag not in _IN_THE_ROOM:
        home.approximated[f"{node.where}: its type ({make.tag or 'not given'}); it is taken for a stove"] = fuel
    kind = _HEATERS.get(make.tag, "stove")
    efficiency = _fraction(node, "AnnualHeatingEfficiency")
    if efficiency is None and fuel in (ELECTRICITY, "heat"):
        efficiency = 1.0
    elif efficiency is None:
        efficiency = _assumed_rating(node, home, "heating_efficiency", (0.6,) * 4 if kind == "stove" else _AFUE, "AFUE")
    home.record_origin("heating_efficiency", "stated")
    pilot = make.flag("PilotLight") * make.number("extension/PilotLightBtuh", 500.0) * BTU
    make.ignore()  # its burner and damper are in its rating
    capacity = _capacity(node, "HeatingCapacity")
    auxiliary = scaled(node.number("ElectricAuxiliaryEnergy") if kind == "boiler" else None, 1000 / BOILER_HOURS)
    if kind == "furnace":
        auxiliary = _blower(node, capacity, FURNACE_FLOW)
    elif kind == "stove":
        auxiliary = node.number("extension/FanPowerWatts", STOVE_FAN * (make.tag == "Stove"))
    return Heater(
        kind=kind,
        fuel=fuel,
        efficiency=efficiency,
        share=node.number("FractionHeatLoadServed", np.nan, high=1),
        capacity=capacity,
        distribution=_network(node, networks),
        auxiliary_power=auxiliary,
        pilot=pilot,
        name=node.id,
    )


def _blower(node: Node, capacity: float | None, flow_per_watt: float, ground: bool = False) -> float | None:
    """W at full output, where the file says how much the fan or a ground loop's pump takes."""
    if capacity is None:
        return None
    fan = node.number("extension/FanPowerWattsPerCFM", high=5)
    pump = scaled(node.number("extension/PumpPowerWattsPerTon"), 1 / TON) if ground else None
    if fan is None and pump is None:
        return None
    blowing = flow_per_watt / CFM * (BRUSHLESS_FAN if fan is None else fan)
    return capacity * (blowing + ground * (LOOP_PUMP if pump is None else pump))


def _built_in(node: Node, prefix: str, fuel_path: str, rating_path: str, capacity_path: str) -> Heater:
    """A heater inside a heat pump or an air conditioner, whose fan it uses."""
    fuel = node.choice(prefix + fuel_path, FUELS, ELECTRICITY)
    return Heater(
        kind="resistance" if fuel == ELECTRICITY else "furnace" if prefix == "Backup" else "stove",
        fuel=fuel,
        efficiency=_fraction(node, prefix + rating_path) or (1.0 if fuel == ELECTRICITY else 0.8),
        share=node.number(f"{prefix}FractionHeatLoadServed", np.nan, high=1) if prefix != "Backup" else 1.0,
        capacity=_capacity(node, prefix + capacity_path),
        name=node.id,
    )


def _kind(node: Node, home: Context) -> str:
    name = node.word("HeatPumpType|CoolingSystemType")
    if node.choice("HeatPumpFuel|CoolingSystemFuel", FUELS, ELECTRICITY) != ELECTRICITY:
        home.approximated[f"{node.where}: its fuel; it is taken to run on electricity"] = ELECTRICITY
    if name and name not in _COOLERS:
        home.approximated[f"{node.where}: its type ({name:.40}); only its rating is used"] = ELECTRICITY
        if node.tag == "CoolingSystem":
            return "seasonal"
    return _COOLERS.get(name, "ground" if name.startswith(("ground", "water")) else "central")


def _heat_pump(node: Node, home: Context, networks: Collection[str]) -> HeatPump:
    kind: Any = _kind(node, home).replace("central", "air")
    network, ratings = _network(node, networks), node.ratings("AnnualHeatingEfficiency")
    share = node.number("FractionHeatLoadServed", np.nan, high=1)
    hspf = ratings.get("hspf") or scaled(
        ratings.get("hspf2"), 1 / (HSPF2_PER_HSPF if network else DUCTLESS_HSPF2_PER_HSPF)
    )
    cop = ratings.get("cop")
    if kind in ("room", "ground"):
        efficiency = cop or scaled(hspf, BTU) or _assumed_rating(node, home, "heating_efficiency", (3.0,) * 4, "COP")
    else:  # a season's mean is about 0.7 of the COP at 47 °F
        efficiency = (
            scaled(hspf, BTU)
            or scaled(cop, 0.7)
            or BTU * _assumed_rating(node, home, "heating_efficiency", _HSPF, "HSPF")
        )
    if share != 0 and not 1 <= efficiency <= 8:
        raise node.error(f"has a heating rating that comes to a COP of {efficiency:.2g}. Check its Units and Value.")
    home.record_origin("heating_efficiency", "stated")
    backup = None
    node.ignore("BackupType")
    if name := node.reference("BackupSystem"):
        if name not in home.heaters:
            raise node.error(f"has '{name:.60}' as its backup, which is no HeatingSystem here. Correct the idref.")
        backup = replace(home.heaters[name], share=1.0)
        # OpenStudio-HPXML takes the power off a locked-out heat pump's fan, but EnergyPlus still counts a loss in its
        # ducts. We stop the fan, and so may use a fifth less fuel.
        if network and backup.distribution != network:
            home.approximated[f"{node.where}: heat lost by its idle ducts while the separate backup runs"] = backup.fuel
    elif node.text("BackupSystemFuel"):
        backup = _built_in(node, "Backup", "SystemFuel", "AnnualHeatingEfficiency", "HeatingCapacity")
        backup = replace(backup, distribution=network)
    switch = node.number("BackupHeatingSwitchoverTemperature", low=-60, high=100)
    compressor, locked = (
        node.number(f"{part}LockoutTemperature", switch, low=-60, high=100) for part in ("Compressor", "BackupHeating")
    )
    capacity, cold = _capacity(node, "HeatingCapacity"), _capacity(node, "HeatingCapacity17F")
    return HeatPump(
        kind=kind,
        efficiency=efficiency,
        share=share,
        capacity=capacity,
        cold_capacity=cold / capacity if cold and capacity else _retention(node),
        speeds=_speeds(node),
        distribution=network,
        backup=backup,
        compressor_lockout=None if compressor is None else celsius(compressor),
        backup_lockout=None if locked is None else celsius(locked),
        auxiliary_power=_blower(node, capacity, COIL_FLOW, kind == "ground"),
        name=node.id,
    )


def _speeds(node: Node) -> Speeds | None:
    return node.choice("CompressorType", _SPEEDS) if node.text("CompressorType") else None


def _retention(node: Node) -> float | None:
    """Capacity at 17 °F over that at 47 °F, from either of the extensions that give it."""
    kept = node.one("extension/HeatingCapacityRetention")
    if not kept:
        return node.number("extension/HeatingCapacityFraction17F", high=2)
    return 1 - (1 - kept.required("Fraction", high=2)) * 30 / (47 - kept.required("Temperature", low=-40, high=40))


def _cooler(node: Node, home: Context, networks: Collection[str]) -> Cooler:
    kind: Any = _kind(node, home)
    network, ratings = _network(node, networks), node.ratings("AnnualCoolingEfficiency")
    share = node.number("FractionCoolLoadServed", np.nan, high=1)
    older = 1 / SEER2_PER_SEER if network else 1.0
    seer = ratings.get("seer") or scaled(ratings.get("seer2"), older)
    eer = ratings.get("eer") or scaled(ratings.get("eer2"), older) or scaled(ratings.get("ceer"), 1.01)
    eer = eer or scaled(ratings.get("cop"), 1 / BTU) or (ratings.get("kw/ton") and 12 / ratings["kw/ton"])
    rating = (seer or scaled(eer, 1 / 0.875)) if kind in ("central", "mini-split") else (eer or scaled(seer, 0.875))
    if not rating and "evaporative" in node.word("CoolingSystemType"):
        rating = 40.0  # only a fan and a pump run
    elif not rating:
        rating = _assumed_rating(node, home, "cooling_efficiency", _SEER, "SEER") if share != 0 else _SEER[-1]
    if share != 0 and not 3 <= rating <= 60:
        raise node.error(f"has a cooling rating that comes to {rating:.3g} Btu/Wh. Check its Units and Value.")
    home.record_origin("cooling_efficiency", "stated")
    capacity = _capacity(node, "CoolingCapacity")
    return Cooler(
        kind=kind,
        efficiency=rating * BTU,
        share=share,
        capacity=capacity,
        speeds=_speeds(node),
        distribution=network,
        auxiliary_power=_blower(node, capacity, COIL_FLOW, kind == "ground"),
        name=node.id,
    )


def _has_flue(node: Node, heater: Heater, distributions: dict[str, Distribution], home: Context) -> bool:
    """Whether it draws its air from the rooms, as a burner that does not condense usually does."""
    ducts = distributions[heater.distribution].ducts if heater.distribution else ()
    usual = max(ducts, key=lambda duct: duct.area).place if ducts else Place.LIVING
    where = place(node, "UnitLocation", home.utility_room if heater.kind == "boiler" else usual)
    open_fire = bool(node.one("HeatingSystemType/Fireplace"))
    return where == Place.LIVING and heater.fuel != ELECTRICITY and (open_fire or bool(heater.efficiency < 0.89))

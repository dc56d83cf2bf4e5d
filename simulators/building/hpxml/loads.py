"""Reads people, appliances, lights, plug loads, pools, cars and solar panels."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from simulators.building.components import ELECTRICITY, Fan, Place
from simulators.building.house import House
from simulators.building.hpxml.context import Context
from simulators.building.hpxml.document import Node
from simulators.building.hpxml.vocabulary import ABSENT, FUELS, azimuth, scaled
from simulators.building.uses import Load, Profile, SolarArray, profiles, usual
from simulators.building.uses.usual import EFFICACY, YEARLY_KWH, Label
from simulators.units import BTU, CFM, THERM

_LAMPS = {"CompactFluorescent": "fluorescent", "FluorescentTube": "fluorescent", "LightEmittingDiode": "led"}
_LAMPS |= {"HighIntensityDischarge": "fluorescent"}
_AMOUNTS = {"kwh/year": 1.0, "therm/year": THERM, "w": 1 / YEARLY_KWH, "btuh": BTU / YEARLY_KWH}
# kWh a year in a home of the usual size.
_BURNERS = {"grill": 30 * THERM, "lighting": 18.3 * THERM, "fireplace": 60.9 * THERM}
_PUMPS = {"Pool": 2264.0, "PermanentSpa": 1008.0, "HotTub": 1008.0}
_POOL_HEATERS = {"gas fired": 214.3 * THERM, "electric resistance": 2075.0, "heat pump": 415.0}
_SPA_HEATERS = {"gas fired": 79.1 * THERM, "electric resistance": 1021.0, "heat pump": 204.0}
_MILES, _KWH_A_MILE, _CHARGED_AT_HOME, _CHARGING = 11_000.0, 0.22, 0.8, 0.81
_MODULES = {"standard": -0.0037, "premium": -0.0035, "thin film": -0.0032}
_TRACKING: dict[str, Any] = {name: name for name in ("fixed", "1-axis", "1-axis backtracked", "2-axis")}


def with_loads(house: House, home: Context) -> House:
    """Only what the file lists is there. What it does not say about each is taken from a usual home."""
    occupancy = home.details.one("BuildingSummary/BuildingOccupancy")
    people, evaporation = usual.people(home.dwelling)
    machines, vents = _washing(home)
    loads = (
        *(_as_stated(people, occupancy), _as_stated(evaporation, occupancy, "GeneralWaterUse"), *machines),
        *(*_kitchen(home), *_lights(home), *_ceiling_fans(home), *_plugs(home), *_pools(home), *_cars(home)),
    )
    return replace(house, loads=tuple(load for load in loads if load.power), fans=(*house.fans, *vents))


def read_profile(node: Node, usual: Profile, prefix: str = "") -> Profile:
    """The schedule in an element's extension, as far as it has one."""
    weekday, weekend = (
        node.numbers(f"extension/{prefix}{days}ScheduleFractions", 24) for days in ("Weekday", "Weekend")
    )
    monthly = node.numbers(f"extension/{prefix}MonthlyScheduleMultipliers", 12)
    if not (weekday or weekend or monthly):
        return usual
    weekday = weekday or usual.weekday
    if monthly:
        return Profile(weekday, None if weekend == weekday else weekend, monthly if len(set(monthly)) > 1 else None)
    return replace(usual, weekday=weekday, weekend=weekend)


def _as_stated(load: Load, node: Node, prefix: str = "") -> Load:
    return replace(
        load,
        power=load.power * node.number(f"extension/{prefix}UsageMultiplier", 1.0, high=100),
        profile=read_profile(node, load.profile, prefix),
        sensible=node.number("extension/FracSensible", float(load.sensible), high=1),
        latent=node.number("extension/FracLatent", float(load.latent), high=1),
    )


def _placed(load: Load, node: Node, home: Context, default: Place = Place.LIVING) -> Load:
    return replace(_as_stated(load, node), place=home.location(node, default=default))


def _kwh(node: Node, otherwise: float) -> float:
    """A year's use, from an element's Load."""
    amount = node.one("Load")
    return amount.required("Value") * amount.choice("Units", _AMOUNTS) if amount else otherwise


def _label(node: Node, default: Label, capacity: str, kwh: float | None = None) -> Label:
    kwh = node.number("RatedAnnualkWh", kwh or default.kwh, low=1)
    return Label(
        kwh=kwh,
        gas_cost=node.number("LabelAnnualGasCost", default.gas_cost * kwh / default.kwh),
        weekly_cycles=node.number("LabelUsage", default.weekly_cycles, low=0.1),
        capacity=node.number(capacity, default.capacity, low=0.1),
        electricity_price=node.number("LabelElectricRate", default.electricity_price, low=0.06),
        gas_price=node.number("LabelGasRate", default.gas_price, low=0.1, high=3),
    )


def _washing(home: Context) -> tuple[list[Load], list[Fan]]:
    """The machines and the dryers' exhaust. A household washes as much however many machines it has."""
    loads, fans = [], []
    label, rating = usual.WASHER, 1.0
    for tag in ("ClothesWasher", "Dishwasher"):
        nodes = home.details.all(f"Appliances/{tag}")
        for node in nodes:
            if tag == "ClothesWasher":
                label = _label(node, usual.WASHER, "Capacity")
                older = node.number("ModifiedEnergyFactor", 1.453, low=0.6)
                rating = node.number("IntegratedModifiedEnergyFactor", (older - 0.503) / 0.95, low=0.1)
                load, water = usual.washer(home.dwelling, node.id, label)
            else:
                factor = node.number("EnergyFactor", low=0.1)
                own = _label(node, usual.DISHWASHER, "PlaceSettingCapacity", factor and 215 / factor)
                load, water = usual.dishwasher(home.dwelling, node.id, own)
            node.ignore("Count|NumberofUnits|Type")
            loads.append(_placed(replace(load, power=load.power / len(nodes)), node, home))
            home.appliance_water += water / len(nodes) * node.number("extension/UsageMultiplier", 1.0)
    nodes = home.details.all("Appliances/ClothesDryer")
    for node in nodes:
        older = node.number("EnergyFactor|EfficiencyFactor", 3.46, low=0.5)
        factor = node.number("CombinedEnergyFactor", older / 1.15, low=0.5)
        closed = node.word("DryingMethod") in ("condensing", "heat pump")
        vented = node.flag("Vented|extension/IsVented", not closed)
        fuel = node.choice("FuelType", FUELS, ELECTRICITY)
        for load in usual.dryer(home.dwelling, node.id, fuel, factor, vented, label, rating):
            loads.append(_placed(replace(load, power=load.power / len(nodes)), node, home))
        flow = node.number("VentedFlowRate|extension/VentedFlowRate", 100.0) * CFM
        node.ignore("Count|NumberofUnits|Type|ControlType")
        if vented and loads[-1].place == Place.LIVING and home.dwelling.occupied:
            fans.append(Fan(kind="exhaust", flow=flow, hours=1 / len(nodes), name=node.id))
    return loads, fans


def _kitchen(home: Context) -> Iterator[Load]:
    spare_room = home.first_of(Place.GARAGE, Place.BASEMENT)
    fridges = home.details.all("Appliances/Refrigerator")
    first = next((node for node in fridges if node.flag("PrimaryIndicator")), fridges[0] if fridges else None)
    for node in fridges:
        kwh = node.number("RatedAnnualkWh", home.dwelling.refrigerator if node is first else 243.6)
        load = usual.refrigerator(node.id, kwh * node.number("Count|NumberofUnits", 1.0))
        node.ignore("PrimaryIndicator|Type|Volume")
        yield _placed(load, node, home, Place.LIVING if node is first else spare_room)
    for node in home.details.all("Appliances/Freezer"):
        kwh = node.number("RatedAnnualkWh", 319.8) * node.number("Count|NumberofUnits", 1.0)
        yield _placed(replace(usual.refrigerator(node.id, kwh), profile=profiles.FREEZER), node, home, spare_room)
    oven, ranges = home.details.one("Appliances/Oven"), home.details.all("Appliances/CookingRange")
    convection = oven.flag("IsConvection")
    for node in ranges or filter(None, [oven]):
        fuel = node.choice("FuelType", FUELS, ELECTRICITY)
        for load in usual.cooking(home.dwelling, node.id, fuel, node.flag("IsInduction"), convection):
            yield _placed(replace(load, power=load.power / max(len(ranges), 1)), node, home)
    oven.ignore()


def _lights(home: Context) -> Iterator[Load]:
    lighting = home.details.one("Lighting")
    groups = lighting.all("LightingGroup")
    for location in ("interior", "exterior", "garage"):
        own = [node for node in groups if (node.word("Location") or "interior") == location]
        counts = [node.number("Count|NumberofUnits", 0.0) for node in own]
        shares = [
            node.number("FractionofUnitsInLocation", count / (sum(counts) or 1.0), high=1)
            for node, count in zip(own, counts, strict=True)
        ]
        if sum(shares) > 1.02:
            raise own[0].error(f"the {location} lamps' fractions add up to {sum(shares):.2f}. Make them 1 at most.")
        lamps = [EFFICACY[_LAMPS.get(node.one("LightingType/*").tag, "incandescent")] for node in own]
        per_lumen = sum(share / lamp for share, lamp in zip(shares, lamps, strict=True))
        per_lumen += max(1 - sum(shares), 0) / EFFICACY["incandescent"]
        load = usual.lighting(home.dwelling, location, location, 1 / per_lumen)
        if any(node.one("Load") for node in own):
            load = replace(load, power=sum(_kwh(node, 0.0) for node in own) * YEARLY_KWH, efficacy=None)
        load = _as_stated(load, lighting, location.title())
        if own and (location != "garage" or Place.GARAGE in home.places):
            yield load


def _ceiling_fans(home: Context) -> Iterator[Load]:
    """10.5 hours a day at medium speed, in warm months."""
    for node in home.details.all("Lighting/CeilingFan"):
        speeds = {each.word("FanSpeed"): each.number("Efficiency", low=1) for each in node.all("Airflow")}
        watts = node.number("LabelEnergyUse", 3000 / (speeds.get("medium") or 3000 / 42.6))
        power = home.dwelling.occupied * node.number("Count|Quantity", home.dwelling.bedrooms + 1) * watts * 10.5 / 24
        if months := node.numbers("extension/MonthlyScheduleMultipliers", 12):
            power *= sum(months) / 12
        yield _as_stated(Load(node.id, "ceiling_fans", ELECTRICITY, power, profiles.CEILING_FANS), node)


def _plugs(home: Context) -> Iterator[Load]:
    dwelling = home.dwelling
    for node in home.details.all("MiscLoads/PlugLoad"):
        kind = node.word("PlugLoadType") or "other"
        if kind.startswith("tv"):
            load = usual.television(node.id, _kwh(node, dwelling.television))
        elif kind == "electric vehicle charging":
            load = _outdoors(node, "car", _kwh(node, _MILES * _KWH_A_MILE * _CHARGED_AT_HOME / _CHARGING))
        elif kind == "well pump":
            load = _outdoors(node, "well_pump", _kwh(node, 400 * dwelling.size), profiles.EVENING)
        elif kind == "other" or node.one("Load"):
            load = usual.plug_loads(node.id, _kwh(node, dwelling.plug_loads))
        else:
            home.approximated[f"{node.where}: {kind:.40}, whose use is not given"] = ELECTRICITY
            continue
        home.record_origin("plug_loads", "stated" if node.one("Load") else "assumed")
        yield _as_stated(replace(load, place=home.location(node, default=load.place)), node)
    for node in home.details.all("MiscLoads/FuelLoad"):
        kind, fuel = node.word("FuelLoadType"), node.choice("FuelType", FUELS, "gas")
        if kind not in _BURNERS and not node.one("Load"):
            home.approximated[f"{node.where}, whose use is not given"] = fuel
        kwh = _kwh(node, _BURNERS.get(kind, 0.0) * dwelling.size)
        load = _outdoors(node, "other", kwh, profiles.COOKING if kind == "grill" else profiles.EVENING, fuel)
        if kind == "fireplace":
            load = replace(load, place=Place.LIVING, sensible=0.5, latent=0.1)
        yield _as_stated(load, node)


def _outdoors(node: Node, use: str, kwh: float, profile: Profile = profiles.CONSTANT, fuel: str = ELECTRICITY) -> Load:
    return Load(node.id, use, fuel, kwh * YEARLY_KWH, profile, Place.OUTSIDE, sensible=0.0)


def _pools(home: Context) -> Iterator[Load]:
    for node in home.details.all("Pools/Pool|Spas/PermanentSpa|HotTubs/HotTub"):
        if node.word("Type") in ABSENT:
            node.ignore()
            continue
        profile, heaters = (profiles.POOL, _POOL_HEATERS) if node.tag == "Pool" else (profiles.SPA, _SPA_HEATERS)
        for pump in node.all("Pumps/Pump|PoolPumps/PoolPump|HotTubPumps/HotTubPump"):
            if pump.word("Type") not in ABSENT:
                yield _as_stated(
                    _outdoors(pump, "pool", _kwh(pump, _PUMPS[node.tag] * home.dwelling.size), profile), pump
                )
        heater = node.one("Heater")
        if (kind := heater.word("Type")) in heaters:
            kwh = _kwh(heater, heaters[kind] * home.dwelling.size)
            yield _as_stated(_outdoors(heater, "pool", kwh, profile, "gas" if "gas" in kind else ELECTRICITY), heater)
        elif kind and kind not in (*ABSENT, "solar"):
            home.approximated[f"{heater.where}, whose type is {kind:.40}"] = ELECTRICITY


def _cars(home: Context) -> Iterator[Load]:
    """Electric cars that are charged at home, evenly through the day."""
    listed = any(
        node.word("PlugLoadType").startswith("electric veh") for node in home.details.all("MiscLoads/PlugLoad")
    )
    for node in home.details.all("Systems/Vehicles/Vehicle"):
        car = node.one("VehicleType/BatteryElectricVehicle|VehicleType/PlugInHybridElectricVehicle")
        if car.reference("ConnectedCharger") and not listed:
            rated = {unit: value for unit, value in node.ratings("FuelEconomyCombined").items() if value}
            miles_a_kwh = rated.get("mile/kwh") or scaled(rated.get("mpge"), 1 / 33.7) or 1 / _KWH_A_MILE
            per_mile = rated.get("kwh/mile") or 1 / miles_a_kwh
            places = {
                each.word("Location"): each.number("Percentage", 0.0, high=1)
                for each in car.all("FractionChargedLocation")
            }
            at_home = node.number("MilesDrivenPerYear", _MILES) * places.get("home", _CHARGED_AT_HOME)
            kwh = at_home * per_mile / _CHARGING
            yield _as_stated(_outdoors(node, "car", home.dwelling.occupied * kwh), node)
        if not car or car.reference("ConnectedCharger") or listed:
            node.ignore()
            if car:
                home.details.ignore("Systems/ElectricVehicleChargers")


def read_panels(home: Context) -> Iterator[SolarArray]:
    """Each PVSystem. One whose power is not given is named as not modelled."""
    panels = home.details.one("Systems/Photovoltaics")
    inverters = {node.id: node.number("InverterEfficiency", 0.96, low=0.5, high=1) for node in panels.all("Inverter")}
    for node in panels.all("PVSystem"):
        if (power := node.number("MaxPowerOutput", high=1e6)) is None:
            home.approximated[f"{node.where}, which has no MaxPowerOutput"] = ELECTRICITY
            continue
        if 0 < power < 50:
            raise node.error(f"has a MaxPowerOutput of {power:g} W. Give it in watts, not kilowatts.")
        inverter = inverters.get(node.reference("AttachedToInverter"), next(iter(inverters.values()), 0.96))
        if node.flag("IsSharedSystem"):  # a building's panels are shared out by bedrooms
            beds = max(home.dwelling.bedrooms, 1)
            power *= beds / node.required("extension/NumberofBedroomsServed", low=beds)
        home.record_origin("solar_panels", "stated")
        yield SolarArray(
            name=node.id,
            power=power,
            azimuth=azimuth(node, "Array"),
            tilt=node.number("ArrayTilt", 25.0, high=90),
            losses=node.number("SystemLossesFraction", 0.14, high=1),
            inverter=node.number("InverterEfficiency", inverter, low=0.5, high=1),
            temperature_coefficient=node.choice("ModuleType", _MODULES, _MODULES["standard"]),
            on_roof=node.word("Location") != "ground",
            tracking=node.choice("Tracking", _TRACKING, "fixed"),
        )

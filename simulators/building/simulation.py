"""Simulates a `House`, or a batch of them, and sums its energy over any periods."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from simulators.building.climate import ROOM, Climate, climate, saturated
from simulators.building.components import ELECTRICITY, Flow, Place
from simulators.building.defaults import complete
from simulators.building.house import House
from simulators.building.physics import air, controls, sizing
from simulators.building.physics.envelope import CONVECTIVE_SUN, Envelope, envelope
from simulators.building.physics.network import Field, Network, Part, Spans, Sum, run
from simulators.building.physics.signals import Signal, Value, hourly, total
from simulators.building.physics.sizing import HeatLoss, Sizing
from simulators.building.physics.systems import Plant
from simulators.weather import Weather

_MOISTURE_BUFFER = 15  # furnishings hold this many times the moisture of the air (OpenStudio-HPXML)
_COIL = 12.0  # °C, about which the saturation curve is taken to be straight


@dataclass(frozen=True)
class Results:
    """(m, n) kWh for m houses in n periods.

    Attributes:
        end_uses: By (fuel, end use), before any generation.
        generation: Of electricity.
        loads: The `heating` and sensible `cooling` that the equipment delivers, duct losses included.
    """

    end_uses: dict[tuple[str, str], np.ndarray]
    generation: np.ndarray
    loads: dict[str, np.ndarray]

    @property
    def kwh(self) -> dict[str, np.ndarray]:
        """The use of each fuel."""
        fuels: dict[str, np.ndarray] = {}
        for (fuel, _), kwh in self.end_uses.items():
            fuels[fuel] = fuels[fuel] + kwh if fuel in fuels else kwh
        return fuels


@dataclass(frozen=True)
class _Model:
    site: Climate
    network: Network
    envelope: Envelope
    flows: list[Flow]


def simulate(house: House, weather: Weather, periods: np.ndarray) -> Results:
    """The energy used in (n, 2) `datetime64` periods, which may overlap or be shorter than an hour."""
    spans, model = Spans.of(periods, weather), _model(house, weather)
    sums: dict[tuple[str, str] | str, list[tuple[Field, Field | None]]] = defaultdict(list)
    sums.update(heating=[], cooling=[])
    for stage in model.network.stages:
        part, cools = stage.part, stage.end_use == "cooling"
        sums[stage.fuel, stage.end_use].append(((part, "fuel"), None))
        sums["cooling" if cools else "heating"].append(((part, "load"), None))
        if np.any((Signal() + part.values["auxiliary"]).constant):
            sums[ELECTRICITY, "fans"].append(((part, "auxiliary_use"), None))
    if any(fan.kind == "cooling" for fan in house.fans):
        sums[ELECTRICITY, "ventilation"].append(((model.network.room, "cooling_fan_use"), None))
    found = run(model.network, spans, sums)

    size = model.network.size
    end_uses = {key: kwh for key, kwh in found.items() if isinstance(key, tuple)}
    metered = defaultdict(list)
    for flow in model.flows:
        if flow.fuel is not None and np.any(flow.scale):
            metered[flow.fuel, flow.end_use].append(flow)
    for key, flows in metered.items():
        end_uses[key] = end_uses.get(key, 0) + _energy(flows, spans, size)
    generation = _energy([flow for each in house.solar for flow in each.flows(model.site)], spans, size)
    return Results(end_uses, generation, {key: kwh for key, kwh in found.items() if isinstance(key, str)})


def heat_balance(house: House, weather: Weather, periods: np.ndarray) -> dict[str, np.ndarray]:
    """Where the living space's heat comes from and where it goes: (m, n) kWh over (n, 2) periods.

    `heating`, `internal_gains` and `sun` (through windows) come in. They equal the sum of the rest: `cooling`
    (sensible), `walls`, `roof`, `floor`, `foundation_walls`, `windows`, `air_exchange`, `airing` and `stored`.
    """
    spans, model = Spans.of(periods, weather), _model(house, weather)
    room, sums = model.network.room, _paths(model, None)
    sums["air_exchange"] = [*sums.pop("infiltration"), *sums.pop("ventilation")]
    sums |= {name: [((room, name), None)] for name in ("heating", "cooling")}
    sums["airing"] = [((room, "airing_loss"), None)]
    sums["stored"] = [((part, "stored"), None) for part in (room, *model.network.elements[Place.LIVING])]
    flows, size = run(model.network, spans, sums), model.network.size
    sunlight = [
        Flow(end_use="sun", scale=weight, profile=series) for weight, series in model.envelope.sun[Place.LIVING].terms
    ]
    inside = [flow for flow in model.flows if flow.place == Place.LIVING]
    gains = [Flow(end_use="gains", scale=flow.scale * flow.sensible, profile=flow.profile) for flow in inside]
    return flows | {"internal_gains": _energy(gains, spans, size), "sun": _energy(sunlight, spans, size)}


def heat_losses(house: House, weather: Weather, periods: np.ndarray) -> dict[str, np.ndarray]:
    """Where heat escapes: (m, n) kWh by every path, ducts included, in the hours when the heating is on.

    Over a whole year the summer sun can put more heat into a roof than winter takes out, which hides its loss.
    """
    spans, model = Spans.of(periods, weather), _model(house, weather)
    sums = _paths(model, (model.network.room, "heating_on"))
    sums["ducts"] = [((stage.part, "duct_loss"), None) for stage in model.network.stages if stage.end_use != "cooling"]
    return {name: np.maximum(kwh, 0) for name, kwh in run(model.network, spans, sums).items()}


def heat_loss(house: House, weather: Weather) -> HeatLoss:
    """The heat-loss coefficient by path, and the design load."""
    house, site = complete(house), climate(weather, house.terrain)
    return sizing.heat_loss(house, site, envelope(house, site))


def _paths(model: _Model, when: Field | None) -> dict[str, Sum]:
    living = model.envelope.elements[Place.LIVING]
    sums: dict[str, Sum] = {name: [((e.part, "loss"), when) for e in living if e.path == name] for name in sizing.PATHS}
    return sums | {name: [((model.network.room, f"{name}_loss"), when)] for name in ("infiltration", "ventilation")}


def _energy(flows: list[Flow], spans: Spans, size: int) -> np.ndarray:
    scales = np.array([np.full(size, flow.scale) for flow in flows]).reshape(len(flows), size)
    hours = np.array([spans.sum(flow.profile) for flow in flows]).reshape(len(flows), len(spans.hours))
    return scales.T @ hours / 1000


def _model(house: House, weather: Weather) -> _Model:
    house, site = complete(house), climate(weather, house.terrain)
    flows = [flow for load in house.loads for flow in load.flows(site)]
    flows += [flow for heater in house.water_heaters for flow in heater.flows(site)]
    fabric = envelope(house, site)
    plant = Plant(house, site, Sizing(house, site, fabric))
    flows += air.fan_flows(house, site) + plant.standby

    zones = {space.place: air.space_air(house, space, site) for space in house.spaces}
    zones[Place.LIVING] = air.living_air(house, site) | {"capacity": fabric.air_capacity}
    for place, zone in zones.items():
        own = [flow for flow in flows if flow.place == place]
        convected = total(hourly(flow.profile, flow.scale * flow.sensible * (1 - flow.radiant)) for flow in own)
        zone["convected"] = convected + fabric.sun[place] * CONVECTIVE_SUN
        zone["radiated"] = total(hourly(flow.profile, flow.scale * flow.sensible * flow.radiant) for flow in own)
        zone["sun"], zone["air"] = fabric.sun[place] * (1 - CONVECTIVE_SUN), ROOM
    network = Network(
        size=house.size,
        outdoor=site.air,
        zones={place: Part(zone) for place, zone in zones.items()},
        elements={place: [each.part for each in own] for place, own in fabric.elements.items()},
        soils=fabric.soils,
        room=Part(controls.setpoints(house, site) | air.room_air(house, site) | _moisture(house, site, flows)),
        stages=plant.stages,
    )
    return _Model(site, network, fabric, flows)


def _moisture(house: House, site: Climate, flows: list[Flow]) -> dict[str, Value]:
    colder, warmer = saturated(np.array([_COIL - 2, _COIL + 2]), site.pressure)
    slope = 1 / (1 + (warmer - colder) / 4)
    return {
        "outdoor_moisture": hourly(site.moisture),
        "moisture": site.moisture.mean(),
        "moisture_capacity": _MOISTURE_BUFFER * house.volume * site.air_capacity / 3600,
        "latent": total(hourly(flow.profile, flow.scale * flow.latent) for flow in flows if flow.place == Place.LIVING),
        "saturation": _COIL - slope * (_COIL + (colder + warmer) / 2),
        "saturation_slope": slope,
    }

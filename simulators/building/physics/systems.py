"""Heating and cooling systems with their ducts and backups, as the kernel's stages.

The rooms are always held at their setpoints, and each system is given its share of that demand. It may put off as
much as the house stores in a setback, which gives the morning peak its shape. A stage of unlimited size meets the rest:
the backup, resistance heaters for a heat pump without one, or else the same unit. So small equipment saves nothing.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from simulators.building.climate import Climate
from simulators.building.components import ELECTRICITY, Cooler, Distribution, Flow, Heater, HeatPump, Number, Place
from simulators.building.house import House
from simulators.building.physics import equipment
from simulators.building.physics.envelope import place_temperature
from simulators.building.physics.equipment import Speed, Unit
from simulators.building.physics.network import Part, Stage
from simulators.building.physics.signals import Signal, Value, total
from simulators.building.physics.sizing import Sizing
from simulators.errors import InputError

_UNLIMITED = 1e9
_MAX_LEAK = 0.5  # of the air handler's flow
_BYPASS = 0.2  # the share of the air that misses a coil, which gives the rated sensible heat ratio of 0.71
_WET_GAIN = 0.0078  # of a coil's capacity for each K of enthalpy, from addendum 82's curve between 62 and 67 °F
_VENTED = (Place.VENTED_ATTIC, Place.VENTED_CRAWLSPACE)
_REGAINED = {Place.GROUND: 0.83, Place.EXTERIOR_WALL: 0.5}  # of what ducts lose there (ASHRAE Standard 152)
_NO_DUCTS = Distribution(name="")


@dataclass
class Plant:
    """Builds the stages of a completed house's systems."""

    house: House
    site: Climate
    sizing: Sizing
    stages: list[Stage] = field(default_factory=list)
    standby: list[Flow] = field(default_factory=list)
    ducts: dict[str | None, Part] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._air_flows: dict[str | None, Number] = {}
        house, site, sizing = self.house, self.site, self.sizing
        pumps = {each.name for each in house.heating if isinstance(each, HeatPump)}
        backups = [each.backup for each in house.heating if isinstance(each, HeatPump) and each.backup]
        self._units: dict[int, Unit] = {}
        for each in (*house.heating, *backups, *house.cooling):
            capacity = sizing.capacity(each)
            if isinstance(each, Cooler):
                unit = equipment.cooler(each, capacity, site, own_compressor=each.name not in pumps)
            elif isinstance(each, HeatPump):
                unit = equipment.heat_pump(each, capacity, site)
            else:
                unit = equipment.heater(each, capacity, site)
            self._units[id(each)] = unit
            use = "cooling" if isinstance(each, Cooler) else "heating"
            self.standby += [Flow(end_use=use, scale=w, profile=s, fuel=ELECTRICITY) for w, s in unit.standby.terms]
            if isinstance(each, Heater):
                self.standby.append(Flow(end_use=use, scale=each.pilot, profile=np.ones_like(site.air), fuel=each.fuel))
            self._air_flows[each.distribution] = np.maximum(
                self._air_flows.get(each.distribution, 1e-9), unit.speeds[-1].flow
            )
        for heater in house.heating:
            self._add_heating(heater)
        for cooler in house.cooling:
            system = Part({"cooling_share": cooler.share})
            self._add_stages(system, cooler, "cooling")
            deferred = cooler.share * sizing.storage * (house.thermostat.setup.change + 1)
            self._add_stages(system, cooler, "cooling", deferred=deferred)

    def _add_heating(self, heater: Heater | HeatPump) -> None:
        system = Part({"heating_share": heater.share})
        deferred = heater.share * self.sizing.storage * (self.house.thermostat.setback.change + 1)
        if isinstance(heater, Heater):
            self._add_stages(system, heater, "heating")
            if heater.kind == "seasonal" and np.any(heater.efficiency > 1):
                heater = self._with_unit(replace(heater, efficiency=np.minimum(heater.efficiency, 1)))
            self._add_stages(system, heater, "heating", deferred=deferred)
            return
        lockout, backup = heater.compressor_lockout, heater.backup
        assert lockout is not None and heater.backup_lockout is not None
        self._add_stages(system, heater, "heating", outdoor=(lockout, np.inf))
        if backup is None:
            strips = self._with_unit(Heater(kind="resistance", fuel=ELECTRICITY, efficiency=1.0))
            self._add_stages(system, strips, "heating_backup", outdoor=(-np.inf, lockout), deferred=0.0)
            self._add_stages(system, strips, "heating_backup", deferred=deferred)
            return
        if backup.distribution and backup.distribution == heater.distribution and backup.kind != "boiler":
            # A backup in the same air handler uses the compressor's fan, so it adds no air flow while both run.
            top, own = self._units[id(heater)].speeds[-1], self.sizing.capacity(backup)
            speed = Speed(own + top.auxiliary, own / backup.efficiency, top.flow, top.auxiliary)
            self._units[id(backup)] = Unit([speed])
            self._add_stages(
                system, backup, "heating_backup", outdoor=(lockout, heater.backup_lockout), with_compressor=True
            )
            self._add_stages(system, backup, "heating_backup", outdoor=(-np.inf, lockout))
        else:
            self._add_stages(system, backup, "heating_backup", outdoor=(-np.inf, heater.backup_lockout))
        self._add_stages(system, backup, "heating_backup", deferred=deferred)

    def _with_unit(self, heater: Heater) -> Heater:
        self._units[id(heater)] = equipment.heater(heater, 1e4, self.site)
        return heater

    def _add_stages(
        self,
        system: Part,
        source: Heater | HeatPump | Cooler,
        end_use: str,
        outdoor: tuple[Number, Number] = (-np.inf, np.inf),
        deferred: Number | None = None,
        with_compressor: bool = False,
    ) -> None:
        """Add a stage for each speed; or, with `deferred`, one of unlimited size at the top speed."""
        unit, cools = self._units[id(source)], isinstance(source, Cooler)
        distribution, top = self._distribution(source.distribution), unit.speeds[-1]
        common: dict[str, Value] = {
            "min_outdoor": outdoor[0],
            "max_outdoor": outdoor[1],
            "sign": -1.0 if cools else 1.0,
        }
        common |= {"max_use": 1.0} if deferred is None else {"max_use": _UNLIMITED, "deferred": deferred}
        common["coil_drop"] = 1.0
        if cools:
            rated = (Signal() + top.output).mean(np.maximum(self.site.air - 20, 1e-9))
            common["coil_drop"] = rated / (top.flow * self.site.air_capacity * (1 - _BYPASS))
            common["wet_gain"] = 0.0 if source.kind == "seasonal" else _WET_GAIN
        first = {"cycling": unit.cycling} if deferred is None else {}
        below: dict[str, Value] = {}
        for speed in unit.speeds if deferred is None else [top]:
            values = self._delivery(speed, distribution, source.distribution, cools)
            if with_compressor:
                values |= {"conductance": 0.0, "exhaust": 0.0, "auxiliary": 0.0, "output": speed.output - top.auxiliary}
                values["kept"] = values["kept"] * (1 - top.auxiliary / (Signal() + speed.output).constant)
            step = {name: Signal() + value - below.get(name, 0.0) for name, value in values.items()}
            part, fuel = Part(common | first | step), getattr(source, "fuel", ELECTRICITY)
            self.stages.append(Stage(part, system, self.ducts[source.distribution], fuel, end_use))
            below, first = values, {}

    def _distribution(self, name: str | None) -> Distribution:
        found = _NO_DUCTS if name is None else next((d for d in self.house.distributions if d.name == name), None)
        if found is None:
            raise InputError(f"A system uses the distribution {name!r}, which the house lacks. Add it, or use None.")
        if name not in self.ducts:
            shares, spaces = self._shares(found, name), {space.place for space in self.house.spaces}
            outside = total(
                place_temperature(at, self.site) * share for at, share in shares.items() if at not in spaces
            )
            self.ducts[name] = Part({"outside": outside}, shares=shares)
        return found

    def _leaks(self, d: Distribution, name: str | None) -> tuple[Number, Number]:
        """The shares of the flow that leave the supply and enter the return, rated at the air handler's top flow."""
        flow = self._air_flows.get(name, 1.0)
        return (
            np.minimum(d.supply_leak_share + d.supply_leak25 / flow, _MAX_LEAK),
            np.minimum(d.return_leak_share + d.return_leak25 / flow, _MAX_LEAK),
        )

    def _shares(self, d: Distribution, name: str | None) -> dict[Place, Number]:
        """Each place's share in what the ducts lose. Leaks are spread by area, or go outside if no duct does."""
        ducts = [duct for duct in d.ducts if duct.place != Place.LIVING]
        if not ducts:
            return {} if d is _NO_DUCTS else {Place.OUTSIDE: 1.0}
        area = sum(duct.area for duct in ducts) + 1e-9
        leaking = np.maximum(*self._leaks(d, name)) * self._air_flows.get(name, 0.0) * self.site.air_capacity
        weights: dict[Place, Number] = {}
        for duct in ducts:
            weights[duct.place] = weights.get(duct.place, 1e-9) + duct.area * (1 / duct.resistance + leaking / area)
        return {place: weight / sum(weights.values()) for place, weight in weights.items()}

    def _delivery(self, speed: Speed, d: Distribution, name: str | None, cools: bool) -> dict[str, Value]:
        """A speed's output, and what its ducts lose by leaks and conduction, after ASHRAE Standard 152."""
        kept = d.cooling_efficiency if cools else d.heating_efficiency
        values: dict[str, Value] = {"power": speed.power, "auxiliary": speed.auxiliary, "output": speed.output}
        if d is _NO_DUCTS or not np.any(speed.flow):
            return values | {"output": speed.output * kept, "kept": speed.output * kept}
        air, (out, back) = speed.flow * self.site.air_capacity, self._leaks(d, name)
        outside = [duct for duct in d.ducts if duct.place != Place.LIVING]
        supply, returned = (
            -np.expm1(-sum(duct.area / duct.resistance for duct in outside if duct.side == side) / air)
            for side in ("supply", "return")
        )
        # Where the supply leaks more than the return, the house makes up the air from outside; or, if the ducts lie
        # in an unvented space, half from there (ANSI/RESNET/ICC 301-2022, addendum C).
        spaces = {space.place for space in self.house.spaces} - set(_VENTED)
        mixed = 0.5 * sum(share for place, share in self.ducts[name].shares.items() if place in spaces)
        lost = 1 - sum(share * _REGAINED.get(place, 0.0) for place, share in self.ducts[name].shares.items())
        return values | {
            "output": speed.output * kept,
            "kept": speed.output * (kept * (1 - lost * (1 - (1 - out) * (1 - supply)))),
            "conductance": lost * air * (supply + returned + back + mixed * np.maximum(out - back, 0)),
            "exhaust": air * (out - back) * (1 - mixed),
        }

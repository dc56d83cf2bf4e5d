"""The simulator: from a description and the weather to energy by meter and end use."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from simulators import units
from simulators.base import INSTRUMENTS, Energy, Periods, Simulator
from simulators.building.balance import Spans, heat_flows
from simulators.building.climate import Climate, air_capacity, climate
from simulators.building.description import Columns, Description, complete, electric_gains
from simulators.building.keys import ELECTRICITY, KEYS
from simulators.building.network import conductances, forcing, network
from simulators.building.plausibility import size_slips, summer_rise
from simulators.building.schedules import Schedules, schedules
from simulators.findings import Finding
from simulators.parameters import Change, Instrument, Parameter, Value, centre
from simulators.priors import Prior
from simulators.weather import Weather

type _Tally = Callable[[Columns, Climate, Schedules, Spans], dict[str, np.ndarray]]


class Building(Simulator):
    """One heated zone, simulated hour by hour.

    Args:
        given: Flat keys (see `KEYS`) in SI units, each a value or a prior. Only `floor_area` is required.
        meters: The billed fuels, which decide the default heating fuel and whether electricity is modelled.
    """

    fast = True

    def __init__(self, given: Mapping[str, Value] | None = None, meters: Iterable[str] = ()) -> None:
        self.stated, self._billed = dict(given or {}), tuple(meters)
        if given is not None:
            bounds = self.description.bounds
            self.stated |= {key: value.cut(*bounds(key)) for key, value in given.items() if isinstance(value, Prior)}

    @cached_property
    def description(self) -> Description:
        """The completed building, with what was assumed and the default priors."""
        return complete({key: centre(value) for key, value in self.stated.items()}, self._billed)

    @property
    def defaults(self) -> Mapping[str, float | str]:
        """The value that each key takes where a case does not give it."""
        return self.description.values

    @cached_property
    def keys(self) -> Mapping[str, Parameter]:
        """Every key, with the source or the prior of those that matter to this building and were left out."""
        if not self.stated:
            return KEYS
        keys, assumed = {}, {each.key: each for each in self.description.assumptions}
        for key, value in self.defaults.items():
            low, high = self.description.bounds(key)
            prior, source = (assumed[key].prior, assumed[key].source) if key in assumed else (None, "")
            keys[key] = replace(KEYS[key], value=prior.cut(low, high) if prior else value, high=high, source=source)
        leakage = units.AIR_CHANGES.with_units(*units.blower_door(float(self.defaults["volume"]), 1 / units.N_FACTOR))
        return keys | {"infiltration": replace(keys["infiltration"], quantity=leakage)}

    def configured(self, stated: Mapping[str, Value], meters: Sequence[str]) -> Self:
        """The building of a study that states these values and has bills for these meters."""
        return type(self)({**self.stated, **stated}, [*self._billed, *meters])

    def apply(self, cases: pd.DataFrame, changes: Sequence[Change] = ()) -> pd.DataFrame:
        """The cases after some measures. Heat that they take out of lighting and appliances leaves the gains too."""
        if not changes:
            return cases
        after = self._changed(cases, changes)
        old, new = self.description.resolve(cases), self.description.resolve(after)
        lowered = np.maximum(old["internal_gains"] + electric_gains(new) - electric_gains(old), 0)
        untouched = new["internal_gains"] == old["internal_gains"]
        return after.assign(internal_gains=np.where(untouched, lowered, new["internal_gains"]))

    def values(self, cases: pd.DataFrame, key: str) -> np.ndarray:
        """A key's value in each case, which may follow from other keys."""
        return self.description.resolve(cases)[key]

    def bounds(self, key: str, new: Mapping[str, object]) -> tuple[float, float]:
        """A key's physical bounds, once a measure has set these `new` values."""
        return (
            self.description.bounds(key, str(new.get("heating_fuel", ""))) if self.stated else super().bounds(key, new)
        )

    @property
    def instruments(self) -> Mapping[str, Instrument]:
        """The usual ones, and a blower door read in CFM50."""
        per_cfm = self.keys["infiltration"].quantity.parse("1 CFM50")
        return INSTRUMENTS | {"cfm50": replace(INSTRUMENTS["ach50"], scale=per_cfm)}

    def informed_by(self, bills: Mapping[str, pd.DataFrame]) -> Self:
        """The building with cooling, if its electricity rises in hot weather and the study says nothing of it."""
        if self.defaults["cooled_share"] or "cooled_share" in self.stated or not (rise := summer_rise(bills)):
            return self
        cooled = self.configured({"cooled_share": 1.0}, ())
        text = (
            f"Electricity use is {rise:.0%} higher in hot weather than in mild, so the building is taken to have air "
            "conditioning. If it has none, set building.cooled_share = 0."
        )
        cooled.findings = (Finding("building.cooling_assumed", text),)
        return cooled

    def review(self, case: pd.DataFrame, bills: Mapping[str, pd.DataFrame]) -> Iterable[Finding]:
        """Feet taken for metres."""
        return size_slips(self.values(case, "floor_area").item(), self.values(case, "volume").item(), bills)

    def review_change(self, change: Change) -> Iterable[Finding]:
        """A change of fuel that says nothing of the new system."""
        if "heating_fuel" in change.set and "heating_efficiency" not in {*change.set, *change.scale}:
            text = "changes the heating fuel and keeps today's efficiency, since it gives no new one."
            yield Finding("measure.efficiency_kept", text)

    def heat_losses(self, cases: pd.DataFrame, weather: Weather) -> pd.DataFrame:
        """The kWh of heat that leave by each path over the whole of the weather, a row a case."""
        flows = self.heat_balance(cases, weather, np.array([[weather.start, weather.end]], dtype="datetime64[s]"))
        return pd.DataFrame({path: flows[path][:, 0] for path in ("walls", "roof", "floor", "windows", "air_exchange")})

    def simulate(self, cases: pd.DataFrame, weather: Weather, periods: Periods) -> Energy:
        """Run each row of `cases` and sum the energy over each meter's periods."""
        c = self.description.resolve(cases)
        joined = np.concatenate([np.empty((0, 2), "datetime64[s]"), *periods.values()])
        uses = _by_setting(_end_uses, c, weather, joined)
        end_uses: dict[tuple[str, str], np.ndarray] = {}
        kwh, first = {}, 0
        for meter, own in periods.items():
            columns = slice(first, first := first + len(own))
            kwh[meter] = np.zeros((len(cases), len(own)))
            for name, (end_use, fuel, _) in _supplies(c).items():
                if name in uses and (drawn := (fuel == meter)).any():
                    energy = drawn[:, None] * uses[name][:, columns]
                    kwh[meter] += energy
                    end_uses[meter, end_use] = end_uses.get((meter, end_use), 0) + energy
        return Energy(kwh, end_uses)

    def meters(self, cases: pd.DataFrame) -> list[str]:
        """Every meter that some case draws on, billed or not."""
        supplies = _supplies(self.description.resolve(cases)).values()
        return sorted({str(meter) for _, fuel, size in supplies for meter in np.unique(fuel[size > 0])})

    def derived(self, cases: pd.DataFrame, weather: Weather) -> dict[str, np.ndarray]:
        """`heat_loss_coefficient` (W/K), `design_heat_load` (W) and `design_temperature` (°C).

        The first is ΣUA, floor included, plus air exchange at the site's air density. The second is the steady loss at
        the heating setpoint with no gains, with the ground at its coldest and the air at the design temperature,
        which 1% of the weather's hours fall below.
        """
        c = self.description.resolve(cases)
        paths = conductances(c, air_capacity(weather))
        coefficient = np.sum(list(paths.values()), axis=0)
        site = climate(weather, str(self.defaults["terrain"]))
        air, ground = np.quantile(site.air, 0.01), site.ground.min()
        load = coefficient * (c["heating_setpoint"] - air) - paths["floor"] * (ground - air)
        return {
            "heat_loss_coefficient": coefficient,
            "design_heat_load": np.maximum(load, 0),
            "design_temperature": np.full(len(cases), air),
        }

    def heat_balance(self, cases: pd.DataFrame, weather: Weather, periods: np.ndarray) -> dict[str, np.ndarray]:
        """Where heat comes from and where it goes: (m, n) kWh over (n, 2) periods, before any efficiency.

        `heating`, `internal_gains` and `sun` (through windows) come in. They equal the sum of the rest: `cooling`
        (sensible), `air_exchange`, `airing`, `walls`, `roof`, `floor`, `windows` and `stored`.
        """
        flows = _by_setting(_heat_flows, self.description.resolve(cases), weather, periods)
        return {name: kwh for name, kwh in flows.items() if name not in ("heat_pump", "chiller", "partitions")}


def _supplies(c: Columns) -> dict[str, tuple[str, np.ndarray, np.ndarray]]:
    """For each thing that uses energy: its end use, its meter in each run, and a size that is zero if it is absent."""
    electricity = np.full(len(c["floor_area"]), ELECTRICITY)
    return {
        "heating": ("heating", c["heating_fuel"], 1 - c["electric_heating_share"]),
        "heaters": ("heating", electricity, c["electric_heating_share"]),
        "hot_water": ("hot_water", c["hot_water_fuel"], c["hot_water"]),
        "cooling": ("cooling", electricity, c["cooled_share"]),
        "fans": ("fans", electricity, c["ventilation"] * c["fan_power"]),
        "lighting": ("lighting", electricity, c["lighting"]),
        "appliances": ("appliances", electricity, c["appliances"]),
    }


def _by_setting(tally: _Tally, c: Columns, weather: Weather, periods: np.ndarray) -> dict[str, np.ndarray]:
    """Apply `tally` to each group of runs that share their hourly series, and put the rows back in order."""
    spans = Spans.of(periods, weather)
    results: dict[str, np.ndarray] = defaultdict(lambda: np.zeros((len(c["use"]), len(spans.hours))))
    for terrain, use in sorted(set(zip(c["terrain"].tolist(), c["use"].tolist(), strict=True))):
        rows = (c["terrain"] == terrain) & (c["use"] == use)
        group = {key: column[rows] for key, column in c.items()}
        found = tally(group, climate(weather, terrain), schedules(weather, use), spans)
        if rows.all():
            return found
        for name, kwh in found.items():
            results[name][rows] = kwh
    return dict(results)


def _heat_flows(c: Columns, site: Climate, use: Schedules, spans: Spans) -> dict[str, np.ndarray]:
    return heat_flows(network(c, site.air_capacity), forcing(site, use), spans)


def _end_uses(c: Columns, site: Climate, use: Schedules, spans: Spans) -> dict[str, np.ndarray]:
    """(m, n) kWh of fuel for each of `_supplies` that some run has."""
    sizes = {name: size for name, (_, _, size) in _supplies(c).items() if size.any()}
    flows = heat_flows(network(c, site.air_capacity), forcing(site, use), spans, 4 if "cooling" in sizes else 2)
    # The further an efficiency is above 1, the more of the heat comes from a compressor, whose COP follows the weather.
    pumped = np.clip(c["heating_efficiency"] - 1, 0, 1)[:, None]
    heat = flows["heating"] + pumped * (flows["heat_pump"] - flows["heating"]) if pumped.any() else flows["heating"]
    scale_and_shape = {
        "heating": (1 / c["heating_efficiency"], heat),
        "heaters": (1.0, flows["heating"]),
        "hot_water": (1 / 24, spans.sum(use.hot_water * site.hot_water)),
        "fans": (c["volume"] / 3600, np.diff(spans.hours).T),
        "lighting": (c["floor_area"] / 1000, spans.sum(use.lighting)),
        "appliances": (c["floor_area"] / 1000, spans.sum(use.appliances)),
    }
    uses = {name: (sizes[name] * k)[:, None] * shape for name, (k, shape) in scale_and_shape.items() if name in sizes}
    if "cooling" in sizes:
        uses["cooling"] = flows["chiller"] / c["cooling_efficiency"][:, None]
    return uses

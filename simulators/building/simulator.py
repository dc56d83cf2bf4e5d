"""A `House` as a `Simulator`. Whatever describes the house, its measures and its runs go through this one class."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from simulators.base import GENERATION, Energy, Periods, Simulator, take_generation
from simulators.building import simulation, totals
from simulators.building.components import ELECTRICITY
from simulators.building.house import House
from simulators.building.measures.catalogue import NAMES, PARTS, SHARED_BY_BATCH, apply_measures, measure_keys
from simulators.building.measures.errors import model_error
from simulators.building.measures.proposal import same
from simulators.errors import InputError
from simulators.findings import Finding
from simulators.parameters import Change, Parameter, Value
from simulators.weather import Weather

type Batches = Iterator[tuple[np.ndarray, House]]

MIN_DAILY_USE = 1.5
"""kWh of electricity, which a refrigerator alone takes."""
ONE = pd.DataFrame(index=[0])
"""One case: the house as it is described."""


class HouseSimulator(Simulator):
    """The built-in model of a building, hour by hour.

    A column of the cases either describes the house or is a measure's key, which is empty in the rows without that
    measure. Rows with different measures may share a table.
    """

    fast = True

    @property
    @abstractmethod
    def described(self) -> House | None:
        """The house before calibration; None until a study has said enough."""

    @property
    @abstractmethod
    def own_keys(self) -> Mapping[str, Parameter]:
        """The keys that describe the house."""

    @abstractmethod
    def house(self, cases: pd.DataFrame) -> House:
        """The batch that cases describe, before measures. They agree on every word."""

    def proposed(self, house: House, files: str) -> House:
        """The house after the work in some HPXML files, whose paths are on lines of their own."""
        raise InputError("a proposed HPXML file needs the audit's own to compare with. Set building.hpxml.")

    @cached_property
    def keys(self) -> Mapping[str, Parameter]:
        """The keys that describe the house, then those of measures, each with the model's error on its effect."""
        return {
            key: replace(one, parts=(*one.parts, *filter(None, [PARTS.get(key)])), model_error=model_error(key))
            for key, one in {**self.own_keys, **measure_keys(self.described)}.items()
        }

    def apply(self, cases: pd.DataFrame, changes: Sequence[Change] = ()) -> pd.DataFrame:
        """The cases after some measures."""
        for change in changes:
            for key in (key for key in SHARED_BY_BATCH if np.ptp(change.set.get(key, 0)) > 0):
                raise InputError(f"{key} cannot be a prior. Give a number.")
        after = self._changed(cases, changes)
        files = [str(change.set["hpxml"]) for change in changes if "hpxml" in change.set]
        return after.assign(hpxml="\n".join(files)) if files else after

    def batches(self, cases: pd.DataFrame) -> Batches:
        """The positions of rows that have the same parts, and their houses after measures."""
        columns = {str(key): column.to_numpy() for key, column in cases.items()}
        empty = {key: pd.isna(column) for key, column in columns.items()}
        exact = [key for key, column in columns.items() if column.dtype == object or key in SHARED_BY_BATCH]
        codes = [pd.factorize(columns[key])[0] for key in exact] + [each for each in empty.values() if each.any()]
        groups = np.unique(codes, axis=1, return_inverse=True)[1].ravel() if codes else np.zeros(len(cases))
        for group in pd.unique(groups):
            rows = np.flatnonzero(groups == group)
            own = {key: column[rows] for key, column in columns.items() if not empty[key][rows[0]]}
            work: dict[str, Any] = {
                key: column[0] if column.dtype == object else column.astype(float)
                for key, column in own.items()
                if key in NAMES and column[0] != ""
            }
            whole = len(rows) == len(cases) and len(own) == len(columns) and NAMES.isdisjoint(own)
            rest = {key: column for key, column in own.items() if key not in NAMES}
            house = self.house(cases if whole else pd.DataFrame(rest, index=range(len(rows))))
            audited = self.described or house
            if files := work.pop("hpxml", ""):
                house = self.proposed(house, files)
                if "air.seal_to" in work:  # what the proposal seals is not sealed again
                    audited = self.proposed(audited, files)
            yield rows, apply_measures(house, audited, work)

    def simulate(self, cases: pd.DataFrame, weather: Weather, periods: Periods) -> Energy:
        """Run each row of `cases` and sum the energy over each meter's periods."""
        joined = np.concatenate([np.empty((0, 2), "datetime64[s]"), *periods.values()])
        distinct, places = np.unique(joined, axis=0, return_inverse=True)

        def run(house: House) -> dict[tuple[str, str], np.ndarray]:
            found = simulation.simulate(house, weather, distinct)
            return found.end_uses | ({(ELECTRICITY, GENERATION): found.generation} if house.solar else {})

        kwh = self._run_batches(cases, run) if len(distinct) else {}
        edges = np.cumsum([len(own) for own in periods.values()])
        columns = dict(zip(periods, np.split(places.ravel(), edges[:-1]), strict=False))
        end_uses = {(fuel, use): each[:, columns[fuel]] for (fuel, use), each in kwh.items() if fuel in columns}
        used = {meter: np.zeros((len(cases), len(own))) for meter, own in periods.items()}
        made = take_generation(end_uses)
        for (meter, _), each in end_uses.items():
            used[meter] += each
        return Energy(used, end_uses, generation=made)

    def meters(self, cases: pd.DataFrame) -> list[str]:
        """Every meter that some case draws on, billed or not."""
        return sorted({meter for _, house in self.batches(cases) for meter in totals.meters(house)})

    def derived(self, cases: pd.DataFrame, weather: Weather) -> dict[str, np.ndarray]:
        """`heat_loss_coefficient` (W/K), `design_heat_load` (W) and `design_temperature` (°C).

        The first is ΣUA, floor included, plus air exchange at the site's air density. The second is the steady loss at
        the heating setpoint with no gains, with the ground at its coldest and the air at the design temperature,
        which 1% of the weather's hours fall below.
        """

        def figures(house: House) -> dict[str, np.ndarray]:
            loss = simulation.heat_loss(house, weather)
            values = (loss.coefficient, loss.design_load, loss.design_temperature)
            names = ("heat_loss_coefficient", "design_heat_load", "design_temperature")
            return {name: np.atleast_1d(value) for name, value in zip(names, values, strict=True)}

        return self._run_batches(cases, figures)

    def heat_losses(self, cases: pd.DataFrame, weather: Weather) -> pd.DataFrame:
        """The kWh of heat that leave by each path while the heating is on, over the whole weather, a row a case."""
        whole = np.array([[weather.start, weather.end]], dtype="datetime64[s]")
        paths = self._run_batches(cases, lambda house: simulation.heat_losses(house, weather, whole))
        return pd.DataFrame({path: kwh[:, 0] for path, kwh in paths.items() if kwh.any()})

    def heat_balance(self, cases: pd.DataFrame, weather: Weather, periods: np.ndarray) -> dict[str, np.ndarray]:
        """Where heat comes from and where it goes, as `simulation.heat_balance` gives it."""
        return self._run_batches(cases, lambda house: simulation.heat_balance(house, weather, periods))

    def review(self, case: pd.DataFrame, bills: Mapping[str, pd.DataFrame]) -> Iterable[Finding]:
        """Electricity that falls to almost nothing in the sunny half of the year, in a building with no panels."""
        if self.generates or (own := bills.get(ELECTRICITY)) is None:
            return
        daily, warm = own["kwh"] / own["days"], own["temperature"] > own["temperature"].median()
        low = daily < MIN_DAILY_USE
        if low[warm].sum() > max(low[~warm].sum(), 1) and daily[~warm].median() > daily[warm].median():
            text = (
                "The electricity bills look net-metered: in warm months they fall below what a refrigerator uses. No "
                "solar panels are described, so the bills are taken as all that is used. If there are panels, give "
                'their size, as in building.solar_panels = "5 kW".'
            )
            yield Finding("building.looks_net_metered", text, "warning", ELECTRICITY)

    def review_change(self, change: Change) -> Iterable[Finding]:
        """A change of fuel that says nothing of the new system, and work that is already done."""
        if "heating_fuel" in change.set and "heating_efficiency" not in {*change.set, *change.scale}:
            text = "changes the heating fuel and keeps today's efficiency, since it gives no new one."
            yield Finding("measure.efficiency_kept", text)
        if NAMES.issuperset(change.set) and not change.scale:
            try:
                [(_, before)], [(_, after)] = self.batches(ONE), self.batches(self.apply(ONE, [change]))
            except InputError:  # `meters` reports it
                return
            if same(before, after):
                text = "changes nothing in the house as it is described, which is already at least as good."
                yield Finding("measure.no_effect", text, "warning")

    def _run_batches[K](
        self, cases: pd.DataFrame, run: Callable[[House], Mapping[K, np.ndarray]]
    ) -> dict[K, np.ndarray]:
        """What `run` gives for each batch, back in the order of the rows. It is zero where a batch gives nothing."""
        results: dict[K, np.ndarray] = {}
        for rows, house in self.batches(cases):
            for name, values in run(house).items():
                if name not in results:
                    results[name] = np.zeros((len(cases), *values.shape[1:]))
                results[name][rows] = values
        return results


def refuse_measures(stated: Mapping[str, Value]) -> None:
    """A measure's key says what will be done, not what is there."""
    for key in sorted(NAMES.intersection(stated)):
        raise InputError(f"{key}: this is a measure's key. Move it to a [[measures]] table, under set.")

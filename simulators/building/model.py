"""The simulator of a building that is described by flat keys, from as little as its floor area."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from simulators.base import INSTRUMENTS
from simulators.building.description import Columns, Description, describe, electric_gains
from simulators.building.flat import house_from_keys
from simulators.building.house import House
from simulators.building.keys import KEYS
from simulators.building.measures.catalogue import NAMES, natural_leakage_units
from simulators.building.plausibility import size_slips, summer_rise
from simulators.building.simulator import ONE, HouseSimulator, refuse_measures
from simulators.findings import Finding
from simulators.parameters import Change, Instrument, Parameter, Value, centre
from simulators.priors import Prior


class Building(HouseSimulator):
    """One heated zone, simulated hour by hour.

    Args:
        given: Flat keys (see `KEYS`) in SI units, each a value or a prior. Only `floor_area` is required.
        meters: The billed fuels, which decide the default heating fuel and whether electricity is modelled.
    """

    def __init__(self, given: Mapping[str, Value] | None = None, meters: Iterable[str] = ()) -> None:
        self.stated, self._billed = dict(given or {}), tuple(meters)
        refuse_measures(self.stated)
        self.generates = bool(centre(self.stated.get("solar_panels", 0)))
        if given is not None:
            self.description.resolve(ONE)
            self.stated |= {key: one.cut(*self.bounds(key, {})) for key, one in given.items() if isinstance(one, Prior)}

    @cached_property
    def description(self) -> Description:
        """The completed building, with what was assumed and the default priors."""
        return describe({key: centre(one) for key, one in self.stated.items()}, self._billed)

    @cached_property
    def described(self) -> House | None:
        """The building with each prior at its centre."""
        return self.house(ONE) if self.stated else None

    @property
    def defaults(self) -> Mapping[str, float | str]:
        """The value that each key takes where a case does not give it."""
        return self.description.values

    @cached_property
    def own_keys(self) -> Mapping[str, Parameter]:
        """Every key, with the source or the prior of those that matter to this building and were left out."""
        if not self.stated:
            return KEYS
        keys, assumed = {}, {each.key: each for each in self.description.assumptions}
        for key, value in self.defaults.items():
            low, high = self.description.bounds(key)
            prior, source = (assumed[key].prior, assumed[key].source) if key in assumed else (None, "")
            keys[key] = replace(KEYS[key], value=prior.cut(low, high) if prior else value, high=high, source=source)
        leakage = natural_leakage_units(float(self.defaults["volume"]))
        return keys | {"infiltration": replace(keys["infiltration"], quantity=leakage)}

    def configured(self, stated: Mapping[str, Value], meters: Sequence[str]) -> Self:
        """The building of a study that states these values and has bills for these meters."""
        return type(self)({**self.stated, **stated}, [*self._billed, *meters])

    def house(self, cases: pd.DataFrame) -> House:
        """The batch that cases describe."""
        return house_from_keys(self._columns(cases))

    def apply(self, cases: pd.DataFrame, changes: Sequence[Change] = ()) -> pd.DataFrame:
        """The cases after some measures. Heat that they take out of lighting and appliances leaves the gains too."""
        if not changes:
            return cases
        after = super().apply(cases, changes)
        old, new = self._columns(cases), self._columns(after)
        lowered = np.maximum(old["internal_gains"] + electric_gains(new) - electric_gains(old), 0)
        untouched = new["internal_gains"] == old["internal_gains"]
        return after.assign(internal_gains=np.where(untouched, lowered, new["internal_gains"]))

    def values(self, cases: pd.DataFrame, key: str) -> np.ndarray:
        """A key's value in each case, which may follow from other keys."""
        return self._columns(cases)[key]

    def bounds(self, key: str, new: Mapping[str, object]) -> tuple[float, float]:
        """A key's physical bounds, once a measure has set these `new` values."""
        if self.stated and key in KEYS:
            return self.description.bounds(key, str(new.get("heating_fuel", "")))
        return super().bounds(key, new)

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
        """Also feet taken for metres."""
        yield from super().review(case, bills)
        yield from size_slips(self.values(case, "floor_area").item(), self.values(case, "volume").item(), bills)

    def _columns(self, cases: pd.DataFrame) -> Columns:
        """The value in each case of every key that describes the building."""
        return self.description.resolve(cases[[key for key in cases if key not in NAMES]])

"""The simulator of a house that is known part by part."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from simulators import units
from simulators.base import INSTRUMENTS
from simulators.building import totals
from simulators.building.audited.factors import FACTORS, Factor, other_use
from simulators.building.audited.uncertainty import default_prior, unlisted_use
from simulators.building.audited.wording import describe_changes
from simulators.building.audited.write_back import calibrated_hpxml
from simulators.building.defaults import with_motors
from simulators.building.house import House
from simulators.building.hpxml import Home, read_hpxml
from simulators.building.keys import KEYS, bounds_for_fuel
from simulators.building.measures.catalogue import NAMES, duct_leakage_units, leakage_units, natural_leakage_units
from simulators.building.measures.proposal import as_proposed
from simulators.building.simulator import HouseSimulator, refuse_measures
from simulators.errors import InputError
from simulators.findings import Finding
from simulators.parameters import Change, Instrument, Parameter, Value, centre
from simulators.priors import Prior

_NO_SUCH_PART = "this house has no such part. Add it to the description, or remove this key."
_REPLACEMENTS = {
    "hot_water": "hot_water_use",
    "lighting": "lighting_use",
    "appliances": "plug_loads",
    "internal_gains": "plug_loads",
    "shading": "solar_gain",
}


class AuditedHouse(HouseSimulator):
    """A house whose parts are known, calibrated by factors and offsets on their values.

    Args:
        audit: The house, or an HPXML file that has been read.
        given: Values or priors in SI that override it, by key (see `factors.FACTORS`).
        meters: The billed fuels, which decide what is calibrated.
        system: The units in which the audit was written.
    """

    def __init__(
        self,
        audit: House | Home,
        given: Mapping[str, Value] | None = None,
        meters: Iterable[str] = (),
        system: units.System = "US",
    ) -> None:
        self.home = audit if isinstance(audit, Home) else None
        self._audit = audit.house if isinstance(audit, Home) else audit
        self._billed, self._system = tuple(dict.fromkeys(meters)), system
        self.stated = _as_ach50(given or {})
        refuse_measures(self.stated)
        self._meters = sorted(totals.meters(self._audit))
        self._proposals: dict[str, Home] = {}
        self.hashes = {"building.hpxml": self.home.document.sha256} if self.home else {}
        self.stated |= {
            key: value.cut(*self.bounds(key, {})) for key, value in self.stated.items() if isinstance(value, Prior)
        }
        self.generates = bool(self.described.solar)
        self.findings = (*(self.home.findings if self.home else ()), *self._review_description())

    @classmethod
    def from_hpxml(cls, path: str | Path, building: str | None = None) -> Self:
        """The house in an HPXML file; `building` is its BuildingID, if the file has several."""
        return cls(read_hpxml(path, building))

    @cached_property
    def described(self) -> House:
        """The audit's house with the study's overrides."""
        house = with_motors(self._with_values(self._audit, {key: centre(value) for key, value in self.stated.items()}))
        own = {key: "stated" for key in self.stated if key in house.origins}
        return replace(house, origins={**house.origins, **own})  # type: ignore[dict-item]

    @cached_property
    def defaults(self) -> Mapping[str, float | str]:
        """The value of each key in the house as it is described."""
        values = {key: factor.read(self.described) for key, factor in self._factors.items()}
        return {key: v if isinstance(v, str) else float(v) for key, v in values.items() if v is not None}

    @cached_property
    def own_keys(self) -> Mapping[str, Parameter]:
        """Each key, with a prior if it is calibrated."""
        house, keys = self.described, {}
        quantities = {"air_leakage": leakage_units(house), "duct_leakage": duct_leakage_units(house)}
        for key, value in self.defaults.items():
            one = self._factors[key].parameter
            low, high = self.bounds(key, {})
            one = replace(one, value=value, high=high, source="", quantity=quantities.get(key, one.quantity))
            meter = key.removeprefix("other_use.")
            if isinstance(value, float) and (found := default_prior(key, value, house, self._billed)):
                one = replace(one, value=found[0].cut(low, high), source=found[1])
            elif meter in self._billed and (unlisted := unlisted_use(meter, house)):
                one = replace(one, value=unlisted[0].cut(low, high), source=f"Our judgement: {unlisted[1]}")
            keys[key] = one
        natural = natural_leakage_units(float(house.volume))
        leakage = float(self.defaults["air_leakage"]) / units.N_FACTOR
        return keys | {"infiltration": replace(KEYS["infiltration"], value=leakage, source="", quantity=natural)}

    @cached_property
    def unavailable(self) -> Mapping[str, str]:  # type: ignore[override]
        """The flat keys that have no meaning here, and the keys of parts that this house lacks."""
        fixed = "this house is described part by part, so this key is not used."
        reasons = dict.fromkeys(KEYS, f"{fixed} Change it in the description itself.")
        reasons |= {key: f"{fixed} Use {other}." for key, other in _REPLACEMENTS.items()}
        reasons |= dict.fromkeys(FACTORS, _NO_SUCH_PART)
        return {key: reason for key, reason in reasons.items() if key not in self.own_keys}

    def configured(self, stated: Mapping[str, Value], meters: Sequence[str]) -> Self:
        """The house of a study that overrides these values and has bills for these meters."""
        return type(self)(self.home or self._audit, {**self.stated, **stated}, [*self._billed, *meters], self._system)

    def house(self, cases: pd.DataFrame) -> House:
        """The batch that cases describe. A key that they leave out stays as it is described."""
        columns = {
            str(key): column.to_numpy(float) if pd.api.types.is_numeric_dtype(column) else column.iloc[0]
            for key, column in cases.items()
        }
        return self._with_values(self.described, _as_ach50(columns))

    def apply(self, cases: pd.DataFrame, changes: Sequence[Change] = ()) -> pd.DataFrame:
        """The cases after some measures."""
        return super().apply(cases, [Change(_as_ach50(each.set), _as_ach50(each.scale, 1.0)) for each in changes])

    def values(self, cases: pd.DataFrame, key: str) -> np.ndarray:
        """A key's value in each case."""
        if key == "infiltration" and key not in cases:
            return self.values(cases, "air_leakage") / units.N_FACTOR
        return cases[key].to_numpy() if key in cases else np.full(len(cases), self.defaults[key])

    def bounds(self, key: str, new: Mapping[str, object]) -> tuple[float, float]:
        """A key's physical bounds, once a measure has set these `new` values."""
        one = self._factors[key].parameter if key in self._factors else self.keys[key]
        fuel = new.get("heating_fuel") or self.stated.get("heating_fuel") or totals.main_fuel(self._audit)
        return bounds_for_fuel(key, one, fuel)

    @property
    def instruments(self) -> Mapping[str, Instrument]:
        """The usual ones. A further blower door's error is that of turning it into air flow."""
        door = Instrument("a blower-door test", "air_leakage", 0.25, True, 1.0)
        per_cfm = self.keys["air_leakage"].quantity.parse("1 CFM50")
        usual = {name: each for name, each in INSTRUMENTS.items() if each.key in self.defaults}
        return usual | {"ach50": door, "cfm50": replace(door, scale=per_cfm)}

    def proposed(self, house: House, files: str) -> House:
        """The house after the work in some HPXML files, whose paths are on lines of their own."""
        if self.home is None:
            return super().proposed(house, files)
        for file in files.splitlines():
            house = as_proposed(house, with_motors(self._audit), with_motors(self._proposal(file).house))
        return house

    def review_change(self, change: Change) -> Iterable[Finding]:
        """Also what a proposal adds that is not modelled."""
        yield from super().review_change(change)
        if self.home and "hpxml" in change.set and (file := str(change.set["hpxml"])) in self._proposals:
            size = self._proposal(file).house.floor_area / self._audit.floor_area
            if not 0.9 < size < 1.1:
                text = f"describes a house with {size:.0%} of the audit's floor area. Check that it is the same home."
                yield Finding("hpxml.inconsistent", text, "warning")
            if new := sorted(self._proposal(file).house.not_modelled.keys() - self._audit.not_modelled.keys()):
                text = f"includes things that are not modelled, so its saving leaves them out: {'; '.join(new)}."
                yield Finding("hpxml.not_modelled", text, "warning")

    def interpret(self, cases: pd.DataFrame) -> Iterable[Finding]:
        """What calibration changed in the audit, such as "The attic performs like R-19, not R-30"."""
        audit = {key: factor.read(self._audit) for key, factor in FACTORS.items()}
        audit = {key: self.defaults.get(key) if key not in self.stated or v is None else v for key, v in audit.items()}
        return describe_changes(cases, self.parameters, audit, self.described, self._system)

    def exported(self, cases: pd.DataFrame) -> Mapping[str, bytes]:
        """`calibrated.xml`: the audit's file with each value at its posterior median."""
        if self.home is None:
            return {}
        middle = cases.drop(columns=list(NAMES.intersection(cases))).median(numeric_only=True)
        return {"calibrated.xml": calibrated_hpxml(self.home, self._with_values(self.described, middle.to_dict()))}

    @property
    def _factors(self) -> dict[str, Factor]:
        """Not kept, since a study is pickled and these hold functions."""
        meters = (*self._billed, *self._meters)
        return dict(FACTORS) | {f"other_use.{meter}": other_use(meter) for meter in meters}

    def _proposal(self, file: str) -> Home:
        if file not in self._proposals:
            self._proposals[file] = read_hpxml(file, proposed=True)
        return self._proposals[file]

    def _with_values(self, house: House, values: Mapping[Any, Any]) -> House:
        factors = self._factors
        for key in sorted(values.keys() - factors.keys()):
            raise InputError(f"{key}: this house has no such key. It has: {', '.join(factors)}.")
        for key, factor in factors.items():
            if key in values:
                if factor.read(house) is None:
                    raise InputError(f"{key}: {_NO_SUCH_PART}")
                house = factor.write(house, values[key])
        return house

    def _review_description(self) -> Iterable[Finding]:
        house = self.described
        if house.not_modelled:
            text = (
                f"Not modelled: {'; '.join(house.not_modelled)}. The priors behind "
                f"{' and '.join(sorted(set(house.not_modelled.values())))} are wider for that."
            )
            yield Finding("hpxml.not_modelled", text, "warning")
        for meter in self._billed:
            if meter not in totals.meters(house):
                text = (
                    f"There are bills for {meter}, but nothing in the description uses it. They are fitted as a steady "
                    "use that no measure changes. Check the fuels of the heating, the water heater and the appliances."
                )
                yield Finding("hpxml.inconsistent", text, "warning", meter)


def _as_ach50(values: Mapping[str, Any], size: float = units.N_FACTOR) -> dict[str, Any]:
    """`infiltration`, in natural air changes, is another way to give `air_leakage`."""
    values = dict(values)
    if "infiltration" in values:
        natural = values.pop("infiltration")
        values["air_leakage"] = natural.rescaled(size) if isinstance(natural, Prior) else natural * size
    return values

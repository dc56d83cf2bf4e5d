"""Tariffs in the JSON of OpenEI's Utility Rate Database, as its API gives them."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, NonNegativeInt, ValidationError, model_validator

from calibration.economics.tariff import DAYS, WEEK, Metering, Rates, Tariff
from calibration.readers.files import read_text
from calibration.words import listed
from simulators.errors import InputError

MAX_BYTES, MAX_PERIODS, MAX_TIERS = 5_000_000, 50, 20
UNPRICED = {
    "coincidentratestructure": "a charge on demand at the grid's own peak",
    "demandratchetpercentage": "a demand ratchet",
    "lookbackpercent": "a demand ratchet",
    "demandreactivepowercharge": "a charge on reactive power",
}
METERING: dict[str, Metering] = {
    "net metering": "net metering",
    "net billing instantaneous": "net billing",
    "net billing hourly": "net billing",
    "buy all sell all": "sell all",
}
_MONTHLY = {"$/day": DAYS, "$/month": np.ones(12), "$/year": np.full(12, 1 / 12)}
_REMEDY = "Write the nearest tariff that can be priced in the study itself, as docs/prices.md shows."

type _Months[T] = Annotated[list[T], Field(min_length=12, max_length=12)]
type _Schedule = _Months[Annotated[list[NonNegativeInt], Field(min_length=24, max_length=24)]]


class _Record(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, extra="allow", coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _plain_keys(cls, raw: Any) -> Any:
        if not isinstance(raw, dict):
            return raw
        return {key.lower(): value for key, value in raw.items() if value not in (None, "", [])}


class _Tier(_Record):
    rate: float = 0.0
    adj: float = 0.0
    sell: float = 0.0
    max: NonNegativeFloat | None = None
    unit: str | None = None


type _Structure = Annotated[
    list[Annotated[list[_Tier], Field(min_length=1, max_length=MAX_TIERS)]], Field(max_length=MAX_PERIODS)
]


class _Rate(_Record):
    name: str = ""
    utility: str = ""
    servicetype: str = ""
    dgrules: str = "Net Metering"
    energyratestructure: _Structure
    energyweekdayschedule: _Schedule
    energyweekendschedule: _Schedule
    fueladjustmentsmonthly: _Months[float] = [0.0] * 12
    demandratestructure: _Structure = []
    demandweekdayschedule: _Schedule | None = None
    demandweekendschedule: _Schedule | None = None
    demandrateunit: str = "kW"
    flatdemandstructure: _Structure = []
    flatdemandmonths: _Months[NonNegativeInt] | None = None
    flatdemandunit: str = "kW"
    fixedchargefirstmeter: float = 0.0
    fixedchargeunits: str = "$/month"
    mincharge: NonNegativeFloat = 0.0
    minchargeunits: str = "$/month"
    # The names of the API's versions before 7.
    fixedmonthlycharge: float = 0.0
    minmonthlycharge: NonNegativeFloat = 0.0
    annualmincharge: NonNegativeFloat = 0.0


def read_urdb(file: str | Path) -> Tariff:
    """Read one tariff. A charge that hourly kWh cannot price is refused by name."""
    text = read_text(file)
    try:
        return _tariff(_Rate.model_validate(_only_item(text)))
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"])) or "the tariff"
        cause = "this is missing" if first["type"] == "missing" else first["msg"].lower()
        raise InputError(f"{file}: {key}: {cause}. Download the tariff again, as JSON with detail=full.") from None
    except InputError as error:
        raise InputError(f"{file}: {error}") from None


def _only_item(text: str) -> Any:
    if len(text) > MAX_BYTES:
        raise InputError(f"this is over {MAX_BYTES // 10**6} MB. Download the one tariff that applies.")
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"this is not JSON ({error}). Give a tariff from the Utility Rate Database.") from None
    items = content.get("items", [content]) if isinstance(content, dict) else content
    if (count := len(items) if isinstance(items, list) else 0) != 1:
        raise InputError(f"this holds {count} tariffs. Download the one that applies, by its label (getpage).")
    return items[0]


def _tariff(rate: _Rate) -> Tariff:
    extra = rate.model_extra or {}
    if unpriced := [f"{words} ({key})" for key, words in UNPRICED.items() if _any_amount(extra.get(key))]:
        raise InputError(f"this tariff has {listed(unpriced)}, which cannot be priced. {_REMEDY}")
    if missing := {"delivery": "the energy itself", "energy": "its delivery"}.get(rate.servicetype.lower()):
        raise InputError(
            f"servicetype is {rate.servicetype!r}, so the prices leave out {missing}. Download the bundled tariff, or "
            "write the sum of both parts in the study itself, as docs/prices.md shows."
        )
    energy = _rates("energy", rate.energyratestructure, rate.energyweekdayschedule, rate.energyweekendschedule, "kWh")
    if not all(tier.model_fields_set & {"rate", "adj"} for tiers in rate.energyratestructure for tier in tiers):
        raise InputError("a tier of energyratestructure has no rate. Add its rate, or 0 if it is free.")
    energy = replace(energy, prices=energy.prices + np.reshape(rate.fueladjustmentsmonthly, (12, 1, 1)))
    if any(len({tier.sell for tier in tiers} - {0}) > 1 for tiers in rate.energyratestructure):
        raise InputError(f"this tariff pays for exports in tiers (sell), which cannot be priced. {_REMEDY}")
    yearly = rate.minchargeunits.lower() == "$/year"
    metering = _look_up("dgrules", rate.dgrules, METERING)
    fixed = rate.fixedchargefirstmeter * _look_up("fixedchargeunits", rate.fixedchargeunits, _MONTHLY)
    minimum = rate.mincharge * _look_up("minchargeunits", rate.minchargeunits, _MONTHLY) * (not yearly)
    return Tariff(
        energy,
        tuple(_demand(rate)),
        fixed=fixed if fixed.any() else np.full(12, rate.fixedmonthlycharge),
        minimum=np.maximum(minimum, rate.minmonthlycharge),
        yearly_minimum=max(yearly * rate.mincharge, rate.annualmincharge),
        metering=metering,
        export=0.0 if metering == "net metering" else np.array([t[0].sell for t in rate.energyratestructure]),
        name=", ".join(filter(None, [rate.utility, rate.name]))[:200],
    )


def _demand(rate: _Rate) -> list[Rates]:
    months = [[period] * 24 for period in rate.flatdemandmonths] if rate.flatdemandmonths else None
    kinds = {
        "demand": (rate.demandratestructure, rate.demandweekdayschedule, rate.demandweekendschedule),
        "flatdemand": (rate.flatdemandstructure, months, months),
    }
    units, found = {"demand": rate.demandrateunit, "flatdemand": rate.flatdemandunit}, []
    for kind, (structure, weekdays, weekends) in kinds.items():
        if any(tier.rate + tier.adj for tiers in structure for tier in tiers):
            _look_up(f"the unit of {kind}", units[kind], {"kw": 1})
            found.append(_rates(kind, structure, weekdays, weekends, "kW"))
    return found


def _rates(kind: str, structure: list[list[_Tier]], weekdays: Any, weekends: Any, unit: str) -> Rates:
    if weekdays is None or weekends is None:
        raise InputError(f"the {kind} charges have no schedule. Download the tariff again, with detail=full.")
    schedule = np.stack([weekdays, weekends], axis=1).reshape(WEEK)
    if schedule.max() >= len(structure):
        raise InputError(f"the {kind} schedule names period {schedule.max()}, which has no price. {_REMEDY}")
    lengths = {unit.lower(): 1} | ({"kwh daily": DAYS} if unit == "kWh" else {})
    periods = []
    for tiers in structure:
        if any(tier.max is None for tier in tiers[:-1]):
            raise InputError(f"a tier of {kind} has no max, though another follows it. {_REMEDY}")
        # The database often states the unit on the first tier only.
        units = [tier.unit or tiers[0].unit or unit for tier in tiers[:-1]]
        ends = [
            t.max * _look_up(f"the unit of a tier of {kind}", u, lengths) for t, u in zip(tiers, units, strict=False)
        ]
        periods.append([(end, tier.rate + tier.adj) for end, tier in zip([*ends, np.inf], tiers, strict=True)])
    rates = Rates.of(schedule, periods)
    if (rates.limits[..., 1:] < rates.limits[..., :-1]).any():
        raise InputError(f"the tiers of {kind} are not in rising order of max. {_REMEDY}")
    return rates


def _look_up(key: str, value: str, known: dict[str, Any]) -> Any:
    if (found := known.get(value.strip().lower())) is None:
        raise InputError(f"{key} is {value[:40]!r}, which cannot be priced. {_REMEDY}")
    return found


def _any_amount(value: Any) -> bool:
    if isinstance(value, dict):
        return _any_amount([value.get("rate"), value.get("adj")])
    return any(map(_any_amount, value)) if isinstance(value, list) else bool(value)

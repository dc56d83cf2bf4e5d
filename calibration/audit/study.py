"""A study once it has been read: everything in memory, validated, and picklable for a worker with no shared disk."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from calibration.audit.periods import days_in
from calibration.priors import Prior
from simulators.base import Periods, Simulator
from simulators.weather import Weather

if TYPE_CHECKING:
    from calibration.audit.interval import IntervalMeter

type Units = Literal["SI", "US"]


@dataclass(frozen=True)
class Setting:
    """One key of the building model, or one economic figure, in the study's units.

    Attributes:
        key: Its flat name, such as `wall_u` or `window_area.south`.
        value: A prior makes it a calibration parameter.
        label: Its name in plain words; empty where only the key is known.
        unit: As shown to the user.
        source: Where an assumed value comes from; empty if the study gave it.
        low: Its least physical value.
        high: Its greatest physical value.
    """

    key: str
    value: float | str | Prior
    label: str = ""
    unit: str = ""
    source: str = ""
    low: float = -np.inf
    high: float = np.inf


@dataclass(frozen=True, eq=False)
class BuildingModel:
    """The `[building]` table, made ready to run.

    Attributes:
        simulator: Takes cases in the study's units; its `defaults` hold the fixed values.
        settings: By key. A measure may change any of them.
        meters: Meters that the model draws on besides the billed ones and those that measures switch to.
        hashes: SHA-256 of each file behind the model, by role (never by file name).
        optional: Keys that the building lacks today and a measure may set.
        notes: What was assumed about the model, as sentences.
        unavailable: Why each key that a user might expect cannot be set in this model.
    """

    simulator: Simulator
    settings: Mapping[str, Setting]
    meters: tuple[str, ...] = ()
    hashes: Mapping[str, str] = field(default_factory=dict)
    optional: Mapping[str, Setting] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    unavailable: Mapping[str, str] = field(default_factory=dict)

    @property
    def known(self) -> dict[str, Setting]:
        """Every key that a measure may change."""
        return {**self.optional, **self.settings}

    @property
    def priors(self) -> dict[str, Prior]:
        """The calibration parameters θ."""
        return {key: setting.value for key, setting in self.settings.items() if isinstance(setting.value, Prior)}


@dataclass(frozen=True, eq=False)
class Meter:
    """The readings of one meter.

    Attributes:
        readings: Those to be fitted, oldest first: `start` and exclusive `stop` in the site's standard time, and `kwh`.
        set_aside: Those merged or left out: `start`, `stop`, `kwh`, `reason`.
        detail: For a daily or hourly meter, its own readings; `readings` then holds their sums by month.
    """

    readings: pd.DataFrame
    set_aside: pd.DataFrame
    detail: "IntervalMeter | None" = None

    @property
    def periods(self) -> np.ndarray:
        """(n, 2) starts and exclusive ends."""
        return self.readings[["start", "stop"]].to_numpy("datetime64[s]")

    @property
    def days(self) -> np.ndarray:
        """(n,) length of each period in days."""
        return days_in(self.periods)

    def without(self, positions: list[int], reason: str) -> "Meter":
        """The same meter with the readings at these positions set aside."""
        dropped = self.readings.iloc[positions]
        aside = pd.concat([self.set_aside, dropped.assign(reason=reason)]).sort_values("start", ignore_index=True)
        return Meter(self.readings.drop(dropped.index).reset_index(drop=True), aside, self.detail)


@dataclass(frozen=True)
class Measure:
    """A retrofit: keys that it sets or scales, what it costs and how many years it lasts."""

    name: str
    set: Mapping[str, float | str | Prior]
    scale: Mapping[str, float | Prior]
    cost: float | Prior | None
    life: float
    in_package: bool = True


@dataclass(frozen=True)
class Economics:
    """What energy costs and emits.

    Attributes:
        prices: Money per kWh, by meter. A meter with no known price is absent.
        co2: kg per kWh, by meter. Likewise.
        discount_rate: Real, a year.
        escalation: Real yearly rise of energy prices.
        currency: The symbol or code to show.
    """

    prices: Mapping[str, float]
    co2: Mapping[str, float]
    discount_rate: float
    escalation: float
    currency: str


@dataclass(frozen=True)
class Measurement:
    """A site measurement of one parameter, in the parameter's unit.

    Attributes:
        key: The parameter.
        value: What the measurement implies for it.
        sd: Its standard error; with `relative`, that of its logarithm.
        description: What was measured, for the report.
    """

    key: str
    value: float
    sd: float
    relative: bool
    description: str


@dataclass(frozen=True)
class Options:
    """The `[calibration]` table. `runs` is the size of the first design, or None to suit the problem."""

    discrepancy: Literal["gp", "orthogonal", "none"] = "gp"
    method: Literal["auto", "joint", "two-stage"] = "auto"
    runs: int | None = None
    max_runs: int | None = None


@dataclass(frozen=True)
class Sampling:
    """How to sample: the seed that fixes every number, the least draws a chain, and the number of chains."""

    seed: int = 0
    draws: int = 500
    chains: int = 4


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """One building, its bills and weather, and the measures in question. Make one with `load_study`.

    Attributes:
        units: Those of every building key, in the study and in its results. Energy is always kWh.
        weather: The billed years.
        typical: Whole years; savings are stated for their mean.
        meters: The billed meters, by name.
        fuels: Every meter in play: the billed ones, then those that the model or a measure draws on.
        assumptions: Economic figures, given or assumed; the building's are in `model.settings`.
        hashes: SHA-256 of each input, by role. File names are kept out, since downloads carry account numbers in them.
        notes: What was filled in, merged or assumed while reading, as sentences.
    """

    name: str
    units: Units
    weather: Weather
    typical: tuple[Weather, ...]
    meters: Mapping[str, Meter]
    fuels: tuple[str, ...]
    model: BuildingModel
    measures: tuple[Measure, ...]
    economics: Economics
    measurements: tuple[Measurement, ...] = ()
    options: Options = Options()
    assumptions: tuple[Setting, ...] = ()
    hashes: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    @property
    def simulator(self) -> Simulator:
        """The building model."""
        return self.model.simulator

    @property
    def priors(self) -> dict[str, Prior]:
        """The calibration parameters θ."""
        return self.model.priors

    @property
    def periods(self) -> Periods:
        """Each billed meter's periods, as a simulator takes them."""
        return {name: meter.periods for name, meter in self.meters.items()}

    def __repr__(self) -> str:
        from calibration.audit.overview import overview

        return overview(self)

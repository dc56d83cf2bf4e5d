"""The one interface through which a study uses a building model."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from simulators.findings import Finding
from simulators.parameters import Change, Instrument, Parameter, Value, centre
from simulators.priors import Prior
from simulators.units import N_FACTOR
from simulators.weather import Weather

type Periods = Mapping[str, np.ndarray]
"""For each meter, an (n, 2) `datetime64` array of starts and exclusive ends, in the site's standard time."""

MAX_FAILURES = 0.2
"""The share of runs that may fail before the study stops."""

GENERATION = "(generation)"
"""In place of an end use, while a run's series are gathered: what is made on site."""

INSTRUMENTS = {
    "ach50": Instrument("a blower-door test", "infiltration", 0.3, True, 1 / N_FACTOR, N_FACTOR),
    "room_temperature": Instrument("a log of the room temperature", "heating_setpoint", 0.7),
    "heating_efficiency": Instrument("a test of the heating efficiency", "heating_efficiency", 0.05, True),
    **{
        f"{part}_u": Instrument(f"a measured {part} U-value", f"{part}_u", 0.2, True)
        for part in ("wall", "roof", "floor", "window")
    },
}
"""The site measurements that the manual lists, for a model that has their keys. The errors are our judgement."""


@dataclass(frozen=True)
class Energy:
    """The outcome of m runs.

    Attributes:
        kwh: For each meter asked for, (m, n) kWh used in each period. A failed run's row is NaN, and a meter that the
            model does not draw on is zero.
        end_uses: The same split by (meter, end use), where the simulator knows it.
        failures: Why each failed run failed, by row position.
        generation: For a meter with generation on site, (m, n) kWh made. It is not taken off `kwh`.
    """

    kwh: dict[str, np.ndarray]
    end_uses: dict[tuple[str, str], np.ndarray] = field(default_factory=dict)
    failures: dict[int, str] = field(default_factory=dict)
    generation: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def net(self) -> dict[str, np.ndarray]:
        """What each meter reads: use less generation, negative where more goes out than comes in."""
        return {meter: kwh - self.generation.get(meter, 0) for meter, kwh in self.kwh.items()}


def take_generation(series: dict[tuple[str, str], np.ndarray]) -> dict[str, np.ndarray]:
    """Remove `GENERATION` from energy by (meter, end use), and return it by meter."""
    return {meter: series.pop((meter, use)) for meter, use in list(series) if use == GENERATION}


class Simulator(ABC):
    """A building model that turns values of its keys, and weather, into metered energy.

    Cases are a table with a row a run and a column a key, in SI units. Only `simulate` must be written.

    Attributes:
        fast: Whether thousands of runs take about a second, so that every posterior draw can be simulated.
        self_contained: Whether `hashes` covers all that the results depend on, so that a stored result may be reused.
        generates: Whether the building makes electricity today, so that its bills are net of that.
        needs_sun: Whether it takes sunshine from the study's weather, which then needs a latitude.
        hashes: SHA-256 of the model's files, by role.
        findings: What a reader of the results should know about the model.
        unavailable: Why each key that a user might expect cannot be set in this model.
        stated: What the study says about the building, by key.
    """

    fast: bool = False
    self_contained: bool = True
    generates: bool = False
    needs_sun: bool = True
    hashes: Mapping[str, str] = {}
    findings: tuple[Finding, ...] = ()
    unavailable: Mapping[str, str] = {}
    stated: Mapping[str, Value] = {}

    @abstractmethod
    def simulate(self, cases: pd.DataFrame, weather: Weather, periods: Periods) -> Energy:
        """Run each row of `cases` and sum the energy over the periods."""

    @property
    def defaults(self) -> Mapping[str, float | str]:
        """The value of each key in the model as it was made. With none, it takes whatever keys a study gives."""
        return {}

    @property
    def keys(self) -> Mapping[str, Parameter]:
        """The same keys with their units, bounds and default priors. Write this or `defaults`."""
        return {key: Parameter(value) for key, value in self.defaults.items()}

    @property
    def parameters(self) -> dict[str, Parameter]:
        """Every key that a study or a measure may give, with the study's own values first."""
        keys = self.keys
        own = {key: replace(keys.get(key, Parameter()), value=value, source="") for key, value in self.stated.items()}
        return own | {key: parameter for key, parameter in keys.items() if key not in own}

    def configured(self, stated: Mapping[str, Value], meters: Sequence[str]) -> Self:
        """The model of a study that states these values and has bills for these meters."""
        made = copy(self)
        made.stated = {**self.stated, **stated}
        return made

    def informed_by(self, bills: Mapping[str, pd.DataFrame]) -> Self:
        """The model with anything added that the bills show and the study leaves out. They are as for `review`."""
        return self

    def apply(self, cases: pd.DataFrame, changes: Sequence[Change] = ()) -> pd.DataFrame:
        """The cases as `simulate` takes them, after some measures or none. A scaled value stops at its bounds."""
        fixed = {key: value for key, value in self.stated.items() if key not in cases and not isinstance(value, Prior)}
        return self._changed(cases.assign(**fixed), changes)

    def _changed(self, cases: pd.DataFrame, changes: Sequence[Change]) -> pd.DataFrame:
        new = {key: value for change in changes for key, value in change.set.items()}
        after = cases.assign(**new)
        for key, factor in (pair for change in changes for pair in change.scale.items()):
            if key not in new or self.parameters[key].keeps_factors:
                after[key] = np.clip(self.values(after, key) * factor, *self.bounds(key, new))
        return after

    def values(self, cases: pd.DataFrame, key: str) -> np.ndarray:
        """A key's value in each case, which may follow from other keys."""
        return cases[key].to_numpy() if key in cases else np.full(len(cases), centre(self.parameters[key].value))

    def bounds(self, key: str, new: Mapping[str, object]) -> tuple[float, float]:
        """A key's physical bounds, once a measure has set these `new` values."""
        parameter = self.parameters[key]
        return parameter.low, parameter.high

    def meters(self, cases: pd.DataFrame) -> list[str]:
        """Every meter that some case draws on; none if only a run can tell. Raises `InputError` for a bad case."""
        return []

    @property
    def instruments(self) -> Mapping[str, Instrument]:
        """What can be measured on site, by the name that a study gives it."""
        parameters = self.parameters
        return {name: instrument for name, instrument in INSTRUMENTS.items() if instrument.key in parameters}

    def heat_losses(self, cases: pd.DataFrame, weather: Weather) -> pd.DataFrame:
        """The kWh of heat that leave by each path (a column) over the whole weather, where the model knows."""
        return pd.DataFrame()

    def derived(self, cases: pd.DataFrame, weather: Weather) -> dict[str, np.ndarray]:
        """Quantities that follow from each case, such as `heat_loss_coefficient` (W/K), where the model has any."""
        return {}

    def review(self, case: pd.DataFrame, bills: Mapping[str, pd.DataFrame]) -> Iterable[Finding]:
        """What looks wrong in one case, beside each meter's bills (`kwh`, `days`, `temperature` in °C).

        A failure refuses the study before the fit, unless the study confirms the key that is its subject.
        """
        return ()

    def review_change(self, change: Change) -> Iterable[Finding]:
        """Likewise for one measure. Each text goes on from the measure's name."""
        return ()

    def exported(self, cases: pd.DataFrame) -> Mapping[str, bytes]:
        """Files that hold the calibrated building in the model's own format, by name, given posterior draws."""
        return {}

    def interpret(self, cases: pd.DataFrame) -> Iterable[Finding]:
        """What the bills changed about the building's description, in an auditor's words, given posterior draws."""
        return ()

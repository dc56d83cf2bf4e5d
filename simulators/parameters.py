"""The records with which a simulator describes itself: its parameters, a change to them, and how to measure them."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from math import inf, nan
from typing import Any, Literal, cast

from simulators.priors import Prior
from simulators.units import Quantity, System, own_unit

type Value = float | str | Prior

MODEL_ERROR = 0.1
"""Log sd of a simulator's error on the effect of a measure, where nothing better is known."""


@dataclass(frozen=True)
class Parameter:
    """Something about a building that a study may fix, calibrate, or change with a measure. Numbers are in SI.

    Attributes:
        value: A prior makes it a calibration parameter. It is NaN, or for a word "", where the model has no single one.
        label: Its name in plain words; empty where only its key is known.
        quantity: What it measures, which gives its units.
        low: Its least physical value.
        high: Its greatest physical value.
        source: Where an assumed value comes from. The report lists every parameter that has one.
        usual: A value outside this range is taken for a slip, unless the study confirms it.
        better: The direction in which a retrofit moves it. A measure that goes the other way is taken for a slip.
        parts: What a measure that sets it replaces, if not the key itself. Measures that replace the same part are
            alternatives.
        keeps_factors: Whether a measure that scales it still counts when another sets it, as sealed ducts also serve
            a new furnace. Otherwise the value that is set stands.
        model_error: Log sd of the simulator's error on the effect of changing it.
        choices: For a word, those allowed, which are then read in any letter case. "*" allows any.
    """

    value: Value = nan
    label: str = ""
    quantity: Quantity = field(default_factory=own_unit)
    low: float = -inf
    high: float = inf
    _: KW_ONLY
    source: str = ""
    usual: tuple[float, float] = (-inf, inf)
    better: Literal["lower", "higher"] | None = None
    parts: tuple[str, ...] = ()
    keeps_factors: bool = False
    model_error: float = MODEL_ERROR
    choices: tuple[str, ...] = ()

    def unit(self, system: System) -> str:
        """The name of its unit in a study."""
        return self.quantity.unit(system).name

    def write(self, value: Value, system: System) -> str:
        """An SI value in words, with its unit in a study."""
        shown = self.shown(value, system)
        if isinstance(shown, Prior):
            return f"{shown.describe()} {self.unit(system)}".strip()
        return shown if isinstance(shown, str) else self.quantity.unit(system).write(shown)

    def shown[V: Value](self, value: V, system: System) -> V:
        """An SI value of this parameter in a study's units."""
        unit = self.quantity.unit(system)
        if isinstance(value, Prior):
            return cast(V, value.rescaled(1 / unit.size, unit.from_si(0.0)))
        return cast(V, value if isinstance(value, str) else unit.from_si(value))


@dataclass(frozen=True, eq=False)
class Change:
    """What one measure does to m cases. Each value is a word, an SI number or an (m,) array of them.

    Attributes:
        set: New values, by key.
        scale: Factors on the present values, by key.
    """

    set: Mapping[str, Any] = field(default_factory=dict)
    scale: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Instrument:
    """A way to measure one parameter on site.

    Attributes:
        description: As it stands in a sentence: "a blower-door test".
        key: The parameter.
        error: The standard error of what a reading implies for it, in SI; with `relative`, that of its logarithm.
        scale: The parameter's SI value for a reading of 1, if a reading is in a unit of its own.
        n_factor: For a blower door, the ratio of ACH50 to natural air changes that `scale` assumes.
    """

    description: str
    key: str
    error: float
    relative: bool = False
    scale: float | None = None
    n_factor: float | None = None


def centre(value: Value) -> float | str:
    """A prior's median, or the value itself."""
    return float(value.quantile(0.5)) if isinstance(value, Prior) else value


def in_words(value: Value) -> str:
    """A value as a report shows it."""
    if isinstance(value, Prior):
        return value.describe()
    return value if isinstance(value, str) else f"{float(f'{value:.4g}'):,.10g}"

"""A study once it has been read: everything in memory, validated, and picklable for a worker with no shared disk."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from calibration.audit.study.economics import Economics, Letterhead
from calibration.audit.study.economics.reading import Pricing
from calibration.audit.study.measurements import Measurement
from calibration.audit.study.measures import Measure, retrofits
from calibration.audit.study.meters import BilledMeter
from calibration.audit.study.precomputed import PrecomputedRuns
from calibration.audit.study.schema import CalibrationTable
from simulators.base import Periods, Simulator
from simulators.findings import Finding, texts
from simulators.parameters import Parameter, in_words
from simulators.priors import Prior
from simulators.units import TEMPERATURE, System
from simulators.weather import Weather


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """One building, its bills and weather, and the measures in question. Make one with `load_study`.

    Values are in SI and energy in kWh. Only θ, which a result stores and shows, is in the study's units: `priors` gives
    it, and `cases` turns it into SI for the simulator.

    Attributes:
        units: Those in which the building's keys are shown.
        weather: The billed years.
        typical: Whole years; savings are stated for their mean.
        meters: The billed meters, by name.
        fuels: Every meter in play: the billed ones, then those that the model or a measure draws on.
        precomputed: The runs, if they were made elsewhere. The simulator can then answer for those alone.
        packages: The sets of measures that the study names.
        assumptions: Economic figures, given or assumed, by key.
        confirmed: The keys whose unusual values are meant.
        hashes: SHA-256 of each input, by role. File names are kept out, since downloads carry account numbers in them.
        findings: What was filled in, merged or assumed while reading.
    """

    name: str
    units: System
    weather: Weather
    typical: tuple[Weather, ...]
    meters: Mapping[str, BilledMeter]
    fuels: tuple[str, ...]
    simulator: Simulator
    precomputed: PrecomputedRuns | None
    measures: tuple[Measure, ...]
    packages: Mapping[str, Sequence[Measure]]
    economics: Economics
    pricing: Pricing
    letterhead: Letterhead
    measurements: tuple[Measurement, ...]
    options: CalibrationTable
    assumptions: Mapping[str, Parameter]
    confirmed: tuple[str, ...]
    hashes: Mapping[str, str]
    findings: tuple[Finding, ...]

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        """The keys that describe the building: those that the study gives, then those that were assumed."""
        every, stated = self.simulator.parameters, self.simulator.stated
        return {key: one for key, one in every.items() if key in stated or one.source or isinstance(one.value, Prior)}

    @cached_property
    def priors(self) -> dict[str, Prior]:
        """The calibration parameters θ, in the study's units."""
        return {
            k: one.shown(one.value, self.units) for k, one in self.parameters.items() if isinstance(one.value, Prior)
        }

    @property
    def retrofits(self) -> dict[str, Sequence[Measure]]:
        """Every set of measures that is valued whatever the search finds: each alone, all together, and those named."""
        return retrofits(self.measures) | dict(self.packages)

    @property
    def periods(self) -> Periods:
        """Each billed meter's periods, as a simulator takes them."""
        return {name: meter.periods for name, meter in self.meters.items()}

    @property
    def notes(self) -> tuple[str, ...]:
        """The findings, as sentences."""
        return texts(self.findings)

    def cases(self, draws: pd.DataFrame, measures: Sequence[Measure] = ()) -> pd.DataFrame:
        """What the simulator is given for draws of θ and of the measures' uncertain values, after those measures."""
        theta = {key: self.parameters[key].quantity.unit(self.units).to_si(draws[key]) for key in self.priors}
        for key, values in theta.items():  # a value on a bound must not be rounded past it
            theta[key] = values.to_numpy().clip(self.parameters[key].low, self.parameters[key].high)
        return self.simulator.apply(pd.DataFrame(theta, draws.index), [each.change(draws) for each in measures])

    @property
    def inputs(self) -> pd.DataFrame:
        """Every building key, economic figure and site measurement, with the source of those that were assumed."""
        rows = [
            (key, one.label or key, in_words(one.shown(one.value, self.units)), one.unit(self.units), one.source)
            for key, one in {**self.parameters, **self.assumptions}.items()
        ]
        for number, each in enumerate(self.measurements, 1):
            label, unit = self.parameters[each.key].label or each.key, self.parameters[each.key].unit(self.units)
            rows.append((f"measurements[{number}]", f"{label}, measured", each.description, unit, ""))
        for name, meter in self.meters.items():
            if (content := meter.calorific_value) and meter.unit:
                label, unit = f"Calorific value of {name}", f"kWh/{meter.unit}"
                rows.append((f"bills.{name}.calorific_value", label, f"{content:g}", unit, ""))
        return pd.DataFrame(rows, columns=["key", "label", "value", "unit", "source"])

    @property
    def bills(self) -> pd.DataFrame:
        """The bills to be fitted: `meter`, `start`, `end`, `kwh`, `days`, and `temperature` in the study's units."""
        table = pd.concat([meter.table(name, self.weather) for name, meter in self.meters.items()], ignore_index=True)
        return table.assign(temperature=TEMPERATURE.unit(self.units).from_si(table["temperature"]))

    @property
    def set_aside(self) -> pd.DataFrame:
        """The bills that were merged or left out, with reasons."""
        return pd.concat([meter.set_aside_table(name) for name, meter in self.meters.items()], ignore_index=True)

    def __repr__(self) -> str:
        """The weather, every bill, every value given or assumed, and the measures: what `koh check` prints."""
        weather, inputs, bills = self.weather, self.inputs, self.bills
        first, last = weather.covered
        inputs["line"] = inputs["key"] + ": " + (inputs["value"] + " " + inputs["unit"]).str.strip()
        assumed, calibrated = inputs["source"] != "", inputs["key"].isin(self.priors)
        inputs.loc[assumed, "line"] += "  [assumed. " + inputs["source"] + "]"
        bills["kwh a day"] = bills["kwh"] / bills["days"]
        sections = {
            "Weather": [
                f"{first:%Y-%m-%d} to {last:%Y-%m-%d}, at latitude {weather.latitude:.2f}, longitude "
                f"{weather.longitude:.2f} and {weather.altitude:.0f} m"
            ],
            "Bills to be fitted": _lines(bills.astype({"days": int})),
            "Bills merged or left out": _lines(self.set_aside),
            "To be calibrated": inputs.loc[calibrated, "line"],
            "Given": inputs.loc[~calibrated & ~assumed, "line"],
            "Assumed": inputs.loc[~calibrated & assumed, "line"],
            "Measures": [
                f"{measure.name}: {measure.changes}. "
                f"Cost {'not given' if measure.cost is None else in_words(measure.cost)}, life {measure.life:g} years."
                for measure in self.measures
            ],
            "Notes": texts(self.findings, "note"),
            "Look again": texts(self.findings, "warning", "failure"),
        }
        shown = ["\n  ".join([title, *lines]) for title, lines in sections.items() if len(lines)]
        return "\n\n".join([f"{self.name} ({self.units} units; energy in kWh)", *shown])


def _lines(table: pd.DataFrame) -> list[str]:
    return table.to_string(index=False, float_format="{:,.1f}".format).splitlines() if len(table) else []

"""The simulator's typical year, before and after any set of measures.

The building as it is runs at every posterior draw, if the simulator is fast. Measures run in pairs at some of them, and
the rest are emulated. With several typical years, all this is done in the most ordinary one, and a central case in
others carries it to their mean.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from calibration.audit.draws import generator
from calibration.audit.periods import whole
from calibration.audit.savings.bills import MAX_SLOTS, Profile
from calibration.audit.savings.emulation import Emulator, nearest, paired_size, require_runs, spread_out
from calibration.audit.study.measures import Measure, uncertain_changes
from calibration.audit.study.study import Study
from calibration.bills.units import fuel_in
from calibration.economics.tariff import Calendar, Tariff
from simulators.base import Energy
from simulators.errors import InputError
from simulators.findings import Finding
from simulators.weather import Weather

log = logging.getLogger(__name__)

USE, GENERATION, END_USE = "use", "generation", "end use"
FAST_PAIRS = 128
"""A heat pump with backup is far from linear: with 64, the ends of its range moved by up to 8% of its width."""

type Totals = dict[tuple[str, ...], np.ndarray]
"""kWh a year in each run or draw, under (`USE`, meter), (`GENERATION`, meter) and (`END_USE`, meter, use)."""


def calendars(study: Study, year: Weather) -> dict[str, Calendar]:
    """For each meter, the slots of a year in which its tariff needs to know the energy."""
    found = {}
    for meter in study.fuels:
        tariff = price.tariff if (price := study.pricing.meters.get(meter)) else Tariff.flat(0)
        generates = fuel_in(meter) == "electricity" and not study.precomputed
        found[meter] = tariff.calendar(year.start, year.end, generates=generates)
    return found


@dataclass(frozen=True, eq=False)
class Pairs:
    """What a set of measures does, by the simulator alone. Tables have a row a draw and a column a meter.

    Attributes:
        saved: kWh less used.
        generated: kWh more generated.
        profiles: By meter, the runs before and after.
        like: For each draw, the run whose timing it takes.
    """

    saved: pd.DataFrame
    generated: pd.DataFrame
    profiles: dict[str, tuple[Profile, Profile]]
    like: np.ndarray


class TypicalYear:
    """Runs the typical year at the posterior draws.

    Args:
        study: Gives the simulator, the weather and the tariffs.
        draws: θ and the measures' uncertain values.
        seed: Fixes the draws of the emulator's error.

    Attributes:
        use: The simulator's kWh today, a row a draw and a column a meter.
        generation: Likewise.
        end_uses: Likewise, a column a (meter, use).
        failures: One for each run that failed and was left out.
    """

    def __init__(self, study: Study, draws: pd.DataFrame, seed: int) -> None:
        self.study, self.draws, self.seed, self.failures = study, draws, seed, list[Finding]()
        self.year, self._blend = _ordinary_year(study.typical)
        self.calendars = calendars(study, self.year)
        if study.precomputed:
            runs = study.precomputed.pairs(list(draws))
            central = nearest(runs, draws.mean().to_frame().T)[0]
            self._at = runs.iloc[np.roll(np.arange(len(runs)), -central)].reset_index(drop=True)
        else:
            size = paired_size(draws.shape[1])
            self._at = spread_out(draws, max(FAST_PAIRS, 2 * size) if study.simulator.fast else size, [*study.priors])
        if not study.simulator.fast:
            log.info("Running the typical year before and after each measure, at %d sets of values", len(self._at))
        self._emulators: dict[tuple[bytes, tuple[str, ...]], Emulator] = {}
        self._runs: dict[tuple[str, ...], Energy] = {}
        self._central: dict[tuple[str, ...], Energy] = {}
        self._hourly = any(len(calendar.periods) > MAX_SLOTS for calendar in self.calendars.values())
        self._others: dict[tuple[int, int, tuple[str, ...]], Totals] = {}

        before = self._run(())
        good = self._good(before)
        self._centre = int(good.argmax())
        if study.simulator.fast:
            periods = dict.fromkeys(study.fuels, whole(self.year))
            totals = _totals(study.simulator.simulate(study.cases(draws), self.year, periods), study.fuels)
        else:
            totals = self._emulated(_totals(before, study.fuels), good, ())
        totals = self._in_mean_year(totals, None, self._centre)
        if not np.isfinite(list(totals.values())).all():
            raise InputError("The simulator gave no number for the typical year. Check the priors' ranges.")
        self.use, self.generation = (self._table(totals, kind) for kind in (USE, GENERATION))
        uses = {key[1:]: kwh for key, kwh in totals.items() if key[0] == END_USE}
        self.end_uses = pd.DataFrame(uses, draws.index).sort_index(axis=1)

    def pairs(self, measures: Sequence[Measure]) -> Pairs:
        """What these measures do together, at every draw. With none, it gives today's profiles."""
        before, after, fuels = self._run(()), self._run(measures), self.study.fuels
        good = self._good(before, after)
        change = self._emulated(_difference(_totals(before, fuels), _totals(after, fuels)), good, measures)
        change = self._in_mean_year(change, measures, int(good.argmax()))
        saved = self._table(change, USE)
        for meter in fuels:
            if not after.kwh[meter][good].any():  # a measure that ends a fuel's use saves exactly all of it
                saved[meter] = self.use[meter]
        if self._hourly:
            profiles, like = self.central([measures])[1].profiles, np.zeros(len(saved), int)
        else:
            profiles = {meter: (_profile(before, meter, good), _profile(after, meter, good)) for meter in fuels}
            like = nearest(self._at[good], self.draws[list(self.study.priors)])
        return Pairs(saved, -self._table(change, GENERATION), profiles, like)

    def central(self, sets: Sequence[Sequence[Measure]]) -> tuple[pd.DataFrame, Pairs]:
        """Today's use in one central case, and what each set does there. A row is a set, and NaN if its run failed."""
        runs = [self._central_run(measures) for measures in sets]
        profiles, use, saved, made = {}, {}, {}, {}
        for meter in self.study.fuels:
            old = _profile(self._central_run(()), meter, [0] * len(sets))
            each = [_profile(energy, meter, [0]) for energy in runs]
            new = Profile(np.vstack([one.use for one in each]), np.vstack([one.generation for one in each]))
            profiles[meter], use[meter] = (old, new), old.use.sum(axis=1)
            saved[meter], made[meter] = use[meter] - new.use.sum(axis=1), (new.generation - old.generation).sum(axis=1)
        return pd.DataFrame(use), Pairs(pd.DataFrame(saved), pd.DataFrame(made), profiles, np.arange(len(sets)))

    def _central_run(self, measures: Sequence[Measure]) -> Energy:
        """The central case, in the slots of the calendars."""
        if (names := _names(measures)) not in self._central:
            if names in self._runs and not self._hourly:
                energy, row = self._runs[names], [self._centre]
            else:
                energy, row = self._simulate(self._at.iloc[[self._centre]], measures, self.year, timed=True), [0]
            kwh, made = ({meter: own[meter][row] for meter in own} for own in (energy.kwh, energy.generation))
            self._central[names] = Energy(kwh, generation=made)
        return self._central[names]

    def _run(self, measures: Sequence[Measure]) -> Energy:
        if (names := _names(measures)) not in self._runs:
            self._runs[names] = energy = self._simulate(self._at, measures, self.year, timed=not self._hourly)
            for row in self._at[_failed(energy)].to_dict("records"):
                values = ", ".join(f"{key} = {value:.4g}" for key, value in row.items())
                text = f"A run for the savings failed and was left out, at {values}."
                self.failures.append(Finding("savings.run_failed", text, "warning"))
        return self._runs[names]

    def _simulate(self, rows: pd.DataFrame, measures: Sequence[Measure], year: Weather, timed: bool = False) -> Energy:
        if timed:
            periods = {meter: calendar.periods for meter, calendar in self.calendars.items()}
        else:
            periods = dict.fromkeys(self.study.fuels, whole(year))
        return self.study.simulator.simulate(self.study.cases(rows, measures), year, periods)

    def _good(self, *runs: Energy) -> np.ndarray:
        good = ~np.any([_failed(energy) for energy in runs], axis=0)
        require_runs(good, self.draws)
        return good

    def _emulated(self, totals: Totals, good: np.ndarray, measures: Sequence[Measure]) -> Totals:
        inputs, names = [*self.study.priors, *uncertain_changes(measures)], _names(measures)
        if (known := (good.tobytes(), tuple(inputs))) not in self._emulators:
            self._emulators[known] = Emulator(self._at.loc[good, inputs], self.draws[inputs])
        emulator = self._emulators[known]
        return {
            key: emulator.draw(kwh[good], generator(self.seed, f"emulator of {names}, {key}"))
            for key, kwh in totals.items()
        }

    def _in_mean_year(self, totals: Totals, measures: Sequence[Measure] | None, row: int) -> Totals:
        """Carry today's totals, or the changes that measures make, from the ordinary year to the mean of all."""
        if len(years := self.study.typical) == 1:
            return totals

        def central(year: Weather) -> Totals:
            today = self._in_year(year, (), row)
            return today if measures is None else _difference(today, self._in_year(year, measures, row))

        weights = [1 / len(years)] * len(years) if measures is None else self._blend
        here, moved = central(self.year), dict(totals)
        for year, weight in zip(years, weights, strict=True):
            for key, there in central(year).items() if weight and year is not self.year else ():
                if key in totals and np.isfinite(there).all():
                    size = np.abs(totals[key] / here[key]).clip(max=3) if here[key].any() else 1
                    moved[key] = moved[key] + weight * size * (there - here[key])
        return moved

    def _in_year(self, year: Weather, measures: Sequence[Measure], row: int) -> Totals:
        """One run's totals in one of the typical years."""
        if year is self.year:
            return {key: kwh[[row]] for key, kwh in _totals(self._run(measures), self.study.fuels).items()}
        if (key := (id(year), row, _names(measures))) not in self._others:
            self._others[key] = _totals(self._simulate(self._at.iloc[[row]], measures, year), self.study.fuels)
        return self._others[key]

    def _table(self, totals: Totals, kind: str) -> pd.DataFrame:
        return pd.DataFrame({meter: totals[kind, meter] for meter in self.study.fuels}, self.draws.index)


def _ordinary_year(years: Sequence[Weather]) -> tuple[Weather, np.ndarray]:
    """The year whose cold, heat and sun are nearest their means, and weights that bring it nearer with one other."""
    excess = [year.hourly["temp_air"].to_numpy() - 18 for year in years]
    degrees = np.array([[each.clip(max=0).mean(), each.clip(0).mean()] for each in excess])
    sun = np.array([year.hourly["ghi"].mean() for year in years])
    features = np.column_stack([degrees / (np.abs(degrees).sum(axis=1).mean() or 1), sun / (2 * sun.mean() or 1)])
    features -= features.mean(axis=0)
    first = int(np.linalg.norm(features, axis=1).argmin())
    steps = features - features[first]
    shares = (-(steps @ features[first]) / np.maximum((steps**2).sum(axis=1), 1e-12)).clip(-1, 1).round(9)
    other = np.linalg.norm(features[first] + shares[:, None] * steps, axis=1).argmin()
    return years[first], shares * (np.arange(len(years)) == other)


def _names(measures: Sequence[Measure]) -> tuple[str, ...]:
    return tuple(measure.name for measure in measures)


def _failed(energy: Energy) -> np.ndarray:
    return ~np.all([np.isfinite(kwh).all(axis=1) for kwh in energy.kwh.values()], axis=0)


def _profile(energy: Energy, meter: str, rows: np.ndarray | list[int]) -> Profile:
    use = energy.kwh[meter][rows]
    return Profile(use, energy.generation[meter][rows] if meter in energy.generation else np.zeros_like(use))


def _totals(energy: Energy, meters: Sequence[str]) -> Totals:
    totals: Totals = {(END_USE, *key): kwh.sum(axis=1) for key, kwh in energy.end_uses.items()}
    for meter in meters:
        totals[USE, meter] = use = energy.kwh[meter].sum(axis=1)
        totals[GENERATION, meter] = energy.generation[meter].sum(axis=1) if meter in energy.generation else 0 * use
    return totals


def _difference(before: Totals, after: Totals) -> Totals:
    return {key: kwh - after[key] for key, kwh in before.items() if key[0] != END_USE}

"""From simulated differences to savings: the calibration's correction and model error, then bills, rebates and CO₂.

docs/savings.md gives the reasoning.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from calibration.audit.draws import draw
from calibration.audit.savings.bills import yearly_bill
from calibration.audit.savings.correction import Correction
from calibration.audit.savings.pairs import Pairs, TypicalYear
from calibration.audit.savings.saving import Saving
from calibration.audit.study.measures import Measure
from calibration.economics.appraisal import Terms, payback_years, present_worth
from calibration.economics.rebates import step_chances
from simulators.priors import Prior


@dataclass(frozen=True, eq=False)
class Effect:
    """What a set of measures really does in a year. Rows are draws.

    Attributes:
        by_meter: kWh less bought, a column a meter.
        generated: The part of their sum that is new generation.
        money: Off the bills; NaN where a meter that changes has no price.
        co2: kg avoided; likewise NaN.
    """

    by_meter: pd.DataFrame
    generated: np.ndarray
    money: np.ndarray
    co2: np.ndarray

    @property
    def kwh(self) -> np.ndarray:
        return self.by_meter.to_numpy().sum(axis=1)


class Building:
    """The real building in a typical year: its use, its generation and its bills, a row a draw and a column a meter.

    Args:
        year: The simulator's runs.
        correction: What the calibration found of ρ and δ.
        generation: The simulator's.
        scales: Each priced meter's factor on its prices.
        runs: Any pairs of runs, for their timing before the measures.
    """

    def __init__(
        self,
        year: TypicalYear,
        correction: Correction,
        generation: pd.DataFrame,
        scales: Mapping[str, np.ndarray],
        runs: Pairs,
    ) -> None:
        self.year, self.correction, self.scales, self.use = year, correction, scales, correction.use
        self.generation = correction.rho[self.use.columns] * generation
        self._use, self._made = self.use.to_numpy().T, self.generation.to_numpy().T
        today = replace(runs, profiles={meter: (before, before) for meter, (before, _) in runs.profiles.items()})
        self._bills = {
            meter: self._bill(place, today, self._use[place], self._made[place])
            for place, meter in enumerate(self.use)
            if meter in scales
        }
        self.bills = pd.DataFrame(self._bills, self.use.index)

    def effect(self, pairs: Pairs, error: np.ndarray) -> Effect:
        """The bill before less the bill after, and the rest, given the factor of the simulator's error."""
        saved = self.correction.saved(pairs.saved, error).to_numpy().T
        generated = np.maximum(pairs.generated.to_numpy().T * error, -self._made)
        money, co2, factors = np.zeros(len(error)), np.zeros(len(error)), self.year.study.economics.co2
        for place, meter in enumerate(self.use):
            before, after = pairs.profiles[meter]
            if np.array_equal(before.use, after.use) and np.array_equal(before.generation, after.generation):
                continue
            co2 += factors.get(meter, np.nan) * (saved[place] + generated[place])
            use, made = self._use[place] - saved[place], self._made[place] + generated[place]
            money += self._bills[meter] - self._bill(place, pairs, use, made) if meter in self.scales else np.nan
        by_meter = pd.DataFrame((saved + generated).T, self.use.index, self.use.columns)
        return Effect(by_meter, generated.sum(axis=0), money, co2)

    def _bill(self, place: int, pairs: Pairs, use: np.ndarray, generation: np.ndarray) -> np.ndarray:
        meter, totals = (
            self.use.columns[place],
            {"before": self._use[place], "use": use.clip(0), "generation": generation},
        )
        tariff, calendar = self.year.study.pricing.meters[meter].tariff, self.year.calendars[meter]
        return yearly_bill(meter, tariff, calendar, pairs.profiles[meter], pairs.like, totals, self.scales[meter])


class Retrofits:
    """Values any set of a study's measures, draw by draw. A set is a row of booleans, one for each measure.

    Attributes:
        today: The building as it is.
        alone: What each measure does by itself.
        terms: Their costs, rebates and lives.
    """

    def __init__(self, year: TypicalYear, correction: Correction) -> None:
        self.year, self.study, size, seed = year, year.study, len(year.draws), year.seed
        pricing, measures = self.study.pricing, self.study.measures
        scales = {meter: draw(price.scale, size, seed, f"price of {meter}") for meter, price in pricing.meters.items()}
        self.today = Building(year, correction, year.generation, scales, year.pairs(()))
        self._log_errors = _columns([self._log_error(measure) for measure in measures], size)
        self.alone = [
            self.today.effect(year.pairs([measure]), np.exp(error))
            for measure, error in zip(measures, self._log_errors.T, strict=True)
        ]
        rise, rate = draw(pricing.escalation, size, seed, "escalation"), self.study.economics.discount_rate
        self.terms = Terms(
            _columns(
                [draw(np.nan if m.cost is None else m.cost, size, seed, f"cost of {m.name}") for m in measures], size
            ),
            _columns([np.full(size, measure.table.like_for_like_cost) for measure in measures], size),
            np.array([measure.life for measure in measures]),
            _columns([present_worth(measure.life, rate, rise) for measure in measures], size),
            _columns([effect.money for effect in self.alone], size),
            _columns([effect.kwh for effect in self.alone], size),
            [[rebate.rule for rebate in measure.table.rebate] for measure in measures],
            pricing.rebates,
        )
        unpriced = self.today.use.drop(columns=self.today.bills.columns).any(axis=None)
        self._bill = np.nan if unpriced else self.today.bills.to_numpy().sum(axis=1)
        self._effects: dict[tuple[int, ...], Effect] = {(place,): effect for place, effect in enumerate(self.alone)}

    def chosen(self, measures: Sequence[Measure]) -> np.ndarray:
        """These measures as a set."""
        return np.array([measure in measures for measure in self.study.measures])

    def measures(self, chosen: np.ndarray) -> list[Measure]:
        """The measures of a set, in the study's order."""
        return [self.study.measures[place] for place in np.flatnonzero(chosen)]

    def effect(self, chosen: np.ndarray) -> Effect:
        """What one set does."""
        if (key := tuple(np.flatnonzero(chosen).tolist())) not in self._effects:
            self._effects[key] = self.today.effect(self.year.pairs(self.measures(chosen)), self._error(chosen))
        return self._effects[key]

    def saving(self, name: str, chosen: np.ndarray, overlap: Callable[[np.ndarray], np.ndarray]) -> Saving:
        """Every figure of one set. `overlap` is for `Terms.lifetime_savings`."""
        measures, terms = self.measures(chosen), self.terms
        effect, use = self.effect(chosen), self.today.use.to_numpy().sum(axis=1).clip(1e-9)
        used_less = (effect.kwh - effect.generated) / use
        gross, rebate = terms.price(chosen, used_less)
        extra = gross - rebate - terms.unavoidable(chosen)
        lifetime = terms.lifetime_savings(chosen, effect.money, overlap)
        rules = terms.rules(chosen)
        draws = {
            "savings_kwh": effect.kwh,
            "savings_share": effect.kwh / use,
            "generation_kwh": effect.generated if effect.generated.any() else np.nan,
            "savings_money": effect.money,
            "bill_after": self._bill - effect.money,
            "savings_co2_kg": effect.co2,
            "cost_before_rebates": gross if rules else np.nan,
            "rebate": rebate if rules else np.nan,
            "cost": gross - rebate,
            "extra_cost": extra if terms.unavoidable(chosen).any() else np.nan,
            "lifetime_savings": lifetime,
            "payback_years": np.where(np.isnan(extra + effect.money), np.nan, payback_years(extra, effect.money)),
            "npv": lifetime - extra,
            "model_error": self._error(chosen),
        }
        return Saving(
            name=name,
            changes="; ".join(measure.changes for measure in measures),
            life=max(measure.life for measure in measures),
            by_meter=effect.by_meter,
            draws=pd.DataFrame({key: values for key, values in draws.items() if not np.isnan(values).any()}),
            includes=tuple(measure.name for measure in measures) if name != measures[0].name else (),
            rebate_steps=tuple({"saving": s, "chance": c} for s, c in step_chances(rules, used_less).items()),
        )

    def _error(self, chosen: np.ndarray) -> np.ndarray:
        """The factor of the simulator's error on a set. Each measure's counts by what it saves alone."""
        sizes = np.abs(self.terms.kwh[:, chosen]) + 1e-9
        return np.exp((sizes * self._log_errors[:, chosen]).sum(axis=1) / sizes.sum(axis=1))

    def _log_error(self, measure: Measure) -> np.ndarray:
        """Measures that change the same keys share their error, in one building or across many."""
        keys, parameters = sorted({*measure.set, *measure.scale}), self.study.simulator.parameters
        sds = (measure.table.model_error, self.study.pricing.model_error, max(parameters[k].model_error for k in keys))
        scores = draw(Prior.normal(0, 1), len(self.year.draws), self.year.seed, " ".join(keys))
        return scores * next(sd for sd in sds if sd is not None)


def _columns(draws: Sequence[np.ndarray], size: int) -> np.ndarray:
    return np.reshape(draws, (len(draws), size)).T

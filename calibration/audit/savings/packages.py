"""The best package, the curve of saving against cost, and what each measure adds given the others.

A set's saving is the sum of its measures' posterior means, plus their overlap as simulated in one central case. The
sets that lead on that basis are then valued at every draw, and the best of those is the answer.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import ndtri

from calibration.audit.draws import generator
from calibration.audit.savings.correction import Correction
from calibration.audit.savings.retrofits import Building, Effect, Retrofits
from calibration.audit.savings.saving import Saving
from calibration.audit.study.measures import BEST
from calibration.economics import search
from calibration.words import listed
from simulators.errors import InputError
from simulators.findings import Finding

MONEY, KWH, CO2, USED_LESS, METERS = 0, 1, 2, 3, slice(4, None)
"""The places of the outcomes that the search follows."""
AIMS = {"money": (MONEY, "npv"), "energy": (KWH, "savings_kwh"), "co2": (CO2, "savings_co2_kg")}
"""For each aim, the outcome that its curve shows, and the figure whose mean the best package has most of."""
MAX_RUNS, FINALISTS, MAX_TRIES = 150, 3, 8
TOLERANCE = 0.002
"""Of the yearly bill: the error that is allowed in what a package saves once some of its measures have worn out."""
CLOSE = 0.03
"""A set is a finalist if it is behind the best by less than this share of the best's savings."""
_SCORES = ndtri((np.arange(9) + 0.5) / 9)


class Packages:
    """The search among one study's measures.

    Args:
        retrofits: Values a set at every draw.
        valued: The sets that will be, whatever the search finds.

    Attributes:
        searched: Whether any measure can be considered.
        overlaps: Of every set that was simulated.
    """

    def __init__(self, retrofits: Retrofits, valued: np.ndarray) -> None:
        self.retrofits, self.study, today = retrofits, retrofits.study, retrofits.today
        measures, economics = self.study.measures, self.study.economics
        self._terms, count = retrofits.terms.means(), len(measures)
        self._shown, self._figure = AIMS[economics.aim]
        self._alone = np.array([_outcomes(effect).mean(axis=0) for effect in retrofits.alone])
        use = today.use.mean()
        co2 = sum(use[meter] * factor for meter, factor in economics.co2.items())
        totals = np.r_[today.bills.abs().mean().sum(), use.sum(), co2, use.sum(), np.full(len(use), use.sum())]
        self._spread = np.median([_relative_sd(effect.kwh) for effect in retrofits.alone]) / 2
        self._use = max(use.sum(), 1e-9)
        self._alternatives = np.array([[bool(a.replaces & b.replaces) for b in measures] for a in measures])
        np.fill_diagonal(self._alternatives, False)

        self._wanted = np.array([measure.table.package for measure in measures])
        self._costed = np.isfinite(self._terms.cost)
        needs_cost = economics.aim == "money" or economics.budget is not None
        self._open = self._wanted & np.isfinite(self._alone[:, self._shown]) & (self._costed | (not needs_cost))
        self.searched, singles, alone = bool(self._open.any()), np.eye(count, dtype=bool), np.nan_to_num(self._alone)
        sizes = np.abs(alone[:, METERS] / np.maximum(use.to_numpy(), 0.1 * self._use)).max(axis=1)
        self.overlaps = search.Overlaps(sizes, singles[:0], alone[:0])
        for chosen in valued:  # their paired runs include the central case
            retrofits.effect(chosen)
        self._central_alone = np.nan_to_num(self._central(singles))
        (worth, cost), own = self._appraise(singles, alone), self._open
        sets = search.possible_sets(self._alternatives[own][:, own], worth[own], cost[own]) @ singles[own]
        budget = np.inf if economics.budget is None else economics.budget
        runs = 0 if self.study.precomputed else MAX_RUNS if self.study.simulator.fast else 2 * count
        self._problem = search.Problem(sets, alone, totals, self._overlaps, self._appraise, budget, runs)
        self._problem.run(valued, self.overlaps)
        self._run_survivors(valued[valued.sum(axis=1) > 1])

    def saving(self, name: str, chosen: np.ndarray) -> Saving:
        """Every figure of one set, at every draw."""
        return self.retrofits.saving(name, chosen, self._money_overlap)

    def best(self) -> Saving | None:
        """The package that has most of the aim within the budget; None if doing nothing is as good."""
        ranked = search.search(self._problem, self.overlaps)
        if self.study.simulator.fast:  # the leaders' later years were only predicted
            self._run_survivors(ranked[:FINALISTS])
            ranked = search.search(self._problem, self.overlaps)
        saved = self._problem.savings(ranked, self.overlaps)
        worth, cost = self._appraise(ranked, saved)
        close = CLOSE * (abs(worth[0]) + (cost[0] if self._shown == MONEY else 0))
        finalists = FINALISTS if self.study.simulator.fast or self.study.precomputed else 1
        found: list[tuple[float, Saving | None]] = []
        for chosen, hope in zip(ranked[:MAX_TRIES], worth, strict=False):
            if found and (len(found) >= finalists or hope + close < max(merit for merit, _ in found)):
                break
            self._run_survivors(chosen[None])
            saving = self.saving(BEST, chosen) if chosen.any() else None
            if saving is None or _budgeted(saving.draws.get("cost", pd.Series([0]))) <= self._problem.budget * (
                1 + 1e-12
            ):
                found.append((saving.draws[self._figure].mean() if saving else 0.0, saving))
        merit, best = max(found, key=lambda pair: pair[0], default=(0.0, None))
        return best if merit > 0 else None

    def curve(self, best: Saving | None) -> pd.DataFrame:
        """The sets that save more than any cheaper one, by cost, with their mean figures. The best is among them."""
        if not (self._open.any() and self._costed[self._open].all()):
            return self._table(self.overlaps.sets[:0])
        table = self._table(
            search.curve(self._problem, self.overlaps, self._shown, simulate=not self.study.precomputed)
        )
        if best:  # its own figures stand for it, and for any set that costs much the same
            row = {"includes": [list(best.includes)]} | best.draws.mean().reindex(table.columns[1:]).to_dict()
            apart = (table["cost"] - row["cost"]).abs() > min(0.02 * table["cost"].max(), 0.2 * row["cost"])
            table = pd.concat([pd.DataFrame(row), table[apart & (table["includes"].map(tuple) != best.includes)]])
        saved = table[["savings_money", "savings_kwh", "savings_co2_kg"][self._shown]].to_numpy()
        kept = np.union1d(search.frontier(table["cost"].to_numpy(), saved), [0] if best else []).astype(int)
        return table.iloc[kept].sort_values("cost", ignore_index=True, kind="stable")

    def additions(self, best: Saving | None) -> pd.DataFrame:
        """For each measure, the best package with it less the package without it, in mean figures.

        A measure that is not in the package takes the place of its alternatives there, which `replaces` lists.
        """
        names = np.array([measure.name for measure in self.study.measures])
        chosen, singles = np.isin(names, best.includes if best else ()), np.eye(len(names), dtype=bool)
        having, lacking = (chosen & ~self._alternatives) | singles, chosen & ~singles
        if best and not self.study.precomputed:
            self._problem.run(np.vstack([having, lacking]), self.overlaps)
        table = self._table(having).drop(columns="includes") - self._table(lacking).drop(columns="includes")
        table.insert(0, "included", chosen)
        table.insert(1, "replaces", [names[row].tolist() for row in chosen & self._alternatives])
        simulated = self.overlaps.known(having) & self.overlaps.known(lacking) & chosen.any()
        return table.set_axis(pd.Index(names, name="measure"))[simulated]

    def explore(self) -> None:
        """Make sure of a spread of simulated sets, so that a stored result can speak for any other."""
        if self.study.simulator.fast and (lacking := 2 * len(self._alone) - len(self.overlaps.sets)) > 0:
            self._problem.run(self._sample(lacking), self.overlaps)

    def findings(self) -> Iterator[Finding]:
        """What the search had to leave out."""
        names = [m.name for m, out in zip(self.study.measures, self._wanted & ~self._open, strict=True) if out]
        if names and (self._open.any() or self.study.economics.budget is not None):
            lacks = "a cost or a price" if self._shown == MONEY else "a cost or a factor for CO₂"
            text = f"The best package was chosen without {listed(names, most=4)}, for want of {lacks}."
            yield Finding("package.left_out", text, "warning")
        if self.study.precomputed and self._open.sum() > 2:
            text = "The runs were made elsewhere, so the best package is the best of the sets that were run."
            yield Finding("package.not_searched", f"{text} Name others under [[packages]].")

    def _run_survivors(self, sets: np.ndarray) -> None:
        """Simulate what is left of these sets as their measures wear out, unless it is predicted well enough."""
        left = np.vstack(self._terms.survivors(sets))
        while len(left) and not self.study.precomputed:
            doubt = self.overlaps.predict(left, self._problem.totals)[1][:, MONEY]
            if doubt.max() <= TOLERANCE * self._problem.totals[MONEY]:
                break
            self._problem.run(left[[doubt.argmax()]], self.overlaps)
            left = np.delete(left, doubt.argmax(), axis=0)

    def _money_overlap(self, sets: np.ndarray) -> np.ndarray:
        return self.overlaps.mean(sets)[:, MONEY]

    def _lifetime(self, sets: np.ndarray, saved: np.ndarray) -> np.ndarray:
        """Discounted savings, and the spending that would have been due anyway."""
        return self._terms.lifetime_savings(sets, saved[:, MONEY], self._money_overlap) + self._terms.unavoidable(sets)

    def _table(self, sets: np.ndarray) -> pd.DataFrame:
        saved = self._problem.savings(sets, self.overlaps)
        saved[sets @ np.isnan(self._alone)] = np.nan
        cost = self._costs(sets, saved).mean(axis=1)
        return pd.DataFrame(
            {
                "includes": pd.Series([[m.name for m in self.retrofits.measures(row)] for row in sets], dtype=object),
                "cost": cost,
                "savings_money": saved[:, MONEY],
                "savings_kwh": saved[:, KWH],
                "savings_co2_kg": saved[:, CO2],
                "npv": self._lifetime(sets, saved) - cost,
            }
        )

    def _costs(self, sets: np.ndarray, saved: np.ndarray) -> np.ndarray:
        """(sets, 9) after rebates, at quantiles of the saving, on which a rebate's steps depend."""
        shares = saved[:, [USED_LESS]] / self._use * (1 + self._spread * _SCORES)
        gross, rebate = self._terms.price(sets[:, None], shares)
        return gross - rebate

    def _appraise(self, sets: np.ndarray, saved: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        costs = np.nan_to_num(self._costs(sets, saved))
        mean, worth = costs.mean(axis=1), saved[:, self._shown]
        if self._shown == MONEY:
            worth = self._lifetime(sets, saved) - mean
        return worth, np.maximum(mean, costs[:, costs.shape[1] // 2])

    def _overlaps(self, sets: np.ndarray) -> np.ndarray:
        found = self._central(sets)
        overlaps = np.nan_to_num(found - sets @ self._central_alone)
        overlaps[np.isnan(found[:, KWH])] = np.nan
        return overlaps

    def _central(self, sets: np.ndarray) -> np.ndarray:
        """(sets, outcomes) in the central case, with the mean of ρ, δ and the prices; NaN where a run fails."""
        year, today = self.retrofits.year, self.retrofits.today
        try:
            use, pairs = year.central([self.retrofits.measures(row) for row in sets])
        except InputError:  # the simulator refuses one of these sets
            if len(sets) > 1:
                return np.vstack([self._central(row[None]) for row in sets])
            return np.full((1, self._alone.shape[1]), np.nan)

        def repeated(table: pd.DataFrame) -> pd.DataFrame:
            return pd.DataFrame(np.tile(table.to_numpy().mean(axis=0), (len(sets), 1)), columns=table.columns)

        correction = Correction(use, repeated(today.correction.rho), repeated(today.correction.delta))
        scales = {meter: np.full(len(sets), scale.mean()) for meter, scale in today.scales.items()}
        building = Building(year, correction, repeated(year.generation), scales, pairs)
        outcomes = _outcomes(building.effect(pairs, np.ones(len(sets))))
        outcomes[pairs.saved.isna().any(axis=1)] = np.nan
        return outcomes

    def _sample(self, size: int) -> np.ndarray:
        rng = generator(self.retrofits.year.seed, "sets of measures")
        sets = rng.random((size, len(self._alone))) < 0.6
        for row in sets:
            for place in rng.permutation(len(row)):
                row[place] &= not row[self._alternatives[place]].any()
        return sets


def _outcomes(effect: Effect) -> np.ndarray:
    return np.column_stack([effect.money, effect.kwh, effect.co2, effect.kwh - effect.generated, effect.by_meter])


def _relative_sd(kwh: np.ndarray) -> float:
    return min(float(kwh.std() / max(abs(kwh.mean()), 1e-9)), 1.0)


def _budgeted(cost: pd.Series) -> float:
    """An uncertain cost fits a budget if both its median and its mean do."""
    return max(cost.median(), cost.mean())

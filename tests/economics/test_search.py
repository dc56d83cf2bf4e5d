"""The search, on made-up houses whose every set of measures can be worked out."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from calibration.economics import search as module
from calibration.economics.rebates import Rebate, step_chances, total_rebate
from calibration.economics.search import Overlaps, Problem, curve, frontier, possible_sets, search


class House:
    """Fabric, then ducts, a furnace or a heat pump, and a water heater. Leaving gas saves its standing charge."""

    def __init__(self, count, seed):
        rng = np.random.default_rng(seed)
        self.fabric = rng.dirichlet(np.ones(count - 4)) * 0.6
        self.price = rng.uniform(0.1, 0.2)
        self.runs = 0
        self.alternatives = np.zeros((count, count), bool)
        self.alternatives[-3, -2] = self.alternatives[-2, -3] = True
        self.totals = self.use(np.zeros((1, count), bool))[0]
        self.alone = self.saved(np.eye(count, dtype=bool))
        self.costs = self.alone[:, 0].clip(100) * rng.uniform(4, 18, count)
        self.budget = rng.uniform(0.2, 0.9) * self.costs.sum()

    def use(self, sets):
        ducts, furnace, pump, water = sets[:, -4:].T
        load = 20_000 * (1 - sets[:, :-4] @ self.fabric) ** 1.2 / np.where(ducts, 0.95, 0.8)
        gas = ~pump * load / np.where(furnace, 0.96, 0.78) + ~water * 5000
        electricity = 6000 + pump * load / 3 + water * 1000
        return np.column_stack([0.07 * gas + 250 * (gas > 0) + self.price * electricity, gas + electricity])

    def saved(self, sets):
        return self.totals - self.use(sets)

    def appraise(self, sets, saved):
        cost = sets @ self.costs
        cost = cost - Rebate(share=0.5, steps=((0.2, 1000), (0.35, 2000))).paid(cost, saved[:, 1] / self.totals[1])
        return 14 * saved[:, 0] - cost, cost

    def simulate(self, sets):
        self.runs += len(sets)
        return self.saved(sets) - sets @ self.alone

    def posed(self):
        sets = possible_sets(self.alternatives, 14 * self.alone[:, 0] - self.costs, self.costs)
        sizes = np.abs(self.alone / self.totals).max(axis=1)
        overlaps = Overlaps(sizes, sets[:0], self.alone[:0])
        return Problem(sets, self.alone, self.totals, self.simulate, self.appraise, self.budget), overlaps

    def best_of_all(self):
        sets = np.array(list(product([False, True], repeat=len(self.costs))))
        sets = sets[~(sets[:, -3] & sets[:, -2])]
        worth, cost = self.appraise(sets, self.saved(sets))
        return sets[np.where(cost <= self.budget, worth, -np.inf).argmax()]


@pytest.mark.parametrize(("count", "seeds", "most_runs"), [(8, 40, 60), (15, 2, 150)])
def test_the_search_finds_what_trying_every_set_finds(count, seeds, most_runs):
    for seed in range(seeds):
        house = House(count, seed)
        assert search(*house.posed())[0].tolist() == house.best_of_all().tolist()
        assert house.runs <= most_runs


def test_too_many_sets_are_thinned_without_losing_the_best(monkeypatch):
    monkeypatch.setattr(module, "MAX_SETS", 1500)
    house = House(12, 3)
    problem, overlaps = house.posed()
    assert len(problem.sets) == 1500
    assert search(problem, overlaps)[0].tolist() == house.best_of_all().tolist()


def test_sets_whose_runs_fail_are_given_up():
    house = House(8, 1)
    best, simulate = house.best_of_all(), house.simulate
    house.simulate = lambda sets: np.where((sets == best).all(axis=1)[:, None], np.nan, simulate(sets))
    found = search(*house.posed())
    assert len(found) > 1
    assert not (found == best).all(axis=1).any()


def test_the_curve_rises_to_the_greatest_saving_through_simulated_sets():
    house = House(8, 2)
    problem, overlaps = house.posed()
    sets = curve(problem, overlaps, outcome=1)
    saved = house.saved(sets)
    assert problem.savings(sets, overlaps) == pytest.approx(saved, rel=1e-5)
    assert (np.diff(saved[:, 1]) > 0).all()
    assert (np.diff(house.appraise(sets, saved)[1]) > 0).all()
    assert saved[-1, 1] == house.saved(problem.sets)[:, 1].max()


@settings(max_examples=50, derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 9), st.integers(-2, 9)), min_size=1, max_size=12))
def test_the_frontier_holds_exactly_the_points_that_nothing_beats(points):
    def beaten(cost, saving):
        return saving <= 0 or any((c, s) != (cost, saving) and c <= cost and s >= saving for c, s in points)

    found = [points[place] for place in frontier(*np.array(points).T)]
    assert found == sorted({point for point in points if not beaten(*point)})


def test_rebates_pay_the_least_of_their_limits():
    cost, saving = np.array([1000.0, 6000, 6000, 6000, 20_000]), np.array([0.5, 0.19, 0.2, 0.35, 0.35])
    steps = Rebate(share=0.5, steps=((0.2, 2000), (0.35, 4000)))
    assert steps.paid(cost, saving).tolist() == [500, 0, 2000, 3000, 4000]
    assert Rebate(1200, 0.3).paid(cost, saving).tolist() == [300, 1200, 1200, 1200, 1200]
    assert total_rebate([steps, Rebate(800)], cost, saving).tolist() == [1000, 800, 2800, 3800, 4800]
    assert step_chances([steps, Rebate(800)], saving) == {0.2: 0.8, 0.35: 0.6}

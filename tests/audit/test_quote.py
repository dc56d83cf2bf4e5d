"""Bills, rebates and packages, on a made-up building whose energy can be worked out by hand."""

import io
import json
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from calibration import load_study
from calibration.audit.bpi_2400 import bpi_2400, degree_days
from calibration.audit.periods import months
from calibration.audit.savings.correction import Correction
from calibration.audit.savings.offer import find_savings
from calibration.audit.savings.pairs import TypicalYear
from calibration.audit.savings.quote import Quote
from calibration.audit.savings.retrofits import Retrofits
from calibration.economics.appraisal import present_worth
from simulators.base import Energy, Simulator
from simulators.errors import InputError
from simulators.weather import sum_between

HOUR = np.arange(8760)
WINTER, SUN = (HOUR < 90 * 24) / (90 * 24), np.isin(HOUR % 24, [11, 12]) / 730
KEYS = {"walls": 1.0, "roof": 1.0, "air": 1.0, "ducts": 1.0, "furnace": 0.8, "pump": 0.0, "tank": 0.0, "panels": 0.0}
LOSS = np.linspace(0.8, 1.2, 200)


class Toy(Simulator):
    """It heats from January to March, uses hot water and 1 kW all year, and generates from 11:00 to 13:00."""

    fast, runs = True, 0
    defaults = KEYS | {"loss": 1.0}

    def simulate(self, cases, weather, periods):
        Toy.runs += len(cases)
        c = {key: self.values(cases, key)[:, None] for key in self.defaults}
        heat = 4000 * c["loss"] * (2 * c["walls"] + c["roof"] + c["air"]) * c["ducts"]

        def summed(shape, meter):
            hours = (periods[meter] - weather.start.to_datetime64()) / np.timedelta64(1, "h")
            return sum_between(shape, hours)

        flat = np.full(8760, 1 / 8760)
        parts = {
            "gas": [(heat * (1 - c["pump"]) / c["furnace"], WINTER), (3650 * (1 - c["tank"]), flat)],
            "electricity": [(heat * c["pump"] / 4, WINTER), (8760 + 730 * c["tank"], flat)],
        }
        kwh = {meter: sum(total * summed(shape, meter) for total, shape in parts[meter]) for meter in periods}
        made = {"electricity": c["panels"] * summed(SUN, "electricity")} if "electricity" in periods else {}
        return Energy(kwh, generation=made)

    def meters(self, cases):
        return ["gas", "electricity"]


def measure(name, cost=None, **keys):
    value = {"walls": 0.5, "roof": 0.3, "air": 0.6, "ducts": 0.85, "furnace": 0.96, "panels": 3650}.get(name, 1)
    return {"name": name, "set": {name: value}, **({} if cost is None else {"cost": cost}), **keys}


@pytest.fixture
def study_of(tables):
    def load(measures, gas=None, electricity=None, economics=None, **others):
        bills = {
            "gas": tables["bills"]["gas"] | (gas or {"price": 0.05}),
            "electricity": electricity or {"price": 0.15},
        }
        content = {"bills": bills, "building": {"loss": {"uniform": [0.8, 1.2]}}, "measures": measures}
        return load_study(tables | content | {"economics": {"model_error": 0} | (economics or {})} | others, Toy())

    return load


def retrofits_of(study, rho=1.0):
    year = TypicalYear(study, pd.DataFrame({"loss": LOSS}), seed=0)
    return Retrofits(year, Correction(year.use, 0 * year.use + rho, 0 * year.use))


@pytest.fixture
def offer(study_of):
    return lambda *args, rho=1.0, **keys: find_savings(retrofits_of(study_of(*args, **keys), rho))


def close(found, expected, share=2e-3):
    np.testing.assert_allclose(found, np.broadcast_to(expected, len(LOSS)), rtol=share, atol=1e-6)


def test_money_saved_is_the_bill_before_less_the_bill_after_in_every_draw(offer):
    tiers = [{"up_to": 200, "price": 3.0}, {"price": "1.50 $/therm"}]
    savings, _, quote, _ = offer(
        [measure("walls")], {"price_unit": "therm", "tariff": {"fixed": 15, "tiers": tiers}}, rho=1.1
    )

    def bill(heat):
        days = np.array([31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31])
        therms = 1.1 * (heat[:, None] * days * (np.arange(12) < 3) / 90 + 10 * days) / 29.3071
        return (15 + 3.0 * therms.clip(max=200) + 1.5 * (therms - 200).clip(0)).sum(axis=1)

    close(quote.bills["gas"], bill(20_000 * LOSS))
    close(savings["walls"].draws["savings_money"], bill(20_000 * LOSS) - bill(15_000 * LOSS))
    close(savings["walls"].draws["bill_after"], bill(15_000 * LOSS) + 1.1 * 8760 * 0.15)


def test_the_standing_charge_is_saved_only_by_leaving_gas_altogether(offer):
    fixed = {"price": 0.05, "tariff": {"fixed_per_day": 1}}
    savings, package, _, _ = offer([measure("pump"), measure("tank")], fixed)
    close(savings["pump"].draws["savings_money"], (20_000 * 0.05 - 4000 * 0.15) * LOSS)
    close(package.draws["savings_money"], 400 * LOSS + 3650 * 0.05 - 730 * 0.15 + 365)


@pytest.mark.parametrize(
    ("tariff", "worth"),
    [
        ({"price": 0.15}, 3650 * 0.15),  # net metering
        ({"price": 0.15, "export": 0.05}, 730 * 0.15 + 2920 * 0.05),  # only the 1 kW in use is worth the full price
        ({"price": 0.15, "export": "4 c/kWh", "metering": "sell all"}, 3650 * 0.04),
        ({"price": 0.1, "export": 0, "periods": [{"hours": [12, 18], "price": 0.3}]}, 365 * 0.1 + 365 * 0.3),
    ],
)
def test_generation_is_priced_by_when_it_is_made(offer, tariff, worth):
    savings, _, _, findings = offer([measure("panels")], electricity={"tariff": tariff})
    close(savings["panels"].draws["savings_money"], worth)
    close(savings["panels"].by_meter["electricity"], 3650)
    assert [finding.code for finding in findings] == ["tariff.export"]


def test_panels_that_are_already_there_make_a_new_load_cheaper(offer):
    building = {"loss": {"uniform": [0.8, 1.2]}, "panels": 3650}
    savings, _, quote, _ = offer(
        [measure("tank")], electricity={"tariff": {"price": 0.15, "export": 0.05}}, building=building
    )
    close(quote.generation["electricity"], 3650)
    close(quote.bills["electricity"], (8760 - 730) * 0.15 - 2920 * 0.05)
    close(savings["tank"].draws["savings_money"], 3650 * 0.05 - 730 * (22 * 0.15 + 2 * 0.05) / 24)


def test_seasons_and_demand_charges(offer):
    tariff = {"price": 0.1, "demand": 10, "periods": [{"months": [1, 2, 3], "price": 0.2}]}
    savings, *_ = offer([measure("pump")], electricity={"tariff": tariff})
    close(savings["pump"].draws["savings_money"], (1000 - 4000 * 0.2 - 3 * 10 * 4000 / 2160) * LOSS, 0.01)


def test_prices_and_their_rise_may_be_priors(offer):
    price = {"uniform": ["1 $/therm", "2 $/therm"]}
    with pytest.raises(InputError, match="one unit"):
        offer([measure("walls")], {"price": {"uniform": ["1 $/therm", "0.1 $/kWh"]}})
    draws = offer([measure("walls")], {"price": price}, economics={"escalation": {"uniform": [0, 0.04]}})[0][
        "walls"
    ].draws
    prices = 29.3071 * draws["savings_money"] / draws["savings_kwh"]
    assert prices.quantile([0.1, 0.9]).tolist() == pytest.approx([1.1, 1.9], abs=0.02)
    worth = (draws["lifetime_savings"] / draws["savings_money"]).quantile([0.25, 0.75])
    assert worth.tolist() == pytest.approx(present_worth(20, 0.03, np.array([0.01, 0.03])), rel=0.01)


@pytest.mark.parametrize(("life", "rate", "rise"), [(1, 0, 0), (20, 0.03, 0.03), (60, 0.1, -0.02), (15, 0, 0.03)])
def test_present_worth_is_the_sum_over_years(life, rate, rise):
    assert present_worth(life, rate, rise) == pytest.approx(
        sum(((1 + rise) / (1 + rate)) ** (y + 1) for y in range(life))
    )


def test_a_package_saves_what_its_surviving_measures_do_in_each_year(offer):
    measures = [measure("walls", 1000, life=40), measure("roof", 500, life=30), measure("ducts", 300, life=10)]
    package = offer(measures, economics={"discount_rate": 0})[1]
    by_year = [10 * (4 - 2.3 * 0.85), 20 * (4 - 2.3), 10 * (4 - 3)]
    close(package.draws["npv"], 5000 * 0.05 * sum(by_year) * LOSS - 1800)


def test_rebates_and_the_extra_cost_of_worn_out_equipment(offer):
    steps = {"share": "50%", "steps": [{"saving": 0.15, "amount": 2000}, {"saving": 0.35, "amount": 4000}]}
    measures = [
        measure("walls", 5000, rebate=[{"share": 0.3, "cap": 1200}, 100]),
        measure("furnace", 5000, like_for_like_cost=4000, rebate="10%"),
    ]
    savings, package, _, _ = offer(measures, economics={"rebate": steps})
    reached = 5000 * LOSS / (20_000 * LOSS + 3650 + 8760) >= 0.15
    assert 0.2 < reached.mean() < 0.8
    assert savings["walls"].draws["cost"].mean() == pytest.approx(3700 - 2000 * reached.mean(), abs=11)
    assert [step["chance"] for step in savings["walls"].rebate_steps] == pytest.approx([reached.mean(), 0], abs=0.006)
    furnace = savings["furnace"].draws
    close(furnace["cost"], 4500)
    close(furnace["payback_years"], 500 / (16_000 * LOSS * (1 / 0.8 - 1 / 0.96) * 0.05))
    close(package.draws["cost"], 10_000 - 1300 - 500 - 2000)


def test_a_study_sets_the_model_error_of_all_measures_or_of_one(offer):
    savings, *_ = offer([measure("walls", model_error="30%"), measure("roof")], economics={"model_error": 0.05})
    assert [np.log(saving.draws["model_error"]).std() for saving in savings.values()] == pytest.approx(
        [0.3, 0.05], rel=0.03
    )


EIGHT = [
    measure("walls", 4000, life=40),
    measure("roof", {"triangular": [1500, 1800, 3000]}, life=40, rebate={"share": 0.3, "cap": 600}),
    measure("air", 900, life=15),
    measure("ducts", 1500),
    measure("furnace", 4200, like_for_like_cost=3000),
    measure("pump", 6000, life=15, rebate=2000),
    measure("tank", 1600, life=12),
    measure("panels", 7000, life=25),
]
GAS = {"tariff": {"fixed": 25, "tiers": [{"up_to": 1500, "price": 0.08}, {"price": 0.06}]}}
STEPS = {"share": 0.5, "steps": [{"saving": 0.2, "amount": 1000}, {"saving": 0.35, "amount": 2000}]}


def test_the_best_package_is_the_best_of_all_256(study_of):
    study = study_of(EIGHT, GAS, economics={"rebate": STEPS})
    retrofits, sets = retrofits_of(study), np.array(list(product([False, True], repeat=8)))[1:]
    alone = retrofits.terms.money.mean(axis=0)

    def overlap(some):
        return np.array([retrofits.effect(row).money.mean() - row @ alone for row in some])

    every = [retrofits.saving("all", row, overlap) for row in sets]
    for aim, figure in {"money": "npv", "energy": "savings_kwh", "co2": "savings_co2_kg"}.items():
        for budget in (3000, 9000) if aim == "money" else (12_000,):
            retrofits.study = replace(study, economics=replace(study.economics, aim=aim, budget=budget))
            within = [one for one in every if max(one.draws["cost"].mean(), one.draws["cost"].median()) <= budget]
            assert (
                find_savings(retrofits)[2].best.includes
                == max(within, key=lambda one: one.draws[figure].mean()).includes
            )


def test_the_curve_and_what_each_measure_adds(offer):
    measures = [
        measure("walls", 1000),
        measure("ducts", 1000),
        measure("furnace", 9000),
        measure("air", 1, package=False),
    ]
    quote = offer(measures, economics={"discount_rate": 0})[2]
    assert quote.best.includes == ("walls", "ducts")
    assert quote.curve["includes"].tolist() == [
        ["walls"],
        ["walls", "ducts"],
        ["walls", "furnace"],
        ["walls", "ducts", "furnace"],
    ]
    assert quote.curve["savings_kwh"].tolist() == pytest.approx([5000, 7250, 7500, 9375], rel=2e-3)
    assert quote.additions["savings_kwh"].tolist() == pytest.approx([4250, 2250, 2125, 1700], rel=2e-3)
    assert quote.additions["npv"].tolist() == pytest.approx([3250, 1250, -6875, 1699], rel=5e-3)
    assert quote.additions["included"].tolist() == [True, True, False, False]


def test_alternatives_are_never_bought_together_and_nothing_may_be_best(offer):
    thin, thick = measure("walls", 100), measure("walls", 200) | {"name": "thick", "set": {"walls": 0.2}}
    quote = offer([thin, thick])[2]
    assert quote.best.includes == ("thick",)
    assert quote.additions.loc["walls", "replaces"] == ["thick"]
    assert offer([thin, thick], economics={"budget": 150})[2].best.includes == ("walls",)
    assert offer([measure("walls", 50_000)])[2].best is None


def test_a_measure_with_no_cost_is_named_when_it_cannot_be_considered(offer):
    *_, quote, findings = offer([measure("walls"), measure("air", 100)], economics={"budget": 5000})
    assert quote.best.includes == ("air",)
    assert [(finding.level, "walls" in finding.text) for finding in findings] == [("warning", True)]
    assert offer([measure("walls"), measure("air")], economics={"aim": "Energy"})[2].best.includes == ("walls", "air")


def test_a_stored_quote_speaks_for_sets_that_were_never_simulated(study_of):
    retrofits = retrofits_of(study_of(EIGHT, GAS, packages=[{"name": "Shell", "measures": ["Roof", "walls"]}]))
    savings, _, quote, _ = find_savings(retrofits)
    assert quote.packages["Shell"].includes == ("walls", "roof")
    stored = Quote.from_json(json.loads(json.dumps(quote.to_json())), 2, bills=quote.bills)
    pd.testing.assert_frame_equal(stored.additions, quote.additions)
    sets, alone = (
        np.random.default_rng(0).random((24, 8)) < 0.5,
        np.array([s.by_meter["gas"] for s in savings.values()]),
    )
    scores = []
    for row in sets[~quote.overlaps.known(sets)]:
        found = stored.combine(savings, np.array([*savings])[row].tolist(), retrofits.today.use, 0).by_meter["gas"]
        exact = retrofits.effect(row).by_meter["gas"]
        low, high = np.quantile(found - exact, [0.05, 0.95])
        scores.append([abs((found - exact).mean()), abs((row @ alone - exact).mean()), low - 1 < 0 < high + 1])
    interpolated, summed, held = np.mean(scores, axis=0)
    assert interpolated < summed / 5
    assert held >= 0.75  # its own 90% range allows for what it misses


def test_a_slow_simulator_is_spared(study_of, monkeypatch):
    best = find_savings(retrofits_of(study_of(EIGHT, GAS, economics={"budget": 9000})))[2].best
    monkeypatch.setattr(Toy, "fast", False)
    monkeypatch.setattr(Toy, "runs", 0)
    assert (
        find_savings(retrofits_of(study_of(EIGHT, GAS, economics={"budget": 9000})))[2].best.includes == best.includes
    )
    assert Toy.runs <= 12 * (1 + 8 + 1 + 1) + 6 * 8  # the building, each measure, all, the best; then the search


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"gas": {"price": "1.20"}}, "bills.gas.price: '1.20' is not a price"),
        ({"gas": {"price": 0.05, "tariff": {"price": 0.05}}}, "has its own prices"),
        ({"gas": {"tariff": {"tiers": [{"up_to": 50, "price": 0.1}]}}}, "and the last none"),
        ({"gas": {"tariff": {"tiers": [{"up_to": 50, "price": 12}, {"price": 8}]}}}, "in cents"),
        ({"gas": {"tariff": {"periods": [{"months": [1], "price": 0.1}]}}}, "some hours with no price"),
        ({"gas": {"tariff": {"ratchet": 0.8}}}, "unknown key 'ratchet'"),
        ({"electricity": {"tariff": {"price": 0.15, "export": 5}}}, "in cents"),
        ({"electricity": {"tariff": "missing.json"}}, "missing.json: this cannot be opened"),
        ({"economics": {"rebate": 0.3}}, "share = 0.3"),
        ({"economics": {"rebate": {"share": 30}}}, "For 30%, type 0.3"),
        ({"economics": {"escalation": 2}}, "economics.escalation"),
        ({"packages": [{"name": "P", "measures": ["wals"]}]}, "no measure is called “wals”.*walls"),
        ({"report": {"logo": __file__}}, "report.logo: .* not a whole PNG"),
    ],
)
def test_slips_in_money_are_refused_by_their_key(study_of, keys, words):
    with pytest.raises(InputError, match=words):
        study_of([measure("walls", 100)], **keys)


def test_a_logo_is_kept_as_nothing_but_a_small_picture(study_of, tmp_path):
    Image.new("RGB", (2000, 500), "red").save(tmp_path / "logo.jpg", comment="a secret")
    head = study_of([], report={"logo": tmp_path / "logo.jpg", "site": " 1  Main St \n\n Springfield"}).letterhead
    assert (Image.open(io.BytesIO(head.logo)).size, head.site) == ((720, 180), "1 Main St\nSpringfield")
    assert b"secret" not in head.logo


def test_bpi_2400_splits_bills_into_loads_and_judges_each(example_weather):
    daily, periods = example_weather.hourly["temp_air"].resample("D").mean(), months(example_weather)
    loads = pd.DataFrame({"heating": 2 * (15 - daily).clip(0), "cooling": 3 * (daily - 20).clip(0), "base": 10.0})
    bills = pd.DataFrame(
        {"meter": "electricity", "start": periods[:, 0], "end": periods[:, 1] - np.timedelta64(1, "D")}
    )
    bills["kwh"], totals = loads.sum(axis=1).resample("MS").sum().to_numpy(), loads.sum()
    fit = degree_days(bills, bills["kwh"], example_weather, cools=True)
    assert fit.loads([example_weather]) == pytest.approx(totals.to_dict())

    model = {"heating": totals["heating"] + 499, "cooling": totals["cooling"], "lighting": totals["base"] - 501}
    uses = {("electricity", use): kwh for use, kwh in model.items()}
    table = bpi_2400(bills, uses, example_weather, [example_weather], pd.Timestamp("2014-06-01")).set_index("criterion")
    assert table.index[~table["meets"]].tolist() == ["base"]
    bills["simulator"] = 1.2 * bills["kwh"]  # with no end uses, the same regression splits the model's own bills
    table = bpi_2400(bills[:10], {}, example_weather, [example_weather], pd.Timestamp("2015-06-01")).set_index(
        "criterion"
    )
    assert table.index[~table["meets"]].tolist() == ["heating", "base", "days", "age"]

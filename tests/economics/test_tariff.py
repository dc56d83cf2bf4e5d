import copy
import json
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from calibration.economics.tariff import Calendar, Rates, Tariff
from calibration.economics.urdb import read_urdb
from simulators.errors import InputError

START, END = pd.Timestamp("2018-01-01"), pd.Timestamp("2019-01-01")  # PySAM's year begins on a Monday too
HOURS = pd.date_range(START, END, freq="h", inclusive="left")
SHARED = sorted(Path(os.environ.get("KOH_DATA", "missing"), "tariffs").glob("*.json"))


def shapes():
    """Hourly use and generation: a small flat, a house with cooling, and that house with more panels than it needs."""
    rng, hour, season = np.random.default_rng(0), HOURS.hour.to_numpy(), np.sin(np.pi * np.arange(8760) / 8760) ** 2
    small = 0.05 + 0.15 * (1 - season) * (hour > 16) * rng.gamma(4, 0.25, 8760)
    house = (0.5 + 0.6 * (hour > 16) + 3 * season**3 * np.exp(-(((hour - 16) / 4) ** 2))) * rng.gamma(9, 1 / 9, 8760)
    sun = np.sin(np.pi * (hour - 5.5) / 13).clip(0) * (2 + 4 * season) * rng.uniform(0.3, 1, 365).repeat(24)
    return {"small": (small, None), "house": (house, None), "export": (house, sun)}


SHAPES = shapes()
PEAK = [[int(5 <= month <= 8 and 11 <= hour < 19) for hour in range(24)] for month in range(12)]
ALWAYS = [[0] * 24 for _ in range(12)]
RATE = {
    "energyratestructure": [
        [{"max": 400, "rate": 0.08, "sell": 0.03}, {"rate": 0.1, "adj": 0.01, "sell": 0.03}],
        [{"max": 400, "rate": 0.2, "sell": 0.07}, {"rate": 0.3, "sell": 0.07}],
    ],
    "energyweekdayschedule": PEAK,
    "energyweekendschedule": ALWAYS,
    "fixedchargefirstmeter": 8,
    "fixedchargeunits": "$/month",
}
UNTIERED = {"energyratestructure": [[{"rate": 0.1, "sell": 0.09}], [{"rate": 0.25, "sell": 0.2}]]}
OWN = {
    "tiers by time of use": {},
    "daily tiers": {"energyratestructure": [[{"max": 9, "rate": 0.1, "unit": "kWh daily"}, {"rate": 0.2}]] * 2},
    "monthly minimum": {"mincharge": 25, "minchargeunits": "$/month"},
    "yearly minimum": {"mincharge": 400, "minchargeunits": "$/year"},
    "net billing": UNTIERED | {"dgrules": "Net Billing Instantaneous"},
    "net billing with a minimum": UNTIERED
    | {"dgrules": "Net Billing Instantaneous", "mincharge": 12, "minchargeunits": "$/month"},
    "sell all": UNTIERED | {"dgrules": "Buy All Sell All"},
    "demand": {
        "flatdemandstructure": [[{"max": 2, "rate": 1}, {"rate": 4}], [{"rate": 6}]],
        "flatdemandmonths": [0] * 6 + [1] * 6,
        "demandratestructure": [[{"rate": 0}], [{"rate": 9}]],
        "demandweekdayschedule": PEAK,
        "demandweekendschedule": ALWAYS,
    },
}


def ours(tariff, use, generation=None):
    calendar = tariff.calendar(START, END, generates=generation is not None)
    starts = HOURS.get_indexer(calendar.periods[:, 0])
    use, generation = (None if kwh is None else np.add.reduceat(kwh, starts)[None] for kwh in (use, generation))
    return tariff.bill(calendar, use, generation)[0]


def pysam(rate, use, generation):
    from PySAM import Utilityrate5
    from PySAM.UtilityRateTools import URDBv8_to_ElectricityRates

    rate = json.loads(json.dumps(rate))
    most = max(map(len, rate["energyratestructure"]))
    limits = next(tiers for tiers in rate["energyratestructure"] if len(tiers) == most)
    for tiers in rate["energyratestructure"]:  # PySAM wants as many tiers in every period: split the last
        tiers[-1:] = [tiers[-1] | {"max": tier.get("max", 1e38)} for tier in limits[len(tiers) - 1 :]]
    model = Utilityrate5.new()
    model.ElectricityRates.assign(URDBv8_to_ElectricityRates(rate) | {"rate_escalation": [0]})
    model.Lifetime.assign({"analysis_period": 1, "inflation_rate": 0, "system_use_lifetime_output": 0})
    model.SystemOutput.assign({"gen": (0 * use if generation is None else generation).tolist(), "degradation": [0]})
    model.Load.assign({"load": use.tolist(), "load_escalation": [0]})
    model.execute(0)
    return model.Outputs.utility_bill_w_sys_year1


def saved(tmp_path, content):
    file = tmp_path / "tariff.json"
    file.write_text(json.dumps(content))
    return file


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("file", SHARED or [pytest.param(None, marks=pytest.mark.skip("KOH_DATA is not set"))], ids=str)
def test_real_tariffs_agree_with_pysam(file, shape):
    expected = pysam(json.loads(file.read_bytes())["items"][0], *SHAPES[shape])
    assert ours(read_urdb(file), *SHAPES[shape]) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("kind", OWN)
def test_every_kind_of_charge_agrees_with_pysam(kind, shape, tmp_path):
    rate = RATE | OWN[kind]
    assert ours(read_urdb(saved(tmp_path, rate)), *SHAPES[shape]) == pytest.approx(
        pysam(rate, *SHAPES[shape]), rel=1e-4
    )


def test_tiers_by_hand():
    tariff = Tariff(Rates.of(0, [[(50, 0.12), (np.inf, 0.08)]]), fixed=np.full(12, 15.0))
    use = np.array([[100.0] * 6 + [10.0] * 6])
    assert tariff.bill(tariff.calendar(START, END), use)[0] == pytest.approx(180 + 6 * (6 + 4) + 6 * 1.2)
    assert tariff.bill(tariff.calendar(START, END), use, scale=np.array([2.0]))[0] == pytest.approx(180 + 2 * 67.2)


def test_only_as_many_slots_are_asked_for_as_the_price_needs(tmp_path):
    def slots(tariff, **options):
        return len(tariff.calendar(START, END, **options).periods)

    assert slots(Tariff.flat(0.1)) == 1
    assert slots(Tariff.flat(0.1), generates=True) == 12
    assert slots(replace(Tariff.flat(0.1), metering="net billing"), generates=True) == 8760
    assert slots(read_urdb(saved(tmp_path, RATE))) == 12 + 2 * len(pd.bdate_range("2018-06-01", "2018-09-30"))


def test_a_surplus_is_kept_until_the_true_up():
    use, generation = np.full((1, 12), 100.0), np.array([[0.0] * 6 + [200.0] * 6])
    december = replace(Tariff.flat(0.1), export=0.02)
    calendar = december.calendar(START, END, generates=True)
    assert december.bill(calendar, use, generation)[0] == pytest.approx(600 * 0.1 - 600 * 0.02)
    assert replace(december, true_up=6).bill(calendar, use, generation)[0] == pytest.approx(0)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(0, 364))
def test_coarse_slots_price_as_hours_do_and_more_use_never_costs_less(seed, first_day):
    rng = np.random.default_rng(seed)
    schedule = np.sort(rng.integers(0, 3, (12, 2, 24)), axis=2)
    tariff = Tariff(
        Rates.of(schedule, [[(rng.uniform(0, 900), 0.1 + period / 100), (np.inf, 0.15)] for period in range(3)]),
        minimum=np.full(12, rng.uniform(0, 80)),
    )
    start = START + pd.Timedelta(days=first_day)
    hours = pd.date_range(start, periods=8760, freq="h")
    end, use = start + pd.Timedelta(days=365), rng.gamma(2, 0.4, 8760) * np.array([[1], [1.1]])
    coarse = tariff.calendar(start, end)
    bills = tariff.bill(coarse, np.add.reduceat(use, hours.get_indexer(coarse.periods[:, 0]), axis=1))
    assert bills == pytest.approx(tariff.bill(Calendar.of(hours, end), use))
    assert bills[1] >= bills[0]


def test_fuel_adjustments_and_old_names_are_read(tmp_path):
    rate = copy.deepcopy(RATE) | {"fixedchargefirstmeter": None, "FixedMonthlyCharge": 8}
    use = SHAPES["house"][0]
    adjusted = read_urdb(saved(tmp_path, {"items": [rate | {"fueladjustmentsmonthly": [0.01] * 12}]}))
    assert ours(adjusted, use) == pytest.approx(ours(read_urdb(saved(tmp_path, RATE)), use) + 0.01 * use.sum())


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"coincidentratestructure": [[{"rate": 3}]]}, "coincidentratestructure"),
        ({"demandratchetpercentage": [0] * 11 + [0.8]}, "ratchet"),
        ({"lookbackPercent": 0.5}, "ratchet"),
        ({"demandreactivepowercharge": 0.3}, "reactive power"),
        (OWN["demand"] | {"demandrateunit": "kVA"}, "kVA"),
        ({"energyratestructure": [[{"max": 200, "rate": 0.1, "unit": "kWh/kW"}, {"rate": 0.2}]] * 2}, "kWh/kW"),
        ({"energyratestructure": [[{"rate": 0.1}]]}, "period 1, which has no price"),
        ({"energyratestructure": [[{"rate": 0.1}], [{"rate": None}]]}, "has no rate"),
        ({"energyratestructure": None}, "energyratestructure: this is missing"),
        ({"energyweekdayschedule": PEAK[:11]}, "energyweekdayschedule"),
        ({"servicetype": "Delivery"}, "leave out the energy itself"),
        ({"fixedchargeunits": "$/week"}, "fixedchargeunits"),
        ({"items": [RATE, RATE]}, "2 tariffs"),
    ],
)
def test_what_cannot_be_priced_is_refused_by_name(change, words, tmp_path):
    with pytest.raises(InputError, match=f"tariff.json: .*{words}"):
        read_urdb(saved(tmp_path, RATE | change))

"""Made-up audits whose figures are known, so that what a report says can be checked without fitting anything."""

import base64
import re
from dataclasses import replace
from html.parser import HTMLParser
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from calibration.audit.result import Audit, Saving
from calibration.audit.savings.quote import Quote
from calibration.audit.study.economics import Economics, Letterhead
from calibration.economics.appraisal import payback_years, present_worth, weighted_total
from simulators.findings import Finding

DRAWS = 401
DOLLARS = Economics({"gas": 0.1, "electricity": 0.2}, {"gas": 0.2, "electricity": 0.4}, 0.03, 0.0, "$")


def spread(median, share=0.3):
    """Normal draws whose 90% range is the median ± that share of it."""
    scores = norm.ppf((np.arange(DRAWS) + 0.5) / DRAWS)
    return median * (1 + share * scores / np.quantile(scores, 0.95))


def make_saving(name, kwh, cost, economics, use):
    by_meter = pd.DataFrame({meter: spread(kwh.get(meter, 0.0)) for meter in use})
    total, money = by_meter.sum(axis=1), weighted_total(by_meter, economics.prices)
    draws = {"savings_kwh": total, "savings_share": total / use.sum(axis=1), "model_error": 1.0, "cost": cost}
    draws["savings_co2_kg"] = weighted_total(by_meter, economics.co2)
    if money is not None:
        draws |= {"savings_money": money, "bill_after": weighted_total(use, economics.prices) - money}
        draws["lifetime_savings"] = lifetime = money * present_worth(20, economics.discount_rate)
        if cost is not None:
            draws |= {"payback_years": payback_years(np.float64(cost), money.to_numpy()), "npv": lifetime - cost}
    return Saving(name, "changes a key", 20, by_meter, pd.DataFrame(draws).dropna(axis=1))


def make_bills(meter):
    starts = pd.date_range("2013-01-01", periods=12, freq="MS")
    temperature = 10 - 12 * np.cos(np.arange(12) * np.pi / 6)
    model = 300 + 150 * np.maximum(17 - temperature, 0)
    bills = pd.DataFrame({"meter": meter, "start": starts, "end": starts + pd.offsets.MonthEnd(0)})
    bills = bills.assign(days=starts.days_in_month, temperature=temperature, kwh=model + 40 * np.sin(np.arange(12)))
    bills.loc[3, "kwh"] += 500  # the one bill outside the model's range
    for name, middle in {"simulator": 1.05 * model, "model": model, "delta": -0.02 * model}.items():
        bills = bills.assign(**{name: middle, f"{name}_q05": middle - 150, f"{name}_q95": middle + 150})
    return bills


@pytest.fixture
def make_audit():
    """Measures are given as {name: (kWh saved by meter, cost)}."""

    def make(measures=None, *, economics=DOLLARS, billed=("gas",), parameter="wall_u", converged=True, **fields):
        notes, warnings = fields.pop("notes", ()), fields.pop("warnings", ())
        if measures is None:
            measures = {"Walls": ({"gas": 6000}, 30_000), "Sealing": ({"gas": 3000}, 1500)}
        meters = list(dict.fromkeys([*billed, *(meter for kwh, _ in measures.values() for meter in kwh)]))
        baseline = pd.DataFrame({meter: spread(20_000.0 * (meter in billed), 0.05) for meter in meters})
        uses = {
            (meter, use): share * baseline[meter]
            for meter in billed
            for use, share in [("heating", 0.8), ("hot_water", 0.2)]
        }
        wall = {"label": "", "unit": "W/m²K", "prior": "uniform, 0.4 to 1.8", "assumed": False, "measured": False}
        wall |= {"prior_sd": 0.4, "prior_q05": 0.47, "prior_q50": 1.1, "prior_q95": 1.73, "mean": 0.9, "sd": 0.2}
        wall |= {"q05": 0.6, "q50": 0.9, "q95": 1.23, "ess": 1234.0, "r_hat": 1.002}
        scores = {"n": 12, "nmbe": -0.0312, "cv_rmse": 0.168, "nmbe_limit": 0.05, "cv_rmse_limit": 0.15, "meets": False}
        scores["days"] = 365
        inputs = [
            ("floor_area", "Floor area", "146", "m²", ""),
            ("window_g", "Solar gain", "0.6", "", "Double glazing"),
        ]
        audit = Audit(
            name="Corner house",
            units="SI",
            seed=7,
            economics=economics,
            calibration=SimpleNamespace(converged=converged, divergences=0),
            theta=pd.DataFrame({parameter: spread(0.9)}),
            parameters=pd.DataFrame([wall], index=[parameter]),
            bills=pd.concat(map(make_bills, billed), ignore_index=True),
            set_aside=pd.DataFrame(
                {"meter": [], "start": pd.to_datetime([]), "end": pd.to_datetime([]), "kwh": [], "reason": []}
            ),
            guideline14=pd.DataFrame([scores] * len(billed), index=list(billed)),
            baseline=baseline,
            end_uses=pd.DataFrame(uses),
            heat_losses=pd.DataFrame({"walls": spread(6000), "air_exchange": spread(4000)}),
            derived=pd.DataFrame({"heat_loss_coefficient": spread(300, 0.1), "design_heat_load": spread(11_000, 0.1)}),
            measures={name: make_saving(name, *what, economics, baseline) for name, what in measures.items()},
            package=None,
            quote=Quote(pd.DataFrame({m: price * baseline[m] for m, price in economics.prices.items() if m in meters})),
            letterhead=Letterhead(),
            bpi_2400=pd.DataFrame(),
            checks=(),
            inputs=pd.DataFrame(inputs, columns=["key", "label", "value", "unit", "source"]),
            hashes={"bills.gas": "0123456789abcdef" * 4},
            findings=(
                *(Finding("made.up", text, "warning" if converged else "failure") for text in warnings),
                *(Finding("made.up", text) for text in notes),
                *(() if converged or warnings else [Finding("fit.not_converged", "No convergence.", "failure")]),
            ),
            versions={"pymc": "6.5.0"},
        )
        return replace(audit, **fields)

    return make


class Page(HTMLParser):
    """A report as a browser takes it: its elements, the text of its body, and the text in its plots."""

    def __init__(self, html):
        super().__init__()
        self.elements, self._pieces = [], []
        self.feed(html)
        self.text = " ".join(" ".join(self._pieces).split())
        self.plots = [
            [text.text for text in ElementTree.fromstring(base64.b64decode(data)).iterfind(".//{*}text")]
            for data in re.findall(r'data:image/svg\+xml;base64,([^"]+)', html)
        ]

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))
        if tag == "body":
            self._pieces.clear()

    def handle_data(self, data):
        self._pieces.append(data)


@pytest.fixture
def read_page():
    return Page

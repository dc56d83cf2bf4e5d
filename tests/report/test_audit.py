import io
from dataclasses import replace

import pandas as pd
import pytest
from pypdf import PdfReader

from calibration.audit.savings.appraisal import present_worth
from calibration.audit.study.economics import Economics
from calibration.checks.base import Check
from calibration.jobs.results import write_report
from calibration.report import Callout, to_html, to_pdf
from calibration.report.advice import break_even, rank, recommendation, verdict
from calibration.report.audit import document
from calibration.report.display import Display
from simulators.findings import Finding

NO_PRICES = Economics({}, {}, 0.03, 0.0, "€")
GOOD, EVEN, POOR = ({"gas": 3000}, 1500), ({"gas": 6000}, 8900), ({"gas": 6000}, 30_000)


@pytest.fixture
def says(read_page):
    return lambda audit: read_page(to_html(document(audit))).text


def advice(audit):
    return recommendation(audit, Display.of(audit)).replace("\u00a0", " ")


def test_the_report_gives_the_figures_that_went_in(make_audit, says):
    text = says(make_audit())
    expected = [
        "From 12 gas bills, 1 Jan 2013 to 31 Dec 2013",
        "Start with “Sealing”. It saves about $300 a year (likely $210 to $390)",
        "repay its cost in about 5 years",
        "20,000 kWh of gas in a typical year, costing about $2,000",
        "80%, goes on heating",
        "Sealing changes a key 3,000 kWh 2,100 to 3,900 15%",
        "Heat-loss coefficient 300 W/K likely 270 to 330",
        "Design heat load 11.0 kW",
        "holds 11 of the 12 gas bills",
        "Gas 12 −3.1% limit ±5% 16.8% limit 15% No",
        "NMBE = Σ(m − s) / ((n − p) · mean m)",
        "0.90 0.60 to 1.23",
        "uniform, 0.4 to 1.8",
        "Solar gain 0.6 Double glazing",
        "The seed was 7",
        "pymc 6.5.0",
        "0123456789abcdef" * 4,
    ]
    assert [phrase for phrase in expected if phrase not in text] == []


@pytest.mark.parametrize(
    ("measures", "phrase"),
    [
        ({"A": POOR, "B": GOOD}, "Start with “B”"),
        ({"A": GOOD, "B": ({"gas": 9000}, 1500)}, "“A” is worth doing too"),
        ({"A": POOR, "B": EVEN}, "No measure is sure to pay back. The best prospect is “B”"),
        (
            {"A": POOR, "B": ({"gas": 100}, 9000)},
            "No measure is likely to pay back on energy savings alone. The nearest is “A”",
        ),
        ({"A": ({"gas": 100}, None), "B": ({"gas": 900}, None)}, "“B” does most. It saves about $90 a year"),
        ({"A": ({"gas": 16_000, "electricity": -10_000}, 9000)}, "It adds about $400 a year (likely $280 to $520)"),
        ({"A": ({}, 100)}, "makes no difference"),
    ],
)
def test_advice_follows_the_odds(measures, phrase, make_audit):
    assert phrase in advice(make_audit(measures))


def test_ranks_and_verdicts(make_audit):
    audit = make_audit({"poor": POOR, "even": EVEN, "free": ({"gas": 10}, None), "good": GOOD})
    assert [(saving.name, verdict(saving, audit)[0]) for saving in rank(audit)] == [
        ("good", "Worth doing"),
        ("even", "Could go either way"),
        ("free", "Worth up to $13"),
        ("poor", "Unlikely to pay back"),
    ]


def test_a_switch_to_a_dearer_fuel_is_flagged_even_without_a_cost(make_audit):
    audit = make_audit({"A": ({"gas": 16_000, "electricity": -9000}, None)})
    assert verdict(audit.measures["A"], audit) == ("Raises the bills", "fail")


def test_the_marked_saving_just_pays_back(make_audit):
    audit = make_audit({"A": GOOD})
    assert break_even(audit.measures["A"]) * present_worth(20, audit.economics) == pytest.approx(1500)


def test_a_measure_without_a_cost_is_worth_doing_up_to_the_cost_named(make_audit):
    assert "worth doing if it costs less than about $3,800" in advice(make_audit({"A": ({"gas": 3000}, None)}))
    cheaper, dearer = (make_audit({"A": ({"gas": 3000}, cost)}) for cost in (3750, 3850))
    assert advice(cheaper).startswith("Start with")
    assert not advice(dearer).startswith("Start with")


def test_page_one_owns_up_to_an_assumed_price(make_audit, says):
    inputs = pd.DataFrame([{"key": "bills.gas.price", "label": "", "value": "0.1", "unit": "", "source": "An average"}])
    text = says(make_audit(inputs=inputs, units="US"))
    assert "gas at $2.93 per therm (an assumed average) and electricity at $0.20 per kWh;" in text


def test_checks_appear_once_each_with_the_gravest_first(make_audit, says):
    def check(name, verdict):
        return Check(name, f"Title of {name}", verdict, f"Finding of {name}.", pd.DataFrame())

    checks = (
        check("fine", "pass"),
        check("doubtful", "warn"),
        check("verification", "pass"),
        check("readings:gas", "note"),
    )
    text = says(make_audit(checks=checks))
    assert [text.count(check.sentence) for check in checks] == [1, 1, 2, 1]
    assert text.index("Finding of verification") < text.index("Start with")
    assert text.index("Finding of doubtful") < text.index("Finding of fine")
    assert "From 12 months of gas readings" in text


def test_an_untrusted_fit_says_so_first_and_recommends_nothing(make_audit, says):
    audit = make_audit(converged=False, warnings=("The chains disagree.",))
    first = next(iter(document(audit).blocks))
    assert isinstance(first, Callout)
    assert first.verdict == "fail"
    text = says(audit)
    assert text.index("The chains disagree.") < text.index("$")
    assert "Start with" not in text
    assert not any(promise in text for promise in ("Worth doing", "nine times out of ten"))


def test_without_prices_no_money_is_made_up(make_audit, says):
    text = says(make_audit({"A": ({"gas": 3000}, None)}, economics=NO_PRICES))
    assert "saves about 3,000 kWh a year (likely 2,100 to 3,900)" in text
    assert not any(word in text for word in ("€", "Net present value", "CO₂", "nan"))


def test_without_measures_or_end_uses_it_reports_the_use(make_audit, says):
    nothing = pd.DataFrame(index=range(401))
    text = says(make_audit({}, billed=("gas", "electricity"), end_uses=nothing, derived=nothing))
    assert "about 20,000 kWh of gas and 20,000 kWh of electricity in a typical year, costing about $6,000" in text
    assert "12 electricity bills" in text
    assert not any(words in text for words in ("pay back", "Heat-loss"))


def test_a_fuel_switch_in_us_units(make_audit, says):
    audit = make_audit({"Heat pump": ({"gas": 14_654, "electricity": -5000}, 9000)}, units="US")
    text = says(audit)
    assert "500 therms 350 to 650 −5,000 kWh −6,500 to −3,500 33 MMBtu" in text
    assert "570 Btu/h·°F" in text
    assert "38,000 Btu/h" in text
    assert document(audit).paper == "us-letter"


def test_bills_set_aside_are_listed_with_their_reasons(make_audit, read_page):
    aside = pd.DataFrame({"meter": ["gas"], "start": pd.Timestamp("2014-01-01"), "end": pd.Timestamp("2014-01-31")})
    page = read_page(to_html(document(make_audit(set_aside=aside.assign(kwh=43_210.0, reason="a slipped digit")))))
    assert "1 Jan 2014 to 31 Jan 2014 43,210 kWh a slipped digit" in page.text
    assert any("Left out" in plot for plot in page.plots)


def test_page_one_stays_one_page_with_many_measures(make_audit):
    audit = make_audit({f"Measure number {i}": ({"gas": 500 * i}, 3000) for i in range(1, 13)}, units="US")
    package = replace(audit.measures["Measure number 12"], name="All together", includes=tuple(audit.measures))
    pdf = to_pdf(
        document(
            replace(
                audit, package=package, findings=(Finding("bill", "One bill is far from the model. " * 4, "warning"),)
            )
        )
    )
    first, second, *_ = (page.extract_text() for page in PdfReader(io.BytesIO(pdf)).pages)
    assert "How sure is this?" in first
    assert second.startswith("What each measure saves")
    assert "Measure number 1\n" in second


def test_names_stay_text_and_write_nothing_elsewhere(make_audit, read_page, tmp_path):
    names = ["<b>x</b>", "#pagebreak()", r"$\frac$", "=1+1 断熱材"]
    audit = make_audit(dict.fromkeys(names, GOOD), parameter="$a_$ <i>", name="../../escaped")
    folder = tmp_path / "a" / "b"
    page = read_page(write_report(audit, folder, pdf=True).read_text(encoding="utf-8"))
    assert sorted(path for path in tmp_path.rglob("*") if path.is_file()) == [
        folder / "report.html",
        folder / "report.pdf",
    ]
    assert all(name in page.text for name in [*names, "$a_$ <i>", "../../escaped"])
    assert set(names) <= set(page.plots[0])
    assert not {"b", "i"} & {tag for tag, _ in page.elements}
    first = PdfReader(folder / "report.pdf").pages[0].extract_text()
    assert all(first.count(name) >= 2 for name in names[:-1])  # in the plot and in the table; the last needs a font


def test_a_bill_left_out_may_lack_its_start_its_end_or_its_use(make_audit, says):
    dates = {"start": [None, "2014-01-01", "2014-02-01"], "end": ["2012-12-31", None, "2014-02-28"]}
    aside = pd.DataFrame(dates).apply(pd.to_datetime).assign(meter="gas", kwh=[900, 800, None], reason="Why.")
    text = says(make_audit(set_aside=aside))
    assert "to 31 Dec 2012 900 kWh Why. Gas from 1 Jan 2014 800 kWh Why. Gas 1 Feb 2014 to 28 Feb 2014 – Why." in text

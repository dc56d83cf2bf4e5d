import io
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from pypdf import PdfReader

from calibration.audit.study.economics import Economics, Letterhead
from calibration.checks.base import Check
from calibration.economics.appraisal import present_worth
from calibration.jobs.results import write_report
from calibration.report import Bars, Callout, Picture, to_html, to_pdf
from calibration.report.audit import document
from calibration.report.audit.advice import break_even, rank, recommendation, verdict
from calibration.report.audit.display import Display
from simulators.findings import Finding

NO_PRICES = Economics({}, {}, 0.03, 0.0, "€")
GOOD, EVEN, POOR = ({"gas": 3000}, 1500), ({"gas": 6000}, 8900), ({"gas": 6000}, 30_000)


@pytest.fixture
def says(read_page):
    return lambda audit: read_page(to_html(document(audit))).text


def advice(audit):
    return recommendation(audit, Display.of(audit)).replace("\u00a0", " ")


def with_best(audit, *names, **quote):
    """As if the search had chosen these measures, which save what the first does."""
    best = replace(audit.measures[names[0]], name="Best package", includes=names)
    return replace(audit, quote=replace(audit.quote, best=best, searched=True, **quote))


def test_the_report_gives_the_figures_that_went_in(make_audit, says):
    text = says(make_audit())
    expected = [
        "From 12 gas bills, 1 Jan 2013 to 31 Dec 2013",
        "Start with “Sealing”. It saves about $300 a year (likely $210 to $390)",
        "Over its life of 20 years, this work should save about $4,500 (likely $3,100 to $5,800) in today's money, "
        "so it is very likely to repay its cost",
        "Cost $1,500 Energy saved 15% likely 11 to 19%",
        "Yearly bill now $2,000 likely $1,900 to $2,100 Yearly bill after $1,700",
        "Walls $30,000 $600 $420 to $780 $8,900 in 20 years Probably not",
        "Sealing changes a key 3,000 kWh 2,100 to 3,900 15%",
        "Heat-loss coefficient 300 W/K likely 270 to 330",
        "Design heat load 11.0 kW",
        "holds 11 of the 12 gas bills",
        "Gas 12 −3.1% limit ±5% 16.8% limit 15% Not met",
        "NMBE = Σ(m − s) / ((n − 1) · mean m)",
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
        ({"A": POOR, "B": EVEN}, "No measure is sure to repay its cost. The best prospect is “B”"),
        (
            {"A": POOR, "B": ({"gas": 100}, 9000)},
            "No measure is likely to repay its cost on energy savings alone. The nearest is “A”",
        ),
        ({"A": ({"gas": 100}, None), "B": ({"gas": 900}, None)}, "“B” does most. It saves about $90 a year"),
        ({"A": ({"gas": 16_000, "electricity": -10_000}, 9000)}, "which adds about $400 a year (likely $280 to $520)"),
        ({"A": ({}, 100)}, "makes no difference"),
    ],
)
def test_advice_follows_the_odds(measures, phrase, make_audit):
    assert phrase in advice(make_audit(measures))


def test_ranks_and_verdicts(make_audit):
    audit = make_audit({"poor": POOR, "even": EVEN, "free": ({"gas": 10}, None), "good": GOOD})
    assert [(saving.name, verdict(saving, Display.of(audit))[0]) for saving in rank(audit)] == [
        ("good", "Yes, very likely"),
        ("even", "Could go either way"),
        ("free", "If it costs under $13"),
        ("poor", "Probably not"),
    ]


def test_a_switch_to_a_dearer_fuel_is_flagged_even_without_a_cost(make_audit):
    audit = make_audit({"A": ({"gas": 16_000, "electricity": -9000}, None)})
    assert verdict(audit.measures["A"], Display.of(audit)) == ("No, it raises the bills", "fail")


def test_the_marked_saving_just_pays_back(make_audit):
    audit = make_audit({"A": GOOD})
    assert break_even(audit.measures["A"]) * present_worth(20, 0.03) == pytest.approx(1500)


def test_a_measure_without_a_cost_is_worth_doing_up_to_the_cost_named(make_audit, says):
    assert "very likely to repay a cost of up to $3,800" in says(make_audit({"A": ({"gas": 3000}, None)}))
    cheaper, dearer = (make_audit({"A": ({"gas": 3000}, cost)}) for cost in (3750, 3850))
    assert advice(cheaper).startswith("Start with")
    assert not advice(dearer).startswith("Start with")


def test_page_one_owns_up_to_an_assumed_price(make_audit, says):
    inputs = pd.DataFrame([{"key": "bills.gas.price", "label": "", "value": "0.1", "unit": "", "source": "An average"}])
    text = says(make_audit(inputs=inputs, units="US"))
    assert "gas at $2.93 per therm (an assumed average) and electricity at $0.20 per kWh, without" in text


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
    audit = with_best(make_audit(findings=(Finding("chains", "The chains disagree.", "failure"),)), "Sealing")
    first = next(iter(document(audit).blocks))
    assert isinstance(first, Callout)
    assert first.verdict == "fail"
    text = says(audit)
    assert text.index("The chains disagree.") < text.index("$")
    promises = ("Start with", "we recommend", "We recommend", "Best package", "very likely", "Net gain", "payback")
    assert [promise for promise in promises if promise in text] == []
    assert text.index("Walls") < text.index("Sealing")  # the study's order, not that of merit
    assert audit.best_package is None
    assert not any(word in repr(audit) + audit._repr_html_() for word in ("Sealing", "$"))


def test_an_untrusted_report_calls_nothing_rough_or_good_and_is_marked_on_every_page(make_audit, says):
    findings = (Finding("check.discrepancy", "In an auditor's words.", "failure"),)
    audit = make_audit(findings=findings, checks=(Check("verification", "Title", "pass", "Saved.", pd.DataFrame()),))
    assert "would suggest. No measure" in says(audit)
    assert "For your auditor In an auditor's words." in says(audit)
    assert {block.verdict for block in document(audit).blocks if isinstance(block, Callout)} == {"fail"}
    pages = PdfReader(io.BytesIO(to_pdf(document(audit)))).pages
    assert all("not to be relied on" in page.extract_text() for page in pages)


def test_a_verification_is_summed_up_on_page_one_and_shown_in_the_audits_units(make_audit, says):
    therms = {"kwh": 100, "baseline_q05": 130, "baseline_q50": 150, "baseline_q95": 170}
    therms |= {"avoided_q05": 30, "avoided_q50": 50, "avoided_q95": 70}
    bill = {"meter": "gas", "start": pd.Timestamp("2015-01-01"), "end": pd.Timestamp("2015-01-31")}
    table = pd.DataFrame([bill | {name: 29.3071 * value for name, value in therms.items()}])
    text = says(
        make_audit(units="US", checks=(Check("verification", "Title", "note", "In short.\nAt length.", table),))
    )
    assert (text.count("In short."), text.count("At length.")) == (2, 1)
    assert "Shown by the bills 50 therms" in text
    assert "Gas, therms 1 Jan 2015 to 31 Jan 2015 100 150 130 to 170 50" in text


def test_without_prices_no_money_is_made_up(make_audit, says):
    text = says(make_audit({"A": ({"gas": 3000}, None)}, economics=NO_PRICES))
    assert "saves about 3,000 kWh a year (likely 2,100 to 3,900)" in text
    assert not any(word in text for word in ("€", "Net gain", "CO₂", "nan"))


def test_without_measures_or_end_uses_it_reports_the_use(make_audit, says):
    nothing = pd.DataFrame(index=range(401))
    text = says(make_audit({}, billed=("gas", "electricity"), end_uses=nothing, derived=nothing))
    assert "about 20,000 kWh of gas and 20,000 kWh of electricity in a typical year" in text
    assert "Yearly bill $6,000" in text
    assert "12 electricity bills" in text
    assert not any(words in text for words in ("pay back", "Heat-loss"))


def test_a_fuel_switch_in_us_units(make_audit, says):
    audit = make_audit({"Heat pump": ({"gas": 14_654, "electricity": -5000}, 9000)}, units="US")
    text = says(audit)
    assert "500 therms 350 to 650 −5,000 kWh −6,500 to −3,500 48%" in text
    assert "570 Btu/h·°F" in text
    assert "38,000 Btu/h" in text
    assert document(audit).paper == "us-letter"


def test_bills_set_aside_are_listed_with_their_reasons(make_audit, read_page):
    aside = pd.DataFrame({"meter": ["gas"], "start": pd.Timestamp("2014-01-01"), "end": pd.Timestamp("2014-01-31")})
    page = read_page(to_html(document(make_audit(set_aside=aside.assign(kwh=43_210.0, reason="a slipped digit")))))
    assert "1 Jan 2014 to 31 Jan 2014 43,210 kWh a slipped digit" in page.text
    assert any("Left out" in plot for plot in page.plots)


@pytest.mark.parametrize(("count", "factor"), [(1, 1), (12, 0), (12, -1)])
def test_a_single_bill_or_bills_of_nothing_or_less_are_drawn_inside_the_chart(count, factor, make_audit):
    audit = make_audit()
    bills = audit.bills[:count].copy()
    bills[bills.filter(regex="kwh|model|simulator|delta").columns] *= factor
    picture = next(block for block in document(replace(audit, bills=bills)).blocks if isinstance(block, Picture))
    dots = np.array(
        [[dot.get("cx"), dot.get("cy")] for dot in ElementTree.fromstring(picture.svg).iterfind("{*}circle")], float
    )
    assert len(dots) == 2 * count + 1  # in two panels, and the legend
    assert ((dots > 0) & (dots < 72 * np.array(picture.inches))).all()


def test_page_one_stays_one_page_however_much_there_is_to_say(make_audit):
    measures = {f"Measure {i} " + "with a very long name " * 8: ({"gas": 300 * i}, 3000) for i in range(1, 18)}
    findings = [Finding("bill", f"Bill {i} is far from the model. " * 30, "warning") for i in range(9)]
    head = Letterhead(*["A long line of an address, of sixty letters or thereabouts\n" * 5] * 3)
    audit = make_audit(measures, units="US", findings=findings, letterhead=head, name="A long name " * 16)
    pdf = to_pdf(document(with_best(audit, *measures)))
    first, second, *rest = (page.extract_text() for page in PdfReader(io.BytesIO(pdf)).pages)
    assert "How sure is this?" in first
    assert "6 more warnings" in first
    assert second.startswith("What each measure saves")
    assert " ".join(" ".join(rest).split()).count("Bill 8 is far from the model.") >= 29  # one may straddle two pages


def test_page_one_gives_the_package_and_why_the_others_are_left_out(make_audit, says):
    economics = Economics({"gas": 0.1}, {}, 0.03, 0.0, "$", budget=2000)
    audit = make_audit({"A": GOOD, "B": GOOD, "C": GOOD, "D": GOOD, "E": GOOD}, economics=economics)
    added = {"included": False, "replaces": [["A"], [], []], "cost": [0, 600, 400], "npv": [-1, 50, -50]}
    additions = pd.DataFrame(added | {"savings_money": 20, "savings_kwh": 200}, index=["C", "D", "E"])
    text = says(with_best(audit, "A", "B", additions=additions))
    assert "Within your budget of $2,000, we recommend “A” and “B”. Together they save about $300 a year" in text
    places = ["B in the package", "C left out: A instead", "D left out: over the budget", "E left out: would not pay"]
    assert [place for place in places if place not in text] == []


@pytest.mark.parametrize(
    ("budget", "words"),
    [
        (None, "No measure is expected to repay its cost"),
        (500, "within your budget of $500. The cheapest costs about $30,000"),
    ],
)
def test_no_package_is_recommended_when_none_is_worth_it(budget, words, make_audit):
    audit = make_audit({"A": POOR}, economics=Economics({"gas": 0.1}, {}, 0.03, 0.0, "$", budget))
    assert words in advice(replace(audit, quote=replace(audit.quote, searched=True)))


def test_no_guess_is_stated_as_a_fact(make_audit, says):
    audit = make_audit({"A": ({"gas": 3000, "electricity": -500}, 1000)})
    identifiability = pd.DataFrame({"verdict": ["learned"]}, index=["wall_u"])
    audit = replace(
        audit,
        baseline=audit.baseline.assign(electricity=4000.0),
        parameters=audit.parameters.assign(measured=True),
        checks=(Check("identifiability", "Title", "note", "Sentence.", identifiability),),
    )
    text = says(audit)
    assert text[: text.index("What each measure saves")].count("electricity estimated") == 3
    assert "Electricity estimated; no bills 4,000 kWh" in text
    assert "Measured on site" in text
    assert "From the bills" not in text


def test_every_path_of_heat_is_shown_even_if_it_is_small_or_a_gain(make_audit):
    losses = pd.DataFrame({"walls": [7990.0], "roof": [-300.0], "floor": [10.0], "windows": [2000.0], "doors": [0.0]})
    chart = [block for block in document(make_audit(heat_losses=losses)).blocks if isinstance(block, Bars)][-1]
    assert [(row.name, row.value.split(" · ")[1]) for row in chart.rows] == [
        ("Walls", "80%"),
        ("Windows", "20%"),
        ("Floor", "0%"),
        ("Roof", "net gain"),
    ]
    assert chart.rows[-1].middle < chart.zero < chart.rows[0].middle


def test_the_reviewer_sees_each_criterion_and_no_pass_on_part_of_a_year(make_audit, says):
    rows = [("gas", "heating", 20_000, 18_000, 1465, False), ("gas", "days", 181, None, 330, False)]
    audit = make_audit(bpi_2400=pd.DataFrame(rows, columns=["meter", "criterion", "bills", "model", "limit", "meets"]))
    text = says(replace(audit, guideline14=audit.guideline14.assign(meets=True, days=181)))
    assert "Heating load, kWh 20,000 18,000 10.0% low within 1,465 Not met" in text
    assert "Days of bills 181 at least 330 Not met" in text
    assert "limit 15% Not judged" in text


def test_names_stay_text_and_write_nothing_elsewhere(make_audit, read_page, tmp_path):
    names = ["<b>x</b>", "#pagebreak()", r"$\frac$", "=1+1 断熱材"]
    audit = make_audit(dict.fromkeys(names, GOOD), parameter="$a_$ <u>", name="../../escaped")
    Image.new("RGB", (30, 10), "red").save(logo := io.BytesIO(), "PNG")
    audit = replace(audit, letterhead=Letterhead("<u>me</u>", "#panic()", "@site *here*", logo.getvalue()))
    folder = tmp_path / "a" / "b"
    page = read_page(write_report(audit, folder, pdf=True).read_text(encoding="utf-8"))
    assert sorted(path for path in tmp_path.rglob("*") if path.is_file()) == [
        folder / "report.html",
        folder / "report.pdf",
    ]
    assert all(name in page.text for name in [*names, "$a_$ <u>", "../../escaped", "<u>me</u>"])
    assert not {"b", "u"} & {tag for tag, _ in page.elements}
    first = PdfReader(folder / "report.pdf").pages[0]
    assert all(
        name in first.extract_text() for name in [*names[:-1], "#panic()", "@site *here*"]
    )  # the last needs a font
    assert first.images[0].image.size == (30, 10)


def test_a_bill_left_out_may_lack_its_start_its_end_or_its_use(make_audit, says):
    dates = {"start": [None, "2014-01-01", "2014-02-01"], "end": ["2012-12-31", None, "2014-02-28"]}
    aside = pd.DataFrame(dates).apply(pd.to_datetime).assign(meter="gas", kwh=[900, 800, None], reason="Why.")
    text = says(make_audit(set_aside=aside))
    assert "to 31 Dec 2012 900 kWh Why. Gas from 1 Jan 2014 800 kWh Why. Gas 1 Feb 2014 to 28 Feb 2014 – Why." in text

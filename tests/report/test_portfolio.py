from calibration.audit.portfolio import Entry, Portfolio, excerpt
from calibration.audit.study.economics import Economics
from calibration.report import to_html
from calibration.report.portfolio import document


def says(audits, read_page):
    entries = [Entry(name, name, excerpt(audit)) for name, audit in audits.items()]
    return read_page(to_html(document(Portfolio.of(entries, 0)))).text


def test_the_report_gives_the_figures_that_went_in(make_audit, read_page):
    audit = make_audit({"Sealing": ({"gas": 3000}, 1500)})
    text = says({"North": audit, "South": audit}, read_page)
    assert "about 15% of the energy of 2 buildings. The quickest to pay back is “Sealing” in North, at 5 years" in text
    assert "Cost of the measures $3,000" in text
    assert "2. Sealing South 3,000 2,100 to 3,900 $300 $210 to $390 $1,500 5 years 4 to 7 over 95%" in text


def test_no_measure_is_passed_off_as_the_total_when_no_package_fits_a_budget(make_audit, read_page):
    text = says({"North": make_audit(economics=Economics({"gas": 0.1}, {}, 0.03, 0.0, "$", budget=10))}, read_page)
    assert "Walls in 1 building 6,000" in text
    assert "Taken together" not in text and "Cost of the measures" not in text

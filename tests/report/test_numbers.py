import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from calibration.report.numbers import estimate, payback
from calibration.storage import quantiles
from calibration.words import chance, listed, number, rounded


def parse(text):
    return float(text.replace(",", "").replace("−", "-"))


@pytest.mark.parametrize(
    ("value", "text"),
    [(12345, "12,300"), (-0.04567, "−0.0457"), (9.996, "10.0"), (1.234e-9, "1.23e−09"), (math.nan, "–"), (0, "0")],
)
def test_three_digits(value, text):
    assert number(value) == text


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        ([3112, 4237, 5389], ["3,100", "4,200", "5,400"]),
        ([870, 4237, 12_389], ["900", "4,200", "12,000"]),
        ([19.42, 20.13, 20.91], ["19.4", "20.1", "20.9"]),
        ([0.612, 0.904, 1.231], ["0.61", "0.90", "1.23"]),
        ([-0.2, 310, 655], ["0", "310", "660"]),
    ],
)
def test_a_range_has_the_digits_that_it_needs(values, texts):
    assert rounded(values) == texts


@given(st.floats(-1e3, 1e3), st.floats(1e-3, 1e3), st.floats(0, 1), st.integers(-15, 15))
def test_rounding_keeps_a_range_recognisable(low, width, share, power):
    values = np.array([low, low + share * width, low + width]) * 10.0**power
    shown = np.array([parse(text) for text in rounded(values.tolist())])
    assert shown[0] < shown[2]
    assert np.abs(shown - values).max() <= 0.17 * width * 10.0**power


def test_what_is_known_exactly_is_shown_exactly_and_without_a_range():
    assert estimate(np.full(9, 12_345.0), prefix="€", whole=True) == ("€12,345", "")


def test_a_sign_stands_before_the_currency():
    assert estimate(np.linspace(-1000, 0, 101), prefix="$") == ("−$500", "−$950 to −$50")


def test_a_currency_in_letters_is_set_apart():
    assert estimate([-40.0], prefix="CHF", whole=True) == ("−CHF\u00a040", "")


def test_a_list_shows_where_each_name_ends():
    assert listed(["walls", "attic and roof", "floor"]) == "walls, attic and roof, and floor"
    assert listed(["walls, north", "roof"]) == "walls, north; and roof"


def test_no_chance_is_certain():
    assert [chance(p) for p in (0, 0.62, 0.95, 1)] == ["under 5%", "60%", "95%", "over 95%"]


@pytest.mark.parametrize(
    ("years", "shown"),
    [
        (np.linspace(4, 8, 101), ("6 years", "4 to 8")),
        ([10] * 80 + [np.inf] * 20, ("10 years", "10 to never")),
        ([np.inf] * 5, ("never", "")),
        (np.linspace(50, 450, 101), ("over 100 years", "70 to over 100")),
        ([0.0] * 5, ("under 1 year", "")),
    ],
)
def test_payback(years, shown):
    assert tuple(text.replace("\u00a0", " ") for text in payback(quantiles(years))) == shown

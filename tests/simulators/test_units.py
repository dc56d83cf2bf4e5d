import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import constants

from simulators import units
from simulators.errors import InputError

QUANTITIES = [each for each in vars(units).values() if isinstance(each, units.Quantity)]
LEAKAGE = units.AIR_CHANGES.with_units(*units.blower_door(300, 1 / 20))
BTU_HOUR = constants.Btu / 3600


@pytest.mark.parametrize(
    ("quantity", "spellings", "si"),
    [
        (units.AREA, ["1800 ft2", "1,800 ft²", "1800 SQ FT", "1800sq.ft."], 1800 * constants.foot**2),
        (units.TEMPERATURE, ["68 F", "68°F", "68 deg f", "20 C", "293.15 K"], 20),
        (units.TEMPERATURE, ["-4 F", "−20 °C"], -20),
        (units.TEMPERATURE_DIFFERENCE, ["9 F", "5 K", "5 °C"], 5),
        (units.U_VALUE, ["R-13", "r13", "R 13", "R=13"], BTU_HOUR * 1.8 / constants.foot**2 / 13),
        (units.U_VALUE, ["RSI 2.5", "rsi-2.5", "0.4 W/(m2 K)", "2.5 m²K/W"], 0.4),
        (units.POWER, ["3 tons", "36,000 Btu/hr", "36 kBtu/h"], 36 * BTU_HOUR),
        (units.COOLING_EFFICIENCY, ["15.2 SEER2", "SEER2 15.2", "SEER 16", "16 seer"], 16 * BTU_HOUR),
        (units.HEATING_EFFICIENCY, ["95%", "95 AFUE", "95% AFUE", "COP 0.95"], 0.95),
        (LEAKAGE, ["10 ACH50", "ACH50 10", "1765.733 CFM50", "3000 m3/h at 50 Pa", "0.5 ACH"], 0.5),
    ],
)
def test_a_value_is_read_however_it_is_spelled(quantity, spellings, si):
    assert [quantity.parse(text, "US") for text in spellings] == pytest.approx([si] * len(spellings), rel=1e-6)


@pytest.mark.parametrize("text", ["1,5 m2", "18 F", "ft2", "", "1800", "R-13", "1.800,5 m2"])
def test_an_unknown_unit_or_an_ambiguous_number_is_refused(text):
    with pytest.raises(InputError, match="m², ft²"):
        units.AREA.parse(text)


@given(st.sampled_from([(each, unit) for each in QUANTITIES for unit in each.units]), st.floats(0.01, 1e5))
def test_what_is_written_reads_back(pair, number):
    quantity, unit = pair
    assert unit.from_si(unit.to_si(number)) == pytest.approx(number)
    if unit.name.strip("°"):
        assert quantity.split(unit.write(number, 9)) == (pytest.approx(number), unit)

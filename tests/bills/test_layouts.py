"""One simulated meter, written in many layouts, gives the same hours. So do one home's bills."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from calibration.bills import bills_from_periods, prepare_bills, read_bills, read_intervals, steps
from simulators.errors import InputError
from tests.readers.samples import green_button, saved

STEP = pd.Timedelta(minutes=30)
TIMES = pd.date_range("2024-02-13", periods=96, freq=STEP)
USE = np.random.default_rng(0).uniform(0.2, 0.9, len(TIMES)).round(2)
SUN = np.where((TIMES.hour > 9) & (TIMES.hour < 15), 1.5, 0)
IMPORT, EXPORT = (USE - SUN).clip(0), (SUN - USE).clip(0)
DAYS = USE.reshape(2, 48)
SLOTS = pd.date_range("2024-01-01", periods=49, freq=STEP)


def long(header, *rows):
    """A file with these lines for each interval. They may use t, e (its end), n, u, and the flows."""
    values = zip(TIMES, USE, 6200 + USE.cumsum(), IMPORT, EXPORT, SUN, strict=True)
    named = [
        {"t": t, "e": t + STEP, "n": place % 48 + 1, "u": u, "kw": 2 * u, "w": round(2000 * u), "half": u / 2}
        | {"total": round(total, 2), "i": i, "x": x, "g": g, "net": i - x, "rate": "Night" if t.hour < 7 else "Day"}
        for place, (t, u, total, i, x, g) in enumerate(values)
    ]
    return "\n".join([header, *(row.format(**each) for each in named for row in rows)])


def wide(first, names, lead="{:%d/%m/%Y}"):
    rows = (",".join([lead.format(day), *map(str, use)]) for day, use in zip(TIMES[::48], DAYS, strict=True))
    return "\n".join([",".join([first, *names]), *rows])


LAYOUTS = {
    "unit in the preamble": long(
        "UOM,kWh\n\nMeter Number,Date,Start Time,Duration,Consumed", "7,{t:%m/%d/%Y,%I:%M %p},30,{u}"
    ),
    "watts at unnamed ends": long("Type;Unite;Pas\nCourbe;W;\nHorodate;Valeur", "{e:%Y-%m-%dT%H:%M:%S}+01:00;{w}"),
    "French": long("Début;Fin;Valeur (en kW)", "{t:%d/%m/%Y %H:%M};{e:%d/%m/%Y %H:%M};{kw}").replace(".", ","),
    "German": long("Datum;Zeit von;Zeit bis;Verbrauch [kWh]", "{t:%d.%m.%Y;%H:%M};{e:%H:%M};{u}"),
    "end times that close the date": long("Date,End time,kWh", "{t:%Y-%m-%d},{e:%H:%M},{u}"),
    "time before the date": long("Time,Date,kWh", "{t:%H:%M,%Y-%m-%d},{u}"),
    "dates with midnight": long("Date,Time,kWh", "{t:%Y-%m-%d} 00:00:00,{t:%H:%M:%S},{u}"),
    "span of the clock": long("Date,Interval,kWh", "{t:%Y-%m-%d,%H:%M}-{e:%H:%M},{u}"),
    "span in one cell": long("Period,kWh", "{t:%Y-%m-%d %H:%M} - {e:%H:%M},{u}"),
    "span of stamps": long("Energy consumption time period,Usage (kWh)", "{t} to {e},{u}"),
    "numbered intervals": long("Settlement date,Period,kWh", "{t:%Y-%m-%d},{n},{u}"),
    "date in parts": long("Year,Month,Day,Hour,Minute,kWh", "{t:%Y,%m,%d,%H,%M},{u}"),
    "four-figure times": long("Date,Time,kWh", "{t:%Y%m%d,%H%M},{u}"),
    "mean demand": long("Timestamp,Average demand (kW)", "{t},{kw}"),
    "energy beside power": long("Timestamp,Demand (kW),Usage (kWh),kVArh", "{t},9,{u},1"),
    "rows of other units": long("Start,Value,Unit", "{t},{kw},kW", "{t},{u},kWh", "{t},3,kVARh"),
    "rows of rates": long("Start,Register,kWh", "{t},Peak,{half}", "{t},Controlled load,{half}"),
    "a rate in turn": long("Start,Register,kWh", "{t},Offtake {rate},{u}", "{t},Injection {rate},0"),
    "running totals of rates": long(
        "time,Import T1 kWh,Import T2 kWh,Export T1 kWh,L1 max W\n2024-02-13 00:00:00,6200,55,9,1", "{e},{total},55,9,1"
    ),
    "a dial": long("Zeitpunkt,Zählerstand (kWh)\n2024-02-13 00:00:00,6200", "{e},{total}"),
    "all four flows": long(
        "Date/Time,Produced (kWh),Consumed (kWh),Exported to Grid (kWh),Imported from Grid (kWh)", "{t},{g},{u},{x},{i}"
    ),
    "use beside generation": long("Time,Consumption (kWh),Solar (kWh)", "{t},{u},{g}"),
    "rows of flows": long("Time,Channel,kWh", "{t},Import,{i}", "{t},Export,{x}", "{t},Generation,{g}"),
    "a column a start": wide("Date", [f"{t:%I:%M %p} KWH Usage" for t in SLOTS[:-1]]),
    "a column an end": wide("Date,Units", [f"{t:%H:%M}" for t in SLOTS[1:]], "{:%Y-%m-%d},kWh"),
    "a column a span": wide("UOM,DATE", [f"{t:%H:%M} - {t + STEP:%H:%M}" for t in SLOTS[:-1]], "KWH,{:%Y-%m-%d}"),
    "a column a number": wide("Date", [f"kWh_{n}" for n in range(1, 49)]),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_each_layout_gives_the_same_hours(tmp_path, name):
    hours = read_intervals(saved(tmp_path, LAYOUTS[name]))
    assert hours["start"].tolist() == TIMES[::2].tolist()
    np.testing.assert_allclose(hours["kwh"], USE[::2] + USE[1::2])


@pytest.mark.parametrize(
    "text",
    [
        long("Time,IMPORT (kWh),EXPORT (kWh)", "{t},{i},{x}"),
        long("Time,Net Consumption (kWh),Inflow (kWh),Outflow (kWh)", "{t},{net},{i},{x}"),
        long("Time,CON/GEN,kWh", "{t},Consumption,{i}", "{t},Generation,{x}"),
        long("Meter,Time,Direction,kWh", "A,{t},Delivered,{i}", "B,{t},Received,{x}"),
        long("Time,kWh", "{t},{net}"),
        green_button(
            *(
                (
                    0,
                    f"<e:uom>72</e:uom><e:flowDirection>{way}</e:flowDirection>",
                    [(t, 1800, 1000 * kwh) for t, kwh in zip(TIMES, flow, strict=True)],
                )
                for way, flow in ((1, IMPORT), (19, EXPORT))
            ),
            offset=0,
        ),
    ],
    ids=["columns", "net too", "rows", "two meters", "signed", "feed"],
)
def test_import_is_never_taken_for_use(tmp_path, text):
    with pytest.raises(InputError, match="--solar"):
        read_bills(saved(tmp_path, text))
    np.testing.assert_allclose(read_bills(saved(tmp_path, text), solar=True)["kwh"], (USE - SUN).reshape(2, 48).sum(1))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (long("Time,Type,kWh", "{t},Export,{x}"), {}, "generated or exported"),
        (long("Time,Solar production (kWh)", "{t},{g}"), {}, "generated or exported"),
        (long("Time,Import (kWh)", "{t},{i}"), {"solar": True}, "not what its panels exported"),
        ("Month,Import kWh,Solar kWh\nJan 2024,500,90", {}, "without its export"),
        (
            "Time,kWh\n"
            + "".join(f"{t},{kwh}\n" for t, kwh in zip(TIMES, np.roll(DAYS.cumsum(1).ravel(), 9), strict=True)),
            {},
            "starts again each day",
        ),
        ("Date,kWh\n" + "".join(f"2023-{m}-15,{5000 + 40 * m * m}\n" for m in range(1, 13)), {}, "only ever rise"),
        ("Month,m3\nJan 2024,5", {"unit": "ccf"}, "is in m³, but unit .* says ccf"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_what_cannot_be_established_is_refused(tmp_path, text, options, message):
    with pytest.raises(InputError, match=message):
        read_bills(saved(tmp_path, text), **options)


def test_a_total_read_at_irregular_times_is_interpolated():
    seconds = np.cumsum(np.random.default_rng(1).integers(60, 3000, 200))
    times = pd.Timestamp("2024-02-12 22:00") + pd.to_timedelta(seconds, unit="s")
    table = pd.DataFrame(
        {"entity_id": "sensor.meter", "state": (500 + seconds / 7200).astype(str), "last_changed": times}
    )
    table.loc[50, "state"] = "unavailable"
    np.testing.assert_allclose(read_bills(table, "kWh")["kwh"], [12] * 3)
    np.testing.assert_allclose(read_bills(table.assign(state=500.0), "W")["kwh"], [12] * 3)


def test_a_total_that_is_reset_or_drops_out_loses_only_that_day():
    times = pd.date_range("2024-02-01", "2024-02-06", freq="h")
    total = pd.Series(9000 + np.cumsum(np.resize([0.25, 0.75], len(times))), times)
    total["2024-02-02 12:00"], total["2024-02-04 12:00":] = 0, total["2024-02-04 12:00":] - 9040
    days = read_bills(total.drop(pd.Timestamp("2024-02-05 07:00")).to_frame("kWh"))
    assert (days["start"].dt.day.tolist(), days["kwh"].tolist()) == ([1, 3, 5], [12] * 3)


@pytest.mark.parametrize(("first", "hours"), [("2024-03-09", 71), ("2024-11-02", 73)])
@pytest.mark.parametrize("running", [False, True])
def test_ends_on_a_clock_with_daylight_saving(first, hours, running):
    times = pd.date_range(first, periods=2 * hours + 1, freq=STEP, tz="America/Chicago").tz_localize(None)
    table = pd.DataFrame({"End": times, "kWh": np.arange(len(times)) if running else 1})[0 if running else 1 :]
    assert read_intervals(table, timezone="America/Chicago")["kwh"].tolist() == [2] * hours
    assert read_bills(table)["kwh"].tolist() == [48, 2 * (hours - 48), 48]


@settings(max_examples=25)
@given(
    st.lists(st.tuples(st.sampled_from([5, 15, 30, 60]), st.integers(16, 30)), min_size=1, max_size=3), st.booleans()
)
def test_each_row_has_the_step_around_it_and_a_hole_is_no_step(runs, ends):
    minutes = np.concatenate([np.full(count, step) for step, count in runs])
    times = pd.Series(pd.Timestamp("2024-01-01") + pd.to_timedelta(minutes.cumsum() - (not ends) * minutes, unit="min"))
    found = steps.lengths(times.drop(8), ends) / pd.Timedelta(minutes=1)
    assert found.tolist() == np.delete(minutes, 8).tolist()


BILLS = [("2023-01-01", "2023-01-31", 90), ("2023-02-01", "2023-02-28", 80), ("2023-03-01", "2023-03-31", 70)]


@pytest.mark.parametrize(
    "text",
    [
        "Year,Jan,Feb,Mar,Apr,May,Jun,Total|2023,90,80,70,,,,240",
        "Month,2022 kWh,2023 kWh|January,,90|February,,80|March,,70|Total,,240",
        ",Jan-23,Feb-23,Mar-23,Total|Electricity (kWh),90,80,70,240|Cost,$9,$8,$7,$24",
        "Start,2023-01-01,2023-02-01,2023-03-01|End,2023-01-31,2023-02-28,2023-03-31|kWh,90,80,70",
        "Month,Rate,kWh|Jan 2023,Peak,50|Jan 2023,Off-peak,40|Feb 2023,Peak,50|Feb 2023,Off-peak,30|Mar 2023,Peak,70",
        "Month,kWh,Notes|Jan 2023,90,Payment received|Feb 2023,80,|Mar 2023,70,Solar quote",
        "Start (DD/MM/YYYY),kWh|01/01/2023,90|01/02/2023,80|01/03/2023,70",
    ],
)
def test_each_layout_gives_the_same_bills(tmp_path, text):
    bills = read_bills(saved(tmp_path, text.replace("|", "\n")), "kWh")
    assert [(f"{b.start:%F}", f"{b.end:%F}", b.kwh) for b in bills.itertuples()] == BILLS


@pytest.mark.parametrize(
    ("text", "fuel", "kwh"),
    [
        ("start,end,therms|2023-01-01,2023-12-31,600", "propane", 17_584),
        ("start,end,Propane (therms)|2023-01-01,2023-12-31,600", "propane", 17_584),
        ("start,end,ccf|2023-01-01,2023-12-31,100", "propane", 7_374),
        ("Year,Gallons|2023,800", "oil", 32_472),
        ("Year,Kerosene (gal)|2023,800", "oil", 31_652),
    ],
)
def test_one_total_for_a_year_of_a_delivered_fuel(tmp_path, text, fuel, kwh):
    used = prepare_bills(read_bills(saved(tmp_path, text.replace("|", "\n")), fuel=fuel), fuel).used
    assert [(f"{b.start:%F}", f"{b.end:%F}", round(b.kwh)) for b in used.itertuples()] == [
        ("2023-01-01", "2023-12-31", kwh)
    ]


def test_periods_with_holes_and_instants_and_net_bills():
    days = pd.to_datetime(
        ["2023-01-01", "2023-02-01", "2023-02-01", "2023-03-01", "2023-04-01", "2023-05-01", "2023-06-01"]
    )
    table = pd.DataFrame({"start": days[:-1], "end": days[1:], "amount": [90, 5, np.nan, 70, 0, -20], "unit": "kWh"})
    plain, net = (
        prepare_bills(bills_from_periods(table, "electricity", "home.xml", solar=solar), "electricity")
        for solar in (False, True)
    )
    assert (plain.used["kwh"].tolist(), len(plain.set_aside), plain.net) == ([95, 70], 3, False)
    assert (net.used["kwh"].tolist(), net.used["end"][0], net.net) == (
        [95, 70, 0, -20],
        pd.Timestamp("2023-01-31"),
        True,
    )


@pytest.mark.parametrize("order", [1, -1])
def test_a_row_a_day_may_have_a_row_of_units_and_its_columns_in_reverse(tmp_path, order):
    rows = [["Date", *(f"{hour}:00" for hour in range(24))], ["", *["kWh"] * 24], ["2021-06-01", *"123" * 8]]
    text = "\n".join(",".join(row[::order]) for row in rows)
    assert read_intervals(saved(tmp_path, text))["kwh"].tolist() == [1, 2, 3] * 8

import numpy as np
import pandas as pd
import pytest

from calibration.audit.result import Audit
from calibration.audit.study.loading import load_study
from calibration.jobs.audit import run_study
from simulators.building import Building
from simulators.errors import InputError

BUILDING = {"floor_area": 120, "roof_u": 0.3, "floor_u": 0.4, "window_u": 2.5, "heating_efficiency": 0.85}
BUILDING |= {"internal_gains": 4, "hot_water": 10, "infiltration": 0.5}
STANDARD = pd.date_range("2013-01-01", "2013-04-30 22:00", freq="h")
CLOCK = STANDARD.tz_localize("Etc/GMT+6").tz_convert("America/Chicago").tz_localize(None)


@pytest.fixture(scope="module")
def hours(example_weather):
    periods = np.column_stack([STANDARD, STANDARD + pd.Timedelta(hours=1)]).astype("datetime64[s]")
    case = pd.DataFrame({"wall_u": [0.9], "heating_setpoint": [20.0]})
    kwh = Building(BUILDING, meters=["gas"]).simulate(case, example_weather, {"gas": periods}).kwh["gas"][0]
    return pd.DataFrame({"time": CLOCK, "kwh": kwh * np.random.default_rng(0).lognormal(0, 0.1, len(kwh))})


def study(tables, readings, **keys):
    priors = {"wall_u": {"uniform": [0.3, 1.5]}, "heating_setpoint": {"uniform": [18, 23]}}
    meter = {"file": readings, "timezone": "America/Chicago", **keys}
    return tables | {"bills": {"gas": meter}, "building": BUILDING | priors}


def test_clock_times_are_put_on_the_weathers_standard_time(tables, hours):
    detail = load_study(study(tables, hours)).meters["gas"].detail
    assert detail.step == "hour"
    np.testing.assert_array_equal(detail.periods[:, 0], STANDARD)
    np.testing.assert_array_equal(detail.clock.tz_localize(None), CLOCK)
    np.testing.assert_allclose(detail.kwh, hours["kwh"])


def test_resolution_and_exclusions(tables, hours):
    assert load_study(study(tables, hours, resolution="month")).meters["gas"].detail is None
    days = (
        load_study(study(tables, hours, resolution="day", exclude=[["2013-02-01", "2013-02-10"]])).meters["gas"].detail
    )
    assert days.step == "day"
    assert not pd.DatetimeIndex(days.periods[:, 0]).isin(pd.date_range("2013-02-01", "2013-02-10")).any()
    assert days.kwh[0] == pytest.approx(hours["kwh"][:24].sum())
    tables["bills"]["gas"]["resolution"] = "hour"
    with pytest.raises(InputError, match="the file holds bills"):
        load_study(tables)


def test_hours_find_the_setpoint_when_the_simulator_is_right(tables, hours, tmp_path):
    run_study(study(tables, hours)).save(tmp_path / "result")
    audit = Audit.load(tmp_path / "result")
    theta = audit.theta[["wall_u", "heating_setpoint"]]
    assert theta["heating_setpoint"].std() < 0.25  # of 1.44 K in the prior
    assert (abs(theta.mean() - [0.9, 20.0]) < 3 * theta.std()).all()
    (check,) = (check for check in audit.checks if check.name == "readings:gas")
    assert check.verdict == "pass"
    assert len(check.plot().axes) == 2

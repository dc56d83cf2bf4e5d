from dataclasses import replace
from importlib.resources import files

import pandas as pd
import pytest

import calibration as koh
from calibration.audit.study.schema import CalibrationTable
from calibration.readers.weather import read_weather


@pytest.fixture(scope="session")
def example_weather():
    return read_weather(str(files("calibration") / "example" / "weather.epw.xz"))


@pytest.fixture
def tables(example_weather):
    """The least that a study needs, as a dict to edit."""
    bills = pd.read_csv(str(files("calibration") / "example" / "gas.csv"))
    return {"weather": {"files": example_weather}, "bills": {"gas": {"file": bills}}, "building": {"floor_area": 100}}


@pytest.fixture(scope="session")
def study():
    """The embedded bungalow."""
    return replace(koh.example_study(), options=CalibrationTable(method="two-stage"))  # quicker than the joint model


@pytest.fixture(scope="session")
def audit(study):
    return koh.run_study(study, chains=2)

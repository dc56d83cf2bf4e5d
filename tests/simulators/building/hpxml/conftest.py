from importlib.resources import files
from itertools import count

import numpy as np
import pytest
from lxml import etree

from simulators.building.audited import AuditedHouse

HOME = files("calibration") / "example" / "home.xml"


@pytest.fixture(scope="session")
def edited(tmp_path_factory):
    """Saves the example home with some of its text replaced."""
    folder, numbers = tmp_path_factory.mktemp("hpxml"), count()

    def save(changes=(), encoding="utf-8"):
        text = HOME.read_text(encoding="utf-8")
        for old, new in dict(changes).items():
            assert old in text, old
            text = text.replace(old, new)
        path = folder / f"home{next(numbers)}.xml"
        path.write_text(text, encoding=encoding)
        return path

    return save


@pytest.fixture(scope="session")
def audited():
    return AuditedHouse.from_hpxml(HOME).configured({}, ["gas", "electricity"])


@pytest.fixture(scope="session")
def yearly(weather):
    """Each meter's net kWh in a year, for each case."""
    year = np.array([[weather.start, weather.end]], dtype="datetime64[s]")

    def run(model, cases):
        net = model.simulate(cases, weather, dict.fromkeys(("gas", "electricity"), year)).net
        return np.column_stack([net["gas"][:, 0], net["electricity"][:, 0]])

    return run


@pytest.fixture(scope="session")
def schema():
    """The published schema of an HPXML version."""
    folder = files("hpxml_version_translator") / "schemas"
    return lambda version: etree.XMLSchema(etree.parse(str(folder / version / "HPXML.xsd")))

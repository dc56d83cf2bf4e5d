import re
import shutil
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest

from simulators.execution.pool import computing
from simulators.weather import Weather

MODELS = Path(__file__).parent / "models"


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("KOH_STORE", str(tmp_path / "store"))
    monkeypatch.setenv("KOH_CORES", "1")
    return tmp_path / "store"


@pytest.fixture(scope="session")
def models():
    return MODELS


@pytest.fixture(scope="session")
def weather():
    """Simulated weather for 2012, a leap year, and for a colder 2013."""
    hours = pd.date_range("2012-01-01", "2014-01-01", freq="h", inclusive="left")
    day = np.sin(2 * np.pi * (hours.hour.to_numpy() - 6) / 24)
    air = 10 - 12 * np.cos(2 * np.pi * (hours.day_of_year.to_numpy() - 15) / 365) + 4 * day - 3 * (hours.year == 2013)
    sun = 150 * day.clip(0)
    columns = {"temp_air": air, "temp_dew": air - 6, "relative_humidity": 66.0, "pressure": 101325.0, "wind_speed": 3.0}
    columns |= {"ghi": sun, "dni": 0.0, "dhi": sun, "ghi_infrared": 290 + 4 * air}
    return Weather(pd.DataFrame(columns, hours), 42.0, -88.0, 0.0, -6.0)


@pytest.fixture(scope="session")
def between():
    """(n, 2) periods between consecutive dates."""
    return lambda *dates: np.array([dates[:-1], dates[1:]], "datetime64[s]").T


@pytest.fixture(scope="session")
def until():
    def wait(condition, seconds=120):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, "gave up waiting"
            time.sleep(0.02)

    return wait


@pytest.fixture(scope="session")
def running():
    def check(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return check


@pytest.fixture(scope="session")
def fmu(tmp_path_factory):
    """A real FMU, built from models/house_fmu.py."""
    pytest.importorskip("fmpy")
    folder = tmp_path_factory.mktemp("fmu")
    subprocess.run(
        [sys.executable, "-m", "pythonfmu", "build", "-f", MODELS / "house_fmu.py", "-d", folder], check=True
    )
    return folder / "House.fmu"


@pytest.fixture(scope="session")
def room(tmp_path_factory):
    """Makes real FMUs of models/room.c, by FMI version and kind, with any patterns in the description replaced."""
    fmpy = pytest.importorskip("fmpy")
    if not shutil.which("cc"):
        pytest.skip("there is no C compiler")
    folder = tmp_path_factory.mktemp("room")
    headers = "".join(file.read_text() for file in Path(fmpy.__file__).parent.glob("c-code/fmi[23]Functions.h"))
    required = set(re.findall(r"FullName\((fmi\w+)\)", headers))
    (folder / "rest.c").write_text("".join(f"__attribute__((weak)) int {f}() {{ return 3; }}\n" for f in required))
    subprocess.run(["cc", "-shared", "-fPIC", "-o", "room.so", MODELS / "room.c", "rest.c"], cwd=folder, check=True)

    def make(version, kind, changes=()):
        description = (MODELS / f"room{version}.xml").read_text().replace("KIND", kind)
        for old, new in dict(changes).items():
            description = re.sub(old, new, description)
        file = tmp_path_factory.mktemp("room") / "room.fmu"
        platform = fmpy.platform if version == 2 else fmpy.platform_tuple
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr("modelDescription.xml", description)
            archive.write(folder / "room.so", f"binaries/{platform}/room{fmpy.sharedLibraryExtension}")
        return file

    return make


@pytest.fixture(scope="session")
def cluster():
    """A real scheduler on loopback with two worker processes, which Dask replaces if they die."""
    distributed = pytest.importorskip("distributed")
    settings = {"host": "127.0.0.1", "dashboard_address": None, "processes": True, "threads_per_worker": 1}
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=2, scheduler_kwargs=scheduler, **settings) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def one_worker():
    """A module's runs share a process, since starting one takes longer than most of them."""
    with computing(workers=1):
        yield

import os
from pathlib import Path

import matplotlib
import pytest
from hypothesis import settings

matplotlib.use("Agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets that docs/data.md describes."""
    folder = os.environ.get("KOH_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("KOH_DATA does not name the folder of public data sets")
    return Path(folder).resolve()


@pytest.fixture(scope="session", autouse=True)
def own_run_store(tmp_path_factory):
    """Keep the tests out of the user's store of simulator runs."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KOH_STORE", str(tmp_path_factory.mktemp("runs")))
        yield


def pytest_collection_modifyitems(items):
    """Put the files that compile or fit most first, so that the workers finish together."""
    order = ("tests/koh", "tests/dynamic", "tests/test_", "tests/external", "tests/audit", "tests/checks", "")
    items.sort(key=lambda item: next(place for place, start in enumerate(order) if item.nodeid.startswith(start)))

"""On a machine's first audit, a second process compiles the joint likelihood while this one compiles the rest.

Each does so by fitting a tiny problem. The two share Numba's cache, in which a lock keeps them from compiling the same
function twice.
"""

import gc
import logging
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from simulators.execution.pool import usable_cores


@contextmanager
def compiling_ahead() -> Iterator[None]:
    """Run the second process during the block, if there is anything to compile and a core to do it on."""
    from calibration.koh.algebra import grid, likelihood
    from calibration.koh.data import EMULATOR

    if usable_cores() < 2 or not likelihood.joint(grid).awaits_caching:
        yield
        return
    quiet = subprocess.DEVNULL
    with subprocess.Popen([sys.executable, "-P", "-m", __name__], stdin=quiet, stdout=quiet, stderr=quiet) as helper:
        try:
            _fit_a_tiny_problem(method="two-stage", priors=dict.fromkeys(EMULATOR, 1.0))  # needs no joint likelihood
            yield
        finally:
            helper.kill()


def _fit_a_tiny_problem(**options: Any) -> Any:
    from calibration.koh import calibrate

    x = pd.DataFrame({"x": np.linspace(0, 1, 4)})
    runs = pd.DataFrame({"a": np.linspace(0, 1, 6)}).merge(x, how="cross")
    runs["y"] = np.sin(3 * runs["a"] + runs["x"])
    logger = logging.getLogger("calibration")
    level = logger.level
    logger.setLevel(logging.ERROR)  # this fit's progress is not the user's
    try:
        return calibrate(x.assign(y=np.sin(1 + x["x"])), runs, output="y", draws=100, **options)
    finally:
        logger.setLevel(level)


if __name__ == "__main__":
    gc.disable()
    _fit_a_tiny_problem().predict()

"""On a machine's first audit, a second process compiles the engine while this one compiles the building's kernel.

It does so by fitting a tiny problem. The two share Numba's cache, in which a lock keeps them from compiling the same
function twice.
"""

import gc
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pandas as pd

from simulators.execution.pool import usable_cores


@contextmanager
def compiling_ahead() -> Iterator[None]:
    """Run the second process during the block, if there is anything to compile and a core to do it on."""
    from calibration.koh.algebra import grid, likelihood

    if usable_cores() < 2 or not likelihood.joint(grid).awaits_caching:
        yield
        return
    quiet = subprocess.DEVNULL
    with subprocess.Popen([sys.executable, "-P", "-m", __name__], stdin=quiet, stdout=quiet, stderr=quiet) as helper:
        try:
            from calibration.sampling.nuts import compile_sampler

            compile_sampler()  # now, rather than after waiting for the likelihood
            yield
        finally:
            helper.kill()


def _fit_a_tiny_problem() -> None:
    from calibration.koh import calibrate

    x = pd.DataFrame({"x": np.linspace(0, 1, 4)})
    runs = pd.DataFrame({"a": np.linspace(0, 1, 6)}).merge(x, how="cross")
    runs["y"] = np.sin(3 * runs["a"] + runs["x"])
    result = calibrate(x.assign(y=np.sin(1 + x["x"])), runs, output="y", draws=100)
    result.predict(x)
    result.emulator().leave_one_out()


if __name__ == "__main__":
    gc.disable()
    _fit_a_tiny_problem()

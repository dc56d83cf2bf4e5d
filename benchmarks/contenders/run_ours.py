"""koh-calibration with its defaults: the full joint model, from the two tables to the finished result."""

import time

import numpy as np
import pandas as pd
from harness import CHAINS, DRAWS, serve

from calibration import calibrate


def contend(problem, seed, variant):
    x, theta = pd.DataFrame(problem["x"]).add_prefix("x"), pd.DataFrame(problem["theta"]).add_prefix("t")
    observations, runs = x.assign(y=problem["z"]), theta.merge(x, how="cross").assign(y=problem["y"].ravel())
    calibrate(observations, runs, output="y", method=variant)  # finishes the imports, and loads the compile cache
    start = time.process_time()
    result = calibrate(observations, runs, output="y", method=variant, seed=seed, draws=DRAWS, chains=CHAINS)
    return np.array(result.fit.tree["posterior"]["theta"]), time.process_time() - start


serve(contend)

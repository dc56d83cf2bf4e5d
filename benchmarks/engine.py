"""The engine's gradient against dense algebra, its growth with size, and its use of a second core.

python benchmarks/engine.py gradient|growth|meters|cores
"""

import argparse
import multiprocessing
import os
import resource
import time
from concurrent.futures import ProcessPoolExecutor

import dense
import numpy as np
import problems

from calibration import build_model, calibrate, fit, run_checks
from calibration.backend.density import Density
from calibration.sampling import nuts
from simulators.jit import one_blas_thread

SIZES = [(60, 12, 6), (600, 12, 6), (60, 120, 6), (120, 12, 6), (120, 12, 60), (1000, 36, 20)]


def seconds_a_call(function, calls):
    function()
    start = time.process_time()
    for _ in range(calls):
        function()
    return (time.process_time() - start) / calls


def gradient():
    """One model's log density and gradient, compiled both ways, called from Python in turns."""
    model = build_model(*problems.simulated(60, 12, 6))
    point = model.initial_point()
    point |= {name: np.array(-5.0) for name in point if "nugget" in name}
    density, reference = Density(model, point), dense.log_density_function(model, "NUMBA")
    position = density.flatten(point)
    with one_blas_thread():
        pairs = [
            (seconds_a_call(lambda: density(position), 2000), seconds_a_call(lambda: reference(*point.values()), 5))
            for _ in range(5)
        ]
    ours, theirs = np.median(pairs, axis=0)
    slope = np.hstack(reference(*point.values())[1:])
    error = np.linalg.norm(density(position)[1] - slope) / np.linalg.norm(slope)
    print(f"60 × 12 × 6: {1e6 * ours:.0f} µs against {1e6 * theirs:,.0f} µs dense, {theirs / ours:.0f} times faster")
    print(f"The gradients differ by {error:.1g} (relative)")


def one_size(size):
    calibrate(*problems.simulated(20, 6, 5), method="two-stage")  # loads the compile cache
    tables, start = problems.simulated(*size), time.process_time()
    result = calibrate(*tables)
    return (
        time.process_time() - start,
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6,
        result.method,
        result.fit.diagnosis,
    )


def growth():
    """A default calibration at each size, in a process of its own."""
    first = None
    for size in SIZES:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            seconds, memory, method, diagnosis = pool.submit(one_size, size).result()
        first = first or seconds
        print(f"{size}: {seconds:.1f} CPU s ({seconds / first:.1f} ×), {memory:.2f} GB, {method}; {diagnosis}")


def meters():
    """Two meters of 180 runs, 16 parameters and 24 bills each, by both methods, with the checks."""
    tables = {name: problems.simulated(180, 24, 16, seed) for seed, name in enumerate(("gas", "electricity"))}
    observations, runs = ({name: pair[part] for name, pair in tables.items()} for part in (0, 1))
    run_checks(calibrate(*problems.simulated(20, 6, 5), method="two-stage"))  # loads the compile cache
    for method in ("two-stage", "joint"):
        start = time.process_time()
        run_checks(result := calibrate(observations, runs, method=method))
        print(f"{method}: {time.process_time() - start:.1f} CPU s; {result.fit.diagnosis}")


def cores():
    """Wall-clock time of sampling, and of the whole fit around it, on an otherwise idle machine."""
    run, spent = nuts.run_chains, []

    def timed(*arguments, **settings):
        start, draws = time.perf_counter(), run(*arguments, **settings)
        spent.append(time.perf_counter() - start)
        return draws

    def seconds(model, seed, count):
        spent.clear()
        os.environ["KOH_CORES"], start = count, time.perf_counter()
        fit(model, draws=2000, seed=seed)
        return np.array([sum(spent), time.perf_counter() - start])

    nuts.run_chains = timed
    for size in [(12, 12, 5), (60, 12, 6)]:
        model = build_model(*problems.simulated(*size))
        fit(model)
        ratios = np.array([seconds(model, seed, "1") / seconds(model, seed, "2") for seed in range(5)])
        for part, by_seed in zip(("sampling", "the whole fit"), ratios.T, strict=True):
            print(f"{size}, {part}: two cores are {np.median(by_seed):.2f} times as fast as one; {by_seed.round(2)}")


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (gradient, growth, meters, cores)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    jobs[parser.parse_args().job]()

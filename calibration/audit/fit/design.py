"""Where the simulator is run before it is emulated."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy import linalg, special
from scipy.stats import qmc, rankdata

from calibration.audit.fit.errors import NOISE_FLOOR, WEATHER_LENGTH
from calibration.audit.study.study import Study
from simulators.base import MAX_FAILURES, Energy
from simulators.errors import InputError
from simulators.priors import Prior

log = logging.getLogger(__name__)

RUNS_EACH, MIN_RUNS = 7, 30
MIN_FAST_RUNS = 60
"""With this many the emulator's hyperparameters are nearly normal, which makes a joint fit quick and smooth."""
MAX_JOINT_PARAMETERS, MAX_JOINT_BILLS = 12, 36
"""With more, a joint fit takes longer than a two-stage one on more runs, and its emulator is often too coarse."""
TWO_STAGE_RUNS = 160
"""A gradient costs the square of the runs, and with this many the emulator errs less than real bills do."""
TRIED, INFLATIONS = 192, (6.0, 3.0, 2.0)
"""The cases that aim a design, and the factor on the errors' variance in each step. The reciprocals add up to 1."""
AIMED = 0.75
"""The share of a design that is aimed."""
_AIM_ERROR = 0.1  # log sd of each of a level, a smooth error in temperature and noise
WIDE = 0.3
"""Priors are wide if the sd of the use that they allow is more than this share of its mean."""
TAIL = 0.001
"""The prior probability left outside the design at an unbounded end."""
MAX_VALUES = 400_000
"""Runs times readings in one call of a fast simulator, which holds every end use of each in memory."""


@dataclass(frozen=True, eq=False)
class Runs:
    """The successful runs of a study's simulator on its billed periods.

    Attributes:
        theta: (m, p) parameter values.
        kwh: For each billed meter, (m, n) kWh in each period, net of any generation.
        failures: Why each run that is left out failed.
        detail: For each daily or hourly meter, (m, T) kWh in each of its readings.
        generation: For each billed meter that has any, (m, n) kWh made on site.
    """

    theta: pd.DataFrame
    kwh: Mapping[str, np.ndarray]
    failures: tuple[str, ...] = ()
    detail: Mapping[str, np.ndarray] = field(default_factory=dict)
    generation: Mapping[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def joined(cls, parts: Sequence["Runs"]) -> "Runs":
        """Several batches as one."""
        kwh, detail, generation = (
            {name: np.vstack([table[name] for table in tables]) for name in tables[0]}
            for tables in zip(*((part.kwh, part.detail, part.generation) for part in parts), strict=True)
        )
        theta = pd.concat([part.theta for part in parts], ignore_index=True)
        return cls(theta, kwh, tuple(text for part in parts for text in part.failures), detail, generation)

    def without(self, meter: str, positions: np.ndarray) -> "Runs":
        """The same runs without some of one meter's periods."""
        kwh, generation = (
            {name: np.delete(own, positions, axis=1) if name == meter else own for name, own in table.items()}
            for table in (self.kwh, self.generation)
        )
        return replace(self, kwh=kwh, generation=generation)


def design_size(study: Study) -> int:
    """Enough runs for a first emulator. More are added, where the posterior lies, if its error matters."""
    return study.options.runs or max(MIN_FAST_RUNS if study.simulator.fast else MIN_RUNS, RUNS_EACH * len(study.priors))


def space_filling(priors: Mapping[str, Prior], size: int, seed: int, quick: bool = False) -> pd.DataFrame:
    """A Latin hypercube of low discrepancy over the priors' quantiles, one column a parameter.

    It is optimised by swaps, which takes about a second. With `quick` it has the ranks of a Sobol sequence instead,
    which is nearly as even and takes a millisecond.
    """
    return _at(priors, _cube(len(priors), size, seed, quick))


def _cube(count: int, size: int, seed: int, quick: bool) -> np.ndarray:
    if quick:
        points = qmc.Sobol(count, rng=seed).random_base2((size - 1).bit_length())[:size]
        cube = (rankdata(points, axis=0) - 0.5) / size
    else:
        cube = qmc.LatinHypercube(count, optimization="random-cd", rng=seed).random(size)
    return TAIL + (1 - 2 * TAIL) * cube


def _at(priors: Mapping[str, Prior], cube: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({key: prior.quantile(u) for (key, prior), u in zip(priors.items(), cube.T, strict=True)})


def aimed_design(study: Study, seed: int) -> pd.DataFrame:
    """For a fast simulator: a design that spans the priors, with most of its runs where the posterior will lie.

    Trying a few hundred cases costs far less than a larger emulator, or than fitting again because it was too coarse.
    An ensemble smoother moves the cases towards the bills in steps, each with inflated errors.
    Wide priors, several meters, or many parameters or bills need more runs than a joint fit can afford, so they get a
    two-stage one.
    """
    rng, bills = np.random.default_rng(seed), sum(map(len, study.periods.values()))
    hard = len(study.meters) > 1 or len(study.priors) > MAX_JOINT_PARAMETERS or bills > MAX_JOINT_BILLS
    scores = special.ndtri(_cube(len(study.priors), TRIED, seed + 1, quick=True))
    for step, inflation in enumerate(INFLATIONS):
        cases = study.cases(_at(study.priors, special.ndtr(scores)))
        energy = study.simulator.simulate(cases, study.weather, study.periods)
        misses, errors = zip(*(_misses(study, name, energy) for name in study.meters), strict=True)
        totals = np.array([energy.kwh[name].sum(axis=1) for name in study.meters])
        hard |= step == 0 and bool((np.nanstd(totals, axis=1) > WIDE * np.nanmean(totals, axis=1)).any())
        good = np.isfinite(miss := np.hstack(misses)).all(axis=1)
        if good.mean() < 1 - MAX_FAILURES:
            break
        scores, miss, error = scores[good], miss[good], inflation * linalg.block_diag(*errors)
        spread, moves = miss - miss.mean(axis=0), scores - scores.mean(axis=0)
        gain = np.linalg.solve(spread.T @ spread + len(miss) * error, spread.T @ moves)
        miss = miss + rng.multivariate_normal(np.zeros(len(error)), error, len(miss), method="cholesky")
        scores = (scores - miss @ gain).clip(special.ndtri(TAIL), -special.ndtri(TAIL))
    size = max(design_size(study), TWO_STAGE_RUNS if hard else 0)
    aimed = _at(study.priors, special.ndtr(scores[: min(round(AIMED * size), size - MIN_RUNS)]))
    return pd.concat([space_filling(study.priors, size - len(aimed), seed, quick=True), aimed], ignore_index=True)


def _misses(study: Study, name: str, energy: Energy) -> tuple[np.ndarray, np.ndarray]:
    """By how much each case misses each of a meter's bills, in logarithms, and a generous covariance of the errors."""
    meter = study.meters[name]
    made = np.nanmean(energy.generation[name], axis=0) if name in energy.generation else 0
    kwh, billed = energy.net[name] + made, (meter.readings["kwh"].to_numpy() + made).clip(0)
    floor = NOISE_FLOOR * np.nanmean(kwh / meter.days) * meter.days + 1e-9  # so that a zero is not infinitely far off
    misses = np.log((kwh.clip(0) + floor) / (billed + floor))
    usual = np.nanmedian(misses, axis=0)
    wild = np.abs(usual - np.median(usual))  # a wrong bill must not draw the design after it
    warmer = np.subtract.outer(*[study.weather.mean("temp_air", meter.periods)] * 2) / WEATHER_LENGTH.quantile(0.5)
    return misses, _AIM_ERROR**2 * (1 + np.exp(-0.5 * warmer**2) + np.diag(1 + (wild / (3 * _AIM_ERROR)) ** 4))


def first_runs(study: Study, seed: int, aim: bool = False) -> Runs:
    """Run the simulator over the priors. With `aim`, a fast one's default design is denser near the bills."""
    if study.precomputed:
        design = study.precomputed.design(list(study.priors))
    elif aim and study.simulator.fast and study.options.runs is None:
        design = aimed_design(study, seed)
    else:
        design = space_filling(study.priors, design_size(study), seed, quick=study.simulator.fast)
    return run_design(study, design)


def run_design(study: Study, theta: pd.DataFrame) -> Runs:
    """Simulate the billed periods at each row of `theta`, leaving out a few failed runs and stopping at many."""
    log.info("Running the simulator %d times", len(theta))
    readings = sum(len(meter.detail.kwh) for meter in study.meters.values() if meter.detail)
    size = max(1, MAX_VALUES // readings) if readings and study.simulator.fast else len(theta)
    return Runs.joined([_run_batch(study, theta.iloc[start : start + size]) for start in range(0, len(theta), size)])


def _run_batch(study: Study, theta: pd.DataFrame) -> Runs:
    fine = {name: meter.detail.periods for name, meter in study.meters.items() if meter.detail}
    periods = {name: np.vstack([bills, fine.get(name, bills[:0])]) for name, bills in study.periods.items()}
    energy = study.simulator.simulate(study.cases(theta), study.weather, periods)
    net = energy.net
    good = np.all([np.isfinite(kwh).all(axis=1) for kwh in net.values()], axis=0)
    failures = tuple(energy.failures.get(int(row), "it gave no number") for row in np.flatnonzero(~good))
    if len(failures) > MAX_FAILURES * len(theta):
        raise InputError(
            f"{len(failures)} of {len(theta)} simulator runs failed. Check the model, and narrow any prior that "
            f"reaches values it cannot take. The first failure: {failures[0]}"
        )
    parts = {name: np.hsplit(net[name][good], [len(bills)]) for name, bills in study.periods.items()}
    kwh = {name: bills for name, (bills, _) in parts.items()}
    made = {name: own[good, : kwh[name].shape[1]] for name, own in energy.generation.items() if name in kwh}
    return Runs(theta[good].reset_index(drop=True), kwh, failures, {name: parts[name][1] for name in fine}, made)

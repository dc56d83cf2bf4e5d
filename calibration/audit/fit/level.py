"""Whether a meter's bills are of a size that the building's description allows at all.

A posterior exists for any bills, since it can press every parameter to an end of its prior and leave the rest to ρ and
δ. So the bills are compared with the simulator over the priors, on their total and on their season of least use.
"""

from collections.abc import Iterator

import numpy as np
from scipy import special, stats

from calibration.audit.fit.design import Runs, design_size, space_filling
from calibration.audit.periods import ordinary
from calibration.audit.study.study import Study
from calibration.bills.units import fuel_in, kwh_per
from simulators.errors import InputError
from simulators.findings import Finding

CASES = 256
ERRORS = np.array([0.15, 0.25])
"""Log sd between a building and a simulator with its true values: in all, and in the season of least use."""
MIN_CHANCE = 0.001
"""A total is too far off if the description gives less than this chance of one further to that side."""
ODDS = 30
"""How much better another unit must explain the bills. One file in a hundred may be mislabelled, and a wrong answer
is worse than a false alarm."""
UNITS = {
    "gas": ("kWh", "m3", "ccf", "therms", "Mcf", "MJ"),
    **dict.fromkeys(("oil", "propane"), ("kWh", "litres", "gallons")),
    "electricity": ("Wh", "kWh", "MWh"),
}


def check_levels(study: Study, runs: Runs, seed: int) -> Iterator[Finding]:
    """A failure for each meter whose bills are far more or far less than the priors allow, or fit another unit.

    After a change to the building, the description may be of either state. So both all the bills and the present
    building's must be off.
    """
    for name, (billed, simulated) in _use(study, runs, seed).items():
        meter = study.meters[name]
        unit = None if f"bills.{name}.unit" in study.confirmed else meter.unit or "kWh"
        now = ordinary(meter.readings)
        text = _mismatch(name, unit, billed, simulated, meter.days)
        if text and (now.all() or _mismatch(name, unit, billed[now], simulated[:, now], meter.days[now])):
            yield Finding("bills.level", text, "failure", name)


def _mismatch(name: str, read: str | None, billed: np.ndarray, simulated: np.ndarray, days: np.ndarray) -> str:
    """What is wrong with the size of some bills, if anything. `read` is their unit, if that is in doubt."""
    if billed.sum() <= 0 or simulated.sum() <= 0:
        return ""
    least = np.argsort(simulated.mean(axis=0) / days)[: len(billed) // 3]
    parts = np.array([np.ones(len(billed)), np.isin(np.arange(len(billed)), least)])[: 1 + (len(least) > 1)]
    below = stats.norm.cdf(_scores(billed, simulated, parts)[:, 0]).mean()
    fits = {unit: _log_density(billed * size, simulated, parts) for unit, size in _other_units(name, read).items()}
    enough = max(_log_density(billed, simulated, parts) + np.log(ODDS), max(fits.values(), default=0) - np.log(ODDS))
    likely = [unit for unit, fit in fits.items() if fit > enough]
    if not likely and MIN_CHANCE < below < 1 - MIN_CHANCE:
        return ""
    low, high = np.quantile(simulated.sum(axis=1), [0.05, 0.95]) / days.sum()
    hint = bool(likely) * (
        f"They were read in {read}, and would fit in {' or '.join(likely)}; if {read} is right, add confirm = "
        f'["bills.{name}.unit"]. '
    )
    return (
        f"The {name} bills come to {billed.sum() / days.sum():,.1f} kWh a day, and the building as described would use "
        f"{low:,.1f} to {high:,.1f}. {hint}Check the unit of the bills, the building's size, and what uses this fuel."
    )


def _use(study: Study, runs: Runs, seed: int) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """For each meter, the (n,) kWh used in its bills, and the simulator's (m, n) over the priors."""
    billed = {name: meter.readings["kwh"].to_numpy() for name, meter in study.meters.items()}
    if not study.simulator.fast:  # its first runs span the priors; later ones lie near the bills
        return {name: (billed[name], kwh[: design_size(study)]) for name, kwh in runs.kwh.items()}
    cases = study.cases(space_filling(study.priors, CASES, seed, quick=True))
    energy = study.simulator.simulate(cases, study.weather, study.periods)
    made = {name: kwh.mean(axis=0) for name, kwh in energy.generation.items()}
    return {name: (billed[name] + made.get(name, 0), kwh[np.isfinite(kwh).all(1)]) for name, kwh in energy.kwh.items()}


def _scores(billed: np.ndarray, simulated: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """(m, k) standard scores of the bills' sum over each of k parts of the year, against each run."""
    sums = simulated.clip(0) @ parts.T
    floor = 0.05 * sums.mean(axis=0) + 1e-3 * sums[:, 0].mean()  # so that a zero is not infinitely far off
    return np.log((parts @ billed.clip(0) + floor) / (sums + floor)) / ERRORS[: len(parts)]


def _log_density(billed: np.ndarray, simulated: np.ndarray, parts: np.ndarray) -> float:
    return float(special.logsumexp(-0.5 * (_scores(billed, simulated, parts) ** 2).sum(axis=1)))


def _other_units(fuel: str, read: str | None) -> dict[str, float]:
    """The size of each usual unit of a fuel, in the unit that its bills were read in."""
    try:
        return {unit: kwh_per(unit, fuel) / kwh_per(read, fuel) for unit in UNITS.get(fuel_in(fuel) or "", ()) if read}
    except InputError:  # a mass, which has no default energy content
        return {}

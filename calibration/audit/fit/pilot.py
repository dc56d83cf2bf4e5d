"""A quick, approximate fit of one meter, which says how much each bill should have been before anything is sampled.

The logarithms of a simulator's runs are close to normal, so their principal components stand in for θ, and a few
Gauss–Newton steps find the mode.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from calibration.audit.fit.errors import DEGREES_OF_FREEDOM, Scale, Timeline, shapes
from simulators.priors import Prior

COMPONENTS, STEPS = 8, 8
LEVEL_SD = 0.3
"""Log sd of a factor on all the runs, about the value that matches the bills. The pilot judges shapes, not levels."""
_LOG_FLOOR = 0.1  # of the runs' mean, added before taking logarithms
_MAX_STEP = 0.7  # of any bill's size, in one step
_FIRST_NOISE = 0.15  # of a bill's size, by which bills are first judged wild
_GENEROUS = 0.75  # the quantile of each hyperprior at which the pilot holds it

type Known = Callable[["Pilot"], tuple[np.ndarray, np.ndarray]]
"""Gives two more covariances: of lasting changes, which count towards the expected use, and of passing ones."""


@dataclass(frozen=True, eq=False)
class Bills:
    """One meter's n bills and m runs, in kWh a day and net of generation.

    Attributes:
        times: Their periods.
        use: (n,).
        runs: (m, n).
        generation: (n,), the mean over the runs.
        priors: One of `HYPERPRIORS`.
    """

    times: Timeline
    use: np.ndarray
    runs: np.ndarray
    generation: np.ndarray
    priors: Mapping[str, Prior]

    @property
    def least(self) -> float:
        """The mean use, before generation, of the building at its most frugal."""
        return float(np.quantile(np.average(self.runs + self.generation, axis=1, weights=self.times.days), 0.05))

    def scale(self, expected: np.ndarray) -> Scale:
        """Errors follow what the building uses, even where its meter shows less because of solar panels."""
        used = np.average((expected + self.generation).clip(0), weights=self.times.days)
        level = max(used, self.least) + self.generation.mean()
        return Scale(expected, float(level or np.abs(self.use).mean()))


@dataclass(frozen=True, eq=False)
class Pilot:
    """The fit, linearised: the bills are about `mean + slopes @ u` plus δ and e, with u standard normal.

    Attributes:
        bills: What was fitted.
        simulated: (n,), the simulator at the mode.
        mean: (n,).
        slopes: (n, r).
        now: (n,), what the building as it is now would have used: the simulator, with the δ of temperature.
        scale: Its `expected` allows for lasting changes too, and for no bill's own error.
    """

    bills: Bills
    simulated: np.ndarray
    mean: np.ndarray
    slopes: np.ndarray
    now: np.ndarray
    scale: Scale

    @property
    def used(self) -> np.ndarray:
        """(n,), the simulator's use before generation."""
        return (self.simulated + self.bills.generation).clip(0)


def fit_pilot(bills: Bills, known: Known) -> Pilot:
    """Fit the bills with heavy-tailed noise, and with the errors' sizes following the fit."""
    simulate, count = _surrogate(bills)
    variances = {name: float(prior.quantile(_GENEROUS)) ** 2 for name, prior in bills.priors.items()}
    u, freedom = np.zeros(count), DEGREES_OF_FREEDOM
    simulated, slopes = simulate(u)
    now, scale = simulated, bills.scale(simulated)
    factors = (freedom + ((bills.use - simulated) / (_FIRST_NOISE * scale.use)) ** 2) / (freedom + 1)
    for _ in range(STEPS):
        pilot = Pilot(bills, simulated, simulated - slopes @ u, slopes, now, scale)
        parts = {name: variances[name] * shape for name, shape in shapes(bills.times, scale).items()}
        lasting, passing = known(pilot)
        noise = np.diag(parts.pop("noise"))
        errors = lasting + passing + sum(parts.values()) + np.diag(noise * factors)
        precision = np.linalg.inv(slopes @ slopes.T + errors)
        pull = precision @ (bills.use - pilot.mean)
        # The mean square of each bill's own error sets its variance for the next step.
        factors = (freedom + factors + noise * factors**2 * (pull**2 - np.diag(precision))) / (freedom + 1)
        step = slopes.T @ pull - u
        now = simulated + slopes @ step + parts["weather"] @ pull
        expected = np.maximum(now + lasting @ pull, -bills.generation)
        scale = bills.scale((expected + scale.expected) / 2)
        u = u + step / max(1, np.abs(slopes @ step / scale.use).max() / _MAX_STEP)
        simulated, slopes = simulate(u)
    return Pilot(bills, simulated, simulated - slopes @ u, slopes, now, scale)


def _surrogate(bills: Bills) -> tuple[Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]], int]:
    """A function from r standard normal scores to the simulator's bills and their slopes; and r."""
    runs, use = (bills.runs + bills.generation).clip(0), bills.use + bills.generation
    typical = runs.mean(axis=0)
    floor = _LOG_FLOOR * (typical.mean() or np.abs(use).mean())
    logs = np.log(runs + floor)
    centre = logs.mean(axis=0)
    _, spreads, axes = np.linalg.svd((logs - centre) / np.sqrt(len(runs)), full_matrices=False)
    loadings = (spreads[:, None] * axes)[:COMPONENTS].T
    # The level is taken where use is high, and as a median, so that no wrong bill can move it far.
    main = np.argsort(-typical)[: max(3, (typical >= typical.mean()).sum())]
    level = np.median((use[main].clip(0) + floor) / np.exp(centre[main]))

    def simulate(u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        factor, raised = level * np.exp(LEVEL_SD * u[0]), np.exp(centre + loadings @ u[1:])
        used = factor * (raised - floor)
        return used - bills.generation, np.column_stack([LEVEL_SD * used, factor * raised[:, None] * loadings])

    return simulate, loadings.shape[1] + 1

"""The search for a posterior's modes, from many starts."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import numpy as np
import pymc as pm
from scipy.optimize import OptimizeResult, minimize

from calibration.backend.density import Density
from simulators.jit import one_blas_thread

type LogDensity = Callable[[np.ndarray], tuple[float, np.ndarray]]

STARTS = 12
"""A mode that draws half of the starts is missed once in 4,000 searches."""
MAX_BATCHES, MAX_MODES, MAX_SIZE = 4, 8, 500
MIN_SHARE = 0.001
"""A mode with less of the mass than this cannot move a 90% interval."""
MAX_DIP = 1.5
"""Chains cross by themselves where the log density between two modes falls no further below the lower one."""

_REACH = 2.5  # of the starts around the initial point: 2.5 sd of a parameter's prior, and a factor of 12 in a scale
_STIFF, _MAX_STIFF = 6, 12  # a narrow axis has this many times the median curvature; and how many are looked at
_MIN_BEND = 0.5  # in sds of the narrow axis: a ridge that moves less is as good as straight
_MAX_RELATIVES = 3
_SEARCH = {"maxfun": 1000, "maxcor": 30}  # a long memory halves the steps of L-BFGS among many lengths


@dataclass(eq=False)
class Mode:
    """A maximum of the log density, with the normal distribution that matches it there.

    Attributes:
        position: Where it is.
        height: The log density there.
        curvatures: The eigenvalues of minus the Hessian, all positive.
        axes: Their eigenvectors, as columns.
        found: How many starts led to it.
    """

    position: np.ndarray
    height: float
    curvatures: np.ndarray
    axes: np.ndarray
    found: int = 1

    @property
    def log_mass(self) -> float:
        """By Laplace's approximation, up to a constant."""
        return self.height - 0.5 * float(np.log(self.curvatures).sum())

    def power(self, exponent: float) -> np.ndarray:
        """A power of minus the Hessian: 1 is the precision, and −½ the symmetric root of the covariance."""
        return (self.axes * self.curvatures**exponent) @ self.axes.T

    def across(self, way: np.ndarray) -> np.ndarray:
        """The covariance, given the position along a direction."""
        return self.power(-1) - np.outer(way, way) / (way @ self.power(1) @ way)


class Search(NamedTuple):
    """The separate modes that hold any mass to speak of, heaviest first, and whether they seem to be all there are.

    There are none where the density has no maximum, as in a funnel, or has too many variables for a search.
    """

    modes: list[Mode]
    complete: bool


def optimise(model: pm.Model, lengths: Collection[str] = ()) -> dict[str, np.ndarray]:
    """The free and deterministic variables at the mode of the density that NUTS sees (Jacobians included).

    Args:
        model: Any PyMC model with continuous free variables.
        lengths: Free variables that set a kernel's lengths. From long lengths a search can end in a mode that takes
            all detail for noise, so a second search starts with these e² times shorter, and the better is kept.
    """
    density = Density(model)
    shorter = density.start.copy()
    for name in lengths:
        shorter[density.places[model.rvs_to_values[model[name]].name]] -= 2
    with one_blas_thread():
        ends = [climb(density, start) for start in [density.start, shorter][: 1 + bool(lengths)]]
    best = max(ends, key=lambda end: density(end)[0])
    return {name: values[0] for name, values in density.variables(best[None]).items()}


def climb(density: LogDensity, start: np.ndarray, known: Collection[Mode] = ()) -> np.ndarray:
    """Where L-BFGS ends from `start`. It stops early on the top of a mode that is already known."""
    worst = abs(density(start)[0]) + 1e3  # finite, so that the line search steps back from a rejected point

    def descend(position: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = density(position)
        return (-value if np.isfinite(value) else worst), -gradient

    def stop_if_known(intermediate_result: OptimizeResult) -> None:
        if any(_is_on(mode, intermediate_result.x, -intermediate_result.fun) for mode in known):
            raise StopIteration

    return minimize(descend, start, jac=True, method="L-BFGS-B", callback=stop_if_known, options=_SEARCH).x


def _is_on(mode: Mode, position: np.ndarray, height: float) -> bool:
    """Whether a point lies within one standard deviation of the mode, and no higher."""
    return -0.01 < mode.height - height < 1 and mode.curvatures @ ((position - mode.position) @ mode.axes) ** 2 < 1


def find_modes(density: Density, rng: np.random.Generator, starts: int = STARTS) -> Search:
    """Climb from batches of starts, for as long as a mode that matters has been reached from one start only."""
    if density.size > MAX_SIZE:
        return Search([], True)
    modes: list[Mode] = []

    def climb_from(start: np.ndarray) -> None:
        if np.isfinite(density(start)[0]):
            end = climb(density, start, modes)
            height = density(end)[0]
            if known := next((mode for mode in modes if _is_on(mode, end, height)), None):
                known.found += 1
            elif mode := _mode_at(density, end):
                modes.append(mode)

    every_start, probed = _starts(density, rng, modes), list[Mode]()
    for _ in range(MAX_BATCHES):
        for start in islice(every_start, starts):
            climb_from(start)
        while starts > 1 and len(probed) < MAX_MODES and (fresh := [m for m in _weighty(modes) if m not in probed]):
            probed.append(fresh[0])
            for start in _relatives(density, fresh[0], modes):
                climb_from(start)
        separate = _separate(density, modes)
        if not (rare := sum(mode.found == 1 for mode in separate)) or starts == 1:
            break
    return Search(separate[:MAX_MODES], rare <= 1 and len(separate) <= MAX_MODES)


def _weighty(modes: list[Mode]) -> list[Mode]:
    """Those that matter, heaviest first."""
    ordered = sorted(modes, key=lambda mode: -mode.log_mass)
    return [mode for mode in ordered if mode.log_mass >= ordered[0].log_mass + np.log(MIN_SHARE)]


def _relatives(density: Density, mode: Mode, others: list[Mode]) -> list[np.ndarray]:
    """Starts that differ from a mode in one coordinate or variable, which is mirrored or taken from another mode.

    A fresh start can find θ's other solution, yet end there with poor hyperparameters and so look negligible. Of these
    starts, the few are kept that lie much higher than the mode's normal approximation expects.
    """
    parts = [*range(density.size), *(index.ravel() for index in density.places.values() if index.size > 1)]
    sources = [2 * density.start - mode.position, *(other.position for other in others if other is not mode)]
    found = []
    for part in parts:
        shares = []
        for source in sources:
            start = mode.position.copy()
            start[part] = source[part]
            if (expected := 0.5 * mode.curvatures @ ((start - mode.position) @ mode.axes) ** 2) > 8:
                shares.append(((mode.height - density(start)[0]) / expected, start))
        found += sorted(shares, key=lambda pair: pair[0])[:1]
    return [start for share, start in sorted(found, key=lambda pair: pair[0])[:_MAX_RELATIVES] if share < 0.25]


def _starts(density: Density, rng: np.random.Generator, found: list[Mode]) -> Iterator[np.ndarray]:
    """The initial point, and then by turns a draw from the priors and a pair on opposite sides of the initial point.

    Among them is the mirror image of the newest mode found, since a sign is often what the data cannot tell.
    """
    yield density.start
    drawn, mirrored = density.prior_positions(rng), 0
    while True:
        step = rng.uniform(-_REACH, _REACH, density.size)
        yield from (density.start + step, density.start - step)
        if len(found) > mirrored:
            mirrored = len(found)
            yield 2 * density.start - found[-1].position
        yield next(drawn, density.start + 10 * step)  # an improper prior has no scale, so look further afield


def _mode_at(density: LogDensity, position: np.ndarray) -> Mode | None:
    """The mode at the end of a search, or None if that is no maximum."""
    height, gradient = density(position)
    hessian = np.array([gradient - density(position + step)[1] for step in 1e-4 * np.eye(len(position))]) / 1e-4
    curvatures, axes = np.linalg.eigh((hessian + hessian.T) / 2)
    if curvatures.min() <= 0 or (gradient @ axes) ** 2 @ (1 / curvatures) > 1:
        return None
    # Where the top is flatter than the flanks, the Hessian overstates the width. Go by the fall on either side.
    for index, axis in enumerate(axes.T):
        for _ in range(20):
            step = axis / np.sqrt(curvatures[index])
            if height - max(density(position + step)[0], density(position - step)[0]) < 1:
                break
            curvatures[index] *= 2
    return Mode(position, height, curvatures, axes)


def _separate(density: LogDensity, modes: list[Mode]) -> list[Mode]:
    """The modes that matter, without those that chains reach with ease from a heavier one."""
    kept: list[Mode] = []
    for mode in _weighty(modes):
        for place, other in enumerate(kept):
            way = mode.position - other.position
            across = other.across(way)
            path = (_ridge(density, other.position + share * way, across)[0] for share in np.linspace(0, 1, 14)[1:-1])
            if all(height > min(mode.height, other.height) - MAX_DIP for height in path):
                kept[place] = replace(other, found=other.found + mode.found)
                break
        else:
            kept.append(mode)
    return kept


def _ridge(density: LogDensity, position: np.ndarray, across: np.ndarray) -> tuple[float, np.ndarray]:
    """The height and place of the ridge near a point, by a few Newton steps within the covariance `across`."""
    (height, gradient), length = density(position), 1.0
    for _ in range(8):
        step = across @ gradient
        if length * step @ gradient < 0.2:
            break
        trial = position + length * step
        if (found := density(trial))[0] > height:
            position, (height, gradient) = trial, found
        else:
            length /= 3
    return height, position


def reaches(density: LogDensity, mode: Mode, scores: float) -> np.ndarray:
    """How far each coordinate goes until it is as unlikely as a normal variable is at `scores`.

    The other coordinates follow the ridge. The result has a row for below and one for above, in sds at the mode.
    """
    covariance, found = mode.power(-1), np.empty((2, len(mode.position)))
    for index, column in enumerate(covariance):
        way = column / np.sqrt(column[index])
        across = covariance - np.outer(way, way)
        for side, sign in enumerate((-1, 1)):
            position, distances, falls = mode.position, [0.0], [0.0]
            while falls[-1] < scores and len(falls) < 8:
                step = max(scores, 0.5 * distances[-1])
                height, position = _ridge(density, position + sign * step * way, across)
                distances.append(distances[-1] + step)
                falls.append(np.sqrt(2 * np.clip(mode.height - height, 0, 1e3)))
            found[side, index] = np.interp(scores, falls[-2:], distances[-2:]) if falls[-1] >= scores else distances[-1]
    return found


def bends(density: LogDensity, mode: Mode) -> list[tuple[np.ndarray, np.ndarray]]:
    """The narrow axes along which the ridge curves away, each with Q: at Δ from the mode, it has moved by ½ΔᵀQΔ.

    Bills fix a year's total far more tightly than any parameter, so the posterior is a thin, curved sheet. Q acts on
    the wide axes alone, and is found from how the sheet tilts one sd to either side of the mode along each of them.
    """
    stiff = mode.curvatures > _STIFF * np.median(mode.curvatures)
    if not 0 < stiff.sum() <= 3 * _MAX_STIFF:  # the others would keep the steps as short as before
        return []
    stiff &= mode.curvatures >= np.sort(mode.curvatures)[-_MAX_STIFF:][0]
    narrow, wide = ((mode.axes / np.sqrt(mode.curvatures))[:, chosen] for chosen in (stiff, ~stiff))  # one sd each

    def tilt(position: np.ndarray) -> np.ndarray:
        gradient = density(position)[1]
        pulls = np.array([gradient - density(position + 1e-3 * axis)[1] for axis in narrow.T]) / 1e-3
        across = pulls @ narrow
        is_ridge = np.linalg.eigvalsh(across + across.T).min() > 0.1
        return -np.linalg.solve(across, pulls @ wide) if is_ridge else np.zeros((len(across), wide.shape[1]))

    forms = np.stack([tilt(mode.position + axis) - tilt(mode.position - axis) for axis in wide.T], axis=1) / 2
    forms, scores = (forms + forms.mT) / 2, (mode.axes * np.sqrt(mode.curvatures))[:, ~stiff]
    pairs = zip(narrow.T, forms, strict=True)
    return [(axis, scores @ form @ scores.T) for axis, form in pairs if np.linalg.norm(form) > _MIN_BEND]

"""The emulator for long and mixed outputs: a kernel over the runs for each principal component of the outputs.

Its error is measured rather than assumed. The covariance between points of the output is that of the errors with
which each run is predicted from the others, and it grows away from the runs as the roughest component's variance does.
"""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from scipy.optimize import minimize

from calibration.koh.algebra import kernels, likelihood, linalg
from calibration.koh.data import MeterData
from calibration.koh.emulators.base import Emulator, Values
from calibration.koh.emulators.kernel import among
from calibration.koh.prediction import spread_over
from calibration.koh.sites import locate
from simulators.errors import InputError

MAX_KERNELS = 8
"""The last kernel serves all the remaining components, so that nothing of the outputs is dropped."""
MIN_SHARE = 1e-6
"""A component with less of the variance than this gets no kernel of its own."""
PILOT_POINTS, MAX_FITTED_POINTS = 120, 400
"""A kernel's modes are searched on the first number of points, and the best is refined on the second."""
_SHARED = 4  # the most columns on which one kernel is fitted
_ROWS = 2_000  # of covariances with the runs, held at once


def fit_basis(data: MeterData) -> MeterData:
    """The meter with the hyperparameters of its kernels, each at its mode given the runs."""
    scores, _, groups = _components(data.y)
    runs = _unit_runs(data)
    found = np.array([_fit_kernel(data, runs, scores[:, group[:_SHARED]]) for group in groups])
    curves = (data.y[spread_over(len(data.y), _SHARED)].T - data.level) / data.spread
    return replace(data, basis_kernels=found, site_kernel=_fit_kernel(data, _unit(data.sites, data.sites), curves))


def _unit(points: np.ndarray, design: np.ndarray) -> np.ndarray:
    """Rows as columns, scaled so that the design runs from −1 to 1."""
    low, high = design.min(axis=0), design.max(axis=0)
    return np.ascontiguousarray(((2 * points - low - high) / (high - low)).T)


def _unit_runs(data: MeterData) -> np.ndarray:
    design = np.hstack([data.theta, data.run_x])
    return _unit(design, design)


def _components(y: np.ndarray) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
    """Scores of unit variance and loadings whose product is `y` less its mean, and the components of each kernel.

    Each point of the output is first scaled by its own spread, so that all count alike.
    """
    spreads = y.std(axis=0)
    spreads = np.where(spreads > 1e-12 * np.abs(y).max(axis=0), spreads, np.inf)
    left, sizes, _ = np.linalg.svd((y - y.mean(axis=0)) / spreads, full_matrices=False)
    if not sizes[0]:
        raise InputError("All the runs give the same outputs, so no parameter has any effect. Check the runs.")
    scores = left[:, sizes > 1e-10 * sizes[0]] * np.sqrt(len(y))
    count = min(MAX_KERNELS, np.count_nonzero(sizes**2 > MIN_SHARE * np.sum(sizes**2)))
    groups = np.split(np.arange(scores.shape[1]), np.arange(1, count))
    return scores, scores.T @ (y - y.mean(axis=0)) / len(y), groups


def _fit_kernel(data: MeterData, points: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The hyperparameters of one kernel over `points`, for independent `columns` of about unit variance."""
    size, apart = len(points), np.arange(columns.shape[1], dtype=float)[None] * 1e3
    centre = np.log([0.3, 1e-5, 1e-12, 1, 0.3, *np.full(size, 2 * np.sqrt(size))])
    widths = np.r_[1, 3, 1, 1, 1, np.ones(size)]
    nothing, observed = np.zeros(0, np.int64), data.without_observations().observation_arrays().values()
    density = likelihood.joint(data.layout)

    def search(start: np.ndarray, count: int) -> tuple[float, np.ndarray]:
        rows = spread_over(len(columns), count)
        arrays = np.ascontiguousarray(points[:, rows]), np.ascontiguousarray(columns[rows]), nothing, apart, nothing

        def descend(logs: np.ndarray) -> tuple[float, np.ndarray]:
            hyper, scores = np.exp(logs), (logs - centre) / widths
            value, gradient = density(np.r_[np.zeros(size), hyper, 1, 1, 1, 1], *arrays, *observed)
            if not np.isfinite(value):
                return 1e12, np.zeros(len(logs))
            return scores @ scores / 2 - value, scores / widths - gradient[size : size + len(logs)] * hyper

        limits = np.column_stack([centre - 7 * widths, centre + 7 * widths])
        found = minimize(descend, start, jac=True, bounds=limits, options={"maxcor": 50, "ftol": 1e-5, "maxfun": 200})
        return found.fun, found.x

    # From long lengths a search can end in a mode that takes all detail for noise, so a second starts from short ones.
    start = centre + 5 * (np.arange(len(centre)) == kernels.NUGGET_RUNS)
    shorter = start - 2 * (np.arange(len(centre)) >= kernels.LENGTHS)
    best = min((search(each, PILOT_POINTS) for each in (start, shorter)), key=lambda found: found[0])[1]
    return np.exp(search(best, MAX_FITTED_POINTS)[1] if len(columns) > PILOT_POINTS else best)


@dataclass(frozen=True, eq=False)
class _Factors:
    """What does not depend on θ or x. The kernels are in the order of their share of the error.

    Attributes:
        hypers: (c, hyperparameters).
        weights: (c, n, m), which turn covariances with the runs into outputs.
        root: (m, m), R with RᵀR = K⁻¹ for the first kernel.
        errors: (m, n), of each run as predicted from the others.
        variances: (m,), of those predictions under the first kernel.
    """

    data: MeterData
    runs: np.ndarray
    hypers: np.ndarray
    weights: np.ndarray
    root: np.ndarray
    errors: np.ndarray
    variances: np.ndarray

    @cached_property
    def site_root(self) -> np.ndarray:
        data = self.data
        return linalg.whitener(among(_unit(data.sites, data.sites), data.site_kernel, data.options), len(data.sites))[0]


@lru_cache(4)
def _factors(data: MeterData) -> _Factors:
    runs, (scores, loadings, groups) = _unit_runs(data), _components(data.y)
    spreads, parts, errors, roughest = data.y.std(axis=0), [], np.zeros(data.y.shape), None
    for hyper, group in zip(data.basis_kernels, groups, strict=True):
        root = linalg.whitener(among(runs, hyper, data.options), len(scores))[0]
        weights, variances = root.T @ (root @ scores[:, group]) @ loadings[group], 1 / (root**2).sum(axis=0)
        errors += (own := weights * variances[:, None])
        parts.append((np.mean((own / np.where(spreads > 0, spreads, 1)) ** 2), hyper, weights.T))
        if parts[-1][0] >= max(part[0] for part in parts):
            roughest = root, variances
    assert roughest is not None
    _, hypers, all_weights = zip(*sorted(parts, key=lambda part: part[0])[::-1], strict=True)
    return _Factors(data, runs, np.array(hypers), np.array(all_weights), roughest[0], errors, roughest[1])


class BasisEmulator(Emulator):
    """η = level(x) + Σ loading(x)·score(θ and the run's inputs). It needs a meter from `fit_basis`."""

    def eta(self, theta: np.ndarray, x: np.ndarray, values: Values | None = None) -> tuple[np.ndarray, np.ndarray]:
        data, (level, at) = self.data, self._at(x)
        settings, group, m = at["settings"], at["group"], len(self.data.y)
        unit, step = (theta - data.centre) / data.half_range, max(1, _ROWS // len(settings))
        mean, unknown = np.tile(level, (len(theta), 1)), np.empty((len(theta), len(settings), len(settings)))
        for block in (slice(start, start + step) for start in range(0, len(theta), step)):
            count = len(unit[block])
            points = np.hstack([unit[block].repeat(len(settings), axis=0), np.tile(settings, (count, 1))])
            for place, (hyper, weights) in enumerate(zip(at["hypers"], at["weights"], strict=True)):
                rows = kernels.rows_with_runs(at["runs"], np.ascontiguousarray(points), hyper, data.options)
                shaped = rows.reshape(count, len(settings), m + 1)
                for setting in range(len(settings)):
                    mean[block, group == setting] += shaped[:, setting, :m] @ weights[group == setting].T
                if place == 0:
                    white = linalg.whiten(at["root"], rows).reshape(count, len(settings), m)
                    unknown[block] = (shaped[..., m:] + shaped[..., m:].mT) / 2 - at["gaps"] - white @ white.mT
        return mean, unknown[:, group[:, None], group] * at["spread"] + at["between"]

    def covariance_over(self, theta: np.ndarray) -> np.ndarray:
        data = self.data
        points = np.pad((theta - data.centre) / data.half_range, ((0, 0), (0, data.run_x.shape[1])))
        return among(points.T, _factors(data).hypers[0], data.options)

    def leave_one_out(self) -> tuple[np.ndarray, np.ndarray]:
        found = _factors(self.data)
        sds = np.sqrt(found.variances)[:, None]
        return self.data.y - found.errors, sds * np.sqrt(np.mean((found.errors / sds) ** 2, axis=0))

    def arrays(self) -> dict[str, np.ndarray]:
        """The data of `likelihood.basis`."""
        level, arrays = self._at(self.data.x)
        return arrays | self.data.observation_arrays(level)

    def _at(self, x: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """The mean of the runs at the k rows of x, and the rest of what predicts there.

        That is the g distinct `settings` of the runs' inputs, with each row's `group`; `gaps` (g, g), by which their
        covariance falls short of the mean of their variances, whatever θ is; the error's `spread` (k, k) for a unit
        of the first kernel's variance; and the covariance (k, k) of interpolating `between` the sites.
        """
        data, found, p = self.data, _factors(self.data), self.data.sites.shape[1]
        own = x[:, p : len(data.simulator_inputs)]
        settings, group = np.unique(_unit(own, data.run_x).T, axis=0, return_inverse=True)
        prior = among(
            np.vstack([np.zeros((len(data.parameters), len(settings))), settings.T]), found.hypers[0], data.options
        )
        mixing, between = self._interpolation(data.on_sites(x))
        standard = (found.errors / np.sqrt(found.variances)[:, None]) @ mixing.T
        arrays = {
            "runs": found.runs,
            "hypers": found.hypers,
            "settings": settings,
            "group": group.ravel().astype(np.int64),
            "weights": mixing @ found.weights,
            "root": found.root,
            "gaps": np.add.outer(np.diag(prior), np.diag(prior)) / 2 - prior,
            "spread": standard.T @ standard / len(standard),
            "between": between,
        }
        level = data.level + mixing @ (data.y.mean(axis=0) - data.level)
        return level, {name: np.ascontiguousarray(array) for name, array in arrays.items()}

    def _interpolation(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The weights (k, n) that carry a run's outputs from the sites to x, and the covariance of their error."""
        data, n = self.data, len(self.data.sites)
        sites, place = locate(x, data.sites)
        mixing, covariance = np.zeros((len(x), n)), np.zeros((len(x), len(x)))
        mixing[place < n, place[place < n]] = 1
        if len(new := np.flatnonzero(place >= n)):
            points, root, at = _unit(sites, data.sites), _factors(data).site_root, place[new] - n
            known, others = np.ascontiguousarray(points[:, :n]), np.ascontiguousarray(points[:, n:].T)
            white = kernels.rows_with_runs(known, others, data.site_kernel, data.options)[:, :n] @ root.T
            unknown = among(points[:, n:], data.site_kernel, data.options) - white @ white.T
            mixing[new], covariance[np.ix_(new, new)] = (white @ root)[at], data.spread**2 * unknown[np.ix_(at, at)]
        return mixing, covariance

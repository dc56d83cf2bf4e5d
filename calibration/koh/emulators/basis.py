"""The emulator for long and mixed outputs: a kernel over the runs for each principal component of the outputs.

Its error is measured rather than assumed. The covariance between points of the output is that of the errors with
which each run is predicted from the others. A share of it grows away from the runs as one kernel's variance does.
"""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from calibration.koh.algebra import kernels, linalg
from calibration.koh.data import MeterData
from calibration.koh.emulators.base import Emulator, Values
from calibration.koh.emulators.kernel import among, lognormal_mode
from calibration.koh.prediction import spread_over
from calibration.koh.sites import locate
from simulators.errors import InputError

MAX_KERNELS = 6
"""The last kernel serves all the remaining components, so that nothing of the outputs is dropped."""
MIN_SHARE = 1e-6
"""A component with less of the variance than this gets no kernel of its own."""
PILOT_POINTS, MAX_FITTED_POINTS = 150, 300
"""A kernel's modes are searched on the first number of points, and the best is refined on the second."""
CENTRES, RUNS_A_CENTRE = 200, 5
"""A step of a chain pays for each run on which a kernel is centred. With more runs than that, some are only fitted."""
FOLDS = 4
"""With few runs, a kernel fits their very errors. So each run is predicted by kernels that were fitted without it."""
_SHARED = 4  # the most columns on which one kernel is fitted
_ROWS = 2_000  # of covariances with the runs, held at once


def fit_basis(data: MeterData) -> MeterData:
    """The meter with the hyperparameters of its kernels, each at its mode given the runs."""
    scores, _, groups = _components(data.y)
    runs = _unit_runs(data)
    found = np.array([_fit_kernel(data, runs, scores[:, group[:_SHARED]]) for group in groups])
    folds = np.zeros((0, *found.shape))
    if len(scores) <= PILOT_POINTS:
        pairs, rests = list(zip(groups, found, strict=True)), (_fold(len(scores)) != fold for fold in range(FOLDS))
        folds = np.array(
            [
                [_fit_kernel(data, runs[:, rest], scores[rest][:, group[:_SHARED]], start) for group, start in pairs]
                for rest in rests
            ]
        )
    curves = (data.y[spread_over(len(data.y), _SHARED)].T - data.level) / data.spread
    return replace(
        data,
        basis_kernels=found,
        fold_kernels=folds,
        site_kernel=_fit_kernel(data, _unit(data.sites, data.sites), curves),
    )


def _fold(count: int) -> np.ndarray:
    return np.arange(count) % FOLDS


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
    count = min(MAX_KERNELS, int(np.count_nonzero(sizes**2 > MIN_SHARE * np.sum(sizes**2))))
    groups = np.split(np.arange(scores.shape[1]), np.arange(1, count))
    return scores, scores.T @ (y - y.mean(axis=0)) / len(y), groups


def _fit_kernel(
    data: MeterData, points: np.ndarray, columns: np.ndarray, start: np.ndarray | None = None
) -> np.ndarray:
    """The hyperparameters of one kernel over `points`, for independent `columns` of about unit variance."""
    size, apart = len(points), np.arange(columns.shape[1], dtype=float)[None] * 1e3
    centre = np.log([0.3, 1e-3, 1e-12, 1, 0.3, *np.full(size, 2 * np.sqrt(size)), 1])
    widths = np.r_[1, 4, 1, 1, 1, np.ones(size + 1)]
    nothing = np.zeros(0, np.int64)

    def search(starts: list[np.ndarray], count: int) -> np.ndarray:
        rows = spread_over(len(columns), count)
        arrays = np.ascontiguousarray(points[:, rows]), np.ascontiguousarray(columns[rows]), nothing, apart, nothing
        return lognormal_mode(data, arrays, centre, widths, starts)

    if start is not None:
        return np.exp(search([np.log(start)], PILOT_POINTS))
    # One search starts out taking detail for noise, and the other for a quick variation.
    places = np.arange(len(centre))
    best = search(
        [centre + 4 * (places == kernels.NUGGET_RUNS), centre - 1.5 * (places >= kernels.LENGTHS)], PILOT_POINTS
    )
    return np.exp(search([best], MAX_FITTED_POINTS) if len(columns) > PILOT_POINTS else best)


@dataclass(frozen=True, eq=False)
class _Factors:
    """What does not depend on θ or x. The first kernel is that whose variance best explains the errors.

    Attributes:
        runs: (dimensions, centres), those on which the kernels are centred.
        hypers: (c, hyperparameters).
        weights: (c, n, centres), which turn covariances with those runs into outputs.
        root: R with RᵀR = K⁻¹, for the first kernel over those runs.
        errors: (m, n), of each run as predicted from the others.
        variances: (m,), of each run under the first kernel, given the other centres.
        growing: (n,), by which that variance is multiplied in each site's, and
        constant: (n,), what is added to it.
    """

    data: MeterData
    runs: np.ndarray
    hypers: np.ndarray
    weights: np.ndarray
    root: np.ndarray
    errors: np.ndarray
    variances: np.ndarray
    growing: np.ndarray
    constant: np.ndarray

    @property
    def sds(self) -> np.ndarray:
        """(m, n), that `errors` are expected to have."""
        return np.sqrt(np.outer(self.variances, self.growing) + self.constant)

    @cached_property
    def site_root(self) -> np.ndarray:
        data = self.data
        return linalg.whitener(among(_unit(data.sites, data.sites), data.site_kernel, data.options), len(data.sites))[0]


@lru_cache(4)
def _factors(data: MeterData) -> _Factors:
    runs, (scores, loadings, groups) = _unit_runs(data), _components(data.y)
    first = spread_over(len(scores), max(CENTRES, len(scores) // RUNS_A_CENTRE))
    weights, shapes, errors = [], [], np.zeros(data.y.shape)
    centres, points = np.ascontiguousarray(runs[:, first]), np.ascontiguousarray(runs.T)
    for place, (hyper, group) in enumerate(zip(data.basis_kernels, groups, strict=True)):
        root = linalg.whitener(among(centres, hyper, data.options), len(first))[0]
        rows = kernels.rows_with_runs(centres, points, hyper, data.options)
        variances = rows[:, -1] - (linalg.whiten(root, rows) ** 2).sum(axis=1)
        variances[first] = 1 / (root**2).sum(axis=0)
        shapes.append((root, variances.clip(variances[first].min() / 100)))
        if len(first) == len(scores):
            coefficients = root.T @ (root @ scores[:, group])
            missed = coefficients * variances[:, None]
            for fold, hypers in enumerate(data.fold_kernels):
                other, out = (
                    linalg.whitener(among(centres, hypers[place], data.options), len(first))[0],
                    _fold(len(first)) == fold,
                )
                missed[out] = (other.T @ (other @ scores[:, group]) / (other**2).sum(axis=0)[:, None])[out]
        else:
            coefficients, missed = _regress(rows, first, scores[:, group])
        weights.append((coefficients @ loadings[group]).T)
        errors += missed @ loadings[group]

    splits = [_split_variance(errors, variances) for _, variances in shapes]
    best = int(np.argmin([misfit for misfit, _, _ in splits]))
    kept, (root, variances) = np.roll(np.arange(len(groups)), -best), shapes[best]
    hypers = data.basis_kernels[kept]
    return _Factors(data, centres, hypers, np.array(weights)[kept], root, errors, variances, *splits[best][1:])


def _regress(rows: np.ndarray, centres: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weights of the kernel at the centres that fit the scores of all the runs, and each run's error if left out.

    This is the subset of regressors. What the centres cannot express counts as noise.
    """
    sizes, axes = np.linalg.eigh(rows[centres, :-1])
    inverse_root = axes[:, sizes > 1e-13 * sizes[-1]] / np.sqrt(sizes[sizes > 1e-13 * sizes[-1]])
    features = rows[:, :-1] @ inverse_root
    noise = max(np.mean(rows[:, -1] - (features**2).sum(axis=1)), 1e-12 * sizes[-1])
    gain = np.linalg.solve(features.T @ features + noise * np.eye(features.shape[1]), features.T)
    leverage, coefficients = np.einsum("ij,ji->i", features, gain), gain @ scores
    return inverse_root @ coefficients, (scores - features @ coefficients) / (1 - leverage)[:, None]


def _split_variance(errors: np.ndarray, variances: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """The likeliest a and b for each column of errors whose variances are a·`variances` + b, after their misfit."""
    shares = np.linspace(0, 1, 11)
    shapes = shares[:, None] * variances / variances.mean() + 1 - shares[:, None]
    sizes = (1 / shapes) @ errors**2 / len(errors)
    misfits = np.log(shapes).mean(axis=1)[:, None] + np.log(sizes.clip(1e-300))
    best, columns = misfits.argmin(axis=0), np.arange(errors.shape[1])
    share, size = shares[best], sizes[best, columns]
    return misfits[best, columns][size > 0].sum(), share * size / variances.mean(), (1 - share) * size


class BasisEmulator(Emulator):
    """η = level(x) + Σ loading(x)·score(θ and the run's inputs). It needs a meter from `fit_basis`."""

    def eta(self, theta: np.ndarray, x: np.ndarray, values: Values | None = None) -> tuple[np.ndarray, np.ndarray]:
        data, (level, at) = self.data, self._at(x)
        settings, group, m = at["settings"], at["group"], len(at["root"])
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
                    white = linalg.whiten(at["root"], rows).reshape(count, len(settings), -1)
                    unknown[block] = (shaped[..., m:] + shaped[..., m:].mT) / 2 - at["gaps"] - white @ white.mT
        return mean, unknown[:, group[:, None], group] * at["spread"] + at["between"]

    def covariance_over(self, theta: np.ndarray) -> np.ndarray:
        data = self.data
        points = np.pad((theta - data.centre) / data.half_range, ((0, 0), (0, data.run_x.shape[1])))
        return among(points.T, _factors(data).hypers[0], data.options)

    def leave_one_out(self) -> tuple[np.ndarray, np.ndarray]:
        found = _factors(self.data)
        return self.data.y - found.errors, found.sds

    def arrays(self) -> dict[str, np.ndarray]:
        """The data of `likelihood.basis`."""
        level, arrays = self._at(self.data.x)
        return arrays | self.data.observation_arrays(level)

    def _at(self, x: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """The mean of the runs at the k rows of x, and the rest of what predicts there.

        That is the g distinct `settings` of the runs' inputs, with each row's `group`; `gaps` (g, g), by which their
        covariance falls short of the mean of their variances, whatever θ is; the error's `spread` (k, k) for a unit
        of the first kernel's variance; and the covariance (k, k) that is there `between` the rows whatever θ is, which
        includes the error of interpolating from the sites.
        """
        data, found, p = self.data, _factors(self.data), self.data.sites.shape[1]
        own = x[:, p : len(data.simulator_inputs)]
        settings, group = np.unique(_unit(own, data.run_x).T, axis=0, return_inverse=True)
        prior = among(
            np.vstack([np.zeros((len(data.parameters), len(settings))), settings.T]), found.hypers[0], data.options
        )
        mixing, between = self._interpolation(data.on_sites(x))
        standard = found.errors / found.sds.clip(1e-300) / np.sqrt(len(found.errors))
        growing, constant = (standard * np.sqrt(each) @ mixing.T for each in (found.growing, found.constant))
        arrays = {
            "runs": found.runs,
            "hypers": found.hypers,
            "settings": settings,
            "group": group.ravel().astype(np.int64),
            "weights": mixing @ found.weights,
            "root": found.root,
            "gaps": np.add.outer(np.diag(prior), np.diag(prior)) / 2 - prior,
            "spread": growing.T @ growing,
            "between": constant.T @ constant + between,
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

"""Coordinates in which the posterior is nearly one standard normal, however many separate modes it has.

Each mode k maps a position u to xₖ(u): it correlates u as the Hessian says, stretches each coordinate's long tails,
scales and shifts the result, and bends it along the ridge.

Let rₖ(x) be mode k's share, at x, of the sum of the modes' normal approximations. Chains sample
Σₖ rₖ(xₖ)·p(xₖ)·|∂xₖ/∂u|, in which the modes lie over one another, and each draw then picks its k in proportion to the
terms. The xₖ so picked follow p exactly, however rough the approximations are, since the shares add up to 1.
"""

import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numba import carray
from scipy import special

from calibration.backend.entry import REJECTED, SIGNATURE, Entry, call, pointer
from calibration.backend.simd import WIDTH, fill, fma, load, store
from calibration.sampling.modes import Mode, bends, reaches
from simulators.jit import c_function, jit

# A tail's slope changes around the score _KNEE, so as to be right at the score _TAIL.
_KNEE, _SHARPNESS, _TAIL = 1.2, 3.0, 2.5
_SCALES = (1, 0.65, 0.3, 0)  # the sizes tried for a bend
_POINTS, _SPREAD = 64, 1.2  # the misfit is measured at so many normal points, with this sd


class Overlay:
    """The overlaid density of `inner`, as an `entry`. `extents` stands for what `reaches` finds at a single mode.

    Attributes:
        longest_tail: The most by which any coordinate's tail is stretched, beside its centre.
    """

    def __init__(self, inner: Entry, modes: Sequence[Mode], extents: np.ndarray | None = None) -> None:
        shapes, matrices = [], []
        for mode in modes:
            covariance = mode.power(-1)
            sd = np.sqrt(np.diag(covariance))
            values, axes = np.linalg.eigh(covariance / np.outer(sd, sd))
            reached = reaches(inner, mode, _TAIL) if extents is None else extents
            tails = np.maximum(reached - _TAIL, 0) / (_TAIL - _KNEE)
            shapes.append([mode.position, sd, *np.where(tails > 0.1, tails, 0)])
            matrices.append([axes * np.sqrt(values.clip(1e-16)) @ axes.T, mode.power(1)])
        constants = np.array([[m.height, m.log_mass - m.height] for m in modes])
        self._count, self.longest_tail = len(modes), 1 + float(np.array(shapes)[:, 2:].max())
        found = [bends(inner, mode) for mode in modes]
        curves = np.zeros((len(modes), max(map(len, found)), len(sd) + 1, len(sd)))
        for own, pairs in zip(curves, found, strict=True):
            for curve, (axis, form) in zip(own, pairs, strict=False):
                curve[:-1], curve[-1] = form, axis
        self._parts = inner, np.array(shapes), np.array(matrices), constants, curves
        self.entry = Entry(c_function(_evaluate, SIGNATURE), *self._parts, np.empty((0, 0)))
        for axis in filter(np.any, curves.reshape(-1, len(sd) + 1, len(sd))[:, -1]):
            self._scale_bend(axis)

    @classmethod
    def of_draws(cls, inner: Entry, draws: np.ndarray) -> Self:
        """From draws (..., size) around one mode, which show a skewed posterior's shape better than its peak does."""
        rows = draws.reshape(-1, draws.shape[-1])
        low, below, centre, above, high = np.quantile(rows, special.ndtr([-_TAIL, -1, 0, 1, _TAIL]), axis=0)
        scores, sd = special.ndtri((rows.argsort(axis=0).argsort(axis=0) + 0.5) / len(rows)), (above - below) / 2
        sd = np.maximum(sd, 1e-12 * (1 + np.abs(centre)))  # a chain may have stuck
        variances, axes = np.linalg.eigh(np.corrcoef(scores, rowvar=False) * np.outer(sd, sd))
        mode = Mode(centre, inner(centre)[0], 1 / variances.clip(1e-16 * variances[-1]), axes)
        return cls(inner, [mode], np.abs([low - centre, high - centre]) / sd)

    def _misfit(self) -> float:
        """The mean square by which the gradient differs from a standard normal's, at fixed points about the centre."""
        points = _SPREAD * np.random.default_rng(0).standard_normal((_POINTS, self._parts[1].shape[-1]))
        return float(np.mean([(self.entry(point)[1] + point) ** 2 for point in points]))

    def _scale_bend(self, axis: np.ndarray) -> None:
        """Shrink a bend's axis, in place, to the size of least misfit.

        A bend is measured at the mode. Further out a ridge may straighten, and following the bend then does harm.
        """

        def misfit(trial: np.ndarray) -> float:
            axis[:] = trial
            return self._misfit()

        axis[:] = min(np.outer(_SCALES, axis), key=misfit)

    def restore(self, positions: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draws from the inner density, for draws (..., size) from the overlaid one."""
        rows = positions.reshape(-1, positions.shape[-1])
        report, restored = np.empty((self._count, rows.shape[1] + 1)), np.empty_like(rows)
        entry = Entry(self.entry.function, *self._parts, report)
        for row, noise in enumerate(rng.gumbel(size=(len(rows), self._count))):
            entry(rows[row])
            restored[row] = report[(report[:, -1] + noise).argmax(), :-1]
        return restored.reshape(positions.shape)


@jit
def _multiply(matrices: np.ndarray, first: int, work: np.ndarray, source: int, target: int) -> float:
    """Write one row of `work`, times the symmetric matrix that starts at row `first`, to another. Returns vᵀMv."""
    size, square = matrices.shape[1], 0.0
    for i in range(0, size, WIDTH):
        sums = fill(0.0)
        for j in range(size):
            sums = fma(work[source, j], load(matrices, first + j, i), sums)
        store(work, target, i, sums)
    for i in range(size):
        square += work[source, i] * work[target, i]
    return square


def _evaluate(size: int, position: Any, gradient: Any, value: Any, address: Any) -> int:
    """An entry. If the last array of its table has rows, each receives a mode's xₖ and the log of its term."""
    table = carray(address, 22, np.int64)
    count, n = table[3], table[5]
    shapes = carray(pointer(table[2]), (4 * count, n), np.float64)  # the centre, the sd and the two tails
    matrices = carray(pointer(table[6]), (2 * count * n, n), np.float64)  # symmetric: the root and the precision
    constants = carray(pointer(table[11]), (count, 2), np.float64)  # the height, and log |L|
    bent = table[16]
    curves = carray(pointer(table[14]), (count * bent * (n + 1), n), np.float64)  # Q, and then the axis
    report = carray(pointer(table[19]), (table[20], table[21]), np.float64)
    work = np.empty((count + 7 + bent, max(n, count)))
    # Its rows: each normal's slope at xₖ; xₖ; ∇log p; ∂x/∂y and ∂log|∂x/∂y|/∂y; each normal's log; a vector on its
    # way into a product; log p; and each QΔ.
    x, slope, rate, bend, shares, vector, inner = (
        count,
        count + 1,
        count + 2,
        count + 3,
        count + 4,
        count + 5,
        count + 6,
    )
    start, width = np.int64(work.ctypes.data), 8 * work.shape[1]
    total = -np.inf
    for i in range(n):
        gradient[i] = 0.0

    for k in range(count):
        for i in range(n):
            work[vector, i] = position[i]
        _multiply(matrices, 2 * k * n, work, vector, x)
        volume = 1.0
        for i in range(n):
            y = work[x, i]
            moved, first, second = y, 1.0, 0.0
            for side in range(2):
                tail, sign = shapes[4 * k + 2 + side, i], 2 * side - 1
                if tail:
                    past = _SHARPNESS * (sign * y - _KNEE)
                    small = math.exp(-abs(past))
                    logistic = (1.0 if past > 0 else small) / (1 + small)
                    moved += sign * tail * (max(past, 0.0) + math.log1p(small)) / _SHARPNESS
                    first += tail * logistic
                    second += sign * tail * _SHARPNESS * logistic * (1 - logistic)
            volume *= first
            work[vector, i] = shapes[4 * k + 1, i] * moved
            work[x, i] = shapes[4 * k, i] + work[vector, i]
            work[rate, i], work[bend, i] = shapes[4 * k + 1, i] * first, second / first
        for b in range(bent):
            first_row = (k * bent + b) * (n + 1)
            square = _multiply(curves, first_row, work, vector, inner + 1 + b)
            for i in range(n):  # no Q sees this shift, so it keeps volumes
                work[x, i] += 0.5 * square * curves[first_row + n, i]
        status = REJECTED
        if count > 1 or not len(report):  # one mode's report needs no terms
            status = call(table[0], n, start + x * width, start + slope * width, start + inner * width, table[1])
        term = -np.inf if status else work[inner, 0] + constants[k, 1] + math.log(volume)
        if count > 1 and not status:
            highest, together = -np.inf, 0.0
            for m in range(count):
                for i in range(n):
                    work[vector, i] = work[x, i] - shapes[4 * m, i]
                work[shares, m] = constants[m, 0] - 0.5 * _multiply(matrices, (2 * m + 1) * n, work, vector, m)
                highest = max(highest, work[shares, m])
            for m in range(count):
                together += math.exp(work[shares, m] - highest)
            term += work[shares, k] - highest - math.log(together)
            for m in range(count):
                weight = math.exp(work[shares, m] - highest) / together - (m == k)
                for i in range(n):
                    work[slope, i] += weight * work[m, i]
        if len(report):
            for i in range(n):
                report[k, i] = work[x, i]
            report[k, n] = term
        if term > -np.inf:
            summed = max(total, term) + math.log1p(math.exp(-abs(total - term)))
            earlier, weight, total = math.exp(total - summed), math.exp(term - summed), summed
            for b in range(bent):
                along = 0.0
                for i in range(n):
                    along += work[slope, i] * curves[(k * bent + b) * (n + 1) + n, i]
                for i in range(n):
                    work[slope, i] += along * work[inner + 1 + b, i]
            for i in range(n):
                work[vector, i] = work[slope, i] * work[rate, i] + work[bend, i]
            _multiply(matrices, 2 * k * n, work, vector, slope)
            for i in range(n):
                gradient[i] = earlier * gradient[i] + weight * work[slope, i]
    value[0] = total
    return 0 if math.isfinite(total) else REJECTED

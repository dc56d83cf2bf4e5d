"""Products and factors in vector lanes, for matrices on which OpenBLAS would spend longer preparing than computing.

It prepares them under a lock that all chains share, so these also let small fits use a second core.
"""

import numpy as np

from calibration.backend.simd import WIDTH, fill, fma, load, store, total
from simulators.jit import jit


@jit
def product(a: np.ndarray, b: np.ndarray, flip_a: bool, triangles: bool, out: np.ndarray) -> None:
    """Write a b or aᵀ b to `out`, four rows at a time. Past the last row, that one is done again.

    `triangles` says that this is aᵀ b with both lower triangular, whose zeros are then skipped.
    """
    rows, columns = out.shape
    down, along = (np.uintp(1), np.uintp(a.shape[1])) if flip_a else (np.uintp(a.shape[1]), np.uintp(1))
    elements = a.flat
    for i in range(0, rows, 4):
        i1, i2, i3 = min(i + 1, rows - 1), min(i + 2, rows - 1), min(i + 3, rows - 1)
        a0, a1, a2, a3 = np.uintp(i) * down, np.uintp(i1) * down, np.uintp(i2) * down, np.uintp(i3) * down
        for j in range(0, columns, WIDTH):
            s0 = s1 = s2 = s3 = fill(0.0)
            for k in range(max(i, j) if triangles else 0, len(b)):
                line, at = load(b, k, j), np.uintp(k) * along
                s0, s1 = fma(elements[a0 + at], line, s0), fma(elements[a1 + at], line, s1)
                s2, s3 = fma(elements[a2 + at], line, s2), fma(elements[a3 + at], line, s3)
            store(out, i, j, s0)
            store(out, i1, j, s1)
            store(out, i2, j, s2)
            store(out, i3, j, s3)


@jit
def transpose(matrix: np.ndarray) -> np.ndarray:
    out = np.empty((matrix.shape[1], matrix.shape[0]))
    for i in range(matrix.shape[0]):
        for j in range(matrix.shape[1]):
            out[j, i] = matrix[i, j]
    return out


@jit
def whitener(covariance: np.ndarray, root: np.ndarray) -> float:
    """Fill `root`, which is all zeros, by eliminating in [K | I] row by row. That leaves [U | R], with UᵀU = K."""
    size, log_determinant = len(root), 0.0
    upper = np.empty((size, size))
    for i in range(size):
        pivot, diagonal = covariance[i, i], i - i % WIDTH
        for k in range(i):
            pivot -= upper[k, i] * upper[k, i]
        if not pivot > 0:
            return np.nan
        log_determinant += np.log(pivot)
        scale = 1 / np.sqrt(pivot)
        for j in range(diagonal, size, WIDTH):
            removed = fill(0.0)
            for k in range(i):
                removed = fma(upper[k, i], load(upper, k, j), removed)
            store(upper, i, j, (load(covariance, i, j) - removed) * scale)
        for j in range(0, i, WIDTH):
            removed = fill(0.0)
            for k in range(j, i):
                removed = fma(upper[k, i], load(root, k, j), removed)
            store(root, i, j, removed * -scale)
        root[i, i] = scale
    return log_determinant


@jit
def solve_row(root: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """k Rᵀ and k RᵀR for one row k, and a lower triangle R of any size."""
    size = len(root)
    # Reading R is the whole cost, so each four of its rows serve both products while they are at hand.
    white, solved = np.empty((len(rows), size)), np.zeros((len(rows), size))
    for i in range(0, size, 4):
        i1, i2, i3 = min(i + 1, size - 1), min(i + 2, size - 1), min(i + 3, size - 1)
        s0 = s1 = s2 = s3 = fill(0.0)
        for j in range(0, i3 + 1, WIDTH):
            k = load(rows, 0, j)
            s0, s1 = fma(load(root, i, j), k, s0), fma(load(root, i1, j), k, s1)
            s2, s3 = fma(load(root, i2, j), k, s2), fma(load(root, i3, j), k, s3)
        w0, w1, w2, w3 = total(s0), total(s1) * (i1 > i), total(s2) * (i2 > i1), total(s3) * (i3 > i2)
        white[0, i3], white[0, i2], white[0, i1], white[0, i] = w3, w2, w1, w0
        for j in range(0, i3 + 1, WIDTH):
            sums = fma(w0, load(root, i, j), fma(w1, load(root, i1, j), load(solved, 0, j)))
            store(solved, 0, j, fma(w2, load(root, i2, j), fma(w3, load(root, i3, j), sums)))
    return white, solved

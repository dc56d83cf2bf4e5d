"""Products and factors of C-ordered matrices, for jitted code.

Large ones go to BLAS and LAPACK, directly: Numba's wrappers compile slowly and have no triangular inverse. The rest
go to `small`.
"""

import numpy as np

from calibration.backend.blas import gemm, lauum, potrf, trmm, trtri
from calibration.backend.simd import WIDTH, fill, fma, load, store, total
from calibration.koh.algebra import small
from simulators.jit import jit

_L, _N, _R, _T, _U = map(ord, "LNRTU")
_SCALARS = np.array([1.0, 0.0, -1.0])
_BLOCK = 32
SMALL = 64
"""The largest order of a small matrix. A small product takes at most the cube of it in multiplications."""


@jit
def _multiply(a: np.ndarray, b: np.ndarray, flip_a: bool, flip_b: bool) -> np.ndarray:
    """The product, with as many of `a`'s leading columns (rows, if flipped) as `b` calls for."""
    rows = a.shape[1] if flip_a else a.shape[0]
    columns, inner = (b.shape[0], b.shape[1]) if flip_b else (b.shape[1], b.shape[0])
    out = np.empty((rows, columns))
    if rows == 1 and flip_b:
        for j in range(columns):
            sums = fill(0.0)
            for k in range(0, inner, WIDTH):
                sums = fma(load(a, 0, k), load(b, j, k), sums)
            out[0, j] = total(sums)
        return out
    if rows * inner * max(columns, WIDTH) <= SMALL**3 and (inner <= 2 * SMALL or (rows == 1 and columns <= SMALL)):
        small.product(a, small.transpose(b) if flip_b else b, flip_a, np.bool_(0), out)
        return out
    v = np.empty(8, np.int32)  # Fortran sees every matrix transposed, so it is asked for outᵀ = bᵀ aᵀ
    v[0], v[1], v[2], v[3], v[4] = _T if flip_b else _N, _T if flip_a else _N, columns, rows, inner
    v[5], v[6], v[7] = max(b.shape[1], 1), max(a.shape[1], 1), max(columns, 1)
    at, one, step = np.intp(v.ctypes.data), np.intp(_SCALARS.ctypes.data), 4
    flags, m, n, depth = at + step, at + 2 * step, at + 3 * step, at + 4 * step
    lead_b, lead_a, lead_out, zero = at + 5 * step, at + 6 * step, at + 7 * step, one + 2 * step
    gemm(at, flags, m, n, depth, one, b.ctypes.data, lead_b, a.ctypes.data, lead_a, zero, out.ctypes.data, lead_out)
    return out if v[0] else a  # reading v here keeps it alive during the call


@jit
def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """a b. Columns of `a` beyond the rows of `b` are left out."""
    return _multiply(a, b, np.bool_(0), np.bool_(0))


@jit
def tdot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """aᵀ b."""
    return _multiply(a, b, np.bool_(1), np.bool_(0))


@jit
def dott(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """a bᵀ."""
    return _multiply(a, b, np.bool_(0), np.bool_(1))


@jit
def whitener(covariance: np.ndarray, size: int) -> tuple[np.ndarray, float]:
    """For the leading `size` rows and columns K: the lower triangle R with RᵀR = K⁻¹, and log|K| (NaN if singular)."""
    root = np.zeros((size, size))
    if size <= SMALL:
        return root, small.whitener(covariance, root)
    for i in range(size):
        for j in range(i + 1):
            root[i, j] = covariance[i, j]
    v = np.empty(9, np.int32)
    v[0], v[1], v[2], v[3], v[4], v[5] = _U, _N, _L, _R, size, 0
    upper, first, one = np.intp(v.ctypes.data), np.intp(root.ctypes.data), np.intp(_SCALARS.ctypes.data)
    plain, left, right, order, status, done, block = (
        upper + 4, upper + 8, upper + 12, upper + 16, upper + 20, upper + 24, upper + 28
    )  # fmt: skip
    potrf(upper, order, first, order, status)
    if v[5]:
        return root, np.nan
    log_determinant = 0.0
    for i in range(size):
        log_determinant += 2 * np.log(root[i, i])
    for start in range(0, size, _BLOCK):  # OpenBLAS's own inverse of a whole triangle is several times slower
        v[6], v[7] = start, min(_BLOCK, size - start)
        edge, corner = first + 8 * start * size, first + 8 * start * (size + 1)
        trtri(upper, plain, block, corner, order, status)
        trmm(left, upper, plain, plain, done, block, one, first, order, edge, order)
        trmm(right, upper, plain, plain, done, block, one + 16, corner, order, edge, order)
    return root, np.nan if v[5] else log_determinant


@jit
def inner(a: np.ndarray, b: np.ndarray) -> float:
    """tr(aᵀ b)."""
    sums = fill(0.0)
    for i in range(a.shape[0]):
        for j in range(0, a.shape[1], WIDTH):
            sums = fma(load(a, i, j), load(b, i, j), sums)
    return total(sums)


@jit
def add(target: np.ndarray, factor: float, source: np.ndarray) -> np.ndarray:
    """Add `factor` times `source` to the leading rows and columns of `target`, and return it."""
    for i in range(source.shape[0]):
        for j in range(0, source.shape[1], WIDTH):
            store(target, i, j, fma(factor, load(source, i, j), load(target, i, j)))
    return target


@jit
def take(matrix: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The block at the given rows and columns."""
    block = np.empty((len(rows), len(columns)))
    for i in range(len(rows)):
        for j in range(len(columns)):
            block[i, j] = matrix[rows[i], columns[j]]
    return block


@jit
def scatter(target: np.ndarray, rows: np.ndarray, columns: np.ndarray, factor: float, block: np.ndarray) -> None:
    """The adjoint of `take`: add `factor` times `block` to `target` at the given rows and columns."""
    for i in range(len(rows)):
        for j in range(len(columns)):
            target[rows[i], columns[j]] += factor * block[i, j]


@jit
def _apply(root: np.ndarray, rows: np.ndarray, flip: bool) -> np.ndarray:
    """k Rᵀ if `flip`, and otherwise k R, for the lower triangle R and k the leading columns of `rows`."""
    count, size = len(rows), len(root)
    out = np.empty((count, size))
    for i in range(count):
        for j in range(size):
            out[i, j] = rows[i, j]
    v = np.empty(6, np.int32)
    v[0], v[1], v[2], v[3], v[4], v[5] = _L, _U, _T if flip else _N, _N, size, count
    left, one = np.intp(v.ctypes.data), _SCALARS.ctypes.data
    upper, trans, plain, order, columns = left + 4, left + 8, left + 12, left + 16, left + 20
    trmm(left, upper, trans, plain, order, columns, one, root.ctypes.data, order, out.ctypes.data, order)
    return out if v[0] else rows  # reading v here keeps it alive during the call


@jit
def whiten(root: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """k Rᵀ, with R = `root` and k the leading columns of `rows`."""
    return dott(rows, root) if len(root) <= SMALL else _apply(root, rows, np.bool_(1))


@jit
def solve(root: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `whiten`, and k RᵀR too."""
    size = len(root)
    if len(rows) != 1:
        white = whiten(root, rows)
        return white, dot(white, root) if size <= SMALL else _apply(root, white, np.bool_(0))
    return small.solve_row(root, rows)


@jit
def inverse(root: np.ndarray) -> np.ndarray:
    """K⁻¹ = RᵀR, from `whitener`'s R."""
    size = len(root)
    if size <= SMALL:
        out = np.empty((size, size))
        small.product(root, root, np.bool_(1), np.bool_(1), out)
        return out
    out, v = add(np.zeros((size, size)), 1.0, root), np.empty(3, np.int32)
    v[0], v[1] = _U, size
    upper = np.intp(v.ctypes.data)
    lauum(upper, upper + 4, out.ctypes.data, upper + 4, upper + 8)
    for i in range(size):
        for j in range(i):
            out[j, i] = out[i, j]
    return out if v[0] else root  # reading v here keeps it alive during the call

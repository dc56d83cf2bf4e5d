"""Products and factors of C-ordered matrices, for jitted code.

Large ones go to BLAS and LAPACK, directly: Numba's wrappers compile slowly and have no triangular inverse. The rest
go to `small`.
"""

from typing import Any

import numpy as np
from llvmlite import binding
from numba import types
from numba.extending import get_cython_function_address

from calibration.jit import jit
from calibration.koh.algebra import small
from calibration.koh.algebra.lanes import WIDTH, fill, fma, load, store, total
from calibration.koh.algebra.space import Space, empty, zeros


def _routine(library: str, name: str, arguments: int) -> Any:
    """A Fortran routine of SciPy's, known by a symbol so that its callers can be cached. It takes addresses."""
    binding.add_symbol(f"koh_{name}", get_cython_function_address(f"scipy.linalg.cython_{library}", name))
    return types.ExternalFunction(f"koh_{name}", types.void(*[types.intp] * arguments))


_gemm = _routine("blas", "dgemm", 13)
_trmm = _routine("blas", "dtrmm", 11)
_potrf = _routine("lapack", "dpotrf", 5)
_trtri = _routine("lapack", "dtrtri", 6)
_lauum = _routine("lapack", "dlauum", 5)
_L, _N, _T, _U = map(ord, "LNTU")
_SCALARS = np.array([1.0, 0.0])
SMALL = 64
"""The largest order of a small matrix. A small product takes at most the cube of it in multiplications."""


@jit
def _multiply(space: Space, a: np.ndarray, b: np.ndarray, flip_a: bool, flip_b: bool) -> np.ndarray:
    """The product, with as many of `a`'s leading columns (rows, if flipped) as `b` calls for."""
    rows = a.shape[1] if flip_a else a.shape[0]
    columns, inner = (b.shape[0], b.shape[1]) if flip_b else (b.shape[1], b.shape[0])
    out = empty(space, rows, columns)
    if rows == 1 and flip_b:
        for j in range(columns):
            sums = fill(0.0)
            for k in range(0, inner, WIDTH):
                sums = fma(load(a, 0, k), load(b, j, k), sums)
            out[0, j] = total(sums)
        return out
    if rows * inner * max(columns, WIDTH) <= SMALL**3 and inner <= 2 * SMALL:
        small.product(a, small.transpose(space, b) if flip_b else b, flip_a, np.bool_(0), out)
        return out
    v = np.empty(8, np.int32)  # Fortran sees every matrix transposed, so it is asked for outᵀ = bᵀ aᵀ
    v[0], v[1], v[2], v[3], v[4] = _T if flip_b else _N, _T if flip_a else _N, columns, rows, inner
    v[5], v[6], v[7] = max(b.shape[1], 1), max(a.shape[1], 1), max(columns, 1)
    at, one, step = np.intp(v.ctypes.data), np.intp(_SCALARS.ctypes.data), 4
    flags, m, n, depth = at + step, at + 2 * step, at + 3 * step, at + 4 * step
    lead_b, lead_a, lead_out, zero = at + 5 * step, at + 6 * step, at + 7 * step, one + 2 * step
    _gemm(at, flags, m, n, depth, one, b.ctypes.data, lead_b, a.ctypes.data, lead_a, zero, out.ctypes.data, lead_out)
    return out if v[0] else a  # reading v here keeps it alive during the call


@jit
def dot(space: Space, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """a b. Columns of `a` beyond the rows of `b` are left out."""
    return _multiply(space, a, b, np.bool_(0), np.bool_(0))


@jit
def tdot(space: Space, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """aᵀ b."""
    return _multiply(space, a, b, np.bool_(1), np.bool_(0))


@jit
def dott(space: Space, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """a bᵀ."""
    return _multiply(space, a, b, np.bool_(0), np.bool_(1))


@jit
def whitener(space: Space, covariance: np.ndarray, size: int) -> tuple[np.ndarray, float]:
    """For the leading `size` rows and columns K: the lower triangle R with RᵀR = K⁻¹, and log|K| (NaN if singular)."""
    root = zeros(space, size, size)
    if size <= SMALL:
        return root, small.whitener(space, covariance, root)
    for i in range(size):
        for j in range(i + 1):
            root[i, j] = covariance[i, j]
    v = np.empty(5, np.int32)
    v[0], v[1], v[2], v[3] = _U, _N, size, max(size, 1)
    upper, step = np.intp(v.ctypes.data), 4
    plain, order, lead, status = upper + step, upper + 2 * step, upper + 3 * step, upper + 4 * step
    _potrf(upper, order, root.ctypes.data, lead, status)
    if v[4]:
        return root, np.nan
    log_determinant = 0.0
    for i in range(size):
        log_determinant += 2 * np.log(root[i, i])
    _trtri(upper, plain, order, root.ctypes.data, lead, status)
    return root, np.nan if v[4] else log_determinant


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
def take(space: Space, matrix: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The block at the given rows and columns."""
    block = empty(space, len(rows), len(columns))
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
    _trmm(left, upper, trans, plain, order, columns, one, root.ctypes.data, order, out.ctypes.data, order)
    return out if v[0] else rows  # reading v here keeps it alive during the call


@jit
def whiten(space: Space, root: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """k Rᵀ, with R = `root` and k the leading columns of `rows`."""
    return dott(space, rows, root) if len(root) <= SMALL else _apply(root, rows, np.bool_(1))


@jit
def solve(space: Space, root: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `whiten`, and k RᵀR too."""
    size = len(root)
    if len(rows) > 1:
        white = whiten(space, root, rows)
        return white, dot(space, white, root) if size <= SMALL else _apply(root, white, np.bool_(0))
    return small.solve_row(space, root, rows)


@jit
def inverse(space: Space, root: np.ndarray) -> np.ndarray:
    """K⁻¹ = RᵀR, from `whitener`'s R."""
    size = len(root)
    if size <= SMALL:
        out = empty(space, size, size)
        small.product(root, root, np.bool_(1), np.bool_(1), out)
        return out
    out, v = add(zeros(space, size, size), 1.0, root), np.empty(3, np.int32)
    v[0], v[1] = _U, size
    upper = np.intp(v.ctypes.data)
    _lauum(upper, upper + 4, out.ctypes.data, upper + 4, upper + 8)
    for i in range(size):
        for j in range(i):
            out[j, i] = out[i, j]
    return out if v[0] else root  # reading v here keeps it alive during the call

"""SciPy's BLAS and LAPACK routines for jitted code. Every argument is an address, as in Fortran."""

from typing import Any

from llvmlite import binding
from numba import types
from numba.extending import get_cython_function_address


def _routine(library: str, name: str, arguments: int) -> Any:
    """A routine that is called through a symbol, so that its callers can be cached."""
    binding.add_symbol(f"koh_{name}", get_cython_function_address(f"scipy.linalg.cython_{library}", name))
    return types.ExternalFunction(f"koh_{name}", types.void(*[types.intp] * arguments))


gemm = _routine("blas", "dgemm", 13)
trmm = _routine("blas", "dtrmm", 11)
potrf = _routine("lapack", "dpotrf", 5)
trtri = _routine("lapack", "dtrtri", 6)
lauum = _routine("lapack", "dlauum", 5)

"""Moved to `simulators.jit`."""

from simulators.jit import jit, jit_for_module, one_blas_thread

__all__ = ["jit", "jit_for_module", "one_blas_thread"]

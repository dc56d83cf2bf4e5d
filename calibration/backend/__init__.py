"""Every use of a private interface of PyTensor, PyMC, nutpie and Numba, apart from Numba's cache in `simulators.jit`.

`pyproject.toml` caps those packages at the versions tested. `tests/backend` is the test of an upgrade.
"""

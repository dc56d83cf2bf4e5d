"""Every use of an interface of Numba, LLVM, PyTensor or nutpie that is not public."""

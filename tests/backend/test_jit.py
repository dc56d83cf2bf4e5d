import os
import subprocess
import sys

import numpy as np
import pytest
from llvmlite import binding
from numba.core import caching
from numba.core.codegen import JITCPUCodegen

from calibration.backend import simd
from simulators.jit import jit

HEADER = "from simulators.jit import jit\n"


def test_cached_code_is_dropped_when_a_callee_changes_or_a_cache_file_is_damaged(tmp_path):
    (tmp_path / "caller.py").write_text(f"{HEADER}from callee import inner\n@jit\ndef outer():\n    return inner()\n")
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}

    def outer(value):
        """The result, and whether it came from the cache."""
        (tmp_path / "callee.py").write_text(f"{HEADER}@jit\ndef inner():\n    return {value}\n")
        command = [sys.executable, "-B", "-c", "from caller import outer; print(outer(), len(outer.stats.cache_hits))"]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()

    assert [outer(1), outer(22)] == [["1", "0"], ["22", "0"]]
    (index,) = tmp_path.rglob("*.nbi")
    index.write_bytes(index.read_bytes()[:40])
    assert [outer(22), outer(22)] == [["22", "0"], ["22", "1"]]


def double(x):
    return 2 * x


@pytest.mark.parametrize("fault", ["_load_data", "_save_data"])
def test_a_cache_that_cannot_be_read_or_written_only_costs_time(fault, monkeypatch):
    def fail(*_):
        raise EOFError if fault == "_load_data" else PermissionError

    if fault == "_load_data":
        jit(double)(1)
    monkeypatch.setattr(caching.IndexDataCacheFile, fault, fail)
    assert jit(double)(3 if fault == "_load_data" else 3.0) == 6


@jit
def factorial(n):
    if n < 0:
        raise ValueError("negative")
    return 1 if n < 2 else n * factorial(n - 1)


@jit
def choose(n, k):
    return factorial(n) // (factorial(k) * factorial(n - k))


def test_a_function_that_jitted_code_calls_can_recur_raise_and_be_called_from_python():
    assert (choose(6, 2), factorial(5)) == (15, 120)
    with pytest.raises(ValueError, match="negative"):
        choose(2, 6)


def test_the_vector_code_is_right_without_avx512_and_assembles_for_arm(monkeypatch):
    def exponentials(matrix, out):
        total = 0.0
        for column in range(0, matrix.shape[1], simd.WIDTH):
            loaded = simd.load(matrix, 0, column)
            simd.store(out, 0, column, simd.exp_neg(simd.sqrt(loaded)))
            total += simd.total(simd.fma(loaded, loaded, 0.0))
        return total

    monkeypatch.setattr(JITCPUCodegen, "magic_tuple", lambda _: ("arm64", "apple-m1", "+neon"))
    compiled, matrix, out = jit(exponentials, _nrt=False), np.arange(22.0).reshape(2, 11), np.zeros((2, 11))
    compiled._cache.disable()
    assert compiled(matrix, out) == (matrix[0] ** 2).sum()
    np.testing.assert_allclose(out, [np.exp(-np.sqrt(matrix[0])), np.zeros(11)], rtol=1e-14)

    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    try:
        machine = binding.Target.from_triple("arm64-apple-darwin").create_target_machine(cpu="apple-m1")
    except RuntimeError:
        pytest.skip("this build of llvmlite has no Arm target")
    compiled.callee.compile(compiled.signatures[0])  # not yet optimised for this machine
    module = binding.parse_assembly(compiled.callee.inspect_llvm(compiled.signatures[0]))
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    assert "fmla.2d" in machine.emit_assembly(module)

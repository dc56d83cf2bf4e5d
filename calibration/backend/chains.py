"""Runs nutpie's NUTS on an entry. nutpie's public interface would compile the model again in every process."""

from collections.abc import Callable
from typing import Any

import numpy as np
import nutpie
import pyarrow
from numba import types
from nutpie.compile_pymc import CompiledPyMCModel

from calibration.backend.entry import SIGNATURE, Entry
from simulators.errors import InputError
from simulators.execution.pool import usable_cores
from simulators.jit import c_function

type Run = dict[str, np.ndarray]
"""`position` (chain, draw, size), and each of the sampler's statistics (chain, draw)."""

STATISTICS = ("diverging", "energy", "logp", "n_steps", "step_size", "mean_tree_accept")
MAX_LOW_RANK = 100
"""With more variables, warm-up has too few draws to learn their correlations, and learns only their scales."""
_EXPAND = types.int64(types.uint64, types.uint64, *SIGNATURE.args[2:])


def _copy(size: int, _: int, position: Any, out: Any, table: Any) -> int:
    for index in range(size):
        out[index] = position[index]
    return 0


def run_chains(entry: Entry, start: Callable[[int], np.ndarray], **settings: Any) -> Run:
    """The draws after warm-up. `start` makes a position from a seed, and `settings` are those of `nutpie.sample`."""
    size, chains = len(start(0)), settings["chains"]
    compiled = CompiledPyMCModel(
        dims={},
        compiled_logp_func=entry.function,
        compiled_expand_func=c_function(_copy, _EXPAND),
        initial_point_func=start,
        shared_data={},
        shared_var_keys={},
        user_data=entry.table,
        n_expanded=size,
        shape_info=(["position"], [slice(0, size)], [(size,)]),
        logp_func=None,
        expand_func=None,
        _n_dim=size,
        _shapes={"position": (size,)},
        _coords={},
    )
    options: dict[str, Any] = {"progress_bar": False, "return_raw_trace": True, "cores": min(chains, usable_cores())}
    if size <= MAX_LOW_RANK:
        options |= {"adaptation": "low_rank", "mass_matrix_eigval_cutoff": 3}
    sampler = nutpie.sample(compiled, blocking=False, **options | settings)  # blocking swallows Ctrl-C
    try:
        positions, statistics = sampler.wait().get_arrow_trace()
    except KeyboardInterrupt:
        sampler.cancel()
        raise
    except RuntimeError as error:
        raise InputError(
            f"The model has no finite density near its priors' centre; check the priors. {error}"
        ) from error

    def stacked(batches: list[Any], name: str) -> np.ndarray:
        columns = [pyarrow.array(batch.column(name))[settings["tune"] :] for batch in batches]
        return np.stack([(part.flatten() if name == "position" else part).to_numpy(False) for part in columns])

    run = {name: stacked(statistics, name) for name in STATISTICS}
    return run | {"position": stacked(positions, "position").reshape(chains, -1, size)}

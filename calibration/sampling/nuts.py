"""NUTS that looks after itself, and the posterior mode."""

import logging
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numba
import numpy as np
import nutpie
import pyarrow
import pymc as pm
import pytensor
import xarray as xr
from arviz_base import from_dict
from nutpie.compile_pymc import CompiledPyMCModel
from pymc.initial_point import make_initial_point_fn
from pytensor.graph.replace import vectorize_graph
from scipy.optimize import minimize

from calibration.compiled import INTERPRETED
from calibration.jit import one_blas_thread
from calibration.sampling.fit import MIN_ESS, Diagnosis, Fit, check_request
from calibration.sampling.native import Density
from simulators.errors import InputError
from simulators.execution.pool import usable_cores

log = logging.getLogger(__name__)

type Run = dict[str, np.ndarray]
"""`position` (chain, draw, size), and each of the sampler's statistics (chain, draw)."""

ROUNDS = 6
_LONG = 4_000  # the most draws a chain that a round takes unasked
_ACCEPTANCE = (0.9, 0.95, 0.98, 0.99)  # the targets tried in turn while draws diverge
_SEARCH = {"maxfun": 500, "maxcor": 50}  # a long memory halves the steps of L-BFGS among many lengths
_STATISTICS = ("diverging", "energy", "logp", "n_steps", "step_size", "mean_tree_accept")


def sample(
    model: pm.Model,
    *,
    seed: int = 0,
    draws: int = 500,
    chains: int = 4,
    settle: Collection[str] = (),
    lengths: Collection[str] = (),
    nuisance: Collection[str] = (),
) -> Fit:
    """Sample a model with NUTS, going on for up to six rounds until the draws can be trusted.

    Chains that diverged are run again in smaller steps. If there are too few effective draws, more are added; if the
    chains disagree, they start again with a longer warm-up.

    Args:
        model: Any PyMC model with continuous free variables.
        seed: Fixes every draw, whatever the number of cores.
        draws: Draws a chain, at least.
        chains: Number of chains. The environment variable `KOH_CORES` caps how many run at once.
        settle: Free variables that the data pin down, which start at their mode. The others start dispersed, so that
            R-hat can notice separate modes.
        lengths: As for `optimise`, in finding that mode.
        nuisance: Free variables that matter only through the others, and so are judged only through them.
    """
    check_request(seed, draws, chains)
    seeds = iter(np.random.SeedSequence(seed).generate_state(ROUNDS).tolist())
    with _prepared(model) as (density, centre):
        spread = np.full(density.size, 1.5)
        if settle:
            settled = _indices(model, density, settle)
            centre, spread[settled] = _climb(density, centre, settled, _indices(model, density, lengths)), 0.1
        run, diagnosis = _until_trusted(
            lambda **settings: _run(density, centre, spread, seed=next(seeds), **settings),
            max(draws, 400 // chains, 50),
            chains,
            np.setdiff1d(np.arange(density.size), _indices(model, density, nuisance)),
        )
        return Fit(_tree(model, density, run, {"seed": seed, "r_hat": diagnosis.r_hat, "ess": diagnosis.ess}))


def _until_trusted(draw: Callable[..., Run], length: int, chains: int, judged: np.ndarray) -> tuple[Run, Diagnosis]:
    """Sample, and mend whatever falls short in the coordinates `judged`, for up to `ROUNDS` rounds."""
    log.info("Sampling %d chains of %d draws", chains, length)
    # Most posteriors need no more than this, and short paths make the early warm-up cheap.
    settings = {"tune": 200, "maxdepth": 5, "target_accept": _ACCEPTANCE[0]}
    run, cautions, apart = draw(draws=length, chains=chains, **settings), iter(_ACCEPTANCE[1:]), 0
    for attempt in range(1, ROUNDS + 1):
        diagnosis, divergent = (
            Diagnosis.of(run["position"][..., judged], run["diverging"]),
            run["diverging"].any(axis=1),
        )
        log.info("  %s", diagnosis)
        apart = apart + 1 if diagnosis.r_hat > 1.2 else 0  # chains that stay apart are in separate modes
        if attempt == ROUNDS or apart == 3 or (diagnosis.converged and (attempt >= 3 or not divergent.any())):
            break
        settings["maxdepth"] = 6 if diagnosis.ess > MIN_ESS / 4 and attempt == 1 else 8
        if divergent.any():
            settings["target_accept"] = next(cautions, _ACCEPTANCE[-1])
        if not diagnosis.mixed:
            settings["tune"] += 150
        length = run["diverging"].shape[1]
        sound = diagnosis.r_hat < 1.05 and diagnosis.divergences <= 0.005 * diagnosis.total
        if sound and divergent.any() and diagnosis.ess > MIN_ESS / 2:
            log.info("Sampling %d of the chains again, in smaller steps", divergent.sum())
            for name, fresh in draw(draws=length, chains=int(divergent.sum()), **settings).items():
                run[name][divergent] = fresh
        elif sound and not divergent.any():
            log.info("Adding %d draws to each chain", min(length, _LONG))
            more = draw(draws=min(length, _LONG), chains=chains, **settings)
            run = {name: np.concatenate([run[name], more[name]], axis=1) for name in run}
        else:
            length = length if diagnosis.mixed else max(length, min(2 * length, _LONG))
            log.info("Starting again with %d draws a chain, and more care", length)
            run = draw(draws=length, chains=chains, **settings)
    return run, diagnosis


def optimise(model: pm.Model, lengths: Collection[str] = ()) -> dict[str, np.ndarray]:
    """The free and deterministic variables at the mode of the density that NUTS sees (Jacobians included).

    Args:
        model: Any PyMC model with continuous free variables.
        lengths: Free variables that set a kernel's lengths. From long lengths a search can end in a mode that takes
            all detail for noise, so a second search starts with these e² times shorter, and the better is kept.
    """
    with _prepared(model) as (density, start):
        mode = _climb(density, start, np.arange(density.size), _indices(model, density, lengths))
    return {name: values[0] for name, values in _constrained(model, density, mode[None]).items()}


@contextmanager
def _prepared(model: pm.Model) -> Iterator[tuple[Density, np.ndarray]]:
    """The model's density and initial point, with BLAS held to one thread."""
    if model.discrete_value_vars or not model.free_RVs:
        raise InputError("NUTS needs at least one free variable, and all of them continuous.")
    with pytensor.config.change_flags(mode=INTERPRETED):
        point = make_initial_point_fn(model=model, jitter_rvs=set(), return_transformed=True)(0)
    density = Density(model, point)
    with one_blas_thread():
        yield density, density.flatten(point)


def _indices(model: pm.Model, density: Density, names: Collection[str]) -> np.ndarray:
    return np.r_[0:0, *(density.slices[model.rvs_to_values[model[name]].name] for name in names)]


def _climb(density: Density, start: np.ndarray, free: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Maximise the density over the coordinates `free`, from `start` and from there with shorter `lengths`."""

    def from_here(position: np.ndarray) -> np.ndarray:
        worst = abs(density(position)[0]) + 1e3  # finite, so that the line search steps back from a rejected point

        def descend(values: np.ndarray) -> tuple[float, np.ndarray]:
            position[free] = values
            value, gradient = density(position)
            return (-value if np.isfinite(value) else worst), -gradient[free]

        position[free] = minimize(descend, position[free], jac=True, method="L-BFGS-B", options=_SEARCH).x
        return position

    shorter = start - 2 * np.isin(np.arange(density.size), lengths)
    return max(map(from_here, [start.copy(), shorter][: 1 + bool(len(lengths))]), key=lambda mode: density(mode)[0])


@cache
def _expander() -> Any:
    doubles = numba.types.CPointer(numba.float64)
    return numba.cfunc(numba.int64(numba.uint64, numba.uint64, doubles, doubles, numba.types.voidptr), cache=True)(
        _copy
    )


def _copy(size: int, _: int, position: Any, out: Any, table: Any) -> int:
    for index in range(size):
        out[index] = position[index]
    return 0


def _run(density: Density, centre: np.ndarray, spread: np.ndarray, **settings: Any) -> Run:
    """One run of nutpie, from starts within `spread` of `centre`."""
    size, chains = density.size, settings["chains"]
    compiled = CompiledPyMCModel(
        dims={},
        compiled_logp_func=density.function,
        compiled_expand_func=_expander(),
        initial_point_func=lambda seed: centre + spread * np.random.default_rng(seed).uniform(-1, 1, size),
        shared_data={},
        shared_var_keys={},
        user_data=density.table,
        n_expanded=size,
        shape_info=(["position"], [slice(0, size)], [(size,)]),
        logp_func=None,
        expand_func=None,
        _n_dim=size,
        _shapes={"position": (size,)},
        _coords={},
    )
    cores = min(chains, usable_cores())
    # Mild correlations are worth a tenth more effective draws, but among many variables they cannot be told from noise.
    options = {"adaptation": "low_rank", "mass_matrix_eigval_cutoff": min(1 + size / 80, 2)}
    options |= {"progress_bar": False, "return_raw_trace": True}
    sampler = nutpie.sample(compiled, cores=cores, blocking=False, **options, **settings)  # blocking swallows Ctrl-C
    try:
        positions, statistics = sampler.wait().get_arrow_trace()
    except KeyboardInterrupt:
        sampler.cancel()
        raise
    except RuntimeError as error:
        raise InputError(
            f"The model has no finite density near its priors' centre; check the priors. {error}"
        ) from error

    def gather(batches: list[Any], name: str) -> np.ndarray:
        columns = [pyarrow.array(batch.column(name))[settings["tune"] :] for batch in batches]
        return np.stack([(part.flatten() if name == "position" else part).to_numpy(False) for part in columns])

    run = {name: gather(statistics, name) for name in _STATISTICS}
    return run | {"position": gather(positions, "position").reshape(chains, -1, size)}


def _constrained(model: pm.Model, density: Density, positions: np.ndarray) -> dict[str, np.ndarray]:
    """The model's free and deterministic variables at each row of `positions`."""
    variables = [*model.free_RVs, *model.deterministics]
    values = density.split(positions)
    batched = {v: pytensor.tensor.tensor(dtype=v.dtype, shape=(None, *v.type.shape)) for v in model.value_vars}
    outputs = vectorize_graph(model.replace_rvs_by_values(variables), batched)
    evaluate = pytensor.function(list(batched.values()), outputs, mode=INTERPRETED, on_unused_input="ignore")
    results = evaluate(*(values[value.name] for value in batched))
    return {
        variable.name: np.broadcast_to(result, (len(positions), *result.shape[result.ndim - variable.ndim :])).copy()
        for variable, result in zip(variables, results, strict=True)
    }


def _tree(model: pm.Model, density: Density, run: Run, record: dict[str, Any]) -> xr.DataTree:
    chains, draws, size = run["position"].shape
    variables = _constrained(model, density, run["position"].reshape(-1, size))
    renamed = {"logp": "lp", "mean_tree_accept": "acceptance_rate"}  # as ArviZ names them
    groups = {
        "posterior": {name: values.reshape(chains, draws, *values.shape[1:]) for name, values in variables.items()},
        "sample_stats": {renamed.get(name, name): run[name] for name in _STATISTICS},
    }
    dims = {name: list(dims) for name, dims in model.named_vars_to_dims.items() if None not in dims}
    coords = {name: list(labels) for name, labels in model.coords.items() if labels is not None}
    tree = from_dict(groups, dims=dims, coords=coords)
    tree["sample_stats"].attrs.update(record)
    return tree

"""NUTS that searches for modes first, and then adds draws until they can be trusted. It never discards any."""

import logging
from collections.abc import Callable
from typing import Any

import numpy as np
import pymc as pm
import xarray as xr

from calibration.backend.chains import STATISTICS, Run, run_chains
from calibration.backend.density import Density
from calibration.sampling.fit import APART, MAX_DIVERGENT_SHARE, MIN_ESS, Diagnosis, Fit, check_request
from calibration.sampling.modes import STARTS, Search, find_modes
from calibration.sampling.overlay import Overlay
from simulators.jit import one_blas_thread

log = logging.getLogger(__name__)

ROUNDS = 6
MAX_ADDED = 24_000
"""The most draws, over all chains, that later rounds add unasked."""

_ACCEPTANCE = (0.9, 0.95, 0.99)  # the targets tried in turn while draws diverge
_WARM_UP = 100  # enough where the modes' shapes have set the scales and correlations
_MAX_TAIL, _SHAPING = 4.0, 600
"""A peak with a tail that is stretched more says little of the posterior's shape, so these draws of warm-up find it."""


def sample(
    model: pm.Model,
    *,
    seed: int = 0,
    draws: int = 500,
    chains: int = 4,
    starts: int = STARTS,
    target_accept: float = 0.9,
) -> Fit:
    """Sample a model with NUTS, weighing any separate modes, in up to six rounds. The draws of every round are kept.

    Args:
        model: Any PyMC model with continuous free variables.
        seed: Fixes every draw, whatever the number of cores.
        draws: Draws a chain, at least.
        chains: Number of chains. The environment variable `KOH_CORES` caps how many run at once.
        starts: How many starts the search for modes begins with. With 1 it only climbs from the model's initial point.
        target_accept: NUTS's acceptance rate in the first round. Lower is quicker, and diverges more readily.
    """
    check_request(seed, draws, chains)
    density, rng = Density(model), np.random.default_rng(seed)
    check_request(seed, draws, chains, density.size)
    with one_blas_thread():
        search = find_modes(density, rng, starts)
        draw, tune = _sampler(density, search, chains, rng)
        run, diagnosis = _until_trusted(draw, max(draws, 400 // chains, 50), tune, target_accept)
    record = {"seed": seed, "r_hat": diagnosis.r_hat, "ess": diagnosis.ess}
    record |= {"modes": len(search.modes), "modes_missing": int(not search.complete)}
    return Fit(_tree(density, run, record))


def _sampler(density: Density, search: Search, chains: int, rng: np.random.Generator) -> tuple[Callable[..., Run], int]:
    """A function that runs a round, shaped by any `earlier` draws; and the warm-up that the first one needs."""
    overlay = Overlay(density.entry, search.modes) if search.modes else None
    centre = np.zeros(density.size) if overlay else density.start

    def can_shape(count: int) -> bool:
        return len(search.modes) == 1 and count > 10 * density.size

    def start(seed: int) -> np.ndarray:
        return centre + np.random.default_rng(seed).uniform(-2, 2, density.size)

    def draw(earlier: np.ndarray | None = None, **settings: Any) -> Run:
        nonlocal overlay
        if earlier is not None and can_shape(earlier[..., 0].size):
            overlay = Overlay.of_draws(density.entry, earlier)
        entry = overlay.entry if overlay else density.entry
        run = run_chains(entry, start, chains=chains, seed=int(rng.integers(2**63)), **settings)
        return run | {"position": overlay.restore(run["position"], rng)} if overlay else run

    if overlay and can_shape(_SHAPING) and overlay.longest_tail > _MAX_TAIL:
        log.info("Warming up")
        pilot = draw(draws=-(-_SHAPING // chains), tune=_WARM_UP, maxdepth=6, target_accept=_ACCEPTANCE[0])
        overlay = Overlay.of_draws(density.entry, pilot["position"])
    return draw, _WARM_UP if overlay else 4 * _WARM_UP


def _until_trusted(
    draw: Callable[..., Run], length: int, tune: int, target_accept: float = 0.9
) -> tuple[Run, Diagnosis]:
    """Lengthen the chains, with more care each time, until all their draws together pass or there is no hope of it."""
    log.info("Sampling %d draws a chain", length)
    settings = {"tune": tune, "maxdepth": 6 if tune == _WARM_UP else 8, "target_accept": target_accept}
    run = latest = draw(draws=length, **settings)
    limit, cautions = run["diverging"].size + MAX_ADDED, (rate for rate in _ACCEPTANCE if rate > target_accept)
    for number in range(1, ROUNDS + 1):
        diagnosis = Diagnosis.of(run["position"], run["diverging"])
        log.info("  %s", diagnosis)
        total, enough = diagnosis.total, diagnosis.divergences / MAX_DIVERGENT_SHARE
        needed = total * MIN_ESS / max(diagnosis.ess, 1)
        hopeless = total >= limit or (number > 1 and (diagnosis.r_hat > APART or enough > limit))
        hopeless |= number > 2 and needed > 2 * limit
        if diagnosis.converged or hopeless or number == ROUNDS:
            break
        if latest["diverging"].any():
            settings["target_accept"] = next(cautions, settings["target_accept"])
        if latest["diverging"].any() or needed > 1.5 * total:  # a near miss needs more draws, and nothing else
            settings |= {"tune": settings["tune"] + _WARM_UP, "maxdepth": 8}
        wanted = np.clip(max(enough, 1.2 * needed), 1.5 * total, 3 * total)
        length = int(np.ceil((min(wanted, limit) - total) / len(run["diverging"])))
        log.info("Adding %d draws to each chain", length)
        latest = draw(draws=length, earlier=run["position"] if diagnosis.r_hat <= APART else None, **settings)
        run = {name: np.concatenate([run[name], latest[name]], axis=1) for name in run}
    return run, diagnosis


def _tree(density: Density, run: Run, record: dict[str, Any]) -> xr.DataTree:
    """The draws as ArviZ lays them out. Its own converter takes half a second to import."""
    model, (chains, draws, size) = density.model, run["position"].shape
    sample = {"chain": np.arange(chains), "draw": np.arange(draws)}

    def array(name: str, values: np.ndarray) -> xr.DataArray:
        named = model.named_vars_to_dims.get(name) or [None] * (values.ndim - 1)
        dims = [dim or f"{name}_dim_{axis}" for axis, dim in enumerate(named)]
        labels = {dim: list(model.coords.get(dim) or range(n)) for dim, n in zip(dims, values.shape[1:], strict=True)}
        return xr.DataArray(values.reshape(chains, draws, *values.shape[1:]), sample | labels, [*sample, *dims])

    variables = density.variables(run["position"].reshape(-1, size))
    renamed = {"logp": "lp", "mean_tree_accept": "acceptance_rate"}
    statistics = {renamed.get(name, name): (list(sample), run[name]) for name in STATISTICS}
    posterior = xr.Dataset({name: array(name, values) for name, values in variables.items()})
    return xr.DataTree.from_dict({"posterior": posterior, "sample_stats": xr.Dataset(statistics, sample, record)})

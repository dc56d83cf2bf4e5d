"""Which parameters matter at all: Sobol indices and Morris effects over the priors, before any calibration."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from scipy.stats import qmc

from calibration.checks.base import Check
from calibration.checks.wording import PLAIN, Wording
from calibration.koh.emulators.base import Emulator
from calibration.priors import as_prior
from calibration.words import listed
from simulators.errors import InputError
from simulators.priors import Prior

NEGLIGIBLE = 0.01
"""A parameter whose total Sobol index is below this, for every output, hardly moves the output."""
LEVELS, TRAJECTORIES = 4, 100
_TAIL = 0.025  # of the prior, at each end, beyond Morris's outer levels

type Model = Emulator | Callable[[pd.DataFrame], np.ndarray]


def screen(
    model: Model | Mapping[str, Model],
    priors: Mapping[str, Any] | None = None,
    words: Wording = PLAIN,
    *,
    samples: int = 2048,
    seed: int = 0,
) -> Check:
    """Rank the parameters by their effect on the output, over the whole of their priors.

    Args:
        model: An emulator, from `emulate` or `Calibration.emulator`; or a fast function from a table of parameter
            values to an array with a row for each; or several of either, by meter.
        priors: By parameter, as for `build_model`. For an emulator, by default uniform over its runs.
        words: For the sentence.
        samples: A power of two. The model is evaluated at about `samples` × (parameters + 2) points.
        seed: Fixes those points.

    Returns:
        A check whose table has a row a parameter, the most important first: the Sobol indices `first` and `total`,
        and Morris's `mu_star` and `sigma`, in sds of the output for a step across 95% of the prior. A meter's periods
        count in proportion to their variance. With several meters, a row is for the `meter` with the greatest `total`.
    """
    models = model if isinstance(model, Mapping) else {"": model}
    chosen = _priors(models, priors or {})
    if samples < 16 or samples & (samples - 1):
        raise InputError(f"samples must be a power of two, and at least 16, not {samples}.")
    tables = pd.concat([_indices(one, chosen, samples, seed).assign(meter=name) for name, one in models.items()])
    tables = tables.sort_values("total", ascending=False)
    table = tables[~tables.index.duplicated()].rename_axis("key")
    table.insert(0, "label", table.index.map(words.label))

    main = table[table["total"] >= NEGLIGIBLE].head(4)["total"]
    idle = table.index[table["total"] < NEGLIGIBLE]
    shares = listed(f"{words.name(str(key))} ({share:.0%})" for key, share in main.items())
    sentence = f"The largest shares of the output's variance come from {shares}. " if len(main) else ""
    sentence += (
        f"Under {NEGLIGIBLE:.0%} comes from each of: {words.names(idle)}. Such a parameter could be fixed, "
        "unless something that you will predict depends on it."
        if len(idle)
        else f"Every parameter accounts for at least {NEGLIGIBLE:.0%}."
    )
    caption = "A parameter with short bars hardly matters. A σ near μ* shows curvature or interactions."
    return Check("screening", "Which parameters matter", "note" if len(idle) else "pass", sentence, table, caption)


def _priors(models: Mapping[str, Model], given: Mapping[str, Any]) -> dict[str, Prior]:
    emulated = [model.data for model in models.values() if isinstance(model, Emulator)]
    if len(emulated) < len(models):
        if not given:
            raise InputError("To screen a function, give a prior for each of its parameters.")
        return {key: as_prior(prior) for key, prior in given.items()}
    from calibration.koh.tables.design_coverage import parameter_priors

    priors = parameter_priors(emulated, given)[0]
    if unknown := given.keys() - priors.keys():
        raise InputError(f"The runs do not vary {listed(sorted(unknown))}. They vary {listed(priors)}.")
    return priors


def _indices(model: Model, priors: Mapping[str, Prior], samples: int, seed: int) -> pd.DataFrame:
    def evaluate(ranks: np.ndarray) -> np.ndarray:
        """(points, outputs), at points given by their ranks within the priors."""
        theta = pd.DataFrame({key: prior.quantile(p) for (key, prior), p in zip(priors.items(), ranks.T, strict=True)})
        output = model.predict(theta)[0] if isinstance(model, Emulator) else np.asarray(model(theta), dtype=float)
        if output.shape[:1] != (len(theta),) or not np.isfinite(output).all():
            raise InputError("The model must give finite outputs, with a row for each row of parameter values.")
        return output.reshape(len(theta), -1)

    size, rng = len(priors), np.random.default_rng(seed)
    a, b = np.hsplit(qmc.Sobol(2 * size, rng=rng).random(samples).clip(1e-6, 1 - 1e-6), 2)
    f_a, f_b = evaluate(a), evaluate(b)
    f_ab = np.array([evaluate(np.where(np.arange(size) == k, b, a)) for k in range(size)])
    variance = np.vstack([f_a, f_b]).var(axis=0)
    if not variance.any():
        raise InputError("No parameter moves the output, so there is nothing to rank.")
    outputs = np.r_[np.flatnonzero(variance), variance.argmax()]  # SciPy fails on one output of one parameter
    arrays = {"f_A": f_a.T[outputs], "f_B": f_b.T[outputs], "f_AB": f_ab.mT[:, outputs]}
    sobol = stats.sobol_indices(func=arrays, n=samples)
    weights = np.r_[variance[outputs[:-1]], 0] / variance.sum()
    first, total = (weights @ np.reshape(each, (len(weights), size)) for each in (sobol.first_order, sobol.total_order))

    paths = trajectories(size, rng)
    effects = elementary_effects(
        paths, evaluate(_TAIL + (1 - 2 * _TAIL) * paths.reshape(-1, size)).reshape(*paths.shape[:2], -1)
    )
    mu_star, sigma = (
        np.linalg.norm(each, axis=1) / np.sqrt(variance.sum())
        for each in (np.abs(effects).mean(axis=0), effects.std(axis=0, ddof=1))
    )
    return pd.DataFrame({"first": first, "total": total, "mu_star": mu_star, "sigma": sigma}, list(priors))


def trajectories(size: int, rng: np.random.Generator) -> np.ndarray:
    """(trajectories, size + 1, size): Morris's walks on a grid from 0 to 1, which move each parameter once."""
    start = rng.integers(LEVELS, size=(TRAJECTORIES, 1, size))
    turn = rng.permuted(np.tile(np.arange(size), (TRAJECTORIES, 1, 1)), axis=2)
    return np.where(turn < np.arange(size + 1)[:, None], (start + LEVELS // 2) % LEVELS, start) / (LEVELS - 1)


def elementary_effects(paths: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """(trajectories, parameters, outputs): each step's change of the output over the step's length."""
    steps = np.diff(paths, axis=1)
    return steps.mT @ np.diff(outputs, axis=1) / (steps**2).sum(axis=1)[..., None]

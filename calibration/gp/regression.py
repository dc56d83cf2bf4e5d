"""Gaussian-process regression, with each hyperparameter fixed, optimised or sampled."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from calibration import storage
from calibration.gp import estimation
from calibration.gp.inputs import Inputs
from calibration.gp.kernels import Optimised
from calibration.gp.specification import Specification, is_list
from calibration.sampling import Fit
from simulators.errors import InputError
from simulators.priors import Prior

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MIXED = 200  # draws of the hyperparameters behind a prediction


@dataclass(frozen=True, eq=False)
class Regression(storage.Storable):
    """A Gaussian process given data. Make one with `regress` or `GaussianProcess.fit`.

    Attributes:
        process: The prior.
        inputs: The columns of x.
        x: (N, d) inputs of the readings, sorted by the first.
        y: (N,) readings.
        values: Each hyperparameter: as fixed, as optimised or, if sampled, its posterior median.
        optimised: The names of those that were optimised.
        priors: Of those that were sampled.
        fit: Their draws and diagnostics, or None.
    """

    process: Specification
    inputs: Inputs
    x: np.ndarray
    y: np.ndarray
    values: Mapping[str, float]
    optimised: tuple[str, ...]
    priors: Mapping[str, Prior]
    fit: Fit | None

    @cached_property
    def solver(self) -> Any:
        """The algebra; its `name` is "dense" or "state-space"."""
        return self.process.set_up(self.x, self.y).solver

    @cached_property
    def log_likelihood(self) -> float:
        """The log marginal likelihood at `values`."""
        return self.solver.log_likelihood(np.array([*self.values.values()]), self.x, self.y)

    @property
    def converged(self) -> bool:
        return self.fit is None or self.fit.converged

    @property
    def warnings(self) -> tuple[str, ...]:
        return self.fit.warnings if self.fit else ()

    @property
    def hyperparameters(self) -> pd.DataFrame:
        """A row for each draw of the hyperparameters, or one row if none was sampled."""
        if self.fit is None:
            return pd.DataFrame([self.values])
        return pd.DataFrame({**self.values, **{n: np.ravel(self.fit.tree["posterior"][n]) for n in self.priors}})

    def summary(self) -> pd.DataFrame:
        """For each hyperparameter, how it was set, its value and, if sampled, its posterior."""
        how = dict.fromkeys(self.optimised, "optimised") | dict.fromkeys(self.priors, "sampled")
        table = pd.DataFrame({"how": {name: how.get(name, "fixed") for name in self.values}, "value": self.values})
        return table.join(self.fit.summary(self.priors)) if self.fit else table

    def _headline(self) -> str:
        facts = f"{len(self.y):,} points, {self.solver.name} algebra, log marginal likelihood {self.log_likelihood:.2f}"
        return " ".join([f"Gaussian-process regression: {facts}.", *self.warnings])

    def __repr__(self) -> str:
        return f"{self._headline()}\n{self.summary().to_string(na_rep='')}"

    def _repr_html_(self) -> str:
        return f"<p>{self._headline()}</p>{self.summary().to_html(na_rep='', float_format='{:.4g}'.format)}"

    def at(self, **values: float) -> "Regression":
        """The fit with these hyperparameters fixed, and the others at their `values`."""
        if unknown := sorted(values.keys() - self.values.keys()):
            raise InputError(f"{unknown[0]} is no hyperparameter of this process, which has {', '.join(self.values)}.")
        kept = tuple(name for name in self.optimised if name not in values)
        return _usable(replace(self, values={**self.values, **values}, optimised=kept, priors={}, fit=None))

    def _vectors(self, count: int) -> np.ndarray:
        """Up to `count` evenly spaced draws of the hyperparameters."""
        draws = self.hyperparameters.to_numpy(float)
        return draws[np.linspace(0, len(draws) - 1, min(count, len(draws))).astype(int)]

    def predict(self, x: ArrayLike) -> pd.DataFrame:
        """The posterior at x: in closed form, and averaged over draws of any sampled hyperparameters.

        Returns:
            The function's `mean`, `variance`, `sd`, `q05` and `q95`, and `observation_sd`, the sd of a new reading.
        """
        new = self.inputs.read(x)
        vectors = self._vectors(int(np.clip(10**7 // len(new), 20, _MIXED)))
        means, variances = np.stack([self.solver.predict(p, self.x, self.y, new) for p in vectors], axis=1)
        noise = sum(self.solver.marginals(p, new)[2] for p in vectors) / len(vectors)
        variance = variances.mean(axis=0) + means.var(axis=0)
        columns = {"mean": means.mean(axis=0), "variance": variance, "sd": np.sqrt(variance)}
        columns |= {f"q{level:02}": _mixture_quantile(means, np.sqrt(variances), level / 100) for level in (5, 95)}
        index = x.index if isinstance(x, pd.DataFrame | pd.Series) else x if isinstance(x, pd.Index) else None
        return pd.DataFrame(columns | {"observation_sd": np.sqrt(variance + noise)}, index=index)

    def draws(self, x: ArrayLike, size: int = 1, seed: int = 0) -> np.ndarray:
        """(size, M) joint posterior draws of the function at x."""
        new, rng, vectors = self.inputs.read(x), np.random.default_rng(seed), self._vectors(min(size or 1, _MIXED))
        batches = zip(vectors, map(len, np.array_split(np.arange(size), len(vectors))), strict=True)
        return np.vstack([self.solver.draw(p, self.x, self.y, new, rng, count) for p, count in batches])

    def plot(
        self, x: ArrayLike | None = None, size: int = 5, seed: int = 0, *, prior: bool = False, **grid: Sequence[float]
    ) -> "Figure":
        """The data, the posterior mean, its 90% band and `size` draws; with `prior`, over draws from the prior.

        One or two hyperparameters in `grid`, such as `eta2=[0.1, 1, 10]`, give a panel for each value. With several
        inputs, the others are held at their medians while the first varies.
        """
        from calibration.gp import plots

        new = plots.along_first(self.x) if x is None else self.inputs.read(x)
        new = new[np.argsort(new[:, 0])]

        def curves(setting: Mapping[str, float]) -> plots.Curves:
            shown = self.at(**setting) if setting else self
            p, rng = np.array([*shown.values.values()]), np.random.default_rng(seed)
            before = shown.solver.draw(p, new[:0], np.empty(0), new, rng, size) if prior else np.empty((0, len(new)))
            return plots.Curves(new[:, 0], shown.predict(new), shown.draws(new, size, seed), before)

        return plots.posterior(curves, self.inputs, self.x[:, 0], self.y, grid)

    def plot_hyperparameters(self) -> "Figure":
        """The posterior of each sampled hyperparameter over its prior, with its 5th, 50th and 95th percentiles."""
        from calibration.gp import plots

        return plots.hyperparameters(self.priors, self.hyperparameters)

    def plot_percentiles(self, *names: str, x: ArrayLike | None = None, size: int = 5, seed: int = 0) -> "Figure":
        """The fit at each pairing of the 5th, 50th and 95th percentiles of two sampled hyperparameters."""
        if not self.priors or set(names) - set(self.priors):
            raise InputError(f"Name sampled hyperparameters. This fit has {', '.join(self.priors) or 'none'}.")
        percentiles = self.hyperparameters[list(names) or list(self.priors)[:2]].quantile([0.05, 0.5, 0.95])
        return self.plot(x, size, seed, **percentiles.to_dict("list"))

    def write(self, folder: Path) -> None:
        """Write the result's files into an existing folder."""
        process = self.process
        given = {"kernel": process.kernel, "mean": process.mean}
        plain = {key: value for key, value in given.items() if value is None or isinstance(value, str | Real)}
        content = {
            "parameters": self.summary().to_dict("index"),
            "log_likelihood": self.log_likelihood,
            "sampling": {"divergences": self.fit.divergences if self.fit else 0, "converged": self.converged},
            "warnings": self.warnings,
            "process": plain | {"jitter": process.jitter, "order": process.order},
            "given": {name: is_list(spec) for name, spec in process.hyperparameters.items()},
            "priors": {name: prior.to_json() for name, prior in self.priors.items()},
            "inputs": asdict(self.inputs),
        }
        storage.write_summary(folder, "regression", content)
        np.savez(folder / "readings.npz", x=self.x, y=self.y)
        if self.fit:
            self.fit.write(folder)

    @classmethod
    def load(cls, folder: str | Path, **code: Any) -> Self:
        """Open a stored result. Code is not stored: give `kernel=` or `mean=` again if it was code."""
        stored = storage.read_summary(folder, "regression")
        if missing := sorted({"kernel", "mean"} - stored["process"].keys() - code.keys()):
            raise InputError(f"The {missing[0]} of {folder} was code, which is not stored. Pass {missing[0]}= to load.")
        rows = stored["parameters"]
        priors = {name: Prior.from_json(prior) for name, prior in stored["priors"].items()}
        specs = {name: row["value"] for name, row in rows.items()} | priors  # what was optimised is now fixed
        given = {
            name: [spec for key, spec in specs.items() if key.partition("[")[0] == name] if several else specs[name]
            for name, several in stored["given"].items()
        }
        with np.load(Path(folder) / "readings.npz") as readings:
            x, y = readings["x"], readings["y"]
        return cls(
            Specification(**stored["process"] | code | given),
            Inputs(**stored["inputs"]),
            x,
            y,
            {name: row["value"] for name, row in rows.items()},
            tuple(name for name, row in rows.items() if row["how"] == "optimised"),
            priors,
            Fit.read(Path(folder)) if priors else None,
        )


def regress(
    x: ArrayLike,
    y: ArrayLike,
    kernel: Any = "matern52",
    mean: Any = None,
    *,
    seed: int = 0,
    draws: int = 500,
    chains: int = 4,
    **settings: Any,
) -> Regression:
    """Fit a Gaussian process. With one input and Matérn or linear kernels, the cost is linear in N.

    Optimised hyperparameters are found first, together with the mode of any sampled ones, and held during sampling.

    Args:
        x: (N,) or (N, d) numbers or dates, in any order.
        y: (N,) readings; NaN is missing.
        kernel: As for `GaussianProcess`.
        mean: Likewise.
        seed: Fixes every draw.
        draws: A chain, at least, if any hyperparameter is sampled.
        chains: Number of chains.
        **settings: `jitter`, `order` and the hyperparameters, as for `GaussianProcess`.
    """
    return fit(Specification(kernel, mean, **settings), x, y, seed=seed, draws=draws, chains=chains)


def fit(process: Specification, x: ArrayLike, y: ArrayLike, **options: Any) -> Regression:
    """Condition a process on data; `options` are those of `sampling.sample`."""
    inputs = Inputs.of(x)
    points, readings = _readings(inputs.read(x), y)
    setup = estimation.best_start(process, points, readings)
    priors = setup.priors
    values = dict(zip(setup.specs, setup.vector().tolist(), strict=True))
    free = [name for name, spec in setup.specs.items() if isinstance(spec, Optimised)]
    result = _usable(Regression(process, inputs, points, readings, dict(values), tuple(free), priors, None))
    if free:
        values = dict(zip(values, estimation.optimise(setup, points, readings).tolist(), strict=True))
    draws = estimation.sample(setup, values, points, readings, **options) if priors else None
    if draws:
        values |= {name: float(draws.tree["posterior"][name].median()) for name in priors}
    return replace(result, values=values, fit=draws) if free or priors else result


def _readings(x: np.ndarray, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The rows that were read, sorted by the first input."""
    try:
        values = np.asarray(y, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"y must hold numbers, with NaN for a missing one: {error}.") from None
    if values.shape not in ((len(x),), (len(x), 1)) or np.isinf(values).any() or np.isnan(values).all():
        raise InputError(f"y must hold a finite number or NaN for each of the {len(x)} rows of x, and not only NaN.")
    rows = np.flatnonzero(~np.isnan(values))
    rows = rows[np.argsort(x[rows, 0], kind="stable")]
    return x[rows], values.ravel()[rows]


def _usable(result: Regression) -> Regression:
    if not np.isfinite(result.log_likelihood):
        raise InputError("The covariance of the readings is singular. Allow some noise, or add a jitter such as 1e-6.")
    return result


def _mixture_quantile(means: np.ndarray, sds: np.ndarray, level: float) -> np.ndarray:
    """By bisection, for each column, a quantile of the equal mixture of the normals in its rows."""
    each = means + special.ndtri(level) * sds
    low, high = each.min(axis=0), each.max(axis=0)
    for _ in range(30 if len(means) > 1 else 0):
        middle = (low + high) / 2
        short = special.ndtr((middle - means) / sds.clip(1e-150)).mean(axis=0) < level
        low, high = np.where(short, middle, low), np.where(short, high, middle)
    return (low + high) / 2

"""The result of a calibration."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from calibration.display import Shown
from calibration.koh.data import EMULATOR, MeterData
from calibration.koh.prediction import PARTS, Prediction, flatten
from calibration.koh.problem import Problem
from calibration.sampling.fit import Fit, summarise
from calibration.storage import Storable, read_summary, versions, write_summary
from simulators.findings import Finding
from simulators.priors import Prior

if TYPE_CHECKING:
    import pymc as pm
    from matplotlib.figure import Figure

    from calibration.koh.emulators.base import Emulator
    from calibration.koh.posterior.conditioning import Draws

MAX_SAVED_WORK = 2e10
"""Past this many draws × observations³, `save` leaves the rest of `tree` to be worked out when it is asked for."""


@dataclass(frozen=True, eq=False, repr=False)
class Calibration(Storable, Shown):
    """The posterior of a Kennedy–O'Hagan model, with all that is needed to predict from it.

    Wherever a method takes `meter`, it may be left out if there is only one.
    """

    problem: Problem
    fit: Fit
    _fitted: dict[str, Prediction] = field(default_factory=dict)
    hashes: Mapping[str, str] = field(default_factory=dict)
    """The SHA-256 of each input file, by its role."""
    versions: Mapping[str, str] = field(default_factory=versions)
    """Of the software that made the result."""
    model: "pm.Model | None" = None
    """The model that was sampled. It is code, so a stored or pickled result has none."""

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"model": None}

    @cached_property
    def tree(self) -> xr.DataTree:
        """Every group that ArviZ reads, in physical units. All but the draws are worked out on first use."""
        if "log_likelihood" in self.fit.tree.children or self.problem.lacks_kernel:
            return self.fit.tree
        from calibration.koh.posterior.groups import PRIOR_DRAWS, complete

        of_model, model, seed = None, self.model, self.fit.seed
        if model is not None:
            from calibration.koh.model.draws import log_prior_of, prior_draws

            of_model = prior_draws(model, self.problem, PRIOR_DRAWS, seed), log_prior_of(model, self._values)
        return complete(self.problem, self._with_beta.tree, of_model, seed)

    @cached_property
    def _with_beta(self) -> Fit:
        tree = self.fit.tree.copy()
        missing = [data for data in self.meters.values() if f"{data.prefix}beta" not in tree["posterior"]]
        if any(data.emulator == "kernel" for data in missing) and not self.problem.lacks_kernel:
            from calibration.koh.posterior.groups import with_beta

            tree["posterior"] = with_beta(self.problem, tree["posterior"].to_dataset(), self.fit.seed)
        return replace(self.fit, tree=tree)

    @property
    def meters(self) -> Mapping[str, MeterData]:
        return self.problem.meters

    @property
    def priors(self) -> Mapping[str, Prior]:
        """The prior on each parameter."""
        return self.problem.priors

    @property
    def method(self) -> str:
        """Which ran: `"joint"` or `"two-stage"`."""
        return self.problem.method

    @property
    def converged(self) -> bool:
        return self.fit.converged

    @property
    def divergences(self) -> int:
        return self.fit.divergences

    @property
    def findings(self) -> tuple[Finding, ...]:
        """Of the sampler, and on the tables."""
        return (*self.fit.findings, *self.problem.findings)

    @property
    def warnings(self) -> tuple[str, ...]:
        """Whatever the user should know, a failure to converge first."""
        return self.fit.warnings + self.problem.notes

    @property
    def theta(self) -> pd.DataFrame:
        """The draws of the parameters, chain after chain."""
        return pd.DataFrame(self._values[self.problem.vector], columns=list(self.priors))

    @cached_property
    def _values(self) -> dict[str, np.ndarray]:
        return flatten(self.fit.tree["posterior"].to_dataset())

    def summary(self, hyperparameters: bool = False) -> pd.DataFrame:
        """Mean, sd, percentiles, bulk effective sample size and R-hat of each parameter, or of all else."""
        if hyperparameters:
            posterior = self._with_beta.tree["posterior"]
            shown = [
                str(name) for name, draws in posterior.data_vars.items() if np.ptp(draws.values, axis=(0, 1)).any()
            ]
            repeats = {self.problem.vector, *(name for name in self.priors if name in shown and self._is_theta(name))}
            repeats |= {data.prefix + name for data in self.meters.values() for name in ("theta", "noise_factor")}
            return self._with_beta.summary(
                name for name in shown if name not in repeats and not name.endswith("_score")
            )
        draws = np.asarray(self.fit.tree["posterior"][self.problem.vector])
        return summarise({name: draws[..., place] for place, name in enumerate(self.priors)})

    def _is_theta(self, name: str) -> bool:
        return np.array_equal(self._values[name], self.theta[name])

    def draws(self, meter: str | None = None) -> "Draws":
        """One meter's view of the draws, from which `conditioning` computes."""
        from calibration.koh.posterior.conditioning import Draws

        return Draws(self.problem, self.problem.meter(meter), self._values)

    def predict(
        self,
        x: Any = None,
        meter: str | None = None,
        *,
        draws: int = 1000,
        seed: int | None = None,
        noise_weights: ArrayLike | None = None,
        discrepancy_weights: ArrayLike | None = None,
    ) -> Prediction:
        """Joint draws of η, δ, the true process ρη + δ and a new observation.

        Args:
            x: A DataFrame or dict with a column for each input. By default the observed x.
            meter: Which meter.
            draws: How many, spread evenly over the posterior draws.
            seed: By default that of the fit.
            noise_weights: One for each row of `x`. By default the nearest observation's.
            discrepancy_weights: Likewise.
        """
        from calibration.koh.posterior.conditioning import predict

        seed = self.fit.seed if seed is None else seed
        return predict(self.draws(meter), x, draws, seed, True, noise_weights, discrepancy_weights)

    def fitted(self, meter: str | None = None) -> Prediction:
        """The prediction at the observed x, which is kept and is stored with the result."""
        name = self.problem.meter(meter).name
        if name not in self._fitted:
            self._fitted[name] = self.predict(meter=name)
        return self._fitted[name]

    def emulator(self, meter: str | None = None) -> "Emulator":
        """The emulator, with its hyperparameters at their posterior medians."""
        draws = self.draws(meter)
        names = [name for name in draws.own if name in EMULATOR or draws.data.emulator == "own"]
        return self.problem.emulator(draws.data, {name: np.median(draws.own[name], axis=0) for name in names})

    def plot_parameters(self) -> "Figure":
        """Each parameter's prior against its posterior."""
        from calibration.koh import plots

        return plots.parameters(self.theta, self.priors)

    def plot_pairs(self, names: list[str] | None = None) -> "Figure":
        """The draws of each pair of parameters: those named, or else the six most correlated."""
        from calibration.koh import plots

        return plots.pairs(self.theta, names)

    def plot_fit(self, meter: str | None = None, against: str | None = None) -> "Figure":
        """The observations with the model's 90% bands, against the input named, the only input, or in their order."""
        from calibration.koh import plots

        return plots.fit(self.problem.meter(meter), self.fitted(meter), against)

    def plot_discrepancy(self, meter: str | None = None, against: str | None = None) -> "Figure":
        """δ at the observed x with its 90% band, laid out as in `plot_fit`."""
        from calibration.koh import plots

        return plots.discrepancy(self.problem.meter(meter), self.fitted(meter), against)

    def whole(self) -> Self:
        """The same result, with all of `tree` among what it writes, unless that would take long."""
        work = len(self.theta) * sum(len(data.z) ** 3 for data in self.meters.values())
        return replace(self, fit=replace(self.fit, tree=self.tree)) if work <= MAX_SAVED_WORK else self

    def save(self, folder: str | Path) -> None:
        """Store the result, whole or not at all. Only an earlier result is ever replaced."""
        Storable.save(self.whole(), folder)

    def write(self, folder: Path) -> None:
        """Write the result's files into an existing folder."""
        self.fit.write(folder)
        self.problem.write(folder)
        fitted: Any = {
            f"{place}.{part}": getattr(self.fitted(name), part)
            for place, name in enumerate(self.meters)
            for part in (*PARTS, "draws")
        }
        np.savez(folder / "fitted.npz", allow_pickle=False, **fitted)
        content = {
            "seed": self.fit.seed,
            "method": self.method,
            "parameters": self.summary().to_dict("index"),
            "derived": {},
            "measures": {},
            "sampling": {"divergences": self.divergences, "converged": self.converged},
            "warnings": self.warnings,
            "hashes": self.hashes,
            "versions": self.versions,
        }
        write_summary(folder, "calibration", content)

    @classmethod
    def load(cls, folder: str | Path, kernel: Any = None, eta_kernel: Any = None) -> Self:
        """Open a stored result. To predict with your own `kernel` for δ or `eta_kernel`, give it again."""
        summary = read_summary(folder)
        problem, fitted = Problem.read(Path(folder), kernel, eta_kernel), {}
        with np.load(Path(folder) / "fitted.npz") as stored:
            for place, data in enumerate(problem.meters.values()):
                parts = (stored[f"{place}.{part}"] for part in (*PARTS, "draws"))
                fitted[data.name] = Prediction(data.observations[data.inputs], *parts)
        return cls(problem, Fit.read(Path(folder)), fitted, summary["hashes"], summary["versions"])

    def _overview(self) -> tuple[str, pd.DataFrame, tuple[str, ...]]:
        counts = "; ".join(f"{len(data.z)} observations of {data.output}" for data in self.meters.values())
        verdict = "converged" if self.converged else "NOT converged"
        headline = f"Calibration on {counts}. Method: {self.method}; {verdict} ({self.fit.diagnosis})."
        return headline, self.summary(), self.warnings

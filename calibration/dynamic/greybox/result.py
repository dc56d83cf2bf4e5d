"""A fitted thermal network."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
import xarray as xr
from scipy import special

from calibration import storage
from calibration.display import Shown
from calibration.dynamic.greybox.equations import HIDDEN
from calibration.dynamic.greybox.latent import BURST_WEIGHTS, daily_harmonics
from calibration.dynamic.greybox.problem import Problem
from calibration.dynamic.greybox.residuals import whiteness
from calibration.dynamic.log import HOUR, Log
from calibration.sampling import Fit
from simulators.errors import InputError
from simulators.findings import Finding, texts

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_CURVES = 200  # draws behind each band
_SETTLING = 3 * HOUR  # of readings that start a simulation
_NAMED = 5  # outliers that a warning lists
_VAGUE = 3.0  # ratio of the ends of a heat-loss interval that says little
_SMALL_HEATER = 200.0  # W


@dataclass(frozen=True, eq=False, repr=False)
class GreyBox(storage.Storable, Shown):
    """The posterior of a thermal network, with or without a latent force.

    Attributes:
        problem: The log, network, hold, latent force and priors.
        fit: The draws and their diagnostics.
        set_aside: The indoor readings that were left out as wrong, each with its time.
    """

    problem: Problem
    fit: Fit
    set_aside: tuple[str, ...] = ()

    @classmethod
    def of(cls, problem: Problem, fit: Fit, set_aside: tuple[str, ...]) -> Self:
        """The result of sampling, with the derived quantities added to its tree."""
        theta, tree = cls(problem, fit).theta, fit.tree.copy()
        derived = {"heat_loss_coefficient": problem.network.heat_loss_coefficient(theta)}
        for rank, seconds in enumerate(problem.network.time_constants(theta).T, start=1):
            derived[f"time_constant_{rank}"] = seconds
        for name, draws in derived.items():
            by_chain = draws.reshape(tree["posterior"].sizes["chain"], -1)
            tree["posterior"][name] = xr.DataArray(by_chain, dims=("chain", "draw"))
        return cls(problem, Fit(tree), set_aside)

    @property
    def tree(self) -> xr.DataTree:
        """For ArviZ."""
        return self.fit.tree

    @property
    def converged(self) -> bool:
        return self.fit.converged

    @property
    def theta(self) -> pd.DataFrame:
        """A row a draw and a column a parameter, fixed ones included."""
        theta = self.tree["posterior"]["theta"]
        free = pd.DataFrame(theta.to_numpy().reshape(-1, theta.shape[-1]), columns=theta["parameter"].to_numpy())
        return pd.DataFrame({name: free.get(name, fixed) for name, fixed in self.problem.priors.items()})

    @property
    def heat_loss_coefficient(self) -> np.ndarray:
        """Draws, in W/K."""
        return self.tree["posterior"]["heat_loss_coefficient"].to_numpy().flatten()

    @property
    def time_constants(self) -> np.ndarray:
        """(draws, nodes) in seconds, slowest first."""
        return self.problem.network.time_constants(self.theta)

    def summary(self) -> pd.DataFrame:
        """Mean, sd, percentiles, `ess`, `r_hat` and `unit` of the free parameters and derived quantities."""
        derived = {"heat_loss_coefficient": "W/K"}
        derived |= {f"time_constant_{rank + 1}": "s" for rank in range(len(self.problem.network.nodes))}
        table = self.fit.summary(["theta", *derived]).rename(lambda name: name[6:-1] if name not in derived else name)
        return table.assign(unit=pd.Series(self.problem.units | derived))

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        """What was done to the log, and what to know before relying on the result."""
        cautions = (Finding(f"greybox.{code}", text, "warning") for code, text in self._cautions())
        return (*self.problem.log.findings, *self.fit.findings, *cautions)

    @property
    def warnings(self) -> tuple[str, ...]:
        """The text of the findings that are more than notes."""
        return texts(self.findings, "warning", "failure")

    @cached_property
    def _one_step(self) -> tuple[np.ndarray, np.ndarray]:
        return self._predictions(self.problem)

    def fitted(self) -> pd.DataFrame:
        """Each `measured` reading, its one-step prediction (`mean`, `sd`, percentiles) and its `residual`."""
        mean, sd = self._one_step
        table = _band(mean, sd, self.problem.log).assign(measured=self.problem.readings)
        table["residual"] = ((self.problem.readings - mean) / sd).mean(axis=0)
        table.loc[~self.problem.informed, table.columns.drop("measured")] = np.nan
        return table

    def simulated(self) -> pd.DataFrame:
        """The `mean`, `sd` and percentiles of the indoor temperature (°C) that the inputs alone give.

        The first readings of each stretch set its temperatures. A latent force adds its mean and daily pattern.
        """
        log = self.problem.log
        began = np.maximum.accumulate(np.where(log.table["restart"], log.seconds, -np.inf))
        later = self.problem.informed & (log.seconds > began + _SETTLING)
        table = _band(*self._predictions(replace(self.problem, log=log.without(later))), log)
        table[~later & log.table["indoor"].notna().to_numpy() | (log.seconds <= began + _SETTLING)] = np.nan
        return table

    def log_likelihood(self) -> np.ndarray:
        """The log density of each reading given those before it, (some draws, rows); NaN where there is none."""
        mean, sd = self._one_step
        density = -0.5 * ((self.problem.readings - mean) / sd) ** 2 - np.log(sd * np.sqrt(2 * np.pi))
        return np.where(self.problem.informed, density, np.nan)

    def whiteness(self) -> pd.DataFrame:
        """Tests of the one-step errors, a row each: `statistic`, `p_value`, `verdict` and `sentence`."""
        return whiteness(self.fitted()["residual"].to_numpy(), self.problem.log)

    def forecast(self, future: Log) -> pd.DataFrame:
        """The `mean`, `sd` and percentiles of the indoor readings (°C) under inputs that follow the log."""
        mean, sd = self._predictions(replace(self.problem, log=self.problem.log.followed_by(future)))
        return _band(mean[:, -len(future) :], sd[:, -len(future) :], future)

    def hidden_heat(self) -> pd.DataFrame:
        """The `mean`, `sd` and percentiles of the unmeasured heat (W) at each row, given the whole log."""
        problem, latent = self.problem, self.problem.latent
        if latent is None:
            raise InputError("This fit has no latent force. Fit again with latent_force=True.")
        theta, seconds = self._some_draws, problem.log.seconds
        places = len(problem.network.nodes) + np.cumsum([0, *latent.processes.values()])[:-1]
        sds = theta[[f"{name}_sd" for name in latent.processes]].to_numpy()
        means, variances = [], []
        for values, watts in zip(theta.to_numpy(), sds, strict=True):
            smoothed = problem.smooth(values)
            means.append(smoothed.mean[:, places] @ watts + np.append(smoothed.input_errors[1:, HIDDEN], 0))
            variances.append(smoothed.covariance[:, *np.ix_(places, places)] @ watts @ watts)
        mean = np.array(means) + theta[latent.weights].to_numpy() @ latent.basis(seconds).T
        bursts = theta.reindex(columns=["burst_sd", *BURST_WEIGHTS], fill_value=0.0).to_numpy()
        unseen = 2 * bursts[:, :1] ** 2 * np.exp(bursts[:, 1:] @ daily_harmonics(seconds, 2).T)  # their mean and ramp
        return _band(mean, np.sqrt(np.clip(variances, 0, None) + unseen), problem.log)

    def plot_fit(self) -> "Figure":
        """The readings, the network driven by its inputs alone, and those inputs."""
        return _plots().fit(self.simulated(), self.problem.log)

    def plot_parameters(self) -> "Figure":
        """The posterior of each physical parameter against its prior."""
        return _plots().parameters(self.problem, self.theta)

    def plot_residuals(self) -> "Figure":
        """The one-step errors, their autocorrelation and their cumulative periodogram."""
        return _plots().residuals(self.fitted()["residual"].to_numpy(), self.problem.log)

    def plot_hidden_heat(self) -> "Figure":
        """The unmeasured heat with its 90% band."""
        return _plots().hidden_heat(self.hidden_heat(), self.problem.log)

    def plot_forecast(self, future: Log) -> "Figure":
        """A forecast with its 90% band, and any readings that `future` holds."""
        return _plots().forecast(self.forecast(future), self.problem.log, future)

    def write(self, folder: Path) -> None:
        """Write the result's files into an existing folder."""
        problem, table = self.problem, self.summary()
        is_parameter = table.index.isin(problem.priors)
        content = {
            "seed": self.fit.seed,
            "network": problem.network.name,
            "hold": problem.hold,
            "latent_force": problem.latent is not None,
            "parameters": table[is_parameter].drop(columns="unit").to_dict("index"),
            "derived": table[~is_parameter].drop(columns=["unit", "ess", "r_hat"]).to_dict("index"),
            "units": table["unit"].to_dict(),
            "measures": {},
            "whiteness": self.whiteness().to_dict("index"),
            "set_aside": self.set_aside,
            "sampling": {"divergences": self.fit.divergences, "converged": self.converged},
            "warnings": self.warnings,
            "notes": problem.log.notes,
            "versions": storage.versions(),
        }
        self.fit.write(folder)
        storage.write_json(folder / "model.json", problem.to_json())
        storage.write_csv(self.fitted().reset_index(), folder / "fitted.csv")
        if problem.latent:
            storage.write_csv(self.hidden_heat().reset_index(), folder / "hidden_heat.csv")
        storage.write_summary(folder, "greybox", content)

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """Open a stored result."""
        summary, folder = storage.read_summary(folder, "greybox"), Path(folder)
        problem = Problem.from_json(json.loads((folder / "model.json").read_bytes()))
        return cls(problem, Fit.read(folder), tuple(summary["set_aside"]))

    def _overview(self) -> tuple[str, pd.DataFrame, tuple[str, ...]]:
        low, median, high = np.quantile(self.heat_loss_coefficient, [0.05, 0.5, 0.95])
        headline = f"{self.problem.name}: heat loss {median:.4g} W/K (90% from {low:.4g} to {high:.4g})"
        table = self.summary()
        return headline, table.drop(self.problem.nuisance, errors="ignore"), self.warnings

    @property
    def _some_draws(self) -> pd.DataFrame:
        theta = self.theta
        return theta.iloc[np.linspace(0, len(theta) - 1, _CURVES).astype(int)]

    def _predictions(self, problem: Problem) -> tuple[np.ndarray, np.ndarray]:
        """The mean and sd of each reading given those before it, (draws, rows)."""
        runs = ((run.predicted, run.variance) for run in map(problem.filter, self._some_draws.to_numpy()))
        mean, variance = map(np.array, zip(*runs, strict=True))
        return mean, np.sqrt(variance)

    def _cautions(self) -> Iterator[tuple[str, str]]:
        if self.set_aside:
            more = f" and {len(self.set_aside) - _NAMED} more" if len(self.set_aside) > _NAMED else ""
            named = "; ".join(self.set_aside[:_NAMED])
            yield "set_aside", f"Indoor readings far off the track of the rest were set aside: {named}{more}."
        if (peak := self.problem.log.table["heating"].abs().max()) < _SMALL_HEATER:
            yield (
                "small_heater",
                f"The heating peaks at only {peak:.3g} W. If its column is in kW, the heat loss is in kW/K too.",
            )
        low, high = np.quantile(self.heat_loss_coefficient, [0.05, 0.95])
        if high > _VAGUE * low:
            yield (
                "vague",
                "The log says little about the heat loss. Log for longer, through changes of heating and of weather.",
            )
        hours, slowest = np.ptp(self.problem.log.seconds) / HOUR, np.median(self.time_constants[:, 0]) / HOUR
        if hours < slowest / 2:
            yield (
                "short_log",
                f"The log ({hours:.0f} hours) is short beside the slowest time constant ({slowest:.0f} hours).",
            )
        if self.problem.latent and self.problem.network.name == "2R2C":
            yield (
                "no_direct_loss",
                "2R2C loses no heat straight outdoors, as windows and draughts do, so it can read low. Try 3R2C too.",
            )
        failed = self.whiteness().query("verdict == 'warn'")["sentence"]
        if list(failed.index) == ["largest error"]:
            yield "large_error", failed.iloc[0]
        elif len(failed):
            remedy = "another network" + ("" if self.problem.latent else ", or a latent force if heat went unmeasured")
            yield (
                "not_white",
                f"The errors are not white noise, so the intervals may be too narrow or off centre. Try {remedy}.",
            )


def compare_networks(fits: Iterable[GreyBox] | Mapping[str, GreyBox]) -> pd.DataFrame:
    """Rank fits by their one-step predictions of the readings that all of them used.

    The score is the widely applicable information criterion on the log scale: for each reading, the log of its mean
    predictive density less the variance of its log density, which charges for what was fitted.

    Returns:
        A row a fit, best first: `score`; how far it is `behind` the best, and the `se` of that (under two, the log
        cannot tell them apart); `effective_parameters`; whether its errors are `white`; whether it `converged`; and
        the percentiles of its heat-loss coefficient (W/K).
    """
    pairs = list(fits.items()) if isinstance(fits, Mapping) else [(fit.problem.name, fit) for fit in fits]
    if len(pairs) < 2 or len(dict(pairs)) < len(pairs):
        raise InputError("Give two fits or more. If two have the same network, name them: {'a': fit, 'b': other}.")
    first = pairs[0][1].problem
    for name, fit in pairs:
        same_times = np.array_equal(first.log.seconds, fit.problem.log.seconds)
        if not same_times or np.nanmax(np.abs(first.readings - fit.problem.readings)) > 0:
            raise InputError(f"{name} was fitted to other readings than {pairs[0][0]}. Compare fits to one log.")
    shared = np.logical_and.reduce([fit.problem.informed for _, fit in pairs])
    densities = np.stack([fit.log_likelihood()[:, shared] for _, fit in pairs])
    charges = densities.var(axis=1, ddof=1)
    scores = special.logsumexp(densities, axis=1, b=1 / densities.shape[1]) - charges
    behind = scores[scores.sum(axis=1).argmax()] - scores
    table = pd.DataFrame(
        {
            "score": scores.sum(axis=1),
            "behind": behind.sum(axis=1),
            "se": behind.std(axis=1) * np.sqrt(shared.sum()),
            "effective_parameters": charges.sum(axis=1),
            "white": [(fit.whiteness()["verdict"] == "pass").all() for _, fit in pairs],
            "converged": [fit.converged for _, fit in pairs],
        },
        index=[name for name, _ in pairs],
    )
    losses = [np.quantile(fit.heat_loss_coefficient, [0.05, 0.5, 0.95]) for _, fit in pairs]
    table[["heat_loss_q05", "heat_loss_q50", "heat_loss_q95"]] = losses
    return table.sort_values("behind")


def _band(mean: np.ndarray, sd: np.ndarray, log: Log) -> pd.DataFrame:
    """Moments and percentiles, at each row, of a mixture of normals given as (draws, rows)."""
    # Each draw takes one normal score for all rows, so that a band is as smooth as the curves behind it.
    scores = np.random.default_rng(0).permutation(special.ndtri((np.arange(len(mean)) + 0.5) / len(mean)))[:, None]
    percentiles = np.quantile(np.vstack([mean + scores * sd, mean - scores * sd]), [0.05, 0.5, 0.95], axis=0)
    moments = {"mean": mean.mean(axis=0), "sd": np.sqrt(mean.var(axis=0) + (sd**2).mean(axis=0))}
    return pd.DataFrame(moments | dict(zip(("q05", "q50", "q95"), percentiles, strict=True)), index=log.times)


def _plots() -> Any:
    from calibration.dynamic.greybox import plots

    return plots

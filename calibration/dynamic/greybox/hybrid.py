"""The sequential hybrid of Gray and Schmidt (2018): a network first, then a Gaussian process on its errors.

The network is fitted as if it explained everything, so it absorbs whatever heat went unmeasured. The pair predicts
well, but the network's values are biased, and the result does not offer them.
"""

import html
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
import xarray as xr
from scipy import special

from calibration import storage
from calibration.dynamic.greybox.model import mode, network_model
from calibration.dynamic.greybox.problem import Hold, Problem
from calibration.dynamic.log import DAY, Log
from calibration.gp.regression import Regression, regress
from simulators.networks import Network, as_network

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_POINTS = 300  # errors that the process is fitted to: its cost is cubic, and neighbouring errors are nearly equal


@dataclass(frozen=True, eq=False, repr=False)
class Hybrid(storage.Storable):
    """A predictor of indoor temperature. It has no heat-loss coefficient: use `fit_network` for that.

    Attributes:
        problem: The log, network and hold of the first stage.
        errors: The Gaussian process on the first stage's errors (K).
    """

    problem: Problem
    errors: Regression
    _values: np.ndarray = field(repr=False)

    @property
    def tree(self) -> xr.DataTree | None:
        """For ArviZ: the draws of the process's hyperparameters, if any was given a prior."""
        return self.errors.fit.tree if self.errors.fit else None

    @property
    def converged(self) -> bool:
        return self.errors.converged

    def summary(self) -> pd.DataFrame:
        """The hyperparameters of the Gaussian process."""
        return self.errors.summary()

    def fitted(self) -> pd.DataFrame:
        """As `forecast`, over the log itself, with the `measured` readings."""
        return self._predict(self.problem.log, self.problem.log).assign(measured=self.problem.readings)

    def forecast(self, future: Log) -> pd.DataFrame:
        """The `mean`, `sd` and percentiles of the indoor readings (°C), and the `network`'s part of the mean."""
        return self._predict(self.problem.log.followed_by(future), future)

    def plot_forecast(self, future: Log) -> "Figure":
        """A forecast with its 90% band, and any readings that `future` holds."""
        from calibration.dynamic.greybox import plots

        return plots.forecast(self.forecast(future), self.problem.log, future)

    def write(self, folder: Path) -> None:
        """Write the result's files into an existing folder."""
        (folder / "errors").mkdir()
        self.errors.write(folder / "errors")
        storage.write_json(folder / "model.json", {"problem": self.problem.to_json(), "first_stage": self._values})
        content = {"network": self.problem.network.name, "hold": self.problem.hold, "parameters": {}}
        storage.write_summary(folder, "hybrid", content | {"warnings": self.errors.warnings})

    @classmethod
    def load(cls, folder: str | Path, **code: Any) -> Self:
        """Open a stored result. Give `kernel=` again if it was code."""
        storage.read_summary(folder, "hybrid")
        content = json.loads((Path(folder) / "model.json").read_bytes())
        errors = Regression.load(Path(folder) / "errors", **code)
        return cls(Problem.from_json(content["problem"]), errors, np.array(content["first_stage"]))

    def __repr__(self) -> str:
        return f"{self._headline()}\n{self.errors!r}"

    def _repr_html_(self) -> str:
        return f"<p>{html.escape(self._headline())}</p>{self.errors._repr_html_()}"

    def _headline(self) -> str:
        inputs = ", ".join(self.errors.inputs.names)
        return f"{self.problem.network.name} and a Gaussian process on {inputs}: for prediction only."

    def _predict(self, whole: Log, end: Log) -> pd.DataFrame:
        """At the rows of `end`, with which `whole` ends."""
        network = _simulated(replace(self.problem, log=whole), self._values)[-len(end) :]
        errors = self.errors.predict(_features(whole, self.problem.log).iloc[-len(end) :])
        mean, sd = network + errors["mean"].to_numpy(), errors["observation_sd"].to_numpy()
        percentiles = {f"q{level:02}": mean + special.ndtri(level / 100) * sd for level in (5, 50, 95)}
        return pd.DataFrame({"mean": mean, "sd": sd, **percentiles, "network": network}, index=end.times)


def fit_hybrid(
    log: Log,
    network: Network | str = "2R2C",
    *,
    hold: Hold | None = None,
    priors: Mapping[str, Any] | None = None,
    **process: Any,
) -> Hybrid:
    """Fit a network without process noise, and then a Gaussian process to what it gets wrong.

    The process's inputs are the time, the time of day, the weekend (if the log has dates), and every input of the log,
    including the `others` of `read_log`.

    Args:
        log: From `read_log`.
        network: As for `network_model`.
        hold: Likewise.
        priors: Likewise, on the network's parameters.
        **process: For `regress`, such as `kernel`, or a prior for a hyperparameter, which is then sampled.
    """
    noiseless = {f"noise_{node}": 0.0 for node in as_network(network).nodes}
    model = network_model(log, network, hold=hold, steady_power=True, priors={**noiseless, **(priors or {})})
    problem, values = model.problem, mode(model)
    errors = problem.readings - _simulated(problem, values)
    read = np.flatnonzero(~np.isnan(errors))
    # Steps of the golden ratio spread the rows evenly without locking on to a time of day.
    rows = (
        read
        if len(read) <= _POINTS
        else read[np.unique(-1 - (np.arange(_POINTS) * 0.618034 % 1 * len(read)).astype(int))]
    )
    process = {"kernel": "matern32"} | process
    return Hybrid(problem, regress(_features(log, log).iloc[rows], errors[rows], **process), values)


def _simulated(problem: Problem, values: np.ndarray) -> np.ndarray:
    """The indoor temperature of a noiseless network, from the starting temperatures that fit best."""
    return problem.smooth(values).mean[:, problem.network.index(problem.network.indoor)]


def _features(log: Log, fitted: Log) -> pd.DataFrame:
    """The process's inputs at each row of `log`, less those that never changed in the `fitted` log."""
    days = log.seconds / DAY
    clock = {"day": days, "time of day (cos)": np.cos(2 * np.pi * days), "time of day (sin)": np.sin(2 * np.pi * days)}
    if log.origin is not None:
        clock["weekend"] = np.asarray(log.times.day_of_week >= 5, dtype=float)
    table = pd.DataFrame(clock | {f"input {name}": log.table[name].to_numpy() for name in log.inputs})
    return table.loc[:, table.iloc[: len(fitted)].std() > 1e-6]

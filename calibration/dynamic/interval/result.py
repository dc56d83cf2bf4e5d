"""A calibration on daily or hourly readings."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import pandas as pd

from calibration import koh
from calibration.dynamic.interval.clock import overview
from calibration.storage import Storable, read_summary, write_json
from simulators.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PERIODS = {"day": "D", "week": "W", "month": "M"}


@dataclass(frozen=True, eq=False, repr=False)
class IntervalCalibration(Storable):
    """The result of `calibrate_intervals`.

    Attributes:
        calibration: The posterior given all the readings. Its observations, predictions and checks are of their means
            by month, week or day.
        fitted: For each reading, by its start in standard time: `measured`; the posterior means of η (`simulator`),
            of ρη (`scaled`) and of δ (`delta`); and `delta_sd`, the sd of δ at those means.
        forecast_draws: For each day without a reading, a column a draw of the sum of its readings.
        weights: How far the days within a month (`day`) and the hours within a day (`hour`) counted, from 0 to 1. A
            weight is learned from the faults that the simulator shows at that time scale.
    """

    calibration: koh.Calibration
    fitted: pd.DataFrame
    forecast_draws: pd.DataFrame = field(default_factory=pd.DataFrame)
    weights: dict[str, float] = field(default_factory=dict)

    @property
    def theta(self) -> pd.DataFrame:
        """The draws of the parameters."""
        return self.calibration.theta

    @property
    def converged(self) -> bool:
        return self.calibration.converged

    @property
    def warnings(self) -> tuple[str, ...]:
        return self.calibration.warnings

    def summary(self, hyperparameters: bool = False) -> pd.DataFrame:
        """As `Calibration.summary`."""
        return self.calibration.summary(hyperparameters)

    def forecast(self, by: Literal["day", "week", "month"] = "day") -> pd.DataFrame:
        """The `mean`, `sd` and percentiles of the total use on the `days` whose readings were all NaN.

        The index is the first day of each period, and a week starts on Monday.
        """
        if by not in _PERIODS:
            raise InputError(f"A forecast cannot be summed by {by!r}. Choose {', '.join(_PERIODS)}.")
        if self.forecast_draws.empty:
            raise InputError("No day was left to forecast. Add rows whose readings are NaN, with the runs' outputs.")
        starts = pd.DatetimeIndex(self.forecast_draws.index).to_period(_PERIODS[by]).start_time
        periods = self.forecast_draws.groupby(starts.rename("start"))
        totals = periods.sum()
        table = pd.DataFrame({"days": periods.size(), "mean": totals.mean(axis=1), "sd": totals.std(axis=1)})
        table[["q05", "q50", "q95"]] = np.quantile(totals, [0.05, 0.5, 0.95], axis=1).T
        return table

    def plot_parameters(self) -> "Figure":
        """Each parameter's prior against its posterior."""
        return self.calibration.plot_parameters()

    def plot_fit(self) -> "Figure":
        """The readings and the simulator, day by day and over the mean week."""
        from calibration.dynamic.interval.plots import plot_overview

        return plot_overview(overview(self.fitted[["measured", "simulator"]]), "Use")

    def plot_discrepancy(self, first: Any = None, last: Any = None) -> "Figure":
        """δ(t), over all the readings or between two dates."""
        from calibration.dynamic.interval.plots import plot_discrepancy

        return plot_discrepancy(self.fitted.loc[first:last])

    def write(self, folder: Path) -> None:
        """Write the calibration's files, and `readings.csv`, into an existing folder."""
        self.calibration.write(folder)
        self.fitted.to_csv(folder / "readings.csv")
        if not self.forecast_draws.empty:
            self.forecast_draws.to_csv(folder / "forecast_draws.csv")
        write_json(folder / "summary.json", read_summary(folder) | {"kind": "intervals", "weights": self.weights})

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """Open a stored result."""
        weights = read_summary(folder, "intervals").get("weights", {})
        paths = [Path(folder) / "readings.csv", *Path(folder).glob("forecast_draws.csv")]
        tables = [pd.read_csv(one, index_col=0, parse_dates=True) for one in paths]
        return replace(cls(koh.Calibration.load(folder), *tables), weights=weights)

    def __repr__(self) -> str:
        return f"{len(self.fitted):,} readings, and their means. {self.calibration!r}"

    def _repr_html_(self) -> str:
        return f"<p>{len(self.fitted):,} readings, and their means.</p>{self.calibration._repr_html_()}"

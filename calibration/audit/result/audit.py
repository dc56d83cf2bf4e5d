"""What an audit found: all that a report needs, and nothing that needs the inputs."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from calibration.audit.periods import DAY, days_in, months, weather_inputs
from calibration.audit.result import folder as files
from calibration.audit.savings.saving import Saving, stats_by_column
from calibration.audit.study.economics import Economics
from calibration.checks.base import Check
from calibration.display import Shown
from calibration.koh.prediction import PARTS
from calibration.storage import Storable, stats
from simulators.findings import Finding, texts
from simulators.units import System
from simulators.weather import Weather

if TYPE_CHECKING:
    from calibration.koh import Calibration, Prediction


@dataclass(frozen=True, eq=False, repr=False)
class Audit(Storable, Shown):
    """The result of a study. Building keys are in the study's units and energy is in kWh.

    Attributes:
        calibration: The engine's result, on use per day.
        theta: The posterior draws that were pushed through the simulator; every other table of draws has these rows.
        parameters: By key: `label`, `unit`, `prior` (words), `assumed`, `prior_sd`, `prior_q05`, `prior_q50`,
            `prior_q95`, `mean`, `sd`, `q05`, `q50`, `q95`, `ess`, `r_hat`.
        bills: A row a fitted bill: `meter`, `start`, `end` (included), `days`, `temperature` (mean, in the study's
            units), `kwh`, and in kWh a bill `simulator` (η alone), `model` (ρη + δ) and `delta`, each with `_q05` and
            `_q95` (the model's band is that of a new bill, noise included).
        set_aside: A row a bill merged or left out: `meter`, `start`, `end`, `kwh`, `reason`.
        guideline14: By meter, for the simulator without ρ and δ: `n`, `nmbe`, `cv_rmse`, `nmbe_limit`,
            `cv_rmse_limit` (shares), `meets`.
        baseline: Draws of today's typical year, kWh, one column a meter.
        end_uses: The same by (meter, end use); no columns if the simulator does not split its energy.
        heat_losses: Fewer draws, of the kWh of heat lost in that year by each path, if the simulator knows.
        derived: Draws of `heat_loss_coefficient` (W/K), `design_heat_load` (W) and the like, always in SI.
        measures: By name, in the study's order.
        package: All compatible measures together, if there are at least two.
        inputs: A row a building key, economic figure or site measurement: `key`, `label`, `value` (words), `unit`,
            `source` (empty if the study gave it, else where the assumption comes from).
        hashes: SHA-256 of each input, by role.
        findings: Every note, warning and failure, from the study, the fit and its checks.
        versions: Of this package and the libraries behind the numbers.
    """

    name: str
    units: System
    seed: int
    economics: Economics
    calibration: "Calibration"
    theta: pd.DataFrame
    parameters: pd.DataFrame
    bills: pd.DataFrame
    set_aside: pd.DataFrame
    guideline14: pd.DataFrame
    baseline: pd.DataFrame
    end_uses: pd.DataFrame
    heat_losses: pd.DataFrame
    derived: pd.DataFrame
    measures: Mapping[str, Saving]
    package: Saving | None
    checks: tuple[Check, ...]
    inputs: pd.DataFrame
    hashes: Mapping[str, str]
    findings: tuple[Finding, ...]
    versions: Mapping[str, str]

    @property
    def trusted(self) -> bool:
        """The one verdict: whether no finding is a failure. A result that is not trusted recommends nothing."""
        return not texts(self.findings, "failure")

    @property
    def warnings(self) -> tuple[str, ...]:
        """What the reader must know before relying on the result, failures first."""
        return texts(self.findings, "failure") + texts(self.findings, "warning")

    @property
    def notes(self) -> tuple[str, ...]:
        """What was filled in, merged or assumed."""
        return texts(self.findings, "note")

    @property
    def retrofits(self) -> list[Saving]:
        """Each measure, and then the package."""
        return [*self.measures.values(), *filter(None, [self.package])]

    @property
    def savings(self) -> pd.DataFrame:
        """A row a measure, and one for the package: each figure's median, with `_q05` and `_q95` beside it."""
        rows = {
            saving.name: {
                f"{name}{suffix}": figure[column]
                for name, figure in saving.summary().iterrows()
                for suffix, column in (("", "q50"), ("_q05", "q05"), ("_q95", "q95"))
            }
            | {"chance_of_paying_back": saving.chance_of_paying_back}
            for saving in self.retrofits
        }
        return pd.DataFrame.from_dict(rows, orient="index", dtype=float).rename_axis("measure")

    def summary(self) -> dict[str, Any]:
        """The content of `summary.json`."""
        return {
            "name": self.name,
            "seed": self.seed,
            "units": self.units,
            "trusted": self.trusted,
            "parameters": self.parameters[
                ["mean", "sd", "q05", "q50", "q95", "ess", "r_hat", "unit", "prior", "assumed"]
            ].to_dict("index"),
            "derived": stats_by_column(self.derived),
            "baseline": {
                "kwh": stats(self.baseline.sum(axis=1)),
                "by_fuel": stats_by_column(self.baseline),
                "end_uses": {meter: stats_by_column(self.end_uses[meter]) for meter in self.end_uses.columns.unique(0)},
            },
            "measures": {name: saving.to_json() for name, saving in self.measures.items()},
            "package": self.package.to_json() if self.package else None,
            "guideline14": self.guideline14.to_dict("index"),
            "checks": {check.name: {"verdict": check.verdict, "sentence": check.sentence} for check in self.checks},
            "sampling": {
                "divergences": self.calibration.divergences,
                "converged": self.calibration.converged,
                "method": self.calibration.method,
            },
            "economics": asdict(self.economics),
            "warnings": self.warnings,
            "notes": self.notes,
            "findings": [asdict(finding) for finding in self.findings],
            "hashes": self.hashes,
            "versions": self.versions,
        }

    def predict(self, weather: Weather, periods: Any = None, meter: str | None = None) -> "Prediction":
        """Draws of the kWh that the building, as it was when billed, would use in other weather.

        This uses the emulator, so it needs neither the study nor its simulator. It holds for periods of about the
        length of a bill, in weather like that of the bills.

        Args:
            weather: From `read_weather`.
            periods: A table of `start` and `end` (included), such as later bills. By default the calendar months.
            meter: Which meter, if several were billed.
        """
        if isinstance(periods, pd.DataFrame):
            periods = np.column_stack([pd.to_datetime(periods["start"]), pd.to_datetime(periods["end"]) + DAY])
        periods = months(weather) if periods is None else np.asarray(periods)
        daily = self.calibration.predict(weather_inputs(weather, periods), meter)
        parts = {part: getattr(daily, part) * days_in(periods) for part in PARTS}
        return replace(daily, x=daily.x.set_axis(pd.DatetimeIndex(periods[:, 0], name="start")), **parts)

    def write(self, folder: Path) -> None:
        """Write the result's files, but no report, into an existing folder."""
        files.write(folder, self.summary(), vars(self), self.savings)

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """Open a stored audit."""
        return cls(**files.read(Path(folder)))

    def _overview(self) -> tuple[str, pd.DataFrame, tuple[str, ...]]:
        low, middle, high = self.baseline.sum(axis=1).quantile([0.05, 0.5, 0.95])
        headline = f"{self.name} uses {middle:,.0f} kWh in a typical year (90% range: {low:,.0f} to {high:,.0f})."
        money, table = self.economics.currency, self.savings
        titles = {"savings_kwh": "kWh saved", "savings_money": f"{money} saved", "payback_years": "Payback, years"}
        shown = {
            title: table[[name, f"{name}_q05", f"{name}_q95"]].apply(_range, axis=1)
            for name, title in titles.items()
            if name in table
        }
        if "npv" in table:
            shown["Pays back"] = table["chance_of_paying_back"].map("{:.0%}".format, na_action="ignore").fillna("")
        doubt = "" if self.trusted else "THIS FIT CANNOT BE TRUSTED. "
        return doubt + headline, pd.DataFrame(shown).rename_axis(None), self.warnings


def _range(figures: pd.Series) -> str:
    words = ["never" if np.isinf(value) else f"{float(f'{value:.2g}'):,.10g}" for value in figures]
    return "" if figures.isna().any() else "{} ({} to {})".format(*words)

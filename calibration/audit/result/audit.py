"""What an audit found: all that a report needs, and nothing that needs the inputs."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from calibration.audit.fit.forecast import forecast
from calibration.audit.periods import months, periods_of, weather_inputs
from calibration.audit.result import folder as files
from calibration.audit.savings.quote import Quote
from calibration.audit.savings.saving import Saving, stats_by_column
from calibration.audit.study.economics import Economics, Letterhead
from calibration.checks.base import Check
from calibration.display import Shown
from calibration.storage import Storable, quantiles, stats
from calibration.words import chance, listed, rounded
from simulators.errors import InputError
from simulators.findings import Finding, texts
from simulators.suggest import suggest
from simulators.units import System
from simulators.weather import Weather

if TYPE_CHECKING:
    from calibration.koh import Calibration, Prediction

LEARNED = "calibration."
"""The start of the code of each finding on what the bills changed in the building's description."""


@dataclass(frozen=True, eq=False, repr=False)
class Audit(Storable, Shown):
    """The result of a study. Building keys are in the study's units and energy is in kWh.

    Attributes:
        calibration: The engine's result, on use per day.
        theta: The posterior draws that were pushed through the simulator; every other table of draws has these rows.
        parameters: By key: `label`, `unit`, `prior` (words), `assumed`, `measured` (on site),
            `prior_sd`, `prior_q05`, `prior_q50`,
            `prior_q95`, `mean`, `sd`, `q05`, `q50`, `q95`, `ess`, `r_hat`.
        bills: A row a fitted bill: `meter`, `start`, `end` (included), `days`, `temperature` (mean, in the study's
            units), `kwh`, and in kWh a bill `simulator` (η alone), `model` (ρη + δ) and `delta`, each with `_q05` and
            `_q95` (the model's band is that of a new bill, noise included). `status` is empty, or says why the fit
            gave a bill little weight: `before change`, `away`, `unusual` or `moved`.
        set_aside: A row a bill merged or left out: `meter`, `start`, `end`, `kwh`, `reason`.
        guideline14: By meter, for the simulator without ρ and δ: `n`, `days`, `nmbe`, `cv_rmse`, `nmbe_limit`,
            `cv_rmse_limit` (shares), `meets`.
        bpi_2400: A row a criterion and meter: `meter`, `criterion`, `bills`, `model`, `limit`, `meets`.
        baseline: Draws of the kWh used in today's typical year, before any generation, one column a meter.
        end_uses: The same by (meter, end use); no columns if the simulator does not split its energy.
        heat_losses: Fewer draws, of the kWh of heat lost in that year by each path, if the simulator knows.
        derived: Draws of `heat_loss_coefficient` (W/K), `design_heat_load` (W) and the like, always in SI.
        measures: By name, in the study's order.
        package: All compatible measures together, if there are at least two.
        quote: Today's bills, the named packages, the curve of saving against cost, and what each measure adds.
        letterhead: Whom the report is from and for.
        inputs: A row a building key, economic figure or site measurement: `key`, `label`, `value` (words), `unit`,
            `source` (empty if the study gave it, else where the assumption comes from).
        hashes: SHA-256 of each input, by role.
        findings: Every note, warning and failure, from the study, the fit and its checks.
        versions: Of this package and the libraries behind the numbers.
        exported: The calibrated model in its simulator's own format, by file name, such as `calibrated.xml`.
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
    bpi_2400: pd.DataFrame
    baseline: pd.DataFrame
    end_uses: pd.DataFrame
    heat_losses: pd.DataFrame
    derived: pd.DataFrame
    measures: Mapping[str, Saving]
    package: Saving | None
    quote: Quote
    letterhead: Letterhead
    checks: tuple[Check, ...]
    inputs: pd.DataFrame
    hashes: Mapping[str, str]
    findings: tuple[Finding, ...]
    versions: Mapping[str, str]
    exported: Mapping[str, bytes] = field(default_factory=dict)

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
    def best_package(self) -> Saving | None:
        """The measures that do most for the aim within the budget. None if none is worth doing, or if not trusted."""
        return self.quote.best if self.trusted else None

    @property
    def retrofits(self) -> list[Saving]:
        """Each measure, then all together, the named packages and the best one."""
        return [
            *self.measures.values(),
            *filter(None, [self.package, *self.quote.packages.values(), self.best_package]),
        ]

    @property
    def bought(self) -> pd.DataFrame:
        """`baseline` less what is generated on site."""
        return self.baseline.sub(self.quote.generation.reindex_like(self.baseline).fillna(0))

    def yearly_bill(self, meters: Sequence[str] | None = None) -> pd.Series | None:
        """Draws of today's money a year on some meters, by default all. None if one that is used has no price."""
        use, bills = self.baseline[list(self.baseline if meters is None else meters)], self.quote.bills
        return (
            None
            if use.drop(columns=bills.columns, errors="ignore").any(axis=None)
            else bills.filter(use.columns).sum(axis=1)
        )

    def saving_of(self, names: Sequence[str]) -> Saving:
        """What any set of the measures saves. Names are those of measures or packages, in any letter case.

        A set that the audit valued keeps the very figures that the client was given. Any other has energy alone.
        """
        known, chosen = {saving.name.casefold(): saving for saving in self.retrofits}, set[str]()
        for name in [names] if isinstance(names, str) else names:
            if (saving := known.get(name.strip().casefold())) is None:
                raise InputError(
                    f"The audit has no measure “{name}”. {suggest(name, [s.name for s in self.retrofits])}"
                )
            chosen |= set(saving.includes or [saving.name])
        if not chosen:
            raise InputError("Name at least one measure.")
        valued = [saving for saving in self.retrofits if set(saving.includes or [saving.name]) == chosen]
        return valued[0] if valued else self.quote.combine(self.measures, sorted(chosen), self.baseline, self.seed)

    @property
    def savings(self) -> pd.DataFrame:
        """A row a measure, and one a package: each figure's median, with `_q05` and `_q95` beside it."""
        rows: dict[str, dict[str, float | None]] = {}
        for saving in self.retrofits:
            row = rows[saving.name] = {}
            for name in saving.draws.columns.drop("model_error", errors="ignore"):
                low, median, high = quantiles(saving.draws[name])
                row |= {name: median, f"{name}_q05": low, f"{name}_q95": high}
            row["chance_of_paying_back"] = saving.chance_of_paying_back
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
                "generation_kwh": stats_by_column(self.quote.generation),
                "bill": None if (bill := self.yearly_bill()) is None else stats(bill),
                "bill_by_fuel": stats_by_column(self.quote.bills),
                "end_uses": {meter: stats_by_column(self.end_uses[meter]) for meter in self.end_uses.columns.unique(0)},
            },
            "measures": {name: saving.to_json() for name, saving in self.measures.items()},
            "package": self.package.to_json() if self.package else None,
            "best_package": self.best_package.to_json() if self.best_package else None,
            "packages": {name: saving.to_json() for name, saving in self.quote.packages.items()},
            "curve": self.quote.curve.to_dict("records") if self.trusted else [],
            "additions": self.quote.additions.to_dict("index") if self.trusted else {},
            "bpi_2400": self.bpi_2400.to_dict("records"),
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
        """Draws of the kWh that the building, as it was at the end of its bills, would use in other weather.

        This uses the emulator, so it needs neither the study nor its simulator. It holds for periods of about the
        length of a bill, in weather like that of the bills. Its ranges widen with the time since the last bill.

        Args:
            weather: From `read_weather`.
            periods: A table of `start` and `end` (included), such as later bills. By default the calendar months.
            meter: Which meter, if several were billed.
        """
        given = periods_of(periods) if isinstance(periods, pd.DataFrame) else periods
        periods = months(weather) if given is None else np.asarray(given)
        name = self.calibration.problem.meter(meter).name
        billed = periods_of(self.bills[self.bills["meter"] == name])
        return forecast(self.calibration, name, billed, periods, weather_inputs(weather, periods))

    def write(self, folder: Path) -> None:
        """Write the result's files, but no report, into an existing folder."""
        files.write(folder, self.summary(), vars(self), self.savings)

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """Open a stored audit."""
        return cls(**files.read(Path(folder)))

    def _overview(self) -> tuple[str, pd.DataFrame, tuple[str, ...]]:
        if not self.trusted:
            advice = " It recommends nothing." if self.measures else ""
            headline = f"THIS FIT CANNOT BE TRUSTED.{advice} Put right what follows, and run it again."
            return headline, pd.DataFrame(), self.warnings
        low, middle, high = rounded(quantiles(self.baseline.sum(axis=1)))
        headline = f"{self.name} uses {middle} kWh in a typical year (90% range: {low} to {high})."
        money, budget = self.economics.currency, self.economics.budget
        within = "" if budget is None else f" within {money}{budget:,.0f}"
        if self.best_package:
            headline += f"\nBest package{within}: {listed(self.best_package.includes)}."
        elif self.quote.searched:
            gain = "repay its cost" if self.economics.aim == "money" else "save anything"
            headline += f"\nNo package{within} is expected to {gain}."
        rows = {saving.name: _overview_row(saving, money) for saving in self.retrofits}
        return headline, pd.DataFrame.from_dict(rows, orient="index").reindex(list(rows)).fillna(""), self.warnings


def _overview_row(saving: Saving, money: str) -> dict[str, str]:
    titles = {"savings_kwh": "kWh a year", "savings_money": f"{money} a year"}
    titles |= {"lifetime_savings": f"{money} over life", "cost": "Cost"}
    row = {}
    for name, title in titles.items():
        if name in saving.draws:
            low, median, high = rounded(quantiles(saving.draws[name]), whole=True)
            row[title] = f"{median} ({low} to {high})" if title.endswith("a year") else median
    odds = saving.chance_of_paying_back
    return row if odds is None else row | {"Chance of a gain": chance(odds)}

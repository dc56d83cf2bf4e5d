"""Many buildings' results as one: measures ranked over all of them, and totals that allow for shared model error."""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from calibration.audit.result import Audit
from calibration.display import Shown
from calibration.koh.prediction import spread_over
from calibration.storage import Storable, read_summary, stats, write_csv, write_summary
from calibration.words import counted
from simulators.errors import InputError

DRAWS, STRATA = 500, 25
"""Draws kept of each measure, and the bands of model error that line them up from one building to the next."""
EVERYTHING = "Every building's package"
FIGURES = ("savings_kwh", "savings_co2_kg", "savings_money", "cost", "npv")
MONEY = FIGURES[2:]
ENDS = ("q05", "q50", "q95")
DONE, UNTRUSTED, FAILED = "done", "untrusted", "failed"
TABLES = ("ranking", "totals", "buildings")


@dataclass(frozen=True, eq=False)
class Entry:
    """One study of a portfolio: its name, its result's folder, and what `excerpt` took from it or why it failed."""

    name: str
    folder: str = ""
    excerpt: Mapping[str, Any] | None = None
    problem: str = ""


def excerpt(audit: Audit, packaged: Sequence[str] = ()) -> dict[str, Any]:
    """What a portfolio needs of an audit, as plain data. Draws are in order of their model error.

    A building with a budget counts with its best package. Any other counts with all its measures together or, without
    such a package, with its one `packaged` measure or else its first.
    """

    def draws(table: pd.DataFrame) -> dict[str, np.ndarray]:
        ordered = table.sort_values("model_error", kind="stable")
        kept = ordered.iloc[spread_over(len(table), DRAWS, repeat=True)]
        return {name: kept[name].to_numpy() for name in FIGURES if name in kept}

    def ranks(table: pd.DataFrame) -> dict[str, float]:
        figures = {f"{name}_{end}": stats(table[name])[end] for name in FIGURES if name in table for end in ENDS}
        if "npv" in table:
            years = np.quantile(table["payback_years"], [0.05, 0.5, 0.95], method="lower")
            figures |= {f"payback_years_{end}": value for end, value in zip(ENDS, years, strict=True)}
            figures["chance_of_paying_back"] = float(np.mean(table["npv"] > 0))
        return figures

    package = audit.package or next((audit.measures[name] for name in packaged or audit.measures), None)
    package = package if audit.economics.budget is None else audit.best_package
    return {
        "trusted": audit.trusted,
        "warnings": list(audit.warnings),
        "currency": audit.economics.currency,
        "use_kwh": float(audit.baseline.sum(axis=1).median()),
        "figures": {name: ranks(saving.draws) for name, saving in audit.measures.items()},
        "draws": {name: draws(saving.draws) for name, saving in audit.measures.items()},
        "package": package and draws(package.draws),
    }


@dataclass(frozen=True, eq=False, repr=False)
class Portfolio(Storable, Shown):
    """The result of many studies. Each figure has columns ending `_q05`, `_q50` and `_q95`; NaN is unknown.

    Attributes:
        ranking: A row a measure in a building, soonest payback first, then most kWh. Untrusted fits have none.
        totals: A row a measure's name, summed over the trusted buildings that have it, then one for their packages.
            Money is left out if currencies differ.
        buildings: A row a study: `building`, `folder`, `status` (done, untrusted or failed), `use_kwh`, `message`.
    """

    ranking: pd.DataFrame
    totals: pd.DataFrame
    buildings: pd.DataFrame
    seed: int

    @classmethod
    def of(cls, entries: Sequence[Entry], seed: int) -> "Portfolio":
        """Rank and sum."""
        trusted = [(entry, entry.excerpt) for entry in entries if entry.excerpt and entry.excerpt["trusted"]]
        return cls(_ranking(trusted), _totals(trusted, seed), pd.DataFrame(map(_building, entries)), seed)

    @property
    def failures(self) -> dict[str, str]:
        """Why each study that has no result failed, by name."""
        failed = self.buildings[self.buildings["status"] == FAILED]
        return dict(zip(failed["building"], failed["message"], strict=True))

    @property
    def trusted(self) -> bool:
        """Whether every result that there is can be trusted."""
        return UNTRUSTED not in set(self.buildings["status"])

    def write(self, folder: Path) -> None:
        """Write `ranking.csv`, `totals.csv`, `buildings.csv`, and the same in `summary.json`."""
        for name in TABLES:
            write_csv(getattr(self, name), folder / f"{name}.csv")
        write_summary(folder, "portfolio", self.summary())

    def summary(self) -> dict[str, Any]:
        """The content of `summary.json`."""
        return {"seed": self.seed, **{name: getattr(self, name).to_dict("list") for name in TABLES}}

    def _overview(self) -> tuple[str, pd.DataFrame, list[str]]:
        others = self.buildings[self.buildings["status"] != DONE]
        headline = (
            f"{counted(len(self.buildings), 'building')}, {len(self.buildings) - len(others)} with a trusted result."
        )
        first = self.ranking.head(10).set_index("rank")[["building", "measure", "savings_kwh_q50", "payback_years_q50"]]
        first = first.assign(savings_kwh_q50=first["savings_kwh_q50"].map("{:,.0f}".format))
        problems = [f"{row.building} ({row.status}): {row.message}" for row in others.head(10).itertuples()]
        return headline, first.set_axis(["Building", "Measure", "kWh a year", "Payback, years"], axis=1), problems

    @classmethod
    def load(cls, folder: str | Path) -> "Portfolio":
        """Open a stored portfolio."""
        summary = read_summary(folder)
        if "ranking" not in summary:
            raise InputError(f"{folder} holds no finished portfolio. Run `koh portfolio` again to finish it.")
        tables = {name: pd.DataFrame(summary[name]) for name in TABLES}
        return cls(**{name: _typed(table) for name, table in tables.items()}, seed=summary["seed"])


def _typed(table: pd.DataFrame) -> pd.DataFrame:
    """JSON has no infinity: a payback that is blank beside a known chance is one that never comes."""
    table = table.astype({name: float for name in table.columns if name.endswith((*ENDS, "_kwh", "_back"))})
    for name in (name for name in table.columns if name.startswith("payback")):
        table[name] = table[name].mask(table[name].isna() & table["chance_of_paying_back"].notna(), np.inf)
    return table


def _columns(names: Iterable[str]) -> list[str]:
    return [f"{name}_{end}" for name in names for end in ENDS]


def _building(entry: Entry) -> dict[str, Any]:
    found = entry.excerpt or {}
    return {
        "building": entry.name,
        "folder": entry.folder if found else "",
        "status": (DONE if found["trusted"] else UNTRUSTED) if found else FAILED,
        "use_kwh": found.get("use_kwh", np.nan),
        "message": entry.problem or " ".join(found["warnings"]),
    }


def _ranking(done: Sequence[tuple[Entry, Mapping[str, Any]]]) -> pd.DataFrame:
    rows = [
        {"building": entry.name, "measure": name, "trusted": found["trusted"], "currency": found["currency"], **figures}
        for entry, found in done
        for name, figures in found["figures"].items()
    ]
    columns = [
        "building",
        "measure",
        *_columns([*FIGURES, "payback_years"]),
        "chance_of_paying_back",
        "currency",
        "trusted",
    ]
    table = _typed(pd.DataFrame(rows, columns=columns))
    order = {"payback_years_q50": True, "savings_kwh_q50": False, "building": True}
    table = table.sort_values(list(order), ascending=list(order.values()), ignore_index=True)
    table.insert(0, "rank", table.index + 1)
    return table


def _totals(trusted: Sequence[tuple[Entry, Mapping[str, Any]]], seed: int) -> pd.DataFrame:
    """Sum draws that share their band of model error and are otherwise unrelated.

    What the bills leave open about one building says nothing about the next, and averages out. The simulator's error
    on a measure is the same in all of them, and does not.
    """
    groups: dict[str, list[pd.DataFrame]] = {}
    packages = []
    for entry, found in trusted:
        rng = np.random.default_rng([seed, zlib.crc32(entry.name.encode())])
        shuffled = rng.permuted(np.arange(DRAWS).reshape(STRATA, -1), axis=1).ravel()
        for name, draws in found["draws"].items():
            groups.setdefault(name, []).append(pd.DataFrame(draws).iloc[shuffled].reset_index(drop=True))
        if found["package"]:
            packages.append(pd.DataFrame(found["package"]).iloc[shuffled].reset_index(drop=True))
    currencies = {found["currency"] for _, found in trusted}
    currency = currencies.pop() if len(currencies) == 1 else None
    rows = []
    for name, parts in [*sorted(groups.items()), *([(EVERYTHING, packages)] if packages else [])]:
        row: dict[str, Any] = {"measure": name, "buildings": len(parts), "currency": currency or ""}
        for figure in FIGURES:
            if all(figure in part for part in parts) and (currency is not None or figure not in MONEY):
                summed = stats(np.sum([part[figure] for part in parts], axis=0))
                row |= {f"{figure}_{end}": summed[end] for end in ENDS}
        rows.append(row)
    return _typed(pd.DataFrame(rows, columns=["measure", "buildings", *_columns(FIGURES), "currency"]))

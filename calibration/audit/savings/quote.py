"""The record of what a client is offered: the best package, the others, and today's bills."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from calibration.audit.draws import generator
from calibration.audit.savings.saving import Saving
from calibration.economics.search import Overlaps
from calibration.words import listed
from simulators.errors import InputError


@dataclass(frozen=True, eq=False)
class Quote:
    """What goes with the savings of single measures. Tables of draws have the rows of `Audit.theta`.

    Attributes:
        bills: Draws of today's money a year, standing charges included, a column for each priced meter.
        generation: Draws of today's kWh generated, a column for each meter that has any.
        searched: Whether any measure could be considered for the best package.
        best: The best package, even if the result is not trusted; None if doing nothing is as good.
        packages: Those that the study names.
        curve: The sets that save more than any cheaper one: `includes`, and the means of `cost`, `savings_money`,
            `savings_kwh`, `savings_co2_kg` and `npv`.
        additions: By measure, the same means for the best package with it less the package without it; whether it is
            `included`, and which measures it `replaces` if it is not.
        overlaps: The kWh, by meter, that each simulated set saves beyond the sum of its measures.
        alternatives: The pairs of measures that exclude each other.
    """

    bills: pd.DataFrame
    generation: pd.DataFrame = field(default_factory=pd.DataFrame)
    searched: bool = False
    best: Saving | None = None
    packages: Mapping[str, Saving] = field(default_factory=dict)
    curve: pd.DataFrame = field(default_factory=pd.DataFrame)
    additions: pd.DataFrame = field(default_factory=pd.DataFrame)
    overlaps: Overlaps | None = None
    alternatives: Sequence[Sequence[str]] = ()

    def to_json(self) -> dict[str, Any]:
        """All but its draws and its `Saving`s."""
        overlaps = self.overlaps and {name: values.tolist() for name, values in vars(self.overlaps).items()}
        tables = {name: getattr(self, name).to_dict("split") for name in ("curve", "additions")}
        return {"searched": self.searched, "alternatives": self.alternatives, "overlaps": overlaps, **tables}

    @classmethod
    def from_json(cls, content: Mapping[str, Any], meters: int, **others: Any) -> Self:
        """From `to_json`, the number of meters, and the fields that it leaves out."""
        curve, additions = (
            pd.DataFrame(**content[name]).fillna(np.nan).infer_objects() for name in ("curve", "additions")
        )
        if overlaps := content["overlaps"]:
            sets = np.reshape(overlaps["sets"], (-1, len(overlaps["sizes"]))).astype(bool)
            overlaps = Overlaps(np.array(overlaps["sizes"]), sets, np.reshape(overlaps["values"], (-1, meters)))
        return cls(
            searched=content["searched"],
            curve=curve,
            additions=additions.rename_axis("measure"),
            overlaps=overlaps,
            alternatives=content["alternatives"],
            **others,
        )

    def combine(self, measures: Mapping[str, Saving], names: Sequence[str], use: pd.DataFrame, seed: int) -> Saving:
        """The energy that a set of the `measures` saves, from their own draws and the overlaps of other sets.

        The error of that interpolation is drawn into each value. `use` is today's kWh by meter.
        """
        if clash := next((pair for pair in self.alternatives if set(pair) <= set(names)), None):
            raise InputError(f"{listed(clash)} are alternatives, so only one of them can have been done. Name one.")
        parts = [saving for name, saving in measures.items() if name in names]
        kwh = np.array([part.by_meter[use.columns] for part in parts])
        sizes = np.abs(kwh).sum(axis=2) + 1e-9
        overlaps = self.overlaps or Overlaps(np.ones(len(measures)), np.zeros((0, len(measures)), bool), kwh[:0, 0])
        moved = np.abs(kwh).sum(axis=0).mean(axis=0)
        mean, sd = overlaps.predict(np.isin(list(measures), names)[None], np.maximum(use.mean().to_numpy(), moved))
        scores = generator(seed, f"overlap of {sorted(names)}").standard_normal(use.shape)
        overlap = (mean + sd * scores) * (moved > 0) * (sizes.sum(axis=0) / sizes.sum(axis=0).mean())[:, None]
        by_meter = pd.DataFrame(kwh.sum(axis=0) + overlap, use.index, use.columns)
        if not any("generation_kwh" in part.draws for part in parts):
            by_meter = by_meter.clip(upper=use)
        errors = np.log([part.draws["model_error"] for part in parts])
        draws = {
            "savings_kwh": by_meter.sum(axis=1),
            "savings_share": by_meter.sum(axis=1) / use.sum(axis=1),
            "model_error": np.exp((sizes * errors).sum(axis=0) / sizes.sum(axis=0)),
        }
        includes = tuple(part.name for part in parts)
        changes, life = "; ".join(part.changes for part in parts), max(part.life for part in parts)
        return Saving(listed(includes), changes, life, by_meter, pd.DataFrame(draws), includes)

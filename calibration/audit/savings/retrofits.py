"""From simulated differences to savings: the calibration's correction, model error, then money and CO₂.

docs/savings.md gives the reasoning.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from calibration.audit.draws import draw
from calibration.audit.fit.correction import Correction
from calibration.audit.savings.appraisal import appraise, present_worth
from calibration.audit.savings.pairs import SAVED
from calibration.audit.savings.saving import Saving
from calibration.audit.study.measures import PACKAGE, Measure, retrofits
from calibration.audit.study.study import Study
from simulators.priors import Prior


def find_savings(study: Study, pairs: pd.DataFrame, correction: Correction, seed: int) -> dict[str, Saving]:
    """What each measure saves and, under `PACKAGE`, what they save together.

    Args:
        study: Gives the measures and the economics.
        pairs: From `simulate_pairs`.
        correction: What the calibration found of ρ and δ.
        seed: Fixes the draws of model error and cost.
    """
    savings: dict[str, Saving] = {}
    for name, measures in retrofits(study.measures).items():
        weights = _weights(measures, savings, len(pairs))
        error = np.exp(sum(weights[m.name] * _log_error(study, m, len(pairs), seed) for m in measures))
        worth = sum(weights[m.name] * present_worth(m.life, study.economics) for m in measures)
        costs = [draw(m.cost, len(pairs), seed, f"cost of {m.name}") for m in measures if m.cost is not None]
        by_meter = correction.saved(pairs[SAVED, name], error)[list(study.fuels)]
        draws = appraise(
            by_meter, np.sum(costs, axis=0) if len(costs) == len(measures) else None, worth, study.economics
        )
        savings[name] = Saving(
            name=name,
            changes="; ".join(measure.changes for measure in measures),
            life=max(measure.life for measure in measures),
            by_meter=by_meter,
            draws=draws.assign(model_error=error),
            includes=tuple(measure.name for measure in measures) if name == PACKAGE else (),
        )
    return savings


def _log_error(study: Study, measure: Measure, size: int, seed: int) -> np.ndarray:
    """Measures that change the same keys share their error, in one building or across many."""
    keys = sorted({*measure.set, *measure.scale})
    sd = max(study.simulator.parameters[key].model_error for key in keys)
    return draw(Prior.normal(0, sd), size, seed, " ".join(keys))


def _weights(measures: Sequence[Measure], singles: Mapping[str, Saving], size: int) -> pd.DataFrame:
    """Each measure's part in a retrofit's saving, draw by draw: in proportion to what it saves alone."""
    if len(measures) == 1:
        return pd.DataFrame({measures[0].name: np.ones(size)})
    alone = pd.DataFrame({measure.name: singles[measure.name].draws["savings_kwh"].abs() for measure in measures})
    return alone.div(alone.sum(axis=1), axis=0).fillna(1 / len(measures))

"""Whether the runs cover the observations, and the values of the parameters that the fit settles on."""

import numpy as np
import pandas as pd

from calibration.checks.base import Check, Verdict
from calibration.checks.moments import Judged, Scales, by_meter, chosen, of_meter, size_of
from calibration.checks.wording import PLAIN, Wording
from calibration.koh.result import Calibration
from calibration.koh.tables.design_coverage import MAX_OUTSIDE, output_range, parameter_range

MAX_GAP = 0.1
"""The share of their own size by which the observations may, on average, lie beyond every run."""


def check_coverage(
    calibration: Calibration, words: Wording = PLAIN, scales: Scales = None, judged: Judged = None
) -> Check:
    """Set the observations beside the least and the greatest output of the runs.

    `scales` and `judged` are as for `check_prediction`. The table has a row an observation, with the `low` and `high`
    of the runs there.
    """

    def ranges(meter: str) -> pd.DataFrame:
        data = calibration.meters[meter]
        low, high = output_range(data)
        columns = {"row": data.rows, "observed": data.z, "low": low, "high": high}
        return pd.DataFrame(columns).assign(size=size_of(data, scales))[chosen(data, judged)]

    table = by_meter(calibration, ranges)
    means = table[["observed", "low", "high"]].div(table["size"], axis=0).groupby(table["meter"]).mean()
    beyond = means["observed"] - means["observed"].clip(means["low"], means["high"])
    meter = beyond.abs().idxmax()
    which, gap = f"{of_meter(calibration, meter)}{words.observation}s", beyond[meter]
    verdict: Verdict = "pass"
    sentence = f"On average, {words.data} are within the range of the runs."
    if gap:
        verdict = "fail" if abs(gap) > MAX_GAP else "note"
        sentence = (
            f"The {which} are {'higher' if gap > 0 else 'lower'} than the model gives for any values that were tried, "
            f"by {abs(gap):.0%} of their size. "
        ) + (
            f"The two do not describe the same thing, so do not rely on these results. Check the unit of {words.data} "
            "and the model's fixed values, and then widen the priors."
            if verdict == "fail"
            else "Wider priors would leave more room."
        )
    if verdict != "fail" and (names := _outside_runs(calibration)):
        verdict = "fail"
        sentence = (
            f"The fit puts {words.names(names)} beyond the values that were simulated, where the emulator only "
            "guesses. Add runs there, or bound the prior."
        )
    return Check(
        "coverage", f"{words.data.capitalize()} against the runs", verdict, sentence, table.drop(columns="size")
    )


def _outside_runs(calibration: Calibration) -> list[str]:
    """Parameters with draws outside the runs. Only a user's own tensor allows that; any other prior is cut."""
    names = []
    for data in calibration.meters.values():
        sources = calibration.problem.sources.get(data.name, data.parameters)
        for name, source, draws in zip(data.parameters, sources, calibration.draws(data.name).theta.T, strict=True):
            low, high, margin = parameter_range([data], name)
            prior = calibration.priors.get(str(source))
            free = prior and prior.family == "table" and (prior.low < low - margin or prior.high > high + margin)
            flat = prior and (draws.min() < prior.low or draws.max() > prior.high)
            if (free or flat) and np.mean((draws < low - margin) | (draws > high + margin)) > MAX_OUTSIDE:
                names.append(str(source))
    return list(dict.fromkeys(names))

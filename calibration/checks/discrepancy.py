"""Whether ρ and δ do so much of the work that the parameters cannot be believed."""

import numpy as np
import pandas as pd

from calibration.checks.base import Check, Verdict
from calibration.checks.moments import Judged, Scales, by_meter, chosen, of_meter, scale_of, size_of
from calibration.checks.wording import PLAIN, Wording
from calibration.koh.result import Calibration

LARGE = 0.2
"""The correction's root mean square, as a share of the meter's scale, that is too large to pass."""


def check_discrepancy(
    calibration: Calibration, words: Wording = PLAIN, scales: Scales = None, judged: Judged = None
) -> Check:
    """Measure the correction (ρ − 1)·η + δ that it takes to bring the simulator to the observations.

    `scales` and `judged` are as for `check_prediction`. The table has a row an observation, with the correction's
    percentiles as shares of the scale.
    """

    def correction(meter: str) -> pd.DataFrame:
        data, fitted = calibration.meters[meter], calibration.fitted(meter)
        percentiles = np.quantile((fitted.process - fitted.eta) / scale_of(data, scales), [0.05, 0.5, 0.95], axis=0)
        table = pd.DataFrame(percentiles.T, columns=["q05", "q50", "q95"]).assign(row=data.rows)
        return table.assign(of_size=table["q50"] * scale_of(data, scales) / size_of(data, scales))[chosen(data, judged)]

    table = by_meter(calibration, correction)
    sizes = (table[["q50", "of_size"]] ** 2).groupby(table["meter"]).mean() ** 0.5
    # The spread of the runs is the user's choice, so a correction that is large beside it alone fails nothing.
    fails = sizes["of_size"].max() > LARGE
    meter = sizes["of_size" if fails else "q50"].idxmax()
    size, which = sizes["q50"][meter], f"{of_meter(calibration, meter)}{words.observation}s"
    verdict: Verdict = "fail" if fails else "warn" if size > LARGE else "pass"
    share = f"{size:.0%} of {f'an average {words.observation}' if scales else 'the spread of the runs'}"
    advice = "Look for something that the model leaves out, or for a wrong fixed value."
    sentence = {
        "pass": f"The model itself explains the {which}: it needs a correction of only {share}.",
        "warn": f"The model needs a correction of {share} to match the {which}, so treat the parameters as rough. "
        + advice,
        "fail": f"The model does not explain the {which}: it needs a correction of {share} to match them. That is too "
        f"much to take the results at face value. {advice}",
    }[verdict]
    caption = f"The correction to the simulator in each {words.observation}, with its 90% range."
    return Check(
        "discrepancy", "The size of the discrepancy", verdict, sentence, table.drop(columns="of_size"), caption
    )

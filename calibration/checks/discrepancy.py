"""Whether ρ and δ do so much of the work that the parameters cannot be believed."""

import numpy as np
import pandas as pd

from calibration.checks.base import Check, Verdict
from calibration.checks.moments import Judged, Scales, by_meter, chosen, of_meter, scale_name, scale_of, size_of
from calibration.checks.wording import PLAIN, Wording
from calibration.koh.result import Calibration

MAX_CORRECTION = 0.2
"""The largest root mean square of the correction that passes, as a share of the meter's scale."""
MAX_MISFIT, MAX_MISFIT_RATIO = 0.3, 2.0
"""The simulator has the wrong pattern if the sd of its errors passes both this share of the observations' size, and
this multiple of their own sd. Terms of the errors, such as a calendar, can hide that from the correction."""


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
        size, error = size_of(data, scales), data.z - fitted.eta.mean(axis=0)
        relative = {"of_size": table["q50"] * scale_of(data, scales), "observed": data.z, "error": error}
        return table.assign(**{name: values / size for name, values in relative.items()})[chosen(data, judged)]

    table = by_meter(calibration, correction)
    sds = table.groupby("meter")[["observed", "error"]].std(ddof=0)
    misfits = sds["error"][sds["error"] > np.maximum(MAX_MISFIT, MAX_MISFIT_RATIO * sds["observed"])]
    sizes = (table[["q50", "of_size"]] ** 2).groupby(table["meter"]).mean() ** 0.5
    # The spread of the runs is the user's choice, so a correction that is large beside it alone fails nothing.
    fails = sizes["of_size"].max() > MAX_CORRECTION
    meter = sizes["of_size" if fails else "q50"].idxmax()
    size, which = sizes["q50"][meter], f"{of_meter(calibration, meter)}{words.observation}s"
    verdict: Verdict = "fail" if fails else "warn" if size > MAX_CORRECTION else "pass"
    scale = scale_name(words, scales)
    share = f"{size:.0%} of {scale}"
    advice = "Look for something that the model leaves out, or for a wrong fixed value."
    sentence = {
        "pass": f"The scale ρ and the discrepancy δ correct the model of the {which} by only {share}.",
        "warn": f"The model needs a correction of {share} to match the {which}, so treat the parameters as rough. "
        + advice,
        "fail": f"The model does not explain the {which}: it needs a correction of {share} to match them. That is too "
        f"much to take the results at face value. {advice}",
    }[verdict]
    if len(misfits) and not fails:
        verdict, which = "fail", f"{of_meter(calibration, misfits.idxmax())}{words.observation}s"
        sentence = (
            f"The model does not rise and fall as the {which} do: it typically misses one by {misfits.max():.0%} of "
            f"their size, which is far worse than a flat line would do. {advice}"
        )
    caption = f"The correction (ρ − 1)·η + δ in each {words.observation}, as a share of {scale}, with its 90% range."
    return Check(
        "discrepancy",
        "The size of the discrepancy",
        verdict,
        sentence,
        table.drop(columns=["of_size", "observed", "error"]),
        caption,
    )

"""Leave-one-observation-out prediction, without fitting again."""

import numpy as np
import pandas as pd
from scipy import special, stats

from calibration.checks.base import Check
from calibration.checks.moments import Judged, Scales, by_meter, chosen, moments, of_meter, scale_name, scale_of
from calibration.checks.wording import PLAIN, Wording
from calibration.koh.posterior.pointwise import conditionals
from calibration.koh.result import Calibration

SIGNIFICANCE = 0.005
"""The chance that a sound model's ranges miss as many observations as it takes to warn."""
MAX_ERROR = 0.3
"""The root-mean-square error, as a share of the meter's scale, past which the model predicts too little."""


def check_prediction(
    calibration: Calibration, words: Wording = PLAIN, scales: Scales = None, judged: Judged = None
) -> Check:
    """Predict each observation from all the others, and judge the errors and the 90% ranges.

    Args:
        calibration: The fit.
        words: For the sentence.
        scales: By meter, the mean observation, where errors are to be judged as a share of it. By default they are
            judged beside the spread of the runs' outputs, which suits an output whose zero means nothing.
        judged: By meter, a mask of the observations to judge, where the model makes no attempt to follow the rest.
    """
    table = by_meter(
        calibration, lambda name: leave_one_out(calibration, name)[chosen(calibration.meters[name], judged)]
    )
    sentences, sound = [], True
    for meter, own in table.groupby("meter", sort=False):
        data, which = calibration.meters[str(meter)], f"{of_meter(calibration, meter)}{words.observation}"
        error = np.sqrt(np.mean(((own["observed"] - own["mean"]) / scale_of(data, scales)[chosen(data, judged)]) ** 2))
        inside = int(own["pit"].between(0.05, 0.95).sum())
        share = f"{error:.0%} of {scale_name(words, scales)}"
        held = f"{inside} of the {len(own)} {which}s lie within the 90% range that the others predict"
        if stats.binom.cdf(inside, len(own), 0.9) < SIGNIFICANCE:
            sound = False
            sentences.append(f"Only {held}. The model is surer than it should be, so its ranges may be too narrow.")
        elif error > MAX_ERROR:
            sound = False
            sentences.append(
                f"The model does not follow the {which}s well, so treat the results as rough. It typically misses "
                f"one by {share}."
            )
        else:
            sentences.append(f"{held}. A typical miss is {share}.")
    return Check(
        "prediction",
        f"Predicting each {words.observation} from the others",
        "pass" if sound else "warn",
        " ".join(sentences),
        table,
        f"Each {words.observation} less its prediction from the others, in a band that is close to its 90% range.",
    )


def leave_one_out(calibration: Calibration, meter: str) -> pd.DataFrame:
    """A row an observation: `observed`; the `mean` and `sd` predicted from the others; `pit`, the chance of a lower
    value; and `log_density`.

    For each draw the conditional is in closed form. Draws are then weighted by the inverse of its density, to take
    the observation out of the posterior, with the weights truncated at √draws times their mean.
    """
    data, found = calibration.meters[meter], moments(calibration, meter)
    conditional = conditionals(found.draws, found.mean, found.covariance)
    mean, variance, log_density = conditional.mean, conditional.variance, conditional.log_density(data.z)
    weights = np.minimum(special.softmax(-log_density, axis=0), len(mean) ** -0.5)
    weights /= weights.sum(axis=0)
    centre = (weights * mean).sum(axis=0)
    return pd.DataFrame(
        {
            "row": data.rows,
            "observed": data.z,
            "mean": centre,
            "sd": np.sqrt((weights * (variance + (mean - centre) ** 2)).sum(axis=0)),
            "pit": (weights * conditional.cdf(data.z)).sum(axis=0),
            "log_density": special.logsumexp(log_density, b=weights, axis=0),
        }
    )

"""A posterior pressed against the edge of its prior."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from calibration.checks.base import Check, Verdict
from calibration.checks.wording import PLAIN, Wording
from calibration.koh.result import Calibration
from calibration.storage import quantiles
from calibration.words import listed

EDGE, MAX_SHARE = 0.025, 0.4
"""A posterior is pressed when the outer 2.5% of the prior, on one side, holds 40% of it."""


def check_prior_edges(
    calibration: Calibration, words: Wording = PLAIN, bounds: Mapping[str, tuple[float, float]] | None = None
) -> Check:
    """Find the parameters that the observations push to the edge of what their priors allow.

    Args:
        calibration: The fit.
        words: For the sentence.
        bounds: Physical limits by parameter. To rest against one is worth a note, but no prior could be wider.

    Returns:
        A check whose table gives, by parameter, the posterior's percentiles (`q05` to `q95`) as ranks within the
        prior, the `side` that it leans to, the `share` of it in that edge, and whether it is `pressed`.
    """
    rows, theta = {}, calibration.theta
    for key, prior in calibration.priors.items():
        rank = prior.cdf(theta[key].to_numpy())
        high = bool(rank.mean() > 0.5)
        share = np.mean((1 - rank if high else rank) < EDGE)
        physical = (prior.low, prior.high)[high] == (bounds or {}).get(key, (None, None))[high]
        rows[key] = dict(zip(("q05", "q50", "q95"), quantiles(rank), strict=True)) | {
            "label": words.label(key),
            "side": "upper" if high else "lower",
            "share": share,
            "pressed": share >= MAX_SHARE,
            "physical": bool(physical and np.isfinite((prior.low, prior.high)[high])),
        }
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("key")

    def named(chosen: pd.Series) -> str:
        return listed((f"{words.name(str(key))} ({side} end)" for key, side in table["side"][chosen].items()), most=5)

    verdict: Verdict = "pass"
    sentence = "No parameter is pushed to the edge of its prior."
    if (too_narrow := table["pressed"] & ~table["physical"]).any():
        verdict = "warn"
        sentence = (
            f"{words.data.capitalize()} push against the limit of what was allowed for {named(too_narrow)}. The truth "
            "may lie beyond it, and other values then make up the difference. Widen that prior, or look for a wrong "
            "fixed value."
        )
    elif table["pressed"].any():
        verdict, sentence = "note", f"The fit rests at a physical limit for {named(table['pressed'])}."
    caption = "Where each posterior (median and 90% range) lies within its prior. The shaded strips are the edges."
    return Check("prior_edges", "Room in the priors", verdict, sentence, table, caption)

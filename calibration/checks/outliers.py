"""Observations that the others contradict."""

import numpy as np
import pandas as pd
from scipy import special, stats

from calibration.checks.base import Check
from calibration.checks.moments import Judged, by_meter, chosen, moments, of_meter
from calibration.checks.wording import PLAIN, Wording
from calibration.koh.result import Calibration
from calibration.words import listed

SIGNIFICANCE = 0.005
"""The chance that a meter with normal errors has any observation called outlying."""
_MAX_OUTLIERS = 20


def check_outliers(calibration: Calibration, words: Wording = PLAIN, judged: Judged = None) -> Check:
    """Name the observations that lie too far from what the others predict.

    A wild value inflates the fitted noise and so hides itself. Each is therefore judged by the scatter of the others.
    The table is that of `find_outliers`, with each observation's `row` and `meter`. `judged` is as for
    `check_prediction`.
    """
    table = by_meter(calibration, lambda meter: _judge(calibration, meter, judged))
    wild = table[table["outlying"]]
    sentence = f"No {words.observation} stands out from the others."
    if len(wild):
        names = (
            f"{of_meter(calibration, row.meter)}{row.row} ({'high' if row.score > 0 else 'low'})"
            for row in wild.astype({"score": float}).itertuples()
        )
        opening = f"One {words.observation} does" if len(wild) == 1 else f"{len(wild)} {words.observation}s do"
        robust = all(calibration.meters[meter].degrees_of_freedom for meter in wild["meter"])
        effect = (
            f"The fit gives such {words.observation}s little weight" if robust else "That may have moved the results"
        )
        sentence = (
            f"{opening} not fit with the others: {listed(names, most=5)}. {effect}. Check the figures, and leave out "
            "any that is wrong or untypical."
        )
    caption = f"How far each {words.observation} lies from what the others predict. Past the lines, it stands out."
    return Check(
        "outliers", f"Outlying {words.observation}s", "warn" if len(wild) else "pass", sentence, table, caption
    )


def find_outliers(residual: np.ndarray, covariance: np.ndarray, freedom: float = 0) -> pd.DataFrame:
    """Test residuals that should be N(0, s²·covariance), with s unknown, for up to a quarter that are not.

    The worst is removed again and again, and all are outlying up to the last removal that was significant, so that
    two wild values cannot shield each other (the generalised extreme studentised deviate procedure).

    Args:
        residual: (n,).
        covariance: (n, n).
        freedom: The degrees of freedom that fitting has taken from the residuals.

    Returns:
        For each residual: `error`, what is left of it once predicted from the others that are not outlying; `score`,
        that error's studentised size as a normal score; `limit`, the score past which it is significant; `outlying`.
    """
    n = len(residual)
    limit = -special.ndtri(SIGNIFICANCE / n / 2)

    def judge(kept: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        precision = np.linalg.inv(covariance[np.ix_(kept, kept)])
        pull, diagonal = precision @ residual[kept], np.diag(precision)
        left = max(len(kept) - 1 - freedom, 1)
        scatter = (residual[kept] @ pull - pull**2 / diagonal).clip(1e-12) / left
        tail = stats.t.sf(np.abs(pull) / np.sqrt(diagonal * scatter), left).clip(1e-300)
        return pull / diagonal, -np.sign(pull) * special.ndtri(tail)

    kept, removed, count = np.arange(n), [], 0
    for step in range(min(max(n // 4, int(n > 2)), _MAX_OUTLIERS)):
        size = np.abs(judge(kept)[1])
        count = step + 1 if size.max() > limit else count
        removed.append(kept[size.argmax()])
        kept = np.delete(kept, size.argmax())
    kept, found = np.setdiff1d(np.arange(n), removed[:count]), np.empty((2, n))
    found[:, kept] = judge(kept)
    for place in removed[:count]:
        found[:, place] = np.array(judge(np.append(kept, place)))[:, -1]
    outlying = np.isin(np.arange(n), removed[:count]) & (np.abs(found[1]) > limit)
    return pd.DataFrame({"error": found[0], "score": found[1], "limit": limit, "outlying": outlying})


def _judge(calibration: Calibration, meter: str, judged: Judged) -> pd.DataFrame:
    data, found = calibration.meters[meter], moments(calibration, meter)
    kept, rest = np.flatnonzero(chosen(data, judged)), found.covariance.mean(axis=0)
    if data.degrees_of_freedom:  # a heavy tail would hide the very observation that it absorbs
        rest += (found.draws.noise(np.ones(found.mean.shape)) - found.draws.noise()).mean(axis=0)
    # The posterior's spread, times the number of observations, frees θ and ρ to be fitted again without each one.
    free, rest = len(kept) * np.atleast_2d(np.cov(found.mean[:, kept].T)), rest[np.ix_(kept, kept)]
    freedom = np.trace(np.linalg.solve(rest + free, free))
    table = find_outliers((data.z - found.mean.mean(axis=0))[kept], rest + free, freedom)
    # Among values that are all far more exact than the model allows for, the least exact is no outlier.
    table["outlying"] &= table["error"].abs() > np.sqrt(1 / np.diag(np.linalg.inv(rest)))
    return table.assign(row=np.array(data.rows)[kept])

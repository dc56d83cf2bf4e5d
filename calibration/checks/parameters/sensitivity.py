"""How much the answers would move if the priors were different."""

import numpy as np
import pandas as pd
from scipy import special

from calibration.checks.base import Check, Verdict
from calibration.checks.moments import of_meter
from calibration.checks.wording import PLAIN, Wording
from calibration.koh.result import Calibration
from simulators.priors import Prior

MAX_SHIFT, MAX_CONFLICT = 0.5, 1.0
"""In posterior sds: a larger move under a shifted prior is noted, and under a widened prior is warned of."""
_HYPERPARAMETERS = {"rho": "scale ρ", "lambda": "noise λ", "delta_sd": "size of the discrepancy"}


def check_prior_sensitivity(
    calibration: Calibration,
    words: Wording = PLAIN,
    answers: pd.DataFrame | None = None,
    rows: np.ndarray | None = None,
) -> Check:
    """Find which prior each answer depends on most, and whether any prior is at odds with the observations.

    Each prior is standard normal in its own normal score u. The derivative of a posterior mean with respect to a change
    in the log prior is a posterior covariance, so moving a prior by one sd moves an answer by about Cov(answer, u),
    and doubling its variance by about Cov(answer, u²/4). Unlike power-scaling, this also tests a uniform prior.

    Args:
        calibration: The fit.
        words: For the sentence.
        answers: Draws of the quantities that matter, named as in a sentence. By default the parameters.
        rows: The row of `calibration.theta` that each row of `answers` belongs to, if not all in order.

    Returns:
        A check whose table has a row for each answer and prior, with the moves `shifted` and `widened` in the answer's
        posterior sds.
    """
    theta = calibration.theta
    scores = {key: _normal_scores(theta[key], prior) for key, prior in calibration.priors.items()}
    names = {key: words.name(key) for key in scores}
    hyperpriors = calibration.problem.hyperpriors
    for meter, data in calibration.meters.items():
        for name, text in _HYPERPARAMETERS.items():
            if (key := data.prefix + name) in hyperpriors and key not in scores:
                scores[key] = _normal_scores(calibration.draws(meter).own[name], hyperpriors[key])
                names[key] = f"the {of_meter(calibration, meter)}{text}"
    u = pd.DataFrame(scores).iloc[slice(None) if rows is None else rows].to_numpy()
    answers = theta.rename(columns=words.name) if answers is None else answers
    standard = ((answers - answers.mean()) / answers.std()).fillna(0).to_numpy()
    pairs = [(str(answer), key, names[key]) for answer in answers for key in scores]
    table = pd.DataFrame(pairs, columns=["answer", "key", "prior"])
    table["shifted"], table["widened"] = ((standard.T @ change).ravel() / len(u) for change in (u, u**2 / 4))

    shifted, widened = (table.loc[table[column].abs().idxmax()] for column in ("shifted", "widened"))
    verdict: Verdict = "note" if abs(shifted["shifted"]) > MAX_SHIFT else "pass"
    sentence = "No result depends much on any one starting assumption."
    if verdict == "note":
        sentence = (
            f"The starting assumption (the prior) that matters most is that on {shifted['prior']}, so it is worth "
            f"getting right. Moving it by one standard deviation would move {shifted['answer']} by "
            f"{abs(shifted['shifted']):.1f} standard deviations."
        )
    if abs(widened["widened"]) > MAX_CONFLICT:
        verdict = "warn"
        sentence = (
            f"The starting assumption (the prior) on {widened['prior']} is at odds with {words.data}, and holds back "
            f"{widened['answer']}. Check that prior."
        )
    caption = "How far each result (a colour) moves when one prior (a row) is raised by one standard deviation."
    return Check("prior_sensitivity", "Dependence on the priors", verdict, sentence, table, caption)


def _normal_scores(draws: np.ndarray | pd.Series, prior: Prior) -> np.ndarray:
    """Draws on the scale on which their prior is standard normal."""
    return special.ndtri(np.clip(prior.cdf(np.asarray(draws)), 1e-9, 1 - 1e-9))

"""How far the observations narrowed each parameter, and which combinations of parameters they pin down."""

import numpy as np
import pandas as pd
from scipy.linalg import qr

from calibration.checks.base import Check
from calibration.checks.parameters.lookalikes import lookalikes, weighted_sum
from calibration.checks.wording import PLAIN, Wording
from calibration.koh.result import Calibration
from calibration.words import listed

LEARNED, PARTLY = 0.5, 0.15
"""The shares by which the 90% range must narrow. Monte Carlo error alone can narrow it by about 0.05."""
_MIN_PART = 0.15  # of a combination's largest, in prior sds
_MAX_NAMED = 3


def check_identifiability(calibration: Calibration, words: Wording = PLAIN) -> Check:
    """Say which parameters were learned, partly learned or not learned, and what is known of them together.

    The table has a row for each parameter, then one for each combination that is pinned down, indexed by its formula
    in the parameters' own units. `narrowed` is the share by which the 90% range shrank, and `acts_as` gives the sum
    or product, if any, through which alone a parameter reaches the output.
    """
    theta, priors = calibration.theta, calibration.priors
    before = np.array([np.ptp(prior.quantile([0.05, 0.95])) for prior in priors.values()])
    narrowed = 1 - pd.Series(np.ptp(np.quantile(theta, [0.05, 0.95], axis=0), axis=0) / before, list(priors))
    groups = lookalikes(calibration)
    table = pd.DataFrame({"label": [words.label(key) for key in priors], "kind": "parameter", "narrowed": narrowed})
    table["acts_as"] = [next((group.formula for group in groups if key in group.keys), "") for key in priors]

    sds = pd.Series({key: prior.sd for key, prior in priors.items()})
    covariance = theta.cov() / np.outer(sds, sds)
    pinned: list[str] = []
    for parts in _combinations(covariance):
        weights = parts.reindex(sds.index, fill_value=0).to_numpy()
        share = 1 - np.sqrt(weights @ covariance.to_numpy() @ weights / (weights @ weights))
        if len(parts) > 1 and share >= max(LEARNED, narrowed[parts.index].max() + 0.1):
            pinned.append(f"Learned as a combination ({share:.0%} narrower): {_in_words(parts, words)}.")
            exact = (group.formula for group in groups if set(group.keys) == set(parts.index))
            table.loc[next(exact, weighted_sum(parts / sds[parts.index]))] = [
                f"Combination {len(pinned)}",
                "combination",
                share,
                "",
            ]
    table["verdict"] = np.select(
        [table["narrowed"] >= LEARNED, table["narrowed"] >= PARTLY], ["learned", "partly"], "not"
    )

    verdicts, sentences = table["verdict"].iloc[: len(priors)], []
    for verdict, opening in [("learned", "Learned from {}"), ("partly", "Partly learned"), ("not", "Not learned")]:
        if len(keys := verdicts.index[verdicts == verdict]):
            sentences.append(f"{opening.format(words.data)}: {words.names(keys)}.")
    sentences += [
        f"The model uses {words.names(group.keys)} only as {group.kind}"
        + (f" ({group.formula})" if not words.labels.keys() & set(group.keys) and len(group.keys) < 5 else "")
        + f", so more {words.observation}s cannot tell them apart."
        for group in groups[:_MAX_NAMED]
    ]
    sentences += pinned[:_MAX_NAMED]
    return Check(
        "identifiability",
        f"What {words.data} can and cannot tell",
        "pass" if (verdicts == "learned").all() else "note",
        " ".join(sentences),
        table.rename_axis("key"),
        f"How far {words.data} narrowed each 90% range: learned from {LEARNED:.0%}, partly from {PARTLY:.0%}.",
    )


def _combinations(covariance: pd.DataFrame) -> list[pd.Series]:
    """A basis with few terms, the largest first, for the directions in which a covariance in prior sds is narrow."""
    variances, axes = np.linalg.eigh(covariance)
    narrow = axes[:, variances <= (1 - LEARNED) ** 2].T
    if not len(narrow):
        return []
    # Reduced echelon form: each combination has one parameter that is in no other.
    pivots = qr(narrow, pivoting=True)[2][: len(narrow)]
    rows = [pd.Series(row, covariance.columns) for row in np.linalg.solve(narrow[:, pivots], narrow)]
    return [row[row.abs() >= _MIN_PART * row.abs().max()].sort_values(key=abs, ascending=False) for row in rows]


def _in_words(parts: pd.Series, words: Wording) -> str:
    together, against = (listed(map(words.name, parts.index[side]), most=4) for side in (parts > 0, parts < 0))
    return f"{together}, set against {against}" if together and against else together or against

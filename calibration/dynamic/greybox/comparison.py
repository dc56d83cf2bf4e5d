"""Which of several fits to one log predicts it best."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
from scipy import special

from calibration.dynamic.greybox.result import GreyBox
from simulators.errors import InputError


def compare_networks(fits: Iterable[GreyBox] | Mapping[str, GreyBox]) -> pd.DataFrame:
    """Rank fits by their one-step predictions of the readings that all of them used.

    The score is the widely applicable information criterion on the log scale: for each reading, the log of its mean
    predictive density less the variance of its log density, which charges for what was fitted.

    Returns:
        A row a fit, best first: `score`; how far it is `behind` the best, and the `se` of that (under two, the log
        cannot tell them apart); `effective_parameters`; whether its errors are `white`; whether it `converged`; and
        the percentiles of its heat-loss coefficient (W/K).
    """
    pairs = list(fits.items()) if isinstance(fits, Mapping) else [(fit.problem.name, fit) for fit in fits]
    if len(pairs) < 2 or len(dict(pairs)) < len(pairs):
        raise InputError("Give two fits or more. If two have the same network, name them: {'a': fit, 'b': other}.")
    first = pairs[0][1].problem
    for name, fit in pairs:
        same_times = np.array_equal(first.log.seconds, fit.problem.log.seconds)
        if not same_times or np.nanmax(np.abs(first.readings - fit.problem.readings)) > 0:
            raise InputError(f"{name} was fitted to other readings than {pairs[0][0]}. Compare fits to one log.")
    shared = np.logical_and.reduce([fit.problem.informed for _, fit in pairs])
    densities = np.stack([fit.log_likelihood()[:, shared] for _, fit in pairs])
    charges = densities.var(axis=1, ddof=1)
    scores = special.logsumexp(densities, axis=1, b=1 / densities.shape[1]) - charges
    behind = scores[scores.sum(axis=1).argmax()] - scores
    table = pd.DataFrame(
        {
            "score": scores.sum(axis=1),
            "behind": behind.sum(axis=1),
            "se": behind.std(axis=1) * np.sqrt(shared.sum()),
            "effective_parameters": charges.sum(axis=1),
            "white": [(fit.whiteness()["verdict"] == "pass").all() for _, fit in pairs],
            "converged": [fit.converged for _, fit in pairs],
        },
        index=[name for name, _ in pairs],
    )
    losses = [np.quantile(fit.heat_loss_coefficient, [0.05, 0.5, 0.95]) for _, fit in pairs]
    table[["heat_loss_q05", "heat_loss_q50", "heat_loss_q95"]] = losses
    return table.sort_values("behind")

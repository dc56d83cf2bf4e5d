"""Learn the medians of the error model's hyperpriors from real homes, and judge them on homes left out.

    python -m benchmarks.error_model --data FOLDER --floor-area-only [--draws FILE]

Every trial of `case_studies/score_real_homes.py` is fitted once, with today's hyperpriors. Weighting its draws by the
ratio of other hyperpriors to those gives the posterior, the forecast and the marginal likelihood under the others, with
no new fit. Four medians for each kind of meter are chosen to make the earlier bills, and the total of the later ones,
most probable. Each home is then scored with the medians that the other homes give.
"""

import json
import logging
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import optimize, special, stats

import calibration as koh
from calibration.audit.fit.errors import HYPERPRIORS, kind_of
from calibration.audit.verification.baseline import simulated
from calibration.koh.prediction import spread_over
from case_studies.score_real_homes import Trial, arguments, figures, trials

PARTS = ["noise", "weather", "calendar", "drift"]
TRIAL = ["home", "test", "from", "meter"]
MAX_MOVE = 0.7
"""The log sd of a prior on each move. Weighted draws cannot speak for hyperpriors far from those of the fit."""


def fit(trial: Trial) -> pd.DataFrame:
    """A row for each meter and draw: the normal score of each part's sd, and the error of the forecast total."""
    study = koh.load_study(trial.study)
    audit, tables = koh.run_study(study), []
    for meter, bills in trial.later.items():
        totals = simulated(audit, study, bills.assign(meter=meter), study.weather, None)[0].sum(axis=1)
        draws = audit.calibration.draws(meter)
        draws = draws[spread_over(len(draws), len(totals), repeat=True)]
        sds = {"noise": np.sqrt(draws.own["lambda"]), "weather": draws.own["delta_sd"]}
        sds |= dict(zip(draws.data.terms, draws.term_sds.T, strict=False))
        scores = {part: special.ndtri(HYPERPRIORS[kind_of(meter)][part].cdf(sds[part])) for part in PARTS}
        tables.append(pd.DataFrame(trial.about | scores | {"meter": meter, "error": totals / bills["kwh"].sum() - 1}))
    return pd.concat(tables)


def weights(scores: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """The ratio of the hyperpriors whose medians have moved by so many of their sds to those of the fit."""
    return np.exp(scores @ moves - moves @ moves / 2)


def learn(draws: pd.DataFrame, spreads: np.ndarray) -> np.ndarray:
    """The best moves for these trials. A home with many trials counts as the root of their number."""
    each = [own for _, own in draws.groupby(TRIAL)]
    scores, errors = np.array([own[PARTS] for own in each]), np.array([own["error"] for own in each])
    homes = pd.Series([own["home"].iloc[0] for own in each])
    # How near each draw comes to the real total. Tails as heavy as Cauchy's keep one wild home from deciding.
    nearness = stats.cauchy.pdf(errors, scale=0.2 * stats.iqr(errors, axis=1, keepdims=True))
    counts = homes.map(homes.value_counts()).to_numpy() ** -0.5

    def loss(moves: np.ndarray) -> float:
        likelihoods = (weights(scores, moves) * nearness).mean(axis=1)
        return np.sum((moves * spreads / MAX_MOVE) ** 2) / 2 - counts @ np.log(likelihoods)

    return optimize.minimize(loss, np.zeros(len(PARTS))).x


def ranges(draws: pd.DataFrame, moves: np.ndarray) -> list[dict]:
    found = []
    for (_, test, *_), own in draws.groupby(TRIAL):
        shares = weights(own[PARTS].to_numpy(), moves)
        found.append((test, np.quantile(own["error"], [0.05, 0.5, 0.95], weights=shares, method="inverted_cdf")))
    return [{"test": test, "range": values} for test, values in found]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--draws", type=Path, help="a CSV that keeps the draws, and is read if it exists")
    options = parser.parse_intermixed_args()
    logging.disable(logging.WARNING)
    if options.draws and options.draws.exists():
        draws = pd.read_csv(options.draws)
    else:
        draws = pd.concat(map(fit, trials(options.data / "audited_homes", not options.floor_area_only, options.names)))
        if options.draws:
            draws.to_csv(options.draws, index=False)

    scored: dict[str, list[dict]] = {"as fitted": [], "learned from the other homes": []}
    for kind, own in draws.groupby(draws["meter"].map(kind_of)):
        medians, highs = np.transpose([HYPERPRIORS[kind][part].quantile(special.ndtr([0, 1])) for part in PARTS])
        spreads = np.log(highs / medians)
        learned = medians * np.exp(spreads * learn(own, spreads))
        print(kind, pd.DataFrame([medians, learned], ["today", "learned"], PARTS).round(3), sep="\n")
        scored["as fitted"] += ranges(own, np.zeros(len(PARTS)))
        for home, left_out in own.groupby("home"):
            scored["learned from the other homes"] += ranges(left_out, learn(own[own["home"] != home], spreads))
    for name, rows in scored.items():
        tests = pd.DataFrame(rows).groupby("test")["range"]
        print(name, json.dumps({test: figures(own.tolist()) for test, own in tests}))


if __name__ == "__main__":
    main()

"""Which further measurement would narrow the answers most: the value of information, from draws alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.polynomial import hermite_e, polynomial

from calibration.checks.base import Check
from simulators.errors import InputError

MIN_NARROWING = 0.1
"""The least narrowing of some answer for which a measurement is recommended."""


@dataclass(frozen=True)
class Instrument:
    """A measurement that could be made of one parameter.

    Attributes:
        name: As it stands in a sentence, such as "a blower-door test".
        key: The parameter.
        sd: Its standard error, in the parameter's unit; with `relative`, that of its logarithm.
    """

    name: str
    key: str
    sd: float
    relative: bool = False


def next_measurement(theta: pd.DataFrame, answers: pd.DataFrame, instruments: Sequence[Instrument]) -> Check:
    """Rank measurements by how far each is expected to narrow some answers, before its result is known.

    The variance that a reading y removes from an answer is Var E[answer | y]. That is estimated by regression on
    simulated readings, so nothing is fitted again.

    Args:
        theta: Posterior draws of the parameters.
        answers: For the same draws, a column for each quantity that matters. Columns are named as in a sentence.
        instruments: The candidates.

    Returns:
        A check whose table has a row for each instrument and answer. `narrowed` is the share by which the answer's sd
        shrinks, and `overall` that by which the sum of all the answers' sds does.
    """
    if len(theta) != len(answers) or not instruments or answers.empty:
        raise InputError("Give at least one instrument, and a row of answers for each draw of the parameters.")
    sds, rows = answers.std().to_numpy(), []
    for instrument in instruments:
        if instrument.key not in theta or not instrument.sd > 0:
            raise InputError(f"{instrument.name!r} needs an sd above 0, and a key among {', '.join(theta.columns)}.")
        narrowed = 1 - np.sqrt(1 - _explained(theta[instrument.key].to_numpy(), answers.to_numpy(float), instrument))
        overall = np.average(narrowed, weights=sds) if sds.any() else 0.0
        for answer, share in zip(answers, narrowed, strict=True):
            rows.append((instrument.name, instrument.key, str(answer), share, overall))
    table = pd.DataFrame(rows, columns=["measurement", "key", "answer", "narrowed", "overall"])
    table = table.sort_values(["overall", "narrowed"], ascending=False, ignore_index=True)

    useful = table[table["narrowed"] >= MIN_NARROWING].drop_duplicates("key").to_dict("records")
    sentence = f"No single measurement is expected to narrow any of the ranges by as much as {MIN_NARROWING:.0%}."
    if useful:
        gains = [f"the range for {row['answer']} by about {row['narrowed']:.0%}" for row in useful]
        sentence = f"Overall, the most useful measurement is {useful[0]['measurement']}: it should narrow {gains[0]}."
        if len(useful) > 1:
            sentence += f" Next is {useful[1]['measurement']}, which should narrow {gains[1]}."
    caption = "The narrowing to expect from each measurement alone, with its own error allowed for."
    return Check("next_measurement", "What to measure next", "note" if useful else "pass", sentence, table, caption)


def _explained(values: np.ndarray, answers: np.ndarray, instrument: Instrument) -> np.ndarray:
    """The share of each answer's variance that a cubic in the reading explains; quadrature stands in for its error."""
    nodes, weights = hermite_e.hermegauss(7)
    true = np.log(values.clip(1e-12)) if instrument.relative else values
    readings = (true[:, None] + instrument.sd * nodes).ravel()
    root = np.tile(np.sqrt(weights / weights.sum()), len(values))[:, None]
    basis = np.linalg.qr(root * polynomial.polyvander((readings - readings.mean()) / readings.std(), 3))[0]
    centred = root * (answers - answers.mean(axis=0)).repeat(len(nodes), axis=0)
    total = (centred**2).sum(axis=0)
    return (((basis[:, 1:].T @ centred) ** 2).sum(axis=0) / np.where(total > 0, total, np.inf)).clip(0, 1)

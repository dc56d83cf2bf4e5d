"""Bills for other periods: the engine's ρη + δ, with the calendar, the drift and all that may yet happen."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from calibration.audit.fit.errors import (
    HYPERPRIORS,
    MONTH,
    TERMS,
    YEAR,
    Scale,
    Timeline,
    kind_of,
    shapes,
    unseen_seasons,
)
from calibration.audit.fit.events import AWAY, MAX_MONTHS, MIN_BILLS, RATES, WIDTHS, Kind
from calibration.koh.prediction import Prediction, correlated

if TYPE_CHECKING:
    from calibration.koh import Calibration
    from calibration.koh.posterior.conditioning import Draws

DRAWS = 1000
"""Posterior draws pushed through the simulator: their median is then within 0.04 sd of that of all draws."""


def forecast(
    calibration: "Calibration",
    meter: str,
    billed: np.ndarray,
    periods: np.ndarray,
    x: pd.DataFrame,
    *,
    simulated: np.ndarray | None = None,
    dated: bool = True,
) -> Prediction:
    """Joint draws of the kWh in each period, for the building as it was at the end of its bills.

    Args:
        calibration: A study's.
        meter: Which meter.
        billed: (n, 2) starts and exclusive ends of the bills that were fitted.
        periods: (k, 2), likewise, of those to be forecast.
        x: Their `weather_inputs`.
        simulated: (`DRAWS`, k), the simulator's own kWh, in place of the emulator's.
        dated: Whether the years of `periods` are meant. A typical year has none, and so does not drift.
    """
    data, n = calibration.meters[meter], len(billed)
    rng = np.random.default_rng([calibration.fit.seed, list(calibration.meters).index(meter), 2])
    inputs = pd.concat([pd.DataFrame(data.x, columns=data.inputs), x[data.inputs]], ignore_index=True)
    times = Timeline.of(np.vstack([billed, periods]), np.zeros(n + len(x)))  # the engine draws the δ of temperature
    days = times.days[n:]

    sized = bool(data.degrees_of_freedom)  # results of format 1 have errors of a size that does not follow the use
    ones = np.ones(len(x))
    weights = {"noise_weights": np.r_[data.noise_weights, ones], "discrepancy_weights": np.r_[data.delta_weights, ones]}
    engine = calibration.predict(inputs, meter, draws=DRAWS, **(weights if sized else {}))
    draws = calibration.draws(meter)[engine.draws]
    eta = engine.eta[:, n:] if simulated is None else simulated / days
    scaled, delta = draws.own["rho"][:, None] * eta, engine.delta[:, n:]
    noise = (engine.observation - engine.process)[:, n:]

    old = Scale.behind(data.noise_weights, data.delta_weights, times.days[:n]) if sized else _as_billed(data.z)
    new = Scale(scaled.mean(axis=0), old.level)
    if sized:
        for _ in range(3):  # δ is part of the expected use, by which it is multiplied
            new = Scale(scaled.mean(axis=0) + delta.mean(axis=0) * new.discrepancy, old.level)
        delta, noise = delta * new.discrepancy, noise * new.noise(days)

    scale = Scale(np.r_[old.expected, new.expected], old.level)
    covariances = shapes(times, scale, n)
    terms = dict(zip(TERMS, _terms(draws, covariances, data.z - engine.process[:, :n], rng), strict=True))
    later = dated & (times.start[n:] >= times.stop[n - 1])
    drifts = dated & (times.stop[n:] > times.start[0]) if "drift" in data.terms else later
    unseen = correlated(unseen_seasons(times, scale, n), DRAWS, rng)
    delta = delta + terms["calendar"] + drifts * terms["drift"] + unseen
    noise = noise + terms["reads"]
    if later.any():
        use = Scale(scaled + delta, old.level).use if data.y.min() < 0 else (scaled + delta).clip(0)
        lasting, passing = _events(times.start[n:] - times.stop[n - 1], days, rng)
        delta, noise = delta + later * lasting * use, noise + later * passing * use
    labelled = x.set_axis(pd.DatetimeIndex(periods[:, 0], name="start"))
    process = (scaled + delta) * days
    return Prediction(labelled, eta * days, delta * days, process, process + noise * days, engine.draws)


def _as_billed(use: np.ndarray) -> Scale:
    return Scale(use, float(np.abs(use).mean()))


def _terms(
    draws: "Draws", covariances: dict[str, np.ndarray], left: np.ndarray, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Draws (d, k) of each of `TERMS` in the new periods, given what ρη + δ leaves of the n bills.

    Each is a draw from the prior, moved by its misfit to `left`. Drift that was not fitted comes from its prior alone.
    """
    data, (count, n) = draws.data, left.shape
    sds = dict(zip(data.terms, draws.term_sds.T, strict=False))
    fitted = {name: sd[:, None] * correlated(covariances[name], count, rng) for name, sd in sds.items()}
    rest = draws.noise_factors**0.5 * draws.own["lambda"][:, None] ** 0.5 * data.noise_weights
    rest *= rng.standard_normal(left.shape)
    rest += sum(correlated(known, count, rng) for known in data.term_covariances[len(sds) :])
    misfit, pulls = left - rest - sum(values[:, :n] for values in fitted.values()), []
    for block in draws.blocks(n):
        pulls.append(np.linalg.solve(block.errors(), misfit[: len(block), :, None])[..., 0])
        misfit = misfit[len(block) :]
    for name in TERMS:
        if name in fitted:
            yield fitted[name][:, n:] + sds[name][:, None] ** 2 * (np.vstack(pulls) @ covariances[name][:n, n:])
        else:
            sd = HYPERPRIORS[kind_of(data.name)][name].quantile(rng.random((count, 1))) * (name == "drift")
            yield sd * correlated(covariances[name][n:, n:], count, rng)


def _events(start: np.ndarray, days: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Draws (d, k) of the events still to come, as shares of the use: lasting ones, and passing ones.

    They are as frequent, and as large, as those that the bills were searched for. `start` counts from the last bill.
    """
    horizon = (start + days).max()

    def happen(kind: Kind) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The day (d, 1) and standard normal size (d, 1) of each draw's first event, then its second, and so on."""
        day = np.zeros((DRAWS, 1))
        while ((day := day + rng.exponential(YEAR / RATES[kind], day.shape)) < horizon).any():
            yield day, rng.standard_normal(day.shape)

    def share(first: np.ndarray, length: np.ndarray | float) -> np.ndarray:
        return ((np.minimum(start + days, first + length) - np.maximum(start, first)) / days).clip(0)

    lasting, passing = np.zeros((2, DRAWS, len(days)))
    for day, size in happen("change"):
        lasting += share(day, np.inf) * min(WIDTHS["change"]) * size
    for day, size in happen("away"):
        length = MONTH * rng.uniform(MIN_BILLS, MAX_MONTHS, day.shape)
        passing += share(day, length) * (AWAY + min(WIDTHS["away"]) * size).clip(-1, 0)
    for day, size in happen("unusual"):
        passing += share(day, MONTH) * (min(WIDTHS["unusual"]) * size).clip(-1)
    return np.expm1(lasting), passing

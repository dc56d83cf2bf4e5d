"""How far the model's shortcuts move its parameters, measured on the log itself.

A thermostat answers hidden heat within a step, so the logged power is not independent of the error that follows it.
A few harmonics miss the sharp edges of the day's gains, which recur with the setback and the sunrise.
And people stay in on some days and not on others, which looks like more or less sun.

A richer model has a term for each: the part of the power that the past does not predict (a control function), further
harmonics, and an indoor aperture that differs from day to day. It is slow to sample, and no nearer the truth on the
whole, as it gives up the setback's evidence. So it is fitted by one step of Fisher scoring from the mode. The truth is
taken to lie about midway between the two fits, with the richer one's covariance plus the square of their difference.

The parameters of what happens within a step are slow to sample too. They are held at their mode, and as the richer
model leaves them free, the same factors carry what they add to the covariance.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from calibration.dynamic.greybox.equations import HEATING, HIDDEN
from calibration.dynamic.greybox.latent import MAX_HARMONICS, LatentForce, daily_harmonics
from calibration.dynamic.greybox.problem import Problem
from calibration.dynamic.log import DAY
from calibration.gp import kalman
from simulators.priors import SCORES, Prior

_LAGS = 3  # rows over which a thermostat's answer and the readings bear on each other
_MIN_VARIANCE = 0.1  # of a bias, over the posterior's: a smaller one would widen no range by a twentieth
_NUDGE = 1e-6  # of a prior's sd, for a derivative


def with_biases(problem: Problem, values: np.ndarray, held: Collection[str]) -> Problem:
    """The problem with factors of bias, and with the `held` parameters fixed at `values`, which is its mode."""
    free, at_mode = list(problem.free), problem.named(values)
    names = [name for name in (*problem.network.parameters, "gain_mean") if name in free]
    sampled = names + [name for name in free if name not in (*names, *held)]
    # Parameters are measured in their priors' normal scores, so that each prior adds 1 to the information.
    rates = {k: np.interp(at_mode[k], one.table, np.gradient(one.table, SCORES)) for k, one in problem.free.items()}
    slopes, errors = _regression(problem, values, rates)
    information, n = slopes @ slopes.T + np.eye(len(slopes)), len(free)
    own = np.linalg.inv(information[np.ix_(*[[free.index(name) for name in sampled]] * 2)])
    richer = np.linalg.inv(information)
    step = richer[:, n:] @ (slopes[n:] @ errors)
    for name, node in problem.network.apertures.items():
        if node == problem.network.indoor and name in free:
            richer = richer + _from_day_to_day(problem, slopes, errors - step @ slopes, richer, free.index(name))

    # The factors are the directions in which the covariance grows most, beside the problem's own.
    kept = [free.index(name) for name in names]
    own, richer, step = own[: len(names), : len(names)], richer[np.ix_(kept, kept)], step[kept]
    root = np.linalg.cholesky(own)
    white = np.linalg.inv(root)
    variances, ways = np.linalg.eigh(white @ (richer - own + np.outer(step, step)) @ white.T)
    units = np.array([rates[name] / (1 if name == "gain_mean" else at_mode[name]) for name in names])
    priors, loadings = {**problem.priors, **{name: at_mode[name] for name in held}}, {}
    for number, k in enumerate(np.flatnonzero(variances > _MIN_VARIANCE)[::-1], start=1):
        sd, name = np.sqrt(variances[k]), f"bias_{number}"
        priors[name] = Prior.lognormal(np.exp(-0.5 * ways[:, k] @ white @ step / sd), np.e)
        loadings[name] = dict(zip(names, (sd * units * (root @ ways[:, k])).tolist(), strict=True))
    return replace(problem, priors=priors, biases=loadings)


def _regression(problem: Problem, values: np.ndarray, rates: dict[str, float]) -> tuple[np.ndarray, np.ndarray]:
    """The richer model, linearised: a row of slopes for each free parameter and further regressor, and the errors.

    Each reading counts twice, for its mean and for the log of its variance, and both are scaled to unit variance.
    """
    (system, line), fitted, rows = problem.at(values), problem.filter(values), problem.informed

    def change(other: kalman.Filtered) -> np.ndarray:
        mean = (other.predicted - fitted.predicted) / np.sqrt(fitted.variance)
        return np.append(mean[rows], np.log(other.variance / fitted.variance)[rows] / np.sqrt(2))

    def response(column: int, watts: np.ndarray) -> np.ndarray:
        drive = line.drive.copy()
        drive[:, column] += watts
        return change(kalman.run_filter(system, line._replace(drive=drive), problem.readings))

    names, power = np.array(list(problem.priors)), line.drive[:, HEATING]
    slopes = [change(problem.filter(values + _NUDGE * rate * (names == k))) / _NUDGE for k, rate in rates.items()]
    if problem.latent and problem.latent.harmonics:
        fuller, seconds = LatentForce(harmonics=MAX_HARMONICS), problem.log.seconds
        priors = fuller.priors(float(np.sqrt(np.mean(power**2))))
        waves = zip(fuller.weights, fuller.basis(seconds).T, strict=True)
        slopes += [response(HIDDEN, priors[k].sd * wave) for k, wave in waves if k not in problem.priors]
    if "timing_sd" in problem.priors:
        surprise = _unpredicted(problem, power)
        answers = [response(HEATING, _earlier(surprise, lag)) for lag in range(_LAGS)]
        # A thermostat cancels at most all of an error, so the coefficient's size is the ratio of their variances.
        if ratio := answers[0] @ answers[0] / rows.sum():
            slopes += [answer / max(ratio, np.sqrt(ratio)) for answer in answers]
    errors = fitted.residuals[rows]
    return np.array(slopes), np.append(errors, (errors**2 - 1) / np.sqrt(2))


def _from_day_to_day(
    problem: Problem, slopes: np.ndarray, errors: np.ndarray, covariance: np.ndarray, aperture: int
) -> np.ndarray:
    """The covariance that is added if an aperture differs from day to day, by as much as the errors show."""
    seconds, sun = problem.log.seconds, problem.log.table["solar"].to_numpy()
    noon = np.angle(sun @ np.exp(2j * np.pi * seconds / DAY)) / (2 * np.pi)
    days = np.tile(np.round(seconds / DAY - noon)[problem.informed], 2)
    products = pd.DataFrame((np.vstack([slopes, errors]) * slopes[aperture]).T).groupby(days).sum().to_numpy()
    products = products[products[:, aperture] > _NUDGE]
    shared, scores, information = products[:, :-1], products[:, -1], products[:, aperture]
    moves = shared @ covariance
    expected = information - (moves * shared).sum(axis=1)  # the variance of a day's score, were the days alike
    excess = np.sum((scores**2 - expected) / information)
    return moves.T @ moves * (excess / np.sum(expected**2 / information) if excess > 0 else 0.0)


def _unpredicted(problem: Problem, power: np.ndarray) -> np.ndarray:
    """The power in the step before each row, less its regression on earlier rows, the weather and the time of day."""
    log, indoor = problem.log, pd.Series(problem.readings).ffill().bfill()
    lately = indoor.ewm(halflife=DAY / 4 / log.step).mean().to_numpy()  # stands for the walls
    past = [_earlier(one, lag + 1) for one in (indoor.to_numpy(), power) for lag in range(_LAGS)]
    weather = np.delete(log.drivers, HEATING, axis=1)
    known = np.column_stack([*past, _earlier(lately, 1), weather, daily_harmonics(log.seconds, MAX_HARMONICS)])
    known -= known.mean(axis=0)
    return power - power.mean() - known @ np.linalg.lstsq(known, power)[0]


def _earlier(values: np.ndarray, rows: int) -> np.ndarray:
    return np.pad(values, (rows, 0), "edge")[: len(values)]

"""Things that happen to a meter: a lasting change, time away, a habit, a late read, an unusual bill.

Each is a few more directions in which the bills may vary. Every date at which it could have happened is weighed against
none by the pilot's marginal likelihood, with the sizes of δ and e integrated out. Those that are more likely than not
enter the model as a known covariance.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
from scipy import linalg, special

from calibration.audit.fit.errors import MONTH, YEAR, Timeline, shapes
from calibration.audit.fit.pilot import Bills, Pilot, fit_pilot

type Kind = Literal["change", "away", "habit", "moved", "unusual"]

RATES: dict[Kind, float] = {"change": 0.08, "away": 0.05, "habit": 0.05, "moved": 0.12, "unusual": 0.12}
"""How often each happens in a year, before the bills are seen. For a habit, the chance that there is one."""
WIDTHS: dict[Kind, dict[float, float]] = {
    "change": {0.3: 0.85, 1.5: 0.15},
    "away": {0.3: 1.0},
    "habit": {0.6: 1.0},
    "moved": {0.4: 1.0},
    "unusual": {0.6: 0.7, 3.0: 0.25, 30.0: 0.05},
}
"""The sd of an event's effect, as a share of the use, is one of these; each has its chance."""
AWAY = -0.6
"""The mean effect of being away."""
WRONG_FACTOR = 4.0
"""A bill that is this many times what the others imply, or this many times less, cannot be right."""
MIN_BILLS, MAX_MONTHS, MAX_EVENTS = 2, 5, 12
"""The fewest bills on each side of a change, the longest absence, and the most events on one meter."""
_NOISE_SCORES, _SMOOTH_SCORES = np.linspace(-2, 3.5, 9), np.array([-1.0, 0.5, 2.0, 3.5])
_ALLOWED = 2.0  # an event that has been found may be this many times as large as its prior says
_NEW_SHAPE, _EACH_ABSENCE = 0.1, 0.15  # sds, of δ before a change and of each bill of an absence


@dataclass(frozen=True, eq=False)
class Event:
    """One event, with the c dates and widths that it may have had.

    Attributes:
        kind: What it is.
        shares: (c, n), how much of each bill it touches. A change touches the bills before it.
        widths: (c,), as in `WIDTHS`.
        weights: (c,), the chance of each, given that it happened.
        chance: That it happened.
        declared: Whether the study says so.
    """

    kind: Kind
    shares: np.ndarray
    widths: np.ndarray
    weights: np.ndarray
    chance: float = 1.0
    declared: bool = False

    @property
    def touched(self) -> np.ndarray:
        """(n,), whether each bill is more likely touched than not."""
        return self.weights @ (self.shares != 0) > 0.5


def declared(kind: Kind, times: Timeline, start: float, stop: float) -> Event:
    """An event that is known to touch the days from `start` to `stop`."""
    shares = ((np.minimum(times.stop, stop) - np.maximum(times.start, start)) / times.days).clip(0)
    return Event(kind, shares[None], np.array([max(WIDTHS[kind])]), np.ones(1), declared=True)


def find_events(bills: Bills, given: Sequence[Event], kinds: Sequence[Kind]) -> tuple[list[Event], Pilot]:
    """The events `given`, then those of these kinds that the bills show; and the pilot that allows for them all."""

    def fit(found: list[Event]) -> Pilot:
        return fit_pilot(bills, partial(covariances, [*given, *found]))

    most, pilot = min((len(bills.use) + 1) // 4, MAX_EVENTS), fit([])
    # Two wild bills would each pass as noise beside the other, so they begin as events, and are judged again below.
    if found := _wild(pilot)[: most if "unusual" in kinds else 0]:
        pilot = fit(found)
    while len(found) < most and (event := _likeliest(pilot, [*given, *found], kinds)):
        found.append(event)
        pilot = fit(found)
    # An event that was found early was judged among errors that later ones explain.
    for event in found.copy() if len(found) > 1 or any(not event.chance for event in found) else ():
        found.remove(event)
        found += filter(None, [_likeliest(pilot, [*given, *found], kinds)])
        pilot = fit(found)
    return [*given, *found], pilot


def _wild(pilot: Pilot) -> list[Event]:
    """An event, not yet judged, for each bill far above what is expected, unless three or more come in a row."""
    bills, n = pilot.bills, len(pilot.mean)
    far = bills.use + bills.generation > WRONG_FACTOR * (pilot.scale.expected + bills.generation)
    places = np.flatnonzero(far & (bills.use - pilot.scale.expected > pilot.scale.use))
    runs = [run for run in np.split(places, np.flatnonzero(np.diff(places) > 1) + 1) if len(run) <= MIN_BILLS]
    return [Event("unusual", np.eye(n)[[place]], np.ones(1), np.ones(1), chance=0) for run in runs for place in run]


def covariances(events: Sequence[Event], pilot: Pilot) -> tuple[np.ndarray, np.ndarray]:
    """What the events add to the covariance of the bills: through lasting changes and habits, and through the rest."""
    bills, n = pilot.bills, len(pilot.mean)
    lasting, passing = np.zeros((2, n, n))
    for event in events:
        effects = _effects(event.kind, event.shares, _ALLOWED * event.widths * np.sqrt(event.weights), pilot)
        flat = effects.transpose(1, 0, 2).reshape(n, -1)
        (lasting if event.kind in ("change", "habit") else passing)[:] += flat @ flat.T
        if event.kind == "change":
            before = (event.shares.T * event.weights) @ event.shares
            lasting += _NEW_SHAPE**2 * before * shapes(bills.times, pilot.scale)["weather"]
        elif event.kind == "away":
            passing += np.diag(event.weights @ event.shares * (_EACH_ABSENCE * pilot.used) ** 2)
        elif event.kind == "unusual":
            passing += np.diag(event.touched * (_ALLOWED * (bills.use - pilot.scale.expected)) ** 2)
    return lasting, passing


def _effects(kind: Kind, shares: np.ndarray, widths: np.ndarray, pilot: Pilot) -> np.ndarray:
    """(c, n, r): the directions in which each candidate moves the bills, each with a standard normal size."""
    used, size, days = pilot.used, pilot.scale.use, pilot.bills.times.days
    if kind == "change":  # what follows the weather, and what does not, change apart
        directions = np.column_stack([used - used.min(), np.full(len(used), used.min() + 0.1 * pilot.scale.level)])
    elif kind == "moved":
        directions = ((np.abs(shares) @ (size * days) / 2)[:, None] / days)[..., None]
    else:
        directions = (size if kind == "unusual" else used)[:, None]
    return (widths[:, None] * shares)[..., None] * directions


def _candidates(kind: Kind, times: Timeline) -> tuple[np.ndarray, np.ndarray]:
    """The shares (c, n) of every event of a kind that could be told from the bills, and each one's prior odds."""
    n, places, years = len(times), np.arange(len(times)), np.diff(times.middle) / YEAR
    span, rate = times.stop[-1] - times.start[0], RATES[kind]
    if kind == "change":
        cuts = places[MIN_BILLS : n - MIN_BILLS + 1]
        return (places < cuts[:, None]).astype(float), rate * years[cuts - 1]
    if kind == "moved":
        pairs = np.flatnonzero(times.stop[:-1] == times.start[1:])
        return np.eye(n)[pairs] - np.eye(n)[pairs + 1], np.full(len(pairs), rate / 12)
    if kind == "unusual":
        return np.eye(n), np.full(n, rate / 12)
    # A habit comes round each year. So does a winter away, if the bills of one year begin and end within it.
    yearly = kind == "habit" or abs(span - YEAR) < 1.5 * MONTH
    starts = times.start[times.start < times.start[0] + YEAR - MONTH / 2] if yearly else times.start
    since = times.middle - starts[:, None]
    lengths = MONTH * np.arange(1, MAX_MONTHS + 1)[:, None, None]
    inside = ((since % YEAR if yearly else np.where(since < 0, np.inf, since)) < lengths).reshape(-1, n)
    inside = np.unique(inside[(inside.sum(axis=1) >= MIN_BILLS) & (inside.mean(axis=1) <= 0.4)], axis=0)
    if kind == "habit":
        reach = np.where(inside, times.middle, -np.inf).max(axis=1) - np.where(inside, times.middle, np.inf).min(axis=1)
        inside = inside[(reach > YEAR - MONTH) & (span > 1.5 * YEAR)]
    return inside.astype(float), np.full(len(inside), rate / (12 * (MAX_MONTHS - 1)))


def _likeliest(pilot: Pilot, known: Sequence[Event], kinds: Sequence[Kind]) -> Event | None:
    """The likeliest event besides those `known`, if it is more likely than none."""
    grid, found = list(_whitened(pilot, known)), []
    of_none = special.logsumexp([likelihoods for *_, likelihoods in grid])
    for kind in kinds:
        shares, odds = _candidates(kind, pilot.bills.times)
        if not len(shares):
            continue
        widths, chances = (np.repeat(column, len(shares)) for column in zip(*WIDTHS[kind].items(), strict=True))
        shares, odds = np.tile(shares, (len(WIDTHS[kind]), 1)), np.tile(odds, len(WIDTHS[kind])) * chances
        effects, mean = _effects(kind, shares, widths, pilot), AWAY / widths if kind == "away" else 0 * widths
        likelihoods = np.vstack([_with_effects(*point, effects, mean) for point in grid])
        log_odds = special.logsumexp(likelihoods, axis=0) - of_none + np.log(odds)
        # Candidates that overlap the best one are the same event at other dates.
        best = shares[log_odds.argmax()]
        same = (shares == best).all(axis=1) if kind == "moved" else shares @ best > 0
        chance = special.expit(total := special.logsumexp(log_odds[same]))
        found.append((total, Event(kind, shares[same], widths[same], special.softmax(log_odds[same]), float(chance))))
    total, event = max(found, key=lambda pair: pair[0], default=(0, None))
    return event if total > 0 else None


def _whitened(pilot: Pilot, known: Sequence[Event]) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]]:
    """For each size of δ: axes (n, n) along which the bills are independent whatever the size of e; the residuals
    along them; their precisions (g, n) for each size of e; and the log likelihood (g,) with the prior of both sizes."""
    bills, priors = pilot.bills, pilot.bills.priors
    parts = shapes(bills.times, pilot.scale)

    def at(score: float, *names: str) -> np.ndarray:
        return np.sum([priors[name].quantile(special.ndtr(score)) ** 2 * parts[name] for name in names], axis=0)

    rest = pilot.slopes @ pilot.slopes.T + np.sum(covariances(known, pilot), axis=0) + at(0.5, "drift")
    rough = at(0.3, "noise", "reads")  # a normal noise must be a little larger than a heavy-tailed one
    growth = (priors["noise"].quantile(special.ndtr(_NOISE_SCORES)) / priors["noise"].quantile(0.5)) ** 2
    for score in _SMOOTH_SCORES:
        variances, axes = linalg.eigh(rest + at(score, "weather", "calendar"), rough)
        residuals, precisions = (bills.use - pilot.mean) @ axes, 1 / (variances.clip(0) + growth[:, None])
        misfit = precisions @ residuals**2 - np.log(precisions).sum(axis=1)
        yield axes, residuals, precisions, -(misfit + _NOISE_SCORES**2 + score**2) / 2


def _with_effects(
    axes: np.ndarray,
    residuals: np.ndarray,
    precisions: np.ndarray,
    likelihoods: np.ndarray,
    effects: np.ndarray,
    mean: np.ndarray,
) -> np.ndarray:
    """The log likelihoods (g, c) once each candidate's effects are added, with sizes N(`mean`, 1)."""
    (c, n, r), g = effects.shape, len(precisions)
    white = (axes.T @ effects.transpose(1, 0, 2).reshape(n, -1)).reshape(n, c, r)
    information = (precisions @ (white[..., None] * white[..., None, :]).reshape(n, -1)).reshape(g, c, r, r) + np.eye(r)
    pull = (precisions * residuals @ white.reshape(n, -1)).reshape(g, c, r) + mean[:, None]
    gain = (pull * np.linalg.solve(information, pull[..., None])[..., 0]).sum(axis=-1) - r * mean**2
    return likelihoods[:, None] + (gain - np.linalg.slogdet(information)[1]) / 2

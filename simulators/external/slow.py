"""What users' own simulators share: each run is looked up, claimed, made in a supervised process, and kept."""

import logging
import time
from abc import abstractmethod
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from simulators.base import MAX_FAILURES, Energy, Periods, Simulator, take_generation
from simulators.errors import InputError
from simulators.execution.pool import Pool, computing
from simulators.execution.store import TOTAL, Claim, Hourly, Store
from simulators.execution.worker import Failure
from simulators.parameters import Parameter, centre
from simulators.weather import HOUR, Weather, sum_between

log = logging.getLogger(__name__)

type Case = Mapping[str, Any]

TIMEOUT = 4 * 3600.0
"""Seconds that a run may take, unless the study says otherwise."""
RESERVED_BYTES = 16 * 8
"""Bytes an hour set aside for a result: sixteen series, uncompressed."""


@dataclass(frozen=True, eq=False)
class Span:
    """The hours from `start` up to `stop` that one run covers, and weather that covers at least those."""

    weather: Weather
    start: pd.Timestamp
    stop: pd.Timestamp

    @property
    def hours(self) -> int:
        """Its length."""
        return (self.stop - self.start) // HOUR


@dataclass(frozen=True, eq=False)
class Run:
    """One run: a hash of all that determines its result, and a picklable call that needs no local file."""

    key: str
    span: Span
    make: Callable[[], Hourly]


class SlowSimulator(Simulator):
    """A simulator whose runs are worth keeping. A subclass says how to make one run.

    Attributes:
        model_keys: Those that the model itself defines.
        model_meters: The meters that the model is known to draw on.
        timeout: Seconds that one run may take.
    """

    model_keys: Mapping[str, Parameter] = {}
    model_meters: tuple[str, ...] = ()
    timeout: float = TIMEOUT

    @property
    def keys(self) -> Mapping[str, Parameter]:
        """Those that the model itself defines."""
        return self.model_keys

    @property
    def defaults(self) -> Mapping[str, float | str]:
        """The value that the model's file gives each."""
        return {name: centre(key.value) for name, key in self.keys.items()}

    def meters(self, cases: pd.DataFrame) -> list[str]:
        """The meters that the model is known to draw on."""
        return list(self.model_meters)

    @abstractmethod
    def prepare(self, case: Case, span: Span) -> Run:
        """The run of one case, which holds a value for every key."""

    def spans(self, weather: Weather, start: pd.Timestamp, stop: pd.Timestamp) -> list[Span]:
        """The consecutive runs that cover these hours: one, unless the engine needs more."""
        return [Span(weather.between(start, stop), start, stop)]

    def total(self, run: Hourly, meter: str, asked: int) -> np.ndarray:
        """A meter's hourly energy in a run, given how many meters are asked for."""
        return run.kwh[meter, TOTAL]

    def simulate(self, cases: pd.DataFrame, weather: Weather, periods: Periods) -> Energy:
        """Run each row of `cases`, or fetch it from the store. A few failures are reported; many raise InputError."""
        spans = self.spans(weather, *_whole_months(weather, periods))
        rows: dict[str, list[int]] = {}
        runs: dict[str, Run] = {}
        for row, case in enumerate(self.apply(cases).to_dict("records") or [{}] * len(cases)):
            for span in spans:
                run = self.prepare({**self.defaults, **case}, span)
                runs[run.key] = run
                rows.setdefault(run.key, []).append(row)

        sums = {(meter, TOTAL): np.zeros((len(cases), len(bounds))) for meter, bounds in periods.items()}
        failures: dict[int, str] = {}
        with computing() as pool, closing(_outcomes(runs, Store(), pool, self.timeout)) as outcomes:
            for key, outcome in outcomes:
                if isinstance(outcome, Failure):
                    failures |= {row: f"{_in_words(cases.iloc[row])}: {outcome.reason}" for row in rows[key]}
                    _stop_if_many(failures, len(cases))
                    log.warning("A run is left out: it failed %s", failures[rows[key][0]])
                    continue
                totals = {(meter, TOTAL): self.total(outcome, meter, len(periods)) for meter in periods}
                for (meter, use), kwh in {**outcome.kwh, **totals}.items():
                    if meter in periods:
                        table = sums.setdefault((meter, use), np.zeros_like(sums[meter, TOTAL]))
                        table[rows[key]] += _sum_over(kwh, runs[key].span, periods[meter])
        for table in sums.values():
            table[list(failures)] = np.nan
        whole = {meter: sums.pop((meter, TOTAL)) for meter in periods}
        made = take_generation(sums)
        return Energy(whole, dict(sorted(sums.items())), dict(sorted(failures.items())), made)


def _outcomes(
    runs: Mapping[str, Run], store: Store, pool: Pool, timeout: float
) -> Generator[tuple[str, Hourly | Failure]]:
    """Yield each run's outcome: from the store, from the pool, or from another process that is making it."""
    waiting = dict(runs)
    claims: dict[str, Claim] = {}
    errors: list[InputError] = []

    def tasks() -> Iterator[tuple[str, Callable[[], Hourly]]]:
        for key, run in list(waiting.items()):
            try:
                if errors or not (claim := store.claim(key)):
                    continue
                claims[key] = claim
                if store.get(key):  # finished by another process since we looked
                    claims.pop(key).release()
                    continue
                claim.reserve(RESERVED_BYTES * run.span.hours + 4096)
            except OSError as error:
                errors.append(store.unwritable(error))
                return
            yield key, run.make

    try:
        while True:
            for key in list(waiting):
                if stored := store.get(key):
                    del waiting[key]
                    yield key, stored
            if not waiting:
                return
            before = len(waiting)
            for key, outcome in pool.results(tasks(), timeout):
                try:
                    if not isinstance(outcome, Failure):
                        claims[key].keep(outcome)
                except OSError as error:
                    errors.append(store.unwritable(error))
                claims.pop(key).release()
                # A full disk is no fault of the run's values, so the run is not one to leave out.
                if isinstance(outcome, Failure) and outcome.full_disk:
                    errors.append(InputError(f"A run stopped because {outcome.reason}. Finished runs are kept."))
                    continue
                del waiting[key]
                verb = "failed" if isinstance(outcome, Failure) else "done"
                log.info("Run %d of %d %s", len(runs) - len(waiting), len(runs), verb)
                yield key, outcome
            if errors:  # raised only now, so that the runs under way were kept
                raise errors[0]
            if len(waiting) == before:
                time.sleep(0.2)
    finally:
        for claim in claims.values():
            claim.release()


def _whole_months(weather: Weather, periods: Periods) -> tuple[pd.Timestamp, pd.Timestamp]:
    """The calendar months that hold every period, so that a corrected date seldom costs new runs."""
    bounds = np.concatenate(list(periods.values()))
    start, stop = pd.Timestamp(bounds.min()), pd.Timestamp(bounds.max())
    weather.require(bounds)
    last_month = (stop - pd.Timedelta(seconds=1)).to_period("M")
    return max(weather.start, start.to_period("M").start_time), min(weather.end, (last_month + 1).start_time)


def _sum_over(kwh: np.ndarray, span: Span, periods: np.ndarray) -> np.ndarray:
    """(n,) the part of a span's hourly energy that falls in each of (n, 2) periods."""
    return sum_between(kwh, (periods - span.start.to_datetime64()) / np.timedelta64(1, "h"))


def _in_words(case: pd.Series) -> str:
    values = (f"{key} = {value:.4g}" if isinstance(value, float) else f"{key} = {value}" for key, value in case.items())
    return f"with {', '.join(values) or 'the model as it is'}"


def _stop_if_many(failures: Mapping[int, str], size: int) -> None:
    if len(failures) > MAX_FAILURES * size:
        raise InputError(
            f"{len(failures)} of {size} simulator runs failed, so the rest were not started. Check the model, and "
            f"narrow any prior that reaches values it cannot take. One failed {failures[min(failures)]}"
        )

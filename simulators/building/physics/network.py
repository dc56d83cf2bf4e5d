"""A batch of houses as the kernel's records, and the run that sums their flows over some periods."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np

from simulators.building.components import Number, Place
from simulators.building.physics import records
from simulators.building.physics.records import LANES, VECTOR
from simulators.building.physics.signals import Signal, Value
from simulators.errors import InputError
from simulators.execution.pool import usable_cores
from simulators.weather import Weather, sum_between

SOIL_STEP = 12  # hours: the soil settles over the four months before the warm-up, on one day in this many
_SOIL_DAYS, _WARM_UP_DAYS = 10, 14


@dataclass(eq=False)
class Part:
    """One record's values by field, which are zero if left out, and the parts that it refers to.

    Attributes:
        link: For an element, the part and field whose temperature lies beyond it. For a soil, its element.
        shares: For ducts, the share of each unheated space in the temperature around them.
    """

    values: dict[str, Value]
    link: "Field | None" = None
    shares: Mapping[Place, Number] = field(default_factory=dict)


type Field = tuple[Part, str]
type Sum = Sequence[tuple[Field, Field | None]]
"""Fields to add up over the hours, each multiplied by another field or by nothing."""


@dataclass(frozen=True)
class Stage:
    """One step of a system's output, with the meter and the end use that its fuel goes to."""

    part: Part
    system: Part
    ducts: Part
    fuel: str
    end_use: str


@dataclass
class Network:
    """Every part of a batch of `size` houses. The living space is the last zone."""

    size: int
    outdoor: np.ndarray
    zones: dict[Place, Part]
    elements: dict[Place, list[Part]]
    soils: list[Part]
    room: Part
    stages: list[Stage]


@dataclass(frozen=True)
class Spans:
    """(n, 2) starts and ends of periods, in hours from the weather's first. They may overlap or split an hour."""

    hours: np.ndarray

    @classmethod
    def of(cls, periods: np.ndarray, weather: Weather) -> "Spans":
        """Place (n, 2) `datetime64` periods in the weather."""
        periods = np.asarray(periods, dtype="datetime64[s]").reshape(-1, 2)
        weather.require(periods)
        for start, end in periods[~(periods[:, 0] <= periods[:, 1])]:
            raise InputError(f"The period from {start} to {end} ends before it starts. Give each as (start, end).")
        return cls((periods - weather.start.to_datetime64()) / np.timedelta64(1, "h"))

    def sum(self, hourly: np.ndarray) -> np.ndarray:
        """(n,) sums of a series that is aligned with the weather."""
        return sum_between(hourly, self.hours)


class _Memory:
    """A network laid out in rows: 0 holds zeros, 1 holds ones, and then come the records of each kind."""

    def __init__(self, net: Network) -> None:
        self.elements = elements = [element for place in net.zones for element in net.elements[place]]
        systems = list(dict.fromkeys(stage.system for stage in net.stages))
        ducts = list(dict.fromkeys(stage.ducts for stage in net.stages))
        kinds = [
            *[(records.ZONE, list(net.zones.values())), (records.ELEMENT, elements), (records.SOIL, net.soils)],
            *[(records.ROOM, [net.room]), (records.SYSTEM, systems), (records.DUCTS, ducts)],
            (records.STAGE, [stage.part for stage in net.stages]),
        ]
        self.row: dict[Field, int] = {}
        ends = [2]
        for kind, parts in kinds:
            fields = [(part, name) for part in parts for name in kind.names or ()]
            self.row |= {each: ends[-1] + i for i, each in enumerate(fields)}
            ends.append(ends[-1] + len(fields))
        values = {self.row[part, name]: v for _, parts in kinds for part in parts for name, v in part.values.items()}
        shares = [each.shares.get(place, 0.0) for each in ducts for place in net.zones]
        values |= {1: 1.0} | dict(enumerate(shares, ends[-1]))

        self.group = {stage.part: k for k, stage in enumerate(net.stages)}
        group_of = {row: self.group.get(part, len(net.stages)) for (part, _), row in self.row.items()}
        signals = {row: v.merged() for row, v in values.items() if isinstance(v, Signal)}

        # The signals' constants and weights lie in the last rows, so that one copy loads a block of houses.
        self.constants = {row: v for row, v in values.items() if not isinstance(v, Signal)}
        self.constants |= {row: signal.constant for row, signal in signals.items() if not signal.terms}
        terms, weights, series, free = [], [], [], ends[-1] + len(shares)
        for row in sorted(signals.keys() - self.constants.keys(), key=group_of.__getitem__):
            base = 0
            if np.any(signals[row].constant):
                self.constants[base := free], free = signals[row].constant, free + 1
            for weight, hourly in signals[row].terms:
                terms.append((row, base))
                weights.append(weight)
                series.append(hourly)
                base = row
        self.constants |= dict(enumerate(weights, free))
        self.count, self._kinds, self._ends = free + len(weights), [kind for kind, _ in kinds], ends
        self._shares = len(ducts), len(net.zones)
        first = _firsts([group_of[row] for row, _ in terms], len(net.stages))
        term_rows = _indices([(row, weight, base) for weight, (row, base) in enumerate(terms, free)], 3)
        self.signals = first, term_rows, np.stack([*series, net.outdoor], axis=1, dtype=np.float32)
        self.links = (
            np.cumsum([0, *(len(net.elements[place]) for place in net.zones)], dtype=np.int64),
            np.array([self.row[element.link] if element.link else 0 for element in elements], np.int64),
            np.array([elements.index(soil.link[0]) for soil in net.soils if soil.link], np.int64),
            _indices([(systems.index(stage.system), ducts.index(stage.ducts)) for stage in net.stages], 2),
        )

    def parts(self, rows: np.ndarray) -> tuple[np.ndarray, ...]:
        """The kernel's argument of that name, as views of a block's `rows`."""
        kinds, ends = self._kinds, self._ends
        return (
            rows.reshape(-1).view(records.ROW),
            *(rows[a:b].reshape(-1).view(kind) for kind, a, b in zip(kinds, ends, ends[1:], strict=False)),
            rows[ends[-1] : ends[-1] + np.prod(self._shares)].view(records.ROW).reshape(self._shares),
        )

    def sums(self, sums: Collection[Sum]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The kernel's argument of that name."""
        rest = len(self.group)
        products = sorted(
            (self.group.get(one[0], rest), k, self.row[one], self.row[other] if other else 1)
            for k, each in enumerate(sums)
            for one, other in each
        )
        used = {part for each in sums for (part, _), _ in each}
        reported = np.flatnonzero([element in used for element in self.elements]).astype(np.int64)
        return _firsts([each[0] for each in products], rest), _indices([each[1:] for each in products], 3), reported


def _firsts(groups: list[int], last: int) -> np.ndarray:
    return np.searchsorted(groups, np.arange(last + 2)).astype(np.uint32)


def _indices(rows: Sequence[tuple[int, ...]], width: int) -> np.ndarray:
    return np.array(rows, np.uint32).reshape(-1, width)


def _aligned(count: int) -> np.ndarray:
    """(count, `LANES`) zeros that start on a cache line."""
    memory = np.zeros(count * LANES + 16, np.float32)
    first = -memory.ctypes.data % 64 // 4
    return memory[first : first + count * LANES].reshape(count, LANES)


def _steps(first: int, last: int, hours: int, soil: bool) -> tuple[np.ndarray, np.ndarray]:
    """The weather's row and the soil's step in hours at each step, from the start of the warm-up to the hour `last`."""
    order = np.arange(first - 24 * _WARM_UP_DAYS, last)
    days = order[0] // 24 - SOIL_STEP * np.arange(_SOIL_DAYS if soil else 0, 0, -1)
    days = np.where((days < 0) & (24 * (days + 366) <= hours), days + 365, days)  # the same season, a year later
    order = np.append(24 * days[:, None] + np.arange(24), order)
    # Before the weather begins, its first days are used in reverse order.
    order = np.where(order < 0, 24 * (-(order // 24) - 1) + order % 24, order) % hours
    return order, np.where(np.arange(len(order)) < 24 * len(days), SOIL_STEP, 1).astype(np.float32)


def run[Key: Hashable](net: Network, spans: Spans, sums: Mapping[Key, Sum]) -> dict[Key, np.ndarray]:
    """(m, n) kWh of each of `sums` in each period."""
    from simulators.building.physics.kernel import integrate

    kwh = np.zeros((len(sums), len(spans.hours), net.size))
    if not (spans.hours.size and np.ptp(spans.hours)):
        return dict(zip(sums, kwh.swapaxes(1, 2), strict=True))
    memory = _Memory(net)
    products = memory.sums(sums.values())
    # Running totals are kept at the whole hours around each start and end, and are linear in between.
    below, above = np.floor(spans.hours), np.ceil(spans.hours)
    stops = np.union1d(below, above).astype(np.int64)
    order, soil_steps = _steps(stops[0], stops[-1], len(net.outdoor), bool(net.soils))
    clock = order, soil_steps, stops - stops[-1] + len(order)
    before, after, fraction = np.searchsorted(stops, below), np.searchsorted(stops, above), spans.hours - below
    from_stop_to_stop = not fraction.any() and np.all(np.diff(before) == 1)  # as when every hour is a period

    constants = np.zeros((memory.count, net.size), np.float32)
    for row, value in memory.constants.items():
        constants[row] = value

    def run_block(first: int) -> None:
        rows = constants.take(np.arange(first, first + LANES), axis=1, mode="clip", out=_aligned(memory.count))
        count = min(net.size - first, LANES)
        lanes = -(-count // VECTOR) * VECTOR
        totals = np.zeros((len(stops), len(sums), lanes))
        integrate(lanes, memory.parts(rows), memory.links, memory.signals, clock, products, totals)
        totals = totals[..., :count]
        if from_stop_to_stop:
            watt_hours = totals[after[:, 1]]
        else:
            totals[0] = 0
            running = np.cumsum(totals, axis=0)[before] + fraction[..., None, None] * totals[after]
            watt_hours = running[:, 1] - running[:, 0]
        np.divide(watt_hours.swapaxes(0, 1), 1000, out=kwh[..., first : first + LANES])

    with ThreadPoolExecutor(usable_cores()) as threads:
        list(threads.map(run_block, range(0, net.size, LANES)))
    return dict(zip(sums, kwh.swapaxes(1, 2), strict=True))

"""Finding the grid of runs × periods in a long table, and the period to which each observation belongs."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from calibration.koh.tables.columns import Columns
from simulators.errors import InputError

MAX_RUNS, MAX_PERIODS, MAX_ROWS = 4_000, 1_000, 1_000_000
SAME_SITE = 1e-3
"""Values of x this close, as a share of each input's range, differ only by rounding."""
_ROUNDINGS = (0.0, 1e-9, 1e-6, 1e-4, SAME_SITE, 5e-3)
_COMPLETE_SHARE = 0.8


@dataclass(frozen=True, eq=False)
class Layout:
    """Runs in a standard order.

    Attributes:
        theta: (m, q), a row for each run of a grid or each row of another table.
        sites: (n, p), the distinct x.
        y: (m, n) for a grid, and otherwise (m, 1).
        where: Empty for a grid, and otherwise each row's site.
    """

    theta: np.ndarray
    sites: np.ndarray
    y: np.ndarray
    where: np.ndarray


def arrange(columns: Columns, notes: list[str]) -> Layout:
    """Arrange the runs as a grid if they are one, whatever their order and rounding. Adds to `notes`."""
    table, source = columns.runs, columns.runs.attrs["source"]
    if len(table) > MAX_ROWS:
        raise InputError(f"{source}: {len(table):,} rows are more than the limit of {MAX_ROWS:,}. Use fewer runs.")
    if empty := table[columns.output].isna().sum():
        first = table.index[table[columns.output].isna()][0]
        notes.append(f"Rows of the runs that have no output are left out: {empty}, the first being row {first}.")
        table = table.dropna()
    y = table[columns.output].to_numpy()
    exact_theta, exact_x = (_distinct(table[names].to_numpy()) for names in (columns.parameters, columns.inputs))
    theta, run, sites, site = *exact_theta, *exact_x
    for tolerance in _ROUNDINGS:
        near_theta, near_x = _merge(*exact_theta, min(tolerance, 1e-4)), _merge(*exact_x, tolerance)
        cells = len(np.unique(near_theta[1] * len(near_x[0]) + near_x[1]))
        if not tolerance:
            exact_cells = cells
        # Rounding never puts two rows of one run into the same period.
        if cells == exact_cells and cells >= _COMPLETE_SHARE * len(near_theta[0]) * len(near_x[0]):
            if len(near_theta[0]) * len(near_x[0]) < len(theta) * len(sites):
                (theta, run), (sites, site) = near_theta, near_x
            if cells == len(theta) * len(sites):
                break

    _, first_rows, cell = np.unique(run * len(sites) + site, return_index=True, return_inverse=True)
    clash = np.abs(y - y[first_rows][cell]) > 1e-6 * np.ptp(y)
    if clash.any():
        rows = table.index[first_rows[cell[clash.argmax()]]], table.index[clash.argmax()]
        raise InputError(
            f"{source}, rows {rows[0]} and {rows[1]}: the same inputs and parameters give different outputs. Add the "
            "input that tells them apart to both tables; or, if the simulator is random, average its repeats."
        )
    if len(first_rows) < len(y):
        notes.append(f"Rows of the runs that repeat another are left out: {len(y) - len(first_rows)}.")
    run, site, y = run[first_rows], site[first_rows], y[first_rows]

    complete = np.bincount(run) == len(sites)
    if complete.mean() >= _COMPLETE_SHARE and complete.sum() >= min(theta.shape[1] + 2, len(theta)):
        if not complete.all():
            notes.append(f"Runs that lack some periods are left out: {(~complete).sum()} of {len(complete)}.")
        layout = Layout(theta[complete], sites, y[complete[run]].reshape(-1, len(sites)), np.zeros(0, np.int64))
    else:
        layout = Layout(theta[run], sites, y[:, None], site.astype(np.int64))
    _check_size(layout, len(theta), source)
    return layout


def _check_size(layout: Layout, distinct: int, source: str) -> None:
    (m, n), q = layout.y.shape, layout.theta.shape[1]
    if distinct < q + 2:
        raise InputError(
            f"{source}: {distinct} distinct runs are too few for {q} parameters. At least {q + 2} are needed, and "
            f"about {10 * q} are advised. Make more runs, or hold some parameters fixed."
        )
    if len(layout.where) > MAX_RUNS:
        raise InputError(
            f"{source}: the {m:,} rows are no grid, and the limit for such a table is {MAX_RUNS:,}. Let every run "
            "report the same periods, or use fewer rows."
        )
    if m > MAX_RUNS or n > MAX_PERIODS:
        raise InputError(
            f"{source}: {m:,} runs of {n:,} periods are past the limits of {MAX_RUNS:,} runs and {MAX_PERIODS:,} "
            "periods. Use fewer runs, or sum over longer periods."
        )


def _distinct(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows, sorted, and each row's place among them."""
    if not points.shape[1]:
        return points[:1], np.zeros(len(points), np.int64)
    order = np.lexsort(points.T[::-1])
    fresh = np.append(True, (np.diff(points[order], axis=0) != 0).any(axis=1))
    return points[order[fresh]], (fresh.cumsum() - 1)[order.argsort()]


def _merge(points: np.ndarray, place: np.ndarray, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
    """Replace distinct points that lie within `tolerance` of each other by their mean."""
    if not tolerance or not points.size:
        return points, place
    unit = points / _ranges(points)
    # Points that share a small cell are joined first, so that the search stays linear however many there are.
    cells, cell = _distinct(np.round(unit / (tolerance / 4)))
    if len(cells) > 20 * MAX_RUNS:
        return points, place
    pairs = KDTree(cells).query_pairs(4, p=np.inf, output_type="ndarray")
    group = connected_components(coo_array((np.ones(len(pairs)), pairs.T), (len(cells),) * 2), directed=False)[1][cell]
    means = np.column_stack([np.bincount(group, column) for column in points.T]) / np.bincount(group)[:, None]
    return means, group[place]


def _ranges(points: np.ndarray) -> np.ndarray:
    ranges = np.ptp(points, axis=0)
    return np.where(ranges > 0, ranges, 1.0)


def snap(x: np.ndarray, sites: np.ndarray) -> np.ndarray:
    """Move each observation's x to the period that it is a rounding of, if there is one."""
    if not x.size:
        return x
    ranges = _ranges(sites)
    distance, nearest = KDTree(sites / ranges).query(x / ranges, p=np.inf)
    # Coarser rounding is believed only if it explains every period and every observation.
    if len(np.unique(nearest)) == len(sites) == len(_distinct(x)[0]):
        steps = np.maximum(_last_digit(x), _last_digit(sites))
        if (np.abs(x - sites[nearest]) <= np.clip(0.501 * steps, SAME_SITE * ranges, 0.05 * ranges)).all():
            return sites[nearest]
    return np.where((distance <= SAME_SITE)[:, None], sites[nearest], x)


def _last_digit(points: np.ndarray) -> np.ndarray:
    """For each column, the place value of the last decimal in use."""
    fits = [np.isclose(points, points.round(decimals), rtol=1e-12, atol=0).all(axis=0) for decimals in range(9)]
    return np.where(np.any(fits, axis=0), 10.0 ** -np.argmax(fits, axis=0), 0.0)


def locate(x: np.ndarray, sites: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`sites` followed by the distinct x that are not among them, and the place of each x in that list."""
    points, place = _distinct(np.vstack([sites, x]))
    number = np.full(len(points), -1)
    number[place[: len(sites)]] = np.arange(len(sites))
    new = number < 0
    number[new] = len(sites) + np.arange(new.sum())
    return np.vstack([sites, points[new]]), number[place[len(sites) :]].astype(np.int64)

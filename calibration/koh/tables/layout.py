"""Finding the grid of runs × periods in a long table."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from calibration.koh.sites import SAME_SITE, distinct, extents
from calibration.koh.tables.columns import Columns
from simulators.errors import InputError
from simulators.findings import Finding

MAX_RUNS, MAX_PERIODS, MAX_ROWS = 4_000, 4_000, 1_000_000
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
        run_x: (m, r), the inputs that the design varies from run to run, as it does θ.
    """

    theta: np.ndarray
    sites: np.ndarray
    y: np.ndarray
    where: np.ndarray
    run_x: np.ndarray


def arrange(columns: Columns, notes: list[Finding], run_inputs: bool = True) -> tuple[Layout, list[str]]:
    """Arrange the runs as a grid if they are one, whatever their order and rounding. Adds to `notes`.

    Args:
        columns: The tables.
        notes: Of what is left out.
        run_inputs: Whether a run may have inputs of its own, and still count as a row of a grid.

    Returns:
        The layout, and the names of the inputs of its `sites` and then of its `run_x`.
    """
    table, source, q = columns.runs, columns.runs.source, len(columns.parameters)
    if len(table) > MAX_ROWS:
        raise InputError(f"{source}: {len(table):,} rows are more than the limit of {MAX_ROWS:,}. Use fewer runs.")
    if empty := table[columns.output].isna().sum():
        first = table.index[table[columns.output].isna()][0]
        text = f"Rows of the runs that have no output are left out: {empty}, the first being row {first}."
        notes.append(Finding("runs.empty", text))
    rows, inputs = table.dropna(), columns.inputs
    layout, remarks = _arrange(rows, columns.output, columns.parameters, inputs, source)
    own = _run_inputs(rows, columns.parameters, inputs) if run_inputs and len(layout.where) else []
    if 0 < len(own) < len(inputs):
        others = [name for name in inputs if name not in own]
        wider, said = _arrange(rows, columns.output, columns.parameters + own, others, source)
        if not len(wider.where) and len(wider.y) >= q + len(own) + 2:
            layout = replace(wider, theta=wider.theta[:, :q], run_x=wider.theta[:, q:])
            inputs, remarks = others + own, said
    _check_size(layout, source)
    notes += remarks
    return layout, inputs


def _run_inputs(table: pd.DataFrame, parameters: list[str], inputs: list[str]) -> list[str]:
    """The inputs of which a value of θ typically has few of all the values, in place of reporting at each."""
    run, own = distinct(table[parameters].to_numpy())[1], []
    for name in inputs:
        exact = distinct(table[[name]].to_numpy())
        shares = []
        for values, place in (exact, _merge(*exact, 1e-4)):
            pairs = np.unique(run * len(values) + place)
            shares.append(np.median(np.bincount(pairs // len(values))) / len(values))
        if max(shares) < _COMPLETE_SHARE:
            own.append(name)
    return own


def _arrange(
    table: pd.DataFrame, output: str, parameters: list[str], inputs: list[str], source: str
) -> tuple[Layout, list[Finding]]:
    notes: list[Finding] = []
    y = table[output].to_numpy()
    exact_theta, exact_x = (distinct(table[names].to_numpy()) for names in (parameters, inputs))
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
        text = f"Rows of the runs that repeat another are left out: {len(y) - len(first_rows)}."
        notes.append(Finding("runs.repeated", text))
    run, site, y = run[first_rows], site[first_rows], y[first_rows]

    complete = np.bincount(run) == len(sites)
    if complete.mean() >= _COMPLETE_SHARE and complete.sum() >= min(theta.shape[1] + 2, len(theta)):
        if not complete.all():
            text = f"Runs that lack some periods are left out: {(~complete).sum()} of {len(complete)}."
            notes.append(Finding("runs.incomplete", text))
        grid = y[complete[run]].reshape(-1, len(sites))
        return Layout(theta[complete], sites, grid, np.zeros(0, np.int64), np.zeros((len(grid), 0))), notes
    return Layout(theta[run], sites, y[:, None], site.astype(np.int64), np.zeros((len(y), 0))), notes


def _check_size(layout: Layout, source: str) -> None:
    (m, n), q, count = layout.y.shape, layout.theta.shape[1], len(distinct(layout.theta)[0])
    if count < q + 2:
        raise InputError(
            f"{source}: {count} distinct runs are too few for {q} parameters. At least {q + 2} are needed, and "
            f"about {10 * q} are advised. Make more runs, or hold some parameters fixed."
        )
    if len(layout.where) > MAX_RUNS:
        raise InputError(
            f"{source}: the {m:,} rows are no grid, and the limit for such a table is {MAX_RUNS:,}. Let every run "
            "report the same periods, and use no option that rules out a basis; or use fewer rows."
        )
    if m > MAX_RUNS or n > MAX_PERIODS:
        raise InputError(
            f"{source}: {m:,} runs of {n:,} periods are past the limits of {MAX_RUNS:,} runs and {MAX_PERIODS:,} "
            "periods. Use fewer runs, or sum over longer periods."
        )


def _merge(points: np.ndarray, place: np.ndarray, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
    """Replace distinct points that lie within `tolerance` of each other by their mean."""
    if not tolerance or not points.size:
        return points, place
    unit = points / extents(points)
    # Points that share a small cell are joined first, so that the search stays linear however many there are.
    cells, cell = distinct(np.round(unit / (tolerance / 4)))
    if len(cells) > 20 * MAX_RUNS:
        return points, place
    pairs = KDTree(cells).query_pairs(4, p=np.inf, output_type="ndarray")
    group = connected_components(coo_array((np.ones(len(pairs)), pairs.T), (len(cells),) * 2), directed=False)[1][cell]
    means = np.column_stack([np.bincount(group, column) for column in points.T]) / np.bincount(group)[:, None]
    return means, group[place]

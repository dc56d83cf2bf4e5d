"""From a `Meter` to its validated numbers."""

from numbers import Real
from typing import Any

import numpy as np

from calibration.koh.data import KERNELS, MeterData
from calibration.koh.meter import Meter, Term
from calibration.koh.sites import locate, snap
from calibration.koh.tables.columns import read_columns
from calibration.koh.tables.layout import Layout, arrange
from calibration.readers.columns import find_column
from simulators.errors import InputError
from simulators.findings import Finding
from simulators.priors import Prior

LONG = 100
"""An output with more points than this gets a basis."""
UNLIKE = 2.0
"""Numbered outputs are mixed if the spreads of neighbours typically differ by more than this factor."""


def read_meter(meter: Meter, prefix: str, kernel: str) -> tuple[MeterData, list[Finding]]:
    """Validate and arrange a meter. Also returns notes on whatever was left out."""
    if kernel not in KERNELS:
        raise InputError(f"There is no kernel {kernel!r}. Choose from {', '.join(KERNELS)}.")
    columns = read_columns(meter.observations, meter.runs, meter.output, meter.extra_inputs)
    notes, observations = columns.notes, columns.observations
    layout, inputs = arrange(columns, notes, run_inputs=meter.basis is not False)
    inputs, kept = [*inputs, *columns.extra_inputs], observations[columns.output].notna().to_numpy()
    if not kept.all():
        rows = ", ".join(map(str, observations.index[~kept]))
        notes.append(Finding("observations.empty", f"Observations with no value are left out (rows {rows})."))
    x, grid, p = observations[inputs].to_numpy(float)[kept], not len(layout.where), layout.sites.shape[1]
    if grid:
        x = np.hstack([snap(x[:, :p], layout.sites), x[:, p:]])

    mixed = (
        grid
        and not meter.scaling
        and _is_mixed(layout)
        and (locate(x[:, :p], layout.sites)[1] < len(layout.sites)).all()
    )
    basis = (
        grid and p > 0 and (mixed or layout.run_x.size > 0 or len(layout.sites) > LONG)
        if meter.basis is None
        else meter.basis
    )
    if basis and not (grid and p):
        raise InputError("A basis needs runs that all report the output at the same two or more points.")
    level, spread = meter.scaling or (layout.y.mean(), layout.y.std(ddof=1))
    sizes = layout.y.std(axis=0, ddof=1)[locate(x[:, :p], layout.sites)[1]] if mixed else np.zeros(0)
    used = np.flatnonzero(meter.observations.notna().any(axis=1))[kept]
    chosen = [find_column(observations, name) for name in meter.discrepancy_inputs or ()]
    data = MeterData(
        name=meter.name,
        prefix=prefix,
        output=columns.output,
        inputs=inputs,
        parameters=columns.parameters,
        delta_inputs=[
            name for name in observations if name in inputs and (meter.discrepancy_inputs is None or name in chosen)
        ],
        rows=[str(label) for label in observations.index[kept]],
        theta=layout.theta,
        sites=layout.sites,
        y=layout.y,
        where=layout.where,
        run_x=layout.run_x,
        x=x,
        z=observations[columns.output].to_numpy()[kept],
        level=float(level),
        spread=float(spread),
        tilt=_tilt(layout.sites, layout.y) if grid and not (basis or meter.scaling) else np.zeros(p),
        kernel=kernel,
        emulator="basis" if basis else "kernel",
        sizes=sizes,
        **_errors(meter, used, sizes / spread if mixed else np.ones(len(used))),
    )
    return data, notes


def _is_mixed(layout: Layout) -> bool:
    """Whether the only input numbers outputs of unlike size, rather than points along a curve."""
    if layout.sites.shape[1] != 1 or len(layout.sites) < 2 or (np.diff(layout.sites[:, 0]) != 1).any():
        return False
    spreads = layout.y.std(axis=0)
    return bool(spreads.all() and np.median(np.abs(np.diff(np.log(spreads)))) > np.log(UNLIKE))


def _tilt(sites: np.ndarray, y: np.ndarray) -> np.ndarray:
    """A ridge regression on x of the log spread of each period, with a floor for periods in which all runs agree."""
    spread = y.std(axis=0)
    target = np.log(spread + 0.1 * spread.mean() + 1e-9 * y.std())
    unit = (sites - sites.mean(axis=0)) / sites.std(axis=0)
    return np.linalg.solve(unit.T @ unit + np.eye(unit.shape[1]), unit.T @ target) / sites.std(axis=0)


def _errors(meter: Meter, used: np.ndarray, default: np.ndarray) -> dict[str, Any]:
    """The fields of `MeterData` that describe the errors of the rows `used`, whose weights are by `default` these."""
    count = len(meter.observations)

    def weights(given: Any, name: str) -> np.ndarray:
        if given is None:
            return default
        values = _floats(given, name)
        if values.shape != (count,) or not (np.isfinite(values) & (values > 0))[used].all():
            raise InputError(f"{name} needs one positive number for each of the {count} observations.")
        return values[used]

    found: dict[str, Any] = {
        "noise_weights": weights(meter.noise_weights, "noise_weights"),
        "delta_weights": weights(meter.discrepancy_weights, "discrepancy_weights"),
    }
    found["directions"] = np.zeros((len(used), 0))
    if meter.discrepancy_sum_weights is not None:
        sums = _floats(meter.discrepancy_sum_weights, "discrepancy_sum_weights")
        if sums.shape != (count,) or not 0 < np.linalg.norm(sums[used]) < np.inf:
            raise InputError(f"discrepancy_sum_weights needs a number for each of the {count} observations, not all 0.")
        direction = sums[used] * found["delta_weights"]
        found["directions"] = direction[:, None] / np.linalg.norm(direction)
    if meter.covariance is not None:
        if meter.noise_weights is not None:
            raise InputError("Give the noise either a covariance or weights, and not both.")
        covariance = _covariance(meter.covariance, "The covariance", count, used)
        if not (sds := np.sqrt(np.diag(covariance))).all():
            raise InputError("The covariance needs a variance above 0 for every observation.")
        found["noise_weights"] = sds
        if np.count_nonzero(covariance) > len(used):
            found["noise_correlation"] = covariance / np.outer(sds, sds)

    if (freedom := meter.degrees_of_freedom) is not None and freedom != np.inf:
        if not (isinstance(freedom, Real) and freedom > 2):
            raise InputError(f"degrees_of_freedom is {freedom!r}. Give a number above 2, such as 4.")
        found["degrees_of_freedom"] = float(freedom)

    sampled, fixed = {}, []
    for name, term in meter.terms.items():
        if not (isinstance(term, Term) and (isinstance(term.sd, Prior) or 0 <= term.sd < np.inf)):
            raise InputError(f"The term {name!r} must be a Term, with a Prior or a number from 0 up as its sd.")
        covariance = _covariance(term.covariance, f"The term {name!r}", count, used)
        if isinstance(term.sd, Prior):
            sampled[name] = covariance
        else:
            fixed.append(term.sd**2 * covariance)
    if matrices := [*sampled.values(), *([sum(fixed)] if fixed else [])]:
        found |= {"terms": list(sampled), "term_covariances": np.array(matrices)}
    return found


def _floats(given: Any, what: str) -> np.ndarray:
    try:
        return np.asarray(given, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"{what} must hold only numbers.") from None


def _covariance(given: Any, what: str, count: int, used: np.ndarray) -> np.ndarray:
    """The rows and columns `used` of a covariance matrix, or of the one with these variances."""
    matrix = _floats(given, what)
    if matrix.shape in ((count,), (count, 1)):
        matrix = np.diag(matrix.ravel())
    if matrix.shape != (count, count):
        raise InputError(
            f"{what} has the shape {matrix.shape}. Give a row and a column for each of the {count} observations, or "
            "one variance for each."
        )
    matrix = matrix[np.ix_(used, used)]
    if not np.isfinite(matrix).all():
        raise InputError(f"{what} has an empty or infinite element. Fill it in.")
    sds = np.sqrt(np.abs(np.diag(matrix)))
    unit = matrix / np.outer(*[np.where(sds > 0, sds, 1)] * 2)
    if unit.size and (np.abs(unit - unit.T).max() > 1e-4 or np.linalg.eigvalsh(unit)[0] < -1e-8 * len(unit)):
        raise InputError(
            f"{what} is no covariance: it is not symmetric, or gives some sum of observations a negative variance. "
            "Check its order, and that it is not rounded too coarsely."
        )
    return (matrix + matrix.T) / 2

"""Whether the runs cover the observations and the priors."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from calibration.koh.data import MeterData
from calibration.koh.sites import locate
from calibration.priors import as_prior
from simulators.errors import InputError
from simulators.findings import Finding
from simulators.priors import Prior

MAX_OUTSIDE = 0.05
"""The most of a prior or posterior that may lie where the emulator knows nothing."""


def output_range(data: MeterData) -> tuple[np.ndarray, np.ndarray]:
    """For each observation, the least and greatest output of the runs at its x, or at any x if none has that."""
    seen = locate(data.on_sites(data.x), data.sites)[1]
    low, high = np.full(len(seen), data.y.min()), np.full(len(seen), data.y.max())
    if data.is_grid:
        matched = seen < len(data.sites)
        low[matched], high[matched] = data.y.min(axis=0)[seen[matched]], data.y.max(axis=0)[seen[matched]]
    return low, high


def check_observations(data: MeterData, rho: tuple[float, float]) -> list[Finding]:
    """Refuse observations that no run comes near, and describe those that lie outside the runs.

    Args:
        data: The meter.
        rho: The least and greatest ρ that its prior allows for.
    """
    if not len(data.z):
        raise InputError(f"There is no observation of {data.output!r} with a value.")
    notes = _check_inputs(data)
    low, high = output_range(data)
    ends = np.array([factor * edge for factor in rho for edge in (low, high)])
    above, below = data.z - ends.max(axis=0), ends.min(axis=0) - data.z
    for gap, edge in [(above, ends.max(axis=0)), (below, ends.min(axis=0))]:
        # Far means a fifth of the size of the values themselves, or many times all the variation in the runs.
        far = min(0.2 * max(np.abs(data.z).mean(), np.abs(edge).mean()), 5 * np.ptp(ends))
        if (gap > 0).mean() > 0.5 and gap.clip(0, np.quantile(gap, 0.75)).mean() > far:
            ratio = data.z.mean() / np.mean([low, high]) if np.mean([low, high]) else np.nan
            raise InputError(
                f"No run comes near the observations of {data.output!r}: they average {data.z.mean():.4g}, and the "
                f"runs {low.mean():.4g} to {high.mean():.4g} (a factor of {ratio:.3g} from the middle). Check that "
                "both tables use the same unit and period. If they do, widen the ranges of the runs."
            )
    for outside, side in [(data.z < low, "below"), (data.z > high, "above")]:
        if count := outside.sum():
            text = (
                f"{count} of the {len(low)} observations of {data.output!r} {'lies' if count == 1 else 'lie'} {side} "
                f"every run ({_rows(data, outside)}). No parameter values that were run explain "
                f"{'it' if count == 1 else 'them'}, so ρ, the discrepancy or the noise must."
            )
            notes.append(Finding("observations.outside_runs", text))
    return notes


def _check_inputs(data: MeterData) -> list[Finding]:
    low, high = data.bounds
    beyond = np.maximum(low - data.x, data.x - high) / (high - low)
    for name, excess, column, start, stop in zip(data.inputs, beyond.T, data.x.T, low, high, strict=True):
        if (excess > 0.25).mean() > 0.5:
            raise InputError(
                f"No run comes near the observations in {name!r}: they lie from {column.min():.4g} to "
                f"{column.max():.4g}, and the runs from {start:.4g} to {stop:.4g}. Check that both tables use the "
                "same unit and the same order of columns. If they do, run the simulator at the observed values."
            )
    outside = (beyond > 0.05).any(axis=1)
    note = f"The inputs of {_rows(data, outside)} lie outside those of the runs, so the emulator extrapolates there."
    return [Finding("inputs.outside_runs", note)] if outside.any() else []


def _rows(data: MeterData, chosen: np.ndarray) -> str:
    labels = np.array(data.rows)[chosen]
    return f"row{'s' * (len(labels) > 1)} {', '.join(labels[:8])}{', …' * (len(labels) > 8)}"


def parameter_range(meters: Sequence[MeterData], name: str) -> tuple[float, float, float]:
    """The least and greatest value of a parameter in the runs of all the meters, and the margin allowed beyond them.

    There is a margin because a design seldom holds the very ends of its ranges.
    """
    columns = [data.theta[:, data.parameters.index(name)] for data in meters if name in data.parameters]
    low, high = max(column.min() for column in columns), min(column.max() for column in columns)
    if low >= high:
        raise InputError(f"The meters' runs share no range of {name!r}. Check that they use the same unit.")
    return low, high, (high - low) * np.clip(2 / len(np.unique(columns[0])), 0.1, 0.25)


def parameter_priors(meters: Sequence[MeterData], given: Mapping[str, Any]) -> tuple[dict[str, Prior], list[Finding]]:
    """Each parameter's prior, by default uniform over the runs, and notes on those that had to be cut to them."""
    priors, notes = {}, []
    for name in dict.fromkeys(name for data in meters for name in data.parameters):
        low, high, margin = parameter_range(meters, name)
        if name not in given:
            priors[name] = Prior.uniform(low, high)
            continue
        try:
            prior = as_prior(given[name])
        except InputError as error:
            raise InputError(f"The prior on {name!r}: {error}") from None
        lost = 1 - (prior.cdf(high + margin) - prior.cdf(low - margin))
        if lost > MAX_OUTSIDE:
            raise InputError(
                f"The prior on {name!r} ({prior.describe()}) puts {1 - prior.cdf(high) + prior.cdf(low):.0%} of its "
                f"weight outside the runs, which go from {low:.4g} to {high:.4g}. The emulator knows nothing there. "
                "Narrow the prior, check its unit, or add runs."
            )
        if lost > 0.01:
            text = f"The prior on {name!r} is cut to the range of the runs, which removes {lost:.0%} of it."
            notes.append(Finding("prior.cut", text, subject=name))
        priors[name] = prior.cut(low - margin, high + margin)
    return priors, notes

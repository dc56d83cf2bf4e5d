"""Whether the runs cover the observations and the priors."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from calibration.koh.data import MeterData
from calibration.koh.tables.layout import locate
from calibration.priors import Prior, as_prior
from simulators.errors import InputError

_MAX_CUT = 0.05


def check_observations(data: MeterData, rho: tuple[float, float]) -> list[str]:
    """Refuse observations that no run comes near, and describe those that lie outside the runs.

    Args:
        data: The meter.
        rho: The least and greatest ρ that its prior allows for.
    """
    if not len(data.z):
        raise InputError(f"There is no observation of {data.output!r} with a value.")
    notes = _check_inputs(data)
    seen = locate(data.x, data.sites)[1]
    low, high = np.full(len(seen), data.y.min()), np.full(len(seen), data.y.max())
    if data.is_grid:
        matched = seen < len(data.sites)
        low[matched], high[matched] = data.y.min(axis=0)[seen[matched]], data.y.max(axis=0)[seen[matched]]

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
            notes.append(
                f"{count} of the {len(seen)} observations of {data.output!r} {'lies' if count == 1 else 'lie'} {side} "
                f"every run ({_rows(data, outside)}). No parameter values that were run explain "
                f"{'it' if count == 1 else 'them'}, so ρ, the discrepancy or the noise must."
            )
    return notes


def _check_inputs(data: MeterData) -> list[str]:
    low, high = data.sites.min(axis=0), data.sites.max(axis=0)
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
    return [note] if outside.any() else []


def _rows(data: MeterData, chosen: np.ndarray) -> str:
    labels = np.array(data.rows)[chosen]
    return f"row{'s' * (len(labels) > 1)} {', '.join(labels[:8])}{', …' * (len(labels) > 8)}"


def parameter_priors(meters: Sequence[MeterData], given: Mapping[str, Any]) -> tuple[dict[str, Prior], list[str]]:
    """Each parameter's prior, by default uniform over the runs, and notes on those that had to be cut.

    A prior may reach a little past the runs, since a design seldom holds the very ends of its ranges.
    """
    priors, notes = {}, []
    for name in dict.fromkeys(name for data in meters for name in data.parameters):
        columns = [data.theta[:, data.parameters.index(name)] for data in meters if name in data.parameters]
        low, high = max(column.min() for column in columns), min(column.max() for column in columns)
        if low >= high:
            raise InputError(f"The meters' runs share no range of {name!r}. Check that they use the same unit.")
        if name not in given:
            priors[name] = Prior.uniform(low, high)
            continue
        try:
            prior = as_prior(given[name])
        except InputError as error:
            raise InputError(f"The prior on {name!r}: {error}") from None
        margin = (high - low) * np.clip(2 / len(np.unique(columns[0])), 0.1, 0.25)
        lost = 1 - (prior.cdf(high + margin) - prior.cdf(low - margin))
        if lost > _MAX_CUT:
            raise InputError(
                f"The prior on {name!r} ({prior.describe()}) puts {1 - prior.cdf(high) + prior.cdf(low):.0%} of its "
                f"weight outside the runs, which go from {low:.4g} to {high:.4g}. The emulator knows nothing there. "
                "Narrow the prior, check its unit, or add runs."
            )
        if lost > 0.01:
            notes.append(f"The prior on {name!r} is cut to the range of the runs, which removes {lost:.0%} of it.")
        priors[name] = prior.cut(low - margin, high + margin)
    return priors, notes

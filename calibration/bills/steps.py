"""What a series of readings shows about itself: each row's length, a running total, and a meter's error codes."""

import numpy as np
import pandas as pd

from calibration.readers.clocks import DAY, HOUR, usual_step

MIN_RUN = 6
"""Equal gaps in a row that make a step of their own. Fewer are holes."""
MIN_RISES = 12
"""Rises with hardly a fall that no series of use shows by chance."""
MAX_BRIDGED = 12 * HOUR
"""The longest time between irregular reads over which a total is interpolated. Some meters report only changes."""
_ALL_BITS = {str(2**bits - 1) for bits in (15, 16, 23, 24, 31, 32)}


def lengths(times: pd.Series, ends: bool) -> pd.Series:
    """How long each reading lasts: until the next stamp (or since the last), but no longer than the step there."""
    distinct, places = np.unique(times.to_numpy(), return_inverse=True)
    gaps = pd.Series(np.diff(distinct))
    run = gaps.groupby((gaps != gaps.shift()).cumsum()).transform("size")
    steady = gaps.where(run >= MIN_RUN)
    step = (steady.bfill().ffill() if ends else steady.ffill().bfill()).fillna(usual_step(times))
    spans = np.minimum(gaps, step).to_numpy()
    spans = np.append(step.to_numpy()[0], spans) if ends else np.append(spans, step.to_numpy()[-1])
    return pd.Series(spans[places], times.index)


def is_regular(times: pd.Series) -> bool:
    """Whether most stamps follow one another at a steady step."""
    gaps = np.diff(np.unique(times.to_numpy()))
    return len(gaps) < 3 or (gaps[1:] == gaps[:-1]).mean() >= 0.3


def in_time_order(times: pd.Series) -> pd.Index:
    """The rows from first to last. The file's own order is kept if it can be, since a clock may show an hour twice."""
    gaps = times.diff()
    if times.iloc[0] > times.iloc[-1] and (gaps.iloc[1:] < HOUR).all():
        return times.index[::-1]
    return times.index if (gaps.iloc[1:] > -HOUR).all() else times.sort_values(kind="stable").index


def is_running_total(values: pd.Series) -> bool:
    """Whether readings of a day or less, in order of time, rise as only a total does."""
    changes = values.dropna().diff()
    rises, falls = changes[changes > 0], (changes < 0).sum()
    if not falls:  # a few rises are enough if they are tiny beside the level
        return len(rises) >= MIN_RISES or (len(rises) >= 3 and values.min() > 20 * rises.sum())
    return len(rises) >= MIN_RISES + 5 * falls and rises.round(9).nunique() > 1


def restarts_often(values: pd.Series, times: pd.Series) -> bool:
    """Whether a running total starts again every day or so, which loses the use of each last interval."""
    return bool((values.dropna().diff() < 0).sum() >= max(2, (times.max() - times.min()) / DAY / 2))


def on_the_hour(totals: pd.DataFrame, times: pd.Series) -> pd.DataFrame:
    """Running totals that were read at irregular times, in order, at each whole hour between; NaN in a long gap."""
    hours = pd.date_range(times.iloc[0].ceil("h"), times.iloc[-1], freq="h", unit="us")
    found = {}
    for name, values in totals.items():
        known = pd.Series(values.to_numpy(), times.to_numpy()).dropna().groupby(level=0).last()
        when = known.index.to_series()
        gap = when.reindex(hours, method="bfill") - when.reindex(hours, method="ffill")
        line = known.reindex(known.index.union(hours)).interpolate("time", limit_area="inside").reindex(hours)
        found[name] = line.where(gap <= MAX_BRIDGED)
    return pd.DataFrame(found, hours)


def error_codes(values: pd.Series) -> pd.Series:
    """Which readings stand so far above all the others that they are a meter's code for a fault, such as 16777.215."""
    sizes = np.sort(values.abs().dropna().to_numpy())
    sizes = sizes[sizes > 0]
    for place in np.flatnonzero(sizes[1:] > 10 * sizes[:-1]) + 1:
        digits = f"{sizes[place]:.12g}".replace(".", "")
        spelt_as_code = len(digits) >= 3 and (set(digits) == {"9"} or digits in _ALL_BITS)
        far = sizes[place] > max(100 * sizes[place - 1], 1000 * sizes[:place].mean())
        if place >= max(MIN_RUN, 0.6 * len(sizes)) and (far or spelt_as_code):
            return values.abs() >= sizes[place]
    return pd.Series(False, values.index)

"""Use that no reading was in season to show.

That a simulator follows eight months of readings says little about a heater that runs only in the other four.
"""

import numpy as np

YEAR, MONTH = 365.25, 30.4
UNSEEN_SD = 0.15
"""The sd of a further calendar in a forecast, as a share of the use. It is nothing in the seasons that were read."""
_SEASON = 45.0  # days over which it changes
_SEEN = 0.005  # the share of its variance that is left on a date that was seen


def unseen_covariance(seen: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Of that calendar between the `wanted` days, given that days about a month apart were `seen`."""
    dates, n = np.r_[seen, wanted], len(seen)
    calendar = np.exp(-0.5 * (np.sin(np.pi * np.subtract.outer(dates, dates) / YEAR) * YEAR / np.pi / _SEASON) ** 2)
    old, between = calendar[:n, :n] + _SEEN * np.eye(n), calendar[:n, n:]
    return UNSEEN_SD**2 * (calendar[n:, n:] - between.T @ np.linalg.solve(old, between))

"""Finding the site of the runs, if any, to which a value of x belongs."""

import numpy as np
from scipy.spatial import KDTree

SAME_SITE = 1e-3
"""Values of x this close, as a share of each input's range, differ only by rounding."""


def distinct(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows, sorted, and each row's place among them."""
    if not points.shape[1]:
        return points[:1], np.zeros(len(points), np.int64)
    order = np.lexsort(points.T[::-1])
    fresh = np.append(True, (np.diff(points[order], axis=0) != 0).any(axis=1))
    return points[order[fresh]], (fresh.cumsum() - 1)[order.argsort()]


def extents(points: np.ndarray) -> np.ndarray:
    ranges = np.ptp(points, axis=0)
    return np.where(ranges > 0, ranges, 1.0)


def snap(x: np.ndarray, sites: np.ndarray) -> np.ndarray:
    """Move each observation's x to the period that it is a rounding of, if there is one."""
    if not x.size:
        return x
    ranges = extents(sites)
    distance, nearest = KDTree(sites / ranges).query(x / ranges, p=np.inf)
    # Coarser rounding is believed only if it explains every period and every observation.
    if len(np.unique(nearest)) == len(sites) == len(distinct(x)[0]):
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
    points, place = distinct(np.vstack([sites, x]))
    number = np.full(len(points), -1)
    number[place[: len(sites)]] = np.arange(len(sites))
    new = number < 0
    number[new] = len(sites) + np.arange(new.sum())
    return np.vstack([sites, points[new]]), number[place[len(sites) :]].astype(np.int64)

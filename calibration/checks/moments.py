"""What several checks need of a posterior, worked out once."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from calibration.checks.wording import Wording
from calibration.koh.data import MeterData
from calibration.koh.posterior.conditioning import Draws
from calibration.koh.prediction import spread_over
from calibration.koh.result import Calibration

DRAWS, MIN_DRAWS = 400, 25
_MAX_OPERATIONS, _MAX_ELEMENTS = 3e9, 4e6  # over all draws; a large problem uses fewer draws

type Scales = Mapping[str, float] | None
type Judged = Mapping[str, np.ndarray] | None


@dataclass(frozen=True, eq=False)
class Moments:
    """The distribution of one meter's o observations given the runs, for each of d posterior draws.

    Attributes:
        mean: (d, o), ρ times the emulator's mean.
        covariance: (d, o, o), of the emulator's error, δ and the noise together.
        emulator: (d, o, o), the emulator's part of it.
        draws: Those draws.
    """

    mean: np.ndarray
    covariance: np.ndarray
    emulator: np.ndarray
    draws: Draws


_CACHE: WeakKeyDictionary[Calibration, dict[str, Moments]] = WeakKeyDictionary()


def moments(calibration: Calibration, meter: str) -> Moments:
    """The moments at draws spread evenly over the posterior."""
    known = _CACHE.setdefault(calibration, {})
    if meter not in known:
        draws = calibration.draws(meter)
        data, o = draws.data, len(draws.data.z)
        work = o**3 + (len(data.y) ** 3 if calibration.method == "joint" else 0)
        count = int(np.clip(min(_MAX_OPERATIONS / work, _MAX_ELEMENTS / o**2), MIN_DRAWS, DRAWS))
        draws = draws[spread_over(len(draws), count)]
        mean, eta = draws.eta(data.x)
        observed = draws.observed(mean, eta, draws.delta(data.x, data.delta_weights)(draws))
        known[meter] = Moments(*observed, draws.own["rho"][:, None, None] ** 2 * eta, draws)
    return known[meter]


def by_meter(calibration: Calibration, table: Callable[[str], pd.DataFrame]) -> pd.DataFrame:
    """Each meter's table, one below the other, with its name in the column `meter`."""
    return pd.concat([table(name).assign(meter=name) for name in calibration.meters], ignore_index=True)


def scale_of(data: MeterData, scales: Scales) -> np.ndarray:
    """For each observation, what its errors are a share of: the scale given, or else the spread of the runs."""
    if scales:
        return np.full(len(data.z), scales[data.name])
    return data.sizes if data.sizes.size else np.full(len(data.z), data.spread)


def scale_name(words: Wording, scales: Scales) -> str:
    """What `scale_of` gives, in words."""
    return f"an average {words.observation}" if scales else "the spread of the runs"


def size_of(data: MeterData, scales: Scales) -> np.ndarray:
    """As `scale_of`, but with no scale given, the size of the observations themselves if that is larger."""
    own = np.abs(data.z) if data.sizes.size else np.abs(data.z).mean()
    return scale_of(data, scales) if scales else np.maximum(scale_of(data, None), own)


def chosen(data: MeterData, judged: Judged) -> np.ndarray:
    """Which of a meter's observations are judged: by default, or if none would be, all."""
    mask = np.asarray((judged or {}).get(data.name, False), bool)
    return mask if mask.any() else np.ones(len(data.z), bool)


def of_meter(calibration: Calibration, meter: object) -> str:
    """The meter's name and a space, to stand before a noun, or nothing if there is only one."""
    return f"{meter} " if len(calibration.meters) > 1 else ""

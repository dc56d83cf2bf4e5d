"""Solar collectors for hot water, month by month, by the f-chart method of Klein, Beckman and Duffie.

Its correlation is as their textbook gives it; we checked the result against EnergyPlus, not against the book.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from simulators.building.climate import Climate
from simulators.building.components import Number
from simulators.building.uses.ambient import mains_temperature
from simulators.building.uses.panels import light_on

_OBLIQUE = 0.96  # the month's mean transmittance over that at normal incidence


@dataclass(frozen=True)
class Collector:
    """Collectors that warm a tank ahead of the water heater.

    Attributes:
        area: m².
        optical: The rated share of the sun that it gathers with no losses.
        loss: The rated loss, W/m²K.
        storage: Litres for each m².
        exchanger: What a heat exchanger leaves of its output.
        azimuth: None faces the equator.
    """

    area: float
    optical: float = 0.7
    loss: float = 4.5
    storage: float = 61.0
    exchanger: float = 1.0
    azimuth: float | None = None
    tilt: float = 25.0

    def share(self, month: int, need: Number, setpoint: float, site: Climate) -> Number:
        """The share that it supplies of a mean need, in W, in one of the weather's months."""
        sun, air, mains = _monthly(site, self.azimuth, self.tilt).loc[month]
        size = self.exchanger * self.area / np.maximum(need, 1.0)
        lost = self.loss * size * (11.6 + 1.18 * setpoint + 3.86 * mains - 2.32 * air) * (self.storage / 75) ** -0.25
        x, y = np.clip(lost, 0, 18), np.minimum(_OBLIQUE * self.optical * size * sun, 3)
        return np.clip(1.029 * y - 0.065 * x - 0.245 * y**2 + 0.0018 * x**2 + 0.0215 * y**3, 0, 1)


@lru_cache(maxsize=8)
def _monthly(site: Climate, azimuth: float | None, tilt: float) -> pd.DataFrame:
    sun, mains = light_on(site, azimuth, tilt).total, mains_temperature(site)[1]
    return pd.DataFrame({"sun": sun, "air": site.air, "mains": mains}).groupby(site.month).mean()

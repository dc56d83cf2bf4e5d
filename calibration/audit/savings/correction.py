"""What ρ and δ, which were learned before the retrofit, imply for a saving. docs/savings.md gives the reasoning."""

from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True, eq=False)
class Correction:
    """How the real building differs from the simulator in a typical year. Rows are draws and columns are meters.

    Attributes:
        simulated: The simulator's kWh used, η.
        rho: ρ.
        delta: δ, in kWh.
    """

    simulated: pd.DataFrame
    rho: pd.DataFrame
    delta: pd.DataFrame

    @property
    def use(self) -> pd.DataFrame:
        """The real use, ρη + δ."""
        eta, rho, delta = self._arrays()
        return pd.DataFrame((rho * eta + delta).clip(0), self.simulated.index, self.simulated.columns)

    def saved(self, simulated: pd.DataFrame, error: np.ndarray) -> pd.DataFrame:
        """The kWh really saved, given the simulator's before minus after and the factor of its error on the measure."""
        (eta, rho, delta), change = self._arrays(), self._array(simulated)
        falls, rises = change.clip(0), (-change).clip(0)
        share = np.divide(falls, eta, out=np.zeros_like(falls), where=eta > 0).clip(max=1)
        # The error multiplies log(after / before): nothing saved stays nothing, and no meter falls below zero.
        real_share = 1 - (1 - share) ** error[:, None]
        # δ is untouched by a small saving, and goes altogether with a meter that is no longer used.
        real_falls = (real_share * (rho * eta + real_share * delta)).clip(0, (rho * eta + delta).clip(0))
        # What rises on one meter is load that left another, so it takes that meter's ρ.
        left = falls.sum(axis=1, keepdims=True)
        moved = np.divide((rho * falls).sum(axis=1, keepdims=True), left, out=rho.copy(), where=left > 0)
        return pd.DataFrame(real_falls - rises * moved * error[:, None], simulated.index, self.simulated.columns)

    def _arrays(self) -> tuple[np.ndarray, ...]:
        return tuple(map(self._array, (self.simulated, self.rho, self.delta)))

    def _array(self, table: pd.DataFrame) -> np.ndarray:
        return table.to_numpy(float)[:, table.columns.get_indexer(self.simulated.columns)]

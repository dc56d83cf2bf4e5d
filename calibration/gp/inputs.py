"""The inputs of a Gaussian process: numbers or dates, in one column or several."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from simulators.errors import InputError


@dataclass(frozen=True)
class Inputs:
    """The columns of x. Dates count in days since 1970, so lengths and periods along them are in days."""

    names: Sequence[str]
    dated: bool

    @classmethod
    def of(cls, x: ArrayLike) -> Self:
        table = _table(x)
        names = [str(name) for name in table] if any(isinstance(name, str) for name in table) else []
        return cls(names or [f"x{i}" if table.shape[1] > 1 else "x" for i in table], table.dtypes.iloc[0].kind == "M")

    def read(self, x: ArrayLike) -> np.ndarray:
        """(N, d) floats. Named columns are matched by name, and others by position."""
        table = _table(x)
        if table.shape[1] > 1 and any(isinstance(name, str) for name in table):
            table = table.rename(columns=str).filter(self.names)
        if table.shape[1] != len(self.names):
            raise InputError(f"x must have the columns of the fit: {', '.join(self.names)}.")
        if table.dtypes.iloc[0].kind == "M" and not self.dated:
            raise InputError(
                f"{self.names[0]} holds dates, but held numbers in the fit. Give numbers in the same unit."
            )
        epoch, day = pd.Timestamp(0, tz="UTC"), pd.Timedelta(days=1)
        columns = [
            (pd.to_datetime(c, utc=True) - epoch) / day if c.dtype.kind == "M" else pd.to_numeric(c, errors="coerce")
            for _, c in table.items()
        ]
        values = np.column_stack([column.to_numpy(float, na_value=np.nan) for column in columns])
        if len(bad := np.argwhere(~np.isfinite(values))):
            raise InputError(f"Row {bad[0, 0]} of {self.names[bad[0, 1]]} is no finite number or date. Drop the row.")
        return values


def _table(x: Any) -> pd.DataFrame:
    if np.ndim(x) > 2 or not np.size(x):
        raise InputError("x must hold at least one point, as one column or a table with a column for each input.")
    table = pd.DataFrame(x if np.ndim(x) else [x])
    if any(dtype.kind == "m" for dtype in table.dtypes):
        raise InputError("x holds durations, which have no unit. Divide them by one, such as pd.Timedelta(hours=1).")
    return table

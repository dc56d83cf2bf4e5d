"""What the commands that fit a model have in common."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

UNTRUSTED = 3


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Fitting:
    """Options of every command that fits a model.

    Args:
        out: The result folder. An earlier result there is replaced; any other folder is left alone.
        seed: Fixes every number.
        draws: Draws a chain, at least. More are taken if the chains need them.
        chains: Number of chains.
    """

    out: Path = Path("koh-result")
    seed: int = 0
    draws: int = 500
    chains: int = 4


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Site:
    """Options that take the place of a study's `[weather]` keys. An HPXML file needs the first.

    Args:
        weather: The weather of the billed years, as `koh weather` fetches it. Repeat it for several files.
        latitude: Degrees north, if neither the weather nor the HPXML file says.
        longitude: Degrees east.
    """

    weather: Annotated[list[Path] | None, Parameter(negative=())] = None
    latitude: float | None = None
    longitude: float | None = None

    @property
    def table(self) -> dict[str, Any] | None:
        """Those that are given, as keys of `[weather]`."""
        keys = {"files": self.weather, "latitude": self.latitude, "longitude": self.longitude}
        return {key: value for key, value in keys.items() if value is not None} or None

"""Moved to `calibration.backend.density`."""

from calibration.backend.density import Density

__all__ = ["Density"]

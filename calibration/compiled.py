"""Moved to `calibration.backend.graph`."""

from calibration.backend.graph import INTERPRETED, log_density

__all__ = ["INTERPRETED", "log_density"]

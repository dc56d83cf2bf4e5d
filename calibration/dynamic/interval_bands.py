"""Moved to `interval.bands`. To be deleted once its importers have followed."""

from calibration.dynamic.interval.bands import find_bands  # noqa: F401

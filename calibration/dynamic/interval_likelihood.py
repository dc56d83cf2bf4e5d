"""Moved to `interval.likelihood`. To be deleted once its importers have followed."""

from calibration.dynamic.interval.likelihood import add_bands, mean_simulation  # noqa: F401

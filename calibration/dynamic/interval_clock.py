"""Moved to `interval.clock`. To be deleted once its importers have followed."""

from calibration.dynamic.interval.clock import overview  # noqa: F401

"""Moved to `interval.plots`. To be deleted once its importers have followed."""

from calibration.dynamic.interval.plots import plot_overview  # noqa: F401

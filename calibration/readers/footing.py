"""The audit's name for `match_bias`."""

from calibration.readers.weather import match_bias as on_footing_of

__all__ = ["on_footing_of"]

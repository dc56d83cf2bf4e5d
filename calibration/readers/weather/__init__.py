"""Weather files of any kind, as complete hourly values at a site."""

from calibration.readers.weather.bias import match_bias
from calibration.readers.weather.reading import read_weather
from calibration.readers.weather.site import check_same_place

__all__ = ["check_same_place", "match_bias", "read_weather"]
